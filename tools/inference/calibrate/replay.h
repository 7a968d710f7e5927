#pragma once

#include <vector>

#include "model/cluster/trial_result.h"
#include "model/config/shape.h"
#include "model/workload/workload.h"

namespace spillway::inference {

/// The shape and the amount of data with which a real run ended as it did.
struct Conditions {
  Shape shape;
  double scale = 1;
};

/// Trials of a workload, with their gauges. A single one takes the middle of every range. A large job gets a quarter as
/// many.
std::vector<TrialResult> replay_trials(const Workload& workload, const Conditions& real, int most_trials);

/// The median and the extremes of some figure of the trials.
template <typename Figure>
Ranged<double> over_trials(const std::vector<TrialResult>& trials, Figure figure) {
  std::vector<double> values;
  values.reserve(trials.size());
  for (const TrialResult& trial : trials) values.push_back(figure(trial));
  std::ranges::sort(values);
  return {values[values.size() / 2], values.front(), values.back()};
}

}  // namespace spillway::inference
