#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/cluster/prediction.h"
#include "tools/results/limits.h"

// The answer of `verify`, and the one definition of a prediction's error.
namespace spillway::results {

/// How a real run ended. One that `retried` lost tasks for lack of memory, and one that `stopped` failed for another
/// reason or is unfinished.
enum class Ending { succeeded, retried, failed, stopped };
inline constexpr std::array<std::string_view, 4> kEndingNames{"succeeded", "retried", "failed", "stopped"};
constexpr std::string_view name_of(Ending ending) { return kEndingNames.at(static_cast<std::size_t>(ending)); }

/// One figure of one run. A prediction that has no figures counts as 0.
struct Compared {
  double predicted = 0;
  double low = 0;
  double high = 0;
  double observed = 0;
  double last = 0;    ///< observed in the run that the prediction comes from
  std::string stage;  ///< where most of the difference lies

  [[nodiscard]] bool in_range() const;
  /// The difference as a share of the larger of the two; 0 when it is in range.
  [[nodiscard]] double miss() const;
};

struct VerifiedRun {
  std::string job;
  std::string input;
  std::string from;     ///< the run that it is predicted from
  double scale = 1;     ///< its input over that run's
  bool repeat = false;  ///< it has that run's settings, and about its input
  Ending ending = Ending::succeeded;
  Ending last_ending = Ending::succeeded;
  std::vector<std::string> failures;  ///< the kinds that the log's error may stand for
  std::string failed_stage;
  Verdict verdict = Verdict::inconclusive;
  bool has_figures = false;
  std::string predicted_failure;  ///< its kind
  std::string predicted_cause;    ///< why the verdict is not a safe one
  Margins margins;
  Compared memory;  ///< spill, in bytes
  Compared disk;
  Compared seconds;

  [[nodiscard]] bool missed(Ending trouble) const { return ending == trouble && is_safe(verdict); }
  [[nodiscard]] bool false_alarm() const { return ending == Ending::succeeded && verdict == Verdict::fails; }
};

/// A run that is not predicted.
struct LeftOutRun {
  std::string job;
  std::string input;
  std::string kind;  ///< "first", "changed", "stopped", "unusable" or "unreadable"
  std::string reason;
};

/// From the worst to the best.
enum class RolloutStatus { failed, broken, not_adopted, no_runs, kept };
inline constexpr std::array<std::string_view, 5> kRolloutNames{"failed", "broken", "not_adopted", "no_runs", "kept"};
constexpr std::string_view name_of(RolloutStatus status) { return kRolloutNames.at(static_cast<std::size_t>(status)); }

/// One job of a plan, against the runs that followed. Figures are on the data of the plan; 0 is unknown.
struct Rollout {
  std::string name;
  RolloutStatus status = RolloutStatus::no_runs;
  std::string reason;
  std::vector<std::string> runs;  ///< those with the plan's settings
  bool priced = false;            ///< else costs are in unit-hours
  double promised_seconds = 0;
  double promised_cost = 0;
  double realised_seconds = 0;
  double realised_cost = 0;
  double growth = 0;  ///< the latest run's rows over the plan's

  [[nodiscard]] bool adopted() const { return !runs.empty() && status != RolloutStatus::not_adopted; }
  [[nodiscard]] bool breaks_promise() const { return status <= RolloutStatus::broken; }
};

struct Verification {
  std::vector<std::string> inputs;
  std::string plan;               ///< the file that the runs are held against, if any
  std::vector<double> starts;     ///< of every log that was read, in seconds since the epoch
  std::vector<VerifiedRun> runs;  ///< by job and start
  std::vector<LeftOutRun> left_out;
  std::vector<Rollout> rollouts;

  /// So that the order does not depend on how the logs were shared out. A job's runs stay in order of time.
  void sort_by_job() {
    std::ranges::stable_sort(runs, {}, &VerifiedRun::job);
    std::ranges::stable_sort(left_out, {},
                             [](auto& run) { return std::pair{run.job, run.job.empty() ? run.input : ""}; });
  }
};

/// docs/verify.md defines each. An error or a share is absent where no run has anything to measure it on.
struct Score {
  int runs = 0;
  std::optional<double> memory_error;
  std::optional<double> disk_error;
  std::optional<double> time_error;
  std::optional<double> out_of_range;
  std::optional<double> time_out_of_range;
  std::optional<double> range_width;
  std::optional<double> wrong_side;
  std::optional<double> hedged;
  int failures = 0;
  int wrong_safe = 0;
  int retries_missed = 0;
  int false_alarms = 0;
};

/// Counts are of all the runs. Errors and shares are of those that are `repeats`, or else of the others.
Score score_of(std::span<const VerifiedRun> runs, bool repeats = false);

}  // namespace spillway::results
