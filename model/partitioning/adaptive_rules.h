#pragma once

#include <span>
#include <vector>

#include "model/config/spark_conf.h"
#include "model/workload/operators/joins.h"

// The sizes that adaptive execution sees, and how Spark's ShufflePartitionsUtil merges and splits partitions by them.

namespace spillway {

/// A block's size as a MapStatus reports it: the next power of 1.1, up to the 255th.
Bytes rounded_block_size(Bytes block);

/// The size of each partition as adaptive execution sees it: the sum of its blocks as the maps report them.
/// A block is taken as its map's share of the partition, and maps or partitions within 1% of each other are rounded
/// together, so the cost does not grow with maps times partitions. `row_bytes` is what a row takes in a shuffle file.
std::vector<Bytes> reported_sizes(std::span<const std::int64_t> map_rows, std::span<const std::int64_t> partition_rows,
                                  double row_bytes, const PartitioningConf& conf);

/// From `begin` up to, and without, `end`.
struct IndexRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The fewest tasks that coalescing aims to leave in a stage.
std::int64_t min_coalesced_tasks(const PartitioningConf& conf, std::int64_t total_cores);

/// The size that coalescing fills tasks to, for shuffles that report `total` bytes.
Bytes coalescing_target(Bytes total, std::int64_t min_tasks, const PartitioningConf& conf);

/// The partitions that each task reads, once neighbours are merged. `sizes` are the reported
/// ones, summed over the shuffles that are read together. A run of empty partitions may get no task, even if it is all.
std::vector<IndexRange> coalesce_partitions(std::span<const Bytes> sizes, Bytes target, Bytes min_size);

/// Whether a join still gives the right rows when the partitions of `side` are divided. It does exactly when the
/// other side may be broadcast.
bool may_split(JoinType type, Side side);

/// Spark's OptimizeSkewedJoin, for one side of a join.
struct SkewRule {
  Bytes threshold;  ///< a larger partition is skewed
  Bytes target;     ///< the size of its pieces
};
SkewRule skew_rule(std::span<const Bytes> reported_sizes, const PartitioningConf& conf);

/// The maps that each piece of a skewed partition reads. `running` holds the sum of the blocks before each map and
/// after the last, in the same unit as `target`. The cost follows the pieces, not the maps.
std::vector<IndexRange> split_by_maps(std::span<const double> running, double target);

}  // namespace spillway
