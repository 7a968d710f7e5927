#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/cluster/scheduling/application.h"
#include "model/cluster/stage_demand.h"
#include "model/cluster/timeline_recorder.h"
#include "model/cluster/trial_result.h"
#include "model/memory/measured.h"
#include "sim/kernel.h"

namespace spillway {

class Executor;

/// One attempt that is over.
struct TaskEnd {
  TaskSet* set = nullptr;
  std::int32_t index = 0;
  double seconds = 0;
  TaskMetrics metrics;
  std::shared_ptr<const Incident> incident;  ///< why it failed; null if it did not
};

/// What the executors of a trial share.
struct Surroundings {
  WorkMeter meter;
  Datasets datasets;
  LedgerCorrection correction;
  TimelineRecorder* recorder = nullptr;
  /// Gets one task, or all those of an executor that has died.
  std::function<void(Executor&, std::span<const TaskEnd>)> tasks_ended;
  sim::Kernel kernel;
  TrialResult result;
};

/// A JVM with task slots. It keeps its tasks' clocks itself and takes their steps in order of time. Nothing outside
/// can reach an executor whose slots are all busy, so such a one runs ahead of the kernel until a task ends.
/// Its tasks share the node's cores as they go. If the node, with its disk and its other executors, has not drained a
/// task's work when that ends, all the executor's tasks wait until it has, and so keep their order.
class Executor final : public TaskSlots, sim::Actor {
 public:
  Executor(int number, std::size_t of_profile, const Layout& layout, SharedNode& on_node, Surroundings& around)
      : TaskSlots{number, layout.slots},
        profile{of_profile},
        node{on_node},
        memory{layout, around.correction, node.disk, around.result.worst},
        around_{around} {
    memory.store.pool(MemoryMode::on_heap).acquire_storage(measured::kTaskBinaries + around.correction.spark_storage);
  }

  [[nodiscard]] const ExecutorMemory* home() const override { return &memory; }
  [[nodiscard]] bool holds_shuffle_files() const override { return memory.held(Use::shuffle_files) > 0_B; }
  [[nodiscard]] bool holds_cached_blocks() const override { return memory.store.holds_cached_blocks(); }

  void launch(TaskSet& set, std::int32_t index, int executors) override {
    if (busy_++ == slots_.size()) slots_.emplace_back();
    const auto slot = std::ranges::find(slots_, false, &Slot::busy);
    TaskHost host{static_cast<int>(slot - slots_.begin()), executors, slot->set != &set};
    now_ = std::max(now_, around_.kernel.now());
    for (const Slot& other : host.warm_up ? slots_ : std::span<Slot>{}) {
      if (!other.busy || other.set != &set) continue;
      host.set_up_seconds =
          std::max(host.set_up_seconds, sim::to_seconds(now_ - other.started) / slowdown_ / other.pace);
    }
    *slot = {std::move(slot->task), &set, index,     {}, true, host, set.demand->pace,
             around_.kernel.now(),  now_, node_wait_};
    enqueue(static_cast<std::size_t>(host.slot), now_);
    node.task_started(slot->launched);
    share_cores(set.demand->share_of_cores);
    wake_at(now_);
  }

  void shut_down() override {
    TaskSlots::shut_down();
    memory.shut_down();
  }

  std::size_t profile;
  SharedNode& node;
  ExecutorMemory memory;

 private:
  struct Slot {
    std::unique_ptr<Task> task;  ///< made when it is first needed, and then kept
    TaskSet* set = nullptr;      ///< stays after the task, to tell whether the next is of the same stage
    std::int32_t index = 0;
    std::optional<Pause> pause;  ///< absent before the task's first step
    bool busy = false;
    TaskHost host;
    double pace = 1;
    sim::Time launched{0};  ///< on the kernel's clock
    sim::Time started{0};
    sim::Time node_wait_before{0};
    double seconds_alone = 0;      ///< that its steps so far would take on a free node
    std::optional<NodeWork> work;  ///< once the node has taken it
  };
  struct Turn {
    sim::Time due;
    std::size_t slot;
  };

