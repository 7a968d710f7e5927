#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "tools/inference/solve/estimates.h"
#include "tools/inference/solve/key_counts.h"
#include "tools/inference/solve/least_squares.h"

namespace spillway::inference {

/// Some size of each column, such as its bytes in memory, as unknowns of one system. The same column of a table is one
/// unknown in every query and run.
struct ColumnSizes : LeastSquares {
  /// What is usual for a column, with a deviation of 0 where its size is certain. Absent: the mean of its sources'.
  /// A struct has that beside its fields.
  std::function<std::optional<Normal>(const ColumnRef&)> prior;
  std::unordered_map<std::uint64_t, LinearForm> forms;

  [[nodiscard]] LinearForm sum_of(const Row& row);
  [[nodiscard]] double mean_of(const Row& row) { return mean(sum_of(row)); }
};

/// What the parts of `solve` share.
struct Solving : Estimates {
  std::span<const Observations> runs;
  const Observations& run = runs.front();
  /// For each stage, the same stage in the other runs: the n-th that runs the same operators.
  std::vector<std::vector<std::pair<const Observations*, StageIndex>>> in_other_runs;
  KeyCounts counts{run};
  ColumnSizes widths;  ///< the bytes that each column takes beyond its slot
};

// The parts, in their order. Each fills in its own fields from the observations and the earlier parts'.

/// widths, row_bytes, source, key_bytes and buffer_bytes, and each shuffle's compression.
void solve_widths(Solving& job);
/// grouping, and the keys of shuffles that carry partial groups.
void solve_groups(Solving& job);
/// The partitions and keys of shuffles.
void solve_partitions(Solving& job);
/// The size and growth of each streaming operator's state, batch by batch.
void solve_state(Solving& job);
/// How each count of keys, and each source, grows with the data: by other runs of another size where there are some,
/// then by the table that the keys identify, then by how often they repeat.
void solve_growth(Solving& job);
/// spill_compression, and the compression of shuffles whose order depends on a spill.
void solve_spill_compression(Solving& job);
/// Least squares, with no term below zero, over the terms that a stage's tasks can tell apart. Then what the parts of
/// their time show of cores, disk and network.
void solve_times(Solving& job);

/// The bytes that each column takes in a compressed stream of rows, by all shuffles and columnar files of the runs.
ColumnSizes compressed_columns(Solving& job);
/// What a shuffle's rows of that width take in a long stream. Absent if it is not compressed.
std::optional<Normal> streamed_row_bytes(const Observations& run, const ObservedShuffle& shuffle, double width);

}  // namespace spillway::inference
