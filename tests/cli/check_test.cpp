#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include "tests/cli/program.h"
#include "tests/support/catch.h"

namespace spillway::testing {
namespace {

/// Four tasks at once, of 1 GiB each at scale 1. On 16g each has 2.4 GiB and fits; on 2g it has 262 MiB and spills.
/// Spark refuses a heap of 400m.
std::string sort_job(const std::string& name, const std::string& heap = "16g", const std::string& more = "") {
  return fmt::format(R"({{"spillway": 1, "name": "{}", {}
    "conf": {{"spark.executor.memory": "{}", "spark.executor.cores": 4, "spark.executor.instances": 1,
             "spark.executor.memoryOverhead": "4g", "spark.ssl.keyPassword": "hunter2"}},
    "workload": {{"stages": [{{"name": "sort", "read": {{"partitions": 4, "bytes": "4g", "row_bytes": 200}},
                             "operators": [{{"op": "sort"}}]}}]}}}})",
                     name, more, heap);
}

std::string policy_file(const Scratch& scratch, const std::string& members, const std::string& name = "policy.json") {
  return scratch.write(name, R"({"spillway": 1, )" + members + "}");
}

Finished run_check(const Words& arguments) { return run_spillway(Words{"check"} + arguments + Words{"--trials", "1"}); }

Value check_result(const Words& arguments) { return Value::parse(run_check(arguments + Words{"--json"}).out); }

/// The exit code, and for each input its status and the rules that it breaks: "1: passed, failed verdict".
std::string outline_of(const Finished& finished) {
  if (finished.out.empty()) return fmt::format("{}: {}", finished.exit_code, finished.err);
  Words parts;
  for (const Value& result : Value::parse(finished.out)["results"].items()) {
    parts.push_back(result["status"].text());
    for (const Value& violation : result["violations"].items()) parts.back() += " " + violation["rule"].text();
  }
  return fmt::format("{}: {}", finished.exit_code, fmt::join(parts, ", "));
}

std::string check_outline(const Words& arguments) { return outline_of(run_check(arguments + Words{"--json"})); }

}  // namespace

TEST_CASE("a policy of 600m breaks the hash join alone, as on real Spark", "[check]") {
  const Scratch scratch;
  Words logs;
  for (const std::string job : {"hash-join", "sort", "window"}) {
    logs.push_back(fmt::format("tests/truth/runs/{}/roomy.zstd", job));
    const Value real = Value::parse(file_text(fmt::format("tests/truth/runs/{}/600m-2c.json", job)));
    CHECK(real["error"].is_null() == (job != "hash-join"));
  }
  CHECK(check_outline(logs) == "0: passed, passed, passed");
  const std::string policy = policy_file(scratch, R"("conf": {"spark.executor.memory": "600m"})");
  CHECK(check_outline(logs + Words{"--policy", policy}) == "1: failed verdict, passed, passed");
}

TEST_CASE("the example fleet passes the sound policy and fails the harmful one", "[check]") {
  const std::string sound = "scenarios/policies/sound.json";
  const std::string harmful = "scenarios/policies/harmful.json";
  CHECK(check_outline({"scenarios/fleet", "--policy", sound, "--against", harmful}) ==
        "0: passed, passed, passed, passed");
  const Words reversed{"scenarios/fleet", "--policy", harmful, "--against", sound};
  const Finished alone = run_check(reversed + Words{"--threads", "1", "--json"});
  CHECK(outline_of(alone) == "1: passed, failed verdict, passed, failed verdict");

  const Value result = Value::parse(alone.out);
  CHECK(result.dump() == check_result(reversed + Words{"--threads", "8"}).dump());
  CHECK(result["results/1/before/status"].text() == "passed");
  CHECK(result["results/3/failure"].text() == "container_killed");
  // Jobs that die are in neither total.
  CHECK(result["summary/compared"].number() == 2);
  CHECK(result["summary/after/gib_hours"].number() ==
        Approx(result["results/0/gib_hours"].number() + result["results/2/gib_hours"].number()));
}

