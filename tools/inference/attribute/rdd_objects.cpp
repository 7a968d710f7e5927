#include <algorithm>
#include <cmath>

#include "model/operators/key_curve.h"
#include "tools/inference/attribute/stage_reader.h"

namespace spillway::inference {
namespace {

/// Shares out all of a task's runs, spilled or not, among its records.
std::optional<RddCombine> over_all_runs(const LoggedStage& stage, double records, double share) {
  const double peaks = stage.total(&TaskMetrics::peak_execution);
  if (peaks <= 0 || records <= 0) return std::nullopt;
  // After a spill the last run is anything up to a whole one.
  const double of_spillers = stage.total([](const ObservedTask& task) {
    return task.metrics->memory_spilled > 0_B ? number(task.metrics->peak_execution) : 0;
  });
  const double most = stage.total(&TaskMetrics::memory_spilled) + peaks;
  const Estimate all{most - (0.75 * of_spillers), most - (0.25 * of_spillers)};
  return RddCombine{.object_bytes = to_digits(times(all, share / records)),
                    .measured_over = to_digits(std::min(2 * peaks / (all.low + all.high), 1.0))};
}

/// The memory that was spilled for each byte that it took on disk. A key that recurs is spilled again, so this, and
/// not the total, shows the size of an entry.
std::optional<double> memory_for_disk_byte(const LoggedStage& stage, double share) {
  const double disk = stage.total(&TaskMetrics::disk_spilled);
  const double memory = stage.total(&TaskMetrics::memory_spilled);
  return disk > 0 && memory > 0 && share == 1 ? std::optional{memory / disk} : std::nullopt;
}

/// The rows of each key at which this share of the records in a run bring a key that is new to it.
double rows_per_key_at(double new_keys, double run_share) {
  constexpr double kRecords = 1e9;
  const auto brings_more = [&](double log_rows) {
    const KeyCurve curve{KeySpread::partitioned, kRecords, kRecords / std::exp(log_rows)};
    return curve.distinct(kRecords * run_share) > new_keys * kRecords * run_share;
  };
  return to_digits(std::exp(edge_between(std::log(1e6), 0, 30, brings_more)), 3);
}

}  // namespace

std::optional<Estimate> map_side_object_bytes(const LoggedStage& stage, double records, double share) {
  const double written = stage.total(&TaskMetrics::shuffle_write_bytes);
  if (const auto by_disk = memory_for_disk_byte(stage, share); by_disk && written > 0)
    return to_digits(times(assumed::kLargerThanShuffled, *by_disk * written / records));
  const std::optional<RddCombine> objects = over_all_runs(stage, records, share);
  return objects ? std::optional{objects->object_bytes} : std::nullopt;
}

std::optional<RddCombine> reduce_side_objects(const LoggedStage& stage, RddMap map, double maps, double share) {
  const double records = stage.total(&TaskMetrics::shuffle_read_records);
  std::optional<RddCombine> objects = over_all_runs(stage, records, share);
  if (!objects) return objects;
  objects->map = map;
  // A key that the maps have combined comes at most once from each.
  if (map == RddMap::reduced) objects->rows_per_key = {1, std::clamp(maps, 1.0, assumed::kMostRepeatsOfCombinedKey)};
  if (map != RddMap::groups) return objects;

  // A spill file has each key of its run once, so the fewer bytes it takes against the shuffle, the fewer keys it has.
  const double bytes = objects->object_bytes.middle();
  const double read = stage.total(&TaskMetrics::shuffle_read_bytes);
  const auto by_disk = memory_for_disk_byte(stage, share);
  const double shrunk = by_disk && read > 0 ? std::min(bytes * records / *by_disk / read, 1.0) : 1;
  // Nor can a record be smaller than a value and its part of a key.
  const double by_size = (bytes - RddCombine::kLeastValueBytes) / RddCombine::kKeyBytes;
  const double most = std::max(std::min(by_size, shrunk), assumed::kLeastNewKeys);
  const double by_files = 1 - ((1 - (assumed::kLargerThanShuffled.low * shrunk)) / assumed::kKeysPartOfRecord);
  const double least = by_disk ? std::clamp(by_files, most / 2, most) : most / 2;
  objects->rows_per_key = {rows_per_key_at(most, objects->measured_over),
                           rows_per_key_at(least, objects->measured_over)};
  return objects;
}

}  // namespace spillway::inference
