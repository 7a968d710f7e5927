#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "tests/cli/program.h"
#include "tests/support/catch.h"

namespace spillway::testing {
namespace {

const std::string kSkewedJoin = "scenarios/skewed_join.json";
const Words kKeepAllButSize{"--keep", "spark.executor.instances",   "--keep", "spark.sql.shuffle.partitions",
                            "--keep", "spark.sql.adaptive.enabled", "--keep", "spark.memory.offHeap.size"};

/// One stage that reads a shuffle of 8 GiB in 16 tasks, on four executors of 4g and two cores.
std::string small_job(const Scratch& scratch, const std::string& stage, const std::string& cluster = "") {
  return scratch.write("job.json", fmt::format(R"({{"spillway": 1, "cluster": {{{}}},
      "conf": {{"spark.executor.memory": "4g", "spark.executor.cores": 2, "spark.executor.instances": 4,
               "spark.sql.shuffle.partitions": 16, "spark.sql.adaptive.enabled": false}},
      "workload": {{"stages": [{{"name": "work", "read": {{"shuffle": {{}}, "bytes": "8g", "row_bytes": 200}}, {}}}]}}}})",
                                               cluster, stage));
}
const std::string kSorting = R"("operators": [{"op": "sort"}])";

bool is_safe_result(const Value& result) {
  return result["verdict"].text() == "fits" || result["verdict"].text() == "spills";
}

/// What `run` says of the settings that were printed to paste.
Value run_as_pasted(const std::string& job, const Value& offer, const Words& more = {}) {
  std::string line = "spark-submit";
  for (const Value& flag : offer["submit_flags"].items()) line += " " + flag.text();
  const std::string trials = offer["trials"].dump();
  return spillway_json(Words{"run", job, "--submit", line, "--trials", trials} + more);
}

}  // namespace

TEST_CASE("a fix comes back in the form that the settings came in, and reads back", "[diagnose]") {
  const Scratch scratch;
  const std::string kill = "Container killed by YARN for exceeding physical memory limits";
  for (const char* text :
       {"spark.executor.memory 8g\n", "kind: SparkApplication\nspec:\n  executor:\n    memory: 8g\n",
        R"([{"Classification": "spark-defaults", "Properties": {"spark.executor.memory": "8g"}}])"}) {
    CAPTURE(text);
    const Value answer = spillway_json({"diagnose", "--properties-file", scratch.write("in", text), "--symptom", kill});
    const std::string paste = answer["paste"].text();
    const std::string file =
        scratch.write("out", paste.starts_with("spec:") ? "kind: SparkApplication\n" + paste : paste);
    CHECK(paste.starts_with(text[0] == 'k' ? "spec:" : std::string{text[0]}));
    CHECK(spillway_json({"layout", "--properties-file", file})["conf/spark.executor.memoryOverhead"].text() ==
          answer["fix/conf/spark.executor.memoryOverhead"].text());
  }
  const std::string line = "gcloud dataproc jobs submit spark --properties=spark.executor.memory=10g";
  // Dataproc grants what is asked: 1 GiB beside the heap.
  CHECK(spillway_json({"diagnose", "--submit", line, "--symptom", kill})["paste"].text() ==
        "--properties=spark.executor.memoryOverhead=2g");
}

TEST_CASE("a master alone means client mode, and a shell without one is local", "[layout]") {
  // Only cluster mode gives a Python pod 40% of overhead.
  const Words pod{"layout", "--language", "pyspark", "--executor-memory", "10g"};
  CHECK(spillway_json(pod + Words{"--master", "k8s"})["layout/overhead_bytes"].dump() == "1073741824");
  CHECK(spillway_json({"layout", "--submit", "spark-shell --driver-memory 2g"})["layout/heap_bytes"].dump() ==
        "2147483648");
}

TEST_CASE("only splitting the hot key cures the skewed join", "[compare]") {
  const auto shapes = spillway_json({"compare", kSkewedJoin, "--trials", "5"})["shapes"].items();
  REQUIRE(shapes.size() == 5);
  for (const Value& shape : shapes) {
    const std::string name = shape["name"].text();
    CAPTURE(name);
    CHECK(shape["violations"].dump() == "[]");
    if (name == "as-is") continue;
    CHECK(shape["against_first/seconds"].text() == (name == "adaptive" || name == "salted" ? "lower" : "within_range"));
  }
  // 48g and a tenth are granted 53 GiB. Two of them leave 6 of 112 GiB, and 5 of 15 cores.
  CHECK(shapes[4]["stranded_memory_bytes"].number() == 6.0 * (1 << 30));
  CHECK(shapes[4]["stranded_cores"].number() == 5);
}

