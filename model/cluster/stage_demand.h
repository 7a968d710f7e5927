#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "model/config/layout.h"
#include "model/memory/executor_memory.h"
#include "model/workload/workload.h"
#include "sim/kernel.h"

namespace spillway {

/// The seconds for which a task would keep all of its node's cores, its disk and its network busy.
using NodeWork = std::array<double, 3>;

/// The cores, disk and network that the tasks on a node share. Each drains work at a fixed rate while tasks run, and
/// cannot save up time from before the oldest of them began. A task ends only once its work has drained.
class SharedNode {
 public:
  void task_started(sim::Time now) { starts_.push_back(now); }
  void task_left(sim::Time started) { starts_.erase(std::ranges::find(starts_, started)); }

  /// Takes the work of a running task that has played its last step. Returns the seconds until it has drained.
  double drain(sim::Time now, const NodeWork& work) {
    const double elapsed = sim::to_seconds(now - last_);
    const double since_oldest = sim::to_seconds(now - starts_.front());
    last_ = now;
    double backlog = 0;
    for (std::size_t resource = 0; resource < work.size(); ++resource) {
      unused_[resource] = std::min(unused_[resource] + elapsed, since_oldest) - work[resource];
      backlog = std::max(backlog, -unused_[resource]);
    }
    return backlog;
  }

  NodeDisk disk;

 private:
  std::vector<sim::Time> starts_;  ///< of the running tasks, rising
  NodeWork unused_{};              ///< the time that each resource has had to spare; negative for a backlog
  sim::Time last_{0};
};

/// Bytes a second for each of a node's cores, where neither the node nor a log gives a speed. Assumed, not measured.
inline constexpr Bytes kDefaultSpeedPerCore = 100_MiB;

/// Whether the shape runs on the machine whose cores some logged tasks queued for, or on one like it.
bool on_logged_machine(const Workload& workload, const Cluster& cluster);

/// Tasks that seem to have queued for cores are quicker on fewer slots. If they waited for something else they are not,
/// and take this many times as long as predicted.
double slowdown_if_not_queued(const TaskTime& time, const Cluster& cluster, const Layout& layout);

/// What the tasks of one stage ask of a node, under one shape.
class StageDemand {
 public:
  /// `shuffled_share` is the bytes of shuffle files behind each byte that the stage reads into memory.
  StageDemand(const std::optional<TaskTime>& time, const Cluster& cluster, const Layout& layout, double shuffled_share);

  /// Of a task that took `seconds` without waiting for the node.
  [[nodiscard]] NodeWork work_of(double seconds, double bytes_read, Bytes shuffle_written, Bytes disk_spilled) const;

  double pace = 1;            ///< the time of a task that has the node to itself, over the time that the stage states
  double share_of_cores = 0;  ///< of its node, that such a task keeps busy

 private:
  /// A disk or a network, in seconds of the whole node for a byte.
  struct Channel {
    double stated = 0;    ///< by the node's speed; 0 without one
    double inferred = 0;  ///< by the log's or the default speed
  };

  double cores_;
  double shuffled_share_;
  double remote_share_ = 0;
  bool timed_;
  Channel disk_;
  Channel network_;
};

}  // namespace spillway
