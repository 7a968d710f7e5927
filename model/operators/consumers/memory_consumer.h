#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "model/memory/measured.h"
#include "model/operators/constants.h"
#include "model/operators/task/task.h"
#include "sim/routine.h"

namespace spillway {

/// A record in a consumer's spill files.
struct SpillFormat {
  double raw_record = 0;
  double disk_record = 0;  ///< bytes after compression
  double slower = 1;       ///< than a row to write and read back, where no log has shown what spilling costs
};

/// Something in a task that holds execution memory, and the files that it has spilled. Mirrors MemoryConsumer, and how
/// TaskMemoryManager serves it. What it does not release stays with the task.
class MemoryConsumer {
 public:
  /// Without a `mode` it takes pages.
  MemoryConsumer(Task& task, std::string_view name, SpillFormat format = {}, std::optional<MemoryMode> mode = {})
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

  MemoryConsumer(const MemoryConsumer&) = delete;
  MemoryConsumer& operator=(const MemoryConsumer&) = delete;
  virtual ~MemoryConsumer() { std::erase(task_.consumers_, this); }

  [[nodiscard]] Bytes used() const { return used_; }

  struct Acquisition {
    bool await_ready() { return (granted = consumer.ask(wanted)) == wanted; }
    void await_suspend(sim::Routine::Handle caller) {
      shortfall = consumer.cover_shortfall(wanted, granted);
      shortfall.await_suspend(caller);
    }
    Bytes await_resume() const {
      consumer.used_ += granted;
      consumer.task_.observe();
      return granted;
    }

    MemoryConsumer& consumer;
    Bytes wanted;
    Bytes granted;
    sim::Routine shortfall;
  };
  /// Awaiting it gives what the pool grants, after any waiting and any spills within the task. It may be short.
  Acquisition acquire(Bytes wanted) { return {*this, wanted, wanted, {}}; }
  void release(Bytes bytes) {
    if (bytes == 0_B) return;
    used_ -= bytes;
    pool_.release_execution(share_, bytes);
  }

  /// Fails the task as with SparkOutOfMemoryError. `needed` is what the consumer would have had to hold in all.
  Task::Wait fail_to_acquire(Bytes needed) {
    const Bytes by_task = needed + share_.held - used_;
    // A task that is under its cap is refused because other tasks hold the rest.
    const Bytes limit = by_task > pool_.task_cap() ? pool_.task_cap() : share_.held;
    return task_.fail(FailureKind::execution_oom, note_need(by_task, limit), name_);
  }

  /// Notes how near a consumer that cannot spill came to the task's share of the pool.
  /// Tasks that started later may have lowered the cap under what this one already has.
  void note_unspillable(Bytes needed) { note_need(needed, std::max(pool_.task_cap(), needed)); }

  [[nodiscard]] std::int64_t spill_files() const { return files_; }
  /// Waits for the time that writing so many records takes.
  Task::Wait write_spill(std::int64_t records) {
    return task_.sleep(seconds_for(records) * measured::kSpillWriteShare);
  }

  /// Adds a file to the task's metrics, where it stays until the task ends. `memory` is what Spark reports as freed.
  void add_spill_file(Bytes memory, std::int64_t records) {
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

  /// Waits for the time that reading back takes, of the files that are not yet read.
  Task::Wait read_spills() { return task_.sleep(std::exchange(unread_seconds_, 0) * (1 - measured::kSpillWriteShare)); }
  /// Holds the buffers of an UnsafeSorterSpillReader for each file. All are open at once and outside the pool, so many
  /// small spills can exhaust the heap while the pool is empty.
  Task::Wait merge_spills() {
    hold_readers();
    return read_spills();
  }
  void close_spills() {
    files_ = 0;
    hold_readers();
  }

 protected:
  /// What it would cost to free memory for a short request by `trigger`. Absent when it would free nothing. The task
  /// spends the time of writing, and then calls `spill`.
  [[nodiscard]] virtual std::optional<double> spill_seconds(const MemoryConsumer& /*trigger*/, Bytes /*wanted*/) const {
    return std::nullopt;
  }
  virtual void spill(Bytes /*wanted*/) {}
  /// Called when a request that may have made it spill is over.
  virtual void after_spill() {}

  /// How much more it gets whenever it asks, at no cost to another task or consumer. It may take that before its rows
  /// come, which saves most of the steps of a large stage.
  [[nodiscard]] Bytes sure_of() const { return task_.consumers_.size() == 1 ? task_.sure_share_ - share_.held : 0_B; }

  /// Takes all of `wanted` or nothing, without waiting or making anything spill.
  bool try_acquire(Bytes wanted) {
    const Bytes granted = pool_.acquire_execution(share_, wanted).value_or(0_B);
    used_ += granted;
    if (granted < wanted) release(granted);
    return granted == wanted;
  }

  /// Fails the task for a page beyond the last entry of its page table. `held` is what those before it take.
  Task::Wait fail_for_page_table(Bytes held, Bytes page) {
    return task_.fail(FailureKind::execution_oom, {{{Use::execution, held + page}}, held},
                      "table of 8,192 pages of spark.buffer.pageSize");
  }

  [[nodiscard]] double seconds_for(std::int64_t records) const {
    return static_cast<double>(records) * record_seconds_;
  }

  Task& task_;
  double disk_record_;
  double record_seconds_;  ///< to write it and read it back

 private:
  static constexpr Bytes kMustWait{-1};  ///< in place of a grant

  Bytes ask(Bytes wanted) {
    return pool_.take_whole(share_, wanted) ? wanted : pool_.acquire_execution(share_, wanted).value_or(kMustWait);
  }

  /// Mirrors TaskMemoryManager.acquireExecutionMemory after the pool's first answer. The smallest other consumer that
  /// holds enough spills first, else the largest, and the requester last. Sizes are those at the start of the request.
  sim::Routine cover_shortfall(Bytes wanted, Bytes& granted) {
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

  /// Keeps a reading of what the task needs against what it can get, if that is the trial's worst.
  Gauge note_need(Bytes needed, Bytes limit) {
    const Gauge gauge{{{Use::execution, needed}}, limit, share_of(needed, measured::kPoolNeedError), task_.stage};
    task_.executor.worst.execution.keep_worst(gauge);
    return gauge;
  }

  void hold_readers() {
    const std::int64_t more = files_ - std::exchange(readers_, files_);
    if (more == 0) return;
    const ConsumerConf& conf = task_.program->conf->consumers;
    const Bytes read_ahead = conf.spill_read_ahead ? task_.executor.array_footprint(conf.spill_reader_buffer) * 2 : 0_B;
    task_.hold(Use::spill_buffers, (task_.executor.array_footprint(1_MiB) + read_ahead) * more);
    task_.hold(Use::direct_buffers, conf.spill_reader_buffer * more);
  }

  std::string_view name_;
  UnifiedPool& pool_;
  TaskShare& share_;
  Bytes used_;
  std::int64_t files_ = 0;
  std::int64_t readers_ = 0;
  double unread_seconds_ = 0;
};

}  // namespace spillway
