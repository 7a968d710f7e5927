#include "tools/report/plan/plan_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "model/config/units.h"
#include "tools/report/document/fleet_tables.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/settings_text.h"
#include "tools/report/document/text.h"

namespace spillway::report {
namespace {

using results::PlannedJob;
using results::PlanStatus;
using results::Spending;

constexpr std::size_t kJobsInFigure = 12;
/// Room for a YARN application's id.
constexpr int kNameColumnsInPlan = 33;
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
  const auto unsafe_runs = [&](results::RunFigures results::FleetRun::* side) {
    return std::ranges::count_if(job.runs, [&](const results::FleetRun& run) { return unsafe((run.*side).verdict); });
  };
  const bool mended = job.status == PlanStatus::planned || (job.status == PlanStatus::kept && job.reason.empty());
  if (unsafe(job.before.figures.verdict)) {
    risks.push_back(
        as_sentence(fmt::format("{} {}: {}", verdict_cell(job.before.figures.verdict).text, today, job.before.cause)));
  } else if (const auto count = unsafe_runs(&results::FleetRun::before); count > 0) {
    risks.push_back(fmt::format("Not safe {} in {} of its {} runs.", today, count, job.runs.size()));
  }
  if (!job.breaks_as_is.empty()) risks.push_back(as_sentence("cannot move as it is: " + job.breaks_as_is));
  if (mended && !risks.empty()) risks.emplace_back("The planned settings fix this.");
  if (!mended && job.status == PlanStatus::kept) risks.push_back(as_sentence("it keeps its settings: " + job.reason));
  if (job.months_left && *job.months_left <= kSoonMonths) {
    risks.push_back(fmt::format("At {} a month, the planned shape lasts {}.",
                                growth_phrase(job.growth_per_month.value_or(0)), months_phrase(*job.months_left)));
  }
  return fmt::format("{}", fmt::join(risks, " "));
}

class PlanDocument {
 public:
  PlanDocument(const results::FleetPlan& plan, Medium medium)
      : plan_{plan},
        totals_{totals_of(plan)},
        medium_{medium},
        by_month_{totals_.monthly.jobs > 0},
        priced_{totals_.priced},
        today_{plan.premises.scale == 1
                   ? "today"
                   : fmt::format("on today's settings with {:g} times the data", plan.premises.scale)} {
    for (const PlannedJob& job : plan.jobs) {
      if (job.status != PlanStatus::unreadable) jobs_.push_back(&job);
    }
    std::ranges::stable_sort(jobs_, std::greater{}, [&](const PlannedJob* job) {
      return totals_.counts(*job) ? measure(job->before.figures.spending) * job->weight() : -1;
    });
  }

  Document build() {
    std::int64_t runs = 0;
    for (const PlannedJob* job : jobs_) runs += std::ssize(job->runs);
    document_.title = "Fleet plan";
    document_.subtitle = fmt::format("{} from {}", counted(std::ssize(jobs_), "job"), counted(runs, "run"));
    add_lead();
    add_premises();
    add_totals();
    add_savings();
    add_risks();
    add_spending();
    add_growth();
    add_sizes();
    add_unknowns();
    add_notes();
    return std::move(document_);
  }

 private:
  /// Money where both sides have a price, else unit-hours.
  [[nodiscard]] double measure(const Spending& spending) const {
    return priced_ ? spending.amount.value_or(0) : spending.unit_hours;
  }

  [[nodiscard]] std::string cost_text(double cost) const {
    return priced_ ? with_currency(format_number(cost), plan_.premises.currency) : format_number(cost) + " unit-h";
  }

  [[nodiscard]] std::int64_t count(PlanStatus status) const {
    return std::ranges::count(plan_.jobs, status, &PlannedJob::status);
  }

  [[nodiscard]] Cell name_cell(const PlannedJob& job) const {
    return {medium_ == Medium::page ? job.name : shorten(job.name, kNameColumnsInPlan), Tone::strong};
  }

