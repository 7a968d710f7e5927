#pragma once

#include <span>
#include <vector>

#include "model/workload/datasets.h"

// Fits that take plain numbers.

namespace spillway::inference {

/// A distribution where one fits the sizes, and their list where none does or where they are few.
Sizes fit_sizes(std::span<const double> sizes);
Sizes list_of(std::span<const double> sizes);

/// The keys that would give a shuffle's partitions these rows: a hot key in each that stands out, and for the rest as
/// many keys as their unevenness suggests. A log shows no key, so all of it is bounds.
/// `independent` is how many of the sizes were seen rather than shared out from a coalesced task.
Keys fit_keys(std::span<const double> partition_rows, std::size_t independent, Partitioning partitioning);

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
                                        std::int64_t partitions, double target);

/// One of the keys in whose order records are written.
struct SortKey {
  double bytes = 0;       ///< that it takes in a record, compressed, while the records are in no order
  double new_values = 1;  ///< the share of records in which it, or a key before it, differs from the last record's
  bool is_text = false;
  double present = 1;     ///< the share of records in which it is not one of an Expand's nulls
  bool in_record = true;  ///< otherwise it is an expression, which only the prefix holds
};

/// What the keys take of each of so many sorted records under lz4, which pays for a key only where it changes.
double sorted_key_bytes(const std::vector<SortKey>& keys, double records, bool has_prefix);

}  // namespace spillway::inference
