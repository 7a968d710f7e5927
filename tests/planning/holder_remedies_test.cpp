#include "tests/support/catch.h"
#include "tests/support/scenario_text.h"
#include "tools/planning/commands.h"

namespace spillway::testing {
namespace {

/// Of one stage on two executors of 1g and two cores.
results::Overrides fix_for(const std::string& stage, const std::string& conf = "") {
  const scenario::Scenario file = scenario_of({"{" + stage + "}", conf});
  const input::Input input{.workload = *file.workload, .shape = file.shape};
  return planning::diagnose(input, std::nullopt, {.trials = 3}).fix.value().change.conf;
}

const std::string kRows = "'read': {'partitions': 4, 'rows': 2e7, 'row_bytes': 200}";
const std::string kProvider = "spark.sql.streaming.stateStore.providerClass";
const std::string kRocksDb = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider";

TEST_CASE("each holder outside the pool has its own fix, which needs no more memory", "[diagnose]") {
  using results::Overrides;
  CHECK(fix_for(kRows + ", 'operators': [{'op': 'top_k', 'count': 2e6}]") ==
        Overrides{{"spark.sql.execution.topKSortFallbackThreshold", "2000000"}});
  CHECK(
      fix_for(kRows + ", 'write': {'files': {'partitions': 150}}", "'spark.sql.maxConcurrentOutputFileWriters': 200") ==
      Overrides{{"spark.sql.maxConcurrentOutputFileWriters", "0"}});
  // Two tasks each hold a vector of twice their batch, the one before it, and a gap of up to twice the new one: 7
  // batches. With rows of 40 KB that is 1,147 MB at 2,048 rows, and half that at 1,024.
  CHECK(fix_for("'read': {'files': {'count': 4, 'bytes': '40m'}, 'rows': 1e5, 'row_bytes': 40000}") ==
        Overrides{{"spark.sql.parquet.columnarReaderBatchSize", "1024"}});
  CHECK(fix_for(kRows + ", 'operators': [{'op': 'state', 'state_rows': 2e7}]") == Overrides{{kProvider, kRocksDb}});
  CHECK(fix_for("'read': {'partitions': 20, 'rows': 5e6, 'row_bytes': 140}, 'write': {'collect': {'to_pandas': true, "
                "'compression': 0.1}}",
                "'spark.driver.memoryOverhead': '8g'") ==
        Overrides{{"spark.sql.execution.arrow.pyspark.enabled", "true"}});
}

TEST_CASE("a container that RocksDB overfills is fixed by a limit on RocksDB", "[diagnose]") {
  const results::Overrides fix = fix_for(
      "'read': {'partitions': 400, 'rows': 4000, 'row_bytes': 16}, 'operators': [{'op': 'state', 'state_rows': 1e8}]",
      "'" + kProvider + "': '" + kRocksDb + "'");
  CHECK(fix.at("spark.sql.streaming.stateStore.rocksdb.boundedMemoryUsage") == "true");
}

}  // namespace
}  // namespace spillway::testing
