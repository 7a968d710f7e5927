#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "model/cluster/stage_demand.h"
#include "model/operators/task/stage_work.h"
#include "sim/kernel.h"

namespace spillway {

/// The tasks of one stage in one trial, and how far each has come. Mirrors the lists of TaskSetManager: the lowest
/// index goes first, a task that is queued again goes to the front, and a task prefers the executor that has its block.
class TaskSet {
 public:
  static constexpr std::int32_t kUnfinished = -1;

  /// Gives it so many tasks, all pending.
  void fill(std::size_t tasks) {
    finished_on.assign(tasks, kUnfinished);
    failures.assign(tasks, 0);
    queued_.assign(tasks, false);
    unfinished = static_cast<std::int64_t>(tasks);
    for (std::size_t task = tasks; task-- > 0;) queue(task);
  }

  /// Puts a task at the front.
  void queue(std::size_t task) {
    if (queued_[task]) return;
    queued_[task] = true;
    ++pending;
    const ExecutorMemory* home = work ? work->home_of(task) : nullptr;
    (home != nullptr ? with_home_ : anywhere_).push_back(static_cast<std::int32_t>(task));
    if (home != nullptr) by_home_[home].push_back(static_cast<std::int32_t>(task));
  }

  std::optional<std::int32_t> take_local(const ExecutorMemory* executor) {
    const auto found = by_home_.find(executor);
    return found != by_home_.end() ? take(found->second) : std::nullopt;
  }
  std::optional<std::int32_t> take_without_home() { return take(anywhere_); }
  std::optional<std::int32_t> take_remote() { return take(with_home_); }

  StageIndex stage = 0;
  std::unique_ptr<StageWork> work;  ///< set when a trial first submits the stage
  const StageDemand* demand = nullptr;
  std::vector<std::int32_t> finished_on;  ///< by task: the executor
  std::vector<std::uint8_t> failures;     ///< by task
  std::int64_t pending = 0;               ///< that wait for a slot
  std::int64_t unfinished = 0;
  std::size_t parents_left = 0;
  bool wanted = false;  ///< it runs, or waits for lost map output to be made again
  bool ever_finished = false;
  int fetch_failures = 0;
  std::uint64_t turn = 0;  ///< its place before its scheduler; 0 when it is not submitted
  sim::Time last_local_launch{0};

 private:
  /// A task with a home stands in two lists, and is skipped in the second.
  std::optional<std::int32_t> take(std::vector<std::int32_t>& list) {
    while (!list.empty() && !queued_[static_cast<std::size_t>(list.back())]) list.pop_back();
    if (list.empty()) return std::nullopt;
    const std::int32_t task = list.back();
    list.pop_back();
    queued_[static_cast<std::size_t>(task)] = false;
    --pending;
    return task;
  }

  std::vector<bool> queued_;
  std::vector<std::int32_t> anywhere_;
  std::vector<std::int32_t> with_home_;
  std::map<const ExecutorMemory*, std::vector<std::int32_t>> by_home_;  ///< only looked up, so addresses decide nothing
};

}  // namespace spillway
