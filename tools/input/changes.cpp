#include "tools/input/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "model/config/effective_cluster.h"
#include "model/config/input_error.h"
#include "model/config/master.h"
#include "model/config/platform.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/scenario/nodes/speed.h"
#include "tools/scenario/settings/submission.h"

namespace spillway::input {
namespace {

constexpr Bytes kMaxPropertiesFile = 16_MiB;
constexpr int kMaxNodes = 100'000;

void check_flag(const std::string& flag, std::string_view key, std::string_view value) {
  try {
    check_setting(key, value);
  } catch (const InputError& error) {
    throw error.in(flag);
  }
}

DedicatedFlag split_assignment(std::string_view text) {
  text = trim(text);
  const auto end = text.find_first_of("= \t:");
  const auto equals = text.find('=');
  if (equals == std::string_view::npos || end == 0 || trim(text.substr(0, equals)).size() != end) {
    // What follows the key may be a secret.
    throw InputError{"--conf", "", fmt::format("{} is not followed by = and a value", quote(text.substr(0, end))),
                     "write KEY=VALUE, such as spark.executor.memory=8g"};
  }
  return {"--conf", std::string{text.substr(0, end)}, std::string{trim(text.substr(equals + 1))}};
}

double positive_number(const std::string& text, const std::string& flag, const std::string& example) {
  const double number = parse_number(text, flag);
  if (number <= 0) throw InputError{"", flag, quote(text) + " is not above 0", "write a number such as " + example};
  return number;
}

Bytes node_size(const std::string& text, const std::string& flag) {
  const Bytes size = parse_size(text, flag);
  if (size < 1_MiB) {
    throw InputError{"", flag, fmt::format("{} is only {}", quote(text), to_string(size)), "add a unit, as in 112g"};
  }
  return size;
}

template <typename T>
void replace_if_given(std::optional<T>& target, const std::optional<T>& value) {
  if (value) target = value;
}

}  // namespace

Changes::Changes(const ShapeFlags& flags) {
  read_submission(flags);
  read_settings(flags);
  read_yarn_settings();
  read_cluster(flags);
}

std::string Changes::read_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string text;
  for (char c = 0; std::ssize(text) <= kMaxPropertiesFile.count() && file.get(c);) text += c;
  if (!file.is_open() || file.bad()) {
    throw InputError{path, "", fmt::format("cannot be read: {}", std::strerror(errno)),
                     "give --properties-file the path of a spark-defaults.conf"};
  }
  if (std::ssize(text) > kMaxPropertiesFile.count()) {
    throw InputError{path, "", "is larger than the limit of 16 MiB",
                     "give --properties-file the path of a spark-defaults.conf"};
  }
  files_.emplace_back(path);
  return text;
}

void Changes::read_submission(const ShapeFlags& flags) {
  scenario::Submission all;
  if (flags.submit) {
    all = scenario::parse_submit_line(*flags.submit, "--submit",
                                      [&](const std::string& path) { return read_file(path); });
  }
  if (const auto path = flags.properties_file ? flags.properties_file : all.properties_file) {
    all.lay_over(scenario::parse_settings_file(read_file(*path), *path));
  }
  settings_ = std::move(all.settings);
  settings_.merge(all.environment);
  form_ = all.form;
  is_shell_ = all.is_shell;
  language_ = all.language;
  platform_ = all.platform ? all.platform : platform_that_wrote(settings_);
  spark_ = all.spark;
  nodes_ = all.nodes;
  warnings_ = std::move(all.warnings);
}

/// The keys of yarn-site.xml that describe the cluster, and not one application.
void Changes::read_yarn_settings() {
  const auto take = [&](const std::string& key) -> std::optional<std::int64_t> {
    const auto entry = settings_.extract(key);
    if (entry.empty()) return std::nullopt;
    const std::int64_t value = parse_integer(entry.mapped(), key);
    return value > 0 ? std::optional{std::min(value, kIntMax)} : std::nullopt;  // -1 has the node manager find out
  };
  if (const auto mib = take("yarn.nodemanager.resource.memory-mb")) node_.memory = 1_MiB * *mib;
  if (const auto cores = take("yarn.nodemanager.resource.cpu-vcores")) node_.cores = static_cast<double>(*cores);
  if (const auto mib = take("yarn.scheduler.minimum-allocation-mb")) min_allocation_ = 1_MiB * *mib;
  if (const auto mib = take("yarn.scheduler.maximum-allocation-mb")) max_allocation_ = 1_MiB * *mib;
}

bool Changes::runs_shell_locally(const Shape& shape) const {
  return is_shell_ && !settings_.contains("spark.master") && !platform_ && !effective_cluster(shape).platform;
}

void Changes::read_settings(const ShapeFlags& flags) {
  for (const auto& [key, value] : settings_) submitted_keys_.insert(key);
  Settings typed;
  const auto take = [&](const DedicatedFlag& setting) {
    check_flag(setting.flag, setting.key, setting.value);
    settings_[setting.key] = typed[setting.key] = trim(setting.value);
    submitted_keys_.erase(setting.key);
  };
  for (const auto& assignment : flags.conf) take(split_assignment(assignment));
  std::ranges::for_each(flags.dedicated, take);

  for (const auto& text : flags.unset) {
    const std::string key{trim(std::string_view{text}.substr(0, text.find('=')))};
    if (key.empty() || text.find('=') != std::string::npos) {
      throw InputError{"--unset", key, "takes a key and no value", "write it as in --unset spark.executor.cores"};
    }
    if (typed.contains(key)) throw InputError{"--unset", key, "another flag sets this key", "leave out one of the two"};
    std::erase_if(settings_, [&](const auto& setting) { return current_key(setting.first) == current_key(key); });
    submitted_keys_.erase(key);
    unset_.push_back(key);
  }
  // As in spark-submit, a master with no deploy mode is in client mode.
  if (const auto named = settings_.find("spark.master"); named != settings_.end()) {
    const Master master = parse_master(named->second);
    if (!master.deploy_mode && master.manager != Manager::local &&
        std::ranges::count(unset_, "spark.submit.deployMode") == 0) {
      // It is what the job is submitted with, and no change to paste.
      if (settings_.try_emplace("spark.submit.deployMode", "client").second)
        submitted_keys_.insert("spark.submit.deployMode");
    }
  }
}

