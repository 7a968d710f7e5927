#include "model/cluster/shared/night.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <utility>

#include "model/cluster/scheduling/stage_board.h"
#include "model/cluster/shared/cluster_manager.h"
#include "model/cluster/stage_demand.h"
#include "model/cluster/trial.h"

namespace spillway {
namespace {

/// An executor whose tasks take the times that a trial found. As in Executor, all its tasks wait while the node has
/// not drained the work of one that ends, and here that node also serves other applications.
class TimedExecutor final : public TaskSlots, sim::Actor {
 public:
  /// What the executors of one application share.
  struct Job {
    const JobPlan* plan = nullptr;
    const TaskTimes* times = nullptr;
    double pace = 1;  ///< this run's times over the trial's
    sim::Kernel* kernel = nullptr;
    StageBoard* board = nullptr;
  };

  TimedExecutor(int id, int slots, SharedNode& node, const Job& job) : TaskSlots{id, slots}, node_{&node}, job_{&job} {}

  void launch(TaskSet& set, std::int32_t index, int /*executors*/) override {
    if (busy_++ == slots_.size()) slots_.emplace_back();
    const auto slot = std::ranges::find(slots_, false, &Slot::busy);
    const TaskTimes::Stage& stage = job_->times->stages[set.stage];
    double seconds = stage.tasks[static_cast<std::size_t>(index)].seconds;
    if (slot->set != &set) {
      seconds += stage.warm_up_seconds;
      const StageProgram& program = job_->plan->programs[set.stage];
      wrote_shuffle_ = wrote_shuffle_ || program.shuffle.has_value();
      wrote_cache_ = wrote_cache_ || !program.caches_filled.empty();
    }
    seconds *= job_->pace;
    const sim::Time now = job_->kernel->now();
    *slot = {&set, index, /*busy=*/true, /*drained=*/false, seconds, now, sim::after(now, seconds)};
    node_->task_started(now);
    job_->kernel->schedule(slot->due, *this, static_cast<std::uint64_t>(slot - slots_.begin()));
  }

  [[nodiscard]] const ExecutorMemory* home() const override { return nullptr; }
  [[nodiscard]] bool holds_shuffle_files() const override { return wrote_shuffle_; }
  [[nodiscard]] bool holds_cached_blocks() const override { return wrote_cache_; }

 private:
  struct Slot {
    TaskSet* set = nullptr;  ///< stays after the task, to tell whether the next is of the same stage
    std::int32_t index = 0;
    bool busy = false;
    bool drained = false;
    double seconds = 0;
    sim::Time launched{0};
    sim::Time due{0};
  };

  void wake(std::uint64_t number) override {
    Slot& slot = slots_[number];
    const sim::Time now = job_->kernel->now();
    if (slot.due == now && !std::exchange(slot.drained, true)) drain(slot);
    if (slot.due > now) return job_->kernel->schedule(slot.due, *this, number);
    slot.busy = false;
    --busy_;
    node_->task_left(slot.launched);
    TaskSet& set = *slot.set;  // the slot may take another task meanwhile
    job_->board->task_succeeded(set, slot.index, *this);
    job_->board->scheduler_of(set.stage).slot_freed(*this);
  }

  void drain(Slot& slot) {
    // Loads are kept to seven digits, so a node that is exactly full may seem to be a little behind.
    constexpr double kRoundingOfLoads = 1e-3;
    const auto& load = job_->times->stages[slot.set->stage].tasks[static_cast<std::size_t>(slot.index)].node_load;
    const double wait =
        node_->drain(slot.due, {load[0] * slot.seconds, load[1] * slot.seconds, load[2] * slot.seconds});
    if (wait < kRoundingOfLoads) return;
    for (Slot& each : slots_) each.due = sim::after(each.due, wait);
  }

