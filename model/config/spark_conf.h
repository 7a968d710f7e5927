#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "model/config/bytes.h"
#include "model/config/setting_reader.h"
#include "model/config/shape.h"

// The settings that a simulation reads, each with its grammar, its default and the first Spark that has it, as Spark
// 4.1 declares them. Those that size an executor are in Layout.

namespace spillway {

inline constexpr std::int64_t kIntMax = std::numeric_limits<std::int32_t>::max();
inline constexpr int kShufflePartitions = 200;

/// Settings of the memory consumers.
struct ConsumerConf : SettingGroup {
  /// A count of entries, which Spark declares as a size.
  std::int64_t sort_initial_buffer =
      std::min(read("spark.shuffle.sort.initialBufferSize", positive_bytes, 4096_B).count(), kIntMax);
  bool sql_radix_sort = read("spark.sql.sort.enableRadixSort", flag, true);
  bool shuffle_radix_sort = read("spark.shuffle.sort.useRadixSort", flag, true);
  std::int64_t force_spill_rows = read("spark.shuffle.spill.numElementsForceSpillThreshold", count, kIntMax);
  Bytes force_spill_size =
      read("spark.shuffle.spill.maxSizeInBytesForSpillThreshold", positive_bytes, kMaxBytes, {4, 1, 0});
  Bytes spillable_initial_threshold = read("spark.shuffle.spill.initialMemoryThreshold", bytes, 5_MiB);
  std::int64_t bypass_merge_threshold = read("spark.shuffle.sort.bypassMergeThreshold", integer, 200);
  bool shuffle_compress = read("spark.shuffle.compress", flag, true);
  bool spill_compress = read("spark.shuffle.spill.compress", flag, true);
  bool rdd_compress = read("spark.rdd.compress", flag, false);
  bool broadcast_compress = read("spark.broadcast.compress", flag, true);
  std::int64_t stream_reset = read("spark.serializer.objectStreamReset", integer, 100);
  bool kryo = read<std::string_view>("spark.serializer", words, "").ends_with("KryoSerializer");
  bool sort_before_repartition = read("spark.sql.execution.sortBeforeRepartition", flag, true);
  bool fast_map = read("spark.sql.codegen.aggregate.map.twolevel.enabled", flag, true);
  /// Only 3.2.0 put the fast map in front of final aggregates too.
  bool fast_map_partial_only = read("spark.sql.codegen.aggregate.map.twolevel.partialOnly", flag,
                                    !settings.at_least(3, 2) || settings.at_least(3, 2, 1), {3, 2, 1});
  int fast_map_capacity_bit = read("spark.sql.codegen.aggregate.fastHashMap.capacityBit", capacity_bit, 16);
  std::int64_t object_fallback_keys = read("spark.sql.objectHashAggregate.sortBased.fallbackThreshold", integer, 128);
  std::int64_t join_buffer_heap_rows = read("spark.sql.sortMergeJoinExec.buffer.in.memory.threshold", whole, kMaxArray);
  std::int64_t join_buffer_spill_rows = read("spark.sql.sortMergeJoinExec.buffer.spill.threshold", count, kIntMax);
  Bytes join_buffer_spill_size =
      read("spark.sql.sortMergeJoinExec.buffer.spill.size.threshold", positive_bytes, force_spill_size, {4, 1, 0});
  std::int64_t window_buffer_heap_rows = read("spark.sql.windowExec.buffer.in.memory.threshold", whole, 4096);
  std::int64_t window_buffer_spill_rows = read("spark.sql.windowExec.buffer.spill.threshold", count, kIntMax);
  Bytes window_buffer_spill_size =
      read("spark.sql.windowExec.buffer.spill.size.threshold", positive_bytes, force_spill_size, {4, 1, 0});
  std::int64_t cartesian_buffer_heap_rows =
      read("spark.sql.cartesianProductExec.buffer.in.memory.threshold", whole, 4096);
  std::int64_t cartesian_buffer_spill_rows =
      read("spark.sql.cartesianProductExec.buffer.spill.threshold", count, kIntMax);
  std::int64_t top_k_threshold = read("spark.sql.execution.topKSortFallbackThreshold", integer, kMaxArray);
  Bytes unroll_threshold = read("spark.storage.unrollMemoryThreshold", long_whole, 1_MiB);
  std::int64_t unroll_check_period = read("spark.storage.unrollMemoryCheckPeriod", count, 16);
  double unroll_growth_factor = read("spark.storage.unrollMemoryGrowthFactor", factor, 1.5);
  std::int64_t cache_batch_rows = read("spark.sql.inMemoryColumnarStorage.batchSize", count, 10000);
  /// 0 or less sets no limit.
  std::int64_t arrow_batch_rows = read("spark.sql.execution.arrow.maxRecordsPerBatch", integer, 10000);
  Bytes arrow_batch_size = stated<Bytes>("spark.sql.execution.arrow.maxBytesPerBatch", positive_bytes, {4, 0, 0})
                               .value_or(settings.at_least(4, 1)   ? 64_MiB
                                         : settings.at_least(4, 0) ? 256_MiB
                                                                   : kMaxBytes);
  Bytes spill_reader_buffer = read("spark.unsafe.sorter.spill.reader.buffer.size", positive_bytes, 1_MiB);
  bool spill_read_ahead = read("spark.unsafe.sorter.spill.read.ahead.enabled", flag, true);
  Bytes shuffle_file_buffer = read("spark.shuffle.file.buffer", kib, 32_KiB);
  Bytes max_size_in_flight = read("spark.reducer.maxSizeInFlight", mib, 48_MiB);
  bool python_worker_reuse = read("spark.python.worker.reuse", flag, true);

