#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tools/results/limits.h"
#include "tools/results/shape_result.h"

// The answer of `plan`. It keeps a summary of each job and of each run, and no workload or prediction.
namespace spillway::results {

inline constexpr double kSecondsPerMonth = 365.25 * 86'400 / 12;
/// How far ahead growth is followed.
inline constexpr int kForecastMonths = 36;

/// One run on one shape.
struct RunFigures {
  Verdict verdict = Verdict::inconclusive;
  double seconds = 0;
  Cost cost;
  std::optional<int> nodes;  ///< that its executors and driver take
  // The ends of the range of its time and cost, as factors.
  double low = 1;
  double high = 1;

  /// Only then are its time and cost those of the whole job.
  [[nodiscard]] bool finishes() const { return verdict < Verdict::fails; }
};

struct FleetRun {
  std::string source;             ///< may hold a password: never print it
  std::string input;              ///< as it may be shown
  std::optional<double> start;    ///< seconds since the epoch
  bool has_time_of_day = false;   ///< false when a name gave only the date
  std::optional<double> seconds;  ///< as logged
  double rows = 0;                ///< read by all its stages
  std::string left_out;           ///< why it cannot be planned from, and what to supply; empty when it can
  RunFigures before;
  RunFigures after;
};

struct ExecutorSize {
  int cores = 0;
  Bytes heap;
  Bytes overhead;
  friend auto operator<=>(const ExecutorSize&, const ExecutorSize&) = default;
};

/// A job's largest run on one shape and node.
struct Placement {
  std::string node_type;  ///< empty for today's node, if that has no name
  Overrides conf;
  ExecutorSize size;
  std::optional<int> executors;  ///< absent when dynamic allocation has no limit
  RunFigures figures;
  Margins margins;
  std::string cause;   ///< why it fails or may fail
  std::string result;  ///< the prediction, as JSON
};

enum class PlanStatus { planned, kept, inconclusive, unreadable };
inline constexpr std::array<std::string_view, 4> kPlanStatusNames{"planned", "kept", "inconclusive", "unreadable"};
constexpr std::string_view name_of(PlanStatus status) { return kPlanStatusNames.at(static_cast<std::size_t>(status)); }

enum class SavingSource { node, memory, idle, tasks };
inline constexpr std::array<std::string_view, 4> kSavingSourceNames{"node", "memory", "idle", "tasks"};
using Savings = std::array<Ranged<double>, kSavingSourceNames.size()>;

struct PlannedJob {
  std::string name;   ///< without dates and ids
  std::string input;  ///< its largest run
  PlanStatus status = PlanStatus::kept;
  std::string reason;          ///< why it is unreadable, inconclusive, or has no safe shape
  std::string to_log;          ///< why it cannot be given less memory, and which log would show that it can
  std::vector<FleetRun> runs;  ///< by start
  Placement before;
  Placement after;
  std::string breaks_as_is;  ///< why today's settings are safe on none of the new nodes; else empty
  std::optional<double> runs_per_month;
  std::optional<double> growth_per_month;  ///< a share
  std::optional<int> months_left;          ///< until the new shape is no longer safe, if within kForecastMonths
  std::set<std::string> broken_rules;      ///< those that `check` would report under the plan
  std::set<std::string> warnings;
  std::vector<std::string> notes;          ///< what its figures take for granted
  Savings savings;                         ///< of the largest run, as cost_of counts
  std::map<std::string, int> node_limits;  ///< its share of each type, and under the empty name of all together
  bool to_size = true;                     ///< it has yet to be sized within those
  int grade = 0;                           ///< how well the plan meets the goal; less is better

  // For standard sizes.
  std::optional<double> cost_alone;               ///< on a size of its own; absent for a job that takes no part
  std::vector<std::optional<double>> size_costs;  ///< on each of FleetPlan::sizes; absent where it is not safe
  std::optional<std::size_t> standard_size;       ///< a position in FleetPlan::sizes

  /// Whether both sides have the figures of a whole run.
  [[nodiscard]] bool compared() const {
    return status <= PlanStatus::kept && before.figures.finishes() && after.figures.finishes();
  }
  [[nodiscard]] bool priced() const { return before.figures.cost.amount && after.figures.cost.amount; }
  /// Money where both sides have a price, else unit-hours.
  [[nodiscard]] double cost_of(const RunFigures& run) const {
    return priced() ? cost_figure(run.cost) : run.cost.unit_hours;
  }
  /// How many times its figures count, where jobs are weighed against each other.
  [[nodiscard]] double weight() const { return runs_per_month.value_or(1); }
};

/// What is done next to each job. Between two steps the jobs are looked at together.
enum class PlanStep { size_alone, price_sizes, adopt_sizes, done };

/// What the planner asked for.
struct PlanPremises {
  std::string prices;  ///< the name of the file
  std::string currency;
  double scale = 1;
  std::optional<double> deadline;
  double max_slowdown = 0;
  double growth = 0;
  std::optional<int> most_nodes;
};

struct FleetPlan {
  PlanStep next = PlanStep::size_alone;
  std::vector<PlannedJob> jobs;     ///< by name
  std::vector<ExecutorSize> sizes;  ///< the candidates for standard sizes, and in the end the chosen ones
  std::vector<std::string> skipped;
  int rounds = 0;                          ///< of sizing within the limits on nodes
  std::vector<std::string> limits_passed;  ///< those that it could not keep to, as clauses
  PlanPremises premises;
};

struct CostChange {
  int jobs = 0;
  Cost before{0.0, 0.0};
  Cost after{0.0, 0.0};
  Ranged<double> cost_after;  ///< as PlannedJob::cost_of counts
};

/// A run takes or returns nodes.
struct NodeChange {
  double at = 0;
  int nodes = 0;
  std::size_t job = 0;
  friend auto operator<=>(const NodeChange&, const NodeChange&) = default;
};

/// The most nodes in use at one moment.
struct NodePeak {
  int nodes = 0;
  double at = 0;                       ///< seconds since the epoch
  std::map<std::string, int> by_type;  ///< each type's own peak
};

struct PlanTotals {
  /// Money and unit-hours do not add up, so once a compared job has a price, only those with one count.
  [[nodiscard]] bool counts(const PlannedJob& job) const { return job.compared() && job.priced() == priced; }

  bool priced = false;
  Savings savings;     ///< of `total`
  CostChange total;    ///< the largest run of each job that counts
  CostChange monthly;  ///< of those with a schedule
  std::optional<NodePeak> peak_before;
  std::optional<NodePeak> peak_after;
  /// What the standard sizes cost beyond a size for each job, as a share.
  std::optional<double> standard_premium;
};

/// The mean of the job's whole runs times its runs in a month. It has no jobs when there is no schedule.
CostChange monthly_cost(const PlannedJob& job);

/// Today's or the `planned` ones, in order, of the runs whose time of day is known.
std::vector<NodeChange> node_changes(const FleetPlan& plan, bool planned);

/// The first and the last start of any run.
std::optional<std::pair<double, double>> period_of(const std::vector<PlannedJob>& jobs);

PlanTotals totals_of(const FleetPlan& plan);

}  // namespace spillway::results
