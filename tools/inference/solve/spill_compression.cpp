#include <algorithm>
#include <cmath>

#include "model/operators/key_curve.h"
#include "model/workload/row_width.h"
#include "tools/inference/solve/fits.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

/// What an operator writes to its spill files.
struct Spilled {
  Site site;  ///< whose output they are
  Row columns;
  Row keys;
  double width = 0;
  double header = 12;  ///< a record's length and prefix, and for an aggregation its key's length
  bool has_prefix = true;
  bool unique = false;            ///< no two records have the same keys
  bool will_be_shuffled = false;  ///< by those keys, where a broadcast join becomes a merge join
};

/// The grouping id that an Expand gives each of its projections.
bool names_projection(const Column& column) {
  return column.origin == Column::Origin::stacked && std::ranges::all_of(column.sources, [](const ColumnRef& source) {
           return source && source->origin == Column::Origin::constant;
         });
}

double present_share(const Column& column) {
  if (column.origin != Column::Origin::stacked) return 1;
  return 1 - (number(std::ranges::count(column.sources, nullptr)) / number(std::ssize(column.sources)));
}

/// Sizes each operator's spill files: by how its rows compress in a shuffle, and by what sorting them saves.
struct SpillFiles {
  Solving& job;
  ColumnSizes& compressed;
  const Observations& run = job.run;
  const KeyCounts& counts = job.counts;

  [[nodiscard]] bool is_text(const ColumnRef& column) const {
    return column->type.kind >= sparkplan::DataType::Kind::string ||
           job.widths.mean_of({column}) >= assumed::kWiderThanANumber;
  }

  /// How the rows compress before they are sorted: by a large shuffle of the same columns in their stage, and
  /// otherwise by the columns.
  [[nodiscard]] Normal unsorted_bytes(const Spilled& spilled) const {
    const ObservedStage& stage = run.stages[spilled.site.stage];
    const LinearForm sum = compressed.sum_of(spilled.columns);
    for (const ObservedOperator& op : stage.operators) {
      const auto index = op.as<ShuffleRead>()   ? op.as<ShuffleRead>()->shuffle
                         : op.as<StageOutput>() ? stage.shuffle
                                                : std::nullopt;
      if (!index) continue;
      const ObservedShuffle& shuffle = run.shuffles[*index];
      const Row* shuffled = run.at(shuffle.written_at).columns;
      if (shuffled == nullptr || compressed.sum_of(*shuffled).weights != sum.weights) continue;
      const auto bytes = streamed_row_bytes(run, shuffle, spilled.width);
      if (bytes && bytes->deviation < assumed::kSpillFileError * bytes->mean) return *bytes;
    }
    const Normal bytes = compressed.value_of(sum);
    return {bytes.mean, std::hypot(bytes.deviation, assumed::kSpillFileError * bytes.mean)};
  }

  /// For each key, the distinct values of it and those before it. Where nothing counts them, a key takes most of the
  /// values that are left to it and the keys after it, and a text fewer than a number.
  [[nodiscard]] std::vector<double> prefix_values(const Row& keys, double rows) const {
    std::vector<double> values(keys.size() + 1, rows);
    for (std::size_t key = keys.size(); key-- > 0;)
      values[key] = std::min(counts.counted(std::span{keys}.first(key + 1), rows).value_or(rows), values[key + 1]);
    values.pop_back();
    double before = 1;
    for (std::size_t place = 0; place < keys.size(); before = values[place++]) {
      const ColumnRef& key = keys[place];
      if (counts.counted(std::span{keys}.first(place + 1), rows)) continue;
      double own = std::min(counts.counted({&key, 1}, rows).value_or(HUGE_VAL), key->most_values);
      const bool leads = place == 0 || (is_text(key) && place + 1 < keys.size());
      if (std::isinf(own) && leads && key->origin != Column::Origin::hashed) {
        const double power = is_text(key) ? assumed::kValuesOfTextKey : assumed::kValuesOfNumberKey;
        own = counts.rows_referred_to(key).value_or(std::pow(values[place] / before, power));
      }
      values[place] = std::clamp(before * own, 1.0, values[place]);
    }
    return values;
  }

