#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "model/partitioning/adaptive_rules.h"
#include "model/partitioning/limits.h"
#include "model/partitioning/shuffle_keys.h"
#include "model/partitioning/size_distribution.h"
#include "model/partitioning/stage_tasks.h"

namespace spillway {
namespace {

constexpr Bytes kAssumedMapSize = 128_MiB;

/// One read, from what its maps wrote to what its partitions hold.
struct ReadSide {
  OperatorIndex op = 0;
  ShuffleRead read;
  const Shuffle* shuffle = nullptr;
  Produced maps;
  std::int64_t rows = 0;
  std::vector<Slice> partitions;
  std::vector<Bytes> reported;       ///< only where adaptive execution looks
  std::optional<SkewRule> splits;    ///< absent: no partition is split
  std::vector<double> running_rows;  ///< of the maps before each, and of them all; only with `splits`

  [[nodiscard]] bool is_skewed(std::size_t partition) const {
    return splits && reported[partition] > splits->threshold;
  }
};

/// Reads whose partitions meet in the same tasks, as the sides of a join do.
struct ReadGroup {
  std::vector<ReadSide> sides;
  bool adapts = true;                 ///< nothing fixes its tasks, so that adaptive execution may change them
  std::optional<JoinType> skew_join;  ///< of the join of its two reads, if adaptive execution may split it
  Bytes reported;
  std::optional<Bytes> target;  ///< up to which neighbours are merged
};

Produced map_outputs(DatasetIndex dataset, const PartitioningInput& input) {
  const Shuffle& shuffle = input.workload.shuffles[dataset];
  if (shuffle.producer) return input.shuffles[dataset];
  const double row_bytes =
      shuffle.volume.row_bytes.at(input.draws.under(partitioning_draw::kRowBytes).under(dataset).quantile());
  const double growth = scaled(1, shuffle.volume.scaling, input.scale);
  const std::int64_t rows = checked_rows(shuffle.volume.rows * growth, row_bytes);
  const double maps = shuffle.maps > 0 ? std::round(static_cast<double>(shuffle.maps) * growth)
                                       : std::ceil(static_cast<double>(rows) * row_bytes / kAssumedMapSize.real());
  return {equal_parts(rows, checked_count(std::max(maps, 1.0), "map tasks")), row_bytes};
}

ReadSide open_side(OperatorIndex op, const ShuffleRead& read, const PartitioningInput& input) {
  ReadSide side{op, read, &input.workload.shuffles[read.shuffle], map_outputs(read.shuffle, input)};
  if (side.maps.rows.empty()) side.maps.rows.push_back(0);
  checked_rows(std::accumulate(side.maps.rows.begin(), side.maps.rows.end(), 0.0), side.maps.row_bytes);
  side.rows = std::accumulate(side.maps.rows.begin(), side.maps.rows.end(), std::int64_t{0});
  return side;
}

/// The type of `op`, if it is a join whose skewed partitions adaptive execution may split.
std::optional<JoinType> splittable_join(const std::vector<Operator>& operators, const Operator& op, bool forced) {
  const auto direct = [&](OperatorIndex input) {
    return is_any_of<ShuffleRead>(operators[beneath_sort(operators, input)]);
  };
  const auto type_of = [&](const auto* join) {
    const bool splits = join != nullptr && (join->splittable || forced) && std::ranges::all_of(op.inputs, direct);
    return splits ? std::optional{join->type} : std::nullopt;
  };
  return is_any_of<HashJoin>(op) ? type_of(std::get_if<HashJoin>(&op.kind))
                                 : type_of(std::get_if<SortMergeJoin>(&op.kind));
}

/// Each input of a union, or of another operator that renumbers tasks, begins a group.
std::vector<ReadGroup> group_reads(const std::vector<Operator>& operators, const PartitioningInput& input) {
  std::vector<ReadGroup> groups(1);
  for (std::vector<std::pair<OperatorIndex, std::size_t>> open{{operators.size() - 1, 0}}; !open.empty();) {
    const auto [index, group] = open.back();
    open.pop_back();
    const Operator& op = operators[index];
    const OperatorTraits traits = traits_of(op);
    const bool renumbers = traits.tasks != TaskRule::zipped || traits.rows == RowRule::all_inputs;
    if (const auto* read = std::get_if<ShuffleRead>(&op.kind)) {
      groups[group].sides.push_back(open_side(index, *read, input));
    } else if (renumbers || op.inputs.empty()) {
      groups[group].adapts = false;
    } else if (const auto type = splittable_join(operators, op, input.conf.partitioning.force_skew_join)) {
      groups[group].skew_join = type;
    }
    for (auto below = op.inputs.rbegin(); below != op.inputs.rend(); ++below) {
      open.emplace_back(*below, renumbers ? groups.size() : group);
      if (renumbers) groups.emplace_back();
    }
  }
  std::erase_if(groups, [](const ReadGroup& group) { return group.sides.empty(); });
  return groups;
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
  for (auto map = maps.begin(); map != maps.end();) {
    // The tasks that read one map more than the others come first.
    const std::size_t count =
        (maps.size() / wanted) + (wanted > maps.size() || rows.size() < maps.size() % wanted ? 1 : 0);
    const auto next = map + static_cast<std::ptrdiff_t>(count);
    const std::int64_t read = std::accumulate(std::exchange(map, next), next, std::int64_t{0});
    std::ranges::copy(equal_parts(read, std::max<std::size_t>(wanted / maps.size(), 1)), std::back_inserter(rows));
  }
  return rows;
}

/// The side with the most salt, and among equals the largest, is spread. The others are copied to meet it.
void place_sides(std::vector<ReadSide>& sides, const PartitioningInput& input) {
  const auto salt_of = [](const ReadSide& side) { return side.read.by_map ? 1 : std::max(side.shuffle->salt, 1); };
  const auto salted = std::ranges::max_element(sides, {}, [&](const ReadSide& side) {
    return std::pair{salt_of(side), static_cast<double>(side.rows) * side.maps.row_bytes};
  });
  for (ReadSide& side : sides) {
    const int salt = side.read.by_map ? 1 : salt_of(*salted);
    if (&side != &*salted) {
      checked_rows(static_cast<double>(side.rows) * salt, side.maps.row_bytes);
      side.rows *= salt;
    }
    const ShuffleContents contents{*side.shuffle, side.read.shuffle, side.rows, salt, input.scale, input.draws};
    std::int64_t count = side.maps.partitions;
    if (count == 0) count = partition_count(*side.shuffle, input.conf.partitioning, std::ssize(side.maps.rows));
    side.partitions = place_rows(contents, static_cast<std::size_t>(count));
    if (side.read.by_map) side.partitions = parts_of(all_rows(contents), rows_read_locally(side, input));
  }
}

/// Finds the sizes that adaptive execution sees of a group, and by which rule it splits each side.
void report_sizes(ReadGroup& group, const SparkConf& spark) {
  const PartitioningConf& conf = spark.partitioning;
  std::vector<ReadSide>& sides = group.sides;
  const auto asked_by = [&](ShuffleOrigin origin) {
    return std::ranges::all_of(sides, [&](const ReadSide& side) { return side.shuffle->origin == origin; });
  };
  // Splitting would undo a repartition that the job asked for.
  const bool splits_join = conf.skew_join && group.skew_join && sides.size() == 2 && asked_by(ShuffleOrigin::planner);
  for (ReadSide& side : sides) {
    side.reported = reported_by_maps(side, spark);
    group.reported = std::accumulate(side.reported.begin(), side.reported.end(), group.reported);
    Bytes::checked(group.reported.real());
    if (sides.size() == 1 && asked_by(ShuffleOrigin::rebalance)) side.splits = {conf.advisory_size, conf.advisory_size};
    if (splits_join && may_split(*group.skew_join, &side == &sides.front() ? Side::left : Side::right) &&
        std::ranges::max(side.reported) > conf.skew_threshold)
      side.splits = skew_rule(side.reported, conf);
    if (!side.splits) continue;
    side.running_rows = {0};
    for (const std::int64_t rows : side.maps.rows)
      side.running_rows.push_back(side.running_rows.back() + static_cast<double>(rows));
  }
}

std::vector<Slice> pieces_of(const ReadSide& side, std::size_t partition) {
  const Slice& whole = side.partitions[partition];
  if (!side.is_skewed(partition)) return {whole};
  const std::vector<double>& running = side.running_rows;
  const double target_rows = side.splits->target.real() / side.reported[partition].real() * running.back();
  std::vector<double> shares;
  for (const IndexRange& maps : split_by_maps(running, target_rows))
    shares.push_back(running[maps.end] - running[maps.begin]);
  std::vector<Slice> pieces;
  for (const std::int64_t rows : apportion(whole.rows, shares)) pieces.push_back(part_of(whole, rows));
  return pieces;
}

/// Adds the tasks of partitions that are not split.
void add_whole_partitions(const ReadGroup& group, IndexRange range, Bytes min_size, ShuffleTasks& tasks) {
  const std::size_t count = range.end - range.begin;
  std::vector<IndexRange> runs;
  if (group.target) {
    std::vector<Bytes> sizes(count);
    for (const ReadSide& side : group.sides) {
      for (std::size_t i = 0; i < count; ++i) sizes[i] += side.reported[range.begin + i];
    }
    runs = coalesce_partitions(sizes, *group.target, min_size);
    if (group.reported == 0_B) runs.push_back({0, count});
  }
  for (const ReadSide& side : group.sides) {
    const auto partitions = std::span{side.partitions}.subspan(range.begin, count);
    std::vector<Slice>& slices = tasks[side.op];
    if (!group.target) slices.insert(slices.end(), partitions.begin(), partitions.end());
    for (const IndexRange& run : runs) slices.push_back(merged(partitions.subspan(run.begin, run.end - run.begin)));
  }
}

/// In a join, every piece of one side of a split partition meets every piece of the other.
void add_adapted_tasks(const ReadGroup& group, Bytes min_size, ShuffleTasks& tasks) {
  const ReadSide& left = group.sides.front();
  const ReadSide& right = group.sides.back();
  const bool joins = &left != &right;
  std::size_t done = 0;
  for (std::size_t partition = 0; partition < left.partitions.size(); ++partition) {
    if (!left.is_skewed(partition) && !right.is_skewed(partition)) continue;
    const std::vector<Slice> pieces = pieces_of(left, partition);
    const std::vector<Slice> others = joins ? pieces_of(right, partition) : std::vector<Slice>(1);
    if (pieces.size() * others.size() == 1) continue;
    add_whole_partitions(group, {done, partition}, min_size, tasks);
    checked_count(static_cast<double>(tasks[left.op].size() + (pieces.size() * others.size())), "tasks");
    for (const Slice& piece : pieces) {
      std::fill_n(std::back_inserter(tasks[left.op]), others.size(), piece);
      if (joins) std::ranges::copy(others, std::back_inserter(tasks[right.op]));
    }
    done = partition + 1;
  }
  add_whole_partitions(group, {done, left.partitions.size()}, min_size, tasks);
}

}  // namespace

ShuffleTasks plan_shuffle_reads(const std::vector<Operator>& operators, const PartitioningInput& input) {
  const PartitioningConf& conf = input.conf.partitioning;
  const bool fixed_by_cache = !conf.changes_cached_partitioning && std::ranges::any_of(operators, [&](const auto& op) {
    return is_any_of<CacheStore>(op) && input.workload.caches[std::get<CacheStore>(op.kind).cache].columnar;
  });
  std::vector<ReadGroup> groups = group_reads(operators, input);
  double reported = 0;
  double partitions = 0;
  for (ReadGroup& group : groups) {
    place_sides(group.sides, input);
    const std::size_t count = group.sides.front().partitions.size();
    checked_count(partitions += static_cast<double>(count), "shuffle partitions");
    const auto may_change = [&](const ReadSide& side) {
      return side.shuffle->api == ShuffleApi::sql && !side.shuffle->partitions && !side.read.by_map &&
             side.shuffle->partitioning != Partitioning::single && side.partitions.size() == count;
    };
    group.adapts = group.adapts && conf.adaptive && !fixed_by_cache && std::ranges::all_of(group.sides, may_change);
    if (group.adapts) report_sizes(group, input.conf);
    reported += group.reported.real();
  }

  ShuffleTasks tasks(operators.size());
  const auto min_tasks = static_cast<double>(min_coalesced_tasks(conf, input.total_cores));
  for (ReadGroup& group : groups) {
    if (!group.adapts) {
      for (ReadSide& side : group.sides) tasks[side.op] = std::move(side.partitions);
      continue;
    }
    // The branches of a union share the parallelism by their bytes.
    const double share = reported > 0 ? group.reported.real() / reported : 0;
    if (conf.coalesce) group.target = coalescing_target(group.reported, std::llround(min_tasks * share), conf);
    add_adapted_tasks(group, conf.min_partition_size, tasks);
  }
  return tasks;
}

}  // namespace spillway
