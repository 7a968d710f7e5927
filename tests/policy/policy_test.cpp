#include "tools/policy/policy.h"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "tests/scenario/refusal.h"
#include "tools/scenario/scenario.h"

namespace spillway::policy {
namespace {

using results::Figures;
using results::Overrides;
using scenario::JsonDocument;
using scenario::refusal_of;

Policy policy_with(const std::string& members) {
  return read_policy(JsonDocument::parse(R"({"spillway": 1, )" + members + "}", "p.json"), "p");
}

/// A Python job with shuffles of 100 GiB and 1 GiB and a cache of 2 GiB, on executors of 8g and 4 cores.
/// Its largest task reads three times what the median one does.
Facts etl_facts(const Overrides& conf = {}) {
  const auto job = scenario::parse_scenario(R"({"spillway": 1, "cluster": {"language": "python"},
    "conf": {"spark.executor.memory": "8g", "spark.executor.cores": 4, "spark.memory.fraction": 0.7,
             "spark.hadoop.fs.s3a.secret.key": "hunter2", "spark.executor.extraJavaOptions": "-Dpassword=hunter2"},
    "workload": {"stages": [
      {"name": "a", "read": {"shuffle": {}, "bytes": "100g", "row_bytes": 128}},
      {"name": "b", "read": {"shuffle": {}, "bytes": "1g", "row_bytes": 128},
       "operators": [{"op": "cache", "name": "c", "stored_row_bytes": 256}]}]}})",
                                            "job.json");
  Prediction own;
  own.stages = {{.task_bytes = {1_MiB, 1_MiB, 1_MiB, 1_MiB, 9_MiB}},
                {.task_bytes = {1_GiB, 1_GiB, 2_GiB, 3_GiB, 6_GiB}}};
  Shape shape = job.shape;
  shape.overrides = conf;
  return with_shape(job_facts("etl-orders", job.workload.value_or(Workload{}), 1, own), shape);
}

std::string computed(const std::string& key, const std::string& formula) {
  const Policy policy = policy_with(fmt::format(R"("rules": [{{"set": {{"{}": "{}"}}}}])", key, formula));
  return decide(policy, {}, [](const Decision& so_far) { return etl_facts(so_far.conf); })
      .conf.at(key)
      .value_or("unset");
}

std::vector<std::string> broken_rules(const Figures& accepted, const Figures& now) {
  std::vector<std::string> rules;
  for (const auto& violation : regressions(accepted, now, {.spill = 0.5, .seconds = 0.1, .cost = 0}))
    rules.push_back(violation.rule);
  return rules;
}

}  // namespace

TEST_CASE("a formula gives a value in Spark's grammar, rounded up", "[policy]") {
  const auto [key, formula, value] = GENERATE(table<std::string, std::string, std::string>({
      {"spark.executor.memory", "4 GiB * executor_cores", "16g"},
      {"spark.executor.memory", "executor_memory / 3", "2731m"},  // 8192 / 3 = 2730.7
      {"spark.executor.memory", "1.5g + cache_size", "3584m"},
      {"spark.sql.shuffle.partitions", "max(200, largest_shuffle / 128 MiB)", "800"},
      {"spark.sql.shuffle.partitions", "max(200, largest_shuffle / 1GB)", "200"},
      {"spark.sql.shuffle.partitions", "total_shuffle / 2g", "51"},  // 101 / 2
      {"spark.sql.shuffle.partitions", "1.1 * 100", "110"},
      {"spark.sql.shuffle.partitions", "1e3 + skew", "1003"},
      {"spark.sql.shuffle.partitions", "1.5h / 2 min + 5s", "50"},
      {"spark.executor.cores", "largest_shuffle / executor_memory > 4 and cache_size > 0 ? 2 : 3", "2"},
      {"spark.executor.cores", "clamp(executor_cores * 2, 1, 5)", "5"},
      {"spark.executor.cores", "name == 'etl-orders' ? 2 : 3", "2"},
      {"spark.executor.cores", "language == 'Python' and not(manager == 'kubernetes') ? 2 : 3", "2"},
      {"spark.executor.cores", "matches(name, 'ml-*') or spark_version < 3.5 ? 2 : 3", "3"},
      {"spark.memory.fraction", "setting('spark.memory.fraction') + 10%", "0.8"},
      {"spark.memory.storageFraction", "setting('spark.memory.storageFraction', 0.5) / 2", "0.25"},
      {"spark.sql.adaptive.enabled", "largest_task > 4 GiB", "true"},
      {"spark.sql.autoBroadcastJoinThreshold", "-1", "-1"},
  }));
  CAPTURE(formula);
  CHECK(computed(key, formula) == value);
}

