#include "tools/inference/solve/partition_recovery.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <queue>

namespace spillway::inference {
namespace {

/// Gives each further partition to the task whose partitions are largest, and first to those within the target.
std::vector<std::size_t> partitions_by_task(std::span<const double> task_bytes, std::size_t partitions, double target) {
  std::vector<std::size_t> counts(task_bytes.size(), 1);
  const bool any_merged = may_be_merged(std::ranges::min(task_bytes), target);
  std::priority_queue<std::pair<double, std::size_t>> largest;
  for (std::size_t task = 0; task < task_bytes.size(); ++task) {
    if (!any_merged || may_be_merged(task_bytes[task], target)) largest.emplace(task_bytes[task] / 1.5, task);
  }
  for (std::size_t given = task_bytes.size(); given < partitions; ++given) {
    const std::size_t task = largest.top().second;
    largest.pop();
    largest.emplace(task_bytes[task] / (static_cast<double>(++counts[task]) + 0.5), task);
  }
  return counts;
}

/// `even` is the share of each task's rows that is spread over all its partitions.
PartitionShares with_excess_in_first(const std::vector<std::size_t>& counts, const std::vector<double>& even) {
  PartitionShares shares;
  for (std::size_t task = 0; task < counts.size(); ++task) {
    shares.emplace_back(counts[task], even[task] / static_cast<double>(counts[task])).front() += 1 - even[task];
  }
  return shares;
}

}  // namespace

bool may_be_merged(double task_bytes, double target) {
  constexpr double kRoundingSlack = 1.08;
  return task_bytes <= target * kRoundingSlack;
}

void merge_split_tasks(TaskRows& left, TaskRows& right, std::vector<double>& task_bytes) {
  std::size_t kept = 0;
  bool splitting_left = false;
  bool splitting_right = false;
  for (std::size_t task = 1; task < left.size(); ++task) {
    splitting_left = !splitting_right && right[task] > 0 && right[task] == right[kept];
    splitting_right = !splitting_left && left[task] > 0 && left[task] == left[kept];
    if (splitting_left || splitting_right) {
      TaskRows& split = splitting_left ? left : right;
      split[kept] += split[task];
      task_bytes[kept] += task_bytes[task];
      continue;
    }
    ++kept;
    left[kept] = left[task];
    right[kept] = right[task];
    task_bytes[kept] = task_bytes[task];
  }
  for (auto* column : {&left, &right, &task_bytes}) column->resize(std::min(kept + 1, column->size()));
}

PartitionShares uncoalesce(std::span<const double> task_bytes, std::size_t partitions, double target) {
  const std::vector<std::size_t> counts = partitions_by_task(task_bytes, partitions, target);
  PartitionShares shares;
  for (std::size_t task = 0; task < counts.size(); ++task) {
    const auto count = static_cast<double>(counts[task]);
    // The task before was closed because this one's first partition would have taken it past the target.
    const double least = task > 0 && task_bytes[task] > 0 ? (target - task_bytes[task - 1]) / task_bytes[task] : 0;
    constexpr double kRoundingDoubt = 0.03;  // of a task's size, as the rounding of its blocks is not known
    const bool uneven = count > 1 && least > (1 / count) + kRoundingDoubt && least < 1;
    const double merged_first = uneven ? std::min(least * 1.08, (least + 1) / 2) : 1 / count;
    const double first = may_be_merged(task_bytes[task], target) ? merged_first : 1;
    shares.emplace_back(counts[task], (1 - first) / std::max(count - 1, 1.0));
    shares.back().front() = first;
  }
  return shares;
}

std::vector<PartitionShares> uncoalesce_uneven_join(const TaskRows& left, const TaskRows& right,
                                                    std::size_t partitions) {
  const bool left_is_larger = std::reduce(left.begin(), left.end()) >= std::reduce(right.begin(), right.end());
  const TaskRows& large = left_is_larger ? left : right;
  const TaskRows& small = left_is_larger ? right : left;
  if (large.size() < 2 || large.size() >= partitions || std::ranges::min(small) <= 0 || std::ranges::min(large) <= 0)
    return {};
  std::vector<double> ratios(large.size());
  std::ranges::transform(large, small, ratios.begin(), std::divides{});
  std::ranges::sort(ratios);
  const double usual = ratios[(ratios.size() - 1) / 2];

  // The small side has about as many rows as keys, and the large side's rows for each key vary.
  constexpr double kLeastExcess = 0.15;
  constexpr double kDeviations = 6;
  std::vector<double> large_even(large.size(), 1);
  std::vector<double> small_even(large.size(), 1);
  TaskRows even;
  bool any = false;
  for (std::size_t task = 0; task < large.size(); ++task) {
    const double tolerance = 1 + std::max(kLeastExcess, kDeviations / std::sqrt(small[task]));
    const double ratio = large[task] / small[task] / usual;
    if (ratio > tolerance) large_even[task] = 1 / ratio;
    if (ratio * tolerance < 1) small_even[task] = ratio;
    any = any || large_even[task] < 1 || small_even[task] < 1;
    even.push_back(large[task] * large_even[task]);
  }
  if (!any) return {};
  const std::vector<std::size_t> counts = partitions_by_task(even, partitions, HUGE_VAL);
  std::vector sides{with_excess_in_first(counts, large_even), with_excess_in_first(counts, small_even)};
  if (!left_is_larger) std::swap(sides.front(), sides.back());
  return sides;
}

}  // namespace spillway::inference
