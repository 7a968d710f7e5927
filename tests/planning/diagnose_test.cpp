#include "model/config/input_error.h"
#include "tests/planning/one_stage.h"
#include "tests/support/catch.h"
#include "tools/planning/commands.h"

namespace spillway::testing {
namespace {

results::DiagnoseResult diagnosis_of(const input::Input& input, const std::optional<std::string>& symptom = {}) {
  return planning::diagnose(input, symptom, {.trials = 5});
}

bool rules_out(const results::DiagnoseResult& result, std::string_view remedy) {
  return std::ranges::count(result.will_not_help, remedy, &results::ShapeResult::name) == 1;
}

bool finds(const results::DiagnoseResult& result, std::string_view code) {
  return std::ranges::count(result.findings, code, &results::Finding::code) > 0;
}

TEST_CASE("a container kill takes more overhead, and more heap will not help", "[diagnose]") {
  const auto result =
      diagnosis_of(one_stage(kShuffleOf64g, R"("operators": [{"op": "python", "worker_bytes": "2g"}])"));
  CHECK(result.cause.value().kind == FailureKind::container_killed);
  const results::ShapeResult fix = result.fix.value().change;
  CHECK(fix.name == "more overhead");
  CHECK(fix.prediction.layout.overhead > 2_GiB * 4);
  CHECK(fix.prediction.layout.overhead < 16_GiB);
  CHECK(rules_out(result, "more heap"));
}

TEST_CASE("more partitions cure an even hash join, but not one hot key", "[diagnose]") {
  const auto join = [](std::string_view keys) {
    return diagnosis_of(one_stage(kShuffleOf64g, fmt::format(R"("operators": [{{"op": "hash_join", "inputs": [
        {{"read": {{"shuffle": {{"keys": {}}}, "bytes": "32g", "row_bytes": 200}}}}]}}])",
                                                             keys)));
  };
  const auto even = join("{}");
  CHECK(even.cause.value().kind == FailureKind::execution_oom);
  CHECK(even.fix.value().change.name == "more partitions");

  const auto skewed = join(R"({"hot": [{"bytes": "6g"}]})");
  CHECK(skewed.fix.value().change.conf.contains("spark.executor.memory"));
  CHECK(rules_out(skewed, "more partitions"));
}

TEST_CASE("a hot key on the streamed side of a join is split, with no more memory", "[diagnose]") {
  const auto result = diagnosis_of(
      one_stage(R"("read": {"shuffle": {"keys": {"hot": [{"bytes": "10g"}]}}, "bytes": "12g", "row_bytes": 200})",
                R"("operators": [{"op": "sort_merge_join", "inputs": [
                    {"read": {"shuffle": {}, "bytes": "1g", "row_bytes": 200}}]}])"));
  const results::ShapeResult fix = result.fix.value().change;
  CHECK(fix.conf.at("spark.sql.adaptive.enabled") == "true");
  CHECK(fix.prediction.layout.container == result.prediction.layout.container);
}

TEST_CASE("a fix also cures the failure that it uncovers", "[diagnose]") {
  const auto result =
      diagnosis_of(one_stage(R"("read": {"partitions": {"count": 20}, "bytes": "4g", "row_bytes": 200})",
                             R"("write": {"collect": {}})", {{"spark.driver.memory", "2g"}}));
  CHECK(result.cause.value().kind == FailureKind::result_too_large);
  CHECK(result.fix.value().change.conf.contains("spark.driver.maxResultSize"));
  CHECK(result.fix.value().change.prediction.layout.driver_heap > 4_GiB);
}

TEST_CASE("a symptom is evidence against a scenario that looks safe", "[diagnose]") {
  const auto input = one_stage(kShuffleOf64g, R"("operators": [{"op": "sort"}])");
  CHECK_FALSE(diagnosis_of(input).cause);

  const auto killed = diagnosis_of(input, "Container killed by YARN for exceeding physical memory limits");
  // YARN granted 9 GiB for a heap of 8, so at least 1 GiB lay outside the heap.
  CHECK(killed.fix.value().change.conf == results::Overrides{{"spark.executor.memoryOverhead", "2g"}});
  CHECK(diagnosis_of(input, "Lost task 0.3: OutOfMemoryError: Java heap space").prediction.verdict == Verdict::fails);
  CHECK(killed.fix.value().confidence == "medium");
  CHECK(diagnosis_of(input, "137").fix.value().confidence == "low");

  const auto virtual_memory = diagnosis_of(input, "-103");
  CHECK_FALSE(virtual_memory.fix);
  CHECK(finds(virtual_memory, "advice"));

  CHECK_FALSE(diagnosis_of(input, "Container was preempted").cause);
  CHECK_THROWS_AS(diagnosis_of(input, "it broke"), InputError);
}

