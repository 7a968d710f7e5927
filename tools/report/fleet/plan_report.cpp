#include <algorithm>
#include <cmath>

#include "model/config/units.h"
#include "tools/report/document/sections.h"
#include "tools/report/figures/chart.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

using results::PlannedJob;
using results::PlanStatus;

constexpr std::size_t kJobsInFigure = 12;
/// A margin that lasts no longer puts a job among those at risk.
constexpr int kSoonMonths = 6;

std::string placement_phrase(const results::Placement& side) {
  const std::string nodes = side.figures.nodes ? format_count(*side.figures.nodes) + " " : "";
  return fmt::format("{} x {}c {}{}", side.executors ? format_count(*side.executors) : "any", side.size.cores,
                     to_spark_size(side.size.heap),
                     side.node_type.empty() ? "" : " on " + nodes + shorten(side.node_type, 20));
}

std::string growth_phrase(double share) { return fmt::format("{:+.0f}%", share * 100); }

std::string months_phrase(int months) { return months == 0 ? "under a month" : counted(months, "month"); }

/// What may go wrong for the job, as sentences. Empty when nothing is known to.
std::string risks_of(const PlannedJob& job, std::string_view today) {
  std::vector<std::string> risks;
  const auto unsafe = [](Verdict verdict) { return verdict == Verdict::at_risk || verdict == Verdict::fails; };
  const auto count = std::ranges::count_if(job.runs, [&](const auto& run) { return unsafe(run.before.verdict); });
  const bool mended = job.status == PlanStatus::planned || (job.status == PlanStatus::kept && job.reason.empty());
  if (unsafe(job.before.figures.verdict)) {
    const FailureWords* failure = words_for(job.before.cause);
    const std::string what = failure != nullptr ? std::string{failure->what} : job.before.cause;
    const std::string remedy = failure != nullptr && !mended ? fmt::format("; {}", failure->remedy) : "";
    risks.push_back(
        as_sentence(fmt::format("{} {}: {}{}", verdict_cell(job.before.figures.verdict).text, today, what, remedy)));
  } else if (count > 0) {
    risks.push_back(fmt::format("Not safe {} in {} of its {} runs.", today, count, job.runs.size()));
  }
  if (!job.breaks_as_is.empty()) risks.push_back(as_sentence("cannot move as it is: " + job.breaks_as_is));
  if (mended && !risks.empty()) risks.emplace_back("The planned settings fix this.");
  if (!mended && job.status == PlanStatus::kept) risks.push_back(as_sentence("it keeps its settings: " + job.reason));
  if (job.months_left && *job.months_left <= kSoonMonths) {
    risks.push_back(fmt::format("At {} a month, the planned shape lasts {}.",
                                growth_phrase(job.growth_per_month.value_or(0)), months_phrase(*job.months_left)));
  }
  return joined(risks, " ");
}

/// The readable jobs, the dearest first.
std::vector<const PlannedJob*> jobs_by_cost(const results::FleetPlan& plan, const results::PlanTotals& totals) {
  std::vector<const PlannedJob*> jobs = mapped(plan.jobs, [](const PlannedJob& job) { return &job; });
  std::erase_if(jobs, [](const PlannedJob* job) { return job->status == PlanStatus::unreadable; });
  std::ranges::stable_sort(jobs, std::greater{}, [&](const PlannedJob* job) {
    return totals.counts(*job) ? job->cost_of(job->before.figures) * job->weight() : -1;
  });
  return jobs;
}

/// The sections of the report, each of which adds itself to `document`.
struct PlanReport {
  const results::FleetPlan& plan;
  Medium medium;
  results::PlanTotals totals = totals_of(plan);
  std::vector<const PlannedJob*> jobs = jobs_by_cost(plan, totals);
  bool by_month = totals.monthly.jobs > 0;
  bool scaled = plan.premises.scale != 1;
  std::string scaled_data = fmt::format("{:g} times the data", plan.premises.scale);
  std::string before_title = scaled ? "Today's settings" : "Today";
  std::string today = scaled ? "on today's settings with " + scaled_data : "today";
  Document document{"Fleet plan"};

  /// Money where both sides have a price, else unit-hours.
  [[nodiscard]] double measure(const Cost& cost) const {
    return totals.priced ? cost.amount.value_or(0) : cost.unit_hours;
  }

  [[nodiscard]] std::string cost_text(double cost) const {
    return totals.priced ? with_currency(format_number(cost), plan.premises.currency) : format_number(cost) + " unit-h";
  }

