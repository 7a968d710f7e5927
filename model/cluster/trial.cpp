#include "model/cluster/trial.h"

#include <algorithm>
#include <deque>
#include <functional>

#include "model/cluster/constants.h"
#include "model/cluster/driver.h"
#include "model/cluster/executor.h"
#include "model/cluster/scheduling/stage_board.h"
#include "model/memory/measured.h"

namespace spillway {
namespace {

enum TrialDraw : std::uint64_t {
  kPartitioningDraw,
  kStageDraw,
  kCacheDraw,
  kHeapDraw,
  kNativeDraw,
  kDriverDraw,
  kStorageDraw,
  kLateDraw,
  kGrowthDraw,
  kRepeatsDraw
};

/// An estimate: collections come as often as the free part of the heap fills, and each costs as much as is live.
double gc_share(Bytes live_heap, const Layout& layout) {
  const double occupancy = (live_heap + measured::kExecutorHeap).real() / layout.usable_heap.real();
  const double cost = layout.collector == Collector::serial ? measured::kSerialGcCost : measured::kParallelGcCost;
  const double ratio = cost * occupancy / std::max(1 - occupancy, 0.02);
  return ratio / (1 + ratio);
}

std::array<Bytes, 5> task_size_quartiles(const StageWork& work) {
  std::array<Bytes, 5> quartiles{};
  std::vector<double> sizes(work.task_count());
  for (std::size_t task = 0; task < sizes.size(); ++task) sizes[task] = work.bytes_read(task);
  auto from = sizes.begin();
  for (std::size_t quartile = 0; quartile < quartiles.size() && !sizes.empty(); ++quartile) {
    const auto at = sizes.begin() + static_cast<std::ptrdiff_t>((sizes.size() - 1) * quartile / 4);
    std::nth_element(from, at, sizes.end());
    quartiles.at(quartile) = Bytes::checked(*at);
    from = at;
  }
  return quartiles;
}

LedgerCorrection draw_correction(const JobPlan& plan, const sim::Draws& draws) {
  const Evidence& evidence = plan.workload->evidence;
  const auto native = [&](Resource resource, double scale) {
    const double bytes = residual_of(evidence.residuals, resource).at(draws.under(kNativeDraw).quantile());
    return Bytes::checked(bytes > 0 ? bytes * std::max(scale, 1.0) : bytes);
  };
  // Memory that a run showed and that the model does not explain may as well follow the data.
  LedgerCorrection correction{
      .extra_native = native(Resource::executor_native, plan.scale),
      .resident_heap = native(Resource::resident_heap, plan.scale),
      .tolerated = native(Resource::container_limit, 1),
      .spark_storage = Bytes::checked(evidence.spark_storage_bytes.at(draws.under(kStorageDraw).quantile()))};
  const double quantile = draws.under(kHeapDraw).quantile();
  for (const Stage& stage : plan.workload->stages)
    correction.untracked_heap_factors.push_back(residual_of(stage.residuals, Resource::untracked_heap).at(quantile));
  return correction;
}

/// Executors do not always register together. In some trials the last take up to twice as long.
double late_executor_seconds(const Workload& workload, double quantile) {
  return workload.executor_start_seconds * std::max(0.0, 1 - ((1 - quantile) / measured::kLateExecutorsShare));
}

/// One run of the job. It plans each stage when its parents have ended, and adds up what its tasks report. Tasks and
/// executors that fail are tried again until one of Spark's limits gives up the job.
class Trial final : Application {
 public:
  Trial(const JobPlan& plan, const SimulationOptions& options, int trial, TimelineRecorder* recorder)
      : plan_{plan},
        workload_{*plan.workload},
        draws_{options.seed, trial, options.trials},
        around_{.meter = WorkMeter{options.max_work / options.trials, options.checkpoint},
                .datasets{workload_, plan.flows, plan.scale, around_.meter},
                .correction = draw_correction(plan, draws_),
                .recorder = recorder,
                .tasks_ended = std::bind_front(&Trial::tasks_ended, this)},
        driver_{plan, residual_of(workload_.evidence.residuals, Resource::driver_heap).at(drawn(kDriverDraw)),
                result_.worst},
        board_{plan, {&around_.kernel, &around_.meter, this, late_executor_seconds(workload_, drawn(kLateDraw))}} {
    datasets_.repeats_quantile = drawn(kRepeatsDraw);
    datasets_.takes_other_growth = drawn(kGrowthDraw) < measured::kOtherGrowthShare;
    for (DatasetIndex cache = 0; cache < workload_.caches.size(); ++cache)
      datasets_.caches[cache].size_quantile = draws_.under(kCacheDraw).under(cache).quantile();
    result_.stages.resize(workload_.stages.size());
    if (options.task_times) result_.times.stages.resize(workload_.stages.size());
  }

