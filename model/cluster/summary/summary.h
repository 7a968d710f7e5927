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

/// If a stream's state is still growing in its last batch: by how much, and how many more batches the heap holds.
std::optional<Assumption> state_growth(const JobPlan& plan, const Prediction& prediction);

/// What the workload and the simulation assume or warn of, such as settings and operators that are not modelled.
std::vector<Assumption> assumptions_of(const JobPlan& plan, const Shape& shape, const Prediction& prediction);

}  // namespace spillway
