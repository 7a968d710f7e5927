#pragma once

#include <algorithm>
#include <span>

#include "model/operators/constants.h"
#include "model/operators/consumers/memory_consumer.h"

// In a task, an operator is the routine that its `start` returns, which reads from the task's launch to its end. It
// awaits Task::begin before each of its phases, in which it runs beside the others of that step and waits for the row
// at which it next needs memory. Its locals are destroyed when it returns, or else when the task ends, however that
// ends.

namespace spillway {

/// Calls a function as an operator's locals are destroyed.
template <typename Function>
struct AtExit {
  explicit AtExit(Function call) : function{std::move(call)} {}
  ~AtExit() { function(); }
  Function function;
};

/// What an operator is started with. It lasts as long as the operator.
struct Setup {
  Task& task;
  const StageWork& work;
  OperatorIndex op;
  std::span<const Rows> rows;  ///< out of every operator of the stage
  std::int32_t partition;      ///< of a read, the first that it reads; otherwise the task's index

  [[nodiscard]] const Rows& in(std::size_t input = 0) const {
    return op == work.program.writer() ? rows.back() : rows[spec().inputs[input]];
  }
  [[nodiscard]] const Rows& out() const { return rows[op]; }
  [[nodiscard]] const PlannedOperator& spec() const { return work.program.operators[op]; }
  [[nodiscard]] const StageWork::Quantiles& quantiles() const { return work.quantiles[op]; }
  /// This trial's value of one of the operator's sizes.
  [[nodiscard]] double drawn(const Estimate& size) const { return size.at(quantiles().size); }
  [[nodiscard]] sim::Random random() const {
    return work.draws.under(op).under(static_cast<std::uint64_t>(partition)).stream();
  }
  [[nodiscard]] const SparkConf& spark_conf() const { return *task.program->conf; }
  [[nodiscard]] const ConsumerConf& conf() const { return spark_conf().consumers; }

  /// Of a sorter's file, whose records are `payload` bytes of rows behind `header` bytes of lengths and sort prefix.
  /// The rows compress about as they do in a shuffle, and lengths cost nothing. The prefix and the loss of the rows'
  /// first order cost `prefix_bytes`. Neighbours are likely to have part of the `key_share` of a record in common.
  [[nodiscard]] SpillFormat spill_format(double payload, double header, Estimate prefix_bytes,
                                         double key_share = 0) const {
    const double raw = payload + header;
    const double quantile = quantiles().compression;
    if (!conf().spill_compress) return {raw, raw};
    if (spec().spill_compression) return {raw, raw * spec().spill_compression->at(quantile)};
    const double ratio = spec().compression;
    const double saved = key_share * std::max(1 - ratio, 0.0) * measured::kSharedKeySaving.at(1 - quantile);
    const double row = payload * ratio * (1 - saved);
    return {raw, std::min(raw, std::max(row + prefix_bytes.at(quantile), row / 2))};
  }

  /// G1 never moves a large array, so a new one needs a gap of its own among the others. This is the room that it
  /// wastes, as a multiple of that array; docs/measurements.md has the runs behind it.
  [[nodiscard]] double gaps_per_large_array() const {
    return task.executor.layout.collector == Collector::g1 ? measured::kGapsPerLargeArray.at(quantiles().compression)
                                                           : 0;
  }
};

// The writes that hold memory.
Running start(const ShuffleWrite& write, const Setup& setup);
Running start(const FileWrite& write, const Setup& setup);
Running start(const CollectWrite& write, const Setup& setup);

}  // namespace spillway
