#include "tools/planning/capacity/capacity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/cluster/job_plan.h"
#include "model/cluster/trial.h"
#include "model/config/effective_cluster.h"
#include "model/config/platform.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/planning/check/expectations.h"
#include "tools/planning/commands.h"
#include "tools/planning/fleet/history.h"

namespace spillway::planning {
namespace {

using results::JobCondition;
using results::ScheduledJob;

/// The steps that all replays on one type of node may take together, and the bounds on their number for each job.
constexpr double kReplayBudget = 1e8;
constexpr int kFewestReplays = 5;
constexpr int kMostReplays = 61;
/// The trials of a night. One whose replays go beyond their budget gets half as many.
constexpr int kNightTrials = 40;

/// A job of the calendar, by its largest run.
struct NightJob {
  const results::PlannedJob* planned = nullptr;
  input::Input run;
  std::string logged_queue;
  std::unique_ptr<ReplayedJob> replayed;  ///< this and the next: on the type of node that is being tried
  JobCondition condition;
};

/// The value that most jobs have, among those that have one.
auto commonest_among(std::span<const NightJob> jobs, const auto& measure) {
  std::vector<decltype(measure(jobs.front().run.shape))> values;
  for (const NightJob& job : jobs) {
    if (auto value = measure(job.run.shape)) values.push_back(std::move(value));
  }
  const auto most =
      std::ranges::max_element(values, {}, [&](const auto& value) { return std::ranges::count(values, value); });
  return most == values.end() ? std::nullopt : *most;
}

struct CapacityPlanner {
  const CapacityOptions& asked;
  const PlanOptions& plan;
  SimulationOptions simulation = plan.simulation;
  int replays = 0;
  std::vector<std::string> inputs;  ///< of the jobs
  std::vector<NightJob> jobs;
  std::vector<std::size_t> job_of_row;
  std::vector<Submission> submissions;  ///< by row
  results::Capacity result{.calendar = asked.calendar_file, .given_nodes = asked.nodes, .jobs = asked.calendar};

  void schedule_jobs(const results::FleetPlan& fleet) {
    require_jobs(fleet);
    std::vector<std::string_view> names;
    for (const results::PlannedJob& job : fleet.jobs) {
      if (job.runs.empty()) result.notes.push_back("Left out, as it cannot be read: " + job.reason);
      if (!job.runs.empty()) names.push_back(job.name);
    }
    if (result.jobs.empty()) take_busiest_day(fleet.jobs, result);
    schedule(result.jobs, names);
    result.from = std::ranges::min_element(result.jobs, {}, &ScheduledJob::due)->due;

    for (ScheduledJob& row : result.jobs) {
      const auto planned = std::ranges::find(fleet.jobs, row.name, &results::PlannedJob::name);
      job_of_row.push_back(static_cast<std::size_t>(std::ranges::find(inputs, planned->input) - inputs.begin()));
      if (job_of_row.back() == jobs.size()) {
        inputs.push_back(planned->input);
        jobs.push_back({&*planned});
      }
      submissions.push_back({nullptr, row.due, row.parents, 0, run_to_run_spread(planned->runs)});
      row.input = planned->input;
      std::erase(names, planned->name);
      if (!row.deadline && asked.deadline_time) row.deadline = next_time_of_day(*asked.deadline_time, row.due);
      if (!row.deadline && asked.deadline_seconds) row.deadline = row.due + *asked.deadline_seconds;
    }
    if (!names.empty())
      result.notes.push_back(fmt::format("Left out, as not in the calendar: {}", fmt::join(names, ", ")));
  }

  /// A night needs all its jobs, so an error in one ends it.
  void for_each_job(std::string_view doing, const std::function<void(NightJob&)>& work) {
    const auto on_job = [&](std::size_t index) { work(jobs[index]); };
    for (const auto& error : for_each_input(doing, inputs, simulation, plan.progress, on_job)) {
      if (error) throw InputError{*error, ""};
    }
  }

