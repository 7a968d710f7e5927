#pragma once

#include "tools/input/input.h"
#include "tools/results/fleet_plan.h"

// Which runs belong to one job, and what they say together. A job's runs are in the order of their starts.
namespace spillway::planning {

struct RunName {
  std::string job;              ///< the name without dates, times and ids
  std::optional<double> start;  ///< its first date, as UTC, in seconds since the epoch
  bool has_time_of_day = false;
};
RunName parse_run_name(const std::string& name);

/// The same for a run, whose log knows its start better than its name does. A name that Spark gives to every shell
/// says nothing of the job, so it gets the application's id and stands alone.
RunName identify_run(const input::Input& run);

/// A job with this one run, not yet planned. The run was read from `source`.
results::PlannedJob survey_run(const input::Input& input, const std::string& source);

/// Joins neighbouring jobs that share a name, and finds each one's largest run, schedule and growth.
void group_runs(std::vector<results::PlannedJob>& jobs);
const results::FleetRun& largest_run(const results::PlannedJob& job);

/// Its runs over the `period` that the whole fleet's runs cover, in seconds. Needs three starts, and most of a day.
std::optional<double> runs_per_month(std::span<const results::FleetRun> runs, double period);

/// The compound growth of its rows, as a share. Needs three whole runs over two days. It is the median over pairs of
/// runs that lie half the history apart, so one large run is not taken for a trend.
std::optional<double> growth_per_month(std::span<const results::FleetRun> runs);

/// How much times vary, as the sigma of a lognormal, from the logarithms of the factors by which some were missed. It
/// follows their median, so that one odd run does not count, and is 0 with fewer than two.
double spread_of(std::vector<double> misses);
/// That of each run's time against the time of the run before, beyond what their rows explain.
double run_to_run_spread(std::span<const results::FleetRun> runs);
/// Makes the range around `median` hold at least nine in ten of the times with that spread.
void widen_by_spread(double median, double spread, double& low, double& high);

}  // namespace spillway::planning
