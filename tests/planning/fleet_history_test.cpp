#include <cmath>

#include "tests/support/catch.h"
#include "tools/planning/fleet/history.h"
#include "tools/planning/fleet/plan_steps.h"

namespace spillway::planning {
namespace {

constexpr double kOneDay = 86'400;

/// Runs on these days, with these rows.
std::vector<results::FleetRun> runs_on(const std::vector<std::pair<double, double>>& days_and_rows) {
  std::vector<results::FleetRun> runs;
  runs.reserve(days_and_rows.size());
  for (const auto& [day, rows] : days_and_rows) runs.push_back({.start = day * kOneDay, .rows = rows});
  return runs;
}

}  // namespace

TEST_CASE("a job's name is that of its run without dates and ids", "[fleet]") {
  for (const char* name : {"etl", "etl-2026-03-01", "etl_20260301", "etl 2026/03/01 02:00:07",
                           "etl-2026-03-01T02:00:00+00:00", "etl20260301", "etl-2026-10-05:21", "2026-03-01 etl",
                           "etl (2026-03-01)", "etl 01.03.2026", "etl-2026-03", "etl-1772330400000", "etl run 17",
                           "etl_run_id=4", "etl #9", "etl-9f86d081", "etl-3F2504E0-4F89-11D3-9A0C-0305E82C3301",
                           "etl application_1772330400000_0007", "etl-20260301020000-a1b2c3d4e5"}) {
    INFO(name);
    CHECK(parse_run_name(name).job == "etl");
  }
  CHECK(parse_run_name("load-20260301-eu").job == "load-eu");
  for (const char* name :
       {"tpcds-q72", "step 2", "s3-to-hdfs", "top-1000", "decade-faceted", "20260301", "Databricks job-123456"}) {
    CHECK(parse_run_name(name).job == name);
  }
  // 20,513 days after 1970-01-01.
  CHECK(parse_run_name("etl 2026-03-01 02:30").start == (20'513 * kOneDay) + 9000);
  CHECK_FALSE(parse_run_name("etl 2026-03-01").has_time_of_day);
}

TEST_CASE("a job's runs count over the period that the fleet's logs cover", "[fleet]") {
  const auto rate = [](const std::vector<std::pair<double, double>>& runs, double days) {
    return runs_per_month(runs_on(runs), days * kOneDay).value_or(0);
  };
  constexpr double kDaysInMonth = 365.25 / 12;
  CHECK(rate({{0, 1}, {1, 1}, {1, 1}, {2, 1}}, 2) == Approx(kDaysInMonth));
  // Three runs an hour apart, 200 days before the last log; and three retries in a month of logs.
  CHECK(rate({{0, 1}, {1.0 / 24, 1}, {2.0 / 24, 1}}, 200) == Approx(3 * kDaysInMonth / 200));
  CHECK(rate({{0, 1}, {1.0 / 288, 1}, {2.0 / 288, 1}}, kDaysInMonth) == Approx(3));
  CHECK(rate({{0, 1}, {1.0 / 24, 1}, {2.0 / 24, 1}}, 2.0 / 24) == 0);
  CHECK(rate({{0, 1}, {1, 1}}, 1) == 0);
}

TEST_CASE("growth is compound, and one large run is no trend", "[fleet]") {
  CHECK(growth_per_month(runs_on({{0, 100}, {10, 110}, {20, 121}})).value_or(0) == Approx(std::pow(1.1, 3.04375) - 1));
  CHECK(growth_per_month(runs_on({{0, 1}, {1, 1}, {2, 1}, {3, 1}, {4, 1}, {5, 9}})) == 0);
  CHECK_FALSE(growth_per_month(runs_on({{0, 100}, {0.1, 110}, {0.2, 121}})));
}

TEST_CASE("standard sizes first cover every job, and then cost the least", "[fleet]") {
  const auto choose = [](int wanted) {
    results::FleetPlan plan{.jobs = {{.size_costs = {1, 4, 9}}, {.size_costs = {9, 4, 1}}, {.size_costs = {{}, 6, 5}}},
                            .sizes = {{.cores = 1}, {.cores = 2}, {.cores = 3}}};
    choose_sizes(plan, wanted);
    std::vector<int> cores;
    cores.reserve(plan.sizes.size());
    for (const auto& size : plan.sizes) cores.push_back(size.cores);
    return cores;
  };
  CHECK(choose(1) == std::vector{2});     // 14, against 15 for the third; the first leaves a job out
  CHECK(choose(2) == std::vector{1, 3});  // 7, which takes an exchange of the first choice
  CHECK(choose(9) == std::vector{1, 3});
}

TEST_CASE("the peak of nodes follows the runs' starts, and the month their schedule", "[fleet]") {
  // Each takes 100 s on 4 nodes for 8, and is planned to take 200 s on 3 nodes for 6.
  const results::RunFigures before{Verdict::fits, 100, {8.0, 1.0}, 4};
  const results::RunFigures after{Verdict::fits, 200, {6.0, 1.0}, 3};
  results::FleetPlan plan;
  for (const double start : {0, 50, 150}) {
    plan.jobs.push_back(
        {.runs = {{.start = start, .has_time_of_day = true, .seconds = 100, .before = before, .after = after}},
         .before = {.figures = before},
         .after = {.figures = after},
         .runs_per_month = results::only_if(start > 0, 30.0)});
  }
  const results::PlanTotals totals = totals_of(plan);
  CHECK(totals.peak_before.value_or(results::NodePeak{}).nodes == 8);
  CHECK(totals.peak_after.value_or(results::NodePeak{}).nodes == 9);
  CHECK(totals.total.before.amount == 24);
  CHECK(totals.monthly.after.amount == 360);
}

}  // namespace spillway::planning
