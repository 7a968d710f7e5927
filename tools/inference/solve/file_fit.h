#pragma once

#include <optional>

#include "model/config/spark_conf.h"
#include "model/workload/operator.h"

namespace spillway::inference {

/// Files of that count and about that total which Spark's rule cuts into exactly `tasks` tasks. A log does not give
/// their sizes, so the most even that do so are taken. Absent when none do, as for a bucketed table.
std::optional<FileRead> fit_files(std::int64_t files, Bytes bytes, std::size_t tasks, const PartitioningConf& conf,
                                  std::int64_t total_cores, std::optional<Bytes> split_size = std::nullopt);

}  // namespace spillway::inference
