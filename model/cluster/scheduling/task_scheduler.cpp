#include "model/cluster/scheduling/task_scheduler.h"

#include <algorithm>
#include <cmath>

#include "model/cluster/constants.h"
#include "model/cluster/summary/cost.h"
#include "model/partitioning/limits.h"

namespace spillway {
namespace {

/// Each takes about 2 KiB while it runs.
constexpr double kMostRunningTasks = 1e6;

}  // namespace

void TaskScheduler::start() {
  if (std::exchange(started_, true)) return;
  const int most = context_.application->most_executors(profile_index_);
  const int wanted = dynamic().enabled ? std::min(dynamic().initial_executors, most) : most;
  const double awaited = plan_->cluster.manager == Manager::standalone ? 0 : spark::kRegisteredShare;
  prompt_ = std::min(wanted, std::max(1, static_cast<int>(std::ceil(awaited * wanted))));
  late_ = wanted - prompt_;
  request_executors(wanted);
}

void TaskScheduler::submit(TaskSet& set) {
  start();
  if (set.turn == 0) {
    set.turn = ++last_turn_;
    submitted_[set.turn] = &set;
    set.last_local_launch = now();
  }
  with_pending_[set.turn] = &set;
  offer_all();
}

void TaskScheduler::withdraw(TaskSet& set) {
  submitted_.erase(set.turn);
  with_pending_.erase(std::exchange(set.turn, 0));
}

void TaskScheduler::tasks_requeued() {
  context_.meter->spend(std::ssize(submitted_));
  with_pending_ = submitted_;
  offer_all();
}

void TaskScheduler::slot_freed(TaskSlots& executor) {
  --running_;
  const auto member = static_cast<std::size_t>(executor.id());
  if (executor.idle()) watch_idleness(member);
  // The other free executors have declined what is pending, so only this one is asked. A stage that waited for the
  // task's output may have taken the slot already.
  if (executor.has_free_slot()) offer(executor);
  list_if_free(member);
  if (ungranted_ == 0 || !dynamic().enabled) return;
  const int surplus = std::min(ungranted_, held_ - std::max(executors_needed(), dynamic().min_executors));
  if (surplus > 0) request_executors(-surplus);
}

void TaskScheduler::replace_executor(std::int64_t tasks) {
  running_ -= tasks;
  --live_;
  change_held(-1);
  request_executors(1);
}

std::int64_t TaskScheduler::total_cores() const { return std::int64_t{std::max(held_, 1)} * profile_->layout.cores; }

HeldTime TaskScheduler::held_time() const {
  const double seconds = sim::to_seconds(now() - held_since_);
  const Layout& layout = profile_->layout;
  // The driver's node counts with the default profile. The executors of others fill the room that is left.
  const double nodes = profile_index_ == 0 ? nodes_held(layout, plan_->cluster, held_).value_or(0)
                                           : held_ / std::max<double>(layout.executors_per_node.value_or(1), 1);
  return {held_time_.executor_seconds + (held_ * seconds), held_time_.node_seconds + (nodes * seconds)};
}

void TaskScheduler::change_held(int by) {
  held_time_ = held_time();
  held_since_ = now();
  held_ += by;
}

void TaskScheduler::request_executors(int count) {
  change_held(count);
  ungranted_ += count;
  context_.application->await_containers(profile_index_, ungranted_);
}

void TaskScheduler::container_granted() {
  // A container on a node that was still starting arrives even if the request has been taken back since.
  if (ungranted_ > 0) {
    --ungranted_;
  } else {
    change_held(1);
  }
  const bool late = prompt_ == 0 && late_ > 0;
  if (late) --late_;
  if (prompt_ > 0) --prompt_;
  wake_at(sim::after(now(), plan_->workload->executor_start_seconds + (late ? context_.late_executor_seconds : 0)),
          kExecutorArrives);
}

void TaskScheduler::admit_executor() {
  TaskSlots& executor = context_.application->start_executor(profile_index_);
  const auto member = static_cast<std::size_t>(executor.id());
  members_.resize(member + 1);
  members_[member].executor = &executor;
  ++live_;
  list_if_free(member);
  watch_idleness(member);
  // Executors that arrive together are offered tasks together, so that the tasks spread.
  if (next_offer_ != now()) wake_at(next_offer_ = now(), kOfferAgain);
}

void TaskScheduler::list_if_free(std::size_t member) {
  if (members_[member].executor->has_free_slot() && !std::exchange(members_[member].listed, true)) {
    free_.push_back(member);
  }
}

void TaskScheduler::offer_all() {
  for (std::size_t declined = 0; declined < free_.size() && !with_pending_.empty();) {
    const std::size_t member = free_.front();
    free_.pop_front();
    members_[member].listed = false;
    TaskSlots& executor = *members_[member].executor;
    if (executor.has_free_slot()) declined = offer(executor) ? 0 : declined + 1;
    list_if_free(member);
  }
  if (!with_pending_.empty()) watch_backlog(dynamic().backlog_seconds);
}

bool TaskScheduler::offer(TaskSlots& executor) {
  for (auto entry = with_pending_.begin(); entry != with_pending_.end();) {
    context_.meter->spend();
    TaskSet& set = *entry->second;
    const sim::Time patience_ends = sim::after(set.last_local_launch, profile_->scheduling.locality_wait_seconds);
    auto task = set.take_local(executor.home());
    if (task && now() < patience_ends) set.last_local_launch = now();
    if (!task) task = set.take_without_home();
    if (!task && now() >= patience_ends) task = set.take_remote();
    if (!task && set.pending > 0 && (next_offer_ < now() || next_offer_ > patience_ends)) {
      wake_at(next_offer_ = patience_ends, kOfferAgain);
    }
    entry = set.pending == 0 ? with_pending_.erase(entry) : std::next(entry);
    if (task) {
      checked_count(static_cast<double>(++running_), "running tasks", kMostRunningTasks);
      executor.launch(set, *task, live_);
      return true;
    }
  }
  return false;
}

int TaskScheduler::executors_needed() const {
  context_.meter->spend(std::ssize(with_pending_));
  std::int64_t tasks = running_;
  for (const auto& [turn, set] : with_pending_) tasks += set->pending;
  const double needed = std::ceil(static_cast<double>(tasks) * dynamic().allocation_ratio / profile_->layout.slots);
  return static_cast<int>(std::min<double>(needed, context_.application->most_executors(profile_index_)));
}

void TaskScheduler::watch_backlog(double delay) {
  if (!dynamic().enabled || std::exchange(backlog_check_due_, true)) return;
  wake_at(sim::after(now(), delay), kBacklogCheck);
}

void TaskScheduler::check_backlog() {
  backlog_check_due_ = false;
  const int more = with_pending_.empty() ? 0 : std::min(ramp_step_, executors_needed() - held_);
  ramp_step_ = more == ramp_step_ ? 2 * more : 1;
  if (more <= 0) return;
  request_executors(more);
  watch_backlog(dynamic().sustained_backlog_seconds);
}

void TaskScheduler::watch_idleness(std::size_t member) {
  members_[member].idle_since = now();
  if (!dynamic().enabled || std::exchange(members_[member].idle_check_due, true)) return;
  wake_at(sim::after(now(), dynamic().idle_seconds), kIdleCheckOfMember + member);
}

void TaskScheduler::check_idleness(std::size_t number) {
  Member& member = members_[number];
  member.idle_check_due = false;
  TaskSlots& executor = *member.executor;
  if (!executor.idle() || !executor.alive() || held_ <= dynamic().min_executors) return;
  if (executor.holds_shuffle_files() && !profile_->scheduling.shuffle_service) return;
  const auto timeout =
      executor.holds_cached_blocks() ? dynamic().cached_idle_seconds : std::optional{dynamic().idle_seconds};
  if (!timeout) return;
  sim::Time leaves = sim::after(member.idle_since, *timeout);
  if (leaves <= now() && held_ <= executors_needed()) {
    // Spark keeps as many as the pending tasks need. It looks again ten times a second; this, after twice as long.
    leaves = sim::after(now(), std::max(sim::to_seconds(now() - member.idle_since), 1.0));
  }
  if (leaves > now()) {
    member.idle_check_due = true;
    wake_at(leaves, kIdleCheckOfMember + number);
    return;
  }
  executor.shut_down();
  context_.application->executor_left(executor);
  --live_;
  change_held(-1);
  if (!with_pending_.empty()) watch_backlog(dynamic().backlog_seconds);
}

void TaskScheduler::wake(std::uint64_t token) {
  if (stopped_) return;
  if (token == kExecutorArrives) {
    admit_executor();
  } else if (token == kOfferAgain) {
    if (next_offer_ == now()) next_offer_ = sim::Time{-1};
    offer_all();
  } else if (token == kBacklogCheck) {
    check_backlog();
  } else {
    check_idleness(token - kIdleCheckOfMember);
  }
}

}  // namespace spillway
