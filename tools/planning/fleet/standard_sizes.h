#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "tools/results/fleet_plan.h"

// A few executor sizes for a whole fleet, once each job has been sized alone.
namespace spillway::planning {

/// What Spark gives a JVM job on YARN and Kubernetes.
inline Bytes default_overhead(Bytes heap) { return std::max(384_MiB, heap / 10); }

/// A job that was given more overhead than the default is taken to need it for each core.
inline Bytes extra_overhead_per_core(const results::ExecutorSize& size) {
  return size.overhead > default_overhead(size.heap) ? size.overhead / size.cores : 0_B;
}

/// The jobs' own sizes that carry the most cost, and roomier ones that many jobs can share.
std::vector<results::ExecutorSize> candidate_sizes(std::span<const results::PlannedJob> jobs, int wanted);

/// Keeps at most `wanted` of the plan's sizes, with their costs: those that leave the fewest jobs without a size, and
/// then cost the least. It adds the best size in turn, and exchanges sizes while that helps.
void choose_sizes(results::FleetPlan& plan, int wanted);

}  // namespace spillway::planning
