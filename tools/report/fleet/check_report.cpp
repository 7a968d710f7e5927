#include <algorithm>

#include "tools/report/document/sections.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

using results::CheckedJob;
using results::CheckedRun;
using results::CheckResult;
using results::Figures;
using results::FleetSummary;
using results::Outcome;

double as_number(Bytes size) { return size.real(); }
double as_number(double number) { return number; }

const char* status_name(bool failed) { return failed ? "failed" : "passed"; }
Cell status_cell(bool failed) { return {status_name(failed), failed ? Tone::bad : Tone::good}; }

/// What happens and what to change, and then the rules that this breaks.
std::string what_broke(const Outcome& outcome, bool with_cause = false) {
  std::vector<std::string> sentences;
  const auto is_about_spill = [](auto& each) { return each.rule.ends_with("spill") || each.rule.ends_with("verdict"); };
  if (outcome.failure) {
    const FailureWords& words = words_for(*outcome.failure);
    sentences.push_back(as_sentence(fmt::format("{}; {}", words.what, words.remedy)));
  } else if (outcome.figures.verdict == Verdict::spills && std::ranges::any_of(outcome.violations, is_about_spill)) {
    sentences.push_back(fmt::format("It spills {} to disk; give each task more memory or less data.",
                                    format_size(outcome.figures.disk_spill)));
  }
  for (const auto& violation : outcome.violations) {
    sentences.push_back(violation.rule == results::kPolicyRule ? "policy: it could not be applied."
                                                               : describe_violation(violation) + ".");
  }
  if (with_cause && !outcome.cause.empty()) sentences.push_back(as_sentence("cause: " + outcome.cause));
  return joined(sentences, " ");
}

/// Why a job spills or fails, and what it was checked with.
Bullets background(const CheckedRun& run) {
  Bullets facts;
  if (!run.outcome.cause.empty()) facts.items.push_back(as_sentence("cause: " + run.outcome.cause));
  if (!run.outcome.conf.empty()) facts.items.push_back("Settings: " + describe_changes(run.outcome.conf) + ".");
  facts.items.push_back("Input: " + run.input);
  return facts;
}

Lead check_lead(const FleetSummary& fleet) {
  const auto jobs = std::ssize(fleet.jobs);
  const auto count = fleet.failed > 0 ? fleet.failed : jobs;
  std::string text = fmt::format("{} of {} {}", count, counted(jobs, "job"), status_name(fleet.failed > 0));
  if (const auto unread = std::ssize(fleet.unreadable))
    text += ", and " + counted(unread, "input") + " could not be read";
  const bool passed = fleet.failed == 0 && fleet.unreadable.empty();
  return {passed ? Tone::good : Tone::bad, passed ? "PASSED" : "FAILED", text + "."};
}

void add_broken(Document& document, const FleetSummary& fleet, Medium medium) {
  Table table{{left("Job"), prose("What happens, and what to change")}};
  Table causes{{left("Job"), prose("Why")}};
  for (const CheckedJob& job : fleet.jobs) {
    const CheckedRun& run = *job.worst;
    if (!run.outcome.failed()) continue;
    table.rows.push_back({run.job, what_broke(run.outcome)});
    table.details.push_back({.blocks = {background(run)}});
    if (medium == Medium::terminal) causes.rows.push_back({run.job, joined(background(run).items, " ")});
  }
  document.add_jobs("What broke", table, medium);
  document.add_jobs("Causes", causes, medium);
}

// Without `two_sides` the jobs were checked on their own settings, and the columns of the other side stay empty.
Table fleet_totals(const CheckResult& result, const FleetSummary& fleet, bool two_sides) {
  Table table{{left(""), result.against.value_or("Own settings"), result.policy.value_or("As checked"), "Change"}};
  const auto row = [&](const char* label, auto figure, const auto& format) {
    const Cell change = change_cell(as_number(*(fleet.before.*figure)), as_number(*(fleet.after.*figure)));
    table.rows.push_back(
        {label, two_sides ? format(fleet.before.*figure) : "", format(fleet.after.*figure), two_sides ? change : ""});
  };
  row(fleet.after.cost ? "Cost" : "Cost in unit-hours", fleet.after.cost ? &Figures::cost : &Figures::unit_hours,
      format_number);
  row("GiB-hours", &Figures::gib_hours, format_number);
  row("Run time", &Figures::seconds, format_seconds);
  row("Disk spill", &Figures::disk_spill, format_size);
  row("Memory spill", &Figures::memory_spill, format_size);
  return table;
}

