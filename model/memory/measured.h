#pragma once

#include "model/config/bytes.h"

// Sizes that Spark's rules do not give. docs/measurements.md says how each was measured.

namespace spillway::measured {

/// Live heap of Spark itself after a first query: classes' data, caches, generated code, RPC.
inline constexpr Bytes kExecutorHeap = 50_MiB;
inline constexpr Bytes kDriverHeap = 100_MiB;

/// Tasks' code, which is broadcast and so lies in storage memory. Small as it is, it costs a task its last page when
/// the pool is a whole number of pages for each core.
inline constexpr Bytes kTaskBinaries = 64_KiB;

/// What else Spark broadcasts for itself. It lies in storage memory until the driver happens to collect its garbage, so
/// an executor holds a share of it, and little of what is older than so many scans and stages.
inline constexpr Bytes kScanSettings = 390_KiB;
inline constexpr Bytes kStageCode = 50_KiB;
inline constexpr int kScansKept = 16;
inline constexpr int kStagesKept = 32;
inline constexpr double kLeastKept = 0.3;
inline constexpr double kMostKept = 1.2;

/// The share of the heap that a collector cannot fill before it gives up.
inline constexpr double kCollectorReserve = 0.03;

/// A JVM's resident memory outside its heap: metaspace, code and threads, and the collector's tables.
inline constexpr Bytes kJvmNative = 200_MiB;
inline constexpr double kJvmNativePerHeapByte = 0.038;
inline Bytes jvm_native(Bytes heap) { return kJvmNative + share_of(heap, kJvmNativePerHeapByte); }

/// The heap that garbage touches. A collector that has its whole heap from the start leaves only a reserve of 10%
/// (G1ReservePercent). The cap on that is assumed, so that a large heap lends no gigabytes to processes beside it.
inline constexpr double kUntouchedHeapShare = 0.1;
inline constexpr Bytes kMostUntouchedHeap = 256_MiB;
/// G1 without -Xms grows its heap only while collections are costly, and so by more in one run than in the next: to
/// this many times what is live, or with little live to this size.
inline constexpr double kLeastHeapOverLive = 1.15;
inline constexpr double kMostHeapOverLive = 1.3;
inline constexpr Bytes kLeastGrownHeap = 128_MiB;
inline constexpr Bytes kMostGrownHeap = 384_MiB;
/// Assumed, since only short runs were measured: garbage enough takes any heap to within this of its limit.
inline constexpr Bytes kMostUngrownHeap = 768_MiB;

/// A heap copy of an UnsafeRow beyond its bytes: the row object, the array's header and a reference.
inline constexpr double kRowCopyOverhead = 60;

/// Copies of the rows that collect() holds at its peak: as Spark's rows, and as the caller's, which are larger.
inline constexpr double kCollectedRowCopies = 2.25;

/// What toPandas without Arrow takes in Python, estimated: a Row object with its attributes, and copies of its values.
inline constexpr double kPythonRow = 400;
inline constexpr double kPythonRowCopies = 4;

/// Resident size of a Python worker that has imported PySpark, with and without pandas and Arrow, and of their daemon.
inline constexpr Bytes kPandasWorker = 134_MiB;
inline constexpr Bytes kPlainWorker = 58_MiB;
inline constexpr Bytes kPythonDaemon = 54_MiB;
/// Copies of its batch, or of its group, that a pandas worker holds at its peak.
inline constexpr double kBatchCopies = 4.5;
inline constexpr double kGroupCopies = 4;
/// The same where strings become Python objects, as before pandas 3: for the narrowest strings, and for wide ones.
inline constexpr double kBatchCopiesOfNarrowStrings = 24;
inline constexpr double kBatchCopiesOfWideStrings = 11;
inline constexpr double kNarrowStringRow = 44;  ///< the bytes of a row in the first of those
/// Copies in the JVM's direct memory, where Arrow builds what it sends and takes in what comes back.
inline constexpr double kDirectBatchCopies = 4;
inline constexpr double kDirectGroupCopies = 2;
/// Address space that a worker maps and does not touch, which counts against spark.executor.pyspark.memory.
/// Without a cap a pandas worker maps about 1 GiB more, but it can do without that.
inline constexpr Bytes kPandasUntouched = 440_MiB;
inline constexpr Bytes kPlainUntouched = 188_MiB;

/// How far off the figures above, and other memory that no pool tracks, may be. A peak this close to a limit is at
/// risk.
inline constexpr double kUntrackedError = 0.15;
/// The same for spill readers, whose buffers have a fixed size. Only the count of files can be off.
inline constexpr double kSpillReaderError = 0.05;

/// How much two equal tasks that start together differ in speed, as the deviation of a logarithm.
inline constexpr double kLeastDrift = 0.006;
inline constexpr double kMostDrift = 0.16;

/// Spilling a record and merging it back, with the file in the page cache.
inline constexpr double kSpillSecondsPerRecord = 0.8e-6;
/// Assumed, not measured: what a local SSD adds for each GiB before compression.
inline constexpr double kSpillSecondsPerGib = 0.5;
/// The share of both that is spent writing.
inline constexpr double kSpillWriteShare = 0.7;

}  // namespace spillway::measured
