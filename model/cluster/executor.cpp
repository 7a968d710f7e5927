#include "model/cluster/executor.h"

#include <algorithm>

#include "model/memory/byte_math.h"
#include "model/memory/measured.h"

namespace spillway {
namespace {

/// A node that is exactly full may seem this far behind.
constexpr sim::Time kRoundingOfClock{2};

Incident incident_of(const TaskFailure& failure) {
  switch (failure.kind) {
    case TaskFailure::Kind::execution_oom:
      return {FailureKind::execution_oom, failure.reading, failure.what};
    case TaskFailure::Kind::python_oom:
      return {FailureKind::python_oom, failure.reading, failure.what};
    case TaskFailure::Kind::heap_oom:
      break;
  }
  return {FailureKind::heap_oom, failure.reading, failure.what};
}

Incident incident_of(const ExecutorMemory::Breach& breach) {
  switch (breach.limit) {
    case ExecutorMemory::Limit::heap:
      return {FailureKind::heap_oom, breach.reading};
    case ExecutorMemory::Limit::container:
      return {FailureKind::container_killed, breach.reading};
    case ExecutorMemory::Limit::disk:
      break;
  }
  return {FailureKind::disk_full, breach.reading};
}

}  // namespace

Executor::Executor(int id, const Layout& layout, SharedNode& node, Surroundings& around, ExecutorListener& listener)
    : TaskSlots{id, layout.slots},
      around_{&around},
      listener_{&listener},
      node_{&node},
      memory_{layout, around.correction, node.disk(), around.worst},
      watched_{around.recorder != nullptr && around.recorder->watches(id)} {
  memory_.store().pool(MemoryMode::on_heap).acquire_storage(measured::kTaskBinaries + around.correction.spark_storage);
}

void Executor::launch(TaskSet& set, std::int32_t index, int executors) {
  if (busy_ == slots_.size()) {
    slots_.emplace_back();
    due_.push_back(sim::kNever);
  }
  const auto free = std::ranges::find_if(slots_, [](const Slot& slot) { return !slot.task; });
  const auto number = static_cast<std::size_t>(free - slots_.begin());
  TaskHost host{&memory_, &around_->datasets, static_cast<int>(number), executors, free->set != &set};
  const auto task = static_cast<std::size_t>(index);
  now_ = std::max(now_, around_->kernel.now());
  if (host.warm_up) {
    for (const Slot& other : slots_) {
      if (!other.task || other.set != &set) continue;
      host.set_up_seconds =
          std::max(host.set_up_seconds, sim::to_seconds(now_ - other.started) / slowdown_ / other.pace);
    }
  }
  *free = {std::make_unique<Task>(*set.work, task, set.failures[task], host, around_->meter), &set, index};
  free->pace = set.demand->pace();
  if (const auto& time = set.work->program().stage->time; time && host.warm_up) {
    free->warm_up_seconds = std::max(time->warm_up_seconds - host.set_up_seconds, 0.0) * free->pace;
  }
  free->launched = around_->kernel.now();
  free->started = due_[number] = now_;
  node_->task_started(free->launched);
  ++busy_;
  share_cores(set.demand->share_of_cores());
  wake_at(now_);
}

void Executor::shut_down() {
  TaskSlots::shut_down();
  memory_.shut_down();
}

void Executor::share_cores(double more_load) {
  constexpr double kRoundingOfLoad = 1e-6;
  core_load_ = busy_ > 0 ? core_load_ + more_load : 0;
  const double slowdown = core_load_ > 1 + kRoundingOfLoad ? core_load_ : 1;
  if (slowdown == slowdown_) return;
  for (sim::Time& due : due_) {
    if (due != sim::kNever && due > now_) due = sim::after(now_, sim::to_seconds(due - now_) * slowdown / slowdown_);
  }
  slowdown_ = slowdown;
}

void Executor::wake_at(sim::Time time) {
  if (time >= next_event_) return;
  next_event_ = time;
  around_->kernel.schedule(time, *this);
}

// Which slot is first cannot be foreseen, so a mask chooses it in place of a branch.
inline std::size_t Executor::first_due() const {
  std::size_t first = 0;
  sim::Time::rep earliest = due_.front().count();
  for (std::size_t slot = 1; slot < due_.size(); ++slot) {
    const sim::Time::rep later_by = due_[slot].count() - earliest;
    const sim::Time::rep if_earlier = later_by >> 63;
    first += (slot - first) & static_cast<std::size_t>(if_earlier);
    earliest += later_by & if_earlier;
  }
  return first;
}

// The runner-up is found before the step and not after it, so that the processor can work on both at once.
[[gnu::always_inline]] inline std::size_t Executor::step(std::size_t number) {
  Slot& slot = slots_[number];
  const Pause before = slot.pause;
  const Bytes spilled_before = slot.task->metrics().memory_spilled;
  around_->meter.scan(due_.size());
  due_[number] = sim::kNever;
  const std::size_t runner_up = first_due();

  slot.pause = slot.task->advance();
  const double seconds = slot.pause == Pause::for_time ? slot.task->seconds() * slot.pace : 0;
  slot.seconds_alone += seconds;
  const sim::Time due = sim::after(now_, seconds * slowdown_);
  const sim::Time runner_up_due = due_[runner_up];
  due_[number] = due;
  if (slot.pause == Pause::for_memory || any_waiting_ || watched_ || !memory_.store().evictions().empty()) {
    after_unusual_step(number, before, spilled_before);
  } else if (due > runner_up_due) {
    return runner_up;
  } else if (due < runner_up_due) {
    return number;
  }
  return first_due();
}

void Executor::wake(std::uint64_t /*token*/) {
  const sim::Kernel& kernel = around_->kernel;
  if (kernel.now() != next_event_) return;
  next_event_ = sim::kNever;
  const sim::Time horizon = busy_ == most_busy_ ? sim::kNever : std::max(kernel.now(), kernel.next_time());

  for (std::size_t slot = first_due(); !memory_.breach(); slot = step(slot)) {
    if (due_[slot] == sim::kNever) return;
    const Pause pause = slots_[slot].pause;
    const bool ended = pause == Pause::finished || pause == Pause::failed;
    if (due_[slot] > (ended ? kernel.now() : horizon)) return wake_at(due_[slot]);
    now_ = due_[slot];
    if (ended) return waits_for_node(slot) ? wake_at(now_) : report_end(slot);
  }
  if (now_ > kernel.now()) return wake_at(now_);
  die();
}

bool Executor::waits_for_node(std::size_t number) {
  Slot& slot = slots_[number];
  if (slot.work) return false;
  const TaskMetrics& metrics = slot.task->metrics();
  slot.work =
      slot.set->demand->work_of({slot.seconds_alone, slot.set->work->bytes_read(static_cast<std::size_t>(slot.index)),
                                 metrics.shuffle_written, metrics.disk_spilled});
  const sim::Time wait = sim::after(now_, node_->drain(now_, *slot.work)) - now_;
  if (wait <= kRoundingOfClock) return false;
  for (sim::Time& due : due_) {
    if (due != sim::kNever) due += wait;
  }
  for (Slot& each : slots_) each.node_wait += wait;
  now_ += wait;
  return true;
}

void Executor::report_end(std::size_t slot) {
  const bool failed = slots_[slot].pause == Pause::failed;
  const TaskEnd end = end_task(slot, failed ? std::optional{incident_of(slots_[slot].task->failure())} : std::nullopt);
  wake_waiting_tasks();
  listener_->task_ended(*this, end);
  wake_at(due_[first_due()]);
}

void Executor::after_unusual_step(std::size_t number, Pause before, Bytes spilled_before) {
  Slot& slot = slots_[number];
  if (slot.pause == Pause::for_memory) {
    due_[number] = sim::kNever;
    if (before != Pause::for_memory) slot.waiting_since = now_;
  }
  if (any_waiting_) wake_waiting_tasks();
  if (slot.pause == Pause::for_memory && due_[number] == sim::kNever) {
    signals_seen_ = memory_.signals();
    any_waiting_ = true;
  }
  if (watched_) record_step(number, before, spilled_before);
  if (!memory_.store().evictions().empty()) collect_evictions(number);
}

// As in Spark there is no queue: every waiting task tries again.
void Executor::wake_waiting_tasks() {
  if (std::exchange(signals_seen_, memory_.signals()) == memory_.signals()) return;
  any_waiting_ = false;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].task && slots_[slot].pause == Pause::for_memory) due_[slot] = now_;
  }
}

