#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "model/config/settings_catalog.h"
#include "model/config/units.h"
#include "tools/cli/invocation.h"
#include "tools/library/capacity.h"
#include "tools/library/renderer.h"
#include "tools/library/request.h"
#include "tools/planning/check/check.h"
#include "tools/planning/check/find_jobs.h"
#include "tools/planning/check/merge_checks.h"
#include "tools/report/commands/reports.h"
#include "tools/report/render/render.h"

namespace spillway::cli {
namespace {

constexpr double kLongestPolicyTimeout = 86'400;

std::vector<Option> check_own_options() {
  using enum OptionKind;
  return {{"--policy", input_file, "FILE", "settings, rules, expectations and waivers for every job"},
          {"--against", input_file, "FILE", "another policy to show beside it; only --policy decides the exit code"},
          {"--policy-command", value, "COMMAND", "a program that reads a job's facts and prints settings, as JSON"},
          {"--policy-timeout", value, "DURATION", "how long it may take for one job (default: 30s)"},
          {"--baseline", input_file, "FILE", "also fail a job that has become worse than this file says"},
          {"--update-baseline", flag, "", "write this run's figures into that file instead"},
          {"--tolerance", value, "SHARE", "how far spill, time and cost may grow (default: the policy's, or 10%)"},
          {"--junit", output_file, "FILE", "also write JUnit XML"},
          {"--markdown", output_file, "FILE", "also write Markdown, for a pull request"},
          {"--partial", flag, "", "print JSON for --merge, and exit with 0 whatever the inputs hold"},
          {"--merge", flag, "", "the inputs are JSON results of parts of a fleet: report them as one"}};
}

void refuse_idle_check_flags(const Arguments& arguments) {
  const auto needs = [&](const std::string& flag, const std::string& other, const std::string& fix) {
    if (arguments.has(flag) && !arguments.has(other)) throw InputError{"", flag, "does nothing without " + other, fix};
  };
  needs("--update-baseline", "--baseline", "add --baseline FILE");
  needs("--tolerance", "--baseline", "add --baseline FILE");
  needs("--policy-timeout", "--policy-command", "leave it out");
  for (const Option& option : shared_cluster_options())
    needs(std::string{option.name}, "--calendar", "add --calendar FILE");
  if (arguments.has("--calendar") && arguments.has("--partial")) {
    throw InputError{"", "--calendar", "needs all the jobs at once", "leave out --partial"};
  }
  for (const std::string flag : {"--policy", "--against", "--baseline", "--policy-command"}) {
    if (arguments.values(flag).size() < 2) continue;
    throw InputError{"", flag, "is given twice",
                     "give one; for two policies side by side, write --policy NEW --against OLD"};
  }
  if (!arguments.has("--merge")) return;
  needs("--baseline", "--update-baseline", "give --baseline when the parts are checked");
  constexpr auto kOutputFlags = std::to_array<std::string_view>(
      {"--merge", "--json", "--csv", "--html", "--junit", "--markdown", "--baseline", "--update-baseline"});
  for (const auto& [flag, values] : arguments.given) {
    if (std::ranges::count(kOutputFlags, flag) > 0) continue;
    throw InputError{"", flag, "does nothing with --merge", "give it when the parts are checked"};
  }
}

std::optional<policy::Policy> named_policy(const Invocation& invocation, std::string_view flag) {
  const auto path = invocation.arguments().value(flag);
  if (!path) return std::nullopt;
  auto policy =
      policy::read_policy(scenario::JsonDocument::read(*path), std::filesystem::path{*path}.filename().string());
  for (const auto& warning : policy.warnings) invocation.console().warn(warning);
  return policy;
}

std::optional<policy::Baseline> named_baseline(const Arguments& arguments) {
  const auto path = arguments.value("--baseline");
  if (!path) return std::nullopt;
  std::error_code error;
  const bool absent = !std::filesystem::exists(*path, error) && !error;
  if (arguments.has("--update-baseline") && (absent || std::filesystem::file_size(*path, error) == 0)) {
    return policy::Baseline{};
  }
  if (absent) throw InputError{*path, "", "there is no such baseline", "add --update-baseline to write it"};
  return policy::read_baseline(scenario::JsonDocument::read(*path));
}

planning::CheckOptions check_options(const Invocation& invocation, const library::Request& request) {
  const Arguments& arguments = invocation.arguments();
  planning::CheckOptions options{.policy = named_policy(invocation, "--policy").value_or(policy::Policy{}),
                                 .against = named_policy(invocation, "--against"),
                                 .changes = request.changes(),
                                 .simulation = request.simulation()};
  options.changes.refuse_misspelled_keys();
  for (const policy::Rule& rule : options.policy.rules) {
    for (const auto& [key, value] : rule.conf) refuse_misspelled_key(key, arguments.value("--policy").value_or(""));
  }
  if (auto baseline = arguments.has("--update-baseline") ? std::nullopt : named_baseline(arguments)) {
    options.baseline = policy::with_job_names(std::move(*baseline), planning::job_of_run);
  }
  if (const auto text = arguments.value("--tolerance")) {
    const auto value = scenario::JsonDocument::parse(JsonValue{*text}.compact(), "--tolerance", /*lines=*/false);
    options.policy.tolerance = policy::Tolerance::all(policy::read_growth(value.root()));
  }
  if (const auto line = arguments.value("--policy-command")) {
    policy::PolicyCommand command{*line};
    if (const auto text = arguments.value("--policy-timeout")) {
      command.timeout_seconds = std::min(parse_duration(*text, "--policy-timeout"), kLongestPolicyTimeout);
      if (command.timeout_seconds <= 0)
        throw InputError{"", "--policy-timeout", "is no time at all", "write one such as 30s"};
    }
    options.command = std::move(command);
  }
  return options;
}

/// Adds the violations of the jobs that are late when all share one cluster.
void check_night(const Invocation& invocation, const planning::CheckOptions& options, results::CheckResult& result) {
  Options question = invocation.fleet_question();
  std::erase_if(question.flags, [](const auto& flag) {
    return std::ranges::count(check_own_options(), flag.first, &Option::name) > 0;
  });
  for (const auto& warning : library::hold_to_calendar(invocation.arguments().inputs, question, options, result.runs)) {
    invocation.console().warn(warning);
  }
}

results::CheckResult check_inputs(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments();
  const library::Request request{invocation.fleet_question()};
  const planning::CheckOptions options = check_options(invocation, request);
  invocation.console().progress("Looking for jobs");
  const eventlog::ReadOptions reading = library::read_options(arguments);
  auto found = planning::find_jobs(arguments.inputs, reading);
  if (!arguments.has("--partial")) planning::refuse_empty_folders(found);
  for (const auto& source : found.sources) invocation.protect(source);

  std::mutex mutex;
  std::vector<std::filesystem::path> also_read;
  std::set<std::string> tables;
  const auto load = [&](const std::string& source) {
    input::Input job = input::load_input({&source, 1}, options.changes, reading);
    const std::lock_guard lock{mutex};
    std::ranges::copy_if(job.files, std::back_inserter(also_read), [&](const auto& file) { return file != source; });
    tables.merge(tables_read(job.workload));
    return job;
  };
  results::CheckResult result{.skipped = std::move(found.skipped)};
  if (options.command) result.policy = "command";  // its line may hold a secret
  if (arguments.has("--policy")) result.policy = options.policy.name;
  if (options.against) result.against = options.against->name;
  result.runs = planning::check_fleet(found.sources, load, options, request.progress());
  if (!arguments.has("--partial")) require_tables(options.simulation.table_scales, tables);
  for (const auto& file : also_read) invocation.protect(file);
  if (arguments.has("--calendar")) check_night(invocation, options, result);
  return result;
}

ExitCode answer_check(Invocation& invocation) {
  const Arguments& arguments = invocation.arguments();
  refuse_idle_check_flags(arguments);
  std::optional<OutputFile> baseline_file;
  if (arguments.has("--update-baseline")) {
    baseline_file.emplace("--baseline", arguments.value("--baseline").value_or(""));
    named_baseline(arguments);  // a damaged one is refused before the work
  }

  const auto shared = std::make_shared<results::CheckResult>(
      arguments.has("--merge") ? planning::merge_checks(arguments.inputs) : check_inputs(invocation));
  const results::CheckResult& result = *shared;
  if (arguments.has("--partial")) {
    invocation.console().print(report::check_json(result).compact() + '\n');
    return ExitCode::answered;
  }
  if (result.runs.empty()) throw InputError{"", "", "the inputs hold no event log or scenario", "check where they lie"};

  if (arguments.has("--junit")) invocation.write("--junit", report::check_junit(result));
  if (arguments.has("--markdown")) {
    invocation.write("--markdown", report::to_markdown(report::check_document(result, report::Medium::terminal)));
  }
  invocation.answer({library::report_of(shared, report::check_document, report::check_json, report::check_csv)});

  const auto fleet = summarise_fleet(result);
  if (fleet.jobs.empty())
    throw InputError{"", "", "no input could be read: " + result.runs.front().error.value_or(""), ""};
  if (baseline_file) {
    // Read again, so as to keep what another check wrote meanwhile.
    policy::Baseline baseline = named_baseline(arguments).value_or(policy::Baseline{});
    policy::update_baseline(baseline, result.runs, planning::job_of_run);
    baseline_file->write(policy::write_baseline(baseline));
  }
  return fleet.failed == 0 && fleet.unreadable.empty() ? ExitCode::answered : ExitCode::violation;
}

}  // namespace

Command check_command() {
  Command command{.name = "check",
                  .question = "Do these jobs, or folders of them, hold up under this policy?",
                  .inputs = "INPUT...",
                  .examples = {"spillway check logs/ --policy policy.json --junit report.xml",
                               "spillway check logs/ --policy proposed.json --against present.json",
                               "spillway check logs/ --policy policy.json --baseline baseline.json --update-baseline"},
                  .options = check_own_options(),
                  .run = answer_check};
  std::ranges::copy(shared_cluster_options(), std::back_inserter(command.options));
  return command;
}

}  // namespace spillway::cli