  /// The share of the rows with given values of these keys that one file has. A task has all such rows if they were
  /// shuffled by some of the keys, or by range.
  [[nodiscard]] double share_in_a_file(const Spilled& spilled, std::span<const ColumnRef> keys) const {
    const Site site = spilled.site;
    if (spilled.will_be_shuffled && keys.size() >= spilled.keys.size()) return assumed::kShareOfTaskInAFile;
    const ObservedOperator* leaf = &run.at(site);
    while (!leaf->inputs.empty()) leaf = &run.stages[site.stage].input_of(*leaf);
    const auto* read = leaf->as<ShuffleRead>();
    const sparkplan::Exchange* exchange =
        read != nullptr && !read->by_map ? run.shuffles[read->shuffle].exchange : nullptr;
    const auto is_key = [&](const ColumnRef& by) {
      return std::ranges::count(keys, by->identity, &Column::identity) > 0;
    };
    const bool together = exchange != nullptr && !exchange->keys.empty() &&
                          (exchange->partitioning == Partitioning::range ? is_key(exchange->keys.front())
                                                                         : std::ranges::all_of(exchange->keys, is_key));
    return assumed::kShareOfTaskInAFile / (together ? 1 : number(run.at(site).tasks->size()));
  }

  [[nodiscard]] double sorted_bytes(const Spilled& spilled, double unsorted) const {
    const double rows = std::max(run.at(spilled.site).rows.total, 1.0);
    // A grouping id follows from the nulls before it, so it costs nothing once they are in order.
    Row keys = spilled.keys;
    std::erase_if(keys, [](const ColumnRef& key) { return key->most_values <= 1; });
    const bool has_id = keys.size() > 1 && names_projection(*keys.back());
    if (has_id) keys.pop_back();
    const std::vector<double> values = prefix_values(keys, rows);
    std::vector<SortKey> sorted;
    Row others = spilled.columns;
    const auto take = [&](const ColumnRef& key) {
      const auto found = std::ranges::find(others, values_behind(key)->identity,
                                           [](const ColumnRef& each) { return values_behind(each)->identity; });
      return found != others.end() && (others.erase(found), true);
    };
    double of_keys = has_id && take(spilled.keys.back()) ? assumed::kRepeatedValueBytes : 0;
    for (std::size_t place = 0; place < keys.size(); ++place) {
      const ColumnRef& key = keys[place];
      const double in_file = rows * share_in_a_file(spilled, std::span{keys}.first(place + 1));
      const double own = std::min({counts.counted({&key, 1}, rows).value_or(rows), key->most_values, values[place]});
      // The fewer values a key has, the more often lz4 has just seen them.
      const double bytes =
          std::max(compressed.mean_of({key}), names_projection(*key) ? assumed::kRepeatedValueBytes : 0);
      const double repeated = std::min(bytes, assumed::kRepeatedValueBytes);
      sorted.push_back({std::lerp(repeated, bytes, own / (own + assumed::kValuesSeenLately)),
                        KeyCurve{KeySpread::partitioned, rows, values[place]}.distinct(in_file) / in_file, is_text(key),
                        present_share(*key), take(key)});
      if (sorted.back().in_record) of_keys += sorted.back().bytes;
    }
    if (spilled.unique && !keys.empty()) sorted.back().new_values = 1;

    // A number that takes less than a new value does comes in runs. A shuffle keeps only those of its key, so the
    // other columns get their due first.
    const double to_logged = unsorted / std::max(of_keys + compressed.mean_of(others), 1e-9);
    double bytes = 0;
    for (const ColumnRef& column : others) {
      const bool varies = !is_text(column) && column->origin != Column::Origin::counted && column->most_values > 1;
      bytes += std::max(to_logged * compressed.mean_of({column}),
                        varies ? assumed::kNewValueBytes * present_share(*column) : 0);
    }
    bytes = std::min(bytes, unsorted);
    for (SortKey& key : sorted) {
      if (key.in_record) key.bytes *= (unsorted - bytes) / std::max(of_keys, 1e-9);
    }
    bytes += sorted_key_bytes(sorted, rows * share_in_a_file(spilled, {}), spilled.has_prefix);
    // Records that repeat whole are copied together, and pay only a part of that.
    return bytes + (assumed::kBytesOfLongerRecord * std::clamp(bytes / assumed::kNewValueBytes, 0.15, 1.0));
  }

  /// An aggregation that spills gives its groups sorted, so the shuffle above it compresses more like its files.
  void solve_shuffled_groups(Site site, double sorted_share) const {
    const ObservedStage& stage = run.stages[site.stage];
    const ObservedOperator* last = &stage.holder_beneath(stage.operators.back());
    const double share = std::max(assumed::kShuffleOverSpillFile * sorted_share, assumed::kLeastSortedShuffle);
    if (!stage.shuffle || last != &run.at(site) || share >= 1 || last->rows.seen <= 0 || !last->rows.by_task) return;
    const TaskCount spilled = last->count(Metric::spill_size);
    const double sorted_rows =
        sum_over(*last->tasks, [&](const auto& task) { return spilled(task) > 0 ? last->rows.by_task(task) : 0; });
    ShuffleEstimates& shuffle = job.shuffles[*stage.shuffle];
    shuffle.compression = to_digits(shuffle.compression / std::lerp(1, share, sorted_rows / last->rows.seen), 6);
    shuffle.compression_after_spill = to_digits(shuffle.compression * share, 6);
  }

