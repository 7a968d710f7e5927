#include "tools/report/plan/plan_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "model/config/units.h"
#include "tools/report/document/fleet_tables.h"
#include "tools/report/document/phrases.h"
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

std::string placement_phrase(const results::Placement& side, bool with_node) {
  return fmt::format("{} x {}c {}{}", side.executors ? format_count(*side.executors) : "any", side.size.cores,
                     to_spark_size(side.size.heap),
                     side.node_type.empty() || !with_node ? "" : " on " + shorten(side.node_type, 20));
}

std::string growth_phrase(double share) { return fmt::format("{:+.0f}%", share * 100); }

std::string months_phrase(int months) { return months == 0 ? "under a month" : counted(months, "month"); }

/// What may go wrong for the job, as sentences. Empty when nothing is known to.
std::string risks_of(const PlannedJob& job) {
  std::vector<std::string> risks;
  const auto unsafe = [](Verdict verdict) { return verdict == Verdict::at_risk || verdict == Verdict::fails; };
  const auto unsafe_runs = [&](results::RunFigures results::FleetRun::* side) {
    return std::ranges::count_if(job.runs, [&](const results::FleetRun& run) { return unsafe((run.*side).verdict); });
  };
  const bool mended = job.status == PlanStatus::planned || (job.status == PlanStatus::kept && job.reason.empty());
  if (unsafe(job.before.figures.verdict)) {
    risks.push_back(
        as_sentence(fmt::format("{} today: {}", verdict_cell(job.before.figures.verdict).text, job.before.cause)));
  } else if (const auto count = unsafe_runs(&results::FleetRun::before); count > 0) {
    risks.push_back(fmt::format("Not safe today in {} of its {} runs.", count, job.runs.size()));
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
        priced_{totals_.total.before.amount && totals_.total.after.amount} {
    for (const PlannedJob& job : plan.jobs) {
      if (job.status != PlanStatus::unreadable) jobs_.push_back(&job);
    }
    std::ranges::stable_sort(jobs_, std::greater{}, [&](const PlannedJob* job) {
      return job->compared() ? measure(job->before.figures.spending) * job->weight() : -1;
    });
  }

  Document build() {
    std::int64_t runs = 0;
    for (const PlannedJob* job : jobs_) runs += std::ssize(job->runs);
    document_.title = "Fleet plan";
    document_.subtitle = fmt::format("{} from {}", counted(std::ssize(jobs_), "job"), counted(runs, "run"));
    add_lead();
    add_totals();
    add_risks();
    add_spending();
    add_growth();
    add_sizes();
    add_unknowns();
    if (medium_ == Medium::page) add_settings();
    add_notes();
    return std::move(document_);
  }

 private:
  /// Money where both sides have a price, else unit-hours.
  [[nodiscard]] double measure(const Spending& spending) const {
    return priced_ ? spending.amount.value_or(0) : spending.unit_hours;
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
    const auto at_risk = std::ranges::count_if(jobs_, [](const PlannedJob* job) { return !risks_of(*job).empty(); });
    std::string text = "No job has a cost on both sides.";
    if (sum.jobs > 0) {
      text = fmt::format("{} {} from {} to {}{} ({}).", by_month_ ? "A month of" : "One run each of",
                         counted(sum.jobs, by_month_ ? "scheduled job" : "job") + " goes", format_number(before),
                         format_number(after), priced_ ? "" : " unit-hours", change_cell(before, after).text);
    }
    text += fmt::format(" New settings for {}, today's for {}", counted(count(PlanStatus::planned), "job"),
                        count(PlanStatus::kept));
    if (unsafe > 0) text += fmt::format(" ({} for want of a shape that meets the goal)", unsafe);
    text += fmt::format(", and no verdict on {}.", count(PlanStatus::inconclusive));
    const auto unreadable = count(PlanStatus::unreadable);
    if (unreadable > 0) text += fmt::format(" {} could not be read.", counted(unreadable, "input"));
    const bool whole = unsafe + unreadable + count(PlanStatus::inconclusive) == 0;
    document_.add(Lead{whole ? Tone::good : Tone::warning, whole ? "PLANNED" : "PLANNED IN PART", text});

    Tiles tiles;
    if (sum.jobs > 0) {
      const std::string unit =
          std::string{priced_ ? "cost" : "unit-hours"} + (by_month_ ? " a month" : ", one run each");
      tiles.tiles = {{"Today", format_number(before), unit},
                     {"Planned", format_number(after), change_cell(before, after).text}};
    }
    if (const auto& peak = totals_.peak_after) {
      tiles.tiles.push_back({"Nodes at the peak", format_count(peak->nodes),
                             totals_.peak_before ? format_count(totals_.peak_before->nodes) + " today" : ""});
    }
    tiles.tiles.push_back({"At risk", format_count(at_risk), "today, in the move, or soon"});
    document_.add(std::move(tiles));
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
      if (std::string risks = risks_of(*job); !risks.empty()) table.rows.push_back({name_cell(*job), std::move(risks)});
    }
    add_fleet_table(document_, medium_, "Jobs at risk", std::move(table));
  }

  [[nodiscard]] Figure spending_of_dearest() const {
    std::vector<SpendingBars> bars;
    for (const PlannedJob* job : jobs_) {
      const results::SpendingChange change =
          by_month_ ? monthly_spending(*job)
                    : results::SpendingChange{job->compared() ? 1 : 0, job->before.figures.spending,
                                              job->after.figures.spending};
      if (change.jobs > 0 && bars.size() < kJobsInFigure)
        bars.push_back({job->name, measure(change.before), measure(change.after)});
    }
    return spending_figure(bars, fmt::format("The dearest jobs: {} {}.", priced_ ? "cost" : "unit-hours",
                                             by_month_ ? "a month" : "of the largest run"));
  }

  void add_spending() {
    const bool page = medium_ == Medium::page;
    const std::string from = jobs_.empty() ? "" : jobs_.front()->before.node_type;
    Table table{{{"Job", Align::left},
                 {from.empty() ? "Today" : "Today on " + shorten(from, 20), Align::left},
                 {"Planned", Align::left},
                 {"Verdict", Align::left},
                 {"Time"},
                 {priced_ ? "Cost" : "Unit-h"},
                 {"Change"}},
                {}};
    for (const PlannedJob* job : jobs_) {
      const results::RunFigures& before = job->before.figures;
      const results::RunFigures& after = job->after.figures;
      const Cell unknown{std::string{kUnknown}, Tone::muted};
      table.rows.push_back(
          {name_cell(*job), placement_phrase(job->before, false), placement_phrase(job->after, true),
           page ? verdict_cell(after.verdict) : Cell{},
           job->compared() ? change_cell(before.seconds, after.seconds) : unknown,
           after.finishes() ? Cell{format_number(measure(after.spending))} : unknown,
           job->compared() ? change_cell(measure(before.spending), measure(after.spending)) : unknown});
    }
    const auto heading = std::ssize(document_.blocks);
    add_fleet_table(document_, medium_, "Where the money is", std::move(table));
    if (page && totals_.total.jobs > 0)
      document_.blocks.insert(document_.blocks.begin() + heading + 1, spending_of_dearest());
    document_.add(Paragraph{"Executors x cores and heap. Time and cost are those of the largest run.", Tone::muted});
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
    add_fleet_table(document_, medium_, "Jobs that keep their memory", std::move(table));
    add_fleet_list(document_, medium_, "Unreadable", std::move(errors));
  }

  void add_settings() {
    Table table{{{"Job", Align::left}, {"Settings", Align::prose}}, {}};
    for (const PlannedJob* job : jobs_) {
      if (job->status == PlanStatus::planned)
        table.rows.push_back({name_cell(*job), describe_changes(job->after.conf)});
    }
    add_fleet_table(document_, medium_, "Settings", std::move(table));
  }

  void add_notes() {
    Bullets notes;
    std::map<std::string, std::vector<std::string_view>> jobs_by_note;
    for (const PlannedJob* job : jobs_) {
      const auto note = [&](const std::string& text) { jobs_by_note[text].push_back(job->name); };
      if (!job->compared()) note("Not in the totals, as they fail or have no verdict");
      if (job->compared() && by_month_ && !job->runs_per_month)
        note("Not in the month, as their runs show no schedule");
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
  std::vector<const PlannedJob*> jobs_;  ///< the readable ones, the dearest first
  Document document_;
};

}  // namespace

Document plan_document(const results::FleetPlan& plan, Medium medium) { return PlanDocument{plan, medium}.build(); }

}  // namespace spillway::report
