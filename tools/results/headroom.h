#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/results/shape_result.h"

namespace spillway::results {

struct ScaledPrediction {
  double scale = 1;
  Prediction prediction;
};

inline std::optional<double> scale_of(const std::optional<ScaledPrediction>& edge) {
  return edge ? std::optional{edge->scale} : std::nullopt;
}

struct Headroom {
  std::string name;
  Cluster cluster;
  Overrides conf;
  ScaledPrediction today;
  std::vector<ScaledPrediction> steps;  ///< the scales that were walked, from the smallest
  // The smallest scale found at which each holds.
  std::optional<ScaledPrediction> spills;
  std::optional<ScaledPrediction> at_risk;  ///< or fails
  std::optional<ScaledPrediction> fails;
  std::optional<ScaledPrediction> inconclusive;
  std::optional<double> safe_up_to;  ///< every scale that was tried up to this one is safe
  std::string reason;                ///< why the search ended early or never began; else empty
};

struct FleetHeadroom {
  struct Job {
    std::string input;  ///< its largest run
    Headroom headroom;  ///< under the name that its runs share
  };
  std::vector<Job> jobs;  ///< the first to give way first
  std::vector<std::string> unreadable;
};

}  // namespace spillway::results
