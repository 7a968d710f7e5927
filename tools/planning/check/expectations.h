#pragma once

#include <string>
#include <vector>

#include "model/cluster/prediction.h"
#include "tools/results/limits.h"
#include "tools/scenario/expectations.h"

namespace spillway::planning {

/// Every expectation that the prediction does not meet. A limit on a figure that is not known is not met, and neither
/// is one on a stage that does not exist. A margin is met where the resource is not used or has no limit.
std::vector<results::Violation> unmet_expectations(const scenario::Expectations& expect, const Prediction& prediction);

/// What `check` holds against a job. It must also be whole and safe, unless an expectation says how unsafe it may be.
/// Null entries are passed over.
std::vector<results::Violation> violations_of(std::vector<const scenario::Expectations*> expected,
                                              const Prediction& prediction);

/// Why it fails, spills or has no verdict, as a clause.
std::string cause_in_brief(const Prediction& prediction);

}  // namespace spillway::planning
