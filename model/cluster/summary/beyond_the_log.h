#pragma once

#include "model/cluster/job_plan.h"
#include "model/cluster/trial_result.h"

// What a prediction cannot claim, given what the replay of its log left unexplained.

namespace spillway {

/// What each task has on executors of this layout.
MemoryPerTask memory_per_task(const Layout& layout, Bytes largest_task);

/// How many of a stage's tasks share one executor.
double tasks_at_once(const Layout& layout, std::int64_t tasks);

/// Makes a safe verdict `inconclusive` if a stage that the model does not explain has less memory or more data than it
/// is known to finish with, and `at_risk` if the heap lacks what the job's own code may hold. Widens the range of time
/// to what the log took. `data_scale` is that of the table that grows most.
void allow_for_unknowns(const JobPlan& plan, double data_scale, const TrialResult& typical, Prediction& prediction);

}  // namespace spillway
