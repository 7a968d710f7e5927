#include <unordered_map>
#include <utility>

#include "model/workload/workload.h"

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

/// The references to one kind of dataset, each with whether it gives the dataset its place in the order.
using References = std::vector<std::pair<DatasetIndex*, bool>>;

template <typename Dataset>
void renumber(const References& references, std::vector<Dataset>& datasets) {
  std::unordered_map<DatasetIndex, DatasetIndex> moved_to;
  std::vector<Dataset> unordered = std::exchange(datasets, {});
  for (const auto& [index, places] : references) {
    if (places && moved_to.try_emplace(*index, datasets.size()).second)
      datasets.push_back(std::move(unordered[*index]));
  }
  for (const auto& [index, places] : references) *index = moved_to.at(*index);
}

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
  References shuffles;
  References broadcasts;
  References caches;
  for (StageIndex place = 0; place < workload.stages.size(); ++place) {
    Stage& stage = workload.stages[place];
    if (!stage.operators.empty()) stage.operators = subtree(stage.operators, stage.operators.size() - 1);
    for (OperatorIndex index = 0; index < stage.operators.size(); ++index) {
      OperatorKind& kind = stage.operators[index].kind;
      if (auto* read = std::get_if<ShuffleRead>(&kind))
        shuffles.emplace_back(&read->shuffle, !workload.shuffles[read->shuffle].producer);
      if (auto* join = std::get_if<BroadcastJoin>(&kind))
        broadcasts.emplace_back(&join->broadcast, !workload.broadcasts[join->broadcast].producer);
      if (auto* read = std::get_if<CacheRead>(&kind)) caches.emplace_back(&read->cache, false);
      if (auto* store = std::get_if<CacheStore>(&kind)) {
        caches.emplace_back(&store->cache, true);
        workload.caches[store->cache].producer = place;
        workload.caches[store->cache].stored_by = index;
      }
    }
    if (auto* write = std::get_if<ShuffleWrite>(&stage.write)) {
      shuffles.emplace_back(&write->shuffle, true);
      workload.shuffles[write->shuffle].maps = 0;
      set_producer(workload.shuffles[write->shuffle], place);
    } else if (auto* table = std::get_if<BroadcastWrite>(&stage.write)) {
      broadcasts.emplace_back(&table->broadcast, true);
      set_producer(workload.broadcasts[table->broadcast], place);
    }
  }
  renumber(shuffles, workload.shuffles);
  renumber(broadcasts, workload.broadcasts);
  renumber(caches, workload.caches);
  mark_adaptive_joins(workload);
  return workload;
}

}  // namespace spillway
