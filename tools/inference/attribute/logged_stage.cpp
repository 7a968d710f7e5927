#include "tools/inference/attribute/logged_stage.h"

#include <map>

#include "tools/inference/constants.h"

namespace spillway::inference {

TaskCount counted_by(std::optional<eventlog::AccumulatorId> metric) {
  return [metric](const ObservedTask& task) { return metric ? number(task.sql_metric(*metric)) : 0; };
}

double sum_over(const Tasks& tasks, const TaskCount& count) {
  double sum = 0;
  for (const ObservedTask* task : tasks) sum += task != nullptr ? count(*task) : 0;
  return sum;
}

double most_over(const Tasks& tasks, const TaskCount& count) {
  double most = 0;
  for (const ObservedTask* task : tasks) most = std::max(most, task != nullptr ? count(*task) : 0);
  return most;
}

double tasks_with(const Tasks& tasks, const TaskCount& count) {
  return sum_over(tasks, [&](const ObservedTask& task) { return count(task) > 0 ? 1 : 0; });
}

double successes_in(const Tasks& tasks) { return number(std::ssize(tasks) - std::ranges::count(tasks, nullptr)); }

LoggedStage::LoggedStage(const eventlog::ObservedStage& observed) : log{&observed}, last_rdd{last_rdd_of(observed)} {
  std::map<int, const ObservedTask*> by_partition;
  start = observed.submitted ? *observed.submitted : observed.tasks.front().launch;
  end = observed.completed.value_or(start);
  for (const ObservedTask& task : observed.tasks) {
    start = std::min(start, task.launch);
    if (!observed.completed) end = std::max(end, task.finish);
    if (task.outcome == eventlog::TaskOutcome::success && task.metrics)
      by_partition[std::max(task.partition, 0)] = &task;
  }
  constexpr int kMostTasks = 10000000;
  successes = by_partition.size();
  tasks.resize(std::max(successes, static_cast<std::size_t>(std::clamp(observed.task_count, 1, kMostTasks))));
  const bool in_place = by_partition.empty() || by_partition.rbegin()->first < std::ssize(tasks);
  std::size_t next = 0;
  for (const auto& [partition, task] : by_partition) {
    tasks[in_place ? static_cast<std::size_t>(partition) : next++] = task;
    for (const auto& update : task->sql_metrics) sql_metrics.insert(update.id);
  }
  partial = last_rdd != nullptr && last_rdd->partitions > std::ssize(tasks);
}

double LoggedStage::result_bytes() const {
  return number(total(&TaskMetrics::result_size) - (assumed::kMetricsBytes * number(successes))) * completion();
}

}  // namespace spillway::inference
