#include <algorithm>
#include <cmath>

#include "model/config/effective_cluster.h"
#include "tools/planning/commands.h"
#include "tools/planning/fleet/history.h"
#include "tools/planning/scale_scan.h"

namespace spillway::planning {
namespace {

constexpr double kDefaultGrowthSearched = 100;
/// The budget is that of so many trials on today's data, within bounds.
constexpr double kHeadroomTrials = 140;
constexpr double kLeastHeadroomWork = 5e7;
constexpr double kMostHeadroomWork = 4e8;
constexpr double kWorkWithMaxScale = 10;

bool spills_and_finishes(const Prediction& prediction) {
  return results::finishes(prediction) && prediction.spill.memory.median > 0_B;
}
bool fails_outright(const Prediction& prediction) { return prediction.verdict == Verdict::fails; }
bool may_fail(const Prediction& prediction) { return prediction.failure.has_value(); }
bool has_no_verdict(const Prediction& prediction) { return prediction.verdict == Verdict::inconclusive; }

}  // namespace

results::Headroom find_headroom(const input::Input& input, std::optional<double> max_scale, SimulationOptions options,
                                const ReportProgress& progress) {
  results::Headroom headroom{input.name,
                             effective_cluster(input.shape),
                             input.shape.overrides,
                             {options.scale, simulate(input.workload, input.shape, options)}};
  const Prediction& today = headroom.today.prediction;
  if (!results::has_figures(today)) {
    headroom.reason = today.failure ? today.failure->message : today.reason;
    if (today.failure) headroom.at_risk = headroom.fails = results::ScaledPrediction{0, today};
    return headroom;
  }
  const double usual = std::clamp(kHeadroomTrials * work_of_one_trial(today), kLeastHeadroomWork, kMostHeadroomWork);
  const double budget = std::min(max_scale ? kWorkWithMaxScale * usual : usual, options.max_work);
  const double largest = max_scale.value_or(options.scale * kDefaultGrowthSearched);
  ScaleScan scan{input.workload, input.shape, std::move(options), today, budget, progress};
  scan.walk_down();
  const bool whole_walk = scan.walk_up(largest, fails_outright, max_scale.has_value());
  for (const auto& [scale, prediction] : scan.seen()) {
    if (!has_no_verdict(prediction)) headroom.steps.push_back({scale, prediction});
  }

  // Safety has the first claim on the budget. A later search may come upon a lower edge, so all are read at the end.
  for (const auto holds : {has_no_verdict, may_fail, spills_and_finishes, fails_outright}) scan.narrow(holds);
  scan.search(may_fail);
  const bool cut_short = scan.cut_short();
  scan.search(fails_outright);
  const auto edge = [&](ScaleScan::Condition holds) -> std::optional<results::ScaledPrediction> {
    const auto scale = scan.narrow(holds);
    if (!scale) return std::nullopt;
    return results::ScaledPrediction{*scale, scan.seen().at(*scale)};
  };
  headroom.spills = edge(spills_and_finishes);
  headroom.fails = edge(fails_outright);
  headroom.at_risk = edge(may_fail);
  headroom.inconclusive = edge(has_no_verdict);
  headroom.safe_up_to = scan.safe_up_to();
  if (cut_short) {
    headroom.reason =
        "the search reached its limit on work, so it left gaps of more than 1%; --max-scale raises the limit";
  } else if (!whole_walk) {
    headroom.reason = "larger scales take long to simulate; --max-scale goes on";
  }
  return headroom;
}

results::FleetHeadroom find_headroom(const results::FleetPlan& fleet, std::optional<double> max_scale,
                                     const PlanOptions& options, const ReportProgress& progress) {
  std::vector<results::Headroom> found(fleet.jobs.size());
  const auto errors =
      for_each_input("Growing job", inputs_of(fleet.jobs), options.simulation, progress, [&](std::size_t index) {
        const results::PlannedJob& job = fleet.jobs[index];
        if (job.runs.empty()) return;
        found[index] =
            find_headroom(load_run(largest_run(job).source, options), max_scale, options.simulation, kNoProgress);
        found[index].name = job.name;
        for (auto& step : found[index].steps)
          step.prediction.stages = std::vector<StagePrediction>{};  // the bulk of it
      });
  results::FleetHeadroom result;
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (const results::PlannedJob& job = fleet.jobs[index]; errors[index] || job.runs.empty()) {
      result.unreadable.push_back(errors[index].value_or(job.reason));
    } else {
      result.jobs.push_back({job.input, std::move(found[index])});
    }
  }
  std::ranges::stable_sort(result.jobs, {}, [](const results::FleetHeadroom::Job& job) {
    const auto scale = [](const auto& edge) { return scale_of(edge).value_or(HUGE_VAL); };
    return std::tuple{scale(job.headroom.at_risk), scale(job.headroom.inconclusive), scale(job.headroom.spills)};
  });
  return result;
}

}  // namespace spillway::planning
