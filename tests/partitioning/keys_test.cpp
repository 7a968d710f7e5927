#include <cmath>

#include "model/partitioning/shuffle_keys.h"
#include "model/partitioning/size_distribution.h"
#include "tests/partitioning/planning.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

StageTasks placed(const Shuffle& shuffle, std::int64_t partitions, std::uint64_t seed = 1) {
  Planning stage;
  stage.conf.partitioning.shuffle_partitions = partitions;
  stage.draws = {seed, 0, 1};
  stage.read(shuffle);
  return stage.plan();
}

/// Standard deviation over mean.
double variation_of(const RowCounts& rows) {
  const auto count = static_cast<double>(rows.size());
  const double mean = static_cast<double>(total_of(rows)) / count;
  double squares = 0;
  for (const std::int64_t value : rows) squares += std::pow(static_cast<double>(value) - mean, 2);
  return std::sqrt(squares / count) / mean;
}

TEST_CASE("sizes come one from each equally likely slice", "[sizes]") {
  using Values = std::vector<double>;
  const auto size_at = [](const Sizes& sizes, double quantile) { return stratified_sizes(sizes, 1, quantile)[0]; };
  CHECK(stratified_sizes(UniformSizes{0, 8}, 4) == Values{1, 3, 5, 7});
  CHECK(stratified_sizes(HistogramSizes{{{10, 20, 1}, {5, 9, 0}, {0, 6, 3}}}, 4) == Values{1, 3, 5, 15});
  CHECK(stratified_sizes(ListedSizes{{9, 1}}, 2) == Values{9, 1});
  CHECK(stratified_sizes(ListedSizes{{9, 1}}, 4) == Values{1, 1, 9, 9});
  CHECK(size_at(ParetoSizes{2}, 0.75) == Approx(2));
  // The standard normal distribution has 84.134% below 1.
  CHECK(size_at(NormalSizes{0.1}, 0.84134) == Approx(1.1).epsilon(1e-4));
  CHECK(size_at(LognormalSizes{2}, 0.84134) == Approx(std::exp(2)).epsilon(1e-3));

  // Halving the share above adds 1 from the median to the third quartile, and so again to 87.5%.
  const QuantileSizes shown{{{0, 1}, {0.25, 2}, {0.5, 3}, {0.75, 4}, {1, 500}}};
  CHECK(stratified_sizes(shown, 12)[10] == Approx(5));  // 10.5 / 12
  CHECK(stratified_sizes(shown, 4) == Values{1.5, 2.5, 3.5, 500});

  Values drawn = draw_sizes(UniformSizes{0, 100}, 100, {7, 3, 9});
  CHECK(!std::ranges::is_sorted(drawn));
  std::ranges::sort(drawn);
  for (std::size_t i = 0; i < drawn.size(); ++i) CHECK(static_cast<std::size_t>(drawn[i]) == i);
}

TEST_CASE("partitions vary as much as chance makes them", "[keys]") {
  // A count of random arrivals with mean m varies by 1 / sqrt(m). Range bounds rest on 300 samples a partition.
  const auto [shuffle, arrivals] = GENERATE(table<Shuffle, double>({
      {{.volume = {2e9}}, 1e6},
      {{.volume = {2e9}, .keys = {.distinct = 2e5}}, 100},
      {{.volume = {2e9}, .keys = {.distinct = 6000}}, 3},
      {{.volume = {2e13}, .maps = 1, .keys = {.distinct = 1e12}}, 5e8},
      {{.volume = {2e9}, .partitioning = Partitioning::range}, 300},
  }));
  CHECK(variation_of(rows_of(placed(shuffle, 2000))) == Approx(1 / std::sqrt(arrivals)).epsilon(0.06));
}

TEST_CASE("round-robin is even, single is one task, and few keys leave partitions empty", "[keys]") {
  CHECK(rows_of(placed({.volume = {12}, .partitioning = Partitioning::round_robin}, 3)) == RowCounts{4, 4, 4});
  CHECK(rows_of(placed({.volume = {12}, .partitioning = Partitioning::single}, 3)) == RowCounts{12});
  for (const Partitioning partitioning : {Partitioning::hash, Partitioning::range}) {
    const StageTasks tasks = placed({.volume = {5000}, .partitioning = partitioning, .keys = {.distinct = 5}}, 200);
    for (const Slice& slice : tasks.slices) CHECK(static_cast<double>(slice.rows) == slice.keys * 1000);
    CHECK(largest_of(tasks).largest_key_rows == 1000);
  }
}

