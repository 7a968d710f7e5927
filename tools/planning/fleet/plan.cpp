#include "tools/planning/fleet/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "tools/planning/fleet/history.h"
#include "tools/planning/fleet/plan_steps.h"
#include "tools/results/check_result.h"
#include "tools/scenario/forms/shape_form.h"

namespace spillway::planning {
namespace {

using results::FleetPlan;
using results::PlannedJob;
using results::PlanStatus;
using results::PlanStep;

/// Where the jobs that run together pass a limit on nodes, gives each its share of the limit, and marks it to be sized
/// again. The limit on all types together has the empty name. Returns whether any job was marked.
bool share_out_nodes(FleetPlan& plan, const std::string& type, int limit) {
  std::map<std::size_t, int> held;
  bool marked = false;
  for (const results::NodeChange& change : node_changes(plan, /*planned=*/true)) {
    if (!type.empty() && plan.jobs[change.job].after.node_type != type) continue;
    held[change.job] += change.nodes;
    if (held[change.job] == 0) held.erase(change.job);
    // A job that has no verdict, or found no shape within its last share, stays as it is.
    const auto can_shrink = [&](const PlannedJob& job) {
      const auto share = job.node_limits.find(type);
      return job.compared() &&
             (job.to_size || share == job.node_limits.end() || job.after.figures.nodes <= share->second);
    };
    double all = 0;
    double fixed = 0;
    for (const auto& [job, nodes] : held) {
      all += nodes;
      fixed += can_shrink(plan.jobs[job]) ? 0 : nodes;
    }
    for (const auto& [index, nodes] : held) {
      PlannedJob& job = plan.jobs[index];
      const int own = job.after.figures.nodes.value_or(0);
      if (all <= limit || !can_shrink(job) || own <= 1) continue;
      const int share = std::max(static_cast<int>(own * (limit - fixed) / (all - fixed)), 1);
      int& most = job.node_limits.try_emplace(type, share).first->second;
      most = std::min(most, share);
      marked = job.to_size = true;
    }
  }
  return marked;
}

std::map<std::string, int> node_limits(const Goal& goal) {
  std::map<std::string, int> limits;
  if (goal.most_nodes) limits[""] = *goal.most_nodes;
  for (const auto& type : goal.node_types) {
    if (type.nodes && type.nodes != goal.most_nodes) limits[type.name] = *type.nodes;
  }
  return limits;
}

/// Returns whether a job has to be sized again. Smaller shares make longer runs, which may overlap others, so this
/// takes a few rounds.
bool hold_node_limits(FleetPlan& plan, const Goal& goal) {
  constexpr int kMostRounds = 6;
  const std::map<std::string, int> limits = node_limits(goal);
  bool again = false;
  for (const auto& [type, limit] : limits) again |= plan.rounds < kMostRounds && share_out_nodes(plan, type, limit);
  ++plan.rounds;
  if (limits.empty() || again) return again;
  for (PlannedJob& job : plan.jobs) {
    if (job.after.figures.nodes) job.node_limits[""] = *job.after.figures.nodes;  // for its standard size
  }
  return false;
}

}  // namespace

void for_each_job(FleetPlan& plan, std::string_view doing, const PlanOptions& options,
                  const std::function<void(PlannedJob&)>& work) {
  std::vector<std::string> inputs(plan.jobs.size());
  std::ranges::transform(plan.jobs, inputs.begin(), &PlannedJob::input);
  const auto on_job = [&](std::size_t index) {
    if (plan.jobs[index].status != PlanStatus::unreadable) work(plan.jobs[index]);
  };
  const auto errors = for_each_input(doing, inputs, options.simulation, options.progress, on_job);
  for (std::size_t index = 0; index < errors.size(); ++index) {
    PlannedJob& job = plan.jobs[index];
    if (const auto& error = errors[index])
      job = {.name = job.name, .input = job.input, .status = PlanStatus::unreadable, .reason = *error};
  }
}

FleetPlan survey_fleet(std::span<const std::string> sources, const PlanOptions& options) {
  FleetPlan plan;
  for (const std::string& source : sources)
    plan.jobs.push_back({.input = eventlog::display_name(source), .runs = {{.source = source}}});
  for_each_job(plan, "Reading", options,
               [&](PlannedJob& job) { job = survey_run(load_run(job.runs[0].source, options), job.runs[0].source); });
  return plan;
}

void prepare_step(FleetPlan& plan, const PlanOptions& options) {
  std::ranges::sort(plan.jobs, {}, [](const PlannedJob& job) {
    return std::pair{job.status == PlanStatus::unreadable, std::tie(job.name, job.input)};
  });
  if (plan.next == PlanStep::size_alone) group_runs(plan.jobs);
  if (plan.next == PlanStep::adopt_sizes) choose_sizes(plan, options.shapes);
  if (plan.next == PlanStep::price_sizes && hold_node_limits(plan, options.goal)) plan.next = PlanStep::size_alone;
  if (plan.next != PlanStep::price_sizes) return;
  if (options.shapes > 0) plan.sizes = candidate_sizes(plan.jobs, options.shapes);
  if (plan.sizes.empty()) plan.next = PlanStep::done;
}

void take_step(FleetPlan& plan, const PlanOptions& options) {
  constexpr std::array kDoing{"Planning job", "Pricing standard sizes for job", "Moving to a standard size: job"};
  if (plan.next == PlanStep::done) return;
  const auto step = static_cast<std::size_t>(plan.next);
  for_each_job(plan, kDoing.at(step), options, [&](PlannedJob& job) { plan_job(job, plan.next, plan.sizes, options); });
  plan.next = static_cast<PlanStep>(step + 1);
}

void finish_plan(FleetPlan& plan, const PlanOptions& options) {
  for (; plan.next != PlanStep::done; prepare_step(plan, options)) take_step(plan, options);
  results::NodePeak peak = totals_of(plan).peak_after.value_or(results::NodePeak{});
  for (const auto& [type, limit] : node_limits(options.goal)) {
    const int most = type.empty() ? peak.nodes : peak.by_type[type];
    if (most <= limit) continue;
    plan.limits_passed.push_back(
        fmt::format("{} {} nodes at once, against a limit of {}", most, type.empty() ? "paid" : type, limit));
  }
}

void require_jobs(const FleetPlan& plan) {
  if (plan.jobs.empty()) throw InputError{"the inputs hold no event log or scenario", "check where they lie"};
  if (plan.jobs.front().runs.empty()) throw InputError{"no input could be read: " + plan.jobs.front().reason, ""};
}

std::string write_plan_policy(const results::FleetPlan& plan, const PlanOptions& options, const Cluster& today) {
  JsonValue rules = JsonValue::array();
  JsonValue waivers = JsonValue::array();
  for (const results::PlannedJob& job : plan.jobs) {
    JsonValue rule = JsonValue::object({{"job", job.name}});
    const scenario::NodeType* type = find_node_type(options.price_list, job.after.node_type);
    if (type == nullptr && options.from && !job.runs.empty()) type = &*options.from;
    if (type != nullptr) scenario::write_shape({.cluster = {.node = type->node}}, rule);
    if (type != nullptr || !job.after.conf.empty())
      rules.push(rule.set_unless_empty("conf", json_object(job.after.conf)));

    const auto left_out = std::ranges::find_if(job.runs, [](const auto& run) { return !run.left_out.empty(); });
    for (const std::string& broken : job.broken_rules) {
      std::string reason = job.reason.empty() ? "the scenario expects this of its shapes before the plan" : job.reason;
      if (broken == results::kInconclusiveRule && left_out != job.runs.end()) reason = left_out->left_out;
      waivers.push(JsonValue::object({{"job", job.name}, {"rule", broken}, {"reason", reason}}));
    }
  }
  JsonValue now = JsonValue::object();
  scenario::write_shape({.cluster = today}, now);
  JsonValue policy = JsonValue::object({{"spillway", 1}, {"name", "plan"}}).set_unless_empty("today", now);
  return policy.set_unless_empty("rules", rules).set_unless_empty("waivers", waivers).readable();
}

}  // namespace spillway::planning
