#include "tools/results/check_result.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace spillway::results {
namespace {

auto badness(const CheckedRun& run) {
  const Figures& figures = run.outcome.figures;
  return std::tuple{run.outcome.failed(), figures.verdict, figures.disk_spill, figures.unit_hours};
}

void add_to_total(Figures& total, const Figures& part) {
  for_each_figure([&](auto /*key*/, auto figure) {
    total.*figure = total.*figure && part.*figure ? std::optional{*(total.*figure) + *(part.*figure)} : std::nullopt;
  });
  for (auto* spill : {&total.memory_spill, &total.disk_spill}) *spill = std::min(*spill, std::optional{kMaxBytes});
}

}  // namespace

FleetSummary summarise_fleet(const CheckResult& result) {
  FleetSummary fleet;
  std::map<std::string_view, CheckedJob> jobs;
  for (const CheckedRun& run : result.runs) {
    if (!run.error.empty()) {
      fleet.unreadable.push_back(&run);
      continue;
    }
    CheckedJob& job = jobs[run.job];
    ++job.runs;
    job.failed_before = job.failed_before || run.before.failed();
    if (job.worst == nullptr || badness(run) > badness(*job.worst)) job.worst = &run;
  }
  for (const auto& [name, job] : jobs) {
    fleet.jobs.push_back(job);
    if (job.worst->outcome.failed()) ++fleet.failed;
    if (!job.worst->before.figures.comparable() || !job.worst->outcome.figures.comparable()) continue;
    ++fleet.compared;
    add_to_total(fleet.before, job.worst->before.figures);
    add_to_total(fleet.after, job.worst->outcome.figures);
  }
  if (!fleet.before.cost || !fleet.after.cost) fleet.before.cost = fleet.after.cost = std::nullopt;
  return fleet;
}

}  // namespace spillway::results
