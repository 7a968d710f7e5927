#include "model/config/effective_cluster.h"

#include <fmt/format.h>

#include <array>

#include "model/config/layers.h"
#include "model/config/master.h"
#include "model/config/platform.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway {
namespace {

std::optional<Language> language_in_settings(const Shape& shape) {
  const auto python = application_setting(shape, "spark.yarn.isPython");
  if (python && parse_bool(*python, "spark.yarn.isPython")) return Language::python;
  const auto type = trim(application_setting(shape, "spark.kubernetes.resource.type").value_or(""));
  if (type == "python") return Language::python;
  return type == "r" ? std::optional{Language::r} : std::nullopt;
}

/// Other managers know nothing of a standalone worker's cores or of spark.cores.max, so write down what they gave.
void pin_standalone_executors(Shape& shape, const Cluster& cluster) {
  const SettingReader settings{shape.conf, cluster.spark};
  if (const auto count = standalone_executors(settings, cluster)) {
    shape.conf["spark.executor.instances"] = std::to_string(*count);
  }
  shape.conf["spark.executor.cores"] = std::to_string(executor_cores(settings, cluster));
  shape.conf.erase("spark.cores.max");
}

void fill_in_from_platform(Cluster& cluster) {
  if (!cluster.min_allocation) cluster.min_allocation = rules_in_force(cluster).min_allocation;
  // A log states its own Java release, and its pool shows the collector.
  if (!cluster.platform || cluster.java || cluster.manager == Manager::local) return;
  const PlatformRules& rules = rules_of(*cluster.platform);
  if (cluster.spark < rules.java_8_before) cluster.java = 8;
  if (!cluster.collector) cluster.collector = rules.collector;
}

struct IgnoredKey {
  Manager manager;
  std::string_view key;
  std::string_view reason;
};

constexpr std::string_view kOneJvm = "there is one JVM, sized by spark.driver.memory";
constexpr std::string_view kHeapOnly = "a worker books the heap only and kills no container";
constexpr std::string_view kByInstances = "spark.executor.instances sets the count";
constexpr auto kIgnoredKeys = std::to_array<IgnoredKey>({
    {Manager::local, "spark.executor.memory", kOneJvm},
    {Manager::local, "spark.executor.instances", kOneJvm},
    {Manager::local, "spark.executor.memoryOverhead", kOneJvm},
    {Manager::local, "spark.executor.memoryOverheadFactor", kOneJvm},
    {Manager::local, "spark.executor.extraJavaOptions", "spark.driver.extraJavaOptions starts the one JVM"},
    {Manager::local, "spark.executor.cores", "the N of --master local[N] sets the threads"},
    {Manager::standalone, "spark.executor.memoryOverhead", kHeapOnly},
    {Manager::standalone, "spark.executor.memoryOverheadFactor", kHeapOnly},
    {Manager::yarn, "spark.cores.max", kByInstances},
    {Manager::kubernetes, "spark.cores.max", kByInstances},
});

}  // namespace

Cluster effective_cluster(const Shape& shape) {
  Cluster cluster = shape.cluster;
  const std::optional<Platform> writer = platform_that_wrote(shape.conf);
  const bool moved = cluster.platform && cluster.platform != writer;
  if (moved) cluster.manager = manager_on(*cluster.platform, cluster.manager);
  if (!cluster.platform) cluster.platform = writer;
  if (const auto text = application_setting(shape, "spark.master")) {
    const Master master = parse_master(*text);
    // A service with its own workers sets the master itself.
    const bool ignored = moved && has_own_workers(*cluster.platform) && master.manager != Manager::local;
    if (!ignored) cluster.manager = master.manager;
    cluster.deploy_mode = master.deploy_mode.value_or(cluster.deploy_mode);
  }
  if (const auto mode = application_setting(shape, "spark.submit.deployMode")) {
    cluster.deploy_mode = parse_deploy_mode(*mode, "spark.submit.deployMode");
  }
  cluster.language = language_in_settings(shape).value_or(cluster.language);
  fill_in_from_platform(cluster);
  if (!cluster.java) cluster.java = cluster.spark.feature <= 2 ? 8 : 17;
  return cluster;
}

void change_cluster(Shape& shape, Cluster cluster) {
  const Cluster before = effective_cluster(shape);
  if (cluster.platform != before.platform) {
    if (cluster.platform) cluster.manager = manager_on(*cluster.platform, cluster.manager);
    shape.conf.erase(std::string{kPlatformKey});
  }
  // What was only filled in must still follow the version and the platform.
  if (cluster.java == before.java) cluster.java = shape.cluster.java;
  if (cluster.collector == before.collector) cluster.collector = shape.cluster.collector;
  if (cluster.min_allocation == before.min_allocation) cluster.min_allocation = shape.cluster.min_allocation;
  if (cluster.manager != before.manager) {
    if (before.manager == Manager::standalone) pin_standalone_executors(shape, before);
    shape.conf.erase("spark.master");
  }
  if (cluster.deploy_mode != before.deploy_mode) {
    shape.conf.erase("spark.submit.deployMode");
    const auto master = shape.conf.find("spark.master");
    if (master != shape.conf.end() && master->second.starts_with("yarn-")) master->second = "yarn";
  }
  if (cluster.language != before.language) {
    shape.conf.erase("spark.yarn.isPython");
    shape.conf.erase("spark.kubernetes.resource.type");
  }
  shape.cluster = cluster;
}

std::vector<std::string> ignored_overrides(const Shape& shape) {
  const Cluster cluster = effective_cluster(shape);
  const Manager manager = cluster.manager;
  if (manager == Manager::standalone && platform_in_force(cluster)) return {};
  const bool master_named = application_setting(shape, "spark.master").has_value();
  std::vector<std::string> sentences;
  for (const auto& [key, value] : shape.overrides) {
    if (!value || (key == "spark.executor.cores" && !master_named)) continue;
    for (const IgnoredKey& ignored : kIgnoredKeys) {
      if (ignored.manager != manager || ignored.key != current_key(key)) continue;
      sentences.push_back(
          fmt::format("{} has no effect with the {} manager: {}.", key, to_string(manager), ignored.reason));
    }
  }
  return sentences;
}

}  // namespace spillway
