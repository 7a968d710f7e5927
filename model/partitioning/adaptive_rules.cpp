#include "model/partitioning/adaptive_rules.h"

#include <algorithm>
#include <numeric>

#include "model/partitioning/stage_tasks.h"

namespace spillway {

std::int64_t min_coalesced_tasks(const PartitioningConf& conf, std::int64_t total_cores) {
  return conf.min_coalesced_partitions.value_or(conf.parallelism_first ? default_parallelism(conf, total_cores) : 1);
}

Bytes coalescing_target(Bytes total, std::int64_t min_tasks, const PartitioningConf& conf) {
  const std::int64_t tasks = std::max<std::int64_t>(min_tasks, 1);
  const Bytes even_share = (total + Bytes{tasks - 1}) / tasks;
  return std::max(std::min(even_share, conf.advisory_size), conf.min_partition_size);
}

std::vector<IndexRange> coalesce_partitions(std::span<const Bytes> sizes, Bytes target, Bytes min_size) {
  std::vector<IndexRange> tasks;
  std::size_t open_from = 0;
  Bytes open;
  Bytes previous;  // the size of the last task
  const auto close_at = [&](std::size_t end, bool into_previous) {
    if (into_previous) {
      tasks.back().end = end;
    } else if (open > 0_B) {
      tasks.push_back({open_from, end});
    }
    previous = into_previous ? previous + open : open;
    open_from = end;
    open = 0_B;
  };
  for (std::size_t next = 0; next < sizes.size(); ++next) {
    if (next > open_from && open + sizes[next] > target) {
      // A group too small to stand alone goes to the smaller of its neighbours.
      const bool too_small = open < min_size;
      if (!too_small || (previous > 0_B && previous < sizes[next])) close_at(next, too_small);
    }
    open += sizes[next];
  }
  close_at(sizes.size(), open < min_size && previous > 0_B);
  return tasks;
}

bool may_split(JoinType type, Side side) {
  if (type == JoinType::inner || type == JoinType::cross) return true;
  if (type == JoinType::full_outer) return false;
  return (type == JoinType::right_outer) == (side == Side::right);
}

SkewRule skew_rule(std::span<const Bytes> reported_sizes, const PartitioningConf& conf) {
  std::vector<Bytes> ordered(reported_sizes.begin(), reported_sizes.end());
  std::ranges::sort(ordered);
  const Bytes median = std::max(1_B, (ordered[(ordered.size() - 1) / 2] + ordered[ordered.size() / 2]) / 2);
  const double by_median = std::min(median.real() * conf.skew_factor, kMaxBytes.real());
  const Bytes threshold = std::max(conf.skew_threshold, Bytes::checked(by_median));
  const auto skewed = std::ranges::upper_bound(ordered, threshold);
  const Bytes others = std::accumulate(ordered.begin(), skewed, 0_B);
  return {threshold, std::max(conf.advisory_size, others / std::max<std::int64_t>(skewed - ordered.begin(), 1))};
}

std::vector<IndexRange> split_by_maps(std::span<const double> running, double target) {
  constexpr double kSmallPieceFactor = 0.2;   // ShufflePartitionsUtil.SMALL_PARTITION_FACTOR
  constexpr double kMergedPieceFactor = 1.2;  // ShufflePartitionsUtil.MERGED_PARTITION_FACTOR
  std::vector<IndexRange> pieces;
  for (std::size_t begin = 0, end = 0; begin + 1 < running.size(); begin = end) {
    // A run takes its first block whatever its size, and then as many as fit.
    const auto later = running.subspan(begin + 2);
    const auto fitting = std::ranges::upper_bound(later, running[begin] + target) - later.begin();
    end = begin + 1 + static_cast<std::size_t>(fitting);

    if (!pieces.empty()) {
      const double size = running[end] - running[begin];
      const double previous = running[begin] - running[pieces.back().begin];
      if (size + previous < target * kMergedPieceFactor || std::min(size, previous) < target * kSmallPieceFactor) {
        pieces.back().end = end;
        continue;
      }
    }
    pieces.push_back({begin, end});
  }
  return pieces;
}

}  // namespace spillway