  TrialResult run() && {
    board_.start();
    around_.kernel.run();
    if (!board_.over()) result_.stuck = "every remaining task waits for memory or for an executor";

    result_.seconds = now();
    result_.steps = static_cast<double>(around_.meter.spent());
    for (DatasetIndex cache = 0; cache < workload_.caches.size(); ++cache) {
      const CacheState& state = datasets_.caches[cache];
      if (state.size == 0_B) datasets_.measure(cache);
      result_.caches.push_back({{}, state.size, state.resident_fraction, state.evicted, state.recomputed_seconds});
    }
    for (const TaskScheduler& scheduler : board_.schedulers()) result_.held.push_back(scheduler.held_time());
    for (StageIndex stage = 0; stage < workload_.stages.size(); ++stage) {
      if (board_.set_of(stage).work && !result_.stages[stage].finished) result_.stages[stage].end_seconds = now();
    }
    result_.times.late_executor_seconds = late_executor_seconds(workload_, drawn(kLateDraw));
    result_.times.failed = result_.job_failed || !result_.stuck.empty();
    return std::move(result_);
  }

 private:
  [[nodiscard]] double drawn(TrialDraw name) const { return draws_.under(name).quantile(); }
  [[nodiscard]] double now() const { return sim::to_seconds(around_.kernel.now()); }

  void job_finished() override {
    board_.stop();
    around_.kernel.stop();
  }

  void fail_job() {
    result_.job_failed = true;
    job_finished();
  }

  void fail_if_driver_did() {
    if (!driver_.breach) return;
    result_.incident = driver_.breach;
    fail_job();
  }

  /// An executor takes the place of one that has left. Else executors go round the nodes, but where nodes come and go
  /// with them, each is filled before the next is paid for.
  SharedNode& next_node() {
    if (!vacated_nodes_.empty()) {
      SharedNode& node = *vacated_nodes_.back();
      vacated_nodes_.pop_back();
      return node;
    }
    const Layout& layout = plan_.layout();
    const int place = places_taken_++;
    const int per_node = std::max(layout.executors_per_node.value_or(1), 1);
    const int fixed = plan_.conf().scheduling.dynamic.enabled ? 0 : layout.executors_granted;
    const int node = plan_.nodes || place < fixed ? place % plan_.nodes.value_or((fixed + per_node - 1) / per_node)
                                                  : place / per_node;
    const std::optional<Bytes>& disk = plan_.cluster.node.disk;
    if (node == std::ssize(nodes_)) nodes_.emplace_back().disk.size = disk ? disk : layout.worker_disk;
    return nodes_[static_cast<std::size_t>(node)];
  }

  [[nodiscard]] int most_executors(std::size_t profile) const override {
    return plan_.profiles[profile].layout.executors_granted;
  }

  /// The job has its nodes to itself, and asks for no more than they hold.
  void await_containers(std::size_t profile, int count) override {
    for (int granted = 0; granted < count; ++granted) board_.schedulers()[profile].container_granted();
  }

  void executor_left(const TaskSlots& executor) override {
    vacated_nodes_.push_back(&executors_[static_cast<std::size_t>(executor.id())].node);
  }

  Executor& start_executor(std::size_t profile) override {
    constexpr std::size_t kMostStarted = 1000000;  // those that are lost or let go stay in memory, at about 1 KiB each
    if (executors_.size() == kMostStarted) {
      throw InputError{"too much work: the job starts more than a million executors",
                       "check spark.executor.maxNumFailures and the timeouts of dynamic allocation"};
    }
    around_.meter.spend(WorkMeter::kExecutor);
    const auto id = static_cast<int>(executors_.size());
    return executors_.emplace_back(id, profile, plan_.profiles[profile].layout, next_node(), around_);
  }

