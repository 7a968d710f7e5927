#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "tools/report/commands/reports.h"
#include "tools/report/document/fleet_tables.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/text.h"

namespace spillway::report {
namespace {

constexpr int kJobNameColumns = 40;

Cell status_cell(bool failed) { return failed ? Cell{"failed", Tone::bad} : Cell{"passed", Tone::good}; }

std::string total_size(double bytes) { return format_size(Bytes::checked(std::min(bytes, kMaxBytes.real()))); }

/// Empties the other columns, which are then not shown.
void keep_columns(Table& table, std::initializer_list<std::size_t> kept) {
  for (auto& row : table.rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (std::ranges::count(kept, column) == 0) row[column] = {};
    }
  }
}

/// What happens and what to change, and then the rules that this breaks.
std::string what_broke(const results::Outcome& outcome) {
  std::vector<std::string> sentences;
  const auto is_about_spill = [](const results::Violation& violation) {
    return violation.rule.ends_with("spill") || violation.rule.ends_with("verdict");
  };
  if (outcome.failure) {
    sentences.push_back(failure_with_remedy(*outcome.failure));
  } else if (outcome.figures.verdict == Verdict::spills && std::ranges::any_of(outcome.violations, is_about_spill)) {
    sentences.push_back(fmt::format("It spills {} to disk; give each task more memory or less data.",
                                    format_size(outcome.figures.disk_spill)));
  }
  for (const auto& violation : outcome.violations) {
    sentences.push_back(violation.rule == results::kPolicyRule ? "policy: it could not be applied."
                                                               : describe_violation(violation) + ".");
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

class CheckDocument {
 public:
  CheckDocument(const results::CheckResult& result, Medium medium)
      : result_{result}, fleet_{summarise_fleet(result)}, medium_{medium} {}

  Document build() {
    document_.title = result_.policy ? "Policy " + *result_.policy : "Check";
    document_.subtitle =
        fmt::format("{} from {}{}", counted(std::ssize(fleet_.jobs), "job"), counted(std::ssize(result_.runs), "input"),
                    result_.against ? ", against policy " + *result_.against : "");
    add_lead();
    add_broken();
    add_unreadable();
    add_totals();
    add_jobs();
    add_waived();
    add_notes();
    return std::move(document_);
  }

 private:
  void add_table(const std::string& heading, Table table) {
    add_fleet_table(document_, medium_, heading, std::move(table));
  }

  [[nodiscard]] Cell job_cell(const results::CheckedJob& job) const {
    const std::string name = medium_ == Medium::page ? job.worst->job : shorten(job.worst->job, kJobNameColumns);
    return {job.runs > 1 ? fmt::format("{} (worst of {})", name, job.runs) : name, Tone::strong};
  }

  /// False for jobs that are checked on their own settings, where before and after would be the same.
  [[nodiscard]] bool changes_anything() const {
    return result_.policy || result_.against ||
           std::ranges::any_of(result_.runs, [](const auto& run) { return run.before.figures != run.outcome.figures; });
  }

  void add_lead() {
    const auto jobs = std::ssize(fleet_.jobs);
    const auto unreadable = std::ssize(fleet_.unreadable);
    std::string text = fmt::format("{} of {} {}", fleet_.failed > 0 ? fleet_.failed : jobs, counted(jobs, "job"),
                                   fleet_.failed > 0 ? "failed" : "passed");
    if (unreadable > 0) text += fmt::format(", and {} could not be read", counted(unreadable, "input"));
    const bool passed = fleet_.failed == 0 && unreadable == 0;
    document_.add(Lead{passed ? Tone::good : Tone::bad, passed ? "PASSED" : "FAILED", text + "."});

    Tiles tiles{{{"Passed", format_count(fleet_.passed()), "jobs"}, {"Failed", format_count(fleet_.failed), "jobs"}}};
    if (fleet_.compared > 0) {
      const auto& before = fleet_.before;
      const auto& after = fleet_.after;
      tiles.tiles.push_back(
          {after.cost ? "Cost" : "Cost in unit-hours", format_number(after.cost.value_or(after.unit_hours)),
           change_cell(before.cost.value_or(before.unit_hours), after.cost.value_or(after.unit_hours)).text});
      tiles.tiles.push_back({"Disk spill", total_size(after.disk_spill_bytes),
                             change_cell(before.disk_spill_bytes, after.disk_spill_bytes).text});
    }
    document_.add(std::move(tiles));
  }

  /// Why a job spills or fails, and what it was checked with.
  static Bullets background(const results::CheckedRun& run) {
    Bullets facts{{"Input: " + run.input}};
    if (!run.outcome.conf.empty())
      facts.items.insert(facts.items.begin(), "Settings: " + describe_changes(run.outcome.conf) + ".");
    if (!run.outcome.cause.empty()) facts.items.insert(facts.items.begin(), as_sentence("cause: " + run.outcome.cause));
    return facts;
  }

  void add_broken() {
    Table table{{{"Job", Align::left}, {"What happens, and what to change", Align::prose}}, {}};
    Table causes{{{"Job", Align::left}, {"Why", Align::prose}}, {}};
    for (const auto& job : fleet_.jobs) {
      const results::CheckedRun& run = *job.worst;
      if (run.status() != results::CheckStatus::failed) continue;
      table.rows.push_back({job_cell(job), what_broke(run.outcome)});
      table.details.push_back({.blocks = {background(run)}});
      causes.rows.push_back({job_cell(job), fmt::format("{}", fmt::join(background(run).items, " "))});
    }
    add_table("What broke", std::move(table));
    if (medium_ == Medium::terminal) add_table("Causes", std::move(causes));
  }

  void add_unreadable() {
    Bullets errors;
    for (const auto* run : fleet_.unreadable) errors.items.push_back(run->error.value_or(""));
    add_fleet_list(document_, medium_, "Unreadable", std::move(errors));
  }

  void add_totals() {
    if (fleet_.compared == 0) return;
    const auto& before = fleet_.before;
    const auto& after = fleet_.after;
    Table table{{{"", Align::left},
                 {result_.against.value_or("Own settings")},
                 {result_.policy.value_or("As checked")},
                 {"Change"}},
                {}};
    const auto row = [&](const char* label, double old, double now, const auto& format) {
      table.rows.push_back({label, format(old), format(now), change_cell(old, now)});
    };
    row(after.cost ? "Cost" : "Cost in unit-hours", before.cost.value_or(before.unit_hours),
        after.cost.value_or(after.unit_hours), format_number);
    row("GiB-hours", before.gib_hours, after.gib_hours, format_number);
    row("Run time", before.seconds, after.seconds, format_seconds);
    row("Disk spill", before.disk_spill_bytes, after.disk_spill_bytes, total_size);
    row("Memory spill", before.memory_spill_bytes, after.memory_spill_bytes, total_size);
    if (!changes_anything()) keep_columns(table, {0, 2});
    const bool all = fleet_.compared == std::ssize(fleet_.jobs);
    add_table(
        all ? "Total"
            : fmt::format("Total of {}, without those that fail or have no verdict", counted(fleet_.compared, "job")),
        std::move(table));
  }

  /// How much dearer a job gets, for the order of the table.
  static double added_unit_hours(const results::CheckedRun& run) {
    return run.outcome.figures.unit_hours.value_or(0) - run.before.figures.unit_hours.value_or(0);
  }

  void add_jobs() {
    auto jobs = fleet_.jobs;
    std::ranges::stable_sort(jobs, std::greater{}, [](const results::CheckedJob& job) {
      return std::pair{job.worst->status(), added_unit_hours(*job.worst)};
    });
    Table table{
        {{"Job", Align::left},
         {result_.against ? shorten(*result_.against, kJobNameColumns / 2) : "Before", Align::left},
         {"Result", Align::left},
         {"Disk spill"},
         {result_.against ? shorten(result_.policy.value_or("After"), kJobNameColumns / 2) : "After", Align::left},
         {"Result", Align::left},
         {"Disk spill"},
         {"Time"},
         {"Cost"}},
        {}};
    for (const auto& job : jobs) {
      const results::Figures& before = job.worst->before.figures;
      const results::Figures& after = job.worst->outcome.figures;
      const auto spill = [](const results::Figures& figures) {
        return format_size(results::only_if(figures.comparable(), figures.disk_spill));
      };
      const auto change = [&](std::optional<double> old, std::optional<double> now) {
        const bool known = before.comparable() && after.comparable();
        return known && old && now ? change_cell(*old, *now) : Cell{std::string{kUnknown}, Tone::muted};
      };
      Cell cost = change(before.unit_hours, after.unit_hours);
      if (after.cost && after.comparable()) {
        cost = {fmt::format("{} to {}", format_number(results::only_if(before.comparable(), before.cost)),
                            format_number(after.cost)),
                change(before.cost, after.cost).tone};
      }
      table.rows.push_back(
          {job_cell(job), verdict_cell(before.verdict), result_.against ? status_cell(job.failed_before) : Cell{},
           spill(before), verdict_cell(after.verdict), status_cell(job.worst->status() == results::CheckStatus::failed),
           spill(after), change(before.seconds, after.seconds), cost});
      table.details.push_back({.blocks = {background(*job.worst)}});
    }
    if (!changes_anything()) {
      table.columns[4].title = "Verdict";
      keep_columns(table, {0, 4, 5, 6});
    }
    add_table("Jobs", std::move(table));
  }

  void add_waived() {
    std::map<std::pair<std::string_view, std::string_view>, const results::Waived*> first;
    for (const auto& run : result_.runs) {
      for (const auto& waived : run.outcome.waived) first.try_emplace({run.job, waived.violation.rule}, &waived);
    }
    Table table{{{"Job", Align::left}, {"Violation and reason", Align::prose}}, {}};
    for (const auto& [key, waived] : first) {
      table.rows.push_back({shorten(key.first, kJobNameColumns),
                            fmt::format("{}. {}", describe_violation(waived->violation), as_sentence(waived->reason))});
    }
    add_table("Waived", std::move(table));
  }

  void add_notes() {
    std::map<std::string_view, std::vector<std::string_view>> warned;
    for (const auto& run : result_.runs) {
      for (const auto& warning : run.warnings) warned[warning].push_back(run.input);
    }
    std::vector<std::string_view> unknown;
    for (const auto& job : fleet_.jobs) {
      if (job.worst->missing_from_baseline) unknown.push_back(job.worst->job);
    }
    Bullets notes;
    const auto note = [&](std::string_view text, const std::vector<std::string_view>& names) {
      if (!names.empty()) notes.items.push_back(fmt::format("{} ({})", text, some_of(names)));
    };
    note("Not in the baseline, so not compared with it", unknown);
    note("Skipped, as neither log nor scenario", {result_.skipped.begin(), result_.skipped.end()});
    for (const auto& [warning, inputs] : warned) note(as_sentence(warning), inputs);
    add_fleet_list(document_, medium_, "Notes", std::move(notes));
  }

  const results::CheckResult& result_;
  results::FleetSummary fleet_;
  Medium medium_;
  Document document_;
};

}  // namespace

std::string describe_outcome(const results::Outcome& outcome) {
  const std::string broke = what_broke(outcome);
  return outcome.cause.empty() ? broke : broke + (broke.empty() ? "" : " ") + as_sentence("cause: " + outcome.cause);
}

Document check_document(const results::CheckResult& result, Medium medium) {
  return CheckDocument{result, medium}.build();
}

}  // namespace spillway::report
