#include "model/config/input_error.h"
#include "tools/cli/invocation.h"
#include "tools/input/anonymize.h"
#include "tools/library/renderer.h"
#include "tools/report/commands/reports.h"

namespace spillway::cli {
namespace {

ExitCode answer_import(Invocation& invocation) {
  const Arguments& arguments = invocation.arguments();
  const auto output = arguments.value("--output");
  const bool to_file = output && *output != "/dev/stdout";
  if (!to_file && (arguments.has("--json") || arguments.has("--csv") || arguments.has("--html"))) {
    throw InputError{"", "--output", "is missing, and --json, --csv and --html describe the file that was written",
                     "add -o FILE, or leave them out to print the scenario"};
  }
  auto input = invocation.load_input();
  input::require_workload(input);
  if (arguments.has("--explain")) {
    if (to_file) throw InputError{"", "--explain", "prints in place of the scenario", "leave out --output"};
    if (arguments.has("--anonymize"))
      throw InputError{"", "--explain", "prints the names of tables and columns", "leave out --explain or --anonymize"};
    invocation.console().print(input::explanation(input));
    return ExitCode::answered;
  }
  if (!input.shapes.empty() || input.expect) {
    invocation.console().warn("only the job and its own shape are written: copy \"shapes\" and \"expect\" yourself");
  }
  const std::string scenario =
      arguments.has("--anonymize") ? input::as_anonymous_scenario(input) : input::as_scenario(input);
  if (!to_file) {
    invocation.console().print(scenario);
    return ExitCode::answered;
  }
  invocation.write("--output", scenario);
  const auto result = std::make_shared<results::ImportResult>(
      results::ImportResult{input.name, *output, input.shape.overrides, std::move(input.workload)});
  invocation.answer({library::report_of(result, report::import_document, report::import_json, report::import_csv)});
  return ExitCode::answered;
}

}  // namespace

Command import_command() {
  return {.name = "import",
          .question = "What job does this log describe, as a scenario that can be read and edited?",
          .inputs = "INPUT [MORE LOGS OF THE SAME JOB]",
          .examples = {"spillway import app.zstd -o job.json",
                       "spillway import app.zstd --node-memory 112g --node-cores 15 -o job.json"},
          .options = {{"--output", OptionKind::output_file, "FILE", "the scenario (default: standard output)", "-o"},
                      {"--anonymize", OptionKind::flag, "", "leave out every name, and keep what the log measured"},
                      {"--explain", OptionKind::flag, "", "print what each step of reading the log finds"}},
          .simulates = false,
          .run = answer_import};
}

}  // namespace spillway::cli
