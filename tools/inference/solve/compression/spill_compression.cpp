#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "model/workload/row_width.h"
#include "tools/inference/constants.h"
#include "tools/inference/solve/compression/compressed_columns.h"
#include "tools/inference/solve/compression/record_sampler.h"
#include "tools/inference/solve/size_fit.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

using sparkplan::Row;

/// What an operator writes to its spill files.
struct SpilledRecords {
  Site site;              ///< where their columns are
  const Row* columns;     ///< as a shuffle would carry them; null for an RDD
  std::vector<Row> rows;  ///< of a record
  RowOrder order;
  bool has_prefix;
  double width;   ///< of `columns`
  double header;  ///< what a record has beside them: its length, its prefix, and perhaps a copy of its key
};

/// How rows compress before they are sorted.
struct UnsortedRows {
  Normal bytes;
  const ObservedShuffle* shuffle = nullptr;  ///< that showed it
};

/// Sizes each operator's spill files. Made-up rows are calibrated to compress as the logged ones did in a shuffle, and
/// are then compressed again as the sorter would write them.
class SpillFiles {
 public:
  SpillFiles(const Observations& run, const ColumnStatistics& statistics, ColumnSizes& widths, ColumnSizes& compressed,
             Estimates& estimates)
      : run_{run},
        widths_{widths},
        compressed_{compressed},
        estimates_{estimates},
        statistics_{statistics},
        sampler_{run, statistics_, widths, compressed} {}

  /// Absent for an operator that writes none.
  std::optional<Estimate> compression(Site site) {
    const ObservedOperator& op = run_.at(site);
    if (op.as<RddCombining>() != nullptr) return kDefaultCompression;  // by which its records were sized
    if (op.inputs.empty()) return std::nullopt;
    const auto* aggregate = op.runs<sparkplan::Aggregate>();
    if (aggregate != nullptr && aggregate->strategy == sparkplan::Aggregate::Strategy::hash) {
      return aggregate->keys.empty() ? std::nullopt : std::optional{of_groups(site, *aggregate)};
    }
    const Site input{site.stage, op.inputs.back()};
    const Row* columns = run_.at(input).columns;
    const double rows = run_.at(input).rows.total;
    SpilledRecords records{.site = input,
                           .columns = columns,
                           .rows = {columns != nullptr ? *columns : Row{}},
                           .has_prefix = true,
                           .width = estimates_.at(input).row_bytes.middle(),
                           .header = kLengthAndPrefix};
    const auto* join = op.runs<sparkplan::Join>();
    if (const auto* sort = op.runs<sparkplan::Sort>()) {
      records.order = sorted_by(site, sort->keys, rows);
    } else if (aggregate != nullptr && aggregate->strategy == sparkplan::Aggregate::Strategy::object_hash) {
      records.order = sorted_by(site, aggregate->keys, rows);
      records.rows.insert(records.rows.begin(), aggregate->keys);
      records.header += kKeyLength + estimates_.at(site).key_bytes;
    } else if (join != nullptr && join->strategy == sparkplan::Join::Strategy::broadcast_hash) {
      // Its streamed side is shuffled and sorted once the other outgrows the threshold.
      records.order = sorted_by(site, join->build == Side::left ? join->right_keys : join->left_keys, rows);
      if (!records.order.keys.empty()) records.order.repeats_among.back() = rows;
    } else if (op.runs<sparkplan::Window>() != nullptr ||
               (join != nullptr && join->strategy == sparkplan::Join::Strategy::merge)) {
      records.order = order_in_tasks(run_, statistics_, input, order_at(run_, input), rows);
      records.has_prefix = false;
    } else {
      return std::nullopt;
    }
    return ratio(records);
  }

 private:
  using Likeness = std::pair<std::vector<std::uint64_t>, std::array<double, 4>>;

  static constexpr double kLengthAndPrefix = 12;
  static constexpr double kKeyLength = 4;

  [[nodiscard]] RowOrder sorted_by(Site site, const Row& keys, double rows) const {
    return order_in_tasks(run_, statistics_, site, keys, assumed::kShareOfTaskInAFile * rows);
  }

