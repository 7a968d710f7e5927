#include <array>
#include <unordered_map>
#include <vector>

#include "model/config/platform.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"

namespace spillway {
namespace {

namespace table {

using enum ValueType;
using enum SettingRole;

// The keys that SparkConf does not declare. Versions and defaults are those of Spark 4.1's ConfigEntry objects.
constexpr auto kSettings = std::to_array<KnownSetting>({
    // Where the application runs
    {"spark.master", master},
    {"spark.submit.deployMode", deploy_mode},
    {"spark.yarn.isPython", flag},
    {"spark.kubernetes.resource.type", words},
    // Executors and the driver
    {"spark.executor.memory", mib},
    {"spark.executor.cores", count},
    {"spark.executor.memoryOverhead", mib},
    {"spark.executor.memoryOverheadFactor", factor, {3, 3, 0}},
    {"spark.executor.minMemoryOverhead", mib, {4, 0, 0}},
    {"spark.executor.pyspark.memory", mib},
    {"spark.executor.extraJavaOptions", java_options},
    {"spark.executor.defaultJavaOptions", java_options},
    {"spark.cores.max", count},
    {"spark.driver.memory", mib},
    {"spark.driver.cores", count},
    {"spark.driver.memoryOverhead", mib},
    {"spark.driver.memoryOverheadFactor", factor, {3, 3, 0}},
    {"spark.driver.minMemoryOverhead", mib, {4, 0, 0}},
    {"spark.driver.extraJavaOptions", java_options},
    {"spark.driver.defaultJavaOptions", java_options},
    {"spark.yarn.am.memory", mib},
    {"spark.yarn.am.memoryOverhead", mib},
    {"spark.yarn.am.cores", count},
    {"spark.kubernetes.memoryOverheadFactor", non_negative},
    {"spark.kubernetes.executor.request.cores", cpu},
    {"spark.kubernetes.executor.limit.cores", cpu},
    {"spark.kubernetes.driver.request.cores", cpu, {3, 0, 0}},
    {"spark.kubernetes.driver.limit.cores", cpu},
    {"spark.kubernetes.local.dirs.tmpfs", flag, {3, 0, 0}},
    // YARN's and the platforms' own
    {kResourceCalculatorKey, words},
    {kPlatformKey, words},
    {"spark.emr-serverless.executor.disk", positive_bytes},
    {"spark.yarn.executor.memoryOverheadFactor", factor},
    {"spark.yarn.driver.memoryOverheadFactor", factor},
    // The memory manager
    {"spark.memory.fraction", fraction},
    {"spark.memory.storageFraction", share},
    {"spark.memory.offHeap.enabled", flag},
    {"spark.memory.offHeap.size", bytes},
    {"spark.buffer.pageSize", positive_bytes},
    {"spark.testing.memory", long_whole},
    {"spark.testing.reservedMemory", long_whole},
    // The physical plan
    {"spark.sql.join.preferSortMergeJoin", flag, kAlways, plan, "true"},
    {"spark.sql.shuffledHashJoinFactor", count, {3, 3, 0}, plan, "3"},
    {"spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", signed_bytes, {3, 2, 0}, plan, "0"},
    {"spark.sql.adaptive.optimizer.excludedRules", words, {3, 1, 0}, plan},
    {"spark.sql.codegen.wholeStage", flag, kAlways, plan, "true"},
    {"spark.sql.codegen.maxFields", integer, kAlways, plan, "100"},
    {"spark.sql.execution.useObjectHashAggregateExec", flag, kAlways, plan, "true"},
    {"spark.sql.execution.pythonUDF.arrow.enabled", flag, {3, 4, 0}, plan, "false"},
    {"spark.sql.execution.reuseSubquery", flag, {3, 0, 0}, plan, "true"},
    {"spark.sql.exchange.reuse", flag, kAlways, plan, "true"},
    {"spark.sql.cbo.enabled", flag, kAlways, plan, "false"},
    {"spark.sql.cbo.joinReorder.enabled", flag, kAlways, plan, "false"},
    {"spark.sql.optimizer.excludedRules", words, kAlways, plan},
    {"spark.sql.optimizer.dynamicPartitionPruning.enabled", flag, {3, 0, 0}, plan, "true"},
    {"spark.sql.optimizer.runtime.bloomFilter.enabled", flag, {3, 3, 0}, plan, "true"},
    {"spark.sql.optimizer.windowGroupLimitThreshold", integer, {3, 5, 0}, plan, "1000"},
    {"spark.sql.sources.bucketing.enabled", flag, kAlways, plan, "true"},
    // Bearing on memory, task counts or local disk, but not modelled. One with no default here is named whenever set.
    {"spark.memory.useLegacyMode", flag, kAlways, unmodelled, "false"},
    {"spark.memory.unmanagedMemoryPollingInterval", seconds, {4, 1, 0}, unmodelled, "0s"},
    {"spark.plugins", words, {3, 0, 0}, unmodelled},
    {"spark.speculation", flag, kAlways, unmodelled, "false"},
    {"spark.scheduler.mode", words, kAlways, unmodelled, "FIFO"},
    {"spark.io.compression.codec", words, kAlways, unmodelled, "lz4"},
    {"spark.shuffle.manager", words, kAlways, unmodelled, "sort"},
    {"spark.shuffle.spill.batchSize", long_whole, kAlways, unmodelled, "10000"},
    {"spark.shuffle.spill.diskWriteBufferSize", bytes, kAlways, unmodelled, "1m"},
    {"spark.shuffle.unsafe.file.output.buffer", kib, kAlways, unmodelled, "32k"},
    {"spark.shuffle.io.preferDirectBufs", flag, kAlways, unmodelled, "true"},
    {"spark.broadcast.blockSize", kib, kAlways, unmodelled, "4m"},
    {"spark.kryoserializer.buffer", kib, kAlways, unmodelled, "64k"},
    {"spark.kryoserializer.buffer.max", mib, kAlways, unmodelled, "64m"},
    {"spark.rpc.message.maxSize", count, kAlways, unmodelled, "128"},
    {"spark.task.maxDirectResultSize", bytes, kAlways, unmodelled, "1m"},
    {"spark.python.worker.memory", mib, kAlways, unmodelled, "512m"},
    {"spark.sql.columnVector.offheap.enabled", flag, kAlways, unmodelled, "false"},
    {"spark.sql.inMemoryColumnarStorage.compressed", flag, kAlways, unmodelled, "true"},
    {"spark.sql.defaultCacheStorageLevel", words, {4, 0, 0}, unmodelled, "MEMORY_AND_DISK"},
    {"spark.sql.sessionWindow.buffer.in.memory.threshold", integer, {3, 2, 0}, unmodelled, "4096"},
    {"spark.sql.sessionWindow.buffer.spill.threshold", integer, {3, 2, 0}, unmodelled, "2147483647"},
    {"spark.buffer.size", bytes, kAlways, unmodelled, "65536"},
    {"spark.buffer.write.chunkSize", bytes, kAlways, unmodelled, "64m"},
    {"spark.files.maxPartitionBytes", bytes, kAlways, unmodelled, "128m"},
    {"spark.files.openCostInBytes", bytes, kAlways, unmodelled, "4m"},
    {"spark.deploy.defaultCores", count, kAlways, unmodelled, "2147483647"},
    {"spark.deploy.spreadOut", flag, kAlways, unmodelled, "true"},
    {"spark.io.compression.lz4.blockSize", bytes, kAlways, unmodelled, "32k"},
    {"spark.io.compression.snappy.blockSize", bytes, kAlways, unmodelled, "32k"},
    {"spark.io.compression.zstd.bufferSize", bytes, kAlways, unmodelled, "32k"},
    {"spark.io.compression.zstd.level", integer, kAlways, unmodelled, "1"},
    {"spark.io.encryption.enabled", flag, kAlways, unmodelled, "false"},
    {"spark.kryo.unsafe", flag, kAlways, unmodelled},
    {"spark.network.io.preferDirectBufs", flag, kAlways, unmodelled, "true"},
    {"spark.python.factory.idleWorkerMaxPoolSize", whole, kAlways, unmodelled},
    {"spark.reducer.maxBlocksInFlightPerAddress", count, kAlways, unmodelled, "2147483647"},
    {"spark.network.maxRemoteBlockSizeFetchToMem", bytes, kAlways, unmodelled, "200m"},
    {"spark.reducer.maxReqsInFlight", count, kAlways, unmodelled, "2147483647"},
    {"spark.shuffle.detectCorrupt.useExtraMemory", flag, kAlways, unmodelled, "false"},
    {"spark.shuffle.file.merge.buffer", kib, kAlways, unmodelled, "32k"},
    {"spark.shuffle.localDisk.file.output.buffer", kib, kAlways, unmodelled, "32k"},
    {"spark.shuffle.io.clientThreads", whole, kAlways, unmodelled, "0"},
    {"spark.shuffle.io.serverThreads", whole, kAlways, unmodelled, "0"},
    {"spark.shuffle.io.numConnectionsPerPeer", count, kAlways, unmodelled, "1"},
    {"spark.shuffle.push.enabled", flag, kAlways, unmodelled, "false"},
    {"spark.shuffle.service.fetch.rdd.enabled", flag, kAlways, unmodelled, "false"},
    {"spark.shuffle.service.removeShuffle", flag, kAlways, unmodelled},
    {"spark.shuffle.sort.io.plugin.class", words, kAlways, unmodelled,
     "org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO"},
    {"spark.storage.memoryMapThreshold", bytes, kAlways, unmodelled, "2m"},
    {"spark.storage.replication.proactive", flag, kAlways, unmodelled},
    {"spark.storage.decommission.enabled", flag, kAlways, unmodelled, "false"},
    {"spark.cleaner.periodicGC.interval", seconds, kAlways, unmodelled, "30min"},
    {"spark.cleaner.referenceTracking", flag, kAlways, unmodelled, "true"},
    {"spark.dynamicAllocation.shuffleTracking.enabled", flag, kAlways, unmodelled},
    {"spark.dynamicAllocation.shuffleTracking.timeout", seconds, kAlways, unmodelled},
    {"spark.local.dir", withheld, kAlways, unmodelled},
    {"spark.ui.retainedJobs", integer, kAlways, unmodelled, "1000"},
    {"spark.ui.retainedStages", integer, kAlways, unmodelled, "1000"},
    {"spark.ui.retainedTasks", integer, kAlways, unmodelled, "100000"},
    {"spark.sql.ui.retainedExecutions", integer, kAlways, unmodelled, "1000"},
    {"spark.sql.broadcastTimeout", seconds, kAlways, unmodelled, "300"},
    {"spark.sql.adaptive.localShuffleReader.enabled", flag, kAlways, unmodelled, "true"},
    {"spark.sql.adaptive.nonEmptyPartitionRatioForBroadcastJoin", non_negative, kAlways, unmodelled, "0.2"},
    {"spark.sql.adaptive.optimizeSkewsInRebalancePartitions.enabled", flag, kAlways, unmodelled, "true"},
    {"spark.sql.adaptive.rebalancePartitionsSmallPartitionFactor", non_negative, kAlways, unmodelled, "0.2"},
    {"spark.sql.bucketing.coalesceBucketsInJoin.enabled", flag, kAlways, unmodelled, "false"},
    {"spark.sql.sources.bucketing.autoBucketedScan.enabled", flag, kAlways, unmodelled, "true"},
    {"spark.sql.sources.fileCompressionFactor", non_negative, kAlways, unmodelled, "1"},
    {"spark.sql.optimizer.runtime.bloomFilter.maxNumBits", long_whole, kAlways, unmodelled, "67108864"},
    {"spark.sql.maxSinglePartitionBytes", bytes, kAlways, unmodelled},
    {"spark.sql.limit.initialNumPartitions", count, kAlways, unmodelled, "1"},
    {"spark.sql.limit.scaleUpFactor", integer, kAlways, unmodelled, "4"},
    {"spark.sql.execution.rangeExchange.sampleSizePerPartition", integer, kAlways, unmodelled, "100"},
    {"spark.sql.execution.arrow.pyspark.selfDestruct.enabled", flag, kAlways, unmodelled, "false"},
    {"spark.sql.execution.arrow.useLargeVarTypes", flag, kAlways, unmodelled, "false"},
    {"spark.sql.execution.pandas.udf.buffer.size", bytes, kAlways, unmodelled, "65536"},
    {"spark.sql.execution.python.udf.buffer.size", bytes, kAlways, unmodelled, "65536"},
    {"spark.sql.execution.python.udf.maxRecordsPerBatch", integer, kAlways, unmodelled, "100"},
    {"spark.sql.codegen.aggregate.map.vectorized.enable", flag, kAlways, unmodelled, "false"},
    {"spark.sql.files.maxRecordsPerFile", words, kAlways, unmodelled, "0"},
    {"spark.sql.hive.filesourcePartitionFileCacheSize", long_whole, kAlways, unmodelled, "262144000"},
    {"spark.sql.cache.serializer", words, kAlways, unmodelled,
     "org.apache.spark.sql.execution.columnar.DefaultCachedBatchSerializer"},
    {"spark.sql.inMemoryColumnarStorage.enableVectorizedReader", flag, kAlways, unmodelled, "true"},
    {"spark.sql.inMemoryColumnarStorage.hugeVectorThreshold", signed_bytes, kAlways, unmodelled, "-1"},
    {"spark.sql.parquet.enableNestedColumnVectorizedReader", flag, kAlways, unmodelled},
    {"spark.sql.parquet.compression.codec", words, kAlways, unmodelled, "snappy"},
    {"spark.sql.orc.enableNestedColumnVectorizedReader", flag, kAlways, unmodelled},
    {"spark.sql.orc.columnarWriterBatchSize", integer, kAlways, unmodelled, "1024"},
    {"spark.sql.cartesianProductExec.buffer.spill.size.threshold", positive_bytes, kAlways, unmodelled},
    {"spark.sql.sessionWindow.buffer.spill.size.threshold", positive_bytes, kAlways, unmodelled},
    {"spark.sql.streaming.stateStore.rocksdb.*", withheld, kAlways, unmodelled},
    {"spark.executor.resource.*", withheld, kAlways, unmodelled},
    {"spark.task.resource.*", withheld, kAlways, unmodelled},
    {"spark.kubernetes.executor.volumes.*", withheld, kAlways, unmodelled},
    {"spark.kubernetes.executor.podTemplateFile", withheld, kAlways, unmodelled},
    {"spark.kubernetes.driver.podTemplateFile", withheld, kAlways, unmodelled},
    {"spark.executorEnv.MALLOC_ARENA_MAX", words, kAlways, unmodelled},
    {"spark.executorEnv.OMP_NUM_THREADS", words, kAlways, unmodelled, "1"},
    {"spark.hadoop.dfs.blocksize", words, kAlways, unmodelled},
    {"spark.hadoop.fs.s3a.block.size", words, kAlways, unmodelled},
    {"spark.hadoop.fs.s3a.multipart.size", words, kAlways, unmodelled},
    {"spark.hadoop.fs.s3a.fast.upload.buffer", words, kAlways, unmodelled, "disk"},
    {"spark.hadoop.fs.s3a.fast.upload.active.blocks", words, kAlways, unmodelled, "4"},
    {"spark.hadoop.mapreduce.input.fileinputformat.split.minsize", words, kAlways, unmodelled},
    {"spark.hadoop.mapreduce.input.fileinputformat.split.maxsize", words, kAlways, unmodelled},
    {"yarn.nodemanager.pmem-check-enabled", flag, kAlways, unmodelled, "true"},
    {"yarn.nodemanager.vmem-check-enabled", flag, kAlways, unmodelled, "false"},
    {"spark.rapids.memory.*", withheld, kAlways, unmodelled},
    {"spark.gluten.memory.*", withheld, kAlways, unmodelled},
    {"spark.comet.memory*", withheld, kAlways, unmodelled},
    {"spark.databricks.io.cache.enabled", flag, kAlways, unmodelled, "false"},
    {"spark.databricks.photon.enabled", flag, kAlways, unmodelled, "false"},
    {"spark.emr-serverless.memoryOverheadFactor", non_negative, kAlways, unmodelled, "0.1"},
});

/// An old key, and its current name.
constexpr auto kRenamed = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"spark.yarn.executor.memoryOverhead", "spark.executor.memoryOverhead"},
    {"spark.yarn.driver.memoryOverhead", "spark.driver.memoryOverhead"},
    {"spark.yarn.max.executor.failures", "spark.executor.maxNumFailures"},
    {"spark.unsafe.offHeap", "spark.memory.offHeap.enabled"},
    {"spark.reducer.maxMbInFlight", "spark.reducer.maxSizeInFlight"},
    {"spark.shuffle.file.buffer.kb", "spark.shuffle.file.buffer"},
    {"spark.maxRemoteBlockSizeFetchToMem", "spark.network.maxRemoteBlockSizeFetchToMem"},
    {"spark.sql.adaptive.shuffle.targetPostShuffleInputSize", "spark.sql.adaptive.advisoryPartitionSizeInBytes"},
});

}  // namespace table
}  // namespace

std::span<const KnownSetting> known_settings() {
  static const auto all = [] {
    std::vector<KnownSetting> settings{table::kSettings.begin(), table::kSettings.end()};
    const SparkConf declaring{{.declared = &settings}};
    return settings;
  }();
  return all;
}

std::string_view current_key(std::string_view key) {
  for (const auto& [old_key, current] : table::kRenamed) {
    if (old_key == key) return current;
  }
  return key;
}

const KnownSetting* find_setting(std::string_view key) {
  static const auto by_key = [] {
    std::unordered_map<std::string_view, const KnownSetting*> index;
    for (const KnownSetting& setting : known_settings()) index.emplace(setting.key, &setting);
    return index;
  }();
  const auto found = by_key.find(current_key(key));
  if (found != by_key.end()) return found->second;
  for (const KnownSetting& setting : table::kSettings) {
    if (setting.key.ends_with('*') && key.starts_with(setting.key.substr(0, setting.key.size() - 1))) return &setting;
  }
  return nullptr;
}

}  // namespace spillway
