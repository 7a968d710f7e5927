#pragma once

#include <span>
#include <vector>

#include "model/config/spark_conf.h"
#include "model/workload/operators/reads.h"

namespace spillway {

/// spark.default.parallelism, or what a cluster with `total_cores` registered makes of it.
std::int64_t default_parallelism(const PartitioningConf& conf, std::int64_t total_cores);

/// The bytes that each task of a scan reads, as Spark's FilePartition packs them. Empty files get no task.
std::vector<Bytes> split_files(std::span<const Bytes> files, bool splittable, const PartitioningConf& conf,
                               std::int64_t total_cores);

/// The same for a scan's own files, by Spark's rule or by its table's.
std::vector<Bytes> split_scan(const FileRead& read, double scale, const PartitioningConf& conf,
                              std::int64_t total_cores);

}  // namespace spillway
