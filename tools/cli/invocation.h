#pragma once

#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/input/input.h"
#include "tools/library/request.h"

namespace spillway::cli {

/// One use of a command: what was asked, and the means to answer.
class Invocation : public library::Request {
 public:
  /// Checks the flags of the simulation and every output path, so that a mistake shows before the work.
  Invocation(const Command& command, const Arguments& arguments);

  std::vector<std::string> inputs;
  Options fleet_question{.monitor = {show_progress}};  ///< all the flags but those of the output
  Options question = fleet_question;                   ///< without those that load_job takes

  /// All the inputs as one job, with the flags of settings, cluster and logs.
  [[nodiscard]] Job load_job() const;
  /// The same, for a command that needs the job's insides.
  [[nodiscard]] input::Input load_input() const;

  /// Prints the warnings. Throws InputError if an output would replace one of the `files` that were read.
  void take_note(const std::vector<std::string>& warnings, const std::vector<std::string>& files) const;
  /// Writes the file of an OptionKind::output_file, if that option was given.
  void write(std::string_view option, std::string_view content) const;
  /// Takes note of the answer, writes --html, and then prints text, JSON or CSV.
  ExitCode answer(const Answer& found, ExitCode code = ExitCode::answered) const;

 private:
  LoadOptions loading_{.monitor = {show_progress}};
  std::map<std::string_view, OutputFile> outputs_;
};

ExitCode answer_layout(const Invocation& call);
ExitCode answer_run(const Invocation& call);
ExitCode answer_import(const Invocation& call);
ExitCode answer_compare(const Invocation& call);
ExitCode answer_recommend(const Invocation& call);
ExitCode answer_headroom(const Invocation& call);
ExitCode answer_diagnose(const Invocation& call);
ExitCode answer_check(const Invocation& call);
ExitCode answer_plan(const Invocation& call);
ExitCode answer_capacity(const Invocation& call);
ExitCode answer_verify(const Invocation& call);

}  // namespace spillway::cli