  /// Notes a task that came or left, and moves the next steps of the others accordingly.
  void share_cores(double more_load) {
    constexpr double kRoundingOfLoad = 1e-6;
    core_load_ = busy_ > 0 ? core_load_ + more_load : 0;
    const double slowdown = core_load_ > 1 + kRoundingOfLoad ? core_load_ : 1;
    if (slowdown == slowdown_) return;
    for (Turn& turn : turns_) turn.due = sim::after(now_, sim::to_seconds(turn.due - now_) * slowdown / slowdown_);
    slowdown_ = slowdown;
  }

  void wake_at(sim::Time time) {
    if (time < next_event_) around_.kernel.schedule(next_event_ = time, *this);
  }

  void enqueue(std::size_t slot, sim::Time due) {
    turns_.emplace_back();
    auto place = turns_.end() - 1;
    for (; place != turns_.begin() && place[-1].due <= due; --place) *place = place[-1];
    *place = {due, slot};
  }

  void wake(std::uint64_t /*token*/) override {
    if (around_.kernel.now() != next_event_) return;
    // One end is reported for each event, so that the job can stop at any. The task that follows it needs no event.
    Slot* ended = run_until_an_end();
    if (memory.breach && now_ <= around_.kernel.now()) return die();
    if (ended != nullptr && !waits_for_node(*ended)) {
      turns_.pop_back();
      const TaskEnd end = end_task(*ended, ended->task->failure);
      wake_waiting_tasks();
      around_.tasks_ended(*this, {&end, 1});
      run_until_an_end();
    }
    next_event_ = sim::kNever;
    if (memory.breach || !turns_.empty()) wake_at(memory.breach ? now_ : turns_.back().due);
  }

  /// Steps its tasks as far as it may. Returns the slot of a task that ends now, or else null.
  Slot* run_until_an_end() {
    const sim::Kernel& kernel = around_.kernel;
    const sim::Time horizon = busy_ == most_busy_ ? sim::kNever : std::max(kernel.now(), kernel.next_time());
    while (!memory.breach && !turns_.empty()) {
      const auto [due, slot] = turns_.back();
      const bool ended = slots_[slot].pause >= Pause::failed;
      if (due > (ended ? kernel.now() : horizon)) break;
      now_ = due;
      if (ended) return &slots_[slot];
      turns_.pop_back();
      step(slot);
    }
    return nullptr;
  }

  /// This waits for the task's first step, so that an executor's tasks are made together and lie together in memory.
  [[gnu::noinline]] void begin(Slot& slot) {
    if (!slot.task) slot.task = std::make_unique<Task>(memory, around_.datasets);
    const auto index = static_cast<std::size_t>(slot.index);
    slot.task->launch(*slot.set->work, index, slot.set->failures[index], slot.host);
  }

  [[gnu::always_inline]] void step(std::size_t number) {
    Slot& slot = slots_[number];
    if (!slot.pause) begin(slot);
    around_.meter.scan(turns_.size());
    slot.pause = slot.task->advance();
    wake_waiting_tasks();
    if (slot.pause == Pause::for_memory) {
      signals_seen_ = memory.signals();
      waiting_.push_back(number);
    } else {
      const double seconds = slot.task->seconds() * slot.pace;
      slot.seconds_alone += seconds;
      enqueue(number, sim::after(now_, seconds * slowdown_));
    }
    if (around_.recorder != nullptr && around_.recorder->timeline.executor == id())
      around_.recorder->step(sim::to_seconds(now_), *slot.task, *slot.pause);
    for (std::vector<Block>& evicted = memory.store.evictions; !evicted.empty(); evicted.pop_back()) {
      if (const auto cache = evicted.back().id.cache()) {
        Bytes& of_cache = around_.datasets.caches[*cache].evicted;
        of_cache = checked_sum(of_cache, evicted.back().size);
      }
    }
  }

