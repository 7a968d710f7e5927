#include "tools/results/verification.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace spillway::results {
namespace {

/// A figure this close to its range is in it.
constexpr double kRangeSlack = 0.02;

using Runs = std::vector<const VerifiedRun*>;

std::optional<double> share_that(const Runs& runs, const auto& holds) {
  const auto count = static_cast<double>(std::ranges::count_if(runs, holds));
  return runs.empty() ? std::nullopt : std::optional{count / static_cast<double>(runs.size())};
}

/// The total miss over the observed total within each job, and then the mean over the jobs that have a total.
std::optional<double> error_over_jobs(const Runs& runs, Compared VerifiedRun::* figure, const auto& miss) {
  std::map<std::string_view, double> totals;
  for (const VerifiedRun* run : runs) totals[run->job] += (run->*figure).observed;
  std::erase_if(totals, [](const auto& job) { return job.second <= 0; });
  double sum = 0;
  for (const VerifiedRun* run : runs) sum += totals.contains(run->job) ? miss(run->*figure) / totals[run->job] : 0;
  return totals.empty() ? std::nullopt : std::optional{sum / static_cast<double>(totals.size())};
}

}  // namespace

bool Compared::in_range() const { return observed >= low * (1 - kRangeSlack) && observed <= high * (1 + kRangeSlack); }

double Compared::miss() const {
  return in_range() ? 0 : std::abs(predicted - observed) / std::max({predicted, observed, 1.0});
}

Score score_of(std::span<const VerifiedRun> runs, bool repeats) {
  Score score{.runs = static_cast<int>(runs.size())};
  Runs scored;
  for (const VerifiedRun& run : runs) {
    score.failures += run.ending == Ending::failed ? 1 : 0;
    score.wrong_safe += run.missed(Ending::failed) ? 1 : 0;
    score.retries_missed += run.missed(Ending::retried) ? 1 : 0;
    score.false_alarms += run.false_alarm() ? 1 : 0;
    if (run.repeat == repeats && run.ending != Ending::retried) scored.push_back(&run);
  }
  score.hedged = share_that(scored, [](auto* run) { return !is_safe(run->verdict) && run->verdict != Verdict::fails; });
  std::erase_if(scored, [](auto* run) { return run->ending != Ending::succeeded; });
  const auto difference = [](const Compared& figure) { return std::abs(figure.predicted - figure.observed); };
  const auto width = [](const Compared& figure) { return figure.high - figure.low; };
  score.memory_error = error_over_jobs(scored, &VerifiedRun::memory, difference);
  score.disk_error = error_over_jobs(scored, &VerifiedRun::disk, difference);
  score.time_error = error_over_jobs(scored, &VerifiedRun::seconds, difference);
  score.range_width = error_over_jobs(scored, &VerifiedRun::memory, width);
  score.time_out_of_range = share_that(scored, [](auto* run) { return !run->seconds.in_range(); });
  score.wrong_side =
      share_that(scored, [](auto* run) { return (run->memory.observed > 0) != (run->memory.predicted > 0); });
  std::erase_if(scored, [](auto* run) { return run->memory.observed == 0; });
  score.out_of_range = share_that(scored, [](auto* run) { return !run->memory.in_range(); });
  return score;
}

}  // namespace spillway::results
