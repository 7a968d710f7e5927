#pragma once

#include "model/config/shape.h"
#include "model/workload/workload.h"
#include "tools/eventlog/observed_run.h"
#include "tools/symptoms/symptoms.h"

namespace spillway::inference {

/// Makes the workload agree with how the run ended on `shape`, its own: what finished replays as safe, and what died
/// of memory dies the same way. Every correction is named among the assumptions.
void bound_by_outcome(const eventlog::ObservedRun& run, const Shape& shape, Workload& workload);

/// Makes the workload die on `shape` as the symptom says, with what it needs as a range upward from the least that
/// does so. Returns the kind that it then dies of; nothing, and the workload is as it was, if no size has that effect.
std::optional<FailureKind> bound_by_symptom(const symptoms::Symptom& symptom, const Shape& shape, double scale,
                                            Workload& workload);

}  // namespace spillway::inference
