#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "tools/report/document/sections.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/chart.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

using results::Compared;
using results::Ending;
using results::Rollout;
using results::Score;
using results::Verification;
using results::VerifiedRun;

std::string spill_text(double bytes) { return format_size(Bytes::checked(bytes)); }
std::string time_text(double seconds) { return format_seconds(seconds); }

struct ShownFigure {
  std::string_view name;
  std::string_view key;
  Compared VerifiedRun::* figure;
  std::optional<double> Score::* error;
  std::string (*text)(double);
  Unit unit;
};
constexpr std::array<ShownFigure, 3> kShownFigures{
    {{"memory spill", "memory_spill_bytes", &VerifiedRun::memory, &Score::memory_error, spill_text, Unit::bytes},
     {"disk spill", "disk_spill_bytes", &VerifiedRun::disk, &Score::disk_error, spill_text, Unit::bytes},
     {"time", "seconds", &VerifiedRun::seconds, &Score::time_error, time_text, Unit::number}}};

std::optional<double> unless_zero(double figure) { return only_if(figure > 0, figure); }
std::string file_name_of(const std::string& input) { return input.substr(input.rfind('/') + 1); }

std::map<std::string, std::vector<VerifiedRun>> runs_by_job(const Verification& result) {
  std::map<std::string, std::vector<VerifiedRun>> jobs;
  for (const VerifiedRun& run : result.runs) jobs[run.job].push_back(run);
  return jobs;
}

/// The score of a guess that each run does what the one before it did.
Score same_as_last_time(std::vector<VerifiedRun> runs, bool repeats) {
  for (VerifiedRun& run : runs) {
    run.verdict = run.last_ending == Ending::succeeded ? Verdict::spills : Verdict::fails;
    for (Compared* each : {&run.memory, &run.disk, &run.seconds}) each->predicted = each->low = each->high = each->last;
  }
  return score_of(runs, repeats);
}

std::vector<Row> verify_premises(const Verification& result) {
  std::set<double> starts{result.starts.begin(), result.starts.end()};
  starts.erase(0);
  return {{"Inputs", counted(std::ssize(result.starts), "log") + " in " + some_of(result.inputs)},
          {"Period", starts.empty() ? "" : format_moment(*starts.begin()) + " to " + format_moment(*starts.rbegin())},
          {"Plan", result.plan},
          {"Method", result.plan.empty()
                         ? "each run is predicted from an earlier one, given its settings and the size of its input"
                         : "real figures are those of the median run, on the plan's size of data, nodes and prices"}};
}

Table left_out_table(const Verification& result, Medium medium) {
  Table table{{left("Job"), left("Run"), prose("Why")}};
  for (const results::LeftOutRun& run : result.left_out) {
    if (run.kind == "first" && medium == Medium::terminal && !result.runs.empty()) continue;
    table.rows.push_back({run.job, file_name_of(run.input), as_sentence(run.reason)});
  }
  return table;
}

Lead verify_lead(const Verification& result) {
  if (result.runs.empty())
    return {Tone::notice, "NOTHING TO VERIFY", "No job has two runs of the same query: give the logs of more days."};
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
  const std::string off = errors.empty() ? "had no figures to compare" : "was off by " + joined(errors, ", ");
  const char* kind = only_repeats ? "that only repeated an earlier one" : "with new settings or data";
  return {wrong ? Tone::bad : Tone::good, wrong ? "FAILURE MISSED" : "NO FAILURE MISSED",
          fmt::format("On {} {}, Spillway {}; {}.", runs, kind, off, failures)};
}

Table empty_scores(const std::string& title) {
  return {{left(title), "Runs", "Memory error", "Disk error", "Time error", "Out of range", "Failures called safe"}};
}

Row score_row(const Cell& title, const Score& score, bool has_range = true) {
  Row row{title, format_count(score.runs)};
  for (const ShownFigure& shown : kShownFigures) row.emplace_back(format_share(score.*shown.error));
  row.emplace_back(has_range ? format_share(score.out_of_range) : "");
  row.emplace_back(fmt::format("{} of {}", score.wrong_safe, score.failures));
  return row;
}

