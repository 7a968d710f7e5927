#include <algorithm>

#include "model/memory/measured.h"
#include "tools/inference/attribute/peaks.h"
#include "tools/inference/lower/constants.h"
#include "tools/inference/lower/lowering.h"
#include "tools/inference/solve/size_fit.h"

// The operators that take a few lines each. Sources, joins and aggregations have their own files.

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

bool uses_radix(const sparkplan::Sort& sort, const Lowering& at) {
  // The setting may be another under another shape, so only the key counts here.
  if (sort.keys.size() != 1) return false;
  if (const auto fits = sort.keys.front()->type.fits_slot()) return *fits;
  // The key's type is not known, but the two algorithms leave different peaks.
  const std::vector<PeakSample> samples = unspilled_peaks(at.op(), at.observed_input().rows.by_task);
  const Estimate& width = at.inputs.front().width;
  const auto explains = [&](bool radix) {
    const auto record = sorted_record_bytes(samples, radix, at.observations.layout.page);
    return record && record->low <= width.high + 4 && record->high >= width.low + 4;
  };
  return explains(at.conf().consumers.sql_radix_sort) || !explains(false);
}

}  // namespace

Stream lower_operator(const sparkplan::Sort& sort, const Lowering& at) {
  return at.add(Sort{uses_radix(sort, at), at.stage().files && at.stage().files->sort == at.site.op});
}

std::optional<Estimate> width_behind(double compressed, const OperatorEstimates& solved) {
  if (solved.source != Source::assumed || compressed <= 0) return std::nullopt;
  const double least = std::max(solved.row_bytes.low, compressed);
  return Estimate{to_digits(least), to_digits(std::max(solved.row_bytes.high, assumed::kBestCompression * compressed))};
}

Stream lower_operator(const sparkplan::Limit& top, const Lowering& at) {
  if (!top.sorts) return at.add_counting(Limit{number(top.rows)});
  // The shuffle inside a top-k reports no `data size`.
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
  if (each < 2 || queued < assumed::kNoticeableRecord) return at.inputs.front();
  return at.add(UserCode{.largest_record = {to_digits(8 * each), to_digits(queued)}});
}

Stream lower_operator(const sparkplan::Window& node, const Lowering& at) {
  using Collection = sparkplan::Window::Collection;
  using sparkplan::Retains;
  const auto ranges = static_cast<double>(node.sliding_ranges);
  Window window{.partitioned = node.partitioned,
                .sliding_rows = node.sliding_rows,
                .sliding_share = {assumed::kLeastShare * ranges, ranges}};
  if (node.collected.empty()) return at.add(window);
  const auto retaining = [&](Retains kept) { return std::ranges::count(node.collected, kept, &Collection::retains); };
  const auto is_bounded = [](const Collection& each) { return each.frame_rows.has_value(); };
  double most = at.solved().buffer_bytes + (assumed::kCountOfValue * number(retaining(Retains::counted_values)));
  window.set = retaining(Retains::all_values) < std::ssize(node.collected);
  if (std::ranges::all_of(node.collected, is_bounded)) {
    window.frame_rows = number(*std::ranges::max(node.collected, {}, &Collection::frame_rows).frame_rows);
  }
  if (retaining(Retains::distinct_values) == std::ssize(node.collected)) {
    // Each output row gets a copy of the set, which the task's time must allow for.
    const ObservedOperator& op = at.op();
    const double rows = std::max(op.rows.seen / std::max(successes_in(*op.tasks), 1.0), 1.0);
    const bool stops_early = std::ranges::any_of(at.stage().operators, [](const ObservedOperator& each) {
      return each.runs<sparkplan::Limit>() != nullptr && !each.runs<sparkplan::Limit>()->sorts;
    });
    if (!stops_early && at.stage().logged.complete()) {
      most = std::min(most, longest_seconds(op) * assumed::kCopiedBytesPerSecond / rows / rows);
    }
  }
  window.collected_bytes = {to_digits(retaining(Retains::all_values) > 0 ? most : assumed::kLeastShare * most),
                            to_digits(most)};
  return at.add(window);
}

Stream lower_operator(const sparkplan::Stateful& node, const Lowering& at) {
  const Stream rows = at.inputs.size() == 1 ? at.inputs.front() : at.tree.add(Zip{}, at.inputs);
  const Stream kept = at.tree.add(*at.solved().state, {rows});
  if (node.keeps != sparkplan::Stateful::Keeps::python_objects) return kept;
  return at.tree.add(Python{.mode = PythonMode::batches}, {kept});
}

Stream lower_operator(const sparkplan::Python& python, const Lowering& at) {
  Python worker{.mode = python.mode, .queues_input = python.adds_columns};
  const double sent = at.op().total(sparkplan::Metric::bytes_sent_to_python);
  const double rows = at.observed_input().rows.seen;
  if (python.adds_columns && rows > 0 && sent > 0) worker.sent_row_bytes = to_digits(sent / rows);
  // A sample of the workers' memory tells more than the types do.
  const sparkplan::Row* columns = at.observed_input().columns;
  const auto has_text = [](const sparkplan::ColumnRef& column) { return !column->type.fits_slot().value_or(false); };
  worker.strings = python.mode != PythonMode::rows && at.stage().logged.stage->peaks.python_resident == 0_B &&
                   (columns == nullptr || std::ranges::any_of(*columns, has_text));
  return at.add(worker);
}

Stream lower_operator(const PythonRdd& /*role*/, const Lowering& at) {
  const Stream out = at.add(Python{.mode = PythonMode::rows});
  const LoggedStage& logged = at.stage().logged;
  if (logged.total(&eventlog::TaskMetrics::memory_spilled) == 0 ||
      logged.total(&eventlog::TaskMetrics::peak_execution) > 0) {
    return out;
  }
  return at.tree.add(Unmodelled{"aggregation inside a Python worker"}, {out});
}

Stream lower_operator(const RddCombining& combining, const Lowering& at) {
  at.assume("rdd_objects",
            "RDD object sizes come from Spark's own estimates, and how often keys repeat is not logged.");
  const RddMap map = combining.sorts ? RddMap::sorted : combining.reduces ? RddMap::reduced : RddMap::groups;
  return at.add(
      RddCombine{combining.objects.bytes, map, combining.objects.rows_per_key, combining.objects.measured_over});
}

}  // namespace spillway::inference
