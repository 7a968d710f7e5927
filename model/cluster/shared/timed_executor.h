#pragma once

#include <functional>
#include <vector>

#include "model/cluster/job_plan.h"
#include "model/cluster/scheduling/application.h"
#include "model/cluster/shared_node.h"
#include "model/cluster/task_times.h"

namespace spillway {

/// An executor whose tasks take the times that a trial found. As in Executor, all its tasks wait while the node has
/// not drained the work of one that ends, and here that node also serves other applications.
class TimedExecutor final : public TaskSlots, sim::Actor {
 public:
  /// What the executors of one application share.
  struct Job {
    const JobPlan* plan = nullptr;
    const TaskTimes* times = nullptr;
    double pace = 1;  ///< this run's times over the trial's
    sim::Kernel* kernel = nullptr;
    std::function<void(TimedExecutor&, TaskSet&, std::int32_t index)> task_ended;
  };

  TimedExecutor(int id, int slots, SharedNode& node, const Job& job) : TaskSlots{id, slots}, node_{&node}, job_{&job} {}

  void launch(TaskSet& set, std::int32_t index, int executors) override;
  [[nodiscard]] const ExecutorMemory* home() const override { return nullptr; }
  [[nodiscard]] bool holds_shuffle_files() const override { return wrote_shuffle_; }
  [[nodiscard]] bool holds_cached_blocks() const override { return wrote_cache_; }

 private:
  struct Slot {
    TaskSet* set = nullptr;  ///< stays after the task, to tell whether the next is of the same stage
    std::int32_t index = 0;
    bool busy = false;
    bool drained = false;
    double seconds = 0;
    sim::Time launched{0};
    sim::Time due{0};
  };

  void wake(std::uint64_t number) override;
  void drain(Slot& slot);

  SharedNode* node_;
  const Job* job_;
  std::vector<Slot> slots_;  ///< those that have been used
  bool wrote_shuffle_ = false;
  bool wrote_cache_ = false;
};

}  // namespace spillway
