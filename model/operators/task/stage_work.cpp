#include "model/operators/task/stage_work.h"

#include <algorithm>
#include <cmath>

#include "model/memory/measured.h"
#include "model/operators/constants.h"
#include "model/operators/task/datasets.h"
#include "model/partitioning/limits.h"
#include "model/partitioning/size_distribution.h"

namespace spillway {
namespace {

enum DrawName : std::uint64_t { kSizeDraw, kKeysDraw, kCompressionDraw, kEmitWeightDraw, kLaunchDraw, kDriftDraw };

/// Every key gains or loses rows in the same proportion.
void resize(Rows& rows, double count) {
  if (count == rows.flow().rows) return;
  const double largest = static_cast<double>(rows.largest_key) * count / std::max(rows.flow().rows, 1.0);
  rows.count = checked_rows(count);
  rows.largest_key = std::min(std::max<std::int64_t>(checked_rows(largest), 1), rows.count);
  rows.keys = std::min(rows.keys, rows.flow().rows);
}

/// A few tasks can keep step by chance, so their spread says little of the next run's. That of many tasks stands.
double drift_of(std::size_t tasks, double quantile) {
  return Estimate{measured::kLeastDrift, measured::kMostDrift}.at(quantile) *
         std::sqrt(measured::kTasksOfDrift / std::max(static_cast<double>(tasks), measured::kTasksOfDrift));
}

}  // namespace

StageWork::StageWork(const StageProgram& stage_program, StageTasks planned, const Datasets& datasets,
                     sim::Draws stage_draws)
    : program{stage_program},
      tasks{std::move(planned)},
      draws{stage_draws},
      datasets_{datasets},
      emit_weight_{measured::kEmitWeight.at(draws.under(kEmitWeightDraw).quantile())},
      launch_share_{measured::kLaunchShare.at(draws.under(kLaunchDraw).quantile())},
      drift_{drift_of(tasks.count(), draws.under(kDriftDraw).quantile())} {
  for (OperatorIndex op = 0; op <= program.writer(); ++op) {
    const auto draw = [&](DrawName name) { return draws.under(name).under(op).quantile(); };
    quantiles.push_back({draw(kSizeDraw), draw(kKeysDraw), draw(kCompressionDraw)});
  }
  for (const OperatorIndex read : tasks.reads) read_row_bytes_.push_back(source_row_bytes(read));
  total_up();
  measure_reads();
}

double StageWork::source_row_bytes(OperatorIndex read) const {
  const Operator& op = program.operators[read];
  const double quantile = quantiles[read].size;
  if (op.row_bytes) return op.row_bytes->at(quantile);
  if (const auto* files = std::get_if<FileRead>(&op.kind)) return files->volume.row_bytes.at(quantile);
  if (const auto* parts = std::get_if<PartitionRead>(&op.kind)) return parts->volume.row_bytes.at(quantile);
  if (const auto* cache = std::get_if<CacheRead>(&op.kind)) return datasets_.cached_rows[cache->cache].row_bytes;
  const DatasetIndex index = std::get<ShuffleRead>(op.kind).shuffle;
  const Shuffle& shuffle = datasets_.workload.shuffles[index];
  return shuffle.producer ? datasets_.shuffles[index].row_bytes : shuffle.volume.row_bytes.at(quantile);
}

// An aggregation shares its keys among tasks by their rows, so it needs the stage's total. A mean task gives it.
void StageWork::total_up() {
  const std::size_t count = program.operators.size();
  std::vector<double> active_tasks(count);
  total_rows_.assign(count, 0);
  for (std::size_t task = 0, last = tasks.count(); task < last; ++task) {
    for (std::size_t read = 0; read < tasks.reads.size(); ++read) {
      const Slice& slice = tasks.of(task)[read];
      total_rows_[tasks.reads[read]] += static_cast<double>(slice.rows);
      active_tasks[tasks.reads[read]] += slice.partitions > 0 ? 1 : 0;
    }
  }
  for (OperatorIndex op = 0; op < count; ++op) {
    const PlannedOperator& spec = program.operators[op];
    if (spec.inputs.empty()) continue;
    for (const OperatorIndex input : spec.inputs) {
      if (input == spec.leading_input || spec.traits.tasks == TaskRule::concatenated) {
        active_tasks[op] += active_tasks[input];
      }
    }
    const double active = active_tasks[op];
    if (active == 0) continue;
    const Flow in = combined_inputs(spec, spec.traits.rows, spec.leading_input,
                                    [&](OperatorIndex input) { return Flow{total_rows_[input] / active}; });
    OutputTerms terms{.rows = in.rows * spec.rows_per_input_row.value_or(1)};
    if (spec.keys) {
      const Rows mean{.count = checked_rows(in.rows), .keys = in.rows};
      terms.rows = spec.spread == KeySpread::scattered ? key_curve(op, mean).distinct(mean.flow().rows)
                                                       : std::min(count_of_keys(op) / active, in.rows);
    }
    total_rows_[op] = active * output_of(spec, spec.traits, in, terms).rows;
  }
}

void StageWork::measure_reads() {
  read_.resize(tasks.count());
  double largest = 0;
  std::vector<Rows> used;
  for (std::size_t task = 0; task < read_.size(); ++task) {
    if (program.stops_early) rows_of(task, used);
    const auto slices = tasks.of(task);
    double rows = 0;
    double bytes = 0;
    for (std::size_t read = 0; read < slices.size(); ++read) {
      const auto count = static_cast<double>(used.empty() ? slices[read].rows : used[tasks.reads[read]].count);
      rows += count;
      bytes += count * read_row_bytes_[read];
    }
    read_[task] = {rows, rows > 0 ? bytes / rows : 0};
    mean_bytes_read += bytes_read(task) / static_cast<double>(read_.size());
    largest = std::max(largest, bytes_read(task));
  }
  // When a smaller task ends, and so which others meet, is less certain.
  if (largest > measured::kUnequalTask * mean_bytes_read) drift_ *= measured::kDriftOfUnequalTasks;
}

const ExecutorMemory* StageWork::home_of(std::size_t task) const {
  for (std::size_t read = 0; read < tasks.reads.size() && !datasets_.caches.empty(); ++read) {
    const auto* cached = program.as<CacheRead>(tasks.reads[read]);
    const Slice& slice = tasks.of(task)[read];
    if (cached != nullptr && slice.partitions > 0) return datasets_.holder_of(cached->cache, slice.partition);
  }
  return nullptr;
}

double StageWork::count_of_keys(OperatorIndex aggregate) const {
  const KeyCount& keys = *program.operators[aggregate].keys;
  const bool flips = datasets_.takes_other_growth && grouping_of(program.operators[aggregate])->key_growth.assumed;
  const bool grows = (keys.scaling == Scaling::with_rows) != flips;
  return keys.count.at(quantiles[aggregate].keys) * (grows ? datasets_.scale : 1);
}

KeyCurve StageWork::key_curve(OperatorIndex aggregate, const Rows& in) const {
  const PlannedOperator& spec = program.operators[aggregate];
  const double rows = in.flow().rows;
  const bool own_keys = grouping_of(spec)->keys.has_value();
  const bool scattered = spec.spread == KeySpread::scattered;
  if (key_bytes_of(spec) == 0) return {KeySpread::partitioned, rows, 1};
  if (!own_keys && spec.rows_per_input_row) {
    const double groups = rows * *spec.rows_per_input_row;
    return {spec.spread, rows, scattered ? keys_behind(rows, groups) : groups};
  }
  if (!spec.keys || (!own_keys && !scattered)) {
    return {scattered ? KeySpread::partitioned : spec.spread, rows, in.keys};
  }
  const double keys = count_of_keys(aggregate);
  const double share = rows / std::max(total_rows_[spec.leading_input], 1.0);
  if (const auto growth = grouping_of(spec)->growth; growth && scattered) {
    // Half a scan's task is like a task of half the size, so the law among tasks most likely holds within one. A
    // shuffle cuts rows by their hash, which says nothing of their order, so there the rows of a key may as well lie
    // together.
    const bool shuffled = std::ranges::any_of(tasks.reads, [&](auto read) { return program.as<ShuffleRead>(read); });
    const double drawn = measured::kSpreadOfKeyOrder * (quantiles[aggregate].keys - 0.5);
    const double together = std::clamp((shuffled ? 0.5 : 0) + drawn, measured::kEarliestKeys, 1.0);
    const auto met = [&](double part) { return keys_in_share(part * share, rows / share, keys, *growth); };
    const double power = rows > 0 ? std::log2(met(1) / met(0.5)) : 1;
    return KeyCurve::growing(rows, met(1), std::max(std::lerp(power, 1, together), power / 2));
  }
  // Partial lists differ in size, so a task's share of the data says nothing of its share of the keys.
  if (spec.merges && spec.spread == KeySpread::partitioned && is_any_of<ObjectAggregate>(spec))
    return {spec.spread, rows, std::min(in.keys, keys)};
  return {spec.spread, rows, scattered ? keys : keys * share};
}

Rows StageWork::out_of(OperatorIndex op, std::span<const Rows> rows) const {
  const PlannedOperator& spec = program.operators[op];
  const Flow in = combined_inputs(spec, spec.traits.rows, spec.leading_input,
                                  [&](OperatorIndex input) { return rows[input].flow(); });
  Rows out = rows[spec.leading_input];
  for (const OperatorIndex input : spec.inputs) {
    if (spec.traits.rows != RowRule::all_inputs || input == spec.leading_input) continue;
    out.count += rows[input].count;
    out.largest_key = std::max(out.largest_key, rows[input].largest_key);
    out.keys += rows[input].keys;
    out.active = out.active || rows[input].active;
  }
  if (!out.active) return out;

  const bool groups = spec.traits.rows == RowRule::groups;
  OutputTerms terms{.quantile = quantiles[op].size};
  if (groups) {
    const double keys = key_bytes_of(spec) == 0 ? 1 : key_curve(op, out).distinct(in.rows);
    terms.rows = in.rows > 0 ? std::max(std::round(keys), 1.0) : 0;
  } else if (spec.rows_per_input_row) {
    terms.rows = in.rows * *spec.rows_per_input_row;
  }
  if (const auto* join = std::get_if<BroadcastJoin>(&spec.kind)) {
    terms.broadcast_row_bytes = datasets_.broadcasts[join->broadcast].row_bytes;
  }
  const Flow flow = output_of(spec, spec.traits, in, terms);
  // Grouped by more than the shuffle's key, its commonest key keeps many rows; grouped by that key, it has one.
  if (groups && flow.rows <= 2 * out.keys) out.largest_key = 1;
  out.row_bytes = flow.row_bytes;
  resize(out, flow.rows);
  return out;
}

// What an operator blocks on has been read in full, whatever its readers go on to take.
void StageWork::drop_unread(std::span<Rows> rows) const {
  std::vector<double> taken(rows.size(), 1);
  for (OperatorIndex op = rows.size(); op-- > 0;) {
    const PlannedOperator& spec = program.operators[op];
    if (spec.traits.blocks && spec.inputs.size() == 1) continue;
    if (taken[op] < 1) resize(rows[op], rows[op].flow().rows * taken[op]);
    for (const OperatorIndex input : spec.inputs) {
      if (input == blocked_input(spec, spec.traits)) continue;
      const bool stops = spec.traits.stops_reading && rows[input].count > 0;
      taken[input] = stops ? rows[op].flow().rows / rows[input].flow().rows : taken[op];
    }
  }
}

// Only a shuffle's partition is known to be empty. The rows of any other operator are a mean, rounded.
void StageWork::skip_unmatched_partition(OperatorIndex join, std::span<Rows> rows) const {
  const auto& operators = program.operators;
  const std::vector<OperatorIndex>& inputs = operators[join].inputs;
  const OperatorIndex first = first_input(operators[join], operators[join].traits);
  if (rows[first].count > 0) return;
  const OperatorIndex read = beneath_sort(program.stage->operators, first);
  if (!is_any_of<ShuffleRead>(operators[read]) || total_rows_[read] == 0) return;
  for (std::vector<OperatorIndex> unread{first == inputs.back() ? inputs.front() : inputs.back()}; !unread.empty();) {
    const OperatorIndex op = unread.back();
    unread.pop_back();
    resize(rows[op], 0);
    unread.insert(unread.end(), operators[op].inputs.begin(), operators[op].inputs.end());
  }
}

bool StageWork::alike(std::size_t task, std::size_t other) const {
  return std::ranges::equal(tasks.of(task), tasks.of(other), [](const Slice& a, const Slice& b) {
    return a.rows == b.rows && a.largest_key_rows == b.largest_key_rows && a.keys == b.keys &&
           a.partitions == b.partitions;
  });
}

void StageWork::rows_of(std::size_t task, std::vector<Rows>& rows) const {
  rows.resize(program.operators.size());
  const auto slices = tasks.of(task);
  for (std::size_t read = 0; read < slices.size(); ++read) {
    const Slice& slice = slices[read];
    rows[tasks.reads[read]] = {slice.rows, read_row_bytes_[read], slice.largest_key_rows, slice.keys,
                               slice.partitions > 0};
  }
  for (OperatorIndex op = 0; op < rows.size(); ++op) {
    if (program.operators[op].inputs.empty()) continue;
    if (program.operators[op].traits.ends_if_first_is_empty) skip_unmatched_partition(op, rows);
    rows[op] = out_of(op, rows);
  }
  if (program.stops_early) drop_unread(rows);
}

double StageWork::default_seconds(Role role, std::span<const Rows> rows) const {
  const auto seconds = [](Rate rate, const Rows& of) {
    return ((rate.per_row * of.flow().rows) + (rate.per_byte * of.bytes())) * 1e-9;
  };
  if (role.phase == Phase::open) return 0;
  if (role.op == program.writer()) return seconds(measured::kWriteRates.at(program.stage->write.index()), rows.back());
  const PlannedOperator& op = program.operators[role.op];
  if (role.phase == Phase::consume) return seconds(op.traits.speed.consume, rows[*blocked_input(op, op.traits)]);
  return seconds(op.traits.speed.emit, rows[role.op]) * (op.inputs.empty() ? 1 : emit_weight_);
}

double StageWork::launch_seconds(bool warm_up) const {
  const auto& time = program.stage->time;
  const double fixed = time ? time->fixed_seconds + (warm_up ? time->warm_up_seconds : 0) : 0;
  return std::max(fixed, measured::kDefaultFixedSeconds) * launch_share_;
}

/// For the shuffle blocks that a task fetches, one from each map task with a row for it, and those that it writes to a
/// SQL shuffle. A shuffle that names no map tasks has none to fetch.
double StageWork::block_seconds(std::size_t task) const {
  std::int64_t blocks = 0;
  for (std::size_t read = 0; read < tasks.reads.size(); ++read) {
    const auto* fetch = program.as<ShuffleRead>(tasks.reads[read]);
    if (fetch == nullptr || fetch->by_map) continue;
    const std::int64_t maps = std::ssize(datasets_.shuffles[fetch->shuffle].rows);
    blocks += std::min(std::max(maps, datasets_.workload.shuffles[fetch->shuffle].maps), tasks.of(task)[read].rows);
  }
  double written = 0;
  if (program.shuffle && datasets_.workload.shuffles[*program.shuffle].api == ShuffleApi::sql) {
    written = std::min(static_cast<double>(datasets_.shuffles[*program.shuffle].partitions),
                       total_rows_.back() / static_cast<double>(task_count()));
  }
  return (static_cast<double>(blocks) * measured::kSecondsToFetchBlock) + (written * measured::kSecondsToWriteBlock);
}

double StageWork::task_seconds(std::size_t task, double by_default, bool warm_up, sim::Random random) const {
  const auto& time = program.stage->time;
  double seconds = measured::kDefaultFixedSeconds + by_default;
  if (time) {
    const double bytes = bytes_read(task);
    const double relative_size = mean_bytes_read > 0 ? bytes / mean_bytes_read : 1;
    seconds = time->fixed_seconds + (time->mean_seconds * relative_size) +
              (time->seconds_per_million_rows * read_[task].rows / 1e6) +
              (time->seconds_per_gib * bytes / (1_GiB).real()) + (warm_up ? time->warm_up_seconds : 0);
  }
  seconds += block_seconds(task);
  const double spread = time ? time->spread : measured::kDefaultSpread;
  const double sigma = spread > 0 ? std::sqrt((spread * spread) + (drift_ * drift_)) : measured::kLeastSpread;
  return seconds * std::exp((sigma * quick_normal_quantile(random.uniform())) - (sigma * sigma / 2));
}

}  // namespace spillway
