#pragma once

#include "tools/planning/fleet/plan_options.h"
#include "tools/results/fleet_plan.h"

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

}  // namespace spillway::planning
