#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "model/cluster/prediction.h"
#include "model/operators/task/task.h"

namespace spillway {

/// Keeps a trial in detail: every task, and the memory of the executor that `timeline` names.
class TimelineRecorder {
 public:
  /// A task of that executor has taken a step.
  void step(double seconds, const Task& task, Pause pause) {
    using enum Timeline::MarkKind;
    const auto mark = [&](Timeline::MarkKind kind, double from, Bytes bytes) {
      if (timeline.marks.size() < kMostPoints || kind == failure)
        timeline.marks.push_back({kind, from, seconds - from, bytes, task.stage, task.host.slot});
    };
    Seen& seen = seen_[task.host.slot];
    const Bytes spilled = task.metrics.memory_spilled;
    const bool waits = pause == Pause::for_memory;
    if (spilled > seen.spilled) mark(spill, seconds, spilled - seen.spilled);
    if (seen.waiting_since && !waits) mark(wait, *seen.waiting_since, 0_B);
    if (pause == Pause::failed || task.executor.breach) mark(failure, seconds, 0_B);
    for (const Block& block : task.executor.store.evictions) mark(eviction, seconds, block.size);
    seen = {spilled, waits ? std::optional{seen.waiting_since.value_or(seconds)} : std::nullopt};
    sample(seconds, task.executor);
  }

  /// A task of any executor has ended.
  void end(const Timeline::TaskSpan& task, const ExecutorMemory& memory) {
    timeline.tasks.push_back(task);
    if (task.executor != timeline.executor) return;
    seen_.erase(task.slot);
    sample(task.end_seconds, memory);
  }

  /// The first with a failed task, else the one that spilled most, else the busiest.
  [[nodiscard]] int worst_executor() const {
    std::map<int, std::pair<Bytes, double>> spill_and_time;
    for (const Timeline::TaskSpan& task : timeline.tasks) {
      if (task.failed) return task.executor;
      spill_and_time[task.executor].first += task.memory_spilled;
      spill_and_time[task.executor].second += task.end_seconds - task.start_seconds;
    }
    if (spill_and_time.empty()) return 0;
    return std::ranges::max_element(spill_and_time, {}, [](const auto& entry) { return entry.second; })->first;
  }

  Timeline timeline;

 private:
  static constexpr std::size_t kMostPoints = 200000;
  struct Seen {
    Bytes spilled;
    std::optional<double> waiting_since;
  };

  void sample(double seconds, const ExecutorMemory& memory) {
    const UnifiedPool& pool = memory.store.pool(memory.page_mode());
    const Timeline::PoolSample now{seconds, pool.execution_used(), pool.storage_used()};
    auto& samples = timeline.pool;
    if (!samples.empty() && samples.back().execution == now.execution && samples.back().storage == now.storage) return;
    if (samples.size() == kMostPoints) {  // of each pair, keep the higher
      for (std::size_t i = 0; i < samples.size() / 2; ++i) {
        samples[i] = std::ranges::max(samples[2 * i], samples[(2 * i) + 1], {}, &Timeline::PoolSample::execution);
      }
      samples.resize(samples.size() / 2);
    }
    samples.push_back(now);
  }

  std::map<int, Seen> seen_;  ///< of the running tasks, by slot
};

}  // namespace spillway
