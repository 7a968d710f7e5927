#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/cluster/shared/night.h"
#include "tools/results/limits.h"
#include "tools/results/shape_result.h"

// The answer of `capacity`. Times are seconds on one clock, which starts at the midnight before the first job.
namespace spillway::results {

inline constexpr double kSecondsPerDay = 86'400;
/// The share of trials in which a job has to meet its deadline.
inline constexpr double kWantedOnTime = 0.95;

/// One job on one cluster. Times are medians over the trials, and absent if it does not get that far in most.
struct JobTiming {
  std::optional<double> start;
  std::optional<double> first_executor;
  std::optional<Ranged<double>> finish;
  double on_time = 0;       ///< the share of trials; without a deadline, those in which it finishes
  double late_seconds = 0;  ///< at the top of the range
  ShortageSeconds short_of{};
  std::optional<Shortage> waited_for;  ///< the longest of those, if it matters

  [[nodiscard]] bool is_late() const { return on_time < kWantedOnTime; }
};

/// What a job's own replay shows on one type of node, whatever their number.
struct JobCondition {
  Verdict verdict = Verdict::fits;  ///< before any fix
  std::string problem;              ///< why it fails, may fail or has no verdict
  Overrides fix;
  Margins margins;  ///< with that fix
  bool never_on_time = false;
  std::optional<double> earliest_finish;  ///< where it never waits for room
};

/// One row of a calendar, placed in the night.
struct ScheduledJob {
  std::string name;
  std::optional<double> start;     ///< a time of day, as written
  std::optional<double> deadline;  ///< likewise, until the job is placed
  std::vector<std::string> after;
  std::string queue;
  std::string where;  ///< the file and line
  std::string input;  ///< the run that stands for the job
  double due = 0;     ///< its start, or else the latest of the jobs that it follows
  std::vector<std::size_t> parents;
  /// A day, for a job that is simulated after the next midnight. Reports take it off, to give the times as written.
  double shift = 0;
  JobTiming timing;  ///< this and the next are those of the best answer
  JobCondition condition;

  /// The time for which it had no executor: after its own start while it waited for other jobs, and once submitted.
  [[nodiscard]] std::optional<double> wait_seconds() const {
    if (!timing.first_executor || !timing.start) return std::nullopt;
    return std::max(*timing.first_executor - (start ? due : *timing.start), 0.0);
  }
};

/// The night on a cluster of one size.
struct SizedNight {
  int nodes = 0;
  int peak_nodes = 0;
  double node_hours = 0;
  std::optional<double> cost;
  double deadlock = 0;      ///< the share of trials in which some job waits for ever
  double late_seconds = 0;  ///< of the latest job
  double last_finish = 0;
  std::vector<JobTiming> jobs;
  std::size_t typical_trial = 0;

  [[nodiscard]] bool deadlocks() const { return deadlock > 1 - kWantedOnTime; }
};

struct NodeAnswer {
  std::string name;  ///< empty for a node that flags describe
  Node node;
  SizedNight night;     ///< on the count that was given or found, else on the most that can be had
  bool enough = false;  ///< every job that can be on time is
  std::vector<JobCondition> jobs;
  std::vector<SizedNight> sizes;  ///< all that were tried, the smallest first

  [[nodiscard]] const SizedNight* one_fewer() const {
    const auto found = std::ranges::find(sizes, night.nodes - 1, &SizedNight::nodes);
    return found == sizes.end() ? nullptr : &*found;
  }
};

struct Capacity {
  std::vector<std::string> inputs;
  std::string calendar;  ///< its file, or how it was taken from the logs
  std::string policy;
  std::string currency;
  double scale = 1;
  int trials = 0;
  std::uint64_t seed = 0;
  std::optional<int> given_nodes;  ///< absent: the fewest that will do are searched for
  /// Set where the calendar has no deadline, and a search allows each job this much more than it takes with room.
  std::optional<double> allowed_slowdown;
  SharedCluster cluster;
  std::vector<ScheduledJob> jobs;
  double from = 0;                     ///< the first start
  double to = 0;                       ///< the last deadline, or the last finish of the best answer
  std::vector<NodeAnswer> answers;     ///< for each type of node, the best first
  std::vector<ClusterSample> samples;  ///< of the best, in its typical trial
  std::vector<std::string> notes;

  [[nodiscard]] const NodeAnswer& best() const { return answers.front(); }
};

}  // namespace spillway::results