  void add_lead() {
    const results::SpendingChange& sum = by_month_ ? totals_.monthly : totals_.total;
    const double before = measure(sum.before);
    const double after = measure(sum.after);
    const auto unsafe = std::ranges::count_if(
        jobs_, [](const PlannedJob* job) { return job->status == PlanStatus::kept && !job->reason.empty(); });
    const auto at_risk =
        std::ranges::count_if(jobs_, [&](const PlannedJob* job) { return !risks_of(*job, today_).empty(); });
    std::string text = "No job has a cost on both sides.";
    if (sum.jobs > 0) {
      const std::string low = cost_text(sum.cost_after.low);
      const std::string high = cost_text(sum.cost_after.high);
      text = fmt::format("{} {} from {} to {} ({}{}).", by_month_ ? "A month of" : "One run each of",
                         counted(sum.jobs, by_month_ ? "scheduled job" : "job") + " goes", cost_text(before),
                         cost_text(after), change_cell(before, after).text,
                         low == high ? "" : fmt::format("; between {} and {}", low, high));
    }
    for (const auto& [jobs, fate] : {std::pair{count(PlanStatus::planned), "New settings for"},
                                     {count(PlanStatus::kept) - unsafe, "No change of settings for"},
                                     {unsafe, "No shape meets the goal for"},
                                     {count(PlanStatus::inconclusive), "No verdict on"}}) {
      if (jobs > 0) text += fmt::format(" {} {}.", fate, counted(jobs, "job"));
    }
    for (const std::string& limit : plan_.limits_passed) text += fmt::format(" The plan needs {}.", limit);
    const auto unreadable = count(PlanStatus::unreadable);
    if (unreadable > 0) text += fmt::format(" {} could not be read.", counted(unreadable, "input"));
    const bool whole = unsafe + unreadable + count(PlanStatus::inconclusive) == 0 && plan_.limits_passed.empty();
    document_.add(Lead{whole ? Tone::good : Tone::warning, whole ? "PLANNED" : "PLANNED IN PART", text});

    Tiles tiles;
    if (sum.jobs > 0) {
      const std::string unit =
          std::string{priced_ ? "cost" : "unit-hours"} + (by_month_ ? " a month" : ", one run each");
      tiles.tiles = {{"Today", cost_text(before), unit},
                     {"Planned", cost_text(after), change_cell(before, after).text}};
    }
    if (const auto& peak = totals_.peak_after) {
      tiles.tiles.push_back({"Nodes at the peak", format_count(peak->nodes),
                             totals_.peak_before ? format_count(totals_.peak_before->nodes) + " today" : ""});
    }
    tiles.tiles.push_back({"At risk", format_count(at_risk), "today, in the move, or soon"});
    document_.add(std::move(tiles));
  }

  void add_premises() {
    const results::PlanPremises& asked = plan_.premises;
    const auto period = period_of(plan_.jobs);
    const std::string limit =
        asked.deadline ? "Each job within " + format_seconds(asked.deadline)
                       : fmt::format("Each job at most {} slower than today", format_share(asked.max_slowdown));
    std::vector<std::string_view> inputs;
    inputs.reserve(jobs_.size());
    for (const PlannedJob* job : jobs_) inputs.push_back(job->input);
    add_fleet_table(
        document_, medium_, "Premises",
        {{{"", Align::left}, {"", Align::prose}},
         {{"Inputs", fmt::format("{}, such as {}", document_.subtitle, some_of(inputs))},
          {"Period",
           period ? format_moment(period->first) + " to " + format_moment(period->second) : "The runs have no dates"},
          {"Prices", asked.prices.empty() ? "No list of node types"
                                          : asked.prices + (asked.currency.empty() ? "" : ", in " + asked.currency)},
          {"Data",
           fmt::format("{}{}",
                       asked.scale == 1 ? "As in the inputs"
                                        : fmt::format("{:g} times that of the inputs, on both sides", asked.scale),
                       asked.growth > 0 ? fmt::format(", with room for {:g}% more", asked.growth * 100) : "")},
          {"Limits", limit + (asked.most_nodes ? ", and all on " + counted(*asked.most_nodes, "node") : "")}}});
  }

