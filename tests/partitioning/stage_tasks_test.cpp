#include <array>
#include <cmath>

#include "model/config/input_error.h"
#include "tests/partitioning/planning.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

TEST_CASE("a shuffle's count is the job's, else that of its kind's setting", "[tasks]") {
  PartitioningConf conf;
  CHECK(partition_count({}, conf, 7) == 200);
  CHECK(partition_count({.partitions = 9}, conf, 7) == 9);
  CHECK(partition_count({.api = ShuffleApi::rdd}, conf, 7) == 7);
  conf.default_parallelism = 30;
  conf.initial_partitions = 1000;
  CHECK(partition_count({.api = ShuffleApi::rdd}, conf, 7) == 30);
  CHECK(partition_count({}, conf, 7) == 1000);
  conf.adaptive = false;
  CHECK(partition_count({}, conf, 7) == 200);
}

TEST_CASE("a scan's tasks follow the scale, and a fixed source keeps its count", "[tasks]") {
  Planning scan;
  // Each file of 200 MiB gives a task of 128 and one of 72.
  scan.add(FileRead{.count = 10, .bytes = 2000_MiB, .volume = {2000}, .known_sizes = {{40, EqualSizes{}}}});
  RowCounts expected(10, 128);
  expected.resize(20, 72);
  CHECK(rows_of(scan.plan()) == expected);
  scan.scale = 2;
  CHECK(rows_of(scan.plan()) == RowCounts(40, 100));

  Planning source;
  source.scale = 2;
  source.add(PartitionRead{2, ListedSizes{{3, 1}}, {40}});
  CHECK(rows_of(source.plan()) == RowCounts{60, 20});
}

TEST_CASE("a table of one file grows as one file, whose tasks become more even", "[tasks]") {
  Planning scan;
  scan.conf.partitioning.min_file_partitions = 2;
  scan.conf.partitioning.open_cost = 0_B;
  scan.add(FileRead{.bytes = 40_MiB, .volume = {400}, .known_sizes = {{2, ListedSizes{{300, 100}}}}});
  CHECK(rows_of(scan.plan()) == RowCounts{300, 100});
  // The row group that lies across the middle is still 100 rows.
  scan.scale = 4;
  CHECK(rows_of(scan.plan()) == RowCounts{800 + 100, 800 - 100});
}

TEST_CASE("a union puts tasks in a row, and coalesce merges neighbours", "[tasks]") {
  Planning stage;
  stage.caches = {{{5, 0, 7}, 100}};
  stage.add(Union{}, {stage.add(CacheRead{0}), stage.read({.volume = {20}, .maps = 2}, true)});
  const StageTasks united = stage.plan();
  CHECK(rows_of(united, 0) == RowCounts{5, 0, 7, 0, 0});
  CHECK(rows_of(united, 1) == RowCounts{0, 0, 0, 10, 10});
  CHECK(united.of(1)[0].partitions == 1);
  CHECK(united.of(1)[1].partitions == 0);

  stage.add(Coalesce{2}, {2});
  const StageTasks merged = stage.plan();
  CHECK(rows_of(merged, 0) == RowCounts{5, 7});
  CHECK(rows_of(merged, 1) == RowCounts{0, 20});
  CHECK(merged.of(0)[0].partitions == 2);
  CHECK(merged.of(0)[1].partitions == 0);
  CHECK(merged.of(1)[0].partition == 2);
}

TEST_CASE("the smaller side of a join is spread when the counts differ", "[tasks]") {
  Planning stage;
  stage.join({.volume = {30}, .partitions = 7}, {.volume = {900}, .partitions = 3});
  CHECK(rows_of(stage.plan()) == RowCounts{10, 10, 10});
}

TEST_CASE("coalescing follows compressed bytes and cores, and spares fixed counts", "[adaptive]") {
  Planning stage;
  stage.conf.partitioning.adaptive = true;
  // 200 partitions of 10 MB in memory and 4 MB on disk, in blocks of 1,000 rows and 40,000 bytes that read as 43,249.
  stage.read({.volume = {2e7, 100}, .maps = 100, .known_sizes = {{0, EqualSizes{}}}});
  CHECK(stage.plan().count() == 14);  // 15 fit in 64 MiB
  stage.cores = 38;
  CHECK(stage.plan().count() == 40);  // 5 fit in a 38th of the whole
  stage.cores = 2;
  stage.conf.consumers.shuffle_compress = false;
  CHECK(stage.plan().count() == 34);  // 100,000 bytes read as 101,979, so 6 fit
  stage.workload.shuffles[0].volume.rows = 0;
  CHECK(rows_of(stage.plan()) == RowCounts{0});
  stage.workload.shuffles[0].partitions = 200;
  CHECK(stage.plan().count() == 200);
}

TEST_CASE("a skewed partition is split on the sides that the join's type allows", "[adaptive]") {
  // A map's block of the hot key is 80 MB, above the advisory size, so each map is a piece: 10 left and 5 right.
  const auto [join, forced, pieces] = GENERATE(table<SortMergeJoin, bool, int>({
      {{JoinType::inner}, false, 50},
      {{JoinType::left_outer}, false, 10},
      {{JoinType::left_anti}, false, 10},
      {{JoinType::right_outer}, false, 5},
      {{JoinType::full_outer}, false, 1},
      {{JoinType::inner, false}, false, 1},
      {{JoinType::inner, false}, true, 50},
  }));
  Planning stage;
  stage.conf.partitioning = {.coalesce = false, .force_skew_join = forced};
  stage.join({.volume = {4e7}, .maps = 10, .keys = {.hot = {{0.5}}}},
             {.volume = {2e7}, .maps = 5, .keys = {.hot = {{0.5}}}}, join);
  const StageTasks tasks = stage.plan();
  CHECK(static_cast<int>(tasks.count()) == 199 + pieces);
  CHECK(split_partitions(tasks) == (pieces > 1 ? 1 : 0));
  CHECK(largest_of(tasks).largest_key_rows == Approx(pieces % 10 == 0 ? 2e6 : 2e7));
}