  void add_lead() {
    const results::CostChange& sum = by_month ? totals.monthly : totals.total;
    const double before = measure(sum.before);
    const double after = measure(sum.after);
    const auto count = [&](PlanStatus status) { return std::ranges::count(plan.jobs, status, &PlannedJob::status); };
    const auto unsafe =
        std::ranges::count_if(jobs, [](auto* job) { return job->status == PlanStatus::kept && !job->reason.empty(); });
    std::string text = "No job has a cost on both sides.";
    if (sum.jobs > 0) {
      const std::string range = format_range(cost_text(sum.cost_after.low), cost_text(sum.cost_after.high));
      const std::string data = scaled ? "with " + scaled_data + ", " : "";
      text = as_sentence(
          fmt::format("{}{} {} goes from {} to {} ({}{})", data, by_month ? "a month of" : "one run each of",
                      counted(sum.jobs, by_month ? "scheduled job" : "job"), cost_text(before), cost_text(after),
                      change_cell(before, after).text, range.empty() ? "" : "; " + range));
    }
    for (const auto& [many, fate] : {std::pair{count(PlanStatus::planned), "New settings for"},
                                     {count(PlanStatus::kept) - unsafe, "No change of settings for"},
                                     {unsafe, "No shape meets the goal for"},
                                     {count(PlanStatus::inconclusive), "No verdict on"}}) {
      if (many > 0) text += fmt::format(" {} {}.", fate, counted(many, "job"));
    }
    for (const std::string& limit : plan.limits_passed) text += fmt::format(" The plan needs {}.", limit);
    const auto unreadable = count(PlanStatus::unreadable);
    if (unreadable > 0) text += fmt::format(" {} could not be read.", counted(unreadable, "input"));
    const bool whole = unsafe + unreadable + count(PlanStatus::inconclusive) == 0 && plan.limits_passed.empty();
    document.add(Lead{whole ? Tone::good : Tone::warning, whole ? "PLANNED" : "PLANNED IN PART", text});
  }

  [[nodiscard]] std::vector<Row> premises() const {
    const results::PlanPremises& asked = plan.premises;
    const auto period = period_of(plan.jobs);
    const std::string limit =
        asked.deadline ? "Each job within " + format_seconds(asked.deadline)
                       : fmt::format("Each job at most {} slower than today", format_share(asked.max_slowdown));
    const auto inputs = mapped(jobs, [](const PlannedJob* job) { return job->input; });
    std::string data =
        scaled ? fmt::format("{:g} times that of the inputs, on both sides", asked.scale) : "As in the inputs";
    if (asked.growth > 0) data += fmt::format(", with room for {:g}% more", asked.growth * 100);
    const std::string currency = asked.currency.empty() ? "" : ", in " + asked.currency;
    return {{"Inputs", fmt::format("{}, such as {}", document.subtitle, some_of(inputs))},
            {"Period",
             period ? format_moment(period->first) + " to " + format_moment(period->second) : "The runs have no dates"},
            {"Prices", asked.prices.empty() ? "No list of node types" : asked.prices + currency},
            {"Data", data},
            {"Limits", limit + (asked.most_nodes ? ", and all on " + counted(*asked.most_nodes, "node") : "")}};
  }

  void add_savings() {
    constexpr std::array kLabels{"The node type, with no setting changed", "Memory and the size of executors",
                                 "Fewer idle executors", "The size and number of tasks"};
    const auto signed_cost = [&](double cost) { return (cost < 0 ? "-" : "") + cost_text(std::abs(cost)); };
    Table table{{left("Source"), "Saving", "Of today's", "Range"}};
    for (std::size_t source = 0; source < kLabels.size(); ++source) {
      const Ranged<double>& saving = totals.savings.at(source);
      if (saving.median == 0) continue;
      table.rows.push_back({kLabels.at(source), signed_cost(saving.median),
                            fmt::format("{:.1f}%", 100 * saving.median / measure(totals.total.before)),
                            format_range(signed_cost(saving.low), signed_cost(saving.high))});
    }
    document.add("Where the saving of one run each comes from", table);
  }

