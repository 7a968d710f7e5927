#include "tests/inference/made_run.h"
#include "tests/support/catch.h"

namespace spillway::inference {
namespace {

struct TimedTask {
  double seconds = 0;
  std::int64_t rows = 1000000;
  eventlog::TaskMetrics metrics;
};

/// One stage on a standalone executor with that many cores, whose tasks all launch together.
MadeRun run_of(int cores, const std::vector<TimedTask>& tasks) {
  MadeRun made{"|Range (0, 9)|number of output rows=1"};
  made.run.settings.value()["spark.master"] = "spark://a:7077";
  made.run.settings.value()["spark.executor.cores"] = std::to_string(cores);
  std::vector<eventlog::ObservedTask>& logged = made.add_stage(std::vector<MadeRun::Task>(tasks.size())).tasks;
  for (std::size_t place = 0; place < tasks.size(); ++place) {
    logged[place].sql_metrics = {{1, tasks[place].rows}};
    logged[place].metrics = tasks[place].metrics;
    logged[place].metrics->run_time = logged[place].finish = std::llround(1000 * tasks[place].seconds);
  }
  return made;
}

TaskTime time_of(const MadeRun& made) { return made.inferred().workload.stages.at(0).time.value(); }

TEST_CASE("tasks that ran side by side in step have no spread, though their waves differ", "[time-fit]") {
  CHECK(time_of(run_of(2, {{9}, {9}, {12}, {12}, {6}, {6}})).spread == 0.01);  // the least
  // The same times within each wave lie 3 from their mean of 9 in four tasks: the root of 36 / 522.
  CHECK(time_of(run_of(2, {{9}, {9}, {12}, {6}, {12}, {6}})).spread ==
        Approx(std::sqrt(std::log1p(36.0 / 522))).margin(0.005));
}

TEST_CASE("least squares recover the terms of a task's time", "[time-fit]") {
  std::vector<TimedTask> tasks;
  for (std::int64_t task = 0; task < 40; ++task) {
    const std::int64_t millions = 1 + (task % 7);
    const std::int64_t spilled_gib = task % 3;
    const double seconds = 0.5 + static_cast<double>((2 * millions) + (3 * spilled_gib)) + (task < 4 ? 1.5 : 0);
    tasks.push_back({seconds, millions * 1000000, {.memory_spilled = 1_GiB * spilled_gib}});
  }
  const TaskTime time = time_of(run_of(4, tasks));
  CHECK(time.fixed_seconds == Approx(0.5));
  CHECK(time.seconds_per_million_rows == Approx(2));
  CHECK(time.seconds_per_gib == 0);  // bytes follow rows, so the fit cannot tell them apart
  CHECK(time.warm_up_seconds == Approx(1.5));
  CHECK(time.spill_seconds_per_gib.value() == Approx(3));
}

TEST_CASE("the parts of a task's time show its machine's cores and speeds", "[time-fit]") {
  // Four tasks at once, for 10 s each: 4.5 s on a core, 0.5 s collecting, 2 s writing 100 MiB and 1 s fetching 20 MiB.
  const eventlog::TaskMetrics metrics{.gc_time = 500,
                                      .shuffle_write_bytes = 100_MiB,
                                      .cpu_seconds = 4.5,
                                      .shuffle_write_seconds = 2,
                                      .fetch_wait_time = 1000,
                                      .shuffle_remote_bytes = 20_MiB};
  MadeRun made = run_of(4, std::vector<TimedTask>(4, {10, 1000000, metrics}));
  const TaskTime alone = time_of(made);
  CHECK(alone.core_share == Approx(0.5));
  CHECK(alone.machine_cores.value() == Approx(2));
  CHECK(alone.gc_share == Approx(0.05));
  CHECK(alone.heap_per_slot == 1_GiB);
  CHECK(alone.disk_speed.value().real() == Approx((50_MiB).real()).epsilon(0.02));
  CHECK(alone.network_speed.value().real() == Approx((20_MiB).real()).epsilon(0.02));

  MadeRun in_python = made;
  in_python.run.executions[0].plans = {
      plan_of("|MapInPandas f(id#1L), [id#1L]\n |Range (0, 9)|number of output rows=1")};
  CHECK_FALSE(time_of(in_python).machine_cores);

  made.run.executors.push_back({.id = "2", .host = "b", .cores = 4});
  CHECK_FALSE(time_of(made).machine_cores);
  CHECK(time_of(made).core_share == Approx(0.7));
}

}  // namespace
}  // namespace spillway::inference
