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

}  // namespace

ExecutorMemory::ExecutorMemory(const Layout& layout, LedgerCorrection correction, NodeDisk& disk, Gauges& worst)
    : layout_{&layout},
      correction_{correction},
      disk_{&disk},
      worst_{&worst},
      store_{{layout.unified, layout.storage_region}, {layout.off_heap, layout.off_heap_storage_region}} {
  churn(measured::kExecutorHeap);
}

void ExecutorMemory::add(Use use, Bytes bytes) {
  const Bytes before = held_[use];
  held_[use] = checked_sum(before, bytes);
  if (use >= Use::spill_files) {
    files_ += held_[use] - before;
  } else if (use >= Use::heap) {
    native_ += held_[use] - before;
  } else {
    untracked_heap_ += held_[use] - before;
  }
}

void ExecutorMemory::churn(Bytes bytes) {
  const Bytes heap = layout_->heap;
  Bytes reach = heap - std::min(share_of(heap, measured::kUntouchedHeapShare), measured::kMostUntouchedHeap);
  if (grows_on_demand(*layout_)) {
    reach = std::min(reach,
                     std::max({measured::kLeastGrownHeap, heap - measured::kMostUngrownHeap, layout_->initial_heap}));
  }
  const Bytes touched = std::max(correction_.resident_heap, layout_->pre_touch ? layout_->initial_heap : 0_B);
  resident_heap_ = std::max(std::min(reach, resident_heap_ + bytes), std::min(heap, touched));
}

void ExecutorMemory::size_python_worker(int slot, Bytes resident) {
  if (python_workers_.empty()) {
    python_workers_.resize(static_cast<std::size_t>(layout_->slots));
    add(Use::python, measured::kPythonDaemon);
  }
  Bytes& worker = python_workers_[static_cast<std::size_t>(slot)];
  const Bytes size = resident == 0_B ? 0_B : std::max(worker, resident);
  if (size == worker) return;
  add(Use::python, size - worker);
  worker = size;
  const auto workers = std::ranges::count_if(python_workers_, [](Bytes each) { return each > 0_B; });
  worst_->python_workers = std::max(worst_->python_workers, static_cast<int>(workers));
}

void ExecutorMemory::pin_broadcast(std::size_t broadcast, Bytes size) {
  if (broadcast_users_[broadcast]++ == 0) add(Use::broadcast, size);
}

void ExecutorMemory::unpin_broadcast(std::size_t broadcast, Bytes size) {
  if (--broadcast_users_[broadcast] == 0) add(Use::broadcast, 0_B - size);
}

void ExecutorMemory::size_state_store(const std::string& name, Use use, Bytes size, Bytes limit) {
  Bytes& held = state_stores_[{use, name}];
  const Bytes growth = std::min(size - held, limit - held_[use]);
  held += growth;
  add(use, growth);
}

double ExecutorMemory::heap_occupancy() const {
  return (live_heap() + measured::kExecutorHeap).real() / layout_->usable_heap.real();
}

Bytes ExecutorMemory::array_footprint(Bytes length) const {
  constexpr Bytes kHeader = 16_B;
  const Bytes size = length + kHeader;
  const Bytes region = g1_region(layout_->heap);
  if (layout_->collector != Collector::g1 || size < region / 2) return size;
  return region * ((size + region - 1_B) / region);
}

void ExecutorMemory::shut_down() {
  alive_ = false;
  disk_->used -= std::exchange(disk_mark_, 0_B);
}

Gauge ExecutorMemory::heap_gauge() const {
  Gauge gauge;
  gauge.parts[Use::spark] = measured::kExecutorHeap;
  gauge.parts[Use::collector] = share_of(layout_->usable_heap, measured::kCollectorReserve);
  gauge.parts[Use::execution] = store_.pool(MemoryMode::on_heap).execution_used();
  gauge.parts[Use::storage] = store_.pool(MemoryMode::on_heap).storage_used();
  for (auto use = static_cast<std::size_t>(Use::user_state); use < static_cast<std::size_t>(Use::heap); ++use) {
    gauge.parts[Use{use}] = corrected(held_[Use{use}]);
  }
  gauge.parts[Use::large_arrays] += corrected(store_.padding());
  gauge.limit = layout_->usable_heap;
  const Bytes readers = gauge.parts[Use::spill_buffers];
  const Bytes others = corrected(untracked_heap_ + store_.padding()) - readers + measured::kExecutorHeap;
  gauge.error = share_of(others, measured::kUntrackedError) + share_of(readers, measured::kSpillReaderError);
  return gauge;
}

