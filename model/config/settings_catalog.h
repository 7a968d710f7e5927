#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/shape.h"

// What Spillway knows about each of Spark's keys. The table is in known_settings.cpp.

namespace spillway {

/// A key of YARN's own, which decides whether a node's cores limit its containers.
inline constexpr std::string_view kResourceCalculatorKey = "yarn.scheduler.capacity.resource-calculator";

/// The grammar and range of a setting's value. Whole numbers, sizes and texts each stand together.
enum class ValueType {
  flag,
  integer,       ///< any Int
  whole,         ///< an Int of 0 or more
  count,         ///< an Int of 1 or more
  long_whole,    ///< a Long of 0 or more
  capacity_bit,  ///< an exponent of two, from 10 to 30
  partitions,    ///< a count, or Databricks' "auto"
  number,
  non_negative,
  factor,    ///< above 0
  fraction,  ///< above 0 and at most 1
  share,     ///< from 0 to 1
  bytes,     ///< a size of 0 or more; a bare number is bytes
  positive_bytes,
  signed_bytes,  ///< negative turns the feature off
  kib,           ///< a size above 0; a bare number is KiB
  mib,           ///< a size of 0 or more; a bare number is MiB
  seconds,
  cpu,  ///< a Kubernetes quantity, such as 1.5 or 500m
  master,
  deploy_mode,
  java_options,
  words,
  withheld,  ///< a path or a name: only the fact that it is set travels
};

constexpr bool is_whole_number(ValueType type) { return type >= ValueType::integer && type <= ValueType::partitions; }
constexpr bool is_size(ValueType type) { return type >= ValueType::bytes && type <= ValueType::mib; }
constexpr bool is_text(ValueType type) { return type >= ValueType::master; }
/// What a bare number counts in a size.
constexpr Bytes unit_of(ValueType type) {
  return type == ValueType::mib ? 1_MiB : type == ValueType::kib ? 1_KiB : 1_B;
}

enum class SettingRole {
  modelled,
  plan,        ///< chooses the physical plan
  unmodelled,  ///< bears on memory, task counts or local disk, so it is named when set
};

inline constexpr SparkVersion kAlways{0, 0, 0};

struct KnownSetting {
  std::string_view key;  ///< one that ends in * stands for every key that starts so
  ValueType type;
  SparkVersion since = kAlways;  ///< earlier versions ignore the key; given only where that is after 2.4.0
  SettingRole role = SettingRole::modelled;
  std::string_view fallback;  ///< the default of a key that is not modelled; SparkConf and Layout hold the others
};

/// Every key that bears on the model, by its current name.
std::span<const KnownSetting> known_settings();

/// Null for an unknown key. An old name finds the current entry.
const KnownSetting* find_setting(std::string_view key);

/// Whether Spark reads both as one value, as it does 1g and 1024m. Throws InputError if it would refuse either.
bool same_value(const KnownSetting& setting, std::string_view a, std::string_view b);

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
/// modelled. Pass the effective settings, and name each among the assumptions. With the version of a `planner`, also
/// for each that chooses the plan, which a scenario's own stages do not follow.
std::vector<std::string> unmodelled_settings(const Settings& settings, std::optional<SparkVersion> planner = {});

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
