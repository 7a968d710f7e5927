#include "tools/input/changes.h"

#include <re2/re2.h>

#include <algorithm>

#include "model/config/effective_cluster.h"
#include "model/config/input_error.h"
#include "model/config/platform.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/scenario/json/json.h"

namespace spillway::input {
namespace {

constexpr Bytes kMaxPropertiesFile = 16_MiB;

std::pair<std::string, std::string> split_assignment(std::string_view text) {
  std::pair<std::string, std::string> setting;
  if (RE2::FullMatch(text, RE2{R"((?s)\s*([^=:\s]+)\s*=(.*))", RE2::Latin1}, &setting.first, &setting.second))
    return setting;
  // What follows the key may be a secret.
  throw InputError{"--conf", "",
                   quote(trim(text).substr(0, trim(text).find_first_of("= \t:"))) + " is not followed by = and a value",
                   "write KEY=VALUE, such as spark.executor.memory=8g"};
}

int parse_node_count(const std::string& text, const std::string& flag) {
  return static_cast<int>(number_within<std::int64_t>(text, flag, 1, 100'000));
}

}  // namespace

Changes::Changes(const FlagValues& values) {
  const auto read = [&](const std::string& flag, auto& field, const auto& parse) {
    if (const auto given = values(flag); !given.empty()) field = parse(given.back(), flag);
  };
  const auto read_file = [&](const std::string& path) {
    return scenario::read_text_file(files_.emplace_back(path), kMaxPropertiesFile);
  };
  read("--submit", stated_, [&](auto& line, auto& flag) { return scenario::parse_submit_line(line, flag, read_file); });
  read("--properties-file", stated_.properties_file, [](auto& path, auto& /*flag*/) { return path; });
  if (const auto path = stated_.properties_file)
    stated_.lay_over(scenario::parse_settings_file(read_file(*path), *path));
  stated_.settings.merge(stated_.environment);
  if (!stated_.platform) stated_.platform = platform_that_wrote(stated_.settings);
  read_settings(values);
  read_yarn_site();
  read("--nodes", stated_.nodes, parse_node_count);
  read("--spark-version", stated_.spark, parse_spark_version);
  read("--language", stated_.language, parse_name<Language>);
  read("--platform", stated_.platform, parse_name<Platform>);
  read("--node-memory", machines_.node.memory, parse_machine_size);
  read("--node-disk", machines_.node.disk, parse_machine_size);
  read("--node-cores", machines_.node.cores, parse_node_cores);
  read("--node-price", machines_.node.price_per_hour, parse_positive);
  read("--node-cpus", machines_.node.cpus, parse_positive);
  read("--node-disk-speed", machines_.node.disk_speed, parse_speed);
  read("--node-network-speed", machines_.node.network_speed, parse_speed);
}

/// Takes out of the settings those that describe the cluster, and not one application.
void Changes::read_yarn_site() {
  const auto read = [&](const std::string& key, auto& field, auto unit) {
    const auto setting = stated_.settings.extract(key);
    const std::int64_t value = setting ? std::min(parse_integer(setting.mapped(), key), kIntMax) : 0;
    if (value > 0) field = unit * value;  // -1 has the node manager find out
  };
  read("yarn.nodemanager.resource.memory-mb", machines_.node.memory, 1_MiB);
  read("yarn.nodemanager.resource.cpu-vcores", machines_.node.cores, 1);
  read("yarn.scheduler.minimum-allocation-mb", machines_.min_allocation, 1_MiB);
  read("yarn.scheduler.maximum-allocation-mb", machines_.max_allocation, 1_MiB);
}

bool Changes::runs_shell_locally(const Shape& shape) const {
  return stated_.is_shell && !stated_.settings.contains("spark.master") && !stated_.platform &&
         !effective_cluster(shape).platform;
}

void Changes::read_settings(const FlagValues& values) {
  for (const auto& [key, value] : stated_.settings) submitted_keys_.insert(key);
  Settings typed;
  const auto take = [&](const std::string& flag, const std::pair<std::string, std::string>& setting) {
    blaming(flag, [&] { check_setting(setting.first, setting.second); });
    stated_.settings[setting.first] = typed[setting.first] = trim(setting.second);
    submitted_keys_.erase(setting.first);
  };
  for (const auto& assignment : values("--conf")) take("--conf", split_assignment(assignment));
  for (const auto& [flag, key, variable] : scenario::kSubmitFlags) {
    if (const auto given = values(flag); !given.empty()) take(flag, {key, given.back()});
  }

  for (const auto& text : values("--unset")) {
    const std::string key{trim(std::string_view{text}.substr(0, text.find('=')))};
    if (key.empty() || text.find('=') != std::string::npos) {
      throw InputError{"--unset", key, "takes a key and no value", "write it as in --unset spark.executor.cores"};
    }
    if (typed.contains(key)) throw InputError{"--unset", key, "another flag sets this key", "leave out one of the two"};
    std::erase_if(stated_.settings,
                  [&](const auto& setting) { return current_key(setting.first) == current_key(key); });
    submitted_keys_.erase(key);
    unset_.push_back(key);
  }
  // As in spark-submit, a master with no deploy mode is in client mode. That is no change to paste.
  const std::string mode = "spark.submit.deployMode";
  if (!stated_.settings.contains("spark.master") || std::ranges::count(unset_, mode) > 0) return;
  const Master master = parse_master(stated_.settings.at("spark.master"));
  if (!master.deploy_mode && master.manager != Manager::local && stated_.settings.try_emplace(mode, "client").second)
    submitted_keys_.insert(mode);
}

void Changes::refuse_misspelled_keys() const {
  for (const auto& [key, value] : stated_.settings) refuse_misspelled_key(key, "");
  for (const std::string& key : unset_) refuse_misspelled_key(key, "--unset");
}

void Changes::note_submitted(std::set<std::string>& keys) const {
  for (const auto& [key, value] : stated_.settings) keys.erase(key);
  for (const std::string& key : unset_) keys.erase(key);
  keys.insert(submitted_keys_.begin(), submitted_keys_.end());
}

Shape Changes::applied_to(Shape shape) const {
  const auto lay_over = [](auto& field, const auto& given) {
    if (!given) return;
    const auto& value = *given;
    field = value;
  };
  const Cluster in_force = effective_cluster(shape);
  Cluster cluster = in_force;
  lay_over(cluster.language, stated_.language);
  lay_over(cluster.platform, stated_.platform);
  if (cluster != in_force) change_cluster(shape, cluster);
  lay_over(shape.cluster.spark, stated_.spark);
  lay_over(shape.cluster.nodes, stated_.nodes);
  lay_over(shape.cluster.min_allocation, machines_.min_allocation);
  lay_over(shape.cluster.max_allocation, machines_.max_allocation);
  for (const auto size : {&Node::memory, &Node::disk, &Node::disk_speed, &Node::network_speed})
    lay_over(shape.cluster.node.*size, machines_.node.*size);
  for (const auto number : {&Node::cores, &Node::cpus, &Node::price_per_hour})
    lay_over(shape.cluster.node.*number, machines_.node.*number);

  const Settings before = effective_settings(shape);
  const auto change = [&](const std::string& key, const std::optional<std::string>& value) {
    shape = with_overrides(std::move(shape), {{key, value}});
  };
  const Settings kept = model_settings(stated_.settings);
  for (const auto& [key, value] : stated_.settings) {
    if (current_key(key) != key && stated_.settings.contains(current_key(key)))
      continue;  // Spark prefers the current name
    if (kept.contains(key)) {
      change(key, kept.at(key));
    } else if (before.contains(key)) {
      change(key, std::nullopt);  // Java options with nothing about memory still replace the old ones
    }
  }
  if (runs_shell_locally(shape) && cluster.manager != Manager::local) change("spark.master", "local[*]");
  for (const auto& key : unset_) change(key, std::nullopt);
  return shape;
}

std::vector<std::string> Changes::warnings(const Shape& changed) const {
  std::vector<std::string> all = stated_.warnings;
  Settings named = stated_.settings;
  for (const auto& key : unset_) named[key];
  std::ranges::move(setting_warnings(named, changed.cluster.spark), std::back_inserter(all));
  std::ranges::move(ignored_overrides(changed), std::back_inserter(all));

  if (runs_shell_locally(changed))
    all.emplace_back("a shell that names no master runs in local mode: add --master if spark-defaults.conf names one");
  const DynamicAllocationConf dynamic = resolve_conf(changed).scheduling.dynamic;
  if (stated_.settings.contains("spark.executor.instances") && dynamic.enabled &&
      dynamic.max_executors != dynamic.initial_executors) {
    all.emplace_back(
        "dynamic allocation is on, so the number of executors is only where it starts: to fix it, add --conf "
        "spark.dynamicAllocation.enabled=false");
  }
  const Cluster& cluster = changed.cluster;
  if (cluster.node.memory || cluster.node.cores) return all;
  if (stated_.nodes && !(cluster.platform && has_own_workers(*cluster.platform)))
    all.emplace_back("--nodes limits nothing without the size of a node: add --node-memory and --node-cores");
  if (machines_.node.price_per_hour)
    all.emplace_back("--node-price gives no cost without the size of a node: add --node-memory and --node-cores");
  return all;
}

}  // namespace spillway::input
