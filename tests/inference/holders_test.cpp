// What holds memory outside the pool, as found in the logs of tests/truth/jobs/holders.py.

#include <map>

#include "tests/inference/recordings.h"
#include "tests/support/catch.h"

namespace spillway::inference {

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
