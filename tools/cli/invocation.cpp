#include "tools/cli/invocation.h"

#include <fmt/format.h>

#include <algorithm>

namespace spillway::cli {

Invocation::Invocation(const Command& command, const Arguments& arguments)
    : Request{{.flags = arguments.flags, .monitor = {show_progress}}}, inputs{arguments.inputs} {
  std::ignore = simulation();
  if (inputs.empty() && !command.inputs.starts_with('[')) {
    throw InputError{"", "", fmt::format("`spillway {}` needs an input", command.name),
                     fmt::format("name one, as in: {}", command.examples.front())};
  }
  if (has("--json") && has("--csv"))
    throw InputError{"", "--csv", "cannot be printed together with --json", "leave out one of the two"};
  std::vector<std::string> read = inputs;
  for (const auto& option : all_options(command)) {
    const auto path = value(option.name);
    if (path && option.kind == OptionKind::input_file) read.push_back(*path);
    if (!path || option.kind != OptionKind::output_file) continue;
    OutputFile file{std::string{option.name}, *path};
    for (const auto& [name, other] : outputs_) {
      if (other.target() != file.target() || file.target() == "/dev/null") continue;
      throw InputError{"", std::string{option.name}, fmt::format("\"{}\" is also the file of {}", *path, name),
                       "give each output a file of its own"};
    }
    outputs_.emplace(option.name, std::move(file));
  }
  if (std::ranges::count(read, "-") > 0) read.emplace_back("/dev/stdin");
  // A folder may be one of many jobs, where a report may lie. One that is a log is protected when it is read.
  std::error_code ignored;
  std::erase_if(read, [&](const std::string& path) { return std::filesystem::is_directory(path, ignored); });
  take_note({}, read);

  question.timeline = command.draws_timeline && (has("--html") || has("--trace"));
  for (const auto& flag : arguments.flags) {
    const auto in = [&](Group group) {
      return std::ranges::count(options_of(group).options, flag.first, &Option::name) > 0;
    };
    if (in(Group::output) || outputs_.contains(flag.first)) continue;
    fleet_question.flags.push_back(flag);
    (in(Group::settings) || in(Group::cluster) || in(Group::logs) ? loading_.flags : question.flags).push_back(flag);
  }
}

Job Invocation::load_job() const {
  Job job = Job::load(inputs, loading_);
  take_note(job.warnings(), job.files());
  return job;
}

input::Input Invocation::load_input() const {
  input::Input job = input::load_input(inputs, changes(), reading());
  take_note(job.warnings, job.files);
  return job;
}

void Invocation::take_note(const std::vector<std::string>& warnings, const std::vector<std::string>& files) const {
  for (const auto& [name, output] : outputs_) {
    for (const std::string& file : files) output.refuse_to_replace(file);
  }
  std::ranges::for_each(warnings, warn);
}

void Invocation::write(std::string_view option, std::string_view content) const {
  if (outputs_.contains(option)) outputs_.at(option).write(content);
}

ExitCode Invocation::answer(const Answer& found, ExitCode code) const {
  take_note(found.warnings, found.files);
  const Report& shown = found.report;
  if (has("--html")) write("--html", shown.html());
  const report::TerminalStyle style = output_style();
  print(has("--json") ? shown.json() : has("--csv") ? shown.csv() : shown.text(style.columns, style.colour));
  return code;
}

}  // namespace spillway::cli