  static constexpr int kMaxArray = 2147483632;  ///< ByteArrayMethods.MAX_ROUNDED_ARRAY_LENGTH
};

/// Settings of the reader and the writer of one columnar file format.
struct ColumnarConf {
  std::int64_t batch_rows = 4096;
  Bytes row_group;
  double heap_share = 1;  ///< for all open writers
};

struct FilesConf : SettingGroup {
  int parquet_batch_rows = read("spark.sql.parquet.columnarReaderBatchSize", count, 4096);
  ColumnarConf parquet{read("spark.sql.parquet.enableVectorizedReader", flag, true) ? parquet_batch_rows : 1,
                       read("spark.hadoop.parquet.block.size", positive_bytes, 128_MiB),
                       read("spark.hadoop.parquet.memory.pool.ratio", fraction, 0.95)};
  int orc_batch_rows = read("spark.sql.orc.columnarReaderBatchSize", count, 4096);
  /// ORC's own reader fills batches too.
  ColumnarConf orc{read("spark.sql.orc.enableVectorizedReader", flag, true) ? orc_batch_rows : 1024,
                   read("spark.hadoop.orc.stripe.size", positive_bytes, 64_MiB),
                   read("spark.hadoop.orc.memory.pool", fraction, 0.5)};
  std::int64_t concurrent_writers = read("spark.sql.maxConcurrentOutputFileWriters", integer, 0, {3, 2, 0});
};

/// Settings of Structured Streaming's state stores.
struct StateStoreConf : SettingGroup {
  int versions_in_memory = read("spark.sql.streaming.maxBatchesToRetainInMemory", integer, 2);
  bool rocksdb = read<std::string_view>("spark.sql.streaming.stateStore.providerClass", words, "")
                     .ends_with("RocksDBStateStoreProvider");
  Bytes write_buffer = 1_MiB * positive("spark.sql.streaming.stateStore.rocksdb.writeBufferSizeMB", 64, {3, 5, 0});
  int write_buffers = positive("spark.sql.streaming.stateStore.rocksdb.maxWriteBufferNumber", 2, {3, 5, 0});
  Bytes block_cache = 1_MiB * positive("spark.sql.streaming.stateStore.rocksdb.blockCacheSizeMB", 8, {3, 2, 0});
  bool changelog =
      read("spark.sql.streaming.stateStore.rocksdb.changelogCheckpointing.enabled", flag, false, {3, 5, 0});
  bool bounded = read("spark.sql.streaming.stateStore.rocksdb.boundedMemoryUsage", flag, false, {3, 5, 0});
  Bytes bound = 1_MiB * read("spark.sql.streaming.stateStore.rocksdb.maxMemoryUsageMB", count, 500, {3, 5, 0});
  std::optional<Bytes> rocksdb_limit = bounded ? std::optional{bound} : std::nullopt;

