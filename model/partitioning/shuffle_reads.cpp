#include "model/partitioning/shuffle_reads.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/partitioning/coalescing.h"
#include "model/partitioning/draw_names.h"
#include "model/partitioning/key_placement.h"
#include "model/partitioning/limits.h"
#include "model/partitioning/map_status.h"
#include "model/partitioning/size_distribution.h"
#include "model/partitioning/skew_split.h"
#include "model/partitioning/slices.h"

namespace spillway {
namespace {

constexpr Bytes kAssumedMapSize = 128_MiB;

/// One read, from what its maps wrote to what its partitions hold.
struct ReadSide {
  const Shuffle* shuffle = nullptr;
  ShuffleRead read;
  Produced maps;
  std::int64_t rows = 0;
  std::vector<Slice> partitions;
  std::vector<Bytes> reported;  ///< only where adaptive execution looks

  [[nodiscard]] double bytes() const { return static_cast<double>(rows) * maps.row_bytes; }
};

struct PlacedGroup {
  std::vector<ReadSide> sides;
  bool coalesces = false;
  std::optional<JoinType> skew_join;
  bool rebalances = false;
  Bytes reported;

  [[nodiscard]] bool adapts() const { return coalesces || skew_join || rebalances; }
};

Produced map_outputs(DatasetIndex dataset, const PartitioningInput& input) {
  const Shuffle& shuffle = input.workload.shuffles[dataset];
  if (shuffle.producer) return input.shuffles[dataset];
  double row_bytes = dataset < input.shuffles.size() ? input.shuffles[dataset].row_bytes : 0;
  if (row_bytes <= 0) {
    row_bytes =
        shuffle.volume.row_bytes.at(draws_for(input.draws, PartitioningDraw::row_bytes).under(dataset).quantile());
  }
  const double growth = scaled(1, shuffle.volume.scaling, input.scale);
  const std::int64_t rows = checked_rows(shuffle.volume.rows * growth, row_bytes);
  const double maps = shuffle.maps > 0 ? std::round(static_cast<double>(shuffle.maps) * growth)
                                       : std::ceil(static_cast<double>(rows) * row_bytes / kAssumedMapSize.real());
  return {apportion(rows, std::vector<double>(checked_count(std::max(maps, 1.0), "map tasks"), 1)), row_bytes};
}

ReadSide open_side(const ShuffleRead& read, const PartitioningInput& input) {
  ReadSide side{&input.workload.shuffles[read.shuffle], read, map_outputs(read.shuffle, input)};
  if (side.maps.rows.empty()) side.maps.rows.push_back(0);
  checked_rows(std::accumulate(side.maps.rows.begin(), side.maps.rows.end(), 0.0), side.maps.row_bytes);
  side.rows = std::accumulate(side.maps.rows.begin(), side.maps.rows.end(), std::int64_t{0});
  return side;
}

std::vector<Bytes> reported_by_maps(const ReadSide& side, const SparkConf& conf) {
  std::vector<std::int64_t> rows(side.partitions.size());
  std::ranges::transform(side.partitions, rows.begin(), &Slice::rows);
  const double compression =
      conf.consumers.shuffle_compress ? side.maps.compression.value_or(side.shuffle->compression) : 1;
  return reported_sizes(side.maps.rows, rows, side.maps.row_bytes * compression, conf.partitioning);
}

/// Mirrors OptimizeShuffleWithLocalRead, which aims at as many tasks as coalescing has left. With more of them than
/// maps, each map's output is cut into equal parts. With fewer, a task reads several maps, from Spark 3.2 on.
std::vector<std::int64_t> rows_read_locally(const ReadSide& side, const PartitioningInput& input) {
  const PartitioningConf& conf = input.conf.partitioning;
  if (!conf.adaptive) return side.maps.rows;
  std::size_t wanted = side.partitions.size();
  if (conf.coalesce) {
    const std::vector<Bytes> sizes = reported_by_maps(side, input.conf);
    const Bytes target = coalescing_target(std::accumulate(sizes.begin(), sizes.end(), 0_B),
                                           min_coalesced_tasks(conf, input.total_cores), conf);
    wanted = std::max<std::size_t>(coalesce_partitions(sizes, target, conf.min_partition_size).size(), 1);
  }
  const std::vector<std::int64_t>& maps = side.maps.rows;
  if (input.conf.version < SparkVersion{3, 2, 0}) wanted = std::max(wanted, maps.size());
  std::vector<std::int64_t> rows;
  if (wanted >= maps.size()) {
    const std::vector<double> parts(wanted / maps.size(), 1);
    for (const std::int64_t map : maps) std::ranges::copy(apportion(map, parts), std::back_inserter(rows));
    return rows;
  }
  for (auto map = maps.begin(); map != maps.end();) {
    const auto count =
        static_cast<std::ptrdiff_t>((maps.size() / wanted) + (rows.size() < maps.size() % wanted ? 1 : 0));
    rows.push_back(std::accumulate(map, map + count, std::int64_t{0}));
    map += count;
  }
  return rows;
}

void place_side(ReadSide& side, int salt, const PartitioningInput& input) {
  const DatasetIndex dataset = side.read.shuffle;
  const ShuffleContents contents{*side.shuffle, dataset, side.rows, salt, input.scale, input.draws};
  std::int64_t count = dataset < input.shuffle_partitions.size() ? input.shuffle_partitions[dataset] : 0;
  if (count == 0) count = partition_count(*side.shuffle, input.conf.partitioning, std::ssize(side.maps.rows));
  side.partitions = place_rows(contents, checked_count(static_cast<double>(count), "shuffle partitions"));
  if (side.read.by_map) side.partitions = parts_of(all_rows(contents), rows_read_locally(side, input));
}

/// The side with the most salt, and among equals the largest, is spread. The others are copied to meet it.
void place_sides(std::vector<ReadSide>& sides, const PartitioningInput& input) {
  const auto salt_of = [](const ReadSide& side) { return side.read.by_map ? 1 : std::max(side.shuffle->salt, 1); };
  const auto salted =
      std::ranges::max_element(sides, {}, [&](const ReadSide& side) { return std::pair{salt_of(side), side.bytes()}; });
  for (ReadSide& side : sides) {
    const int salt = side.read.by_map ? 1 : salt_of(*salted);
    if (&side != &*salted) {
      checked_rows(static_cast<double>(side.rows) * salt, side.maps.row_bytes);
      side.rows *= salt;
    }
    place_side(side, salt, input);
  }
}

bool is_adaptable(const ReadSide& side) {
  return side.shuffle->api == ShuffleApi::sql && !side.shuffle->partitions && !side.read.by_map &&
         side.shuffle->partitioning != Partitioning::single;
}

PlacedGroup place_group(const ReadGroup& group, const PartitioningInput& input) {
  PlacedGroup placed;
  for (const ShuffleRead& read : group.reads) placed.sides.push_back(open_side(read, input));
  place_sides(placed.sides, input);

  const PartitioningConf& conf = input.conf.partitioning;
  const bool adapts = conf.adaptive && group.adaptable && !placed.sides.empty() &&
                      std::ranges::all_of(placed.sides, [&](const ReadSide& side) {
                        return is_adaptable(side) && side.partitions.size() == placed.sides[0].partitions.size();
                      });
  placed.coalesces = adapts && conf.coalesce;
  const auto all_asked_by = [&](ShuffleOrigin origin) {
    return std::ranges::all_of(placed.sides, [&](const ReadSide& side) { return side.shuffle->origin == origin; });
  };
  // Splitting would undo a repartition that the job asked for.
  if (adapts && conf.skew_join && placed.sides.size() == 2 && all_asked_by(ShuffleOrigin::planner)) {
    placed.skew_join = group.skew_join;
  }
  placed.rebalances = adapts && placed.sides.size() == 1 && all_asked_by(ShuffleOrigin::rebalance);
  if (!placed.adapts()) return placed;

  for (ReadSide& side : placed.sides) {
    side.reported = reported_by_maps(side, input.conf);
    placed.reported = std::accumulate(side.reported.begin(), side.reported.end(), placed.reported);
    Bytes::checked(placed.reported.real());
  }
  return placed;
}

/// Cuts the skewed partitions of one side of a join.
class SideSplitter {
 public:
  SideSplitter(const ReadSide& side, std::optional<SkewRule> rule) : side_{side}, rule_{rule} {
    if (!rule_) return;
    running_rows_.push_back(0);
    for (const std::int64_t rows : side.maps.rows) {
      running_rows_.push_back(running_rows_.back() + static_cast<double>(rows));
    }
  }

