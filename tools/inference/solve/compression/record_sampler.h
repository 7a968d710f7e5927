#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "tools/inference/solve/column_sizes.h"
#include "tools/inference/solve/compression/row_order.h"
#include "tools/inference/solve/compression/sample_records.h"

namespace spillway::inference {

/// What makes made-up rows compress as the logged ones did. It holds for the same rows in any order.
struct Calibration {
  /// Above 1 the values are larger than usual. Below it they come in runs.
  double factor = 1;
  sparkplan::Row keys;  ///< that the rows will be sorted by. A table's runs are most likely in these
};

/// Describes the columns of a run's operators well enough to make up records like theirs. Counts of values come from
/// the plan where it has them, and otherwise from how well a column compresses.
class RecordSampler {
 public:
  RecordSampler(const Observations& run, const ColumnStatistics& statistics, ColumnSizes& widths,
                ColumnSizes& compressed)
      : run_{run}, statistics_{statistics}, widths_{widths}, compressed_{compressed} {}

  /// Records that hold `rows`, whose columns are those at `site`.
  SampleRecords sample(Site site, const std::vector<sparkplan::Row>& rows, const RowOrder& order,
                       const Calibration& calibration);

 private:
  struct MeanSizes {
    double width = 0;
    double compressed = 0;
  };

  const MeanSizes& sizes_of(const sparkplan::ColumnRef& column);
  SampleColumn describe(Site site, const sparkplan::ColumnRef& column, const Calibration& calibration);
  [[nodiscard]] ColumnValues values_of(Site site, const sparkplan::ColumnRef& column, double guessed_bits) const;
  [[nodiscard]] std::vector<double> new_values(Site site, const RowOrder& order, std::vector<SampleColumn>& keys) const;

  const Observations& run_;
  const ColumnStatistics& statistics_;
  ColumnSizes& widths_;
  ColumnSizes& compressed_;
  std::unordered_map<std::uint64_t, MeanSizes> sizes_;  ///< by a column's identity
};

}  // namespace spillway::inference
