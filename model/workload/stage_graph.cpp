#include "model/workload/stage_graph.h"

#include <algorithm>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <string>
#include <utility>

#include "model/config/input_error.h"

namespace spillway {
namespace {

/// An edge leads from a stage to one that it waits for.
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

/// Each stage of `cycle` waits for the next, and the last for the first. A long cycle is shown by its ends.
InputError cycle_error(std::span<const StageIndex> cycle, const Workload& workload) {
  constexpr std::size_t kShownAtEachEnd = 8;
  std::string path;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    if (i < kShownAtEachEnd || i + kShownAtEachEnd >= cycle.size()) {
      path += workload.stages[cycle[i]].name + " -> ";
    } else if (i == kShownAtEachEnd) {
      path += "(" + std::to_string(cycle.size() - (2 * kShownAtEachEnd)) + " more) -> ";
    }
  }
  path += workload.stages[cycle.front()].name;
  return {"", "workload.stages", "a cycle, in which each stage waits for the next: " + path,
          "remove one of those reads, or an `after`"};
}

/// Lists each stage once all that it waits for are listed.
struct OrderVisitor : boost::default_dfs_visitor {
  const Workload* workload;
  std::vector<StageIndex>* open;  ///< the path from the root of the search
  std::vector<StageIndex>* order;

  void discover_vertex(StageIndex stage, const WaitGraph& /*graph*/) const { open->push_back(stage); }
  void finish_vertex(StageIndex stage, const WaitGraph& /*graph*/) const {
    open->pop_back();
    order->push_back(stage);
  }
  void back_edge(WaitGraph::edge_descriptor edge, const WaitGraph& graph) const {
    throw cycle_error({std::ranges::find(*open, boost::target(edge, graph)), open->end()}, *workload);
  }
};

}  // namespace

StageGraph::StageGraph(const Workload& workload) : children_(workload.stages.size()) {
  const std::size_t count = workload.stages.size();
  std::vector<std::pair<StageIndex, StageIndex>> edges;
  for (StageIndex stage = 0; stage < count; ++stage) {
    parents_.push_back(stages_awaited_by(workload.stages[stage], workload));
    for (const StageIndex parent : parents_.back()) {
      children_.at(parent).push_back(stage);
      edges.emplace_back(stage, parent);
    }
  }
  if (count == 0) return;

  const WaitGraph graph{boost::edges_are_sorted, edges.begin(), edges.end(), count};
  std::vector<boost::default_color_type> colors(count);
  std::vector<StageIndex> open;
  boost::depth_first_search(graph, OrderVisitor{{}, &workload, &open, &order_}, colors.data());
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
