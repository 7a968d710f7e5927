#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <tuple>

#include "tools/eventlog/json.h"
#include "tools/eventlog/read_log.h"

namespace spillway::eventlog {

/// What the readers of events and of REST answers share. Anything may be mentioned before it is announced.
struct RunBuilder {
  // These make what does not exist yet, and throw InputError past the limits.
  ObservedStage& stage_of(int id);
  int executor_position(Json id);
  ObservedExecutor& executor_of(Json id) { return run.executors.at(static_cast<std::size_t>(executor_position(id))); }
  ObservedJob& job_of(Json id) { return run.jobs.try_emplace(id.small(), ObservedJob{id.small()}).first->second; }

  /// A log's time stamp or the REST API's date, noted in `last_seen`. Absent for Spark's 0 and -1.
  std::optional<Millis> time(Json stamp);
  Millis time_or_latest(Json stamp) { return time(stamp).value_or(run.last_seen); }

  /// All but its finish and stage attempt. `reason` starts with the name of Spark's TaskEndReason, if it has one.
  ObservedTask read_task(Json info, Json metrics, std::string_view reason);
  /// Adds why it failed, unless it succeeded: `text`, and the "Caused by" lines of a Java stack `trace`.
  void add_task(ObservedStage& stage, ObservedTask task, std::string text, std::string_view trace);
  /// A resource profile's requests, as the settings that mean the same.
  void add_profile(Json id, Json of_executors, Json of_tasks);
  void note_gap(std::string_view sentence, const auto&... figures) {
    run.gaps.push_back(fmt::format(fmt::runtime(sentence), figures...));
  }

  ReadLimits limits;
  ObservedRun run;
  std::string attempt;  ///< empty where the application has no attempts
  std::map<int, int> job_of_stage;
  // Positions in the lists of the run.
  std::map<std::string, int, std::less<>> executors;
  std::map<std::tuple<int, TaskOutcome, std::string>, std::size_t> failures;
  std::map<std::pair<int, int>, std::size_t> blocks;
};

/// Raises `peaks` to the samples in an object with the names of Spark's ExecutorMetricType.
void raise_peaks(ExecutorPeaks& peaks, Json metrics);

/// Reads an event of Spark's JsonProtocol, from 1.5 to 4.1. Unknown events and fields are passed over.
void read_event(RunBuilder& log, std::string_view type, Json event);

/// Answers a path below an application attempt, such as "/jobs". Each call ends the life of every earlier Json.
using RestGet = std::function<Json(const std::string& path)>;
/// What Spark's REST API knows of the `attempt` that `application` lists.
ObservedRun read_rest(Json application, Json attempt, const RestGet& get, const ReadLimits& limits);

/// Settles the outcome, and says in `gaps` what the run lacks. `broke_off` says that a file of the log is cut short.
ObservedRun conclude(RunBuilder log, bool broke_off = false);

}  // namespace spillway::eventlog