  Estimate of_groups(Site site, const sparkplan::Aggregate& aggregate) {
    const OperatorEstimates& solved = estimates_.at(site);
    RowOrder order = sorted_by(site, aggregate.keys, run_.at(site).rows.total);
    order.unique = true;
    if (solved.grouping.keys) order.combinations = solved.grouping.keys->middle();
    Row entry = aggregate.keys;
    entry.insert(entry.end(), aggregate.buffer.begin(), aggregate.buffer.end());
    const SpilledRecords records{site,
                                 &entry,
                                 {aggregate.keys, aggregate.buffer},
                                 std::move(order),
                                 true,
                                 solved.key_bytes + solved.buffer_bytes,
                                 kLengthAndPrefix + kKeyLength};
    solve_shuffled_groups(site, record_bytes(records).mean / unsorted(records).bytes.mean);
    return ratio(records);
  }

  /// An aggregation that spills gives its groups sorted, so the shuffle above it compresses more like its files.
  void solve_shuffled_groups(Site site, double sorted_share) {
    const StageObservation& stage = run_.stages[site.stage];
    const auto* write = std::get_if<ShuffleWrite>(&stage.writes);
    const ObservedOperator* last = &stage.input_of(stage.operators.back());
    while (last->runs<sparkplan::Project>() != nullptr || last->runs<sparkplan::Filter>() != nullptr)
      last = &stage.input_of(*last);
    const double share = std::max(assumed::kShuffleOverSpillFile * sorted_share, assumed::kLeastSortedShuffle);
    if (write == nullptr || last != &run_.at(site) || share >= 1 || last->rows.seen <= 0 || !last->rows.by_task) return;
    const TaskCount spilled = last->count(sparkplan::Metric::spill_size);
    const double sorted_rows =
        sum_over(*last->tasks, [&](const auto& task) { return spilled(task) > 0 ? last->rows.by_task(task) : 0; });
    const double logged = std::lerp(1, share, sorted_rows / last->rows.seen);
    ShuffleEstimates& shuffle = estimates_.shuffles[write->shuffle];
    shuffle.compression = to_digits(shuffle.compression / logged, 6);
    shuffle.compression_after_spill = to_digits(shuffle.compression * share, 6);
  }

  /// By a large shuffle of the same columns in their stage, and otherwise by the columns.
  UnsortedRows unsorted(const SpilledRecords& records) {
    const StageObservation& stage = run_.stages[records.site.stage];
    const LinearForm sum = compressed_.sum_of(*records.columns);
    std::vector<DatasetIndex> shuffles;
    for (const ObservedOperator& op : stage.operators) {
      if (const auto* read = op.as<ShuffleInput>()) shuffles.push_back(read->shuffle);
    }
    if (const auto* write = std::get_if<ShuffleWrite>(&stage.writes)) shuffles.push_back(write->shuffle);
    for (const DatasetIndex index : shuffles) {
      const ObservedShuffle& shuffle = run_.shuffles[index];
      const Row* shuffled = shuffle.exchange != nullptr ? run_.at(shuffle.written_at).columns : nullptr;
      if (shuffled == nullptr || compressed_.sum_of(*shuffled).weights != sum.weights) continue;
      const auto bytes = streamed_row_bytes(run_, shuffle, records.width);
      if (bytes && bytes->deviation < assumed::kSpillFileError * bytes->mean) return {*bytes, &shuffle};
    }
    // A metric may show the row to be wider or narrower than its columns add up to.
    const double added_up = widths_.value_of(*records.columns).mean;
    const double beyond = records.width - added_up - fixed_row_width(records.columns->size() + records.rows.size() - 1);
    Normal bytes = compressed_.system().value_of(sum);
    if (std::abs(beyond) > assumed::kSpillFileError * records.width)
      bytes.mean = std::max(bytes.mean + (kDefaultCompression * beyond), bytes.mean / 2);
    return {{bytes.mean, std::hypot(bytes.deviation, assumed::kSpillFileError * bytes.mean)}};
  }

