#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/cluster/constants.h"
#include "model/cluster/summary/summary.h"
#include "model/config/effective_cluster.h"
#include "model/config/settings_catalog.h"

namespace spillway {
namespace {

bool may_have_fixed_keys(const Operator& op) {
  const Grouping* grouping = grouping_of(op);
  return grouping != nullptr && !grouping->key_growth.power.known();
}

/// If a stream's state is still growing in its last batch: by how much, and how many more batches the heap holds.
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

}  // namespace

std::vector<Assumption> assumptions_of(const JobPlan& plan, const Shape& shape, const Prediction& prediction) {
  const Layout& layout = plan.layout();
  std::vector<Assumption> found = plan.workload->assumptions;
  if (const auto growth = state_growth(plan, prediction)) found.insert(found.begin(), *growth);
  const auto add = [&](std::string code, std::string message, std::optional<StageIndex> stage = {}) {
    found.push_back({std::move(code), stage, std::move(message)});
  };

  for (StageIndex stage = 0; stage < plan.programs.size(); ++stage) {
    std::set<std::string> unmodelled;
    for (const Operator& op : plan.workload->stages[stage].operators) {
      if (plan.scale != 1 && may_have_fixed_keys(op)) {
        add("keys_grow",
            "An aggregation's keys may grow with the data or be a fixed set, so trials cover both. A log of another "
            "size would tell.",
            stage);
      }
      const auto* unknown = std::get_if<Unmodelled>(&op.kind);
      if (unknown == nullptr || !unmodelled.insert(unknown->name).second) continue;
      add("operator_not_modelled",
          fmt::format("The memory of {} is not modelled; it is taken to hold only what a log measured.", unknown->name),
          stage);
    }
  }
  Settings settings = effective_settings(shape);
  for (const Stage& stage : plan.workload->stages) settings.insert(stage.conf.begin(), stage.conf.end());
  const auto planner = plan.workload->evidence.planned_with ? std::nullopt : std::optional{plan.cluster.spark};
  for (std::string& each : unmodelled_settings(settings, planner)) add("setting_not_modelled", std::move(each));
  for (std::string& sentence : cluster_assumptions(shape)) add("cluster_assumed", std::move(sentence));
  if (layout.executors_granted < layout.executors_requested && !plan.conf().scheduling.dynamic.enabled) {
    add("fewer_executors", fmt::format("The nodes hold {} of the {} executors asked for.", layout.executors_granted,
                                       layout.executors_requested));
  }
  if (prediction.gc_share > measured::kHighGcShare) {
    add("gc_pressure",
        fmt::format("Garbage collection may take {:.0f}% of task time, an estimate from how full the heap is.",
                    100 * prediction.gc_share));
  }
  if (!layout.compressed_pointers) {
    add("wide_pointers",
        "The heap is too large for compressed pointers, so Java objects take about 40% more room than on 31g.");
  }
  if (layout.heap >= measured::kVeryLargeHeap)
    add("large_heap", "On a heap this large a full collection can pause for tens of seconds.");
  if (std::ranges::any_of(plan.workload->stages, [](const Stage& stage) { return !stage.time; })) {
    add("default_time", "Stages without task_seconds take a default time for each row, so time and cost are rough.");
  }
  if (on_logged_machine(*plan.workload, plan.cluster)) {
    add("shared_cores",
        "The logged tasks seem to have queued for the cores of one machine, so more slots are taken to gain no time. "
        "For a larger machine, give --node-cores.");
  }
  return found;
}

}  // namespace spillway
