#pragma once

#include "model/config/bytes.h"

// Limits that are fixed in Spark's source, or that are the default of a setting which is not modelled.
namespace spillway::spark {

/// BroadcastExchangeExec refuses more rows than this.
inline constexpr double kMostBroadcastRows = 512e6;
inline constexpr double kMostBroadcastRowsWithUnpackedKey = 357913941;
/// spark.resultGetter.threads: the driver fetches so many results at once.
inline constexpr double kResultsInHand = 4;
/// spark.scheduler.minRegisteredResourcesRatio on YARN and Kubernetes. Standalone starts with the first executor.
inline constexpr double kRegisteredShare = 0.8;

}  // namespace spillway::spark

// What the model of a cluster takes that Spark's rules do not give.
namespace spillway::measured {

/// The share of time in collections grows by this power as a slot's heap shrinks: the upper quartile over recorded
/// jobs, by tests/truth/times.py.
inline constexpr double kGcExponent = 0.25;
/// By how much a job's spill differs between two real runs on one shape, by the repeats in tests/truth/runs.
inline constexpr double kRerunError = 0.05;

// Assumed, not measured.

/// The driver's heap for a task while its stage runs, and for a map status.
inline constexpr double kTaskMetadata = 2048;
inline constexpr double kMapStatusHeader = 200;
/// A map status that is a bitmap has few holes, and packs to this share.
inline constexpr double kPackedBitmap = 0.1;
/// How far off the size of a stage's results may be, and that of a broadcast table.
inline constexpr double kResultError = 0.03;
inline constexpr double kBroadcastError = 0.05;
/// The share of time in collections on a heap that is half full, with one collecting thread and with several.
inline constexpr double kSerialGcCost = 0.04;
inline constexpr double kParallelGcCost = 0.02;
/// A small machine has up to so many cores for each that tasks get: compilers, collectors and the driver take the rest.
inline constexpr double kMostCoresBeside = 2;
/// The share of trials in which the last executors come late, and in which keys take the growth that was not assumed.
inline constexpr double kLateExecutorsShare = 0.2;
inline constexpr double kOtherGrowthShare = 0.15;
/// Under both of these shares of a task's memory and of the job's time, a stage that is not explained does not matter.
inline constexpr double kNoticeableInput = 0.02;
inline constexpr double kNoticeableTime = 0.1;
/// A task that reads up to this multiple of a logged one is taken as the same, since sizes vary from trial to trial.
inline constexpr double kSameTask = 1.1;
/// A prediction warns of this share of time in collections, and of the pauses of a heap this large.
inline constexpr double kHighGcShare = 0.1;
inline constexpr Bytes kVeryLargeHeap = 64_GiB;

}  // namespace spillway::measured
