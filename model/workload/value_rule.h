#pragma once

#include "model/config/bytes.h"

// A struct of the workload lists its keys in a scenario file in `describe`, which serves both to read and to write it.
// The `form` is a scenario::Form, and a key may come with one of these rules.

namespace spillway::scenario {

enum class Unit { number, bytes, seconds, fraction };

/// The most rows or keys that anything may count: a row takes at least a byte.
inline constexpr double kMaxCount = kMaxBytes.real();

/// How a value is spelt and what it may be. For an Estimate, an optional or a list, it is about each number in it.
struct Rule {
  Unit unit = Unit::number;
  double low = 0;
  double high = kMaxCount;
  bool above_low = false;  ///< `low` itself is refused
};

constexpr Rule between(double low, double high) { return {Unit::number, low, high}; }
constexpr Rule above(double low, double high) { return {Unit::number, low, high, true}; }

inline constexpr double kMaxInt = 2147483647;  // Spark counts partitions and executors in a Java int
inline constexpr Rule kCount{};
inline constexpr Rule kPositiveInt = between(1, kMaxInt);
inline constexpr Rule kAtLeastOne = between(1, kMaxCount);
inline constexpr Rule kFactor = between(0, 1e6);
inline constexpr Rule kSize{Unit::bytes};
inline constexpr Rule kWidth{Unit::bytes, 0, kMaxCount, true};
inline constexpr Rule kFraction{Unit::fraction, 0, 1};
inline constexpr Rule kSeconds{Unit::seconds, 0, 1e9};  // 31 years, which a clock in nanoseconds can hold
inline constexpr Rule kCompression = above(0, 1000);    // framing makes a few tiny rows larger

}  // namespace spillway::scenario
