#pragma once

#include <coroutine>
#include <optional>
#include <string_view>

#include "model/memory/executor_memory.h"
#include "model/memory/task_memory_manager.h"
#include "model/operators/task/stage_work.h"
#include "model/operators/task/work_meter.h"
#include "sim/process.h"

namespace spillway {

/// Where a task runs.
struct TaskHost {
  ExecutorMemory* memory = nullptr;
  Datasets* datasets = nullptr;
  int slot = 0;
  int executors = 1;     ///< in the cluster; blocks on the others are fetched over the network
  bool warm_up = false;  ///< the stage's first task in this slot
  /// For how long a task beside it has been fetching and compiling the stage's code, which this one need not do again.
  double set_up_seconds = 0;
};

/// Why a task has stopped running.
enum class Pause { for_rows, for_time, for_memory, failed, finished };

struct TaskMetrics {
  Bytes memory_spilled;
  Bytes disk_spilled;
  Bytes peak_execution;  ///< as Spark reports it: the sum of its operators' peaks
  Bytes shuffle_written;
  std::int64_t shuffle_rows = 0;

  std::string_view spiller;   ///< the consumer that spilled first
  Bytes protected_at_spill;   ///< stored blocks that it could not evict then
  double heap_occupancy = 0;  ///< the executor's, at its highest when the task looked
};

struct TaskFailure {
  enum class Kind { execution_oom, python_oom, heap_oom };
  Kind kind = Kind::execution_oom;
  std::string_view what;  ///< the consumer or worker that asked
  Gauge reading;
};

/// What a record in a consumer's spill files costs.
struct SpillFormat {
  double disk_record = 0;     ///< bytes, after compression
  double record_seconds = 0;  ///< to write it and read it back
  [[nodiscard]] double seconds(std::int64_t records) const { return static_cast<double>(records) * record_seconds; }
};

/// A task as its operators see it: memory to ask for, metrics to report to, and ways to wait.
class TaskContext {
 public:
  TaskContext(const StageWork& work, const TaskHost& host, WorkMeter& meter);
  TaskContext(const TaskContext&) = delete;
  TaskContext& operator=(const TaskContext&) = delete;

  [[nodiscard]] const TaskHost& host() const { return host_; }
  [[nodiscard]] ExecutorMemory& executor() const { return *host_.memory; }
  [[nodiscard]] const Workload& workload() const { return *host_.datasets->workload; }
  [[nodiscard]] const SparkConf& conf() const { return *conf_; }
  [[nodiscard]] StageIndex stage() const { return stage_; }
  [[nodiscard]] Bytes page_size() const { return executor().layout().page; }
  [[nodiscard]] TaskMetrics& metrics() { return metrics_; }
  [[nodiscard]] TaskMemoryManager& memory() { return memory_; }
  [[nodiscard]] WorkMeter& meter() { return *meter_; }

  /// The share of the current step's rows that have passed.
  [[nodiscard]] double progress() const { return progress_; }

  struct Wait : std::suspend_always {
    bool over = false;
    [[nodiscard]] bool await_ready() const { return over; }
  };
  /// Lets the step's rows flow until that share of them has passed.
  Wait reach(double progress) {
    pause_ = Pause::for_rows;
    awaited_ = progress;
    const bool reached = !(progress > progress_);
    if (reached) meter_->spend();  // otherwise the task counts the step when it resumes
    return Wait{{}, reached};
  }
  /// Whether the task gets `wanted` more whenever it asks, at no cost to another task or consumer. It may then take it
  /// before its row comes, which saves most of the steps of a large stage.
  [[nodiscard]] bool is_sure_of(MemoryMode mode, Bytes wanted) const {
    return memory_.held(mode) + wanted <= sure_share_ && memory_.consumers().size() == 1;
  }
  /// Stops the whole task for a while, with its memory held.
  Wait sleep(double seconds) {
    pause_ = Pause::for_time;
    awaited_ = seconds;
    return Wait{{}, seconds <= 0};
  }
  /// Never resumes.
  Wait fail(TaskFailure failure);
  /// Fails as with SparkOutOfMemoryError. `needed` is what the consumer would have had to hold in all.
  Wait fail_to_acquire(const MemoryConsumer& consumer, Bytes needed);
  /// Fails for a page beyond the last entry of the task's page table. `held` is what those before it take.
  Wait fail_for_page_table(Bytes held, Bytes page);
  static constexpr std::int64_t kPageTableEntries = 8192;

