#include "model/config/settings_catalog.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "model/config/input_error.h"
#include "model/config/jvm.h"
#include "model/config/platform.h"
#include "model/config/setting_reader.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway {
namespace {

/// One spelling for all the ways to write a value. Throws InputError if Spark would refuse it.
std::string canonical_value(const KnownSetting& setting, std::string_view value) {
  if (!is_text(setting.type)) return fmt::format("{}", number_value(setting, value));
  if (setting.type == ValueType::master) return parse_master(value).without_address;
  if (setting.type == ValueType::deploy_mode) return to_string(parse_name<DeployMode>(value, setting.key));
  return setting.type == ValueType::java_options ? parse_java_options(value).heap_flags : to_lower(trim(value));
}

/// The value that Spark uses when a plan setting is absent; empty if there is none.
std::string default_value(const KnownSetting& setting, SparkVersion version) {
  const bool off_until_3_4 = setting.key == "spark.sql.optimizer.runtime.bloomFilter.enabled";
  return std::string{off_until_3_4 && version < SparkVersion{3, 4, 0} ? "false" : setting.fallback};
}

/// Keys that advice on the web recommends, but that Spark never had or no longer reads, each with what to do.
constexpr auto kMistakenKeys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"spark.memory.userFraction", "user memory is what spark.memory.fraction leaves"},
    {"spark.memory.executionFraction", "execution has what spark.memory.storageFraction leaves"},
    {"spark.memory.reserved", "the reserve is 300 MiB, and spark.memory.fraction sizes the pool above it"},
    {"spark.storage.memoryFraction", "set spark.memory.storageFraction"},
    {"spark.shuffle.memoryFraction", "set spark.memory.fraction"},
    {"spark.storage.unrollFraction", "set spark.memory.storageFraction"},
    {"spark.executor.memoryFraction", "set spark.memory.fraction"},
    {"spark.executor.overhead", "set spark.executor.memoryOverhead"},
    {"spark.executor.overheadMemory", "set spark.executor.memoryOverhead"},
    {"spark.executor.offHeap.size", "set spark.memory.offHeap.size"},
    {"spark.executor.offHeap.enabled", "set spark.memory.offHeap.enabled"},
    {"spark.executor.python.memory", "set spark.executor.pyspark.memory"},
    {"spark.yarn.executor.memory", "set spark.executor.memory"},
    {"spark.yarn.executor.cores", "set spark.executor.cores"},
    {"spark.yarn.driver.memory", "set spark.driver.memory"},
    {"spark.num.executors", "set spark.executor.instances"},
    {"spark.executor.num", "set spark.executor.instances"},
    {"spark.shuffle.partitions", "set spark.sql.shuffle.partitions"},
    {"spark.sql.default.parallelism", "set spark.default.parallelism"},
    {"spark.deploy.mode", "set spark.submit.deployMode"},
});

/// The keys of Spark 3.5 and 4.1 that are real, though as close to one in the catalog as a slip would be.
constexpr auto kRealLookalikes =
    std::to_array<std::string_view>({"spark.shuffle.service.db.enabled", "spark.sql.execution.pythonUDTF.arrow.enabled",
                                     "spark.sql.sources.v2.bucketing.enabled"});

/// Spark has over a thousand keys that the catalog leaves out, so only a very close one counts as a slip.
const KnownSetting* intended_setting(std::string_view key) {
  constexpr std::size_t kMostEdits = 2;
  const std::string letters = bare_letters(key);
  const KnownSetting* best = nullptr;
  std::size_t bound = kMostEdits + 1;
  for (const KnownSetting& setting : known_settings()) {
    if (setting.key.ends_with('*')) continue;
    const std::string known = bare_letters(setting.key);
    if (known == "spark" + letters) return &setting;
    if (known.size() >= letters.size() + bound || letters.size() >= known.size() + bound) continue;
    if (const auto distance = edit_distance(letters, known); distance < bound) {
      bound = distance;
      best = &setting;
    }
  }
  return best;
}

/// Why Spark ignores a key that is not in the catalog, where it surely does.
std::optional<std::string> misspelling(std::string_view key) {
  if (std::ranges::count(kRealLookalikes, key) > 0) return std::nullopt;
  const std::string lower = to_lower(key);
  for (const auto& [mistaken, advice] : kMistakenKeys) {
    if (to_lower(mistaken) == lower) return fmt::format("Spark ignores {}: {}.", key, advice);
  }
  if (const KnownSetting* intended = intended_setting(key)) {
    const bool only_case = to_lower(intended->key) == lower;
    return fmt::format("Spark ignores {}: {}the real key is {}.", printable(key),
                       only_case ? "letter case counts, and " : "", intended->key);
  }
  // The catalog has every key of the memory manager.
  if (!lower.starts_with("spark.memory.")) return std::nullopt;
  return fmt::format("Spark ignores {}: it has no such key, and spark.memory.fraction sizes the pool.", quote(key));
}