  void add_savings() {
    constexpr std::array kLabels{"The node type, with no setting changed", "Memory and the size of executors",
                                 "Fewer idle executors", "The size and number of tasks"};
    const auto signed_cost = [&](double cost) { return (cost < 0 ? "-" : "") + cost_text(std::abs(cost)); };
    Table table{{{"Source", Align::left}, {"Saving"}, {"Of today's"}, {"Range"}}, {}};
    for (std::size_t source = 0; source < kLabels.size(); ++source) {
      const Ranged<double>& saving = totals_.savings.at(source);
      if (saving.median == 0) continue;
      table.rows.push_back({kLabels.at(source), signed_cost(saving.median),
                            fmt::format("{:.1f}%", 100 * saving.median / measure(totals_.total.before)),
                            signed_cost(saving.low) + " to " + signed_cost(saving.high)});
    }
    add_fleet_table(document_, medium_, "Where the saving of one run each comes from", std::move(table));
  }

  void add_totals() {
    Table table{{{"", Align::left}, {"Today"}, {"Planned"}, {"Change"}}, {}};
    const auto row = [&](const std::string& label, std::optional<double> before, std::optional<double> after) {
      if (!before && !after) return;
      table.rows.push_back({label, format_number(before), format_number(after),
                            before && after ? change_cell(*before, *after) : Cell{}});
    };
    if (const auto& month = totals_.monthly; month.jobs > 0) {
      const std::string of = fmt::format(" a month ({})", counted(month.jobs, "scheduled job"));
      row("Cost" + of, month.before.amount, month.after.amount);
      if (!priced_) row("Unit-hours" + of, month.before.unit_hours, month.after.unit_hours);
    }
    if (const auto& total = totals_.total; total.jobs > 0) {
      row(fmt::format("Cost of one run each ({})", counted(total.jobs, "job")), total.before.amount,
          total.after.amount);
      row("Node-hours of one run each", total.before.node_hours, total.after.node_hours);
      row("Core-hours of one run each", total.before.core_hours, total.after.core_hours);
      row("GiB-hours of one run each", total.before.gib_hours, total.after.gib_hours);
    }
    const auto nodes = [](const auto& peak) { return peak ? std::optional<double>{peak->nodes} : std::nullopt; };
    row("Most nodes in use at once", nodes(totals_.peak_before), nodes(totals_.peak_after));
    add_fleet_table(document_, medium_, "Total", std::move(table));
    if (const auto& peak = totals_.peak_after; peak && !peak->by_type.contains("")) {
      std::vector<std::string> types;
      for (const auto& [type, most] : peak->by_type) types.push_back(fmt::format("{} {}", most, type));
      document_.add(Paragraph{fmt::format("The planned peak is at {}. The most of each type: {}.",
                                          format_moment(peak->at), fmt::join(types, ", ")),
                              Tone::muted});
    }
  }

  void add_risks() {
    Table table{{{"Job", Align::left}, {"Risk", Align::prose}}, {}};
    for (const PlannedJob* job : jobs_) {
      if (std::string risks = risks_of(*job, today_); !risks.empty())
        table.rows.push_back({name_cell(*job), std::move(risks)});
    }
    add_fleet_table(document_, medium_, "Jobs at risk", std::move(table));
  }

  [[nodiscard]] Figure spending_of_dearest() const {
    std::vector<SpendingBars> bars;
    for (const PlannedJob* job : jobs_) {
      const results::SpendingChange change =
          by_month_ ? monthly_spending(*job)
                    : results::SpendingChange{1, job->before.figures.spending, job->after.figures.spending};
      if (totals_.counts(*job) && change.jobs > 0 && bars.size() < kJobsInFigure)
        bars.push_back({job->name, measure(change.before), measure(change.after)});
    }
    return spending_figure(bars, fmt::format("The most expensive jobs: {} {}.", priced_ ? "cost" : "unit-hours",
                                             by_month_ ? "a month" : "of the largest run"));
  }

