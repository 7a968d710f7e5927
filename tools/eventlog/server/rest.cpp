#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/eventlog/run_builder.h"

namespace spillway::eventlog {
namespace {

constexpr std::size_t kTasksPerPage = 2000;

Settings settings_in(Json pairs) {
  Settings settings;
  for (const Json pair : pairs.items()) {
    if (const auto both = pair.items(); both.size() == 2) settings[both[0].string()] = both[1].text();
  }
  return settings;
}

void read_environment(RunBuilder& log, Json environment) {
  log.run.java_version = environment["runtime"]["javaVersion"].text();
  if (const Json properties = environment["sparkProperties"]) log.run.settings = settings_in(properties);
  log.run.java_command = settings_in(environment["systemProperties"])["sun.java.command"];
  for (const Json profile : environment["resourceProfiles"].items())
    log.add_profile(profile["id"], profile["executorResources"], profile["taskResources"]);
}

void read_executor(RunBuilder& log, Json json) {
  ObservedExecutor& executor = log.executor_of(json["id"]);
  const std::string_view address = json["hostPort"].text();
  executor.host = address.substr(0, address.rfind(':'));
  executor.cores = json["totalCores"].small();
  executor.profile = json["resourceProfileId"].small();
  executor.added = log.time(json["addTime"]);
  executor.removed = log.time(json["removeTime"]);
  executor.removed_reason = abridge(json["removeReason"].text());
  const Json pool = json["memoryMetrics"] ? json["memoryMetrics"]["totalOnHeapStorageMemory"] : json["maxMemory"];
  if (pool.count() > 0) executor.on_heap_pool = pool.bytes();
  raise_peaks(executor.peaks, json["peakMemoryMetrics"]);
}

/// Returns the attempts that ran, by stage and number.
std::vector<std::pair<int, int>> read_stages(RunBuilder& log, Json stages) {
  if (!stages) throw InputError{"the server lists no stages", "give the event log as a file"};
  std::map<std::pair<int, int>, Json> listed;
  for (const Json json : stages.items()) listed[{json["stageId"].small(), json["attemptId"].small()}] = json;
  std::vector<std::pair<int, int>> attempts;
  for (const auto& [attempt, json] : listed) {
    ObservedStage& stage = log.stage_of(attempt.first);
    if (!stage.submitted) {
      stage.name = json["name"].text();
      stage.task_count = json["numTasks"].small();
      stage.profile = json["resourceProfileId"].small();
    }
    const std::string_view status = json["status"].text();
    if (status == "SKIPPED" || status == "PENDING") continue;
    attempts.push_back(attempt);
    if (!stage.submitted) stage.submitted = log.time(json["submissionTime"]);
    stage.completed = log.time(json["completionTime"]);
    stage.failure.reset();
    if (status == "FAILED") stage.failure = abridge(json["failureReason"].text());
    raise_peaks(stage.peaks, json["peakExecutorMetrics"]);
  }
  return attempts;
}

void read_listed_task(RunBuilder& log, ObservedStage& stage, int attempt, Json json) {
  const std::string_view status = json["status"].text();
  if (status != "SUCCESS" && status != "FAILED" && status != "KILLED") return;
  const std::string_view error = json["errorMessage"].text();
  ObservedTask task = log.read_task(json, json["taskMetrics"], status == "SUCCESS" ? "Success" : error);
  task.stage_attempt = attempt;
  if (task.outcome == TaskOutcome::other)
    task.outcome = status == "KILLED" ? TaskOutcome::killed : TaskOutcome::exception;
  task.finish = std::min(task.launch + json["duration"].count(), kMaxBytes.count());
  log.run.last_seen = std::max(log.run.last_seen, task.finish);
  if (task.metrics && task.metrics->shuffle_write_records > 0) stage.writes_shuffle = true;
  log.add_task(stage, std::move(task), std::string{error.substr(0, error.find("\n\tat "))}, error);
}

void read_tasks(RunBuilder& log, const RestGet& get, int stage, int attempt) {
  const std::string list = fmt::format("/stages/{}/{}/taskList", stage, attempt);
  // Paging ends with a page that has nothing new: a gateway may shorten pages, or ignore the offset.
  std::set<std::int64_t> seen;
  for (std::size_t offset = 0;;) {
    const auto page = get(fmt::format("{}?offset={}&length={}", list, offset, kTasksPerPage)).items();
    const std::size_t known = seen.size();
    for (const Json task : page) {
      if (seen.insert(task["taskId"].count()).second) read_listed_task(log, log.stage_of(stage), attempt, task);
    }
    if (seen.size() == known) return;
    offset += page.size();
  }
}

void read_jobs(RunBuilder& log, Json jobs) {
  for (const Json json : jobs.items()) {
    ObservedJob& job = log.job_of(json["jobId"]);
    job.submitted = log.time(json["submissionTime"]).value_or(log.run.start.value_or(0));
    job.completed = log.time(json["completionTime"]);
    job.stages = json["stageIds"].small_items();
    if (json["status"].text() == "FAILED") job.failure = "The server gives no reason.";
  }
  for (auto& [id, job] : log.run.jobs) {
    for (const int listed : job.stages) {
      ObservedStage& stage = log.stage_of(listed);
      if (stage.submitted && !stage.job) stage.job = id;
      if (job.failure && stage.failure) job.failure = stage.failure;
    }
  }
  // Jobs are numbered from 0, and the server forgets the oldest jobs and stages beyond spark.ui.retained*.
  const bool lost_jobs = !log.run.jobs.empty() && log.run.jobs.rbegin()->first >= std::ssize(log.run.jobs);
  const auto forgotten = [](const auto& stage) { return stage.second.name.empty() && !stage.second.submitted; };
  log.run.compacted = lost_jobs || std::ranges::any_of(log.run.stages, forgotten);
}

}  // namespace

ObservedRun read_rest(Json application, Json attempt, const RestGet& get, const ReadLimits& limits) {
  RunBuilder log{limits};
  log.run.from_rest = true;
  log.run.app_id = application["id"].text();
  log.run.app_name = application["name"].text();
  log.run.spark_version = attempt["appSparkVersion"].text();
  log.run.start = log.time(attempt["startTime"]);
  if (attempt["completed"].flag()) log.run.end = log.time(attempt["endTime"]);
  log.note_gap("The server gave no event log. Its REST API lacks the plans and the links between stages.");

  read_environment(log, get("/environment"));
  for (const Json executor : get("/allexecutors").items()) read_executor(log, executor);
  for (const auto& [stage, number] : read_stages(log, get("/stages"))) read_tasks(log, get, stage, number);
  read_jobs(log, get("/jobs"));
  return conclude(std::move(log));
}

}  // namespace spillway::eventlog
