#pragma once

#include "model/workload/operators/traits.h"

namespace spillway {

/// What the reduce side keeps its records in.
enum class RddMap {
  groups,   ///< every value of each key, as for groupByKey
  reduced,  ///< one value for each key, as for reduceByKey
  sorted,   ///< every record, in an ExternalSorter, as for sortByKey
};

/// The reduce side of an RDD shuffle.
struct RddCombine {
  /// Of a group: a short key with its buffer and its table slots, and one boxed value with its place in the buffer.
  static constexpr double kKeyBytes = 90;
  static constexpr double kLeastValueBytes = 16;

  Estimate object_bytes = 200;  ///< the heap that a record adds, by Spark's SizeEstimator with compressed pointers
  RddMap map = RddMap::groups;
  Estimate rows_per_key = 1;
  /// The share of a task's records over which `object_bytes` holds. Early records bring more new keys, and cost more.
  /// With 0 it is the size of a record whose key is new.
  double measured_over = 1;

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "rdd_combine", .word = "combine", .blocks = true, .speed = {{2000, 0}, {500, 0}}};
  }
  UncertainSizes uncertain_sizes() { return {&object_bytes}; }
  friend void describe(auto& form, RddCombine& combine) {
    form.field("object_bytes", combine, &RddCombine::object_bytes, scenario::kSize);
    bool sorted = combine.map == RddMap::sorted;
    bool holds_groups = combine.map != RddMap::reduced;
    form.always("sorted", sorted);
    form.always("holds_groups", holds_groups);
    combine.map = sorted ? RddMap::sorted : holds_groups ? RddMap::groups : RddMap::reduced;
    form.field("rows_per_key", combine, &RddCombine::rows_per_key, scenario::kAtLeastOne);
    form.field("measured_over", combine, &RddCombine::measured_over, scenario::kFraction);
  }
  friend Running start(const RddCombine& combine, const Setup& setup);
  friend bool operator==(const RddCombine&, const RddCombine&) = default;
};

}  // namespace spillway
