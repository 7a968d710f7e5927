#pragma once

#include <map>
#include <set>

#include "tools/eventlog/totals.h"
#include "tools/planning/fleet/plan.h"
#include "tools/results/verification.h"

namespace spillway::planning {

/// What is settled when a run is submitted. A prediction of the run is given nothing else of it.
struct Submitted {
  Shape shape;
  Settings settings;  ///< as logged, with those that the job set in code
  Settings in_code;
  std::set<std::string> query;  ///< each operator with each of its columns, whatever the strategy of a join
  std::map<std::string, std::vector<FileRead>> reads;  ///< by table; a source that is no file has no bytes
  bool whole = false;                                  ///< otherwise the log ends before some of its queries and reads
};

/// What `verify` keeps of one log.
struct PastRun {
  std::string job;
  std::string input;
  std::string identity;  ///< the same for copies of one log
  double start = 0;      ///< in seconds since the epoch
  double rows = 0;       ///< read by all its stages
  Submitted submitted;
  Workload workload;
  eventlog::RunTotals observed;
  results::Ending ending = results::Ending::stopped;
  std::vector<std::string> failures;
  std::string failed_stage;  ///< its id and name
};

/// Throws InputError for an input that is no log.
PastRun past_run(input::Input input);

/// `options` with the size of the later run's input over that of the earlier one, for each table.
SimulationOptions with_input_of(const Submitted& later, const Submitted& earlier, SimulationOptions options);

/// Why the logged `runs` of one job give no ground to shrink it: one of them needed more memory than was predicted from
/// the earlier ones. Empty if none did.
std::string past_miss(std::span<const results::FleetRun> runs, const PlanOptions& options);

/// Reads each source once. Each run is predicted from the job's earlier runs, or with a `plan`, which is the path of
/// what `spillway plan --json` printed, held against that. Throws InputError for a bad plan.
results::Verification verify(const std::vector<std::string>& sources, const std::optional<std::string>& plan,
                             const PlanOptions& options);

/// Holds the jobs' `runs`, which are sorted by job and start, against the plan at `path`. Throws InputError.
std::vector<results::Rollout> hold_against_plan(const std::string& path, std::span<const PastRun> runs,
                                                const SimulationOptions& options);

}  // namespace spillway::planning
