#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tools/eventlog/observed_run.h"

namespace spillway::eventlog {

/// Counts and sums over every task end, whatever its outcome or attempt.
struct Totals {
  double seconds = 0;  ///< on the clock, from start to end, or to the last time stamp where the end is missing
  std::int64_t task_ends = 0;
  std::int64_t failed_task_ends = 0;  ///< those that are not a success
  Bytes memory_spilled;
  Bytes disk_spilled;
};

struct RunTotals {
  RunOutcome outcome = RunOutcome::incomplete;
  Totals overall;
  std::map<int, Totals> stages;   ///< those that were submitted or have tasks
  std::vector<std::string> gaps;  ///< what the log lacks
};

RunTotals totals_of(const ObservedRun& run);

/// The input and shuffle records of every task that succeeded.
double rows_read(const ObservedRun& run);

/// The highest running sum of `changes`, each a time and +1 or -1. At one time, what ends comes before what starts.
int most_at_once(std::vector<std::pair<Millis, int>> changes);

/// Whether the stage ran tasks for a query of which the log has no plan.
bool lacks_plan(const ObservedRun& run, const ObservedStage& stage);

}  // namespace spillway::eventlog
