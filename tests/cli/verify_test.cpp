#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>

#include "tests/cli/program.h"
#include "tests/support/catch.h"

namespace spillway::testing {
namespace {

std::string recorded(const std::string& name) { return "tests/truth/runs/" + name + ".zstd"; }

std::string unpacked(const std::string& log) {
  FILE* pipe = popen(("zstd -dc " + log).c_str(), "r");  // NOLINT(bugprone-command-processor)
  REQUIRE(pipe != nullptr);
  std::string text;
  std::array<char, 65536> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), pipe)) text.append(block.data(), size);
  REQUIRE(pclose(pipe) == 0);
  return text;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  REQUIRE(text.find(from) != std::string::npos);
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

/// The log with each number under `key` changed.
std::string with_numbers(std::string log, const std::string& key, const std::function<long long(long long)>& change) {
  const std::string opening = '"' + key + "\":";
  for (auto at = log.find(opening); at != std::string::npos; at = log.find(opening, at)) {
    at += opening.size();
    std::size_t digits = 0;
    const long long number = std::stoll(log.substr(at, 20), &digits);
    log.replace(at, digits, std::to_string(change(number)));
  }
  return log;
}

/// The same run some days later. The application ends `longer` milliseconds later than that.
std::string days_later(const std::string& log, int days, long long longer = 0) {
  std::string moved = log;
  for (const char* key : {"Timestamp", "Submission Time", "Completion Time", "Launch Time", "Finish Time", "time"})
    moved = with_numbers(moved, key, [&](long long millis) { return millis + (days * 86'400'000LL); });
  const std::size_t end = moved.find("SparkListenerApplicationEnd");
  return moved.substr(0, end) +
         with_numbers(moved.substr(end), "Timestamp", [&](long long millis) { return millis + longer; });
}

Value verified(const Words& inputs) { return spillway_json(Words{"verify", "--trials", "3"} + inputs); }

}  // namespace

TEST_CASE("a run is predicted from the one before, and its own spill changes only the error", "[verify]") {
  const Scratch scratch;
  const std::string roomy = recorded("sort/roomy");
  const Value honest = verified({recorded("sort/tight"), roomy});
  const Value run = spillway_json({"run", roomy, "--executor-memory", "768m", "--trials", "3"});
  const double predicted = run["spill/memory_bytes"].number();
  const double real =
      spillway_json({"run", recorded("sort/tight"), "--trials", "1"})["observed/spill/memory_bytes"].number();
  REQUIRE(honest["runs"].items().size() == 1);
  CHECK(honest["runs/0/predicted/memory_spill_bytes"].number() == predicted);
  CHECK(honest["runs/0/observed/memory_spill_bytes"].number() == real);
  CHECK(honest["summary/memory_error"].number() == Approx(std::abs(predicted - real) / real));
  CHECK(honest["summary/same_as_last_time/memory_error"].number() == 1);  // the roomy run did not spill

  const Words tripled{roomy,
                      scratch.write("tripled", with_numbers(unpacked(recorded("sort/tight")), "Memory Bytes Spilled",
                                                            [](long long bytes) { return 3 * bytes; }))};
  const Value changed = verified(tripled);
  CHECK(changed["runs/0/predicted"].dump() == honest["runs/0/predicted"].dump());
  CHECK(changed["summary/memory_error"].number() == Approx(((3 * real) - predicted) / (3 * real)));
  CHECK(changed["summary/out_of_range"].number() == 1);
  CHECK_THAT(changed["runs/0/ranges/memory_spill_bytes/stage"].text(), containing(" sort"));
  CHECK_THAT(run_spillway(Words{"verify", "--trials", "3"} + tripled).out,
             containing("Misses, the worst first") && containing("tripled  memory spill"));
}

