#include "tests/support/catch.h"
#include "tools/scenario/scenario.h"

// The meaning of the files in frozen/ may never change. Each expected value is read off the file.

namespace spillway::scenario {
namespace {

constexpr double kMebibyte = (1_MiB).real();

Scenario read_scenario(const std::filesystem::path& path) {
  return parse_scenario(read_text_file(path, 1_MiB), path.string());
}

Scenario frozen_sample() { return read_scenario("tests/scenario/frozen/format1.json"); }

std::vector<OperatorKind> kinds_of(const Stage& stage) {
  std::vector<OperatorKind> kinds;
  kinds.reserve(stage.operators.size());
  for (const Operator& op : stage.operators) kinds.push_back(op.kind);
  return kinds;
}

TEST_CASE("the six corrections of earlier releases open as residuals", "[frozen]") {
  const auto sample = [](const std::string& name) {
    return read_scenario("tests/scenario/frozen/" + name + ".json").workload.value();
  };
  const Workload today = sample("format1_residuals");
  const Workload audited = sample("format1_audited");
  const Workload first = sample("format1");
  const auto same = [](Resource resource, const Residuals& one, const Residuals& other) {
    return one.at(resource) == other.at(resource);
  };
  CHECK(today.stages[0].residuals.size() + today.evidence.residuals.size() == kResources.size());
  CHECK(same(Resource::resident_heap, audited.evidence.residuals, today.evidence.residuals));
  CHECK(same(Resource::container_limit, audited.evidence.residuals, today.evidence.residuals));
  CHECK(same(Resource::untracked_heap, audited.stages[0].residuals, today.stages[0].residuals));
  CHECK(same(Resource::untracked_heap, first.stages.back().residuals, today.stages[0].residuals));
  CHECK(same(Resource::driver_heap, first.evidence.residuals, today.evidence.residuals));
  CHECK(same(Resource::executor_native, first.evidence.residuals, today.evidence.residuals));
  CHECK(today.shuffles.at(0).compression_after_spill == 0.25);
  CHECK(today.broadcasts.at(0).spill_compression == Estimate{0.1, 0.2});
}

TEST_CASE("format 1 keeps its shape and expectations", "[frozen]") {
  const Scenario scenario = frozen_sample();
  CHECK(scenario.name == "every key");
  CHECK(scenario.warnings.empty());
  CHECK(scenario.shape.cluster == Cluster{{3, 4, 2},
                                          11,
                                          Manager::kubernetes,
                                          DeployMode::client,
                                          Language::python,
                                          11,
                                          {112_GiB, 15.5, 1024_GiB, 1.02},
                                          512_MiB,
                                          56_GiB,
                                          Collector::parallel,
                                          8});
  CHECK(scenario.shape.conf.at("spark.sql.adaptive.enabled") == "false");
  CHECK(scenario.shape.overrides.at("spark.memory.fraction") == "0.7");
  CHECK(!scenario.shape.overrides.at("spark.executor.cores"));
  using Bounds = decltype(Expectations::bounds);
  CHECK(scenario.expect->verdict == std::vector{Verdict::fits, Verdict::spills});
  CHECK(scenario.expect->bounds == Bounds{{"max_memory_spill", (200_GiB).real()},
                                          {"max_disk_spill", (50_GiB).real()},
                                          {"max_failure_probability", 0.05},
                                          {"min_margin.heap", 0.1},
                                          {"min_margin.container", 0.2},
                                          {"min_margin.python", 0.3},
                                          {"min_margin.driver", 0.4},
                                          {"min_margin.disk", 0.5},
                                          {"min_margin.execution", 0.6},
                                          {"min_margin.result", 0.7},
                                          {"min_cache_residency", 0.9},
                                          {"max_seconds", 1800},
                                          {"max_gc_share", 0.1},
                                          {"max_cost", 12.5},
                                          {"max_core_hours", 80},
                                          {"max_gib_hours", 600},
                                          {"min_coverage", 0.9}});
  const Expectations& join = scenario.expect->stages.at(0);
  CHECK((join.stage == "join" && join.verdict == std::vector{Verdict::fits}));
  CHECK(join.bounds == Bounds{{"max_memory_spill", 0},
                              {"max_disk_spill", (1_GiB).real()},
                              {"max_task_bytes", (2_GiB).real()},
                              {"max_seconds", 600}});
  const NamedShape& salted = scenario.shapes.at(0);
  CHECK(salted.workload->shuffles.at(0).salt == 16);
  CHECK(salted.expect->failure == std::vector{FailureKind::heap_oom});
  CHECK(salted.expect->bounds.at("min_margin.disk") == 0.1);
}

TEST_CASE("format 1 keeps its sources and datasets", "[frozen]") {
  const Workload workload = *frozen_sample().workload;
  const Stage& orders = workload.stages.at(0);
  CHECK(orders.time == TaskTime{0.1, 2, 0.3, 4, 0.5, 0.2, 6});
  CHECK(std::get<FileRead>(orders.operators.at(0).kind) ==
        FileRead{800, 120_GiB, UniformSizes{1, 3}, false, {0x1p30, {64, 256}}, KnownSizes{800, NormalSizes{0.2}}});

  // 2^30 rows of 128 bytes, the middle of their range, are 128 GiB.
  const Shuffle& wide = workload.shuffles.at(0);
  CHECK(wide.compression == 0.25);
  CHECK(wide.keys == Keys{Estimate{3e7, 5e7},
                          0.9,
                          Scaling::with_rows,
                          {{0.08, NullKey{}},
                           {0.125, std::int32_t{7}},
                           {0.0625, std::string{"guest"}},
                           {{0.01, 0.02}, SeenIn{3, 200}},
                           {0.001, std::int64_t{9007199254740993}}}});
  CHECK(workload.shuffles.at(1).keys == Keys{.distinct = 4e7, .scaling = Scaling::fixed});
  CHECK(workload.shuffles.at(2).volume == Volume{0x1p30 / 0.25 / 64, 64});
  CHECK(workload.stages.at(1).after == std::vector<StageIndex>{0});
  CHECK(workload.caches.at(0) == Cache{"all customers", 1, 1, {true, false, true, false, 2}, false, 30, 4});
  CHECK(workload.caches.at(1).level == StorageLevel{true, false, true, true, 3});
  CHECK(std::get<PartitionRead>(workload.stages.at(2).operators.at(0).kind) ==
        PartitionRead{2, ListedSizes{{kMebibyte, 3 * kMebibyte}}, {65536, 64}});
  CHECK(workload.broadcasts == std::vector<Broadcast>{{"country table", 2, {}, {true, 8, 2, 8}, 0.5},
                                                      {"rates", {}, {1000, 32, Scaling::fixed}, {}, 0.3},
                                                      {"join", {}, {65536, 16}, {}, 0.25}});
  CHECK(workload.closing_seconds == 60);
  CHECK(workload.evidence.residuals.at(Resource::executor_native) == Estimate{-kMebibyte, 1024 * kMebibyte});
}

TEST_CASE("format 1 keeps its operators", "[frozen]") {
  const Workload workload = *frozen_sample().workload;
  CHECK(kinds_of(workload.stages.at(1)).back() ==
        OperatorKind{HashAggregate{{4e7, Scaling::fixed, KeySpread::clustered, 0.7}, true, false, 24, 32}});
  CHECK(kinds_of(workload.stages.at(3)) ==
        std::vector<OperatorKind>{
            ShuffleRead{0}, Sort{false}, ShuffleRead{1},
            SortMergeJoin{JoinType::left_outer, false, BroadcastChoice{Side::left, 900_MiB, {false, 24}}},
            BroadcastJoin{0, JoinType::left_semi, 2_MiB}, BroadcastJoin{1}, BroadcastJoin{2}, CacheRead{0}, Coalesce{8},
            HashJoin{JoinType::inner, Side::left, false, {true}}, Sort{true}, Window{},
            Python{PythonMode::groups, Estimate{500 * kMebibyte, 700 * kMebibyte}, 1024 * kMebibyte, true, 24},
            Project{}});
  const std::vector<OperatorKind> report = kinds_of(workload.stages.at(4));
  CHECK(std::vector(report.begin() + 5, report.end()) ==
        std::vector<OperatorKind>{
            Union{}, RddCombine{300, RddMap::sorted, 2, 0.5}, Sort{false}, CacheStore{1},
            ObjectAggregate{{100, Scaling::fixed, KeySpread::partitioned}, false, 24, {0.1, 0.5}, 12, true},
            UserCode{450 * kMebibyte, 64 * kMebibyte, kMebibyte}, Unmodelled{"CartesianProduct"}});
  CHECK(workload.stages.at(4).write == Write{CollectWrite{0.6, true}});
}

TEST_CASE("every key of format 1 survives being written", "[frozen]") {
  const Scenario scenario = frozen_sample();
  const Scenario again = parse_scenario(write_scenario(*scenario.workload, scenario.shape, scenario.name), "f");
  CHECK(again.name == scenario.name);
  CHECK(again.shape == scenario.shape);
  CHECK(again.workload == scenario.workload);
}

TEST_CASE("the later keys of format 1 keep their meaning, and survive being written", "[frozen]") {
  const Scenario scenario = read_scenario("tests/scenario/frozen/format1_later_keys.json");
  const Workload& workload = *scenario.workload;
  CHECK(workload.stages.at(0).tables == std::vector<std::string>{"sales.orders"});
  CHECK(kinds_of(workload.stages.at(0)) ==
        std::vector<OperatorKind>{PartitionRead{4, {}, {4000, 32, Scaling::with_rows, "sales.orders"}},
                                  PartitionRead{4, {}, {400, 16}}, Zip{ZipMode::cogroup},
                                  PartitionRead{2, {}, {10, 16}}, Cartesian{}, Limit{100}});
  CHECK(workload.shuffles.at(0).origin == ShuffleOrigin::rebalance);
  const Stage& holders = workload.stages.at(1);
  CHECK(
      kinds_of(holders) ==
      std::vector<OperatorKind>{
          FileRead{
              .bytes = 1_MiB, .volume = {1000, 32}, .format = FileFormat::orc, .decoded_row_bytes = Estimate{32, 900}},
          ShuffleRead{0}, SortMergeJoin{.type = JoinType::left_semi, .condition = true}, PartitionRead{2, {}, {10, 16}},
          Cartesian{false}, BroadcastJoin{.adaptive = true}, Window{false, {8, 40}, true, 9}, Python{.strings = true},
          StateStore{"sessions", 900, 300, 200, 64, Scaling::fixed, 1.5, 4}, TopK{50}, Sort{true, true}});
  CHECK(holders.write == Write{FileWrite{FileFormat::text, 30, true, 5, 2, 0.7}});
  CHECK(holders.residuals == Residuals{{Resource::user_objects, 100 * kMebibyte}});
  CHECK(!workload.broadcasts.at(0).hashed);
  CHECK(parse_scenario(write_scenario(workload, scenario.shape, scenario.name), "f").workload == workload);
}

TEST_CASE("format 1 keeps what is known of an aggregation's keys", "[frozen]") {
  const Workload workload = read_scenario("tests/scenario/frozen/format1_keys.json").workload.value();
  const auto aggregate = std::get<HashAggregate>(workload.stages.at(0).operators.back().kind);
  CHECK(aggregate.leading_keys);
  CHECK(aggregate.grouping.key_growth.assumed);
}

TEST_CASE("format 1 keeps that a broadcast join has the keys of its stage's shuffle", "[frozen]") {
  const Workload workload = read_scenario("tests/scenario/frozen/format1_join_keys.json").workload.value();
  CHECK(kinds_of(workload.stages.at(0)).back() == OperatorKind{BroadcastJoin{.same_keys = true}});
  CHECK(parse_scenario(write_scenario(workload, {}, ""), "f").workload == workload);
}

TEST_CASE("format 1 keeps table formats, sliding frames and sort-based aggregations", "[frozen]") {
  const Workload workload = read_scenario("tests/scenario/frozen/format1_holders.json").workload.value();
  CHECK(kinds_of(workload.stages.at(0)) ==
        std::vector<OperatorKind>{FileRead{.bytes = 1_GiB, .volume = {1000, 32}, .split_size = 256_MiB},
                                  Window{.sliding_rows = 30, .sliding_share = {0.1, 1}},
                                  ObjectAggregate{.sort_based = true}});
  CHECK(workload.stages[0].write == Write{FileWrite{.fanout = Estimate{1, 50}}});
  const std::vector<Operator>& merges = workload.stages.at(1).operators;
  CHECK(merges.at(4) == Operator{SortMergeJoin{JoinType::full_outer}, {1, 3}, std::nullopt, 200});
  CHECK(merges.at(8) == Operator{SortMergeJoin{JoinType::right_outer}, {5, 7}, 70, 200});
  CHECK(parse_scenario(write_scenario(workload, {}, ""), "f").workload == workload);
}

TEST_CASE("format 1 keeps its platform, and cores in thousandths", "[frozen]") {
  const Cluster cluster = read_scenario("tests/scenario/frozen/format1_platform.json").shape.cluster;
  CHECK(cluster.platform == Platform::emr_serverless);
  CHECK(cluster.node.cores == 15.89);
}

TEST_CASE("a scenario lies over the log that it names", "[frozen]") {
  Workload inferred{.stages = {{.name = "map", .id = 7, .operators = {{PartitionRead{}}}, .write = ShuffleWrite{0}}},
                    .shuffles = {{.producer = 0}}};
  const Shape logged{.cluster = {.manager = Manager::standalone, .node = {.cores = 16}},
                     .conf = {{"spark.executor.memory", "8g"}}};
  const Scenario scenario = parse_scenario(read_text_file("tests/scenario/frozen/format1_log.json", 1_MiB), "f",
                                           [&](const std::vector<std::string>& paths) {
                                             REQUIRE(paths.size() == 2);
                                             CHECK(paths[0] == "logs/monday.zstd");
                                             return std::pair{inferred, logged};
                                           });
  CHECK(scenario.workload == inferred);
  CHECK(scenario.shape == Shape{{.manager = Manager::standalone, .nodes = 4, .node = {.memory = 64_GiB, .cores = 16}},
                                logged.conf,
                                {{"spark.executor.memory", "4g"}, {"spark.executor.cores", std::nullopt}}});
  CHECK(scenario.shapes.at(0).shape.overrides.size() == 3);
  inferred.shuffles[0].salt = 16;
  CHECK(scenario.shapes.at(1).workload == inferred);
}

}  // namespace
TEST_CASE("format 1 keeps what it says of nodes and time", "[frozen]") {
  CHECK(read_scenario("tests/scenario/frozen/format1_cpu_speed.json").shape.cluster.node.cpu_speed == 1.25);
  const Scenario scenario = read_scenario("tests/scenario/frozen/format1_node_time.json");
  CHECK(scenario.shape.cluster.node == Node{.cores = 16, .cpus = 8, .disk_speed = 500_MiB, .network_speed = 1_GiB});
  CHECK(scenario.workload->stages.at(0).time == TaskTime{.mean_seconds = 2,
                                                         .core_share = 0.5,
                                                         .gc_share = 0.1,
                                                         .heap_per_slot = 2_GiB,
                                                         .machine_cores = 1.5,
                                                         .disk_speed = 80_MiB,
                                                         .network_speed = 40_MiB});
}

}  // namespace spillway::scenario
