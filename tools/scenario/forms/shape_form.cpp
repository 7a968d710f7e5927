#include "tools/scenario/forms/shape_form.h"

#include <fmt/format.h>

#include <cmath>

#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/scenario/forms/form.h"

namespace spillway::scenario {
namespace {

/// A smaller figure is one whose unit was left out: YARN's own files count mebibytes.
constexpr Rule kMachineSize{Unit::bytes, (1_MiB).real()};

/// To JSON, 4.0 and 2e3 are whole numbers, though Spark would refuse them as text.
std::string setting_text(Json json) {
  const std::optional<double> number = json.is(JsonKind::number) ? json.as_number() : std::nullopt;
  const bool whole = number && *number == std::floor(*number) && std::abs(*number) < 0x1p53;
  return whole ? std::to_string(std::llround(*number)) : std::string{json.text()};
}

}  // namespace

static void decode(Json json, SparkVersion& version, const Rule& /*rule*/) {
  version = json.blame([&] { return parse_spark_version(json.text(), ""); });
}
static JsonValue encode(SparkVersion version, const Rule& /*rule*/) { return to_string(version); }

static void describe(Form& form, Node& node) {
  form.field("memory", node, &Node::memory, kMachineSize);
  const std::optional<Json> cores = form.in() != nullptr ? form.in()->get("cores") : std::nullopt;
  if (cores && cores->is(JsonKind::string) && cores->text().ends_with('m')) {
    node.cores = cores->blame([&] { return parse_node_cores(cores->text(), "cores"); });
  } else {
    form.field("cores", node, &Node::cores, above(0, 1e6));
  }
  form.field("disk", node, &Node::disk, kMachineSize);
  form.field("price_per_hour", node, &Node::price_per_hour, between(0, 1e9));
  form.field("cpus", node, &Node::cpus, above(0, 1e6));
  form.field("cpu_speed", node, &Node::cpu_speed, between(0.01, 100));
  constexpr Rule kSpeed{Unit::bytes, (1_KiB).real()};
  form.field("disk_speed", node, &Node::disk_speed, kSpeed);
  form.field("network_speed", node, &Node::network_speed, kSpeed);
}

static void describe(Form& form, Cluster& cluster) {
  form.field("spark", cluster, &Cluster::spark);
  form.field("platform", cluster, &Cluster::platform);
  form.field("java", cluster, &Cluster::java, between(6, 99));
  form.field("manager", cluster, &Cluster::manager);
  form.field("deploy_mode", cluster, &Cluster::deploy_mode);
  form.field("language", cluster, &Cluster::language);
  form.field("nodes", cluster, &Cluster::nodes, between(1, 1e6));
  form.field("node", cluster, &Cluster::node);
  form.field("min_allocation", cluster, &Cluster::min_allocation, kMachineSize);
  form.field("max_allocation", cluster, &Cluster::max_allocation, kMachineSize);
  form.field("collector", cluster, &Cluster::collector);
  form.field("default_cores", cluster, &Cluster::default_cores, between(1, 1e6));
}

SettingChanges read_setting_changes(Json json, SparkVersion version, std::vector<std::string>& warnings) {
  SettingChanges changes;
  Settings stated;
  for (const Json member : json.members()) {
    const std::string key{trim(member.key())};
    if (member.is(JsonKind::object)) {
      member.fail("settings do not nest", R"(write each whole key, as in "spark.executor.memory": "8g")");
    }
    std::optional<std::string> value;
    if (!member.is(JsonKind::null)) {
      value = stated[key] = setting_text(member);
      member.blame([&] { check_setting(key, *value); });
    }
    if (!changes.emplace(key, std::move(value)).second) member.fail("this key is repeated", "keep one of the two");
  }
  for (const std::string& warning : setting_warnings(stated, version)) {
    warnings.push_back(fmt::format("{}: {}", json.where(), warning));
  }
  return changes;
}

Settings read_settings(Json json, SparkVersion version, std::vector<std::string>& warnings) {
  Settings settings;
  for (auto& [key, value] : read_setting_changes(json, version, warnings)) {
    if (value) settings.emplace(key, std::move(*value));
  }
  return settings;
}

void read_cluster(Json json, Cluster& cluster) { decode(json, cluster, {}); }

void write_shape(const Shape& shape, JsonValue& scenario) {
  scenario.set_unless_empty("cluster", encode(shape.cluster, {})).set_unless_empty("conf", json_object(shape.conf));
  scenario.set_unless_empty("overrides", json_object(shape.overrides));
}

}  // namespace spillway::scenario
