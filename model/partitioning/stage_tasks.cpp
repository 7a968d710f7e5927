#include "model/partitioning/stage_tasks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/partitioning/limits.h"
#include "model/partitioning/shuffle_keys.h"
#include "model/partitioning/size_distribution.h"

namespace spillway {
namespace {

std::vector<Slice> divide_volume(const Volume& volume, std::span<const double> weights, double scale) {
  const double rows = scaled(volume.rows, volume.scaling, scale);
  return parts_of({}, apportion(checked_rows(rows, volume.row_bytes.high), weights));
}

std::vector<double> file_task_weights(const FileRead& read, const PartitioningInput& input, const sim::Draws& draws) {
  const std::vector<Bytes> tasks = split_scan(read, input.scale, input.conf.partitioning, input.total_cores);
  if (tasks.empty()) return {1};
  std::vector<double> weights(tasks.size());
  std::ranges::transform(tasks, weights.begin(), &Bytes::real);
  if (!read.known_sizes || (read.known_sizes->count != 0 && read.known_sizes->count != std::ssize(tasks)))
    return weights;
  std::vector<double> known = draw_sizes(read.known_sizes->sizes, tasks.size(), draws);
  const double growth = scaled(1, read.volume.scaling, input.scale);
  if (read.known_sizes->count == 0 || read.count > 1 || growth <= 1) return known;
  // A task reads whole row groups. They do not grow with their file, so they make larger tasks less uneven.
  const double to_rows = std::reduce(known.begin(), known.end()) / std::reduce(weights.begin(), weights.end());
  for (std::size_t task = 0; task < known.size(); ++task)
    known[task] = std::lerp(weights[task] * to_rows, known[task], 1 / growth);
  return known;
}

/// The tasks of a leaf that is not a shuffle. There is always one, so that an empty stage still runs.
std::vector<Slice> source_slices(const OperatorKind& kind, const PartitioningInput& input, const sim::Draws& draws) {
  if (const auto* files = std::get_if<FileRead>(&kind)) {
    return divide_volume(files->volume, file_task_weights(*files, input, draws), input.scale);
  }
  if (const auto* source = std::get_if<PartitionRead>(&kind)) {
    const std::size_t count = checked_count(std::max(1.0, static_cast<double>(source->count)), "tasks");
    return divide_volume(source->volume, draw_sizes(source->sizes, count, draws), input.scale);
  }
  if (const auto* read = std::get_if<CacheRead>(&kind); read != nullptr && !input.caches[read->cache].rows.empty()) {
    return parts_of({}, input.caches[read->cache].rows);
  }
  return {Slice{.partitions = 1}};
}

/// A read's slices, for the tasks from `first` on. The other tasks belong to other branches of a union.
struct Column {
  OperatorIndex read = 0;
  std::size_t first = 0;
  std::vector<Slice> slices;
};

/// The tasks of one operator: what each gets from each read beneath it.
struct TaskTable {
  std::size_t count = 0;
  std::vector<Column> columns;