  /// A value of 0 or less leaves RocksDB's own default.
  [[nodiscard]] int positive(std::string_view key, int fallback, SparkVersion since) const {
    const int value = read(key, integer, fallback, since);
    return value > 0 ? value : fallback;
  }
};

/// Settings that decide how many tasks a stage has and what each reads.
struct PartitioningConf : SettingGroup {
  using Count = std::optional<std::int64_t>;

  std::int64_t shuffle_partitions = read("spark.sql.shuffle.partitions", partitions, kShufflePartitions);
  Count default_parallelism = stated<int>("spark.default.parallelism", count);
  Count leaf_parallelism = stated<int>("spark.sql.leafNodeDefaultParallelism", count, {3, 2, 0});
  Bytes max_partition_bytes = read("spark.sql.files.maxPartitionBytes", positive_bytes, 128_MiB);
  Bytes open_cost = read("spark.sql.files.openCostInBytes", bytes, 4_MiB);
  Count min_file_partitions = stated<int>("spark.sql.files.minPartitionNum", count, {3, 1, 0});
  Count max_file_partitions = stated<int>("spark.sql.files.maxPartitionNum", count, {3, 5, 0});
  /// Spark 2's adaptive execution only coalesces, and only by size.
  bool adaptive = read("spark.sql.adaptive.enabled", flag, settings.at_least(3, 2));
  bool coalesce = read("spark.sql.adaptive.coalescePartitions.enabled", flag, true, {3, 0, 0});
  bool parallelism_first =
      read("spark.sql.adaptive.coalescePartitions.parallelismFirst", flag, settings.at_least(3, 0), {3, 2, 0});
  Count initial_partitions = stated<int>("spark.sql.adaptive.coalescePartitions.initialPartitionNum", count, {3, 0, 0});
  Count min_coalesced_partitions =
      stated<int>("spark.sql.adaptive.coalescePartitions.minPartitionNum", count, {3, 0, 0});
  Bytes min_partition_size = read("spark.sql.adaptive.coalescePartitions.minPartitionSize", positive_bytes,
                                  settings.at_least(3, 2) ? 1_MiB : 0_B, {3, 2, 0});
  Bytes advisory_size = read("spark.sql.adaptive.advisoryPartitionSizeInBytes", positive_bytes, 64_MiB);
  bool skew_join = read("spark.sql.adaptive.skewJoin.enabled", flag, settings.at_least(3, 0), {3, 0, 0});
  /// From 3.5.1 until 4.0, a cached plan's last stage keeps its partitions under either value (SPARK-45592).
  bool changes_cached_partitioning = read("spark.sql.optimizer.canChangeCachedPlanOutputPartitioning", flag,
                                          settings.at_least(3, 5) && !settings.at_least(4, 0)) &&
                                     (!settings.at_least(3, 5, 1) || settings.at_least(4, 0));
  bool force_skew_join = read("spark.sql.adaptive.forceOptimizeSkewedJoin", flag, false, {3, 3, 0});
  double skew_factor = read("spark.sql.adaptive.skewJoin.skewedPartitionFactor", non_negative, 5.0, {3, 0, 0});
  Bytes skew_threshold = read("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", bytes, 256_MiB, {3, 0, 0});
  std::int64_t highly_compressed_above = read("spark.shuffle.minNumPartitionsToHighlyCompress", count, 2000);
  Bytes accurate_block_threshold = read("spark.shuffle.accurateBlockThreshold", bytes, 100_MiB);
  double accurate_block_skew_factor = read("spark.shuffle.accurateBlockSkewedFactor", number, -1.0, {3, 3, 0});
  Bytes broadcast_threshold = read("spark.sql.autoBroadcastJoinThreshold", signed_bytes, 10_MiB);
  std::optional<Bytes> adaptive_broadcast_threshold =
      stated<Bytes>("spark.sql.adaptive.autoBroadcastJoinThreshold", signed_bytes, {3, 2, 0});