TEST_CASE("the input's growth is taken from the later log, also where that run died", "[verify]") {
  CHECK(verified({recorded("sort/roomy"), recorded("sort/1g-2c-double")})["runs/0/scale"].number() == 2);
  const Value died = verified({recorded("hash-join/roomy"), recorded("hash-join/900m-1c-double")});
  CHECK(died["runs/0/scale"].number() == 2);
  CHECK(died["runs/0/observed/safe"].dump() == "false");
  CHECK(died["summary/failures"].number() == 1);
  CHECK(died["summary/wrong_safe"].number() == 0);
  CHECK(died["summary/same_as_last_time/wrong_safe"].number() == 1);
}

TEST_CASE("a failure that was called safe is listed, and foreseen when it comes again", "[verify]") {
  const Scratch scratch;
  const std::string failed = replaced(replaced(unpacked(recorded("hash-join/900m-2c")), "\"900m\"", "\"3g\""),
                                      "\"Amount\":900", "\"Amount\":3072");
  const Words logs{recorded("hash-join/roomy"), scratch.write("died", failed),
                   scratch.write("died-again", days_later(failed, 1))};
  const Value result = verified(logs);
  CHECK(result["summary/failures"].number() == 2);
  CHECK(result["summary/wrong_safe"].number() == 1);
  CHECK(result["runs/1/predicted/safe"].dump() == "false");
  CHECK_THAT(run_spillway(Words{"verify", "--trials", "3"} + logs).out,
             containing("Called safe, but ran out of memory") && containing(" died "));
}

TEST_CASE("a death that its own log cannot explain still counts as a failure", "[verify]") {
  for (const std::string job : {"tests/truth/containers/jvm-container/", "tests/truth/thresholds/wide-scan/"})
    CHECK(verified({job + "roomy.zstd", job + "first-failure.zstd"})["summary/failures"].number() == 1);
}

