#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "model/memory/executor_memory.h"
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

}  // namespace spillway
