#include "tests/planning/one_stage.h"
#include "tests/support/catch.h"
#include "tools/inference/calibrate/calibrate.h"
#include "tools/planning/recommend/goal.h"

namespace spillway::testing {
namespace {

Prediction replay_of(const input::Input& input, const results::Overrides& changes = {}) {
  return simulate(input.workload, with_overrides(input.shape, changes), {.trials = 9});
}

/// A run of stage 0, in which tasks failed with `message` unless that is empty.
eventlog::ObservedRun run_that(eventlog::RunOutcome outcome, const std::string& message = {}) {
  eventlog::ObservedRun run;
  run.outcome = outcome;
  run.stages[0].submitted = 1;
  if (!message.empty()) run.failures.push_back({.text = message});
  return run;
}

input::Input bounded(input::Input input, const eventlog::ObservedRun& run) {
  const inference::Observations observed{.run = &run, .shape = input.shape};
  inference::Calibrated job{.observed = observed, .workload = input.workload};
  inference::bound_by_outcome(job);
  input.workload = std::move(job.workload);
  return input;
}

bool notes(const input::Input& input, std::string_view code) {
  return std::ranges::count(input.workload.assumptions, code, &Assumption::code) > 0;
}

constexpr std::string_view kPlainSort = R"("operators": [{"op": "sort"}])";
constexpr std::string_view kSortThenPandas = R"("operators": [{"op": "sort"}, {"op": "python"}])";
constexpr std::string_view kScanOf12g = R"("read": {"partitions": {"count": 200}, "bytes": "12g", "row_bytes": 200})";

TEST_CASE("each limit ends a job in its own way", "[failures]") {
  constexpr std::string_view kWorkers = R"("operators": [{"op": "sort"}, {"op": "python", "worker_bytes": "2500m"}])";
  constexpr std::string_view kState = R"("operators": [{"op": "sort"}, {"op": "user_code", "heap_bytes": "450m"}])";
  constexpr std::string_view kCollect = R"("write": {"collect": {}})";
  const std::string overhead = "spark.executor.memoryOverhead";
  const std::vector<std::tuple<std::string_view, input::Input, std::string_view>> cases{
      {"a group of 40g on a heap of 33g",
       one_stage(R"("read": {"shuffle": {"keys": {"hot": [{"bytes": "40g"}]}}, "bytes": "1t", "row_bytes": 200})",
                 R"("operators": [{"op": "collect_list"}])",
                 {{"spark.executor.memory", "33g"}, {"spark.sql.shuffle.partitions", "2000"}}),
       "heap_oom"},
      {"4 workers of 2500m in an overhead of 819m", one_stage(kShuffleOf64g, kWorkers), "container_killed"},
      {"and in one of 1228m", one_stage(kShuffleOf64g, kWorkers, {{"spark.executor.memory", "12g"}}),
       "container_killed"},
      {"and in one of 13g", one_stage(kShuffleOf64g, kWorkers, {{overhead, "13g"}}), "none"},
      {"and with 2g among them",
       one_stage(kShuffleOf64g, kWorkers, {{overhead, "13g"}, {"spark.executor.pyspark.memory", "2g"}}), "python_oom"},
      {"1800m of state beside a pool of 4735m", one_stage(kShuffleOf64g, kState, {{overhead, "3g"}}), "none"},
      {"and beside one of 7497m",
       one_stage(kShuffleOf64g, kState, {{overhead, "3g"}, {"spark.memory.fraction", "0.95"}}), "heap_oom"},
      {"a record larger than the heap",
       one_stage(kScanOf12g, R"("operators": [{"op": "user_code", "largest_record": "1500m"}])",
                 {{"spark.executor.memory", "1g"}, {"spark.executor.cores", "1"}}),
       "heap_oom"},
      {"12g of results", one_stage(kScanOf12g, kCollect, {{"spark.driver.memory", "32g"}}), "result_too_large"},
      {"and no limit on them",
       one_stage(kScanOf12g, kCollect, {{"spark.driver.memory", "2g"}, {"spark.driver.maxResultSize", "0"}}),
       "driver_oom"},
      {"a broadcast of 12g",
       one_stage(kScanOf12g, R"("write": {"broadcast": {}})",
                 {{"spark.driver.memory", "100g"}, {"spark.driver.maxResultSize", "0"}}),
       "broadcast_too_large"}};
  for (const auto& [name, input, kind] : cases) {
    INFO(name);
    const Prediction prediction = replay_of(input);
    CHECK(failure_name(prediction) == kind);
    CHECK((kind == "none" ? is_safe(prediction.verdict) : prediction.verdict == Verdict::fails));
  }
}

TEST_CASE("under G1 a serialized cache takes twice its size of a heap of up to 4 GiB", "[failures]") {
  const auto cached = [](std::string_view level, const results::Overrides& conf) {
    return failure_name(replay_of(one_stage(
        kScanOf12g, fmt::format(R"("operators": [{{"op": "cache", "level": "{}", "stored_row_bytes": 200}}])", level),
        conf)));
  };
  // The cache fills the pool, which is 2,278 MiB of 4,096.
  const std::pair small{"spark.executor.memory", "4g"};
  CHECK(cached("MEMORY_AND_DISK_SER", {small}) == "heap_oom");
  CHECK(cached("MEMORY_AND_DISK", {small}) == "none");
  CHECK(cached("MEMORY_AND_DISK_SER", {small, {"spark.executor.extraJavaOptions", "-XX:+UseParallelGC"}}) == "none");
  CHECK(cached("MEMORY_AND_DISK_SER", {}) == "none");
}

TEST_CASE("the break-even of a killed container is shared among all its slots", "[failures]") {
  const Prediction killed =
      replay_of(one_stage(kShuffleOf64g, R"("operators": [{"op": "python", "worker_bytes": "9g"}])"));
  CHECK_THAT(killed.failure.value().message, containing("in only 1 of 4 slots"));
  const Peak& container = killed.peaks.container;
  const Bytes beside_workers = *container.bytes - planning::held_for(container, Use::python);
  CHECK(container.break_even ==
        fmt::format("killed above {} per Python worker", to_string((9_GiB - beside_workers) / 4)));
}

TEST_CASE("a join that spills is safe on the shapes that run every day", "[failures]") {
  const auto join = scenario::parse_scenario(R"({"spillway": 1, "workload": {"stages": [
      {"name": "orders", "read": {"files": {"count": 100, "bytes": "12g"}, "bytes": "40g", "row_bytes": 160},
       "write": {"shuffle": {}}},
      {"name": "customers", "read": {"files": {"count": 20, "bytes": "2g"}, "bytes": "6g", "row_bytes": 240},
       "write": {"shuffle": {}}},
      {"name": "join", "read": {"stages": ["orders", "customers"]}, "operators": [{"op": "sort_merge_join"}]}]}})",
                                             "test");
  for (const Manager manager : {Manager::yarn, Manager::kubernetes}) {
    for (const int gib : {1, 2, 3, 4, 5, 6, 8, 9, 16, 32}) {
      for (const int cores : {1, 2, 4, 8}) {
        if (cores > 4 * gib) continue;  // no shape for real work: a task's share of the pool is under 100 MiB
        const Shape shape{.cluster = {.manager = manager},
                          .conf = {{"spark.executor.memory", fmt::format("{}g", gib)},
                                   {"spark.executor.cores", std::to_string(cores)},
                                   {"spark.executor.instances", "10"}}};
        const Prediction prediction = simulate(join.workload.value(), shape, {.trials = 1});
        INFO(gib << "g, " << cores << " cores: " << prediction.failure.value_or(Failure{}).message);
        CHECK(is_safe(prediction.verdict));
      }
    }
  }
}