  void read_jobs(const CheckOptions& check) {
    for_each_job("Reading job", [&](NightJob& job) {
      job.run = load_run(largest_run(*job.planned).source, plan);
      job.run.shape = shape_under_policy(job.run, check, plan.simulation);
      const auto log = std::exchange(job.run.log, nullptr);
      if (log) job.logged_queue = log->run.settings.value_or(Settings{})["spark.yarn.queue"];
    });
    for (const NightJob& job : jobs) {
      for (const std::string& warning : job.run.warnings) {
        if (std::ranges::count(result.notes, warning) == 0) result.notes.push_back(warning);
      }
    }
  }

  /// A local application stays one JVM, which takes its place on a node like any container.
  void choose_manager() {
    const auto manager_of = [](const Shape& shape) {
      const Manager manager = effective_cluster(shape).manager;
      return results::only_if(manager != Manager::local, manager);
    };
    const Manager manager = commonest_among(jobs, manager_of).value_or(Manager::standalone);
    std::vector<std::string_view> moved;
    for (NightJob& job : jobs) {
      if (manager_of(job.run.shape).value_or(manager) == manager) continue;
      Cluster cluster = effective_cluster(job.run.shape);
      cluster.manager = manager;
      cluster.platform.reset();
      change_cluster(job.run.shape, cluster);
      moved.push_back(job.planned->name);
    }
    const std::string to = to_string(manager);
    if (!moved.empty())
      result.notes.push_back(fmt::format("Moved to {}, the manager of most jobs: {}", to, fmt::join(moved, ", ")));
    SharedCluster& cluster = result.cluster = {.manager = manager, .autoscaler = asked.autoscaler};
    if (const auto platform =
            commonest_among(jobs, [](const Shape& shape) { return effective_cluster(shape).platform; }))
      cluster.master_share = rules_of(*platform).am_share.value_or(cluster.master_share);
    cluster.master_share = asked.master_share.value_or(cluster.master_share);
  }

  void make_queues() {
    if (result.cluster.manager != Manager::yarn) {
      const auto has_queue = [](const ScheduledJob& job) { return !job.queue.empty(); };
      if (!asked.queues.empty() || asked.master_share || std::ranges::any_of(result.jobs, has_queue))
        result.notes.emplace_back("Queues and the limit on application masters have no effect, as only YARN has them.");
      return;
    }
    std::vector<Queue> queues = asked.queues;
    double left = 1;
    for (const Queue& queue : queues) left -= queue.capacity;
    for (std::size_t index = 0; index < result.jobs.size(); ++index) {
      ScheduledJob& row = result.jobs[index];
      if (asked.calendar.empty()) row.queue = jobs[job_of_row[index]].logged_queue;
      const std::string name = row.queue.empty() ? "default" : row.queue;
      const auto found = std::ranges::find(queues, to_lower(name), [](auto& queue) { return to_lower(queue.name); });
      submissions[index].queue = static_cast<std::size_t>(found - queues.begin());
      if (found != queues.end()) continue;
      constexpr double kLeastCapacity = 1e-6;
      if (left < kLeastCapacity) {
        throw InputError{row.where, "queue", quote(name) + " has no share, as those of --queue add up to 100%",
                         "give it one with --queue"};
      }
      queues.push_back({name});
    }
    const std::size_t stated = asked.queues.size();
    for (std::size_t index = stated; index < queues.size(); ++index)
      queues[index].capacity = left / static_cast<double>(queues.size() - stated);
    result.cluster.queues = std::move(queues);
  }

  void choose_trials() {
    double work = 0;
    for (const std::size_t job : job_of_row)
      work += estimated_work(jobs[job].run.workload, jobs[job].run.shape, simulation.scale);
    replays = static_cast<int>(std::clamp<double>(kReplayBudget / (work + 1), kFewestReplays, kMostReplays));
    if (simulation.trials > 0) replays = std::min(simulation.trials, kMostReplays);
    limit_work(work * replays, simulation, "check the sizes");
    if (simulation.trials == 0)
      simulation.trials = work * kFewestReplays > kReplayBudget ? kNightTrials / 2 : kNightTrials;
    result.trials = simulation.trials;
    result.seed = simulation.seed;
    result.scale = simulation.scale;
  }

