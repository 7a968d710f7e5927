#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/partitioning/stage_tasks.h"
#include "model/workload/datasets.h"
#include "sim/random.h"

// From a shuffle's keys to its partitions: how keys are hashed, drawn for a trial, and placed.

namespace spillway {

namespace partitioning_draw {
/// The first part of the name of each draw made in this folder. They start far from other folders' small numbers.
enum Name : std::uint64_t {
  kReadSizes = 0x5041525400,
  kShuffleSizes,
  kRowBytes,
  kDistinctKeys,
  kHotShare,
  kAnonymousHash,
  kSeenHash,
  kRankHash,
  kKeyNoise,
  kRowNoise,
  kRangeNoise,
};
}  // namespace partitioning_draw

/// The hash that Spark SQL partitions by: Murmur3 with seed 42. A stock Murmur3 differs on the last bytes of a string.
/// Absent when the key's value is not known.
std::optional<std::int32_t> sql_hash(const KeyIdentity& key);

/// Java's hashCode, which an RDD partitions by. Differs from Java for a string beyond ASCII.
std::optional<std::int32_t> java_hash(const KeyIdentity& key);

/// The partition of a hash, which is never negative.
constexpr std::int32_t partition_of(std::int32_t hash, std::int32_t partitions) {
  const std::int32_t remainder = hash % partitions;
  return remainder < 0 ? remainder + partitions : remainder;
}

/// A key that is placed on its own.
struct SingleKey {
  double rows = 0;
  std::int32_t hash = 0;
  bool anonymous = true;  ///< nothing is known of where it goes
  double position = 0;    ///< in sort order, from 0 to 1
};

/// The keys that are too many and too small to place one by one.
struct KeyTail {
  double rows = 0;
  double keys = 0;
  double squares = 0;  ///< the sum of each key's rows squared, which is the variance that hashing them gives
  double largest = 0;
};

/// The keys of one shuffle in one trial.
struct KeyPopulation {
  std::vector<SingleKey> hot;
  std::vector<SingleKey> head;  ///< the commonest of the others
  KeyTail tail;
};

/// A shuffle as it is read in one trial.
struct ShuffleContents {
  const Shuffle& shuffle;
  DatasetIndex dataset = 0;
  std::int64_t rows = 0;  ///< with the copies that salting makes
  int salt = 1;           ///< its own, or that of the other side of its join
  double scale = 1;
  sim::Draws draws;
};

/// The sum of rank^-exponent over the ranks above `from`, up to `to`.
double power_sum(double from, double to, double exponent);

/// Draws the keys, in enough detail for `partitions` partitions. A key's hash depends on its value or its rank and on
/// the trial, never on the shuffle or the count, so both sides of a join and any two shapes agree on it.
KeyPopulation draw_keys(const ShuffleContents& contents, std::size_t partitions);

/// What each of a shuffle's `count` partitions holds: by its known sizes where they apply, and otherwise by its keys.
std::vector<Slice> place_rows(const ShuffleContents& contents, std::size_t count);

/// The whole shuffle as one partition.
Slice all_rows(const ShuffleContents& contents);

}  // namespace spillway
