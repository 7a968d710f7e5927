#pragma once

#include "model/workload/operators/traits.h"

namespace spillway {

/// Gives the first rows of each task, and stops reading.
struct Limit {
  double rows = 1;  ///< for each task, under any --scale

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "limit", .rows_per_task = rows, .stops_reading = true};
  }
  static UncertainSizes uncertain_sizes() { return {}; }
  friend bool operator==(const Limit&, const Limit&) = default;
};

}  // namespace spillway