Table scores_table(const Verification& result) {
  Table table = empty_scores("");
  for (const bool repeats : {false, true}) {
    std::vector<VerifiedRun> runs = result.runs;
    std::erase_if(runs, [&](const VerifiedRun& run) { return run.repeat != repeats; });
    if (runs.empty()) continue;
    const Cell title{repeats ? "Repeats" : "New settings or data", Tone::strong};
    table.rows.push_back(score_row(title, score_of(runs, repeats)));
    table.rows.push_back(
        score_row({"\"The same as last time\"", Tone::muted}, same_as_last_time(runs, repeats), false));
  }
  return table;
}

/// A job opens to each of its runs.
Table scores_by_job(const Verification& result) {
  Table table = empty_scores("Job");
  for (const auto& [job, runs] : runs_by_job(result)) {
    Table details{{left("Run"), left("Predicted from"), left("Verdict"), left("Outcome"), "Memory spill", "Real",
                   "Time", "Real"}};
    for (const VerifiedRun& run : runs) {
      details.rows.push_back(
          {file_name_of(run.input), file_name_of(run.from), verdict_cell(run.verdict), std::string{name_of(run.ending)},
           run.has_figures ? spill_text(run.memory.predicted) : kUnknown, spill_text(run.memory.observed),
           run.has_figures ? time_text(run.seconds.predicted) : kUnknown, time_text(run.seconds.observed)});
    }
    table.rows.push_back(score_row(job, score_of(runs, std::ranges::all_of(runs, &VerifiedRun::repeat))));
    table.details.push_back(
        {.blocks = {details, margins_table("Predicted free in its last run", runs.back().margins)}});
  }
  return table;
}

/// A wrong verdict is worse than any figure, whose miss is at most 1.
std::pair<double, Row> worst_miss(const VerifiedRun& run) {
  const Cell verdict = verdict_cell(run.verdict);
  if (run.missed(Ending::failed) || run.missed(Ending::retried)) {
    const Cell real{fmt::format("{}: {}", name_of(run.ending), run.failures.empty() ? "" : run.failures[0]), Tone::bad};
    return {run.ending == Ending::failed ? 4.0 : 3.0, {"outcome", verdict, real, run.failed_stage}};
  }
  if (run.ending != Ending::succeeded) return {};
  if (run.false_alarm() || !run.has_figures) return {2, {"outcome", verdict, "succeeded", run.predicted_cause}};
  const ShownFigure worst =
      std::ranges::max(kShownFigures, {}, [&](const ShownFigure& shown) { return (run.*shown.figure).miss(); });
  const Compared& figure = run.*worst.figure;
  return {figure.miss(),
          {std::string{worst.name}, worst.text(figure.predicted), worst.text(figure.observed), figure.stage}};
}

void add_misses(Document& document, Medium medium, const Verification& result) {
  constexpr double kLeastMiss = 0.1;
  std::multimap<double, Row, std::greater<>> misses;
  for (const VerifiedRun& run : result.runs) {
    auto [miss, row] = worst_miss(run);
    row.insert(row.begin(), {run.job, file_name_of(run.input)});
    if (miss >= kLeastMiss) misses.emplace(miss, std::move(row));
  }
  Table figures{{left("Job"), left("Run"), left("Missed"), "Predicted", "Real", prose("Stage")}};
  Table failures = figures;
  for (auto& [miss, row] : misses) (miss >= 3 ? failures : figures).rows.push_back(std::move(row));
  // These are never cut short.
  document.add_jobs("Called safe, but ran out of memory", std::move(failures), Medium::page);
  document.add_jobs("Misses, the worst first", std::move(figures), medium);
}

