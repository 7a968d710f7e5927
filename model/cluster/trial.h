#pragma once

#include <vector>

#include "model/cluster/job_plan.h"
#include "model/cluster/simulate.h"
#include "model/cluster/timeline_recorder.h"

namespace spillway {

/// Runs the job once, as one of `options.trials`.
TrialResult run_trial(const JobPlan& plan, const SimulationOptions& options, int trial,
                      TimelineRecorder* recorder = nullptr);

/// A job that has been through its trials, with all the nodes that it asks for. It can then play its part in any
/// number of nights. Throws as `simulate` does.
struct ReplayedJob {
  ReplayedJob(const Workload& job, const Shape& shape, const SimulationOptions& options);

  Workload workload;
  JobPlan plan;
  std::vector<TaskTimes> trials;  ///< none if the shape cannot start
  Prediction prediction;          ///< without assumptions
};

}  // namespace spillway
