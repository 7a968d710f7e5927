#pragma once

#include "model/workload/estimate.h"
#include "model/workload/operators/traits.h"

namespace spillway {

/// The reduce side of an RDD shuffle.
struct RddCombine {
  /// Of a group: a short key with its buffer and its table slots, and one boxed value with its place in the buffer.
  static constexpr double kKeyBytes = 90;
  static constexpr double kLeastValueBytes = 16;

  Estimate object_bytes = 200;  ///< the heap that a record adds, by Spark's SizeEstimator with compressed pointers
  bool sorted = false;          ///< ExternalSorter, as in sortByKey, rather than ExternalAppendOnlyMap
  bool holds_groups = true;     ///< keeps every value of a key, as groupByKey does
  Estimate rows_per_key = 1;
  /// The share of a task's records over which `object_bytes` holds. Early records bring more new keys, and cost more.
  double measured_over = 1;

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "rdd_combine", .word = "combine", .blocks = true, .speed = {{2000, 0}, {500, 0}}};
  }
  friend bool operator==(const RddCombine&, const RddCombine&) = default;
};

}  // namespace spillway
