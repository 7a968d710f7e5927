#pragma once

#include <cstdint>

#include "model/workload/estimate.h"

// What lowering takes for granted, each with its source.

namespace spillway::inference::assumed {

// From Spark's code.

/// What `percentile` or `mode` serialises beside a value: a length, a word of null bits and the count.
inline constexpr double kCountOfValue = 20;

// Heap for each byte of one record in a file, counted from Spark's classes. tests/truth/lakehouse has runs on each
// side.

inline constexpr Estimate kParsedRecord{4, 9};  ///< as objects, and then as a row whose buffer doubles
inline constexpr Estimate kCopiedRecord{2, 5};  ///< as one array, and then as such a row
/// The share of a task's time from which its collector is copying objects that stay alive. Readers of text that keep
/// nothing measured 1% to 2%, and those of whole files 19% and 29%.
inline constexpr double kCollectorIsCopying = 0.1;

// Chosen, as bounds on what no log shows.

inline constexpr Estimate kUnpackedText{3, 10};        ///< over its size under gzip
inline constexpr double kBestCompression = 40;         ///< of lz4 and Snappy, on text that only repeats itself
inline constexpr double kMostDecodedPerSecond = 1e9;   ///< bytes of Parquet, on one core
inline constexpr double kCopiedBytesPerSecond = 2e10;  ///< within memory
inline constexpr double kLeastShare =
    0.01;  ///< of a group's values that differ, or of its rows that lie within a RANGE
inline constexpr std::int64_t kManyFiles = 200;  ///< that one task writes

// Chosen, for the size that the planner gives a scan and that it does not log.

inline constexpr double kUsualRow = 170;         ///< of a whole table, by the default sizes of its types
inline constexpr double kErrorOfPlanned = 2;     ///< a side that is further above the threshold was broadcast by a hint
inline constexpr double kUnderThreshold = 0.75;  ///< the most of the threshold that any other is taken to weigh

// Chosen, as sizes below which nothing changes a verdict.

inline constexpr double kNoticeableRecord = 4 << 20;
inline constexpr double kWideOnDisk = 200;     ///< of a row, for a reader's batch
inline constexpr double kLeastResult = 65536;  ///< of a task; less is counts or commit messages, which do not grow

}  // namespace spillway::inference::assumed
