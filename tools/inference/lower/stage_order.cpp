#include <algorithm>
#include <map>
#include <set>

#include "model/workload/stage_graph.h"
#include "tools/inference/lower/lowering.h"

namespace spillway::inference {
namespace {

using eventlog::seconds_between;

double executor_start_seconds(const Observations& observed, eventlog::Millis start) {
  std::vector<double> added;
  for (const eventlog::ObservedExecutor& executor : observed.run->executors) {
    if (executor.added) added.push_back(seconds_between(start, *executor.added));
  }
  if (added.empty()) return 0;
  std::ranges::sort(added);
  const DynamicAllocationConf dynamic = resolve_conf(observed.shape).scheduling.dynamic;
  // With no executor at the start, the first was asked for by the first stage's backlog.
  if (dynamic.enabled && dynamic.initial_executors == 0)
    return number(added.front() - seconds_between(start, observed.stages.front().start) - dynamic.backlog_seconds);
  const int first_ones = dynamic.enabled ? dynamic.initial_executors : observed.layout.executors_granted;
  added.resize(std::min(added.size(), static_cast<std::size_t>(std::max(first_ones, 1))));
  return median_of(added);
}

}  // namespace

void order_stages(const Observations& observed, Workload& workload) {
  if (observed.stages.empty()) return;
  const eventlog::Millis first = observed.stages.front().start;
  const eventlog::Millis start = std::min(observed.run->start.value_or(first), first);
  const StageGraph by_data{workload};
  std::multimap<eventlog::Millis, StageIndex> by_end;
  for (StageIndex index = 0; index < observed.stages.size(); ++index) {
    const ObservedStage& stage = observed.stages[index];
    std::set<StageIndex> waits_for{stage.parents.begin(), stage.parents.end()};
    if (const auto later = by_end.upper_bound(stage.start); later != by_end.begin())
      waits_for.insert(std::prev(later)->second);

    eventlog::Millis ready = start;
    for (const StageIndex parent : by_data.parents(index)) {
      ready = std::max(ready, observed.stages[parent].end);
      waits_for.erase(parent);
    }
    for (const StageIndex other : waits_for) ready = std::max(ready, observed.stages[other].end);
    workload.stages[index].after.assign(waits_for.begin(), waits_for.end());
    workload.stages[index].driver_seconds = seconds_between(ready, stage.start);
    by_end.emplace(stage.end, index);
  }
  workload.executor_start_seconds = to_digits(executor_start_seconds(observed, start));
  workload.closing_seconds =
      seconds_between(by_end.rbegin()->first, observed.run->end.value_or(observed.run->last_seen));
}

}  // namespace spillway::inference
