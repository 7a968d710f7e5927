#pragma once

#include <optional>

#include "model/workload/workload.h"

namespace spillway {

/// The workload with its stages' residuals worked into their operators, if any is of a kind that operators hold. The
/// others stay, for the ledgers of executors and driver and for the verdict.
std::optional<Workload> apply_residuals(const Workload& workload);

/// The workload with every size that is only bounded at the end that needs most memory.
Workload at_upper_bounds(Workload workload);

/// The residuals in which a resource's is kept.
inline Residuals& residuals_for(Workload& workload, StageIndex stage, Resource resource) {
  return is_of_stage(resource) ? workload.stages[stage].residuals : workload.evidence.residuals;
}

}  // namespace spillway
