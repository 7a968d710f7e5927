// Holds each rule against spark_values.txt, whose lines record_spark.py describes.

#include <fstream>
#include <sstream>

#include "model/partitioning/adaptive_rules.h"
#include "model/partitioning/shuffle_keys.h"
#include "model/partitioning/stage_tasks.h"
#include "tests/partitioning/planning.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

constexpr std::int64_t kRecordedCores = 2;

struct Recorded {
  std::string line;
  std::vector<std::vector<std::string>> lists;

  template <typename Value = std::int64_t>
  [[nodiscard]] std::vector<Value> list(std::size_t index) const {
    std::vector<Value> values;
    for (const std::string& word : lists.at(index)) values.emplace_back(std::stoll(word));
    return values;
  }
};

std::vector<Recorded> recorded(const std::string& rule) {
  std::ifstream file{"tests/partitioning/spark_values.txt"};
  std::vector<Recorded> cases;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(rule + " |")) continue;
    cases.push_back({line, {}});
    std::istringstream words{line.substr(rule.size())};
    for (std::string word; words >> word;) {
      if (word == "|") {
        cases.back().lists.emplace_back();
      } else {
        cases.back().lists.back().push_back(word);
      }
    }
  }
  REQUIRE(!cases.empty());
  return cases;
}

KeyIdentity recorded_key(const std::string& type, const std::string& value) {
  if (type == "int") return std::int32_t{std::stoi(value)};
  if (type == "long") return std::int64_t{std::stoll(value)};
  if (type == "string") return value;
  return NullKey{};
}

TEST_CASE("keys hash to the partitions that Spark gives them", "[spark-values]") {
  for (const Recorded& spark : recorded("hash")) {
    INFO(spark.line);
    const std::int32_t hash = *sql_hash(recorded_key(spark.lists[0][0], spark.lists[0][1]));
    CHECK(RowCounts{hash, partition_of(hash, 200)} == spark.list(1));
  }
}

TEST_CASE("files are cut and packed into Spark's tasks", "[spark-values]") {
  for (const Recorded& spark : recorded("files")) {
    INFO(spark.line);
    const RowCounts settings = spark.list(0);
    const PartitioningConf conf{
        .max_partition_bytes = Bytes{settings[1]}, .open_cost = Bytes{settings[2]}, .max_file_partitions = settings[3]};
    CHECK(split_files(spark.list<Bytes>(1), settings[0] == 1, conf, kRecordedCores) == spark.list<Bytes>(2));
  }
}

TEST_CASE("sizes are reported as Spark's map statuses report them", "[spark-values]") {
  for (const Recorded& spark : recorded("block")) {
    std::vector<Bytes> sizes = spark.list<Bytes>(0);
    std::ranges::transform(sizes, sizes.begin(), rounded_block_size);
    CHECK(sizes == spark.list<Bytes>(1));
  }
  for (const Recorded& spark : recorded("status")) {
    INFO(spark.line);
    const std::vector<Bytes> sizes = reported_sizes(spark.list(0), spark.list(1), 1, {.highly_compressed_above = 16});
    const std::vector<double> expected = spark.list<double>(2);
    REQUIRE(sizes.size() == expected.size());
    // Spark rounds each map's mean block down to a whole byte.
    for (std::size_t i = 0; i < sizes.size(); ++i) CHECK(sizes[i].real() == Approx(expected[i]).epsilon(1e-6));
  }
}

TEST_CASE("partitions are coalesced where Spark coalesces them", "[spark-values]") {
  for (const Recorded& spark : recorded("coalesce")) {
    INFO(spark.line);
    const RowCounts settings = spark.list(0);
    const PartitioningConf conf{.min_partition_size = Bytes{settings[2]}, .advisory_size = Bytes{settings[0]}};
    const Bytes target = coalescing_target(Bytes{total_of(spark.list(1))}, settings[1], conf);
    std::vector<std::size_t> edges;
    for (const IndexRange& task : coalesce_partitions(spark.list<Bytes>(1), target, conf.min_partition_size)) {
      edges.insert(edges.end(), {task.begin, task.end});
    }
    CHECK(edges == spark.list<std::size_t>(2));
  }
}

TEST_CASE("a skewed partition is split at the maps where Spark splits it", "[spark-values]") {
  for (const Recorded& spark : recorded("split")) {
    INFO(spark.line);
    std::vector<double> running{0};
    for (const double block : spark.list<double>(1)) running.push_back(running.back() + block);
    std::vector<std::size_t> starts;
    for (const IndexRange& piece : split_by_maps(running, spark.list<double>(0)[0])) starts.push_back(piece.begin);
    CHECK(starts == spark.list<std::size_t>(2));
  }
}

TEST_CASE("a skewed join gets the tasks that it got in Spark", "[spark-values]") {
  for (const Recorded& spark : recorded("join")) {
    INFO(spark.line);
    const bool inner = spark.lists[0][0] == "inner";
    Planning stage;
    stage.cores = kRecordedCores;
    stage.conf.consumers.shuffle_compress = false;
    stage.conf.partitioning = {
        .shuffle_partitions = 16, .min_partition_size = 1_KiB, .advisory_size = 600_KiB, .skew_threshold = 100_KiB};
    // A row of one long takes 16 bytes, and 4 for its length.
    stage.join({.volume = {160'000, 20}, .maps = 8, .known_sizes = {{16, ListedSizes{spark.list<double>(1)}}}},
               {.volume = {80'000, 20}, .maps = 2, .known_sizes = {{16, ListedSizes{spark.list<double>(2)}}}},
               {inner ? JoinType::inner : JoinType::full_outer});
    const StageTasks tasks = stage.plan();
    const RowCounts rows = rows_of(tasks);
    const std::vector<double> expected = spark.list<double>(3);
    CHECK(split_partitions(tasks) == (inner ? 1 : 0));
    REQUIRE(rows.size() == expected.size());
    // A piece is taken as its maps' share of the partition; the real maps differ by chance.
    for (std::size_t i = 0; i < rows.size(); ++i) CHECK(rows[i] == Approx(expected[i]).epsilon(0.005));
  }
}

}  // namespace
}  // namespace spillway