Gauge ExecutorMemory::container_gauge() const {
  Gauge gauge = layout_->files_in_container ? disk_gauge() : Gauge{};
  const Bytes live = heap_mark_ + measured::kExecutorHeap;
  const auto resident = [&](Bytes by_garbage, double over_live) {
    return std::min(layout_->heap, std::max(by_garbage, share_of(live, over_live)));
  };
  const Bytes heap = resident(resident_heap_, measured::kLeastHeapOverLive);
  // What a run was seen with, or a heap that starts whole, leaves little to chance.
  const bool settled = !grows_on_demand(*layout_) || correction_.resident_heap >= resident_heap_;
  const Bytes more_garbage = settled ? 0_B : measured::kMostGrownHeap - measured::kLeastGrownHeap;
  gauge.error += resident(resident_heap_ + more_garbage, measured::kMostHeapOverLive) - heap;
  const Bytes jvm = measured::kJvmNative + share_of(heap, measured::kJvmNativePerHeapByte);
  gauge.parts[Use::heap] = heap;
  gauge.parts[Use::jvm_native] = jvm + correction_.extra_native;
  gauge.parts[Use::off_heap] = store_.pool(MemoryMode::off_heap).used();
  for (const Use use : {Use::direct_buffers, Use::python, Use::rocksdb, Use::user_native})
    gauge.parts[use] = held_[use];
  if (layout_->container_enforced) gauge.limit = layout_->granted;
  gauge.error += share_of(jvm + native_, measured::kUntrackedError);
  // That an executor lived past its limit on YARN says nothing for a pod, whose limit the kernel enforces.
  if (gauge.limit && layout_->container_polled) {
    *gauge.limit += correction_.tolerated;
  } else {
    gauge.error -= std::min(gauge.error, correction_.tolerated);
  }
  return gauge;
}

Gauge ExecutorMemory::disk_gauge() const {
  Gauge gauge;
  gauge.parts[Use::spill_files] = held_[Use::spill_files];
  gauge.parts[Use::shuffle_files] = held_[Use::shuffle_files];
  gauge.parts[Use::cached_files] = store_.disk_used();
  if (disk_->size) gauge.limit = std::max(0_B, *disk_->size - (disk_->used - on_disk()));
  gauge.error = share_of(on_disk(), measured::kUntrackedError);
  return gauge;
}

void ExecutorMemory::record(Limit limit, Gauge reading, std::size_t stage, Gauge& worst) {
  reading.stage = stage;
  worst.keep_worst(reading);
  if (reading.over() && !breach_) breach_ = Breach{limit, reading};
}

void ExecutorMemory::read_gauges(std::size_t stage) {
  const bool heap_grew = live_heap() > heap_mark_;
  if (heap_grew) {
    heap_mark_ = live_heap();
    record(Limit::heap, heap_gauge(), stage, worst_->heap);
  }
  if (heap_grew || outside_heap() > container_mark_) {
    container_mark_ = std::max(container_mark_, outside_heap());
    record(Limit::container, container_gauge(), stage, worst_->container);
    Gauge python;
    python.parts[Use::python] = held_[Use::python];
    python.stage = stage;
    worst_->python.keep_worst(python);
  }
  const Bytes disk_growth = on_disk() - std::exchange(disk_mark_, on_disk());
  disk_->used = checked_sum(disk_->used, disk_growth);
  if (disk_growth > 0_B && !layout_->files_in_container) record(Limit::disk, disk_gauge(), stage, worst_->disk);
}

}  // namespace spillway