Figure predicted_against_real(std::vector<VerifiedRun> runs) {
  std::erase_if(runs, [](const VerifiedRun& run) { return run.ending != Ending::succeeded; });
  constexpr double kSide = 230;
  constexpr double kPanel = kFigureWidth / kShownFigures.size();
  Chart chart{"predicted-real", "Predicted against real spill and time"};
  Box plot{kPanel - kSide - 20, 30, kSide, kSide};
  for (const ShownFigure& shown : kShownFigures) {
    std::set<double> values{shown.unit == Unit::bytes ? (64_MiB).real() : 10};
    for (const VerifiedRun& run : runs) values.insert({(run.*shown.figure).predicted, (run.*shown.figure).observed});
    const double least = *values.upper_bound(0) / 2;
    const double most = *values.rbegin() * 2;
    const std::string real = fmt::format("Real {}{}", shown.name, shown.unit == Unit::number ? " in seconds" : "");
    chart.open_plot(plot, {shown.unit, least, most, real, /*logarithmic=*/true},
                    {shown.unit, least, most, "Predicted", true});
    chart.curve({{least, least}, {most, most}}, Tone::muted, Stroke::dashed);
    for (const VerifiedRun& run : runs) {
      const Compared& figure = run.*shown.figure;
      chart.circle(chart.at({figure.observed, figure.predicted}), 3.5,
                   run.repeat ? Tone::muted : (figure.in_range() ? Tone::execution : Tone::warning),
                   fmt::format("{}: {} for {}", run.input, shown.text(figure.predicted), shown.text(figure.observed)));
    }
    plot.x += kPanel;
  }
  return {chart.markup(),
          {{Tone::execution, "in its range"}, {Tone::warning, "out of its range"}, {Tone::muted, "a repeat"}},
          "A point on the dashed line was predicted exactly. One on an edge stands for no spill."};
}

Document rollout_document(const Verification& result, Medium medium) {
  std::vector<Rollout> jobs = result.rollouts;
  std::ranges::stable_sort(jobs, {}, &Rollout::status);
  Table table{{left("Job"), left("Promise"), "Promised time", "Real time", "Promised cost", "Real cost", prose("Why")}};
  for (const Rollout& job : jobs) {
    std::string status{name_of(job.status)};
    std::ranges::replace(status, '_', ' ');
    const auto time = [](double seconds) { return format_seconds(unless_zero(seconds)); };
    const auto cost = [&](double sum) {
      return sum > 0 ? format_number(sum) + (job.priced ? "" : " unit-h") : kUnknown;
    };
    const Tone tone = job.breaks_promise() ? Tone::bad : (job.adopted() ? Tone::good : Tone::muted);
    table.details.push_back({.blocks = {Bullets{mapped(job.runs, [](auto& run) { return "Judged by " + run; })}}});
    table.rows.push_back({job.name, Cell{status, tone}, time(job.promised_seconds), time(job.realised_seconds),
                          cost(job.promised_cost), cost(job.realised_cost), job.reason});
  }
  const auto adopted = std::ranges::count_if(jobs, &Rollout::adopted);
  const auto broken = std::ranges::count_if(jobs, &Rollout::breaks_promise);
  Lead lead{adopted > 0 ? Tone::good : Tone::notice, adopted > 0 ? "KEPT" : "NOT ADOPTED",
            fmt::format("{} of {} adopted the plan, and {} failed or broke a promise.", adopted,
                        counted(std::ssize(jobs), "job"), broken > 0 ? format_count(broken) : "none")};
  if (broken > 0) lead = {Tone::bad, "BROKEN", lead.text};
  Document document{"The plan against real runs", "", {std::move(lead)}};
  add_premises(document, verify_premises(result));
  document.add_jobs("Promised against real", std::move(table), medium);
  document.add_jobs("Runs that were left out", left_out_table(result, medium), medium);
  return document;
}

Json score_json(const Score& score) {
  return Json::object({{"runs", score.runs},
                       {"memory_error", score.memory_error},
                       {"disk_error", score.disk_error},
                       {"time_error", score.time_error},
                       {"out_of_range", score.out_of_range},
                       {"time_out_of_range", score.time_out_of_range},
                       {"range_width", score.range_width},
                       {"wrong_side", score.wrong_side},
                       {"hedged", score.hedged},
                       {"failures", score.failures},
                       {"wrong_safe", score.wrong_safe},
                       {"retries_missed", score.retries_missed},
                       {"false_alarms", score.false_alarms}});
}

Json scores_json(std::vector<VerifiedRun> runs) {
  const auto with_guess = [&](bool repeats) -> Json {
    return score_json(score_of(runs, repeats)).set("same_as_last_time", score_json(same_as_last_time(runs, repeats)));
  };
  Json all = with_guess(false);
  std::erase_if(runs, [](const VerifiedRun& run) { return !run.repeat; });
  return all.set("repeats", with_guess(true));
}