  void add_totals() {
    Table table{{left(""), before_title, "Planned", "Change"}};
    const auto row = [&](const std::string& label, std::optional<double> before, std::optional<double> after) {
      if (!before && !after) return;
      table.rows.push_back({label, format_number(before), format_number(after),
                            before && after ? change_cell(*before, *after) : Cell{}});
    };
    if (const auto& month = totals.monthly; month.jobs > 0) {
      const std::string of = fmt::format(" a month ({})", counted(month.jobs, "scheduled job"));
      row("Cost" + of, month.before.amount, month.after.amount);
      if (!totals.priced) row("Unit-hours" + of, month.before.unit_hours, month.after.unit_hours);
    }
    if (const auto& total = totals.total; total.jobs > 0) {
      row(fmt::format("Cost of one run each ({})", counted(total.jobs, "job")), total.before.amount,
          total.after.amount);
      row("Node-hours of one run each", total.before.node_hours, total.after.node_hours);
      row("Core-hours of one run each", total.before.core_hours, total.after.core_hours);
      row("GiB-hours of one run each", total.before.gib_hours, total.after.gib_hours);
    }
    const auto nodes = [](const auto& side) { return side ? std::optional<double>{side->nodes} : std::nullopt; };
    row("Most nodes in use at once", nodes(totals.peak_before), nodes(totals.peak_after));
    for (const auto peak = totals.peak_after.value_or(results::NodePeak{}); const auto& [type, most] : peak.by_type) {
      if (!type.empty()) table.rows.push_back({"Most nodes of " + shorten(type, 20), "", format_count(most)});
    }
    document.add("Total", table);
  }

  void add_risks() {
    Table table{{left("Job"), prose("Risk")}};
    for (const PlannedJob* job : jobs) {
      const std::string risks = risks_of(*job, today);
      if (risks.empty()) continue;
      table.rows.push_back({job->name, risks});
      table.details.push_back(details_of(*job));
    }
    document.add_jobs("Jobs at risk", std::move(table), medium);
  }

  [[nodiscard]] Figure spending_figure() const {
    std::vector<std::string> names;
    std::vector<std::pair<double, double>> costs;
    double most = 0;
    for (const PlannedJob* job : jobs) {
      const results::CostChange change =
          by_month ? monthly_cost(*job) : results::CostChange{1, job->before.figures.cost, job->after.figures.cost};
      if (!totals.counts(*job) || change.jobs == 0 || names.size() == kJobsInFigure) continue;
      names.push_back(job->name);
      costs.emplace_back(measure(change.before), measure(change.after));
      most = std::max({most, costs.back().first, costs.back().second});
    }
    Chart chart{"spending", "The cost of each job, today and under the plan"};
    chart.open_rows({230, 4, kFigureWidth - 360, 30}, {Unit::number, 0, most}, names);
    for (std::size_t row = 0; row < costs.size(); ++row) {
      const auto [before, after] = costs[row];
      chart.bar(row, 0, before, Tone::reserved, Fill::tint);
      chart.bar(row, 0, after, Tone::execution, Fill::solid);
      chart.stroke(row, before);
      chart.note(row, std::max(before, after), format_number(before) + " to " + format_number(after));
    }
    return {chart.markup(),
            {{Tone::plain, "today"}, {Tone::execution, "planned"}},
            fmt::format("{} {}.", totals.priced ? "Cost" : "Unit-hours", by_month ? "a month" : "of the largest run")};
  }

  [[nodiscard]] Document details_of(const PlannedJob& job) const {
    Bullets reasons{{risks_of(job, today), job.before.cause.empty() ? "" : as_sentence("cause: " + job.before.cause),
                     as_sentence(job.to_log)}};
    std::erase(reasons.items, "");
    reasons.items.insert(reasons.items.end(), job.notes.begin(), job.notes.end());
    Document details{.blocks = {reasons, margins_table("Free under the plan", job.after.margins)}};
    if (job.status == PlanStatus::planned) add_settings_to_paste(details, job.after.conf, SettingsForm::unknown);
    return details;
  }

  void add_spending() {
    const bool page = medium == Medium::page;
    Table table{
        {left("Job"), left(before_title), "Time", left("Planned"), left("Verdict"), "Time", "Range", "Cost", "Change"}};
    for (const PlannedJob* job : jobs) {
      const results::RunFigures& before = job->before.figures;
      const results::RunFigures& after = job->after.figures;
      const Cell unknown{kUnknown, Tone::muted};
      const bool timed = before.finishes() || (before.verdict == Verdict::inconclusive && before.seconds > 0);
      const bool costed = after.finishes() && (after.cost.amount || !totals.priced);
      const Ranged<double> range{.low = after.seconds * after.low, .high = after.seconds * after.high};
      table.rows.push_back({job->name, placement_phrase(job->before), format_seconds(only_if(timed, before.seconds)),
                            placement_phrase(job->after), page ? verdict_cell(after.verdict) : Cell{},
                            format_seconds(only_if(after.finishes(), after.seconds)),
                            page && after.finishes() ? format_range(range) : "",
                            costed ? Cell{cost_text(measure(after.cost))} : unknown,
                            job->compared() ? change_cell(job->cost_of(before), job->cost_of(after)) : unknown});
      if (page) table.details.push_back(details_of(*job));
    }
    document.add_jobs("Each job's largest run, the most expensive first", std::move(table), medium);
    document.add_small_print(
        "A shape reads as executors x cores, heap and nodes. For a log, today's time and nodes are those that it "
        "measured.");
  }

