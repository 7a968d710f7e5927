#include "model/memory/executor_memory.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "model/memory/byte_math.h"
#include "model/memory/measured.h"

namespace spillway {
namespace {

/// G1 aims at 2,048 regions, each a power of two from 1 to 32 MiB.
Bytes g1_region(Bytes heap) {
  const auto wanted = static_cast<std::uint64_t>(std::clamp(heap / 2048, 1_MiB, 32_MiB).count());
  return Bytes{static_cast<std::int64_t>(std::bit_ceil(wanted))};
}

bool grows_on_demand(const Layout& layout) {
  return layout.collector == Collector::g1 && layout.initial_heap < layout.heap;
}

/// Whether a reading would be the trial's worst, or pass its limit. Most are neither, and are not put together.
bool matters(Bytes bytes, std::optional<Bytes> limit, const Gauge& worst) {
  return Gauge::load_of(bytes, limit) > worst.load() || (limit && bytes > *limit);
}

}  // namespace

ExecutorMemory::ExecutorMemory(const Layout& sizes, const LedgerCorrection& correction, NodeDisk& disk,
                               Gauges& readings)
    : layout{sizes},
      worst{readings},
      store{{sizes.unified, sizes.storage_region}, {sizes.off_heap, sizes.off_heap_storage_region}},
      correction_{correction},
      disk_{disk} {
  churn(measured::kExecutorHeap);
}

void ExecutorMemory::add(Use use, Bytes bytes) {
  Bytes& total = use >= Use::spill_files ? files_ : use >= Use::heap ? native_ : untracked_heap_;
  total = checked_sum(total, bytes);
  held_.add(use, bytes);
}

void ExecutorMemory::churn(Bytes bytes) {
  const Bytes heap = layout.heap;
  Bytes reach = heap - std::min(share_of(heap, measured::kUntouchedHeapShare), measured::kMostUntouchedHeap);
  if (grows_on_demand(layout)) {
    reach =
        std::min(reach, std::max({measured::kLeastGrownHeap, heap - measured::kMostUngrownHeap, layout.initial_heap}));
  }
  const Bytes touched = std::max(correction_.resident_heap, layout.pre_touch ? layout.initial_heap : 0_B);
  resident_heap_ = std::max(std::min(reach, resident_heap_ + bytes), std::min(heap, touched));
}

Bytes ExecutorMemory::array_footprint(Bytes length) const {
  constexpr Bytes kHeader = 16_B;
  const Bytes size = length + kHeader;
  const Bytes region = g1_region(layout.heap);
  if (layout.collector != Collector::g1 || size < region / 2) return size;
  return region * ((size + region - 1_B) / region);
}

void ExecutorMemory::read_heap(std::size_t stage) {
  const Bytes reserve = share_of(layout.usable_heap, measured::kCollectorReserve);
  if (!matters(live_heap() + measured::kExecutorHeap + reserve, layout.usable_heap, worst.heap)) return;
  const UnifiedPool& pool = store.pool(MemoryMode::on_heap);
  const Bytes readers = corrected(held_[Use::spill_buffers]);
  const Bytes others = corrected(untracked_heap_ + store.padding()) - readers + measured::kExecutorHeap;
  Gauge gauge{{{Use::spark, measured::kExecutorHeap},
               {Use::collector, reserve},
               {Use::execution, pool.execution_used()},
               {Use::storage, pool.storage_used()},
               {Use::large_arrays, corrected(store.padding())}},
              layout.usable_heap,
              share_of(others, measured::kUntrackedError) + share_of(readers, measured::kSpillReaderError),
              stage};
  for (auto use = static_cast<std::size_t>(Use::user_state); use < static_cast<std::size_t>(Use::heap); ++use) {
    gauge.parts.add(Use{use}, corrected(held_[Use{use}]));
  }
  record(FailureKind::heap_oom, gauge, worst.heap);
}

void ExecutorMemory::read_container(std::size_t stage) {
  if (held_[Use::python] > worst.python.bytes()) worst.python = {{{Use::python, held_[Use::python]}}, {}, {}, stage};
  const auto resident = [&](Bytes by_garbage, double over_live) {
    return std::min(layout.heap, std::max(by_garbage, share_of(heap_mark_ + measured::kExecutorHeap, over_live)));
  };
  const Bytes heap = resident(resident_heap_, measured::kLeastHeapOverLive);
  const Bytes jvm = measured::jvm_native(heap);
  // That an executor lived past its limit on YARN says nothing for a pod, whose limit the kernel enforces.
  const Bytes leeway = layout.container_enforced && layout.container_polled ? correction_.tolerated : 0_B;
  const auto limit = layout.container_enforced ? std::optional{layout.granted + leeway} : std::nullopt;
  const Bytes total = heap + jvm + correction_.extra_native + outside_heap() - resident_heap_;
  if (!matters(total, limit, worst.container)) return;

  Gauge gauge{layout.files_in_container ? files() : Usage{}, limit, {}, stage};
  // What a run was seen with, or a heap that starts whole, leaves little to chance.
  const bool settled = !grows_on_demand(layout) || correction_.resident_heap >= resident_heap_;
  const Bytes more_garbage = settled ? 0_B : measured::kMostGrownHeap - measured::kLeastGrownHeap;
  gauge.error = share_of(gauge.bytes(), measured::kUntrackedError) +
                share_of(jvm + native_, measured::kUntrackedError) +
                resident(resident_heap_ + more_garbage, measured::kMostHeapOverLive) - heap;
  gauge.error -= std::min(gauge.error, correction_.tolerated - leeway);
  gauge.parts.add(Use::heap, heap);
  gauge.parts.add(Use::jvm_native, jvm + correction_.extra_native);
  gauge.parts.add(Use::off_heap, store.pool(MemoryMode::off_heap).used());
  for (const Use use : {Use::direct_buffers, Use::python, Use::rocksdb, Use::user_native})
    gauge.parts.add(use, held_[use]);
  record(FailureKind::container_killed, gauge, worst.container);
}

Usage ExecutorMemory::files() const {
  return {{Use::spill_files, held_[Use::spill_files]},
          {Use::shuffle_files, held_[Use::shuffle_files]},
          {Use::cached_files, store.disk_used()}};
}

void ExecutorMemory::record(FailureKind kind, const Gauge& reading, Gauge& highest) {
  highest.keep_worst(reading);
  if (reading.over() && !breach) breach = std::make_shared<Incident>(Incident{kind, reading});
}

void ExecutorMemory::read_gauges(std::size_t stage) {
  const bool heap_grew = live_heap() > heap_mark_;
  if (heap_grew) {
    heap_mark_ = live_heap();
    read_heap(stage);
  }
  if (heap_grew || outside_heap() > container_mark_) {
    container_mark_ = std::max(container_mark_, outside_heap());
    read_container(stage);
  }
  const Bytes disk_growth = on_disk() - std::exchange(disk_mark_, on_disk());
  if (disk_growth == 0_B) return;
  disk_.used = checked_sum(disk_.used, disk_growth);
  const auto left = disk_.size ? std::optional{std::max(0_B, *disk_.size - (disk_.used - on_disk()))} : std::nullopt;
  if (disk_growth < 0_B || layout.files_in_container || !matters(on_disk(), left, worst.disk)) return;
  record(FailureKind::disk_full, {files(), left, share_of(on_disk(), measured::kUntrackedError), stage}, worst.disk);
}

}  // namespace spillway
