#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <vector>

#include "model/cluster/constants.h"
#include "model/cluster/job_plan.h"
#include "model/cluster/scheduling/application.h"
#include "model/cluster/summary/cost.h"
#include "model/cluster/trial_result.h"
#include "model/partitioning/limits.h"

namespace spillway {

/// Gives the tasks of submitted stages to the executors of one profile, and asks for executors and lets them go.
/// Mirrors TaskSchedulerImpl and ExecutorAllocationManager: stages are served first in, first out; each pass gives an
/// executor one task; a task waits a while for the executor that has its cached block.
class TaskScheduler final : sim::Actor {
 public:
  TaskScheduler(const JobPlan& plan, std::size_t profile, const SchedulerContext& context)
      : plan_{&plan}, profile_{&plan.profiles[profile]}, profile_index_{profile}, context_{context} {}

  /// Asks for the executors that an application starts with.
  void start() {
    if (std::exchange(started_, true)) return;
    const int most = context_.application->most_executors(profile_index_);
    const int wanted = dynamic().enabled ? std::min(dynamic().initial_executors, most) : most;
    const double awaited = plan_->cluster.manager == Manager::standalone ? 0 : spark::kRegisteredShare;
    prompt_ = std::min(wanted, std::max(1, static_cast<int>(std::ceil(awaited * wanted))));
    late_ = wanted - prompt_;
    request_executors(wanted);
  }

  /// The application is over, so events that are still due do nothing.
  void stop() { stopped_ = true; }

