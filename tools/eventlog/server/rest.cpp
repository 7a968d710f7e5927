#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "model/config/input_error.h"
#include "tools/eventlog/run_builder.h"
#include "tools/eventlog/server/server.h"
#include "tools/eventlog/text.h"

namespace spillway::eventlog {
namespace {

constexpr std::size_t kTasksPerPage = 2000;

/// Reads 2024-05-01T10:00:00.000GMT.
std::optional<Millis> rest_date(std::string_view text) {
  if (text.size() != 26 || !text.ends_with("GMT")) return std::nullopt;
  const auto field = [&](std::size_t at, std::size_t size) {
    return static_cast<int>(whole_number(text.substr(at, size)).value_or(0));
  };
  using namespace std::chrono;
  const year_month_day date = year{field(0, 4)} / field(5, 2) / field(8, 2);
  if (!date.ok()) return std::nullopt;
  const milliseconds time =
      hours{field(11, 2)} + minutes{field(14, 2)} + seconds{field(17, 2)} + milliseconds{field(20, 3)};
  return (sys_days{date} + time).time_since_epoch().count();
}

TaskMetrics rest_metrics(Json json) {
  const Json read = json["shuffleReadMetrics"];
  return {.run_time = json["executorRunTime"].count(),
          .deserialize_time = json["executorDeserializeTime"].count(),
          .gc_time = json["jvmGcTime"].count(),
          .peak_execution = json["peakExecutionMemory"].bytes(),
          .memory_spilled = json["memoryBytesSpilled"].bytes(),
          .disk_spilled = json["diskBytesSpilled"].bytes(),
          .result_size = json["resultSize"].bytes(),
          .input_bytes = json["inputMetrics"]["bytesRead"].bytes(),
          .input_records = json["inputMetrics"]["recordsRead"].count(),
          .output_bytes = json["outputMetrics"]["bytesWritten"].bytes(),
          .output_records = json["outputMetrics"]["recordsWritten"].count(),
          .shuffle_read_bytes = read["remoteBytesRead"].bytes() + read["localBytesRead"].bytes(),
          .shuffle_read_records = read["recordsRead"].count(),
          .shuffle_read_blocks = read["remoteBlocksFetched"].count() + read["localBlocksFetched"].count(),
          .shuffle_write_bytes = json["shuffleWriteMetrics"]["bytesWritten"].bytes(),
          .shuffle_write_records = json["shuffleWriteMetrics"]["recordsWritten"].count()};
}

/// The API gives a failure only as the text of Spark's TaskFailedReason.
TaskOutcome rest_outcome(std::string_view status, std::string_view error) {
  if (error.starts_with("Resubmitted")) return TaskOutcome::resubmitted;
  if (status == "SUCCESS") return TaskOutcome::success;
  if (status == "KILLED") return TaskOutcome::killed;
  if (error.starts_with("ExecutorLostFailure")) return TaskOutcome::executor_lost;
  return error.starts_with("FetchFailed") ? TaskOutcome::fetch_failed : TaskOutcome::exception;
}

class RestReader {
 public:
  RestReader(const RestGet& get, const ReadLimits& limits) : get_{get}, builder_{limits} {}

  ObservedRun read(Json application, Json attempt) {
    run_.from_rest = true;
    run_.app_id = application["id"].text();
    run_.app_name = application["name"].text();
    run_.spark_version = attempt["appSparkVersion"].text();
    run_.start = time(attempt["startTime"]);
    if (attempt["completed"].flag()) run_.end = time(attempt["endTime"]);
    run_.gaps.emplace_back("The server gave no event log. Its REST API lacks the plans and the links between stages.");

    read_environment(get_("/environment"));
    get_("/allexecutors").for_each_item([&](Json executor) { read_executor(executor); });
    for (const auto& [stage, number] : read_stages(get_("/stages"))) read_tasks(stage, number);
    read_jobs(get_("/jobs"));
    return builder_.finish();
  }

 private:
  std::optional<Millis> time(Json date) { return builder_.time(rest_date(date.text())); }

  static void for_each_pair(Json pairs, const std::function<void(std::string_view, std::string_view)>& visit) {
    pairs.for_each_item([&](Json pair) {
      if (const auto both = pair.items(); both.size() == 2) visit(both[0].text(), both[1].text());
    });
  }

  void read_environment(Json environment) {
    run_.java_version = environment["runtime"]["javaVersion"].text();
    for_each_pair(environment["sparkProperties"], [&](auto key, auto value) { builder_.add_property(key, value); });
    for_each_pair(environment["systemProperties"], [&](auto key, auto value) {
      if (key == "sun.java.command") run_.java_command = value;
    });
    environment["resourceProfiles"].for_each_item([&](Json listed) {
      Settings& profile = run_.profiles[listed["id"].small()];
      listed["executorResources"].for_each_field(
          [&](std::string_view resource, Json request) { add_executor_request(profile, resource, request["amount"]); });
      add_task_request(profile, listed["taskResources"]["cpus"]["amount"]);
    });
  }

