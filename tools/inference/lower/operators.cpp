#include <algorithm>

#include "model/memory/measured.h"
#include "tools/inference/lower/lowering.h"

// The operators that take a few lines each. Sources, joins and aggregations have their own files.

namespace spillway::inference {

std::optional<Estimate> width_behind(double compressed, const OperatorEstimates& solved) {
  if (solved.source != Source::assumed || compressed <= 0) return std::nullopt;
  const auto [low, high] = solved.row_bytes;
  return to_digits({std::max(low, compressed), std::max(high, assumed::kBestCompression * compressed)});
}

Stream lower_operator(const sparkplan::Limit& top, const Lowering& at) {
  if (!top.sorts) return at.add_counting(Limit{number(top.rows)});
  // The shuffle inside a top-k reports no `data size`.
  const auto* read = at.observed_input().as<ShuffleRead>();
  const auto shuffle = !top.merges ? at.stage().shuffle : read != nullptr ? std::optional{read->shuffle} : std::nullopt;
  const double written = shuffle ? at.observed.shuffles[*shuffle].written_row_bytes.value_or(0) : 0;
  Lowering widened = at;
  if (const auto width = width_behind(written, at.estimates.at(at.observed.input_of(at.site))))
    widened.inputs[0].width = *width;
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
  const auto ranges = number(node.sliding_ranges);
  Window window{.partitioned = node.partitioned,
                .sliding_rows = node.sliding_rows,
                .sliding_share = {assumed::kLeastShare * ranges, ranges}};
  if (node.collected.empty()) return at.add(window);
  const auto retaining = [&](Retains kept) { return std::ranges::count(node.collected, kept, &Collection::retains); };
  const auto is_bounded = [](const Collection& each) { return each.frame_rows.has_value(); };
  const double most = at.solved().buffer_bytes + (assumed::kCountOfValue * number(retaining(Retains::counted_values)));
  window.set = retaining(Retains::all_values) < std::ssize(node.collected);
  if (std::ranges::all_of(node.collected, is_bounded)) {
    window.frame_rows = number(*std::ranges::max(node.collected, {}, &Collection::frame_rows).frame_rows);
  }
  window.collected_bytes = to_digits({retaining(Retains::all_values) > 0 ? most : assumed::kLeastShare * most, most});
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
  const double sent = at.op().total(Metric::bytes_sent_to_python);
  const double rows = at.observed_input().rows.seen;
  if (python.adds_columns && rows > 0 && sent > 0) worker.sent_row_bytes = to_digits(sent / rows);
  // A sample of the workers' memory tells more than the types do.
  const Row* columns = at.observed_input().columns;
  const auto has_text = [](const ColumnRef& column) { return !column->type.fits_slot().value_or(false); };
  worker.strings = python.mode != PythonMode::rows && at.stage().log->peaks.python_resident == 0_B &&
                   (columns == nullptr || std::ranges::any_of(*columns, has_text));
  return at.add(worker);
}

Stream lower_operator(const PythonRdd& /*role*/, const Lowering& at) {
  const Stream out = at.add(Python{.mode = PythonMode::rows});
  if (at.stage().total(&TaskMetrics::memory_spilled) == 0 || at.stage().total(&TaskMetrics::peak_execution) > 0)
    return out;
  return at.tree.add(Unmodelled{"aggregation inside a Python worker"}, {out});
}

}  // namespace spillway::inference
