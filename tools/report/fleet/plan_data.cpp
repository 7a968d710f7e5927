// The outputs of `plan` that programs read.
#include "tools/report/document/phrases.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

using results::PlannedJob;

constexpr std::size_t kMostStagesKept = 20;

Json cost_change_json(const results::CostChange& change) {
  return Json::object({{"jobs", change.jobs},
                       {"before", cost_json(change.jobs > 0, change.before)},
                       {"after", cost_json(change.jobs > 0, change.after)},
                       {"after_range", range_json(change.jobs > 0, change.cost_after)}});
}

Json with_savings(Json json, const results::Savings& savings, bool known) {
  Json amounts = Json::object();
  Json ranges = Json::object();
  for (std::size_t source = 0; source < savings.size(); ++source) {
    amounts.set(results::kSavingSourceNames.at(source), savings.at(source).median);
    ranges.set(results::kSavingSourceNames.at(source), range_json(known, savings.at(source)));
  }
  return json.set("savings", known ? amounts : Json{}).set("savings_range", known ? ranges : Json{});
}

Json premises_json(const results::FleetPlan& plan) {
  const results::PlanPremises& asked = plan.premises;
  const auto period = period_of(plan.jobs);
  return Json::object(
      {{"period", period ? Json::array({format_moment(period->first), format_moment(period->second)}) : Json{}},
       {"prices", text_or_null(asked.prices)},
       {"currency", text_or_null(asked.currency)},
       {"scale", asked.scale},
       {"deadline_seconds", asked.deadline},
       {"nodes", asked.most_nodes}});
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
                       {"left_out", text_or_null(run.left_out)},
                       {"before", only_if(run.left_out.empty(), name_of(run.before.verdict))},
                       {"after", only_if(run.left_out.empty(), name_of(run.after.verdict))}});
}

Json planned_job_json(const PlannedJob& job, bool in_total) {
  const auto result = [](const std::string& kept) { return kept.empty() ? Json{} : Json::parse(kept); };
  Json before = result(job.before.result);
  // A log has a time even where there is no verdict.
  if (job.before.figures.seconds > 0) before.set("seconds", job.before.figures.seconds);
  const results::CostChange month = monthly_cost(job);
  Json json = Json::object({{"input", job.input},
                            {"name", text_or_null(job.name)},
                            {"status", name_of(job.status)},
                            {"reason", text_or_null(job.reason)},
                            {"to_log", text_or_null(job.to_log)},
                            {"breaks_as_is", text_or_null(job.breaks_as_is)},
                            {"in_total", in_total},
                            {"runs", json_array(job.runs, fleet_run_json)},
                            {"runs_per_month", job.runs_per_month},
                            {"growth_per_month", job.growth_per_month},
                            {"months_left", job.months_left},
                            {"monthly", only_if(month.jobs > 0, cost_change_json(month))},
                            {"standard_size", job.standard_size},
                            {"warnings", json_array(job.warnings)},
                            {"notes", json_array(job.notes)}});
  json.set("before", std::move(before)).set("after", result(job.after.result));
  return with_savings(std::move(json), job.savings, job.compared());
}

Json standard_sizes_json(const results::FleetPlan& plan, std::optional<double> premium) {
  if (plan.sizes.empty()) return {};
  const auto size_json = [](const results::ExecutorSize& size) {
    return Json::object({{"cores", size.cores}, {"heap_bytes", size.heap}, {"overhead_bytes", size.overhead}});
  };
  return Json::object({{"sizes", json_array(plan.sizes, size_json)}, {"premium", premium}});
}

void add_placement(std::vector<Json>& row, const results::Placement& side, const Cost& month, bool has_month) {
  const results::RunFigures& figures = side.figures;
  const bool read = !side.result.empty();
  const bool known = figures.finishes();
  row.insert(row.end(),
             {only_if(read, name_of(figures.verdict)), side.node_type, figures.nodes, side.executors,
              only_if(read, side.size.cores), only_if(read, side.size.heap), only_if(read, side.size.overhead),
              only_if(known, figures.seconds), only_if(known, figures.cost.amount),
              only_if(known, figures.cost.gib_hours), only_if(has_month, month.amount)});
}

}  // namespace

std::string placement_json(const results::Offer& offer) {
  Json json = offer_json(offer);
  if (offer.result.prediction.stages.size() > kMostStagesKept) {
    for (const char* key : {"stages", "critical_path", "caches", "assumptions", "audit"}) json.set(key, {});
  }
  return json.compact();
}

Json json_of(const results::FleetPlan& plan) {
  const results::PlanTotals totals = totals_of(plan);
  const auto job_json = [&](const PlannedJob& job) { return planned_job_json(job, totals.counts(job)); };
  return json_answer({{"premises", premises_json(plan)},
                      {"limits_passed", json_array(plan.limits_passed)},
                      {"total", with_savings(cost_change_json(totals.total), totals.savings, totals.total.jobs > 0)},
                      {"monthly", only_if(totals.monthly.jobs > 0, cost_change_json(totals.monthly))},
                      {"peak_nodes", Json::object({{"before", node_peak_json(totals.peak_before)},
                                                   {"after", node_peak_json(totals.peak_after)}})},
                      {"standard_sizes", standard_sizes_json(plan, totals.standard_premium)},
                      {"jobs", json_array(plan.jobs, job_json)},
                      {"skipped", json_array(plan.skipped)}});
}

std::string csv_of(const results::FleetPlan& plan) {
  std::vector<Json> row{"name", "input", "status", "runs", "runs_per_month", "growth_per_month", "months_left"};
  for (const std::string side : {"before_", "after_"}) {
    for (const char* name : {"verdict", "node_type", "nodes", "executors", "cores", "heap_bytes", "overhead_bytes",
                             "seconds", "cost", "gib_hours", "monthly_cost"})
      row.emplace_back(side + name);
  }
  row.insert(row.end(), {"conf", "breaks_as_is", "reason"});
  std::string text = csv_line(row);
  for (const PlannedJob& job : plan.jobs) {
    row = {job.name, job.input, name_of(job.status), std::ssize(job.runs)};
    row.insert(row.end(), {job.runs_per_month, job.growth_per_month, job.months_left});
    const results::CostChange month = monthly_cost(job);
    add_placement(row, job.before, month.before, month.jobs > 0);
    add_placement(row, job.after, month.after, month.jobs > 0);
    row.insert(row.end(),
               {describe_changes(job.after.conf), job.breaks_as_is, job.reason.empty() ? job.to_log : job.reason});
    text += csv_line(row);
  }
  return text;
}

}  // namespace spillway::report