  [[nodiscard]] Document details_of(const PlannedJob& job) const {
    Document details;
    Bullets reasons{job.notes};
    reasons.items.insert(reasons.items.begin(),
                         {risks_of(job, today_), job.to_log.empty() ? "" : as_sentence(job.to_log)});
    std::erase(reasons.items, "");
    if (!reasons.items.empty()) details.add(std::move(reasons));
    Table margins{{{"Limit", Align::left}, {"Free under the plan"}}, {}};
    for (const auto& [limit, share] : job.after.margins) margins.rows.push_back({limit, format_share(share)});
    if (!margins.rows.empty()) details.add(std::move(margins));
    if (job.status == PlanStatus::planned) add_settings_to_paste(details, job.after.conf, SettingsForm::unknown);
    return details;
  }

  void add_spending() {
    const bool page = medium_ == Medium::page;
    Table table{{{"Job", Align::left},
                 {"Today", Align::left},
                 {"Time"},
                 {"Planned", Align::left},
                 {"Verdict", Align::left},
                 {"Time"},
                 {"Range"},
                 {"Cost"},
                 {"Change"}},
                {}};
    for (const PlannedJob* job : jobs_) {
      const results::RunFigures& before = job->before.figures;
      const results::RunFigures& after = job->after.figures;
      const Cell unknown{std::string{kUnknown}, Tone::muted};
      const bool timed = before.finishes() || (before.verdict == Verdict::inconclusive && before.seconds > 0);
      const std::string range =
          format_seconds(after.seconds * after.low) + " to " + format_seconds(after.seconds * after.high);
      table.rows.push_back(
          {name_cell(*job), placement_phrase(job->before), format_seconds(results::only_if(timed, before.seconds)),
           placement_phrase(job->after), page ? verdict_cell(after.verdict) : Cell{},
           format_seconds(results::only_if(after.finishes(), after.seconds)), page && after.finishes() ? range : "",
           after.finishes() && (after.spending.amount || !priced_) ? Cell{cost_text(measure(after.spending))} : unknown,
           job->compared() ? change_cell(job->cost_of(before), job->cost_of(after)) : unknown});
      if (page) table.details.push_back(details_of(*job));
    }
    const auto heading = std::ssize(document_.blocks);
    add_fleet_table(document_, medium_, "Each job's largest run, the most expensive first", std::move(table));
    if (page && totals_.total.jobs > 0)
      document_.blocks.insert(document_.blocks.begin() + heading + 1, spending_of_dearest());
    document_.add(
        Paragraph{"A shape reads as executors x cores, heap and nodes. For a log, today's time and nodes are those "
                  "that it measured.",
                  Tone::muted});
  }

  void add_growth() {
    Table table{{{"Job", Align::left}, {"Runs a month"}, {"Growth a month"}, {"The planned shape lasts"}}, {}};
    for (const PlannedJob* job : jobs_) {
      if (!job->runs_per_month && !job->growth_per_month) continue;
      const bool followed = job->growth_per_month && is_safe(job->after.figures.verdict);
      const std::string lasts =
          job->months_left ? months_phrase(*job->months_left) : "over " + months_phrase(results::kForecastMonths);
      table.rows.push_back({name_cell(*job), format_number(job->runs_per_month),
                            job->growth_per_month ? growth_phrase(*job->growth_per_month) : std::string{kUnknown},
                            followed ? lasts : std::string{kUnknown}});
    }
    add_fleet_table(document_, medium_, "Schedule and growth", std::move(table));
  }

