#include <algorithm>
#include <map>

#include "model/partitioning/adaptive_rules.h"
#include "model/partitioning/stage_tasks.h"
#include "tools/inference/solve/fits.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

/// The leaves that the same tasks of a stage read, and what those tasks show of the partitions of their shuffles.
struct ReadTogether {
  Solving& job;
  StageIndex index;
  std::vector<const ObservedOperator*> leaves;
  const ObservedStage& stage = job.run.stages[index];
  const PartitioningConf& conf = stage.conf->partitioning;
  std::vector<DatasetIndex> shuffles;
  std::vector<TaskRows> rows;  ///< of each of those

  void solve() {
    std::vector<double> bytes(leaves.front()->tasks->size());
    bool split = false;
    bool all_counted = true;  // not so where a join ended early: what it left unread says nothing of a side's keys
    for (const ObservedOperator* leaf : leaves) {
      const auto* read = leaf->as<ShuffleRead>();
      all_counted = all_counted && read != nullptr && is_about_all(leaf->rows.seen, leaf->rows.total);
      if (read == nullptr || read->by_map) continue;
      shuffles.push_back(read->shuffle);
      rows.push_back(rows_of_all_tasks(*leaf, read->shuffle));
      split = split || (leaf->node != nullptr && leaf->node->as<sparkplan::ShuffleReader>()->skewed);
      const double row = job.run.shuffles[read->shuffle].written_row_bytes.value_or(0) * assumed::kMeanRounding;
      for (std::size_t task = 0; task < bytes.size(); ++task) bytes[task] += rows.back()[task] * row;
    }
    // Rows in order may differ in width from one task to the next.
    for (std::size_t task = 0; all_counted && leaves.size() == 1 && task < bytes.size(); ++task) {
      if (const ObservedTask* logged = (*leaves.front()->tasks)[task])
        bytes[task] = number(logged->metrics->shuffle_read_bytes) * assumed::kMeanRounding;
    }
    if (split && rows.size() == 2) merge_split_tasks(rows[0], rows[1], bytes);
    std::map<std::int64_t, std::vector<PartitionShares>> undone;
    for (std::size_t read = 0; read < shuffles.size(); ++read) {
      if (job.shuffles[shuffles[read]].sized_by) continue;
      const std::int64_t count = settle_count(shuffles[read], std::ssize(bytes));
      constexpr std::int64_t kMostPartitionsListed = 1000000;
      if (count < std::ssize(bytes) || count > kMostPartitionsListed) continue;
      const auto sides = std::span{rows}.first(all_counted ? rows.size() : 1);
      if (!undone.contains(count)) undone[count] = uncoalesce(bytes, sides, count, target_behind(bytes));
      std::vector<double> sizes;
      for (std::size_t task = 0; task < bytes.size(); ++task) {
        for (const double share : undone[count][all_counted ? read : 0][task])
          sizes.push_back(share * rows[read][task]);
      }
      set_sizes(shuffles[read], sizes, bytes.size());
    }
  }

  /// The size to which Spark filled the tasks. It is larger while few executors have registered. A stage that a limit
  /// ended early does not show it, nor does a union, whose inputs share the parallelism.
  [[nodiscard]] double target_behind(std::span<const double> task_bytes) const {
    const auto target_with = [&](std::int64_t cores) {
      return coalescing_target(Bytes::checked(sum_of(task_bytes)), min_coalesced_tasks(conf, cores), conf).real();
    };
    const double target = target_with(stage.total_cores);
    if (may_be_merged(std::ranges::min(task_bytes), target)) return target;
    const bool read_whole = is_about_all(sum_of(rows.front()), job.run.shuffles[shuffles.front()].rows);
    return read_whole && !stage.runs<sparkplan::Union>() ? target_with(1) : kMaxBytes.real();
  }

  [[nodiscard]] bool carries_collected_groups(DatasetIndex shuffle) const {
    const auto partial = partial_aggregate_of(job.run, shuffle);
    return partial &&
           job.run.at(*partial).runs<sparkplan::Aggregate>()->strategy != sparkplan::Aggregate::Strategy::hash;
  }

  /// What no task read is shared by those that never succeeded, and those that read nothing because a join's other side
  /// was empty.
  [[nodiscard]] TaskRows rows_of_all_tasks(const ObservedOperator& read, DatasetIndex dataset) const {
    const ObservedShuffle& shuffle = job.run.shuffles[dataset];
    // Collected groups differ so much in size that a task's bytes tell more than their count.
    const bool by_bytes = leaves.size() == 1 && carries_collected_groups(dataset) && shuffle.written_row_bytes;
    const auto count = [&](const ObservedTask& task) {
      return by_bytes ? number(task.metrics->shuffle_read_bytes) / *shuffle.written_row_bytes : read.rows.by_task(task);
    };
    const auto unread = [&](const ObservedTask* task) { return !task || (leaves.size() > 1 && count(*task) == 0); };
    const double left = number(shuffle.rows - sum_over(*read.tasks, count));
    const double missing = number(std::ranges::count_if(*read.tasks, unread));
    TaskRows sizes;
    for (const ObservedTask* task : *read.tasks) sizes.push_back(unread(task) ? left / missing : count(*task));
    return sizes;
  }

