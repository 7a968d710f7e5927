#pragma once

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
  struct PoolSize {
    Bytes size;
    Bytes storage_region;
  };
  BlockStore(PoolSize on_heap, PoolSize off_heap);
  BlockStore(const BlockStore&) = delete;
  BlockStore& operator=(const BlockStore&) = delete;

  [[nodiscard]] UnifiedPool& pool(MemoryMode mode) { return pools_[static_cast<std::size_t>(mode)]; }
  [[nodiscard]] const UnifiedPool& pool(MemoryMode mode) const { return pools_[static_cast<std::size_t>(mode)]; }

  /// Asks the pool for the block's size, less the unroll memory `reserved` for it, which it takes over on success.
  bool put_in_memory(const Block& block, Bytes reserved = 0_B);
  /// Does nothing for a level without disk.
  void put_on_disk(const Block& block);

  [[nodiscard]] bool in_memory(const BlockId& id) const;
  [[nodiscard]] bool holds(const BlockId& id) const { return entries_.contains(id); }

  /// Reads a block: it becomes the most recent and is safe until unlocked. False when it is not in memory.
  bool lock(const BlockId& id);
  void unlock(const BlockId& id);

  void remove(const BlockId& id);

  [[nodiscard]] bool holds_cached_blocks() const {
    return !entries_.empty() && entries_.begin()->first.kind == BlockId::Kind::cache;
  }
  [[nodiscard]] Bytes disk_used() const { return disk_used_; }
  /// Of the blocks in memory: now, and at its highest.
  [[nodiscard]] Bytes padding() const { return padding_; }
  [[nodiscard]] Bytes most_padding() const { return most_padding_; }

  /// Frees at least `wanted` bytes of a pool or nothing, sparing the blocks of the cache `spared`.
  Bytes evict(MemoryMode mode, Bytes wanted, std::optional<std::size_t> spared);

  std::vector<Block> evictions;  ///< since the caller last cleared this

 private:
  struct Entry {
    Block block;
    std::optional<std::list<Entry*>::iterator> recency;  ///< set while it is in memory
    bool on_disk = false;
    int locks = 0;
  };
  void drop_from_memory(Entry& entry);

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
