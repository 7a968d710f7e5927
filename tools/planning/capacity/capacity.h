#pragma once

#include "tools/planning/check/check.h"
#include "tools/results/capacity.h"

namespace spillway::planning {

inline constexpr int kMostNodes = 100'000;

struct CapacityOptions {
  std::string calendar_file;
  std::vector<results::ScheduledJob> calendar;  ///< empty: the busiest day
  /// For each row without a deadline: a time of day, or seconds from its start.
  std::optional<double> deadline_time;
  std::optional<double> deadline_seconds;
  std::optional<int> nodes;    ///< absent: the fewest that will do
  bool nodes_of_jobs = false;  ///< without `nodes`, take the count that the jobs' shapes have
  std::optional<Autoscaler> autoscaler;
  std::vector<Queue> queues;  ///< other queues of the calendar share what these leave
  std::optional<double> master_share;
};

/// Puts the surveyed jobs of `fleet` on one cluster, with the shapes that `check` gives them. Of `plan`, the goal's
/// node types, growth and slowdown count. Throws InputError.
results::Capacity capacity(const results::FleetPlan& fleet, const CapacityOptions& options, const CheckOptions& check,
                           const PlanOptions& plan);

/// Gives the run that stands for each late job a violation of the rule `min_on_time`, which a waiver may cover.
void add_late_jobs(const results::Capacity& night, const policy::Policy& policy,
                   std::vector<results::CheckedRun>& runs);

/// Completes `answer`, which has its node and the jobs' conditions, and ranks it among the result's answers. There is a
/// submission for each job of the result. `options.trials` must be set.
void size_night(std::span<const Submission> submissions, results::NodeAnswer answer, int most_nodes,
                const SimulationOptions& options, const ReportProgress& progress, results::Capacity& result);

/// "06:00", "6:00:30" or "6:00 AM" as seconds since midnight. Throws InputError, blamed on `key`.
double parse_time_of_day(std::string_view text, const std::string& key);

/// The first moment from `from` on at which the clock shows `time_of_day`.
double next_time_of_day(double time_of_day, double from);

/// Throws InputError with the file, the line, the column, the value and the fix.
std::vector<results::ScheduledJob> read_calendar(const std::string& path, std::vector<std::string>& warnings);

/// Makes the result's calendar of the day (in UTC) whose logs took longest together. A job without any time runs once,
/// at midnight.
void take_busiest_day(std::span<const results::PlannedJob> jobs, results::Capacity& result);

/// Matches the jobs' names with `names`, and puts their times on one clock. Throws InputError for an unknown job or a
/// cycle.
void schedule(std::vector<results::ScheduledJob>& jobs, std::span<const std::string_view> names);

}  // namespace spillway::planning
