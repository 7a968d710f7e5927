#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

#include "model/cluster/job_plan.h"
#include "tools/inference/numbers.h"
#include "tools/planning/commands.h"
#include "tools/planning/fleet/history.h"

namespace spillway::planning {
namespace {

constexpr double kDefaultGrowthSearched = 100;
/// The budget is that of so many trials on today's data, within bounds.
constexpr double kHeadroomTrials = 140;
constexpr double kLeastHeadroomWork = 5e7;
constexpr double kMostHeadroomWork = 4e8;
constexpr double kWorkWithMaxScale = 10;
constexpr double kSmallestShareSearched = 0.001;
constexpr double kNearStep = 1.25;
constexpr double kFarStep = 2;
constexpr double kNearGrowth = 8;
/// The near steps' scales add up to this many times the start.
constexpr double kWorkOfNearSteps = 40;
constexpr double kScalePrecision = 1.01;
constexpr int kScaleDigits = 3;
/// A limit is within reach if it would be passed once the part that grows with the data grew by this much: between
/// two scales, of which one may be twice the other; and from a single trial to the worst of many.
constexpr double kGrowthBetweenScales = 2.5;
constexpr double kGrowthBetweenTrials = 1.5;
/// A scale gets all its trials at once if the budget would pay for this many like it.
constexpr double kCheapScales = 100;

std::optional<double> scale_between(double below, double above) {
  const double middle = inference::to_digits(std::sqrt(below * above), kScaleDigits);
  return results::only_if(above > below * kScalePrecision && middle > below && middle < above, middle);
}

using Condition = bool (*)(const Prediction&);
bool spills_and_finishes(const Prediction& prediction) {
  return results::finishes(prediction) && prediction.spill.memory.median > 0_B;
}
bool fails_outright(const Prediction& prediction) { return prediction.verdict == Verdict::fails; }
bool may_fail(const Prediction& prediction) { return prediction.failure.has_value(); }
bool has_no_verdict(const Prediction& prediction) { return prediction.verdict == Verdict::inconclusive; }

/// One shape at many sizes of data. A verdict can change and change back as the data grows, so wherever a limit is
/// within reach the scales lie 1% apart. Where every limit is far off they lie further apart, and a large job gets one
/// trial at each.
struct ScaleScan {
  const Workload& workload;
  const Shape& shape;
  SimulationOptions options;
  std::map<double, Prediction> seen;  ///< at first, the prediction with `options` under its scale
  double budget;                      ///< in steps
  const ReportProgress& progress;
  double left = budget - work_of(seen.at(options.scale));
  Pressures least = seen.at(options.scale).pressures;  ///< over all scales: what does not grow with the data
  std::optional<Pressures> worst_over_one;  ///< at the start: the worst of all trials over that of a single one
  std::set<double> unsettled;               ///< near a limit, and seen in one trial only
  /// Whether the budget ended before the scales lay as close as they should, or before one had all its trials.
  bool cut_short = false;

  [[nodiscard]] double trial_work_at(double scale) const {
    auto known = seen.upper_bound(scale);
    if (known != seen.begin()) --known;
    return work_of_one_trial(known->second) * std::max(scale / known->first, 1.0);
  }

  [[nodiscard]] bool within_reach(const Prediction& prediction, double growth) const {
    for (std::size_t limit = 0; limit < least.size(); ++limit) {
      const double allowance = prediction.trials == 1 && worst_over_one ? worst_over_one->at(limit) : 1;
      const double grown = std::max((prediction.pressures.at(limit) * allowance) - least.at(limit), 0.0);
      if (grown > 0 && least.at(limit) + (growth * grown) >= 1) return true;
    }
    return false;
  }

