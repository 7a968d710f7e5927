#pragma once

#include <cstdint>

#include "model/config/bytes.h"
#include "model/workload/estimate.h"

// What inference takes for granted, each with its source: Spark's code, the recordings in tests/truth, or a choice.

namespace spillway::inference::assumed {

// The audit. Spark, run twice, differs from itself by under 5% in a whole job's spill, and by more in a stage's.

/// How far beyond the trials' range a measurement still agrees. Chosen so that repeated recordings agree.
inline constexpr double kMemoryTolerance = 1.25;
inline constexpr double kTaskTolerance = 1.1;
inline constexpr double kStageTimeTolerance = 1.5;
/// Chosen: a tenth is the slowdown that `recommend` allows.
inline constexpr double kJobTimeTolerance = 1.1;
/// Chosen: a miss of this part of a task's share leaves a stage unexplained, and so does an estimate this much too
/// high.
inline constexpr double kNoticeableShare = 0.1;
inline constexpr double kLargeResidual = 0.5;

// Runs that died. Both are choices, since a death shows only that the need passed the limit.

/// The upper bound of the need, over the limit.
inline constexpr double kExcessAtDeath = 2;
/// A need that killed some attempts and spared others lies about the limit, and mostly below it.
inline constexpr Estimate kAboutTheLimit{0.7, 1.1};

// The job's own objects. All are choices, on the cautious side.

/// Objects that fill most of a heap keep its collector busy for this share of the time.
inline constexpr double kBusyCollector = 0.2;
/// The share of the free heap that they are taken to have filled, with that sign and without.
inline constexpr double kFreeHeapUsedIfBusy = 0.99;
inline constexpr double kFreeHeapUsedIfIdle = 0.5;
/// Spark's tuning guide puts objects at 2 to 5 times their data.
inline constexpr double kObjectBytesPerByteRead = 10;
/// About as fast as a JVM's heap can grow.
inline constexpr double kObjectBytesPerCpuSecond = 1 << 30;

// Keys. All are choices.

/// Keys with at most this many rows each are near-unique, and grow in number with the data.
inline constexpr double kNearUniqueRowsPerKey = 10;
/// Keys with at least this many rows each are a fixed set.
inline constexpr double kRowsOfFixedKey = 100;
/// The power of the rows from which keys count as growing in step with them, and up to which as not growing.
inline constexpr double kGrowthOfUniqueKeys = 0.85;
inline constexpr double kHardlyGrows = 0.1;
/// Two runs or tasks show growth if their data differs by this factor.
inline constexpr double kOtherSize = 1.2;

// Spill files.

/// lz4-java writes a header of 21 bytes before a block and as an end mark; the rest is the stream's end.
inline constexpr double kShuffleBlockHeaders = 45;
/// Recorded: the same columns compress this differently from one shuffle to another.
inline constexpr double kOrderOfRowsError = 0.08;
/// lz4's format: a copy of earlier bytes takes three, and a new value at least one more.
inline constexpr double kRepeatedValueBytes = 3;
inline constexpr double kNewValueBytes = 4;
inline constexpr double kRowsOfLongStream = 1e4;  ///< chosen: a broadcast of so many shows how they compress
inline constexpr double kFewValues = 100;         ///< chosen: a block has just had each of so few
/// Fitted to the spill files of about 100 recorded jobs; docs/measurements.md has the method.
inline constexpr double kShareOfTaskInAFile = 0.7;
inline constexpr double kValuesSeenLately = 3e4;     ///< a key with so many values takes half of what is new in one
inline constexpr double kTextBytesPerByte = 2.4;     ///< of text, for a byte of what tells values apart
inline constexpr double kMostPrefixBytes = 9;        ///< for a prefix whose leading bytes repeat
inline constexpr double kBytesOfLongerRecord = 1.6;  ///< longer copies, and fewer records in a block to copy from
/// The values of a key that nothing counts, as a power of the most that it could have.
inline constexpr double kValuesOfNumberKey = 0.88;
inline constexpr double kValuesOfTextKey = 0.78;
inline constexpr double kValuesOfJoinKey = 0.8;  ///< one of several
/// The deviation of that fit: a share of the record, and bytes for a key that repeats more or less than was guessed.
inline constexpr double kSortingError = 0.13;
inline constexpr double kKeyError = 2;
/// Recorded: the usual miss of a spill file's size from a log without spill, and with.
inline constexpr double kSpillFileError = 0.15;
inline constexpr double kLeastSpillFileError = 0.04;
/// Chosen: what a stage's spill says less of its files where several operators spill, or the replay spills otherwise.
inline constexpr double kSeveralSpillersError = 0.04;
inline constexpr double kErrorPerSpillMiss = 0.15;
/// Recorded, 1.15 to 1.3: sorted groups in a shuffle, each block of which has few of them, over those in a spill file.
inline constexpr double kShuffleOverSpillFile = 1.2;
/// Recorded, 0.56 to 0.59 where leading keys repeat: those groups over the same in any order.
inline constexpr double kLeastSortedShuffle = 0.56;

// RDD objects. Set on the recordings of RDD jobs, since a log shows only Spark's own estimates.

inline constexpr Estimate kLargerThanShuffled{0.93, 1.1};  ///< an entry's memory over what its disk bytes suggest
inline constexpr double kKeysPartOfRecord = 0.6;           ///< on disk
inline constexpr double kLeastNewKeys = 0.01;              ///< the share of records that bring one
inline constexpr double kMostRepeatsOfCombinedKey = 4;     ///< among the maps that a task reads
inline constexpr double kUnknownRecordBytes = 100;         ///< where no task counted its bytes
inline constexpr double kUncountedRows = 1000;             ///< of a task that counted none

// Row sizes. The first two are read off recordings, and the others chosen.

inline constexpr double kMetricsBytes = 2048;        ///< of a task's result, which are only its metrics
inline constexpr double kResultFraming = 24;         ///< that Java's serialisation adds to a row
inline constexpr double kFilledShareOfPages = 0.9;   ///< that a sorter spills
inline constexpr double kStateSamplingError = 1.15;  ///< of Spark's estimate of a state store
inline constexpr double kEnoughRows = 1000;          ///< for a total to show their mean size
inline constexpr double kWiderThanANumber = 6;       ///< beyond its slot: a column of unknown type is text
inline constexpr double kCodeBytes = 12;             ///< one or two words, for text that is one of few keys
inline constexpr std::size_t kFewKeys = 3;
inline constexpr Estimate kCachedBatch{0.3, 1};  ///< a cached row over its size, where no log shows it
inline constexpr Estimate kCachedObjects{1, 4};
inline constexpr double kAsGoodAsKnown = 0.02;      ///< a deviation, over the width, that is dropped
inline constexpr double kNearABound = 1.3;          ///< times that bound, for a width that was guessed beyond it
inline constexpr double kDeviationsInBounds = 1.3;  ///< four in five of a normal distribution

// Partitions and hot keys. All are choices but the first, which is 0.1 / ln 1.1.

inline constexpr double kMeanRounding = 1.049;        ///< of blocks, which a map status rounds to powers of 1.1
inline constexpr double kRoundingSlack = 1.08;        ///< by which that can take a merged task past its target
inline constexpr double kRoundingError = 0.03;        ///< of a task's size, whose blocks are not known
inline constexpr double kLeastJoinExcess = 0.15;      ///< of one side's rows in a task, to show a hot key
inline constexpr double kDeviationsOfJoinExcess = 6;  ///< the same by chance, over the root of the other's
inline constexpr std::size_t kMostHotKeys = 64;       ///< of one shuffle
inline constexpr std::size_t kFewPartitions = 16;     ///< which cannot show the tail of the keys
inline constexpr double kUnevenBelow = 100;           ///< keys for each of those, under which they are unequal
inline constexpr double kTailFactor = 3;              ///< unequal keys over the equal ones that vary as much
inline constexpr double kDeviationsOfHotKey = 2.5;    ///< by which its partition stands out
inline constexpr double kExcessOfHashedKey = 0.25;    ///< and by so much of an ordinary one
inline constexpr double kExcessOfRangeKey = 0.6;      ///< sampling alone makes a range a fifth larger
inline constexpr double kKeyCountNoise = 1.03;        ///< by which a count may pass that of equally likely keys
inline constexpr std::size_t kListedUpTo = 24;        ///< sizes are listed, and a distribution is fitted to more
inline constexpr double kFitTolerance = 0.05;         ///< of the mean, within which it must give every size

// Task time. All are choices.

inline constexpr double kLeastIndependence = 0.04;  ///< the share of a term that the others must leave unexplained
inline constexpr std::size_t kSamplesPerTerm = 3;
inline constexpr double kLeastSpread = 0.01;       ///< of tasks that seem alike
inline constexpr double kQueuingBelow = 0.8;       ///< the share of time on a core, under which tasks queued
inline constexpr double kLeastTasksAtOnce = 1.5;   ///< for them to have queued
inline constexpr double kLeastCores = 0.75;        ///< tasks that used fewer waited for something else
inline constexpr Bytes kTellingTransfer = 16_MiB;  ///< whose bytes outweigh its files and requests
inline constexpr double kOverMeanRate = 1.5;       ///< the least speed of a disk, over its tasks' mean rate

/// From Spark's code. What `percentile` or `mode` serialises beside a value: a length, a word of null bits and the
/// count.
inline constexpr double kCountOfValue = 20;

// Heap for each byte of one record in a file, counted from Spark's classes. tests/truth/lakehouse has runs on each
// side.

inline constexpr Estimate kParsedRecord{4, 9};  ///< as objects, and then as a row whose buffer doubles
inline constexpr Estimate kCopiedRecord{2, 5};  ///< as one array, and then as such a row
/// The share of a task's time from which its collector is copying objects that stay alive. Readers of text that keep
/// nothing measured 1% to 2%, and those of whole files 19% and 29%.
inline constexpr double kCollectorIsCopying = 0.1;

// Chosen, as bounds on what no log shows.

inline constexpr Estimate kUnpackedText{3, 10};       ///< over its size under gzip
inline constexpr double kBestCompression = 40;        ///< of lz4 and Snappy, on text that only repeats itself
inline constexpr double kMostDecodedPerSecond = 1e9;  ///< bytes of Parquet, on one core
inline constexpr double kLeastShare = 0.01;           ///< of a group's values that differ, or lie within a RANGE
inline constexpr std::int64_t kManyFiles = 200;       ///< that one task writes

// Chosen, for the size that the planner gives a scan and that it does not log.

inline constexpr double kUsualRow = 170;         ///< of a whole table, by the default sizes of its types
inline constexpr double kFileOverStream = 0.8;   ///< the same values in a columnar file, and as compressed rows
inline constexpr double kErrorOfPlanned = 2;     ///< a side that is further above the threshold was broadcast by a hint
inline constexpr double kUnderThreshold = 0.75;  ///< the most of the threshold that any other is taken to weigh

// Chosen, as sizes below which nothing changes a verdict.

inline constexpr double kNoticeableRecord = 4 << 20;
inline constexpr double kWideOnDisk = 200;     ///< of a row, for a reader's batch
inline constexpr double kLeastResult = 65536;  ///< of a task; less is counts or commit messages, which do not grow

}  // namespace spillway::inference::assumed
