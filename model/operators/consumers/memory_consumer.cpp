#include "model/operators/consumers/memory_consumer.h"

#include <map>

#include "model/operators/constants.h"

namespace spillway {

MemoryConsumer::MemoryConsumer(Task& task, std::string_view name, SpillFormat format, std::optional<MemoryMode> mode)
    : task_{task},
      disk_record_{format.disk_record},
      name_{name},
      pool_{task.executor.store.pool(mode.value_or(task.executor.page_mode()))},
      share_{task.shares_[static_cast<std::size_t>(mode.value_or(task.executor.page_mode()))]} {
  task.consumers_.push_back(this);
  const double gib = format.raw_record / (1_GiB).real();
  const std::optional<TaskTime>& time = task.program->stage->time;
  record_seconds_ = time && time->spill_seconds_per_gib
                        ? gib * *time->spill_seconds_per_gib
                        : format.slower * (measured::kSpillSecondsPerRecord + (gib * measured::kSpillSecondsPerGib));
}

bool MemoryConsumer::try_acquire(Bytes wanted) {
  const Bytes granted = pool_.acquire_execution(share_, wanted).value_or(0_B);
  used_ += granted;
  if (granted < wanted) release(granted);
  return granted == wanted;
}

// Mirrors TaskMemoryManager.acquireExecutionMemory after the pool's first answer. The smallest other consumer that
// holds enough spills first, else the largest, and the requester last. Sizes are those at the start of the request.
sim::Routine MemoryConsumer::cover_shortfall(Bytes wanted, Bytes& granted) {
  for (; granted == kMustWait; granted = ask(wanted)) co_await task_.pause(Pause::for_memory);
  task_.note_live_heap();
  task_.meter.scan(task_.consumers_.size());
  std::multimap<Bytes, MemoryConsumer*> by_size;
  for (MemoryConsumer* other : task_.consumers_) {
    if (granted < wanted && other->used_ > 0_B && &other->pool_ == &pool_ &&
        other->spill_seconds(*this, wanted - granted))
      by_size.emplace(other == this ? 0_B : other->used_, other);
  }
  while (granted < wanted && !by_size.empty()) {
    const Bytes missing = wanted - granted;
    auto victim = by_size.lower_bound(missing);
    if (victim == by_size.end()) --victim;
    task_.meter.spend();
    const auto seconds = victim->second->spill_seconds(*this, missing);
    if (!seconds) {
      by_size.erase(victim);
      continue;
    }
    co_await task_.sleep(*seconds * measured::kSpillWriteShare);
    victim->second->spill(missing);

    Bytes more = ask(missing);
    for (; more == kMustWait; more = ask(missing)) co_await task_.pause(Pause::for_memory);
    granted += more;
  }
  for (MemoryConsumer* consumer : task_.consumers_) consumer->after_spill();
}

Gauge MemoryConsumer::note_need(Bytes needed, Bytes limit) {
  const Gauge gauge{{{Use::execution, needed}}, limit, share_of(needed, measured::kPoolNeedError), task_.stage};
  task_.executor.worst.execution.keep_worst(gauge);
  return gauge;
}

Task::Wait MemoryConsumer::fail_to_acquire(Bytes needed) {
  const Bytes by_task = needed + share_.held - used_;
  // A task that is under its cap is refused because other tasks hold the rest.
  const Bytes limit = by_task > pool_.task_cap() ? pool_.task_cap() : share_.held;
  return task_.fail(FailureKind::execution_oom, note_need(by_task, limit), name_);
}

Task::Wait MemoryConsumer::fail_for_page_table(Bytes held, Bytes page) {
  return task_.fail(FailureKind::execution_oom, {{{Use::execution, held + page}}, held},
                    "table of 8,192 pages of spark.buffer.pageSize");
}

void MemoryConsumer::add_spill_file(Bytes memory, std::int64_t records) {
  TaskMetrics& metrics = task_.metrics;
  if (metrics.spiller.empty()) {
    metrics.spiller = name_;
    metrics.protected_at_spill = pool_.protected_storage();
  }
  const Bytes file = size_of(records, disk_record_);
  metrics.memory_spilled = checked_sum(metrics.memory_spilled, memory);
  metrics.disk_spilled = checked_sum(metrics.disk_spilled, file);
  task_.hold(Use::spill_files, file);
  unread_seconds_ += seconds_for(records);
  ++files_;
}

void MemoryConsumer::hold_readers() {
  const std::int64_t more = files_ - std::exchange(readers_, files_);
  if (more == 0) return;
  const ConsumerConf& conf = task_.program->conf->consumers;
  const Bytes read_ahead = conf.spill_read_ahead ? task_.executor.array_footprint(conf.spill_reader_buffer) * 2 : 0_B;
  task_.hold(Use::spill_buffers, (task_.executor.array_footprint(1_MiB) + read_ahead) * more);
  task_.hold(Use::direct_buffers, conf.spill_reader_buffer * more);
}

}  // namespace spillway
