#pragma once

#include <cstddef>
#include <vector>

#include "tools/inference/solve/column_statistics.h"

namespace spillway::inference {

/// A column for which values are made up.
struct SampleColumn {
  ColumnValues values;  ///< with `distinct` as it is taken to be
  bool is_key = false;  ///< of the sort or aggregation that spills it
  double changes = 1;   ///< the share of records that do not continue a run of one value

  double varying_bytes = 0;  ///< of a value; the rest is the same in all
  double text_bytes = 0;     ///< its mean length; 0 for a number
  bool even_length = true;

  std::vector<bool> present;      ///< for each projection of an Expand, whether it is not null
  bool names_projection = false;  ///< it is the Expand's grouping id

  [[nodiscard]] bool is_null_in(std::size_t projection) const {
    return projection < present.size() && !present[projection];
  }
};

/// Records as Spark writes them to a shuffle or a spill file: a length, a sort prefix, and one or two UnsafeRows.
struct SampleRecords {
  std::vector<SampleColumn> columns;  ///< first the keys by which the records are in order, if any
  /// For each of those keys, the share of records in which it or one before it takes a new value.
  std::vector<double> new_values;
  double records = 1;                          ///< over which the first key goes from its least value to its greatest
  std::vector<std::vector<std::size_t>> rows;  ///< the columns of each row of a record
  bool has_prefix = false;                     ///< of the first key, as a sorter writes it
  std::vector<double> projections;             ///< under an Expand: the share of records up to and with each
};

/// For each column, how many values it can have beside given values of the columns before it.
std::vector<double> choices_of(const std::vector<SampleColumn>& columns);

/// Makes up one lz4 block of such records, compresses it, and gives the bytes for each record.
double compressed_record_bytes(const SampleRecords& sample);

}  // namespace spillway::inference
