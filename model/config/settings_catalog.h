#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/shape.h"

// What Spillway knows about each of Spark's keys.

namespace spillway {

/// The settings that bear on the model, on the plan or on memory, under the names they came with. It is an allow-list:
/// Java options keep only their collector and heap flags, and spark.master loses its address, so no secret travels.
/// A managed service's own keys leave only its name, under kPlatformKey.
Settings model_settings(const Settings& settings);

/// The current name of a renamed key, and any other key as it is.
std::string_view current_key(std::string_view key);

/// One sentence for each key that Spark would ignore though the user meant it to count: a key that Spark lacks, a
/// near miss, the wrong letter case, or a key that `version` does not have yet. Other keys pass quietly.
std::vector<std::string> setting_warnings(const Settings& settings, SparkVersion version);

/// Throws InputError for the first three of those, where a warning would let a gate pass on settings that do nothing.
void refuse_misspelled_key(std::string_view key, const std::string& source);

/// Throws InputError, with no source, if Spark would refuse `value` for `key`. Unknown keys pass.
void check_setting(std::string_view key, std::string_view value);

/// A sentence for each setting that bears on memory, task counts or local disk, is not at its default and is not
/// modelled. Pass the effective settings, and name each among the assumptions.
std::vector<std::string> unmodelled_settings(const Settings& settings);

/// The same for the settings that choose the plan, which a scenario's own stages do not follow.
std::vector<std::string> unplanned_settings(const Settings& settings, SparkVersion version);

/// The settings that choose the physical plan and that a replay therefore cannot change.
Settings plan_settings(const Settings& settings);

/// A setting under which Spark would have planned the query differently.
struct PlanChange {
  std::string key;
  std::string logged;    ///< its value in the run, or the default
  std::string proposed;  ///< its value in the shape, or the default
};

/// The first plan setting whose value in `shape` differs from `logged`, the plan settings that a log was made with.
/// Restating a default is no change. A key that only `logged` has was set in code, and holds until it is overridden.
std::optional<PlanChange> changed_plan_setting(const Settings& logged, const Shape& shape);

}  // namespace spillway
