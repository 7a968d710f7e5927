#pragma once

#include <functional>
#include <optional>

#include "tools/inference/calibrate/replay.h"

// How a run ended bounds its residuals: one that finished was within every limit, and one that died was past one.
// Memory moves in pages and doublings, so the residual at which a replay meets its limit is searched for.

namespace spillway::inference {

/// Whether the real run shows that this kind of failure did not happen in this stage.
using Survived = std::function<bool(FailureKind kind, StageIndex stage)>;

/// Bounds residuals from above, where the replay meets or comes near a failure that the run survived.
void bound_by_survival(const Survived& survived, const Conditions& real, Workload& workload);

/// A failure that really happened.
struct Death {
  FailureKind kind = FailureKind::heap_oom;
  std::optional<StageIndex> stage;  ///< absent: where the replay comes closest
  bool fatal = true;                ///< false when retries got past it, which puts the need close to the limit
};

/// Bounds a residual from below, so that the replay meets that failure. Returns false, and changes nothing, if none
/// has that effect.
bool bound_by_death(Death death, const Conditions& real, Workload& workload);

}  // namespace spillway::inference
