#include "model/memory/unified_pool.h"

#include <utility>

#include "model/memory/block_store.h"

namespace spillway {

void UnifiedPool::grow_execution(Bytes missing) {
  const Bytes sought = std::min(missing, std::max(storage_free(), storage_size() - region_));
  if (sought <= 0_B) return;
  const Bytes unused = std::min(sought, storage_free());
  // Whole blocks go, and every freed byte crosses the border, so storage can end below its region.
  const Bytes evicted = sought > unused ? store_->evict(mode_, sought - unused, {}) : 0_B;
  execution_size_ += unused + evicted;
}

std::optional<Bytes> UnifiedPool::acquire_execution(TaskShare& task, Bytes wanted) {
  if (!std::exchange(task.active, true)) {
    ++active_;
    ++signals_;
  }
  if (wanted > execution_free()) grow_execution(wanted - execution_free());
  if (take_whole(task, wanted)) return wanted;
  const Bytes grant = std::min({wanted, std::max(0_B, task_cap() - task.held), execution_free()});
  if (grant < wanted && task.held + grant < task_floor()) return std::nullopt;
  task.held += grant;
  execution_used_ += grant;
  return grant;
}

void UnifiedPool::release_execution(TaskShare& task, Bytes bytes) {
  const Bytes released = std::min(bytes, task.held);
  task.held -= released;
  execution_used_ -= released;
  if (task.active && task.held == 0_B) {
    task.active = false;
    --active_;
  }
  ++signals_;
}

bool UnifiedPool::acquire_storage(Bytes wanted, std::optional<std::size_t> cache) {
  if (wanted > size_ - execution_used_) return false;
  // What is borrowed stays with storage even if the request then fails.
  if (wanted > storage_free()) execution_size_ -= std::min(execution_free(), wanted - storage_free());
  if (wanted > storage_free()) store_->evict(mode_, wanted - storage_free(), cache);
  if (wanted > storage_free()) return false;
  storage_used_ += wanted;
  return true;
}

}  // namespace spillway
