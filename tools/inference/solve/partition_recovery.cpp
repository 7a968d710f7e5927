#include <algorithm>
#include <cmath>
#include <queue>

#include "tools/inference/constants.h"
#include "tools/inference/numbers.h"
#include "tools/inference/solve/fits.h"

namespace spillway::inference {
namespace {

/// Gives each further partition to the task whose partitions are largest, and first to those within the target.
std::vector<std::size_t> partitions_by_task(std::span<const double> task_bytes, std::int64_t partitions,
                                            double target) {
  std::vector<std::size_t> counts(task_bytes.size(), 1);
  const bool any_merged = may_be_merged(std::ranges::min(task_bytes), target);
  std::priority_queue<std::pair<double, std::size_t>> largest;
  for (std::size_t task = 0; task < task_bytes.size(); ++task) {
    if (!any_merged || may_be_merged(task_bytes[task], target)) largest.emplace(task_bytes[task] / 1.5, task);
  }
  for (auto given = std::ssize(task_bytes); given < partitions; ++given) {
    const std::size_t task = largest.top().second;
    largest.pop();
    largest.emplace(task_bytes[task] / (number(++counts[task]) + 0.5), task);
  }
  return counts;
}

/// For each side, the share of each task's rows that keeps the usual proportion to the other side.
std::vector<std::vector<double>> even_shares(std::span<const TaskRows> sides, std::size_t tasks) {
  std::vector even(sides.size(), std::vector<double>(tasks, 1));
  if (sides.size() != 2 || tasks < 2 || std::ranges::min(sides[0]) <= 0 || std::ranges::min(sides[1]) <= 0) return even;
  const std::size_t large = sum_of(sides[0]) >= sum_of(sides[1]) ? 0 : 1;
  const TaskRows& small = sides[1 - large];
  std::vector<double> ratios(tasks);
  std::ranges::transform(sides[large], small, ratios.begin(), std::divides{});
  std::vector<double> rising = ratios;
  std::ranges::sort(rising);
  // The small side has about as many rows as keys, and the large side's rows for each key vary.
  for (std::size_t task = 0; task < tasks; ++task) {
    const double tolerance =
        1 + std::max(assumed::kLeastJoinExcess, assumed::kDeviationsOfJoinExcess / std::sqrt(small[task]));
    const double ratio = ratios[task] / rising[(tasks - 1) / 2];
    if (ratio > tolerance) even[large][task] = 1 / ratio;
    if (ratio * tolerance < 1) even[1 - large][task] = ratio;
  }
  return even;
}

/// The share of a task's rows that lay in the first of its `count` partitions, where the sides do not tell.
double first_share(std::span<const double> task_bytes, std::size_t task, double count, double target) {
  if (!may_be_merged(task_bytes[task], target)) return 1;
  // The task before was closed because this one's first partition would have taken it past the target.
  const double least = task > 0 && task_bytes[task] > 0 ? (target - task_bytes[task - 1]) / task_bytes[task] : 0;
  const bool uneven = count > 1 && least > (1 / count) + assumed::kRoundingError && least < 1;
  return uneven ? std::min(least + assumed::kRoundingError, (least + 1) / 2) : 1 / count;
}

}  // namespace

bool may_be_merged(double task_bytes, double target) { return task_bytes <= target * assumed::kRoundingSlack; }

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

std::vector<PartitionShares> uncoalesce(std::span<const double> task_bytes, std::span<const TaskRows> sides,
                                        std::int64_t partitions, double target) {
  const std::size_t tasks = task_bytes.size();
  const auto even = even_shares(sides, tasks);
  const bool sides_tell = std::ranges::any_of(even, [](const auto& side) { return std::ranges::min(side) < 1; });
  std::vector<double> sizes{task_bytes.begin(), task_bytes.end()};
  for (std::size_t task = 0; sides_tell && task < tasks; ++task)
    sizes[task] = (sides[0][task] * even[0][task]) + (sides[1][task] * even[1][task]);
  const std::vector<std::size_t> counts = partitions_by_task(sizes, partitions, sides_tell ? HUGE_VAL : target);
  std::vector<PartitionShares> shares(sides.size());
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (std::size_t task = 0; task < tasks; ++task) {
      const auto count = number(counts[task]);
      const double first =
          sides_tell ? 1 - (even[side][task] * (count - 1) / count) : first_share(task_bytes, task, count, target);
      shares[side].emplace_back(counts[task], (1 - first) / std::max(count - 1, 1.0)).front() = first;
    }
  }
  return shares;
}

}  // namespace spillway::inference
