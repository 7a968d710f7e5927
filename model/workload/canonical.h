#pragma once

#include <vector>

#include "model/workload/workload.h"

namespace spillway {

/// The operators under `root`, in post-order, left before right.
std::vector<Operator> subtree(const std::vector<Operator>& operators, OperatorIndex root);

/// The same job in the one order that scenario files give:
/// - a stage's operators in post-order;
/// - datasets as the stages produce them, and one without a producer where it is first read, or not at all;
/// - each dataset's `producer` is the stage that writes it;
/// - no volume or map count on a dataset whose producer decides them.
/// Random draws are named by position, so a log predicts what its imported scenario does only in this order.
Workload canonical(Workload workload);

}  // namespace spillway
