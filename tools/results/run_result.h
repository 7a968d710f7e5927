#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/results/audit.h"
#include "tools/results/observed.h"
#include "tools/results/shape_result.h"
#include "tools/results/violation.h"

namespace spillway::results {

struct RunResult {
  std::string name;
  Cluster cluster;  ///< as the settings leave it
  Overrides conf;
  double scale = 1;
  Prediction prediction;
  std::optional<Observed> observed;
  Audit audit;  ///< of the log
  std::map<std::string, double> table_scales;
  /// The log's own shape at scale 1. Absent when there is no log, or when `prediction` is that already.
  std::optional<Prediction> separate_replay;
  std::vector<Violation> violations;  ///< of the scenario's `expect`
  bool dynamic_allocation = false;

  /// Only for a log.
  [[nodiscard]] const Prediction& replayed() const { return separate_replay ? *separate_replay : prediction; }
};

}  // namespace spillway::results