  void add_growth() {
    Table table{{left("Job"), "Runs a month", "Growth a month", "The planned shape lasts"}};
    for (const PlannedJob* job : jobs) {
      if (!job->runs_per_month && !job->growth_per_month) continue;
      const bool followed = job->growth_per_month && is_safe(job->after.figures.verdict);
      const std::string lasts =
          job->months_left ? months_phrase(*job->months_left) : "over " + months_phrase(results::kForecastMonths);
      table.rows.push_back({job->name, format_number(job->runs_per_month),
                            job->growth_per_month ? growth_phrase(*job->growth_per_month) : kUnknown,
                            followed ? lasts : kUnknown});
    }
    document.add_jobs("Schedule and growth", std::move(table), medium);
  }

  void add_sizes() {
    if (!totals.standard_premium) return;
    Table table{{"Cores", "Heap", "Overhead", "Jobs"}};
    for (std::size_t index = 0; index < plan.sizes.size(); ++index) {
      const results::ExecutorSize& size = plan.sizes[index];
      const auto users = std::ranges::count(plan.jobs, std::optional{index}, &PlannedJob::standard_size);
      if (users == 0) continue;
      table.rows.push_back({format_count(size.cores), to_spark_size(size.heap),
                            size.overhead > 0_B ? to_spark_size(size.overhead) : "", format_count(users)});
    }
    document.add("Standard executor sizes", table);
    std::vector<std::string> others;
    for (const PlannedJob* job : jobs) {
      if (!job->standard_size) others.push_back(job->name);
    }
    const std::string own = others.empty() ? "" : " On a size of their own: " + some_of(others) + ".";
    document.add(
        Paragraph{"They cost " + format_share(totals.standard_premium) + " more than a size for each job." + own});
  }

  void add_unknowns() {
    Table table{{left("Job"), prose("Why, and what to log")}};
    std::vector<std::string> errors;
    for (const PlannedJob& job : plan.jobs) {
      if (job.status == PlanStatus::unreadable) errors.push_back(job.reason);
      if (!job.to_log.empty()) table.rows.push_back({job.name, as_sentence(job.to_log)});
    }
    document.add_jobs("Jobs that could not be judged, or only on today's memory", std::move(table), medium);
    document.add_jobs("Inputs that could not be read", errors, medium);
  }

  void add_notes() {
    JobsByNote jobs_by_note;
    for (const PlannedJob* job : jobs) {
      const auto note = [&](const std::string& text) { jobs_by_note[text].push_back(job->name); };
      if (!job->compared()) note("Not in the totals, as they fail or have no verdict");
      if (job->compared() && !totals.counts(*job)) note("Not in the totals, as one side has no price");
      for (const std::string& text : job->notes) note(text);
      if (totals.counts(*job) && by_month && !job->runs_per_month)
        note("Not in the month, as they have fewer than three dated runs");
      if (job->status == PlanStatus::inconclusive) continue;
      for (const std::string& warning : job->warnings) note(as_sentence(warning));
    }
    if (!plan.skipped.empty()) jobs_by_note["Skipped, as neither log nor scenario"] = plan.skipped;
    std::vector<std::string> notes = notes_on(jobs_by_note);
    if (totals.total.jobs > 0 && !totals.total.before.amount) {
      notes.emplace_back(
          "Today's nodes have no price, so cost is in units of one core or 9 GiB. Give --node-types with --from-node.");
    }
    if (medium == Medium::terminal) notes.emplace_back("--html, --csv and --policy-out have each job's settings.");
    document.add_jobs("Notes", notes, medium);
  }
};

}  // namespace

Document document_of(const results::FleetPlan& plan, Medium medium) {
  PlanReport report{plan, medium};
  std::int64_t runs = 0;
  for (const PlannedJob& job : plan.jobs) runs += std::ssize(job.runs);
  report.document.subtitle = counted(std::ssize(report.jobs), "job") + " from " + counted(runs, "run");
  report.add_lead();
  add_premises(report.document, report.premises());
  report.add_totals();
  report.add_savings();
  report.add_risks();
  if (medium == Medium::page && report.totals.total.jobs > 0)
    report.document.add("The most expensive jobs", report.spending_figure());
  report.add_spending();
  report.add_growth();
  report.add_sizes();
  report.add_unknowns();
  report.add_notes();
  return std::move(report.document);
}

}  // namespace spillway::report