TEST_CASE("above 2,000 partitions, skew made of small blocks goes unseen", "[adaptive]") {
  Planning stage;
  stage.conf.partitioning.adaptive = true;
  stage.conf.partitioning.shuffle_partitions = GENERATE(2000, 2001);
  stage.join({.volume = {1e9}, .maps = 1000, .keys = {.hot = {{0.2}}}}, {.volume = {1e8}});
  CHECK(split_partitions(stage.plan()) == (stage.conf.partitioning.shuffle_partitions == 2000 ? 1 : 0));
  stage.conf.partitioning.accurate_block_skew_factor = 5;
  CHECK(split_partitions(stage.plan()) == 1);
}

TEST_CASE("absurd counts and sizes are refused before anything is allocated", "[tasks]") {
  const auto refuses = [](const OperatorKind& kind, const Shuffle& shuffle, const std::string& cause) {
    Planning stage;
    stage.workload.shuffles = {shuffle};
    stage.add(kind);
    CHECK_THROWS_WITH(stage.plan(), containing(cause));
  };
  refuses(PartitionRead{.count = 1'000'000'000'000}, {}, "work");
  refuses(FileRead{.count = 1'000'000'000'000}, {}, "work");
  refuses(FileRead{.bytes = kMaxBytes / 2}, {}, "work");
  refuses(ShuffleRead{}, {.partitions = 2'000'000'000}, "work");
  refuses(ShuffleRead{}, {.salt = 2'000'000'000}, "work");
  refuses(ShuffleRead{}, {.volume = {1e30}}, "1 EiB");
}

/// Any whole number from 1 to 10^digits, on a logarithmic scale.
std::int64_t any_count(sim::Random& random, double digits) {
  return std::llround(std::pow(10, digits * random.uniform()));
}

Shuffle any_shuffle(sim::Random& random) {
  const std::array<Sizes, 4> sizes{EqualSizes{}, ParetoSizes{0.5}, NormalSizes{2}, ListedSizes{{0, 3, 0, 90}}};
  const std::array<KeyIdentity, 4> identities{std::monostate{}, NullKey{}, SeenIn{3, 4}, std::string{"k"}};
  Shuffle shuffle{.volume = {static_cast<double>(any_count(random, 12) - 1)},
                  .maps = any_count(random, 2),
                  .partitioning = static_cast<Partitioning>(random.below(7) % 4)};
  if (random.below(3) > 0) shuffle.keys.distinct = static_cast<double>(any_count(random, 12));
  if (random.below(2) > 0) shuffle.keys.zipf = 3 * random.uniform();
  for (auto hot = random.below(4); hot > 0; --hot)
    shuffle.keys.hot.push_back({{0.01, 0.7}, identities[random.below(4)]});
  if (random.below(2) > 0) shuffle.known_sizes = {random.below(2) > 0 ? 4 : 0, sizes[random.below(4)]};
  return shuffle;
}

bool is_consistent(const Slice& slice) {
  if (slice.rows == 0) return slice.keys == 0 && slice.largest_key_rows == 0;
  return slice.partitions >= 1 && slice.largest_key_rows >= 1 && slice.largest_key_rows <= slice.rows &&
         slice.keys >= 1 && slice.keys <= static_cast<double>(slice.rows);
}

TEST_CASE("any stage conserves its rows and keeps its keys within them", "[tasks]") {
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    INFO("seed " << seed);
    sim::Random random{seed};
    Planning stage;
    stage.draws = {seed, static_cast<int>(random.below(9)), 9};
    stage.conf.partitioning.adaptive = random.below(3) > 0;
    stage.conf.partitioning.highly_compressed_above = 50;
    stage.conf.partitioning.shuffle_partitions = random.below(2) > 0 ? 4 : any_count(random, 2.5);
    const Shuffle left = any_shuffle(random);
    stage.join(left, any_shuffle(random), {JoinType::left_outer});
    Shuffle salted = any_shuffle(random);
    salted.salt = static_cast<int>(any_count(random, 1));
    stage.add(Union{}, {4, stage.read(salted, random.below(3) == 0)});
    Planning unsplit = stage;
    unsplit.conf.partitioning.skew_join = false;
    const bool splits = rows_of(unsplit.plan()) != rows_of(stage.plan());
    if (random.below(3) == 0) stage.add(Coalesce{any_count(random, 2)}, {6});

    const StageTasks tasks = stage.plan();
    const auto surplus = [&](std::size_t read) {
      return total_of(rows_of(tasks, read)) - std::llround(stage.workload.shuffles[read].volume.rows);
    };
    REQUIRE(surplus(0) == 0);
    REQUIRE((splits ? surplus(1) >= 0 : surplus(1) == 0));
    REQUIRE(surplus(2) == 0);
    REQUIRE(std::ranges::all_of(tasks.slices, is_consistent));
    for (std::size_t task = 0; task < tasks.count(); ++task) {
      if (tasks.of(task)[0].partitions + tasks.of(task)[2].partitions == 0) FAIL("a task reads nothing");
    }
  }
}

}  // namespace
}  // namespace spillway
