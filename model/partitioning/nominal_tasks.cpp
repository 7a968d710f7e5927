
#include <algorithm>

#include "model/config/layout.h"
#include "model/partitioning/limits.h"
#include "model/partitioning/size_distribution.h"
#include "model/partitioning/stage_tasks.h"
#include "model/workload/flow.h"
#include "model/workload/stage_graph.h"

namespace spillway {
namespace {

Produced in_equal_parts(const Flow& flow, std::size_t tasks) {
  return {equal_parts(checked_rows(flow.rows, flow.row_bytes), tasks), flow.row_bytes};
}

std::int64_t cores_at_start(const Shape& shape) {
  const Layout layout = compute_layout(shape);
  const DynamicAllocationConf dynamic = resolve_conf(shape).scheduling.dynamic;
  const int executors =
      dynamic.enabled ? std::min(dynamic.initial_executors, layout.executors_granted) : layout.executors_granted;
  return std::int64_t{std::max(executors, 1)} * layout.cores;
}

}  // namespace

std::vector<double> mean_task_bytes(const Workload& workload, const Shape& shape) {
  const auto flows = nominal_flows(workload);
  const std::int64_t cores = cores_at_start(shape);
  std::vector<Produced> shuffles(workload.shuffles.size());
  std::vector<Produced> caches(workload.caches.size());
  std::vector<double> means(workload.stages.size());
  const StageGraph graph{workload};
  for (const StageIndex index : graph.order()) {
    const Stage& stage = workload.stages[index];
    const SparkConf conf = resolve_conf(shape, stage.conf);
    const StageTasks tasks = plan_tasks(index, {workload, conf, shuffles, caches, cores, 1, sim::Draws{}});
    const std::size_t count = std::max<std::size_t>(tasks.count(), 1);
    for (std::size_t slice = 0; slice < tasks.slices.size(); ++slice) {
      const double row_bytes = flows[index][tasks.reads[slice % tasks.reads.size()]].row_bytes;
      means[index] += static_cast<double>(tasks.slices[slice].rows) * row_bytes / static_cast<double>(count);
    }
    if (const auto* write = std::get_if<ShuffleWrite>(&stage.write)) {
      const Shuffle& shuffle = workload.shuffles[write->shuffle];
      shuffles[write->shuffle] = in_equal_parts(shuffle_flow(shuffle, flows), count);
      shuffles[write->shuffle].partitions =
          partition_count(shuffle, conf.partitioning, static_cast<std::int64_t>(count));
    }
    for (OperatorIndex op = 0; op < stage.operators.size(); ++op) {
      if (const auto* store = std::get_if<CacheStore>(&stage.operators[op].kind))
        caches[store->cache] = in_equal_parts(flows[index][op], count);
    }
  }
  return means;
}

}  // namespace spillway
