#pragma once

#include <set>

#include "tools/planning/search.h"

namespace spillway::planning {

/// What is to be fixed: a kind of failure, or when absent, spill.
using Problem = std::optional<FailureKind>;

/// A change of settings that people try against a failure or against spill.
struct Remedy {
  std::string_view name;  ///< such as "more heap"
  std::set<Problem> acts_on;
  Steps steps;
};

/// Those that can bear on the job, the plainest first.
std::vector<Remedy> remedies_of(const MoveStart& from);
Steps steps_of(std::string_view remedy, const MoveStart& from);

/// Turns on adaptive execution and its splitting of skewed partitions, where they are off.
results::Overrides with_skew_joins(const PartitioningConf& conf);

}  // namespace spillway::planning
