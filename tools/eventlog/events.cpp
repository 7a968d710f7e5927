#include "tools/eventlog/events.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/eventlog/text.h"

namespace spillway::eventlog {
namespace {

constexpr std::string_view kSqlPackage = "org.apache.spark.sql.execution.ui.";
constexpr std::string_view kExecutionId = "spark.sql.execution.id";
constexpr std::size_t kNameBytes = 200;

PlanNode plan_node(Json info) {
  const Json metadata = info["metadata"];
  PlanNode node{.name = info["nodeName"].string(),
                .text = info["simpleString"].string(),
                .read_schema = metadata["ReadSchema"].string(),
                .format = metadata["Format"].string(),
                .location = abridge(metadata["Location"].text(), kReasonBytes)};
  info["metrics"].for_each_item([&](Json metric) {
    // Spark 2 appends " total (min, med, max)" to sizes and times, and " (min, med, max)" to averages.
    std::string_view name = metric["name"].text();
    name = name.substr(0, name.find(" total (min, med, max"));
    name = name.substr(0, name.find(" (min, med, max"));
    node.metrics.push_back({std::string{name}, metric["accumulatorId"].integer().value_or(-1)});
  });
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
    for (const Json child : std::views::reverse(children)) pending.emplace_back(child, position);
  }
  plan.nodes.shrink_to_fit();
  if (execution.plans.size() > 1) std::string{}.swap(execution.plans.back().description);
  execution.plans.push_back(std::move(plan));
}

void add_driver_metrics(ObservedRun& run, Json updates) {
  updates.for_each_item([&](Json update) {
    const std::vector<Json> pair = update.items();
    if (pair.size() != 2 || !pair[0].integer()) return;
    const std::int64_t value = pair[1].integer().value_or(-1);
    if (value >= 0 && value <= kMaxBytes.count()) run.driver_metrics[*pair[0].integer()].push_back(value);
  });
}

/// `type` is the event's class name without its package.
void read_sql_event(RunBuilder& builder, std::string_view type, Json event) {
  const auto id = event["executionId"].integer();
  if (!id) return;
  if (type == "SparkListenerSQLExecutionStart") {
    SqlExecution& execution = builder.execution(*id);
    execution.description = abridge(event["description"].text(), kReasonBytes);
    execution.start = builder.time(event["time"].integer()).value_or(builder.run().last_seen);
    event["modifiedConfigs"].for_each_field(
        [&](std::string_view key, Json value) { execution.modified.emplace(key, value.text()); });
    add_plan(execution, event);
  } else if (type == "SparkListenerSQLAdaptiveExecutionUpdate") {
    add_plan(builder.execution(*id), event);
  } else if (type == "SparkListenerDriverAccumUpdates") {
    add_driver_metrics(builder.run(), event["accumUpdates"]);
  } else if (type == "SparkListenerSQLExecutionEnd") {
    SqlExecution& execution = builder.execution(*id);
    execution.end = builder.time(event["time"].integer()).value_or(builder.run().last_seen);
    execution.error = abridge(event["errorMessage"].text(), kReasonBytes);
  }
}

}  // namespace

bool EventReader::read(std::string_view line) {
  // A task's end repeats all that its start says.
  if (line.starts_with(R"({"Event":"SparkListenerTaskStart")") && line.ends_with("}}")) return true;

  static const std::map<std::string_view, void (EventReader::*)(Json)> handlers{
      {"SparkListenerLogStart", &EventReader::log_start},
      {"DBCEventLoggingListenerMetadata", &EventReader::log_start},
      {"SparkListenerApplicationStart", &EventReader::application_start},
      {"SparkListenerApplicationEnd", &EventReader::application_end},
      {"SparkListenerEnvironmentUpdate", &EventReader::environment},
      {"SparkListenerResourceProfileAdded", &EventReader::resource_profile},
      {"SparkListenerExecutorAdded", &EventReader::executor_added},
      {"SparkListenerExecutorRemoved", &EventReader::executor_removed},
      {"SparkListenerBlockManagerAdded", &EventReader::block_manager_added},
      {"SparkListenerBlockUpdated", &EventReader::block_updated},
      {"SparkListenerUnpersistRDD", &EventReader::unpersist},
      {"SparkListenerJobStart", &EventReader::job_start},
      {"SparkListenerJobEnd", &EventReader::job_end},
      {"SparkListenerStageSubmitted", &EventReader::stage_submitted},
      {"SparkListenerStageCompleted", &EventReader::stage_completed},
      {"SparkListenerStageExecutorMetrics", &EventReader::stage_peaks},
      {"SparkListenerExecutorMetricsUpdate", &EventReader::heartbeat},
      {"org.apache.spark.sql.streaming.StreamingQueryListener$QueryTerminatedEvent", &EventReader::stream_end},
  };
  const Json event = parser_.parse_padded(line);
  const std::string_view type = event["Event"].text();
  if (type.empty()) return false;
  if (is_repeat(line, type)) return true;
  if (type == "SparkListenerTaskEnd") {
    read_task_end(builder_, event);
  } else if (type.starts_with(kSqlPackage)) {
    read_sql_event(builder_, type.substr(kSqlPackage.size()), event);
  } else if (const auto handler = handlers.find(type); handler != handlers.end()) {
    (this->*handler->second)(event);
  }
  return true;
}

