#pragma once

#include <optional>
#include <vector>

#include "tools/inference/solve/column_statistics.h"

namespace spillway::inference {

/// Records that are written in the order of some keys.
struct RowOrder {
  sparkplan::Row keys;
  double records = 1;  ///< over which the first key goes from its least value to its greatest
  /// For each key, among how many records it and those before it repeat. A partition has all the rows of its keys, so
  /// these repeat as they do in all partitions together.
  std::vector<double> repeats_among;
  bool unique = false;                 ///< no two records have the same keys
  std::optional<double> combinations;  ///< of all the keys, where the operator itself has counted them
};

/// The keys of the sort beneath an operator, if its rows leave in that order.
sparkplan::Row order_at(const Observations& run, Site site);

/// `rows` of the operator at `site`, of which each task writes its share in the order of `keys`.
RowOrder order_in_tasks(const Observations& run, const ColumnStatistics& statistics, Site site, sparkplan::Row keys,
                        double rows);

/// The rows in one block of a shuffle that an exchange writes.
RowOrder order_in_blocks(const Observations& run, const ColumnStatistics& statistics, const ObservedShuffle& shuffle);

}  // namespace spillway::inference
