#include "tools/library/fleet_request.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/library/renderer.h"
#include "tools/planning/capacity/capacity.h"
#include "tools/planning/commands.h"
#include "tools/planning/verify/verify.h"
#include "tools/report/document/text.h"

namespace spillway {
namespace library {
namespace {

constexpr int kMostStandardSizes = 100;
/// In a fleet each change is a rollout, so it has to save 2%, and 1% more for each doubling of an executor's cores.
constexpr double kChangeWeightInFleet = 10;

/// YARN writes a queue's capacity as 70 and the masters' share as 0.1, so both are taken, and so is "70%".
double share_of_cluster(std::string_view text, const std::string& flag) {
  double share = share_in(text).value_or(0);
  if (share > 1 && !contains(text, "%")) share /= 100;
  if (share > 0 && share <= 1) return share;
  throw InputError{"", flag, quote(text) + " is not above 0% and at most 100%", "write a share such as 30%"};
}

std::vector<Queue> queues_of(const Request& request) {
  const std::string flag = "--queue";
  const std::string form = "write NAME=SHARE or NAME=SHARE:MOST, such as etl=70%:90%";
  std::vector<Queue> queues;
  double total = 0;
  for (const std::string& given : request.values(flag)) {
    const std::size_t equals = given.rfind('=');
    if (equals == std::string::npos) throw InputError{"", flag, quote(given) + " has no share", form};
    std::string_view most = std::string_view{given}.substr(equals + 1);
    const double share = share_of_cluster(take_until(most, ":"), flag);
    const Queue queue{std::string{trim(given.substr(0, equals))}, share,
                      most.empty() ? 1 : share_of_cluster(most, flag)};
    if (queue.maximum < queue.capacity)
      throw InputError{"", flag, quote(given) + " may take less than its share", form};
    if (std::ranges::count(queues, queue.name, &Queue::name) > 0)
      throw InputError{"", flag, quote(queue.name) + " is given twice", "keep one"};
    total += queues.emplace_back(queue).capacity;
  }
  constexpr double kAllWithRounding = 1.001;
  if (total > kAllWithRounding)
    throw InputError{"", flag, fmt::format("the shares add up to {:g}%", total * 100), "keep them within 100%"};
  return queues;
}

std::optional<Autoscaler> autoscaler_of(const Request& request, std::optional<int> nodes) {
  const auto seconds = [&](const std::string& flag) {
    if (request.duration(flag).value_or(0) <= results::kSecondsPerDay) return request.duration(flag);
    throw InputError{"", flag, quote(*request.value(flag)) + " is more than a day", "write a time such as 5m"};
  };
  const auto least = request.integer("--min-nodes", 0, nodes.value_or(planning::kMostNodes));
  const auto start = seconds("--node-start-time");
  const auto idle = seconds("--node-idle-time");
  if (!least && !start && !idle) return std::nullopt;
  const Autoscaler usual;
  return Autoscaler{least.value_or(0), start.value_or(usual.start_seconds), idle.value_or(usual.idle_seconds)};
}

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

results::Capacity FleetRequest::share_cluster(Inputs inputs, const planning::CheckOptions& check, bool nodes_of_jobs,
                                              const std::optional<std::string>& deadline) {
  planning::CapacityOptions night{
      .nodes = integer("--nodes", 1, planning::kMostNodes), .nodes_of_jobs = nodes_of_jobs, .queues = queues_of(*this)};
  night.autoscaler = autoscaler_of(*this, night.nodes);
  if (const auto text = value("--am-share")) night.master_share = share_of_cluster(*text, "--am-share");
  if (deadline && deadline->find(':') != std::string::npos) {
    night.deadline_time = planning::parse_time_of_day(*deadline, "--deadline");
  } else if (deadline) {
    night.deadline_seconds = parse_duration(*deadline, "--deadline");
  }
  night.calendar_file = value("--calendar").value_or("");
  if (has("--calendar")) night.calendar = planning::read_calendar(night.calendar_file, warnings);
  auto result = planning::capacity(survey(inputs), night, check, fleet);
  result.inputs = report::mapped(inputs, eventlog::display_name);
  return result;
}

}  // namespace library

Plan v1::plan(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&] {
    library::FleetRequest request{options};
    request.refuse_unread();
    return request.finish(request.survey(inputs));
  });
}

Capacity v1::capacity(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&] {
    // Here --deadline may be a time of day, which the goal of a single job cannot hold.
    const auto deadline = library::Request{options}.value("--deadline");
    Options rest = options;
    std::erase_if(rest.flags, [](const auto& flag) { return flag.first == "--deadline"; });
    library::FleetRequest request{rest};
    request.refuse_unread(
        {"--policy", "--calendar", "--queue", "--am-share", "--min-nodes", "--node-start-time", "--node-idle-time"});
    const auto result = request.share_cluster(inputs, request.check_options(), /*nodes_of_jobs=*/false, deadline);
    const results::NodeAnswer& best = result.best();
    const auto jobs = report::mapped(result.jobs, [](const results::ScheduledJob& job) {
      const auto finish = job.timing.finish ? std::optional{job.timing.finish->median - job.shift} : std::nullopt;
      return Capacity::Entry{job.name, finish, job.timing.on_time, job.condition.fix};
    });
    const Answer answer{report_of(shared(result)), request.warnings, request.files()};
    return Capacity{answer, best.name, best.night.nodes, best.night.cost, jobs, report::calendar_csv(result)};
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
    auto found = planning::find_headroom(request.survey(inputs), max_scale, request.fleet);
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
