#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/config/bytes.h"
#include "model/config/layout.h"
#include "model/memory/block_store.h"
#include "model/memory/gauge.h"
#include "model/memory/measured.h"

namespace spillway {

/// The local disk of a node, shared by its executors.
struct NodeDisk {
  std::optional<Bytes> size;
  Bytes used;
};

/// Corrections that a real run has shown to be needed.
struct LedgerCorrection {
  std::vector<double> untracked_heap_factors;  ///< by stage; may be empty where all are 1
  Bytes extra_native;
  Bytes resident_heap;
  Bytes tolerated;
  Bytes spark_storage;
};

/// Everything that one executor holds: its pools and blocks, and the ledgers of heap, container and disk around them.
class ExecutorMemory {
 public:
  ExecutorMemory(const Layout& sizes, const LedgerCorrection& correction, NodeDisk& disk, Gauges& readings)
      : layout{sizes},
        worst{readings},
        store{sizes.unified, sizes.storage_region, sizes.off_heap, sizes.off_heap_storage_region},
        correction_{correction},
        disk_{disk} {
    churn(measured::kExecutorHeap);
  }

  /// Where pages and pointer arrays go.
  [[nodiscard]] MemoryMode page_mode() const {
    return layout.off_heap > 0_B ? MemoryMode::off_heap : MemoryMode::on_heap;
  }

  /// Changes whenever a task that waits for memory should try again.
  [[nodiscard]] std::uint64_t signals() const {
    return store.pool(MemoryMode::on_heap).signals() + store.pool(MemoryMode::off_heap).signals();
  }

  /// Adds to what is held outside the pools, or with a negative amount takes from it.
  void add(Use use, Bytes bytes) {
    Bytes& total = use >= Use::spill_files ? files_ : use >= Use::heap ? native_ : untracked_heap_;
    total = checked_sum(total, bytes);
    held_.add(use, bytes);
  }

  /// Rows that pass through leave garbage. The heap that it touches stays resident.
  void churn(Bytes bytes) {
    const Bytes heap = layout.heap;
    Bytes reach = heap - std::min(share_of(heap, measured::kUntouchedHeapShare), measured::kMostUntouchedHeap);
    if (grows_on_demand()) {
      reach = std::min(reach,
                       std::max({measured::kLeastGrownHeap, heap - measured::kMostUngrownHeap, layout.initial_heap}));
    }
    const Bytes touched = std::max(correction_.resident_heap, layout.pre_touch ? layout.initial_heap : 0_B);
    resident_heap_ = std::max(std::min(reach, resident_heap_ + bytes), std::min(heap, touched));
  }

  /// Sets the size of something that belongs to no single task, and that stays until it is resized again.
  void resize(Use use, const std::string& name, Bytes size) {
    add(use, size - std::exchange(named_[{use, name}], size));
  }
  [[nodiscard]] Bytes held(Use use, const std::string& name) { return named_[{use, name}]; }
  [[nodiscard]] Bytes held(Use use) const { return held_[use]; }

  /// Reads the ledgers after something has grown, on behalf of `stage`.
  void observe(std::size_t stage) {
    if (!correction_.untracked_heap_factors.empty()) heap_factor_ = correction_.untracked_heap_factors[stage];
    if (live_heap() > heap_mark_ || outside_heap() > container_mark_ || on_disk() != disk_mark_) read_gauges(stage);
  }

  /// Without what Spark itself takes.
  [[nodiscard]] Bytes live_heap() const {
    return store.pool(MemoryMode::on_heap).used() + corrected(store.padding() + untracked_heap_);
  }

  /// The room that an array takes. G1 gives one of half a region or more whole regions.
  [[nodiscard]] Bytes array_footprint(Bytes length) const {
    constexpr Bytes kHeader = 16_B;
    const Bytes size = length + kHeader;
    // G1 aims at 2,048 regions, each a power of two from 1 to 32 MiB.
    const auto wanted = static_cast<std::uint64_t>(std::clamp(layout.heap / 2048, 1_MiB, 32_MiB).count());
    const Bytes region{static_cast<std::int64_t>(std::bit_ceil(wanted))};
    if (layout.collector != Collector::g1 || size < region / 2) return size;
    return region * ((size + region - 1_B) / region);
  }

  /// The executor is gone, and its blocks with it.
  void shut_down() {
    alive = false;
    disk_.used -= std::exchange(disk_mark_, 0_B);
  }

  const Layout& layout;
  Gauges& worst;  ///< of the whole trial
  BlockStore store;
  std::shared_ptr<const Incident> breach;  ///< the first limit that was passed, which the executor does not survive
  bool alive = true;
  int python_workers = 0;
  std::map<std::size_t, int> broadcast_users;  ///< the tasks that use each value that the store refused

 private:
  [[nodiscard]] Bytes outside_heap() const {
    return store.pool(MemoryMode::off_heap).used() + native_ + resident_heap_ +
           (layout.files_in_container ? on_disk() : 0_B);
  }
  [[nodiscard]] Bytes on_disk() const { return files_ + store.disk_used(); }
  [[nodiscard]] Bytes corrected(Bytes untracked) const {
    return heap_factor_ == 1 ? untracked : share_of(untracked, heap_factor_);
  }
  [[nodiscard]] bool grows_on_demand() const {
    return layout.collector == Collector::g1 && layout.initial_heap < layout.heap;
  }
  /// Whether a reading would be the trial's worst, or pass its limit. Most are neither, and are not put together.
  static bool matters(Bytes bytes, std::optional<Bytes> limit, const Gauge& highest) {
    return Gauge::load_of(bytes, limit) > highest.load() || (limit && bytes > *limit);
  }

  [[gnu::noinline]] void read_gauges(std::size_t stage) {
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

  void read_heap(std::size_t stage) {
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

  void read_container(std::size_t stage) {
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
    const bool settled = !grows_on_demand() || correction_.resident_heap >= resident_heap_;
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

  [[nodiscard]] Usage files() const {
    return {{Use::spill_files, held_[Use::spill_files]},
            {Use::shuffle_files, held_[Use::shuffle_files]},
            {Use::cached_files, store.disk_used()}};
  }

  void record(FailureKind kind, const Gauge& reading, Gauge& highest) {
    highest.keep_worst(reading);
    if (reading.over() && !breach) breach = std::make_shared<Incident>(Incident{kind, reading});
  }

  const LedgerCorrection& correction_;
  NodeDisk& disk_;
  Bytes untracked_heap_;
  double heap_factor_ = 1;  ///< of the stage that last looked
  Bytes native_;
  Bytes files_;
  Bytes resident_heap_;
  Bytes heap_mark_{-1};
  Bytes container_mark_{-1};
  Bytes disk_mark_;
  Usage held_;
  std::map<std::pair<Use, std::string>, Bytes> named_;
};

}  // namespace spillway
