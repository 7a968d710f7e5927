#pragma once

#include "model/config/bytes.h"
#include "model/workload/estimate.h"

// What operators take that Spark's rules do not give. A heading in brackets is one of docs/measurements.md.

namespace spillway::measured {

// Bytes that sorting adds to a compressed record [Spill files].

/// Its sort prefix is a number of its own, which hardly compresses.
inline constexpr Estimate kOwnPrefix{4, 13};
/// Prefixes repeat: under several keys, a string, or the keys of a join or a window.
inline constexpr Estimate kRepeatedPrefix{-4, 6};
/// An aggregation's key of one number, which is close to that of the record before.
inline constexpr Estimate kGroupPrefix{3, 8};
/// Of the repetitive part of a longer grouping key, the share that the record before already has.
inline constexpr Estimate kSharedKeySaving{0, 0.8};

// What an open writer holds beside its row group [File writers].

inline constexpr double kMostForParquetColumn = 2.4 * (1 << 20);
inline constexpr double kOrcWriter = 0.3 * (1 << 20);
inline constexpr double kOrcNumberStreams = 0.6 * (1 << 20);
inline constexpr double kOrcTextStreams = 0.4 * (1 << 20);
inline constexpr double kMostForOrcText = 2.1 * (1 << 20);

/// The room that G1 wastes for a new large array, as a multiple of it [Large groups].
inline constexpr Estimate kGapsPerLargeArray{0.5, 2};

// Objects, counted from their fields with compressed pointers.

inline constexpr double kBoxedNumber = 24;
inline constexpr double kViewOfBytes = 40;   ///< a UTF8String or an UnsafeRow, beside the bytes that it was read from
inline constexpr double kReferences = 10;    ///< in a buffer that is half full to full, and in its copy as an array
inline constexpr double kListNode = 24;      ///< of a linked list or a hash set
inline constexpr double kPairOverhead = 80;  ///< of an RDD's pair and its two boxed members
inline constexpr double kWidePointerGrowth = 1.4;  ///< when references take 8 bytes and headers 16

// Assumed, not measured.

/// The key, lengths and index entry of a broadcast row, which compress worse than the row.
inline constexpr Estimate kCompressedEntry{4, 16};
/// The buffers of a serialiser and of lz4, for each open shuffle file.
inline constexpr Bytes kSerializerAndCodec = 76_KiB;
/// Serialising an object for a spill, against copying a row.
inline constexpr double kObjectSpillCost = 4;
/// How much SizeEstimator's answer varies, as it samples 200 slots of a large table.
inline constexpr double kSamplingError = 0.06;
/// RocksDB: a memtable's skip list and Spark's encoding; the Bloom filter and index of files; an open database.
inline constexpr double kMemtableEntry = 40;
inline constexpr double kFilterBytesPerRow = 1.25;
inline constexpr double kIndexShare = 0.01;
inline constexpr double kOpenDatabase = 1 << 20;
/// A task without a stated time: its launch, and how much equal tasks differ.
inline constexpr double kDefaultFixedSeconds = 0.01;
inline constexpr double kDefaultSpread = 0.1;

}  // namespace spillway::measured
