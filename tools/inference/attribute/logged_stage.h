#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tools/eventlog/observed_run.h"

namespace spillway::inference {

inline double number(Bytes bytes) { return std::max(bytes.real(), 0.0); }
inline double number(std::int64_t count) { return std::max(static_cast<double>(count), 0.0); }

/// Something that each successful task counted.
using TaskCount = std::function<double(const eventlog::ObservedTask&)>;

/// By a SQL metric; 0 where there is none.
TaskCount counted_by(std::optional<eventlog::AccumulatorId> metric);

template <typename Value>
TaskCount counted_by(Value eventlog::TaskMetrics::* metric) {
  return [metric](const eventlog::ObservedTask& task) { return number((*task.metrics).*metric); };
}

/// The last success of each partition, in partition order; null where there was none. Each has its metrics.
using Tasks = std::vector<const eventlog::ObservedTask*>;

double sum_over(const Tasks& tasks, const TaskCount& count);
double successes_in(const Tasks& tasks);

/// A stage that ran, with all its attempts as one.
struct LoggedStage {
  explicit LoggedStage(const eventlog::ObservedStage& observed);

  /// A metric over the successful tasks.
  [[nodiscard]] double total(std::optional<eventlog::AccumulatorId> metric) const;
  template <typename Value>
  [[nodiscard]] double total(Value eventlog::TaskMetrics::* metric) const {
    return sum_over(tasks, counted_by(metric));
  }

  /// The most that one successful task counted.
  [[nodiscard]] double largest(const TaskCount& count) const;
  [[nodiscard]] double spilling_tasks() const;

  /// By any attempt. One that died still tells how many input records it had reached.
  [[nodiscard]] double most_records_read() const;

  [[nodiscard]] bool complete() const { return successes == tasks.size(); }
  /// What a sum over the successful tasks is multiplied by to stand for all.
  [[nodiscard]] double completion() const {
    return successes > 0 ? static_cast<double>(tasks.size()) / static_cast<double>(successes) : 1;
  }

  const eventlog::ObservedStage* stage;
  eventlog::Millis start = 0;  ///< of its first attempt
  eventlog::Millis end = 0;
  Tasks tasks;
  std::size_t successes = 0;
  const eventlog::ObservedRdd* last_rdd = nullptr;
  /// It computes only some partitions of its RDD, as for take() or show().
  bool partial = false;
  std::unordered_map<eventlog::AccumulatorId, double> sql_totals;
};

/// The stages that ran, in the order of their submission.
std::vector<LoggedStage> logged_stages(const eventlog::ObservedRun& run);

/// The RDD that no other in the stage reads; null when the log lists none.
const eventlog::ObservedRdd* last_rdd_of(const eventlog::ObservedStage& stage);

/// The highest sample that any executor reported.
Bytes highest_of_executors(const eventlog::ObservedRun& run, Bytes eventlog::ExecutorPeaks::* metric);

/// Whether memory was sampled between heartbeats, which alone are too rare to say anything of a peak.
bool polls_metrics(const eventlog::ObservedRun& run);

constexpr bool is_persisted(const eventlog::ObservedRdd& rdd) { return rdd.use_memory || rdd.use_disk; }

}  // namespace spillway::inference
