#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/config/bytes.h"
#include "model/config/shape.h"
#include "model/config/units.h"

namespace spillway::eventlog {

/// Milliseconds since the epoch, or a duration.
using Millis = std::int64_t;
using AccumulatorId = std::int64_t;

/// Never negative, though the clocks of two hosts may disagree.
inline double seconds_between(Millis from, Millis to) {
  return to > from ? (static_cast<double>(to) - static_cast<double>(from)) / 1000 : 0;
}

/// Sampled peaks of a whole executor. 0 means that there was no sample.
struct ExecutorPeaks {
  Bytes heap;
  Bytes jvm_resident;
  Bytes python_resident;
};

struct TaskMetrics {
  Millis run_time = 0;
  Millis deserialize_time = 0;
  Millis gc_time = 0;
  Bytes peak_execution;  ///< the sum of operator peaks
  Bytes memory_spilled;
  Bytes disk_spilled;
  Bytes result_size;
  Bytes input_bytes;
  std::int64_t input_records = 0;
  Bytes output_bytes;
  std::int64_t output_records = 0;
  Bytes shuffle_read_bytes;
  std::int64_t shuffle_read_records = 0;
  std::int64_t shuffle_read_blocks = 0;
  Bytes shuffle_write_bytes;
  std::int64_t shuffle_write_records = 0;
  double cpu_seconds = 0;  ///< of the task's own thread, deserialising included; 0 before Spark 2.1
  double shuffle_write_seconds = 0;
  Millis fetch_wait_time = 0;
  Bytes shuffle_remote_bytes;  ///< the part of what it read that came from other executors
};

enum class TaskOutcome { success, exception, executor_lost, fetch_failed, killed, resubmitted, other };

struct MetricUpdate {
  AccumulatorId id = 0;
  std::int64_t value = 0;
};

struct ObservedTask {
  int partition = 0;  ///< "Partition ID", else "Index"
  int attempt = 0;
  int stage_attempt = 0;
  int executor = 0;  ///< a position in ObservedRun::executors
  Millis launch = 0;
  Millis finish = 0;
  TaskOutcome outcome = TaskOutcome::success;
  bool speculative = false;
  std::optional<TaskMetrics> metrics;
  std::vector<MetricUpdate> sql_metrics;  ///< this task's own amounts; one that is absent is 0

