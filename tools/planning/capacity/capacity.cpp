#include "tools/planning/capacity/capacity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "model/cluster/shared/replayed_job.h"
#include "model/cluster/work_estimate.h"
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
  std::string input;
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

class CapacityPlanner {
 public:
  CapacityPlanner(const CapacityOptions& options, const PlanOptions& plan) : options_{options}, plan_{plan} {
    simulation_.scale *= 1 + plan.goal.growth;
  }

  results::Capacity answer(const results::FleetPlan& fleet, const CheckOptions& check) && {
    result_.policy = check.policy.name;
    schedule_jobs(fleet);
    read_jobs(check);
    choose_manager();
    make_queues();
    choose_trials();
    if (options_.nodes_of_jobs && !result_.given_nodes) {
      result_.given_nodes = commonest_among(jobs_, [](const Shape& shape) { return shape.cluster.nodes; });
      const char* fix = "add --nodes N, or give the policy's cluster its nodes";
      if (!result_.given_nodes) throw InputError{"", "--calendar", "needs the number of nodes", fix};
    }
    // Without any deadline one node would always do, so a search then holds each job near its time on ample nodes.
    if (!result_.given_nodes && std::ranges::none_of(result_.jobs, [](auto& job) { return job.deadline.has_value(); }))
      result_.allowed_slowdown = plan_.goal.max_slowdown.value_or(kDefaultMaxSlowdown);
    for (const scenario::NodeType& type : node_types()) try_node_type(type);
    return std::move(result_);
  }

 private:
  void schedule_jobs(const results::FleetPlan& fleet) {
    require_jobs(fleet);
    std::vector<std::string_view> names;
    for (const results::PlannedJob& job : fleet.jobs) {
      if (job.runs.empty()) result_.notes.push_back("Left out, as it cannot be read: " + job.reason);
      if (!job.runs.empty()) names.push_back(job.name);
    }
    if (result_.jobs.empty()) take_busiest_day(fleet.jobs, result_);
    schedule(result_.jobs, names);
    result_.from = std::ranges::min_element(result_.jobs, {}, &ScheduledJob::due)->due;

    std::map<std::string_view, std::size_t> position;
    for (ScheduledJob& row : result_.jobs) {
      const auto planned = std::ranges::find(fleet.jobs, row.name, &results::PlannedJob::name);
      if (position.try_emplace(planned->name, jobs_.size()).second) jobs_.push_back({planned->input, &*planned});
      job_of_row_.push_back(position[planned->name]);
      submissions_.push_back({nullptr, row.due, row.parents, 0, run_to_run_spread(planned->runs)});
      row.input = planned->input;
      if (!row.deadline && options_.deadline_time) row.deadline = next_time_of_day(*options_.deadline_time, row.due);
      if (!row.deadline && options_.deadline_seconds) row.deadline = row.due + *options_.deadline_seconds;
    }
    std::erase_if(names, [&](std::string_view name) { return position.contains(name); });
    if (!names.empty())
      result_.notes.push_back(fmt::format("Left out, as not in the calendar: {}", fmt::join(names, ", ")));
  }

  /// A night needs all its jobs, so an error in one ends it.
  void for_each_job(std::string_view doing, const std::function<void(NightJob&)>& work) {
    const auto on_job = [&](std::size_t index) { work(jobs_[index]); };
    for (const auto& error : for_each_input(doing, inputs_of(jobs_), simulation_, plan_.progress, on_job)) {
      if (error) throw InputError{*error, ""};
    }
  }

  void read_jobs(const CheckOptions& check) {
    for_each_job("Reading job", [&](NightJob& job) {
      job.run = load_run(largest_run(*job.planned).source, plan_);
      job.run.shape = shape_under_policy(job.run, check, plan_.simulation);
      const auto log = std::exchange(job.run.log, nullptr);
      if (log) job.logged_queue = log->run.settings.value_or(Settings{})["spark.yarn.queue"];
    });
    for (const NightJob& job : jobs_) {
      for (const std::string& warning : job.run.warnings) {
        if (std::ranges::count(result_.notes, warning) == 0) result_.notes.push_back(warning);
      }
    }
  }

