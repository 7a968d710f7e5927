#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/cluster/scheduling/task_set.h"
#include "model/cluster/shared_node.h"
#include "model/cluster/timeline_recorder.h"
#include "model/cluster/trial_result.h"
#include "model/operators/task/task.h"
#include "sim/kernel.h"

namespace spillway {

class Executor;

/// One attempt that is over.
struct TaskEnd {
  TaskSet* set = nullptr;
  std::int32_t index = 0;
  double seconds = 0;
  TaskMetrics metrics;
  Rows output;
  std::optional<Incident> incident;  ///< why it failed
};

class ExecutorListener {
 public:
  virtual void task_ended(Executor& executor, const TaskEnd& end) = 0;
  /// The executor has died, and with it `tasks`.
  virtual void executor_lost(Executor& executor, const Incident& incident, const std::vector<TaskEnd>& tasks) = 0;

 protected:
  ~ExecutorListener() = default;
};

/// What the executors of a trial share.
struct Surroundings {
  sim::Kernel kernel;
  Datasets datasets;
  WorkMeter meter;
  Gauges worst;
  LedgerCorrection correction;
  std::vector<Bytes> evicted;  ///< by cache
  TimelineRecorder* recorder = nullptr;
  double late_executor_seconds = 0;  ///< by which those that Spark does not wait for follow the others at the start
};

/// A JVM with task slots. It keeps its tasks' clocks itself and takes their steps in order of time. Nothing outside
/// can reach an executor whose slots are all busy, so such a one runs ahead of the kernel until a task ends.
/// Its tasks share the node's cores as they go. If the node, with its disk and its other executors, has not drained a
/// task's work when that ends, all the executor's tasks wait until it has, and so keep their order.
class Executor final : public sim::Actor {
 public:
  Executor(int id, const Layout& layout, SharedNode& node, Surroundings& around, ExecutorListener& listener);

  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] ExecutorMemory& memory() { return memory_; }
  [[nodiscard]] bool has_free_slot() const { return memory_.alive() && busy_ < most_busy_; }
  [[nodiscard]] bool idle() const { return busy_ == 0; }

  /// `executors` are those in the cluster now.
  void launch(TaskSet& set, std::int32_t index, int executors);
  void wake(std::uint64_t token) override;

 private:
  struct Slot {
    std::unique_ptr<Task> task;
    TaskSet* set = nullptr;  ///< stays after the task, to tell whether the next is of the same stage
    std::int32_t index = 0;
    Pause pause = Pause::for_time;
    bool drained = false;
    double pace = 1;
    sim::Time launched{0};  ///< on the kernel's clock
    sim::Time started{0};
    double seconds_alone = 0;  ///< that its steps so far would take on a free node
    sim::Time waiting_since{0};
  };

  /// Notes a task that came or left, and moves the next steps of the others accordingly.
  void share_cores(double more_load);
  void wake_at(sim::Time time);
  [[nodiscard]] std::size_t first_due() const;
  /// Gives the node the work of a task that has played its last step. Returns whether the task must wait for it.
  bool waits_for_node(std::size_t slot);
  void report_end(std::size_t slot);
  /// Steps a task, and returns the slot that is then first due.
  std::size_t step(std::size_t slot);
  void after_unusual_step(std::size_t slot, Pause before, Bytes spilled_before);
  void wake_waiting_tasks();
  void collect_evictions(std::size_t slot);
  void record_step(std::size_t slot, Pause before, Bytes spilled_before);
  TaskEnd end_task(std::size_t slot, const std::optional<Incident>& incident);
  void die();

  int id_;
  Surroundings* around_;
  ExecutorListener* listener_;
  SharedNode* node_;
  ExecutorMemory memory_;
  std::size_t most_busy_;
  std::vector<Slot> slots_;     ///< those that have been used
  std::vector<sim::Time> due_;  ///< by slot; kNever when it is free or waits for memory
  std::size_t busy_ = 0;
  bool any_waiting_ = false;
  std::uint64_t signals_seen_ = 0;
  sim::Time now_{0};      ///< may be ahead of the kernel's
  double core_load_ = 0;  ///< what its tasks ask of the node's cores, as a share of them all
  double slowdown_ = 1;   ///< of each task, when that is more than there are
  sim::Time next_event_ = sim::kNever;
  bool watched_;
};

}  // namespace spillway
