#pragma once

#include <map>
#include <optional>

#include "model/config/shape.h"
#include "model/workload/flow.h"

namespace spillway {

/// The workload with the joins that Spark would plan under this shape's broadcast thresholds, or nothing when no
/// join changes. Stages keep their order, but their indices may move: a stage that is fused into its reader goes,
/// and new ones come last. Each switch adds an assumption. Volumes stay at scale 1.
std::optional<Workload> choose_joins(const Workload& workload, const Shape& shape, double scale);

enum class JoinSwitch {
  to_broadcast,             ///< by the planner's estimate, so that neither side is shuffled
  to_broadcast_at_runtime,  ///< by adaptive execution, once both sides have been shuffled
  to_merge,
  to_merge_and_other,  ///< planned as a merge join, whose other side adaptive execution then broadcasts
  to_merge_and_back,   ///< planned as a merge join, which adaptive execution then undoes
};

/// By stage and operator.
using JoinSwitches = std::map<StageIndex, std::map<OperatorIndex, JoinSwitch>>;

/// The workload with those joins switched. `flows` are its own at `scale`.
Workload rewrite_joins(Workload workload, const JoinSwitches& switches, const Flows& flows, double scale);

}  // namespace spillway
