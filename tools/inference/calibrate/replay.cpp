
#include <map>
#include <ranges>

#include "model/cluster/job_plan.h"
#include "model/cluster/simulate.h"
#include "tools/inference/calibrate/calibrate.h"

namespace spillway::inference {
namespace {

/// For each stage of `replanned`, the stage of `original` that does its work: itself, or the one that it was split
/// from.
std::vector<StageIndex> original_stages(const Workload& original, const Workload& replanned) {
  std::map<int, StageIndex> by_id;
  for (StageIndex index = 0; index < original.stages.size(); ++index) {
    by_id.emplace(original.stages[index].id.value_or(static_cast<int>(index)), index);
  }
  const StageGraph graph{replanned};
  std::vector<StageIndex> found(replanned.stages.size());
  for (const StageIndex index : std::views::reverse(graph.order())) {
    const auto same = by_id.find(replanned.stages[index].id.value_or(static_cast<int>(index)));
    found[index] = same != by_id.end() ? same->second : found[graph.children(index).front()];
  }
  return found;
}

void renumber(TrialResult& trial, const std::vector<StageIndex>& original, std::size_t count) {
  Gauges& worst = trial.worst;
  for (Gauge* gauge : {&worst.heap, &worst.container, &worst.python, &worst.python_worker, &worst.disk,
                       &worst.execution, &worst.driver, &worst.driver_container, &worst.result, &worst.broadcast,
                       trial.incident ? &trial.incident->reading : nullptr}) {
    if (gauge != nullptr && gauge->stage) gauge->stage = original[*gauge->stage];
  }
  // Stages that were split off come last, so each stage ends up with its own outcome.
  std::vector<StageOutcome> stages(count);
  for (StageIndex index = original.size(); index-- > 0;) stages[original[index]] = trial.stages[index];
  trial.stages = std::move(stages);
}

}  // namespace

std::vector<TrialResult> Conditions::replay(const Workload& workload, int most_trials) const {
  // Over thousands of tasks, chance evens out within one trial.
  constexpr double kLargeJobSteps = 3e5;
  const bool large = most_trials > 1 && estimated_work(JobPlan{workload, shape, scale}) > kLargeJobSteps;
  SimulatedTrials trials =
      simulate_trials(workload, shape, {.trials = large ? ((most_trials + 1) / 4) | 1 : most_trials, .scale = scale});
  if (trials.replanned) {
    const std::vector<StageIndex> original = original_stages(workload, *trials.replanned);
    for (TrialResult& trial : trials.results) renumber(trial, original, workload.stages.size());
  }
  return std::move(trials.results);
}

}  // namespace spillway::inference
