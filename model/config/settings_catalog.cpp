#include "model/config/settings_catalog.h"

#include <fmt/format.h>

#include "model/config/input_error.h"
#include "model/config/jvm.h"
#include "model/config/known_settings.h"
#include "model/config/master.h"
#include "model/config/platform.h"
#include "model/config/setting_reader.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway {
namespace {

/// Any release: which flags are modelled does not depend on it.
constexpr int kAnyJava = 17;

/// One spelling for all the ways to write a value. Throws InputError if Spark would refuse it.
std::string canonical_value(const KnownSetting& setting, std::string_view value) {
  if (!is_text(setting.type)) return fmt::format("{}", number_value(setting, value));
  if (setting.type == ValueType::master) return parse_master(value).without_address;
  if (setting.type == ValueType::deploy_mode) return to_string(parse_deploy_mode(value, setting.key));
  return setting.type == ValueType::java_options ? heap_flags(value) : to_lower(trim(value));
}

/// What may travel of a value; absent if nothing in it bears on the model.
std::optional<std::string> shareable_value(const KnownSetting& setting, const std::string& value) {
  if (setting.type == ValueType::master) {
    const auto master = recognize_master(value);
    return master ? std::optional{master->without_address} : std::nullopt;
  }
  if (setting.type == ValueType::withheld) return "set";
  if (setting.type != ValueType::java_options) return value;
  const std::string flags = heap_flags(value);
  return flags.empty() ? std::nullopt : std::optional{flags};
}

}  // namespace

bool same_value(const KnownSetting& setting, std::string_view a, std::string_view b) {
  return a == b || (!a.empty() && !b.empty() && canonical_value(setting, a) == canonical_value(setting, b));
}

Settings model_settings(const Settings& settings) {
  Settings kept;
  for (const auto& [key, value] : settings) {
    const KnownSetting* setting = find_setting(key);
    if (setting == nullptr) continue;
    if (auto shareable = shareable_value(*setting, value)) kept.emplace(key, std::move(*shareable));
  }
  if (const auto platform = platform_that_wrote(settings)) kept[std::string{kPlatformKey}] = to_string(*platform);
  return kept;
}

void check_setting(std::string_view key, std::string_view value) {
  const KnownSetting* known = find_setting(key);
  if (known == nullptr) return;
  // What follows may be a secret, so it is not quoted.
  const bool runs_on = value.find('=') != std::string_view::npos || value.find("spark.") != std::string_view::npos;
  if (runs_on && (!is_text(known->type) || known->type == ValueType::deploy_mode)) {
    throw InputError{"", std::string{key}, "the value runs on into another setting", "give each setting on its own"};
  }
  KnownSetting as_written = *known;
  as_written.key = key;
  canonical_value(as_written, value);
}

std::vector<std::string> unmodelled_settings(const Settings& settings) {
  std::vector<std::string> sentences;
  for (const auto& [key, value] : settings) {
    const KnownSetting* setting = find_setting(key);
    if (setting == nullptr) continue;
    if (setting->type == ValueType::java_options) {
      for (const std::string& flag : parse_java_options(value, kAnyJava).unmodelled) {
        sentences.push_back(fmt::format("{} in {} bears on memory but is not modelled.", flag, key));
      }
    } else if (setting->type == ValueType::partitions && to_lower(trim(value)) == "auto") {
      sentences.push_back(fmt::format("{} is auto, which is not modelled; Spark's default is used.", key));
    } else if (setting->role == SettingRole::unmodelled && !same_value(*setting, value, setting->fallback)) {
      sentences.push_back(fmt::format("{} is {}, which is not modelled.", printable(key),
                                      setting->type == ValueType::withheld ? "set" : quote(value)));
    }
  }
  return sentences;
}

std::vector<std::string> unplanned_settings(const Settings& settings, SparkVersion version) {
  std::vector<std::string> sentences;
  for (const auto& [key, value] : plan_settings(settings)) {
    const KnownSetting& setting = *find_setting(key);
    if (same_value(setting, value, default_value(setting, version))) continue;
    sentences.push_back(
        fmt::format("{} is {}, which may change Spark's plan. The stages stay as written.", key, quote(value)));
  }
  return sentences;
}

Settings plan_settings(const Settings& settings) {
  Settings kept;
  for (const auto& [key, value] : settings) {
    const KnownSetting* setting = find_setting(key);
    if (setting != nullptr && setting->role == SettingRole::plan) kept.emplace(key, value);
  }
  return kept;
}

std::optional<PlanChange> changed_plan_setting(const Settings& logged, const Shape& shape) {
  const SparkVersion version = shape.cluster.spark;
  for (const KnownSetting& setting : known_settings()) {
    if (setting.role != SettingRole::plan || version < setting.since) continue;
    const std::string fallback{default_value(setting, version)};
    const auto in_log = logged.find(setting.key);
    const std::string& before = in_log == logged.end() ? fallback : in_log->second;
    std::string after = before;
    if (const auto changed = shape.overrides.find(setting.key); changed != shape.overrides.end()) {
      after = changed->second.value_or(fallback);
    } else if (const auto in_conf = shape.conf.find(setting.key); in_conf != shape.conf.end()) {
      after = in_conf->second;
    }
    if (!same_value(setting, before, after)) return PlanChange{std::string{setting.key}, before, after};
  }
  return std::nullopt;
}

}  // namespace spillway
