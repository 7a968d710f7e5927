#pragma once

#include "model/config/shape.h"
#include "model/workload/workload.h"
#include "tools/symptoms/symptoms.h"

namespace spillway::inference {

/// Makes the workload die on `shape` as the symptom says, with what it needs as a range upward from the least that
/// does so. Returns the kind that it then dies of; nothing, and the workload is as it was, if no size has that effect.
std::optional<FailureKind> bound_by_symptom(const symptoms::Symptom& symptom, const Shape& shape, double scale,
                                            Workload& workload);

}  // namespace spillway::inference
