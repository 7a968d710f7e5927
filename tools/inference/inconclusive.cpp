#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/eventlog/totals.h"
#include "tools/inference/observed_shape.h"

namespace spillway::inference {
namespace {

using eventlog::ObservedRun;

struct Engine {
  std::string_view name;
  std::string_view node_prefix;
  std::string_view plugin;  ///< part of its class name, in lower case
  const char* switch_key;
};

constexpr std::array kEngines{
    Engine{"Photon", "Photon", "photon", "spark.databricks.photon.enabled"},
    Engine{"the RAPIDS accelerator on GPUs", "Gpu", "com.nvidia.spark.sqlplugin", "spark.rapids.sql.enabled"},
    Engine{"Gluten", "WholeStageCodegenTransformer", "gluten", "spark.gluten.enabled"},
    Engine{"Comet", "Comet", "comet", "spark.comet.enabled"},
};

bool plans_have(const ObservedRun& run, std::string_view prefix) {
  for (const auto& [id, execution] : run.executions) {
    for (const eventlog::Plan& plan : execution.plans) {
      if (std::ranges::any_of(plan.nodes, [&](const auto& node) { return node.name.starts_with(prefix); })) return true;
    }
  }
  return false;
}

const Engine* foreign_engine(const ObservedRun& run) {
  const std::string plugins =
      fmt::format("{} {} {} {}", logged_setting(run, "spark.plugins"), logged_setting(run, "spark.sql.extensions"),
                  logged_setting(run, "spark.databricks.clusterUsageTags.runtimeEngine"),
                  logged_setting(run, "spark.databricks.clusterUsageTags.sparkVersion"));
  for (const Engine& engine : kEngines) {
    const bool switched_on = contains(plugins, engine.plugin) && logged_setting(run, engine.switch_key) != "false";
    if (switched_on || plans_have(run, engine.node_prefix)) return &engine;
  }
  return nullptr;
}

std::optional<std::string> why_too_incomplete(const ObservedRun& run) {
  if (run.compacted && run.from_rest) return "The server has forgotten the oldest stages. Supply the event log itself.";
  if (run.compacted) {
    return "The log was compacted, which drops finished jobs. Supply one from a run that the History Server has not "
           "compacted (spark.history.fs.eventLog.rolling.maxFilesToRetain).";
  }
  if (run.missing_parts) return "Some of the log's files are missing. Supply its whole folder.";
  std::int64_t task_ends = 0;
  std::int64_t without_plan = 0;
  for (const auto& [id, stage] : run.stages) {
    task_ends += std::ssize(stage.tasks);
    if (eventlog::lacks_plan(run, stage)) without_plan += std::ssize(stage.tasks);
  }
  if (task_ends == 0) return "No task ended in this log. Supply the log of a run that got further.";
  constexpr std::int64_t kTolerableOneIn = 10;
  if (run.missing_task_ends > (task_ends + run.missing_task_ends) / kTolerableOneIn) {
    return fmt::format("The log lacks {} of {} task ends, and the largest tasks may be among them. {}",
                       run.missing_task_ends, task_ends + run.missing_task_ends,
                       run.from_rest ? "Supply the event log itself."
                                     : "Run again with a larger spark.scheduler.listenerbus.eventqueue.capacity.");
  }
  if (without_plan > task_ends / kTolerableOneIn) {
    return fmt::format(
        "The log lacks the query plans of {} of its {} tasks, so their operators are unknown. Supply one with its "
        "SparkListenerSQLExecutionStart lines.",
        without_plan, task_ends);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_inconclusive(const ObservedRun& run) {
  constexpr SparkVersion kOldestModelled{2, 4, 0};
  if (const auto version = logged_version(run); version && *version < kOldestModelled) {
    return fmt::format("Spark {} is older than 2.4, the oldest that is modelled. Supply a log from a later version.",
                       to_string(*version));
  }
  if (const Engine* engine = foreign_engine(run)) {
    return fmt::format(
        "The job ran on {}, whose memory is not modelled. Supply the log of a run without it ({}=false).", engine->name,
        engine->switch_key);
  }
  if (!run.settings) {
    return "The log's settings cannot be read. Supply the whole log, with its SparkListenerEnvironmentUpdate line.";
  }
  return why_too_incomplete(run);
}

}  // namespace spillway::inference
