#include "tools/report/verify/verify_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "tools/report/document/fleet_tables.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/svg.h"
#include "tools/report/plan/plan_report.h"

namespace spillway::report {
namespace {

using results::Ending;
using results::Score;
using results::Verification;
using results::VerifiedRun;

std::string spill_text(double bytes) { return format_size(Bytes::checked(bytes)); }
std::string time_text(double seconds) { return format_seconds(seconds); }

struct ShownFigure {
  std::string_view name;
  results::Compared VerifiedRun::* figure;
  std::optional<double> Score::* error;
  std::string (*text)(double);
  Unit unit;
};
constexpr std::array<ShownFigure, 3> kShownFigures{
    {{"memory spill", &VerifiedRun::memory, &Score::memory_error, spill_text, Unit::bytes},
     {"disk spill", &VerifiedRun::disk, &Score::disk_error, spill_text, Unit::bytes},
     {"time", &VerifiedRun::seconds, &Score::time_error, time_text, Unit::number}}};

std::string file_name_of(const std::string& input) { return input.substr(input.rfind('/') + 1); }

void add_inputs(Document& document, const Verification& result, const std::string& method) {
  const std::vector<std::string_view> inputs{result.inputs.begin(), result.inputs.end()};
  std::set<double> starts{result.starts.begin(), result.starts.end()};
  starts.erase(0);
  add_premises(
      document,
      {{"Inputs", fmt::format("{} in {}", counted(std::ssize(result.starts), "log"), some_of(inputs))},
       {"Period", starts.empty() ? "" : format_moment(*starts.begin()) + " to " + format_moment(*starts.rbegin())},
       {"Plan", result.plan},
       {"Method", method}});
}

void add_left_out(Document& document, Medium medium, const Verification& result) {
  Table table{{{"Job", Align::left}, {"Run", Align::left}, {"Why", Align::prose}}};
  for (const results::LeftOutRun& run : result.left_out) {
    if (run.kind == results::LeftOutKind::first && medium == Medium::terminal && !result.runs.empty()) continue;
    table.rows.push_back({run.job, file_name_of(run.input), as_sentence(run.reason)});
  }
  add_fleet_table(document, medium, "Runs that were left out", std::move(table));
}

Lead verify_lead(const Verification& result) {
  if (result.runs.empty()) {
    return {Tone::notice, "NOTHING TO VERIFY", "No job has two runs of the same query: give the logs of more days."};
  }
  const auto repeats = std::ranges::count_if(result.runs, &VerifiedRun::repeat);
  const bool only_repeats = repeats == std::ssize(result.runs);
  const Score score = score_of(result.runs, only_repeats);
  std::vector<std::string> errors;
  for (const ShownFigure& shown : kShownFigures) {
    if (score.*shown.error) errors.push_back(fmt::format("{} on {}", format_share(score.*shown.error), shown.name));
  }
  std::string failures = score.failures == 0 ? "no run failed for lack of memory"
                                             : fmt::format("it called {} of {} safe", score.wrong_safe,
                                                           counted(score.failures, "real failure"));
  if (score.retries_missed > 0)
    failures += fmt::format(", and it did not foresee the lost tasks of {}", counted(score.retries_missed, "run"));
  const std::string runs = counted(only_repeats ? repeats : score.runs - repeats, "run");
  const bool wrong = score.wrong_safe + score.retries_missed > 0;
  return {
      wrong ? Tone::bad : Tone::good, wrong ? "FAILURE MISSED" : "NO FAILURE MISSED",
      fmt::format("On {} {}, Spillway {}; {}.", runs,
                  only_repeats ? "that only repeated an earlier one" : "with new settings or data",
                  errors.empty() ? "had no figures to compare" : fmt::format("was off by {}", fmt::join(errors, ", ")),
                  failures)};
}

Table scores_table(const Verification& result) {
  Table table{{{"", Align::left},
               {"Runs"},
               {"Memory error"},
               {"Disk error"},
               {"Time error"},
               {"Out of range"},
               {"Failures called safe"}}};
  for (const bool repeats : {false, true}) {
    std::vector<VerifiedRun> runs;
    std::ranges::copy_if(result.runs, std::back_inserter(runs), [&](const auto& run) { return run.repeat == repeats; });
    if (runs.empty()) continue;
    const auto add = [&](const Cell& title, const Score& score, bool has_range) {
      table.rows.push_back({title, format_count(score.runs), format_share(score.memory_error),
                            format_share(score.disk_error), format_share(score.time_error),
                            has_range ? format_share(score.out_of_range) : "",
                            fmt::format("{} of {}", score.wrong_safe, score.failures)});
    };
    add({repeats ? "Repeats" : "New settings or data", Tone::strong}, score_of(runs, repeats), true);
    add({"\"The same as last time\"", Tone::muted}, score_of(same_as_last_time(runs), repeats), false);
  }
  return table;
}

/// A wrong verdict is worse than any figure, whose miss is at most 1.
std::pair<double, std::vector<Cell>> worst_miss(const VerifiedRun& run) {
  const Cell verdict = verdict_cell(run.verdict);
  if (run.missed(Ending::failed) || run.missed(Ending::retried)) {
    const Cell real{fmt::format("{}: {}", name_of(run.ending), run.failures.empty() ? "" : run.failures[0]), Tone::bad};
    return {run.ending == Ending::failed ? 4.0 : 3.0, {"outcome", verdict, real, run.failed_stage}};
  }
  if (run.ending != Ending::succeeded) return {};
  if (run.false_alarm() || !run.has_figures) return {2, {"outcome", verdict, "succeeded", run.predicted_cause}};
  const ShownFigure worst =
      std::ranges::max(kShownFigures, {}, [&](const ShownFigure& shown) { return (run.*shown.figure).miss(); });
  const results::Compared& figure = run.*worst.figure;
  return {figure.miss(),
          {std::string{worst.name}, worst.text(figure.predicted), worst.text(figure.observed), figure.stage}};
}

void add_misses(Document& document, Medium medium, const Verification& result) {
  constexpr double kLeastMiss = 0.1;
  std::multimap<double, std::vector<Cell>, std::greater<>> misses;
  for (const VerifiedRun& run : result.runs) {
    auto [miss, row] = worst_miss(run);
    row.insert(row.begin(), {run.job, file_name_of(run.input)});
    if (miss >= kLeastMiss) misses.emplace(miss, std::move(row));
  }
  Table figures{{{"Job", Align::left},
                 {"Run", Align::left},
                 {"Missed", Align::left},
                 {"Predicted"},
                 {"Real"},
                 {"Stage", Align::prose}}};
  Table failures = figures;
  for (auto& [miss, row] : misses) (miss >= 3 ? failures : figures).rows.push_back(std::move(row));
  // These are never cut short.
  add_fleet_table(document, Medium::page, "Called safe, but ran out of memory", std::move(failures));
  add_fleet_table(document, medium, "Misses, the worst first", std::move(figures));
}

Figure predicted_against_real(std::vector<VerifiedRun> runs) {
  std::erase_if(runs, [](const VerifiedRun& run) { return run.ending != Ending::succeeded; });
  constexpr double kSide = 230;
  constexpr double kPanel = kFigureWidth / kShownFigures.size();
  Svg svg{"predicted-real", "Predicted against real spill and time", kSide + 76};
  Box plot{kPanel - kSide - 20, 30, kSide, kSide};
  for (const ShownFigure& shown : kShownFigures) {
    std::set<double> values{shown.unit == Unit::bytes ? (64_MiB).real() : 10};
    for (const VerifiedRun& run : runs) values.insert({(run.*shown.figure).predicted, (run.*shown.figure).observed});
    const double least = *values.upper_bound(0) / 2;
    const Axis real = Axis::logarithmic(shown.unit, least, *values.rbegin() * 2, plot.x, plot.right());
    const Axis predicted = Axis::logarithmic(shown.unit, least, *values.rbegin() * 2, plot.bottom(), plot.y);
    real.draw_below(svg, plot, fmt::format("Real {}{}", shown.name, shown.unit == Unit::number ? " in seconds" : ""));
    predicted.draw_left(svg, plot, "Predicted");
    svg.line({plot.x, plot.bottom()}, {plot.right(), plot.y}, Tone::muted, Stroke::dashed);
    for (const VerifiedRun& run : runs) {
      const results::Compared& figure = run.*shown.figure;
      svg.circle({real(std::max(figure.observed, least)), predicted(std::max(figure.predicted, least))}, 3.5,
                 run.repeat ? Tone::muted : (figure.in_range() ? Tone::execution : Tone::warning), Fill::solid,
                 fmt::format("{}: {} for {}", run.input, shown.text(figure.predicted), shown.text(figure.observed)));
    }
    plot.x += kPanel;
  }
  return {svg.markup(),
          {{Tone::execution, "in its range"}, {Tone::warning, "out of its range"}, {Tone::muted, "a repeat"}},
          "A point on the dashed line was predicted exactly. One on an edge stands for no spill."};
}

}  // namespace

Document verify_document(const Verification& result, Medium medium) {
  Document document{"Predictions against real runs", "", {verify_lead(result)}};
  if (!result.runs.empty()) document.add(scores_table(result));
  if (!result.runs.empty() && medium == Medium::page) document.add(predicted_against_real(result.runs));
  add_misses(document, medium, result);
  add_left_out(document, medium, result);
  add_inputs(document, result,
             "each run is predicted from an earlier one, given its settings and the size of its input");
  return document;
}

Document rollout_document(const Verification& result, Medium medium) {
  std::vector<results::Rollout> jobs = result.rollouts;
  std::ranges::stable_sort(jobs, {}, &results::Rollout::status);
  Table table{{{"Job", Align::left},
               {"Promise", Align::left},
               {"Promised time"},
               {"Real time"},
               {"Promised cost"},
               {"Real cost"},
               {"Why", Align::prose}}};
  for (const results::Rollout& job : jobs) {
    std::string status{name_of(job.status)};
    std::ranges::replace(status, '_', ' ');
    const auto time = [](double seconds) { return format_seconds(results::only_if(seconds > 0, seconds)); };
    const auto cost = [&](double amount) {
      return amount > 0 ? format_number(amount) + (job.priced ? "" : " unit-h") : std::string{kUnknown};
    };
    table.rows.push_back({job.name,
                          {status, job.breaks_promise() ? Tone::bad : (job.adopted() ? Tone::good : Tone::muted)},
                          time(job.promised_seconds),
                          time(job.realised_seconds),
                          cost(job.promised_cost),
                          cost(job.realised_cost),
                          job.reason});
  }
  const auto adopted = std::ranges::count_if(jobs, &results::Rollout::adopted);
  const auto broken = std::ranges::count_if(jobs, &results::Rollout::breaks_promise);
  Lead lead{adopted > 0 ? Tone::good : Tone::notice, adopted > 0 ? "KEPT" : "NOT ADOPTED",
            fmt::format("{} of {} adopted the plan, and {} failed or broke a promise.", adopted,
                        counted(std::ssize(jobs), "job"), broken > 0 ? format_count(broken) : "none")};
  if (broken > 0) lead = {Tone::bad, "BROKEN", lead.text};
  Document document{"The plan against real runs", "", {std::move(lead)}};
  add_fleet_table(document, medium, "Promised against real", std::move(table));
  add_left_out(document, medium, result);
  add_inputs(document, result,
             "real figures are those of the median run, on the plan's size of data, nodes and prices");
  return document;
}

}  // namespace spillway::report
