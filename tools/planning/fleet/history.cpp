#include "tools/planning/fleet/history.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace spillway::planning {
namespace {

constexpr double kSecondsPerHour = 3600;
constexpr std::size_t kFewestRuns = 3;

}  // namespace

std::optional<double> runs_per_month(std::span<const results::FleetRun> runs, double period) {
  constexpr double kMostOfADay = 20 * kSecondsPerHour;
  std::vector<double> starts;
  for (const auto& run : runs) {
    if (run.start && (starts.empty() || *run.start > starts.back())) starts.push_back(*run.start);
  }
  if (starts.size() < kFewestRuns || period < kMostOfADay) return std::nullopt;
  // The last run stands for one more interval, so that 30 daily runs take 30 days and not 29.
  const auto count = static_cast<double>(starts.size());
  return results::kSecondsPerMonth * count / std::max(period, (starts.back() - starts.front()) * count / (count - 1));
}

std::optional<double> growth_per_month(std::span<const results::FleetRun> runs) {
  constexpr double kAboutTwoDays = 44 * kSecondsPerHour;
  std::vector<std::pair<double, double>> sizes;
  for (const auto& run : runs) {
    if (!run.start || !run.left_out.empty() || run.rows <= 0) continue;
    if (sizes.empty() || *run.start > sizes.back().first) sizes.emplace_back(*run.start, std::log(run.rows));
  }
  if (sizes.size() < kFewestRuns || sizes.back().first - sizes.front().first < kAboutTwoDays) return std::nullopt;
  const std::size_t apart = sizes.size() / 2;
  std::vector<double> slopes;
  for (std::size_t at = apart; at < sizes.size(); ++at) {
    slopes.push_back((sizes[at].second - sizes[at - apart].second) / (sizes[at].first - sizes[at - apart].first));
  }
  std::ranges::sort(slopes);
  const double median = (slopes[(slopes.size() - 1) / 2] + slopes[slopes.size() / 2]) / 2;
  return std::expm1(median * results::kSecondsPerMonth);
}

}  // namespace spillway::planning
