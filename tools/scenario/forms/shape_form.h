#pragma once

#include <string>
#include <vector>

#include "model/config/shape.h"
#include "tools/json/json_value.h"
#include "tools/scenario/json/json.h"

namespace spillway::scenario {

/// Settings to change. An absent value returns its key to the default.
using SettingChanges = decltype(Shape::overrides);

/// Reads the value of a `conf` key, by Spark's grammar. Keys that Spark would ignore add to `warnings`.
SettingChanges read_setting_changes(Json json, SparkVersion version, std::vector<std::string>& warnings);

/// The same, without the keys that are null.
Settings read_settings(Json json, SparkVersion version, std::vector<std::string>& warnings);

/// Lays the value of a `cluster` key over `cluster`.
void read_cluster(Json json, Cluster& cluster);

/// Adds `cluster`, `conf` and `overrides` to a scenario.
void write_shape(const Shape& shape, JsonValue& scenario);

}  // namespace spillway::scenario
