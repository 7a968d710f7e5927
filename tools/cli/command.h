#pragma once

#include <spillway/spillway.h>

#include <span>

#include "tools/report/document/document.h"

namespace spillway::cli {

class Invocation;

enum class ExitCode { answered = 0, violation = 1, bad_input = 2 };

enum class OptionKind {
  flag,
  value,     ///< the last one given counts
  repeated,  ///< one value each time
  input_file,
  output_file,  ///< checked before the work starts, and never an input
};

struct Option {
  std::string_view name;  ///< with its dashes
  OptionKind kind = OptionKind::value;
  std::string_view placeholder;
  std::string_view help;
  std::string_view short_name = {};
};

/// The options that commands share. Every command takes those from `settings` on, and the first three of these describe
/// the job and its shape, not the question about it.
enum class Group { goal, shared_cluster, parts, simulation, settings, cluster, logs, output };

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

struct Command {
  std::string_view name;
  ExitCode (*answer)(const Invocation& call) = nullptr;
  std::string_view question;  ///< what it answers
  std::string_view inputs;    ///< as in the usage line; in brackets if there may be none
  std::vector<std::string_view> examples;
  std::vector<Option> options;
  std::vector<Group> groups;    ///< beside those that every command takes
  bool draws_timeline = false;  ///< its page shows one trial in detail
};

/// In the order of the help.
extern const std::vector<Command> kCommands;
/// In the order of Group.
extern const std::vector<OptionGroup> kOptionGroups;
inline const OptionGroup& options_of(Group group) { return kOptionGroups.at(static_cast<std::size_t>(group)); }

/// The command's own options, then the shared ones.
std::vector<OptionGroup> option_groups(const Command& command);
std::vector<Option> all_options(const Command& command);

struct Arguments {
  std::vector<std::string> inputs;
  Flags flags;  ///< by their long names
};

/// `words` follow the command's name. Throws InputError for an unknown flag or a missing value.
Arguments parse_arguments(const Command& command, std::span<const std::string> words);

report::Document program_help();
report::Document command_help(const Command& command);

/// `kind` is man, markdown, bash, zsh or fish. Throws InputError for any other.
std::string generate(std::string_view kind);
/// What the scripts of `generate` ask for: a line for each way to end the last word, with a tab before its meaning.
std::string complete(std::span<const std::string> words);

}  // namespace spillway::cli
