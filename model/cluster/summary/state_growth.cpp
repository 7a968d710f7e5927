#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/cluster/summary/summary.h"

namespace spillway {

std::optional<Assumption> state_growth(const JobPlan& plan, const Prediction& prediction) {
  std::map<std::string_view, std::pair<StageIndex, StateStore>> last_with_input;
  for (const StageIndex stage : plan.graph.order()) {
    for (const Operator& op : plan.workload->stages[stage].operators) {
      const auto* store = std::get_if<StateStore>(&op.kind);
      if (store != nullptr && store->written_rows + store->added_rows > 0)
        last_with_input[store->name] = {stage, *store};
    }
  }
  double rows = 0;
  double heap = 0;  // that one more batch adds on the executor that has the most state
  std::optional<StageIndex> stage;
  for (auto& [name, batch] : last_with_input) {
    StateStore& store = batch.second;
    const auto partitions = static_cast<double>(prediction.stages[batch.first].tasks);
    if (store.added_rows <= 0 || partitions == 0) continue;
    stage = batch.first;
    rows += scaled(store.added_rows, store.scaling, plan.scale);
    const StateStoreConf& conf = plan.programs[*stage].conf->state;
    if (conf.rocksdb) continue;
    const Layout& layout = plan.layout_of(*stage);
    const auto size = [&] {
      return state_on_executor(store, footprint_of_state(store, conf, partitions, plan.scale, 0.5), partitions,
                               std::max(layout.executors_granted, 1), layout.slots);
    };
    heap -= size();
    store.rows += store.added_rows;
    heap += size();
  }
  const Peak& peak = prediction.peaks.heap;
  if (!stage || prediction.verdict == Verdict::fails || !peak.bytes || !peak.limit) return std::nullopt;
  const std::string outcome = heap > 0
                                  ? fmt::format("At that rate an executor runs out of heap after {:.0f} more batches",
                                                std::max(std::floor((*peak.limit - *peak.bytes).real() / heap), 0.0))
                                  : "RocksDB keeps it on local disk, which will fill";
  return Assumption{
      "state_grows", stage,
      fmt::format("The stream's state is still growing, by {:.0f} rows a batch. {}. The verdict covers only "
                  "the batches that are given; a watermark or a timeout bounds state.",
                  rows, outcome)};
}

}  // namespace spillway
