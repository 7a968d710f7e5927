#include <fmt/format.h>

#include "model/memory/measured.h"
#include "tests/operators/one_executor.h"
#include "tests/support/catch.h"
#include "tests/support/random_job.h"

// Every task here has a cap of 227,750,707 bytes and pages of 8,388,592, unless its case says otherwise.

namespace spillway {
namespace {

const std::string kRawSpills = "'spark.shuffle.spill.compress': false";

std::string one_partition(std::int64_t rows, int row_bytes, const std::string& keys = "") {
  return fmt::format("{{'shuffle': {{'partitions': 1, 'keys': {{{}}}}}, 'rows': {}, 'row_bytes': {}}}", keys, rows,
                     row_bytes);
}

Played play(const std::string& read, const std::string& operators, const std::string& conf = "",
            const std::string& cluster = "") {
  return OneExecutor{{fmt::format("{{'read': {}, 'operators': [{}]}}", read, operators), conf, cluster}}.play();
}

Played write_shuffle(std::int64_t rows, int row_bytes, const std::string& shuffle, const std::string& conf = "",
                     const std::string& cluster = "") {
  const std::string stage =
      fmt::format("{{'read': {}, 'write': {{'shuffle': {{{}}}}}}}", one_partition(rows, row_bytes), shuffle);
  return OneExecutor{{stage, conf, cluster}}.play();
}

std::string join_with(const std::string& keys, const std::string& right) {
  return fmt::format("{{'op': {}, 'inputs': [{{'read': {}}}]}}", keys, right);
}

}  // namespace

TEST_CASE("a sort spills whole pages when its array cannot double or a page is refused", "[sort]") {
  struct Case {
    int row;
    bool radix;
    std::int64_t run;
    int pages;
  };
  // A record takes row + 4 in a page. A full array has 32 bytes a record with radix sort and 24 with TimSort.
  for (const Case& each : {Case{24, true, 2097152, 8},    // 8 pages + 64 + 128 MiB of arrays pass the cap
                           Case{24, false, 2796202, 10},  // the same arrays
                           Case{96, true, 1593815, 19},   // 19 * 83,885 records; 20 pages + 64 MiB pass the cap
                           Case{96, false, 1398101, 17},  // 17 pages + 32 + 64 MiB
                           Case{200, true, 945760, 23},   // 23 * 41,120 records; 24 pages + 32 MiB
                           Case{200, false, 945760, 23}}) {
    CAPTURE(each.row, each.radix);
    const std::string sort = fmt::format("{{'op': 'sort', 'radix': {}}}", each.radix);
    CHECK(play(one_partition(each.run, each.row), sort).metrics.memory_spilled == 0_B);
    for (const int runs : {1, 3}) {
      const TaskMetrics spill = play(one_partition((runs * each.run) + 1, each.row), sort, kRawSpills).metrics;
      CHECK(spill.memory_spilled == kPage * each.pages * runs);
      CHECK(spill.disk_spilled == Bytes{each.row + 12} * each.run * runs);
    }
  }
}

TEST_CASE("settings change a sort", "[sort]") {
  const std::string sort = "{'op': 'sort'}";
  SECTION("without radix sort its runs are those of TimSort") {
    CHECK(play(one_partition(2796203, 24), sort, "'spark.sql.sort.enableRadixSort': false").metrics.memory_spilled ==
          kPage * 10);
  }
  SECTION("a threshold of rows spills a page for each 1,000") {
    const std::string conf = "'spark.shuffle.spill.numElementsForceSpillThreshold': 1000";
    CHECK(play(one_partition(3000, 96), sort, conf).metrics.memory_spilled == kPage * 2);
    CHECK(play(one_partition(3001, 96), sort, conf).metrics.memory_spilled == kPage * 3);
  }
  SECTION("a threshold of size counts from Spark 4.1") {
    // Record 131,073 doubles the array to 8 MiB, which with two pages passes 20 MiB.
    const std::string conf = "'spark.shuffle.spill.maxSizeInBytesForSpillThreshold': '20m'";
    CHECK(play(one_partition(131073, 96), sort, conf, "'spark': '4.1'").metrics.memory_spilled == 0_B);
    CHECK(play(one_partition(131074, 96), sort, conf, "'spark': '4.1'").metrics.memory_spilled == kPage * 2);
    CHECK(play(one_partition(131074, 96), sort, conf, "'spark': '3.5'").metrics.memory_spilled == 0_B);
  }
  SECTION("off the heap it has only that pool") {
    // The cap is 128 MiB and a page 4 MiB, with 41,943 records: 24 pages and an array of 32 MiB fill it.
    const std::string conf = "'spark.memory.offHeap.enabled': true, 'spark.memory.offHeap.size': '256m'";
    CHECK(play(one_partition(1006632, 96), sort, conf).metrics.memory_spilled == 0_B);
    const Played over = play(one_partition(1006633, 96), sort, conf);
    CHECK(over.metrics.memory_spilled == 96_MiB);
    CHECK(over.heap[Use::execution] == 0_B);
  }
  SECTION("tiny pages fill the page table") {
    // 8,191 pages of 40 records, and the array.
    CHECK(play(one_partition(327640, 96), sort, "'spark.buffer.pageSize': '4k'").failed_in.empty());
    CHECK_THAT(play(one_partition(327641, 96), sort, "'spark.buffer.pageSize': '4k'").failed_in,
               containing("8,192 pages"));
  }
  SECTION("only spark.shuffle.spill.compress decides the size of its files") {
    const auto disk = [&](const std::string& conf) {
      return play(one_partition(2000000, 96), sort, conf).metrics.disk_spilled;
    };
    CHECK(disk("") < disk(kRawSpills));
    CHECK(disk("") == disk("'spark.shuffle.compress': false"));
  }
}

TEST_CASE("a record larger than a task's share cannot be sorted", "[sort]") {
  CHECK(play(one_partition(1, 200000000), "{'op': 'sort'}").failed_in.empty());
  CHECK(play(one_partition(1, 230000000), "{'op': 'sort'}").failed_in == "sort");
}

TEST_CASE("an aggregation spills its pages and its array, and then its last batch too", "[aggregate]") {
  struct Case {
    const char* keys;
    std::int64_t run;
    Bytes spilled;
  };
  // A key takes key + buffer + 16. The first-level map has one page and 65,536 keys.
  for (const Case& each :
       {Case{"'key_bytes': 16, 'buffer_bytes': 16", 2097152, (kPage * 13) + 64_MiB},
        Case{"'key_bytes': 48, 'buffer_bytes': 24", 1825458, kCap},
        Case{"'key_bytes': 48, 'buffer_bytes': 24, 'partial': true", 1730134 + 65536, kCap - kPage}}) {
    CAPTURE(each.keys);
    const auto spill = [&](std::int64_t keys) {
      const std::string op =
          fmt::format("{{'op': 'aggregate', 'groups': {}, 'spread': 'clustered', {}}}", keys, each.keys);
      return play(one_partition(keys, 100), op).metrics.memory_spilled;
    };
    CHECK(spill(each.run) == 0_B);
    CHECK(spill(each.run + 1) == each.spilled + kPage + 256_KiB);
  }
}

TEST_CASE("a key that recurs is spilled again", "[aggregate]") {
  const auto disk = [](const char* spread) {
    const std::string op = fmt::format("{{'op': 'aggregate', 'groups': 4e6, 'spread': '{}'}}", spread);
    return play(one_partition(40000000, 32), op, kRawSpills).metrics.disk_spilled;
  };
  CHECK(disk("clustered") == 48_B * 4000000);
  // A run holds 2,097,152 of the 4e6 keys, which takes -4e6 ln(1 - 0.524) = 2.97e6 rows: 13 runs and a part.
  CHECK(disk("scattered") > 48_B * 2097152 * 13);
  CHECK(disk("scattered") < 48_B * 2097152 * 14);
}

TEST_CASE("after an aggregation that spilled, its leading keys come clustered", "[aggregate]") {
  // 40 million pairs are spilled once each. So are their 4 million first keys, which else fill 13 runs of 2,097,152.
  const auto disk = [](bool leading) {
    const std::string ops = fmt::format(
        "{{'op': 'aggregate', 'groups': 4e7, 'spread': 'clustered'}},"
        "{{'op': 'aggregate', 'groups': 4e6, 'spread': 'scattered', 'leading_keys': {}}}",
        leading);
    return play(one_partition(40000000, 32), ops, kRawSpills).metrics.disk_spilled.real() / 48;
  };
  CHECK(disk(true) == Approx(4e7 + 4e6).epsilon(0.001));
  CHECK(disk(false) > 4e7 + (2097152 * 13));
}

TEST_CASE("the shuffle writer holds nothing up to 200 partitions, and sorts from 201", "[shuffle]") {
  CHECK(write_shuffle(10000000, 96, "'partitions': 200").most_held == 0_B);
  // A record takes 104 bytes, 80,659 to a page. 24 pages and an array of 32 MiB pass the cap.
  const TaskMetrics fits = write_shuffle(1855157, 96, "'partitions': 201").metrics;
  CHECK(fits.memory_spilled == 0_B);
  CHECK(fits.disk_spilled == 0_B);
  CHECK(write_shuffle(1855158, 96, "'partitions': 201").metrics.memory_spilled == kPage * 23);
}

TEST_CASE("the shuffle writer's last batch counts as disk spill from Spark 3.5.1", "[shuffle]") {
  const auto written = [](const std::string& conf, const std::string& cluster) {
    return write_shuffle(2000000, 96, "'partitions': 201, 'compression': 0.5", conf, cluster).metrics;
  };
  CHECK(written("", "").shuffle_written == 48_B * 2000000);
  CHECK(written("", "").disk_spilled == 48_B * 2000000);
  CHECK(written("", "'spark': '3.4'").disk_spilled == 48_B * 1855157);
  CHECK(written(kRawSpills, "").disk_spilled == 48_B * 2000000);
  CHECK(written("'spark.shuffle.compress': false", "").disk_spilled >= 96_B * 2000000);
}

TEST_CASE("a round-robin repartition hides a TimSort", "[shuffle]") {
  const std::string repartition = "'partitioning': 'round_robin', 'partitions': 10";
  CHECK(write_shuffle(2796203, 24, repartition).metrics.memory_spilled == kPage * 10);
  CHECK(write_shuffle(2796203, 24, repartition, "'spark.sql.execution.sortBeforeRepartition': false").most_held == 0_B);
  CHECK(write_shuffle(2796203, 24, "'partitioning': 'round_robin', 'partitions': 1").most_held == 0_B);
}

TEST_CASE("a merge join's second sort forces out its first", "[join]") {
  // Each side takes 12 pages and an array of 32 MiB: one fits, two do not. The page that is being read stays.
  const std::string side = one_partition(1000000, 96);
  const TaskMetrics both = play(side, join_with("'sort_merge_join'", side), kRawSpills).metrics;
  CHECK(both.memory_spilled == (kPage * 11) + 32_MiB);
  CHECK(both.disk_spilled == 108_B * 1000000);
  CHECK(play(side, join_with("'sort_merge_join'", one_partition(1000, 96))).metrics.memory_spilled == 0_B);
}

TEST_CASE("a join buffers a hot key on the heap, unless its threshold is lowered", "[join]") {
  const std::string left = one_partition(1, 96);
  const std::string hot = one_partition(2000000, 96, "'distinct': 1");
  const Played by_default = play(left, join_with("'sort_merge_join', 'sorted': true", hot));
  CHECK(by_default.most_held == 0_B);
  // Each match is copied, and so is the joined row of 192 bytes, which waits in a list node of 24.
  CHECK(by_default.heap[Use::row_buffers] == Bytes::checked(2e6 * (96 + 192 + 24 + (2 * measured::kRowCopyOverhead))));

  const Played lowered = play(left, join_with("'sort_merge_join', 'sorted': true", hot),
                              "'spark.sql.sortMergeJoinExec.buffer.in.memory.threshold': 4096");
  CHECK(lowered.metrics.memory_spilled == kPage * 17);  // as a TimSort of such rows

  CHECK(play(left, join_with("'sort_merge_join', 'sorted': true, 'type': 'left_semi'", hot)).heap[Use::row_buffers] ==
        0_B);
}

TEST_CASE("a window moves a group of more than 4,096 rows into the pool", "[window]") {
  const auto window = [](std::int64_t rows) {
    return play(one_partition(rows, 96, "'distinct': 1"), "{'op': 'window', 'sorted': true}");
  };
  CHECK(window(4096).most_held == 0_B);
  CHECK(window(4097).most_held == kPage + 128_KiB);  // 64 KiB hold 2,730 records
  CHECK(window(1398101).metrics.memory_spilled == 0_B);
  CHECK(window(1398102).metrics.memory_spilled == kPage * 17);
}

TEST_CASE("a sort that a window forces out writes only the rows that the window has not taken", "[window]") {
  // The sort holds 12 pages and 32 MiB. The window gets 9 pages and an array of 16 MiB, which holds 699,050 records.
  const Played played =
      play(one_partition(1000000, 96, "'distinct': 1"), "{'op': 'sort'}, {'op': 'window', 'sorted': true}", kRawSpills);
  CHECK(played.metrics.memory_spilled == (kPage * 11) + 32_MiB);
  CHECK(played.metrics.disk_spilled.real() == Approx(108 * (1000000 - 699050)).epsilon(1e-4));
}

TEST_CASE("an object aggregation sorts its input once it has 128 keys", "[aggregate]") {
  const auto collect = [](int groups, const std::string& conf) {
    return play(one_partition(3000000, 76), fmt::format("{{'op': 'collect_list', 'groups': {}}}", groups), conf);
  };
  const Played hashed = collect(127, "");
  CHECK(hashed.most_held == 0_B);
  CHECK(hashed.heap[Use::collected_values] > 60_B * 3000000);  // each row less its key

  // 300 MB of records, at key + row + 8, make one run of at least 17 pages.
  const Played sorted = collect(1000, "");
  CHECK(sorted.metrics.memory_spilled >= kPage * 17);
  CHECK(sorted.metrics.memory_spilled < kCap);
  CHECK(collect(1000, "'spark.sql.objectHashAggregate.sortBased.fallbackThreshold': 1001").most_held == 0_B);
}

TEST_CASE("a hash join fails when its relation outgrows the task's share", "[join]") {
  const auto build = [](std::int64_t rows, const std::string& key) {
    return play(one_partition(10, 56), join_with("'hash_join', 'key': {" + key + "}", one_partition(rows, 56)));
  };
  SECTION("an UnsafeHashedRelation fills it to the byte, at key + row + 16") {
    CHECK(build(1825458, "").failed_in.empty());
    CHECK(build(1825458, "").most_held == kCap);
    CHECK(build(1825459, "").failed_in == "hash join");
  }
  SECTION("a LongToUnsafeRowMap stops at 128 MiB of rows + 8, as doubling that needs 384") {
    const std::string key = "'packed': true, 'rows_per_key': 1024";
    CHECK(build(2097152, key).failed_in.empty());
    CHECK(build(2097152, key).most_held == 128_MiB + (16_B * 4096));
    CHECK(build(2097153, key).failed_in == "hash join");
  }
}

TEST_CASE("an executor stores a broadcast twice, whatever the number of its tasks", "[join]") {
  OneExecutor executor{{R"({'read': {'partitions': 3, 'rows': 3000, 'row_bytes': 50}, 'operators': [
      {'op': 'broadcast_join', 'broadcast': {'rows': 1000, 'row_bytes': 64, 'compression': 0.5}}]})"}};
  CHECK(executor.play().most_held == 0_B);
  executor.play_stage(0);
  // The value has a whole page and 2,048 slots; the pieces are half of 1,000 keys and rows.
  const Bytes pieces = executor.store().pool(MemoryMode::on_heap).storage_used() - kPage - (16_B * 2048);
  CHECK(pieces.real() == Approx(40000).epsilon(0.01));
}