  double made_up_unsorted(const SpilledRecords& records, const ObservedShuffle* shuffle,
                          const Calibration& calibration) {
    if (shuffle == nullptr) {
      return compressed_record_bytes(sampler_.sample(records.site, {*records.columns}, {}, calibration));
    }
    return compressed_record_bytes(sampler_.sample(shuffle->written_at, {*records.columns},
                                                   order_in_blocks(run_, statistics_, *shuffle), calibration));
  }

  Normal record_bytes(const SpilledRecords& records) {
    if (records.columns == nullptr) {
      return {records.width * kDefaultCompression, records.width * kDefaultCompression / 3};
    }
    const UnsortedRows logged = unsorted(records);
    // A loop or a stream runs the same operator again and again, on about as many rows.
    Likeness likeness{{},
                      {to_digits(records.order.records, 2), to_digits(logged.bytes.mean, 3), records.header,
                       records.has_prefix ? 1.0 : 0.0}};
    for (const Row* row : {&records.order.keys, records.columns}) {
      for (const sparkplan::ColumnRef& column : *row) likeness.first.push_back(column->identity);
    }
    const auto [known, is_new] = sampled_.try_emplace(std::move(likeness));
    if (is_new) known->second = sampled_bytes(records, logged);
    return known->second;
  }

  Normal sampled_bytes(const SpilledRecords& records, const UnsortedRows& logged) {
    Calibration calibration{.keys = records.order.keys};
    double made_up = made_up_unsorted(records, logged.shuffle, calibration);
    constexpr double kCloseEnough = 0.03;
    double power = 1;  // of the factor, by which the size grows
    for (int round = 0; round < 3 && std::abs(logged.bytes.mean - made_up) > kCloseEnough * made_up; ++round) {
      const double before = calibration.factor;
      calibration.factor = std::clamp(before * std::pow(logged.bytes.mean / made_up, 1 / power), 0.001, 4.0);
      if (calibration.factor == before) break;
      const double next = made_up_unsorted(records, logged.shuffle, calibration);
      power = std::clamp(std::log(next / made_up) / std::log(calibration.factor / before), 1.0, 4.0);
      made_up = next;
    }
    SampleRecords sample = sampler_.sample(records.site, records.rows, records.order, calibration);
    sample.has_prefix = records.has_prefix && !records.order.keys.empty();
    const double sorted = compressed_record_bytes(sample);
    // What the calibration left unexplained is saved by sorting as the rest is.
    const double kept = std::min(sorted / made_up, 1.0);
    const double bytes = std::max(sorted + (kept * (logged.bytes.mean - made_up)), sorted / 2);
    return {bytes, std::hypot(kept * logged.bytes.deviation, assumed::kSampleError * bytes,
                              std::min(assumed::kKeyError, bytes / 3))};
  }

  Estimate ratio(const SpilledRecords& records) {
    const Estimate bytes = bounds_of(record_bytes(records));
    const double raw = records.width + records.header;
    return {to_digits(std::clamp(bytes.low / raw, 0.001, 1.0), 3),
            to_digits(std::clamp(bytes.high / raw, 0.001, 1.0), 3)};
  }

  const Observations& run_;
  ColumnSizes& widths_;
  ColumnSizes& compressed_;
  Estimates& estimates_;
  const ColumnStatistics& statistics_;
  RecordSampler sampler_;
  std::map<Likeness, Normal> sampled_;
};

}  // namespace

void solve_spill_compression(std::span<const Observations> runs, const ColumnStatistics& statistics,
                             ColumnSizes& widths, Estimates& estimates) {
  ColumnSizes compressed = solve_compressed_columns(runs, widths);
  SpillFiles files{runs.front(), statistics, widths, compressed, estimates};
  for (StageIndex stage = 0; stage < estimates.operators.size(); ++stage) {
    for (std::size_t place = 0; place < estimates.operators[stage].size(); ++place) {
      estimates.at({stage, place}).spill_compression = files.compression({stage, place});
    }
  }
}

}  // namespace spillway::inference