  [[nodiscard]] std::int64_t sql_metric(AccumulatorId id) const {
    for (const auto& update : sql_metrics) {
      if (update.id == id) return update.value;
    }
    return 0;
  }
};

struct ObservedRdd {
  int id = 0;
  std::string name;   ///< cut to 200 characters
  std::string scope;  ///< the name inside "Scope"
  std::string call_site;
  std::vector<int> parents;
  int partitions = 0;
  bool use_memory = false;
  bool use_disk = false;
  bool use_off_heap = false;
  bool deserialized = false;
  int replication = 1;
};

/// A stage with all its attempts. One that a job only lists has no `submitted` and no tasks.
struct ObservedStage {
  int id = 0;
  std::string name;
  int task_count = 0;  ///< of its first attempt
  std::vector<int> parents;
  std::vector<ObservedRdd> rdds;  ///< in the log's order
  std::optional<Millis> submitted;
  std::optional<Millis> completed;
  std::optional<std::string> failure;  ///< of its last attempt
  bool writes_shuffle = false;         ///< its tasks are ShuffleMapTasks
  int profile = 0;
  std::optional<int> job;  ///< the job that submitted it
  std::optional<std::int64_t> execution;
  std::vector<ObservedTask> tasks;  ///< every task end, in the log's order
  ExecutorPeaks peaks;              ///< the highest over executors, from task ends and stage metrics
};

struct ObservedJob {
  int id = 0;
  Millis submitted = 0;
  std::optional<Millis> completed;
  std::optional<std::string> failure;
  std::vector<int> stages;
  std::optional<std::int64_t> execution;
  bool streaming = false;  ///< it is part of a micro-batch
  bool broadcast = false;  ///< its properties say that it runs a broadcast exchange
  Settings properties;     ///< the spark.sql.* settings of its properties that differ from the application's
};

struct ObservedExecutor {
  std::string id;
  std::string host;
  int cores = 0;
  int profile = 0;
  std::optional<Millis> added;
  std::optional<Millis> removed;
  std::string removed_reason;
  std::optional<Bytes> on_heap_pool;  ///< from its block manager
  ExecutorPeaks peaks;
};

struct PlanMetric {
  std::string name;  ///< without Spark 2's " total (min, med, max)"
  AccumulatorId id = 0;
};

struct PlanNode {
  std::string name;
  std::string text;         ///< "simpleString"
  std::string read_schema;  ///< a file scan's metadata
  std::string format;
  std::string location;
  std::vector<PlanMetric> metrics;
  std::vector<std::size_t> children;  ///< positions in Plan::nodes, all after this node
};

/// One version of a query's plan. The root is first.
struct Plan {
  std::vector<PlanNode> nodes;
  std::string description;  ///< "physicalPlanDescription"; kept for the first and last version only
};

struct SqlExecution {
  std::int64_t id = 0;
  std::string description;
  Millis start = 0;
  std::optional<Millis> end;
  std::string error;
  Settings modified;
  std::vector<Plan> plans;  ///< oldest first
};

/// Why tasks failed. Equal reasons in one stage are counted together.
struct ObservedFailure {
  int stage = 0;
  TaskOutcome outcome = TaskOutcome::exception;
  std::string text;  ///< class, description and every "Caused by" line, or the loss reason
  int count = 1;
  Millis first = 0;
  std::optional<int> executor;  ///< of the first, as a position in ObservedRun::executors
};

struct ObservedBlock {
  int rdd = 0;
  int partition = 0;
  Bytes memory;  ///< the largest size seen
  Bytes disk;
};

struct Unpersist {
  int rdd = 0;
  Millis after = 0;  ///< the latest time stamp before the event, which has none
};

/// A run has `failed` when it exits with an error, or when a job or query fails and no later job succeeds.
/// Otherwise it is `incomplete` when the log has no end, or the application stopped in the middle of a job.
enum class RunOutcome { succeeded, failed, incomplete };
inline std::vector<std::string_view> value_names(RunOutcome) { return {"succeeded", "failed", "incomplete"}; }

/// What a log says, with nothing inferred. It holds the log's settings, secrets included: never print them.
struct ObservedRun {
  std::string app_name;
  std::string app_id;
  std::string spark_version;
  std::string java_version;
  std::optional<Millis> start;
  std::optional<Millis> end;
  Millis last_seen = 0;
  std::optional<Settings> settings;         ///< absent when no environment event could be read
  std::string java_command;                 ///< the system property sun.java.command
  std::map<int, Settings> profiles;         ///< resource profiles, as spark.executor.* and spark.task.cpus settings
  std::vector<ObservedExecutor> executors;  ///< with the driver, whose id is "driver"
  std::map<int, ObservedJob> jobs;
  std::map<int, ObservedStage> stages;
  std::map<std::int64_t, SqlExecution> executions;
  std::unordered_map<AccumulatorId, std::vector<std::int64_t>> driver_metrics;  ///< every update, in order
  std::vector<ObservedFailure> failures;
  std::vector<ObservedBlock> blocks;
  std::vector<Unpersist> unpersists;
  RunOutcome outcome = RunOutcome::incomplete;
  std::vector<std::string> gaps;       ///< what the log lacks, each a sentence for the user
  std::optional<int> exit_code;        ///< Spark 4
  std::int64_t missing_task_ends = 0;  ///< of stages that are known to have succeeded
  bool missing_parts = false;          ///< whole files of a log in several parts are absent
  bool compacted = false;              ///< the History Server has dropped the finished jobs
  bool from_rest = false;              ///< read from the REST API: no plans, RDDs, stage parents or SQL metrics
};

}  // namespace spillway::eventlog
