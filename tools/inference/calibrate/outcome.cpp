
#include <algorithm>

#include "tools/inference/calibrate/calibrate.h"

namespace spillway::inference {
namespace {

std::optional<StageIndex> stage_with_id(const Workload& workload, std::optional<int> id) {
  const auto found = std::ranges::find(workload.stages, id, &Stage::id);
  if (!id || found == workload.stages.end()) return std::nullopt;
  return static_cast<StageIndex>(found - workload.stages.begin());
}

std::optional<FailureKind> bound_by_first_kind(const symptoms::Symptom& symptom, bool fatal, const Conditions& real,
                                               Workload& workload) {
  if (symptom.code == symptoms::kVirtualMemoryKill) return std::nullopt;
  // Of several kinds, one that the model foresees unaided comes first.
  std::vector<FailureKind> kinds = symptom.kinds;
  if (kinds.size() > 1) {
    const auto foreseen = real.replay(workload).front().incident;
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
    const auto first = real.replay(tried).front().incident;
    if (first && earlier(first->kind, first->reading.stage.value_or(0))) bound_by_survival(earlier, real, tried);
    if (!bound_by_death({kind, stage, fatal}, real, tried)) continue;
    workload = std::move(tried);
    return kind;
  }
  return std::nullopt;
}

}  // namespace

void bound_by_outcome(Calibrated& job) {
  const ObservedRun& run = *job.observed.run;
  const Conditions real{job.observed.shape};
  Workload& workload = job.workload;
  const auto assume = [&](std::string code, std::string message, std::optional<StageIndex> stage = {}) {
    workload.assumptions.push_back({std::move(code), stage, std::move(message)});
  };
  const bool finished = run.outcome == eventlog::RunOutcome::succeeded;
  if (!finished) {
    assume("later_stages_unknown",
           fmt::format("The run {}, so its later stages are unknown. The verdict covers only those that it began.",
                       run.outcome == eventlog::RunOutcome::failed ? "failed" : "was cut short"));
  }
  assume(
      "user_heap_unknown",
      "A log does not show what the job's own code keeps on the heap, so that is taken as nothing unless the run ran "
      "out. The heap's margin says how much it could be.");
  const Bytes sampled = highest_sample(job.observed, &eventlog::ExecutorPeaks::heap).first;
  if (finished && sampled > 0_B && polls_metrics(run)) {
    assume(
        "sampled_heap",
        fmt::format("An executor's heap was seen with {} in use, garbage included. If the job's own code keeps state, "
                    "a smaller heap than that may fail whatever the verdict.",
                    to_string(sampled)));
  }

  const auto trouble = symptoms::memory_trouble(run);
  const Survived completed = [&](FailureKind /*kind*/, StageIndex stage) {
    return finished || (job.observed.stages[stage].log->completed && !job.observed.stages[stage].log->failure);
  };
  if (finished || !trouble) bound_by_survival(completed, real, workload);
  if (!trouble || bound_by_first_kind(*trouble, !finished, real, workload)) return;
  const std::string message =
      fmt::format("The log shows {}, which the replay cannot reproduce. {}", trouble->evidence, trouble->meaning);
  if (finished) return assume("failure_not_replayed", message, stage_with_id(workload, trouble->stage));
  workload.evidence.inconclusive = message + " Supply the log of a run that finished.";
}

std::optional<FailureKind> bound_by_symptom(const symptoms::Symptom& symptom, const Shape& shape, double scale,
                                            Workload& workload) {
  if (workload.evidence.inconclusive || workload.stages.empty()) return std::nullopt;
  if (compute_layout(shape).cannot_start) return FailureKind::cannot_start;
  return bound_by_first_kind(symptom, true, {shape, scale}, workload);
}

}  // namespace spillway::inference
