#include "tools/eventlog/totals.h"

#include <algorithm>

#include "model/config/input_error.h"

namespace spillway::eventlog {
namespace {

void add_spill(Totals& totals, Bytes memory, Bytes disk) {
  totals.memory_spilled += memory;
  totals.disk_spilled += disk;
  if (std::max(totals.memory_spilled, totals.disk_spilled) > kMaxBytes) {
    throw InputError{"the tasks' spill adds up to more than the limit of 1 EiB", "supply the log as Spark wrote it"};
  }
}

Totals totals_of(const ObservedStage& stage) {
  Totals totals{.task_ends = std::ssize(stage.tasks)};
  Millis last_finish = 0;
  for (const ObservedTask& task : stage.tasks) {
    if (task.outcome != TaskOutcome::success) ++totals.failed_task_ends;
    if (task.metrics) add_spill(totals, task.metrics->memory_spilled, task.metrics->disk_spilled);
    last_finish = std::max(last_finish, task.finish);
  }
  if (stage.submitted) totals.seconds = seconds_between(*stage.submitted, stage.completed.value_or(last_finish));
  return totals;
}

}  // namespace

RunTotals totals_of(const ObservedRun& run) {
  RunTotals totals{.outcome = run.outcome, .gaps = run.gaps};
  Millis first_stage = run.last_seen;
  for (const auto& [id, stage] : run.stages) {
    if (!stage.submitted && stage.tasks.empty()) continue;
    const Totals& own = totals.stages[id] = totals_of(stage);
    totals.overall.task_ends += own.task_ends;
    totals.overall.failed_task_ends += own.failed_task_ends;
    add_spill(totals.overall, own.memory_spilled, own.disk_spilled);
    first_stage = std::min(first_stage, stage.submitted.value_or(first_stage));
  }
  totals.overall.seconds = seconds_between(run.start.value_or(first_stage), run.end.value_or(run.last_seen));
  return totals;
}

double rows_read(const ObservedRun& run) {
  double rows = 0;
  for (const auto& [id, stage] : run.stages) {
    for (const ObservedTask& task : stage.tasks) {
      if (task.outcome != TaskOutcome::success || !task.metrics) continue;
      rows += static_cast<double>(task.metrics->input_records + task.metrics->shuffle_read_records);
    }
  }
  return rows;
}

int most_at_once(std::vector<std::pair<Millis, int>> changes) {
  std::ranges::sort(changes);
  int now = 0;
  int most = 0;
  for (const auto& [time, change] : changes) most = std::max(most, now += change);
  return most;
}

bool lacks_plan(const ObservedRun& run, const ObservedStage& stage) {
  if (!stage.execution || stage.tasks.empty()) return false;
  const auto query = run.executions.find(*stage.execution);
  return query == run.executions.end() || query->second.plans.empty();
}

}  // namespace spillway::eventlog
