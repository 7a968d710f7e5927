#include "model/cluster/summary/beyond_the_log.h"
#include "tests/planning/one_stage.h"
#include "tests/support/catch.h"
#include "tools/planning/headroom.h"
#include "tools/planning/recommend/recommend.h"

namespace spillway::testing {
namespace {

const planning::ReportProgress kQuiet = [](std::string_view /*status*/) {};

/// A broadcast that outgrows the driver shortly before it outgrows the threshold, and the join turns into a merge.
/// The job is thus unsafe only in a narrow span of scales.
input::Input job_with_unsafe_span() {
  return input::load_text(R"({"spillway": 1,
      "conf": {"spark.executor.memory": "8g", "spark.executor.cores": 2, "spark.executor.instances": 2,
               "spark.driver.memory": "8g", "spark.driver.maxResultSize": "228m", "spark.sql.adaptive.enabled": false,
               "spark.sql.shuffle.partitions": 8, "spark.sql.autoBroadcastJoinThreshold": "235m"},
      "workload": {"stages": [
        {"name": "small", "read": {"partitions": 2, "bytes": "100m", "row_bytes": 100},
         "write": {"broadcast": {"name": "lookup", "compression": 1}}},
        {"name": "large", "read": {"partitions": 8, "bytes": "1g", "row_bytes": 100},
         "operators": [{"op": "broadcast_join", "broadcast": "lookup", "estimate": "100m"}]}]}})",
                          "test");
}

Verdict verdict_at(const input::Input& input, const Shape& shape, double scale) {
  return simulate(input.workload, shape, {.trials = 3, .scale = scale}).verdict;
}

}  // namespace

TEST_CASE("headroom finds an unsafe span that lies between two of its steps", "[headroom]") {
  const input::Input input = job_with_unsafe_span();
  // The walk's steps on either side.
  REQUIRE(is_safe(verdict_at(input, input.shape, 1.95)));
  REQUIRE(is_safe(verdict_at(input, input.shape, 2.44)));

  const results::Headroom headroom = planning::find_headroom(input, 4, {.trials = 3}, kQuiet);
  REQUIRE(headroom.at_risk);
  CHECK(headroom.fails.value().scale < 2.35);
  for (int percent = 100; percent < 99 * headroom.at_risk->scale; ++percent) {
    CHECK(is_safe(verdict_at(input, input.shape, percent / 100.0)));
  }
}

TEST_CASE("a shape for growth is safe at every size on the way", "[recommend]") {
  const input::Input input = job_with_unsafe_span();
  const auto answer = planning::recommend(input, {.growth = 3}, {.trials = 3}, kQuiet);
  const Shape best = planning::with_overrides(input.shape, answer.best.value().result.conf);
  for (int percent = 100; percent <= 400; percent += 2) CHECK(is_safe(verdict_at(input, best, percent / 100.0)));
}

TEST_CASE("a stage that the audit cannot explain keeps its room, and does not grow", "[recommend][headroom]") {
  input::Input input =
      one_stage(R"("read": {"partitions": 16, "bytes": "1g", "row_bytes": 200})", R"("task_seconds": 10)");
  const Layout today = compute_layout(input.shape);
  REQUIRE(planning::recommend(input, {}, {.trials = 3}, kQuiet).best.value().result.prediction.layout.task_max <
          today.task_max);

  input.workload.stages.front().unexplained =
      Unexplained{"it spilled, and its replay does not", memory_per_task(today, 64_MiB)};
  const auto answer = planning::recommend(input, {}, {.trials = 3}, kQuiet);
  CHECK(answer.best.value().result.prediction.layout.task_max >= today.task_max);
  CHECK_THAT(answer.notes.front(), containing("it spilled, and its replay does not"));
  CHECK_THAT(planning::recommend(input, {.growth = 0.5}, {.trials = 3}, kQuiet).reason,
             containing("more data than in the log"));

  const results::Headroom headroom = planning::find_headroom(input, std::nullopt, {.trials = 3}, kQuiet);
  CHECK(headroom.inconclusive.value().scale == Approx(1.01));
  CHECK(headroom.safe_up_to == 1);
  CHECK_FALSE(headroom.at_risk);
}

TEST_CASE("a search that runs out of work gives its best so far, and says so", "[recommend][headroom]") {
  const input::Input input = one_stage(kShuffleOf64g, R"("operators": [{"op": "sort"}])");
  const SimulationOptions options{.trials = 3, .max_work = 4e5};
  const auto answer = planning::recommend(input, {}, options, kQuiet);
  CHECK(is_safe(answer.best.value().result.prediction.verdict));
  CHECK_THAT(answer.notes.front(), containing("limit on work"));
  CHECK_FALSE(planning::find_headroom(input, std::nullopt, options, kQuiet).reason.empty());
}

}  // namespace spillway::testing