TEST_CASE("the command line beats the policy command, which beats the policy, which beats the job", "[check]") {
  const Scratch scratch;
  const std::string policy = policy_file(scratch, R"("conf": {"spark.ssl.keyPassword": "hunter2"},
      "rules": [{"set": {"spark.executor.memory": "512m * executor_cores"}}])");
  const Words check{scratch.write("a.json", sort_job("a")), "--policy", policy};
  const auto heap = [&](const Words& more) {
    return check_result(check + more)["results/0/conf/spark.executor.memory"].text();
  };
  const std::string tuner =
      fmt::format(R"(cat >'{}'; echo '{{"spark.executor.memory": "3g"}}')", scratch.path("facts"));
  CHECK(heap({"--executor-cores", "2"}) == "1g");
  CHECK(heap({"--policy-command", tuner}) == "3g");
  CHECK(heap({"--policy-command", tuner, "--executor-memory", "5g"}) == "5g");
  CHECK_THAT(file_text(scratch.path("facts")), containing(R"("name": "a")") && !containing("hunter2"));

  const Value result = check_result(check);
  CHECK(result["results/0/conf/spark.executor.memory"].text() == "2g");
  CHECK(result["results/0/before/verdict"].text() == "fits");
  CHECK(result["results/0/verdict"].text() == "spills");
  CHECK_THAT(result.dump(), !containing("hunter2"));
  CHECK(check_outline(check + Words{"--policy-command", "sleep 600", "--policy-timeout", "0.05s"}) ==
        "1: failed policy");
}

TEST_CASE("a job is held to the policy's expectations and its own, less its waivers", "[check]") {
  const std::string dies = R"("conf": {"spark.executor.memory": "400m"})";
  const std::string no_spill = R"("conf": {"spark.executor.memory": "2g"}, "expect": {"max_disk_spill": 0})";
  const auto waiver = [](const std::string& job, const std::string& rule) {
    return fmt::format(R"(, "waivers": [{{"job": "{}", "rule": "{}", "reason": "known"}}])", job, rule);
  };
  const std::string none = R"("rules": [])";
  const std::vector<Words> cases{
      {dies, "", "1: failed verdict"},
      {dies + R"(, "expect": {"min_cache_residency": 0.5})", "", "1: failed verdict"},
      {dies, R"("expect": {"failure": "cannot_start"},)", "0: passed"},
      {no_spill, "", "1: failed max_disk_spill"},
      {no_spill + waiver("et?", "max_disk_spill"), "", "0: passed"},
      {no_spill + waiver("other", "max_disk_spill"), "", "1: failed max_disk_spill"},
      {no_spill, R"("expect": {"stages": {"sort": {"verdict": "fits"}}},)", "1: failed max_disk_spill verdict"},
      {R"("rules": [{"if": "name == 'etl'", "expect": {"max_seconds": 0}}])", "", "1: failed max_seconds"},
      {R"("rules": [{"if": "name != 'etl'", "expect": {"max_seconds": 0}}])", "", "0: passed"},
      {none, R"("shapes": {"s": {"conf": {"spark.executor.memory": "2g"}, "expect": {"verdict": "fits"}}},)",
       "1: failed verdict"},
      {none, R"("shapes": {"s": {"conf": {"spark.executor.memory": "2g"}, "expect": {"verdict": "spills"}}},)",
       "0: passed"},
      {R"("rules": [{"set": {"spark.executor.cores": "executor_cores - 4"}}])", "", "1: failed policy"}};
  for (const Words& each : cases) {
    CAPTURE(each);
    const Scratch scratch;
    CHECK(check_outline({scratch.write("a.json", sort_job("etl", "16g", each[1])), "--policy",
                         policy_file(scratch, each[0])}) == each[2]);
  }
}

TEST_CASE("a job without a verdict fails unless that is waived", "[check]") {
  const Scratch scratch;
  const auto outline = [&](const std::string& rule) {
    return check_outline(
        {"tests/truth/runs/sort/roomy.zstd", "--conf", "spark.sql.join.preferSortMergeJoin=false", "--policy",
         policy_file(scratch, R"("waivers": [{"job": "*", "reason": "r", "rule": ")" + rule + "\"}]")});
  };
  CHECK(outline("verdict") == "1: failed inconclusive");
  CHECK(outline("inconclusive") == "0: passed");
}

