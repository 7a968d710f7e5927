#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tests/cli/program.h"
#include "tests/support/catch.h"

namespace spillway::testing {
namespace {

Words quick() { return Words{"--trials", "1"} + kSearchOnlySizes; }

Words migration() {
  return Words{"--node-types", "scenarios/node_types.csv", "--from-node", "memory-16", "--to-node", "general-16"} +
         quick();
}

Words planned_flags(const Value& job) {
  Words flags;
  for (const Value& flag : job["after/submit_flags"].items()) {
    const std::string words = flag.text();
    flags = flags + Words{words.substr(0, words.find(' ')), words.substr(words.find(' ') + 1)};
  }
  return flags;
}

/// A run of a job whose four tasks each hold `state` on the heap.
std::string stateful_run(const std::string& name, const std::string& bytes, const std::string& state) {
  return fmt::format(R"({{"spillway": 1, "name": "{}",
    "conf": {{"spark.executor.memory": "64g", "spark.executor.cores": 4, "spark.executor.instances": 1}},
    "workload": {{"stages": [{{"name": "map", "read": {{"partitions": 4, "bytes": "{}", "row_bytes": 200}},
                             "operators": [{{"op": "user_code", "heap_bytes": "{}"}}]}}]}}}})",
                     name, bytes, state);
}

/// Tasks of an hour each, on four executors of four cores.
std::string hour_long(const std::string& name, int tasks) {
  return fmt::format(R"({{"spillway": 1, "name": "{}",
    "conf": {{"spark.executor.memory": "8g", "spark.executor.cores": 4, "spark.executor.instances": 4}},
    "workload": {{"stages": [{{"read": {{"partitions": {}, "rows": 160, "row_bytes": 8}}, "task_seconds": 3600}}]}}}})",
                     name, tasks);
}

}  // namespace

TEST_CASE("a plan's figures are those of run, and its policy passes check", "[plan]") {
  const Scratch scratch;
  const std::string policy = scratch.path("policy.json");
  const Value plan =
      spillway_json(Words{"plan", "scenarios/migration", "--shapes", "2", "--policy-out", policy} + migration());
  REQUIRE(plan["jobs"].items().size() == 4);
  CHECK(plan["jobs/0/status"].text() == "inconclusive");
  CHECK(plan["jobs/0/after/conf"].dump() == "{}");
  CHECK(plan["jobs/1/name"].text() == "enrich orders");
  CHECK_THAT(plan["jobs/1/breaks_as_is"].text(), containing("no node type has room"));  // 96g on nodes of 56g
  CHECK(plan["jobs/1/runs_per_month"].number() == Approx(365.25 / 12 / 7));
  // 1,900 to 2,000 in two weeks.
  CHECK(plan["jobs/1/growth_per_month"].number() == Approx(0.118).margin(0.002));

  const Finished checked =
      run_spillway({"check", "scenarios/migration", "--policy", policy, "--trials", "1", "--json"});
  CHECK(checked.exit_code == 0);
  const std::vector<Value> results = Value::parse(checked.out)["results"].items();
  double total = 0;
  std::set<std::string> sizes;
  for (const Value& job : plan["jobs"].items()) {
    if (job["status"].text() != "planned") continue;
    const Words run{
        "run",  job["input"].text(), "--trials", "1", "--node-memory", "56g", "--node-cores", "15", "--node-disk",
        "600g", "--node-price",      "0.77"};
    const Value alone = spillway_json(run + planned_flags(job));
    for (const char* key : {"verdict", "seconds", "spill", "cost"})
      CHECK(alone[key].dump() == job["after"][key].dump());
    const auto in_check =
        std::ranges::find(results, job["input"].text(), [](const Value& each) { return each["input"].text(); });
    REQUIRE(in_check != results.end());
    CHECK((*in_check)["cost"].number() == Approx(job["after/cost/amount"].number()));
    CHECK((*in_check)["before/cost"].number() == Approx(job["before/cost/amount"].number()));
    total += job["after/cost/amount"].number();
    sizes.insert(job["after/conf/spark.executor.memory"].dump() + job["after/conf/spark.executor.cores"].dump());
  }
  CHECK(plan["total/jobs"].number() == 3);
  CHECK(plan["total/after/amount"].number() == Approx(total));
  double savings = 0;
  for (const char* source : {"node", "memory", "idle", "tasks"}) savings += plan["total/savings"][source].number();
  CHECK(savings == Approx(plan["total/before/amount"].number() - total));
  CHECK(sizes.size() <= 2);
  CHECK(plan["standard_sizes/premium"].number() >= 0);
}

