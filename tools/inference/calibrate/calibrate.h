#pragma once

#include "tools/inference/attribute/observations.h"
#include "tools/inference/calibrate/replay.h"

namespace spillway::inference {

struct Calibrated {
  Workload workload;
  /// The replay of the log's own shape, with only the residuals that let it end as the run did.
  std::vector<TrialResult> trials;
  /// Its peaks without any residual, if the log has samples of resident memory to hold against them.
  std::optional<Gauges> unsampled;
};

/// Replays the run's own shape, and adds to the workload what the log shows beyond that replay, as residuals. The log
/// outranks the model: what finished then finishes, what died dies, and memory that the model lacks is held all the
/// same. A stage with a large residual is marked as unexplained.
Calibrated calibrate(const Observations& observations, Workload workload);

// Its parts, each for some resources.

/// The resident memory of executors and Python workers, from the log's samples. Returns the peaks that it began from.
std::optional<Gauges> calibrate_resident_memory(const Observations& observations, Workload& workload);

/// What the job's own JVM code may hold, in each stage that runs any.
void calibrate_user_objects(const Observations& observations, const TrialResult& replay, Workload& workload);

/// The size of spill files, in each stage that spilled.
void calibrate_spill_files(const Observations& observations, const std::vector<TrialResult>& trials,
                           Workload& workload);

}  // namespace spillway::inference