TEST_CASE("repeats are counted apart, and a job's own misses set its later ranges of time", "[verify]") {
  const Scratch scratch;
  const std::string tight = unpacked(recorded("sort/tight"));
  const Words changed{recorded("sort/roomy"), recorded("sort/tight")};
  const Value all = verified(changed + Words{scratch.write("a", days_later(tight, 1, 40'000)),
                                             scratch.write("b", days_later(tight, 2)),
                                             scratch.write("c", days_later(tight, 3, 10'000))});
  CHECK(all["summary/runs"].number() == 4);
  CHECK(all["summary/repeats/runs"].number() == 3);
  CHECK(all["summary/memory_error"].dump() == verified(changed)["summary/memory_error"].dump());
  CHECK(all["summary/repeats/same_as_last_time/memory_error"].number() == 0);
  CHECK(all["runs/1/ranges/seconds/in_range"].dump() == "false");
  CHECK(all["runs/3/ranges/seconds/in_range"].dump() == "true");
  // The first range rests on a usual miss of 0.25: e to the power of 1.645 x 1.4826 x 0.25.
  CHECK(all["runs/0/ranges/seconds/high"].number() ==
        Approx(1.84 * all["runs/0/predicted/seconds"].number()).epsilon(0.01));

  // After three runs on time, the same 10 s are out of range.
  Words steady = changed;
  for (int day = 1; day <= 4; ++day)
    steady.push_back(scratch.write(std::to_string(day), days_later(tight, day, day < 4 ? 0 : 10'000)));
  CHECK(verified(steady)["runs/4/ranges/seconds/in_range"].dump() == "false");
}

TEST_CASE("a changed query, a copy and a damaged file are left out, each with its reason", "[verify]") {
  const Scratch scratch;
  const std::string other =
      replaced(unpacked(recorded("window/tight")), R"("App Name":"window")", R"("App Name":"sort")");
  const Value result = verified({recorded("sort/roomy"), scratch.write("copy", unpacked(recorded("sort/roomy"))),
                                 scratch.write("other", days_later(other, 1)), scratch.write("damaged", "no log")});
  CHECK(result["runs"].items().empty());
  Words kinds;
  for (const Value& run : result["left_out"].items()) kinds.push_back(run["kind"].text());
  CHECK(kinds == Words{"unreadable", "first", "unusable", "changed"});
  CHECK(run_spillway({"verify", "scenarios/skewed_join.json"}).exit_code == 2);
  CHECK(run_spillway({"verify", recorded("sort/roomy"), "--executor-memory", "1g"}).exit_code == 2);
}

TEST_CASE("parts join to the whole verification", "[verify]") {
  const Scratch scratch;
  const Words joins{recorded("hash-join/roomy"), recorded("hash-join/900m-2c"), scratch.write("app-1", "no log")};
  const Words sorts{recorded("sort/roomy"), recorded("sort/tight"), scratch.write("app-2", "no log")};
  const Words part{"verify", "--trials", "3", "--partial"};
  CHECK(spillway_json({"verify", "--merge", scratch.write("a.json", run_spillway(part + sorts).out),
                       scratch.write("b.json", run_spillway(part + joins).out)})
            .dump() == verified(joins + sorts).dump());
  const std::string page = scratch.path("page.html");
  CHECK(run_spillway({"verify", "--merge", scratch.path("a.json"), "--html", page}).exit_code == 0);
  CHECK_THAT(file_text(page), containing("Predicted free in its last run"));
}

TEST_CASE("a plan is held against the runs that adopted it, with growth taken out", "[verify]") {
  const Scratch scratch;
  std::map<std::string, Value> plans;
  const auto against = [&](const std::string& job, const std::string& memory, const std::string& log, int exit_code) {
    if (!plans.contains(job))
      plans.emplace(job, spillway_json(Words{"plan", recorded(job + "/roomy"), "--trials", "1"} + kSearchOnlySizes));
    const Value& plan = plans.at(job);
    const std::string file = replaced(plan.dump(), plan["jobs/0/after/conf"].dump(),
                                      fmt::format(R"({{"spark.executor.memory":"{}"}})", memory));
    const Finished done = run_spillway({"verify", recorded(job + "/roomy"), log, "--plan",
                                        scratch.write("plan.json", file), "--trials", "3", "--json"});
    CHECK(done.exit_code == exit_code);
    return Value::parse(done.out)["jobs/0"];
  };
  const Value ignored = against("sort", "1024m", recorded("sort/tight"), 0);
  CHECK(ignored["adopted"].dump() == "false");
  CHECK_THAT(ignored["reason"].text(), containing("spark.executor.memory is 768m"));

  // The recorder timed this run at 13.2 s without its start, on twice the data.
  const Value grown = against("sort", "1024m", recorded("sort/1g-2c-double"), 0);
  CHECK(grown["status"].text() == "kept");
  CHECK(grown["growth"].number() == 2);
  CHECK(grown["realised/seconds"].number() < 13.2);

  const std::string slow = scratch.write("slow", days_later(unpacked(recorded("sort/1g-2c")), 1, 60'000));
  CHECK(against("sort", "1g", slow, 1)["status"].text() == "broken");
  CHECK(against("hash-join", "900m", recorded("hash-join/900m-2c"), 1)["status"].text() == "failed");
  CHECK_THAT(run_spillway({"verify", slow, "--plan", "scenarios/skewed_join.json"}).err,
             containing("spillway plan --json"));
}

TEST_CASE("a plan does not shrink a job whose spill was not foreseen", "[verify]") {
  const Scratch scratch;
  const auto planned = [&](long long times) {
    const std::string later = with_numbers(unpacked(recorded("sort/tight")), "Memory Bytes Spilled",
                                           [&](long long bytes) { return times * bytes; });
    // The later start makes the roomy run the one that is planned from.
    return spillway_json(
        Words{"plan", scratch.write("first", unpacked(recorded("sort/roomy"))), scratch.write("second", later),
              scratch.write("third", days_later(unpacked(recorded("sort/roomy")), 1)), "--trials", "1"} +
        kSearchOnlySizes)["jobs/0"];
  };
  CHECK(planned(1)["status"].text() == "planned");
  const Value missed = planned(3);
  CHECK(missed["status"].text() == "kept");
  CHECK_THAT(missed["to_log"].text(), containing("spilled far more than predicted"));
}

TEST_CASE("no name of a log survives anonymizing, and its figures and predictions do", "[anonymize]") {
  const Scratch scratch;
  std::string log = unpacked("tests/truth/tpc/tpch-q16/tight.zstd");
  for (const std::string name : {"tpch-q16", "tpch-1", "partsupp", "supplier", "p_brand", "NativeMethodAccessorImpl"})
    log = replaced(log, name, "secret" + name.substr(0, 6));
  log = replaced(
      log, R"("Spark Properties":{)",
      R"("Spark Properties":{"spark.plugins":"com.secret.Plugin","spark.executor.resource.secret.amount":"1",)");
  const std::string path = scratch.write("secret-log", log);
  REQUIRE_THAT(run_spillway({"import", path}).out, containing("secretpartsu") && containing("com.secret.Plugin"));
  const std::string scenario = run_spillway({"import", path, "--anonymize"}).out;
  CHECK_THAT(scenario, !containing("secret") && !containing("\"part\"") && !containing(".java"));

  const Words question{"--executor-memory", "700m", "--scale", "2", "--trials", "1"};
  const Value named = spillway_json(Words{"run", path} + question);
  const Value anonymous = spillway_json(Words{"run", scratch.write("job.json", scenario)} + question);
  CHECK(anonymous["spill"].dump() == named["spill"].dump());
  CHECK(anonymous["seconds"].dump() == named["seconds"].dump());
  double spill = 0;
  for (const Value& stage : Value::parse(scenario)["observed/stages"].items())
    spill += stage["disk_spill_bytes"].number();
  CHECK(spill == named["observed/spill/disk_bytes"].number());
  CHECK(spill > 0);
}

TEST_CASE("a fleet's jobs are listed by which gives way first", "[headroom]") {
  const Scratch scratch;
  const auto job = [&](const std::string& name, const std::string& broadcast) {
    return scratch.write(name + ".json", fmt::format(R"({{"spillway": 1, "conf": {{"spark.driver.maxResultSize": "1g"}},
      "workload": {{"stages": [{{"read": {{"partitions": 4, "bytes": "{}"}}, "write": {{"collect": {{}}}}}}]}}}})",
                                                     broadcast));
  };
  job("a small", "10m");
  const Value alone = spillway_json({"headroom", job("b large", "100m"), "--trials", "1"});
  std::ignore = scratch.write("damaged.json", "{");
  const Value fleet = spillway_json({"headroom", scratch.path(), "--trials", "1"});
  CHECK(fleet["jobs/0/name"].text() == "b large");
  CHECK(fleet["jobs/0/fails_at_scale"].number() == alone["fails_at_scale"].number());
  CHECK(fleet["jobs/1/fails_at_scale"].number() == Approx(10 * alone["fails_at_scale"].number()).epsilon(0.03));
  CHECK(fleet["unreadable"].items().size() == 1);
}

TEST_CASE("a grid varies the data as --scale does", "[compare]") {
  const Words job{recorded("sort/tight"), "--trials", "1"};
  const Value grid =
      spillway_json(Words{"compare", "--vary", "Scale = 1, 2", "--vary", "spark.executor.cores=1,2"} + job);
  CHECK(grid["shapes/3/name"].text() == "scale=2, spark.executor.cores=2");
  CHECK(grid["shapes/3/scale"].number() == 2);
  CHECK(grid["shapes/3/spill"].dump() == spillway_json(Words{"run", "--scale", "2"} + job)["spill"].dump());
  CHECK(run_spillway(Words{"compare", "--vary", "scale=0"} + job).exit_code == 2);
}

}  // namespace spillway::testing
