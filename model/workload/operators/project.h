#pragma once

#include <string>

#include "model/workload/operators/traits.h"

namespace spillway {

/// Passes rows on and holds nothing: filter, project, expand, generate, sort aggregation.
struct Project {
  [[nodiscard]] static OperatorTraits traits() { return {.name = "project"}; }
  static UncertainSizes uncertain_sizes() { return {}; }
  friend bool operator==(const Project&, const Project&) = default;
};

/// An operator of a real plan whose memory is not modelled. It passes rows on.
struct Unmodelled {
  std::string name;
  double pool_bytes = 0;  ///< that a run showed it to need, over all its tasks at scale 1

  [[nodiscard]] OperatorTraits traits() const { return {.name = "unmodelled", .blocks = pool_bytes > 0}; }
  static UncertainSizes uncertain_sizes() { return {}; }
  friend Running start(const Unmodelled& unknown, const Setup& setup);
  friend bool operator==(const Unmodelled&, const Unmodelled&) = default;
};

}  // namespace spillway
