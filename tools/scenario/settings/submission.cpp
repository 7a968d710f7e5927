#include "tools/scenario/settings/submission.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "model/config/input_error.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/scenario/json/json.h"
#include "tools/scenario/settings/readers.h"

namespace spillway::scenario {
namespace {

/// A root prompt looks like a comment. It is a prompt if the only command follows it.
std::string_view without_root_prompt(std::string_view text) {
  text = trim(text);
  const std::size_t command = text.find("spark-submit");
  const std::string_view before = text.substr(0, command);
  const bool alone = command != std::string_view::npos && command == text.rfind("spark-submit");
  return alone && before.find('\n') == std::string_view::npos ? text.substr(before.rfind('#') + 1) : text;
}

enum class CommandRole { submits, creates_cluster, shell, other };

/// A command of a script that says something of a job.
struct ScriptCommand {
  CommandRole role;
  Words before;
  Words arguments;  ///< of gcloud and aws, from the name of the service
  bool cloud = false;
  std::optional<Language> language;  ///< of a shell
};

/// A pasted command may lack its continuation marks, so only a separator or the next such command ends one.
Words until_separator(Words words) { return {words.begin(), std::ranges::find_if(words, &ShellWord::ends_command)}; }

/// The command whose program is `word`, if it is one that is read. Only the `first` may be a shell, because later such
/// a name is more often that of a job.
std::optional<ScriptCommand> command_at(Words words, Words::iterator word, bool first) {
  static const RE2 kCloud{R"((?i)(.*[/\\])?(gcloud|aws)(\.cmd)?)"};
  static const RE2 kShell{R"((?i)(?:.*[/\\])?(?:(pyspark|sparkr)|spark-shell|spark-sql)(?:\.cmd)?)"};
  ScriptCommand command{CommandRole::submits, {words.begin(), word}, {word + 1, words.end()}};
  if (is_spark_submit(*word)) return command;
  if (std::string name; first && RE2::FullMatch(word->text, kShell, &name)) {
    command.role = CommandRole::shell;
    command.language = name.empty() ? Language::jvm : parse_name<Language>(name, "");
    return command;
  }
  if (!RE2::FullMatch(word->text, kCloud)) return std::nullopt;
  const auto end = std::find_if(word + 1, words.end(), [](const ShellWord& later) {
    return later.ends_command || is_spark_submit(later) || RE2::FullMatch(later.text, kCloud);
  });
  const auto find = [&](std::initializer_list<std::string_view> wanted) {
    return std::ranges::find_first_of(Words{word, end}, wanted, {}, &ShellWord::text);
  };
  const auto service = find({"dataproc", "emr", "emr-serverless", "emr-containers"});
  if (service == end) return std::nullopt;
  if (find({"submit", "add-steps", "start-job-run", "add-job"}) == end) {
    const bool creates = find({"create", "create-cluster", "create-application"}) != end;
    command.role = creates ? CommandRole::creates_cluster : CommandRole::other;
  }
  return ScriptCommand{command.role, {}, {service, words.end()}, true};
}

std::vector<ScriptCommand> find_commands(Words words) {
  std::vector<ScriptCommand> commands;
  bool in_command = false;  // or in a message, which only names one
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (word->starts_line || word->ends_command) in_command = false;
    in_command = in_command || word->text == "echo" || word->text == "printf" || word->text == "which";
    const auto command = in_command || word->assigns ? std::nullopt : command_at(words, word, commands.empty());
    if (!command) continue;
    if (!commands.empty()) commands.back().arguments = {commands.back().arguments.begin(), word};
    in_command = command->role != CommandRole::shell;
    commands.push_back(*command);
  }
  return commands;
}

Submission read_command(const ScriptCommand& command, const ReadFile& read) {
  if (command.cloud) return read_cloud_command(until_separator(command.arguments), read);
  Submission line = read_spark_submit(until_separator(command.arguments), command.before, command.language.has_value());
  line.is_shell = command.language.has_value();
  if (line.is_shell) line.language = command.language;
  return line;
}

/// The first job that a script submits, over the first cluster that it creates.
Submission read_script(Words words, const ReadFile& read) {
  const auto first = std::ranges::find_if(words, [](const ShellWord& word) {
    return word.text != "$" && word.text != "export" && !word.assigns && !word.ends_command;
  });
  if (first != words.end() && first->text.starts_with('-')) {
    return read_spark_submit(until_separator({first, words.end()}), {words.begin(), first});
  }
  const std::vector<ScriptCommand> commands = find_commands(words);
  if (commands.empty()) {
    throw InputError{words.empty() ? "the line is empty"
                                   : "the line has no spark-submit command, nor one of gcloud dataproc or aws emr",
                     "paste it whole and in quotes, such as 'spark-submit --executor-memory 4g job.py'"};
  }
  const ScriptCommand& main = *std::ranges::min_element(commands, {}, &ScriptCommand::role);
  Submission line = read_command(main, read);
  const auto cluster = std::ranges::find(commands, CommandRole::creates_cluster, &ScriptCommand::role);
  if (cluster != commands.end() && &*cluster != &main) line.lay_over(read_command(*cluster, read));
  for (const auto& [role, deed] :
       {std::pair{CommandRole::submits, "submit a job"}, {CommandRole::creates_cluster, "create a cluster"}}) {
    const auto count = std::ranges::count(commands, role, &ScriptCommand::role);
    if (count > 1) line.warnings.push_back(fmt::format("{} commands {}, and only the first is read.", count, deed));
  }
  return line;
}

/// Names the keys only, because a value may be a secret.
Submission with_unread_named(Submission all) {
  const std::set<std::string> distinct{all.unread.begin(), all.unread.end()};
  if (distinct.empty()) return all;
  all.warnings.push_back(fmt::format(
      "Not read: {:.1000}. If these size the job, give them as flags, such as --executor-memory or --node-memory.",
      printable(fmt::to_string(fmt::join(distinct, ", ")))));
  return all;
}

/// A spark-defaults.conf may also write `key: value`, but it has no indented maps and opens with no bracket.
bool is_json_or_yaml(std::string_view text) {
  static const RE2 kOpens{R"(^(\s*#[^\r\n]*[\r\n])*\s*([{[]|---|- ))", RE2::Latin1};
  static const RE2 kOpensMap{R"((^|[\r\n])[ \t]*(apiVersion:|[^#.=\s]*:[ \t]*([\r\n]|$)))", RE2::Latin1};
  return RE2::PartialMatch(text, kOpens) || RE2::PartialMatch(text, kOpensMap);
}

}  // namespace