  const Prediction& at(double scale) {
    if (const auto known = seen.find(scale); known != seen.end()) return known->second;
    progress(fmt::format("Simulating {:g} times the data", scale));
    const auto simulate_at = [&](double size, int trials) {
      SimulationOptions scaled = with_trials(trials, options);
      scaled.scale = size;
      Prediction simulated = try_simulate(workload, shape, scaled);
      left -= work_of(simulated);
      return simulated;
    };
    const auto full_work = [&] {
      return trial_work_at(scale) * (options.trials > 0 ? options.trials : default_trials(trial_work_at(scale)));
    };
    const Prediction& start = seen.at(options.scale);
    const bool whole = start.trials == 1 || full_work() * kCheapScales <= budget;
    if (!whole && !worst_over_one) {
      const Pressures one = simulate_at(options.scale, 1).pressures;
      std::ranges::transform(start.pressures, one, worst_over_one.emplace().begin(), [](double worst, double single) {
        return single > 0 ? std::max(worst / single, 1.0) : 1;
      });
    }
    Prediction& prediction = seen[scale] = simulate_at(scale, whole ? options.trials : 1);
    if (!whole && is_safe(prediction.verdict) && within_reach(prediction, kGrowthBetweenTrials)) {
      if (full_work() <= left) {
        prediction = simulate_at(scale, options.trials);
      } else {
        cut_short = true;
        unsettled.insert(scale);
      }
    }
    if (results::finishes(prediction) && prediction.trials > 1) {
      std::ranges::transform(least, prediction.pressures, least.begin(), std::ranges::min);
    }
    return prediction;
  }

  /// Simulates the scale, if there is one and the budget pays for it.
  bool try_within_budget(std::optional<double> scale) {
    if (!scale) return false;
    const bool affordable = trial_work_at(*scale) <= left;
    if (affordable) at(*scale);
    cut_short = cut_short || !affordable;
    return affordable;
  }

  /// Halves the data until the job fits, down to a thousandth.
  void walk_down() {
    const double smallest = options.scale * kSmallestShareSearched;
    for (double scale = options.scale; scale > smallest && at(scale).verdict != Verdict::fits;) {
      scale = std::max(smallest, inference::to_digits(scale / kFarStep, kScaleDigits));
      if (!try_within_budget(scale)) return;
    }
  }

  /// Grows the data until `ends` holds or there is no verdict, and returns whether it got that far, or to `largest`.
  /// It may take half of the budget that is left, or if the walk was `asked_for` whatever it needs beside the budget.
  bool walk_up(double largest, Condition ends, bool asked_for) {
    const double floor = asked_for ? 0 : left / 2;
    const bool short_steps = trial_work_at(options.scale) * kWorkOfNearSteps <= left - floor;
    for (double scale = options.scale;
         scale < largest && !ends(at(scale)) && at(scale).verdict != Verdict::inconclusive;) {
      const bool first = scale == options.scale;
      const double step = short_steps && scale < options.scale * kNearGrowth ? kNearStep : kFarStep;
      scale = std::min(largest, inference::to_digits(scale * step, kScaleDigits));
      if (!asked_for && !first && left - trial_work_at(scale) < floor) return false;
      at(scale);
    }
    if (asked_for) left = budget;
    return true;
  }

  /// The smallest scale found at which the condition holds, narrowed to 1%.
  std::optional<double> narrow(Condition holds) {
    for (;;) {
      const auto first = std::ranges::find_if(seen, [&](const auto& entry) { return holds(entry.second); });
      if (first == seen.end()) return std::nullopt;
      if (first == seen.begin() || !try_within_budget(scale_between(std::prev(first)->first, first->first)))
        return first->first;
    }
  }