  /// Awaiting it gives what the pool grants, after any waiting and any spills within the task. It may be short.
  class Acquisition {
   public:
    Acquisition(TaskContext& task, MemoryConsumer& consumer, Bytes wanted)
        : task_{&task}, consumer_{&consumer}, wanted_{wanted} {}
    bool await_ready() {
      granted_ = wanted_;
      return task_->memory_.take_whole(consumer_->mode(), wanted_) || task_->ask_pool(*consumer_, granted_);
    }
    void await_suspend(sim::Routine::Handle caller) {
      shortfall_ = task_->cover_shortfall(*consumer_, wanted_, granted_);
      shortfall_.await_suspend(caller);
    }
    Bytes await_resume() {
      TaskMemoryManager::assign(*consumer_, granted_);
      task_->observe();
      return granted_;
    }

   private:
    TaskContext* task_;
    MemoryConsumer* consumer_;
    Bytes wanted_;
    Bytes granted_;
    sim::Routine shortfall_;
  };
  Acquisition acquire(MemoryConsumer& consumer, Bytes wanted) { return {*this, consumer, wanted}; }
  void release(MemoryConsumer& consumer, Bytes bytes) { memory_.release(consumer, bytes); }

  /// Takes memory or disk that no pool tracks, or with a negative amount gives it back. The end of the task gives
  /// back the rest.
  void hold(Use use, Bytes bytes);
  void drop(Use use, Bytes bytes) { hold(use, 0_B - bytes); }
  void observe() { executor().observe(stage_); }

  /// Notes how near a consumer that cannot spill came to the task's share of the pool.
  void note_unspillable(const MemoryConsumer& consumer, Bytes needed);

  /// Adds a spill to the task's metrics. The file stays until the task ends.
  void report_spill(const MemoryConsumer& consumer, Bytes memory, Bytes disk);
  [[nodiscard]] SpillFormat spill_format(double raw_record, double disk_record) const;
  [[nodiscard]] bool has_fitted_spill_time() const { return fitted_spill_seconds_per_gib_.has_value(); }
  /// Each waits for its part of `seconds`, the whole cost of some spilled records.
  Wait write_spill(double seconds);
  Wait read_spill(double seconds);

  /// Whether the aggregation that last took all its rows had to sort them to disk.
  [[nodiscard]] bool groups_are_sorted() const { return groups_are_sorted_; }
  void note_groups_sorted(bool sorted) { groups_are_sorted_ = sorted; }

 private:
  friend class Task;
  /// Replaces what is wanted by the pool's answer, and returns whether that is all of it.
  bool ask_pool(const MemoryConsumer& consumer, Bytes& bytes);
  sim::Routine cover_shortfall(MemoryConsumer& requester, Bytes wanted, Bytes& granted);
  Wait wait_for_memory();
  [[nodiscard]] Gauge share_gauge(const MemoryConsumer& consumer, Bytes needed) const;
  void note_occupancy();
  void release_everything();

  TaskHost host_;
  WorkMeter* meter_;
  const SparkConf* conf_;
  StageIndex stage_;
  std::optional<double> fitted_spill_seconds_per_gib_;
  Bytes sure_share_;
  TaskMemoryManager memory_;
  Usage held_;
  TaskMetrics metrics_;
  std::unique_ptr<TaskFailure> failure_;

  Pause pause_ = Pause::for_rows;
  double awaited_ = 0;  ///< the progress or the seconds that it waits for
  bool groups_are_sorted_ = false;
  double progress_ = 0;
};

}  // namespace spillway