void refuse_variable(const std::string& key) {
  throw InputError{"", printable(key), "the value is a variable, a command, a template or a list",
                   "write the value itself in its place"};
}

void take_setting(const std::string& key, std::string_view value, Settings& settings) {
  try {
    check_setting(key, settings[key] = trim(value));
  } catch (const InputError& error) {
    if (value.find_first_of("$`{") != std::string_view::npos) refuse_variable(key);
    if (value.find('#') != std::string_view::npos)
      throw InputError{"", key, "Spark takes the comment after the value as part of it", "give it a line of its own"};
    if (!value.starts_with('"') && !value.starts_with('\'')) throw;
    throw InputError{"", key, error.problem(), "drop the quotes, which Spark takes as part of the value"};
  }
}

void Submission::lay_over(Submission lower) {
  if (form == SettingsForm::unknown) form = lower.form;
  settings.merge(lower.settings);
  environment.merge(lower.environment);
  if (!language) language = lower.language;
  if (!platform) platform = lower.platform;
  if (!spark) spark = lower.spark;
  if (!nodes) nodes = lower.nodes;
  std::ranges::move(lower.unread, std::back_inserter(unread));
  std::ranges::move(lower.warnings, std::back_inserter(warnings));
}

Submission parse_submit_line(std::string_view text, const std::string& source, const ReadFile& read) {
  return blaming(source,
                 [&] { return with_unread_named(read_script(split_shell_words(without_root_prompt(text)), read)); });
}

Submission parse_settings_file(std::string_view text, const std::string& source) {
  text = utf8_text(text, source);
  Submission file = is_json_or_yaml(text)
                        ? blaming(source, [&] { return with_unread_named(read_config_tree(parse_yaml(text, source))); })
                        : Submission{SettingsForm::properties, parse_properties(text, source)};
  // A job run or a cluster that sets nothing still says where the job runs.
  if (!file.settings.empty() || file.form == SettingsForm::job_run || file.nodes) return file;
  throw InputError{
      source, "", "holds no setting of Spark's" + (file.warnings.empty() ? "" : ". " + file.warnings.front()),
      "give a spark-defaults.conf, a SparkApplication or EMR's JSON; a script goes in --submit \"$(cat FILE)\""};
}

}  // namespace spillway::scenario