  /// A local application stays one JVM, which takes its place on a node like any container.
  void choose_manager() {
    const auto manager_of = [](const Shape& shape) {
      const Manager manager = effective_cluster(shape).manager;
      return results::only_if(manager != Manager::local, manager);
    };
    const Manager manager = commonest_among(jobs_, manager_of).value_or(Manager::standalone);
    std::vector<std::string_view> moved;
    for (NightJob& job : jobs_) {
      if (manager_of(job.run.shape).value_or(manager) == manager) continue;
      Cluster cluster = effective_cluster(job.run.shape);
      cluster.manager = manager;
      cluster.platform.reset();
      change_cluster(job.run.shape, cluster);
      moved.push_back(job.planned->name);
    }
    const std::string to = to_string(manager);
    if (!moved.empty())
      result_.notes.push_back(fmt::format("Moved to {}, the manager of most jobs: {}", to, fmt::join(moved, ", ")));
    SharedCluster& cluster = result_.cluster = {.manager = manager, .autoscaler = options_.autoscaler};
    if (const auto platform =
            commonest_among(jobs_, [](const Shape& shape) { return effective_cluster(shape).platform; }))
      cluster.master_share = rules_of(*platform).am_share.value_or(cluster.master_share);
    cluster.master_share = options_.master_share.value_or(cluster.master_share);
  }

  void make_queues() {
    if (result_.cluster.manager != Manager::yarn) {
      const auto has_queue = [](const ScheduledJob& job) { return !job.queue.empty(); };
      if (!options_.queues.empty() || options_.master_share || std::ranges::any_of(result_.jobs, has_queue))
        result_.notes.emplace_back(
            "Queues and the limit on application masters have no effect, as only YARN has them.");
      return;
    }
    std::vector<Queue> queues = options_.queues;
    double left = 1;
    for (const Queue& queue : queues) left -= queue.capacity;
    for (std::size_t index = 0; index < result_.jobs.size(); ++index) {
      ScheduledJob& row = result_.jobs[index];
      if (options_.calendar.empty()) row.queue = jobs_[job_of_row_[index]].logged_queue;
      const std::string name = row.queue.empty() ? "default" : row.queue;
      const auto found = std::ranges::find(queues, to_lower(name), [](auto& queue) { return to_lower(queue.name); });
      submissions_[index].queue = static_cast<std::size_t>(found - queues.begin());
      if (found != queues.end()) continue;
      constexpr double kLeastCapacity = 1e-6;
      if (left < kLeastCapacity) {
        throw InputError{row.where, "queue", quote(name) + " has no share, as those of --queue add up to 100%",
                         "give it one with --queue"};
      }
      queues.push_back({name});
    }
    const std::size_t stated = options_.queues.size();
    for (std::size_t index = stated; index < queues.size(); ++index)
      queues[index].capacity = left / static_cast<double>(queues.size() - stated);
    result_.cluster.queues = std::move(queues);
  }

  void choose_trials() {
    double work = 0;
    for (const std::size_t job : job_of_row_)
      work += estimated_work(jobs_[job].run.workload, jobs_[job].run.shape, simulation_.scale);
    replays_ = static_cast<int>(std::clamp<double>(kReplayBudget / (work + 1), kFewestReplays, kMostReplays));
    if (simulation_.trials > 0) replays_ = std::min(simulation_.trials, kMostReplays);
    limit_work(work * replays_, simulation_, "check the sizes");
    if (simulation_.trials == 0)
      simulation_.trials = work * kFewestReplays > kReplayBudget ? kNightTrials / 2 : kNightTrials;
    result_.trials = simulation_.trials;
    result_.seed = simulation_.seed;
    result_.scale = simulation_.scale;
  }

  [[nodiscard]] std::vector<scenario::NodeType> node_types() const {
    if (!plan_.goal.node_types.empty()) return plan_.goal.node_types;
    const auto node = commonest_among(jobs_, [](const Shape& shape) {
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
    SimulationOptions options = simulation_;
    const int usual_trials = default_trials(estimated_work(run.workload, run.shape, options.scale));
    options.trials = plan_.simulation.trials > 0 ? replays_ : std::min(replays_, usual_trials);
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
    result_.currency = type.currency;
    results::NodeAnswer answer{.name = type.name, .node = type.node};
    for (std::size_t row = 0; row < result_.jobs.size(); ++row) {
      answer.jobs.push_back(jobs_[job_of_row_[row]].condition);
      submissions_[row].job = jobs_[job_of_row_[row]].replayed.get();
    }
    const int most_nodes = result_.given_nodes ? kMostNodes : type.nodes.value_or(kMostNodes);
    size_night(submissions_, std::move(answer), most_nodes, simulation_, plan_.progress, result_);
  }

  const CapacityOptions& options_;
  const PlanOptions& plan_;
  SimulationOptions simulation_ = plan_.simulation;
  int replays_ = 0;
  std::vector<NightJob> jobs_;
  std::vector<std::size_t> job_of_row_;
  std::vector<Submission> submissions_;  ///< by row
  results::Capacity result_{
      .calendar = options_.calendar_file, .given_nodes = options_.nodes, .jobs = options_.calendar};
};

}  // namespace

results::Capacity capacity(const results::FleetPlan& fleet, const CapacityOptions& options, const CheckOptions& check,
                           const PlanOptions& plan) {
  return CapacityPlanner{options, plan}.answer(fleet, check);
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
