#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/eventlog/run_builder.h"

namespace spillway::eventlog {
namespace {

constexpr std::string_view kExecutionId = "spark.sql.execution.id";
constexpr std::size_t kNameBytes = 200;
/// What Spark puts in the description (3.0 to 3.4) or the tags (from 3.5) of a job that builds a broadcast.
constexpr std::string_view kBroadcastMark = "broadcast exchange (runId";

PlanNode plan_node(Json info) {
  const Json metadata = info["metadata"];
  PlanNode node{.name = info["nodeName"].string(),
                .text = info["simpleString"].string(),
                .read_schema = metadata["ReadSchema"].string(),
                .format = metadata["Format"].string(),
                .location = abridge(metadata["Location"].text())};
  for (const Json metric : info["metrics"].items()) {
    // Spark 2 appends " total (min, med, max)" to sizes and times, and " (min, med, max)" to averages.
    std::string_view name = metric["name"].text();
    name = name.substr(0, std::min(name.find(" total (min, med, max"), name.find(" (min, med, max")));
    node.metrics.push_back({std::string{name}, metric["accumulatorId"].integer().value_or(-1)});
  }
  return node;
}

/// The nodes come in the order in which Spark prints them.
void add_plan(SqlExecution& execution, Json event) {
  const Json root = event["sparkPlanInfo"];
  if (!root) return;
  Plan plan{.description = event["physicalPlanDescription"].string()};
  std::vector<std::pair<Json, std::size_t>> pending{{root, 0}};
  while (!pending.empty()) {
    const auto [info, parent] = pending.back();
    pending.pop_back();
    const std::size_t position = plan.nodes.size();
    if (position > 0) plan.nodes[parent].children.push_back(position);
    plan.nodes.push_back(plan_node(info));
    const std::vector<Json> children = info["children"].items();
    for (auto child = children.rbegin(); child != children.rend(); ++child) pending.emplace_back(*child, position);
  }
  plan.nodes.shrink_to_fit();
  if (execution.plans.size() > 1) std::string{}.swap(execution.plans.back().description);
  execution.plans.push_back(std::move(plan));
}

void read_accumulables(ObservedTask& task, Json accumulables) {
  for (const Json entry : accumulables.items()) {
    const std::string_view name = entry["Name"].text();
    if (name == "internal.metrics.peakExecutionMemory" || name == "peakExecutionMemory") {
      // Before 3.0 the peak is only here.
      if (task.metrics && task.metrics->peak_execution == 0_B) task.metrics->peak_execution = entry["Update"].bytes();
    } else if (!name.starts_with("internal.")) {
      const auto id = entry["ID"].integer();
      const std::int64_t update = entry["Update"].integer().value_or(0);
      // A size that was never set is -1. Users' own accumulators may hold anything.
      if (id && update > 0 && update <= kMaxBytes.count()) task.sql_metrics.push_back({*id, update});
    }
  }
  task.sql_metrics.shrink_to_fit();
}

/// An RDD's scope is JSON inside a string.
std::string scope_name(Json scope) {
  thread_local simdjson::dom::parser parser;
  std::string text = scope.string();
  return parse_json(parser, text)["name"].string();
}

void describe_stage(ObservedStage& stage, Json info) {
  stage.name = info["Stage Name"].text();
  stage.task_count = info["Number of Tasks"].small();
  stage.parents = info["Parent IDs"].small_items();
  stage.profile = info["Resource Profile Id"].small();
  stage.rdds.clear();
  for (const Json rdd : info["RDD Info"].items()) {
    const Json level = rdd["Storage Level"];
    stage.rdds.push_back({.id = rdd["RDD ID"].small(),
                          .name = std::string{first_bytes(rdd["Name"].text(), kNameBytes)},
                          .scope = scope_name(rdd["Scope"]),
                          .call_site = rdd["Callsite"].string(),
                          .parents = rdd["Parent IDs"].small_items(),
                          .partitions = rdd["Number of Partitions"].small(),
                          .use_memory = level["Use Memory"].flag(),
                          .use_disk = level["Use Disk"].flag(),
                          .use_off_heap = level["Use Off Heap"].flag(),
                          .deserialized = level["Deserialized"].flag(),
                          .replication = std::max(1, level["Replication"].small())});
  }
}

/// The stage of an event that shows it to have run. A later attempt leaves the first one's description alone.
ObservedStage& running_stage(RunBuilder& log, Json info) {
  ObservedStage& stage = log.stage_of(info["Stage ID"].small());
  const Millis submitted = log.time_or_latest(info["Submission Time"]);
  stage.failure.reset();
  if (stage.submitted) return stage;
  stage.submitted = submitted;
  describe_stage(stage, info);
  if (const auto owner = log.job_of_stage.find(stage.id); owner != log.job_of_stage.end()) {
    stage.job = owner->second;
    stage.execution = log.run.jobs.at(owner->second).execution;
  }
  return stage;
}

void add_block(RunBuilder& log, Json id, Json status) {
  static const RE2 kCached{R"(rdd_(\d+)_(\d+))"};
  ObservedBlock seen{.memory = status["Memory Size"].bytes(), .disk = status["Disk Size"].bytes()};
  if (seen.memory + seen.disk == 0_B || !RE2::FullMatch(id.text(), kCached, &seen.rdd, &seen.partition)) return;
  const auto [at, fresh] = log.blocks.try_emplace({seen.rdd, seen.partition}, log.run.blocks.size());
  ObservedBlock& block = fresh ? log.run.blocks.emplace_back(seen) : log.run.blocks[at->second];
  block.memory = std::max(block.memory, seen.memory);
  block.disk = std::max(block.disk, seen.disk);
}

void read_job_start(RunBuilder& log, Json event) {
  ObservedJob& job = log.job_of(event["Job ID"]);
  job.submitted = log.time_or_latest(event["Submission Time"]);
  job.stages = event["Stage IDs"].small_items();
  for (const Json info : event["Stage Infos"].items()) {
    ObservedStage& stage = log.stage_of(info["Stage ID"].small());
    if (stage.rdds.empty()) describe_stage(stage, info);
  }
  // Spark runs a stage for the oldest active job that needs it.
  for (const int stage : job.stages) {
    int& owner = log.job_of_stage.try_emplace(stage, job.id).first->second;
    if (log.run.jobs.at(owner).completed) owner = job.id;
  }

  const Json properties = event["Properties"];
  job.execution = properties[kExecutionId].integer();
  job.streaming = !properties["sql.streaming.queryId"].text().empty();
  // Spark 2 leaves no mark but the scope.
  job.broadcast = contains(properties["spark.job.description"].text(), kBroadcastMark) ||
                  contains(properties["spark.job.tags"].text(), kBroadcastMark) ||
                  scope_name(properties["spark.rdd.scope"]) == "BroadcastExchange";
  for (const auto& [key, value] : properties.fields()) {
    if (!key.starts_with("spark.sql.") || key == kExecutionId || key == "spark.sql.execution.root.id") continue;
    const bool restated =
        log.run.settings && log.run.settings->contains(key) && log.run.settings->find(key)->second == value.text();
    if (!restated) job.properties.emplace(key, value.text());
  }
}

void read_task_end(RunBuilder& log, Json event) {
  const Json info = event["Task Info"];
  const Json reason = event["Task End Reason"];
  const Json metrics = event["Task Metrics"];
  ObservedTask task = log.read_task(info, metrics, reason["Reason"].text());
  task.stage_attempt = event["Stage Attempt ID"].small();
  task.finish = std::max(task.launch, log.time(info["Finish Time"]).value_or(0));
  read_accumulables(task, info["Accumulables"]);
  for (const Json block : metrics["Updated Blocks"].items()) add_block(log, block["Block ID"], block["Status"]);

  ObservedStage& stage = log.stage_of(event["Stage ID"].small());
  ObservedExecutor& executor = log.run.executors[static_cast<std::size_t>(task.executor)];
  if (executor.host.empty()) executor.host = info["Host"].text();
  for (ExecutorPeaks* peaks : {&stage.peaks, &executor.peaks}) raise_peaks(*peaks, event["Task Executor Metrics"]);
  if (event["Task Type"].text() == "ShuffleMapTask") stage.writes_shuffle = true;

  const bool threw = task.outcome == TaskOutcome::exception;
  const std::string_view trace = reason[threw ? "Full Stack Trace" : "Message"].text();
  std::string text = reason[task.outcome == TaskOutcome::killed ? "Kill Reason" : "Loss Reason"].string();
  if (threw) text = fmt::format("{}: {}", reason["Class Name"].text(), reason["Description"].text());
  if (task.outcome == TaskOutcome::fetch_failed) text = trace.substr(0, trace.find('\n'));
  log.add_task(stage, std::move(task), text.empty() ? reason["Reason"].string() : text, trace);
}

/// `type` is the event's class name without its package.
void read_sql_event(RunBuilder& log, std::string_view type, Json event) {
  const std::string_view stream = event["runId"].text();
  if (type.ends_with("QueryTerminatedEvent") && !stream.empty() && event["exception"].text().empty()) {
    // query.stop() interrupts the batch that is running, whose query then ends with an error.
    for (auto& [id, batch] : log.run.executions) {
      if (!batch.error.empty() && contains(batch.description, stream)) batch.error.clear();
    }
  }
  const auto id = event["executionId"].integer();
  if (!id) return;
  const auto execution = [&] { return &log.run.executions.try_emplace(*id, SqlExecution{*id}).first->second; };
  if (type == "SparkListenerSQLExecutionStart") {
    execution()->description = abridge(event["description"].text());
    execution()->start = log.time_or_latest(event["time"]);
    for (const auto& [key, value] : event["modifiedConfigs"].fields()) execution()->modified.emplace(key, value.text());
    add_plan(*execution(), event);
  } else if (type == "SparkListenerSQLAdaptiveExecutionUpdate") {
    add_plan(*execution(), event);
  } else if (type == "SparkListenerDriverAccumUpdates") {
    for (const Json update : event["accumUpdates"].items()) {
      const std::vector<Json> pair = update.items();
      const std::int64_t value = pair.size() == 2 && pair[0].integer() ? pair[1].integer().value_or(-1) : -1;
      if (value >= 0 && value <= kMaxBytes.count()) log.run.driver_metrics[*pair[0].integer()].push_back(value);
    }
  } else if (type == "SparkListenerSQLExecutionEnd") {
    execution()->end = log.time_or_latest(event["time"]);
    execution()->error = abridge(event["errorMessage"].text());
  }
}

/// The events about the application and its executors.
void read_application_event(RunBuilder& log, std::string_view type, Json event) {
  if (type == "SparkListenerLogStart" || type == "DBCEventLoggingListenerMetadata") {
    if (log.run.spark_version.empty()) log.run.spark_version = event["Spark Version"].text();
  } else if (type == "SparkListenerApplicationStart") {
    if (log.run.start && (event["App ID"].text() != log.run.app_id || event["App Attempt ID"].text() != log.attempt)) {
      throw InputError{"a second application or attempt starts here", "keep each log in a file of its own"};
    }
    log.run.app_id = event["App ID"].text();
    log.attempt = event["App Attempt ID"].text();
    log.run.app_name = event["App Name"].text();
    log.run.start = log.time(event["Timestamp"]).value_or(0);
  } else if (type == "SparkListenerApplicationEnd") {
    log.run.end = log.time_or_latest(event["Timestamp"]);
    if (const auto code = event["ExitCode"].integer()) log.run.exit_code = static_cast<int>(*code);
  } else if (type == "SparkListenerEnvironmentUpdate") {
    const Json properties = event["Spark Properties"];
    if (properties && !log.run.settings) log.run.settings.emplace();
    for (const auto& [key, value] : properties.fields())
      log.run.settings->insert_or_assign(std::string{key}, value.text());
    if (const Json java = event["JVM Information"]["Java Version"]) log.run.java_version = java.text();
    if (const Json command = event["System Properties"]["sun.java.command"]) log.run.java_command = command.text();
  } else if (type == "SparkListenerResourceProfileAdded") {
    log.add_profile(event["Resource Profile Id"], event["Executor Resource Requests"], event["Task Resource Requests"]);
  } else if (type == "SparkListenerExecutorAdded") {
    ObservedExecutor& executor = log.executor_of(event["Executor ID"]);
    const Json info = event["Executor Info"];
    executor.added = log.time(event["Timestamp"]);
    executor.host = info["Host"].text();
    executor.cores = info["Total Cores"].small();
    executor.profile = info["Resource Profile Id"].small();
  } else if (type == "SparkListenerExecutorRemoved") {
    ObservedExecutor& executor = log.executor_of(event["Executor ID"]);
    executor.removed = log.time(event["Timestamp"]);
    executor.removed_reason = abridge(event["Removed Reason"].text());
  } else if (type == "SparkListenerBlockManagerAdded") {
    ObservedExecutor& executor = log.executor_of(event["Block Manager ID"]["Executor ID"]);
    log.time(event["Timestamp"]);
    if (executor.host.empty()) executor.host = event["Block Manager ID"]["Host"].text();
    const Json pool = event["Maximum Onheap Memory"] ? event["Maximum Onheap Memory"] : event["Maximum Memory"];
    if (pool) executor.on_heap_pool = pool.bytes();
  } else if (type == "SparkListenerStageExecutorMetrics") {
    ObservedExecutor& executor = log.executor_of(event["Executor ID"]);
    raise_peaks(executor.peaks, event["Executor Metrics"]);
    // The driver's samples say nothing of a stage unless it runs tasks itself, as in local mode.
    if (executor.id == "driver" && executor.cores == 0) return;
    raise_peaks(log.stage_of(event["Stage ID"].small()).peaks, event["Executor Metrics"]);
  }
}

}  // namespace

void read_event(RunBuilder& log, std::string_view type, Json event) {
  if (type == "SparkListenerTaskEnd") return read_task_end(log, event);
  if (type.starts_with("org.apache.spark.sql.")) return read_sql_event(log, type.substr(type.rfind('.') + 1), event);
  if (type == "SparkListenerJobStart") return read_job_start(log, event);
  if (type == "SparkListenerJobEnd") {
    ObservedJob& job = log.job_of(event["Job ID"]);
    job.completed = log.time_or_latest(event["Completion Time"]);
    if (job.submitted == 0) job.submitted = *job.completed;
    const Json result = event["Job Result"];
    if (result["Result"].text() == "JobFailed") job.failure = abridge(result["Exception"]["Message"].text());
  } else if (type == "SparkListenerStageSubmitted") {
    ObservedStage& stage = running_stage(log, event["Stage Info"]);
    if (!stage.execution) stage.execution = event["Properties"][kExecutionId].integer();
    stage.completed.reset();
  } else if (type == "SparkListenerStageCompleted") {
    const Json info = event["Stage Info"];
    ObservedStage& stage = running_stage(log, info);
    stage.completed = log.time_or_latest(info["Completion Time"]);
    if (const Json reason = info["Failure Reason"]) stage.failure = abridge(reason.text());
    stage.tasks.shrink_to_fit();
  } else if (type == "SparkListenerBlockUpdated") {
    add_block(log, event["Block Updated Info"]["Block ID"], event["Block Updated Info"]);
  } else if (type == "SparkListenerUnpersistRDD") {
    log.run.unpersists.push_back({event["RDD ID"].small(), log.run.last_seen});
  } else {
    read_application_event(log, type, event);
  }
}

}  // namespace spillway::eventlog
