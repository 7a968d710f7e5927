#include "tools/policy/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/config/effective_cluster.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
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

}  // namespace spillway::policy