TEST_CASE("a point of a grid is what `run` gives with the same seed and trials", "[compare]") {
  const Scratch scratch;
  const std::string job = small_job(scratch, kSorting);
  const auto shapes = spillway_json({"compare", job, "--vary", "spark.executor.memory=100m, 1g", "--vary",
                                     "spark.sql.shuffle.partitions=16,4000,2000000000"})["shapes"]
                          .items();
  REQUIRE(shapes.size() == 6);
  CHECK(shapes[0]["failure/kind"].text() == "cannot_start");
  CHECK(shapes[4]["trials"].number() == shapes[3]["trials"].number());
  CHECK(shapes[5]["verdict"].text() == "inconclusive");
  const Value alone = spillway_json({"run", job, "--executor-memory", "1g"});
  CHECK(shapes[3]["name"].text() == "spark.executor.memory=1g, spark.sql.shuffle.partitions=16");
  CHECK(shapes[3]["stages"].dump() == alone["stages"].dump());
}

TEST_CASE("the planner's mistakes are named", "[compare][recommend][headroom]") {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"compare", "--vary", "spark.executor.memory"}, "not followed by ="},
      {{"compare", "--vary", "spark.executor.memory="}, "has no values"},
      {{"compare", "--vary", "spark.executor.memory=1g,1.5g"}, "1536m"},
      {{"compare", "--vary", "spark.executor.memroy=1g"}, "did you mean \"spark.executor.memory\""},
      {{"compare", "--vary", "spark.executor.cores=1", "--vary", "spark.executor.cores=2"}, "varied twice"},
      {{"compare", "--max-work", "1000"}, "work"},
      {{"recommend", "--keep", "spark.executor.core"}, "did you mean \"spark.executor.cores\""},
      {{"recommend", "--deadline", "0"}, "--deadline"},
      {{"recommend", "--growth", "50"}, "such as 20%"},
      {{"recommend", "--node-types", "missing.csv"}, "cannot be read"},
      {{"headroom", "--max-scale", "0.5"}, "--max-scale"},
  };
  for (const auto& [words, message] : cases) {
    const Finished finished = run_spillway(words + Words{kSkewedJoin});
    CHECK(finished.exit_code == 2);
    CHECK_THAT(finished.err, containing(message));
  }
}

TEST_CASE("the recommendation is within 1% of the cheapest safe point of a full grid", "[recommend]") {
  const Scratch scratch;
  // Spill that costs time, a task that cannot spill, and user state that the pool competes with.
  const std::string stage = GENERATE(
      as<std::string>{}, kSorting, R"("operators": [{"op": "sort"}, {"op": "user_code", "heap_bytes": "900m"}])",
      R"("operators": [{"op": "sort"}], "task_seconds": {"mean": 5, "per_spilled_gib": 200})");
  CAPTURE(stage);
  const std::string job = small_job(scratch, stage, R"("manager": "standalone")");
  const Words trials{"--trials", "9"};
  const std::string heaps =
      "spark.executor.memory=512m,640m,768m,896m,1g,1280m,1536m,1792m,2g,2560m,3g,3584m,4g,5g,6g,7g,8g,10g,12g,"
      "14g,16g,20g,24g";
  const Value grid =
      spillway_json(Words{"compare", job, "--vary", "spark.executor.cores=1,2,3,4,5,6,7,8", "--vary", heaps} + trials);
  const Value answer =
      spillway_json(Words{"recommend", job, "--margin", "0", "--deadline", "1h"} + kKeepAllButSize + trials);
  double cheapest = std::numeric_limits<double>::infinity();
  for (const Value& point : grid["shapes"].items()) {
    const bool in_space = point["layout/heap_bytes"].number() >= point["layout/cores"].number() * (256 << 20);
    if (in_space && is_safe_result(point)) cheapest = std::min(cheapest, point["cost/unit_hours"].number());
  }
  const Value best = answer["best"];
  CHECK(best["cost/unit_hours"].number() == Approx(cheapest).epsilon(0.01));
  CHECK_FALSE(best["conf"].has("spark.sql.shuffle.partitions"));
  CHECK(best["layout/executors_granted"].number() == 4);
}

