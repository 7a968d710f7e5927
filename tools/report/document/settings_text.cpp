#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "tools/json/json_value.h"
#include "tools/report/document/sections.h"
#include "tools/report/document/text.h"

namespace spillway::report {
namespace {

/// --num-executors is missing, as only some managers read it.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kSubmitFlags{{
    {"spark.master", "--master"},
    {"spark.executor.cores", "--executor-cores"},
    {"spark.executor.memory", "--executor-memory"},
    {"spark.cores.max", "--total-executor-cores"},
    {"spark.driver.memory", "--driver-memory"},
}};

std::string shell_quoted(const std::string& word) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,:=_+-/";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string{R"('\'')"} : std::string{c};
  return text + "'";
}

using Lines = std::vector<std::string>;

/// JSON's quoting, which YAML shares.
std::string json_string(std::string_view text) { return JsonValue{text}.compact(); }

Lines joined_by(std::string_view ending, Lines lines) {
  for (std::size_t line = 0; line + 1 < lines.size(); ++line) lines[line] += ending;
  return lines;
}

std::string assignment(const Settings::value_type& setting) { return setting.first + "=" + setting.second; }

Lines defaults_lines(const Settings& settings) {
  const std::size_t width = std::ranges::max(mapped(settings, [](auto& each) { return each.first.size(); }));
  return mapped(settings, [&](auto& each) { return fmt::format("{:<{}}  {}", each.first, width, each.second); });
}

Lines json_members(const Settings& settings, const std::string& indent) {
  const auto member = [&](auto& each) { return indent + json_string(each.first) + ": " + json_string(each.second); };
  return joined_by(",", mapped(settings, member));
}

/// The operator's own fields beat sparkConf, so a setting that has one must go there.
Lines manifest_lines(const Settings& settings) {
  static const RE2 kField{R"(spark\.(driver|executor|dynamicAllocation)\.)"
                          "(cores|memory|memoryOverhead|instances|enabled|(?:initial|min|max)Executors)"};
  std::map<std::string, Lines> sections;
  for (const auto& [key, value] : settings) {
    std::string section = "sparkConf";
    std::string field = json_string(key);
    const bool is_bare = RE2::FullMatch(key, kField, &section, &field) && !field.starts_with("memory");
    sections[section].push_back(fmt::format("    {}: {}", field, is_bare ? value : json_string(value)));
  }
  Lines lines{"spec:"};
  for (const auto& [section, entries] : sections) {
    lines.push_back(fmt::format("  {}:", section));
    lines.insert(lines.end(), entries.begin(), entries.end());
  }
  return lines;
}

Lines classification_lines(const Settings& settings) {
  Lines lines = json_members(settings, "    ");
  lines.insert(lines.begin(), {R"([{"Classification": "spark-defaults",)", R"(  "Properties": {)"});
  lines.emplace_back("  }}]");
  return lines;
}

std::string gcloud_flag(const Settings& settings, const std::string& prefix) {
  const Lines entries = mapped(settings, [&](auto& each) { return prefix + assignment(each); });
  const bool has_commas = joined(entries, "").find(',') != std::string::npos;
  return "--properties=" + shell_quoted(has_commas ? "^#^" + joined(entries, "#") : joined(entries, ","));
}

/// Each flag with its value. A dedicated flag beats --conf, so a setting that has one must use it.
std::vector<std::pair<std::string_view, std::string>> submit_arguments(Settings settings) {
  std::vector<std::pair<std::string_view, std::string>> arguments;
  for (const auto& [key, flag] : kSubmitFlags) {
    if (const auto setting = settings.extract(std::string{key})) arguments.emplace_back(flag, setting.mapped());
  }
  for (const auto& setting : settings) arguments.emplace_back("--conf", assignment(setting));
  return arguments;
}

std::string step_arguments(const Settings& settings) {
  JsonValue arguments = JsonValue::array();
  for (const auto& [flag, value] : submit_arguments(settings)) arguments.push(flag).push(value);
  return R"("Args": )" + arguments.compact();
}

Settings with_values(const results::Overrides& conf) {
  Settings settings;
  for (const auto& [key, value] : conf) {
    if (value) settings[key] = *value;
  }
  return settings;
}

/// Where the settings go, and their lines.
std::pair<std::string, Lines> in_form(const results::Overrides& conf, SettingsForm form) {
  const Settings settings = with_values(conf);
  if (settings.empty()) return {};
  using enum SettingsForm;
  if (form == properties) return {"spark-defaults.conf", defaults_lines(settings)};
  if (form == manifest) return {"the SparkApplication", manifest_lines(settings)};
  if (form == classifications) return {"EMR's configurations", classification_lines(settings)};
  if (form == emr_step) return {"the step", {step_arguments(settings)}};
  if (form == gcloud) return {"gcloud", {gcloud_flag(settings, "")}};
  if (form == gcloud_cluster) return {"gcloud", {gcloud_flag(settings, "spark:")}};
  if (form == key_map) return {"the map of settings", json_members(settings, "")};
  const Lines flags = submit_flags(conf);
  if (form == job_run) return {"the job run", {R"("sparkSubmitParameters": )" + json_string(joined(flags, " "))}};
  return {"spark-submit", joined_by(" \\", flags)};
}

}  // namespace

std::vector<std::string> submit_flags(const results::Overrides& conf) {
  const auto flag = [](const auto& given) { return fmt::format("{} {}", given.first, shell_quoted(given.second)); };
  return mapped(submit_arguments(with_values(conf)), flag);
}

std::vector<std::string> lines_to_paste(const results::Overrides& conf, SettingsForm form) {
  return in_form(conf, form).second;
}

void add_settings_to_paste(Document& document, const results::Overrides& conf, SettingsForm form) {
  using enum SettingsForm;
  for (const SettingsForm each : form == unknown ? std::vector{submit_line, properties} : std::vector{form}) {
    if (const auto [place, lines] = in_form(conf, each); !lines.empty()) document.add("For " + place, Code{lines});
  }
  std::vector<std::string> unset;
  for (const auto& [key, value] : conf) {
    if (!value) unset.push_back(key);
  }
  if (!unset.empty()) document.add(Paragraph{fmt::format("Leave unset: {}.", fmt::join(unset, ", "))});
}

}  // namespace spillway::report
