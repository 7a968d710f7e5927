#pragma once

#include <optional>
#include <string_view>

#include "model/config/layout.h"
#include "tools/results/shape_result.h"

// Sizes of executors as the settings that give them, which differ by manager.
namespace spillway::planning {

inline constexpr const char* kOverheadKey = "spark.executor.memoryOverhead";
inline constexpr const char* kPysparkKey = "spark.executor.pyspark.memory";
inline constexpr const char* kOffHeapKey = "spark.memory.offHeap.size";
inline constexpr const char* kMaxExecutorsKey = "spark.dynamicAllocation.maxExecutors";
inline constexpr const char* kInitialPartitionsKey = "spark.sql.adaptive.coalescePartitions.initialPartitionNum";
inline constexpr const char* kRocksDbLimitKey = "spark.sql.streaming.stateStore.rocksdb.maxMemoryUsageMB";

/// What is absent stays as it is.
struct Sizing {
  std::optional<Bytes> heap;
  std::optional<int> cores;
  std::optional<int> executors;  ///< under dynamic allocation, the most
};

/// The cores for `slots` in each executor, and the executors for as many slots in all, unless those have no limit.
Sizing with_slots_each(const Layout& layout, int slots);

/// spark.executor.memory, or spark.driver.memory in local mode.
std::string_view heap_key(const Shape& shape);

/// The settings that give `shape` that sizing on real Spark: local mode takes spark.driver.memory and local[N],
/// standalone also spark.cores.max, and dynamic allocation its maxExecutors.
results::Overrides sizing_overrides(const Shape& shape, const Sizing& sizing);

/// Up to a size that people would write: in steps of 128 MiB to 2 GiB, of 512 MiB to 8 GiB, and of 1 GiB beyond.
Bytes round_size_up(Bytes size);

}  // namespace spillway::planning
