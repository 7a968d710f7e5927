#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "model/memory/measured.h"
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
  MemoryConsumer(Task& task, std::string_view name, SpillFormat format = {}, std::optional<MemoryMode> mode = {});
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
  Task::Wait fail_to_acquire(Bytes needed);
  /// Notes how near a consumer that cannot spill came to the task's share of the pool.
  /// Tasks that started later may have lowered the cap under what this one already has.
  void note_unspillable(Bytes needed) { note_need(needed, std::max(pool_.task_cap(), needed)); }

  [[nodiscard]] std::int64_t spill_files() const { return files_; }
  /// Waits for the time that writing so many records takes.
  Task::Wait write_spill(std::int64_t records) {
    return task_.sleep(seconds_for(records) * measured::kSpillWriteShare);
  }
  /// Adds a file to the task's metrics, where it stays until the task ends. `memory` is what Spark reports as freed.
  void add_spill_file(Bytes memory, std::int64_t records);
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
  bool try_acquire(Bytes wanted);
  /// Fails the task for a page beyond the last entry of its page table. `held` is what those before it take.
  Task::Wait fail_for_page_table(Bytes held, Bytes page);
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
  sim::Routine cover_shortfall(Bytes wanted, Bytes& granted);
  /// Keeps a reading of what the task needs against what it can get, if that is the trial's worst.
  Gauge note_need(Bytes needed, Bytes limit);
  void hold_readers();

  std::string_view name_;
  UnifiedPool& pool_;
  TaskShare& share_;
  Bytes used_;
  std::int64_t files_ = 0;
  std::int64_t readers_ = 0;
  double unread_seconds_ = 0;
};

}  // namespace spillway
