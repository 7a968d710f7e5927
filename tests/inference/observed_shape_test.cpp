#include "tools/inference/observed_shape.h"

#include "model/config/layout.h"
#include "model/config/spelling.h"
#include "tests/support/catch.h"

namespace spillway::inference {
namespace {

using eventlog::ObservedRun;

/// Three executors of four cores, of which the third replaces the first, and one task.
ObservedRun run_with(Settings settings) {
  ObservedRun run{.spark_version = "3.5.1-amzn-0", .java_version = "17.0.9 (Amazon.com Inc.)"};
  run.settings = std::move(settings);
  run.executors = {{.id = "driver"},
                   {.id = "1", .cores = 4, .added = 10, .removed = 50},
                   {.id = "2", .cores = 4, .added = 10},
                   {.id = "3", .cores = 4, .added = 60}};
  run.stages[0].tasks.resize(1);
  return run;
}

}  // namespace

TEST_CASE("a log's shape has its versions and only the settings that bear on the model") {
  const Shape shape = observed_shape(run_with({{"spark.master", "k8s://https://secret"},
                                               {"spark.submit.deployMode", "cluster"},
                                               {"spark.kubernetes.resource.type", "python"},
                                               {"spark.executor.memory", "4g"},
                                               {"spark.executor.extraJavaOptions", "-Dkey=secret -XX:+UseG1GC"},
                                               {"spark.hadoop.fs.s3a.access.key", "secret"}}));
  CHECK(shape.cluster == Cluster{.spark = {3, 5, 1},
                                 .java = 17,
                                 .manager = Manager::kubernetes,
                                 .deploy_mode = DeployMode::cluster,
                                 .language = Language::python});
  CHECK(shape.conf.at("spark.executor.memory") == "4g");
  for (const auto& [key, value] : shape.conf) CHECK_FALSE(contains(value, "secret"));
}

TEST_CASE("executors give their cores and count where no setting does") {
  const std::vector<std::pair<Settings, int>> cases{
      {{{"spark.master", "yarn"}}, 2},
      {{{"spark.master", "yarn"}, {"spark.executor.instances", "5"}}, 5},
      {{{"spark.master", "yarn"}, {"spark.dynamicAllocation.enabled", "true"}}, 2},
      {{{"spark.master", "spark://host:7077"}}, 2},
      {{{"spark.master", "spark://host:7077"}, {"spark.cores.max", "8"}}, 2},
      {{{"spark.master", "mesos://host:5050"}}, 2},
  };
  for (const auto& [settings, executors] : cases) {
    const Layout layout = compute_layout(observed_shape(run_with(settings)));
    CHECK(layout.cores == 4);
    CHECK(layout.executors_granted == executors);
  }
}

TEST_CASE("a setting with which no task could have run is left out") {
  const Settings odd{{"spark.dynamicAllocation.cachedExecutorIdleTimeout", "infinity"},
                     {"spark.executor.memory", "*********(redacted)"},
                     {"spark.driver.memory", "256m"},
                     {"spark.executor.instances", "0"}};
  for (const auto& [key, value] : odd) {
    const ObservedRun run = run_with({{"spark.master", "yarn"}, {"spark.memory.fraction", "0.5"}, {key, value}});
    CHECK(settings_not_in_force(run) == std::vector{key});
    CHECK(compute_layout(observed_shape(run)).executors_granted == 2);
  }
  CHECK(settings_not_in_force(run_with({{"spark.master", "custom:vendor"}})).empty());
}

TEST_CASE("a lasting backlog shows that the cluster, and not the setting, limited dynamic allocation") {
  const std::string key = "spark.dynamicAllocation.maxExecutors";
  ObservedRun run = run_with({{"spark.master", "yarn"}, {"spark.dynamicAllocation.enabled", "true"}, {key, "10000"}});
  run.stages[0].submitted = 0;
  CHECK(observed_shape(run).conf.at(key) == "10000");
  run.stages[0].tasks[0].launch = 90'000;
  CHECK(observed_shape(run).conf.at(key) == "2");
}

TEST_CASE("the logged pool shows the collector") {
  // The pools that Spark logs with a heap of 1g.
  for (const auto& [pool, collector] :
       {std::pair{455'501'414_B, Collector::g1}, std::pair{434'031'820_B, Collector::serial},
        std::pair{384'093'388_B, Collector::parallel}}) {
    ObservedRun run = run_with({{"spark.master", "yarn"}});
    run.executors[1].on_heap_pool = pool;
    const Layout layout = compute_layout(observed_shape(run));
    CHECK(layout.collector == collector);
    CHECK(layout.unified == pool);
  }
}

TEST_CASE("the logged pool shows a local heap that the settings misstate") {
  ObservedRun run = run_with({{"spark.master", "local[*]"}, {"spark.driver.memory", "8g"}});
  run.java_command = "org.apache.spark.deploy.SparkSubmit pyspark-shell";
  run.executors = {{.id = "driver", .cores = 12, .on_heap_pool = 1'099'746'508_B}};  // (2 GiB - 300 MiB) * 0.6
  const Shape shape = observed_shape(run);
  CHECK(shape.cluster.language == Language::python);
  CHECK(compute_layout(shape).unified == 1'099'746'508_B);
  CHECK(compute_layout(shape).cores == 12);
  CHECK(shape.conf.at("spark.driver.memory") == "2g");
}

TEST_CASE("the driver's pool gives its heap where no setting does") {
  ObservedRun run = run_with({{"spark.master", "yarn"}});
  run.executors.front().on_heap_pool = 1'099'746'508_B;  // (2 GiB - 300 MiB) * 0.6
  CHECK(compute_layout(observed_shape(run)).driver_heap == 2_GiB);
}

TEST_CASE("a log that cannot support a verdict says why") {
  CHECK_FALSE(why_inconclusive(run_with({})));
  CHECK_FALSE(why_inconclusive(
      run_with({{"spark.plugins", "com.nvidia.spark.SQLPlugin"}, {"spark.rapids.sql.enabled", "false"}})));

  const std::vector<std::pair<void (*)(ObservedRun&), std::string>> cases{
      {[](ObservedRun& run) { run.spark_version = "2.3.4"; }, "older than 2.4"},
      {[](ObservedRun& run) { run.settings.reset(); }, "settings cannot be read"},
      {[](ObservedRun& run) { (*run.settings)["spark.plugins"] = "org.apache.gluten.GlutenPlugin"; }, "Gluten"},
      {[](ObservedRun& run) { run.executions[0].plans = {{.nodes = {{.name = "PhotonSort"}}}}; }, "Photon"},
      {[](ObservedRun& run) { run.executions[0].plans = {{.nodes = {{.name = "GpuSort"}}}}; }, "GPU"},
      {[](ObservedRun& run) { run.executions[0].plans = {{.nodes = {{.name = "CometSort"}}}}; }, "Comet"},
      {[](ObservedRun& run) { run.stages.clear(); }, "No task ended"},
      {[](ObservedRun& run) { run.stages[0].execution = 7; }, "lacks the query plans of 1 of its 1 tasks"},
      {[](ObservedRun& run) { run.compacted = true; }, "compacted"},
      {[](ObservedRun& run) { run.missing_parts = true; }, "files are missing"},
      {[](ObservedRun& run) { run.missing_task_ends = 1; }, "lacks 1 of 2 task ends"},
  };
  for (const auto& [change, reason] : cases) {
    ObservedRun run = run_with({});
    change(run);
    INFO(reason);
    CHECK(contains(why_inconclusive(run).value_or(""), reason));
  }
}

}  // namespace spillway::inference
