#include "tools/inference/calibrate/outcome.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/inference/attribute/logged_stage.h"
#include "tools/inference/calibrate/limits.h"

namespace spillway::inference {
namespace {

const eventlog::ObservedStage* logged_stage(const eventlog::ObservedRun& run, const Stage& stage) {
  const auto found = stage.id ? run.stages.find(*stage.id) : run.stages.end();
  return found == run.stages.end() ? nullptr : &found->second;
}

std::optional<StageIndex> stage_with_id(const Workload& workload, std::optional<int> id) {
  const auto found = std::ranges::find(workload.stages, id, &Stage::id);
  if (!id || found == workload.stages.end()) return std::nullopt;
  return static_cast<StageIndex>(found - workload.stages.begin());
}

void note_sampled_heap(const eventlog::ObservedRun& run, Workload& workload) {
  const Bytes sampled = highest_of_executors(run, &eventlog::ExecutorPeaks::heap);
  if (sampled == 0_B || !polls_metrics(run)) return;
  workload.assumptions.push_back(
      {"sampled_heap", std::nullopt,
       fmt::format("An executor's heap was seen with {} in use, garbage included. If the job's own code keeps state, "
                   "a smaller heap than that may fail whatever the verdict.",
                   to_string(sampled))});
}

std::optional<FailureKind> bound_by_first_kind(const symptoms::Symptom& symptom, bool fatal, const Conditions& real,
                                               Workload& workload) {
  if (symptom.code == symptoms::kVirtualMemoryKill) return std::nullopt;
  // Of several kinds, one that the model foresees unaided comes first.
  std::vector<FailureKind> kinds = symptom.kinds;
  if (kinds.size() > 1) {
    const auto foreseen = replay_trials(workload, real, 1).front().incident;
    std::ranges::stable_partition(kinds, [&](FailureKind kind) { return foreseen && foreseen->kind == kind; });
  }
  for (const FailureKind kind : kinds) {
    Workload tried = workload;
    const std::optional<StageIndex> stage = stage_with_id(tried, symptom.stage);
    // Whatever else the model would stop at first, the real run got past.
    const Survived earlier = [&](FailureKind other, StageIndex at) {
      if (other == kind) return stage && at < *stage;
      return !stage || at <= *stage;
    };
    const auto first = replay_trials(tried, real, 1).front().incident;
    if (first && earlier(first->kind, first->reading.stage.value_or(0))) bound_by_survival(earlier, real, tried);
    if (!bound_by_death({kind, stage, fatal}, real, tried)) continue;
    workload = std::move(tried);
    return kind;
  }
  return std::nullopt;
}

void bound_by_trouble(const eventlog::ObservedRun& run, const symptoms::Symptom& trouble, const Conditions& real,
                      Workload& workload) {
  const bool fatal = run.outcome != eventlog::RunOutcome::succeeded;
  if (!fatal) bound_by_survival([](FailureKind, StageIndex) { return true; }, real, workload);
  if (bound_by_first_kind(trouble, fatal, real, workload)) return;
  std::string message =
      fmt::format("The log shows {}, which the replay cannot reproduce. {}", trouble.evidence, trouble.meaning);
  if (fatal) {
    workload.evidence.inconclusive = message + " Supply the log of a run that finished.";
  } else {
    workload.assumptions.push_back(
        {"failure_not_replayed", stage_with_id(workload, trouble.stage), std::move(message)});
  }
}

}  // namespace

void bound_by_outcome(const eventlog::ObservedRun& run, const Shape& shape, Workload& workload) {
  if (workload.evidence.inconclusive || workload.stages.empty()) return;
  const Layout layout = compute_layout(shape);
  if (layout.cannot_start) return;
  const bool finished = run.outcome == eventlog::RunOutcome::succeeded;
  if (!finished) {
    workload.assumptions.push_back(
        {"later_stages_unknown", std::nullopt,
         fmt::format("The run {}, so its later stages are unknown. The verdict covers only those that it began.",
                     run.outcome == eventlog::RunOutcome::failed ? "failed" : "was cut short")});
  }
  workload.assumptions.push_back({"user_heap_unknown", std::nullopt,
                                  "A log does not show what the job's own code keeps on the heap, so that is taken as "
                                  "nothing unless the run ran out. The heap's margin says how much it could be."});
  if (finished) note_sampled_heap(run, workload);
  if (const auto trouble = symptoms::memory_trouble(run)) return bound_by_trouble(run, *trouble, {shape}, workload);

  std::vector<bool> completed;
  completed.reserve(workload.stages.size());
  for (const Stage& stage : workload.stages) {
    const eventlog::ObservedStage* logged = logged_stage(run, stage);
    completed.push_back(finished || (logged != nullptr && logged->completed && !logged->failure));
  }
  bound_by_survival([&](FailureKind, StageIndex stage) -> bool { return completed[stage]; }, {shape}, workload);
}

std::optional<FailureKind> bound_by_symptom(const symptoms::Symptom& symptom, const Shape& shape, double scale,
                                            Workload& workload) {
  if (workload.evidence.inconclusive || workload.stages.empty()) return std::nullopt;
  if (compute_layout(shape).cannot_start) return FailureKind::cannot_start;
  return bound_by_first_kind(symptom, true, {shape, scale}, workload);
}

}  // namespace spillway::inference