TEST_CASE("the recommendation cures each kind of failure, and holds when it is pasted", "[recommend]") {
  struct Case {
    std::string stage, cluster;
    Words flags;
    std::string failure, cure;
  };
  const std::string python = R"("operators": [{"op": "python", "worker_bytes": ["1g", "3g"]}])";
  const std::string collect = R"("write": {"collect": {}})";
  const std::string heavy = R"("operators": [{"op": "user_code", "heap_bytes": "3g"}])";
  const std::vector<Case> cases{
      {python, R"("language": "python")", {}, "container_killed", "spark.executor.memoryOverhead"},
      {python,
       R"("language": "python")",
       {"-c", "spark.executor.pyspark.memory=1g"},
       "python_oom",
       "spark.executor.pyspark.memory"},
      {collect, "", {"--driver-memory", "64g"}, "result_too_large", "spark.driver.maxResultSize"},
      {collect, "", {"-c", "spark.driver.maxResultSize=0"}, "driver_oom", "spark.driver.memory"},
      {heavy, "", {}, "heap_oom", "spark.executor.memory"},
      {heavy, "", {"--master", "local[2]"}, "heap_oom", "spark.driver.memory"},
      {kSorting, R"("max_allocation": "3g")", {}, "cannot_start", "spark.executor.memory"},
  };
  for (const Case& each : cases) {
    CAPTURE(each.failure, each.cure);
    const Scratch scratch;
    const std::string job = small_job(scratch, each.stage, each.cluster);
    const Value answer = spillway_json(Words{"recommend", job, "--trials", "3"} + each.flags + kKeepAllButSize);
    CHECK(answer["today/failure/kind"].text() == each.failure);
    CHECK(answer["best/conf"].has(each.cure));
    CHECK(answer["saving"].is_null() == (answer["today/verdict"].text() == "fails"));
    CHECK(run_as_pasted(job, answer["best"])["cost"].dump() == answer["best/cost"].dump());
    CHECK(is_safe_result(run_as_pasted(job, answer["best"], {"--seed", "77", "--scale", "1.05"})));
  }
}

TEST_CASE("a deadline, a spill budget and growth all hold, on any number of threads", "[recommend]") {
  const Scratch scratch;
  const std::string job = small_job(scratch, kSorting);
  const Words ask = Words{"recommend", job, "--max-spill", "0", "--growth", "100%", "--trials", "3"} + kSearchOnlySizes;
  const Value answer = spillway_json(ask + Words{"--threads", "1", "--deadline", "12s"});
  CHECK(answer.dump() == spillway_json(ask + Words{"--threads", "4", "--deadline", "12s"}).dump());
  const Value grown = run_as_pasted(job, answer["best"], {"--scale", "2"});
  CHECK(grown["verdict"].text() == "fits");
  CHECK(grown["seconds_range/1"].number() <= 12);

  // However many executors there are, one of 16 tasks sorts 5 million rows.
  const Value late = spillway_json(ask + Words{"--deadline", "0.5s", "--trials", "1"});
  CHECK(late["best"].is_null());
  CHECK(late["frontier"].dump() == "[]");
  CHECK_THAT(late["reason"].text(), containing("deadline"));
}

TEST_CASE("without a deadline the job is at most 10% slower", "[recommend]") {
  const Scratch scratch;
  const Value answer = spillway_json({"recommend", small_job(scratch, kSorting), "--trials", "3"});
  CHECK(answer["saving"].number() > 0);
  CHECK(answer["slowdown"].number() <= 0.1);
  CHECK(answer["slowdown"].number() ==
        Approx((answer["best/seconds"].number() / answer["today/seconds"].number()) - 1).margin(1e-4));
  CHECK(answer["saving"].number() ==
        Approx(1 - (answer["best/cost/unit_hours"].number() / answer["today/cost/unit_hours"].number())).margin(1e-4));
  CHECK_FALSE(answer["best/conf"].has("spark.memory.fraction"));
  const auto frontier = answer["frontier"].items();
  REQUIRE(frontier.size() > 1);
  CHECK(frontier[0].dump() == answer["best"].dump());
  for (std::size_t i = 1; i < frontier.size(); ++i) {
    CHECK(is_safe_result(frontier[i]));
    CHECK(frontier[i]["seconds"].number() < frontier[i - 1]["seconds"].number());
    CHECK(frontier[i]["cost/unit_hours"].number() > frontier[i - 1]["cost/unit_hours"].number());
  }
}