  void read_executor(Json json) {
    ObservedExecutor& executor = builder_.executor(json["id"].text());
    const std::string_view address = json["hostPort"].text();
    executor.host = address.substr(0, address.rfind(':'));
    executor.cores = json["totalCores"].small();
    executor.profile = json["resourceProfileId"].small();
    executor.added = time(json["addTime"]);
    executor.removed = time(json["removeTime"]);
    executor.removed_reason = abridge(json["removeReason"].text(), kReasonBytes);
    if (const Json memory = json["memoryMetrics"]) {
      executor.on_heap_pool = memory["totalOnHeapStorageMemory"].bytes();
      executor.off_heap_pool = memory["totalOffHeapStorageMemory"].bytes();
    } else if (json["maxMemory"].count() > 0) {
      executor.on_heap_pool = json["maxMemory"].bytes();
    }
    raise_peaks(executor.peaks, json["peakMemoryMetrics"]);
  }

  /// Returns the attempts that ran, by stage and number.
  std::vector<std::pair<int, int>> read_stages(Json stages) {
    if (!stages.is_array()) throw InputError{"", "", "the server lists no stages", "give the event log as a file"};
    std::map<std::pair<int, int>, Json> listed;
    stages.for_each_item([&](Json json) { listed[{json["stageId"].small(), json["attemptId"].small()}] = json; });
    std::vector<std::pair<int, int>> attempts;
    for (const auto& [attempt, json] : listed) {
      ObservedStage& stage = builder_.stage(attempt.first);
      if (!stage.submitted) {
        stage.name = json["name"].text();
        stage.task_count = json["numTasks"].small();
        stage.profile = json["resourceProfileId"].small();
      }
      const std::string_view status = json["status"].text();
      if (status == "SKIPPED" || status == "PENDING") continue;
      attempts.push_back(attempt);
      if (!stage.submitted) stage.submitted = time(json["submissionTime"]);
      stage.completed = time(json["completionTime"]);
      stage.failure.reset();
      if (status == "FAILED") stage.failure = abridge(json["failureReason"].text(), kReasonBytes);
      raise_peaks(stage.peaks, json["peakExecutorMetrics"]);
    }
    return attempts;
  }

  void read_tasks(int stage, int attempt) {
    // Paging ends with a page that has nothing new: a gateway may shorten pages, or ignore the offset.
    std::set<std::int64_t> seen;
    for (std::size_t offset = 0;;) {
      const std::vector<Json> page =
          get_(fmt::format("/stages/{}/{}/taskList?offset={}&length={}", stage, attempt, offset, kTasksPerPage))
              .items();
      const std::size_t known = seen.size();
      for (const Json task : page) {
        if (seen.insert(task["taskId"].count()).second) read_task(builder_.stage(stage), attempt, task);
      }
      if (seen.size() == known) return;
      offset += page.size();
    }
  }

  void read_task(ObservedStage& stage, int attempt, Json json) {
    const std::string_view status = json["status"].text();
    if (status != "SUCCESS" && status != "FAILED" && status != "KILLED") return;
    const std::string_view error = json["errorMessage"].text();
    const Json partition = json["partitionId"];
    ObservedTask task{.partition = (partition.integer() >= 0 ? partition : json["index"]).small(),
                      .attempt = json["attempt"].small(),
                      .stage_attempt = attempt,
                      .executor = builder_.executor_position(json["executorId"].text()),
                      .launch = time(json["launchTime"]).value_or(run_.last_seen),
                      .outcome = rest_outcome(status, error),
                      .speculative = json["speculative"].flag()};
    task.finish = builder_.time(task.launch + json["duration"].count()).value_or(task.launch);
    if (const Json metrics = json["taskMetrics"]) task.metrics = rest_metrics(metrics);
    if (task.metrics && task.metrics->shuffle_write_records > 0) stage.writes_shuffle = true;
    if (task.outcome != TaskOutcome::success) {
      ObservedFailure failure{.stage = stage.id, .outcome = task.outcome, .first = task.finish};
      failure.text = error.substr(0, error.find("\n\tat "));
      add_stack_trace(failure, error);
      builder_.add_failure(std::move(failure));
    }
    stage.tasks.push_back(std::move(task));
  }

  void read_jobs(Json jobs) {
    jobs.for_each_item([&](Json json) {
      ObservedJob& job = builder_.job(json["jobId"].small());
      job.submitted = time(json["submissionTime"]).value_or(run_.start.value_or(0));
      job.completed = time(json["completionTime"]);
      job.stages = json["stageIds"].small_items();
      job.broadcast = contains(json["description"].text(), kBroadcastMark);
      json["jobTags"].for_each_item(
          [&](Json tag) { job.broadcast = job.broadcast || contains(tag.text(), kBroadcastMark); });
      if (json["status"].text() == "FAILED") job.failure = "The server gives no reason.";
    });
    for (auto& [id, job] : run_.jobs) {
      for (const int listed : job.stages) {
        ObservedStage& stage = builder_.stage(listed);
        if (stage.submitted && !stage.job) stage.job = id;
        if (job.failure && stage.failure) job.failure = stage.failure;
      }
    }
    // Jobs are numbered from 0, and the server forgets the oldest jobs and stages beyond spark.ui.retained*.
    const bool lost_jobs = !run_.jobs.empty() && run_.jobs.rbegin()->first >= std::ssize(run_.jobs);
    const auto forgotten = [](const auto& stage) { return stage.second.name.empty() && !stage.second.submitted; };
    run_.compacted = lost_jobs || std::ranges::any_of(run_.stages, forgotten);
  }

  const RestGet& get_;
  RunBuilder builder_;
  ObservedRun& run_ = builder_.run();
};

}  // namespace

ObservedRun read_rest(Json application, Json attempt, const RestGet& get, const ReadLimits& limits) {
  return RestReader{get, limits}.read(application, attempt);
}

}  // namespace spillway::eventlog
