#pragma once

#include <memory>
#include <span>

#include "model/operators/task/task_context.h"

namespace spillway {

/// An operator in one task. Each phase is a routine that runs beside the others of its step, and that waits for the
/// row at which it next needs memory.
class RunningOperator {
 public:
  RunningOperator() = default;
  RunningOperator(const RunningOperator&) = delete;
  RunningOperator& operator=(const RunningOperator&) = delete;
  virtual ~RunningOperator() = default;

  virtual sim::Routine open() { return {}; }
  virtual sim::Routine consume() { return {}; }
  virtual sim::Routine emit() { return {}; }
  /// When the task ends, however it ends. Execution memory and what TaskContext::hold took are given back anyway.
  virtual void close() {}
  /// What Spark adds for it to the task's peak execution memory.
  [[nodiscard]] virtual Bytes reported_peak() const { return 0_B; }
};

/// The order of a spill file's records, which decides how much better or worse than a shuffle's they compress.
struct RecordOrder {
  Estimate prefix_bytes;  ///< compressed, for each record: its sort prefix, and the loss of its first order
  double key_share = 0;   ///< of a record, where neighbours are likely to share part of their key
};

/// What an operator is started with. It lasts only for that call; what it refers to lasts as long as the task.
struct Setup {
  TaskContext& task;
  const StageWork& work;
  OperatorIndex op;
  std::span<const Rows> rows;  ///< out of every operator of the stage
  std::int32_t partition;      ///< of a read, the first that it reads; otherwise the task's index

  [[nodiscard]] const Rows& in(std::size_t input = 0) const {
    return op == work.program().writer() ? rows.back() : rows[work.program().operators[op]->inputs[input]];
  }
  [[nodiscard]] const Rows& out() const { return rows[op]; }
  [[nodiscard]] const StageWork::Quantiles& quantiles() const { return work.quantiles(op); }
  [[nodiscard]] const ConsumerConf& conf() const { return task.conf().consumers; }

  /// Of a sorter's file, whose records are `payload` bytes of rows behind `header` bytes of lengths and sort prefix.
  [[nodiscard]] SpillFormat spill_format(double payload, double header, const RecordOrder& order) const;

  /// G1 never moves a large array, so a new one needs a gap of its own among the others. This is the room that it
  /// wastes, as a multiple of that array; docs/measurements.md has the runs behind it.
  [[nodiscard]] double gaps_per_large_array() const;
};

/// A buffer under this size changes no verdict, and is left out.
inline constexpr double kNegligibleHeap = 262144;

// The writes that hold memory.
Running start(const ShuffleWrite& write, const Setup& setup);
Running start(const FileWrite& write, const Setup& setup);
Running start(const CollectWrite& write, const Setup& setup);

/// Calls the `start` of the kind of `setup.op`, if it has one.
Running start_operator(const Setup& setup);

}  // namespace spillway
