// The outputs of `verify` that programs read.
#include <algorithm>
#include <cmath>

#include "tools/report/data/csv.h"
#include "tools/report/verify/verify_report.h"
#include "tools/results/shape_result.h"

namespace spillway::report {
namespace {

using results::Compared;
using results::only_if;
using results::Rollout;
using results::VerifiedRun;

constexpr std::array<std::pair<std::string_view, Compared VerifiedRun::*>, 3> kComparedFigures{
    {{"memory_spill_bytes", &VerifiedRun::memory},
     {"disk_spill_bytes", &VerifiedRun::disk},
     {"seconds", &VerifiedRun::seconds}}};

Json score_json(const results::Score& score) {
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

Json scores_json(std::span<const VerifiedRun> runs) {
  const auto both = [](std::span<const VerifiedRun> some, bool repeats) {
    return score_json(score_of(some, repeats))
        .set("same_as_last_time", score_json(score_of(same_as_last_time(some), repeats)));
  };
  std::vector<VerifiedRun> repeats;
  std::ranges::copy_if(runs, std::back_inserter(repeats), &VerifiedRun::repeat);
  return both(runs, false).set("repeats", both(repeats, true));
}

Json verified_run_json(const VerifiedRun& run) {
  Json predicted = Json::object({{"safe", is_safe(run.verdict)},
                                 {"verdict", name_of(run.verdict)},
                                 {"failure", only_if(!run.predicted_failure.empty(), run.predicted_failure)}});
  Json observed = Json::object({{"safe", run.ending == results::Ending::succeeded},
                                {"outcome", name_of(run.ending)},
                                {"failures", json_array(run.failures)},
                                {"failed_stage", only_if(!run.failed_stage.empty(), run.failed_stage)}});
  Json ranges = Json::object();
  for (const auto& [key, member] : kComparedFigures) {
    const Compared& figure = run.*member;
    const auto value = [&](double each) {
      return &figure == &run.seconds ? Json{each} : Json{static_cast<std::int64_t>(each)};
    };
    predicted.set(key, run.has_figures ? value(figure.predicted) : Json{});
    observed.set(key, value(figure.observed));
    ranges.set(key, Json::object({{"low", value(figure.low)},
                                  {"high", value(figure.high)},
                                  {"in_range", figure.in_range()},
                                  {"stage", only_if(!figure.stage.empty(), figure.stage)}}));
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
  return Json::object({{"job", only_if(!run.job.empty(), run.job)},
                       {"input", run.input},
                       {"kind", results::kLeftOutNames.at(static_cast<std::size_t>(run.kind))},
                       {"reason", run.reason}});
}

std::optional<double> unless_zero(double figure) { return only_if(figure > 0, figure); }

Json rolled_out_json(const Rollout& job) {
  const auto figures = [](double seconds, double cost) {
    return seconds > 0 ? Json::object({{"seconds", seconds}, {"cost", unless_zero(cost)}}) : Json{};
  };
  return Json::object({{"name", job.name},
                       {"adopted", job.adopted()},
                       {"status", name_of(job.status)},
                       {"reason", only_if(!job.reason.empty(), job.reason)},
                       {"runs", json_array(job.runs)},
                       {"growth", unless_zero(job.growth)},
                       {"priced", job.priced},
                       {"promised", figures(job.promised_seconds, job.promised_cost)},
                       {"realised", figures(job.realised_seconds, job.realised_cost)}});
}

}  // namespace

Json verify_json(const results::Verification& result) {
  Json jobs = Json::array();
  for (auto first = result.runs.begin(), end = first; first != result.runs.end(); first = end) {
    end = std::find_if(first, result.runs.end(), [&](const VerifiedRun& run) { return run.job != first->job; });
    jobs.push(Json::object({{"name", first->job}}).merge(scores_json({first, end})));
  }
  return json_answer().merge(Json::object({{"summary", scores_json(result.runs)},
                                           {"jobs", jobs},
                                           {"runs", json_array(result.runs, verified_run_json)},
                                           {"left_out", json_array(result.left_out, left_out_json)}}));
}

std::string verify_csv(const results::Verification& result) {
  std::vector<CsvRow> rows{{"job", "input", "from", "scale", "repeat", "verdict", "outcome"}};
  for (const auto& [key, member] : kComparedFigures) {
    for (const std::string side : {"predicted_", "low_", "high_", "observed_"})
      rows.front().emplace_back(side + std::string{key});
  }
  for (const VerifiedRun& run : result.runs) {
    CsvRow& row = rows.emplace_back(CsvRow{run.job, run.input, run.from, run.scale, run.repeat ? "true" : "false",
                                           name_of(run.verdict), name_of(run.ending)});
    for (const auto& [key, member] : kComparedFigures) {
      const Compared& figure = run.*member;
      for (const double each : {figure.predicted, figure.low, figure.high})
        row.emplace_back(only_if(run.has_figures, each));
      row.emplace_back(figure.observed);
    }
  }
  return csv_text(rows);
}

Json rollout_json(const results::Verification& result) {
  return json_answer().merge(Json::object({{"plan", result.plan},
                                           {"jobs", json_array(result.rollouts, rolled_out_json)},
                                           {"left_out", json_array(result.left_out, left_out_json)}}));
}

std::string rollout_csv(const results::Verification& result) {
  std::vector<CsvRow> rows{{"name", "adopted", "status", "runs", "growth", "promised_seconds", "realised_seconds",
                            "promised_cost", "realised_cost", "reason"}};
  for (const Rollout& job : result.rollouts) {
    rows.push_back({job.name, job.adopted() ? "true" : "false", name_of(job.status), static_cast<int>(job.runs.size()),
                    unless_zero(job.growth), unless_zero(job.promised_seconds), unless_zero(job.realised_seconds),
                    unless_zero(job.promised_cost), unless_zero(job.realised_cost), job.reason});
  }
  return csv_text(rows);
}

}  // namespace spillway::report
