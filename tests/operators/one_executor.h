#pragma once

#include <map>
#include <string>

#include "model/cluster/job_plan.h"
#include "model/operators/task/task.h"
#include "tests/support/scenario_text.h"

namespace spillway {

// An executor of 1g and two cores under G1.
constexpr Bytes kPool{455501414};  ///< (1 GiB - 300 MiB) * 0.6
constexpr Bytes kCap = kPool / 2;  ///< with two active tasks; also the storage region
constexpr Bytes kPage = 8_MiB - 16_B;

struct Played {
  TaskMetrics metrics;
  std::string failed_in;  ///< the consumer; empty when the task finished
  Bytes most_held;        ///< of the pool that has the pages, at the moments when time passed
  double seconds = 0;
  Flow output;
  Usage heap;  ///< at its peak
};

/// Plays tasks one at a time. Rivals hold one byte each, so that the task's cap stays at 1/N.
class OneExecutor {
 public:
  explicit OneExecutor(const Job& job, int rivals = 1)
      : scenario_{scenario_of(job)},
        plan_{*scenario_.workload, scenario_.shape, 1},
        datasets_{*plan_.workload, plan_.flows, 1, meter_},
        memory_{plan_.layout(), correction_, disk_, worst_},
        rivals_{rivals} {
    for (int rival = 0; rival < rivals; ++rival) {
      TaskShare share;
      pages().acquire_execution(share, 1_B);
    }
  }

  Played play(StageIndex stage = 0, std::size_t index = 0) {
    Task task{memory_, datasets_};
    task.launch(work_of(stage), index, 0, {});
    Played played;
    Pause pause = task.advance();
    for (; pause == Pause::for_time; pause = task.advance()) {
      played.seconds += task.seconds();
      played.most_held = std::max(played.most_held, pages().execution_used() - 1_B * rivals_);
    }
    if (pause == Pause::for_memory) played.failed_in = "a wait that nothing ends";
    if (pause == Pause::failed) played.failed_in = task.failure->what;
    played.seconds += task.seconds();
    played.metrics = task.metrics;
    played.output = task.metrics.output;
    played.heap = worst_.heap.parts;
    task.close();
    if (const auto* write = std::get_if<ShuffleWrite>(&plan_.workload->stages[stage].write)) {
      datasets_.shuffles[write->shuffle].rows[index] = played.metrics.shuffle_rows;
    }
    return played;
  }

  /// The first task, for a test that acts as its operators.
  std::unique_ptr<Task> launch() {
    auto task = std::make_unique<Task>(memory_, datasets_);
    task->launch(work_of(0), 0, 0, {});
    return task;
  }

  void play_stage(StageIndex stage) {
    for (std::size_t task = 0; task < tasks_of(stage); ++task) play(stage, task);
  }

  [[nodiscard]] std::size_t stages() const { return plan_.programs.size(); }
  [[nodiscard]] std::size_t tasks_of(StageIndex stage) { return work_of(stage).task_count(); }
  [[nodiscard]] BlockStore& store() { return memory_.store; }
  [[nodiscard]] const Datasets& datasets() const { return datasets_; }

  /// A letter for each block of a cache: `m` in memory, `d` only on disk, `-` nowhere.
  [[nodiscard]] std::string blocks_of(DatasetIndex cache) {
    std::string letters;
    for (std::size_t block = 0; block < datasets().caches[cache].holders.size(); ++block) {
      const BlockId id{BlockId::Kind::cache, cache, static_cast<std::int32_t>(block)};
      letters += store().in_memory(id) ? "m" : store().holds(id) ? "d" : "-";
    }
    return letters;
  }

 private:
  UnifiedPool& pages() { return store().pool(memory_.page_mode()); }

  const StageWork& work_of(StageIndex stage) {
    if (!works_.contains(stage)) works_[stage] = datasets_.plan(plan_.programs[stage], 1, {}, {});
    return *works_[stage];
  }

  scenario::Scenario scenario_;
  JobPlan plan_;
  WorkMeter meter_{1e9};
  Datasets datasets_;
  LedgerCorrection correction_;
  Gauges worst_;
  NodeDisk disk_;
  ExecutorMemory memory_;
  int rivals_;
  std::map<StageIndex, std::unique_ptr<StageWork>> works_;
};

}  // namespace spillway
