#include "tools/planning/remedies.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/config/units.h"
#include "tools/planning/sizing.h"

namespace spillway::planning {
namespace {

using Counts = std::map<std::string, std::int64_t>;

Steps one_step(const char* key, const std::string& value) { return {{{key, value}}}; }

/// Sizes rise by a quarter at a time, to 32 times the first or 8 GiB, whichever is more.
Steps larger_sizes(std::string_view key, Bytes from) {
  Steps steps;
  const Bytes most = std::max(std::min(from, kMaxBytes / 64) * 32, 8_GiB);
  for (Bytes size = round_size_up(from + (from / 4) + 1_B); size <= most; size = round_size_up(size + (size / 4))) {
    steps.push_back({{std::string{key}, to_spark_size(size)}});
  }
  return steps;
}

/// All the settings at a half, a quarter and so on of their values, down to `least`. Each step also has `beside`.
Steps halvings(const Counts& values, std::int64_t least, std::string_view unit = "",
               const results::Overrides& beside = {}) {
  Steps steps;
  for (std::int64_t part = 2;; part *= 2) {
    results::Overrides step = beside;
    for (const auto& [key, value] : values) {
      if (value / part >= least) step[key] = fmt::format("{}{}", value / part, unit);
    }
    if (step == beside) return steps;
    steps.push_back(std::move(step));
  }
}

Steps less_heap(const MoveStart& from) {
  Steps steps;
  for (Bytes heap = from.layout.heap, size = round_size_up(heap - (heap / 4)); size < heap && size >= 512_MiB;) {
    steps.push_back({{std::string{heap_key(from.shape)}, to_spark_size(size)}});
    heap = std::exchange(size, round_size_up(size - (size / 4)));
  }
  return steps;
}

Steps more_partitions(const MoveStart& from) {
  constexpr std::int64_t kMostPartitions = 100'000;
  const PartitioningConf& conf = from.conf.partitioning;
  const bool initial = conf.adaptive && conf.coalesce && conf.initial_partitions;
  const char* sql_key = initial ? kInitialPartitionsKey : "spark.sql.shuffle.partitions";
  Counts counts;
  const auto count_sql = [&](const Settings& in_code) {
    const auto set =
        in_code.empty() ? conf.shuffle_partitions : resolve_conf(from.shape, in_code).partitioning.shuffle_partitions;
    counts[sql_key] = std::max(counts[sql_key], initial ? *conf.initial_partitions : set);
  };
  if (from.workload.stages.empty()) count_sql({});
  for (const Shuffle& shuffle : from.workload.shuffles) {
    if (shuffle.partitions) continue;
    if (shuffle.api == ShuffleApi::sql) {
      count_sql(shuffle.producer ? from.workload.stages[*shuffle.producer].conf : Settings{});
    } else {
      counts["spark.default.parallelism"] = conf.default_parallelism.value_or(conf.shuffle_partitions);
    }
  }
  Steps steps;
  for (const int times : {2, 4, 8, 16, 32, 64}) {
    results::Overrides step;
    for (const auto& [key, count] : counts) {
      if (count * times <= kMostPartitions) step[key] = std::to_string(count * times);
    }
    if (!step.empty()) steps.push_back(std::move(step));
  }
  return steps;
}

/// Adaptive execution as it is set, and then with ever smaller sizes for a skewed partition and for its parts.
Steps skew_splits(const PartitioningConf& conf) {
  results::Overrides step = with_skew_joins(conf);
  Steps steps = step.empty() ? Steps{} : Steps{step};
  for (Bytes size = conf.skew_threshold / 4; size >= 16_MiB; size = size / 4) {
    step["spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes"] = to_spark_size(size);
    if (size < conf.advisory_size) step["spark.sql.adaptive.advisoryPartitionSizeInBytes"] = to_spark_size(size);
    steps.push_back(step);
  }
  return steps;
}

/// The job's sizes and settings for which only some jobs have a remedy.
struct JobTraits {
  Counts reader_batches;
  Counts row_groups;
  bool writes_files = false;
  bool to_pandas = false;
  std::int64_t top_k_rows = 0;  ///< of its smallest large top-k, or else the threshold at which Spark sorts
};

JobTraits job_traits(const MoveStart& from) {
  constexpr double kSmallTopK = 1000;  // far quicker than a sort, so it stays
  const FilesConf& conf = from.conf.files;
  JobTraits job{.top_k_rows = from.conf.consumers.top_k_threshold};
  const auto reads = [&](FileFormat format) {
    if (format == FileFormat::parquet)
      job.reader_batches["spark.sql.parquet.columnarReaderBatchSize"] = conf.parquet.batch_rows;
    if (format == FileFormat::orc) job.reader_batches["spark.sql.orc.columnarReaderBatchSize"] = conf.orc.batch_rows;
  };
  if (from.workload.stages.empty()) reads(FileFormat::parquet);
  for (const FileRead* files : operators_of<FileRead>(from.workload)) reads(files->format);
  for (const TopK* top : operators_of<TopK>(from.workload)) {
    if (top->rows > kSmallTopK && top->rows < static_cast<double>(job.top_k_rows))
      job.top_k_rows = static_cast<std::int64_t>(top->rows);
  }
  for (const Stage& stage : from.workload.stages) {
    if (const auto* collect = std::get_if<CollectWrite>(&stage.write)) job.to_pandas |= collect->to_pandas;
    const auto* files = std::get_if<FileWrite>(&stage.write);
    if (files == nullptr) continue;
    job.writes_files = true;
    if (files->format == FileFormat::parquet)
      job.row_groups["spark.hadoop.parquet.block.size"] = conf.parquet.row_group.count();
    if (files->format == FileFormat::orc) job.row_groups["spark.hadoop.orc.stripe.size"] = conf.orc.row_group.count();
  }
  return job;
}

}  // namespace

results::Overrides with_skew_joins(const PartitioningConf& conf) {
  results::Overrides step;
  if (!conf.adaptive) step["spark.sql.adaptive.enabled"] = "true";
  if (!conf.skew_join) step["spark.sql.adaptive.skewJoin.enabled"] = "true";
  return step;
}

// NOLINTNEXTLINE(readability-function-size): one table, whose order matters
std::vector<Remedy> remedies_of(const MoveStart& from) {
  using enum FailureKind;
  constexpr Problem kSpill;
  const Layout& layout = from.layout;
  const SparkConf& conf = from.conf;
  const JobTraits job = job_traits(from);
  const bool spark_3 = conf.version >= SparkVersion{3, 0, 0};
  const bool state = from.may_have<StateStore>();
  std::vector<Remedy> remedies;
  const auto add = [&](std::string_view name, std::set<Problem> acts_on, bool applies, Steps steps) {
    if (applies) remedies.push_back({name, std::move(acts_on), std::move(steps)});
  };

  add("Arrow for toPandas", {driver_oom}, job.to_pandas && !conf.driver.arrow_to_pandas,
      one_step(spark_3 ? "spark.sql.execution.arrow.pyspark.enabled" : "spark.sql.execution.arrow.enabled", "true"));
  add("a sort in place of the top-k", {heap_oom, driver_oom}, job.top_k_rows != conf.consumers.top_k_threshold,
      one_step("spark.sql.execution.topKSortFallbackThreshold", std::to_string(job.top_k_rows)));
  const std::int64_t arrow_rows =
      (conf.consumers.arrow_batch_rows > 0 ? conf.consumers : ConsumerConf{}).arrow_batch_rows;
  add("smaller Arrow batches", {container_killed, python_oom}, from.may_have<Python>(),
      halvings({{"spark.sql.execution.arrow.maxRecordsPerBatch", arrow_rows}}, 100));
  add("a limit on RocksDB", {container_killed}, state && conf.state.rocksdb && conf.version >= SparkVersion{3, 5, 0},
      halvings({{kRocksDbLimitKey, conf.state.rocksdb_limit.value_or(8_GiB) / 1_MiB}}, 32, "",
               {{"spark.sql.streaming.stateStore.rocksdb.boundedMemoryUsage", "true"}}));
  add("one open file at a time", {heap_oom, container_killed}, job.writes_files && conf.files.concurrent_writers > 0,
      one_step("spark.sql.maxConcurrentOutputFileWriters", "0"));
  add("state in RocksDB, from a new checkpoint", {heap_oom},
      state && !conf.state.rocksdb && conf.version >= SparkVersion{3, 2, 0},
      one_step("spark.sql.streaming.stateStore.providerClass",
               "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"));
  add("smaller reader batches", {heap_oom}, true, halvings(job.reader_batches, 16));
  add("smaller row groups", {heap_oom}, true, halvings(job.row_groups, (8_MiB).count()));
  add("fewer versions of the state in memory", {heap_oom},
      state && !conf.state.rocksdb && conf.state.versions_in_memory > 1,
      one_step("spark.sql.streaming.maxBatchesToRetainInMemory", "1"));
  Steps more_executors;
  for (int times = 2; state && times <= 8 && layout.executors_requested <= kMaxExecutors / times; times *= 2)
    more_executors.push_back(sizing_overrides(from.shape, {.executors = layout.executors_requested * times}));
  add("more executors for the state", {heap_oom}, state, more_executors);

  add("more partitions", {kSpill, execution_oom, heap_oom, disk_full}, true, more_partitions(from));
  add("a join buffer that spills", {heap_oom}, from.may_have<SortMergeJoin>(),
      one_step("spark.sql.sortMergeJoinExec.buffer.in.memory.threshold", "100000"));
  add("splitting skewed partitions", {kSpill, execution_oom, heap_oom},
      spark_3 && (from.may_have<SortMergeJoin>() || from.may_have<HashJoin>()), skew_splits(conf.partitioning));
  add("smaller file splits", {kSpill, heap_oom}, from.may_have<FileRead>(),
      halvings({{"spark.sql.files.maxPartitionBytes", conf.partitioning.max_partition_bytes / 1_MiB}}, 8, "m"));
  add("a higher result limit", {result_too_large}, true,
      larger_sizes("spark.driver.maxResultSize", conf.driver.max_result_size));
  Steps off = one_step("spark.sql.autoBroadcastJoinThreshold", "-1");
  if (conf.partitioning.adaptive_broadcast_threshold) off[0]["spark.sql.adaptive.autoBroadcastJoinThreshold"] = "-1";
  add("no broadcast joins", {heap_oom, driver_oom, result_too_large, broadcast_too_large},
      from.may_have<BroadcastJoin>(), off);

  const double fraction = layout.unified.real() / std::max((layout.unified + layout.user).real(), 1.0);
  Steps smaller_pools;
  for (const double smaller : {0.6, 0.5, 0.4}) {
    if (fraction >= smaller + 0.01) smaller_pools.push_back({{"spark.memory.fraction", fmt::format("{}", smaller)}});
  }
  add("a smaller pool", {heap_oom}, true, smaller_pools);
  add("the default pool", {kSpill, execution_oom}, fraction <= 0.59, one_step("spark.memory.fraction", "0.6"));
  add("a larger pool", {}, fraction <= 0.79, one_step("spark.memory.fraction", "0.8"));
  add("less heap", {cannot_start}, true, less_heap(from));
  add("more heap", {kSpill, execution_oom, heap_oom, disk_full, cannot_start}, true,
      larger_sizes(heap_key(from.shape), layout.heap));
  add("more off-heap memory", {kSpill, execution_oom}, layout.off_heap > 0_B,
      larger_sizes(kOffHeapKey, layout.off_heap));
  add("more overhead", {container_killed}, layout.container_enforced, larger_sizes(kOverheadKey, layout.overhead));
  add("more Python memory", {python_oom}, layout.python_worker_limit.has_value(),
      larger_sizes(kPysparkKey, layout.python_worker_limit.value_or(0_B) * layout.cores));
  Steps fewer_cores;
  for (int slots = layout.slots * 3 / 4; slots >= 1; slots = slots * 3 / 4)
    fewer_cores.push_back(sizing_overrides(from.shape, with_slots_each(layout, slots)));
  add("fewer cores", {kSpill, execution_oom, heap_oom, container_killed, python_oom, cannot_start}, true, fewer_cores);
  add("more driver heap", {driver_oom, cannot_start}, true, larger_sizes("spark.driver.memory", layout.driver_heap));
  add("more driver overhead", {driver_oom}, layout.driver_container_enforced,
      larger_sizes("spark.driver.memoryOverhead", layout.driver_container - layout.driver_heap));
  return remedies;
}

Steps steps_of(std::string_view remedy, const MoveStart& from) {
  const std::vector<Remedy> remedies = remedies_of(from);
  const auto found = std::ranges::find(remedies, remedy, &Remedy::name);
  return found == remedies.end() ? Steps{} : found->steps;
}

}  // namespace spillway::planning