std::optional<std::string> key_warning(std::string_view key, const Settings& settings, SparkVersion version) {
  const KnownSetting* setting = find_setting(key);
  if (setting == nullptr) {
    // Libraries and vendors add keys of their own.
    static const RE2 kSuggestsMemory{"(?i)memory|heap|spill|buffer|disk|parallelism|numpartitions"};
    if (auto sentence = misspelling(key); sentence || !RE2::PartialMatch(key, kSuggestsMemory)) return sentence;
    return fmt::format("{} is not a key that Spillway models.", printable(key));
  }
  if (SparkVersion since = setting->since; version < since) {
    if (since.patch == 0) since.patch = SparkVersion{}.patch;
    const bool overhead = key.find("emoryOverhead") != std::string_view::npos;
    const std::string_view owner = key.substr(0, key.rfind('.'));
    return fmt::format("Spark {} ignores {}, which came with {}{}.", to_string(version), key, to_string(since),
                       overhead ? fmt::format("; set {}.memoryOverhead", owner) : "");
  }
  if (key == current_key(key) || !settings.contains(setting->key)) return std::nullopt;
  return fmt::format("Spark ignores {}, because its current name {} is set too.", key, setting->key);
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
    const ValueType type = setting->type;
    if (type == ValueType::master && !recognize_master(value)) continue;
    if (type == ValueType::master || type == ValueType::java_options) {
      if (std::string harmless = canonical_value(*setting, value); !harmless.empty()) kept[key] = std::move(harmless);
    } else {
      kept[key] = type == ValueType::withheld ? "set" : value;
    }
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

std::vector<std::string> unmodelled_settings(const Settings& settings, std::optional<SparkVersion> planner) {
  std::vector<std::string> sentences;
  for (const auto& [key, value] : settings) {
    const KnownSetting* setting = find_setting(key);
    if (setting == nullptr) continue;
    if (setting->type == ValueType::java_options) {
      for (const std::string& flag : parse_java_options(value).unmodelled) {
        sentences.push_back(fmt::format("{} in {} bears on memory but is not modelled.", flag, key));
      }
    } else if (setting->type == ValueType::partitions && to_lower(trim(value)) == "auto") {
      sentences.push_back(fmt::format("{} is auto, which is not modelled; Spark's default is used.", key));
    } else if (setting->role == SettingRole::unmodelled && !same_value(*setting, value, setting->fallback)) {
      sentences.push_back(fmt::format("{} is {}, which is not modelled.", printable(key),
                                      setting->type == ValueType::withheld ? "set" : quote(value)));
    } else if (planner && setting->role == SettingRole::plan &&
               !same_value(*setting, value, default_value(*setting, *planner))) {
      sentences.push_back(
          fmt::format("{} is {}, which may change Spark's plan. The stages stay as written.", key, quote(value)));
    }
  }
  return sentences;
}

Settings plan_settings(const Settings& settings) {
  Settings kept;
  for (const KnownSetting& setting : known_settings()) {
    if (setting.role == SettingRole::plan && settings.contains(setting.key)) kept.insert(*settings.find(setting.key));
  }
  return kept;
}

std::optional<PlanChange> changed_plan_setting(const Settings& logged, const Shape& shape) {
  const SparkVersion version = shape.cluster.spark;
  for (const KnownSetting& setting : known_settings()) {
    if (setting.role != SettingRole::plan || version < setting.since) continue;
    const std::string fallback = default_value(setting, version);
    const std::string key{setting.key};
    const std::string before = logged.contains(key) ? logged.at(key) : fallback;
    std::string after = shape.conf.contains(key) ? shape.conf.at(key) : before;
    if (shape.overrides.contains(key)) after = shape.overrides.at(key).value_or(fallback);
    if (!same_value(setting, before, after)) return PlanChange{key, before, after};
  }
  return std::nullopt;
}

void refuse_misspelled_key(std::string_view key, const std::string& source) {
  if (const auto sentence = find_setting(key) == nullptr ? misspelling(key) : std::nullopt) {
    throw InputError{source, "", *sentence, "correct the key, or remove it"};
  }
}

std::vector<std::string> setting_warnings(const Settings& settings, SparkVersion version) {
  std::vector<std::string> warnings;
  for (const auto& [key, value] : settings) {
    if (auto warning = key_warning(key, settings, version)) warnings.push_back(std::move(*warning));
  }
  return warnings;
}

}  // namespace spillway
