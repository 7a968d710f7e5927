#pragma once

#include <span>
#include <vector>

#include "model/memory/executor_memory.h"
#include "model/operators/key_curve.h"
#include "model/operators/task/stage_program.h"
#include "model/partitioning/stage_tasks.h"

namespace spillway {

/// What one operator gives in one task.
struct Rows {
  std::int64_t count = 0;
  double row_bytes = 0;
  std::int64_t largest_key = 0;  ///< rows of the commonest key
  double keys = 0;
  bool active = false;  ///< false in the other branches of a union

  [[nodiscard]] Flow flow() const { return {static_cast<double>(count), row_bytes}; }
  [[nodiscard]] double bytes() const { return flow().bytes(); }
};

struct Datasets;

/// A stage in one trial: its tasks, and the values drawn for what the workload only bounds.
class StageWork {
 public:
  /// Where an operator's estimates lie between their bounds.
  struct Quantiles {
    double size = 0.5;
    double keys = 0.5;
    double compression = 0.5;
  };

  StageWork(const StageProgram& stage_program, StageTasks planned, const Datasets& datasets, sim::Draws stage_draws);

  [[nodiscard]] std::size_t task_count() const { return read_.size(); }
  /// Fills `rows` with the output of each operator in one task.
  void rows_of(std::size_t task, std::vector<Rows>& rows) const;
  /// Whether two tasks read as much of each source, so that their rows are the same.
  [[nodiscard]] bool alike(std::size_t task, std::size_t other) const;
  /// What a task reads from all its sources; under a limit, only as much as it needs.
  [[nodiscard]] double bytes_read(std::size_t task) const { return read_[task].bytes(); }
  /// The executor that has the cached block which a task reads; null if there is none.
  [[nodiscard]] const ExecutorMemory* home_of(std::size_t task) const;

  /// The keys that an aggregation meets in the input `in` of one task.
  [[nodiscard]] KeyCurve key_curve(OperatorIndex aggregate, const Rows& in) const;

  /// The time that a role takes by default, apart from spilling. Where a stage's time is given or fitted, these only
  /// divide it among the steps, which decides how long each consumer holds its memory.
  [[nodiscard]] double default_seconds(Role role, std::span<const Rows> rows) const;
  /// The time from a task's launch until its first operator opens.
  [[nodiscard]] double launch_seconds(bool warm_up) const;
  /// How long a task holds its slot, apart from spilling and waiting. `by_default` is the sum over its roles.
  [[nodiscard]] double task_seconds(std::size_t task, double by_default, bool warm_up, sim::Random random) const;

  const StageProgram& program;
  StageTasks tasks;
  sim::Draws draws;
  std::vector<Quantiles> quantiles;  ///< by operator
  double mean_bytes_read = 0;

 private:
  [[nodiscard]] double source_row_bytes(OperatorIndex read) const;
  [[nodiscard]] double count_of_keys(OperatorIndex aggregate) const;
  [[nodiscard]] Rows out_of(OperatorIndex op, std::span<const Rows> rows) const;
  void skip_unmatched_partition(OperatorIndex join, std::span<Rows> rows) const;
  void drop_unread(std::span<Rows> rows) const;
  [[nodiscard]] double block_seconds(std::size_t task) const;
  void total_up();
  void measure_reads();

  const Datasets& datasets_;
  std::vector<double> read_row_bytes_;  ///< in the order of the reads
  std::vector<double> total_rows_;      ///< out of each operator, over all tasks
  std::vector<Flow> read_;              ///< by task

  // What decides which tasks hold memory at the same moment, and that no log shows. Trials vary it.
  double emit_weight_;   ///< how much slower than the default emitting is, against consuming
  double launch_share_;  ///< of a task's fixed time, the part that passes before its first operator opens
  double drift_;         ///< the spread of task times that another run of the job would add
};

}  // namespace spillway