TEST_CASE("a hot key stays whole under any count", "[keys]") {
  const std::int64_t count = GENERATE(1, 7, 200, 20'000);
  const Partitioning partitioning = GENERATE(Partitioning::hash, Partitioning::range);
  const Slice slice =
      largest_of(placed({.volume = {1e9}, .partitioning = partitioning, .keys = {.hot = {{0.3}}}}, count));
  CHECK(slice.largest_key_rows == 300'000'000);
  CHECK(slice.keys == Approx(slice.rows - 300'000'000 + 1));
}

TEST_CASE("a hot key goes where its value or a log puts it", "[keys]") {
  const auto home = [](const KeyIdentity& key, std::int64_t count, ShuffleApi api = ShuffleApi::sql) {
    return largest_of(placed({.volume = {1e6}, .api = api, .partitions = count, .keys = {.hot = {{0.5, key}}}}, 1))
        .partition;
  };
  CHECK(home(NullKey{}, 200) == 42);
  CHECK(home(std::int32_t{-3}, 200, ShuffleApi::rdd) == 197);
  CHECK(java_hash(std::string{"ab"}) == (97 * 31) + 98);
  CHECK(home(SeenIn{13, 40}, 40) == 13);
  CHECK(home(SeenIn{13, 40}, 10) == 3);
  CHECK(home(SeenIn{13, 40}, 400) % 40 == 13);
}

TEST_CASE("the first of a trillion Zipf keys has its share, in one place for all shuffles and counts", "[keys]") {
  const std::uint64_t seed = GENERATE(1U, 2U, 3U);
  const Keys zipf{.distinct = 1e12, .zipf = 1};
  Planning stage;
  stage.draws = {seed, 0, 1};
  stage.join({.volume = {1e13}, .maps = 1, .keys = zipf}, {.volume = {1e9}, .keys = {.distinct = 1e6, .zipf = 1.5}});
  const StageTasks tasks = stage.plan();
  // The harmonic number of n is ln n + 0.5772157.
  CHECK(largest_of(tasks).largest_key_rows == Approx(1e13 / (std::log(1e12) + 0.5772157)));
  CHECK(largest_of(tasks, 1).partition == largest_of(tasks).partition);
  CHECK(largest_of(placed({.volume = {1e13}, .maps = 1, .keys = zipf}, 2000, seed)).partition % 200 ==
        largest_of(tasks).partition);
}

TEST_CASE("known sizes decide the rows, and keys fit inside them", "[keys]") {
  Shuffle shuffle{.volume = {1000},
                  .keys = {.distinct = 40, .hot = {{0.6, SeenIn{2, 4}}}},
                  .known_sizes = {{4, ListedSizes{{100, 50, 700, 150}}}}};
  const StageTasks same = placed(shuffle, 4);
  CHECK(rows_of(same) == RowCounts{100, 50, 700, 150});
  CHECK(same.slices[2].largest_key_rows == 600);
  CHECK(same.slices[2].keys == Approx(11));
  CHECK(same.slices[3].largest_key_rows == 10);
  CHECK(rows_of(placed(shuffle, 2)) == RowCounts{800, 200});
  CHECK(largest_of(placed(shuffle, 3)).largest_key_rows == 600);

  SECTION("sizes that were shared out from a coalesced task are not folded, which would cut its one key in two") {
    shuffle.keys = {.distinct = 1};
    shuffle.known_sizes = {4, ListedSizes{{250, 250, 250, 250}}};
    CHECK(largest_of(placed(shuffle, 2)).rows == 1000);
  }
  SECTION("a key of unknown place is in the largest partition") {
    shuffle.keys.hot[0].identity = {};
    CHECK(placed(shuffle, 4).slices[2].largest_key_rows == 600);
  }
  SECTION("sizes for any count divide the rows beside the hot keys") {
    shuffle.known_sizes = {0, EqualSizes{}};
    CHECK(rows_of(placed(shuffle, 4)) == RowCounts{100, 100, 700, 100});
  }
  SECTION("the largest of a distribution goes to the hot key") {
    shuffle.known_sizes = {4, QuantileSizes{{{0, 1}, {0.75, 1}, {1, 7}}}};
    CHECK(rows_of(placed(shuffle, 4)) == RowCounts{100, 100, 700, 100});
  }
}

TEST_CASE("salt spreads one side of a join and copies the other, once", "[keys]") {
  const int small_side_salt = GENERATE(1, 8);
  Planning stage;
  stage.join({.volume = {1e4}, .keys = {.hot = {{0.5}}}, .salt = small_side_salt},
             {.volume = {1e8}, .keys = {.hot = {{0.8}}}, .salt = 8});
  const StageTasks tasks = stage.plan();
  CHECK(total_of(rows_of(tasks, 0)) == 80'000);
  CHECK(total_of(rows_of(tasks, 1)) == 100'000'000);
  CHECK(largest_of(tasks, 1).largest_key_rows == 10'000'000);
  for (std::size_t task = 0; task < tasks.count(); ++task) {
    CHECK((tasks.of(task)[0].largest_key_rows == 5000) == (tasks.of(task)[1].largest_key_rows == 10'000'000));
  }
}

}  // namespace
}  // namespace spillway
