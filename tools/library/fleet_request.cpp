#include "tools/library/fleet_request.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/config/spelling.h"
#include "tools/library/renderer.h"
#include "tools/planning/fleet/plan.h"
#include "tools/planning/fleet/plan_policy.h"
#include "tools/report/plan/plan_report.h"

namespace spillway {
namespace library {
namespace {

constexpr int kMostStandardSizes = 100;
/// In a fleet each change is a rollout, so it has to save 2%, and 1% more for each doubling of an executor's cores.
constexpr double kChangeWeightInFleet = 10;

const scenario::NodeType& named_node_type(const planning::Goal& goal, const std::string& flag,
                                          const std::string& name) {
  if (goal.node_types.empty()) throw InputError{"", flag, "needs a list of node types", "add --node-types FILE"};
  std::vector<std::string_view> names;
  for (const auto& type : goal.node_types) {
    if (to_lower(type.name) == to_lower(trim(name))) return type;
    names.push_back(type.name);
  }
  throw InputError{"", flag, quote(name) + " is none of the node types",
                   scenario::suggestion(name, names, "add it to the file of --node-types")};
}

}  // namespace

FleetRequest::FleetRequest(const Options& options)
    : request_{options},
      changes_{request_.changes()},
      reading_{request_.reading()},
      options_{.goal = goal_of(request_.arguments()),
               .shapes = static_cast<int>(request_.arguments().integer("--shapes", 1, kMostStandardSizes).value_or(0)),
               .simulation = request_.simulation(),
               .describe = report::placement_json} {
  read_nodes();
  request_.arguments().refuse_unread();
  planning::check_kept_keys(options_.goal);
  options_.goal.change_weight = kChangeWeightInFleet;
  // An off-heap pool would make a container of another size.
  if (options_.shapes > 0) options_.goal.keep.emplace_back("spark.memory.offHeap.size");
  reading_.progress = nullptr;  // many logs are read at once
  options_.load = [this](const std::string& source) {
    input::Input run = input::load_input({&source, 1}, changes_, reading_);
    const std::lock_guard lock{mutex_};
    files_.insert(run.files.begin(), run.files.end());
    tables_.merge(tables_read(run.workload));
    return run;
  };
}

void FleetRequest::read_nodes() {
  const Arguments& arguments = request_.arguments();
  if (const auto path = arguments.value("--node-types")) files_.insert(*path);
  if (const auto name = arguments.value("--from-node")) {
    if (changes_.applied_to({}).cluster.node != Node{}) {
      throw InputError{"", "--from-node", "and the --node- flags both describe today's node",
                       "leave out one of the two"};
    }
    options_.from = named_node_type(options_.goal, "--from-node", *name);
  }
  // Today's cores are the measure of speed.
  if (options_.from && options_.from->node.cpu_speed) {
    const double today = *options_.from->node.cpu_speed;
    for (auto& type : options_.goal.node_types) type.node.cpu_speed = type.node.cpu_speed.value_or(1) / today;
    options_.from->node.cpu_speed = 1;
  }
  options_.price_list = options_.goal.node_types;
  options_.goal.most_nodes = changes_.applied_to({}).cluster.nodes;
  std::vector<scenario::NodeType> targets;
  for (const auto& name : arguments.values("--to-node"))
    targets.push_back(named_node_type(options_.goal, "--to-node", name));
  if (!targets.empty()) options_.goal.node_types = std::move(targets);
}

planning::FoundJobs FleetRequest::find(std::span<const std::string> inputs, bool part) {
  progress()("Looking for jobs");
  planning::FoundJobs found = planning::find_jobs(inputs, reading_);
  if (!part) planning::refuse_empty_folders(found);
  files_.insert(found.sources.begin(), found.sources.end());
  return found;
}

results::FleetPlan FleetRequest::survey(std::span<const std::string> inputs, bool part) {
  if (std::ranges::count(inputs, "-") > 0) {
    throw InputError{"standard input", "", "a plan reads each log more than once", "save it, and name the file"};
  }
  planning::FoundJobs found = find(inputs, part);
  results::FleetPlan plan = planning::survey_fleet(found.sources, options_, progress());
  if (!part) require_tables(options_.simulation.table_scales, tables_);
  plan.skipped = std::move(found.skipped);
  return plan;
}

Plan FleetRequest::finish(results::FleetPlan plan) {
  const planning::Goal& goal = options_.goal;
  plan.premises = {std::filesystem::path{request_.arguments().value("--node-types").value_or("")}.filename().string(),
                   goal.node_types.empty() ? "" : goal.node_types.front().currency,
                   options_.simulation.scale,
                   goal.deadline,
                   goal.max_slowdown.value_or(planning::kDefaultMaxSlowdown),
                   goal.growth,
                   goal.most_nodes};
  const auto result =
      std::make_shared<results::FleetPlan>(planning::finish_plan(std::move(plan), options_, progress()));
  if (result->jobs.empty())
    throw InputError{"", "", "the inputs hold no event log or scenario", "check where they lie"};
  if (result->jobs.front().status == results::PlanStatus::unreadable) {
    throw InputError{"", "", "no input could be read: " + result->jobs.front().reason, ""};
  }
  Shape today = changes_.applied_to({});
  if (options_.from) today.cluster.node = options_.from->node;
  if (!options_.price_list.empty()) today.cluster.nodes.reset();
  const results::SpendingChange total = totals_of(*result).total;
  Plan answer{{report_of(result, report::plan_document, report::plan_json, report::plan_csv), {}, files()},
              {},
              results::only_if(total.jobs > 0, total.before.amount),
              results::only_if(total.jobs > 0, total.after.amount),
              planning::write_plan_policy(*result, options_, today.cluster)};
  for (const results::PlannedJob& job : result->jobs) {
    answer.jobs.push_back({job.name, job.input, std::string{name_of(job.status)}, job.after.node_type, job.after.conf});
  }
  return answer;
}

}  // namespace library

Plan v1::plan(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&] {
    library::FleetRequest request{options};
    std::vector<results::FleetPlan> whole;
    whole.push_back(request.survey(inputs, /*part=*/false));
    return request.finish(planning::join_parts(std::move(whole), request.options()));
  });
}

}  // namespace spillway
