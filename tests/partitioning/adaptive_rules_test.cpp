#include "tests/partitioning/planning.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

Planning adaptive() {
  Planning stage;
  stage.conf.partitioning.adaptive = true;
  return stage;
}

/// A row takes 100 bytes in a shuffle file.
Shuffle shuffle_of(double rows, std::int64_t maps) { return {.volume = {rows, 100}, .maps = maps, .compression = 1}; }

TEST_CASE("a local read has about as many tasks as coalescing would leave", "[adaptive]") {
  const auto tasks = [](double rows, std::int64_t maps, SparkVersion version = {3, 5, 0}) {
    Planning stage = adaptive();
    stage.conf.version = version;
    stage.conf.partitioning.parallelism_first = false;
    stage.read(shuffle_of(rows, maps), true);
    return stage.plan().count();
  };
  CHECK(tasks(100, 4) == 1);
  CHECK(tasks(100, 4, {3, 1, 0}) == 4);
  // 400 MB fill 7 tasks of 64 MiB, and each of 3 maps is then cut into 7 / 3 = 2 parts.
  CHECK(tasks(4e6, 3) == 6);
}

TEST_CASE("a skewed join is not split above the job's own repartition", "[adaptive]") {
  const ShuffleOrigin origin = GENERATE(ShuffleOrigin::planner, ShuffleOrigin::repartition);
  Shuffle skewed = shuffle_of(2e7, 20);
  skewed.keys.hot = {{0.5}};
  skewed.origin = origin;
  Planning stage = adaptive();
  stage.join(skewed, shuffle_of(1e5, 1));
  CHECK(split_partitions(stage.plan()) == (origin == ShuffleOrigin::planner ? 1 : 0));
}

TEST_CASE("a rebalance splits what is larger than the advisory size", "[adaptive]") {
  Shuffle skewed = shuffle_of(2e7, 100);
  skewed.keys.hot = {{0.5}};
  skewed.origin = ShuffleOrigin::rebalance;
  Planning stage = adaptive();
  stage.read(skewed);
  // The hot key has 1 GB, in pieces of at most 64 MiB and a fifth.
  CHECK(static_cast<double>(largest_of(stage.plan()).rows) * 100 < 1.2 * (64_MiB).real());
}

TEST_CASE("a plan that is being cached is coalesced only if its partitioning may change", "[adaptive]") {
  Planning stage = adaptive();
  stage.workload.caches.emplace_back();
  stage.add(CacheStore{0}, {stage.read(shuffle_of(1000, 4))});
  CHECK(stage.plan().count() == 200);
  stage.conf.partitioning.changes_cached_partitioning = true;
  CHECK(stage.plan().count() == 1);
}

}  // namespace
}  // namespace spillway