TEST_CASE("a plan holds for every run, and one bad input stops nothing", "[plan]") {
  const Scratch scratch;
  std::ignore = scratch.write("a.json", stateful_run("etl 2026-03-01", "8g", "100m"));
  std::ignore = scratch.write("b.json", stateful_run("etl 2026-03-02", "1g", "6g"));
  std::ignore = scratch.write("c.json", stateful_run("etl 2026-03-03", "2g", "100m"));
  std::ignore = scratch.write("damaged", "not a log");
  const Words words = Words{"plan", scratch.path()} + quick();
  const Value plan = spillway_json(words);
  CHECK(plan["jobs/0/input"].text() == scratch.path("a.json"));
  CHECK(plan["jobs/0/status"].text() == "planned");
  for (const Value& run : plan["jobs/0/runs"].items()) CHECK(run["after"].text() == "fits");
  CHECK(plan["jobs/1/status"].text() == "unreadable");
  CHECK(std::ranges::count(run_spillway(words + Words{"--csv"}).out, '\n') == 3);
  CHECK(run_spillway({"plan", scratch.path("damaged")}).exit_code == 2);
  CHECK_THAT(run_spillway(words + Words{"--policy-out", scratch.path("a.json")}).err, containing("would be lost"));

  // In parts, as on a cluster, and on one thread.
  const Scratch parts;
  const auto part = [&](const std::string& name, const Words& step) {
    return parts.write(name, run_spillway(Words{"plan", "--partial", "--threads", "1"} + quick() + step).out);
  };
  const std::string joined = part("3", {"--merge", part("1", {scratch.path("a.json"), scratch.path("damaged")}),
                                        part("2", {scratch.path("c.json"), scratch.path("b.json")})});
  CHECK(spillway_json(Words{"plan", "--merge", part("4", {"--resume", joined})} + quick()).dump() == plan.dump());
}

TEST_CASE("the months that a plan lasts end where run is no longer safe", "[plan]") {
  const Value job = spillway_json(Words{"plan", "scenarios/migration/enrich_orders"} + migration())["jobs/0"];
  const auto safe_after = [&](double months) {
    const Words run{"run",         job["input"].text(),
                    "--trials",    "1",
                    "--node-disk", "600g",
                    "--scale",     fmt::format("{}", std::pow(1 + job["growth_per_month"].number(), months))};
    return spillway_json(run + planned_flags(job))["failure"].is_null();
  };
  CHECK(safe_after(job["months_left"].number()));
  CHECK_FALSE(safe_after(job["months_left"].number() + 1));
}

TEST_CASE("today is what the log measured, whatever node is given", "[plan]") {
  const Scratch scratch;
  const std::string log = "scenarios/orders.zstd";
  const std::string types = scratch.write("nodes.csv", "name,memory,cores,price,GPUs\none-core,8g,1,1\nnew,8g,2,0.5\n");
  const Value job = spillway_json(
      Words{"plan", log, "--node-types", types, "--from-node", "one-core", "--to-node", "new"} + quick())["jobs/0"];
  const double seconds = spillway_json({"run", log, "--trials", "1"})["observed/seconds"].number();
  CHECK(job["before/seconds"].number() == Approx(seconds));
  CHECK(job["before/cost/amount"].number() == Approx(2 * seconds / 3600));  // its one host, and the driver's
  for (const char* note : {"has the cores and memory for 0", "cpu_speed", "not read: GPUs"}) {
    CHECK_THAT(job["notes"].dump(), containing(note));
  }
}

