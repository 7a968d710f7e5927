#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/cluster/prediction.h"
#include "model/workload/value_rule.h"
#include "tools/scenario/json/json.h"

namespace spillway::scenario {

/// A key of an `expect` that bounds one figure: from above if it starts with max_, else from below.
struct ExpectedFigure {
  std::string_view key;
  Unit unit;
  std::optional<double> (*of_job)(const Prediction&);  ///< null where only a stage has it
  double (*of_stage)(const StagePrediction&) = nullptr;
};

/// All but min_margin and min_cache_residency, which each bound several figures.
std::span<const ExpectedFigure> expected_figures();

/// What an `expect` states of a job, or of one stage. An empty member states nothing.
struct Expectations {
  std::vector<Verdict> verdict;                       ///< any of these
  std::vector<FailureKind> failure;                   ///< a failure of any of these kinds is predicted
  std::map<std::string, double, std::less<>> bounds;  ///< by key, such as "max_seconds" or "min_margin.heap"
  std::vector<Expectations> stages;                   ///< in the file's order
  std::string stage;  ///< of one of those: every stage of this name, or else the stage whose id is this number
};

/// Reads the value of an `expect` key.
Expectations read_expectations(Json json);

}  // namespace spillway::scenario
