// What each command does with its flags.
#include <algorithm>

#include "model/config/settings_catalog.h"
#include "tools/cli/invocation.h"
#include "tools/library/fleet_request.h"
#include "tools/library/renderer.h"
#include "tools/planning/capacity/capacity.h"
#include "tools/planning/commands.h"
#include "tools/planning/fleet/parts.h"

namespace spillway::cli {
namespace {

constexpr double kLongestPolicyTimeout = 86'400;

ExitCode print_answer(std::string_view text) {
  print(text);
  return ExitCode::answered;
}

/// Logs that are named one by one are runs of one job, and so is a folder or server with one log.
bool is_fleet(const Invocation& call) {
  const std::vector<std::string> sources = planning::find_jobs(call.inputs, call.reading()).sources;
  return std::ranges::any_of(sources, [&](const std::string& source) {
    const bool named = std::ranges::count(call.inputs, source) > 0;
    const bool is_scenario = source.find(".json") != std::string::npos && !eventlog::is_one_log(source);
    return sources.size() > 1 ? is_scenario || !named : is_scenario && !named;
  });
}

void refuse_idle_flags(const Invocation& call) {
  const auto needs = [&](std::string_view name, const std::string& other, const std::string& fix) {
    if (call.has(name) && !call.has(other))
      throw InputError{"", std::string{name}, "does nothing without " + other, fix};
  };
  needs("--update-baseline", "--baseline", "add --baseline FILE");
  needs("--tolerance", "--baseline", "add --baseline FILE");
  needs("--policy-timeout", "--policy-command", "leave it out");
  for (const Option& option : options_of(Group::shared_cluster).options)
    needs(option.name, "--calendar", "add --calendar FILE");
  if (call.has("--calendar") && call.has("--partial"))
    throw InputError{"", "--calendar", "needs all the jobs at once", "leave out --partial"};
  for (const std::string name : {"--policy", "--against", "--baseline", "--policy-command"}) {
    if (call.values(name).size() > 1)
      throw InputError{"", name, "is given twice", "give one; for two policies, write --policy NEW --against OLD"};
  }
  if (!call.has("--merge")) return;
  needs("--baseline", "--update-baseline", "give --baseline when the parts are checked");
  for (const auto& [name, text] : call.fleet_question.flags) {
    if (name != "--merge" && name != "--baseline" && name != "--update-baseline")
      throw InputError{"", name, "does nothing with --merge", "give it when the parts are checked"};
  }
}

/// One that is to be updated may be absent or empty.
policy::Baseline read_baseline(const Invocation& call) {
  const std::string path = call.value("--baseline").value_or("");
  std::error_code error;
  const bool absent = !std::filesystem::exists(path, error) && !error;
  if (call.has("--update-baseline") && (absent || std::filesystem::file_size(path, error) == 0)) return {};
  if (absent) throw InputError{path, "", "there is no such baseline", "add --update-baseline to write it"};
  return policy::read_baseline(scenario::JsonDocument::read(path));
}

planning::CheckOptions check_options(const Invocation& call, library::FleetRequest& request) {
  planning::CheckOptions options = request.check_options();
  call.take_note(request.warnings, {});
  options.changes.refuse_misspelled_keys();
  for (const policy::Rule& rule : options.policy.rules) {
    for (const auto& [key, setting] : rule.conf) refuse_misspelled_key(key, call.value("--policy").value_or(""));
  }
  if (call.has("--baseline") && !call.has("--update-baseline"))
    options.baseline = policy::with_job_names(read_baseline(call), planning::job_of_run);
  if (const auto text = call.value("--tolerance")) {
    const auto share = scenario::JsonDocument::parse(JsonValue{*text}.compact(), "--tolerance", /*lines=*/false);
    options.policy.tolerance = policy::Tolerance::all(policy::read_growth(share.root()));
  }
  if (const auto line = call.value("--policy-command")) options.command = policy::PolicyCommand{*line};
  if (const auto seconds = call.duration("--policy-timeout")) {
    if (*seconds <= 0) throw InputError{"", "--policy-timeout", "is no time at all", "write one such as 30s"};
    options.command->timeout_seconds = std::min(*seconds, kLongestPolicyTimeout);
  }
  return options;
}

results::CheckResult check_inputs(const Invocation& call) {
  library::FleetRequest request{call.options()};
  const planning::CheckOptions options = check_options(call, request);
  const planning::FoundJobs found = request.find(call.inputs);
  call.take_note({}, found.sources);
  results::CheckResult result{.skipped = found.skipped};
  if (options.command) result.policy = "command";  // its line may hold a secret
  if (call.has("--policy")) result.policy = options.policy.name;
  if (options.against) result.against = options.against->name;
  result.runs = planning::check_fleet(found.sources, options, request.fleet);
  request.require_scaled_tables();
  if (call.has("--calendar")) {
    const results::Capacity night = request.share_cluster(call.inputs, options, /*nodes_of_jobs=*/true);
    planning::add_late_jobs(night, options.policy, result.runs);
    call.take_note(night.notes, {});
  }
  call.take_note(request.warnings, request.files());
  return result;
}

}  // namespace

ExitCode answer_layout(const Invocation& call) {
  const input::Input job = call.load_input();
  if (job.log) call.take_note(job.log->run.gaps, {});
  return call.answer({report_of(shared(planning::lay_out(job)))});
}

ExitCode answer_run(const Invocation& call) {
  const Run run = call.load_job().run(call.question);
  if (call.has("--trace")) call.write("--trace", run.trace());
  return call.answer(run);
}

ExitCode answer_import(const Invocation& call) {
  const std::string output = call.value("--output").value_or("/dev/stdout");
  const bool to_file = output != "/dev/stdout";
  if (!to_file && (call.has("--json") || call.has("--csv") || call.has("--html"))) {
    throw InputError{"", "--output", "is missing, and --json, --csv and --html describe the file that was written",
                     "add -o FILE, or leave them out to print the scenario"};
  }
  const input::Input job = call.load_input();
  input::require_workload(job);
  if (call.has("--explain")) {
    if (to_file) throw InputError{"", "--explain", "prints in place of the scenario", "leave out --output"};
    if (call.has("--anonymize"))
      throw InputError{"", "--explain", "prints the names of tables and columns", "leave out --explain or --anonymize"};
    return print_answer(input::explanation(job));
  }
  if (!job.shapes.empty() || job.expect)
    warn(R"(only the job and its own shape are written: copy "shapes" and "expect" yourself)");
  const std::string scenario = call.has("--anonymize") ? input::as_anonymous_scenario(job) : input::as_scenario(job);
  if (!to_file) return print_answer(scenario);
  call.write("--output", scenario);
  return call.answer({report_of(shared(report::ImportResult{job.name, output, job.shape.overrides, job.workload}))});
}

ExitCode answer_compare(const Invocation& call) { return call.answer(call.load_job().compare(call.question)); }

ExitCode answer_recommend(const Invocation& call) { return call.answer(call.load_job().recommend(call.question)); }

ExitCode answer_headroom(const Invocation& call) {
  if (is_fleet(call)) return call.answer(headroom(call.inputs, call.fleet_question));
  return call.answer(call.load_job().headroom(call.question));
}

ExitCode answer_diagnose(const Invocation& call) {
  if (call.inputs.empty() && !call.has("--symptom")) {
    throw InputError{"", "", "`spillway diagnose` needs an input or --symptom",
                     "name a log or a scenario, or paste the error as --symptom and the command as --submit"};
  }
  return call.answer(call.load_job().diagnose(call.question));
}

ExitCode answer_check(const Invocation& call) {
  refuse_idle_flags(call);
  std::optional<OutputFile> baseline_file;
  if (call.has("--update-baseline")) {
    baseline_file.emplace("--baseline", call.value("--baseline").value_or(""));
    read_baseline(call);  // a damaged one is refused before the work
  }
  const auto result = shared(call.has("--merge") ? planning::read_check_parts(call.inputs) : check_inputs(call));
  if (call.has("--partial")) return print_answer(report::json_of(*result).compact() + '\n');
  const auto& runs = result->runs;
  if (runs.empty()) throw InputError{"", "", "the inputs hold no event log or scenario", "check where they lie"};
  call.write("--junit", report::check_junit(*result));
  call.write("--markdown", report::to_markdown(report::document_of(*result, report::Medium::terminal)));
  const auto fleet = summarise_fleet(*result);
  const bool passed = fleet.failed == 0 && fleet.unreadable.empty();
  const ExitCode code = call.answer({report_of(result)}, passed ? ExitCode::answered : ExitCode::violation);
  if (fleet.jobs.empty()) throw InputError{"", "", "no input could be read: " + runs.front().error, ""};
  if (baseline_file) {
    policy::Baseline baseline = read_baseline(call);  // again, so as to keep what another check wrote meanwhile
    policy::update_baseline(baseline, runs, planning::job_of_run);
    baseline_file->write(policy::write_baseline(baseline));
  }
  return code;
}

ExitCode answer_plan(const Invocation& call) {
  if (call.has("--resume") && (!call.has("--partial") || call.has("--merge") || call.inputs.size() > 1))
    throw InputError{"", "--resume", "takes one part, and prints one", "write: spillway plan PART --resume --partial"};
  library::FleetRequest request{call.options()};
  const bool from_parts = call.has("--merge") || call.has("--resume");
  results::FleetPlan part = from_parts ? planning::read_plan_parts(call.inputs) : request.survey(call.inputs);
  if (call.has("--merge")) planning::prepare_step(part, request.fleet);
  if (call.has("--resume")) planning::take_step(part, request.fleet);
  if (call.has("--partial")) return print_answer(planning::write_part(part));
  const Plan finished = request.finish(std::move(part));
  call.take_note({}, finished.files);
  call.write("--policy-out", finished.policy);
  return call.answer(finished);
}

ExitCode answer_capacity(const Invocation& call) {
  const Capacity sized = capacity(call.inputs, call.fleet_question);
  call.take_note({}, sized.files);
  call.write("--calendar-out", sized.calendar);
  return call.answer(sized);
}

ExitCode answer_verify(const Invocation& call) {
  library::FleetRequest request{call.options()};
  auto found = call.has("--merge") ? planning::read_verification_parts(call.inputs) : request.verify(call.inputs);
  if (call.has("--partial")) return print_answer(planning::write_part(found));
  const Verification finished = request.finish(std::move(found));
  return call.answer(finished, finished.broken_promises > 0 ? ExitCode::violation : ExitCode::answered);
}

}  // namespace spillway::cli
