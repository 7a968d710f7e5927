#include <algorithm>
#include <cmath>

#include "model/operators/collected_group.h"
#include "model/operators/constants.h"
#include "model/operators/consumers/external_sorter.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

struct BufferLimits {
  std::int64_t heap_rows;
  std::int64_t spill_rows;
  Bytes spill_size;
  /// Heap that frames and output take for each buffered row, wherever the rows themselves are.
  double queued_bytes = 0;
};

/// Holds the rows of one key after another, for a window or a join. Mirrors ExternalAppendOnlyUnsafeRowArray:
/// up to a threshold the rows are heap copies that no pool tracks, and beyond it they move to a sorter that does not
/// sort. Differs from Spark: the keys other than the commonest have equal sizes.
sim::Routine buffer_groups(std::string_view name, Rows rows, BufferLimits limits, const Setup& setup) {
  Task& task = setup.task;
  ExternalSorter sorter{task,
                        {.name = name,
                         .initial_array = 16_KiB,
                         .record_bytes = rows.row_bytes + 4,
                         .file = setup.spill_format(rows.row_bytes, 12, measured::kRepeatedPrefix),
                         .force_spill_rows = limits.spill_rows,
                         .force_spill_size = limits.spill_size,
                         .reports_peak = false}};
  const auto heap_rows =
      std::min(limits.heap_rows, static_cast<std::int64_t>(limits.spill_size.real() / (rows.row_bytes + 1)));

  // A group is read in over the first part of its stretch, and given out over the rest.
  const auto buffer = [&](std::int64_t count, Stretch stretch) -> sim::Routine {
    const Stretch filling{stretch.from, stretch.at(measured::kGroupReadShare)};
    Bytes on_heap = size_of(count, limits.queued_bytes);
    if (count <= heap_rows) {
      on_heap += size_of(count, rows.row_bytes + measured::kRowCopyOverhead);
      co_await task.reach(filling.to);
    } else {
      task.group = {stretch.from, std::min(stretch.to, 1.0)};
      co_await sorter.insert(count, filling);
      co_await sorter.merge_spills();
    }
    task.hold(Use::row_buffers, on_heap);
    co_await task.reach(std::min(stretch.to, 1.0));
    task.drop(Use::row_buffers, on_heap);
    sorter.free();
  };
  const auto largest = static_cast<double>(rows.largest_key);
  const double group_rows = std::min((rows.flow().rows - largest) / std::max(rows.keys - 1, 1.0), largest);
  const auto buffer_others = [&](Stretch stretch) -> sim::Routine {
    if (group_rows <= static_cast<double>(heap_rows)) co_return;
    // Groups that fit in a page each take one and give it back. A few of them show what all would do.
    constexpr double kSmallGroupsTried = 8;
    double groups = std::round((stretch.to - stretch.from) * rows.flow().rows / group_rows);
    if (group_rows * rows.row_bytes < task.executor.layout.page.real()) groups = std::min(groups, kSmallGroupsTried);
    for (std::int64_t number = 0; number < std::llround(groups); ++number) {
      const auto group = static_cast<double>(number);
      co_await buffer(std::llround(group_rows), Stretch{stretch.at(group / groups), stretch.at((group + 1) / groups)});
    }
  };

  co_await task.begin(Phase::emit);
  const double largest_share = largest / rows.flow().rows;
  const double before = (1 - largest_share) * setup.random().uniform();
  co_await buffer_others(Stretch{0, before});
  co_await buffer(rows.largest_key, Stretch{before, before + largest_share});
  co_await buffer_others(Stretch{before + largest_share, 1});
}

Running start_buffer(std::string_view name, const Rows& rows, const BufferLimits& limits, const Setup& setup) {
  const double largest = static_cast<double>(rows.largest_key) * rows.row_bytes;
  const double queued = static_cast<double>(rows.largest_key) * limits.queued_bytes;
  if (rows.largest_key <= limits.heap_rows && queued < measured::kNegligibleHeap &&
      largest < std::min(measured::kNegligibleGroup, limits.spill_size.real())) {
    return {};
  }
  return buffer_groups(name, rows, limits, setup);
}

/// Generated code joins one streamed row to all its matches before it yields (BufferedRowIterator). The joined rows
/// wait in a linked list, unless a sort or an aggregation in the same generated code takes them as they come.
double queued_bytes_per_match(const Rows& buffered, const Setup& setup) {
  const std::vector<Operator>& operators = setup.work.program.stage->operators;
  OperatorIndex last = setup.op;
  for (OperatorIndex op = last + 1; op < operators.size(); ++op) {
    if (std::ranges::count(operators[op].inputs, last) == 0) continue;
    const Codegen codegen = traits_of(operators[op]).codegen;
    if (codegen == Codegen::takes_rows) return 0;
    if (codegen == Codegen::ends) break;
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
  const double copied = std::min(window.sliding_rows / largest, 1.0) + setup.drawn(window.sliding_share);
  BufferLimits limits{conf.window_buffer_heap_rows, conf.window_buffer_spill_rows, conf.window_buffer_spill_size,
                      copied * (rows.row_bytes + measured::kRowCopyOverhead)};
  if (const double value = setup.drawn(window.collected_bytes); value > 0) {
    // Repeats add nothing to a set, so a row's part of it may be less than any value.
    const GroupFootprint list = footprint_of_group({.set = window.set}, std::max(value, 8.0), setup.quantiles().keys);
    const double each = value * (list.objects + list.row + (list.needs_gap * setup.gaps_per_large_array()));
    limits.queued_bytes += each * std::min(window.frame_rows.value_or(largest) / largest, 1.0);
  }
  return start_buffer("window buffer", rows, limits, setup);
}

// Mirrors UnsafeCartesianRDD, to which the whole right partition is one group.
Running start(const Cartesian& product, const Setup& setup) {
  if (!product.buffered) return {};
  const ConsumerConf& conf = setup.conf();
  Rows right = setup.in(1);
  right.largest_key = right.count;
  return start_buffer("cartesian buffer", right,
                      {conf.cartesian_buffer_heap_rows, conf.cartesian_buffer_spill_rows, conf.force_spill_size},
                      setup);
}

Running start(const SortMergeJoin& join, const Setup& setup) {
  const bool tests_existence = join.type == JoinType::left_semi || join.type == JoinType::left_anti;
  if (tests_existence && !join.condition) return {};  // the first match is enough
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
