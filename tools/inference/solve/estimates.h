#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tools/inference/attribute/observations.h"

namespace spillway::inference {

/// Where a value comes from.
enum class Source { types, measured, solved, assumed };

struct OperatorEstimates {
  Estimate row_bytes;  ///< of its output
  Source source = Source::assumed;
  double key_bytes = 0;     ///< of an aggregation's or a broadcast's key, or of a join's right one, as a row
  double buffer_bytes = 0;  ///< of an aggregation's buffer, as a row, or what a window collects of a row
  Grouping grouping;
  std::optional<StateStore> state;
  Scaling scaling = Scaling::with_rows;       ///< of a source
  std::optional<Estimate> spill_compression;  ///< for one that can spill
};

struct ShuffleEstimates : Shuffle {
  std::optional<std::int64_t> logged_partitions;  ///< whether or not the job fixes them
  std::optional<StageIndex> sized_by;
};

/// What belongs to the job and no metric states, for each operator and shuffle of the first run's Observations.
struct Estimates {
  std::vector<std::vector<OperatorEstimates>> operators;
  std::vector<ShuffleEstimates> shuffles;
  std::vector<std::optional<TaskTime>> times;  ///< by stage

  [[nodiscard]] const OperatorEstimates& at(Site site) const { return operators[site.stage][site.op]; }
  [[nodiscard]] OperatorEstimates& at(Site site) { return operators[site.stage][site.op]; }
};

/// Solves from all the runs of a job at once.
Estimates solve(std::span<const Observations> runs);

/// The aggregation whose unfinished groups a shuffle brings together, if it is for that.
std::optional<Site> partial_aggregate_of(const Observations& run, std::optional<DatasetIndex> shuffle);
/// That of the shuffle which the aggregation at `site` merges.
std::optional<Site> merged_aggregate_of(const Observations& run, Site site);

}  // namespace spillway::inference