TEST_CASE("--max-slowdown trades time for cost, down to two executors", "[recommend]") {
  // The driver works for 100 s, in which each executor is paid for, and the tasks for 160 s in all.
  const Scratch scratch;
  const std::string job = small_job(scratch, R"("task_seconds": 10, "driver_seconds": 100)");
  const Words ask{"recommend", job,
                  "--trials",  "1",
                  "--keep",    "spark.executor.cores",
                  "--keep",    "spark.sql.shuffle.partitions",
                  "--keep",    "spark.dynamicAllocation.enabled"};
  // 4 executors take 120 s, 3 take 130 s, and 2 take 140 s.
  CHECK(spillway_json(ask + Words{"--max-slowdown", "5%", "--keep",
                                  "spark.sql.adaptive.enabled"})["best/layout/executors_granted"]
            .number() == 4);
  const Value usual = spillway_json(ask);
  CHECK(usual["best/layout/executors_granted"].number() == 3);
  CHECK(usual["slower/layout/executors_granted"].number() == 2);
  CHECK(usual["distance/slots"].number() == 0.75);
  CHECK(spillway_json(ask + Words{"--max-slowdown", "500%"})["best/layout/executors_granted"].number() == 2);
  CHECK_THAT(run_spillway(ask).out, containing("8% slower"));
  CHECK_THAT(run_spillway({"diagnose", job, "--trials", "1"}).out, containing("No stage runs for 83%"));
}

TEST_CASE("executors that wait for one long task are given up", "[recommend]") {
  const Scratch scratch;
  const std::string job = scratch.write("job.json", R"({"spillway": 1,
      "conf": {"spark.executor.memory": "512m", "spark.executor.cores": 1, "spark.executor.instances": 8},
      "workload": {"stages": [{"read": {"partitions": 8, "rows": 8, "row_bytes": 8}, "task_seconds": 1000},
                              {"read": {"partitions": 1, "rows": 1, "row_bytes": 8}, "task_seconds": 1000, "after": [0]}]}})");
  CHECK_THAT(run_spillway({"diagnose", job, "--trials", "1"}).out, containing("idle for 44%"));  // 7 of 16
  const Value answer = spillway_json({"recommend", job, "--trials", "1", "--keep", "spark.executor.cores"});
  CHECK(answer["best/conf/spark.dynamicAllocation.enabled"].text() == "true");
  CHECK(answer["best/conf/spark.dynamicAllocation.shuffleTracking.enabled"].text() == "true");
  // Seven of eight executors are idle for half the time. Each is 1 + 1/9 units, and the driver 1 + 2/9.
  CHECK(answer["saving"].number() == Approx((7 * 10.0 / 2) / ((8 * 10) + 11)).margin(0.02));
  CHECK_FALSE(spillway_json({"recommend", job, "--trials", "1", "--platform", "databricks"})["best/conf"].has(
      "spark.dynamicAllocation.enabled"));
}

TEST_CASE("where a platform sells whole workers, the answer is a type and a count", "[recommend]") {
  const Scratch scratch;
  const std::string job = scratch.write("job.json", R"({"spillway": 1, "conf": {"spark.executor.instances": 4},
      "workload": {"stages": [{"read": {"partitions": 8, "rows": 8, "row_bytes": 8}, "task_seconds": 3600}]}})");
  const std::string types = scratch.write("nodes.csv", "name,memory,cores,price\nG.1X,16g,4,$0.44\nG.2X,32g,8,$0.88\n");
  // Eight tasks at once take two G.1X, and the driver a third.
  const Words glue{"recommend", job, "--trials", "1", "--platform", "glue"};
  const Value best = spillway_json(glue + Words{"--node-types", types})["best"];
  CHECK(best["name"].text() == "G.1X");
  CHECK(best["layout/cores"].number() == 4);
  CHECK(best["cost/amount"].number() == Approx(3 * 0.44).epsilon(0.02));
  CHECK_THAT(run_spillway(glue + Words{"--node-types", types}).out, containing("$1.3"));
  CHECK_THAT(run_spillway(glue).out, containing("3 workers of G.1X"));
  // A smaller heap saves nothing on the same Databricks nodes, and none of them is spare.
  CHECK(
      spillway_json({"recommend", job, "--trials", "1", "--platform", "databricks", "--executor-cores", "2"})["saving"]
          .number() == 0);
}

