#include "model/cluster/scheduling/stage_board.h"

#include <algorithm>
#include <set>

namespace spillway {

StageBoard::StageBoard(const JobPlan& plan, const SchedulerContext& context, std::nullptr_t)
    : plan_{&plan}, context_{context}, sets_(plan.programs.size()), stages_left_{sets_.size()} {
  for (std::size_t profile = 0; profile < plan.profiles.size(); ++profile) {
    schedulers_.emplace_back(plan, profile, context);
  }
}

void StageBoard::start() {
  schedulers_.front().start();
  for (StageIndex stage = 0; stage < sets_.size(); ++stage) {
    sets_[stage].stage = stage;
    sets_[stage].demand = &plan_->demands[stage];
    sets_[stage].parents_left = plan_->graph.parents(stage).size();
    if (sets_[stage].parents_left == 0) wake_after(plan_->workload->stages[stage].driver_seconds, stage);
  }
  if (stages_left_ == 0) wake_after(plan_->workload->closing_seconds, sets_.size());
}

void StageBoard::stop() {
  over_ = true;
  for (TaskScheduler& scheduler : schedulers_) scheduler.stop();
}

void StageBoard::wake_after(double seconds, std::uint64_t token) {
  context_.kernel->schedule(sim::after(context_.kernel->now(), seconds), *this, token);
}

void StageBoard::wake(std::uint64_t token) {
  if (token == sets_.size()) return context_.application->job_finished();
  scheduler_of(token).start();
  context_.application->plan_stage(token);
  if (over_) return;
  if (sets_[token].unfinished == 0) return finish(token);
  submit(token);
}

void StageBoard::task_succeeded(TaskSet& set, std::int32_t index, const TaskSlots& executor) {
  set.finished_on[static_cast<std::size_t>(index)] = executor.id();
  if (--set.unfinished == 0 && !over_) finish(set.stage);
}

bool StageBoard::lose_map_output(int executor) {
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
      if (sets_[child].wanted && std::ranges::count(plan_->shuffle_parents[child], set.stage) > 0)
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

void StageBoard::submit(StageIndex stage) {
  for (std::vector<StageIndex> todo{stage}; !todo.empty();) {
    const StageIndex next = todo.back();
    todo.pop_back();
    sets_[next].wanted = true;
    bool complete = true;
    for (const StageIndex parent : plan_->shuffle_parents[next]) {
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

void StageBoard::finish(StageIndex stage) {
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

}  // namespace spillway