  /// As in Spark they do not queue: every waiting task tries again.
  void wake_waiting_tasks() {
    if (waiting_.empty() || signals_seen_ == memory.signals()) return;
    for (const std::size_t slot : waiting_) enqueue(slot, now_);
    waiting_.clear();
  }

  /// Gives the node the work of a task that has played its last step. Returns whether the task must wait for it.
  bool waits_for_node(Slot& slot) {
    constexpr sim::Time kRoundingOfClock{2};  // by which a node that is exactly full may seem to be behind
    if (slot.work) return false;
    const TaskMetrics& metrics = slot.task->metrics;
    const double read = slot.set->work->bytes_read(static_cast<std::size_t>(slot.index));
    slot.work = slot.set->demand->work_of(slot.seconds_alone, read, metrics.shuffle_written, metrics.disk_spilled);
    const sim::Time wait = sim::after(now_, node.drain(now_, *slot.work)) - now_;
    if (wait <= kRoundingOfClock) return false;
    for (Turn& turn : turns_) turn.due += wait;
    node_wait_ += wait;
    now_ += wait;
    return true;
  }

  TaskEnd end_task(Slot& slot, std::shared_ptr<const Incident> incident) {
    if (!slot.pause) begin(slot);
    slot.task->close();
    slot.busy = false;
    --busy_;
    node.task_left(slot.launched);
    share_cores(-slot.set->demand->share_of_cores);
    if (around_.recorder != nullptr) {
      around_.recorder->end({slot.set->stage, slot.index, id(), slot.host.slot, sim::to_seconds(slot.started),
                             sim::to_seconds(now_), slot.task->metrics.memory_spilled, incident != nullptr},
                            memory);
    }
    if (auto& stages = around_.result.times.stages; !stages.empty()) keep_time(slot, stages[slot.set->stage]);
    return {slot.set, slot.index, sim::to_seconds(now_ - slot.started), slot.task->metrics, std::move(incident)};
  }

  /// Leaves out what depends on where the task ran: waiting for the node, and being the stage's first in its slot.
  void keep_time(const Slot& slot, TaskTimes::Stage& stage) const {
    const double seconds = sim::to_seconds(now_ - slot.started) - sim::to_seconds(node_wait_ - slot.node_wait_before);
    double warm_up = 0;
    if (const auto& time = slot.set->work->program.stage->time; time && slot.host.warm_up) {
      warm_up = std::min(std::max(time->warm_up_seconds - slot.host.set_up_seconds, 0.0) * slot.pace, seconds);
      stage.warm_up_seconds += (warm_up - stage.warm_up_seconds) / ++stage.warm_ups;
    }
    TaskTimes::Task& task = stage.tasks[static_cast<std::size_t>(slot.index)];
    task.seconds += static_cast<float>(seconds - warm_up);
    const auto load_of = [&](double work) { return static_cast<float>(work / seconds); };
    if (seconds > 0) std::ranges::transform(slot.work.value_or(NodeWork{}), task.node_load.begin(), load_of);
  }

  void die() {
    turns_.clear();
    std::vector<TaskEnd> ends;
    for (Slot& slot : slots_) {
      if (slot.busy) ends.push_back(end_task(slot, memory.breach));
    }
    shut_down();
    next_event_ = sim::kNever;
    around_.tasks_ended(*this, ends);
  }

  Surroundings& around_;
  std::vector<Turn> turns_;           ///< of the tasks that do not wait for memory; the last is due first
  std::vector<std::size_t> waiting_;  ///< for memory
  std::uint64_t signals_seen_ = 0;
  sim::Time now_{0};      ///< may be ahead of the kernel's
  double core_load_ = 0;  ///< what its tasks ask of the node's cores, as a share of them all
  double slowdown_ = 1;   ///< of each task, when that is more than there are
  sim::Time next_event_ = sim::kNever;
  sim::Time node_wait_{0};   ///< in all
  std::vector<Slot> slots_;  ///< those that have been used
};

}  // namespace spillway