  /// The count that a shuffle was written with.
  [[nodiscard]] std::int64_t settle_count(DatasetIndex dataset, std::int64_t tasks) const {
    ShuffleEstimates& shuffle = job.shuffles[dataset];
    const ObservedShuffle& observed = job.run.shuffles[dataset];
    std::optional<std::int64_t>& count = shuffle.logged_partitions;
    if (!count && shuffle.api == ShuffleApi::sql && conf.adaptive && conf.coalesce) {
      // A query that feeds an RDD has no plan in the log. So few tasks are what coalescing would have left.
      const double full_tasks = observed.rows * observed.written_row_bytes.value_or(0) / conf.advisory_size.real();
      if (number(tasks) <= 2 * std::max(full_tasks, number(stage.total_cores)))
        count = std::max(initial_partition_count(conf), tasks);
    }
    // Spark gives a shuffle the count of an input that it must meet, if that input is partitioned already.
    const bool meets_fixed = std::ranges::any_of(leaves, [&](const ObservedOperator* leaf) {
      return !leaf->as<ShuffleRead>() || job.shuffles[leaf->as<ShuffleRead>()->shuffle].partitions;
    });
    const auto by_setting = initial_partition_count(job.run.stages[observed.written_at.stage].conf->partitioning);
    const bool fixed =
        count ? meets_fixed && count != by_setting : !observed.exchange && tasks != conf.default_parallelism;
    count = count.value_or(tasks);
    if (fixed) shuffle.partitions = count;
    return *count;
  }

  void set_sizes(DatasetIndex dataset, const std::vector<double>& sizes, std::size_t tasks) const {
    ShuffleEstimates& shuffle = job.shuffles[dataset];
    shuffle.sized_by = index;
    if (sizes.size() < 2 || shuffle.partitioning == Partitioning::round_robin || sum_of(sizes) <= 0) return;
    const Keys fitted = fit_keys(sizes, tasks, shuffle.partitioning);
    // An aggregation has counted its keys, and each has at most one row from each map.
    if (!partial_aggregate_of(job.run, dataset)) {
      shuffle.keys = fitted;
    } else if (carries_collected_groups(dataset)) {
      shuffle.keys.hot = fitted.hot;
      // Sizes that were shared out from merged tasks would cut a few large groups into pieces.
      if (fitted.hot.empty() && shuffle.keys.distinct && shuffle.keys.distinct->high < number(sizes.size())) return;
    }
    // Only a list keeps a hot key in the partition where it was seen.
    shuffle.known_sizes = KnownSizes{std::ssize(sizes), shuffle.keys.hot.empty() ? fit_sizes(sizes) : list_of(sizes)};
  }
};

/// Tasks that each read many partitions do not show how few the keys are, but the plan may.
void bound_keys_by_plan(const ObservedShuffle& shuffle, const KeyCounts& counts, Keys& keys) {
  if (shuffle.exchange == nullptr || shuffle.exchange->partitioning != Partitioning::hash) return;
  double most = 1;
  for (const ColumnRef& key : shuffle.exchange->keys) most *= key->most_values;
  most = std::min(most, counts.counted(shuffle.exchange->keys, shuffle.rows).value_or(most));
  if (most * assumed::kNearUniqueRowsPerKey >= shuffle.rows || (keys.distinct && keys.distinct->low <= most)) return;
  keys = {.distinct = to_digits(most), .hot = keys.hot};
}

}  // namespace

void solve_partitions(Solving& job) {
  for (StageIndex index = 0; index < job.run.stages.size(); ++index) {
    const ObservedStage& stage = job.run.stages[index];
    std::map<const Tasks*, std::vector<const ObservedOperator*>> branches;
    for (const ObservedOperator& op : stage.operators) {
      if (op.inputs.empty()) branches[op.tasks.get()].push_back(&op);
    }
    for (const ObservedOperator& op : stage.operators) {
      if (const auto branch = branches.extract(op.tasks.get())) ReadTogether{job, index, branch.mapped()}.solve();
    }
    const sparkplan::Exchange* exchange = stage.shuffle ? job.run.shuffles[*stage.shuffle].exchange : nullptr;
    if (exchange == nullptr || !exchange->partitions) continue;
    const std::int64_t count = std::max<std::int64_t>(*exchange->partitions, 1);
    job.shuffles[*stage.shuffle].logged_partitions = count;
    // Where the plan does not say who asked, a count other than the setting's is taken as the job's.
    if (exchange->count_given || (!exchange->origin && count != initial_partition_count(stage.conf->partitioning)))
      job.shuffles[*stage.shuffle].partitions = count;
  }
  for (DatasetIndex index = 0; index < job.shuffles.size(); ++index) {
    ShuffleEstimates& shuffle = job.shuffles[index];
    if (!partial_aggregate_of(job.run, index)) bound_keys_by_plan(job.run.shuffles[index], job.counts, shuffle.keys);
    // A stream's checkpoint pins the count of every shuffle that its planner adds.
    const auto* submitter = find_in(job.run.run->jobs, job.run.stages[*shuffle.producer].log->job.value_or(-1));
    if (submitter != nullptr && submitter->streaming) shuffle.partitions = shuffle.logged_partitions;
  }
}

}  // namespace spillway::inference
