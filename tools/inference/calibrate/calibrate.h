#pragma once

#include <functional>

#include "model/cluster/trial_result.h"
#include "model/config/shape.h"
#include "model/workload/workload.h"
#include "tools/inference/attribute/observations.h"
#include "tools/results/audit.h"
#include "tools/symptoms/symptoms.h"

namespace spillway::inference {

struct Calibrated {
  const Observations& observed;
  Workload workload;
  /// The replay of the log's own shape, with only the residuals that let it end as the run did.
  std::vector<TrialResult> trials;
  /// Its peaks without any residual, if the log has samples of resident memory to hold against them.
  std::optional<Gauges> unsampled;
};

/// Replays the run's own shape, and adds to the workload what the log shows beyond that replay, as residuals. The log
/// outranks the model: what finished then finishes, what died dies, and memory that the model lacks is held all the
/// same. A stage with a large residual is marked as unexplained.
Calibrated calibrate(const Observations& observed, Workload workload);

/// Holds the replay against what the log measured, and lists the residuals. It changes nothing.
results::Audit audit(const Calibrated& job);
std::vector<results::AuditRow> audit_stage(const Calibrated& job, StageIndex index);
/// Absent unless both the run and the replay finished.
std::optional<results::AuditRow> audit_job_time(const Calibrated& job);

// The parts of `calibrate`, each for some resources.

/// The resident memory of executors and Python workers, from the log's samples.
void calibrate_resident_memory(Calibrated& job);
/// What finished replays as safe, and what died of memory dies the same way. Each residual is named as an assumption.
void bound_by_outcome(Calibrated& job);
/// What the job's own JVM code may hold, in each stage that runs any.
void calibrate_user_objects(Calibrated& job);

/// The highest sample of executors' memory, and the stage in which it was taken, or else the last.
std::pair<Bytes, StageIndex> highest_sample(const Observations& observed, Bytes eventlog::ExecutorPeaks::* metric);
/// Whether memory was sampled between heartbeats, which alone are too rare to say anything of a peak.
bool polls_metrics(const ObservedRun& run);

/// The shape and the amount of data with which a real run ended as it did.
struct Conditions {
  Shape shape;
  double scale = 1;

  /// A single trial takes the middle of every range. A large job gets a quarter as many.
  [[nodiscard]] std::vector<TrialResult> replay(const Workload& workload, int most_trials = 1) const;
};

// How a run ended bounds its residuals: one that finished was within every limit, and one that died was past one.
// Memory moves in pages and doublings, so the residual at which a replay meets its limit is searched for.

/// Whether the real run shows that this kind of failure did not happen in this stage.
using Survived = std::function<bool(FailureKind kind, StageIndex stage)>;
/// Bounds residuals from above, where the replay meets or comes near a failure that the run survived.
void bound_by_survival(const Survived& survived, const Conditions& real, Workload& workload);

/// A failure that really happened.
struct Death {
  FailureKind kind = FailureKind::heap_oom;
  std::optional<StageIndex> stage;  ///< absent: where the replay comes closest
  bool fatal = true;                ///< false when retries got past it, which puts the need close to the limit
};
/// Bounds a residual from below, so that the replay meets that failure. Returns false, and changes nothing, if none
/// has that effect.
bool bound_by_death(Death death, const Conditions& real, Workload& workload);

/// Makes the workload die on `shape` as the symptom says, with what it needs as a range upward from the least that
/// does so. Returns the kind that it then dies of; nothing, and the workload is as it was, if no size has that effect.
std::optional<FailureKind> bound_by_symptom(const symptoms::Symptom& symptom, const Shape& shape, double scale,
                                            Workload& workload);

}  // namespace spillway::inference
