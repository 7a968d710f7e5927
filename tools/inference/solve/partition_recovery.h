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

/// Undoes coalescing. The log does not show the shares, so they are as even as they can be while Spark, filling tasks
/// to `target` bytes, would still cut where it did.
PartitionShares uncoalesce(std::span<const double> task_bytes, std::size_t partitions, double target);

/// The same for each side of a join, where some task read far more of one side than the others did beside as much of
/// the other. That is a hot key, and the rest of both sides shows how many partitions each task had. Empty if the sides
/// keep their proportion.
std::vector<PartitionShares> uncoalesce_uneven_join(const TaskRows& left, const TaskRows& right,
                                                    std::size_t partitions);

}  // namespace spillway::inference
