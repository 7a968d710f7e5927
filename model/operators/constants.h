#pragma once

#include <array>

#include "model/config/bytes.h"
#include "model/workload/operators/traits.h"

// Sizes and limits that are fixed in the source of Spark, or of the library that is named.
namespace spillway::spark {

/// TaskMemoryManager: the pages that a task can address, and the largest array that it hands out.
inline constexpr std::int64_t kPageTableEntries = 8192;
inline constexpr Bytes kLargestArray{((std::int64_t{1} << 31) - 1) * 8};
/// BytesToBytesMap: a slot of its array, the most slots, and what a page and a record begin with.
inline constexpr Bytes kMapSlot = 16_B;
inline constexpr std::int64_t kMostMapSlots = 1 << 29;
inline constexpr Bytes kMapPageHeader = 4_B;
inline constexpr double kMapRecordHeader = 16;
inline constexpr std::int64_t kInitialAggregateSlots = 16384;       ///< UnsafeFixedWidthAggregationMap
inline constexpr Bytes kLargestPackedBuffer = 8_GiB;                ///< LongToUnsafeRowMap
inline constexpr Bytes kLargestRow = 2_GiB - 16_B;                  ///< BufferHolder: the longest array of a JVM
inline constexpr double kOneNumberRow = 16;                         ///< UnsafeRow: the null bits, and one word
inline constexpr double kArraySlot = 8.125;                         ///< UnsafeArrayData: a word and a null bit
inline constexpr std::int64_t kMostSerializedPartitions = 1 << 24;  ///< SortShuffleManager
inline constexpr std::int64_t kRecordsPerSizeCheck = 32;            ///< Spillable
inline constexpr double kLargestCachedBatch = 4 << 20;              ///< ColumnBuilder
inline constexpr double kPickledBatchRows = 100;                    ///< BatchEvalPythonExec
/// The defaults of parquet.page.size, parquet.page.row.count.limit and orc.row.batch.size.
inline constexpr Bytes kParquetPage = 1_MiB;
inline constexpr double kParquetPageRows = 20000;
inline constexpr double kOrcBatchRows = 1024;

}  // namespace spillway::spark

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

/// Nanoseconds for a row and for a byte of a stage's write, in the order of Write: to nowhere, a shuffle, a broadcast,
/// the driver and files. The shuffle's is rough [Task and spill times], and the rest are assumed.
inline constexpr std::array<Rate, 5> kWriteRates{{{10, 0}, {300, 2}, {100, 2}, {100, 2}, {300, 5}}};

// What a task pays for each shuffle block, whatever its size [Task and spill times].

inline constexpr double kSecondsToFetchBlock = 47e-6;
inline constexpr double kSecondsToWriteBlock = 15e-6;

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
/// The row groups of the files that a job reads, whose writer's settings are not known: Parquet's default.
inline constexpr double kUsualRowGroup = 128 << 20;
/// A collected value of at most this size is a number, since no string is as short with its slot.
inline constexpr double kLargestNumber = 12;
/// A combiner above this size is no single value but a tree or a list, which grows with each record that it takes in.
inline constexpr double kLargestCombinedValue = 1 << 16;
/// A buffer on the heap under this size changes no verdict, and is left out; nor do a key's rows under the second.
inline constexpr double kNegligibleHeap = 262144;
inline constexpr double kNegligibleGroup = 65536;
/// The share of a group's time in which a window or a join reads it in.
inline constexpr double kGroupReadShare = 0.4;
/// The share of trials, at either end, in which an aggregation's keys repeat more or less closely than at random.
inline constexpr double kUnusualRepeatsShare = 0.15;
/// How much slower than by default emitting is against consuming; the part of a task's fixed time that comes first.
inline constexpr Estimate kEmitWeight{0.5, 2};
inline constexpr Estimate kLaunchShare{0.3, 1};
/// Drift was measured on this many equal tasks. It is so many times as large once a task is that much above the mean.
inline constexpr double kTasksOfDrift = 4;
inline constexpr double kDriftOfUnequalTasks = 3;
inline constexpr double kUnequalTask = 1.2;
/// Chosen, for long-tailed keys: how far trials spread the way from the power law among tasks (0) to keys whose rows
/// lie together (1), and its least, where keys run out and so come sooner than the law has it.
inline constexpr double kSpreadOfKeyOrder = 1.5;
inline constexpr double kEarliestKeys = -0.3;
/// How far off the pool memory that a task needs may be. Only the rows of each task vary.
inline constexpr double kPoolNeedError = 0.02;
/// In a stage of so many tasks, each may take this part of its share of the pool before its rows come.
inline constexpr std::size_t kManyTasks = 1000;
inline constexpr double kSureShare = 0.9;
/// A task without a stated time: its launch, and how much equal tasks differ.
inline constexpr double kDefaultFixedSeconds = 0.01;
inline constexpr double kDefaultSpread = 0.1;
/// Even tasks that are stated to be equal do not keep step exactly, and a tie would always fall the same way.
inline constexpr double kLeastSpread = 0.003;

}  // namespace spillway::measured
