#pragma once

#include "model/cluster/job_plan.h"
#include "model/cluster/task_times.h"
#include "model/cluster/timeline_recorder.h"
#include "model/cluster/trial_result.h"
#include "model/operators/task/work_meter.h"
#include "sim/random.h"

namespace spillway {

/// Runs the job once. `max_work` is in steps; `recorder` and `times` may be null.
TrialResult run_trial(const JobPlan& plan, sim::Draws draws, double max_work, TimelineRecorder* recorder = nullptr,
                      const Checkpoint& checkpoint = {}, TaskTimes* times = nullptr);

}  // namespace spillway
