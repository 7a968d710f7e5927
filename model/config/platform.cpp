#include "model/config/platform.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "model/config/setting_reader.h"
#include "model/config/units.h"

// Sources. A public log is named where the vendor's manual gives no figure.
//   [emr]         Amazon EMR Release Guide, "Configure Spark"
//   [emr log]     the environment in tests/logs/emr.zip of github.com/synccomputingcode/spark_log_parser (EMR 6.2)
//   [serverless]  EMR Serverless User Guide, "Understanding application behavior" and "Using Spark configurations"
//   [glue]        AWS Glue Developer Guide, "AWS Glue worker types"
//   [glue heap]   AWS Support's answer in github.com/apache/hudi/issues/3431, and the driver's command line in
//                 github.com/toryas/serverless-glue/issues/52
//   [dataproc]    the environment in nds_q72_dataproc_2_2.zstd of github.com/NVIDIA/spark-rapids-tools (Dataproc 2.2)
//   [databricks]  Databricks Knowledge Base, "Apache Spark UI shows less than total node memory"
//   [releases]    EMR's application versions and "Configure applications to use a specific Java Virtual Machine";
//                 "AWS Glue versions"; Dataproc's lists of images and engines; Databricks Runtime's release notes

namespace spillway {
namespace {

struct ServerlessSize {
  int cores;
  Bytes least;
  Bytes most;
  Bytes step;
};

/// [serverless]. With 32 cores there are just three sizes.
constexpr auto kServerlessSizes = std::to_array<ServerlessSize>({
    {1, 2_GiB, 8_GiB, 1_GiB},
    {2, 4_GiB, 16_GiB, 1_GiB},
    {4, 8_GiB, 30_GiB, 1_GiB},
    {8, 16_GiB, 60_GiB, 4_GiB},
    {16, 32_GiB, 120_GiB, 8_GiB},
    {32, 60_GiB, 120_GiB, 60_GiB},
    {32, 244_GiB, 244_GiB, 1_GiB},
});

struct GlueWorker {
  std::string_view type;
  int cores;
  Bytes memory;
  std::optional<Bytes> free_disk;
};

/// [glue], by memory.
constexpr auto kGlueWorkers = std::to_array<GlueWorker>({
    {"G.1X", 4, 16_GiB, 44_GiB},
    {"G.2X", 8, 32_GiB, 78_GiB},
    {"R.1X", 4, 32_GiB},
    {"G.4X", 16, 64_GiB, 230_GiB},
    {"R.2X", 8, 64_GiB},
    {"G.8X", 32, 128_GiB, 485_GiB},
    {"R.4X", 16, 128_GiB},
    {"G.12X", 48, 192_GiB, 741_GiB},
    {"G.16X", 64, 256_GiB},
    {"R.8X", 32, 256_GiB},
});

Worker serverless_worker(const Node& /*node*/, Bytes request, int cores) {
  Worker none{.memory = request, .refusal = "an EMR Serverless worker has 1, 2, 4, 8, 16 or 32 cores"};
  for (const ServerlessSize& size : kServerlessSizes) {
    if (size.cores != cores) continue;
    if (request <= size.most) return {size.least + align_up(std::max(request - size.least, 0_B), size.step)};
    none.refusal = "an EMR Serverless worker with these cores has at most " + to_string(size.most);
  }
  return none;
}

/// Memory decides, because Glue 2.0 runs two tasks on each core. Cores tell a G type from an R type.
Worker glue_worker(const Node& node, Bytes request, int cores) {
  const Bytes largest = kGlueWorkers.back().memory;
  const GlueWorker* chosen = nullptr;
  for (const GlueWorker& worker : kGlueWorkers) {
    const bool better = chosen == nullptr || (worker.memory == chosen->memory && worker.cores == cores);
    if (worker.memory >= node.memory.value_or(request) && better) chosen = &worker;
  }
  if (chosen != nullptr && request <= node.memory.value_or(request)) {
    return {chosen->memory, chosen->type, chosen->free_disk};
  }
  return {.memory = request,
          .refusal = "a Glue worker has at most " + to_string(std::min(node.memory.value_or(largest), largest))};
}

/// The worker that the node, or else the cores, describe. The driver has one of the same type.
Settings glue_defaults(const Node& node, std::optional<int> cores) {
  const auto* worker = std::ranges::find_if(kGlueWorkers, [&](const GlueWorker& each) {
    return each.cores >= cores.value_or(static_cast<int>(node.cores.value_or(0))) && each.memory >= node.memory;
  });
  if (worker == kGlueWorkers.end()) worker = &kGlueWorkers.back();
  const std::string heap = to_spark_size(worker->memory * 10 / 16);  // [glue heap]: 10 GB of a G.1X's 16
  return {{"spark.executor.memory", heap},
          {"spark.executor.cores", std::to_string(worker->cores)},
          {"spark.driver.memory", heap},
          {"spark.driver.cores", std::to_string(worker->cores)}};
}

/// [databricks]: the kernel takes 3% of a node and its services 4800 MB. The heap is 80% of the rest.
Bytes databricks_container(Bytes node) { return std::max(1_MiB * (node * 97 / 100 / 1_MiB) - 4800_MiB, 0_B); }
std::string databricks_heap(Bytes container) { return to_spark_size(1_MiB * (container * 4 / 5 / 1_MiB)); }

Worker databricks_worker(const Node& node, Bytes request, int cores) {
  const Bytes share = node.memory ? databricks_container(*node.memory) / executors_on(node, cores) : request;
  if (request <= share) return {share};
  return {.memory = request, .refusal = fmt::format("Databricks leaves it {} of this node", to_string(share))};
}

Settings databricks_defaults(const Node& node, std::optional<int> cores) {
  if (!node.memory) return {};
  const Bytes container = databricks_container(*node.memory);
  return {{"spark.executor.memory", databricks_heap(container / (cores ? executors_on(node, *cores) : 1))},
          {"spark.driver.memory", databricks_heap(container)}};
}

/// Every application is "Databricks Shell", and a job's cluster is job-<job>-run-<run>.
std::string databricks_job_name(const std::string& application, const Settings& logged) {
  const auto cluster = logged.find("spark.databricks.clusterUsageTags.clusterName");
  if (application != "Databricks Shell" || cluster == logged.end()) return application;
  const std::string& name = cluster->second;
  return "Databricks " + (name.starts_with("job-") ? name.substr(0, name.find("-run-")) : name);
}

}  // namespace

// Releases and Java versions are from [releases].
std::span<const PlatformRules> all_platforms() {
  // clang-format off
  static const std::vector<Release> kEmr{
      {{5, 20}, {{2, 4}}}, {{6, 1}, {{3, 0}}}, {{6, 3}, {{3, 1}}}, {{6, 6}, {{3, 2}}}, {{6, 8}, {{3, 3}}},
      {{6, 12}, {{3, 4}}}, {{7, 0}, {{3, 5}}}, {{8, 0}}};
  static const std::vector<Release> kDataproc{
      {{1, 4}, {{2, 4}}}, {{2, 0}, {{3, 1}}}, {{2, 1}, {{3, 3}}}, {{2, 2}, {{3, 5}}}, {{3, 0}}};
  // 16.0 brought Java 17 while it still had Spark 3.5.0. It stands with 16.4, which has 3.5.2, to get that Java.
  static const std::vector<Release> kDatabricks{
      {{7, 0}, {{3, 0}}}, {{8, 0}, {{3, 1}}}, {{10, 0}, {{3, 2}}}, {{11, 0}, {{3, 3}}}, {{13, 0}, {{3, 4}}},
      {{14, 0}, {{3, 5, 0}}}, {{16, 0}, {{3, 5, 2}}}, {{17, 0}, {{4, 0}}}, {{18, 0}, {{4, 1}}}, {{19, 0}}};
  // clang-format on
  static const std::vector<PlatformRules> kTable{
      {.name = "emr",
       .title = "EMR",
       .releases = kEmr,
       .own_keys = {"spark.emr.", "spark.sql.emr.", "spark.resourceManager.cleanupExpiredHost"},
       .defaults = {{"spark.dynamicAllocation.enabled", "true"},              // [emr]
                    {"spark.shuffle.service.enabled", "true"},                // [emr]
                    {"spark.yarn.executor.memoryOverheadFactor", "0.1875"}},  // [emr log], as is the rest
       .java_17_from = {3, 5, 0},
       .kills_full_jvm = true,
       .min_allocation = 32_MiB,
       .packs_by_memory = true,
       .am_share = 0.5},
      {.name = "emr-serverless",
       .title = "EMR Serverless",  // [serverless]
       .own_keys = {"spark.emr-serverless."},
       .defaults = {{"spark.executor.memory", "14g"},
                    {"spark.executor.cores", "4"},
                    {"spark.executor.instances", "3"},
                    {"spark.emr-serverless.executor.disk", "20g"},
                    {"spark.driver.memory", "14g"},
                    {"spark.driver.cores", "4"},
                    {"spark.dynamicAllocation.enabled", "true"}},
       .java_17_from = {3, 5, 0},
       .worker_for = serverless_worker,
       .disk_key = "spark.emr-serverless.executor.disk",
       .largest_disk = 200_GiB},
      {.name = "dataproc",
       .title = "Dataproc",  // [dataproc]
       .releases = kDataproc,
       .own_keys = {"spark.dataproc."},
       .defaults = {{"spark.dynamicAllocation.enabled", "true"},
                    {"spark.dynamicAllocation.minExecutors", "1"},
                    {"spark.dynamicAllocation.maxExecutors", "10000"},
                    {"spark.shuffle.service.enabled", "true"},
                    {"spark.yarn.am.memory", "640m"}},
       .java_11_from = {{3, 2, 0}},
       .java_17_from = {4, 0, 0},
       .min_allocation = 1_MiB},
      {.name = "databricks",
       .title = "Databricks",
       .releases = kDatabricks,
       .own_keys = {"spark.databricks.clusterUsageTags."},  // Delta Lake has other spark.databricks keys anywhere
       .defaults = {{"spark.driver.maxResultSize", "4g"}},  // as its refusal of a broadcast quotes it
       .sized_defaults = databricks_defaults,
       .java_17_from = {3, 5, 1},
       .logs_no_end = true,
       .job_name = databricks_job_name,
       .worker_for = databricks_worker,
       .divides_node = true},
      {.name = "glue",
       .title = "Glue",  // [glue heap]
       .own_keys = {"spark.glue.GLUE_", "spark.glue.JOB_"},
       .sized_defaults = glue_defaults,
       .java_17_from = {3, 5, 0},
       .collector = Collector::g1,
       .kills_full_jvm = true,
       .worker_for = glue_worker,
       .driver_is_a_worker = true},
  };
  return kTable;
}

std::vector<std::string_view> value_names(Platform /*any*/) {
  std::vector<std::string_view> names;
  std::ranges::transform(all_platforms(), std::back_inserter(names), &PlatformRules::name);
  return names;
}

std::optional<Platform> platform_in_force(const Cluster& cluster) {
  const bool in_force = cluster.platform && cluster.manager == manager_on(*cluster.platform, Manager::yarn);
  return in_force ? cluster.platform : std::nullopt;
}

const PlatformRules& rules_in_force(const Cluster& cluster) {
  static const PlatformRules kNone;
  const auto platform = platform_in_force(cluster);
  return platform ? rules_of(*platform) : kNone;
}

std::optional<Platform> platform_that_wrote(const Settings& settings) {
  if (const auto named = settings.find(kPlatformKey); named != settings.end()) {
    return parse_name<Platform>(named->second, kPlatformKey);
  }
  const auto master = settings.find("spark.master");
  if (master != settings.end() && master->second == "custom:emr-serverless") return Platform::emr_serverless;
  // From the end, because Amazon's other services also set EMR's keys.
  for (std::size_t row = all_platforms().size(); row-- > 0;) {
    for (const std::string_view prefix : all_platforms()[row].own_keys) {
      const auto first = settings.lower_bound(prefix);
      if (first != settings.end() && first->first.starts_with(prefix)) return static_cast<Platform>(row);
    }
  }
  return std::nullopt;
}

std::optional<SparkVersion> spark_of_release(Platform platform, std::string_view release) {
  std::pair<int, int> own;
  RE2::PartialMatch(release, R"(^(?:emr-)?(\d+)\.?(\d+)?)", &own.first, &own.second);
  std::optional<SparkVersion> spark;
  for (const Release& row : rules_of(platform).releases) spark = own >= row.first ? row.spark : spark;
  return spark;
}

Manager manager_on(Platform platform, Manager manager) {
  if (has_own_workers(platform)) return Manager::standalone;
  return manager == Manager::kubernetes ? manager : Manager::yarn;
}

Settings platform_defaults(const Cluster& cluster, const Settings& stated) {
  const PlatformRules& rules = rules_in_force(cluster);
  const SettingReader settings{stated, cluster.spark};
  Settings defaults = rules.defaults;
  if (rules.sized_defaults != nullptr) {
    defaults.merge(rules.sized_defaults(cluster.node, settings.integer("spark.executor.cores")));
  }
  // How far dynamic allocation gets depends on a cluster of unknown size, so the count that was asked for is kept.
  constexpr std::string_view kDynamic = "spark.dynamicAllocation.enabled";
  const auto count = settings.integer("spark.executor.instances");
  if (count > 0 && !cluster.nodes && defaults.contains(kDynamic) && !stated.contains(kDynamic)) {
    const int least = settings.integer("spark.dynamicAllocation.minExecutors").value_or(0);
    defaults["spark.dynamicAllocation.maxExecutors"] = std::to_string(std::max(*count, least));
  }
  return defaults;
}

int executors_on(const Node& node, int cores) { return std::max(1, static_cast<int>(node.cores.value_or(0)) / cores); }

}  // namespace spillway
