#include "model/cluster/summary/summary.h"
#include "tests/planning/one_stage.h"
#include "tests/support/catch.h"
#include "tools/planning/commands.h"
#include "tools/planning/recommend/shape_search.h"

namespace spillway::testing {
namespace {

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

  const results::Headroom headroom = planning::find_headroom(input, 4, {.trials = 3}, planning::kNoProgress);
  REQUIRE(headroom.at_risk);
  CHECK(headroom.fails.value().scale < 2.35);
  for (int percent = 100; percent < 99 * headroom.at_risk->scale; ++percent) {
    CHECK(is_safe(verdict_at(input, input.shape, percent / 100.0)));
  }
}

TEST_CASE("a shape for growth is safe at every size on the way", "[recommend]") {
  const input::Input input = job_with_unsafe_span();
  const auto answer = planning::recommend(input, {.growth = 3}, {.trials = 3}, planning::kNoProgress);
  const Shape best = with_overrides(input.shape, answer.best.value().result.conf);
  for (int percent = 100; percent <= 400; percent += 2) CHECK(is_safe(verdict_at(input, best, percent / 100.0)));
}

TEST_CASE("a stage that the audit cannot explain keeps its room, and does not grow", "[recommend][headroom]") {
  input::Input input =
      one_stage(R"("read": {"partitions": 16, "bytes": "1g", "row_bytes": 200})", R"("task_seconds": 10)");
  const Layout today = compute_layout(input.shape);
  REQUIRE(planning::recommend(input, {}, {.trials = 3}, planning::kNoProgress)
              .best.value()
              .result.prediction.layout.task_max < today.task_max);

  input.workload.stages.front().unexplained =
      Unexplained{"it spilled, and its replay does not", memory_per_task(today, 64_MiB)};
  const auto answer = planning::recommend(input, {}, {.trials = 3}, planning::kNoProgress);
  CHECK(answer.best.value().result.prediction.layout.task_max >= today.task_max);
  CHECK_THAT(answer.notes.front(), containing("it spilled, and its replay does not"));
  CHECK_THAT(planning::recommend(input, {.growth = 0.5}, {.trials = 3}, planning::kNoProgress).reason,
             containing("more data than in the log"));

  const results::Headroom headroom = planning::find_headroom(input, std::nullopt, {.trials = 3}, planning::kNoProgress);
  CHECK(headroom.inconclusive.value().scale == Approx(1.01));
  CHECK(headroom.safe_up_to == 1);
  CHECK_FALSE(headroom.at_risk);
}

TEST_CASE("a search screens its shapes on a stand-in that answers as the job does, in fewer steps", "[recommend]") {
  // Many short tasks that no setting reaches, and then sorts that spill on a large cluster.
  const auto [stages, executors] = GENERATE(table<std::string, int>(
      {{R"({"read": {"partitions": 5000, "rows": 5000}, "task_seconds": 0.1},
           {"read": {"partitions": 1, "rows": 1}, "task_seconds": 1000, "after": [0]})",
        2},
       {R"({"read": {"partitions": 20000, "bytes": "60000g"}, "operators": [{"op": "sort"}], "task_seconds": 100})",
        500}}));
  const input::Input input = input::load_text(
      R"({"spillway": 1, "conf": {"spark.executor.memory": "16g", "spark.executor.cores": 4, "spark.executor.instances": )" +
          std::to_string(executors) + R"(}, "workload": {"stages": [)" + stages + "]}}",
      "test");
  const SimulationOptions once{.trials = 1};
  const planning::StandIn stand_in{input.workload, input.shape, simulate(input.workload, input.shape, once), once};

  const Shape other = with_overrides(input.shape, {{"spark.executor.memory", "12g"}, {"spark.executor.cores", "2"}});
  const Prediction whole = simulate(input.workload, other, once);
  const Prediction quick = stand_in.predict(other, once);
  CHECK(quick.steps < whole.steps / 4);
  CHECK(quick.verdict == whole.verdict);
  CHECK(quick.layout.executors_granted == executors);
  CHECK(quick.seconds.median == Approx(whole.seconds.median).epsilon(0.02));
  CHECK(quick.cost.unit_hours == Approx(whole.cost.unit_hours).epsilon(0.02));
  CHECK(quick.spill.disk.high.real() == Approx(whole.spill.disk.high.real()).epsilon(0.05));
}

TEST_CASE("a search that runs out of work gives its best so far, and says so", "[recommend][headroom]") {
  const input::Input input = one_stage(kShuffleOf64g, R"("operators": [{"op": "sort"}])");
  const SimulationOptions options{.trials = 3, .max_work = 4e5};
  const auto answer = planning::recommend(input, {}, options, planning::kNoProgress);
  CHECK(is_safe(answer.best.value().result.prediction.verdict));
  CHECK_THAT(answer.notes.front(), containing("limit on work"));
  CHECK_FALSE(planning::find_headroom(input, std::nullopt, options, planning::kNoProgress).reason.empty());
}

}  // namespace spillway::testing
