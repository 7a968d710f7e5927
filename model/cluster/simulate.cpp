#include "model/cluster/simulate.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/cluster/job_plan.h"
#include "model/cluster/summary/summary.h"
#include "model/cluster/trial.h"
#include "model/config/input_error.h"
#include "model/config/settings_catalog.h"
#include "model/partitioning/join_choice.h"
#include "model/workload/residuals.h"

namespace spillway {
namespace {

std::vector<TrialResult> run_trials(const JobPlan& plan, SimulationOptions options) {
  const double one = estimated_work(plan);
  if (options.trials <= 0) options.trials = default_trials(one);
  if (const double work = one * options.trials; work > options.max_work) {
    throw InputError{fmt::format("about {:.2g} steps are too much work; the limit is {:.2g}", work, options.max_work),
                     "check the sizes, use fewer --trials, or raise --max-work"};
  }
  std::vector<TrialResult> trials(static_cast<std::size_t>(options.trials));
  const auto keep = [&](int trial) { trials[static_cast<std::size_t>(trial)] = run_trial(plan, options, trial); };
  if (options.for_each) {
    options.for_each(options.trials, keep);
  } else {
    for (int trial = 0; trial < options.trials; ++trial) keep(trial);
  }
  return trials;
}

/// The worst executor is known only at the end, so the trial is run again if that is not the one that was watched.
Timeline timeline_of(const JobPlan& plan, SimulationOptions options, std::span<const TrialResult> trials) {
  options.trials = static_cast<int>(trials.size());
  for (int watched = 0;;) {
    TimelineRecorder recorder;
    recorder.timeline.executor = watched;
    run_trial(plan, options, static_cast<int>(typical_trial(trials)), &recorder);
    watched = recorder.worst_executor();
    if (watched == recorder.timeline.executor) return std::move(recorder.timeline);
  }
}

std::optional<std::string> why_it_cannot_start(const JobPlan& plan) {
  const auto refused =
      std::ranges::find_if(plan.profiles, [](const auto& each) { return each.layout.cannot_start.has_value(); });
  return refused != plan.profiles.end() ? refused->layout.cannot_start : std::nullopt;
}

/// Fills `trials`, unless they could give no verdict.
Prediction predict(const JobPlan& plan, const Shape& shape, const SimulationOptions& options,
                   std::vector<TrialResult>& trials) {
  const Evidence& evidence = plan.workload->evidence;
  Prediction prediction = without_trials(plan);
  if (evidence.inconclusive) {
    prediction.reason = *evidence.inconclusive;
  } else if (const auto refusal = why_it_cannot_start(plan)) {
    prediction.verdict = Verdict::fails;
    prediction.failure = {FailureKind::cannot_start, std::nullopt, 1, *refusal};
  } else if (const auto change =
                 evidence.planned_with ? changed_plan_setting(*evidence.planned_with, shape) : std::nullopt) {
    prediction.reason =
        fmt::format("{} goes from {} to {}, which would change the plan; supply a log of a run with that setting",
                    change->key, change->logged, change->proposed);
  } else {
    trials = run_trials(plan, options);
    summarize(plan, trials, prediction);
    double data_scale = options.scale;
    for (const auto& [table, scale] : options.table_scales) data_scale = std::max(data_scale, scale.at(options.scale));
    allow_for_unknowns(plan, data_scale, trials[typical_trial(trials)], prediction);
    if (options.timeline) prediction.timeline = timeline_of(plan, options, trials);
  }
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
  std::vector<TrialResult> trials;
  Prediction prediction = predict(plan, shape, options, trials);
  prediction.seed = options.seed;
  prediction.assumptions = assumptions_of(plan, shape, prediction);
  return prediction;
}

SimulatedTrials simulate_trials(const Workload& workload, const Shape& shape, const SimulationOptions& options) {
  SimulatedTrials trials{replan(workload, shape, options)};
  trials.results = run_trials(JobPlan{trials.replanned ? *trials.replanned : workload, shape, options.scale}, options);
  return trials;
}

ReplayedJob::ReplayedJob(const Workload& job, const Shape& shape, const SimulationOptions& options)
    : workload{replan(job, shape, options).value_or(job)}, plan{workload, shape, options.scale} {
  SimulationOptions timed = options;
  timed.task_times = true;
  std::vector<TrialResult> results;
  prediction = predict(plan, shape, timed, results);
  // A job without a verdict on its memory still takes its place on the cluster.
  if (results.empty() && !why_it_cannot_start(plan)) results = run_trials(plan, timed);
  for (TrialResult& result : results) trials.push_back(std::move(result.times));
}

}  // namespace spillway
