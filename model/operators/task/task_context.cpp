#include "model/operators/task/task_context.h"

#include <algorithm>

#include "model/memory/byte_math.h"
#include "model/memory/measured.h"

namespace spillway {
namespace {

/// In place of a grant: the task must wait, and ask again.
constexpr Bytes kMustWait{-1};

/// Most of 1/N of the pool. Pages that are taken early make peaks coincide, as among many tasks they do anyway, and
/// they would keep a cache's blocks out. So a small stage, or a job with a cache, is sure of nothing.
Bytes sure_share(const StageWork& work, const TaskHost& host) {
  constexpr std::size_t kManyTasks = 1000;
  constexpr double kOfFairShare = 0.9;
  if (work.tasks().count() < kManyTasks || !host.datasets->caches.empty()) return 0_B;
  const Layout& layout = host.memory->layout();
  const Bytes stored = host.memory->store().pool(host.memory->page_mode()).storage_used();
  return share_of(std::max(layout.task_max - (stored / layout.slots), 0_B), kOfFairShare);
}

}  // namespace

TaskContext::TaskContext(const StageWork& work, const TaskHost& host, WorkMeter& meter)
    : host_{host},
      meter_{&meter},
      conf_{work.program().conf},
      stage_{work.program().index},
      fitted_spill_seconds_per_gib_{work.program().stage->time ? work.program().stage->time->spill_seconds_per_gib
                                                               : std::nullopt},
      sure_share_{sure_share(work, host)},
      memory_{host.memory->store()} {}

TaskContext::Wait TaskContext::wait_for_memory() {
  pause_ = Pause::for_memory;
  return Wait{};
}

TaskContext::Wait TaskContext::fail(TaskFailure failure) {
  failure.reading.stage = stage_;
  failure_ = std::make_unique<TaskFailure>(failure);
  pause_ = Pause::failed;
  return Wait{};
}

Gauge TaskContext::share_gauge(const MemoryConsumer& consumer, Bytes needed) const {
  constexpr double kSizeError = 0.02;  // rows, widths and pages are known; only the rows of each task vary
  const UnifiedPool& pool = executor().store().pool(consumer.mode());
  Gauge gauge;
  gauge.parts[Use::execution] = needed;
  gauge.limit = pool.task_cap();
  gauge.error = share_of(needed, kSizeError);
  gauge.stage = stage_;
  return gauge;
}

void TaskContext::note_unspillable(const MemoryConsumer& consumer, Bytes needed) {
  Gauge gauge = share_gauge(consumer, needed);
  // Tasks that started later may have lowered the cap under what this one already has.
  gauge.limit = std::max(*gauge.limit, needed);
  executor().worst().execution.keep_worst(gauge);
}

TaskContext::Wait TaskContext::fail_to_acquire(const MemoryConsumer& consumer, Bytes needed) {
  Gauge gauge = share_gauge(consumer, needed + memory_.held(consumer.mode()) - consumer.used());
  if (!gauge.over()) gauge.limit = memory_.held(consumer.mode());  // under its cap, but other tasks hold the rest
  executor().worst().execution.keep_worst(gauge);
  return fail({TaskFailure::Kind::execution_oom, consumer.name(), gauge});
}

TaskContext::Wait TaskContext::fail_for_page_table(Bytes held, Bytes page) {
  TaskFailure failure{TaskFailure::Kind::execution_oom, "table of 8,192 pages of spark.buffer.pageSize"};
  failure.reading.parts[Use::execution] = held + page;
  failure.reading.limit = held;
  return fail(failure);
}

bool TaskContext::ask_pool(const MemoryConsumer& consumer, Bytes& bytes) {
  const Bytes wanted = bytes;
  bytes = memory_.request(consumer.mode(), wanted).value_or(kMustWait);
  return bytes == wanted;
}

// Mirrors TaskMemoryManager.acquireExecutionMemory after the pool's first answer.
sim::Routine TaskContext::cover_shortfall(MemoryConsumer& requester, Bytes wanted, Bytes& granted) {
  while (granted == kMustWait) {
    co_await wait_for_memory();
    granted = memory_.request(requester.mode(), wanted).value_or(kMustWait);
  }
  note_occupancy();
  meter_->scan(memory_.consumers().size());
  // Spark asks the others too, and drops each in turn.
  std::vector<MemoryConsumer*> able;
  for (MemoryConsumer* consumer : memory_.consumers()) {
    if (granted < wanted && consumer->spill_seconds(requester, wanted - granted)) able.push_back(consumer);
  }
  SpillOrder order{able, requester};
  while (granted < wanted) {
    const Bytes missing = wanted - granted;
    MemoryConsumer* victim = order.next(missing);
    if (victim == nullptr) break;
    meter_->spend();
    const auto seconds = victim->spill_seconds(requester, missing);
    if (!seconds) {
      order.drop(*victim);
      continue;
    }
    co_await write_spill(*seconds);
    victim->spill(missing);

    std::optional<Bytes> more = memory_.request(requester.mode(), missing);
    while (!more) {
      co_await wait_for_memory();
      more = memory_.request(requester.mode(), missing);
    }
    granted += *more;
  }
  for (MemoryConsumer* consumer : able) consumer->after_spill();
}

void TaskContext::hold(Use use, Bytes bytes) {
  held_[use] += bytes;
  executor().add(use, bytes);
  if (bytes > 0_B) observe();
}

void TaskContext::report_spill(const MemoryConsumer& consumer, Bytes memory, Bytes disk) {
  if (metrics_.spiller.empty()) {
    metrics_.spiller = consumer.name();
    metrics_.protected_at_spill = executor().store().pool(consumer.mode()).protected_storage();
  }
  metrics_.memory_spilled = checked_sum(metrics_.memory_spilled, memory);
  metrics_.disk_spilled = checked_sum(metrics_.disk_spilled, disk);
  hold(Use::spill_files, disk);
}

SpillFormat TaskContext::spill_format(double raw_record, double disk_record) const {
  const double gib = raw_record / (1_GiB).real();
  if (fitted_spill_seconds_per_gib_) return {disk_record, gib * *fitted_spill_seconds_per_gib_};
  return {disk_record, measured::kSpillSecondsPerRecord + (gib * measured::kSpillSecondsPerGib)};
}

TaskContext::Wait TaskContext::write_spill(double seconds) { return sleep(seconds * measured::kSpillWriteShare); }

TaskContext::Wait TaskContext::read_spill(double seconds) { return sleep(seconds * (1 - measured::kSpillWriteShare)); }

void TaskContext::note_occupancy() {
  metrics_.heap_occupancy = std::max(metrics_.heap_occupancy, executor().heap_occupancy());
}

void TaskContext::release_everything() {
  memory_.release_all();
  for (std::size_t use = 0; use < kUseNames.size(); ++use) {
    if (held_[Use{use}] != 0_B) drop(Use{use}, held_[Use{use}]);
  }
}

}  // namespace spillway
