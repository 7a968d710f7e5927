#pragma once

#include "model/cluster/job_plan.h"
#include "model/cluster/simulate.h"
#include "model/cluster/timeline_recorder.h"

namespace spillway {

/// Runs the job once, as one of `options.trials`.
TrialResult run_trial(const JobPlan& plan, const SimulationOptions& options, int trial,
                      TimelineRecorder* recorder = nullptr);

}  // namespace spillway
