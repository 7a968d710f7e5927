#include "tools/planning/fleet/survey.h"

#include <algorithm>
#include <tuple>

#include "model/workload/flow.h"
#include "tools/eventlog/totals.h"
#include "tools/planning/fleet/history.h"
#include "tools/planning/fleet/run_name.h"

namespace spillway::planning {
namespace {

using results::FleetRun;
using results::PlannedJob;

double rows_of(const input::Input& run) {
  if (run.log) return eventlog::rows_read(run.log->run);
  double rows = 0;
  for (const auto& stage : nominal_flows(run.workload)) {
    if (!stage.empty()) rows += std::ranges::max(stage, {}, &Flow::rows).rows;
  }
  return rows;
}

std::string why_left_out(const input::Input& run) {
  if (const auto& reason = run.workload.evidence.inconclusive) return *reason;
  if (!results::is_part_of_a_run(run.workload.assumptions)) return "";
  return "The log ends before the job does. Supply the log of a run that finished.";
}

}  // namespace

PlannedJob survey_run(const std::string& source, const PlanOptions& options) {
  const input::Input input = load_run(source, options);
  const RunName name = parse_run_name(input.name);
  FleetRun run{.source = source,
               .input = input.source,
               .start = name.start,
               .has_time_of_day = name.has_time_of_day,
               .rows = rows_of(input),
               .left_out = why_left_out(input)};
  if (const auto start = input.log ? input.log->run.start : std::nullopt; start > 0) {
    run.start = eventlog::seconds_between(0, start.value_or(0));
    run.has_time_of_day = true;
    run.seconds = eventlog::totals_of(input.log->run).overall.seconds;
  }
  return {.name = recurring_name(input), .input = input.source, .runs = {std::move(run)}};
}

std::vector<PlannedJob> group_runs(std::vector<PlannedJob> jobs) {
  std::ranges::sort(jobs, {}, [](const PlannedJob& job) { return std::tie(job.status, job.name, job.input); });
  const auto [first, last] = results::period_of(jobs).value_or(std::pair{0.0, 0.0});
  std::vector<PlannedJob> grouped;
  for (PlannedJob& job : jobs) {
    if (grouped.empty() || job.runs.empty() || grouped.back().name != job.name) {
      grouped.push_back(std::move(job));
    } else {
      std::ranges::move(job.runs, std::back_inserter(grouped.back().runs));
    }
  }
  for (PlannedJob& job : grouped) {
    if (job.runs.empty()) continue;
    std::ranges::sort(job.runs, {}, [](const FleetRun& run) { return std::tie(run.start, run.input); });
    job.input = std::ranges::max_element(job.runs, {}, [](const FleetRun& run) {
                  return std::tuple{run.left_out.empty(), run.rows, run.start};
                })->input;
    job.runs_per_month = runs_per_month(job.runs, last - first);
    job.growth_per_month = growth_per_month(job.runs);
  }
  return grouped;
}

}  // namespace spillway::planning
