#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "model/partitioning/adaptive_rules.h"
#include "model/partitioning/stage_tasks.h"
#include "tools/inference/constants.h"
#include "tools/inference/solve/key_fit.h"
#include "tools/inference/solve/partition_recovery.h"
#include "tools/inference/solve/size_fit.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

using eventlog::ObservedTask;

double sum_of(std::span<const double> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

/// The shuffles that the same tasks of a stage read, and what those tasks show of their partitions.
class ReadTogether {
 public:
  ReadTogether(const Observations& run, StageIndex index, std::vector<std::size_t> leaves, Estimates& estimates)
      : run_{run}, stage_{run.stages[index]}, index_{index}, leaves_{std::move(leaves)}, estimates_{estimates} {
    for (const std::size_t leaf : leaves_) {
      const auto* read = stage_.operators[leaf].as<ShuffleInput>();
      if (read == nullptr || read->by_map) continue;
      shuffles_.push_back(read->shuffle);
      rows_.push_back(rows_of_all_tasks(leaf));
      split_ = split_ || read->skewed;
    }
  }

  void solve() && {
    if (shuffles_.empty()) return;
    std::vector<double> bytes(rows_.front().size());
    for (std::size_t read = 0; read < shuffles_.size(); ++read) {
      const double row = run_.shuffles[shuffles_[read]].written_row_bytes.value_or(0) * assumed::kMeanRounding;
      for (std::size_t task = 0; task < bytes.size(); ++task) bytes[task] += rows_[read][task] * row;
    }
    if (split_ && rows_.size() == 2) merge_split_tasks(rows_[0], rows_[1], bytes);
    const double target = target_behind(bytes);
    std::vector<PartitionShares> undone;
    std::size_t undone_for = 0;
    for (std::size_t read = 0; read < shuffles_.size(); ++read) {
      ShuffleEstimates& shuffle = estimates_.shuffles[shuffles_[read]];
      if (shuffle.sized_by) continue;
      settle_count(shuffles_[read], std::ssize(bytes));
      constexpr std::int64_t kMostPartitionsListed = 1000000;
      if (*shuffle.partitions < std::ssize(bytes) || *shuffle.partitions > kMostPartitionsListed) continue;
      std::vector<double> sizes;
      const auto count = static_cast<std::size_t>(*shuffle.partitions);
      if (count != std::exchange(undone_for, count)) undone = uncoalesce(bytes, counted_sides(), count, target);
      const PartitionShares& shares = undone[std::min(read, undone.size() - 1)];
      for (std::size_t task = 0; task < shares.size(); ++task) {
        for (const double share : shares[task]) sizes.push_back(share * rows_[read][task]);
      }
      set_sizes(shuffles_[read], sizes, bytes.size());
    }
  }

 private:
  /// The size to which Spark filled the tasks. It is larger while few executors have registered. A stage that a limit
  /// ended early does not show it, nor does a union, whose inputs share the parallelism.
  [[nodiscard]] double target_behind(std::span<const double> task_bytes) const {
    constexpr double kWholeShuffle = 0.9;
    const PartitioningConf& conf = stage_.conf->partitioning;
    const auto target_with = [&](auto cores) {
      return coalescing_target(Bytes::checked(sum_of(task_bytes)), min_coalesced_tasks(conf, cores), conf).real();
    };
    const double target = target_with(stage_.total_cores);
    if (task_bytes.empty() || may_be_merged(std::ranges::min(task_bytes), target)) return target;
    const bool read_whole = sum_of(rows_.front()) >= kWholeShuffle * run_.shuffles[shuffles_.front()].rows;
    const bool united = std::ranges::any_of(
        stage_.operators, [](const ObservedOperator& op) { return op.runs<sparkplan::Union>() != nullptr; });
    return read_whole && !united ? target_with(1) : kMaxBytes.real();
  }

  /// Only the first where a join ended early, since what it left unread says nothing of a side's keys.
  [[nodiscard]] std::span<const TaskRows> counted_sides() const {
    const bool counted = std::ranges::all_of(leaves_, [&](std::size_t leaf) {
      const ObservedOperator& read = stage_.operators[leaf];
      return read.as<ShuffleInput>() != nullptr && is_about_all(read.rows.seen, read.rows.total);
    });
    return std::span{rows_}.first(counted ? rows_.size() : 1);
  }

  [[nodiscard]] bool carries_collected_groups(DatasetIndex shuffle) const {
    const auto partial = partial_aggregate_of(run_, shuffle);
    return partial && run_.at(*partial).runs<sparkplan::Aggregate>()->strategy != sparkplan::Aggregate::Strategy::hash;
  }

  /// What no task read is shared by those that never succeeded, and those that read nothing because a join's other side
  /// was empty.
  [[nodiscard]] TaskRows rows_of_all_tasks(std::size_t leaf) const {
    const ObservedOperator& read = stage_.operators[leaf];
    const DatasetIndex dataset = read.as<ShuffleInput>()->shuffle;
    const ObservedShuffle& shuffle = run_.shuffles[dataset];
    TaskCount rows = read.rows.by_task;
    // Collected groups differ so much in size that a task's bytes tell more than their count.
    if (leaves_.size() == 1 && carries_collected_groups(dataset) && shuffle.written_row_bytes) {
      rows = [&](const ObservedTask& task) {
        return number(task.metrics->shuffle_read_bytes) / *shuffle.written_row_bytes;
      };
    }
    const auto unread = [&](const ObservedTask* task) {
      return task == nullptr || (leaves_.size() > 1 && rows(*task) == 0);
    };
    const auto missing = static_cast<double>(std::ranges::count_if(*read.tasks, unread));
    const double each = missing > 0 ? std::max(shuffle.rows - sum_over(*read.tasks, rows), 0.0) / missing : 0;
    TaskRows sizes;
    for (const ObservedTask* task : *read.tasks) sizes.push_back(unread(task) ? each : rows(*task));
    return sizes;
  }

  /// Spark gives a shuffle the count of an input that it must meet, if that input is partitioned already.
  void settle_count(DatasetIndex dataset, std::int64_t tasks) const {
    ShuffleEstimates& shuffle = estimates_.shuffles[dataset];
    const ObservedShuffle& observed = run_.shuffles[dataset];
    const PartitioningConf& conf = stage_.conf->partitioning;
    if (!shuffle.partitions && observed.is_of_query() && conf.adaptive && conf.coalesce) {
      // A query that feeds an RDD has no plan in the log. So few tasks are what coalescing would have left.
      const double full_tasks = observed.rows * observed.written_row_bytes.value_or(0) / conf.advisory_size.real();
      if (number(tasks) <= 2 * std::max(full_tasks, number(stage_.total_cores)))
        shuffle.partitions = std::max(initial_partition_count(conf), tasks);
    }
    if (!shuffle.partitions) {
      shuffle.partitions = tasks;
      shuffle.fixed_count =
          run_.shuffles[dataset].exchange == nullptr && tasks != stage_.conf->partitioning.default_parallelism;
      return;
    }
    const bool meets_fixed = std::ranges::any_of(leaves_, [&](std::size_t leaf) {
      const auto* other = stage_.operators[leaf].as<ShuffleInput>();
      return other == nullptr || estimates_.shuffles[other->shuffle].fixed_count;
    });
    const PartitioningConf& written_with = run_.stages[run_.shuffles[dataset].written_at.stage].conf->partitioning;
    if (meets_fixed && shuffle.partitions != initial_partition_count(written_with)) shuffle.fixed_count = true;
  }

  void set_sizes(DatasetIndex dataset, const std::vector<double>& sizes, std::size_t tasks) const {
    ShuffleEstimates& shuffle = estimates_.shuffles[dataset];
    const Partitioning partitioning = partitioning_of(run_.shuffles[dataset]);
    shuffle.sized_by = index_;
    if (sizes.size() < 2 || partitioning == Partitioning::round_robin || sum_of(sizes) <= 0) return;
    const Keys fitted = fit_keys(sizes, tasks, partitioning);
    // An aggregation has counted its keys, and each has at most one row from each map.
    if (!partial_aggregate_of(run_, dataset)) {
      shuffle.keys = fitted;
    } else if (carries_collected_groups(dataset)) {
      shuffle.keys.hot = fitted.hot;
      // Sizes that were shared out from merged tasks would cut a few large groups into pieces.
      if (fitted.hot.empty() && shuffle.keys.distinct && shuffle.keys.distinct->high < number(std::ssize(sizes)))
        return;
    }
    // Only a list keeps a hot key in the partition where it was seen.
    shuffle.known_sizes = KnownSizes{std::ssize(sizes), shuffle.keys.hot.empty() ? fit_sizes(sizes) : list_of(sizes)};
  }

  const Observations& run_;
  const StageObservation& stage_;
  StageIndex index_;
  std::vector<std::size_t> leaves_;
  Estimates& estimates_;
  std::vector<DatasetIndex> shuffles_;
  std::vector<TaskRows> rows_;
  bool split_ = false;
};

/// Tasks that each read many partitions do not show how few the keys are, but the plan may.
void bound_keys_by_plan(const ObservedShuffle& shuffle, const KeyCounts& counts, Keys& keys) {
  if (shuffle.exchange == nullptr || shuffle.exchange->partitioning != Partitioning::hash) return;
  double most = 1;
  for (const sparkplan::ColumnRef& key : shuffle.exchange->keys) most *= key->most_values;
  most = std::min(most, counts.counted(shuffle.exchange->keys, shuffle.rows).value_or(most));
  if (most * assumed::kNearUniqueRowsPerKey >= shuffle.rows || (keys.distinct && keys.distinct->low <= most)) return;
  keys.distinct = to_digits(most);
  keys.scaling = Scaling::fixed;
  keys.zipf = 0;
}

}  // namespace