  /// Narrows it, and looks for it between the smaller scales too.
  void search(Condition holds) {
    std::optional<double> middle;
    do {
      narrow(holds);
      // The widest gap from where a limit first comes within reach.
      middle.reset();
      double widest = 0;
      bool near_limit = false;
      for (auto below = seen.begin(), above = std::next(below); above != seen.end() && !holds(below->second);
           below = above++) {
        near_limit = near_limit || above->second.failure || within_reach(above->second, kGrowthBetweenScales);
        const auto between = scale_between(below->first, above->first);
        if (!near_limit || !between || above->first / below->first <= widest) continue;
        widest = above->first / below->first;
        middle = between;
      }
    } while (try_within_budget(middle));
  }
};

}  // namespace

GrowthScan scan_growth(const Workload& workload, const Shape& shape, const SimulationOptions& options,
                       const Prediction& start, double largest, double budget) {
  const auto is_unsafe = [](const Prediction& prediction) { return !is_safe(prediction.verdict); };
  ScaleScan scan{workload, shape, options, {{options.scale, start}}, budget, kNoProgress};
  scan.walk_up(largest, is_unsafe, /*asked_for=*/true);
  scan.search(is_unsafe);
  return {std::move(scan.seen), scan.cut_short};
}

results::Headroom find_headroom(const input::Input& input, std::optional<double> max_scale,
                                const SimulationOptions& options, const ReportProgress& progress) {
  results::Headroom headroom{subject_of(input, options.scale),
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
  ScaleScan scan{input.workload, input.shape, options, {{options.scale, today}}, budget, progress};
  scan.walk_down();
  const bool whole_walk = scan.walk_up(largest, fails_outright, max_scale.has_value());
  for (const auto& [scale, prediction] : scan.seen) {
    if (!has_no_verdict(prediction)) headroom.steps.push_back({scale, prediction});
  }

  // Safety has the first claim on the budget. A later search may come upon a lower edge, so all are read at the end.
  for (const auto holds : {has_no_verdict, may_fail, spills_and_finishes, fails_outright}) scan.narrow(holds);
  scan.search(may_fail);
  const bool cut_short = scan.cut_short;
  scan.search(fails_outright);
  const auto edge = [&](Condition holds) -> std::optional<results::ScaledPrediction> {
    const auto scale = scan.narrow(holds);
    if (!scale) return std::nullopt;
    return results::ScaledPrediction{*scale, scan.seen.at(*scale)};
  };
  headroom.spills = edge(spills_and_finishes);
  headroom.fails = edge(fails_outright);
  headroom.at_risk = edge(may_fail);
  headroom.inconclusive = edge(has_no_verdict);
  for (const auto& [scale, prediction] : scan.seen) {
    if (!is_safe(prediction.verdict) || scan.unsettled.contains(scale)) break;
    headroom.safe_up_to = scale;
  }
  if (!whole_walk) headroom.reason = "larger scales take long to simulate; --max-scale goes on";
  if (cut_short)
    headroom.reason =
        "the search reached its limit on work, so it left gaps of more than 1%; --max-scale raises the limit";
  return headroom;
}

results::FleetHeadroom find_headroom(results::FleetPlan fleet, std::optional<double> max_scale,
                                     const PlanOptions& options) {
  results::FleetHeadroom result;
  std::mutex mutex;
  for_each_job(fleet, "Growing job", options, [&](const results::PlannedJob& job) {
    auto found = find_headroom(load_run(largest_run(job).source, options), max_scale, options.simulation, kNoProgress);
    found.name = job.name;
    for (auto& step : found.steps) step.prediction.stages = std::vector<StagePrediction>{};  // the bulk of it
    const std::lock_guard lock{mutex};
    result.jobs.push_back({job.input, std::move(found)});
  });
  for (const results::PlannedJob& job : fleet.jobs) {
    if (job.status == results::PlanStatus::unreadable) result.unreadable.push_back(job.reason);
  }
  std::ranges::sort(result.jobs, {}, [](const results::FleetHeadroom::Job& job) {
    const auto scale = [](const auto& edge) { return scale_of(edge).value_or(HUGE_VAL); };
    const results::Headroom& found = job.headroom;
    return std::tuple{scale(found.at_risk), scale(found.inconclusive), scale(found.spills), found.name};
  });
  return result;
}

}  // namespace spillway::planning
