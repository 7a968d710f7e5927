#include "tools/planning/fleet/plan_policy.h"

#include "tools/results/check_result.h"
#include "tools/scenario/forms/shape_form.h"

namespace spillway::planning {
namespace {

std::string why_waived(const results::PlannedJob& job, std::string_view rule) {
  if (rule == results::kInconclusiveRule) {
    for (const results::FleetRun& run : job.runs) {
      if (!run.left_out.empty()) return run.left_out;
    }
  }
  return job.reason.empty() ? "the scenario expects this of its shapes before the plan" : job.reason;
}

}  // namespace

std::string write_plan_policy(const results::FleetPlan& plan, const PlanOptions& options, const Cluster& today) {
  JsonValue rules = JsonValue::array();
  JsonValue waivers = JsonValue::array();
  for (const results::PlannedJob& job : plan.jobs) {
    JsonValue rule = JsonValue::object();
    rule.set("job", job.name);
    const scenario::NodeType* type = find_node_type(options.price_list, job.after.node_type);
    if (type == nullptr && options.from && !job.runs.empty()) type = &*options.from;
    if (type != nullptr) scenario::write_shape({.cluster = {.node = type->node}}, rule);
    JsonValue conf = JsonValue::object();
    for (const auto& [key, value] : job.after.conf) conf.set(key, value ? JsonValue{*value} : JsonValue{});
    if (type != nullptr || !conf.empty()) rules.push(std::move(rule.set_unless_empty("conf", std::move(conf))));

    for (const std::string& broken : job.broken_rules) {
      JsonValue waiver = JsonValue::object();
      waiver.set("job", job.name).set("rule", broken);
      waivers.push(std::move(waiver.set("reason", why_waived(job, broken))));
    }
  }
  JsonValue policy = JsonValue::object();
  policy.set("spillway", 1).set("name", "plan");
  JsonValue now = JsonValue::object();
  scenario::write_shape({.cluster = today}, now);
  policy.set_unless_empty("today", std::move(now));
  return policy.set_unless_empty("rules", std::move(rules)).set_unless_empty("waivers", std::move(waivers)).readable();
}

}  // namespace spillway::planning
