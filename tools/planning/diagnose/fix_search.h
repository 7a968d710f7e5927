#pragma once

#include <vector>

#include "model/cluster/simulate.h"
#include "tools/planning/parallel.h"
#include "tools/results/shape_result.h"

namespace spillway::planning {

struct FixSearch {
  /// For each remedy that works, its least change that replays as safe also at the upper bounds. The first is the
  /// smallest change: the one that takes least memory in total.
  std::vector<results::ShapeResult> fixes;
  /// Usual guesses that leave the problem as it is.
  std::vector<results::ShapeResult> in_vain;
};

/// Searches for settings that remove the failure of `before`, the prediction on `shape`, or else its spill.
FixSearch search_fixes(const Workload& workload, const Shape& shape, const Prediction& before,
                       const SimulationOptions& options, const ReportProgress& progress);

/// The smallest heap on which a job that fits still does so at the upper bounds, if there is one below the shape's.
std::optional<Bytes> smaller_heap_that_fits(const Workload& workload, const Shape& shape,
                                            const SimulationOptions& options);

}  // namespace spillway::planning