  void plan_stage(StageIndex stage) override {
    const StageProgram& program = plan_.programs[stage];
    TaskSet& set = board_.set_of(stage);
    set.work = datasets_.plan(program, board_.scheduler_of(stage).total_cores(), draws_.under(kPartitioningDraw),
                              draws_.under(kStageDraw).under(stage));
    set.fill(set.work->task_count());
    if (!result_.times.stages.empty()) result_.times.stages[stage].tasks.resize(set.work->task_count());
    result_.stages[stage] = {
        .tasks = set.pending, .start_seconds = now(), .task_bytes = task_size_quartiles(*set.work)};
    driver_.stage_planned(program, set.pending, program.shuffle ? datasets_.shuffles[*program.shuffle].partitions : 0);
    fail_if_driver_did();
  }

  void stage_finished(StageIndex stage) override {
    const StageProgram& program = plan_.programs[stage];
    StageOutcome& outcome = result_.stages[stage];
    outcome.end_seconds = now();
    outcome.finished = true;
    for (const DatasetIndex cache : program.unpersists) datasets_.unpersist(cache);
    const Flow output{outcome.output_rows, outcome.output_rows > 0 ? outcome.output_bytes / outcome.output_rows : 0};
    if (program.shuffle && output.rows > 0) {
      Produced& written = datasets_.shuffles[*program.shuffle];
      written.row_bytes = output.row_bytes;
      if (workload_.shuffles[*program.shuffle].compression_after_spill)
        written.compression = outcome.shuffle_written.real() / outcome.output_bytes;
    } else if (const auto* table = std::get_if<BroadcastWrite>(&program.stage->write)) {
      datasets_.broadcasts[table->broadcast] = output;
      driver_.build_broadcast(program, workload_.broadcasts[table->broadcast], output, outcome.sent_bytes);
    } else if (const auto* rows = std::get_if<CollectWrite>(&program.stage->write)) {
      driver_.collect(program, *rows, outcome);
    }
    fail_if_driver_did();
  }

  void tasks_ended(Executor& executor, std::span<const TaskEnd> ends) {
    for (const TaskEnd& end : ends) add_up(end);
    if (!executor.alive()) return executor_lost(executor, ends);
    const TaskEnd& end = ends.front();
    if (end.incident) {
      task_failed(end);
    } else {
      task_succeeded(executor, end);
    }
    if (board_.over()) return;
    TaskScheduler& scheduler = board_.schedulers()[executor.profile];
    scheduler.slot_freed(executor);
    if (end.incident) scheduler.tasks_requeued();
  }

  void add_up(const TaskEnd& end) {
    StageOutcome& outcome = result_.stages[end.set->stage];
    const TaskMetrics& metrics = end.metrics;
    result_.failed_tasks += end.incident ? 1 : 0;
    outcome.task_seconds += end.seconds;
    outcome.memory_spilled += metrics.memory_spilled;
    outcome.disk_spilled += metrics.disk_spilled;
    outcome.peak_execution = std::max(outcome.peak_execution, metrics.peak_execution);
    outcome.summed_peaks += metrics.peak_execution.real();
    outcome.shuffle_written = checked_sum(outcome.shuffle_written, metrics.shuffle_written);
    outcome.spilling_tasks += metrics.spiller.empty() ? 0 : 1;
    if (outcome.spiller.empty()) outcome.spiller = metrics.spiller;
    outcome.protected_at_spill = std::max(outcome.protected_at_spill, metrics.protected_at_spill);
    result_.memory_spilled = checked_sum(result_.memory_spilled, metrics.memory_spilled);
    result_.disk_spilled = checked_sum(result_.disk_spilled, metrics.disk_spilled);
    result_.gc_seconds += end.seconds * gc_share(metrics.live_heap, plan_.layout_of(end.set->stage));
  }