void Changes::read_cluster(const ShapeFlags& flags) {
  if (flags.nodes) {
    const auto count = parse_integer(*flags.nodes, "--nodes");
    if (count < 1 || count > kMaxNodes) {
      throw InputError{"", "--nodes", quote(*flags.nodes) + " is not between 1 and the limit of 100,000",
                       "write the number of worker machines"};
    }
    nodes_ = static_cast<int>(count);
  }
  if (flags.node_memory) node_.memory = node_size(*flags.node_memory, "--node-memory");
  if (flags.node_disk) node_.disk = node_size(*flags.node_disk, "--node-disk");
  if (flags.node_cores) node_.cores = parse_node_cores(*flags.node_cores, "--node-cores");
  if (flags.node_price) node_.price_per_hour = positive_number(*flags.node_price, "--node-price", "1.02");
  if (flags.node_cpus) node_.cpus = positive_number(*flags.node_cpus, "--node-cpus", "8");
  if (flags.node_disk_speed) node_.disk_speed = scenario::parse_speed(*flags.node_disk_speed, "--node-disk-speed");
  if (flags.node_network_speed)
    node_.network_speed = scenario::parse_speed(*flags.node_network_speed, "--node-network-speed");
  if (flags.spark_version) spark_ = parse_spark_version(*flags.spark_version, "--spark-version");
  if (flags.language) language_ = parse_language(*flags.language, "--language");
  if (flags.platform) platform_ = parse_platform(*flags.platform, "--platform");
}

Changes Changes::over(const Settings& settings) const {
  Changes result = *this;
  result.settings_.insert(settings.begin(), settings.end());
  return result;
}

void Changes::refuse_misspelled_keys() const {
  for (const auto& [key, value] : settings_) refuse_misspelled_key(key, "");
  for (const std::string& key : unset_) refuse_misspelled_key(key, "--unset");
}

void Changes::note_submitted(std::set<std::string>& keys) const {
  for (const auto& [key, value] : settings_) keys.erase(key);
  for (const std::string& key : unset_) keys.erase(key);
  keys.insert(submitted_keys_.begin(), submitted_keys_.end());
}

Shape Changes::applied_to(Shape shape) const {
  Cluster cluster = effective_cluster(shape);
  if (language_.value_or(cluster.language) != cluster.language || (platform_ && platform_ != cluster.platform)) {
    cluster.language = language_.value_or(cluster.language);
    replace_if_given(cluster.platform, platform_);
    change_cluster(shape, cluster);
  }
  shape.cluster.spark = spark_.value_or(shape.cluster.spark);
  replace_if_given(shape.cluster.min_allocation, min_allocation_);
  replace_if_given(shape.cluster.max_allocation, max_allocation_);
  replace_if_given(shape.cluster.nodes, nodes_);
  replace_if_given(shape.cluster.node.memory, node_.memory);
  replace_if_given(shape.cluster.node.cores, node_.cores);
  replace_if_given(shape.cluster.node.disk, node_.disk);
  replace_if_given(shape.cluster.node.price_per_hour, node_.price_per_hour);
  replace_if_given(shape.cluster.node.cpus, node_.cpus);
  replace_if_given(shape.cluster.node.disk_speed, node_.disk_speed);
  replace_if_given(shape.cluster.node.network_speed, node_.network_speed);

  const Settings before = effective_settings(shape);
  const auto change = [&](const std::string& key, const std::optional<std::string>& value) {
    std::erase_if(shape.overrides, [&](const auto& old) { return current_key(old.first) == current_key(key); });
    shape.overrides[key] = value;
  };
  const Settings kept = model_settings(settings_);
  for (const auto& [key, value] : settings_) {
    if (current_key(key) != key && settings_.contains(current_key(key))) continue;  // Spark prefers the current name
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
  std::vector<std::string> all = warnings_;
  Settings named = settings_;
  for (const auto& key : unset_) named[key];
  std::ranges::move(setting_warnings(named, changed.cluster.spark), std::back_inserter(all));

  std::ranges::move(ignored_overrides(changed), std::back_inserter(all));

  if (runs_shell_locally(changed)) {
    all.emplace_back("a shell that names no master runs in local mode: add --master if spark-defaults.conf names one");
  }
  const Cluster& cluster = changed.cluster;
  const DynamicAllocationConf dynamic = resolve_conf(changed).scheduling.dynamic;
  if (settings_.contains("spark.executor.instances") && dynamic.enabled &&
      dynamic.max_executors != dynamic.initial_executors) {
    all.emplace_back(
        "dynamic allocation is on, so the number of executors is only where it starts: to fix it, add --conf "
        "spark.dynamicAllocation.enabled=false");
  }
  const bool counts_workers = cluster.platform && has_own_workers(*cluster.platform);
  if (nodes_ && !counts_workers && !cluster.node.memory && !cluster.node.cores) {
    all.emplace_back("--nodes limits nothing without the size of a node: add --node-memory and --node-cores");
  }
  if (node_.price_per_hour && !cluster.node.memory && !cluster.node.cores) {
    all.emplace_back("--node-price gives no cost without the size of a node: add --node-memory and --node-cores");
  }
  return all;
}

}  // namespace spillway::input
