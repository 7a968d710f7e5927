#pragma once

#include <spillway/spillway.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/output_file.h"
#include "tools/input/input.h"

namespace spillway::cli {

/// One use of a command: what was asked, and the means to answer.
class Invocation {
 public:
  /// Checks the flags of the simulation and every output path, so that a mistake shows before the work.
  Invocation(const Command& command, Arguments arguments, Console& console);

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] Console& console() const { return console_; }

  /// All the inputs as one job, with the flags of settings, cluster and logs.
  Job load_job();
  /// The same, for a command that needs the job's insides.
  input::Input load_input();
  /// The flags that load_job does not take, without those of the output.
  [[nodiscard]] Options question() const;
  /// All the flags but those of the output, for a command that loads many jobs.
  [[nodiscard]] Options fleet_question() const;

  /// Throws InputError if an output would replace `input`.
  void protect(const std::filesystem::path& input) const;

  /// Writes the file that an OptionKind::output_file names. The option must have been given.
  void write(std::string_view option, std::string_view content) const;

  /// Prints the warnings and protects the files, writes --html, and then prints text, JSON or CSV.
  void answer(const Answer& answer);

 private:
  void open_outputs(const Command& command);
  [[nodiscard]] LoadOptions load_options() const;
  void take_note(const std::vector<std::string>& warnings, const std::vector<std::string>& files);

  Arguments arguments_;
  Console& console_;
  std::map<std::string, OutputFile, std::less<>> outputs_;
  std::set<std::string> warned_;
};

}  // namespace spillway::cli
