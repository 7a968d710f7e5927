#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/library/flags.h"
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

/// A command also takes the options of settings, cluster, logs and output.
struct Command {
  std::string_view name;
  std::string_view question;  ///< what it answers
  std::string_view inputs;    ///< as in the usage line; in brackets if there may be none
  std::vector<std::string_view> examples;
  std::vector<Option> options;
  bool simulates = true;  ///< takes --scale, --trials, --seed, --threads and --max-work
  ExitCode (*run)(Invocation& invocation) = nullptr;
};

/// In the order of the help.
const std::vector<Command>& commands();

Command import_command();
Command recommend_command();
Command headroom_command();
Command check_command();
Command plan_command();
Command verify_command();
Command capacity_command();

/// What `capacity` and `check` both take of a night on one cluster.
std::vector<Option> shared_cluster_options();

using library::Arguments;

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

/// The command's own options, then the shared ones.
std::vector<OptionGroup> option_groups(const Command& command);
std::vector<Option> all_options(const Command& command);

/// Whether the option describes the job and its shape, and not the question about it.
bool is_for_loading(std::string_view name);

/// `words` follow the command's name. Throws InputError for an unknown flag or a missing value.
Arguments parse_arguments(const Command& command, std::span<const std::string> words);

report::Document program_help();
report::Document command_help(const Command& command);

/// `kind` is man, markdown, bash, zsh or fish. Throws InputError for any other.
std::string generate(std::string_view kind);

}  // namespace spillway::cli