/// Those that fail come first, and then those that get dearer by the most.
Table checked_jobs(const CheckResult& result, std::vector<CheckedJob> jobs, bool two_sides) {
  constexpr int kPolicyNameColumns = 20;
  std::ranges::stable_sort(jobs, std::greater{}, [](const CheckedJob& job) {
    const auto cost = [](const Outcome& side) { return side.figures.unit_hours.value_or(0); };
    return std::pair{job.worst->outcome.failed(), cost(job.worst->outcome) - cost(job.worst->before)};
  });
  const std::string second = result.against ? result.policy.value_or("After") : two_sides ? "After" : "Verdict";
  Table table{{left("Job"), "Worst of", left(shorten(result.against.value_or("Before"), kPolicyNameColumns)),
               left("Result"), "Disk spill", left(shorten(second, kPolicyNameColumns)), left("Result"), "Disk spill",
               "Time", "Cost"}};
  for (const CheckedJob& job : jobs) {
    const Figures& before = job.worst->before.figures;
    const Figures& after = job.worst->outcome.figures;
    const auto spill = [](const auto& side) { return format_size(only_if(side.comparable(), side.disk_spill)); };
    const auto change = [&](std::optional<double> old, std::optional<double> now) {
      return before.comparable() && after.comparable() && old && now ? change_cell(*old, *now)
                                                                     : Cell{kUnknown, Tone::muted};
    };
    Cell cost = change(before.unit_hours, after.unit_hours);
    if (after.cost && after.comparable()) {
      cost = {format_number(only_if(before.comparable(), before.cost)) + " to " + format_number(after.cost),
              change(before.cost, after.cost).tone};
    }
    const auto if_two = [&](const Cell& cell) { return two_sides ? cell : Cell{}; };
    table.rows.push_back({job.worst->job, job.runs > 1 ? format_count(job.runs) : "",
                          if_two(verdict_cell(before.verdict)),
                          result.against ? status_cell(job.failed_before) : Cell{}, if_two(spill(before)),
                          verdict_cell(after.verdict), status_cell(job.worst->outcome.failed()), spill(after),
                          if_two(change(before.seconds, after.seconds)), if_two(cost)});
    table.details.push_back({.blocks = {background(*job.worst)}});
  }
  return table;
}

void add_waivers_and_notes(Document& document, const CheckResult& result, const FleetSummary& fleet, Medium medium) {
  std::map<std::pair<std::string, std::string>, Row> waivers;
  JobsByNote notes;
  for (const auto& run : result.runs) {
    for (const auto& [violation, reason] : run.outcome.waived)
      waivers.try_emplace({run.job, violation.rule},
                          Row{run.job, describe_violation(violation) + ". " + as_sentence(reason)});
    for (const auto& warning : run.warnings) notes[as_sentence(warning)].push_back(run.input);
  }
  for (const auto& [worst, runs, failed_before] : fleet.jobs) {
    if (worst->missing_from_baseline) notes["Not in the baseline, so not compared with it"].push_back(worst->job);
  }
  if (!result.skipped.empty()) notes["Skipped, as neither log nor scenario"] = result.skipped;
  const auto rows = mapped(waivers, [](const auto& waiver) { return waiver.second; });
  document.add_jobs("Waived", Table{{left("Job"), prose("Violation and reason")}, rows}, medium);
  document.add_jobs("Notes", notes_on(notes), medium);
}

Json figures_json(const Figures& figures) {
  Json json = Json::object();
  results::for_each_figure([&](auto key, auto member) { json.set(key, figures.*member); });
  return json;
}

Json outcome_json(const Outcome& outcome) {
  const auto waived_json = [](auto& one) -> Json { return violation_json(one.violation).set("reason", one.reason); };
  Json json = Json::object({{"violations", json_array(outcome.violations, violation_json)},
                            {"waived", json_array(outcome.waived, waived_json)},
                            {"verdict", name_of(outcome.figures.verdict)},
                            {"failure", outcome.failure ? Json{name_of(*outcome.failure)} : Json{}},
                            {"cause", text_or_null(outcome.cause)}});
  return json.merge(figures_json(outcome.figures)).set("conf", json_object(outcome.conf));
}

Json checked_run_json(const CheckedRun& run, bool two_policies) {
  const bool read = run.error.empty();
  Json json = Json::object({{"input", run.input},
                            {"job", only_if(read, run.job)},
                            {"status", read ? status_name(run.outcome.failed()) : "unreadable"},
                            {"error", text_or_null(run.error)}});
  json.merge(outcome_json(run.outcome)).set("verdict", only_if(read, name_of(run.outcome.figures.verdict)));
  Json before = Json::object({{"status", only_if(two_policies, std::string{status_name(run.before.failed())})}});
  json.set("before", only_if(read, before.merge(outcome_json(run.before)))).set("part_of_a_run", run.part_of_a_run);
  return json.set("missing_from_baseline", run.missing_from_baseline).set("warnings", json_array(run.warnings));
}

Json checked_job_json(const CheckedJob& job) {
  const CheckedRun& run = *job.worst;
  return Json::object({{"job", run.job},
                       {"status", status_name(run.outcome.failed())},
                       {"runs", job.runs},
                       {"worst_input", run.input}});
}

