#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "model/memory/unified_pool.h"

namespace spillway {

struct BlockId {
  enum class Kind { cache, broadcast_value, broadcast_pieces };
  Kind kind = Kind::cache;
  std::size_t dataset = 0;
  std::int32_t partition = 0;

  [[nodiscard]] std::optional<std::size_t> cache() const {
    return kind == Kind::cache ? std::optional{dataset} : std::nullopt;
  }
  friend auto operator<=>(const BlockId&, const BlockId&) = default;
};

struct Block {
  BlockId id;
  Bytes size;
  Bytes disk_size;  ///< 0 when its level has no disk
  MemoryMode mode = MemoryMode::on_heap;
  Bytes padding;  ///< heap that it takes beyond `size`, which no pool counts
};

/// One executor's blocks, and the two unified pools that hold them. Mirrors MemoryStore and the disk side of
/// BlockManager. Eviction takes the least recently used, skips locked blocks, and is all or nothing.
class BlockStore {
 public:
  /// The size of each pool, and of its storage region.
  BlockStore(Bytes on_heap, Bytes on_heap_region, Bytes off_heap = 0_B, Bytes off_heap_region = 0_B)
      : pools_{UnifiedPool{MemoryMode::on_heap, on_heap, on_heap_region, *this},
               UnifiedPool{MemoryMode::off_heap, off_heap, off_heap_region, *this}} {}
  BlockStore(const BlockStore&) = delete;
  BlockStore& operator=(const BlockStore&) = delete;

  [[nodiscard]] UnifiedPool& pool(MemoryMode mode) { return pools_[static_cast<std::size_t>(mode)]; }
  [[nodiscard]] const UnifiedPool& pool(MemoryMode mode) const { return pools_[static_cast<std::size_t>(mode)]; }

  /// Asks the pool for the block's size, less the unroll memory `reserved` for it, which it takes over on success.
  bool put_in_memory(const Block& block, Bytes reserved = 0_B) {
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

  /// Does nothing for a level without disk.
  void put_on_disk(const Block& block) {
    if (block.disk_size == 0_B) return;
    Entry& entry = entries_.try_emplace(block.id, Entry{block}).first->second;
    if (!entry.on_disk) disk_used_ += entry.block.disk_size;
    entry.on_disk = true;
  }

  [[nodiscard]] bool in_memory(const BlockId& id) const {
    const auto found = entries_.find(id);
    return found != entries_.end() && found->second.recency;
  }

  [[nodiscard]] bool holds(const BlockId& id) const { return entries_.contains(id); }

  /// Reads a block: it becomes the most recent and is safe until unlocked. False when it is not in memory.
  bool lock(const BlockId& id) {
    const auto found = entries_.find(id);
    if (found == entries_.end() || !found->second.recency) return false;
    oldest_first_.splice(oldest_first_.end(), oldest_first_, *found->second.recency);
    ++found->second.locks;
    return true;
  }

  void unlock(const BlockId& id) {
    const auto found = entries_.find(id);
    if (found != entries_.end() && found->second.locks > 0) --found->second.locks;
  }

  void remove(const BlockId& id) {
    const auto found = entries_.find(id);
    if (found == entries_.end()) return;
    Entry& entry = found->second;
    if (entry.recency) drop_from_memory(entry);
    if (entry.on_disk) disk_used_ -= entry.block.disk_size;
    entries_.erase(found);
  }

  [[nodiscard]] bool holds_cached_blocks() const {
    return !entries_.empty() && entries_.begin()->first.kind == BlockId::Kind::cache;
  }
  [[nodiscard]] Bytes disk_used() const { return disk_used_; }
  /// Of the blocks in memory: now, and at its highest.
  [[nodiscard]] Bytes padding() const { return padding_; }
  [[nodiscard]] Bytes most_padding() const { return most_padding_; }

  /// Frees at least `wanted` bytes of a pool or nothing, sparing the blocks of the cache `spared`.
  Bytes evict(MemoryMode mode, Bytes wanted, std::optional<std::size_t> spared) {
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

  std::vector<Block> evictions;  ///< since the caller last cleared this

 private:
  struct Entry {
    Block block;
    std::optional<std::list<Entry*>::iterator> recency;  ///< set while it is in memory
    bool on_disk = false;
    int locks = 0;
  };

  void drop_from_memory(Entry& entry) {
    oldest_first_.erase(*entry.recency);
    entry.recency.reset();
    in_memory_ -= entry.block.size;
    padding_ -= entry.block.padding;
    if (const auto cache = entry.block.id.cache()) cached_[*cache] -= entry.block.size;
    pool(entry.block.mode).release_storage(entry.block.size);
  }

  std::array<UnifiedPool, 2> pools_;
  std::map<BlockId, Entry> entries_;
  std::list<Entry*> oldest_first_;
  std::map<std::size_t, Bytes> cached_;  ///< in memory, by cache
  Bytes in_memory_;
  Bytes disk_used_;
  Bytes padding_;
  Bytes most_padding_;
};

}  // namespace spillway
