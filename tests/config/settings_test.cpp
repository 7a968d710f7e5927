#include <utility>
#include <vector>

#include "model/config/effective_cluster.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"
#include "tests/config/refusal.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

SparkConf conf_of(SparkVersion version, const Settings& conf = {}) {
  return resolve_conf({.cluster = {.spark = version}, .conf = conf});
}

TEST_CASE("defaults follow the version of Spark", "[conf]") {
  CHECK_FALSE(conf_of({3, 1}).partitioning.adaptive);
  CHECK(conf_of({3, 2}).partitioning.adaptive);
  CHECK(conf_of({3, 1}).partitioning.min_partition_size == 0_B);
  CHECK_FALSE(conf_of({2, 4}).partitioning.skew_join);
  CHECK(conf_of({3, 5}).consumers.arrow_batch_size == kMaxBytes);
  CHECK(conf_of({4, 1}).consumers.arrow_batch_size == 64_MiB);
}

TEST_CASE("a key counts only from the version that has it", "[conf]") {
  const Settings conf{{"spark.shuffle.spill.maxSizeInBytesForSpillThreshold", "1g"}};
  CHECK(conf_of({3, 5}, conf).consumers.force_spill_size == kMaxBytes);
  CHECK(conf_of({4, 1}, conf).consumers.window_buffer_spill_size == 1_GiB);
  CHECK_THAT(setting_warnings(conf, {3, 5}).at(0), containing("came with 4.1"));
  CHECK(setting_warnings(conf, {4, 1}).empty());
}

TEST_CASE("a bare number is in the key's own unit", "[conf]") {
  const SparkConf conf = conf_of({3, 5}, {{"spark.shuffle.file.buffer", "64"},
                                          {"spark.reducer.maxMbInFlight", "96"},
                                          {"spark.driver.maxResultSize", "4096"}});
  CHECK(conf.consumers.shuffle_file_buffer == 64_KiB);
  CHECK(conf.consumers.max_size_in_flight == 96_MiB);
  CHECK(conf.driver.max_result_size == 4096_B);
}

TEST_CASE("overrides beat code, and code beats the application's settings", "[conf]") {
  const char* key = "spark.sql.shuffle.partitions";
  Shape shape{.conf = {{key, "10"}}};
  CHECK(resolve_conf(shape, {{key, "20"}}).partitioning.shuffle_partitions == 20);
  shape.overrides[key] = "30";
  CHECK(resolve_conf(shape, {{key, "20"}}).partitioning.shuffle_partitions == 30);
  shape.overrides[key] = std::nullopt;
  CHECK(resolve_conf(shape, {{key, "20"}}).partitioning.shuffle_partitions == 200);
}

TEST_CASE("an old key name yields to the current one, unless it is an override", "[conf]") {
  Shape shape{.conf = {{"spark.yarn.executor.memoryOverhead", "1g"}, {"spark.executor.memoryOverhead", "2g"}}};
  CHECK(effective_settings(shape) == Settings{{"spark.executor.memoryOverhead", "2g"}});
  shape.overrides["spark.yarn.executor.memoryOverhead"] = "3g";
  CHECK(effective_settings(shape) == Settings{{"spark.executor.memoryOverhead", "3g"}});
}

TEST_CASE("one local thread plans for a parallelism of 1, and not for a cluster's least of 2", "[conf]") {
  const PartitioningConf one = conf_of({3, 5}, {{"spark.master", "local[1]"}}).partitioning;
  CHECK(one.leaf_parallelism == 1);
  CHECK(one.min_coalesced_partitions == 1);
  CHECK_FALSE(conf_of({3, 5}, {{"spark.master", "local[2]"}}).partitioning.leaf_parallelism);
  CHECK_FALSE(
      conf_of({3, 5}, {{"spark.master", "local"}, {"spark.default.parallelism", "8"}}).partitioning.leaf_parallelism);
}

TEST_CASE("local mode has no dynamic allocation, and retries only as its master says", "[conf]") {
  const SparkConf conf =
      conf_of({3, 5}, {{"spark.master", "local[2, 3]"}, {"spark.dynamicAllocation.enabled", "TRUE"}});
  CHECK(conf.scheduling.max_task_failures == 3);
  CHECK_FALSE(conf.scheduling.dynamic.enabled);
  CHECK(conf_of({3, 5}, {{"spark.master", "local[*]"}}).scheduling.max_task_failures == 1);
}

TEST_CASE("a value that Spark would refuse is named with its key", "[catalog]") {
  const Settings bad{{"spark.memory.fraction", "60"},    {"spark.executor.cores", "0"},
                     {"spark.task.cpus", "4294967297"},  {"spark.sql.adaptive.enabled", "yes"},
                     {"spark.buffer.pageSize", "0"},     {"spark.master", "local[0]"},
                     {"spark.executor.memory", "-1g"},   {"spark.yarn.executor.memoryOverhead", "1.5g"},
                     {"spark.executor.instances", "2.5"}};
  for (const auto& setting : bad) {
    CHECK_THAT(refusal([&] { check_setting(setting.first, setting.second); }),
               containing(setting.first) && containing(setting.second));
  }
  CHECK_NOTHROW(check_setting("spark.app.name", "1.5g"));
}

