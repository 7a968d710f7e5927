// The outputs of `plan` that programs read.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "tools/report/commands/reports.h"
#include "tools/report/data/csv.h"
#include "tools/report/document/phrases.h"
#include "tools/report/plan/plan_report.h"

namespace spillway::report {
namespace {

using results::only_if;
using results::PlannedJob;

constexpr std::size_t kMostStagesKept = 20;

std::optional<std::string> unless_empty(const std::string& text) { return only_if(!text.empty(), text); }

Json spending_json(const results::Spending& spending, bool known) {
  return Json::object({{"amount", only_if(known, spending.amount)},
                       {"node_hours", only_if(known, spending.node_hours)},
                       {"core_hours", only_if(known, spending.core_hours)},
                       {"gib_hours", only_if(known, spending.gib_hours)},
                       {"unit_hours", only_if(known, spending.unit_hours)}});
}

Json spending_change_json(const results::SpendingChange& change) {
  return Json::object(
      {{"jobs", change.jobs},
       {"before", spending_json(change.before, change.jobs > 0)},
       {"after", spending_json(change.after, change.jobs > 0)},
       {"after_range", change.jobs > 0 ? Json::array({change.cost_after.low, change.cost_after.high}) : Json{}}});
}

Json with_savings(Json json, const results::Savings& savings, bool known) {
  Json amounts = Json::object();
  Json ranges = Json::object();
  for (std::size_t source = 0; source < savings.size(); ++source) {
    const Ranged<double>& saving = savings.at(source);
    amounts.set(results::kSavingSourceNames.at(source), saving.median);
    ranges.set(results::kSavingSourceNames.at(source), Json::array({saving.low, saving.high}));
  }
  return json.set("savings", known ? amounts : Json{}).set("savings_range", known ? ranges : Json{});
}

Json premises_json(const results::FleetPlan& plan) {
  const results::PlanPremises& asked = plan.premises;
  const auto period = period_of(plan.jobs);
  return Json::object(
      {{"period", period ? Json::array({format_moment(period->first), format_moment(period->second)}) : Json{}},
       {"prices", unless_empty(asked.prices)},
       {"currency", unless_empty(asked.currency)},
       {"scale", asked.scale},
       {"deadline_seconds", asked.deadline},
       {"nodes", asked.most_nodes}});
}

Json monthly_json(const results::SpendingChange& month) {
  return month.jobs > 0 ? spending_change_json(month) : Json{};
}

Json node_peak_json(const std::optional<results::NodePeak>& peak) {
  if (!peak) return {};
  return Json::object(
      {{"nodes", peak->nodes}, {"at", format_moment(peak->at)}, {"by_type", json_object(peak->by_type)}});
}

Json fleet_run_json(const results::FleetRun& run) {
  return Json::object({{"input", run.input},
                       {"start", run.start ? Json{format_moment(*run.start)} : Json{}},
                       {"rows", run.rows},
                       {"left_out", unless_empty(run.left_out)},
                       {"before", only_if(run.left_out.empty(), name_of(run.before.verdict))},
                       {"after", only_if(run.left_out.empty(), name_of(run.after.verdict))}});
}

Json planned_job_json(const PlannedJob& job, bool in_total) {
  const auto result = [](const results::Placement& side) {
    return side.result.empty() ? Json{} : Json::parse(side.result);
  };
  Json json = Json::object({{"input", job.input},
                            {"name", unless_empty(job.name)},
                            {"status", name_of(job.status)},
                            {"reason", unless_empty(job.reason)},
                            {"to_log", unless_empty(job.to_log)},
                            {"breaks_as_is", unless_empty(job.breaks_as_is)},
                            {"in_total", in_total},
                            {"runs", json_array(job.runs, fleet_run_json)},
                            {"runs_per_month", job.runs_per_month},
                            {"growth_per_month", job.growth_per_month},
                            {"months_left", job.months_left},
                            {"monthly", monthly_json(monthly_spending(job))},
                            {"standard_size", job.standard_size},
                            {"warnings", json_array(job.warnings)},
                            {"notes", json_array(job.notes)}});
  json.set("before", result(job.before)).set("after", result(job.after));
  // A log has a time even where there is no verdict.
  if (job.before.figures.seconds > 0) json.set("before", result(job.before).set("seconds", job.before.figures.seconds));
  return with_savings(std::move(json), job.savings, job.compared());
}

Json standard_sizes_json(const results::FleetPlan& plan, std::optional<double> premium) {
  if (plan.sizes.empty()) return {};
  const auto size_json = [](const results::ExecutorSize& size) {
    return Json::object({{"cores", size.cores}, {"heap_bytes", size.heap}, {"overhead_bytes", size.overhead}});
  };
  return Json::object({{"sizes", json_array(plan.sizes, size_json)}, {"premium", premium}});
}

void add_placement(CsvRow& row, const results::Placement& side, const results::Spending& month, bool has_month) {
  const results::RunFigures& figures = side.figures;
  const bool read = !side.result.empty();
  const bool known = figures.finishes();
  row.insert(row.end(),
             {only_if(read, name_of(figures.verdict)), side.node_type, figures.nodes, side.executors,
              only_if(read, side.size.cores), only_if(read, side.size.heap), only_if(read, side.size.overhead),
              only_if(known, figures.seconds), only_if(known, figures.spending.amount),
              only_if(known, figures.spending.gib_hours), only_if(has_month, month.amount)});
}

}  // namespace

std::string format_moment(double seconds_since_epoch) {
  constexpr double kYear9999 = 2.534e11;
  return fmt::format("{:%Y-%m-%d %H:%M} UTC",
                     fmt::gmtime(static_cast<std::time_t>(std::clamp(seconds_since_epoch, 0.0, kYear9999))));
}

std::string placement_json(const results::Offer& offer) {
  Json json = offer_json(offer);
  if (offer.result.prediction.stages.size() > kMostStagesKept) {
    for (const char* key : {"stages", "critical_path", "caches", "assumptions", "audit"}) json.set(key, {});
  }
  return json.compact();
}

Json plan_json(const results::FleetPlan& plan) {
  const results::PlanTotals totals = totals_of(plan);
  Json json = json_answer();
  json.set("premises", premises_json(plan)).set("limits_passed", json_array(plan.limits_passed));
  json.set("total", with_savings(spending_change_json(totals.total), totals.savings, totals.total.jobs > 0))
      .set("monthly", monthly_json(totals.monthly));
  json.set("peak_nodes", Json::object({{"before", node_peak_json(totals.peak_before)},
                                       {"after", node_peak_json(totals.peak_after)}}));
  json.set("standard_sizes", standard_sizes_json(plan, totals.standard_premium));
  json.set("jobs",
           json_array(plan.jobs, [&](const PlannedJob& job) { return planned_job_json(job, totals.counts(job)); }))
      .set("skipped", json_array(plan.skipped));
  return json;
}

std::string plan_csv(const results::FleetPlan& plan) {
  std::vector<CsvRow> rows{{"name", "input", "status", "runs", "runs_per_month", "growth_per_month", "months_left"}};
  for (const std::string side : {"before_", "after_"}) {
    for (const char* name : {"verdict", "node_type", "nodes", "executors", "cores", "heap_bytes", "overhead_bytes",
                             "seconds", "cost", "gib_hours", "monthly_cost"}) {
      rows.front().emplace_back(side + name);
    }
  }
  rows.front().insert(rows.front().end(), {"conf", "breaks_as_is", "reason"});
  for (const PlannedJob& job : plan.jobs) {
    CsvRow row{job.name,
               job.input,
               name_of(job.status),
               static_cast<int>(job.runs.size()),
               job.runs_per_month,
               job.growth_per_month,
               job.months_left};
    const results::SpendingChange month = monthly_spending(job);
    add_placement(row, job.before, month.before, month.jobs > 0);
    add_placement(row, job.after, month.after, month.jobs > 0);
    row.insert(row.end(),
               {describe_changes(job.after.conf), job.breaks_as_is, job.reason.empty() ? job.to_log : job.reason});
    rows.push_back(std::move(row));
  }
  return csv_text(rows);
}

}  // namespace spillway::report
