#include <array>

#include "model/memory/block_store.h"
#include "sim/random.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

constexpr auto kHeap = MemoryMode::on_heap;

Block cached_block(std::size_t cache, int partition, Bytes size, Bytes on_disk = 0_B) {
  return Block{{BlockId::Kind::cache, cache, partition}, size, on_disk};
}

}  // namespace

TEST_CASE("a late task waits until it can hold half its fair share", "[pool]") {
  BlockStore store{400_B, 200_B};
  UnifiedPool& pool = store.pool(kHeap);
  TaskShare early;
  TaskShare late;
  REQUIRE(pool.acquire_execution(early, 380_B) == 380_B);

  // With two tasks the floor is 400 / (2 * 2) = 100, and only 20 are free.
  CHECK_FALSE(pool.acquire_execution(late, 50_B).has_value());
  // The early task is above its cap of 200 and above the floor, so it gets nothing, at once.
  CHECK(pool.acquire_execution(early, 10_B) == 0_B);

  const auto signals = pool.signals();
  pool.release_execution(early, 380_B);
  CHECK(pool.signals() > signals);
  CHECK(pool.active_tasks() == 1);
  CHECK(pool.acquire_execution(late, 500_B) == 400_B);
}

TEST_CASE("execution evicts the oldest blocks, and only down to the storage region", "[pool]") {
  BlockStore store{1000_B, 500_B};
  for (int i = 0; i < 8; ++i) REQUIRE(store.put_in_memory(cached_block(0, i, 100_B, 40_B)));
  REQUIRE(store.lock(cached_block(0, 0, 0_B).id));

  TaskShare task;
  // 200 are free and 800 - 500 = 300 may be evicted: blocks 1 to 3, as block 0 is being read.
  CHECK(store.pool(kHeap).acquire_execution(task, 900_B) == 500_B);
  CHECK(store.in_memory(cached_block(0, 0, 0_B).id));
  CHECK_FALSE(store.in_memory(cached_block(0, 3, 0_B).id));
  CHECK(store.in_memory(cached_block(0, 4, 0_B).id));
  CHECK(store.disk_used() == 120_B);
}

TEST_CASE("storage evicts neither execution nor blocks of the same cache", "[pool]") {
  BlockStore store{1000_B, 500_B};
  TaskShare task;
  REQUIRE(store.pool(kHeap).acquire_execution(task, 700_B) == 700_B);
  CHECK_FALSE(store.put_in_memory(cached_block(0, 0, 301_B)));
  CHECK(store.put_in_memory(cached_block(0, 0, 200_B)));
  CHECK_FALSE(store.put_in_memory(cached_block(0, 1, 200_B)));
  CHECK(store.put_in_memory(cached_block(1, 0, 200_B)));
  CHECK_FALSE(store.holds(cached_block(0, 0, 0_B).id));
}

TEST_CASE("under random load bytes are conserved, the region is safe and no grant passes the cap", "[pool]") {
  constexpr Bytes kSize = 10000_B;
  constexpr Bytes kRegion = 4000_B;
  sim::Random random{7};
  BlockStore store{kSize, kRegion};
  UnifiedPool& pool = store.pool(kHeap);
  std::array<TaskShare, 4> tasks{};
  std::vector<Block> blocks;
  int evicting_requests = 0;
  bool sound = true;

  for (int step = 0; step < 4000 && sound; ++step) {
    TaskShare& task = tasks.at(random.below(tasks.size()));
    const Bytes amount{1 + static_cast<std::int64_t>(random.below(2500))};
    const Bytes stored_before = pool.storage_used();
    const auto action = random.below(4);
    if (action == 0) {
      const Bytes granted = pool.acquire_execution(task, amount).value_or(0_B);
      sound = granted <= amount && (granted == 0_B || task.held <= pool.task_cap()) &&
              (stored_before > kRegion || pool.storage_used() == stored_before);
      evicting_requests += pool.storage_used() < stored_before ? 1 : 0;
    } else if (action == 1) {
      blocks.push_back(cached_block(random.below(3), step, amount / 3));
      store.put_in_memory(blocks.back());
    } else {
      pool.release_execution(task, amount / 2);
    }

    std::erase_if(blocks, [&](const Block& block) { return !store.in_memory(block.id); });
    Bytes held;
    Bytes stored;
    for (const TaskShare& each : tasks) held += each.held;
    for (const Block& block : blocks) stored += block.size;
    sound = sound && held == pool.execution_used() && stored == pool.storage_used() && held <= pool.execution_size() &&
            stored <= pool.storage_size();
  }
  CHECK(sound);
  CHECK(evicting_requests > 100);
}

}  // namespace spillway
