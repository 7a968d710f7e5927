// An input as a scenario file, with or without its names.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "tools/eventlog/totals.h"
#include "tools/input/input.h"
#include "tools/json/json_value.h"
#include "tools/scenario/json/json.h"

namespace spillway::input {
namespace {

using scenario::JsonKind;

/// The keys whose values are words of the format. Any other text is taken for a name, so a new key cannot leak one.
constexpr auto kKeysOfWords = std::to_array<std::string_view>(
    {"api",     "build",  "code",  "collector", "deploy_mode",  "format",   "language", "level",
     "manager", "mode",   "op",    "origin",    "partitioning", "platform", "scaling",  "side",
     "sizes",   "sorted", "spark", "spread",    "task_sizes",   "type"});
constexpr auto kKeysOfTables = std::to_array<std::string_view>({"source", "table", "tables"});

bool names_own_class(std::string_view value) {
  return std::ranges::any_of(split(value, ','), [](std::string_view name) {
    return contains(name, ".") && !name.starts_with("org.apache.") && !name.starts_with("com.databricks.");
  });
}

/// Copies a scenario with a number in place of each name.
struct Anonymizer {
  std::map<std::string, std::string> tables;
  std::map<std::string, std::string> others;

  JsonValue copy(scenario::Json json, std::string_view key) {  // NOLINT(misc-no-recursion): JSON's depth is limited
    if (json.is(JsonKind::null)) return {};
    if (json.is(JsonKind::string)) return text_for(json.text(), key);
    if (json.is(JsonKind::array)) return json_array(json.elements(), [&](auto element) { return copy(element, key); });
    if (!json.is(JsonKind::object)) return JsonValue::parse(json.text());
    JsonValue tree = JsonValue::object();
    for (const scenario::Json member : json.members()) {
      // The rest of such a setting's key is the user's, as with the name of a volume.
      if (const KnownSetting* setting = find_setting(member.key()); setting && setting->key.ends_with('*')) continue;
      const bool is_title = key.empty() && member.key() == "name";
      tree.set(key == "profiles" ? text_for(member.key(), "profile") : std::string{member.key()},
               is_title ? JsonValue{"anonymous"} : copy(member, member.key()));
    }
    return tree;
  }

  std::string text_for(std::string_view text, std::string_view key) {
    const auto renamed = [&](std::map<std::string, std::string>& names, std::string_view kind) {
      return names.try_emplace(std::string{text}, fmt::format("{}_{}", kind, names.size() + 1)).first->second;
    };
    if (std::ranges::count(kKeysOfTables, key) > 0) return renamed(tables, "table");
    const KnownSetting* setting = find_setting(key);
    const bool stays = setting != nullptr
                           ? setting->type != ValueType::words || !names_own_class(text)
                           : std::ranges::count(kKeysOfWords, key) > 0 || RE2::FullMatch(text, R"(\d+[kmgt])");
    return stays ? std::string{text} : renamed(others, "name");
  }
};

JsonValue measured_json(const eventlog::Totals& totals) {
  return JsonValue::object({{"seconds", totals.seconds},
                            {"task_ends", totals.task_ends},
                            {"failed_task_ends", totals.failed_task_ends},
                            {"memory_spill_bytes", totals.memory_spilled},
                            {"disk_spill_bytes", totals.disk_spilled}});
}

}  // namespace

std::string as_scenario(const Input& input) {
  return scenario::write_scenario(input.workload, input.shape, input.name);
}

std::string as_anonymous_scenario(const Input& input) {
  const auto named = scenario::JsonDocument::parse(as_scenario(input), input.source, /*lines=*/false);
  Anonymizer anonymizer;
  if (!input.log) return anonymizer.copy(named.root(), "").readable();
  // The names that stages and datasets get from a log say only what they do.
  const auto keep = [&](const auto&... lists) {
    (std::ranges::for_each(lists, [&](const auto& each) { anonymizer.others[each.name] = each.name; }), ...);
  };
  keep(input.workload.stages, input.workload.shuffles, input.workload.broadcasts, input.workload.caches);
  JsonValue file = anonymizer.copy(named.root(), "");
  const eventlog::RunTotals totals = eventlog::totals_of(input.log->run);
  const auto stage_json = [](const auto& stage) {
    return JsonValue::object({{"id", stage.first}}).merge(measured_json(stage.second));
  };
  JsonValue observed = JsonValue::object({{"outcome", to_string(totals.outcome)}}).merge(measured_json(totals.overall));
  return file.set("observed", observed.set("stages", json_array(totals.stages, stage_json))).readable();
}

}  // namespace spillway::input
