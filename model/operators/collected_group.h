#pragma once

#include <cmath>

#include "model/operators/constants.h"
#include "model/workload/operator.h"

namespace spillway {

/// What a group of collect_list or collect_set takes on the heap, as multiples of its size in a row.
struct GroupFootprint {
  double objects = 1;    ///< while it is being collected
  double row = 1;        ///< added while it is written as a row
  double needs_gap = 0;  ///< the new array that must then fit among the large ones that the values lie in
};

/// `value_bytes` is a value's size in an array. `quantile` places what the workload leaves open.
/// A row's buffer grows to twice what it needs. Its first need is the slots, which is all that numbers take. Longer
/// values make it double from there, and the old buffer is live while the new one is filled.
inline GroupFootprint footprint_of_group(const ObjectAggregate& aggregate, double value_bytes, double quantile) {
  const bool numbers = value_bytes <= measured::kLargestNumber;
  const double object = numbers ? measured::kBoxedNumber : value_bytes + measured::kViewOfBytes;
  GroupFootprint group{.objects =
                           (object + measured::kReferences + (aggregate.set ? measured::kListNode : 0)) / value_bytes};
  if (numbers) {
    group.row = 2;
  } else {
    // Repeats hide how many values a set has, and so where the doubling ends.
    const double doublings = std::log2(value_bytes / spark::kArraySlot);
    group.needs_gap = std::exp2(aggregate.set ? quantile : std::ceil(doublings) - doublings);
    group.row = 1.5 * group.needs_gap;
  }
  // A partial group is first serialised, and those bytes then go into a row of their own.
  if (aggregate.partial) group.row += 1;
  return group;
}

}  // namespace spillway
