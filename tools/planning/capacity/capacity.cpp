#include "tools/planning/capacity/capacity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "model/cluster/shared/replayed_job.h"
#include "model/cluster/work_estimate.h"
#include "model/config/effective_cluster.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/planning/capacity/size_night.h"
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
/// What EMR sets yarn.scheduler.capacity.maximum-am-resource-percent to.
constexpr double kEmrMasterShare = 0.5;

/// A job of the calendar, by its largest run.
struct NightJob {
  const results::PlannedJob* planned = nullptr;
  input::Input run;
  std::string logged_queue;
};

/// The value that most jobs have, among those that have one.
template <typename Measure>
auto commonest_among(std::span<const NightJob> jobs, const Measure& measure) {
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
  CapacityPlanner(const CapacityOptions& options, const PlanOptions& plan, const ReportProgress& progress)
      : options_{options}, plan_{plan}, progress_{progress}, simulation_{plan.simulation} {
    simulation_.scale *= 1 + plan.goal.growth;
  }

  results::Capacity answer(const results::FleetPlan& fleet) && {
    read_jobs(fleet);
    choose_manager();
    make_queues();
    choose_trials();
    std::optional<int> nodes = options_.nodes;
    if (!nodes && options_.nodes_of_jobs) {
      nodes = commonest_among(jobs_, [](const Shape& shape) { return shape.cluster.nodes; });
      if (!nodes)
        throw InputError{"", "--calendar", "needs the number of nodes",
                         "add --nodes N, or give the policy's cluster its nodes"};
    }
    result_.searched = !nodes;
    for (const scenario::NodeType& type : node_types()) try_node_type(type, nodes);
    return std::move(result_);
  }

 private:
  void read_jobs(const results::FleetPlan& fleet) {
    std::vector<std::string_view> names;
    for (const results::PlannedJob& job : fleet.jobs) {
      if (job.runs.empty()) result_.notes.push_back("Left out, as it cannot be read: " + job.reason);
      if (!job.runs.empty()) names.push_back(job.name);
    }
    if (fleet.jobs.empty())
      throw InputError{"", "", "the inputs hold no event log or scenario", "check where they lie"};
    if (names.empty()) throw InputError{"", "", "no input could be read: " + fleet.jobs.front().reason, ""};
    // The jobs that cannot be read come last.
    const Calendar calendar =
        options_.calendar ? *options_.calendar : busiest_day(std::span{fleet.jobs}.first(names.size()));
    result_.calendar = calendar.title;
    result_.jobs = schedule(calendar, names);

    std::map<std::string_view, std::size_t> position;
    for (ScheduledJob& row : result_.jobs) {
      const auto planned = std::ranges::find(fleet.jobs, row.row.job, &results::PlannedJob::name);
      if (position.try_emplace(planned->name, jobs_.size()).second) jobs_.push_back({&*planned});
      job_of_row_.push_back(position[planned->name]);
      row.input = planned->input;
      if (!row.deadline && options_.deadline_time) row.deadline = next_time_of_day(*options_.deadline_time, row.due);
      if (!row.deadline && options_.deadline_seconds) row.deadline = row.due + *options_.deadline_seconds;
    }
    std::erase_if(names, [&](std::string_view name) { return position.contains(name); });
    if (!names.empty())
      result_.notes.push_back(fmt::format("Left out, as not in the calendar: {}", fmt::join(names, ", ")));
    for_each_job("Reading job", [&](std::size_t job) { load(jobs_[job]); });
    for (const NightJob& job : jobs_) {
      for (const std::string& warning : job.run.warnings) {
        if (std::ranges::count(result_.notes, warning) == 0) result_.notes.push_back(warning);
      }
    }
  }

  /// A night needs all its jobs, so an error in one ends it.
  void for_each_job(std::string_view doing, const std::function<void(std::size_t)>& work) const {
    std::vector<std::string> inputs(jobs_.size());
    std::ranges::transform(jobs_, inputs.begin(), [](const NightJob& job) { return job.planned->input; });
    for (const auto& error : for_each_input(doing, inputs, simulation_, progress_, work)) {
      if (error) throw InputError{"", "", *error, ""};
    }
  }

  void load(NightJob& job) const {
    job.run = load_run(largest_run(*job.planned).source, plan_);
    if (options_.shape_of) job.run.shape = options_.shape_of(job.run);
    if (const auto log = std::exchange(job.run.log, nullptr); log && log->run.settings) {
      const auto queue = log->run.settings->find("spark.yarn.queue");
      if (queue != log->run.settings->end()) job.logged_queue = queue->second;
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
    if (!moved.empty()) {
      result_.notes.push_back(
          fmt::format("Moved to {}, the manager of most jobs: {}", to_string(manager), fmt::join(moved, ", ")));
    }
    const auto platform = commonest_among(jobs_, [](const Shape& shape) { return effective_cluster(shape).platform; });
    result_.cluster = {.manager = manager, .autoscaler = options_.autoscaler};
    result_.cluster.master_share =
        options_.master_share.value_or(platform == Platform::emr ? kEmrMasterShare : result_.cluster.master_share);
  }

  void make_queues() {
    queue_of_row_.resize(result_.jobs.size());
    if (result_.cluster.manager != Manager::yarn) {
      const auto has_queue = [](const ScheduledJob& job) { return !job.row.queue.empty(); };
      if (!options_.queues.empty() || options_.master_share || std::ranges::any_of(result_.jobs, has_queue)) {
        result_.notes.emplace_back(
            "Queues and the limit on application masters have no effect, as only YARN has them.");
      }
      return;
    }
    std::vector<Queue> queues = options_.queues;
    double left = 1;
    for (const Queue& queue : queues) left -= queue.capacity;
    for (std::size_t index = 0; index < result_.jobs.size(); ++index) {
      results::CalendarRow& row = result_.jobs[index].row;
      if (!options_.calendar) row.queue = jobs_[job_of_row_[index]].logged_queue;
      const std::string name = row.queue.empty() ? "default" : row.queue;
      const auto found =
          std::ranges::find(queues, to_lower(name), [](const Queue& queue) { return to_lower(queue.name); });
      queue_of_row_[index] = static_cast<std::size_t>(found - queues.begin());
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
      throw InputError{"", "", "the size of a node is not known",
                       "add --node-cores and --node-memory, or --node-types FILE"};
    return {{.node = *node}};
  }

  /// A job that would fail is replayed with the fix that `diagnose` finds.
  std::unique_ptr<ReplayedJob> replay(const NightJob& job, const Node& node, JobCondition& condition) const {
    input::Input run = job.run;
    run.shape.cluster.node = node;
    run.shape.cluster.nodes.reset();
    SimulationOptions options = simulation_;
    options.trials = plan_.simulation.trials > 0
                         ? replays_
                         : std::min(replays_, default_trials(estimated_work(run.workload, run.shape, options.scale)));
    auto replayed = std::make_unique<ReplayedJob>(run.workload, run.shape, options);
    const Prediction& prediction = replayed->prediction;
    condition.verdict = prediction.verdict;
    if (!is_safe(prediction.verdict)) condition.problem = cause_in_brief(prediction);
    if (const std::string& left_out = largest_run(*job.planned).left_out;
        !left_out.empty() && is_safe(prediction.verdict)) {
      condition = {Verdict::inconclusive, left_out};
    }
    if (!prediction.failure || prediction.failure->probability == 0) return replayed;
    const auto fix = diagnose(run, std::nullopt, options, kNoProgress).fix;
    if (!fix) return replayed;
    condition.fix = fix->change.conf;
    return std::make_unique<ReplayedJob>(run.workload, with_overrides(run.shape, condition.fix), options);
  }

  void try_node_type(const scenario::NodeType& type, std::optional<int> nodes) {
    std::vector<std::unique_ptr<ReplayedJob>> replayed(jobs_.size());
    std::vector<JobCondition> conditions(jobs_.size());
    for_each_job("Replaying job",
                 [&](std::size_t job) { replayed[job] = replay(jobs_[job], type.node, conditions[job]); });
    result_.currency = type.currency;
    results::NodeAnswer answer{.name = type.name, .node = type.node};
    NightQuestion question{{},
                           nodes,
                           nodes ? kMostNodes : type.nodes.value_or(kMostNodes),
                           plan_.goal.max_slowdown.value_or(kDefaultMaxSlowdown)};
    for (std::size_t row = 0; row < result_.jobs.size(); ++row) {
      const std::size_t job = job_of_row_[row];
      answer.jobs.emplace_back(conditions[job]).margins = results::margins_of(replayed[job]->prediction);
      question.submissions.push_back({replayed[job].get(), result_.jobs[row].due, result_.jobs[row].parents,
                                      queue_of_row_[row], run_to_run_spread(jobs_[job].planned->runs)});
    }
    size_night(question, std::move(answer), simulation_, progress_, result_);
  }

  const CapacityOptions& options_;
  const PlanOptions& plan_;
  const ReportProgress& progress_;
  SimulationOptions simulation_;
  int replays_ = 0;
  std::vector<NightJob> jobs_;
  std::vector<std::size_t> job_of_row_;
  std::vector<std::size_t> queue_of_row_;
  results::Capacity result_;
};

}  // namespace

results::Capacity capacity(const results::FleetPlan& fleet, const CapacityOptions& options, const PlanOptions& plan,
                           const ReportProgress& progress) {
  return CapacityPlanner{options, plan, progress}.answer(fleet);
}

void add_late_jobs(const results::Capacity& night, const policy::Policy& policy,
                   std::vector<results::CheckedRun>& runs) {
  for (std::size_t row = 0; row < night.jobs.size(); ++row) {
    const ScheduledJob& job = night.jobs[row];
    const results::JobTiming& timing = night.best().night.jobs[row];
    const auto run = std::ranges::find(runs, job.input, &results::CheckedRun::input);
    if (!timing.is_late() || run == runs.end()) continue;
    results::Violation late{"min_on_time", "the run in " + job.row.where, results::Share{timing.on_time},
                            results::Share{results::kWantedOnTime}};
    if (const policy::Waiver* waiver = policy::find_waiver(policy, {run->job, job.row.job}, late.rule)) {
      run->outcome.waived.push_back({std::move(late), waiver->reason});
    } else {
      run->outcome.violations.push_back(std::move(late));
    }
  }
}

}  // namespace spillway::planning
