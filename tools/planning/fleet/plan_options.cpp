#include "tools/planning/fleet/plan_options.h"

#include <algorithm>

#include "model/config/spelling.h"

namespace spillway::planning {

input::Input load_run(const std::string& source, const PlanOptions& options) {
  input::Input run = options.load(source);
  input::require_workload(run);
  if (!options.from) return run;
  run.shape.cluster.node = options.from->node;
  for (auto& named : run.shapes) named.shape.cluster.node = options.from->node;
  return run;
}

const scenario::NodeType* find_node_type(const std::vector<scenario::NodeType>& types, std::string_view name) {
  const auto found = std::ranges::find(types, to_lower(name), [](const auto& type) { return to_lower(type.name); });
  return found == types.end() ? nullptr : &*found;
}

}  // namespace spillway::planning