TEST_CASE("more node types to choose from do not cost more", "[recommend]") {
  const Scratch scratch;
  const std::string job = small_job(scratch, R"("operators": [{"op": "sort"}], "task_seconds": 100)");
  std::string types = "name,memory,cores,price\nfair,32g,8,0.4\n";
  const auto cost = [&] {
    return spillway_json(Words{"recommend", job, "--trials", "1", "--node-types", scratch.write("nodes.csv", types)} +
                         kSearchOnlySizes)["best/cost/amount"]
        .number();
  };
  const double of_one = cost();
  for (int cores = 1; cores <= 96; cores += cores < 8 ? 1 : 4) {
    for (int gib = 1; gib <= 10; ++gib)
      types += fmt::format("t{0}-{1},{2}g,{0},{3:.4f}\n", cores, gib, cores * gib, cores * (0.03 + (0.005 * gib)));
  }
  CHECK(cost() <= of_one);
}

TEST_CASE("only what changes is printed to paste, and never a redacted value", "[recommend]") {
  const Scratch scratch;
  const std::string job = small_job(scratch, kSorting);
  const std::string line =
      "spark-submit --master k8s://https://cluster.example:6443 --deploy-mode cluster --executor-memory 16g "
      "--conf spark.sql.shuffle.partitions=64 --conf 'spark.driver.extraJavaOptions=-Dmine=1' "
      "--conf 'spark.executor.extraJavaOptions=-XX:+UseParallelGC -Dmine=1' job.jar";
  const Words ask{"recommend", job,
                  "--trials",  "1",
                  "--submit",  line,
                  "--keep",    "spark.executor.cores",
                  "-c",        "spark.memory.fraction=0.7"};
  const std::string flags = spillway_json(ask + kSearchOnlySizes)["best/submit_flags"].dump();
  CHECK_THAT(flags, containing("--executor-memory"));
  CHECK_THAT(flags, containing("spark.memory.fraction=0.7"));  // supposed, and not yet submitted with
  const std::string text = run_spillway(ask + kSearchOnlySizes).out;
  for (const char* unchanged : {"--master", "k8s://", "extraJavaOptions", "partitions=64", "--executor-cores"}) {
    CHECK_THAT(flags + text, !containing(unchanged));
  }
}

TEST_CASE("file splits are searched, and adaptive execution stays on", "[recommend]") {
  // Four splits of 128 MiB keep only half of eight slots busy.
  const Scratch scratch;
  const std::string job = scratch.write("job.json", R"({"spillway": 1,
      "conf": {"spark.executor.memory": "1g", "spark.executor.cores": 2, "spark.executor.instances": 4,
               "spark.sql.files.minPartitionNum": 1},
      "workload": {"stages": [{"read": {"files": {"count": 1, "bytes": "500m"}, "rows": 1e7, "row_bytes": 100},
                               "task_seconds": 60}]}})");
  const Value best = spillway_json({"recommend", job, "--trials", "1", "--keep", "spark.executor.instances", "--keep",
                                    "spark.executor.cores"})["best"];
  CHECK(best["conf"].has("spark.sql.files.maxPartitionBytes"));
  CHECK_FALSE(best["conf"].has("spark.sql.adaptive.enabled"));
}

TEST_CASE("an oversized driver is lowered only where the log shows its peak", "[recommend]") {
  const auto driver_heap = [](const std::string& log) {
    const Value best =
        spillway_json(Words{"recommend", log, "--driver-memory", "16g", "--trials", "1"} + kKeepAllButSize)["best"];
    return best["conf/spark.driver.memory"].text();
  };
  CHECK(driver_heap("tests/truth/processes/jvm/6g-2c.zstd") != "16g");
  CHECK(driver_heap("tests/truth/runs/sort/roomy.zstd") == "16g");
}