void solve_partitions(const Observations& run, const KeyCounts& counts, Estimates& estimates) {
  for (DatasetIndex index = 0; index < run.shuffles.size(); ++index) {
    const sparkplan::Exchange* exchange = run.shuffles[index].exchange;
    if (exchange == nullptr || !exchange->partitions) continue;
    const std::int64_t count = std::max<std::int64_t>(*exchange->partitions, 1);
    const PartitioningConf& conf = run.stages[run.shuffles[index].written_at.stage].conf->partitioning;
    estimates.shuffles[index].partitions = count;
    // Where the plan does not say who asked, a count other than the setting's is taken as the job's.
    estimates.shuffles[index].fixed_count =
        exchange->count_given || (!exchange->origin && count != initial_partition_count(conf));
  }
  for (StageIndex index = 0; index < run.stages.size(); ++index) {
    const std::vector<ObservedOperator>& operators = run.stages[index].operators;
    std::vector<std::vector<std::size_t>> branches;
    std::map<const Tasks*, std::size_t> branch_of;
    for (std::size_t place = 0; place < operators.size(); ++place) {
      if (!operators[place].inputs.empty()) continue;
      const auto [branch, is_new] = branch_of.try_emplace(operators[place].tasks.get(), branches.size());
      if (is_new) branches.emplace_back();
      branches[branch->second].push_back(place);
    }
    for (auto& leaves : branches) ReadTogether{run, index, std::move(leaves), estimates}.solve();
  }
  for (DatasetIndex index = 0; index < run.shuffles.size(); ++index) {
    if (partial_aggregate_of(run, index)) continue;
    bound_keys_by_plan(run.shuffles[index], counts, estimates.shuffles[index].keys);
  }
}

}  // namespace spillway::inference