  void add_sizes() {
    if (!totals_.standard_premium) return;
    Table table{{{"Cores"}, {"Heap"}, {"Overhead"}, {"Jobs"}}, {}};
    for (std::size_t index = 0; index < plan_.sizes.size(); ++index) {
      const results::ExecutorSize& size = plan_.sizes[index];
      const auto jobs = std::ranges::count(plan_.jobs, std::optional{index}, &PlannedJob::standard_size);
      if (jobs == 0) continue;
      table.rows.push_back({format_count(size.cores), to_spark_size(size.heap),
                            size.overhead > 0_B ? to_spark_size(size.overhead) : "", format_count(jobs)});
    }
    add_fleet_table(document_, medium_, "Standard executor sizes", std::move(table));
    std::vector<std::string_view> others;
    for (const PlannedJob* job : jobs_) {
      if (!job->standard_size) others.push_back(job->name);
    }
    document_.add(
        Paragraph{fmt::format("They cost {} more than a size for each job.{}", format_share(totals_.standard_premium),
                              others.empty() ? "" : " On a size of their own: " + some_of(others) + ".")});
  }

  void add_unknowns() {
    Table table{{{"Job", Align::left}, {"Why, and what to log", Align::prose}}, {}};
    Bullets errors;
    for (const PlannedJob& job : plan_.jobs) {
      if (job.status == PlanStatus::unreadable) errors.items.push_back(job.reason);
      if (!job.to_log.empty()) table.rows.push_back({name_cell(job), as_sentence(job.to_log)});
    }
    add_fleet_table(document_, medium_, "Jobs that could not be judged, or not with less memory", std::move(table));
    add_fleet_list(document_, medium_, "Inputs that could not be read", std::move(errors));
  }

  void add_notes() {
    Bullets notes;
    std::map<std::string, std::vector<std::string_view>> jobs_by_note;
    for (const PlannedJob* job : jobs_) {
      const auto note = [&](const std::string& text) { jobs_by_note[text].push_back(job->name); };
      if (!job->compared()) note("Not in the totals, as they fail or have no verdict");
      if (job->compared() && !totals_.counts(*job)) note("Not in the totals, as one side has no price");
      for (const std::string& text : job->notes) note(text);
      if (totals_.counts(*job) && by_month_ && !job->runs_per_month)
        note("Not in the month, as they have fewer than three dated runs");
      if (job->status == PlanStatus::inconclusive) continue;
      for (const std::string& warning : job->warnings) note(as_sentence(warning));
    }
    if (!plan_.skipped.empty()) {
      jobs_by_note["Skipped, as neither log nor scenario"].assign(plan_.skipped.begin(), plan_.skipped.end());
    }
    for (const auto& [text, names] : jobs_by_note) notes.items.push_back(fmt::format("{} ({})", text, some_of(names)));
    if (totals_.total.jobs > 0 && !totals_.total.before.amount) {
      notes.items.emplace_back(
          "Today's nodes have no price, so cost is in units of one core or 9 GiB. Give --node-types with --from-node.");
    }
    if (medium_ == Medium::terminal)
      notes.items.emplace_back("--html, --csv and --policy-out have each job's settings.");
    add_fleet_list(document_, medium_, "Notes", std::move(notes));
  }

  const results::FleetPlan& plan_;
  results::PlanTotals totals_;
  Medium medium_;
  bool by_month_;
  bool priced_;
  std::string today_;                    ///< what the side before the plan stands for
  std::vector<const PlannedJob*> jobs_;  ///< the readable ones, the dearest first
  Document document_;
};

}  // namespace

std::string with_currency(const std::string& amount, const std::string& currency) {
  const bool is_code = !currency.empty() && std::isalpha(static_cast<unsigned char>(currency.back())) != 0;
  return is_code ? amount + " " + currency : currency + amount;
}

Document plan_document(const results::FleetPlan& plan, Medium medium) { return PlanDocument{plan, medium}.build(); }

}  // namespace spillway::report
