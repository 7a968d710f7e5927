#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>

#include "tools/sparkplan/bound_plan.h"

namespace spillway::sparkplan {

std::vector<NodeIndex> fragment_roots(const BoundPlan& plan) {
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> pipelined{plan.nodes.size()};
  for (NodeIndex reader = 0; reader < plan.nodes.size(); ++reader) {
    for (const NodeIndex input : plan.nodes[reader].inputs) {
      const Node& node = plan.nodes[input];
      if (node.as<Exchange>() == nullptr && node.as<BroadcastExchange>() == nullptr) {
        boost::add_edge(reader, input, pipelined);
      }
    }
  }
  std::vector<NodeIndex> fragment(plan.nodes.size());
  std::vector<NodeIndex> roots(boost::connected_components(pipelined, fragment.data()));
  for (NodeIndex node = 0; node < fragment.size(); ++node) roots[fragment[node]] = node;  // a root comes last
  for (NodeIndex& each : fragment) each = roots[each];
  return fragment;
}

}  // namespace spillway::sparkplan
