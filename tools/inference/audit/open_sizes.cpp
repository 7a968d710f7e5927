#include "tools/inference/audit/open_sizes.h"

#include <set>

namespace spillway::inference {

void narrow_open_sizes(Workload& workload, StageIndex stage, double from, double to) {
  const auto narrow = [&](Estimate& size) { size = {size.at(from), size.at(to)}; };
  // Fewer keys make larger groups.
  const auto narrow_keys = [&](std::optional<Estimate>& keys) {
    if (keys) keys = Estimate{keys->at(1 - to), keys->at(1 - from)};
  };
  std::vector<Operator>& operators = workload.stages[stage].operators;
  std::set<DatasetIndex> shuffles;
  std::set<OperatorIndex> held_whole;
  for (Operator& op : operators) {
    for (Estimate* size : uncertain_sizes(op.kind)) narrow(*size);
    if (const OperatorTraits traits = traits_of(op); traits.holds_input) held_whole.insert(*blocked_input(op, traits));
    if (const auto* read = std::get_if<ShuffleRead>(&op.kind)) shuffles.insert(read->shuffle);
    if (auto* aggregate = std::get_if<ObjectAggregate>(&op.kind)) narrow_keys(aggregate->grouping.keys);
  }
  Write& write = workload.stages[stage].write;
  if (auto* files = std::get_if<FileWrite>(&write); files != nullptr && files->fanout) narrow(*files->fanout);
  if (!operators.empty() &&
      (std::holds_alternative<CollectWrite>(write) || std::holds_alternative<BroadcastWrite>(write))) {
    held_whole.insert(operators.size() - 1);
  }
  for (const OperatorIndex op : held_whole) {
    if (auto& width = operators[op].row_bytes) narrow(*width);
  }
  for (const DatasetIndex shuffle : shuffles) {
    for (HotKey& key : workload.shuffles[shuffle].keys.hot) narrow(key.share);
  }
}

Workload at_upper_bounds(Workload workload) {
  for (StageIndex stage = 0; stage < workload.stages.size(); ++stage) narrow_open_sizes(workload, stage, 1, 1);
  for (Stage& stage : workload.stages) stage.untracked_heap_factor = stage.untracked_heap_factor.high;
  Evidence& evidence = workload.evidence;
  for (Estimate* size : {&evidence.driver_heap_factor, &evidence.extra_native_bytes}) {
    *size = size->high;
  }
  return workload;
}

}  // namespace spillway::inference
