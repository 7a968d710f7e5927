// What is inferred from real logs, held against the jobs in tests/truth/jobs that wrote them.

#include <algorithm>
#include <cmath>

#include "model/cluster/simulate.h"
#include "model/workload/flow.h"
#include "tests/inference/recordings.h"
#include "tests/support/catch.h"
#include "tools/eventlog/read_log.h"
#include "tools/inference/infer.h"

namespace spillway::inference {
namespace {

Workload roomy(const std::string& job) { return inferred_from({"runs/" + job + "/roomy"}).workload; }

}  // namespace

TEST_CASE("a global sort is a range shuffle of its rows, counted once though sampling reads them too", "[infer]") {
  const Workload workload = roomy("sort");
  REQUIRE(workload.shuffles.size() == 1);
  const Flow shuffled = shuffle_flow(workload.shuffles[0], nominal_flows(workload));
  CHECK(workload.shuffles[0].partitioning == Partitioning::range);
  CHECK(shuffled.rows == 4e6);
  CHECK(shuffled.row_bytes == 48 + 112);
  CHECK(all_of_kind<Sort>(workload) == std::vector{Sort{.radix = true}});
}

TEST_CASE("a local checkpoint is a cache of the stage that made it, as large as its readers report", "[infer]") {
  const Workload workload = inferred_from({"pipelines/checkpointed-totals/roomy"}).workload;
  REQUIRE(workload.caches.size() == 1);
  CHECK(all_of_kind<CacheRead>(workload).size() == 2);
  // Each of the two stages that read it logged 238.3 MiB for 1,928,393 rows.
  CHECK(workload.caches[0].stored_row_bytes.value().middle() == Approx(238.3 * (1 << 20) / 1928393).epsilon(0.001));
}

TEST_CASE("text that rows are grouped by is taken as short, where nothing measures it", "[infer]") {
  // l_suppkey and the one letter of l_returnflag make a row of 8 + 2 * 8 + 8 bytes.
  const auto groups = all_of_kind<ObjectAggregate>(inferred_from({"pipelines/shipment-logs/roomy"}).workload);
  CHECK(groups.at(0).key_bytes == Approx(32).margin(8));
}

TEST_CASE("JSON files that are smaller than their field names are compressed, and do not split", "[infer]") {
  // The job reads three gzip files.
  const auto reads = all_of_kind<FileRead>(inferred_from({"pipelines/last-events/roomy"}).workload);
  CHECK(reads.at(0).count == 3);
  CHECK(!reads.at(0).splittable);
}

TEST_CASE("a broadcast join is marked only where the next shuffle is by its keys", "[infer]") {
  const auto same_keys = [](const std::string& job) {
    return all_of_kind<BroadcastJoin>(inferred_from({"pipelines/" + job + "/roomy"}).workload).at(0).same_keys;
  };
  CHECK(same_keys("address-history"));  // joined and then partitioned by c_custkey
  CHECK(!same_keys("daily-buyers"));    // joined by l_orderkey, and grouped by day
}

TEST_CASE("the rows that a broadcast sends to the driver tell its size to the planner", "[infer]") {
  const auto join = all_of_kind<BroadcastJoin>(inferred_from({"pipelines/daily-buyers/roomy"}).workload).at(0);
  // Spark broadcast the orders in this run, and shuffled them at twice the data, under a threshold of 10 MiB.
  CHECK(join.estimate.value() <= 10_MiB);
  CHECK(join.estimate.value() > 5_MiB);
}

TEST_CASE("a task with more rows than another, but no more bytes, shows no hot key", "[infer]") {
  // Orders are sorted by the length of their comment and by customer. The 814,000 short ones fill a task as the rest
  // do.
  CHECK(inferred_from({"pipelines/remark-lengths/roomy"}).workload.shuffles.at(0).keys.hot.empty());
}

TEST_CASE("a small task shows how fast new keys become rare", "[infer]") {
  const auto aggregates = all_of_kind<HashAggregate>(inferred_from({"pipelines/brand-reach/roomy"}).workload);
  // The log's tasks read 207,423 and 3,022,848 lines, and gave 229,000 and 951,000 groups.
  const double power = std::log(951.0 / 229) / std::log(3022848.0 / 207423);
  CHECK(aggregates.at(0).grouping.growth.value() == Approx(power).epsilon(0.01));
}

TEST_CASE("an object aggregation that is forced to spill writes only the rows that it has not given", "[infer]") {
  Inferred job = inferred_from({"pipelines/nested-customers/roomy"});
  job.shape.overrides["spark.executor.memory"] = "640m";
  // In tight.zstd each of two tasks freed 72 MiB, and they wrote 12.2 and 12.7 MiB of it.
  CHECK(simulate(job.workload, job.shape, {}).spill.disk.median.real() == Approx(24.9 * (1 << 20)).epsilon(0.2));
}

TEST_CASE("Spark 3.5.5 does not coalesce the stage that fills a cache", "[infer]") {
  const Inferred job = inferred_from({"pipelines/cached-offers/twice"});
  const Prediction replayed = simulate(job.workload, job.shape, {.trials = 1});
  // In the log, the join that fills it and the three stages that read it have 200 tasks each.
  CHECK(std::ranges::count(replayed.stages, 200, &StagePrediction::tasks) == 4);
}

TEST_CASE("a function that ran for a moment on a few rows cannot have filled the heap", "[infer]") {
  std::array runs{eventlog::read_log("tests/truth/runs/rdd-sort/roomy.zstd")};
  const auto most_allowed = [&](double cpu_seconds) {
    for (auto& [id, stage] : runs[0].stages) {
      stage.name = "map at Job.scala:1";
      for (eventlog::ObservedTask& task : stage.tasks) task.metrics = {.run_time = 50, .cpu_seconds = cpu_seconds};
    }
    return infer(runs).workload.stages.front().residuals.at(Resource::user_objects).high;
  };
  // A hundredth of a second makes 10 MiB of objects. Ten seconds may have filled half of each task's 1.5 GiB.
  CHECK(most_allowed(0.01) < (12_MiB).real());
  CHECK(most_allowed(10) > (600_MiB).real());
}

TEST_CASE("an iterative job does not read the shuffles behind its caches again in each round", "[infer]") {
  const Inferred als = inferred_from({"timed/als/roomy"});
  // The log's application ran for 69.4 s.
  CHECK(simulate(als.workload, als.shape, {.trials = 3}).seconds.median == Approx(69.4).epsilon(0.05));
}

TEST_CASE("a partial and a final aggregation give the number of possible keys and of those met", "[infer]") {
  const auto aggregates = all_of_kind<HashAggregate>(roomy("aggregate"));
  REQUIRE(aggregates.size() == 2);
  CHECK(aggregates[0].partial);
  CHECK(aggregates[0].grouping.keys.value().middle() == Approx(4e6).epsilon(0.01));
  CHECK(aggregates[1].grouping.keys.value().middle() == Approx(4e6 * (1 - std::exp(-6e6 / 4e6))).epsilon(0.01));
  // One long for the key. Sum, min, max, count and the two fields of avg for the buffer.
  CHECK(aggregates[1].key_bytes == 8 + 8);
  CHECK(aggregates[1].buffer_bytes == 8 + (6 * 8));
}

TEST_CASE("a join's hot key is found on its skewed side alone", "[infer]") {
  const Workload workload = roomy("skew-join");
  std::vector<HotKey> hot;
  for (const Shuffle& shuffle : workload.shuffles)
    hot.insert(hot.end(), shuffle.keys.hot.begin(), shuffle.keys.hot.end());
  REQUIRE(hot.size() == 1);
  CHECK(hot[0].share.middle() == Approx(0.5).epsilon(0.02));
  CHECK(all_of_kind<SortMergeJoin>(workload).size() == 1);
}

TEST_CASE("a hot key is found though adaptive execution merged the partitions beside it", "[infer]") {
  std::vector<HotKey> hot;
  for (const Shuffle& shuffle : roomy("null-customers").shuffles)
    hot.insert(hot.end(), shuffle.keys.hot.begin(), shuffle.keys.hot.end());
  REQUIRE(hot.size() == 1);
  CHECK(hot[0].share.middle() == Approx(0.3).epsilon(0.02));
}

TEST_CASE("an RDD's objects have the same size whether or not the log spilled", "[infer]") {
  const auto object_bytes = [](const std::string& log) {
    return inferred_from({"runs/rdd-distinct/" + log}).workload.shuffles.at(0).object_bytes.middle();
  };
  CHECK(object_bytes("tight") == Approx(object_bytes("roomy")).epsilon(0.1));
}

TEST_CASE("a broadcast that its files' size allowed becomes a merge join when they double", "[infer]") {
  const Inferred job = inferred_from({"runs/grown-catalog/roomy"});
  const auto switches = [&](double scale) {
    const Prediction prediction = simulate(job.workload, job.shape, {.trials = 1, .scale = scale});
    return std::ranges::count(prediction.assumptions, "join_switched", &Assumption::code);
  };
  CHECK(switches(1) == 0);
  CHECK(switches(2) == 1);
}

TEST_CASE("858 MiB of spill readers are safe in a heap of 1g, as they really were", "[infer]") {
  Inferred job = inferred_from({"thresholds/spill-readers/roomy"});
  job.shape.conf["spark.executor.memory"] = "1g";
  const Prediction prediction = simulate(job.workload, job.shape, {});
  CHECK(prediction.verdict == Verdict::spills);
  // 143 files, each with three buffers that take two regions of 1 MiB.
  CHECK(prediction.peaks.heap.holders.front().bytes == 6_MiB * 143);
}

TEST_CASE("a cache's size comes from its reader", "[infer]") {
  const Workload workload = roomy("cache-then-sort");
  REQUIRE(workload.caches.size() == 1);
  // Ten longs that do not compress.
  CHECK(workload.caches[0].stored_row_bytes.value().middle() == Approx(80).epsilon(0.05));
  CHECK(workload.caches[0].level.disk);
}

TEST_CASE("a string key rules out the packed hash relation", "[infer]") {
  const auto joins = all_of_kind<HashJoin>(roomy("hash-join"));
  REQUIRE(joins.size() == 1);
  CHECK_FALSE(joins[0].key.packed);
  CHECK(joins[0].build == Side::right);
}

TEST_CASE("a second log of a job adds its tasks to the fit of time", "[infer]") {
  const Workload alone = inferred_from({"timed/sort/roomy"}).workload;
  const Workload pooled = inferred_from({"timed/sort/roomy", "timed/sort/tight"}).workload;
  REQUIRE(pooled.stages.size() == alone.stages.size());
  CHECK_FALSE(pooled.stages.back().time == alone.stages.back().time);
  CHECK(pooled.shuffles == alone.shuffles);
}

TEST_CASE("a run on an idle machine replays its own time", "[infer]") {
  const std::string name = GENERATE("sort/roomy", "sort/tight", "aggregate/roomy", "aggregate/tight");
  const std::array runs{eventlog::read_log("tests/truth/timed/" + name + ".zstd")};
  const Inferred own = infer(runs);
  const double real = static_cast<double>(runs[0].end.value() - runs[0].start.value()) / 1000;
  CHECK(simulate(own.workload, own.shape, {.trials = 5}).seconds.median == Approx(real).epsilon(0.1));
}

TEST_CASE("both sides of a self join read the whole shuffle", "[infer]") {
  // 800,000 baskets of three items make three pairs each, less the 1 in 1,500 whose items are the same.
  const Workload workload = roomy("basket-pairs");
  const auto& operators = workload.stages.at(1).operators;
  const auto join = std::ranges::find_if(operators, [](const Operator& op) { return op.inputs.size() == 2; });
  CHECK(join->rows.value() == Approx(2.4e6 * (1 - (1 / 1500.0))).epsilon(1e-3));
}

TEST_CASE("a sort aggregation's shuffle measures the string that it keeps", "[infer]") {
  // Two columns, and 40 to 120 bytes that are padded to a word: 8 + 2 * 8 + 80 + 3.5.
  const Workload workload = inferred_from({"runs/latest-status/tight"}).workload;
  CHECK(workload.stages.front().operators.at(1).row_bytes.value().middle() == Approx(107.5).epsilon(0.02));
}

TEST_CASE("the size of a hash join's relation shows that its keys repeat", "[infer]") {
  // Each key has three rows, and the slots tell that to within a doubling.
  const auto joins = all_of_kind<HashJoin>(inferred_from({"edges/outer-hash-join/roomy"}).workload);
  CHECK(joins.at(0).key.rows_per_key > 3 / 2.0);
  CHECK(joins.at(0).key.rows_per_key < 3 * 2);
}

TEST_CASE("shuffled lists of numbers leave the rest of their rows to the key", "[infer]") {
  // A bigint and a shipping mode of at most seven letters: null bits, two slots and one word.
  const auto lists = all_of_kind<ObjectAggregate>(inferred_from({"pipelines/supplier-parts/roomy"}).workload);
  CHECK(lists.at(0).key_bytes == Approx(8 + 16 + 8).margin(4));
}

TEST_CASE("a join that adaptive execution broadcast is a merge join again without it", "[infer]") {
  // Real Spark spilled 520 MiB on this shape, of which the join's sorts 336.
  const Workload workload = roomy("late-broadcast");
  const Shape shape = inferred_from({"runs/late-broadcast/600m-2c-merge"}).shape;
  CHECK(simulate(workload, shape).spill.memory.median.real() == Approx((520_MiB).real()).epsilon(0.1));
}

TEST_CASE("so is one whose shuffle adaptive execution read by partition", "[infer]") {
  // Real Spark spilled 200 MiB without it.
  const Workload workload = inferred_from({"tpc/tpcds-q54/roomy"}).workload;
  const Shape shape = inferred_from({"tpc/tpcds-q54/no-aqe"}).shape;
  CHECK(simulate(workload, shape, {.trials = 5}).spill.memory.median.real() == Approx((200_MiB).real()).epsilon(0.1));
}

TEST_CASE("a stage that a join switch adds starts no sooner than its query", "[infer]") {
  Inferred query = inferred_from({"recommended/tpch-q14/today"});
  const double logged_start = simulate(query.workload, query.shape, {.trials = 1}).stages.front().start_seconds;
  query.shape.conf["spark.sql.autoBroadcastJoinThreshold"] = "-1";
  for (const StagePrediction& stage : simulate(query.workload, query.shape, {.trials = 1}).stages) {
    CHECK(stage.start_seconds >= logged_start);
  }
}

TEST_CASE("a merge join does not sort a partition that has nothing to match", "[infer]") {
  // Two of the four tasks had no row on the left and read none on the right. The others spilled 24 MiB each.
  const Inferred query = inferred_from({"tpc/tpcds-q82/no-aqe"});
  const Prediction replay = simulate(query.workload, query.shape, {.trials = 5});
  CHECK(replay.spill.memory.median.real() == Approx((48_MiB).real()).epsilon(0.1));
}

TEST_CASE("a union of inputs that are partitioned alike runs in their common tasks", "[infer]") {
  // On this shape Spark read the three partitions of both shuffles in three tasks.
  const Shape shape = inferred_from({"runs/both-channels/640m-3c-3p"}).shape;
  CHECK(simulate(roomy("both-channels"), shape, {.trials = 1}).stages.back().tasks == 3);
}

}  // namespace spillway::inference
