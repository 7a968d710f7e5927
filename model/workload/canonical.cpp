#include "model/workload/canonical.h"

#include <algorithm>
#include <unordered_map>

namespace spillway {
namespace {

/// A join with a side that is read by map was made by adaptive execution, whether or not its file says so.
void mark_adaptive_joins(Workload& workload) {
  const auto by_map = [](const Operator& op) {
    return is_any_of<ShuffleRead>(op) && std::get<ShuffleRead>(op.kind).by_map;
  };
  for (Stage& stage : workload.stages) {
    for (Operator& op : stage.operators) {
      auto* join = std::get_if<BroadcastJoin>(&op.kind);
      if (join == nullptr || join->adaptive) continue;
      const auto producer = workload.broadcasts[join->broadcast].producer;
      join->adaptive = by_map(stage.operators[op.inputs.front()]) ||
                       (producer && by_map(workload.stages[*producer].operators.back()));
    }
  }
}

void set_producer(auto& dataset, StageIndex stage) {
  dataset.producer = stage;
  dataset.volume = {};
}

/// The references to one kind of dataset, which is numbered in the order of those that `place` it.
class Renumbering {
 public:
  void add(DatasetIndex& reference, bool place) {
    references_.push_back(&reference);
    if (place) moved_to_.try_emplace(reference, moved_to_.size());
  }

  template <typename Dataset>
  void apply(std::vector<Dataset>& datasets) const {
    for (DatasetIndex* reference : references_) *reference = moved_to_.at(*reference);
    std::vector<Dataset> ordered(moved_to_.size());
    for (const auto& [from, to] : moved_to_) ordered[to] = std::move(datasets[from]);
    datasets = std::move(ordered);
  }

 private:
  std::vector<DatasetIndex*> references_;
  std::unordered_map<DatasetIndex, DatasetIndex> moved_to_;
};

}  // namespace

std::vector<Operator> subtree(const std::vector<Operator>& operators, OperatorIndex root) {
  // Post-order is the reverse of a pre-order that visits the last input first.
  std::vector<OperatorIndex> order;
  for (std::vector<OperatorIndex> waiting{root}; !waiting.empty();) {
    const Operator& op = operators[order.emplace_back(waiting.back())];
    waiting.pop_back();
    waiting.insert(waiting.end(), op.inputs.begin(), op.inputs.end());
  }
  std::vector<OperatorIndex> moved_to(operators.size());
  std::vector<Operator> tree;
  for (auto index = order.rbegin(); index != order.rend(); ++index) {
    moved_to[*index] = tree.size();
    for (OperatorIndex& input : tree.emplace_back(operators[*index]).inputs) input = moved_to[input];
  }
  return tree;
}

Workload canonical(Workload workload) {
  Renumbering shuffles;
  Renumbering broadcasts;
  Renumbering caches;
  for (StageIndex place = 0; place < workload.stages.size(); ++place) {
    Stage& stage = workload.stages[place];
    if (!stage.operators.empty()) stage.operators = subtree(stage.operators, stage.operators.size() - 1);
    for (OperatorIndex index = 0; index < stage.operators.size(); ++index) {
      OperatorKind& kind = stage.operators[index].kind;
      if (auto* read = std::get_if<ShuffleRead>(&kind))
        shuffles.add(read->shuffle, !workload.shuffles[read->shuffle].producer);
      if (auto* join = std::get_if<BroadcastJoin>(&kind))
        broadcasts.add(join->broadcast, !workload.broadcasts[join->broadcast].producer);
      if (auto* read = std::get_if<CacheRead>(&kind)) caches.add(read->cache, false);
      if (auto* store = std::get_if<CacheStore>(&kind)) {
        caches.add(store->cache, true);
        workload.caches[store->cache].producer = place;
        workload.caches[store->cache].stored_by = index;
      }
    }
    if (auto* write = std::get_if<ShuffleWrite>(&stage.write)) {
      shuffles.add(write->shuffle, true);
      workload.shuffles[write->shuffle].maps = 0;
      set_producer(workload.shuffles[write->shuffle], place);
    } else if (auto* table = std::get_if<BroadcastWrite>(&stage.write)) {
      broadcasts.add(table->broadcast, true);
      set_producer(workload.broadcasts[table->broadcast], place);
    }
  }
  shuffles.apply(workload.shuffles);
  broadcasts.apply(workload.broadcasts);
  caches.apply(workload.caches);
  mark_adaptive_joins(workload);
  return workload;
}

}  // namespace spillway
