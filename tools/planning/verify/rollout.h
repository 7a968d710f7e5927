#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/planning/verify/past_run.h"
#include "tools/results/shape_result.h"

namespace spillway::planning {

/// What a plan says of one job, whose figures are those of its largest run.
struct Promise {
  std::string job;
  results::Overrides conf;
  Node node;
  double rows = 0;
  double last_start = 0;  ///< of the runs that the plan was made from, to the minute
  double seconds = 0;     ///< 0 where the plan promises no figures
  double most_seconds = 0;
  double cost = 0;
};

/// Reads what `spillway plan --json` printed. Throws InputError.
std::vector<Promise> read_promises(const std::string& path);

/// `runs` are the job's, in the order of their starts.
results::Rollout hold_against(const Promise& promise, std::span<const PastRun> runs, const SimulationOptions& options);

}  // namespace spillway::planning