  void container_granted() {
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

  void submit(TaskSet& set) {
    start();
    if (set.turn == 0) {
      set.turn = ++last_turn_;
      submitted_[set.turn] = &set;
      set.last_local_launch = now();
    }
    with_pending_[set.turn] = &set;
    offer_all();
  }

  /// Its running tasks go on, but no more are launched.
  void withdraw(TaskSet& set) {
    submitted_.erase(set.turn);
    with_pending_.erase(std::exchange(set.turn, 0));
  }

  /// More tasks of a submitted set are pending.
  void tasks_requeued() {
    context_.meter->spend(std::ssize(submitted_));
    with_pending_ = submitted_;
    offer_all();
  }

  void slot_freed(TaskSlots& executor) {
    --running_;
    if (executor.idle()) watch_idleness(executor);
    // The other free executors have declined what is pending, so only this one is asked. A stage that waited for the
    // task's output may have taken the slot already.
    if (executor.has_free_slot()) offer(executor);
    list_if_free(executor);
    if (ungranted_ == 0 || !dynamic().enabled) return;
    const int surplus = std::min(ungranted_, held_ - std::max(executors_needed(), dynamic().min_executors));
    if (surplus > 0) request_executors(-surplus);
  }

  /// Asks for one in place of an executor that died with that many tasks.
  void replace_executor(std::int64_t tasks) {
    running_ -= tasks;
    --live_;
    change_held(-1);
    request_executors(1);
  }

  /// Those that are running or on their way.
  [[nodiscard]] std::int64_t total_cores() const { return std::int64_t{std::max(held_, 1)} * profile_->layout.cores; }

  [[nodiscard]] HeldTime held_time() const {
    const double seconds = sim::to_seconds(now() - held_since_);
    const Layout& layout = profile_->layout;
    // The driver's node counts with the default profile. The executors of others fill the room that is left.
    const double nodes = profile_index_ == 0 ? nodes_held(layout, plan_->cluster, held_).value_or(0)
                                             : held_ / std::max<double>(layout.executors_per_node.value_or(1), 1);
    return {held_time_.executor_seconds + (held_ * seconds), held_time_.node_seconds + (nodes * seconds)};
  }

 private:
  enum Token : std::uint64_t { kExecutorArrives, kOfferAgain, kBacklogCheck, kIdleCheckOfExecutor };

  [[nodiscard]] const DynamicAllocationConf& dynamic() const { return profile_->scheduling.dynamic; }
  [[nodiscard]] sim::Time now() const { return context_.kernel->now(); }
  void wake_at(sim::Time time, std::uint64_t token) { context_.kernel->schedule(time, *this, token); }

  [[nodiscard]] int executors_needed() const {
    context_.meter->spend(std::ssize(with_pending_));
    std::int64_t tasks = running_;
    for (const auto& [turn, set] : with_pending_) tasks += set->pending;
    const double needed = std::ceil(static_cast<double>(tasks) * dynamic().allocation_ratio / profile_->layout.slots);
    return static_cast<int>(std::min<double>(needed, context_.application->most_executors(profile_index_)));
  }

  void change_held(int by) {
    held_time_ = held_time();
    held_since_ = now();
    held_ += by;
  }

  /// A negative count takes back requests that have not been granted.
  void request_executors(int count) {
    change_held(count);
    ungranted_ += count;
    context_.application->await_containers(profile_index_, ungranted_);
  }

  void admit_executor() {
    TaskSlots& executor = context_.application->start_executor(profile_index_);
    executors_.resize(static_cast<std::size_t>(executor.id()));
    executors_.push_back(&executor);
    ++live_;
    list_if_free(executor);
    watch_idleness(executor);
    // Executors that arrive together are offered tasks together, so that the tasks spread.
    if (next_offer_ != now()) wake_at(next_offer_ = now(), kOfferAgain);
  }

  void list_if_free(TaskSlots& executor) {
    if (executor.has_free_slot() && !std::exchange(executor.listed_as_free_, true)) free_.push_back(&executor);
  }

  void offer_all() {
    for (std::size_t declined = 0; declined < free_.size() && !with_pending_.empty();) {
      TaskSlots& executor = *free_.front();
      free_.pop_front();
      executor.listed_as_free_ = false;
      if (executor.has_free_slot()) declined = offer(executor) ? 0 : declined + 1;
      list_if_free(executor);
    }
    if (!with_pending_.empty()) watch_backlog(dynamic().backlog_seconds);
  }

  bool offer(TaskSlots& executor) {
    constexpr double kMostRunningTasks = 1e6;  // each takes about 2 KiB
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

  void watch_backlog(double delay) {
    if (!dynamic().enabled || std::exchange(backlog_check_due_, true)) return;
    wake_at(sim::after(now(), delay), kBacklogCheck);
  }

  void check_backlog() {
    backlog_check_due_ = false;
    const int more = with_pending_.empty() ? 0 : std::min(ramp_step_, executors_needed() - held_);
    ramp_step_ = more == ramp_step_ ? 2 * more : 1;
    if (more <= 0) return;
    request_executors(more);
    watch_backlog(dynamic().sustained_backlog_seconds);
  }

  void check_idleness_at(sim::Time time, TaskSlots& executor) {
    if (!std::exchange(executor.idle_check_due_, true))
      wake_at(time, kIdleCheckOfExecutor + static_cast<std::uint64_t>(executor.id()));
  }

  void watch_idleness(TaskSlots& executor) {
    executor.idle_since_ = now();
    if (dynamic().enabled) check_idleness_at(sim::after(now(), dynamic().idle_seconds), executor);
  }

  void check_idleness(TaskSlots& executor) {
    executor.idle_check_due_ = false;
    if (!executor.idle() || !executor.alive() || held_ <= dynamic().min_executors) return;
    if (executor.holds_shuffle_files() && !profile_->scheduling.shuffle_service) return;
    const auto timeout =
        executor.holds_cached_blocks() ? dynamic().cached_idle_seconds : std::optional{dynamic().idle_seconds};
    if (!timeout) return;
    sim::Time leaves = sim::after(executor.idle_since_, *timeout);
    if (leaves <= now() && held_ <= executors_needed()) {
      // Spark keeps as many as the pending tasks need. It looks again ten times a second; this, after twice as long.
      leaves = sim::after(now(), std::max(sim::to_seconds(now() - executor.idle_since_), 1.0));
    }
    if (leaves > now()) return check_idleness_at(leaves, executor);
    executor.shut_down();
    context_.application->executor_left(executor);
    --live_;
    change_held(-1);
    if (!with_pending_.empty()) watch_backlog(dynamic().backlog_seconds);
  }

  void wake(std::uint64_t token) override {
    if (stopped_) return;
    if (token == kExecutorArrives) return admit_executor();
    if (token == kBacklogCheck) return check_backlog();
    if (token >= kIdleCheckOfExecutor) return check_idleness(*executors_[token - kIdleCheckOfExecutor]);
    if (next_offer_ == now()) next_offer_ = sim::Time{-1};
    offer_all();
  }

  const JobPlan* plan_;
  const JobPlan::Profile* profile_;
  std::size_t profile_index_;
  SchedulerContext context_;

  std::vector<TaskSlots*> executors_;  ///< by id
  std::deque<TaskSlots*> free_;
  std::map<std::uint64_t, TaskSet*> with_pending_;  ///< by turn
  std::map<std::uint64_t, TaskSet*> submitted_;
  std::uint64_t last_turn_ = 0;
  std::int64_t running_ = 0;
  int live_ = 0;
  int held_ = 0;       ///< live, on their way or asked for
  int ungranted_ = 0;  ///< of those, the ones that the cluster manager has no room for yet
  int prompt_ = 0;     ///< of the first executors, those still to come that Spark waits for
  int late_ = 0;       ///< and the others
  int ramp_step_ = 1;
  bool started_ = false;
  bool stopped_ = false;
  bool backlog_check_due_ = false;
  sim::Time next_offer_{-1};
  sim::Time held_since_{0};
  HeldTime held_time_;
};

}  // namespace spillway
