#include <algorithm>
#include <cmath>

#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

/// lz4 writes the bytes of a value that it has not just seen, and about three more to resume copying after them.
std::optional<Normal> usual_compressed_bytes(ColumnSizes& widths, const ColumnRef& column) {
  using Kind = sparkplan::DataType::Kind;
  using enum Column::Origin;
  const Column::Origin origin = column->origin;
  if (column->most_values <= 1 || origin == packed) return Normal{0.2, 0};
  if (origin == counted) return Normal{1, 2};
  // A sum is much like the values in it.
  if (origin == picked || origin == stacked || (origin == aggregated && column->sources.size() == 1)) return {};
  const bool is_number = column->type.size_known && column->type.kind != Kind::string;
  const double width = is_number ? 0 : widths.mean_of({column});
  // Among a few values each has just been seen.
  if (column->most_values <= assumed::kFewValues) return Normal{2.5 + (std::log2(column->most_values) / 6), 1};
  if (origin == hashed) return Normal{1 + (is_number ? 8 : width), 1 + (0.05 * width)};
  if (is_number) return column->type.kind == Kind::integer ? Normal{4, 2} : Normal{5, 3};
  return Normal{3 + (0.55 * width), 2 + (0.3 * width)};
}

void observe_input_and_output(const ObservedStage& stage, ColumnSizes& sizes) {
  // A columnar file holds the same values without the three bytes, and perhaps with a stronger codec.
  const auto observe_files = [&](const ObservedOperator& op, const TaskCount& bytes) {
    const double columns = op.columns != nullptr ? number(op.columns->size()) : 0;
    const double each = op.rows.seen > 0 ? stage.total(bytes) / op.rows.seen : 0;
    // Vectored reads are not counted, which leaves far too few bytes.
    if (columns > 0 && each > 0.3 * columns)
      sizes.observe(sizes.sum_of(*op.columns), {0.9 * each, (1.5 * each) + (4 * columns)}, 0.1);
  };
  const ObservedOperator& first = stage.operators.front();
  const ObservedOperator& last = stage.operators.back();
  const bool one_read = std::ranges::count_if(stage.operators, [](const auto& op) { return op.inputs.empty(); }) == 1;
  if (one_read && first.scan() && first.scan()->is_columnar()) observe_files(first, &TaskMetrics::input_bytes);
  if (stage.files && stage.files->write.format != FileFormat::text) observe_files(last, &TaskMetrics::output_bytes);
  // The rows of a broadcast go to the driver as one compressed stream.
  if (stage.broadcast && last.columns != nullptr && last.rows.total > assumed::kRowsOfLongStream)
    sizes.observe(sizes.sum_of(*last.columns), stage.result_bytes() / last.rows.total, assumed::kOrderOfRowsError);
}

}  // namespace

// Each block of a shuffle has a header, and starts with nothing to copy from.
std::optional<Normal> streamed_row_bytes(const Observations& run, const ObservedShuffle& shuffle, double width) {
  const ObservedStage& stage = run.stages[shuffle.written_at.stage];
  if (!shuffle.written_row_bytes || !stage.conf->consumers.shuffle_compress) return std::nullopt;
  const double blocks = number(stage.tasks.size()) * number(shuffle.exchange->partitions.value_or(1));
  const double rows_per_block = std::max(shuffle.rows / std::max(blocks, 1.0), 1.0);
  const double cold_start = (assumed::kShuffleBlockHeaders + (0.4 * width)) / rows_per_block;
  const double bytes = std::max(*shuffle.written_row_bytes - cold_start, *shuffle.written_row_bytes / 4);
  return Normal{bytes, bytes * 1.5 / std::sqrt(rows_per_block)};
}

ColumnSizes compressed_columns(Solving& job) {
  ColumnSizes sizes;
  sizes.prior = std::bind_front(usual_compressed_bytes, std::ref(job.widths));
  for (const Observations& run : job.runs) {
    for (const ObservedShuffle& shuffle : run.shuffles) {
      const Row* row = run.at(shuffle.written_at).columns;
      if (const auto bytes = row ? streamed_row_bytes(run, shuffle, job.widths.mean_of(*row)) : std::nullopt)
        sizes.observe(sizes.sum_of(*row), bytes->mean, assumed::kOrderOfRowsError + (bytes->deviation / bytes->mean));
    }
    for (const ObservedStage& stage : run.stages) observe_input_and_output(stage, sizes);
  }
  sizes.solve();
  return sizes;
}

}  // namespace spillway::inference
