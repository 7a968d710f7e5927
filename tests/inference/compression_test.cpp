// lz4 writes the bytes that it has not just seen, and three more each time that it resumes copying.

#include "tests/support/catch.h"
#include "tools/eventlog/read_log.h"
#include "tools/inference/observed_shape.h"
#include "tools/inference/solve/compression/sample_records.h"

namespace spillway::inference {
namespace {

SampleColumn number_column(std::uint64_t variable, double distinct, double varying_bytes) {
  return {.values = {.variable = variable, .order = variable, .origin_rows = 1e30, .distinct = distinct},
          .varying_bytes = varying_bytes};
}

TEST_CASE("made-up records compress to what is new in each", "[spill-files]") {
  CHECK(compressed_record_bytes({.columns = {number_column(1, 1, 8)}, .rows = {{0}}}) < 0.2);
  CHECK(compressed_record_bytes({.columns = {number_column(1, 1e15, 8)}, .rows = {{0}}}) == Approx(8 + 3).epsilon(0.1));

  SampleColumn in_runs = number_column(1, 1e15, 8);
  in_runs.changes = 0.25;
  // A run is one more copy.
  const double bytes = compressed_record_bytes({.columns = {in_runs}, .rows = {{0}}});
  CHECK(bytes > (8 + 3) / 4.0);
  CHECK(bytes < (8 + 3 + 3 + 3) / 4.0);
}

TEST_CASE("sorting by a key also brings together the columns that it decides", "[spill-files]") {
  // One record in a hundred begins a new item, and the second column is the item's own or anyone's.
  const auto bytes = [](double origin_rows) {
    SampleRecords sample{.columns = {number_column(1, 1e4, 2), number_column(2, 1e15, 8)},
                         .new_values = {0.01},
                         .records = 1e6,
                         .rows = {{0, 1}},
                         .has_prefix = true};
    for (SampleColumn& column : sample.columns) column.values.origin_rows = origin_rows;
    return compressed_record_bytes(sample);
  };
  CHECK(bytes(1e4) < 1);
  CHECK(bytes(1e30) > 8 + 2);
}

TEST_CASE("a column has no more values than its expression or its table allows", "[spill-files]") {
  // 50,000 products give the titles, and one of 40 stores is drawn for each of 4 million sales.
  const eventlog::ObservedRun run = eventlog::read_log("tests/truth/runs/enriched-totals/roomy.zstd");
  const Observations observations = attribute(run, observed_shape(run));
  const Site site{observations.stages.size() - 1, 1};
  const auto* aggregate = observations.at(site).runs<sparkplan::Aggregate>();
  REQUIRE(aggregate != nullptr);
  const ColumnStatistics statistics{observations};
  const ColumnValues title = statistics.of(site, *aggregate->keys.at(0));
  const ColumnValues store = statistics.of(site, *aggregate->keys.at(1));
  CHECK(title.distinct == 50000);
  CHECK(title.origin_rows == 50000);
  CHECK(store.distinct == 40);
  CHECK(store.counted);
  // Of 2 million pairs, 4 million draws meet 1 - e^-2.
  CHECK(statistics.combinations(aggregate->keys).value() == Approx(2e6 * 0.8647).epsilon(0.01));
}

TEST_CASE("the rows of a union come from all its inputs, so none is taken to repeat", "[spill-files]") {
  const eventlog::ObservedRun run = eventlog::read_log("tests/truth/runs/merged-logs/roomy.zstd");
  const Observations observations = attribute(run, observed_shape(run));
  const Site site{observations.stages.size() - 1, 0};
  const ColumnValues host = ColumnStatistics{observations}.of(site, *observations.at(site).columns->front());
  CHECK(host.origin_rows == 350000 + 90000);
  CHECK(host.distinct == 400 + 50);
}

}  // namespace
}  // namespace spillway::inference
