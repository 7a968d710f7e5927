#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "model/config/bytes.h"

namespace spillway {

enum class MemoryMode { on_heap, off_heap };

/// One task's account with one pool.
struct TaskShare {
  Bytes held;
  bool active = false;  ///< from its first request until a release leaves it with nothing
};

class BlockStore;

/// The execution and storage pools of one memory mode, and the border between them.
/// Mirrors UnifiedMemoryManager, ExecutionMemoryPool and StorageMemoryPool. It answers at once; the task does the
/// waiting.
class UnifiedPool {
 public:
  UnifiedPool(MemoryMode mode, Bytes size, Bytes storage_region, BlockStore& store)
      : mode_{mode}, size_{size}, region_{storage_region}, execution_size_{size - storage_region}, store_{&store} {}

  /// Up to `wanted` bytes, or nothing when the task must wait and ask again once `signals` has changed.
  std::optional<Bytes> acquire_execution(TaskShare& task, Bytes wanted);
  /// The usual case of that, without a division: an active task takes free memory and stays within its cap.
  /// False, with nothing changed, in any other case.
  bool take_whole(TaskShare& task, Bytes wanted) {
    if (!task.active || wanted > execution_free()) return false;
    std::int64_t if_all_held_as_much = 0;
    if (__builtin_mul_overflow((task.held + wanted).count(), active_, &if_all_held_as_much) ||
        if_all_held_as_much > ceiling().count())
      return false;
    task.held += wanted;
    execution_used_ += wanted;
    return true;
  }
  void release_execution(TaskShare& task, Bytes bytes);

  /// All or nothing. `cache` is the one whose block is being stored, if any.
  bool acquire_storage(Bytes wanted, std::optional<std::size_t> cache = {});
  void release_storage(Bytes bytes) { storage_used_ -= std::min(bytes, storage_used_); }

  /// 1/N of what execution could have. Storage up to its region is safe from eviction, so it does not count.
  [[nodiscard]] Bytes task_cap() const { return ceiling() / std::max(active_, 1); }
  /// 1/2N of the execution pool as it is now.
  [[nodiscard]] Bytes task_floor() const { return execution_size_ / (std::int64_t{2} * std::max(active_, 1)); }

  [[nodiscard]] Bytes execution_size() const { return execution_size_; }
  [[nodiscard]] Bytes storage_size() const { return size_ - execution_size_; }
  [[nodiscard]] Bytes execution_used() const { return execution_used_; }
  [[nodiscard]] Bytes storage_used() const { return storage_used_; }
  [[nodiscard]] Bytes protected_storage() const { return std::min(storage_used_, region_); }
  [[nodiscard]] Bytes used() const { return execution_used_ + storage_used_; }
  [[nodiscard]] int active_tasks() const { return active_; }
  /// Counts the moments at which Spark wakes waiting tasks: a task joins, or releases.
  [[nodiscard]] std::uint64_t signals() const { return signals_; }

 private:
  [[nodiscard]] Bytes execution_free() const { return execution_size_ - execution_used_; }
  [[nodiscard]] Bytes storage_free() const { return storage_size() - storage_used_; }
  [[nodiscard]] Bytes ceiling() const { return size_ - protected_storage(); }
  void grow_execution(Bytes missing);

  MemoryMode mode_;
  Bytes size_;
  Bytes region_;
  Bytes execution_size_;
  Bytes execution_used_;
  Bytes storage_used_;
  int active_ = 0;
  std::uint64_t signals_ = 0;
  BlockStore* store_;
};

}  // namespace spillway