TEST_CASE("a formula that cannot be right is refused with its cause", "[policy]") {
  const auto [formula, message] = GENERATE(table<std::string, std::string>({
      {"4g * executor_core", "did you mean \"executor_cores\"?"},
      {"executor_cores = 4", "compare with =="},
      {"1,000", "comma"},
      {"seconds > 30m ? 8g : 4g", "30min"},
      {"1 < skew < 3 ? 8g : 4g", "chained"},
      {"spark_version == '3.5' ? 8g : 4g", "drop the quotes"},
      {"skew > 1 and executor_memory < 8 ? 8g : 4g", "8 GiB"},
      {"skew > 1 AND stages > 1 ? 8g : 4g", "write and"},
      {"max(1g, 2g", "cannot be read"},
      {"language == 'pyhton'", "pyhton"},
      {"language == python", "single quotes"},
      {"matches(name, 'etl)", "not closed"},
      {"setting('spark.hadoop.fs.s3a.secret.key')", "no setting that bears on memory"},
      {" ", "empty"},
      {std::string(2001, '('), "limit of 2,000"},
      {"1g / largest_broadcast", "no number"},
      {"name", "gives a text"},
      {"node_memory / 4", "--node-memory"},
      {"4096 * executor_cores", "only 16384 bytes"},
      {"1g ^ 3", "EiB"},
      {"setting('spark.driver.memory')", "add a default"},
  }));
  const std::string& text = formula;
  CHECK_THAT(refusal_of([&] { computed("spark.executor.memory", text); }),
             containing("p.json:1: rules[0].set.spark.executor.memory") && containing(message));
}

TEST_CASE("a mistake in a policy is refused when it is read", "[policy]") {
  const auto [members, message] = GENERATE(table<std::string, std::string>({
      {R"("rule": [])", "did you mean \"rules\"?"},
      {R"("command": "tuner")", "unknown key"},
      {R"("conf": {"spark.executor.memory": "1.5g"})", "1536m"},
      {R"("rules": [{"if": "skew > 2"}])", "does nothing"},
      {R"("rules": [{"if": "skw > 2", "conf": {"spark.executor.cores": 2}}])", "\"skew\""},
      {R"("rules": [{"set": {"spark.executor.memroy": "1g"}}])", "\"spark.executor.memory\""},
      {R"("rules": [{"set": {"spark.serializer": "1"}}])", "takes a text"},
      {R"("waivers": [{"job": "a", "rule": "verdict"}])", "\"reason\" is missing"},
      {R"("waivers": [{"job": "a", "rule": "verdict", "reason": " "}])", "empty"},
      {R"("waivers": [{"job": "a", "rule": "max_disc_spill", "reason": "r"}])", "\"max_disk_spill\""},
      {R"("tolerance": 10)", "20%"},
  }));
  const std::string& text = members;
  CHECK_THAT(refusal_of([&] { policy_with(text); }), containing(message));
}

TEST_CASE("format 1 of a policy keeps its meaning", "[policy]") {
  const Policy policy = read_policy(JsonDocument::read("tests/policy/frozen/policy1.json"), "file");
  CHECK(policy.name == "frozen");
  const Decision decision = decide(policy, {}, [](const Decision& so_far) { return etl_facts(so_far.conf); });
  // The heap follows the policy's 5 cores, and the overhead that heap and the later 2 cores: 2g + 2g.
  CHECK(decision.conf == Overrides{{"spark.executor.cores", "2"},
                                   {"spark.executor.memory", "20g"},
                                   {"spark.executor.memoryOverhead", "4g"},
                                   {"spark.memory.fraction", std::nullopt},
                                   {"spark.sql.shuffle.partitions", "800"}});
  REQUIRE(decision.expect.size() == 2);
  CHECK(decision.expect[0]->bounds.at("max_disk_spill") == (50_GiB).real());
  CHECK(decision.expect[1]->bounds.at("max_seconds") == 1800);
  CHECK(policy.tolerance.spill == 2);
  CHECK(policy.tolerance.seconds == 0.25);
  CHECK(policy.tolerance.cost == 0.05);

  const auto waived_for = [&](const std::string& job, const std::string& rule) {
    results::Outcome outcome{.violations = {{rule}}};
    apply_waivers(policy, {job}, outcome);
    return outcome.failed() ? "" : outcome.waived.at(0).reason;
  };
  CHECK(waived_for("etl-orders", "max_disk_spill") == policy.waivers[0].reason);
  CHECK(waived_for("etl-orders", "verdict").empty());
  CHECK(waived_for("report [eu]", "baseline.cost") == policy.waivers[1].reason);
  CHECK(waived_for("report e", "baseline.cost").empty());
}

