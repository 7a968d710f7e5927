#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "model/config/input_error.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "tools/scenario/settings/readers.h"

namespace spillway::scenario {
namespace {

constexpr std::string_view kSubmitSwitches = "--verbose|-v|--supervise|--load-spark-defaults";
constexpr std::string_view kOtherSubmitFlags =
    "--conf|-c|--properties-file|--class|--name|--jars|--packages|--exclude-packages|--repositories|--py-files|--files|"
    "--archives|--driver-class-path|--driver-library-path|--driver-default-class-path|--proxy-user|--principal|"
    "--keytab|--queue|--remote";

std::vector<std::string_view> submit_flag_names() {
  std::vector<std::string_view> names;
  for (std::string_view list : {kOtherSubmitFlags, kSubmitSwitches}) {
    while (!list.empty()) names.push_back(take_until(list, "|"));
  }
  std::ranges::transform(kSubmitFlags, std::back_inserter(names), &SubmitFlag::name);
  return names;
}

bool is_submit_flag(const ShellWord& word) { return std::ranges::count(submit_flag_names(), word.name()) > 0; }

std::string variable_warning(std::size_t position) {
  return fmt::format("Argument {} is a variable, which is not expanded; any settings in it are not read.", position);
}

/// The shells have options of their own, which pass unless they look like a slip.
void refuse_unknown_flag(const std::string& name, std::size_t position, bool in_shell) {
  const auto nearest = name.size() > 3 ? nearest_word(name, submit_flag_names()) : std::nullopt;
  if (in_shell && (!nearest || edit_distance(name, *nearest) > 2)) return;
  // Whatever is not shaped like a flag may be a password that starts with a hyphen.
  const bool shown = nearest || RE2::FullMatch(name, "--[a-z-]*");
  throw InputError{(shown ? quote(name) : fmt::format("argument {}", position)) + " is not a flag of spark-submit",
                   nearest ? "write " + *nearest : "remove it, or move it after the application file"};
}

void read_conf(const ShellWord& word, std::size_t position, WordsByKey& confs, Submission& line) {
  const std::string key = word.name();
  if (key == word.text && word.unexpanded()) return line.warnings.push_back(variable_warning(position));
  if (key == word.text) {
    const std::string named = find_setting(key) == nullptr ? fmt::format("argument {}", position) : quote(key);
    throw InputError{"", "--conf", named + " is not KEY=VALUE", "join the key and the value by =, with no spaces"};
  }
  confs[std::string{trim(key)}] = word.value();
}

/// False if `word` is a variable that holds options and not the application, as flags or a file after it show.
bool read_application(const ShellWord& word, std::size_t position, Words rest, Submission& line) {
  if (find_setting(word.name()) != nullptr) {
    throw InputError{"", word.name(), "spark-submit would take it for the application file",
                     "put --conf before each setting"};
  }
  line.language = file_language(word.text);
  if (word.unexpanded() && !line.language) {
    line.warnings.push_back(variable_warning(position));
    if (!rest.empty() && (is_submit_flag(rest.front()) || file_language(rest.front().text))) return false;
  }
  for (const ShellWord& argument : rest) {
    if (argument.starts_line && !argument.text.starts_with('-')) break;  // a script's next command
    const std::string name = argument.name();
    if (name != "--conf" && std::ranges::count(kSubmitFlags, name, &SubmitFlag::name) == 0) continue;
    line.warnings.push_back(
        name + " comes after the application file, so Spark passes it to the application; move it forward.");
    break;
  }
  return true;
}

}  // namespace

bool is_spark_submit(const ShellWord& word) {
  static const RE2 kProgram{R"((?i)(.*[/\\])?[^ ]*spark[23]?-submit(\.cmd)?)"};
  return RE2::FullMatch(word.text, kProgram);
}

std::string setting_of_flag(std::string_view name) {
  const auto* flag =
      std::ranges::find(kSubmitFlags, bare_letters(name), [](auto& each) { return bare_letters(each.name); });
  return flag != kSubmitFlags.end() && may_size_job(flag->name) ? flag->key : "";
}

std::optional<Language> file_language(std::string_view path) {
  const std::string name = to_lower(path);
  if (name.ends_with(".py")) return Language::python;
  if (name.ends_with(".r")) return Language::r;
  return name.ends_with(".jar") ? std::optional{Language::jvm} : std::nullopt;
}

Settings checked_settings(const WordsByKey& values, std::vector<std::string>& warnings) {
  Settings settings;
  for (const auto& [key, value] : values) {
    const KnownSetting* known = find_setting(key);
    if (known != nullptr && known->type == ValueType::words && value.unexpanded()) refuse_variable(key);
    try {
      take_setting(key, value.text, settings);
    } catch (const InputError&) {
      if (value.defaulted) refuse_variable(key);
      throw;
    }
    if (known == nullptr) continue;
    if (value.defaulted)
      warnings.push_back(printable(key) + " is taken from a variable's default, which the job's caller may replace.");
    if (known->type == ValueType::java_options && RE2::PartialMatch(value.text, R"((^| )(-Xms)?\$)"))
      warnings.push_back(key + " holds a variable, which is not expanded; heap flags in it are not read.");
  }
  return settings;
}

Submission read_spark_submit(Words arguments, Words before, bool in_shell) {
  Submission line{SettingsForm::submit_line};
  WordsByKey flags;
  WordsByKey confs;
  for (std::size_t taken = 0; taken < arguments.size();) {
    const ShellWord& word = arguments[taken++];
    const std::string name = word.name();
    if (!word.text.starts_with('-')) {
      if (!in_shell && read_application(word, taken, arguments.subspan(taken), line)) break;
    } else if (!is_submit_flag(word)) {
      refuse_unknown_flag(name, taken, in_shell);
    } else if (!RE2::FullMatch(name, RE2{kSubmitSwitches})) {
      if (name == word.text && (taken == arguments.size() || is_submit_flag(arguments[taken]))) {
        throw InputError{"", name, "the value is missing",
                         "write it; if it was a $VARIABLE, your shell has dropped it, so write the value itself"};
      }
      const ShellWord value = name == word.text ? arguments[taken++] : word.value();
      const auto* flag = std::ranges::find(kSubmitFlags, name, &SubmitFlag::name);
      if (flag != kSubmitFlags.end()) flags[flag->key] = value;
      if (name == "--conf" || name == "-c") read_conf(value, taken, confs, line);
      if (name == "--properties-file" && value.unexpanded()) refuse_variable(name);
      if (name == "--properties-file") line.properties_file = value.text;
    }
  }
  // Only the values that win are checked, so one that Spark would never read cannot stop the answer.
  flags.merge(confs);
  WordsByKey environment;
  for (const ShellWord& word : before) {
    const auto* flag = std::ranges::find(kSubmitFlags, word.name(), &SubmitFlag::variable);
    if (flag != kSubmitFlags.end() && !flag->variable.empty() && word.text != flag->variable &&
        !flags.contains(flag->key))
      environment[flag->key] = word.value();
  }
  line.settings = checked_settings(flags, line.warnings);
  line.environment = checked_settings(environment, line.warnings);
  return line;
}

}  // namespace spillway::scenario
