#include "model/workload/stage_graph.h"

#include <algorithm>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <string>
#include <utility>

#include "model/config/spelling.h"

namespace spillway {
namespace {

/// An edge leads from a vertex to one that it waits for.
using WaitGraph = boost::compressed_sparse_row_graph<boost::directedS>;

std::optional<StageIndex> producer_read_by(const Operator& op, const Workload& workload) {
  if (const auto* read = std::get_if<ShuffleRead>(&op.kind)) return workload.shuffles.at(read->shuffle).producer;
  if (const auto* read = std::get_if<CacheRead>(&op.kind)) return workload.caches.at(read->cache).producer;
  if (const auto* join = std::get_if<BroadcastJoin>(&op.kind)) return workload.broadcasts.at(join->broadcast).producer;
  return std::nullopt;
}

std::vector<StageIndex> stages_awaited_by(const Stage& stage, const Workload& workload) {
  std::vector<StageIndex> parents = stage.after;
  for (const Operator& op : stage.operators) {
    if (const auto producer = producer_read_by(op, workload)) parents.push_back(*producer);
  }
  std::ranges::sort(parents);
  parents.erase(std::unique(parents.begin(), parents.end()), parents.end());
  return parents;
}

/// Lists each vertex once all that it waits for are listed.
struct OrderVisitor : boost::default_dfs_visitor {
  const RefuseCycle* refuse;
  std::vector<std::size_t>* open;  ///< the path from the root of the search
  std::vector<std::size_t>* order;

  void discover_vertex(std::size_t vertex, const WaitGraph& /*graph*/) const { open->push_back(vertex); }
  void finish_vertex(std::size_t vertex, const WaitGraph& /*graph*/) const {
    open->pop_back();
    order->push_back(vertex);
  }
  void back_edge(WaitGraph::edge_descriptor edge, const WaitGraph& graph) const {
    std::vector<std::size_t> cycle{std::ranges::find(*open, boost::target(edge, graph)), open->end()};
    cycle.push_back(boost::target(edge, graph));
    throw(*refuse)(cycle);
  }
};

}  // namespace

std::vector<std::size_t> parents_first(const std::vector<std::vector<std::size_t>>& parents,
                                       const RefuseCycle& refuse) {
  std::vector<std::pair<std::size_t, std::size_t>> edges;
  for (std::size_t child = 0; child < parents.size(); ++child) {
    for (const std::size_t parent : parents[child]) edges.emplace_back(child, parent);
  }
  const WaitGraph graph{boost::edges_are_sorted, edges.begin(), edges.end(), parents.size()};
  std::vector<boost::default_color_type> colors(parents.size());
  std::vector<std::size_t> open;
  std::vector<std::size_t> order;
  if (!parents.empty()) boost::depth_first_search(graph, OrderVisitor{{}, &refuse, &open, &order}, colors.data());
  return order;
}

StageGraph::StageGraph(const Workload& workload) : children_(workload.stages.size()) {
  for (StageIndex stage = 0; stage < workload.stages.size(); ++stage) {
    for (const StageIndex parent : parents_.emplace_back(stages_awaited_by(workload.stages[stage], workload)))
      children_.at(parent).push_back(stage);
  }
  order_ = parents_first(parents_, [&](const std::vector<StageIndex>& cycle) {
    std::string path = workload.stages[cycle.front()].name;
    for (const StageIndex stage : std::span{cycle}.subspan(1)) path += " -> " + workload.stages[stage].name;
    return InputError{"", "workload.stages", "a cycle, in which each stage waits for the next: " + abridge(path, 400),
                      "remove one of those reads, or an `after`"};
  });
}

std::vector<StageIndex> StageGraph::critical_path(std::span<const double> end_seconds) const {
  std::vector<StageIndex> path;
  // Of stages that end together the later in order is taken, so that one which takes no time still ends the path.
  const auto ends_earlier = [&](StageIndex a, StageIndex b) { return end_seconds[a] < end_seconds[b]; };
  for (const auto* candidates = &order_; !candidates->empty(); candidates = &parents_[path.back()]) {
    path.push_back(*std::max_element(candidates->rbegin(), candidates->rend(), ends_earlier));
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace spillway