void Executor::collect_evictions(std::size_t slot) {
  for (const Block& block : std::exchange(memory_.store().evictions(), {})) {
    if (const auto cache = block.id.cache())
      around_->evicted[*cache] = checked_sum(around_->evicted[*cache], block.size);
    if (!watched_) continue;
    around_->recorder->mark({Timeline::MarkKind::eviction, sim::to_seconds(now_), 0, block.size,
                             slots_[slot].set->stage, static_cast<int>(slot)});
  }
}

void Executor::record_step(std::size_t number, Pause before, Bytes spilled_before) {
  const Slot& slot = slots_[number];
  const auto mark = [&](Timeline::MarkKind kind, sim::Time from, Bytes bytes) {
    around_->recorder->mark(
        {kind, sim::to_seconds(from), sim::to_seconds(now_ - from), bytes, slot.set->stage, static_cast<int>(number)});
  };
  const Bytes spilled = slot.task->metrics().memory_spilled - spilled_before;
  if (spilled > 0_B) mark(Timeline::MarkKind::spill, now_, spilled);
  if (before == Pause::for_memory && slot.pause != before) mark(Timeline::MarkKind::wait, slot.waiting_since, 0_B);
  if (slot.pause == Pause::failed || memory_.breach()) mark(Timeline::MarkKind::failure, now_, 0_B);
  around_->recorder->sample(sim::to_seconds(now_), memory_);
}

TaskEnd Executor::end_task(std::size_t number, const std::optional<Incident>& incident) {
  Slot& slot = slots_[number];
  slot.task->close();
  const TaskEnd end{slot.set,
                    slot.index,
                    sim::to_seconds(now_ - slot.started),
                    slot.task->metrics(),
                    slot.task->output(),
                    incident,
                    slot.warm_up_seconds,
                    sim::to_seconds(slot.node_wait),
                    slot.work.value_or(NodeWork{})};
  slot.task.reset();
  node_->task_left(slot.launched);
  due_[number] = sim::kNever;
  --busy_;
  share_cores(-slot.set->demand->share_of_cores());
  if (watched_) around_->recorder->sample(sim::to_seconds(now_), memory_);
  if (around_->recorder != nullptr) {
    around_->recorder->span({slot.set->stage, slot.index, id(), static_cast<int>(number), sim::to_seconds(slot.started),
                             sim::to_seconds(now_), end.metrics.memory_spilled, incident.has_value()});
  }
  return end;
}

void Executor::die() {
  if (!alive()) return;
  const Incident incident = incident_of(*memory_.breach());
  std::vector<TaskEnd> ends;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].task) ends.push_back(end_task(slot, incident));
  }
  shut_down();
  listener_->executor_lost(*this, incident, ends);
}

}  // namespace spillway