  SharedNode* node_;
  const Job* job_;
  std::vector<Slot> slots_;  ///< those that have been used
  bool wrote_shuffle_ = false;
  bool wrote_cache_ = false;
};

/// What the applications of a night share.
struct NightCluster {
  const SharedCluster& rules;
  const NightOptions& options;
  bool counts_cores = true;
  NightOutcome outcome{};
  sim::Kernel kernel{};
  WorkMeter meter{std::numeric_limits<double>::infinity(), options.checkpoint};
  ClusterManager manager{rules, counts_cores, kernel, outcome, options.samples};
  std::map<std::size_t, SharedNode> nodes{};
  std::uint64_t arrivals = 0;
};

/// A submission, from its due time to its end. It gets a container for its driver where it needs one, and from there
/// on its StageBoard and schedulers lead it, as they lead a trial.
class SharedApplication final : Application, sim::Actor {
 public:
  SharedApplication(const Submission& submission, const TaskTimes* times, double pace, NightCluster& cluster)
      : submission_{submission},
        job_{*submission.job},
        cluster_{cluster},
        tasks_{&job_.plan, times, pace, &cluster.kernel, &board_},
        board_{job_.plan, {&cluster.kernel, &cluster.meter, this, times != nullptr ? times->late_executor_seconds : 0}},
        failed_{times == nullptr || times->failed},
        parents_left_{submission.after.size()},
        unstarted_(job_.plan.profiles.size()) {
    if (parents_left_ == 0) cluster.kernel.schedule(sim::after({}, submission.start_seconds), *this, kSubmit);
  }

  std::vector<SharedApplication*> followers;

  /// Requests for several profiles wait side by side, so the longest wait counts.
  SubmissionOutcome outcome() && {
    if (!board_.over()) cluster_.outcome.deadlock = true;
    for (ContainerRequest& request : requests_) {
      // One that still waits does so for ever, and a second keeps its cause in view.
      request.set_shortage(std::nullopt, sim::after(cluster_.kernel.now(), 1));
      std::ranges::transform(outcome_.short_of, request.short_of, outcome_.short_of.begin(), std::ranges::max);
    }
    return outcome_;
  }

 private:
  struct Container {
    std::size_t request = 0;
    std::size_t node = 0;
    bool held = true;
  };
  /// Any other token is a container whose node is ready.
  static constexpr std::uint64_t kSubmit = std::numeric_limits<std::uint64_t>::max();

  [[nodiscard]] double now() const { return sim::to_seconds(cluster_.kernel.now()); }
  double& seconds_short_of(Shortage cause) { return outcome_.short_of.at(static_cast<std::size_t>(cause)); }

  void wake(std::uint64_t token) override {
    if (token == kSubmit) return submit();
    if (board_.over()) return;
    const std::size_t request = containers_[token].request;
    if (requests_[request].is_driver) return board_.start();
    outcome_.first_executor = outcome_.first_executor.value_or(now());
    unstarted_[request].push_back(token);
    --on_new_nodes_[request];
    board_.schedulers()[request].container_granted();
  }

  /// The requests are one for each profile, and then the driver's.
  void submit() {
    outcome_.submitted = now();
    if (tasks_.times == nullptr) return job_finished();
    const std::uint64_t arrival = cluster_.arrivals++;
    const auto add_request = [&](const Booking& booking, bool is_driver) {
      // The threads of a local application may outnumber the machine's cores.
      const double cores = std::min(booking.cores, job_.plan.cluster.node.cores.value_or(booking.cores));
      const auto on_grant = std::bind_front(&SharedApplication::granted, this, requests_.size());
      requests_.push_back({Resources::of(cores, booking.memory), is_driver, submission_.queue, arrival, on_grant});
      on_new_nodes_.push_back(0);
    };
    for (const JobPlan::Profile& profile : job_.plan.profiles) add_request(profile.layout.executor_booking, false);
    if (job_.plan.layout().driver_booking.name.empty()) return board_.start();
    add_request(job_.plan.layout().driver_booking, true);
    cluster_.manager.ask(requests_.back(), 1);
  }

  void granted(std::size_t request, std::size_t node, sim::Time ready) {
    const sim::Time from = std::max(cluster_.kernel.now(), nodes_ready_);
    nodes_ready_ = std::max(from, ready);
    seconds_short_of(Shortage::new_node) += sim::to_seconds(nodes_ready_ - from);
    ++on_new_nodes_[request];
    cluster_.kernel.schedule(ready, *this, containers_.size());
    containers_.push_back({request, node});
  }

  void release(Container& container) {
    if (std::exchange(container.held, false)) cluster_.manager.release(requests_[container.request], container.node);
  }

