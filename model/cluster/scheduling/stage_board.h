#pragma once

#include <algorithm>
#include <deque>
#include <set>
#include <vector>

#include "model/cluster/scheduling/task_scheduler.h"

namespace spillway {

/// The task sets of an application, and which of them are before a scheduler. A stage is planned when its parents have
/// ended, and runs only while all the map output that it reads exists. Mirrors DAGScheduler.
class StageBoard final : sim::Actor {
 public:
  StageBoard(const JobPlan& plan, const SchedulerContext& context)
      : plan_{&plan}, context_{context}, sets_(plan.programs.size()), stages_left_{sets_.size()} {
    for (std::size_t profile = 0; profile < plan.profiles.size(); ++profile) {
      schedulers_.emplace_back(plan, profile, context);
    }
  }

  /// Asks for executors, and sets off the stages without parents.
  void start() {
    schedulers_.front().start();
    for (StageIndex stage = 0; stage < sets_.size(); ++stage) {
      sets_[stage].stage = stage;
      sets_[stage].demand = &plan_->demands[stage];
      sets_[stage].parents_left = plan_->graph.parents(stage).size();
      if (sets_[stage].parents_left == 0) wake_after(plan_->workload->stages[stage].driver_seconds, stage);
    }
    if (stages_left_ == 0) wake_after(plan_->workload->closing_seconds, sets_.size());
  }

  /// Ends the application where it stands.
  void stop() {
    over_ = true;
    for (TaskScheduler& scheduler : schedulers_) scheduler.stop();
  }

  [[nodiscard]] bool over() const { return over_; }

  [[nodiscard]] TaskSet& set_of(StageIndex stage) { return sets_[stage]; }
  [[nodiscard]] TaskScheduler& scheduler_of(StageIndex stage) { return schedulers_[plan_->profile_of[stage]]; }
  /// By profile.
  [[nodiscard]] std::deque<TaskScheduler>& schedulers() { return schedulers_; }

  void task_succeeded(TaskSet& set, std::int32_t index, const TaskSlots& executor) {
    set.finished_on[static_cast<std::size_t>(index)] = executor.id();
    if (--set.unfinished == 0 && !over_) finish(set.stage);
  }

  /// Queues again the map tasks that ran on an executor. Returns false if a stage has then had its last attempt.
  [[nodiscard]] bool lose_map_output(int executor) {
    std::set<StageIndex> readers;
    for (TaskSet& set : sets_) {
      context_.meter->spend();
      if (!plan_->programs[set.stage].shuffle) continue;
      context_.meter->scan(set.finished_on.size());
      const bool was_complete = set.unfinished == 0;
      for (std::size_t task = set.finished_on.size(); task-- > 0;) {
        if (set.finished_on[task] != executor) continue;
        set.finished_on[task] = TaskSet::kUnfinished;
        ++set.unfinished;
        set.queue(task);
      }
      if (!was_complete || set.unfinished == 0) continue;
      for (const StageIndex child : plan_->graph.children(set.stage)) {
        if (sets_[child].wanted && std::ranges::count(plan_->programs[child].shuffle_parents, set.stage) > 0)
          readers.insert(child);
      }
    }
    // A stage that still reads lost output fails to fetch it, and is tried again once its parents have made it anew.
    for (const StageIndex reader : readers) {
      if (++sets_[reader].fetch_failures >= plan_->conf().scheduling.max_stage_attempts) return false;
      submit(reader);
    }
    return true;
  }

 private:
  /// The token is a stage to plan, or the number of stages for the job's end.
  void wake(std::uint64_t token) override {
    if (token == sets_.size()) return context_.application->job_finished();
    scheduler_of(token).start();
    context_.application->plan_stage(token);
    if (over_) return;
    if (sets_[token].unfinished == 0) return finish(token);
    submit(token);
  }

  void wake_after(double seconds, std::uint64_t token) {
    context_.kernel->schedule(sim::after(context_.kernel->now(), seconds), *this, token);
  }

  /// Submits a stage, or first the parents whose map output was lost, and theirs.
  void submit(StageIndex stage) {
    for (std::vector<StageIndex> todo{stage}; !todo.empty();) {
      const StageIndex next = todo.back();
      todo.pop_back();
      sets_[next].wanted = true;
      bool complete = true;
      for (const StageIndex parent : plan_->programs[next].shuffle_parents) {
        if (sets_[parent].unfinished == 0) continue;
        complete = false;
        if (!sets_[parent].wanted) todo.push_back(parent);
        sets_[parent].wanted = true;
      }
      if (complete) {
        scheduler_of(next).submit(sets_[next]);
      } else {
        scheduler_of(next).withdraw(sets_[next]);
      }
    }
  }

  /// Takes back a stage whose tasks have all ended, and submits those that waited for it.
  void finish(StageIndex stage) {
    sets_[stage].wanted = false;
    scheduler_of(stage).withdraw(sets_[stage]);
    for (const StageIndex child : plan_->graph.children(stage)) {
      if (sets_[child].wanted) submit(child);
    }
    if (sets_[stage].ever_finished) return;
    sets_[stage].ever_finished = true;
    context_.application->stage_finished(stage);
    for (const StageIndex child : plan_->graph.children(stage)) {
      if (--sets_[child].parents_left == 0) wake_after(plan_->workload->stages[child].driver_seconds, child);
    }
    if (--stages_left_ == 0) wake_after(plan_->workload->closing_seconds, sets_.size());
  }

  const JobPlan* plan_;
  SchedulerContext context_;
  std::vector<TaskSet> sets_;
  std::size_t stages_left_;
  std::deque<TaskScheduler> schedulers_;
  bool over_ = false;
};

}  // namespace spillway