TEST_CASE("a saving is booked to its source, and a job that gains little more moves unchanged", "[plan]") {
  const Scratch scratch;
  const std::string types = scratch.write("nodes.csv", "name,memory,cores,price\nold,64g,5,1\nnew,64g,5,0.8\n");
  const auto plan = [&](int tasks, const Words& more = {}) {
    const Words ask{"plan",         scratch.write("job.json", hour_long("etl", tasks)),
                    "--trials",     "1",
                    "--node-types", types,
                    "--from-node",  "old"};
    return spillway_json(ask + kSearchOnlySizes + more);
  };
  // Each of four executors has a node, and the driver fits beside one.
  const Value busy = plan(16, {"--keep", "spark.executor.cores"});
  CHECK(busy["jobs/0/after/conf"].dump() == "{}");
  CHECK(busy["total/savings/node"].number() == Approx(4 * 0.2).epsilon(0.02));
  const Value idle = plan(8, {"--keep", "spark.executor.cores"})["total/savings"];
  CHECK(idle["node"].number() == Approx(4 * 0.2).epsilon(0.02));
  CHECK(idle["idle"].number() == Approx(2 * 0.8).epsilon(0.02));
  CHECK(idle["tasks"].number() == 0);

  const Value serverless = plan(16, {"--platform", "emr-serverless"})["jobs/0"];
  CHECK(serverless["after/name"].is_null());
  CHECK(serverless["after/cost/amount"].is_null());
}

TEST_CASE("a plan states its premises, and says when its search gave up", "[plan]") {
  const Scratch scratch;
  const std::string job = scratch.write("job.json", hour_long("etl 2026-03-01", 16));
  const std::string types = scratch.write("nodes.csv", "name,memory,cores,price\nold,64g,5,€1\n");
  const std::string text = run_spillway({"plan", job, "--trials", "1", "--node-types", types, "--from-node", "old",
                                         "--scale", "4", "--deadline", "9h", "--max-work", "3e4"})
                               .out;
  for (const char* premise : {"With 4 times the data", "2026-03-01", "nodes.csv, in €", "4 times that of the inputs",
                              "within 9h", "limit on work"}) {
    CHECK_THAT(text, containing(premise));
  }
}

TEST_CASE("jobs that run together share a limit on nodes", "[plan]") {
  const Scratch scratch;
  std::ignore = scratch.write("a.json", hour_long("a 2026-03-01 02:00", 16));
  std::ignore = scratch.write("b.json", hour_long("b 2026-03-01 02:30", 16));
  const Scratch lists;
  const auto peak = [&](const std::string& nodes, const Words& more = {}) {
    const std::string types = lists.write("nodes.csv", "name,memory,cores,price,nodes\nnew,64g,5,1," + nodes);
    const Words ask{"plan", scratch.path(), "--trials", "1", "--node-types", types, "--keep", "spark.executor.cores"};
    return spillway_json(ask + kSearchOnlySizes + more)["peak_nodes/after/nodes"].number();
  };
  CHECK(peak("") == 8);
  CHECK(peak("5") <= 5);
  CHECK(peak("", {"--nodes", "5"}) <= 5);
}

TEST_CASE("a policy and a named shape set the node and the platform", "[plan]") {
  const Scratch scratch;
  const std::string cluster =
      R"("cluster": {"platform": "emr", "node": {"memory": "112g", "cores": 15, "price_per_hour": 2}})";
  std::string text = stateful_run("etl 2026-03-01", "8g", "100m");
  const std::string job = scratch.write("job.json", text.insert(1, R"("shapes": {"emr": {)" + cluster + "}},"));
  const Value alone = spillway_json({"run", job, "--platform", "emr", "--node-memory", "112g", "--node-cores", "15",
                                     "--node-price", "2", "--trials", "1"});
  CHECK(spillway_json({"compare", job, "--trials", "1"})["shapes/0/cost"].dump() == alone["cost"].dump());

  const auto under = [&](const std::string& name) {
    const std::string policy = R"({"spillway": 1, "rules": [{"job": ")" + name + "\", " + cluster + "}]}";
    return spillway_json(
        {"check", job, "--trials", "1", "--policy", scratch.write("policy.json", policy)})["results/0"];
  };
  const Value named = under("etl");
  CHECK(named["gib_hours"].number() == Approx(alone["cost/gib_hours"].number()));
  CHECK(named["cost"].number() == Approx(alone["cost/amount"].number()));
  CHECK(named["before/cost"].number() > 0);
  CHECK(under("other")["cost"].is_null());
}

}  // namespace spillway::testing
