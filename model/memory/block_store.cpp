#include "model/memory/block_store.h"

#include <algorithm>

namespace spillway {

BlockStore::BlockStore(PoolSize on_heap, PoolSize off_heap)
    : pools_{UnifiedPool{MemoryMode::on_heap, on_heap.size, on_heap.storage_region, *this},
             UnifiedPool{MemoryMode::off_heap, off_heap.size, off_heap.storage_region, *this}} {}

bool BlockStore::put_in_memory(const Block& block, Bytes reserved) {
  UnifiedPool& home = pool(block.mode);
  if (in_memory(block.id)) {  // another task was first
    home.release_storage(reserved);
    return true;
  }
  if (block.size > reserved && !home.acquire_storage(block.size - reserved, block.id.cache())) return false;
  if (reserved > block.size) home.release_storage(reserved - block.size);

  Entry& entry = entries_.try_emplace(block.id, Entry{block}).first->second;
  entry.block.size = block.size;
  entry.block.padding = block.padding;
  padding_ += block.padding;
  most_padding_ = std::max(most_padding_, padding_);
  entry.recency = oldest_first_.insert(oldest_first_.end(), &entry);
  in_memory_ += block.size;
  if (const auto cache = block.id.cache()) cached_[*cache] += block.size;
  return true;
}

void BlockStore::put_on_disk(const Block& block) {
  if (block.disk_size == 0_B) return;
  Entry& entry = entries_.try_emplace(block.id, Entry{block}).first->second;
  if (!entry.on_disk) disk_used_ += entry.block.disk_size;
  entry.on_disk = true;
}

bool BlockStore::in_memory(const BlockId& id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() && found->second.recency;
}

bool BlockStore::lock(const BlockId& id) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || !found->second.recency) return false;
  oldest_first_.splice(oldest_first_.end(), oldest_first_, *found->second.recency);
  ++found->second.locks;
  return true;
}

void BlockStore::unlock(const BlockId& id) {
  const auto found = entries_.find(id);
  if (found != entries_.end() && found->second.locks > 0) --found->second.locks;
}

void BlockStore::remove(const BlockId& id) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (entry.recency) drop_from_memory(entry);
  if (entry.on_disk) disk_used_ -= entry.block.disk_size;
  entries_.erase(found);
}

void BlockStore::drop_from_memory(Entry& entry) {
  oldest_first_.erase(*entry.recency);
  entry.recency.reset();
  in_memory_ -= entry.block.size;
  padding_ -= entry.block.padding;
  if (const auto cache = entry.block.id.cache()) cached_[*cache] -= entry.block.size;
  pool(entry.block.mode).release_storage(entry.block.size);
}

Bytes BlockStore::evict(MemoryMode mode, Bytes wanted, std::optional<std::size_t> spared) {
  // An oversized cache asks once for each of its blocks, and must not walk them all each time.
  if (in_memory_ - (spared ? cached_[*spared] : 0_B) < wanted) return 0_B;

  std::vector<Entry*> chosen;
  Bytes freed;
  for (auto at = oldest_first_.begin(); at != oldest_first_.end() && freed < wanted; ++at) {
    const Block& block = (*at)->block;
    if (block.mode != mode || (*at)->locks > 0 || (spared && block.id.cache() == spared)) continue;
    chosen.push_back(*at);
    freed += block.size;
  }
  if (freed < wanted) return 0_B;

  for (Entry* entry : chosen) {
    const Block block = entry->block;
    evictions.push_back(block);
    drop_from_memory(*entry);
    put_on_disk(block);
    if (!entry->on_disk) entries_.erase(block.id);
  }
  return freed;
}

}  // namespace spillway