  [[nodiscard]] double rows() const {
    double total = 0;
    for (const Column& column : columns) total += static_cast<double>(merged(column.slices).rows);
    return total;
  }
};

void check_slices(std::size_t tasks, std::size_t reads) {
  constexpr double kMaxStageSlices = 3e7;  // every task has a slice for every read, and these take a gigabyte
  checked_count(static_cast<double>(tasks) * static_cast<double>(reads), "pairs of a task and a read", kMaxStageSlices);
}

/// Gives each of `count` tasks an equal share of every read.
void spread_over(std::size_t count, TaskTable& table) {
  check_slices(count, table.columns.size());
  for (Column& column : table.columns) {
    const Slice whole = merged(column.slices);
    column = {column.read, 0, parts_of({}, equal_parts(whole.rows, count))};
    for (std::size_t task = 0; task < count; ++task) {
      Slice& slice = column.slices[task];
      const std::size_t source = task * static_cast<std::size_t>(whole.partitions) / count;
      slice.partition = whole.partition + static_cast<std::int32_t>(source);
      if (slice.rows == 0) continue;
      slice.largest_key_rows = std::min(slice.rows, whole.largest_key_rows);
      slice.keys = std::max(1.0, slice.keys * (whole.keys / static_cast<double>(whole.rows)));
    }
  }
  table.count = count;
}

/// Repeats the slices of both, so that there is a task for each pair of theirs.
void multiply(TaskTable& left, TaskTable& right) {
  const std::size_t count = checked_count(static_cast<double>(left.count) * static_cast<double>(right.count), "tasks");
  check_slices(count, left.columns.size() + right.columns.size());
  for (Column& column : left.columns) {
    std::vector<Slice> slices;
    for (const Slice& slice : column.slices) slices.insert(slices.end(), right.count, slice);
    column = {column.read, column.first * right.count, std::move(slices)};
  }
  for (Column& column : right.columns) {
    std::vector<Slice> slices(count);
    for (std::size_t first = column.first; first < count; first += right.count)
      std::ranges::copy(column.slices, std::span{slices}.subspan(first).begin());
    column = {column.read, 0, std::move(slices)};
  }
  left.count = count;
}

/// Merges neighbours into `count` tasks, as Spark's DefaultPartitionCoalescer does without locality.
void coalesce_to(std::size_t count, TaskTable& table) {
  const auto start_of = [&](std::size_t task) { return task * table.count / count; };
  for (Column& column : table.columns) {
    const std::size_t end = column.first + column.slices.size();
    Column fewer{column.read, (((column.first + 1) * count) - 1) / table.count};
    for (std::size_t task = fewer.first; start_of(task) < end; ++task) {
      const std::size_t from = std::max(start_of(task), column.first);
      const std::size_t to = std::min(start_of(task + 1), end);
      fewer.slices.push_back(merged(std::span{column.slices}.subspan(from - column.first, to - from)));
    }
    column = std::move(fewer);
  }
  table.count = count;
}

TaskTable combine_inputs(const Operator& op, std::vector<TaskTable>& tables) {
  TaskTable table = std::move(tables[op.inputs.front()]);
  const TaskRule rule = traits_of(op).tasks;
  for (const OperatorIndex input : std::span{op.inputs}.subspan(1)) {
    TaskTable& other = tables[input];
    if (rule == TaskRule::concatenated) {
      for (Column& column : other.columns) column.first += table.count;
      table.count = checked_count(static_cast<double>(table.count + other.count), "tasks");
    } else if (rule == TaskRule::product) {
      multiply(table, other);
    } else if (table.count != other.count) {
      // The side with fewer rows is spread over the tasks of the other.
      const bool fewer = std::pair{table.rows(), table.count} < std::pair{other.rows(), other.count};
      fewer ? spread_over(other.count, table) : spread_over(table.count, other);
    }
    for (Column& column : std::exchange(other.columns, {})) table.columns.push_back(std::move(column));
  }
  const auto* coalesce = std::get_if<Coalesce>(&op.kind);
  if (coalesce != nullptr && std::cmp_less(coalesce->partitions, table.count))
    coalesce_to(static_cast<std::size_t>(std::max<std::int64_t>(coalesce->partitions, 1)), table);
  return table;
}

}  // namespace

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

std::int64_t initial_partition_count(const PartitioningConf& conf) {
  return conf.adaptive && conf.coalesce ? conf.initial_partitions.value_or(conf.shuffle_partitions)
                                        : conf.shuffle_partitions;
}

std::int64_t partition_count(const Shuffle& shuffle, const PartitioningConf& conf, std::int64_t maps) {
  if (shuffle.partitioning == Partitioning::single) return 1;
  std::int64_t count =
      shuffle.api == ShuffleApi::sql ? initial_partition_count(conf) : conf.default_parallelism.value_or(maps);
  count = std::max<std::int64_t>(shuffle.partitions.value_or(count), 1);
  return static_cast<std::int64_t>(checked_count(static_cast<double>(count), "shuffle partitions"));
}

StageTasks plan_tasks(StageIndex stage, const PartitioningInput& input) {
  const std::vector<Operator>& operators = input.workload.stages[stage].operators;
  if (operators.empty()) return {};
  ShuffleTasks shuffled = plan_shuffle_reads(operators, input);
  const sim::Draws draws = input.draws.under(partitioning_draw::kReadSizes).under(stage);
  std::vector<TaskTable> tables;
  double source_tasks = 0;
  for (OperatorIndex index = 0; index < operators.size(); ++index) {
    const Operator& op = operators[index];
    if (!op.inputs.empty()) {
      tables.push_back(combine_inputs(op, tables));
      continue;
    }
    std::vector<Slice>& slices = shuffled[index];
    if (!is_any_of<ShuffleRead>(op)) {
      slices = source_slices(op.kind, input, draws.under(index));
      checked_count(source_tasks += static_cast<double>(slices.size()), "tasks");
    }
    tables.push_back({slices.size()});
    tables.back().columns.push_back({index, 0, std::move(slices)});
  }

  auto& [count, columns] = tables.back();
  if (columns.size() == 1) return {{columns[0].read}, std::move(columns[0].slices)};
  check_slices(count, columns.size());
  std::ranges::sort(columns, {}, &Column::read);
  StageTasks tasks{{}, std::vector<Slice>(count * columns.size())};
  for (const Column& column : columns) {
    for (std::size_t i = 0; i < column.slices.size(); ++i)
      tasks.slices[((column.first + i) * columns.size()) + tasks.reads.size()] = column.slices[i];
    tasks.reads.push_back(column.read);
  }
  return tasks;
}

}  // namespace spillway