TEST_CASE("the catalog has the keys that SparkConf declares, each once", "[catalog]") {
  for (const KnownSetting& setting : known_settings()) CHECK(find_setting(setting.key) == &setting);
  CHECK(find_setting("spark.sql.streaming.stateStore.rocksdb.maxMemoryUsageMB")->since == SparkVersion{3, 5, 0});
  CHECK_THAT(refusal([] { check_setting("spark.sql.codegen.aggregate.fastHashMap.capacityBit", "9"); }),
             containing("from 10 to 30"));
}

TEST_CASE("every default in the catalog is a valid value", "[catalog]") {
  for (const KnownSetting& setting : known_settings()) {
    if (!setting.fallback.empty()) CHECK_NOTHROW(check_setting(setting.key, setting.fallback));
  }
}

TEST_CASE("no secret comes through the allow-list", "[catalog]") {
  const Settings kept = model_settings({
      {"spark.hadoop.fs.s3a.secret.key", "hunter2"},
      {"spark.master", "k8s://https://me:hunter2@example.org"},
      {"spark.executor.extraJavaOptions", "-Dpassword=hunter2 -XX:+UseG1GC -Xms2g -Xmshunter2 -XX:+hunter2"},
      {"spark.driver.extraJavaOptions", "-Dpassword=hunter2"},
      {"spark.yarn.executor.memoryOverhead", "1g"},
  });
  CHECK(kept == Settings{{"spark.master", "k8s://host"},
                         {"spark.executor.extraJavaOptions", "-XX:+UseG1GC -Xms2g"},
                         {"spark.yarn.executor.memoryOverhead", "1g"}});
}

TEST_CASE("a key that Spark would ignore is warned of, with the real one", "[catalog]") {
  const Settings meant{{"spark.memory.userFraction", "spark.memory.fraction"},
                       {"spark.memory.offheap.size", "spark.memory.offHeap.size"},
                       {"spark.executor.memory.overhead", "spark.executor.memoryOverhead"},
                       {"spark.executors.core", "spark.executor.cores"},
                       {"executor.instances", "spark.executor.instances"}};
  for (const auto& [key, real] : meant) CHECK_THAT(setting_warnings({{key, "1"}}, {3, 5}).at(0), containing(real));
  const Settings real{{"spark.app.name", ""}, {"spark.driver.port", ""}, {"spark.shuffle.service.db.enabled", ""}};
  CHECK(setting_warnings(real, {3, 5}).empty());
}

TEST_CASE("an unmodelled memory setting is named unless it restates the default", "[catalog]") {
  CHECK(unmodelled_settings({{"spark.kryoserializer.buffer.max", "64"}, {"spark.speculation", "False"}}).empty());
  CHECK(unmodelled_settings({{"spark.kryoserializer.buffer.max", "1g"},
                             {"spark.sql.shuffle.partitions", "auto"},
                             {"spark.executor.extraJavaOptions", "-XX:MaxDirectMemorySize=1g -XX:+UseG1GC"}})
            .size() == 3);
}

TEST_CASE("only a different value of a plan setting changes the plan", "[catalog]") {
  const char* key = "spark.sql.join.preferSortMergeJoin";
  const Settings logged = plan_settings({{key, "false"}, {"spark.sql.autoBroadcastJoinThreshold", "-1"}});
  CHECK(logged == Settings{{key, "false"}});
  CHECK_FALSE(changed_plan_setting(logged, {}));
  CHECK_FALSE(changed_plan_setting({}, {.overrides = {{key, "TRUE"}, {"spark.sql.adaptive.enabled", "false"}}}));
  CHECK(changed_plan_setting({}, {.conf = {{key, "false"}}}).value().key == key);
  CHECK(changed_plan_setting(logged, {.overrides = {{key, std::nullopt}}}).value().proposed == "true");
}

TEST_CASE("a log's master decides the manager until the cluster is changed", "[cluster]") {
  Shape shape{.conf = {{"spark.master", "spark://host"},
                       {"spark.submit.deployMode", "client"},
                       {"spark.executor.cores", "4"},
                       {"spark.cores.max", "20"}}};
  Cluster cluster = effective_cluster(shape);
  CHECK(cluster.manager == Manager::standalone);
  CHECK(cluster.deploy_mode == DeployMode::client);

  cluster.manager = Manager::kubernetes;
  change_cluster(shape, cluster);
  CHECK(effective_cluster(shape).manager == Manager::kubernetes);
  CHECK(shape.conf.at("spark.executor.instances") == "5");
}

TEST_CASE("an override that the manager ignores is named", "[cluster]") {
  Shape shape{.overrides = {{"spark.executor.memory", "4g"}}};
  CHECK(ignored_overrides(shape).empty());
  shape.conf["spark.master"] = "local[4]";
  CHECK_THAT(ignored_overrides(shape).at(0), containing("spark.driver.memory"));
}

}  // namespace
}  // namespace spillway
