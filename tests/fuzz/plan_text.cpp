#include <array>
#include <cmath>

#include "tests/fuzz/fuzz.h"
#include "tests/support/plan_lines.h"
#include "tools/sparkplan/bound_plan.h"

namespace spillway {

/// Whatever a plan and its description say, they bind to a graph whose columns all have a size.
void fuzz(std::string_view input) {
  const std::size_t end = std::min(input.find("\n\n"), input.size());
  const std::array descriptions{input.substr(end)};
  const sparkplan::BoundPlan plan = sparkplan::bind_plan(plan_of(input.substr(0, end)), descriptions,
                                                         [](eventlog::AccumulatorId id) { return id % 2 == 0; });
  const std::vector<sparkplan::NodeIndex> roots = sparkplan::fragment_roots(plan);
  for (sparkplan::NodeIndex index = 0; index < plan.nodes.size(); ++index) {
    require(roots[index] >= index);
    for (const sparkplan::NodeIndex each : plan.nodes[index].inputs) require(each < index);
    for (const sparkplan::ColumnRef& column : plan.nodes[index].output) {
      require(std::isfinite(column->type.variable_bytes) && column->type.variable_bytes >= 0);
    }
  }
}

}  // namespace spillway