TEST_CASE("a run that finished is safe on its own shape, and only just", "[failure-bounds]") {
  const std::vector<std::pair<input::Input, results::Overrides>> cases{
      {one_stage(kShuffleOf64g, R"("operators": [{"op": "user_code", "heap_bytes": "3g"}])"),
       {{"spark.executor.memory", "6g"}}},
      {one_stage(kShuffleOf64g, R"("operators": [{"op": "user_code", "heap_bytes": ["100m", "4g"]}])"),
       {{"spark.executor.memory", "6g"}}},
      {one_stage(kShuffleOf64g, R"("operators": [{"op": "sort"}, {"op": "python", "worker_bytes": "600m"}])"),
       {{"spark.executor.cores", "6"}}},
      {one_stage(kShuffleOf64g, kSortThenPandas, {{"spark.executor.pyspark.memory", "1g"}}),
       {{"spark.executor.pyspark.memory", "512m"}}},
      {one_stage(kScanOf12g, R"("write": {"collect": {}})", {{"spark.driver.maxResultSize", "0"}}),
       {{"spark.driver.memory", "700m"}}},
      {one_stage(kScanOf12g, R"("write": {"collect": {}})", {{"spark.driver.memory", "64g"}}),
       {{"spark.driver.maxResultSize", "800m"}}}};
  for (const auto& [input, tighter] : cases) {
    INFO(tighter.begin()->first);
    REQUIRE_FALSE(is_safe(replay_of(input).verdict));
    const auto corrected = bounded(input, run_that(eventlog::RunOutcome::succeeded));
    CHECK(is_safe(simulate(corrected.workload, corrected.shape).verdict));
    CHECK_FALSE(is_safe(replay_of(corrected, tighter).verdict));
    CHECK(notes(corrected, "bounded_by_survival"));
  }
}

