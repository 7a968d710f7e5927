#include "tools/inference/attribute/logged_stage.h"

#include <map>

namespace spillway::inference {

TaskCount counted_by(std::optional<eventlog::AccumulatorId> metric) {
  return [metric](const eventlog::ObservedTask& task) { return metric ? number(task.sql_metric(*metric)) : 0; };
}

double sum_over(const Tasks& tasks, const TaskCount& count) {
  double sum = 0;
  for (const eventlog::ObservedTask* task : tasks) sum += task != nullptr ? count(*task) : 0;
  return sum;
}

double successes_in(const Tasks& tasks) {
  return static_cast<double>(std::ssize(tasks) - std::ranges::count(tasks, nullptr));
}

const eventlog::ObservedRdd* last_rdd_of(const eventlog::ObservedStage& stage) {
  // An RDD is made after those that it reads.
  return stage.rdds.empty() ? nullptr : &*std::ranges::max_element(stage.rdds, {}, &eventlog::ObservedRdd::id);
}

LoggedStage::LoggedStage(const eventlog::ObservedStage& observed) : stage{&observed}, last_rdd{last_rdd_of(observed)} {
  std::map<int, const eventlog::ObservedTask*> by_partition;
  start = observed.submitted ? *observed.submitted : observed.tasks.front().launch;
  end = observed.completed.value_or(start);
  for (const eventlog::ObservedTask& task : observed.tasks) {
    start = std::min(start, task.launch);
    if (!observed.completed) end = std::max(end, task.finish);
    if (task.outcome == eventlog::TaskOutcome::success && task.metrics)
      by_partition[std::max(task.partition, 0)] = &task;
  }
  constexpr int kMostTasks = 10000000;
  successes = by_partition.size();
  tasks.resize(std::max({successes, static_cast<std::size_t>(std::clamp(observed.task_count, 1, kMostTasks))}));
  const bool in_place = by_partition.empty() || static_cast<std::size_t>(by_partition.rbegin()->first) < tasks.size();
  std::size_t next = 0;
  for (const auto& [partition, task] : by_partition) {
    tasks[in_place ? static_cast<std::size_t>(partition) : next++] = task;
    for (const auto& update : task->sql_metrics) sql_totals[update.id] += number(update.value);
  }
  partial = last_rdd != nullptr && last_rdd->partitions > std::ssize(tasks);
}

double LoggedStage::total(std::optional<eventlog::AccumulatorId> metric) const {
  const auto found = metric ? sql_totals.find(*metric) : sql_totals.end();
  return found != sql_totals.end() ? found->second : 0;
}

double LoggedStage::largest(const TaskCount& count) const {
  double most = 0;
  for (const eventlog::ObservedTask* task : tasks) most = std::max(most, task != nullptr ? count(*task) : 0);
  return most;
}

double LoggedStage::spilling_tasks() const {
  return sum_over(tasks, [](const auto& task) { return task.metrics->memory_spilled > 0_B ? 1 : 0; });
}

double LoggedStage::most_records_read() const {
  double most = 0;
  for (const eventlog::ObservedTask& task : stage->tasks) {
    if (task.metrics) most = std::max(most, number(task.metrics->input_records));
  }
  return most;
}

Bytes highest_of_executors(const eventlog::ObservedRun& run, Bytes eventlog::ExecutorPeaks::* metric) {
  Bytes highest;
  for (const eventlog::ObservedExecutor& executor : run.executors) {
    if (executor.id != "driver") highest = std::max(highest, executor.peaks.*metric);
  }
  return highest;
}

bool polls_metrics(const eventlog::ObservedRun& run) {
  if (!run.settings) return false;
  const auto interval = run.settings->find("spark.executor.metrics.pollingInterval");
  return interval != run.settings->end() && !interval->second.starts_with("0");
}

std::vector<LoggedStage> logged_stages(const eventlog::ObservedRun& run) {
  std::vector<LoggedStage> stages;
  for (const auto& [id, stage] : run.stages) {
    if (!stage.tasks.empty() || (stage.submitted && !stage.completed)) stages.emplace_back(stage);
  }
  std::ranges::stable_sort(stages, {}, &LoggedStage::start);
  return stages;
}

}  // namespace spillway::inference
