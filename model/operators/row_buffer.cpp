#include <algorithm>
#include <cmath>

#include "model/memory/byte_math.h"
#include "model/memory/measured.h"
#include "model/operators/collected_group.h"
#include "model/operators/constants.h"
#include "model/operators/consumers/external_sorter.h"
#include "model/operators/task/running_operator.h"

namespace spillway {
namespace {

struct BufferLimits {
  std::int64_t heap_rows;
  std::int64_t spill_rows;
  Bytes spill_size;
  double queued_bytes =
      0;  ///< heap that frames and output take for each buffered row, wherever the rows themselves are
};

/// Holds the rows of one key after another, for a window or a join. Mirrors ExternalAppendOnlyUnsafeRowArray:
/// up to a threshold the rows are heap copies that no pool tracks, and beyond it they move to a sorter that does not
/// sort. Differs from Spark: the keys other than the commonest have equal sizes.
class RowBuffer final : public RunningOperator {
 public:
  RowBuffer(std::string_view name, const Rows& rows, const BufferLimits& limits, const Setup& setup)
      : task_{&setup.task},
        rows_{rows},
        heap_rows_{
            std::min(limits.heap_rows, static_cast<std::int64_t>(limits.spill_size.real() / (rows.row_bytes + 1)))},
        queued_bytes_{limits.queued_bytes},
        place_of_largest_{
            setup.work.draws().under(setup.op).under(static_cast<std::uint64_t>(setup.partition)).stream().uniform()},
        sorter_{setup.task,
                {.name = name,
                 .initial_array = 16_KiB,
                 .record_bytes = rows.row_bytes + 4,
                 .file = setup.spill_format(rows.row_bytes, 12, {measured::kRepeatedPrefix}),
                 .page = setup.task.page_size(),
                 .force_spill_rows = limits.spill_rows,
                 .force_spill_size = limits.spill_size}} {}

  sim::Routine emit() override {
    const double largest_share = static_cast<double>(rows_.largest_key) / rows_.flow().rows;
    const double before = (1 - largest_share) * place_of_largest_;
    co_await buffer_others(Stretch{0, before});
    co_await buffer(rows_.largest_key, Stretch{before, before + largest_share});
    co_await buffer_others(Stretch{before + largest_share, 1});
  }

 private:
  sim::Routine buffer_others(Stretch stretch) {
    const double group_rows =
        std::min(static_cast<double>(rows_.count - rows_.largest_key) / std::max(rows_.keys - 1, 1.0),
                 static_cast<double>(rows_.largest_key));
    if (group_rows <= static_cast<double>(heap_rows_)) co_return;
    // Groups that fit in a page each take one and give it back. A few of them show what all would do.
    constexpr double kSmallGroupsTried = 8;
    const double groups = std::round((stretch.to - stretch.from) * rows_.flow().rows / group_rows);
    const bool small = group_rows * rows_.row_bytes < task_->page_size().real();
    const auto tried = static_cast<std::int64_t>(small ? std::min(groups, kSmallGroupsTried) : groups);
    for (std::int64_t group = 0; group < tried; ++group) {
      const Stretch own{stretch.at(static_cast<double>(group) / static_cast<double>(tried)),
                        stretch.at(static_cast<double>(group + 1) / static_cast<double>(tried))};
      co_await buffer(std::llround(group_rows), own);
    }
  }

  /// A group is read in over the first part of its stretch, and given out over the rest.
  sim::Routine buffer(std::int64_t rows, Stretch stretch) {
    const Stretch filling{stretch.from, stretch.at(0.4)};
    const Bytes queued = Bytes::checked(static_cast<double>(rows) * queued_bytes_);
    if (rows <= heap_rows_) {
      const Bytes copies = size_of(rows, rows_.row_bytes + measured::kRowCopyOverhead) + queued;
      co_await task_->reach(filling.to);
      task_->hold(Use::row_buffers, copies);
      co_await task_->reach(std::min(stretch.to, 1.0));
      task_->drop(Use::row_buffers, copies);
      co_return;
    }
    co_await sorter_.insert(rows, filling);
    co_await sorter_.merge();
    task_->hold(Use::row_buffers, queued);
    co_await task_->reach(std::min(stretch.to, 1.0));
    task_->drop(Use::row_buffers, queued);
    sorter_.free();
  }