TEST_CASE("an RDD collection has 5 MiB for nothing, and spills at about the cap", "[rdd]") {
  const auto sort = [](std::int64_t records, const std::string& conf) {
    return play(one_partition(records, 50), "{'op': 'rdd_combine', 'sorted': true, 'object_bytes': 200}", conf);
  };
  CHECK(sort(20000, "").most_held == 0_B);
  CHECK(sort(40000, "").most_held > 5_MiB);  // it asks for twice its size, less what it has
  CHECK(sort(900000, "").metrics.memory_spilled == 0_B);
  // 300 MB make one run. Its size is an estimate, from a sample.
  CHECK(sort(1500000, "").metrics.memory_spilled.real() == Approx((kCap + 5_MiB).real()).epsilon(0.15));
  const std::string forced =
      "'spark.shuffle.spill.numElementsForceSpillThreshold': 999, 'spark.shuffle.compress': false";
  CHECK(sort(3500, forced).metrics.disk_spilled == 50_B * 3000);
}

TEST_CASE("a task leaves nothing in the pool, however it ends", "[property]") {
  int spilled = 0;
  int failed = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const Job job = RandomJob{seed}.make();
    CAPTURE(seed, job.stages, job.conf);
    OneExecutor executor{job, 0};
    for (StageIndex stage = 0; stage < executor.stages(); ++stage) {
      for (std::size_t task = 0; task < executor.tasks_of(stage); ++task) {
        const Played played = executor.play(stage, task);
        spilled += played.metrics.memory_spilled > 0_B ? 1 : 0;
        failed += played.failed_in.empty() ? 0 : 1;
        for (const MemoryMode mode : {MemoryMode::on_heap, MemoryMode::off_heap}) {
          const UnifiedPool& pool = executor.store().pool(mode);
          REQUIRE((pool.execution_used() == 0_B && pool.active_tasks() == 0));
        }
      }
    }
    // All that is left in storage is blocks, and none is locked.
    for (const MemoryMode mode : {MemoryMode::on_heap, MemoryMode::off_heap}) {
      executor.store().evict(mode, executor.store().pool(mode).storage_used(), {});
      REQUIRE(executor.store().pool(mode).storage_used() == 0_B);
    }
  }
  CHECK(spilled > 100);
  CHECK(failed > 10);
}

}  // namespace spillway
