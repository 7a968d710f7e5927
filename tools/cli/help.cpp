#include <fmt/format.h>

#include "model/config/input_error.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "tools/cli/command.h"
#include "tools/eventlog/read_log.h"
#include "tools/report/document/text.h"
#include "tools/report/render/render.h"

// What is written from the table of commands: the help, the reference, the man page and completions.
namespace spillway::cli {
namespace {

// Each shell asks the program itself for completions, and offers files where it gets none.
constexpr const char* kBashCompletions = R"sh(_spillway() {
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" | cut -f1)
  [[ ${COMPREPLY-} != *= ]] || compopt -o nospace 2>/dev/null || true
}
complete -o default -F _spillway spillway
)sh";
constexpr const char* kZshCompletions = R"sh(#compdef spillway
local -a found=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" | tr '\t' :)"})
_describe word found -S "${${found[1]:#*=}:+ }" || _files
)sh";
constexpr const char* kFishCompletions = R"sh(set -l ask 'spillway --complete (commandline -opc)[2..] (commandline -ct)'
complete -c spillway -f -n "$ask | string length -q" -a "($ask)"
)sh";

constexpr const char* kAboutInput =
    "INPUT is a scenario file or a Spark event log: a file, a rolling folder, a zip, - for standard input, or an "
    "application's address on a History Server.";

/// "-c, --conf KEY=VALUE"
std::string usage_of(const Option& option) {
  const std::string letter = option.short_name.empty() ? "" : fmt::format("{}, ", option.short_name);
  return std::string{trim(fmt::format("{}{} {}", letter, option.name, option.placeholder))};
}

std::string meaning_of(const Option& option) {
  return fmt::format("{}{}", option.help, option.kind == OptionKind::repeated ? "; repeatable" : "");
}

/// A command, or a group of options that commands share.
struct Section {
  OptionGroup group;
  std::string summary;
  std::vector<std::string_view> examples;
};

std::vector<Section> reference() {
  auto sections = report::mapped(kCommands, [](const Command& command) {
    const auto titles = report::mapped(command.groups, [](Group group) { return options_of(group).title; });
    const std::string see = titles.empty() ? "" : " See " + report::joined(titles, ", ") + ".";
    return Section{{command.name, command.options}, std::string{command.question} + see, command.examples};
  });
  for (const OptionGroup& group : kOptionGroups) sections.push_back({group});
  return sections;
}

std::string markdown_reference() {
  report::Document page{"Reference"};
  const auto line = [](const Option& option) { return usage_of(option) + ": " + meaning_of(option); };
  for (const auto& [group, summary, examples] : reference()) {
    page.add(report::Heading{std::string{group.title}});
    if (!summary.empty()) page.add(report::Paragraph{summary});
    page.add(report::Bullets{report::mapped(group.options, line)});
  }
  return report::to_markdown(page);
}

/// A line that roff prints as it is.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) escaped += c == '\\' ? "\\e" : c == '\'' ? "\\(aq" : c == '-' ? "\\-" : std::string{c};
  return escaped + '\n';
}