std::string rule_names(const Outcome& outcome) {
  return joined(mapped(outcome.violations, [](const results::Violation& violation) { return violation.rule; }), " ");
}

}  // namespace

Document document_of(const CheckResult& result, Medium medium) {
  const FleetSummary fleet = summarise_fleet(result);
  const std::string of = counted(std::ssize(fleet.jobs), "job") + " from " + counted(std::ssize(result.runs), "input");
  Document document{result.policy ? "Policy " + *result.policy : "Check",
                    result.against ? of + ", against policy " + *result.against : of};
  document.add(check_lead(fleet));
  add_broken(document, fleet, medium);
  const auto error_of = [](const CheckedRun* run) { return run->error; };
  document.add_jobs("Inputs that could not be read", mapped(fleet.unreadable, error_of), medium);
  const auto differs = [](const CheckedRun& run) { return run.before.figures != run.outcome.figures; };
  const bool two_sides = result.policy || result.against || std::ranges::any_of(result.runs, differs);
  const std::string some = " of " + counted(fleet.compared, "job") + ", without those that fail or have no verdict";
  const std::string total = fleet.compared < std::ssize(fleet.jobs) ? "Total" + some : "Total";
  if (fleet.compared > 0) document.add(total, fleet_totals(result, fleet, two_sides));
  document.add_jobs("Jobs", checked_jobs(result, fleet.jobs, two_sides), medium);
  add_waivers_and_notes(document, result, fleet, medium);
  return document;
}

Json json_of(const CheckResult& result) {
  const auto fleet = summarise_fleet(result);
  const Json summary = Json::object({{"passed", std::ssize(fleet.jobs) - fleet.failed},
                                     {"failed", fleet.failed},
                                     {"unreadable", std::ssize(fleet.unreadable)},
                                     {"compared", fleet.compared},
                                     {"before", only_if(fleet.compared > 0, figures_json(fleet.before))},
                                     {"after", only_if(fleet.compared > 0, figures_json(fleet.after))}});
  const auto run_json = [&](const CheckedRun& run) { return checked_run_json(run, result.against.has_value()); };
  return json_answer({{"policy", result.policy}, {"against", result.against}, {"summary", summary}})
      .set("jobs", json_array(fleet.jobs, checked_job_json))
      .set("skipped", json_array(result.skipped))
      .set("results", json_array(result.runs, run_json));
}

std::string csv_of(const CheckResult& result) {
  CsvColumns columns{"input", "job", "status", "violations", "detail", "before/status"};
  for (const std::string side : {"", "before/"}) {
    for (const char* key :
         {"verdict", "failure", "memory_spill_bytes", "disk_spill_bytes", "seconds", "gib_hours", "cost"})
      columns.push_back(side + key);
  }
  columns.insert(columns.end(), {"unit_hours", "before/unit_hours"});
  const auto row = [&](const CheckedRun& run) -> Json {
    return checked_run_json(run, result.against.has_value())
        .set("violations", rule_names(run.outcome))
        .set("detail", run.error + what_broke(run.outcome, /*with_cause=*/true));
  };
  return csv_text(columns, mapped(result.runs, row));
}

std::string check_junit(const CheckResult& result) {
  const auto fleet = summarise_fleet(result);
  std::string cases;
  const auto add_case = [&](const std::string& name, const std::string& body) {
    constexpr auto kCase = R"(    <testcase classname="spillway.check" name="{}" time="0">{}</testcase>)";
    cases += fmt::format(kCase, escape_markup(name), body) + '\n';
  };
  for (const auto& [run, runs, failed_before] : fleet.jobs) {
    std::string body;
    for (const auto& [violation, reason] : run->outcome.waived)
      body += escape_markup(fmt::format("Waived {} ({})", describe_violation(violation), reason)) + '\n';
    if (!body.empty()) body = fmt::format("<system-out>{}</system-out>", body);
    if (run->outcome.failed()) {
      body = fmt::format(R"(<failure type="{0}" message="{1}">{2}: {1}</failure>{3})",
                         escape_markup(rule_names(run->outcome)),
                         escape_markup(what_broke(run->outcome, /*with_cause=*/true)), escape_markup(run->input), body);
    }
    add_case(run->job, body);
  }
  for (const CheckedRun* run : fleet.unreadable)
    add_case(run->input, R"(<error type="unreadable" message=")" + escape_markup(run->error) + "\"/>");
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites {0}>
  <testsuite name="{1}" {0} skipped="0" time="0">
{2}  </testsuite>
</testsuites>
)",
                     fmt::format(R"(tests="{}" failures="{}" errors="{}")", fleet.jobs.size() + fleet.unreadable.size(),
                                 fleet.failed, fleet.unreadable.size()),
                     escape_markup(result.policy.value_or("spillway check")), cases);
}

}  // namespace spillway::report
