#include "tests/cli/program.h"
#include "tests/support/catch.h"

namespace spillway::testing {
namespace {

const std::string kRecordings = "tests/truth/runs/";
const std::string kSortLog = kRecordings + "sort/roomy.zstd";

/// All that a result says about the proposed shape.
std::string predicted_part(const Value& result) {
  std::string text;
  for (const std::string key : {"trials", "verdict", "failure", "reason", "spill", "seconds", "seconds_range", "cost",
                                "peaks", "layout", "stages", "critical_path", "caches", "coverage", "assumptions"}) {
    text += key + ": " + result[key].dump() + "\n";
  }
  return text;
}

}  // namespace

TEST_CASE("the result is the same on any number of threads", "[run]") {
  const Words run{"run", "scenarios/cache_pressure.json", "--trials", "9"};
  const Value alone = spillway_json(run + Words{"--threads", "1"});
  CHECK(alone["trials"].number() == 9);
  CHECK(alone.dump() == spillway_json(run + Words{"--threads", "8"}).dump());
  CHECK(alone["seconds"].number() != spillway_json(run + Words{"--seed", "2"})["seconds"].number());
}

TEST_CASE("a log is observed, replayed on its own shape, and predicted on the proposed one", "[run]") {
  const Value own = spillway_json({"run", kSortLog, "--trials", "3"});
  const Words smaller{"run", kSortLog, "--executor-memory", "600m", "--scale", "2", "--trials", "3"};
  const Value proposed = spillway_json(smaller);

  CHECK(own["observed/outcome"].text() == "succeeded");
  CHECK(own["observed/spill/disk_bytes"].number() == 0);
  CHECK(own["replayed/spill"].dump() == own["spill"].dump());
  CHECK(proposed["observed"].dump() == own["observed"].dump());
  CHECK(proposed["replayed"].dump() == own["replayed"].dump());
  CHECK(own["verdict"].text() == "fits");
  CHECK(proposed["verdict"].text() == "spills");
  CHECK(proposed["layout/heap_bytes"].number() == 600 << 20);
  CHECK_THAT(run_spillway(smaller).out, containing("Observed") && containing("Replayed") && containing("Proposed"));
}

TEST_CASE("a log gives the same from standard input, and through a scenario that points at it", "[run]") {
  const Scratch scratch;
  std::filesystem::copy_file(kSortLog, scratch.path("app.zstd"));
  const std::string job = scratch.write(
      "job.json",
      R"({"spillway": 1, "conf": {"spark.executor.memory": "600m"}, "workload": {"event_log": "app.zstd"}})");
  const Words flags{"--executor-memory", "600m", "--trials", "3", "--json"};
  const std::string direct = run_spillway(Words{"run", kSortLog} + flags).out;

  CHECK(Value::parse(direct)["conf/spark.executor.memory"].text() == "600m");
  CHECK(run_spillway(Words{"run", "-"} + flags, {.standard_input = kSortLog}).out == direct);
  CHECK(run_spillway({"run", job, "--trials", "3", "--json"}).out == direct);
}

TEST_CASE("an imported scenario predicts exactly what its log predicts", "[import]") {
  const Scratch scratch;
  const std::string job = scratch.path("job.json");
  const Words changes{"--executor-memory", "700m", "--executor-cores", "3", "--conf", "spark.sql.shuffle.partitions=7",
                      "--node-memory",     "16g",  "--node-cores",     "8"};
  for (const std::string name : {"orders-report/tight", "cache-then-sort/roomy", "skew-join/roomy", "pandas-udf/roomy",
                                 "rdd-group/roomy", "hash-join/600m-2c"}) {
    CAPTURE(name);
    const std::string log = kRecordings + name + ".zstd";
    const auto predict = [](const Words& words) {
      return predicted_part(spillway_json(Words{"run", "--trials", "2"} + words));
    };
    const std::string changed = predict(Words{log} + changes);

    CHECK_THAT(changed, !containing(R"(verdict: "inconclusive")"));

    REQUIRE(run_spillway({"import", log, "-o", job}).exit_code == 0);
    CHECK(predict({job}) == predict({log}));
    CHECK(predict(Words{job} + changes) == changed);

    REQUIRE(run_spillway(Words{"import", log, "-o", job} + changes).exit_code == 0);
    CHECK(predict({job}) == changed);
  }
}

TEST_CASE("an inconclusive verdict has no figures but the observed ones", "[run]") {
  const Scratch scratch;
  const std::string log = scratch.write("old", R"({"Event":"SparkListenerLogStart","Spark Version":"1.6.3"}
{"Event":"SparkListenerApplicationStart","App Name":"old","Timestamp":1000}
{"Event":"SparkListenerApplicationEnd","Timestamp":6000}
)");
  const Value result = spillway_json({"run", log});
  CHECK(result["verdict"].text() == "inconclusive");
  CHECK_FALSE(result["reason"].text().empty());
  CHECK(result["observed/seconds"].number() == 5);
  for (const std::string path : {"spill/disk_bytes", "seconds", "cost/gib_hours", "peaks/heap/bytes"}) {
    CHECK(result[path].is_null());
  }
}

TEST_CASE("run names each expectation that is not met, and still exits with 0", "[run]") {
  const Scratch scratch;
  // Each task sorts 1 GiB in a pool of 434 MiB.
  const std::string job = scratch.write("job.json", R"({"spillway": 1, "conf": {"spark.executor.memory": "1g"},
    "workload": {"stages": [{"name": "sort", "operators": [{"op": "sort"}],
                             "read": {"partitions": {"count": 2}, "bytes": "2g", "row_bytes": 200}}]},
    "expect": {"verdict": ["fits"], "max_disk_spill": "1m", "max_memory_spill": "1t", "max_cost": 5}})");
  const auto violations = spillway_json({"run", job})["violations"].items();
  REQUIRE(violations.size() == 3);
  CHECK(violations[0]["actual"].text() == "spills");
  CHECK(violations[1]["rule"].text() == "max_disk_spill");
  CHECK(violations[1]["limit"].number() == 1 << 20);
  CHECK(violations[2]["actual"].is_null());  // no price, so the cost cannot be shown to be low enough
  CHECK_THAT(run_spillway({"run", job}).out, containing("verdict: spills, but expected fits"));
}

TEST_CASE("every example scenario runs without a warning", "[scenarios]") {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator{"scenarios"}) {
    const std::string path = entry.path().string();
    const std::string text = file_text(path);
    if (!path.ends_with(".json") || path.ends_with("schema.json")) continue;
    if (text.find("\"workload\"") == std::string::npos) continue;  // a policy or a list of nodes
    CAPTURE(path);
    ++count;
    const Finished finished = run_spillway({"run", path, "--trials", "1"});
    CHECK(finished.exit_code == 0);
    CHECK(finished.err.empty());
  }
  CHECK(count > 0);
}

}  // namespace spillway::testing