std::string man_page() {
  std::string body;
  for (const auto& [group, summary, examples] : reference()) {
    body += ".SS " + roff(group.title) + (summary.empty() ? "" : roff(summary) + ".PP\n");
    for (const std::string_view example : examples) body += ".EX\n" + roff(example) + ".EE\n";
    for (const Option& option : group.options) body += ".TP\n.B " + roff(usage_of(option)) + roff(meaning_of(option));
  }
  return fmt::format(R"roff(.TH SPILLWAY 1 "" "spillway {}" "User Commands"
.nh
.ad l
.SH NAME
spillway \- predict whether a Spark job spills or dies on an executor shape
.SH SYNOPSIS
\fBspillway\fR \fICOMMAND\fR [\fIINPUT\fR] [\fIOPTIONS\fR]
.br
\fBspillway \-\-help\fR | \fB\-\-version\fR | \fB\-\-generate\fR man|markdown|bash|zsh|fish
.SH DESCRIPTION
Spillway replays a job against a model of Apache Spark's memory manager.
{}.SH COMMANDS AND OPTIONS
{}.SH ENVIRONMENT
{} holds a bearer token for a History Server. NO_COLOR turns colour off.
.SH EXIT STATUS
0 means that Spillway answered, whatever the verdict.
1 means that \fBcheck\fR found a violation or an unreadable job, or \fBverify\fR a broken promise.
2 means bad input, a limit passed, or output that could not be written.
.SH FILES
\fIPREFIX\fR/share/doc/spillway holds the manual, and \fIPREFIX\fR/share/spillway/scenarios the examples and JSON Schemas.
)roff",
                     version(), roff(kAboutInput), body, eventlog::kTokenVariable);
}

}  // namespace

std::string generate(std::string_view kind) {
  if (kind == "man") return man_page();
  if (kind == "markdown") return markdown_reference();
  if (kind == "bash") return kBashCompletions;
  if (kind == "zsh") return kZshCompletions;
  if (kind == "fish") return kFishCompletions;
  throw InputError{"", "--generate", kind.empty() ? "has no value" : quote(kind) + " is nothing that it writes",
                   "follow it with man, markdown, bash, zsh or fish"};
}

std::string complete(std::span<const std::string> words) {
  std::string lines;
  const auto offer = [&](std::string_view word, std::string_view ending) {
    if (word.starts_with(words.back())) lines += fmt::format("{}{}\n", word, ending);
  };
  for (const Command& command : kCommands) {
    if (words.size() == 1) offer(command.name, fmt::format("\t{}", command.question));
    if (words.size() == 1 || command.name != words.front()) continue;
    for (const Option& option : all_options(command)) {
      if (words.back().starts_with('-')) offer(option.name, fmt::format("\t{}", option.help));
      const std::string& previous = words[words.size() - 2];
      if (!option.placeholder.starts_with("KEY") || (previous != option.name && previous != option.short_name))
        continue;
      for (const KnownSetting& setting : known_settings()) offer(setting.key, option.placeholder == "KEY" ? "" : "=");
    }
  }
  for (const char* flag : {"--help", "--version"})
    if (words.size() == 1) offer(flag, "");
  return lines;
}

report::Document program_help() {
  report::Document help{"Spillway: would this Spark job spill or die on that executor shape?"};
  help.add(report::Code{{"Usage: spillway COMMAND [INPUT] [OPTIONS]"}});
  help.add(report::Paragraph{kAboutInput});
  report::Table questions = report::facts_table();
  report::Code examples;
  for (const auto& command : kCommands) {
    questions.rows.push_back({std::string{command.name}, std::string{command.question}});
    examples.lines.emplace_back(command.examples.front());
  }
  help.add("Commands", questions);
  help.add("Examples", examples);
  help.add("More",
           report::facts_table({{"spillway COMMAND --help", "a command's options"},
                                {"spillway --version", "Spillway's version"},
                                {"spillway --generate KIND", "man, markdown, or completions: bash, zsh, fish"}}));
  return help;
}

report::Document command_help(const Command& command) {
  report::Document help{std::string{command.question}};
  help.add(report::Code{{fmt::format("Usage: spillway {} {} [OPTIONS]", command.name, command.inputs)}});
  help.add(report::Paragraph{kAboutInput});
  help.add("Examples", report::Code{{command.examples.begin(), command.examples.end()}});
  for (const auto& [title, options] : option_groups(command)) {
    report::Table table = report::facts_table();
    // The names are padded, so that the tables line up.
    for (const Option& option : options)
      table.rows.push_back({fmt::format("{:26}", usage_of(option)), meaning_of(option)});
    help.add(std::string{title}, table);
  }
  return help;
}

}  // namespace spillway::cli
