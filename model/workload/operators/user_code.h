#pragma once

#include "model/workload/operators/traits.h"

namespace spillway {

/// Memory that the job's own code holds in each task, from start to end.
struct UserCode {
  Estimate heap_bytes = 0;
  Estimate native_bytes = 0;
  Estimate largest_record = 0;

  [[nodiscard]] static OperatorTraits traits() { return {.name = "user_code"}; }
  UncertainSizes uncertain_sizes() { return {&heap_bytes, &native_bytes, &largest_record}; }
  friend Running start(const UserCode& code, const Setup& setup);
  friend bool operator==(const UserCode&, const UserCode&) = default;
};

}  // namespace spillway
