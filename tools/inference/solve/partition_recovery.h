#pragma once

#include <span>
#include <vector>

namespace spillway::inference {

/// What the tasks of a stage read from one shuffle, in task order.
using TaskRows = std::vector<double>;
/// For each task, the shares of its rows that lay in each of its partitions.
using PartitionShares = std::vector<std::vector<double>>;

/// Undoes skew splitting. The pieces of a split partition are neighbours, and each reads all of the other side, so
/// tasks with the same rows on one side become one. `task_bytes` is merged with them.
void merge_split_tasks(TaskRows& left, TaskRows& right, std::vector<double>& task_bytes);

/// Spark fills a task only up to its target, so a larger one read a single partition, beside any that were empty.
bool may_be_merged(double task_bytes, double target);

/// Undoes coalescing, for each of the shuffles that the tasks read `sides` of. The log does not show the shares, so
/// they are as even as they can be while Spark, filling tasks to `target` bytes, would still cut where it did. What a
/// task read of one side of a join beyond the sides' usual proportion is a hot key, in its first partition.
std::vector<PartitionShares> uncoalesce(std::span<const double> task_bytes, std::span<const TaskRows> sides,
                                        std::size_t partitions, double target);

}  // namespace spillway::inference
