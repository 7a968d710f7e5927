#include "tools/eventlog/run_builder.h"

#include <algorithm>
#include <ctime>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway::eventlog {
namespace {

void check_population(std::size_t count, std::size_t limit, std::string_view things) {
  if (count <= limit) return;
  throw InputError{fmt::format("the log has more than the limit of {} {}", limit, things),
                   "supply the log of a shorter run of the job"};
}

/// Reads 2024-05-01T10:00:00.000GMT.
std::optional<Millis> rest_date(const std::string& text) {
  std::tm date{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &date);
  if (rest == nullptr) return std::nullopt;
  return (Millis{timegm(&date)} * 1000) + whole_number(std::string_view{rest}.substr(0, 3)).value_or(0);
}

TaskMetrics task_metrics(Json json) {
  const Json input = json["Input Metrics"];
  const Json output = json["Output Metrics"];
  const Json read = json["Shuffle Read Metrics"];
  const Json write = json["Shuffle Write Metrics"];
  const Bytes remote = read["Remote Bytes Read"].bytes();
  const auto either = [](Json in_log, Json in_rest_api) { return in_log ? in_log : in_rest_api; };
  const auto seconds = [](Json nanoseconds) { return static_cast<double>(nanoseconds.count()) * 1e-9; };
  return {.run_time = json["Executor Run Time"].count(),
          .deserialize_time = json["Executor Deserialize Time"].count(),
          .gc_time = json["JVM GC Time"].count(),
          .peak_execution = json["Peak Execution Memory"].bytes(),
          .memory_spilled = json["Memory Bytes Spilled"].bytes(),
          .disk_spilled = json["Disk Bytes Spilled"].bytes(),
          .result_size = json["Result Size"].bytes(),
          .input_bytes = input["Bytes Read"].bytes(),
          .input_records = input["Records Read"].count(),
          .output_bytes = output["Bytes Written"].bytes(),
          .output_records = output["Records Written"].count(),
          .shuffle_read_bytes = remote + read["Local Bytes Read"].bytes(),
          .shuffle_read_records = either(read["Total Records Read"], read["recordsRead"]).count(),
          .shuffle_read_blocks = read["Remote Blocks Fetched"].count() + read["Local Blocks Fetched"].count(),
          .shuffle_write_bytes = either(write["Shuffle Bytes Written"], write["bytesWritten"]).bytes(),
          .shuffle_write_records = either(write["Shuffle Records Written"], write["recordsWritten"]).count(),
          .cpu_seconds = seconds(json["Executor CPU Time"]) + seconds(json["Executor Deserialize CPU Time"]),
          .shuffle_write_seconds = seconds(write["Shuffle Write Time"]),
          .fetch_wait_time = read["Fetch Wait Time"].count(),
          .shuffle_remote_bytes = remote};
}

TaskOutcome outcome_of(std::string_view reason) {
  if (reason == "Success") return TaskOutcome::success;
  if (reason == "ExceptionFailure") return TaskOutcome::exception;
  if (reason.starts_with("ExecutorLostFailure")) return TaskOutcome::executor_lost;
  if (reason.starts_with("FetchFailed")) return TaskOutcome::fetch_failed;
  if (reason.starts_with("TaskKilled")) return TaskOutcome::killed;
  return reason.starts_with("Resubmitted") ? TaskOutcome::resubmitted : TaskOutcome::other;
}

}  // namespace

ObservedStage& RunBuilder::stage_of(int id) {
  ObservedStage& found = run.stages[id];
  found.id = id;
  check_population(run.stages.size(), limits.stages, "stages");
  return found;
}

int RunBuilder::executor_position(Json id) {
  const std::string_view name = id.text();
  if (const auto known = executors.find(name); known != executors.end()) return known->second;
  const int position = static_cast<int>(run.executors.size());
  executors.emplace(name, position);
  run.executors.push_back({.id = std::string{name}});
  check_population(executors.size() - executors.count("driver"), limits.executors, "executors");
  return position;
}

std::optional<Millis> RunBuilder::time(Json stamp) {
  const std::optional<Millis> millis = stamp.text().ends_with("GMT") ? rest_date(stamp.string()) : stamp.integer();
  if (!millis || *millis <= 0 || *millis > kMaxBytes.count()) return std::nullopt;
  run.last_seen = std::max(run.last_seen, *millis);
  return millis;
}

ObservedTask RunBuilder::read_task(Json info, Json metrics, std::string_view reason) {
  const Json partition = info["Partition ID"];
  return {.partition = (partition.integer() >= 0 ? partition : info["Index"]).small(),
          .attempt = info["Attempt"].small(),
          .executor = executor_position(info["Executor ID"]),
          .launch = time_or_latest(info["Launch Time"]),
          .outcome = outcome_of(reason),
          .speculative = info["Speculative"].flag(),
          .metrics = metrics ? std::optional{task_metrics(metrics)} : std::nullopt};
}

void RunBuilder::add_task(ObservedStage& stage, ObservedTask task, std::string text, std::string_view trace) {
  if (task.outcome != TaskOutcome::success) {
    for (const std::string_view line : split(trace, '\n')) {
      if (line.starts_with("Caused by")) text += fmt::format("\n{}", line);
    }
    text = abridge(text);
    const auto [at, fresh] = failures.try_emplace({stage.id, task.outcome, text}, run.failures.size());
    if (fresh) run.failures.push_back({stage.id, task.outcome, text, 0, task.finish, task.executor});
    ++run.failures[at->second].count;
  }
  stage.tasks.push_back(std::move(task));
}

void RunBuilder::add_profile(Json id, Json of_executors, Json of_tasks) {
  Settings& profile = run.profiles[id.small()];
  for (const auto& [resource, request] : of_executors.fields()) {
    const Json amount = request["Amount"];
    if (resource == "cores") {
      profile["spark.executor.cores"] = std::to_string(amount.small());
    } else if (resource == "memory" || resource == "memoryOverhead" || resource == "pyspark.memory") {
      profile[fmt::format("spark.executor.{}", resource)] = fmt::format("{}m", amount.count());
    } else if (resource == "offHeap" && amount.count() > 0) {
      profile["spark.memory.offHeap.size"] = fmt::format("{}m", amount.count());
    }
  }
  if (const int cpus = of_tasks["cpus"]["Amount"].small(); cpus > 0) profile["spark.task.cpus"] = std::to_string(cpus);
}

void raise_peaks(ExecutorPeaks& peaks, Json metrics) {
  const Json heap = metrics["JVMHeapMemory"];
  if (heap.integer() == 0) return;  // every sample has a heap, and most tasks end without one
  peaks = {std::max(peaks.heap, heap.bytes()), std::max(peaks.jvm_resident, metrics["ProcessTreeJVMRSSMemory"].bytes()),
           std::max(peaks.python_resident, metrics["ProcessTreePythonRSSMemory"].bytes())};
}

}  // namespace spillway::eventlog
