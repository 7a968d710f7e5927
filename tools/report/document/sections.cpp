#include "tools/report/document/sections.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "tools/report/document/phrases.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"
#include "tools/results/limits.h"

namespace spillway::report {
namespace {

using results::has_figures;

constexpr std::size_t kHoldersShown = 3;
constexpr std::size_t kStepsShown = 4;
constexpr double kAllOfTheTime = 0.99;  // medians of stages do not add up exactly to that of the job
constexpr double kHoldersShownBelowMargin = 0.25;

std::size_t rows_shown(Medium medium) { return medium == Medium::page ? 15 : 6; }

void add_rest(Document& document, std::size_t total, std::size_t shown) {
  if (total <= shown) return;
  document.add(Paragraph{fmt::format("And {} more; --json lists them all.", total - shown), Tone::muted});
}

std::string peak_note(const Peak& peak, Medium medium) {
  std::vector<std::string> parts;
  if (medium == Medium::page || peak.margin().value_or(1) < kHoldersShownBelowMargin) {
    for (const auto& holder : peak.holders) {
      if (parts.size() < kHoldersShown) parts.push_back(holder.name + " " + format_size(holder.bytes));
    }
  }
  return fmt::format("{}{}{}", fmt::join(parts, ", "), parts.empty() || peak.break_even.empty() ? "" : "; ",
                     peak.break_even);
}

/// How an assumption bears on the verdict, from the most to the least.
enum class Bearing { whole_answer, deciding_stage, every_stage, setting, other_stage, time_only };

/// The stages where the job fails, spills or comes closest to a limit.
std::set<StageIndex> deciding_stages(const Prediction& prediction) {
  std::set<StageIndex> stages;
  for (StageIndex index = 0; index < prediction.stages.size(); ++index) {
    if (prediction.stages[index].verdict != Verdict::fits) stages.insert(index);
  }
  for (const auto& limit : results::kLimits) {
    const Peak& peak = prediction.peaks.*limit.peak;
    if (peak.stage && peak.margin()) stages.insert(*peak.stage);
  }
  return stages;
}

Bearing bearing_of(const Assumption& assumption, const std::set<StageIndex>& deciding) {
  constexpr auto kOfWholeAnswer =
      std::to_array<std::string_view>({"later_stages_unknown", "bounded_by_failure", "failure_not_replayed",
                                       "operator_not_modelled", "state_grows", "cluster_assumed"});
  constexpr auto kOfTime =
      std::to_array<std::string_view>({"default_time", "shared_cores", "gc_pressure", "large_heap", "fewer_executors"});
  if (std::ranges::count(kOfWholeAnswer, assumption.code) > 0) return Bearing::whole_answer;
  if (std::ranges::count(kOfTime, assumption.code) > 0) return Bearing::time_only;
  if (assumption.code == "setting_not_modelled") return Bearing::setting;
  if (!assumption.stage) return Bearing::every_stage;
  return deciding.contains(*assumption.stage) ? Bearing::deciding_stage : Bearing::other_stage;
}

/// The assumptions of several stages with one code, which differ only in their figures.
struct AssumptionGroup {
  const Assumption* shown = nullptr;
  Bearing bearing = Bearing::time_only;
  std::size_t count = 0;
};

std::vector<AssumptionGroup> ranked_assumptions(const Prediction& prediction) {
  const std::set<StageIndex> deciding = deciding_stages(prediction);
  std::vector<AssumptionGroup> groups;
  std::map<std::string_view, std::size_t> positions;
  for (const Assumption& assumption : prediction.assumptions) {
    const bool by_code = assumption.stage && assumption.code != "operator_not_modelled";
    const auto [entry, is_new] = positions.try_emplace(by_code ? assumption.code : assumption.message, groups.size());
    const Bearing bearing = bearing_of(assumption, deciding);
    if (is_new) groups.push_back({&assumption, bearing});
    AssumptionGroup& group = groups[entry->second];
    if (bearing < group.bearing) group = {&assumption, bearing, group.count};
    ++group.count;
  }
  std::ranges::stable_sort(groups, {}, &AssumptionGroup::bearing);
  return groups;
}

bool state_grows(const Prediction& prediction) {
  return std::ranges::count(prediction.assumptions, "state_grows", &Assumption::code) > 0;
}

std::string safety(const Prediction& prediction) {
  const std::string trials = counted(prediction.trials, "trial");
  if (prediction.verdict == Verdict::inconclusive) return "Not known.";
  if (!prediction.failure && state_grows(prediction))
    return "Only for these batches: the stream's state is still growing.";
  if (!prediction.failure) {
    return fmt::format("{}: it finishes in {}{}.",
                       covers_only_a_part(prediction) ? "Only as far as the log goes" : "Yes",
                       prediction.trials > 1 ? "all " : "", trials);
  }
  if (prediction.failure->kind == FailureKind::cannot_start) return "No.";
  if (prediction.failure->probability == 0)
    return "Not proven: it finishes, but too close to a limit or only with retries.";
  return fmt::format("No: it fails in {} of {}.", format_share(prediction.failure->probability), trials);
}

/// How many stages the audit compared, and in how many of them the replay differs from the log.
std::pair<std::int64_t, std::int64_t> audited_stages(const results::Audit& audit) {
  std::map<int, bool> differs;
  for (const results::AuditRow& row : audit.rows) differs[row.stage] |= !row.agrees;
  return {std::ssize(differs), std::ranges::count_if(differs, [](const auto& stage) { return stage.second; })};
}

std::string certainty(const results::Audit& audit) {
  const auto [all, missed] = audited_stages(audit);
  if (all == 0) return "As sure as the scenario's sizes. No log checks them.";
  const std::string part = missed > 0 ? format_count(all - missed) + " of " : "all ";
  return fmt::format("On the log's own settings, the replay agrees with the log in {}.",
                     missed == 0 && all == 1 ? "its one stage" : part + counted(all, "stage"));
}

std::string next_step(const Prediction& prediction) {
  if (!prediction.failure && state_grows(prediction)) return "Bound the state with a watermark or a timeout.";
  if (prediction.verdict == Verdict::fits) return "`spillway recommend` looks for cheaper settings.";
  return "`spillway diagnose` finds the smallest change that helps, and prints its settings.";
}

using results::AuditRow;
using results::Measure;

std::string amount(Measure measure, double value) {
  if (is_time(measure)) return format_seconds(value);
  return measure == Measure::tasks ? format_count(std::llround(value)) : format_size(Bytes::checked(value));
}

/// Misses of memory come first, and among them those in which the replay is too low.
auto importance(const AuditRow& row) {
  const bool of_memory = row.measure != Measure::tasks && !is_time(row.measure);
  return std::tuple{of_memory, row.replayed < row.observed, std::abs(row.observed - row.replayed)};
}

}  // namespace

void add_tiles(Document& document, const Prediction& prediction) {
  if (!has_figures(prediction)) return;
  const bool fails = prediction.verdict == Verdict::fails;
  const auto& [memory, disk] = prediction.spill;
  const Cost& cost = prediction.cost;
  const auto note = [](const std::string& range) { return range.empty() ? "in every trial" : range; };
  document.add(Tiles{{
      {"Disk spill", format_size(disk.median), note(format_range(disk))},
      {"Memory spill", format_size(memory.median), note(format_range(memory))},
      {fails ? "Time until it fails" : "Time", format_seconds(prediction.seconds.median),
       note(format_range(prediction.seconds))},
      {cost.amount ? "Cost" : "Cost in unit-hours", cost.amount ? format_cost(cost) : format_number(cost.unit_hours),
       format_number(cost.core_hours) + " core-h, " + format_number(cost.gib_hours) + " GiB-h"},
      {"A task's share", format_size(prediction.layout.task_max), counted(prediction.layout.slots, "slot") + " busy"},
  }});
}

void add_margins(Document& document, const Prediction& prediction, Medium medium) {
  if (!has_figures(prediction)) return;
  Table table{{{"", Align::left}, {"Peak"}, {"Limit"}, {"Margin"}, {"Stage"}, {"", Align::prose}}};
  for (const auto& limit : results::kLimits) {
    const Peak& peak = prediction.peaks.*limit.peak;
    if (peak.bytes.value_or(0_B) == 0_B) continue;
    const bool staged = peak.stage && *peak.stage < prediction.stages.size();
    table.rows.push_back({std::string{limit.label},
                          format_size(peak.bytes),
                          peak.limit ? format_size(peak.limit) : "none",
                          margin_cell(peak),
                          staged ? std::to_string(prediction.stages[*peak.stage].id) : "",
                          {peak_note(peak, medium), Tone::muted}});
  }
  document.add(Heading{"Margins"});
  if (medium == Medium::page) document.add(container_figure(prediction.layout, prediction.peaks));
  document.add(std::move(table));
}

void add_pool(Document& document, const Prediction& prediction, Medium medium) {
  if (medium != Medium::page || !has_figures(prediction) || !prediction.timeline) return;
  document.add(Heading{"The pool over time"});
  document.add(pool_figure(prediction.layout, *prediction.timeline));
}

void add_caches(Document& document, const Prediction& prediction, Medium medium) {
  if (!has_figures(prediction)) return;
  Table table{{{"Cache", Align::left}, {"Size"}, {"In memory"}, {"Evicted"}, {"Task time to recompute"}}};
  std::size_t lost = 0;
  for (const auto& cache : prediction.caches) {
    const bool survives = cache.resident_fraction >= 1 && cache.evicted == 0_B;
    if (survives || cache.size == 0_B || ++lost > rows_shown(medium)) continue;
    Cell resident{format_share(cache.resident_fraction), Tone::notice};
    resident.meter = cache.resident_fraction;
    table.rows.push_back({shorten(cache.name, 48), format_size(cache.size), resident, format_size(cache.evicted),
                          format_seconds(cache.recomputed_seconds)});
  }
  document.add(Heading{"Caches that do not stay in memory"});
  document.add(std::move(table));
  add_rest(document, lost, rows_shown(medium));
}

void add_stages(Document& document, const Prediction& prediction, Medium medium) {
  auto groups = worst_stage_groups(prediction);
  if (groups.empty()) return;
  const std::size_t total = groups.size();
  groups.resize(std::min(total, rows_shown(medium)));
  Table table{{{"Stage", Align::left},
               {"Verdict", Align::left},
               {"Tasks"},
               {"Largest task"},
               {"Median task"},
               {"Disk spill"},
               {"Time"}}};
  Bullets causes;
  for (const auto& group : groups) {
    const StagePrediction& stage = *group.worst;
    table.rows.push_back({group.label(), verdict_cell(stage.verdict), format_count(stage.tasks),
                          format_size(stage.task_bytes[4]), format_size(stage.task_bytes[2]),
                          format_size(group.disk_spill), format_seconds(group.seconds)});
    if (!stage.cause.empty()) causes.items.push_back(as_sentence(fmt::format("stage {}: {}", stage.id, stage.cause)));
  }
  document.add(Heading{total > groups.size()
                           ? fmt::format("The worst of {} stages", format_count(std::ssize(prediction.stages)))
                           : "Stages, worst first"});
  if (medium == Medium::page) document.add(task_size_figure(groups));
  document.add(std::move(table));
  if (medium == Medium::page) document.add(std::move(causes));
}

void add_critical_path(Document& document, const Prediction& prediction, Medium medium) {
  if (!has_figures(prediction)) return;
  document.add(Heading{medium == Medium::page ? "Stage graph and critical path" : "Critical path"});
  if (medium == Medium::page && !prediction.stages.empty()) document.add(stage_graph_figure(prediction));
  if (prediction.critical_path.size() < 2) return;

  std::vector<const StagePrediction*> path;
  double total = 0;
  for (const StageIndex index : prediction.critical_path) {
    path.push_back(&prediction.stages.at(index));
    total += path.back()->seconds;
  }
  const double job = prediction.seconds.median;
  const std::string summary = fmt::format("{} take {} of the time", counted(std::ssize(path), "stage"),
                                          total >= kAllOfTheTime * job ? "all" : format_share(total / job));
  const bool whole = path.size() <= kStepsShown;
  if (!whole) {
    std::ranges::sort(path, {}, [](const auto* stage) { return std::pair{-stage->seconds, stage->id}; });
    path.resize(kStepsShown);
  }
  std::vector<std::string> steps;
  steps.reserve(path.size());
  for (const auto* stage : path)
    steps.push_back(fmt::format("{} ({})", stage_label(*stage), format_seconds(stage->seconds)));
  document.add(Paragraph{whole ? fmt::format("{}: {}.", summary, fmt::join(steps, " > "))
                               : fmt::format("{}. The longest are {}.", summary, fmt::join(steps, ", "))});
}

void add_details(Document& document, const Prediction& prediction, Medium medium) {
  add_margins(document, prediction, medium);
  add_pool(document, prediction, medium);
  add_caches(document, prediction, medium);
  add_stages(document, prediction, medium);
  add_critical_path(document, prediction, medium);
  add_assumptions(document, prediction);
}

void add_assumptions(Document& document, const Prediction& prediction) {
  constexpr std::size_t kShown = 5;
  if (prediction.failure && prediction.failure->kind == FailureKind::cannot_start) return;
  Bullets bullets;
  if (prediction.coverage < 1 && results::has_figures(prediction)) {
    bullets.items.push_back(
        fmt::format("The model covers the operators of {} of the task time.", format_share(prediction.coverage)));
  }
  for (const AssumptionGroup& group : ranked_assumptions(prediction)) {
    const std::string stage = stage_phrase(prediction, group.shown->stage);
    const std::string more = group.count > 1 ? fmt::format(" and {} more", group.count - 1) : "";
    (bullets.items.size() < kShown ? bullets.items : bullets.folded)
        .push_back(as_sentence(stage.empty() ? group.shown->message : stage + more + ": " + group.shown->message));
  }
  document.add(Heading{bullets.folded.empty() ? "Assumptions" : "Assumptions that matter most"});
  document.add(std::move(bullets));
}

Table overview_table(const Prediction& prediction, const results::Audit& audit) {
  Table table{{{"", Align::left}, {"", Align::prose}}};
  const auto add_row = [&](const char* question, std::string answer) {
    table.rows.push_back({{question, Tone::strong}, std::move(answer)});
  };
  add_row("Safe", safety(prediction));
  if (results::has_figures(prediction)) add_row("How sure", certainty(audit));
  if (prediction.verdict != Verdict::inconclusive) add_row("Next", next_step(prediction));
  return table;
}

void add_audit(Document& document, const results::Audit& audit, const Prediction& replay, Medium medium) {
  const auto [all, missed] = audited_stages(audit);
  document.add(Heading{
      fmt::format("Audit: the replay differs from the log in {} of {}", format_count(missed), counted(all, "stage"))});
  std::vector<AuditRow> misses = audit.rows;
  std::erase_if(misses, [](const AuditRow& row) { return row.agrees; });
  std::ranges::stable_sort(misses, std::greater{}, importance);
  misses.resize(std::min<std::size_t>(misses.size(), medium == Medium::page ? 20 : 4));
  Table table{{{"Stage", Align::left}, {"Measure", Align::left}, {"Observed"}, {"Replayed"}}};
  for (const AuditRow& row : misses) {
    const auto stage = std::ranges::find(replay.stages, row.stage, &StagePrediction::id);
    table.rows.push_back({stage != replay.stages.end() ? stage_label(*stage) : std::to_string(row.stage),
                          std::string{in_words(row.measure)}, amount(row.measure, row.observed),
                          amount(row.measure, row.replayed)});
  }
  document.add(std::move(table));
  document.add(Heading{"Residuals: what the prediction takes from the log, beyond the model"});
  Table residuals{{{"Stage", Align::left}, {"Resource", Align::left}, {"Taken as", Align::prose}}};
  for (const auto& [stage, resource, value] : audit.residuals) {
    if (residuals.rows.size() == (medium == Medium::page ? 20 : 4)) break;
    residuals.rows.push_back({stage ? std::to_string(*stage) : "all", std::string{traits_of(resource).words},
                              residual_in_words(resource, value)});
  }
  document.add(std::move(residuals));
}

}  // namespace spillway::report
