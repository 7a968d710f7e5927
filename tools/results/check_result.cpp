#include "tools/results/check_result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

namespace spillway::results {
namespace {

std::optional<double> six_digits(std::optional<double> value) {
  return value ? std::optional{std::strtod(fmt::format("{:.6g}", *value).c_str(), nullptr)} : std::nullopt;
}

auto badness(const CheckedRun& run) {
  const Figures& figures = run.outcome.figures;
  return std::tuple{run.status(), figures.verdict, figures.disk_spill, figures.unit_hours};
}

void add_to_total(FleetTotal& total, const Figures& figures) {
  total.memory_spill_bytes += figures.memory_spill.value_or(0_B).real();
  total.disk_spill_bytes += figures.disk_spill.value_or(0_B).real();
  total.seconds += figures.seconds.value_or(0);
  total.gib_hours += figures.gib_hours.value_or(0);
  total.unit_hours += figures.unit_hours.value_or(0);
  total.cost = total.cost.value_or(0) + figures.cost.value_or(0);
}

}  // namespace

Figures figures_of(const Prediction& prediction) {
  if (!has_figures(prediction)) return {prediction.verdict};
  return {prediction.verdict,
          prediction.spill.memory.median,
          prediction.spill.disk.median,
          six_digits(prediction.seconds.median),
          six_digits(prediction.cost.gib_hours),
          six_digits(prediction.cost.amount),
          six_digits(prediction.cost.unit_hours)};
}

CheckStatus status_of(const Outcome& outcome) {
  return outcome.violations.empty() ? CheckStatus::passed : CheckStatus::failed;
}

FleetSummary summarise_fleet(const CheckResult& result) {
  FleetSummary fleet;
  std::map<std::string_view, CheckedJob> jobs;
  for (const CheckedRun& run : result.runs) {
    if (run.error) {
      fleet.unreadable.push_back(&run);
      continue;
    }
    CheckedJob& job = jobs[run.job];
    ++job.runs;
    job.failed_before = job.failed_before || status_of(run.before) == CheckStatus::failed;
    if (job.worst == nullptr || badness(run) > badness(*job.worst)) job.worst = &run;
  }

  bool priced = true;
  for (const auto& [name, job] : jobs) {
    fleet.jobs.push_back(job);
    if (job.worst->status() == CheckStatus::failed) ++fleet.failed;
    const Figures& before = job.worst->before.figures;
    const Figures& after = job.worst->outcome.figures;
    if (!before.comparable() || !after.comparable()) continue;
    ++fleet.compared;
    add_to_total(fleet.before, before);
    add_to_total(fleet.after, after);
    priced = priced && before.cost && after.cost;
  }
  if (!priced) fleet.before.cost = fleet.after.cost = std::nullopt;
  return fleet;
}

}  // namespace spillway::results
