// Attributing, solving and lowering, each on a run that is made by hand.
#include "model/cluster/simulate.h"
#include "tests/inference/made_run.h"
#include "tests/support/catch.h"
#include "tools/inference/observed_shape.h"
#include "tools/inference/solve/estimates.h"
#include "tools/inference/solve/least_squares.h"

namespace spillway::inference {
namespace {

using Tasks4 = std::vector<MadeRun::Task>;

Observations attributed(const MadeRun& made) { return attribute(made.run, observed_shape(made.run)); }

std::vector<std::string> operator_names(const ObservedStage& stage) {
  std::vector<std::string> names(stage.operators.size());
  std::ranges::transform(stage.operators, names.begin(), [](const ObservedOperator& op) { return op.name(); });
  return names;
}

TEST_CASE("least squares find each unknown from sums, and keep it above zero", "[solve]") {
  LeastSquares system;
  const LinearForm a{0, {{system.add_unknown(24, 0.6), 1}}};
  const LinearForm b{0, {{system.add_unknown(24, 0.6), 1}}};
  const LinearForm c{0, {{system.add_unknown(24, 0.6), 1}}};
  const LinearForm unseen{0, {{system.add_unknown(24, 0.5), 1}}};
  const auto sum = [](LinearForm one, const LinearForm& other) {
    one.add(other);
    return one;
  };
  system.observe(sum(a, b), 100, 0.001);
  system.observe(b, 70, 0.001);
  system.observe(sum(a, c), {10, 29}, 0.001);
  system.solve();
  CHECK(system.value_of(a).mean == Approx(100 - 70).epsilon(0.05));
  CHECK(system.value_of(c).mean == Approx(0).margin(0.5));
  CHECK(system.value_of(unseen).deviation == 12);
  CHECK_FALSE(system.is_observed(unseen));
}

TEST_CASE("least squares give one answer in any order, and for a row of any width", "[solve]") {
  const auto first_of = [](std::size_t columns, bool reversed) {
    LeastSquares system;
    LinearForm all;
    for (std::size_t column = 0; column < columns; ++column) all.weights[system.add_unknown(24, 0.6)] = 1;
    const LinearForm first{0, {{0, 1}}};
    std::vector<std::pair<LinearForm, Estimate>> seen{{all, 100 * static_cast<double>(columns)}, {first, {60, 140}}};
    if (reversed) std::ranges::reverse(seen);
    for (const auto& [sum, value] : seen) system.observe(sum, value, 0.001);
    system.solve();
    return system.value_of(first).mean;
  };
  CHECK(first_of(5, false) == first_of(5, true));
  CHECK(first_of(4000, false) == Approx(100).epsilon(0.01));
}

TEST_CASE("a column's width comes from the shuffles that carry it, together", "[solve]") {
  MadeRun made{R"(|Project [city#3]|number of output rows=9
 |Exchange hashpartitioning(city#3, 200), ENSURE_REQUIREMENTS|data size=1;records read=2
  |Project [id#1L, city#3]
   |Exchange hashpartitioning(id#1L, 200), ENSURE_REQUIREMENTS|data size=3;records read=4
    |Filter isnotnull(note#2)
     Scan parquet db.people|FileScan parquet [id#1L,note#2,city#3]|number of output rows=5|struct<id:bigint,note:string,city:string>)"};
  // Three slots and null bits take 32 bytes, so note and city take 200. Two take 24, so city takes 16.
  made.add_stage({{{{5, 1000000}, {3, 232000000}}, 1000000}});
  made.add_stage({{{{4, 1000000}, {1, 40000000}}, 1000000}});
  made.add_stage({{{{2, 1000000}, {9, 1000000}}}});
  const Observations observations = attributed(made);
  const Estimates estimates = solve({&observations, 1});
  CHECK(estimates.at({0, 0}).row_bytes == Estimate{232});
  CHECK(estimates.at({0, 0}).source == Source::measured);
  CHECK(estimates.at({2, 1}).row_bytes == Estimate{16 + 16});
  CHECK(made.inferred().workload.stages.back().tables == std::vector<std::string>{"db.people"});
}

TEST_CASE("a sort's peak bounds the size of its records", "[attribute]") {
  // A million records need 32 MB of radix array, which doubles to 32 MiB. The rest is ten pages of 16 MiB.
  MadeRun made{"|Sort [id#1L ASC NULLS FIRST], false, 0|peak memory=1\n |Range (0, 9)|number of output rows=2"};
  made.add_stage({{{{1, (192_MiB).count()}, {2, 1000000}}}});
  made.run.settings.value()["spark.buffer.pageSize"] = "16m";
  const Estimate row = attributed(made).row_sizes.at(0).bytes;
  CHECK(row.low + 4 == Approx((144_MiB).real() / 1e6));  // a record is its row and a length
  CHECK(row.high + 4 == Approx((160_MiB).real() / 1e6));
  made.run.settings.value()["spark.buffer.pageSize"] = "64m";
  CHECK(attributed(made).row_sizes.empty());
}

TEST_CASE("text files far smaller than their values are compressed, and more cores do not split them", "[lower]") {
  // Four files fill four cores either way. Their million notes take 216 MB in memory.
  const auto tasks_on_eight_cores = [](std::int64_t file_bytes) {
    MadeRun made{R"(|Exchange hashpartitioning(note#2, 200), ENSURE_REQUIREMENTS|data size=3;records read=4
 Scan csv |FileScan csv [note#2]|number of output rows=5;number of files read=6;size of files read=7|struct<note:string>)"};
    made.add_stage(Tasks4(4, {{{5, 250000}, {3, 58000000}}, 250000}));
    made.run.driver_metrics = {{6, {4}}, {7, {file_bytes}}};
    Inferred job = made.inferred();
    job.shape.overrides["spark.executor.instances"] = "2";
    return simulate(job.workload, job.shape, {.trials = 1}).stages[0].tasks;
  };
  CHECK(tasks_on_eight_cores(212'000'000) == 8);
  CHECK(tasks_on_eight_cores(50'000'000) == 4);
}

TEST_CASE("the task that merges a top-k runs only that", "[attribute]") {
  MadeRun made{
      R"(|TakeOrderedAndProject(limit=10, orderBy=[id#1L ASC NULLS FIRST], output=[id#1L])|shuffle records written=1;records read=2
 |Sort [id#1L ASC NULLS FIRST], false, 0|peak memory=3
  |Range (0, 4000, step=1, splits=4)|number of output rows=4)"};
  made.add_stage(Tasks4(4, {{{4, 1000}, {3, 65536}, {1, 10}}, 10}));
  made.add_stage({{{{2, 40}}}});
  const Observations observations = attributed(made);
  using Names = std::vector<std::string>;
  CHECK(operator_names(observations.stages[0]) == Names{"read", "Sort", "TakeOrderedAndProject", "output"});
  CHECK(operator_names(observations.stages[1]) == Names{"read shuffle", "TakeOrderedAndProject", "output"});
  CHECK(observations.stages[1].operators.back().rows.total == 10);
}

TEST_CASE("a union's RDD tells which tasks ran which input, and without one they share all", "[attribute]") {
  MadeRun made{R"(|Union
 |Range (0, 10, step=1, splits=1)|number of output rows=1
 |Range (0, 20, step=1, splits=2)|number of output rows=2
 |Range (0, 30, step=1, splits=1)|number of output rows=3)"};
  auto& stage = made.add_stage({{{{1, 10}}}, {{{2, 20}}}, {}, {{{3, 30}}}});
  const Operator shared = made.inferred().workload.stages[0].operators.back();
  CHECK(shared.kind == OperatorKind{Zip{ZipMode::concatenate}});
  CHECK(shared.inputs.size() == 3);

  stage.rdds = {{.id = 3, .name = "UnionRDD", .parents = {0, 1, 2}, .partitions = 4},
                {.id = 0, .partitions = 1},
                {.id = 1, .partitions = 2},
                {.id = 2, .partitions = 1}};
  const std::vector<Operator> operators = made.inferred().workload.stages[0].operators;
  CHECK(is_any_of<Union>(operators.back()));
  CHECK(std::get<PartitionRead>(operators[1].kind).count == 2);
}

TEST_CASE("a cartesian product reads each partition once for every partition of the other side", "[lower]") {
  MadeRun made{R"(|CartesianProduct|number of output rows=3
 |Range (0, 20, step=1, splits=2)|number of output rows=1
 |Range (0, 15, step=1, splits=3)|number of output rows=2)"};
  made.add_stage(Tasks4(6, {{{1, 10}, {2, 5}, {3, 50}}})).rdds = {
      {.id = 2, .name = "UnsafeCartesianRDD", .parents = {0, 1}, .partitions = 6},
      {.id = 0, .partitions = 2},
      {.id = 1, .partitions = 3}};
  const Inferred job = made.inferred();
  CHECK(std::get<PartitionRead>(job.workload.stages[0].operators[0].kind).volume.rows == 20);
  CHECK(std::get<PartitionRead>(job.workload.stages[0].operators[1].kind).volume.rows == 15);
  CHECK(simulate(job.workload, job.shape).stages[0].tasks == 6);
}

TEST_CASE("a count that Spark chose follows the shape, whatever the vendor's default", "[lower]") {
  const auto tasks_under = [](std::string_view origin, const Settings& conf) {
    MadeRun made{"|Sort [id#1L ASC NULLS FIRST], false, 0\n |Exchange hashpartitioning(id#1L, 1000), " +
                 std::string{origin} +
                 "|data size=1;records read=2\n  |Range (0, 4000, step=1, splits=1)|number of output rows=3"};
    made.add_stage({{{{3, 4000}, {1, 64000}}, 4000}});
    made.add_stage({{{{2, 4000}}}});
    Inferred job = made.inferred();
    job.shape.overrides.insert(conf.begin(), conf.end());
    return simulate(job.workload, job.shape, {.trials = 1}).stages[1].tasks;
  };
  const std::pair not_adaptive{"spark.sql.adaptive.enabled", "false"};
  CHECK(tasks_under("ENSURE_REQUIREMENTS", {}) == 1);
  CHECK(tasks_under("ENSURE_REQUIREMENTS", {not_adaptive}) == 1000);
  CHECK(tasks_under("ENSURE_REQUIREMENTS", {not_adaptive, {"spark.sql.shuffle.partitions", "8"}}) == 8);
  CHECK(tasks_under("REPARTITION_BY_NUM", {{"spark.sql.shuffle.partitions", "8"}}) == 1000);
}

TEST_CASE("a limit stops reading, so its task takes the time that it took", "[lower]") {
  MadeRun made{R"(|GlobalLimit 10000, 0
 |Exchange SinglePartition, ENSURE_REQUIREMENTS|data size=1;records read=2
  |LocalLimit 10000
   |Range (0, 400000, step=1, splits=4)|number of output rows=3)"};
  made.add_stage(Tasks4(4, {{{3, 10000}, {1, 160000}}, 10000}));
  made.add_stage({{{{2, 10000}}}});
  const Inferred job = made.inferred();
  CHECK(simulate(job.workload, job.shape).stages[1].seconds == Approx(1).epsilon(0.15));
}

}  // namespace
}  // namespace spillway::inference
