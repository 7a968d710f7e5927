#include <algorithm>
#include <cmath>

#include "model/partitioning/stage_tasks.h"

namespace spillway {

Slice merged(std::span<const Slice> slices) {
  Slice sum;
  for (const Slice& slice : slices) {
    if (slice.partitions == 0) continue;
    if (sum.partitions == 0) sum.partition = slice.partition;
    sum.rows += slice.rows;
    sum.largest_key_rows = std::max(sum.largest_key_rows, slice.largest_key_rows);
    sum.keys += slice.keys;
    sum.partitions = slice.partition + slice.partitions - sum.partition;
  }
  return sum;
}

Slice part_of(const Slice& whole, std::int64_t rows) {
  const auto taken = static_cast<double>(rows);
  Slice part{rows, std::min<std::int64_t>(rows, 1), taken, whole.partition, whole.partitions};
  if (rows == 0 || whole.keys >= static_cast<double>(whole.rows)) return part;

  const double share = std::min(1.0, taken / static_cast<double>(whole.rows));
  part.largest_key_rows =
      std::clamp<std::int64_t>(std::llrint(share * static_cast<double>(whole.largest_key_rows)), 1, rows);
  // Each key beside the largest is present unless every one of its rows was passed over.
  const double others = whole.keys - 1;
  const double rows_each = others > 0 ? static_cast<double>(whole.rows - whole.largest_key_rows) / others : 0;
  part.keys = std::clamp(1 + (others * (1 - std::pow(1 - share, rows_each))), 1.0, taken);
  return part;
}

std::vector<Slice> parts_of(const Slice& whole, std::span<const std::int64_t> rows) {
  std::vector<Slice> parts(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    parts[i] = part_of(whole, rows[i]);
    parts[i].partition = static_cast<std::int32_t>(i);
    parts[i].partitions = 1;
  }
  return parts;
}

}  // namespace spillway