bool EventReader::is_repeat(std::string_view line, std::string_view type) {
  constexpr auto kHappenOnce = std::to_array<std::string_view>(
      {"ApplicationStart", "JobStart", "StageSubmitted", "StageCompleted", "TaskEnd", "SQLExecutionStart"});
  line = trim(line);
  const bool seen = !seen_.insert(XXH3_64bits(line.data(), line.size())).second;
  repeating_ =
      seen && (repeating_ || std::ranges::any_of(kHappenOnce, [&](auto name) { return type.ends_with(name); }));
  if (repeating_) ++repeats_;
  return repeating_;
}

void EventReader::log_start(Json event) {
  if (run_.spark_version.empty()) run_.spark_version = event["Spark Version"].text();
}

void EventReader::application_start(Json event) {
  const std::string_view id = event["App ID"].text();
  const std::string_view attempt = event["App Attempt ID"].text();
  if (run_.start && (id != run_.app_id || attempt != attempt_)) {
    throw InputError{"", "", "a second application or attempt starts here", "keep each log in a file of its own"};
  }
  run_.app_id = id;
  attempt_ = attempt;
  run_.app_name = event["App Name"].text();
  run_.start = builder_.time(event["Timestamp"].integer()).value_or(0);
}

void EventReader::application_end(Json event) {
  run_.end = time(event["Timestamp"]).value_or(run_.last_seen);
  if (const auto code = event["ExitCode"].integer()) run_.exit_code = static_cast<int>(*code);
}

void EventReader::environment(Json event) {
  const Json properties = event["Spark Properties"];
  if (properties && !run_.settings) run_.settings.emplace();
  properties.for_each_field([&](std::string_view key, Json value) { builder_.add_property(key, value.text()); });
  if (const Json java = event["JVM Information"]["Java Version"]) run_.java_version = java.text();
  if (const Json command = event["System Properties"]["sun.java.command"]) run_.java_command = command.text();
}

void EventReader::resource_profile(Json event) {
  Settings& profile = run_.profiles[event["Resource Profile Id"].small()];
  event["Executor Resource Requests"].for_each_field(
      [&](std::string_view resource, Json request) { add_executor_request(profile, resource, request["Amount"]); });
  add_task_request(profile, event["Task Resource Requests"]["cpus"]["Amount"]);
}

void EventReader::executor_added(Json event) {
  ObservedExecutor& executor = builder_.executor(event["Executor ID"].text());
  const Json info = event["Executor Info"];
  executor.added = time(event["Timestamp"]);
  executor.host = info["Host"].text();
  executor.cores = info["Total Cores"].small();
  executor.profile = info["Resource Profile Id"].small();
}

void EventReader::executor_removed(Json event) {
  ObservedExecutor& executor = builder_.executor(event["Executor ID"].text());
  executor.removed = time(event["Timestamp"]);
  executor.removed_reason = abridge(event["Removed Reason"].text(), kReasonBytes);
}

void EventReader::block_manager_added(Json event) {
  const Json id = event["Block Manager ID"];
  ObservedExecutor& executor = builder_.executor(id["Executor ID"].text());
  time(event["Timestamp"]);
  if (executor.host.empty()) executor.host = id["Host"].text();
  if (const Json on_heap = event["Maximum Onheap Memory"]) {
    executor.on_heap_pool = on_heap.bytes();
    executor.off_heap_pool = event["Maximum Offheap Memory"].bytes();
  } else if (const Json total = event["Maximum Memory"]) {
    executor.on_heap_pool = total.bytes();
  }
}

void EventReader::block_updated(Json event) {
  const Json info = event["Block Updated Info"];
  builder_.add_block(info["Block ID"].text(), info["Memory Size"].bytes(), info["Disk Size"].bytes());
}

void EventReader::unpersist(Json event) { run_.unpersists.push_back({event["RDD ID"].small(), run_.last_seen}); }