  [[nodiscard]] int most_executors(std::size_t profile) const override {
    const Layout& layout = job_.plan.profiles[profile].layout;
    if (!takes_every_worker_) return layout.executors_granted;
    std::int64_t most = std::int64_t{cluster_.rules.nodes} * layout.executors_per_node.value_or(1);
    // An autoscaler adds nodes only for tasks that wait.
    if (cluster_.rules.autoscaler) {
      std::int64_t tasks = 1;
      for (const TaskTimes::Stage& stage : tasks_.times->stages) tasks = std::max(tasks, std::ssize(stage.tasks));
      most = std::min(most, (tasks + layout.slots - 1) / layout.slots);
    }
    return static_cast<int>(std::min<std::int64_t>(most, kMaxExecutors));
  }

  void await_containers(std::size_t profile, int count) override {
    cluster_.manager.ask(requests_[profile], std::max(count - on_new_nodes_[profile], 0));
  }

  TaskSlots& start_executor(std::size_t profile) override {
    const std::size_t container = container_of_executor_.emplace_back(unstarted_[profile].front());
    unstarted_[profile].pop_front();
    SharedNode& node = cluster_.nodes[containers_[container].node];
    const int slots = job_.plan.profiles[profile].layout.slots;
    return executors_.emplace_back(static_cast<int>(executors_.size()), slots, node, tasks_);
  }

  void executor_left(const TaskSlots& executor) override {
    release(containers_[container_of_executor_[static_cast<std::size_t>(executor.id())]]);
  }

  void plan_stage(StageIndex stage) override { board_.set_of(stage).fill(tasks_.times->stages[stage].tasks.size()); }
  void stage_finished(StageIndex /*stage*/) override {}

  void job_finished() override {
    board_.stop();
    cluster_.outcome.end_seconds = now();
    if (!failed_) outcome_.finished = now();
    for (ContainerRequest& request : requests_) cluster_.manager.ask(request, 0);
    for (Container& container : containers_) release(container);
    for (SharedApplication* follower : followers) follower->parent_finished(failed_);
  }

  void parent_finished(bool failed) {
    failed_ = failed_ || failed;
    if (--parents_left_ > 0) return;
    const double start = std::max(submission_.start_seconds, now() + kDriverLaunchSeconds);
    seconds_short_of(Shortage::job) = start - submission_.start_seconds;
    cluster_.kernel.schedule(sim::after({}, start), *this, kSubmit);
  }

  const Submission& submission_;
  const ReplayedJob& job_;
  bool takes_every_worker_ = job_.plan.cluster.manager == Manager::standalone && !job_.plan.cluster.platform &&
                             !job_.plan.conf().settings.text("spark.cores.max") &&
                             !job_.plan.conf().scheduling.dynamic.enabled;
  NightCluster& cluster_;
  TimedExecutor::Job tasks_;
  StageBoard board_;
  SubmissionOutcome outcome_;
  bool failed_;  ///< it dies in this trial, or a job that it follows does
  std::size_t parents_left_;
  std::vector<ContainerRequest> requests_;
  std::vector<Container> containers_;
  std::vector<int> on_new_nodes_;                   ///< by request: containers that the scheduler has not heard of yet
  std::vector<std::deque<std::size_t>> unstarted_;  ///< by profile: containers whose executor is starting
  std::deque<TimedExecutor> executors_;
  std::vector<std::size_t> container_of_executor_;
  sim::Time nodes_ready_{0};
};

}  // namespace

NightOutcome simulate_night(std::span<const Submission> submissions, const SharedCluster& cluster,
                            const NightOptions& options) {
  const auto by_memory_alone = [](const Submission& each) { return each.job->plan.layout().packs_by_memory; };
  NightCluster night{cluster, options, std::ranges::none_of(submissions, by_memory_alone)};
  std::deque<SharedApplication> applications;
  for (const Submission& submission : submissions) {
    const std::vector<TaskTimes>& trials = submission.job->trials;
    const std::size_t number = applications.size();
    const TaskTimes* times = trials.empty() ? nullptr : &trials[(options.trial + number) % trials.size()];
    const double pace = std::exp(submission.time_spread * sim::normal_quantile(options.draws.under(number).quantile()));
    applications.emplace_back(submission, times, pace, night);
  }
  for (std::size_t index = 0; index < submissions.size(); ++index) {
    for (const std::size_t parent : submissions[index].after)
      applications[parent].followers.push_back(&applications[index]);
  }
  night.kernel.run();
  for (SharedApplication& application : applications)
    night.outcome.submissions.push_back(std::move(application).outcome());
  return std::move(night.outcome);
}

}  // namespace spillway
