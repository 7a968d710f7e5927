#pragma once

#include <array>
#include <coroutine>
#include <memory>
#include <string_view>
#include <vector>

#include "model/memory/executor_memory.h"
#include "model/operators/task/datasets.h"

namespace spillway {

class MemoryConsumer;

/// A task's place in the cluster.
struct TaskHost {
  int slot = 0;
  int executors = 1;     ///< in the cluster; blocks on the others are fetched over the network
  bool warm_up = false;  ///< the stage's first task in this slot
  /// For how long a task beside it has been fetching and compiling the stage's code, which this one need not do again.
  double set_up_seconds = 0;
};

/// A stretch of a step's progress.
struct Stretch {
  double from = 0;
  double to = 1;
  [[nodiscard]] double at(double share) const { return from + ((to - from) * share); }
};

/// Why an operator has stopped running. The first two hold up only that operator, and the others its whole task.
enum class Pause { for_rows, for_phase, for_time, for_memory, failed, finished };

struct TaskMetrics {
  Bytes memory_spilled;
  Bytes disk_spilled;
  Bytes peak_execution;  ///< as Spark reports it: the sum of its operators' peaks
  Bytes shuffle_written;
  std::int64_t shuffle_rows = 0;
  Flow output;  ///< of its last operator

  std::string_view spiller;  ///< the consumer that spilled first
  Bytes protected_at_spill;  ///< stored blocks that it could not evict then
  Bytes live_heap;           ///< the executor's, at its highest when the task looked
};

/// The attempt at a task that a slot is running. It plays its stage's steps in order; within a step, the operator that
/// needs the earliest row goes first. It keeps no clock: its executor calls `advance` again when what it waits for has
/// come.
class Task {
 public:
  Task(ExecutorMemory& memory, Datasets& data);
  ~Task();

  // What its executor calls.

  /// One object serves a slot's tasks in turn, which saves allocating its lists and working out the same rows again.
  void launch(const StageWork& work, std::size_t index, int attempt, const TaskHost& place);
  /// Runs until the pool makes it wait, it fails, or `seconds()` must pass before it goes on or has finished.
  Pause advance();
  [[nodiscard]] double seconds() const { return awaited_; }
  /// Gives back all that it holds. Call it once for each launch, however the task ended.
  void close();

  // What its operators call.

  /// The share of the current step's rows that have left its input. Those of `group` do so early.
  [[nodiscard]] double rows_taken() const;

  struct Wait : std::suspend_always {
    bool over = false;
    [[nodiscard]] bool await_ready() const { return over; }
  };
  /// Waits for the step in which the operator plays that phase.
  Wait begin(Phase phase) {
    awaited_phase_ = phase;
    return pause(Pause::for_phase);
  }
  /// Lets the step's rows flow until that share of them has passed.
  Wait reach(double share) {
    const bool reached = !(share > progress_);
    if (reached) meter.spend();  // otherwise the task counts the step when it resumes
    return pause(Pause::for_rows, share, reached);
  }
  /// Stops the whole task for a while, with its memory held.
  Wait sleep(double duration) { return pause(Pause::for_time, duration, duration <= 0); }
  /// Never resumes.
  Wait fail(FailureKind kind, const Gauge& reading, std::string_view what) {
    failure = std::make_shared<Incident>(Incident{kind, {reading.parts, reading.limit, reading.error, stage}, what});
    return pause(Pause::failed);
  }

  /// Takes memory or disk that no pool tracks, or with a negative amount gives it back. The end of the task gives
  /// back the rest.
  void hold(Use use, Bytes bytes);
  void drop(Use use, Bytes bytes) { hold(use, 0_B - bytes); }
  /// For what is needed only for an instant.
  void touch(Use use, Bytes bytes) {
    hold(use, bytes);
    drop(use, bytes);
  }
  void observe() { executor.observe(stage); }

  ExecutorMemory& executor;
  Datasets& datasets;
  WorkMeter& meter;
  const StageProgram* program = nullptr;  ///< of its own stage
  StageIndex stage = 0;
  TaskHost host;
  TaskMetrics metrics;
  std::shared_ptr<const Incident> failure;
  bool groups_are_sorted = false;  ///< the aggregation that last took all its rows had to sort them to disk
  Stretch group{0, 0};             ///< the last that a window or a join began to buffer in this step

 private:
  friend class MemoryConsumer;
  struct RunningOperator;
  struct Part;
  using LostBlocks = std::vector<std::pair<DatasetIndex, std::size_t>>;

  Wait pause(Pause reason, double awaited = 0, bool over = false) {
    pause_ = reason;
    awaited_ = awaited;
    return Wait{{}, over};
  }
  void note_live_heap() { metrics.live_heap = std::max(metrics.live_heap, executor.live_heap()); }
  /// Returns whether any has something to do.
  bool start_operators(Part& part, LostBlocks& lost);
  bool begin_step();
  /// False when the operator has stopped the whole task.
  bool resume(RunningOperator& op);

  Pause pause_ = Pause::for_rows;
  Phase awaited_phase_ = Phase::open;
  double awaited_ = 0;  ///< the progress or the seconds that it waits for
  double progress_ = 0;

  std::array<TaskShare, 2> shares_{};  ///< by MemoryMode
  Bytes sure_share_;                   ///< of the pool, which it gets whatever other tasks do
  std::vector<MemoryConsumer*> consumers_;
  std::vector<std::pair<Use, Bytes>> held_;

  std::vector<Part> parts_;  ///< the last runs first
  std::size_t parts_left_ = 0;
  std::size_t next_step_ = 0;
  double step_seconds_ = 0;               ///< of the current step; at first, of the launch
  std::vector<RunningOperator*> active_;  ///< those with more to do in this step
  RunningOperator* running_ = nullptr;
  double others_awaited_ = 0;  ///< until this progress, `running_` stays the first
};

}  // namespace spillway
