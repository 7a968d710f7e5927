#include "tools/library/fleet_request.h"

#include <algorithm>

#include "model/config/spelling.h"
#include "tools/library/renderer.h"
#include "tools/planning/commands.h"
#include "tools/planning/verify/verify.h"
#include "tools/report/document/text.h"

namespace spillway {
namespace library {
namespace {

constexpr int kMostStandardSizes = 100;
/// In a fleet each change is a rollout, so it has to save 2%, and 1% more for each doubling of an executor's cores.
constexpr double kChangeWeightInFleet = 10;

}  // namespace

FleetRequest::FleetRequest(const Options& options)
    : Request{options},
      fleet{.goal = goal(),
            .shapes = integer("--shapes", 1, kMostStandardSizes).value_or(0),
            .simulation = simulation(),
            .progress = progress(),
            .describe = report::placement_json} {
  read_node_types();
  planning::check_kept_keys(fleet.goal);
  fleet.goal.change_weight = kChangeWeightInFleet;
  // An off-heap pool would make a container of another size.
  if (fleet.shapes > 0) fleet.goal.keep.emplace_back("spark.memory.offHeap.size");
  reading_.progress = nullptr;  // many logs are read at once
  fleet.load = [this](const std::string& source) {
    input::Input run = input::load_input({&source, 1}, changes_, reading_);
    const std::lock_guard lock{mutex_};
    files_.insert(run.files.begin(), run.files.end());
    tables_.merge(tables_read(run.workload));
    return run;
  };
}

void FleetRequest::read_node_types() {
  fleet.goal.most_nodes = flagged_.nodes;
  const auto named = [&](const std::string& flag, const std::string& name) {
    const std::vector<scenario::NodeType>& types = fleet.goal.node_types;
    if (types.empty()) throw InputError{"", flag, "needs a list of node types", "add --node-types FILE"};
    if (const auto* type = planning::find_node_type(types, trim(name))) return *type;
    const auto names = report::mapped(types, [](const auto& type) { return std::string_view{type.name}; });
    throw InputError{"", flag, quote(name) + " is none of the node types",
                     scenario::suggestion(name, names, "add it to the file of --node-types")};
  };
  if (const auto path = value("--node-types")) files_.insert(*path);
  if (has("--from-node") && flagged_.node != Node{})
    throw InputError{"", "--from-node", "and the --node- flags both describe today's node", "leave out one of the two"};
  if (const auto name = value("--from-node")) fleet.from = named("--from-node", *name);
  // Today's cores are the measure of speed.
  if (fleet.from && fleet.from->node.cpu_speed) {
    const double today = *fleet.from->node.cpu_speed;
    for (auto& type : fleet.goal.node_types) type.node.cpu_speed = type.node.cpu_speed.value_or(1) / today;
    fleet.from->node.cpu_speed = 1;
  }
  fleet.price_list = fleet.goal.node_types;
  const auto target = [&](const std::string& name) { return named("--to-node", name); };
  if (has("--to-node")) fleet.goal.node_types = report::mapped(values("--to-node"), target);
}

planning::FoundJobs FleetRequest::find(Inputs inputs) {
  progress()("Looking for jobs");
  planning::FoundJobs found = planning::find_jobs(inputs, reading_);
  if (!has("--partial") && !found.empty_folders.empty()) {
    throw InputError{found.empty_folders.front(), "", "the folder is empty of event logs and scenarios",
                     "name the folder of spark.eventLog.dir, or one with scenario files"};
  }
  files_.insert(found.sources.begin(), found.sources.end());
  return found;
}

void FleetRequest::require_scaled_tables() const {
  if (!has("--partial")) require_tables(fleet.simulation.table_scales, tables_);
}

planning::CheckOptions FleetRequest::check_options() {
  const auto read = [&](const std::filesystem::path& path) {
    policy::Policy named = policy::read_policy(scenario::JsonDocument::read(path), path.filename().string());
    std::ranges::copy(named.warnings, std::back_inserter(warnings));
    return named;
  };
  planning::CheckOptions check{.changes = changes_};
  if (const auto path = value("--policy")) check.policy = read(*path);
  if (const auto path = value("--against")) check.against = read(*path);
  return check;
}

results::FleetPlan FleetRequest::survey(Inputs inputs) {
  if (std::ranges::count(inputs, "-") > 0)
    throw InputError{"standard input", "", "a plan reads each log more than once", "save it, and name the file"};
  planning::FoundJobs found = find(inputs);
  results::FleetPlan plan = planning::survey_fleet(found.sources, fleet);
  require_scaled_tables();
  plan.skipped = std::move(found.skipped);
  if (!has("--partial")) planning::prepare_step(plan, fleet);
  return plan;
}

Plan FleetRequest::finish(results::FleetPlan plan) {
  const planning::Goal& asked = fleet.goal;
  plan.premises = {std::filesystem::path{value("--node-types").value_or("")}.filename().string(),
                   asked.node_types.empty() ? "" : asked.node_types.front().currency,
                   fleet.simulation.scale,
                   asked.deadline,
                   asked.max_slowdown.value_or(planning::kDefaultMaxSlowdown),
                   asked.growth,
                   asked.most_nodes};
  planning::finish_plan(plan, fleet);
  planning::require_jobs(plan);
  Cluster today = flagged_;
  if (fleet.from) today.node = fleet.from->node;
  if (!fleet.price_list.empty()) today.nodes.reset();
  const results::CostChange total = totals_of(plan).total;
  const auto jobs = report::mapped(plan.jobs, [](const results::PlannedJob& job) {
    return Plan::Entry{job.name, job.input, std::string{name_of(job.status)}, job.after.node_type, job.after.conf};
  });
  const auto amount = [&](const Cost& cost) { return results::only_if(total.jobs > 0, cost.amount); };
  const Answer answer{report_of(shared(plan)), warnings, files()};
  return {answer, jobs, amount(total.before), amount(total.after), planning::write_plan_policy(plan, fleet, today)};
}

results::Verification FleetRequest::verify(Inputs inputs) {
  if (!changes_.applied_to({}).overrides.empty() || has("--scale")) {
    throw InputError{"`verify` takes each run's settings and size of data from its log",
                     "leave out the settings and --scale, or ask `spillway run` what they would change"};
  }
  const auto plan = value("--plan");
  if (plan) files_.insert(*plan);
  results::Verification found = planning::verify(find(inputs).sources, plan, fleet);
  found.inputs = report::mapped(inputs, eventlog::display_name);
  return found;
}

Verification FleetRequest::finish(results::Verification found) {
  const std::string why = found.left_out.empty() ? "" : ": " + found.left_out.front().reason;
  if (found.starts.empty()) throw InputError{"no event log could be read" + why, ""};
  const results::Score score = score_of(found.runs);
  const auto broken = static_cast<int>(std::ranges::count_if(found.rollouts, &results::Rollout::breaks_promise));
  const Answer answer{report_of(shared(std::move(found))), warnings, files()};
  return {answer, score.runs, score.memory_error, score.disk_error, score.time_error, score.wrong_safe, broken};
}

}  // namespace library

Plan v1::plan(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&] {
    library::FleetRequest request{options};
    request.refuse_unread();
    return request.finish(request.survey(inputs));
  });
}

Verification v1::verify(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&] {
    library::FleetRequest request{options};
    request.refuse_unread({"--plan"});
    return request.finish(request.verify(inputs));
  });
}

FleetHeadroom v1::headroom(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&] {
    library::FleetRequest request{options};
    const auto max_scale = request.max_scale();
    request.refuse_unread();
    auto found = planning::find_headroom(request.survey(inputs), max_scale, request.fleet, request.progress());
    const std::string why = found.unreadable.empty() ? "" : ": " + found.unreadable.front();
    if (found.jobs.empty()) throw InputError{"no job could be read" + why, ""};
    const auto jobs = report::mapped(found.jobs, [](const auto& each) {
      const results::Headroom& job = each.headroom;
      return FleetHeadroom::Entry{job.name, scale_of(job.spills), scale_of(job.at_risk), scale_of(job.fails)};
    });
    return FleetHeadroom{{report_of(shared(std::move(found))), request.warnings, request.files()}, jobs};
  });
}

}  // namespace spillway