TEST_CASE("in a folder, what is plainly no job is skipped and what may be a damaged one is reported", "[check]") {
  const Scratch scratch;
  CHECK_THAT(check_outline({scratch.path()}), containing("2: ") && containing("empty"));
  std::filesystem::create_directories(scratch.path("deep/eventlog_v2_app-1"));
  std::filesystem::create_directory_symlink(scratch.path(), scratch.path("deep/circle"));
  std::filesystem::copy_file("tests/truth/runs/sort/roomy.zstd",
                             scratch.path("deep/eventlog_v2_app-1/events_1_app-1.zstd"));
  std::filesystem::copy_file("tests/truth/runs/sort/roomy.json", scratch.path("deep/roomy.json"));
  const std::string job = scratch.write("a.json", sort_job("a"));
  for (const std::string name : {"README.md", ".a.json.crc", "_SUCCESS"}) std::ignore = scratch.write(name, "text");
  const Words check{scratch.path(), "--policy", policy_file(scratch, R"("rules": [])"), "--baseline",
                    scratch.path("base.json")};
  CHECK(check_outline(check + Words{"--update-baseline"}) == "0: passed, passed");
  std::ignore = scratch.write("result.json", check_result(check).dump());
  const Finished again = run_check(check + Words{"--json"});
  CHECK(outline_of(again) == "0: passed, passed");
  CHECK(Value::parse(again.out)["skipped"].items().size() == 6);

  const std::string damaged = scratch.write("app-2", "garbage");
  std::ignore = scratch.write("b.json", R"({"spillway": 1, "worklaod": {}})");
  std::ignore = scratch.write("c.json", R"({"spillway": 1, )");
  CHECK(check_outline(check) == "1: passed, unreadable, unreadable, unreadable, passed");
  CHECK(check_outline({damaged}) == "2: unreadable");
  CHECK_THAT(check_outline({scratch.path(), "--junit", job}), containing("2: ") && containing("is an input"));
  CHECK(file_text(job) == sort_job("a"));
}

TEST_CASE("a baseline knows jobs by name, holds each to its worst run, and survives an interruption", "[check]") {
  const Scratch scratch;
  const Words baseline{"--baseline", scratch.path("base.json")};
  const Words update = baseline + Words{"--update-baseline"};
  const std::string a = scratch.write("a.json", sort_job("a"));
  const std::string b = scratch.write("b.json", sort_job("b"));
  const std::string worse = scratch.write("moved.json", sort_job("a", "2g"));
  CHECK_THAT(check_outline(Words{a} + baseline), containing("2: ") && containing("--update-baseline"));
  CHECK(check_outline(Words{a} + update) == "0: passed");
  CHECK(check_result(Words{b} + baseline)["results/0/missing_from_baseline"].dump() == "true");
  CHECK(check_outline(Words{b} + update) == "0: passed");
  CHECK(check_outline(Words{a, b, "--tolerance", "0"} + baseline) == "0: passed, passed");

  const Finished both = run_check(Words{a, worse, "--json"} + baseline);
  CHECK_THAT(outline_of(both), containing("1: passed, failed baseline.verdict"));
  CHECK(Value::parse(both.out)["jobs"].dump() ==
        fmt::format(R"([{{"job":"a","runs":2,"status":"failed","worst_input":"{}"}}])", worse));
  // With its 4 cores and the driver, a container of 20g is 7.4 units and one of 36g 9.2.
  const Words dearer = Words{a, "--executor-memory", "32g"} + baseline;
  CHECK(check_outline(dearer) == "1: failed baseline.cost");
  CHECK(check_outline(dearer + Words{"--tolerance", "100%"}) == "0: passed");

  const std::string written = file_text(scratch.path("base.json"));
  const std::string fifo = scratch.path("slow");
  REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
  CHECK(interrupt_spillway(Words{"check", worse, fifo} + update, fifo).exit_code == 130);
  CHECK(file_text(scratch.path("base.json")) == written);
  CHECK_THAT(check_outline({b, "--baseline", a, "--update-baseline"}), containing("2: "));
  CHECK(file_text(a) == sort_job("a"));
}

