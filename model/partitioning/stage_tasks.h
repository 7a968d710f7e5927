#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/config/spark_conf.h"
#include "model/workload/operators/reads.h"
#include "model/workload/workload.h"
#include "sim/random.h"

namespace spillway {

/// What one task gets from one read of its stage.
struct Slice {
  std::int64_t rows = 0;
  std::int64_t largest_key_rows = 0;  ///< of its commonest key; 1 where keys are unique or unknown
  double keys = 0;                    ///< distinct keys; `rows` where they are unique or unknown
  std::int32_t partition = 0;         ///< the first partition read; for a cache, the block
  std::int32_t partitions = 0;        ///< how many are read; 0 when the read is in another branch of a union
};

/// What one task gets that reads all of `slices`, which share no key.
Slice merged(std::span<const Slice> slices);

/// `rows` of the rows of `whole`, taken without regard to their keys.
Slice part_of(const Slice& whole, std::int64_t rows);

/// Such parts, as partitions numbered from 0. Those of an empty slice have a key for every row.
std::vector<Slice> parts_of(const Slice& whole, std::span<const std::int64_t> rows);

/// The tasks of one stage in one trial.
struct StageTasks {
  std::vector<OperatorIndex> reads;  ///< the stage's leaves, in rising order
  std::vector<Slice> slices;         ///< `reads.size()` for each task

  [[nodiscard]] std::size_t count() const { return reads.empty() ? 0 : slices.size() / reads.size(); }
  [[nodiscard]] std::span<const Slice> of(std::size_t task) const {
    return std::span{slices}.subspan(task * reads.size(), reads.size());
  }
};

/// What the tasks of a finished stage wrote to a shuffle or a cache.
struct Produced {
  std::vector<std::int64_t> rows;  ///< by task
  double row_bytes = 0;
  std::optional<double> compression;  ///< of a shuffle's files, where it depends on which tasks spilled
  std::int64_t partitions = 0;        ///< that a shuffle was written with; 0 for one without a producer
};

struct PartitioningInput {
  const Workload& workload;
  const SparkConf& conf;               ///< as the stage sees it
  std::span<const Produced> shuffles;  ///< by dataset; empty rows for one without a producer
  std::span<const Produced> caches;
  std::int64_t total_cores = 1;  ///< registered when the stage is planned
  double scale = 1;
  sim::Draws draws;
};

/// The count that Spark gives a SQL shuffle for which the job names none.
std::int64_t initial_partition_count(const PartitioningConf& conf);

/// The number of partitions that `maps` tasks write a shuffle with, before any coalescing.
std::int64_t partition_count(const Shuffle& shuffle, const PartitioningConf& conf, std::int64_t maps);

/// By operator and then by task; none for what is not a shuffle's read.
using ShuffleTasks = std::vector<std::vector<Slice>>;

/// The tasks of the shuffle reads among a stage's operators, after salting, skew splitting and coalescing.
ShuffleTasks plan_shuffle_reads(const std::vector<Operator>& operators, const PartitioningInput& input);

/// Cuts a stage into tasks as Spark would: file splits, hashing, skew-join splitting, coalescing, unions.
/// The same draws place a key alike under any shape, so that shapes can be compared.
StageTasks plan_tasks(StageIndex stage, const PartitioningInput& input);

/// For each stage, the bytes that its mean task reads into memory under `shape`, with each estimate at its middle.
/// Throws InputError for settings that Spark would not parse, or for too many tasks.
std::vector<double> mean_task_bytes(const Workload& workload, const Shape& shape);

/// spark.default.parallelism, or what a cluster with `total_cores` registered makes of it.
std::int64_t default_parallelism(const PartitioningConf& conf, std::int64_t total_cores);

/// The bytes that each task of a scan reads, as Spark's FilePartition packs them. Empty files get no task.
std::vector<Bytes> split_files(std::span<const Bytes> files, bool splittable, const PartitioningConf& conf,
                               std::int64_t total_cores);

/// The same for a scan's own files, by Spark's rule or by its table's.
std::vector<Bytes> split_scan(const FileRead& read, double scale, const PartitioningConf& conf,
                              std::int64_t total_cores);

}  // namespace spillway