  /// What adaptive execution holds a side's real size against, where it is on.
  [[nodiscard]] Bytes runtime_broadcast_threshold() const {
    return adaptive_broadcast_threshold.value_or(broadcast_threshold);
  }
};

struct DynamicAllocationConf : SettingGroup {
  bool enabled = read("spark.dynamicAllocation.enabled", flag, false);  ///< always false in local mode
  int min_executors = read("spark.dynamicAllocation.minExecutors", whole, 0);
  int initial_executors = std::max({min_executors, read("spark.dynamicAllocation.initialExecutors", whole, 0),
                                    read("spark.executor.instances", whole, 0)});
  std::optional<int> max_executors = stated<int>("spark.dynamicAllocation.maxExecutors", whole);
  double allocation_ratio = read("spark.dynamicAllocation.executorAllocationRatio", fraction, 1.0);
  double backlog_seconds = read("spark.dynamicAllocation.schedulerBacklogTimeout", seconds, 1.0);
  double sustained_backlog_seconds =
      read("spark.dynamicAllocation.sustainedSchedulerBacklogTimeout", seconds, backlog_seconds);
  double idle_seconds = read("spark.dynamicAllocation.executorIdleTimeout", seconds, 60.0);
  std::optional<double> cached_idle_seconds =
      stated<double>("spark.dynamicAllocation.cachedExecutorIdleTimeout", seconds);
};

struct SchedulingConf : SettingGroup {
  int task_cpus = read("spark.task.cpus", count, 1);
  int max_task_failures = read("spark.task.maxFailures", count, 4);  ///< in local mode the F of local[N,F], else 1
  int max_stage_attempts = read("spark.stage.maxConsecutiveAttempts", count, 4);
  std::optional<int> max_executor_failures = stated<int>("spark.executor.maxNumFailures", whole);
  double locality_wait_seconds = read("spark.locality.wait.process", seconds, read("spark.locality.wait", seconds, 3.));
  bool shuffle_service = read("spark.shuffle.service.enabled", flag, false);
  DynamicAllocationConf dynamic{*this};
};

struct DriverConf : SettingGroup {
  Bytes max_result_size = std::max(read("spark.driver.maxResultSize", signed_bytes, 1_GiB), 0_B);  ///< 0: no limit
  Bytes max_broadcast_size = read("spark.sql.maxBroadcastTableSize", positive_bytes, 8_GiB, {4, 1, 0});
  bool arrow_to_pandas =
      read("spark.sql.execution.arrow.pyspark.enabled", flag, read("spark.sql.execution.arrow.enabled", flag, false));
};

struct SparkConf : SettingGroup {
  SparkVersion version;
  ConsumerConf consumers{*this};
  FilesConf files{*this};
  StateStoreConf state{*this};
  PartitioningConf partitioning{*this};
  SchedulingConf scheduling{*this};
  DriverConf driver{*this};
};

/// Its platform's defaults, the shape's `conf`, then `in_code`, then its `overrides`, each over the last, with old key
/// names made current.
Settings effective_settings(const Shape& shape, const Settings& in_code = {});

/// Throws InputError for a value that Spark would refuse.
SparkConf resolve_conf(const Shape& shape, const Settings& in_code = {});

}  // namespace spillway
