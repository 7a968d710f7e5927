#pragma once

#include <optional>
#include <span>

#include "tools/inference/solve/column_sizes.h"

namespace spillway::inference {

/// The bytes that each column takes in a compressed stream of rows, by all shuffles and columnar files of the runs.
ColumnSizes solve_compressed_columns(std::span<const Observations> runs, ColumnSizes& widths);

/// What a shuffle's rows of that width take in a long stream. Absent if it is not compressed.
std::optional<Normal> streamed_row_bytes(const Observations& run, const ObservedShuffle& shuffle, double width);

}  // namespace spillway::inference
