#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "model/partitioning/adaptive_rules.h"

namespace spillway {
namespace {

constexpr double kSizeCodeBase = 1.1;              // MapStatus.LOG_BASE
constexpr std::size_t kMaxSizeCode = 255;          // one byte
constexpr std::size_t kMaxAccurateSkewed = 100;    // spark.shuffle.maxAccurateSkewedBlockNumber
constexpr double kMeanRoundingMarkup = 1.0492059;  // 0.1 / ln 1.1
/// Chance varies blocks of fewer rows by over 5% either way, a whole rounding step, so their rounding averages out.
constexpr double kSteadyBlockRows = 400;

/// Maps or partitions whose row counts agree in their first eight bits.
struct SizeGroup {
  double members = 0;
  double rows = 0;      ///< their mean
  double reported = 0;  ///< by all the maps, for one such partition
};
using SizeGroups = std::map<std::uint64_t, SizeGroup>;

/// The exponent and the first seven of a double's 52 fraction bits.
std::uint64_t group_of(std::int64_t rows) { return std::bit_cast<std::uint64_t>(static_cast<double>(rows)) >> 45U; }

/// Zeros belong to no group.
SizeGroups group_sizes(std::span<const std::int64_t> counts) {
  SizeGroups groups;
  for (const std::int64_t rows : counts) {
    if (rows == 0) continue;
    SizeGroup& group = groups[group_of(rows)];
    group.members += 1;
    group.rows += static_cast<double>(rows);
  }
  for (auto& [bits, group] : groups) group.rows /= group.members;
  return groups;
}

double mean_reported_block(double rows, double row_bytes) {
  const double bytes = rows * row_bytes;
  if (rows < kSteadyBlockRows) return bytes * kMeanRoundingMarkup;
  return rounded_block_size(Bytes{std::llrint(bytes)}).real();
}

/// The rows from which a partition's blocks count as skewed, and so are reported one by one.
double skewed_partition_rows(std::span<const std::int64_t> partition_rows, double factor) {
  if (factor <= 0) return HUGE_VAL;
  std::vector<std::int64_t> sorted(partition_rows.begin(), partition_rows.end());
  std::ranges::sort(sorted);
  const std::size_t count = sorted.size();
  const double median = static_cast<double>(sorted[count / 2] + sorted[(count - 1) / 2]) / 2;
  return std::max(median * factor, static_cast<double>(sorted[count - std::min(count, kMaxAccurateSkewed)]));
}

/// Adds the blocks of `maps` like maps, each with `share` of every partition. Partitions of fewer than
/// `accurate_rows` are reported as HighlyCompressedMapStatus does: as the mean of their blocks that are not empty.
void add_blocks(double maps, double share, double accurate_rows, double row_bytes, SizeGroups& partitions) {
  double small_bytes = 0;
  double small_blocks = 0;
  for (const auto& [bits, group] : partitions) {
    if (group.rows >= accurate_rows) continue;
    small_bytes += group.members * group.rows * share * row_bytes;
    small_blocks += group.members * std::min(1.0, group.rows * share);
  }
  for (auto& [bits, group] : partitions) {
    const double rows = group.rows * share;
    group.reported += group.rows >= accurate_rows ? maps * mean_reported_block(rows, row_bytes)
                                                  : maps * std::min(1.0, rows) * small_bytes / small_blocks;
  }
}

}  // namespace

Bytes rounded_block_size(Bytes block) {
  static const auto kDecoded = [] {
    std::array<Bytes, kMaxSizeCode + 1> sizes{};
    for (std::size_t code = 1; code <= kMaxSizeCode; ++code) {
      sizes[code] = Bytes{static_cast<std::int64_t>(std::pow(kSizeCodeBase, static_cast<double>(code)))};
    }
    return sizes;
  }();
  return *std::lower_bound(kDecoded.begin(), kDecoded.end() - 1, block);
}

std::vector<Bytes> reported_sizes(std::span<const std::int64_t> map_rows, std::span<const std::int64_t> partition_rows,
                                  double row_bytes, const PartitioningConf& conf) {
  Bytes::checked(std::accumulate(partition_rows.begin(), partition_rows.end(), 0.0) * row_bytes);
  const double written = std::accumulate(map_rows.begin(), map_rows.end(), 0.0);
  const bool highly_compressed = std::ssize(partition_rows) > conf.highly_compressed_above;
  const double skewed_rows =
      highly_compressed ? skewed_partition_rows(partition_rows, conf.accurate_block_skew_factor) : 0;
  SizeGroups partitions = group_sizes(partition_rows);
  for (const auto& [bits, maps] : group_sizes(map_rows)) {
    const double share = maps.rows / written;
    const double accurate_rows = std::min(skewed_rows, conf.accurate_block_threshold.real() / (share * row_bytes));
    add_blocks(maps.members, share, accurate_rows, row_bytes, partitions);
  }

  std::vector<Bytes> sizes(partition_rows.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (partition_rows[i] == 0) continue;
    sizes[i] = std::max(1_B, Bytes{std::llrint(partitions[group_of(partition_rows[i])].reported)});
  }
  return sizes;
}

}  // namespace spillway
