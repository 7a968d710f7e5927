#include "tools/policy/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/config/effective_cluster.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/results/limits.h"
#include "tools/scenario/forms/shape_form.h"

namespace spillway::policy {
namespace {

/// 1.1 * 10 is a hair above 11, and must not become 12.
double rounded_up(double value) {
  const double nearest = std::round(value);
  return std::abs(value - nearest) <= std::abs(value) * 1e-14 ? nearest : std::ceil(value);
}

std::string as_spark_value(const KnownSetting& setting, double value) {
  if (setting.type == ValueType::flag) return value == 0 ? "false" : "true";
  if (setting.type == ValueType::seconds) return fmt::format("{:.0f}ms", rounded_up(value * 1000));
  const double unit = unit_of(setting.type).real();
  if (value > 0 && value < unit && unit > 1) {
    throw InputError{fmt::format("the formula gives only {} bytes", value),
                     "give a unit, as in 4 GiB * executor_cores"};
  }
  if (is_size(setting.type)) return to_spark_size(Bytes::checked(rounded_up(value / unit) * unit));
  return is_whole_number(setting.type) ? fmt::format("{:.0f}", rounded_up(value)) : fmt::format("{:.12g}", value);
}

std::string computed_value(const ComputedSetting& computed, const Facts& facts) {
  const double number = computed.formula.evaluate(facts);
  return computed.formula.written.blame([&] {
    std::string value = as_spark_value(*computed.setting, number);
    check_setting(computed.setting->key, value);
    return value;
  });
}

void lay_cluster_over(Shape& shape, scenario::Json json) {
  Cluster cluster = effective_cluster(shape);
  scenario::read_cluster(json, cluster);
  change_cluster(shape, cluster);
}

using scenario::Json;
using scenario::JsonObject;

/// The names of the rules that a job may break, and of their families.
std::vector<std::string> waivable_rules() {
  std::vector<std::string> rules{"verdict",    "inconclusive", "failure", "min_cache_residency",
                                 "min_margin", "min_on_time",  "stages",  "baseline"};
  for (const auto& figure : scenario::expected_figures()) rules.emplace_back(figure.key);
  for (const auto& limit : results::kLimits) rules.push_back(fmt::format("min_margin.{}", limit.key));
  for (const std::string figure : {"verdict", "memory_spill", "disk_spill", "seconds", "cost"})
    rules.push_back("baseline." + figure);
  return rules;
}

ComputedSetting read_computed_setting(Json json) {
  const KnownSetting* setting = find_setting(trim(json.key()));
  if (setting == nullptr) {
    std::vector<std::string_view> keys;
    for (const KnownSetting& known : known_settings()) keys.push_back(known.key);
    json.fail("this is no setting that bears on the model", scenario::suggestion(json.key(), keys, "remove it"));
  }
  if (is_text(setting->type)) {
    json.fail("a formula gives a number, and this setting takes a text", R"(move it under "conf")");
  }
  return {setting, Formula{json}};
}

/// It is read again over each job's own cluster.
std::optional<Json> checked_cluster(Json object) {
  const auto json = object.get("cluster");
  Cluster any;
  if (json) scenario::read_cluster(*json, any);
  return json;
}

/// Reads the keys that a rule shares with the file itself.
Rule read_fixed_part(JsonObject& object, std::vector<std::string>& warnings) {
  Rule rule{.cluster = checked_cluster(object.json())};
  if (const auto conf = object.get("conf")) rule.conf = scenario::read_setting_changes(*conf, kAnyVersion, warnings);
  if (const auto expect = object.get("expect")) rule.expect = scenario::read_expectations(*expect);
  return rule;
}

Rule read_rule(Json json, std::vector<std::string>& warnings) {
  JsonObject object{json, {"job", "if", "set", "cluster", "conf", "expect"}};
  Rule rule = read_fixed_part(object, warnings);
  if (const auto job = object.get("job")) rule.job = trim(job->text());
  if (const auto condition = object.get("if")) rule.condition.emplace(*condition);
  for (const Json member : object.members("set")) rule.set.push_back(read_computed_setting(member));
  if (!rule.conf.empty() || !rule.set.empty() || rule.expect || rule.cluster) return rule;
  json.fail("the rule does nothing", R"(give it "set", "conf", "cluster" or "expect")");
}

Waiver read_waiver(JsonObject object) {
  const auto filled = [&](std::string_view key, const std::string& fix) {
    const Json value = object.require(key, fix);
    if (trim(value.text()).empty()) value.fail("it is empty", fix);
    return std::string{trim(value.text())};
  };
  const std::vector<std::string> rules = waivable_rules();
  const std::vector<std::string_view> names{rules.begin(), rules.end()};
  return {filled("job", "name the application or scenario"),
          rules.at(object.require("rule", "name the rule as the report does").choice(names)),
          filled("reason", "say why the job may break the rule")};
}

Tolerance read_tolerance(Json json) {
  if (!json.is(scenario::JsonKind::object)) return Tolerance::all(read_growth(json));
  JsonObject object{json, {"spill", "seconds", "cost"}};
  Tolerance tolerance;
  if (const auto spill = object.get("spill")) tolerance.spill = read_growth(*spill);
  if (const auto seconds = object.get("seconds")) tolerance.seconds = read_growth(*seconds);
  if (const auto cost = object.get("cost")) tolerance.cost = read_growth(*cost);
  return tolerance;
}

}  // namespace

Shape with_clusters(const Policy& policy, const Decision& decision, Shape shape) {
  if (policy.today) lay_cluster_over(shape, *policy.today);
  for (const scenario::Json cluster : decision.clusters) {
    if (cluster.find("node")) {
      shape.cluster.node = {};
      shape.cluster.nodes.reset();
    }
    lay_cluster_over(shape, cluster);
  }
  return shape;
}

void lay_over(results::Overrides& conf, const results::Overrides& changes) {
  for (const auto& [key, value] : changes) {
    const std::string current{current_key(key)};
    if (current == key || !changes.contains(current)) conf[current] = value;  // Spark prefers the current name
  }
}

Decision decide(const Policy& policy, const JobName& job, const FactsUnder& facts_under) {
  Decision decision;
  for (const Rule& rule : policy.rules) {
    if (rule.job && rule.job != trim(job.own) && rule.job != trim(job.recurring)) continue;
    if (rule.condition && rule.condition->evaluate(facts_under(decision)) == 0) continue;
    if (rule.cluster) decision.clusters.push_back(*rule.cluster);
    lay_over(decision.conf, rule.conf);
    for (const ComputedSetting& computed : rule.set) {
      lay_over(decision.conf, {{std::string{computed.setting->key}, computed_value(computed, facts_under(decision))}});
    }
    if (rule.expect) decision.expect.push_back(&*rule.expect);
  }
  return decision;
}

void apply_waivers(const Policy& policy, const JobName& job, results::Outcome& outcome) {
  std::erase_if(outcome.violations, [&](const results::Violation& violation) {
    const auto found = std::ranges::find_if(policy.waivers, [&, &rule = violation.rule](const Waiver& waiver) {
      return (waiver.rule == rule || waiver.rule == rule.substr(0, rule.find('.'))) &&
             (waiver.job == trim(job.recurring) || matches(job.own, waiver.job));
    });
    if (found != policy.waivers.end()) outcome.waived.push_back({violation, found->reason});
    return found != policy.waivers.end();
  });
}

Policy read_policy(const scenario::JsonDocument& document, const std::string& name) {
  JsonObject root{document.root()};
  scenario::read_format_version(root);
  root = {root.json(),
          {"spillway", "$schema", "name", "today", "cluster", "conf", "expect", "rules", "waivers", "tolerance"}};
  Policy policy{.name = name, .document = document};
  if (const auto today = root.get("today")) policy.today = checked_cluster(JsonObject{*today, {"cluster"}}.json());
  if (const auto own = root.get("name"); own && !trim(own->text()).empty()) policy.name = trim(own->text());
  policy.rules.push_back(read_fixed_part(root, policy.warnings));
  for (const Json rule : root.elements("rules")) policy.rules.push_back(read_rule(rule, policy.warnings));
  for (const Json waiver : root.elements("waivers"))
    policy.waivers.push_back(read_waiver({waiver, {"job", "rule", "reason"}}));
  if (const auto tolerance = root.get("tolerance")) policy.tolerance = read_tolerance(*tolerance);
  return policy;
}

}  // namespace spillway::policy