TEST_CASE("a heap with no container around it is not grown to fill a priced node", "[recommend]") {
  const Scratch scratch;
  const Value best =
      spillway_json({"recommend", small_job(scratch, kSorting), "--master", "local[2]", "--driver-memory", "4g",
                     "--node-memory", "26g", "--node-cores", "2", "--node-price", "1", "--trials", "1"})["best"];
  CHECK(best["layout/heap_bytes"].number() <= 8.0 * (1 << 30));
}

TEST_CASE("the cheapest node type that holds the job is chosen", "[recommend]") {
  const Scratch scratch;
  const std::string job = small_job(scratch, R"("operators": [{"op": "user_code", "heap_bytes": "6g"}])");
  const std::string types =
      scratch.write("nodes.csv", "name,memory,cores,price_per_hour\ndear,64g,4,2\ntiny,4g,4,0.01\n=fair,64g,4,1\n");
  const Words ask = Words{"recommend", job, "--node-types", types, "--trials", "1"} + kSearchOnlySizes;
  const Value best = spillway_json(ask)["best"];
  CHECK(best["name"].text() == "=fair");
  CHECK(best["cost/amount"].number() == Approx(best["nodes"].number() * best["seconds"].number() / 3600).epsilon(1e-3));
  // Its nodes are full: what the executors and the driver leave of their cores holds no other executor.
  const double cores = best["layout/cores"].number();
  CHECK((best["nodes"].number() * 4) - (best["layout/executors_granted"].number() * cores) - 1 <
        cores * best["nodes"].number());
  CHECK_THAT(run_spillway(ask + Words{"--csv"}).out, containing("best,'=fair,"));
  CHECK_THAT(run_spillway(ask + Words{"--executor-memory", "16g"}).out, containing("Today's nodes have no price"));
}

TEST_CASE("nothing is recommended when nothing is safe or nothing is known", "[recommend]") {
  const Scratch scratch;
  const std::string job = small_job(scratch, R"("operators": [{"op": "user_code", "heap_bytes": "20g"}])");
  const Value unsafe =
      spillway_json(Words{"recommend", job, "--node-memory", "16g", "--trials", "1"} + kKeepAllButSize);
  CHECK(unsafe["best"].is_null());
  CHECK(unsafe["closest/failure/kind"].text() == "heap_oom");

  const Value unknown = spillway_json(
      {"recommend", "tests/truth/runs/sort/roomy.zstd", "--conf", "spark.sql.join.preferSortMergeJoin=false"});
  CHECK(unknown["best"].is_null());
  CHECK_THAT(unknown["reason"].text(), containing("inconclusive"));
}

TEST_CASE("headroom puts the hash join's failure where real Spark has it", "[headroom]") {
  // hash-join/900m-1c finished, and 900m-1c-double failed.
  const Words shape{"tests/truth/runs/hash-join/roomy.zstd", "--executor-memory", "900m", "--executor-cores", "1"};
  const Value answer = spillway_json(Words{"headroom", "--trials", "3", "--max-scale", "3"} + shape);
  CHECK(answer["fails_at_scale"].number() > 1);
  CHECK(answer["fails_at_scale"].number() <= 2);
  CHECK(answer["failure/kind"].text() == "execution_oom");
}

TEST_CASE("headroom finds the first spill on either side of today's data", "[headroom]") {
  const Scratch scratch;
  const std::string job = small_job(scratch, kSorting);
  const auto verdict_at = [&](const Words& shape, double scale) {
    return spillway_json(Words{"run", job, "--scale", fmt::format("{}", scale)} + shape)["verdict"].text();
  };
  for (const std::string heap : {"1g", "4g"}) {
    const Words shape{"--executor-memory", heap, "--trials", "3", "--conf", "spark.executor.memoryOverhead=1g"};
    const Value answer = spillway_json(Words{"headroom", job, "--max-scale", "4"} + shape);
    const double scale = answer["spills_at_scale"].number();
    CHECK((scale < 1) == (heap == "1g"));
    CHECK(verdict_at(shape, scale) == "spills");
    CHECK(verdict_at(shape, scale * 0.97) == "fits");
    CHECK(answer["fails_at_scale"].is_null());
    CHECK(answer["searched_range/1"].number() == 4);
  }
}

}  // namespace spillway::testing