  [[nodiscard]] bool is_skewed(std::size_t partition) const {
    return rule_ && side_.reported[partition] > rule_->threshold;
  }

  [[nodiscard]] std::vector<Slice> pieces(std::size_t partition) const {
    const Slice& whole = side_.partitions[partition];
    if (!is_skewed(partition)) return {whole};
    const double target_rows = rule_->target.real() / side_.reported[partition].real() * running_rows_.back();
    std::vector<double> shares;
    for (const IndexRange& maps : split_by_maps(running_rows_, target_rows)) {
      shares.push_back(running_rows_[maps.end] - running_rows_[maps.begin]);
    }
    std::vector<Slice> result;
    for (const std::int64_t rows : apportion(whole.rows, shares)) result.push_back(part_of(whole, rows));
    return result;
  }

 private:
  const ReadSide& side_;
  std::optional<SkewRule> rule_;
  std::vector<double> running_rows_;
};

/// Adds the tasks of partitions that are not split, merged up to `target` if there is one.
void add_whole_partitions(const PlacedGroup& group, IndexRange range, std::optional<Bytes> target, Bytes min_size,
                          GroupTasks& tasks) {
  const std::size_t count = range.end - range.begin;
  std::vector<IndexRange> runs;
  if (target) {
    std::vector<Bytes> sizes(count);
    for (const ReadSide& side : group.sides) {
      for (std::size_t i = 0; i < count; ++i) sizes[i] += side.reported[range.begin + i];
    }
    runs = coalesce_partitions(sizes, *target, min_size);
    if (group.reported == 0_B) runs.push_back({0, count});
  }
  for (std::size_t i = 0; i < group.sides.size(); ++i) {
    const auto partitions = std::span{group.sides[i].partitions}.subspan(range.begin, count);
    std::vector<Slice>& slices = tasks.slices[i];
    if (!target) slices.insert(slices.end(), partitions.begin(), partitions.end());
    if (slices.empty()) slices.reserve(runs.size());
    for (const IndexRange& run : runs) slices.push_back(merged(partitions.subspan(run.begin, run.end - run.begin)));
  }
}

/// Every piece of one side meets every piece of the other.
void add_pairs(const std::vector<Slice>& left, const std::vector<Slice>& right, GroupTasks& tasks) {
  checked_count(static_cast<double>(tasks.slices[0].size() + (left.size() * right.size())), "tasks");
  for (const Slice& piece : left) {
    tasks.slices[0].insert(tasks.slices[0].end(), right.size(), piece);
    tasks.slices[1].insert(tasks.slices[1].end(), right.begin(), right.end());
  }
  ++tasks.skewed_partitions;
}

GroupTasks tasks_of(PlacedGroup group, std::int64_t min_tasks, const PartitioningConf& conf) {
  GroupTasks tasks;
  if (!group.adapts()) {
    for (ReadSide& side : group.sides) tasks.slices.push_back(std::move(side.partitions));
    return tasks;
  }
  tasks.slices.resize(group.sides.size());
  std::optional<Bytes> target;
  if (group.coalesces) target = coalescing_target(group.reported, min_tasks, conf);
  const std::size_t count = group.sides[0].partitions.size();
  std::size_t done = 0;
  if (group.skew_join) {
    const auto splitter = [&](const ReadSide& side, Side which) {
      const bool splits = may_split(*group.skew_join, which) && std::ranges::max(side.reported) > conf.skew_threshold;
      return SideSplitter{side, splits ? std::optional{skew_rule(side.reported, conf)} : std::nullopt};
    };
    const SideSplitter left = splitter(group.sides[0], Side::left);
    const SideSplitter right = splitter(group.sides[1], Side::right);
    for (std::size_t partition = 0; partition < count; ++partition) {
      if (!left.is_skewed(partition) && !right.is_skewed(partition)) continue;
      const std::vector<Slice> left_pieces = left.pieces(partition);
      const std::vector<Slice> right_pieces = right.pieces(partition);
      if (left_pieces.size() * right_pieces.size() == 1) continue;
      add_whole_partitions(group, {done, partition}, target, conf.min_partition_size, tasks);
      add_pairs(left_pieces, right_pieces, tasks);
      done = partition + 1;
    }
  } else if (group.rebalances) {
    const SideSplitter splitter{group.sides[0], SkewRule{conf.advisory_size, conf.advisory_size}};
    for (std::size_t partition = 0; partition < count; ++partition) {
      const std::vector<Slice> pieces = splitter.pieces(partition);
      if (pieces.size() == 1) continue;
      add_whole_partitions(group, {done, partition}, target, conf.min_partition_size, tasks);
      tasks.slices[0].insert(tasks.slices[0].end(), pieces.begin(), pieces.end());
      done = partition + 1;
    }
  }
  add_whole_partitions(group, {done, count}, target, conf.min_partition_size, tasks);
  return tasks;
}

}  // namespace

std::vector<GroupTasks> plan_shuffle_reads(const std::vector<ReadGroup>& groups, const PartitioningInput& input) {
  std::vector<PlacedGroup> placed;
  placed.reserve(groups.size());
  double reported = 0;
  double partitions = 0;
  for (const ReadGroup& group : groups) {
    placed.push_back(place_group(group, input));
    if (placed.back().coalesces) reported += placed.back().reported.real();
    if (!group.reads.empty()) partitions += static_cast<double>(placed.back().sides[0].partitions.size());
    checked_count(partitions, "shuffle partitions");
  }
  // The branches of a union share the parallelism by their bytes.
  const auto min_tasks = static_cast<double>(min_coalesced_tasks(input.conf.partitioning, input.total_cores));
  std::vector<GroupTasks> tasks;
  tasks.reserve(groups.size());
  for (PlacedGroup& group : placed) {
    const double share = group.coalesces && reported > 0 ? group.reported.real() / reported : 0;
    tasks.push_back(tasks_of(std::move(group), std::llround(min_tasks * share), input.conf.partitioning));
  }
  return tasks;
}

}  // namespace spillway