  [[nodiscard]] std::vector<scenario::NodeType> node_types() const {
    if (!plan.goal.node_types.empty()) return plan.goal.node_types;
    const auto node = commonest_among(jobs, [](const Shape& shape) {
      return results::only_if(shape.cluster.node.memory || shape.cluster.node.cores, shape.cluster.node);
    });
    if (!node)
      throw InputError{"the size of a node is not known", "add --node-cores and --node-memory, or --node-types FILE"};
    return {{.node = *node}};
  }

  /// A job that would fail is replayed with the fix that `diagnose` finds.
  void replay(NightJob& job, const Node& node) const {
    input::Input run = job.run;
    run.shape.cluster.node = node;
    run.shape.cluster.nodes.reset();
    SimulationOptions options = simulation;
    const int usual_trials = default_trials(estimated_work(run.workload, run.shape, options.scale));
    options.trials = plan.simulation.trials > 0 ? replays : std::min(replays, usual_trials);
    job.replayed = std::make_unique<ReplayedJob>(run.workload, run.shape, options);
    const Prediction& prediction = job.replayed->prediction;
    const std::string& left_out = largest_run(*job.planned).left_out;
    job.condition = {left_out.empty() ? prediction.verdict : Verdict::inconclusive, left_out};
    if (!is_safe(prediction.verdict)) job.condition = {prediction.verdict, cause_in_brief(prediction)};
    const bool may_fail = prediction.failure && prediction.failure->probability > 0;
    if (const auto fix = may_fail ? diagnose(run, std::nullopt, options, kNoProgress).fix : std::nullopt) {
      job.condition.fix = fix->change.conf;
      job.replayed = std::make_unique<ReplayedJob>(run.workload, with_overrides(run.shape, fix->change.conf), options);
    }
    job.condition.margins = results::margins_of(job.replayed->prediction);
  }

  void try_node_type(const scenario::NodeType& type) {
    for_each_job("Replaying job", [&](NightJob& job) { replay(job, type.node); });
    result.currency = type.currency;
    results::NodeAnswer answer{.name = type.name, .node = type.node};
    for (std::size_t row = 0; row < result.jobs.size(); ++row) {
      answer.jobs.push_back(jobs[job_of_row[row]].condition);
      submissions[row].job = jobs[job_of_row[row]].replayed.get();
    }
    const int most_nodes = result.given_nodes ? kMostNodes : type.nodes.value_or(kMostNodes);
    size_night(submissions, std::move(answer), most_nodes, simulation, plan.progress, result);
  }
};

}  // namespace

results::Capacity capacity(const results::FleetPlan& fleet, const CapacityOptions& options, const CheckOptions& check,
                           const PlanOptions& plan) {
  CapacityPlanner planner{options, plan};
  results::Capacity& result = planner.result;
  result.policy = check.policy.name;
  planner.simulation.scale *= 1 + plan.goal.growth;
  planner.schedule_jobs(fleet);
  planner.read_jobs(check);
  planner.choose_manager();
  planner.make_queues();
  planner.choose_trials();
  if (options.nodes_of_jobs && !result.given_nodes) {
    result.given_nodes = commonest_among(planner.jobs, [](const Shape& shape) { return shape.cluster.nodes; });
    const char* fix = "add --nodes N, or give the policy's cluster its nodes";
    if (!result.given_nodes) throw InputError{"", "--calendar", "needs the number of nodes", fix};
  }
  // Without any deadline one node would always do, so a search then holds each job near its time on ample nodes.
  if (!result.given_nodes && std::ranges::none_of(result.jobs, [](auto& job) { return job.deadline.has_value(); }))
    result.allowed_slowdown = plan.goal.max_slowdown.value_or(kDefaultMaxSlowdown);
  for (const scenario::NodeType& type : planner.node_types()) planner.try_node_type(type);
  return std::move(result);
}

void add_late_jobs(const results::Capacity& night, const policy::Policy& policy,
                   std::vector<results::CheckedRun>& runs) {
  for (const ScheduledJob& job : night.jobs) {
    const auto run = std::ranges::find(runs, job.input, &results::CheckedRun::input);
    if (!job.timing.is_late() || run == runs.end()) continue;
    run->outcome.violations.push_back(
        {"min_on_time", "the run in " + job.where, job.timing.on_time, results::kWantedOnTime, "share"});
    policy::apply_waivers(policy, {run->job, job.name}, run->outcome);
  }
}

}  // namespace spillway::planning
