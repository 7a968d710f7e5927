#include <algorithm>
#include <cmath>
#include <map>

#include "model/operators/key_curve.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

using sparkplan::Aggregate;

bool holds_groups(const ObservedOperator& op) { return op.runs<Aggregate>() && op.runs<Aggregate>()->holds_groups(); }

/// Whether the rows of each group come together, because they were sorted by one of its keys.
bool is_sorted_by_any(const ObservedStage& stage, std::size_t place, const Row& keys) {
  const ObservedOperator& op = stage.operators[place];
  if (const auto* sort = op.runs<sparkplan::Sort>())
    return !sort->keys.empty() && std::ranges::count(keys, sort->keys[0]) > 0;
  return !holds_groups(op) &&
         std::ranges::any_of(op.inputs, [&](std::size_t input) { return is_sorted_by_any(stage, input, keys); });
}

/// An aggregation's groups, as far as its own stage shows them.
Grouping grouping_in_stage(const Observations& run, Site site) {
  const ObservedStage& stage = run.stages[site.stage];
  const ObservedOperator& op = run.at(site);
  const double groups = op.rows.total;
  const Row& keys = op.runs<Aggregate>()->keys;
  if (keys.empty() || stage.successes == 0 || groups <= 0) return {};
  if (is_sorted_by_any(stage, op.inputs.front(), keys)) return {.keys = groups, .spread = KeySpread::clustered};
  if (partial_aggregate_of(run, stage.shuffle) != site) return {.keys = groups, .spread = KeySpread::partitioned};

  // The keys that every task would have to draw from to give the groups that it did.
  const ObservedOperator& input = stage.input_of(op);
  const TaskCount rows = input.rows.by_task ? input.rows.by_task : counted_by(std::nullopt);
  const double all = sum_over(*input.tasks, rows);
  const double squares = sum_over(*input.tasks, [&](const auto& task) { return std::pow(rows(task), 2); });
  const double task_rows = all > 0 ? squares / all : input.rows.total / number(input.tasks->size());
  const double possible = keys_behind(task_rows, task_rows * groups / std::max(input.rows.total, 1.0));
  return {.keys = to_digits(possible, 5), .spread = KeySpread::scattered};
}

/// A partial aggregation may be merged into more groups than equally likely keys would give. Then the count for one
/// task and that for all fix a power law. Its power is 1 when each task has keys of its own.
void fit_final_count(const Observations& run, Site site, double all_groups, Grouping& partial) {
  const ObservedOperator& op = run.at(site);
  const double rows = std::max(run.at(run.input_of(site)).rows.total, op.rows.total);
  const double maps = number(op.tasks->size());
  if (!partial.keys || partial.spread != KeySpread::scattered || maps < 2) return;
  const double if_shared = KeyCurve{KeySpread::scattered, rows, partial.keys->middle()}.distinct(rows);
  if (all_groups <= assumed::kKeyCountNoise * if_shared) return;
  const auto gives_no_more = [&](double log_power) {
    return keys_in_share(1 / maps, rows, all_groups, std::exp(log_power)) * maps <= op.rows.total;
  };
  partial.keys = all_groups;
  partial.growth = to_digits(std::exp(edge_between(std::log(0.01), 0, 20, gives_no_more)), 5);
}

/// The smallest task shows how many keys the largest had met early on. If they are fewer than equally likely keys would
/// give, those two counts fix the power instead.
void fit_smallest_task(const Observations& run, Site site, Grouping& partial) {
  const ObservedOperator& op = run.at(site);
  const RowCount& input = run.at(run.input_of(site)).rows;
  if (partial.spread != KeySpread::scattered || !op.rows.by_task || !input.by_task) return;
  std::map<double, double> groups;  // by a task's rows
  for (const ObservedTask* task : *op.tasks) {
    if (task && op.rows.by_task(*task) >= assumed::kEnoughRows) groups[input.by_task(*task)] = op.rows.by_task(*task);
  }
  if (groups.empty()) return;
  const auto [few, early] = *groups.begin();
  const auto [many, late] = *groups.rbegin();
  const double growth = std::log(late / early) / std::log(many / few);
  const double if_equal = KeyCurve{KeySpread::scattered, many, keys_behind(many, late)}.distinct(few);
  if (few * assumed::kOtherSize > many || early * assumed::kKeyCountNoise > if_equal || growth >= 1) return;
  const auto part = [&](const ObservedTask& task) { return std::pow(input.by_task(task) / input.total, growth); };
  partial.keys = to_digits(op.rows.seen / sum_over(*op.tasks, part), 5);
  partial.growth = to_digits(growth, 5);
}

}  // namespace

std::optional<Site> partial_aggregate_of(const Observations& run, std::optional<DatasetIndex> shuffle) {
  const sparkplan::Exchange* exchange = shuffle ? run.shuffles[*shuffle].exchange : nullptr;
  if (!exchange || exchange->partitioning == Partitioning::range) return std::nullopt;
  const Site last = run.input_of(run.shuffles[*shuffle].written_at);
  if (run.shuffles[*shuffle].known.origin != ShuffleOrigin::planner || !holds_groups(run.at(last))) return std::nullopt;
  // Without functions both steps read alike, and a finished DISTINCT may be shuffled for a join.
  const Aggregate& aggregate = *run.at(last).runs<Aggregate>();
  const bool for_merging = !aggregate.functions.empty() || exchange->keys.size() == aggregate.keys.size();
  return aggregate.gives_buffers && for_merging ? std::optional{last} : std::nullopt;
}

std::optional<Site> merged_aggregate_of(const Observations& run, Site site) {
  const Aggregate& aggregate = *run.at(site).runs<Aggregate>();
  Site input = run.input_of(site);
  if (aggregate.strategy == Aggregate::Strategy::sort && run.at(input).runs<sparkplan::Sort>())
    input = run.input_of(input);
  const auto* read = run.at(input).as<ShuffleRead>();
  return read != nullptr && aggregate.takes_buffers ? partial_aggregate_of(run, read->shuffle) : std::nullopt;
}

void solve_groups(Solving& job) {
  for (const Site site : job.run.sites) {
    if (!holds_groups(job.run.at(site))) continue;
    const std::optional<Estimate> keys = (job.at(site).grouping = grouping_in_stage(job.run, site)).keys;
    if (!keys) continue;
    if (const auto written = job.run.stages[site.stage].shuffle; partial_aggregate_of(job.run, written) == site)
      job.shuffles[*written].keys = {std::min(keys->middle(), std::max(job.run.shuffles[*written].rows, 1.0))};
    if (const auto partial = merged_aggregate_of(job.run, site)) {
      const double groups = job.run.at(site).rows.total;
      fit_final_count(job.run, *partial, groups, job.at(*partial).grouping = grouping_in_stage(job.run, *partial));
      fit_smallest_task(job.run, *partial, job.at(*partial).grouping);
      job.shuffles[*job.run.stages[partial->stage].shuffle].keys = {groups};
    }
  }
}

}  // namespace spillway::inference
