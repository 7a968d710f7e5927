#include "tools/inference/solve/fits.h"

#include <array>

#include "tests/support/catch.h"

namespace spillway::inference {

TEST_CASE("sizes become a distribution where one fits, and a list where none does", "[size-fit]") {
  std::vector<double> sizes(100, 1000);
  CHECK(std::holds_alternative<EqualSizes>(fit_sizes(sizes)));

  for (std::size_t task = 0; task < sizes.size(); ++task) sizes[task] = 500 + (10 * static_cast<double>(task));
  CHECK(std::holds_alternative<UniformSizes>(fit_sizes(sizes)));

  sizes[40] = 9000;
  CHECK(fit_sizes(sizes) == Sizes{ListedSizes{sizes}});
}

TEST_CASE("a partition that stands out holds a hot key of about its excess", "[key-fit]") {
  std::vector<double> rows(50, 10000);
  CHECK(fit_keys(rows, rows.size(), Partitioning::hash) == Keys{});

  rows[7] += 500000;  // half of a million
  const Keys keys = fit_keys(rows, rows.size(), Partitioning::hash);
  REQUIRE(keys.hot.size() == 1);
  CHECK(keys.hot[0].share.middle() == Approx(0.5).epsilon(0.01));
  CHECK(keys.hot[0].identity == KeyIdentity{SeenIn{7, 50}});
  CHECK(fit_keys(rows, rows.size(), Partitioning::round_robin).hot.empty());
}

TEST_CASE("uneven partitions tell how many keys there are", "[key-fit]") {
  // 100 keys of 1,000 rows in each of 200 partitions would vary by sqrt(100) keys, which is 10,000 rows.
  std::vector<double> rows;
  for (int pair = 0; pair < 100; ++pair) rows.insert(rows.end(), {90000, 110000});
  rows.back() = 100000;
  const Estimate distinct = fit_keys(rows, rows.size(), Partitioning::hash).distinct.value();
  CHECK(distinct.low < 20000);
  CHECK(distinct.high > 20000);
  CHECK(distinct.high < 1.5 * distinct.low);
}

TEST_CASE("the pieces of a split partition are put together again", "[partition-recovery]") {
  TaskRows left{10, 40, 45, 50, 12};
  TaskRows right{3, 7, 7, 7, 4};
  std::vector<double> bytes{1, 4, 4, 5, 1};
  merge_split_tasks(left, right, bytes);
  CHECK(left == TaskRows{10, 135, 12});
  CHECK(right == TaskRows{3, 7, 4});
  CHECK(bytes == std::vector<double>{1, 13, 1});
}

TEST_CASE("a task above the coalescing target was one partition", "[partition-recovery]") {
  const auto shares = uncoalesce(std::array{60.0, 500.0, 60.0}, std::array{TaskRows{6, 50, 6}}, 7, 64).front();
  CHECK(shares[0].size() == 3);
  CHECK(shares[1] == std::vector{1.0});
  CHECK(shares[2].size() == 3);
  CHECK(uncoalesce(std::array{500.0}, std::array{TaskRows{50}}, 3, 64)[0][0] == std::vector{1.0, 0.0, 0.0});
}

TEST_CASE("the even side of a join tells how many partitions each task read", "[partition-recovery]") {
  // Four partitions of 350,000 and 50,000 rows. The first task read two, and the second a hot key of 600,000.
  const TaskRows orders{700000, 950000, 350000};
  const TaskRows customers{100000, 50000, 50000};
  const std::array bytes{80.0, 100.0, 40.0};
  CHECK(uncoalesce(bytes, std::array{orders, customers}, 4, 100).at(0) == PartitionShares{{0.5, 0.5}, {1}, {1}});

  // Of eight, the second task read two: 175,000 rows, and as many beside the hot key.
  const auto sides = uncoalesce(bytes, std::array{customers, orders}, 8, 100);
  CHECK(sides.at(0).at(1) == std::vector{0.5, 0.5});
  CHECK(sides.at(1).at(1).at(0) == Approx(775.0 / 950));
}

TEST_CASE("partitions that share out a merged task's rows hold no hot key", "[key-fit]") {
  std::vector<double> rows(200, 0);
  std::ranges::fill(std::span{rows}.last(100), 0.34);
  CHECK(fit_keys(rows, 2, Partitioning::hash).hot.empty());
  CHECK_FALSE(std::holds_alternative<EqualSizes>(fit_sizes(rows)));
}

TEST_CASE("the keys beneath a hot one have a long tail", "[key-fit]") {
  std::vector<double> rows;
  for (int pair = 0; pair < 100; ++pair) rows.insert(rows.end(), {90000, 110000});
  CHECK(fit_keys(rows, rows.size(), Partitioning::hash).zipf == 0);
  rows[7] += 1e6;
  CHECK(fit_keys(rows, rows.size(), Partitioning::hash).zipf > 0);
}

}  // namespace spillway::inference
