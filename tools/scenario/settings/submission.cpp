#include "tools/scenario/settings/submission.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/scenario/settings/readers.h"

namespace spillway::scenario {
namespace {

/// A root prompt looks like a comment. It is a prompt if the only command follows it.
std::string_view without_root_prompt(std::string_view text) {
  text = trim(text);
  const auto command = text.find("spark-submit");
  const auto sign = text.substr(0, command).rfind('#');
  if (command == std::string_view::npos || sign == std::string_view::npos) return text;
  const bool same_line = text.substr(0, command).find('\n') == std::string_view::npos;
  return same_line && command == text.rfind("spark-submit") ? text.substr(sign + 1) : text;
}

enum class CommandRole { submits, creates_cluster, shell, other };

/// A command of a script that says something of a job.
struct ScriptCommand {
  std::size_t program = 0;  ///< the position of its name
  Words arguments;
  CommandRole role = CommandRole::other;
};

/// A pasted command may lack its continuation marks, so only a separator or the next such command ends one.
Words until_separator(Words words) { return {words.begin(), std::ranges::find_if(words, &ShellWord::ends_command)}; }

Words from_service(Words words) {
  constexpr auto kServices = std::to_array<std::string_view>({"dataproc", "emr", "emr-serverless", "emr-containers"});
  return {std::ranges::find_first_of(words, kServices, {}, &ShellWord::text), words.end()};
}

/// Moves the arguments of gcloud or aws up to the service's name, and finds what the command does there.
void read_cloud_role(ScriptCommand& command) {
  const auto find = [&](std::initializer_list<std::string_view> any) {
    return std::ranges::find_first_of(command.arguments, any, {}, &ShellWord::text);
  };
  command.arguments = from_service(command.arguments);
  const auto end = command.arguments.end();
  if (find({"create", "create-cluster", "create-application"}) != end) command.role = CommandRole::creates_cluster;
  if (find({"submit", "add-steps", "start-job-run", "add-job"}) != end) command.role = CommandRole::submits;
}

/// Whether gcloud or aws stands at `at`, with a service for Spark after its own few flags.
bool calls_cloud(Words words, std::size_t at) {
  constexpr std::size_t kMostWordsBefore = 12;
  if (program_name(words[at]) != "gcloud" && program_name(words[at]) != "aws") return false;
  return !from_service(words.subspan(at, std::min(kMostWordsBefore, words.size() - at))).empty();
}

std::vector<ScriptCommand> find_commands(Words words) {
  std::vector<ScriptCommand> commands;
  bool in_message = false;
  bool in_command = false;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const ShellWord& word = words[at];
    if (word.starts_line || word.ends_command) in_message = in_command = false;
    in_message = in_message || word.text == "echo" || word.text == "printf" || word.text == "which";
    // The names of the shells are also gcloud's types of job, and often a job's name.
    const bool shell = commands.empty() && shell_language(word);
    if (in_message || in_command || word.assigns || !(shell || is_spark_submit(word) || calls_cloud(words, at)))
      continue;
    in_command = !shell;
    commands.push_back({at,
                        {},
                        shell                   ? CommandRole::shell
                        : is_spark_submit(word) ? CommandRole::submits
                                                : CommandRole::other});
  }
  for (std::size_t index = 0; index < commands.size(); ++index) {
    ScriptCommand& command = commands[index];
    const std::size_t end = index + 1 < commands.size() ? commands[index + 1].program : words.size();
    command.arguments = until_separator(words.first(end).subspan(command.program + 1));
    if (calls_cloud(words, command.program)) read_cloud_role(command);
  }
  std::erase_if(commands, [&](const auto& each) { return calls_cloud(words, each.program) && each.arguments.empty(); });
  return commands;
}

Submission read_command(Words words, const ScriptCommand& command, const ReadFile& read) {
  const ShellWord& program = words[command.program];
  if (program_name(program) == "gcloud") return read_gcloud(command.arguments);
  if (program_name(program) == "aws") return read_aws(command.arguments, read);
  const std::optional<Language> shell = shell_language(program);
  Submission line = read_spark_submit(command.arguments, words.first(command.program), shell.has_value());
  line.is_shell = shell.has_value();
  if (shell) line.language = shell;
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
    throw InputError{"", "",
                     words.empty() ? "the line is empty"
                                   : "the line has no spark-submit command, nor one of gcloud dataproc or aws emr",
                     "paste it whole and in quotes, such as 'spark-submit --executor-memory 4g job.py'"};
  }
  const ScriptCommand& main = *std::ranges::min_element(commands, {}, &ScriptCommand::role);
  Submission line = read_command(words, main, read);
  const auto cluster = std::ranges::find(commands, CommandRole::creates_cluster, &ScriptCommand::role);
  if (cluster != commands.end() && &*cluster != &main) line.lay_over(read_command(words, *cluster, read));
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
  for (bool first = true; !text.empty();) {
    const std::string_view line = trim(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size() - 1) + 1);
    if (line.empty() || line.starts_with('#')) continue;
    if (first &&
        (line.starts_with('{') || line.starts_with('[') || line.starts_with("---") || line.starts_with("- "))) {
      return true;
    }
    if (line.starts_with("apiVersion:") ||
        (line.ends_with(':') && line.find_first_of(". =") == std::string_view::npos)) {
      return true;
    }
    first = false;
  }
  return false;
}

}  // namespace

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
  try {
    return with_unread_named(read_script(split_shell_words(without_root_prompt(text)), read));
  } catch (const InputError& error) {
    throw error.in(source);
  }
}

Submission parse_settings_file(std::string_view text, const std::string& source) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Submission file{SettingsForm::properties};
  try {
    if (is_json_or_yaml(text)) {
      file = with_unread_named(read_config_tree(parse_yaml(text)));
    } else {
      file.settings = parse_properties(text, source);
    }
  } catch (const InputError& error) {
    throw error.in(source);
  }
  // A job run or a cluster that sets nothing still says where the job runs.
  if (!file.settings.empty() || file.form == SettingsForm::job_run || file.nodes) return file;
  throw InputError{
      source, "", "holds no setting of Spark's" + (file.warnings.empty() ? "" : ". " + file.warnings.front()),
      "give a spark-defaults.conf, a SparkApplication or EMR's JSON; a script goes in --submit \"$(cat FILE)\""};
}

}  // namespace spillway::scenario