Json verified_run_json(const VerifiedRun& run) {
  Json predicted = Json::object({{"safe", is_safe(run.verdict)},
                                 {"verdict", name_of(run.verdict)},
                                 {"failure", text_or_null(run.predicted_failure)}});
  Json observed = Json::object({{"safe", run.ending == Ending::succeeded},
                                {"outcome", name_of(run.ending)},
                                {"failures", json_array(run.failures)},
                                {"failed_stage", text_or_null(run.failed_stage)}});
  Json ranges = Json::object();
  for (const ShownFigure& shown : kShownFigures) {
    const Compared& figure = run.*shown.figure;
    const auto value = [&](double each) { return shown.unit == Unit::bytes ? Json{Bytes::checked(each)} : Json{each}; };
    predicted.set(shown.key, run.has_figures ? value(figure.predicted) : Json{});
    observed.set(shown.key, value(figure.observed));
    ranges.set(shown.key, Json::object({{"low", value(figure.low)},
                                        {"high", value(figure.high)},
                                        {"in_range", figure.in_range()},
                                        {"stage", text_or_null(figure.stage)}}));
  }
  return Json::object({{"job", run.job},
                       {"input", run.input},
                       {"from", run.from},
                       {"scale", run.scale},
                       {"repeat", run.repeat},
                       {"predicted", predicted},
                       {"observed", observed},
                       {"ranges", run.has_figures ? ranges : Json{}}});
}

Json left_out_json(const results::LeftOutRun& run) {
  return Json::object(
      {{"job", text_or_null(run.job)}, {"input", run.input}, {"kind", run.kind}, {"reason", run.reason}});
}

Json rolled_out_json(const Rollout& job) {
  const auto figures = [](double seconds, double cost) {
    return seconds > 0 ? Json::object({{"seconds", seconds}, {"cost", unless_zero(cost)}}) : Json{};
  };
  return Json::object({{"name", job.name},
                       {"adopted", job.adopted()},
                       {"status", name_of(job.status)},
                       {"reason", text_or_null(job.reason)},
                       {"runs", json_array(job.runs)},
                       {"growth", unless_zero(job.growth)},
                       {"priced", job.priced},
                       {"promised", figures(job.promised_seconds, job.promised_cost)},
                       {"realised", figures(job.realised_seconds, job.realised_cost)}});
}

}  // namespace

Document document_of(const Verification& result, Medium medium) {
  if (!result.plan.empty()) return rollout_document(result, medium);
  Document document{"Predictions against real runs", "", {verify_lead(result), scores_table(result)}};
  if (!result.runs.empty() && medium == Medium::page) document.add(predicted_against_real(result.runs));
  add_premises(document, verify_premises(result));
  add_misses(document, medium, result);
  if (medium == Medium::page) document.add_jobs("The errors of each job", scores_by_job(result), medium);
  document.add_jobs("Runs that were left out", left_out_table(result, medium), medium);
  return document;
}

Json json_of(const Verification& result) {
  Json answer = json_answer({{"plan", result.plan}, {"jobs", json_array(result.rollouts, rolled_out_json)}});
  if (result.plan.empty()) {
    Json jobs = Json::array();
    for (const auto& [job, runs] : runs_by_job(result))
      jobs.push(Json::object({{"name", job}}).merge(scores_json(runs)));
    answer = json_answer({{"summary", scores_json(result.runs)}, {"jobs", jobs}});
    answer.set("runs", json_array(result.runs, verified_run_json));
  }
  return answer.set("left_out", json_array(result.left_out, left_out_json));
}

std::string csv_of(const Verification& result) {
  if (!result.plan.empty()) {
    const auto row = [](const Rollout& job) -> Json { return rolled_out_json(job).set("runs", std::ssize(job.runs)); };
    return csv_text({"name", "adopted", "status", "runs", "growth", "promised/seconds", "realised/seconds",
                     "promised/cost", "realised/cost", "reason"},
                    mapped(result.rollouts, row));
  }
  CsvColumns columns{
      "job", "input", "from", "scale", "repeat", "predicted/verdict as verdict", "observed/outcome as outcome"};
  for (const ShownFigure& shown : kShownFigures) {
    for (const char* column :
         {"predicted/{0}", "ranges/{0}/low as low_{0}", "ranges/{0}/high as high_{0}", "observed/{0}"})
      columns.push_back(fmt::format(fmt::runtime(column), shown.key));
  }
  return csv_text(columns, mapped(result.runs, verified_run_json));
}

}  // namespace spillway::report
