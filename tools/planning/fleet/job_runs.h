#pragma once

#include "tools/planning/fleet/plan_options.h"
#include "tools/results/fleet_plan.h"

// The steps of a plan that replay one job. Its largest run is in memory, and the others are read as they are needed.
namespace spillway::planning {

/// Plans one job without regard to the others: the cheapest shape and node on which every one of its runs is safe.
void size_alone(results::PlannedJob& job, const PlanOptions& options);

/// Fills in what the job's largest run costs on each size.
void price_sizes(results::PlannedJob& job, std::span<const results::ExecutorSize> sizes, const PlanOptions& options);

/// Moves the job to the cheapest size on which all its runs are safe. If there is none, it keeps its own.
void adopt_size(results::PlannedJob& job, std::span<const results::ExecutorSize> sizes, const PlanOptions& options);

}  // namespace spillway::planning
