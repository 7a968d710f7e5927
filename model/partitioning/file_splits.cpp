#include <algorithm>
#include <cmath>
#include <functional>

#include "model/partitioning/limits.h"
#include "model/partitioning/size_distribution.h"
#include "model/partitioning/stage_tasks.h"

namespace spillway {
namespace {

Bytes cost_to_read(std::span<const Bytes> pieces, Bytes open_cost) {
  double total = 0;
  for (const Bytes piece : pieces) {
    if (piece > 0_B) total += piece.real() + open_cost.real();
  }
  return Bytes::checked(total);
}

/// Largest first.
std::vector<Bytes> cut_into_pieces(std::span<const Bytes> files, bool splittable, Bytes split_size) {
  std::int64_t full_pieces = 0;
  std::vector<Bytes> pieces;
  pieces.reserve(files.size());
  for (const Bytes file : files) {
    const std::int64_t full = splittable && file >= split_size ? file / split_size : 0;
    full_pieces += full;
    if (const Bytes rest = file - (split_size * full); rest > 0_B) pieces.push_back(rest);
  }
  if (!std::ranges::is_sorted(pieces, std::greater{})) std::ranges::sort(pieces, std::greater{});
  pieces.insert(pieces.begin(), checked_count(static_cast<double>(full_pieces), "file splits"), split_size);
  return pieces;
}

/// Fills each task up to `task_size`. A piece weighs at least `least`, and adds `open_cost` once it is in.
std::vector<Bytes> pack_pieces(std::span<const Bytes> pieces, Bytes task_size, Bytes open_cost, Bytes least = 0_B) {
  std::vector<Bytes> tasks;
  Bytes filled;
  for (const Bytes piece : pieces) {
    const Bytes weight = std::max(piece, least);
    if (tasks.empty() || filled + weight > task_size) {
      tasks.emplace_back();
      filled = 0_B;
    }
    tasks.back() += piece;
    filled += weight + open_cost;
  }
  return tasks;
}

/// The same in every trial. A larger `scale` gives more files of the same sizes, or one larger file where there is one.
std::vector<Bytes> file_lengths(const FileRead& read, double scale) {
  const double growth = scaled(1, read.volume.scaling, scale);
  const double wanted = read.count > 1 ? std::round(static_cast<double>(read.count) * growth) : 1;
  const std::size_t count = checked_count(std::max(wanted, 1.0), "files");
  const Bytes total = growth == 1 ? read.bytes : Bytes::checked(read.bytes.real() * growth);
  const std::vector<std::int64_t> lengths = apportion(total.count(), stratified_sizes(read.sizes, count));
  return {lengths.begin(), lengths.end()};
}

}  // namespace

std::vector<Bytes> split_scan(const FileRead& read, double scale, const PartitioningConf& conf,
                              std::int64_t total_cores) {
  const std::vector<Bytes> files = file_lengths(read, scale);
  if (!read.split_size) return split_files(files, read.splittable, conf, total_cores);
  // Mirrors Iceberg's TableScanUtil. A scan with too few splits makes them smaller, though none cuts a row group.
  constexpr Bytes kOpenCost = 4_MiB;    // read.split.open-file-cost
  constexpr Bytes kRowGroup = 128_MiB;  // write.parquet.row-group-size-bytes
  constexpr Bytes kLeastSplit = 16_MiB;
  const std::int64_t parallelism = std::max(default_parallelism(conf, total_cores), conf.shuffle_partitions);
  const Bytes size = std::min(*read.split_size, std::max(cost_to_read(files, 0_B) / parallelism, kLeastSplit));
  return pack_pieces(cut_into_pieces(files, true, read.splittable ? size : kRowGroup), size, 0_B, kOpenCost);
}

std::int64_t default_parallelism(const PartitioningConf& conf, std::int64_t total_cores) {
  return std::max<std::int64_t>(1, conf.default_parallelism.value_or(std::max<std::int64_t>(total_cores, 2)));
}

std::vector<Bytes> split_files(std::span<const Bytes> files, bool splittable, const PartitioningConf& conf,
                               std::int64_t total_cores) {
  const std::int64_t wanted_tasks =
      conf.min_file_partitions.value_or(conf.leaf_parallelism.value_or(default_parallelism(conf, total_cores)));
  const Bytes per_task = cost_to_read(files, conf.open_cost) / std::max<std::int64_t>(wanted_tasks, 1);
  const Bytes split_size = std::max(1_B, std::min(conf.max_partition_bytes, std::max(conf.open_cost, per_task)));

  const std::vector<Bytes> pieces = cut_into_pieces(files, splittable, split_size);
  std::vector<Bytes> tasks = pack_pieces(pieces, split_size, conf.open_cost);
  const std::int64_t most = conf.max_file_partitions.value_or(0);
  if (most <= 0 || std::ssize(tasks) <= most) return tasks;
  return pack_pieces(pieces, (cost_to_read(pieces, conf.open_cost) + Bytes{most - 1}) / most, conf.open_cost);
}

}  // namespace spillway