  void task_succeeded(const Executor& executor, const TaskEnd& end) {
    const StageProgram& program = end.set->work->program;
    StageOutcome& outcome = result_.stages[program.index];
    outcome.output_rows += end.metrics.output.rows;
    outcome.output_bytes += end.metrics.output.bytes();
    if (program.shuffle)
      datasets_.shuffles[*program.shuffle].rows[static_cast<std::size_t>(end.index)] = end.metrics.shuffle_rows;
    for (const DatasetIndex cache : program.caches_filled)
      replicate(datasets_.block_of(cache, end.index, *program.conf), executor);
    driver_.task_finished(program, end.metrics.output, outcome);
    fail_if_driver_did();
    board_.task_succeeded(*end.set, end.index, executor);
  }

  /// Copies a block to as many other executors as its level asks.
  void replicate(const Block& block, const Executor& from) {
    const StorageLevel& level = workload_.caches[block.id.dataset].level;
    int missing = level.replicas - 1;
    for (std::size_t step = 1; step < executors_.size() && missing > 0; ++step) {
      ExecutorMemory& peer = executors_[(static_cast<std::size_t>(from.id()) + step) % executors_.size()].memory;
      around_.meter.spend();
      if (!peer.alive) continue;
      if (!level.memory || !peer.store.put_in_memory(block)) peer.store.put_on_disk(block);
      datasets_.caches[block.id.dataset].holders[static_cast<std::size_t>(block.id.partition)].push_back(&peer);
      --missing;
    }
  }

  void task_failed(const TaskEnd& end) {
    constexpr int kMostAttempts = 100;
    const auto task = static_cast<std::size_t>(end.index);
    result_.incident = *end.incident;
    const int failures = ++end.set->failures[task];
    if (failures >= plan_.conf().scheduling.max_task_failures) return fail_job();
    if (failures < kMostAttempts) return end.set->queue(task);
    result_.stuck = "a task failed 100 times and spark.task.maxFailures allows more";
    job_finished();
  }

  /// Counts a lost executor, where the cluster manager would.
  bool out_of_executor_failures(FailureKind kind) {
    const Manager manager = plan_.cluster.manager;
    if (manager == Manager::local || kind == FailureKind::disk_full) return true;
    const bool counted = manager == Manager::kubernetes ? plan_.cluster.spark >= SparkVersion{3, 5, 0}
                                                        : manager == Manager::yarn && kind == FailureKind::heap_oom;
    const int most_by_default = std::max(3, 2 * plan_.layout().executors_requested);
    return counted && ++executor_failures_ >= plan_.conf().scheduling.max_executor_failures.value_or(most_by_default);
  }

  void executor_lost(const Executor& executor, std::span<const TaskEnd> tasks) {
    executor_left(executor);
    ++result_.lost_executors;
    result_.incident = *executor.memory.breach;
    if (out_of_executor_failures(result_.incident->kind)) return fail_job();
    for (const TaskEnd& end : tasks) {
      task_failed(end);
      if (board_.over()) return;
    }
    board_.schedulers()[executor.profile].replace_executor(std::ssize(tasks));
    if (!plan_.conf().scheduling.shuffle_service && !board_.lose_map_output(executor.id())) return fail_job();
    for (TaskScheduler& scheduler : board_.schedulers()) scheduler.tasks_requeued();
  }

  const JobPlan& plan_;
  const Workload& workload_;
  sim::Draws draws_;
  Surroundings around_;
  Datasets& datasets_ = around_.datasets;
  TrialResult& result_ = around_.result;
  Driver driver_;
  StageBoard board_;
  std::deque<SharedNode> nodes_;
  std::deque<Executor> executors_;
  std::vector<SharedNode*> vacated_nodes_;
  int places_taken_ = 0;
  int executor_failures_ = 0;
};

}  // namespace

TrialResult run_trial(const JobPlan& plan, const SimulationOptions& options, int trial, TimelineRecorder* recorder) {
  try {
    return Trial{plan, options, trial, recorder}.run();
  } catch (const sim::ClockOverflow& overflow) {
    throw InputError{overflow.what(), "check the units of the times and sizes"};
  }
}

}  // namespace spillway