TEST_CASE("format 1 of a baseline keeps its meaning", "[baseline]") {
  const std::string path = "tests/policy/frozen/baseline1.json";
  const Baseline baseline = read_baseline(JsonDocument::read(path));
  CHECK(baseline == Baseline{{"a \"quoted\" name", {Verdict::inconclusive}},
                             {"etl-orders", {Verdict::spills, 4000_B, 1000_B, 120.5, 2.25, 0.75}}});
  CHECK(read_baseline(JsonDocument::parse(write_baseline(baseline), "written")) == baseline);
}

TEST_CASE("a job regresses when its verdict worsens or a figure passes its tolerance", "[baseline]") {
  using Rules = std::vector<std::string>;
  const Figures accepted{Verdict::spills, 400_B, 100_B, 100, 2, 1};
  CHECK(broken_rules(accepted, accepted).empty());
  CHECK(broken_rules(accepted, {Verdict::spills, 600_B, 150_B, 110, 3, 1}).empty());
  CHECK(broken_rules(accepted, {Verdict::spills, 601_B, 151_B, 111, 2, 1.01}) ==
        Rules{"baseline.memory_spill", "baseline.disk_spill", "baseline.seconds", "baseline.cost"});
  CHECK(broken_rules(accepted, {Verdict::fits, 0_B, 0_B, 50, 3, std::nullopt}) == Rules{"baseline.cost"});
  CHECK(broken_rules({Verdict::fits, 0_B, 0_B, 100, 2, 1}, {Verdict::spills, 0_B, 0_B, 100, 2, 1}) ==
        Rules{"baseline.verdict"});
  // Finishing takes longer than dying did.
  CHECK(broken_rules({Verdict::fails, 0_B, 0_B, 1, 0.1, 0.1}, accepted).empty());
}

TEST_CASE("without prices cost is unit-hours, or GiB-hours against a baseline that has only those", "[baseline]") {
  const Figures now{.verdict = Verdict::fits, .gib_hours = 1, .unit_hours = 5};
  CHECK(broken_rules({.verdict = Verdict::fits, .gib_hours = 2, .unit_hours = 4}, now).size() == 1);
  CHECK(broken_rules({.verdict = Verdict::fits, .gib_hours = 2}, now).empty());
  CHECK(broken_rules({.verdict = Verdict::fits, .gib_hours = 0.5}, now).size() == 1);
}

std::string without_date(const std::string& name) { return name.substr(0, name.find('@')); }

TEST_CASE("an update takes the worst of a job's runs and keeps the other entries", "[baseline]") {
  const Figures old{Verdict::at_risk, 9_B, 9_B, 99, 9, std::nullopt};
  Baseline baseline{{"not run", old}, {"run twice@monday", old}, {"no settings", old}};
  const std::vector<results::CheckedRun> runs{
      {.job = "run twice", .outcome = {{Verdict::fits, 0_B, 0_B, 20, 1, std::nullopt}}},
      {.job = "run twice", .outcome = {{Verdict::spills, 4_B, 2_B, 10, 2, std::nullopt}}},
      {.job = "no settings", .outcome = {.violations = {{"policy"}}}},
      {.error = "unreadable"}};
  update_baseline(baseline, runs, without_date);
  CHECK(baseline == Baseline{{"not run", old},
                             {"no settings", old},
                             {"run twice", {Verdict::spills, 4_B, 2_B, 20, 2, std::nullopt}}});
}

TEST_CASE("a policy command reads facts without secrets and prints settings", "[policy-command]") {
  const std::string facts = facts_json(etl_facts());
  CHECK_THAT(facts, containing(R"("largest_shuffle": 107374182400)") && containing(R"("node_memory": null)") &&
                        containing(R"("spark.memory.fraction": "0.7")") && !containing("hunter2"));
  std::vector<std::string> warnings;
  const Overrides cores{{"spark.executor.cores", "2"}};
  CHECK(ask({R"(grep -q etl-orders && echo '{"conf": {"spark.executor.cores": 2}}')"}, etl_facts(), warnings) == cores);
  // What it leaves running does not hold up the answer.
  CHECK(ask({R"(sleep 600 & echo '{"spark.executor.cores": 2}')"}, etl_facts(), warnings) == cores);

  const auto refusal = [&](const PolicyCommand& command) {
    return refusal_of([&] { ask(command, etl_facts(), warnings); });
  };
  CHECK_THAT(refusal({"echo {}; exit 3"}), containing("exit code 3"));
  CHECK_THAT(refusal({"sleep 600", 0.05}), containing("timed out"));
  CHECK_THAT(refusal({"yes"}), containing("1 MiB"));
  CHECK_THAT(refusal({"true"}), containing("empty"));
  CHECK_THAT(refusal({R"(echo '{"spark.executor.memory": "1.5g"}')"}), containing("1536m"));
}

}  // namespace spillway::policy
