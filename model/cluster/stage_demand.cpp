#include "model/cluster/stage_demand.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/cluster/constants.h"

namespace spillway {
namespace {

std::optional<double> cpus_of(const Node& node) { return node.cpus ? node.cpus : node.cores; }

int executors_on_node(const Cluster& cluster, const Layout& layout) {
  const int by_count = cluster.nodes ? (layout.executors_granted + *cluster.nodes - 1) / *cluster.nodes : 1;
  return std::max(layout.executors_per_node.value_or(by_count), 1);
}

double gc_pace(const TaskTime& time, const Layout& layout) {
  if (!time.heap_per_slot || layout.heap <= 0_B) return 1;
  const double shrunk = time.heap_per_slot->real() * layout.slots / layout.heap.real();
  return 1 + (time.gc_share * (std::pow(shrunk, measured::kGcExponent) - 1));
}

bool queues_as_logged(const TaskTime& time, const Cluster& cluster) {
  const bool one_machine = cluster.manager == Manager::local || cluster.manager == Manager::standalone;
  return one_machine && time.machine_cores &&
         cpus_of(cluster.node).value_or(0) <= measured::kMostCoresBeside * *time.machine_cores;
}

}  // namespace

bool on_logged_machine(const Workload& workload, const Cluster& cluster) {
  return std::ranges::any_of(workload.stages,
                             [&](const Stage& stage) { return stage.time && queues_as_logged(*stage.time, cluster); });
}

double slowdown_if_not_queued(const TaskTime& time, const Cluster& cluster, const Layout& layout) {
  if (!queues_as_logged(time, cluster) || time.core_share <= 0) return 1;
  const double slots = static_cast<double>(layout.slots) * layout.executors_granted;
  return 1 / std::min(time.core_share * std::max(slots / time.machine_cores.value_or(1), 1.0), 1.0);
}

StageDemand::StageDemand(const std::optional<TaskTime>& stated, const Cluster& cluster, const Layout& layout,
                         double shuffled_share)
    : cores_{cpus_of(cluster.node).value_or(static_cast<double>(layout.cores) * executors_on_node(cluster, layout))},
      shuffled_share_{shuffled_share},
      timed_{stated.has_value()} {
  const TaskTime time = stated.value_or(TaskTime{});
  const int executors = std::max(layout.executors_granted, 1);
  const int together = executors_on_node(cluster, layout);
  double core_share = time.core_share;
  share_of_cores = core_share / cores_;
  if (queues_as_logged(time, cluster)) {
    pace = std::exchange(core_share, 1);
    share_of_cores = 1 / std::min(*time.machine_cores, cpus_of(cluster.node).value_or(*time.machine_cores));
  }
  // A faster core shortens only the part of a task that runs on it.
  const double speed = cluster.node.cpu_speed.value_or(1);
  const double shortened = 1 - (core_share * (1 - (1 / speed)));
  pace *= gc_pace(time, layout) * shortened;
  share_of_cores /= speed * shortened;

  remote_share_ = 1 - (1.0 / std::min(executors, cluster.nodes.value_or((executors + together - 1) / together)));
  const auto channel = [&](std::optional<Bytes> of_node, std::optional<Bytes> logged_per_core) -> Channel {
    const double inferred = 1 / (logged_per_core.value_or(kDefaultSpeedPerCore).real() * cores_);
    return {of_node ? 1 / of_node->real() : 0, logged_per_core || !of_node ? inferred : 0};
  };
  disk_ = channel(cluster.node.disk_speed, time.disk_speed);
  network_ = channel(cluster.node.network_speed, time.network_speed);
}

NodeWork StageDemand::work_of(double seconds, double bytes_read, Bytes shuffle_written, Bytes disk_spilled) const {
  const auto busy = [&](const Channel& channel, double shuffled, double spilled) {
    // A stage's own time shows that one core's part of the channel carries a task's shuffle within it.
    const double shuffling = std::min(shuffled * channel.inferred, timed_ ? seconds / cores_ : HUGE_VAL);
    return std::max((shuffled + spilled) * channel.stated, shuffling + (spilled * channel.inferred));
  };
  // Another node's disk serves most of a fetch, but every node serves as much as it fetches. A spill is read back.
  const double fetched = bytes_read * shuffled_share_;
  return {seconds * share_of_cores, busy(disk_, fetched + shuffle_written.real(), 2 * disk_spilled.real()),
          busy(network_, fetched * remote_share_, 0)};
}

}  // namespace spillway