TEST_CASE("a baseline holds a job whose name has a date, also one that was stored with it", "[check]") {
  const Scratch scratch;
  const Words baseline{
      "--baseline", scratch.write("base.json", R"({"spillway": 1, "jobs": {"etl 2026-03-01": {"verdict": "fits"}}})")};
  const std::string worse = scratch.write("b.json", sort_job("etl 2026-03-02", "2g"));
  CHECK(check_outline(Words{worse} + baseline) == "1: failed baseline.verdict");
  CHECK(check_outline(Words{scratch.write("a.json", sort_job("etl 2026-03-03")), "--update-baseline"} + baseline) ==
        "0: passed");
  CHECK_THAT(file_text(baseline[1]), containing(R"("etl":)") && !containing("2026"));
  CHECK_THAT(check_outline(Words{worse} + baseline), containing("1: failed baseline.verdict"));
}

TEST_CASE("a misspelled key fails the check, wherever it is given", "[check]") {
  const Scratch scratch;
  const Words job{scratch.write("a.json", sort_job("a"))};
  const std::string slip = R"({"spark.executor.memroy": "2g"})";
  for (const Words& flags : {Words{"--conf", "spark.executor.memroy=2g"},
                             Words{"--policy", policy_file(scratch, R"("rules": [{"conf": )" + slip + "}]")}}) {
    CHECK_THAT(check_outline(job + flags), containing("2: ") && containing("the real key is spark.executor.memory"));
  }
  CHECK(check_outline(job + Words{"--policy-command", "echo '" + slip + "'"}) == "1: failed policy");
  CHECK(check_outline(job + Words{"--conf", "spark.vendor.buffer=1"}) == "0: passed");
}

TEST_CASE("a table's scale leaves other jobs as they are, and cost is that of run", "[check]") {
  const Scratch scratch;
  const Words fleet{scratch.write("a.json", sort_job("a")), "scenarios/orders.zstd", "--scale"};
  const Value result = check_result(fleet + Words{"items=2"});
  CHECK(result["summary/passed"].number() == 2);
  CHECK(result["results/0/unit_hours"].number() ==
        Approx(spillway_json({"run", fleet[0], "--trials", "1"})["cost/unit_hours"].number()).epsilon(1e-5));
  CHECK_THAT(check_outline(fleet + Words{"itmes=fixed"}), containing("2: ") && containing("items"));
  CHECK_THAT(run_spillway(Words{"plan", "--trials", "1"} + fleet + Words{"itmes=2"}).err,
             containing("no job reads a table"));
}

TEST_CASE("merged parts give the reports of the whole, in which names stay text", "[check]") {
  const Scratch scratch;
  const Words inputs{scratch.write("a.json", sort_job("=<b>|&*x*")), scratch.write("b.json", sort_job("b")),
                     scratch.write("c", "")};
  const Words options{"--policy", policy_file(scratch, R"("conf": {"spark.executor.memory": "2g"},
      "expect": {"verdict": "fits", "max_disk_spill": "1m", "max_seconds": 0.5, "max_gib_hours": 0, "min_margin": "99%"},
      "waivers": [{"job": "b", "rule": "min_margin", "reason": "small"}])")};
  Words merge{"check", "--merge"};
  for (const std::string& input : inputs) {
    const Finished part = run_check(Words{input, "--partial"} + options);
    CHECK(part.exit_code == 0);
    merge.insert(merge.begin() + 2, scratch.write(fmt::format("part{}", merge.size()), part.out));
  }
  for (const Words& format : std::vector<Words>{{}, {"--json"}, {"--csv"}, {"--junit", "/dev/stdout"}}) {
    const Finished merged = run_spillway(merge + format);
    CHECK(merged.exit_code == 1);
    CHECK(merged.out == run_check(inputs + options + format).out);
  }
  const Finished finished =
      run_spillway(merge + Words{"--csv", "--junit", scratch.path("j.xml"), "--markdown", scratch.path("m.md")});
  CHECK_THAT(finished.out, containing("'=<b>"));
  CHECK_THAT(file_text(scratch.path("j.xml")),
             containing(R"(name="=&lt;b&gt;|&amp;*x*")") && containing(R"(tests="3" failures="2" errors="1")"));
  CHECK_THAT(file_text(scratch.path("m.md")), containing(R"(| =\<b\>\|\&\*x\* |)"));
  CHECK_THAT(run_spillway(merge + options).err, containing("does nothing with --merge"));
  CHECK_THAT(run_spillway({"check", "--merge", inputs[0]}).err, containing("check --partial"));
}

}  // namespace spillway::testing
