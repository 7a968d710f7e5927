#pragma once

#include <functional>
#include <optional>
#include <unordered_set>
#include <vector>

#include "tools/eventlog/observed_run.h"
#include "tools/inference/numbers.h"

namespace spillway::inference {

using eventlog::ObservedRdd;
using eventlog::ObservedRun;
using eventlog::ObservedTask;
using eventlog::TaskMetrics;

/// Something that each successful task counted: a function of the task, or one of its metrics.
struct TaskCount : std::function<double(const ObservedTask&)> {
  using function::function;
  template <typename Value>
  TaskCount(Value TaskMetrics::* metric)
      : function{[metric](const ObservedTask& task) { return number((*task.metrics).*metric); }} {}
};

/// By a SQL metric; 0 where there is none.
TaskCount counted_by(std::optional<eventlog::AccumulatorId> metric);

/// The last success of each partition, in partition order; null where there was none. Each has its metrics.
using Tasks = std::vector<const ObservedTask*>;

double sum_over(const Tasks& tasks, const TaskCount& count);
double most_over(const Tasks& tasks, const TaskCount& count);
double tasks_with(const Tasks& tasks, const TaskCount& count);
double successes_in(const Tasks& tasks);

/// A stage that ran, with all its attempts as one.
struct LoggedStage {
  explicit LoggedStage(const eventlog::ObservedStage& observed);

  [[nodiscard]] double total(const TaskCount& count) const { return sum_over(tasks, count); }
  [[nodiscard]] bool complete() const { return successes == tasks.size(); }
  /// What a sum over the successful tasks is multiplied by to stand for all.
  [[nodiscard]] double completion() const { return successes > 0 ? number(tasks.size()) / number(successes) : 1; }
  /// What its tasks sent to the driver beyond their metrics.
  [[nodiscard]] double result_bytes() const;

  const eventlog::ObservedStage* log;
  eventlog::Millis start = 0;  ///< of its first attempt
  eventlog::Millis end = 0;
  Tasks tasks;
  std::size_t successes = 0;
  const ObservedRdd* last_rdd = nullptr;
  bool partial = false;  ///< it computes only some partitions of its RDD, as for take() or show()
  std::unordered_set<eventlog::AccumulatorId> sql_metrics;  ///< that its tasks updated
};

/// The RDD that no other in the stage reads; null when the log lists none. An RDD is made after those that it reads.
inline const ObservedRdd* last_rdd_of(const eventlog::ObservedStage& stage) {
  return stage.rdds.empty() ? nullptr : &*std::ranges::max_element(stage.rdds, {}, &ObservedRdd::id);
}

constexpr bool is_persisted(const ObservedRdd& rdd) { return rdd.use_memory || rdd.use_disk; }

}  // namespace spillway::inference