  /// Absent for an operator that writes no spill files.
  [[nodiscard]] std::optional<Spilled> spilled_by(Site site) const {
    const ObservedOperator& op = run.at(site);
    const Site input{site.stage, op.inputs.back()};
    Spilled spilled{.site = input, .width = job.at(input).row_bytes.middle()};
    if (const Row* columns = run.at(input).columns) spilled.columns = *columns;
    const auto* aggregate = op.runs<sparkplan::Aggregate>();
    const auto* join = op.runs<sparkplan::Join>();
    if (const auto* sort = op.runs<sparkplan::Sort>()) {
      spilled.keys = sort->keys;
    } else if (aggregate != nullptr && aggregate->strategy == sparkplan::Aggregate::Strategy::object_hash) {
      spilled.keys = aggregate->keys;
      spilled.header += 4 + job.at(site).key_bytes;
    } else if (aggregate != nullptr && aggregate->strategy == sparkplan::Aggregate::Strategy::hash) {
      const double width = job.at(site).key_bytes + job.at(site).buffer_bytes;
      spilled = {site, aggregate->keys, aggregate->keys, width, spilled.header + 4, true, true};
      spilled.columns.insert(spilled.columns.end(), aggregate->buffer.begin(), aggregate->buffer.end());
    } else if (join != nullptr && join->strategy == sparkplan::Join::Strategy::broadcast_hash) {
      spilled.will_be_shuffled = true;
      spilled.keys = join->build == Side::left ? join->right_keys : join->left_keys;
    } else if (const auto* table = op.runs<sparkplan::BroadcastExchange>()) {
      spilled.will_be_shuffled = true;
      spilled.keys = table->keys;
    } else if (op.runs<sparkplan::Window>() ||
               (join != nullptr && join->strategy == sparkplan::Join::Strategy::merge)) {
      spilled.has_prefix = false;
    } else {
      return std::nullopt;
    }
    return spilled;
  }

  [[nodiscard]] std::optional<Estimate> compression(Site site) const {
    if (run.at(site).as<RddCombine>()) return kDefaultCompression;  // by which its records were sized
    const std::optional<Spilled> spilled = run.at(site).inputs.empty() ? std::nullopt : spilled_by(site);
    if (!spilled || (spilled->unique && spilled->keys.empty())) return std::nullopt;
    const Normal unsorted = unsorted_bytes(*spilled);
    const double sorted = sorted_bytes(*spilled, unsorted.mean);
    if (spilled->unique) solve_shuffled_groups(site, sorted / unsorted.mean);
    const double deviation = std::hypot(std::min(sorted / std::max(unsorted.mean, 1e-9), 1.0) * unsorted.deviation,
                                        assumed::kSortingError * sorted, std::min(assumed::kKeyError, sorted / 3));
    const Estimate ratio = times(Normal{sorted, deviation}.bounds(), 1 / (spilled->width + spilled->header));
    return to_digits({std::clamp(ratio.low, 0.001, 1.0), std::clamp(ratio.high, 0.001, 1.0)}, 3);
  }
};

}  // namespace

double sorted_key_bytes(const std::vector<SortKey>& keys, double records, bool has_prefix) {
  double bytes = 0;
  double runs = 1 / records;  // of the keys so far, for each record
  for (const SortKey& key : keys) {
    const bool first = &key == &keys.front();
    // A first key that takes less than a new value would already comes in runs, and sorting keeps them.
    const double changes =
        first && key.new_values < 0.99 ? std::min(key.new_values, key.bytes / assumed::kNewValueBytes) : key.new_values;
    // Of n values in order, each shares about log2(n) leading bits with the one before. Those of a number come
    // last in a row, where lz4 can hardly use them.
    const double shared = std::log2(std::max(changes / runs, 1.0)) / 8;
    const double saved = key.present * (key.is_text ? shared * assumed::kTextBytesPerByte : std::min(shared, 1.0));
    if (key.in_record) bytes += changes * std::max(key.bytes - saved, assumed::kNewValueBytes * key.present);
    if (first && has_prefix) bytes += changes * std::clamp(key.bytes - shared, 1.0, assumed::kMostPrefixBytes);
    runs = key.new_values;
  }
  return bytes;
}

void solve_spill_compression(Solving& job) {
  ColumnSizes compressed = compressed_columns(job);
  for (const Site site : job.run.sites) job.at(site).spill_compression = SpillFiles{job, compressed}.compression(site);
}

}  // namespace spillway::inference
