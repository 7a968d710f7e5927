#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "tools/eventlog/json.h"
#include "tools/eventlog/read_log.h"

namespace spillway::eventlog {

/// How much of a reason for failure is kept.
inline constexpr std::size_t kReasonBytes = 8192;

/// What Spark puts in the description (3.0 to 3.4) or the tags (from 3.5) of a job that builds a broadcast.
inline constexpr std::string_view kBroadcastMark = "broadcast exchange (runId";

/// Gathers an ObservedRun from events or from REST answers. Anything may be mentioned before it is announced.
class RunBuilder {
 public:
  explicit RunBuilder(const ReadLimits& limits) : limits_{limits} {}

  ObservedRun& run() { return run_; }

  /// These make what does not exist yet, and throw InputError past the limits.
  ObservedStage& stage(int id);
  int executor_position(std::string_view id);
  ObservedExecutor& executor(std::string_view id);
  ObservedJob& job(int id);
  SqlExecution& execution(std::int64_t id);

  /// A time stamp, noted in `last_seen`. Absent for Spark's 0 and -1.
  std::optional<Millis> time(std::optional<Millis> stamp);

  void add_property(std::string_view key, std::string_view value);
  void add_failure(ObservedFailure failure);
  void add_block(std::string_view block_id, Bytes memory, Bytes disk);

  /// Settles the outcome, and says in `gaps` what the run lacks.
  /// `broke_off` says that a file of the log is cut short.
  ObservedRun finish(bool broke_off = false);

 private:
  ReadLimits limits_;
  ObservedRun run_;
  std::map<std::string, int, std::less<>> executors_;
  std::map<std::tuple<int, TaskOutcome, std::string>, std::size_t> failures_;
  std::map<std::pair<int, int>, ObservedBlock> blocks_;
};

/// Raises `peaks` to the samples in an object with the names of Spark's ExecutorMetricType.
void raise_peaks(ExecutorPeaks& peaks, Json metrics);
void raise_peaks(ExecutorPeaks& peaks, const ExecutorPeaks& samples);

/// Adds a resource profile's request for `resource` as the setting that means the same.
void add_executor_request(Settings& profile, std::string_view resource, Json amount);
void add_task_request(Settings& profile, Json cpus);

/// Appends the "Caused by" lines of a Java stack trace to the failure's text, and keeps the innermost first frames.
void add_stack_trace(ObservedFailure& failure, std::string_view trace);

}  // namespace spillway::eventlog
