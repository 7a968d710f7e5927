#include "model/cluster/shared/timed_executor.h"

#include <algorithm>

namespace spillway {

void TimedExecutor::launch(TaskSet& set, std::int32_t index, int /*executors*/) {
  if (busy_++ == slots_.size()) slots_.emplace_back();
  const auto slot = std::ranges::find(slots_, false, &Slot::busy);
  const TaskTimes::Stage& stage = job_->times->stages[set.stage];
  double seconds = stage.tasks[static_cast<std::size_t>(index)].seconds;
  if (slot->set != &set) {
    seconds += stage.warm_up_seconds;
    const Workload& workload = *job_->plan->workload;
    wrote_shuffle_ = wrote_shuffle_ || std::holds_alternative<ShuffleWrite>(workload.stages[set.stage].write);
    wrote_cache_ = wrote_cache_ || std::ranges::count(workload.caches, set.stage, &Cache::producer) > 0;
  }
  seconds *= job_->pace;
  const sim::Time now = job_->kernel->now();
  *slot = {
      .set = &set, .index = index, .busy = true, .seconds = seconds, .launched = now, .due = sim::after(now, seconds)};
  node_->task_started(now);
  job_->kernel->schedule(slot->due, *this, static_cast<std::uint64_t>(slot - slots_.begin()));
}

void TimedExecutor::drain(Slot& slot) {
  // Loads are kept to seven digits, so a node that is exactly full may seem to be a little behind.
  constexpr double kRoundingOfLoads = 1e-3;
  const auto& load = job_->times->stages[slot.set->stage].tasks[static_cast<std::size_t>(slot.index)].node_load;
  const double wait = node_->drain(slot.due, {load[0] * slot.seconds, load[1] * slot.seconds, load[2] * slot.seconds});
  if (wait < kRoundingOfLoads) return;
  for (Slot& each : slots_) each.due = sim::after(each.due, wait);
}

void TimedExecutor::wake(std::uint64_t number) {
  Slot& slot = slots_[number];
  const sim::Time now = job_->kernel->now();
  if (slot.due == now && !std::exchange(slot.drained, true)) drain(slot);
  if (slot.due > now) return job_->kernel->schedule(slot.due, *this, number);
  slot.busy = false;
  --busy_;
  node_->task_left(slot.launched);
  job_->task_ended(*this, *slot.set, slot.index);
}

}  // namespace spillway