void EventReader::job_start(Json event) {
  ObservedJob& job = builder_.job(event["Job ID"].small());
  job.submitted = time(event["Submission Time"]).value_or(run_.last_seen);
  job.stages = event["Stage IDs"].small_items();
  event["Stage Infos"].for_each_item([&](Json info) {
    ObservedStage& stage = builder_.stage(info["Stage ID"].small());
    if (stage.rdds.empty()) describe_stage(stage, info);
  });
  // Spark runs a stage for the oldest active job that needs it.
  for (const int stage : job.stages) {
    int& owner = job_of_stage_.try_emplace(stage, job.id).first->second;
    if (builder_.job(owner).completed) owner = job.id;
  }

  const Json properties = event["Properties"];
  job.execution = properties[kExecutionId].integer();
  job.streaming = !properties["sql.streaming.queryId"].text().empty();
  // Spark 2 leaves no mark but the scope.
  job.broadcast = contains(properties["spark.job.description"].text(), kBroadcastMark) ||
                  contains(properties["spark.job.tags"].text(), kBroadcastMark) ||
                  scope_name(properties["spark.rdd.scope"]) == "BroadcastExchange";
  properties.for_each_field([&](std::string_view key, Json value) {
    if (!key.starts_with("spark.sql.") || key == kExecutionId || key == "spark.sql.execution.root.id") return;
    if (run_.settings) {
      const auto known = run_.settings->find(key);
      if (known != run_.settings->end() && known->second == value.text()) return;
    }
    job.properties.emplace(key, value.text());
  });
}

void EventReader::job_end(Json event) {
  ObservedJob& job = builder_.job(event["Job ID"].small());
  job.completed = time(event["Completion Time"]).value_or(run_.last_seen);
  if (job.submitted == 0) job.submitted = *job.completed;
  const Json result = event["Job Result"];
  if (result["Result"].text() == "JobFailed")
    job.failure = abridge(result["Exception"]["Message"].text(), kReasonBytes);
}

std::string EventReader::scope_name(Json scope) { return scope_parser_.parse(scope.text())["name"].string(); }

void EventReader::describe_stage(ObservedStage& stage, Json info) {
  stage.name = info["Stage Name"].text();
  stage.task_count = info["Number of Tasks"].small();
  stage.parents = info["Parent IDs"].small_items();
  stage.profile = info["Resource Profile Id"].small();
  stage.rdds.clear();
  info["RDD Info"].for_each_item([&](Json rdd) {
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
  });
}

/// The stage of an event that shows it to have run. A later attempt leaves the first one's description alone.
ObservedStage& EventReader::running_stage(Json info) {
  ObservedStage& stage = builder_.stage(info["Stage ID"].small());
  const auto submitted = time(info["Submission Time"]);
  if (stage.submitted) return stage;
  stage.submitted = submitted.value_or(run_.last_seen);
  describe_stage(stage, info);
  if (const auto owner = job_of_stage_.find(stage.id); owner != job_of_stage_.end()) {
    stage.job = owner->second;
    stage.execution = builder_.job(owner->second).execution;
  }
  return stage;
}

void EventReader::stage_submitted(Json event) {
  ObservedStage& stage = running_stage(event["Stage Info"]);
  if (!stage.execution) stage.execution = event["Properties"][kExecutionId].integer();
  stage.completed.reset();
  stage.failure.reset();
}

void EventReader::stage_completed(Json event) {
  const Json info = event["Stage Info"];
  ObservedStage& stage = running_stage(info);
  stage.completed = time(info["Completion Time"]).value_or(run_.last_seen);
  stage.failure.reset();
  if (const Json reason = info["Failure Reason"]) stage.failure = abridge(reason.text(), kReasonBytes);
  stage.tasks.shrink_to_fit();
}

void EventReader::stage_peaks(Json event) {
  ObservedExecutor& executor = builder_.executor(event["Executor ID"].text());
  raise_peaks(executor.peaks, event["Executor Metrics"]);
  // The driver's samples say nothing of a stage unless it runs tasks itself, as in local mode.
  if (executor.id != "driver" || executor.cores > 0) {
    raise_peaks(builder_.stage(event["Stage ID"].small()).peaks, event["Executor Metrics"]);
  }
}

// query.stop() interrupts the batch that is running, whose query then ends with an error.
void EventReader::stream_end(Json event) {
  const std::string_view run = event["runId"].text();
  if (run.empty() || !event["exception"].text().empty()) return;
  for (auto& [id, execution] : run_.executions) {
    if (!execution.error.empty() && contains(execution.description, run)) execution.error.clear();
  }
}

void EventReader::heartbeat(Json event) {
  event["Executor Metrics Updated"].for_each_item([&](Json update) {
    raise_peaks(builder_.executor(event["Executor ID"].text()).peaks, update["Executor Metrics"]);
  });
}

}  // namespace spillway::eventlog
