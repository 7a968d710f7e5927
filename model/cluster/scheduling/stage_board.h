#pragma once

#include <deque>
#include <vector>

#include "model/cluster/scheduling/task_scheduler.h"

namespace spillway {

/// The task sets of an application, and which of them are before a scheduler. A stage is planned when its parents have
/// ended, and runs only while all the map output that it reads exists. Mirrors DAGScheduler.
class StageBoard final : sim::Actor {
 public:
  StageBoard(const JobPlan& plan, const SchedulerContext& context, std::nullptr_t = nullptr);

  /// Asks for executors, and sets off the stages without parents.
  void start();
  /// Ends the application where it stands.
  void stop();
  [[nodiscard]] bool over() const { return over_; }

  [[nodiscard]] TaskSet& set_of(StageIndex stage) { return sets_[stage]; }
  [[nodiscard]] TaskScheduler& scheduler_of(StageIndex stage) { return schedulers_[plan_->profile_of[stage]]; }
  /// By profile.
  [[nodiscard]] std::deque<TaskScheduler>& schedulers() { return schedulers_; }

  /// Gives a stage its tasks, all pending.
  void fill(StageIndex stage, std::size_t tasks) { sets_[stage].fill(tasks); }
  void task_succeeded(TaskSet& set, std::int32_t index, const TaskSlots& executor);
  /// Queues again the map tasks that ran on an executor. Returns false if a stage has then had its last attempt.
  [[nodiscard]] bool lose_map_output(int executor);

 private:
  /// The token is a stage to plan, or the number of stages for the job's end.
  void wake(std::uint64_t token) override;
  void wake_after(double seconds, std::uint64_t token);
  /// Submits a stage, or first the parents whose map output was lost, and theirs.
  void submit(StageIndex stage);
  /// Takes back a stage whose tasks have all ended, and submits those that waited for it.
  void finish(StageIndex stage);

  const JobPlan* plan_;
  SchedulerContext context_;
  std::vector<TaskSet> sets_;
  std::size_t stages_left_;
  std::deque<TaskScheduler> schedulers_;
  bool over_ = false;
};

}  // namespace spillway
