#include "tools/results/fleet_plan.h"

#include <algorithm>
#include <tuple>

namespace spillway::results {
namespace {

std::optional<NodePeak> peak_of(const FleetPlan& plan, bool planned) {
  const std::vector<NodeChange> changes = node_changes(plan, planned);
  if (changes.empty()) return std::nullopt;
  NodePeak peak;
  int all = 0;
  std::map<std::string_view, int> of_type;
  for (const auto& [time, change, job] : changes) {
    const std::string& type = (planned ? plan.jobs[job].after : plan.jobs[job].before).node_type;
    int& most = peak.by_type[type];
    most = std::max(most, of_type[type] += change);
    all += change;
    if (all > peak.nodes) std::tie(peak.nodes, peak.at) = std::pair{all, time};
  }
  return peak;
}

void add_range(Ranged<double>& sum, const Ranged<double>& part) {
  sum = {sum.median + part.median, sum.low + part.low, sum.high + part.high};
}

/// A sum is unknown when any part is.
void add_cost(Cost& sum, const Cost& part, double times) {
  for (const auto each : {&Cost::amount, &Cost::node_hours})
    sum.*each = sum.*each && part.*each ? std::optional{*(sum.*each) + (*(part.*each) * times)} : std::nullopt;
  for (const auto each : {&Cost::core_hours, &Cost::gib_hours, &Cost::unit_hours}) sum.*each += part.*each * times;
}

void add_run(CostChange& sum, const PlannedJob& job, const RunFigures& before, const RunFigures& after, double times) {
  add_cost(sum.before, before.cost, times);
  add_cost(sum.after, after.cost, times);
  const double cost = job.cost_of(after) * times;
  add_range(sum.cost_after, {cost, cost * after.low, cost * after.high});
}

void add_month(CostChange& sum, const PlannedJob& job) {
  const auto counts = [](const FleetRun& run) {
    return run.left_out.empty() && run.before.finishes() && run.after.finishes();
  };
  const auto whole_runs = static_cast<double>(std::ranges::count_if(job.runs, counts));
  if (!job.runs_per_month || !job.compared() || whole_runs == 0) return;
  ++sum.jobs;
  for (const FleetRun& run : job.runs) {
    if (counts(run)) add_run(sum, job, run.before, run.after, *job.runs_per_month / whole_runs);
  }
}

}  // namespace

CostChange monthly_cost(const PlannedJob& job) {
  CostChange month;
  add_month(month, job);
  return month;
}

std::vector<NodeChange> node_changes(const FleetPlan& plan, bool planned) {
  std::vector<NodeChange> changes;
  for (std::size_t job = 0; job < plan.jobs.size(); ++job) {
    std::optional<double> last_start;  // two copies of one log are one run
    for (const FleetRun& run : plan.jobs[job].runs) {
      const RunFigures& figures = planned ? run.after : run.before;
      const double seconds = figures.finishes() ? figures.seconds : run.seconds.value_or(figures.seconds);
      if (!run.start || !run.has_time_of_day || !figures.nodes || seconds <= 0 || run.start == last_start) continue;
      last_start = run.start;
      changes.insert(changes.end(), {{*run.start, *figures.nodes, job}, {*run.start + seconds, -*figures.nodes, job}});
    }
  }
  std::ranges::sort(changes);
  return changes;
}

std::optional<std::pair<double, double>> period_of(const std::vector<PlannedJob>& jobs) {
  std::set<double> starts;
  for (const PlannedJob& job : jobs) {
    for (const FleetRun& run : job.runs) {
      if (run.start) starts.insert(*run.start);
    }
  }
  return starts.empty() ? std::nullopt : std::optional{std::pair{*starts.begin(), *starts.rbegin()}};
}

PlanTotals totals_of(const FleetPlan& plan) {
  PlanTotals totals{
      .priced = std::ranges::any_of(plan.jobs, [](const auto& job) { return job.compared() && job.priced(); }),
      .peak_before = peak_of(plan, /*planned=*/false),
      .peak_after = peak_of(plan, /*planned=*/true)};
  double alone = 0;
  double standard = 0;
  for (const PlannedJob& job : plan.jobs) {
    if (totals.counts(job)) {
      ++totals.total.jobs;
      add_run(totals.total, job, job.before.figures, job.after.figures, 1);
      add_month(totals.monthly, job);
      for (std::size_t source = 0; source < job.savings.size(); ++source)
        add_range(totals.savings.at(source), job.savings.at(source));
    }
    if (!job.cost_alone) continue;
    // The search is not exhaustive, so a standard size may beat the job's own.
    alone += std::min(*job.cost_alone, cost_figure(job.after.figures.cost)) * job.weight();
    standard += cost_figure(job.after.figures.cost) * job.weight();
  }
  if (!plan.sizes.empty() && alone > 0) totals.standard_premium = (standard / alone) - 1;
  return totals;
}

}  // namespace spillway::results
