#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/config/layout.h"
#include "model/memory/block_store.h"
#include "model/memory/byte_math.h"
#include "model/memory/gauge.h"

namespace spillway {

/// The local disk of a node, shared by its executors.
struct NodeDisk {
  std::optional<Bytes> size;
  Bytes used;
};

/// Corrections that a real run has shown to be needed.
struct LedgerCorrection {
  std::vector<double> untracked_heap_factors;  ///< by stage; empty where all are 1
  Bytes extra_native;
  Bytes resident_heap;
  Bytes tolerated;
  Bytes spark_storage;
};

/// Everything that one executor holds: its pools and blocks, and the ledgers of heap, container and disk around them.
class ExecutorMemory {
 public:
  ExecutorMemory(const Layout& sizes, const LedgerCorrection& correction, NodeDisk& disk, Gauges& readings);

  /// Where pages and pointer arrays go.
  [[nodiscard]] MemoryMode page_mode() const {
    return layout.off_heap > 0_B ? MemoryMode::off_heap : MemoryMode::on_heap;
  }

  /// Changes whenever a task that waits for memory should try again.
  [[nodiscard]] std::uint64_t signals() const {
    return store.pool(MemoryMode::on_heap).signals() + store.pool(MemoryMode::off_heap).signals();
  }

  /// Adds to what is held outside the pools, or with a negative amount takes from it.
  void add(Use use, Bytes bytes);

  /// Rows that pass through leave garbage. The heap that it touches stays resident.
  void churn(Bytes bytes);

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
  [[nodiscard]] Bytes array_footprint(Bytes length) const;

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
  void read_gauges(std::size_t stage);
  void read_heap(std::size_t stage);
  void read_container(std::size_t stage);
  [[nodiscard]] Usage files() const;
  void record(FailureKind kind, const Gauge& reading, Gauge& highest);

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