TEST_CASE("a run with wide margins is left as it is", "[failure-bounds]") {
  const auto input = one_stage(kShuffleOf64g, kPlainSort);
  const Workload after = bounded(input, run_that(eventlog::RunOutcome::succeeded)).workload;
  CHECK(after.stages == input.workload.stages);
  CHECK(after.evidence == input.workload.evidence);
}

TEST_CASE("a run that died replays as that failure", "[failure-bounds]") {
  constexpr std::string_view kSmallScan = R"("read": {"partitions": {"count": 8}, "bytes": "100m", "row_bytes": 200})";
  // With a gibibyte of results in eight tasks, their copies would end the executors first.
  constexpr std::string_view kManyTasks = R"("read": {"partitions": {"count": 80}, "bytes": "100m", "row_bytes": 200})";
  const results::Overrides python_memory{{"spark.executor.pyspark.memory", "8g"}};
  const std::vector<std::tuple<input::Input, std::string, std::string_view>> cases{
      {one_stage(kShuffleOf64g, kPlainSort), "Java heap space", "heap_oom"},
      {one_stage(kShuffleOf64g, kPlainSort), "OOMKilled", "container_killed"},
      {one_stage(kShuffleOf64g, kSortThenPandas, python_memory), "OOMKilled", "container_killed"},
      {one_stage(kShuffleOf64g, kSortThenPandas, python_memory), "MemoryError", "python_oom"},
      {one_stage(kManyTasks, R"("write": {"collect": {}})"), "exceeded maxResultSize", "result_too_large"},
      {one_stage(kSmallScan, R"("write": {"broadcast": {}})"), "Not enough memory to build and broadcast",
       "driver_oom"}};
  for (const auto& [input, message, kind] : cases) {
    INFO(message);
    REQUIRE(is_safe(replay_of(input).verdict));
    const Prediction died = replay_of(bounded(input, run_that(eventlog::RunOutcome::failed, message)));
    CHECK(died.verdict == Verdict::fails);
    CHECK(failure_name(died) == kind);
  }
}

TEST_CASE("a run that only lost tasks is at risk", "[failure-bounds]") {
  const auto run = run_that(eventlog::RunOutcome::succeeded, "Java heap space");
  const Prediction replay = replay_of(bounded(one_stage(kShuffleOf64g, kPlainSort), run));
  CHECK(replay.verdict == Verdict::at_risk);
  CHECK(failure_name(replay) == "heap_oom");
}

TEST_CASE("a death that no replay can meet is never called safe", "[failure-bounds]") {
  for (const char* message : {"exceeding virtual memory limits", "No space left on device"}) {
    const auto input = bounded(one_stage(kShuffleOf64g, kPlainSort), run_that(eventlog::RunOutcome::failed, message));
    CHECK(replay_of(input).verdict == Verdict::inconclusive);
  }
}

TEST_CASE("a run that stopped early says that later stages are unknown", "[failure-bounds]") {
  const auto input = one_stage(kShuffleOf64g, kPlainSort);
  CHECK(notes(bounded(input, run_that(eventlog::RunOutcome::incomplete)), "later_stages_unknown"));
  CHECK(notes(bounded(input, run_that(eventlog::RunOutcome::failed, "ValueError")), "later_stages_unknown"));
}

}  // namespace
}  // namespace spillway::testing
