#include <algorithm>

#include "model/memory/measured.h"
#include "tools/inference/lower/lowering.h"
#include "tools/inference/solve/size_fit.h"

// Operators that keep rows on the heap, where no metric of a task counts them.

namespace spillway::inference {
namespace {

/// The longest that any task of the operator ran.
double longest_seconds(const ObservedOperator& op) {
  double longest = 0;
  for (const eventlog::ObservedTask* task : *op.tasks) {
    if (task != nullptr) longest = std::max(longest, number(task->metrics->run_time) / 1000);
  }
  return longest;
}

}  // namespace

std::optional<Estimate> width_behind(double compressed, const OperatorEstimates& solved) {
  // What lz4 and Snappy reach on text that only repeats itself.
  constexpr double kBestCompression = 40;
  if (solved.source != Source::assumed || compressed <= 0) return std::nullopt;
  const double least = std::max(solved.row_bytes.low, compressed);
  return Estimate{to_digits(least), to_digits(std::max(solved.row_bytes.high, kBestCompression * compressed))};
}

// The shuffle inside a top-k reports no `data size`.
Stream lower_operator(const sparkplan::TopK& top, const Lowering& at) {
  const auto* read = at.observed_input().as<ShuffleInput>();
  const auto* write = std::get_if<ShuffleWrite>(&at.stage().writes);
  Lowering widened = at;
  if (top.merges ? read != nullptr : write != nullptr) {
    const ObservedShuffle& shuffle = at.observations.shuffles[top.merges ? read->shuffle : write->shuffle];
    const auto width =
        width_behind(shuffle.written_row_bytes.value_or(0), at.estimates.at({at.site.stage, at.op().inputs.front()}));
    widened.inputs.front().width = width.value_or(at.inputs.front().width);
  }
  return widened.add_counting(TopK{number(top.rows)});
}

// An `explode` has the array of one row in hand. Generated code may also queue all the rows that it makes of it.
Stream lower_operator(const sparkplan::Project& /*node*/, const Lowering& at) {
  if (at.inputs.size() != 1) return at.add(Project{});
  const double each = at.op().rows.total / std::max(at.inputs.front().rows, 1.0);
  const double queued = each * (at.solved().row_bytes.high + measured::kRowCopyOverhead);
  if (each < 2 || queued < kNoticeableRecord) return at.inputs.front();
  return at.add(UserCode{.largest_record = {to_digits(8 * each), to_digits(queued)}});
}

Stream lower_operator(const sparkplan::Window& node, const Lowering& at) {
  // No metric shows how many values of a group differ, or how many of its rows lie within a RANGE.
  constexpr double kLeastShare = 0.01;
  using Collection = sparkplan::Window::Collection;
  using sparkplan::Retains;
  const auto ranges = static_cast<double>(node.sliding_ranges);
  Window window{.partitioned = node.partitioned,
                .sliding_rows = node.sliding_rows,
                .sliding_share = {kLeastShare * ranges, ranges}};
  if (node.collected.empty()) return at.add(window);
  const auto retaining = [&](Retains kept) { return std::ranges::count(node.collected, kept, &Collection::retains); };
  const auto is_bounded = [](const Collection& each) { return each.frame_rows.has_value(); };
  double most = at.solved().buffer_bytes + (kCountOfValue * number(retaining(Retains::counted_values)));
  window.set = retaining(Retains::all_values) < std::ssize(node.collected);
  if (std::ranges::all_of(node.collected, is_bounded)) {
    window.frame_rows = number(*std::ranges::max(node.collected, {}, &Collection::frame_rows).frame_rows);
  }
  if (retaining(Retains::distinct_values) == std::ssize(node.collected)) {
    // Each output row gets a copy of the set, which the task's time must allow for.
    constexpr double kCopiedBytesPerSecond = 2e10;
    const ObservedOperator& op = at.op();
    const double rows = std::max(op.rows.seen / std::max(successes_in(*op.tasks), 1.0), 1.0);
    const bool stops_early = std::ranges::any_of(
        at.stage().operators, [](const auto& each) { return each.template runs<sparkplan::Limit>() != nullptr; });
    if (!stops_early && at.stage().logged.complete()) {
      most = std::min(most, longest_seconds(op) * kCopiedBytesPerSecond / rows / rows);
    }
  }
  window.collected_bytes = {to_digits(retaining(Retains::all_values) > 0 ? most : kLeastShare * most), to_digits(most)};
  return at.add(window);
}

Stream lower_operator(const sparkplan::Stateful& node, const Lowering& at) {
  const Stream rows = at.inputs.size() == 1 ? at.inputs.front() : at.tree.add(Zip{}, at.inputs);
  const Stream kept = at.tree.add(*at.solved().state, {rows});
  if (node.keeps != sparkplan::Stateful::Keeps::python_objects) return kept;
  return at.tree.add(Python{.mode = PythonMode::batches}, {kept});
}

}  // namespace spillway::inference