TEST_CASE("a message and the settings alone give a cause and a change", "[diagnose]") {
  const input::Input settings{
      .shape = {
          .conf = {{"spark.executor.memory", "8g"}, {"spark.executor.cores", "4"}, {"spark.driver.memory", "4g"}}}};
  const auto change = [&](const std::string& text) { return diagnosis_of(settings, text).fix.value().change.conf; };
  using results::Overrides;
  // 9.5 less the heap's 8 is 1.5 GiB, and twice that 3.
  CHECK(change("exceeding physical memory limits. 9.5 GB of 9 GB physical memory used") ==
        Overrides{{"spark.executor.memoryOverhead", "3g"}});
  CHECK(change("AM Container exited with exitCode: -104. 5.5 GB of 5 GB physical memory used") ==
        Overrides{{"spark.driver.memoryOverhead", "3g"}});
  CHECK(change("Lost task: Java heap space") == Overrides{{"spark.executor.memory", "16g"}});
  CHECK(change("Cannot reserve additional contiguous bytes in the vectorized reader") ==
        Overrides{{"spark.sql.parquet.columnarReaderBatchSize", "1024"}});
  // 7424 + 742 is 8166, and the next step of 256 passes 8192.
  CHECK(change("is above the max threshold (8192 MB) of this cluster") ==
        Overrides{{"spark.executor.memory", "7424m"}});
  CHECK(finds(diagnosis_of(settings, "137"), "no_log"));
  CHECK(
      finds(diagnosis_of(settings, "exceeding memory limits. 21 GB of 20 GB physical memory used"), "other_settings"));
}

TEST_CASE("a message that a setting explains changes that setting", "[diagnose]") {
  const input::Input settings{.shape = {.conf = {{"spark.sql.join.preferSortMergeJoin", "false"}}}};
  const auto change = [&](const std::string& text) { return diagnosis_of(settings, text).fix.value().change.conf; };
  CHECK(change("Can't acquire 9 bytes memory to build hash relation").at("spark.sql.join.preferSortMergeJoin") ==
        "true");
  CHECK(change("Netty direct memory should at least be bigger than 'x', but got 2075918336 bytes")
            .contains("spark.network.maxRemoteBlockSizeFetchToMem"));
  CHECK(change("Insert failed due to LRU cache being full")
            .at("spark.sql.streaming.stateStore.rocksdb.maxMemoryUsageMB") == "1000");
  CHECK(std::ranges::count(diagnosis_of(settings, "Lost task: Java heap space").alternatives, "more partitions",
                           &results::ShapeResult::name) == 1);
}

TEST_CASE("the result limit follows from one task's result and the task count", "[diagnose]") {
  const auto input = one_stage(R"("read": {"partitions": {"count": 400}, "bytes": "1g", "row_bytes": 200})",
                               R"("write": {"files": {}})", {{"spark.driver.memory", "16g"}});
  // 100 tasks sent 1 GiB, so 400 send 4, and a quarter more is 5.
  CHECK(diagnosis_of(input, "results of 100 tasks (1024.0 MB) is bigger than spark.driver.maxResultSize (1024.0 MB)")
            .fix.value()
            .change.conf == results::Overrides{{"spark.driver.maxResultSize", "5g"}});
}

TEST_CASE("millions of files are named as the cause", "[diagnose]") {
  const auto result =
      diagnosis_of(one_stage(R"("read": {"files": {"count": 12000000, "bytes": "15g"}})", R"("write": {"files": {}})"));
  CHECK(result.cause.value().kind == FailureKind::driver_oom);
  CHECK(finds(result, "many_files"));
  CHECK(result.fix.value().change.prediction.layout.driver_heap > 1_KiB * 12'000'000);
}

TEST_CASE("a run that died is never told to shrink", "[diagnose]") {
  const auto input =
      one_stage(R"("read": {"shuffle": {}, "bytes": "1g", "row_bytes": 200})", R"("operators": [{"op": "sort"}])");
  for (const char* text : {"Cannot grow BufferHolder", "exit code 1", "FetchFailedException", "NullPointerException"}) {
    CHECK_FALSE(finds(diagnosis_of(input, text), "unused_memory"));
  }
}

TEST_CASE("the smallest fix takes least memory in total", "[diagnose]") {
  // One executor with 3 cores in place of 4 needs a second executor, which doubles the memory.
  const auto result = diagnosis_of(one_stage(kShuffleOf64g, R"("operators": [{"op": "user_code", "heap_bytes": "2g"}])",
                                             {{"spark.executor.instances", "1"}}));
  CHECK(result.fix.value().change.name == "more heap");
  CHECK(std::ranges::count(result.alternatives, "fewer cores", &results::ShapeResult::name) == 1);
}

TEST_CASE("a job that finishes has its spill and unused memory explained", "[diagnose]") {
  const auto sort = [](std::string_view keys, std::string_view bytes) {
    return diagnosis_of(
        one_stage(fmt::format(R"("read": {{"shuffle": {{"keys": {}}}, "bytes": "{}", "row_bytes": 200}})", keys, bytes),
                  R"("operators": [{"op": "sort"}])"));
  };
  const auto everywhere = sort("{}", "64g");
  CHECK(finds(everywhere, "spill_everywhere"));
  CHECK(everywhere.fix.value().change.name == "more partitions");

  const auto skewed = sort(R"({"hot": [{"bytes": "10g"}]})", "12g");
  CHECK(finds(skewed, "spill_skewed"));
  CHECK(rules_out(skewed, "more partitions"));

  const auto small = sort("{}", "1g");
  CHECK(finds(small, "unused_memory"));
  CHECK_FALSE(small.fix);
}

}  // namespace
}  // namespace spillway::testing
