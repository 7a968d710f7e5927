#include "model/cluster/simulate.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/cluster/shared/replayed_job.h"
#include "model/cluster/summary/beyond_the_log.h"
#include "model/cluster/summary/summary.h"
#include "model/cluster/trial.h"
#include "model/cluster/work_estimate.h"
#include "model/config/input_error.h"
#include "model/config/settings_catalog.h"
#include "model/partitioning/join_choice.h"
#include "model/workload/apply_residuals.h"

namespace spillway {
namespace {

/// Unless `times` is null, it gets those of each trial.
std::vector<TrialResult> run_trials(const JobPlan& plan, SimulationOptions options, std::vector<TaskTimes>* times) {
  const double work = estimated_work(plan);
  if (options.trials <= 0) options.trials = default_trials(work);
  const int count = options.trials;
  if (work * count > options.max_work) {
    throw InputError{
        "", "",
        fmt::format("about {:.2g} steps are too much work; the limit is {:.2g}", work * count, options.max_work),
        "check the sizes, use fewer --trials, or raise --max-work"};
  }
  std::vector<TrialResult> trials(static_cast<std::size_t>(count));
  if (times != nullptr) times->resize(trials.size());
  const auto keep = [&](int trial) {
    const auto index = static_cast<std::size_t>(trial);
    trials[index] = run_trial(plan, options, trial, nullptr, times != nullptr ? &(*times)[index] : nullptr);
  };
  if (options.for_each) {
    options.for_each(count, keep);
  } else {
    for (int trial = 0; trial < count; ++trial) keep(trial);
  }
  return trials;
}

Prediction predict_by_trials(const JobPlan& plan, SimulationOptions options, std::vector<TaskTimes>* times) {
  const std::vector<TrialResult> trials = run_trials(plan, options, times);
  const std::size_t typical = typical_trial(trials);
  Prediction prediction = summarize(plan, trials);
  double data_scale = options.scale;
  for (const auto& [table, scale] : options.table_scales) data_scale = std::max(data_scale, scale.at(options.scale));
  allow_for_unknowns(plan, data_scale, trials[typical], prediction);
  if (options.timeline) {
    options.trials = prediction.trials;
    TimelineRecorder survey{std::nullopt};
    run_trial(plan, options, static_cast<int>(typical), &survey);
    TimelineRecorder close_up{survey.worst_executor()};
    run_trial(plan, options, static_cast<int>(typical), &close_up);
    prediction.timeline = close_up.take();
  }
  return prediction;
}

std::optional<std::string> why_no_verdict(const Evidence& evidence, const Shape& shape) {
  if (evidence.inconclusive || !evidence.planned_with) return evidence.inconclusive;
  const auto change = changed_plan_setting(*evidence.planned_with, shape);
  if (!change) return std::nullopt;
  return fmt::format("{} goes from {} to {}, which would change the plan; supply a log of a run with that setting",
                     change->key, change->logged, change->proposed);
}

Prediction predict(const JobPlan& plan, const Shape& shape, const SimulationOptions& options,
                   std::vector<TaskTimes>* times = nullptr) {
  const auto reason = why_no_verdict(plan.workload->evidence, shape);
  const auto refused =
      std::ranges::find_if(plan.profiles, [](const auto& each) { return each.layout.cannot_start.has_value(); });
  if (refused != plan.profiles.end() && !plan.workload->evidence.inconclusive) {
    Prediction prediction = without_trials(plan, Verdict::fails);
    prediction.failure = {FailureKind::cannot_start, std::nullopt, 1, *refused->layout.cannot_start};
    return prediction;
  }
  if (!reason) return predict_by_trials(plan, options, times);
  Prediction prediction = without_trials(plan, Verdict::inconclusive);
  prediction.reason = *reason;
  return prediction;
}

/// The job that Spark would plan for this data on this shape, if that is not the workload itself.
std::optional<Workload> replan(const Workload& workload, const Shape& shape, const SimulationOptions& options) {
  std::optional<Workload> job = apply_residuals(workload);
  if (auto grown = with_growth(job ? *job : workload, options.scale, options.table_scales)) job = std::move(grown);
  if (auto switched = choose_joins(job ? *job : workload, shape, options.scale)) job = std::move(switched);
  return job;
}

}  // namespace

Prediction simulate(const Workload& workload, const Shape& shape, const SimulationOptions& options) {
  const std::optional<Workload> replanned = replan(workload, shape, options);
  const JobPlan plan{replanned ? *replanned : workload, shape, options.scale};
  Prediction prediction = predict(plan, shape, options);
  prediction.seed = options.seed;
  prediction.assumptions = assumptions_of(plan, shape, prediction);
  return prediction;
}

SimulatedTrials simulate_trials(const Workload& workload, const Shape& shape, const SimulationOptions& options) {
  SimulatedTrials trials{replan(workload, shape, options)};
  trials.results =
      run_trials(JobPlan{trials.replanned ? *trials.replanned : workload, shape, options.scale}, options, nullptr);
  return trials;
}

ReplayedJob::ReplayedJob(const Workload& job, const Shape& shape, const SimulationOptions& options)
    : workload{replan(job, shape, options).value_or(job)}, plan{workload, shape, options.scale} {
  prediction = predict(plan, shape, options, &trials);
  // A job without a verdict on its memory still takes its place on the cluster.
  const auto refused = [](const JobPlan::Profile& profile) { return profile.layout.cannot_start.has_value(); };
  if (trials.empty() && std::ranges::none_of(plan.profiles, refused)) run_trials(plan, options, &trials);
}

}  // namespace spillway