  TaskContext* task_;
  Rows rows_;
  std::int64_t heap_rows_;
  double queued_bytes_;
  double place_of_largest_;
  ExternalSorter sorter_;
};

/// A buffer that stays on the heap and under this size changes nothing, and is left out.
constexpr double kNegligibleBuffer = 65536;

Running start_buffer(std::string_view name, const Rows& rows, const BufferLimits& limits, const Setup& setup) {
  const double largest = static_cast<double>(rows.largest_key) * rows.row_bytes;
  const double queued = static_cast<double>(rows.largest_key) * limits.queued_bytes;
  if (rows.largest_key <= limits.heap_rows && queued < kNegligibleHeap &&
      largest < std::min(kNegligibleBuffer, limits.spill_size.real())) {
    return nullptr;
  }
  return std::make_unique<RowBuffer>(name, rows, limits, setup);
}

/// Generated code joins one streamed row to all its matches before it yields (BufferedRowIterator). The joined rows
/// wait in a linked list, unless a sort or an aggregation in the same generated code takes them as they come.
double queued_bytes_per_match(const Rows& buffered, const Setup& setup) {
  const std::vector<Operator>& operators = setup.work.program().stage->operators;
  OperatorIndex last = setup.op;
  for (OperatorIndex op = last + 1; op < operators.size(); ++op) {
    if (std::ranges::count(operators[op].inputs, last) == 0) continue;
    const OperatorKind& kind = operators[op].kind;
    if (std::holds_alternative<Sort>(kind) || std::holds_alternative<HashAggregate>(kind)) return 0;
    if (!std::holds_alternative<Project>(kind) && !std::holds_alternative<BroadcastJoin>(kind)) break;
    last = op;
  }
  const Flow out = setup.rows[last].flow();
  const double kept = std::min(1.0, out.rows / std::max(buffered.flow().rows, 1.0));
  return kept * (out.row_bytes + measured::kRowCopyOverhead + measured::kListNode);
}

}  // namespace

// Mirrors SlidingWindowFunctionFrame. Values that are collected over a window are kept as in an aggregation.
Running start(const Window& window, const Setup& setup) {
  const ConsumerConf& conf = setup.conf();
  Rows rows = setup.in();
  if (!window.partitioned) rows.largest_key = rows.count;
  const double largest = std::max(static_cast<double>(rows.largest_key), 1.0);
  const double copied = std::min(window.sliding_rows / largest, 1.0) + window.sliding_share.at(setup.quantiles().size);
  BufferLimits limits{conf.window_buffer_heap_rows, conf.window_buffer_spill_rows, conf.window_buffer_spill_size,
                      copied * (rows.row_bytes + measured::kRowCopyOverhead)};
  if (const double value = window.collected_bytes.at(setup.quantiles().size); value > 0) {
    // Repeats add nothing to a set, so a row's part of it may be less than any value.
    const GroupFootprint list = footprint_of_group({.set = window.set}, std::max(value, 8.0), setup.quantiles().keys);
    const double each = value * (list.objects + list.row + (list.needs_gap * setup.gaps_per_large_array()));
    limits.queued_bytes += each * std::min(window.frame_rows.value_or(largest) / largest, 1.0);
  }
  return start_buffer("window buffer", rows, limits, setup);
}

// Mirrors UnsafeCartesianRDD, to which the whole right partition is one group.
Running start(const Cartesian& product, const Setup& setup) {
  if (!product.buffered) return nullptr;
  const ConsumerConf& conf = setup.conf();
  Rows right = setup.in(1);
  right.largest_key = right.count;
  return start_buffer("cartesian buffer", right,
                      {conf.cartesian_buffer_heap_rows, conf.cartesian_buffer_spill_rows, conf.force_spill_size},
                      setup);
}

Running start(const SortMergeJoin& join, const Setup& setup) {
  const bool tests_existence = join.type == JoinType::left_semi || join.type == JoinType::left_anti;
  if (tests_existence && !join.condition) return nullptr;  // the first match is enough
  const ConsumerConf& conf = setup.conf();
  BufferLimits limits{conf.join_buffer_heap_rows, conf.join_buffer_spill_rows, conf.join_buffer_spill_size};
  const auto largest = [&](std::size_t side) {
    return static_cast<double>(setup.in(side).largest_key) * setup.in(side).row_bytes;
  };
  std::size_t buffered = join.type == JoinType::right_outer ? 0 : 1;
  if (join.type == JoinType::full_outer) {  // both sides, in plain lists
    buffered = largest(0) > largest(1) ? 0 : 1;
    limits = {std::numeric_limits<std::int64_t>::max(), kIntMax, kMaxBytes};
  }
  if (!tests_existence) limits.queued_bytes = queued_bytes_per_match(setup.in(buffered), setup);
  return start_buffer("join buffer", setup.in(buffered), limits, setup);
}

}  // namespace spillway
