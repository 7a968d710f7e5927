#pragma once

#include <cstddef>
#include <cstdint>

#include "model/cluster/scheduling/task_set.h"
#include "model/operators/task/work_meter.h"
#include "sim/kernel.h"

// What the schedulers need of the world. A trial plays each task page by page, and an application on a shared cluster
// takes each task's time from a trial. Both are scheduled by the same code.
namespace spillway {

/// An executor, as the scheduler sees it.
class TaskSlots {
 public:
  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] bool alive() const { return alive_; }
  [[nodiscard]] bool has_free_slot() const { return alive_ && busy_ < most_busy_; }
  [[nodiscard]] bool idle() const { return busy_ == 0; }

  /// `executors` are those that the application has now.
  virtual void launch(TaskSet& set, std::int32_t index, int executors) = 0;
  virtual void shut_down() { alive_ = false; }

  /// What a task names as the home of its cached block; null where blocks are not followed.
  [[nodiscard]] virtual const ExecutorMemory* home() const = 0;
  [[nodiscard]] virtual bool holds_shuffle_files() const = 0;
  [[nodiscard]] virtual bool holds_cached_blocks() const = 0;

 protected:
  TaskSlots(int id, int slots) : most_busy_{static_cast<std::size_t>(slots)}, id_{id} {}
  ~TaskSlots() = default;

  std::size_t most_busy_;
  std::size_t busy_ = 0;

 private:
  friend class TaskScheduler;
  int id_;
  bool alive_ = true;
  bool listed_as_free_ = false;
  bool idle_check_due_ = false;
  sim::Time idle_since_{0};
};

/// A job's driver, and its line to the cluster manager.
class Application {
 public:
  /// The parents of a stage have ended. Must fill its TaskSet on the StageBoard.
  virtual void plan_stage(StageIndex stage) = 0;
  /// Is not called again for a stage whose lost output was made anew.
  virtual void stage_finished(StageIndex stage) = 0;
  virtual void job_finished() = 0;

  /// The most executors of a profile that it asks for.
  [[nodiscard]] virtual int most_executors(std::size_t profile) const = 0;
  /// Sets how many containers it waits for. TaskScheduler::container_granted reports each, at once or later.
  virtual void await_containers(std::size_t profile, int count) = 0;
  /// Starts an executor in a container that was granted. Executors are numbered over all profiles.
  virtual TaskSlots& start_executor(std::size_t profile) = 0;
  virtual void executor_left(const TaskSlots& executor) = 0;

 protected:
  ~Application() = default;
};

/// What the schedulers of one application share.
struct SchedulerContext {
  sim::Kernel* kernel = nullptr;
  WorkMeter* meter = nullptr;
  Application* application = nullptr;
  double late_executor_seconds = 0;  ///< by which those that Spark does not wait for follow the others at the start
};

}  // namespace spillway
