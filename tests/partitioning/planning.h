#pragma once

#include <algorithm>
#include <numeric>
#include <set>
#include <vector>

#include "model/partitioning/stage_tasks.h"

namespace spillway {

using RowCounts = std::vector<std::int64_t>;

/// One stage and all that planning it needs. Adaptive execution starts off.
struct Planning {
  Workload workload{.stages = {Stage{}}};
  SparkConf conf{.partitioning = {.adaptive = false}};
  std::vector<Produced> caches;
  std::int64_t cores = 8;
  double scale = 1;
  sim::Draws draws;

  OperatorIndex add(OperatorKind kind, std::vector<OperatorIndex> inputs = {}) {
    workload.stages[0].operators.push_back({.kind = std::move(kind), .inputs = std::move(inputs)});
    return workload.stages[0].operators.size() - 1;
  }

  OperatorIndex read(Shuffle shuffle, bool by_map = false) {
    workload.shuffles.push_back(std::move(shuffle));
    return add(ShuffleRead{workload.shuffles.size() - 1, by_map});
  }

  void join(Shuffle left, Shuffle right, const SortMergeJoin& kind = {}) {
    const OperatorIndex left_sort = add(Sort{}, {read(std::move(left))});
    const OperatorIndex right_sort = add(Sort{}, {read(std::move(right))});
    add(kind, {left_sort, right_sort});
  }

  [[nodiscard]] StageTasks plan() const {
    const std::vector<Produced> shuffles(workload.shuffles.size());
    return plan_tasks(0, {workload, conf, shuffles, caches, cores, scale, draws});
  }
};

inline RowCounts rows_of(const StageTasks& tasks, std::size_t read = 0) {
  RowCounts rows;
  for (std::size_t task = 0; task < tasks.count(); ++task) rows.push_back(tasks.of(task)[read].rows);
  return rows;
}

/// The partitions of the first read that more than one task reads.
inline int split_partitions(const StageTasks& tasks) {
  std::set<std::int32_t> split;
  for (std::size_t task = 1; task < tasks.count(); ++task) {
    const Slice& before = tasks.of(task - 1).front();
    const Slice& slice = tasks.of(task).front();
    if (slice.partitions > 0 && slice.partition < before.partition + before.partitions) split.insert(slice.partition);
  }
  return static_cast<int>(split.size());
}

inline std::int64_t total_of(const RowCounts& rows) {
  return std::accumulate(rows.begin(), rows.end(), std::int64_t{0});
}

inline Slice largest_of(const StageTasks& tasks, std::size_t read = 0) {
  const RowCounts rows = rows_of(tasks, read);
  return tasks.of(static_cast<std::size_t>(std::ranges::max_element(rows) - rows.begin()))[read];
}

}  // namespace spillway
