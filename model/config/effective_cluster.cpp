#include "model/config/effective_cluster.h"

#include <algorithm>

#include "model/config/platform.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway {
namespace {

/// The override of the current key `key`, or else its value in `conf`.
std::optional<std::string_view> application_setting(const Shape& shape, std::string_view key) {
  if (const auto changed = shape.overrides.find(key); changed != shape.overrides.end()) return changed->second;
  const auto found = shape.conf.find(key);
  return found == shape.conf.end() ? std::nullopt : std::optional<std::string_view>{found->second};
}

/// Within one layer, a current name beats an old one.
template <class Layer>
void lay_over(Settings& settings, const Layer& layer) {
  for (const auto& [key, value] : layer) {
    const std::string current{current_key(key)};
    if (current != key && layer.contains(current)) continue;
    settings.erase(current);
    if (std::optional<std::string> stated{value}) settings.emplace(current, std::move(*stated));
  }
}

/// Standalone counts executors only through spark.cores.max, so a change of cores or count has to be carried into it.
void recompute_cores_max(const Shape& shape, Settings& settings) {
  const auto count = shape.overrides.find("spark.executor.instances");
  const bool count_changed = count != shape.overrides.end() && count->second;
  if (!count_changed && !shape.overrides.contains("spark.executor.cores")) return;
  if (!shape.conf.contains("spark.cores.max") || shape.overrides.contains("spark.cores.max")) return;
  const Cluster cluster = effective_cluster(shape);
  if (cluster.manager != Manager::standalone) return;

  settings.erase("spark.cores.max");
  const SettingReader changed{settings, cluster.spark};
  const auto executors = count_changed ? changed.integer("spark.executor.instances")
                                       : standalone_executors({shape.conf, cluster.spark}, cluster);
  const std::int64_t total = std::int64_t{executors.value_or(0)} * executor_cores(changed, cluster);
  settings["spark.cores.max"] = std::to_string(std::clamp<std::int64_t>(total, 1, kIntMax));
}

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
    cluster.deploy_mode = parse_name<DeployMode>(*mode, "spark.submit.deployMode");
  }
  const auto type = trim(application_setting(shape, "spark.kubernetes.resource.type").value_or(""));
  if (type == "python" || type == "r") cluster.language = parse_name<Language>(type, "");
  const auto python = application_setting(shape, "spark.yarn.isPython");
  if (python && parse_bool(*python, "spark.yarn.isPython")) cluster.language = Language::python;
  if (!cluster.min_allocation) cluster.min_allocation = rules_in_force(cluster).min_allocation;
  // A log states its own Java release, and its pool shows the collector.
  if (cluster.platform && !cluster.java && cluster.manager != Manager::local) {
    const PlatformRules& rules = rules_of(*cluster.platform);
    const bool java_11 = rules.java_11_from && cluster.spark >= *rules.java_11_from;
    cluster.java = cluster.spark >= rules.java_17_from ? 17 : java_11 ? 11 : 8;
    if (!cluster.collector) cluster.collector = rules.collector;
  }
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
  if (cluster.manager != before.manager) shape.conf.erase("spark.master");
  // Other managers know nothing of a standalone worker's cores or of spark.cores.max, so write down what they gave.
  if (cluster.manager != before.manager && before.manager == Manager::standalone) {
    const SettingReader settings{shape.conf, before.spark};
    const auto count = standalone_executors(settings, before);
    if (count) shape.conf["spark.executor.instances"] = std::to_string(*count);
    shape.conf["spark.executor.cores"] = std::to_string(executor_cores(settings, before));
    shape.conf.erase("spark.cores.max");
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

Shape with_overrides(Shape shape, const decltype(Shape::overrides)& changes) {
  for (const auto& change : changes) {
    std::erase_if(shape.overrides,
                  [&](const auto& old) { return current_key(old.first) == current_key(change.first); });
    shape.overrides.insert(change);
  }
  return shape;
}

Settings stated_settings(const Shape& shape, const Settings& in_code) {
  Settings settings;
  lay_over(settings, shape.conf);
  lay_over(settings, in_code);
  lay_over(settings, shape.overrides);
  recompute_cores_max(shape, settings);
  return settings;
}

Settings effective_settings(const Shape& shape, const Settings& in_code) {
  Settings settings = stated_settings(shape, in_code);
  // A log of the platform itself already holds every default that was in force.
  if (shape.cluster.platform && shape.cluster.platform != platform_that_wrote(shape.conf)) {
    settings.merge(platform_defaults(effective_cluster(shape), settings));
  }
  return settings;
}

SparkConf resolve_conf(const Shape& shape, const Settings& in_code) {
  Settings known = effective_settings(shape, in_code);
  std::erase_if(known, [](const auto& setting) { return find_setting(setting.first) == nullptr; });
  SparkConf conf{{{std::move(known), shape.cluster.spark}}, shape.cluster.spark};
  DynamicAllocationConf& dynamic = conf.scheduling.dynamic;
  // Spark spells "no limit" and "never" as the largest Int.
  if (dynamic.max_executors == kIntMax) dynamic.max_executors.reset();
  if (dynamic.cached_idle_seconds >= static_cast<double>(kIntMax)) dynamic.cached_idle_seconds.reset();
  if (effective_cluster(shape).manager != Manager::local) return conf;

  const Master master = parse_master(conf.settings.text("spark.master").value_or("local[*]"));
  conf.scheduling.max_task_failures = master.max_task_failures;
  dynamic.enabled = false;
  // A cluster's default parallelism is at least 2, but that of a local master is its number of threads.
  if (PartitioningConf& parts = conf.partitioning; !parts.default_parallelism && master.threads == 1) {
    parts.leaf_parallelism = parts.leaf_parallelism.value_or(1);
    parts.min_coalesced_partitions = parts.min_coalesced_partitions.value_or(1);
  }
  return conf;
}

int executor_cores(const SettingReader& settings, const Cluster& cluster) {
  const double node_cores = std::min(cluster.node.cores.value_or(kAssumedMachineCores), static_cast<double>(kIntMax));
  const int machine_cores = std::max(1, cluster.default_cores.value_or(static_cast<int>(node_cores)));
  if (const auto master = settings.text("spark.master"); master && cluster.manager == Manager::local) {
    return parse_master(*master).threads.value_or(machine_cores);
  }
  if (const auto cores = settings.integer("spark.executor.cores")) return *cores;
  if (cluster.manager == Manager::yarn || cluster.manager == Manager::kubernetes) return 1;
  const auto cores_max = settings.integer("spark.cores.max");
  if (!cores_max || cluster.manager == Manager::local) return machine_cores;
  // The master deals the cores out over its workers.
  return std::clamp(*cores_max / std::max(1, cluster.nodes.value_or(1)), 1, machine_cores);
}

std::optional<int> standalone_executors(const SettingReader& settings, const Cluster& cluster) {
  const auto cores_max = settings.integer("spark.cores.max");
  return cores_max ? *cores_max / executor_cores(settings, cluster) : settings.integer("spark.executor.instances");
}

}  // namespace spillway
