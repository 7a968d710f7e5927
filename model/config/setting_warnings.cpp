#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/config/input_error.h"
#include "model/config/known_settings.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway {
namespace {

struct MistakenKey {
  std::string_view key;
  std::string_view advice;
};

/// Keys that advice on the web recommends, but that Spark never had or no longer reads.
constexpr auto kMistakenKeys = std::to_array<MistakenKey>({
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
  if (std::find(kRealLookalikes.begin(), kRealLookalikes.end(), key) != kRealLookalikes.end()) return std::nullopt;
  const std::string lower = to_lower(key);
  for (const MistakenKey& mistaken : kMistakenKeys) {
    if (to_lower(mistaken.key) == lower) return fmt::format("Spark ignores {}: {}.", key, mistaken.advice);
  }
  if (const KnownSetting* intended = intended_setting(key)) {
    const bool only_case = to_lower(intended->key) == lower;
    return fmt::format("Spark ignores {}: {}the real key is {}.", printable(key),
                       only_case ? "letter case counts, and " : "", intended->key);
  }
  // The catalog has every key of the memory manager.
  if (lower.starts_with("spark.memory.")) {
    return fmt::format("Spark ignores {}: it has no such key, and spark.memory.fraction sizes the pool.", quote(key));
  }
  return std::nullopt;
}

std::optional<std::string> unknown_key_warning(std::string_view key) {
  if (auto sentence = misspelling(key)) return sentence;
  // Libraries and vendors add keys of their own.
  for (const std::string_view word : {"memory", "heap", "spill", "buffer", "disk", "parallelism", "numpartitions"}) {
    if (to_lower(key).find(word) != std::string::npos)
      return fmt::format("{} is not a key that Spillway models.", printable(key));
  }
  return std::nullopt;
}

std::optional<std::string> known_key_warning(std::string_view key, const KnownSetting& setting,
                                             const Settings& settings, SparkVersion version) {
  if (version < setting.since) {
    SparkVersion since = setting.since;
    if (since.patch == 0) since.patch = SparkVersion{}.patch;
    const bool overhead = key.find("emoryOverhead") != std::string_view::npos;
    const std::string_view owner = key.substr(0, key.rfind('.'));
    return fmt::format("Spark {} ignores {}, which came with {}{}.", to_string(version), key, to_string(since),
                       overhead ? fmt::format("; set {}.memoryOverhead", owner) : "");
  }
  if (key == current_key(key) || !settings.contains(setting.key)) return std::nullopt;
  return fmt::format("Spark ignores {}, because its current name {} is set too.", key, setting.key);
}

}  // namespace

void refuse_misspelled_key(std::string_view key, const std::string& source) {
  if (const auto sentence = find_setting(key) == nullptr ? misspelling(key) : std::nullopt) {
    throw InputError{source, "", *sentence, "correct the key, or remove it"};
  }
}

std::vector<std::string> setting_warnings(const Settings& settings, SparkVersion version) {
  std::vector<std::string> warnings;
  for (const auto& [key, value] : settings) {
    const KnownSetting* setting = find_setting(key);
    auto warning = setting == nullptr ? unknown_key_warning(key) : known_key_warning(key, *setting, settings, version);
    if (warning) warnings.push_back(std::move(*warning));
  }
  return warnings;
}

}  // namespace spillway
