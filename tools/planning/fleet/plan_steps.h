#pragma once

#include <algorithm>

#include "tools/planning/fleet/plan.h"

// The steps of a plan. Those that replay a job hold its largest run in memory, and read the others as they are needed.
namespace spillway::planning {

/// One run as it is today. For a log, that is what the log measured: its hosts, its executors and its time.
struct RunToday {
  /// Throws InputError.
  RunToday(const std::string& source, const PlanOptions& options);

  /// A prediction for this run, with its time and cost off by as much as the replay's were from the log's.
  [[nodiscard]] Prediction corrected(Prediction prediction) const;

  input::Input input;                      ///< a log's shape has no node, so that it replays as it ran
  std::optional<scenario::NodeType> node;  ///< which gives today's price
  Prediction replay;
  Prediction measured;  ///< the replay, with the log's time and the cost of its hosts
  results::RunFigures figures;
  double correction = 1;           ///< the log's time over the replay's
  std::vector<std::string> notes;  ///< where the log contradicts the node
};

results::RunFigures run_figures(const Prediction& prediction, const Shape& shape);

/// Takes one step for one job. `sizes` are the plan's.
void plan_job(results::PlannedJob& job, results::PlanStep step, std::span<const results::ExecutorSize> sizes,
              const PlanOptions& options);

/// What Spark gives a JVM job on YARN and Kubernetes.
inline Bytes default_overhead(Bytes heap) { return std::max(384_MiB, heap / 10); }

/// A job that was given more overhead than the default is taken to need it for each core.
inline Bytes extra_overhead_per_core(const results::ExecutorSize& size) {
  return size.overhead > default_overhead(size.heap) ? size.overhead / size.cores : 0_B;
}

/// The jobs' own sizes that carry the most cost, and roomier ones that many jobs can share.
std::vector<results::ExecutorSize> candidate_sizes(std::span<const results::PlannedJob> jobs, int wanted);

/// Keeps at most `wanted` of the plan's sizes, with their costs: those that leave the fewest jobs without a size, and
/// then cost the least. It exchanges one size at a time, for as long as that helps.
void choose_sizes(results::FleetPlan& plan, int wanted);

}  // namespace spillway::planning
