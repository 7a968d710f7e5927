#include <algorithm>
#include <cmath>

#include "tools/inference/audit/audit.h"

namespace spillway::inference {
namespace {

using eventlog::TaskMetrics;
using results::Measure;

/// Beyond the trials' own range. Spark, run twice, differs from itself by under 5% in a whole job, and more in a stage.
constexpr double kTolerance = 1.25;

template <typename Of>
Ranged<double> over_trials(std::span<const TrialResult> trials, StageIndex stage, Of of) {
  std::vector<double> values;
  for (const TrialResult& trial : trials) values.push_back(of(trial.stages[stage]));
  std::ranges::sort(values);
  return {values[values.size() / 2], values.front(), values.back()};
}

double largest(const Tasks& tasks, Bytes TaskMetrics::* metric) {
  double most = 0;
  for (const eventlog::ObservedTask* task : tasks) {
    if (task != nullptr) most = std::max(most, number((*task->metrics).*metric));
  }
  return most;
}

double spilling_tasks(const LoggedStage& stage) {
  return sum_over(stage.tasks, [](const auto& task) { return task.metrics->memory_spilled > 0_B ? 1 : 0; });
}

/// A task that spilled ends with anything up to its peak in memory.
double pool_needed(double spill, double peaks, double spilling_share) {
  return spill + (peaks * (1 - (spilling_share / 2)));
}

}  // namespace

std::vector<results::AuditRow> compare_stage(const Observations& observations, StageIndex stage,
                                             std::span<const TrialResult> trials) {
  const LoggedStage& logged = observations.stages[stage].logged;
  std::vector<results::AuditRow> rows;
  const auto compare = [&](Measure measure, double observed, Ranged<double> replayed, double factor, double slack) {
    const bool agrees = observed <= (replayed.high * factor) + slack && observed >= (replayed.low / factor) - slack;
    rows.push_back({logged.stage->id, measure, observed, replayed.median, agrees});
  };
  const auto tasks = over_trials(trials, stage, [](const StageOutcome& each) { return number(each.tasks); });
  if (tasks.low == 0) return rows;  // the replay, like the run, ended before it
  compare(Measure::tasks, static_cast<double>(logged.tasks.size()), tasks, 1.1, 1);
  if (!logged.complete() ||
      std::ranges::any_of(trials, [&](const TrialResult& trial) { return !trial.stages[stage].finished; })) {
    return rows;
  }

  const double page = observations.layout.page.real();
  const auto peak = over_trials(trials, stage, [](const StageOutcome& each) { return each.peak_execution.real(); });
  const auto spill = over_trials(trials, stage, [](const StageOutcome& each) { return each.memory_spilled.real(); });
  // A task that wants more than its share gets the whole pool whenever it happens to be alone.
  Ranged<double> by_luck = peak;
  const double pool = observations.layout.task_max.real() * observations.layout.slots;
  if (spill.high > 0) by_luck.high = std::max(peak.high, std::min(pool, peak.high + spill.high));
  compare(Measure::peak_execution, largest(logged.tasks, &TaskMetrics::peak_execution), by_luck, kTolerance,
          page + (1_MiB).real());
  // A task at the edge of its share spills all that it holds or nothing, so half of them may go either way.
  const double at_the_edge = std::min(peak.high, observations.layout.task_max.real()) * spilling_tasks(logged) / 2;
  compare(Measure::memory_spill, logged.total(&TaskMetrics::memory_spilled), spill, kTolerance,
          std::max(at_the_edge, page));
  // Stages that run side by side share their time in any proportion, so only a miss that the whole job feels counts.
  compare(Measure::seconds, eventlog::seconds_between(logged.start, logged.end),
          over_trials(trials, stage, [](const StageOutcome& each) { return each.end_seconds - each.start_seconds; }),
          1.5, 0.05 * trials.front().seconds);

  // A sampled heap includes garbage, so only a replay above it disagrees, and only if samples were frequent.
  const Gauge& heap = trials.front().worst.heap;
  if (logged.stage->peaks.heap > 0_B && heap.stage == stage) {
    const double live = (heap.bytes() - heap.parts[Use::collector]).real();
    const bool polled = observations.run->settings->contains("spark.executor.metrics.pollingInterval");
    rows.push_back({logged.stage->id, Measure::heap, logged.stage->peaks.heap.real(), live,
                    !polled || live <= kTolerance * logged.stage->peaks.heap.real()});
  }
  return rows;
}

double unexplained_pool_bytes(const LoggedStage& logged, const StageOutcome& replayed) {
  const double observed =
      pool_needed(logged.total(&TaskMetrics::memory_spilled), logged.total(&TaskMetrics::peak_execution),
                  spilling_tasks(logged) / static_cast<double>(logged.tasks.size()));
  return std::max(observed - pool_needed(replayed.memory_spilled.real(), replayed.summed_peaks,
                                         number(replayed.spilling_tasks) / std::max(number(replayed.tasks), 1.0)),
                  0.0);
}

}  // namespace spillway::inference
