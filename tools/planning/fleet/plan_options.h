#pragma once

#include "tools/planning/recommend/goal.h"
#include "tools/results/answers.h"

namespace spillway::planning {

struct PlanOptions {
  Goal goal;                               ///< for every job; its node types are those to move to
  std::optional<scenario::NodeType> from;  ///< today's node, where a log names none
  std::vector<scenario::NodeType> price_list;
  int shapes = 0;  ///< the most standard executor sizes; 0: a size for each job
  SimulationOptions simulation;
  /// Reads one source, with the changes of the command line. Any thread may call it.
  std::function<input::Input(const std::string& source)> load;
  /// The JSON that is kept of a prediction.
  std::function<std::string(const results::Offer& offer)> describe;
};

/// A run on today's node. Throws InputError.
input::Input load_run(const std::string& source, const PlanOptions& options);

/// Null for a name that is none of them, in any letter case.
const scenario::NodeType* find_node_type(const std::vector<scenario::NodeType>& types, std::string_view name);

}  // namespace spillway::planning
