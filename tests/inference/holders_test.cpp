// What holds memory outside the pool, as found in the logs of tests/truth/jobs/holders.py.

#include <map>

#include "model/cluster/simulate.h"
#include "model/partitioning/stage_tasks.h"
#include "tests/inference/made_run.h"
#include "tests/inference/recordings.h"
#include "tests/support/catch.h"

namespace spillway::inference {
namespace {

/// Four tasks, each of which reads `bytes` and gives `rows` from the scan that counts them in metric 1.
MadeRun run_of_scan(std::string_view plan, std::int64_t rows, Bytes bytes) {
  MadeRun made{plan};
  for (eventlog::ObservedTask& task : made.add_stage(std::vector<MadeRun::Task>(4, {{{1, rows}}})).tasks) {
    task.metrics->input_bytes = bytes;
    task.metrics->input_records = rows;
  }
  return made;
}

}  // namespace

TEST_CASE("a scan whose files the log does not count gets more tasks with more data", "[holders]") {
  const Workload workload =
      run_of_scan("|BatchScan csv t[a#1] CSVScan Format: csv, ReadSchema: struct<a:int>|number of output rows=1",
                  1000000, 100_MiB)
          .inferred()
          .workload;
  // No two files of 100 MiB fit a split of 128.
  CHECK(split_scan(all_of_kind<FileRead>(workload).at(0), 10, {}, 4).size() == 40);
  CHECK(all_of_kind<UserCode>(workload).empty());
}

TEST_CASE("an Iceberg table is split by its own rule", "[holders]") {
  const PartitioningConf conf{.max_partition_bytes = 1_MiB};
  const auto tasks = [&conf](std::int64_t files, Bytes each, bool small_row_groups) {
    const FileRead table{.count = files, .bytes = each * files, .splittable = small_row_groups, .split_size = 128_MiB};
    return split_scan(table, 1, conf, 4).size();
  };
  CHECK(tasks(100, 512_MiB, false) == 400);
  // With under 200 splits, they shrink to 10 x 320 / 200 = 16 MiB, if the row groups allow.
  CHECK(tasks(10, 320_MiB, true) == 200);
  CHECK(tasks(10, 320_MiB, false) == 30);
  CHECK(tasks(40, 1_MiB, false) == 10);  // each weighs 4 of the 16 MiB
}

TEST_CASE("a record that is a whole file is held, and rows that a filter dropped are no part of one", "[holders]") {
  const auto held = [](std::string_view filters, std::int64_t rows, eventlog::Millis collecting = 0) {
    MadeRun made = run_of_scan("Scan json |FileScan json [a#1] PushedFilters: [" + std::string{filters} +
                                   "], ReadSchema: struct<a:string>|number of output rows=1",
                               rows, 50'000'000_B);
    for (eventlog::ObservedTask& task : made.run.stages[0].tasks) task.metrics->gc_time = collecting;
    const auto holders = all_of_kind<UserCode>(made.inferred().workload);
    return holders.empty() ? 0 : holders.front().largest_record.low;
  };
  CHECK(held("", 1) == 4 * 5e7);
  CHECK(held("EqualTo(a,x)", 2) == 0);
  CHECK(held("", 900000) == 0);
  CHECK(held("", 900000, 300) == 5e7);  // one array, which kept the collector busy
}

TEST_CASE("a healthy log shows that whole files, or many open ones, will not fit a small heap", "[holders]") {
  // With 480m, Spark ran out of heap on the text and on 120 open files a task, and collected garbage for 150 seconds on
  // the JSON.
  for (const std::string job : {"whole-text", "json-array", "fanout"}) {
    Inferred healthy = inferred_from({"lakehouse/" + job + "/roomy"});
    CHECK(is_safe(simulate(healthy.workload, healthy.shape, {.trials = 9}).verdict));
    healthy.shape.overrides["spark.executor.memory"] = "480m";
    CHECK_FALSE(is_safe(simulate(healthy.workload, healthy.shape, {.trials = 9}).verdict));
  }
}

TEST_CASE("both kinds of MERGE are a join and a write, with no unknown operator", "[holders]") {
  // One merge was copy-on-write, and ended in ReplaceData. The other was merge-on-read, and ended in WriteDelta.
  const Inferred merges = inferred_from({"lakehouse/merges/roomy"});
  CHECK(all_of_kind<Unmodelled>(merges.workload).empty());
  CHECK(all_of_kind<SortMergeJoin>(merges.workload).size() == 2);
  const auto writes_files = [](const Stage& stage) { return std::holds_alternative<FileWrite>(stage.write); };
  CHECK(std::ranges::count_if(merges.workload.stages, writes_files) == 2);
}

TEST_CASE("an unknown source, function or sink is an operator that is not modelled", "[holders]") {
  const Workload workload = run_of_scan(
                                "|AppendData com.example.Load@1\n"
                                " |SortAggregate(key=[], functions=[top_words(a#1)])\n"
                                "  |BatchScan t[a#1] class com.example.Scan|number of output rows=1",
                                1000, 1_MiB)
                                .inferred()
                                .workload;
  std::vector<std::string> names;
  for (const Unmodelled& each : all_of_kind<Unmodelled>(workload)) names.push_back(each.name);
  CHECK(names ==
        std::vector<std::string>{"the source of BatchScan", "the function top_words", "the sink of AppendData"});
}

TEST_CASE("an Iceberg write keeps many files open unless its rows are sorted", "[holders]") {
  const auto fanout = [](const std::string& beneath) {
    const std::string plan =
        "|AppendData IcebergWrite(table=t, format=PARQUET)\n " + beneath + "\n  |Range (0, 9)|number of output rows=1";
    return std::get<FileWrite>(run_of_scan(plan, 1000, 0_B).inferred().workload.stages.at(0).write).fanout;
  };
  CHECK(fanout("|Project [id#1L]") == Estimate{1, 200});
  CHECK_FALSE(fanout("|Sort [id#1L ASC NULLS FIRST], false, 0"));
}

TEST_CASE("a write's sort and files are found whether or not the plan shows them", "[holders]") {
  const Workload workload = inferred_from({"kinds/other-holders/roomy"}).workload;
  // Five days in ORC, then three buckets of each in Parquet: with planned writes, and without.
  for (StageIndex stage = 0; stage < 4; ++stage) {
    const bool buckets = stage % 2 == 1;
    const auto& write = std::get<FileWrite>(workload.stages.at(stage).write);
    CHECK(write.format == (buckets ? FileFormat::parquet : FileFormat::orc));
    CHECK(write.partitions == (buckets ? 15 : 5));
    CHECK(write.number_columns == 4);
    CHECK(workload.stages[stage].operators.back().kind == OperatorKind{Sort{.radix = !buckets, .for_write = true}});
  }
  CHECK(std::get<FileWrite>(workload.stages.at(4).write).format == FileFormat::text);
  CHECK(all_of_kind<Sort>(workload).size() == 4 + 1);  // and that of the second window
}

TEST_CASE("windows that collect, a cartesian product and a top-k are found", "[holders]") {
  const Workload workload = inferred_from({"kinds/other-holders/roomy"}).workload;
  const auto windows = all_of_kind<Window>(workload);
  REQUIRE(windows.size() == 2);
  CHECK(windows[0].set);
  CHECK(windows[1] == Window{.partitioned = false, .collected_bytes = 8 + 200, .frame_rows = 10, .sliding_rows = 10});
  CHECK(all_of_kind<Cartesian>(workload).size() == 1);
  CHECK(all_of_kind<TopK>(workload) == std::vector{TopK{5000}});
}

TEST_CASE("each stateful operator has one store through its batches, under foreachBatch too", "[holders]") {
  const Workload workload = inferred_from({"kinds/stateful-queries/roomy"}).workload;
  std::map<std::string, std::vector<double>> rows;
  for (const StateStore& store : all_of_kind<StateStore>(workload)) rows[store.name].push_back(store.rows);
  // Sessions, a deduplication and its limit, ten shards in Python, and two more deduplications of 2,000 rows a batch.
  CHECK(rows.size() == 6);
  CHECK(rows["state 4"] == std::vector<double>{10, 10});
  CHECK(rows["state 5"] == std::vector<double>{2000, 4000});
  CHECK(all_of_kind<Unmodelled>(workload).empty());
}

TEST_CASE("a stream that is stopped in the middle of a batch has not failed", "[holders]") {
  CHECK(eventlog::read_log("tests/truth/kinds/stateful-queries/roomy.zstd").outcome == eventlog::RunOutcome::succeeded);
}

}  // namespace spillway::inference
