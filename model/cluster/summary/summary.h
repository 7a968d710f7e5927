#pragma once

#include <span>

#include "model/cluster/job_plan.h"
#include "model/cluster/trial_result.h"

namespace spillway {

/// An inconclusive prediction, with the stages by name only.
Prediction without_trials(const JobPlan& plan);

/// The trial that stands for the rest: of those that ended as most did, the one with the median spill.
std::size_t typical_trial(std::span<const TrialResult> trials);

/// Gives such a prediction the verdict, medians and ranges of at least one trial.
void summarize(const JobPlan& plan, std::span<const TrialResult> trials, Prediction& prediction);

/// What ran out or nearly did, by how much, and the largest holders.
std::string describe(const Incident& incident);

/// Why a stage spills.
std::string describe_spill(const StageOutcome& stage, const Layout& layout);

/// Each limit's reading with its holders and, where a size is not known, the value at which the limit is reached.
Peaks peaks_of(const Gauges& worst, const Layout& layout);

/// What the workload and the simulation assume or warn of, such as settings and operators that are not modelled.
std::vector<Assumption> assumptions_of(const JobPlan& plan, const Shape& shape, const Prediction& prediction);

/// What each task has on executors of this layout.
MemoryPerTask memory_per_task(const Layout& layout, Bytes largest_task);

/// How many of a stage's tasks share one executor.
double tasks_at_once(const Layout& layout, std::int64_t tasks);

/// Makes a safe verdict `inconclusive` if a stage that the model does not explain has less memory or more data than it
/// is known to finish with, and `at_risk` if the heap lacks what the job's own code may hold. Widens the range of time
/// to what the log took. `data_scale` is that of the table that grows most.
void allow_for_unknowns(const JobPlan& plan, double data_scale, const TrialResult& typical, Prediction& prediction);

}  // namespace spillway
