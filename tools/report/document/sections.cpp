#include "tools/report/document/sections.h"

#include <algorithm>
#include <array>

#include "tools/report/figures/figures.h"

namespace spillway::report {
namespace {

using results::has_figures;

constexpr std::size_t kHoldersShown = 3;
constexpr double kHoldersShownBelowMargin = 0.25;

std::size_t rows_shown(Medium medium) { return medium == Medium::page ? 15 : 6; }

std::string peak_note(const Peak& peak, Medium medium) {
  const bool wanted = medium == Medium::page || peak.margin().value_or(1) < kHoldersShownBelowMargin;
  const std::string holders = joined(mapped(first_of(peak.holders, wanted ? kHoldersShown : 0), describe_holder), ", ");
  return holders + (holders.empty() || peak.break_even.empty() ? "" : "; ") + peak.break_even;
}

/// How an assumption bears on the verdict, from the most to the least.
enum class Bearing { whole_answer, deciding_stage, every_stage, setting, other_stage, time_only };

Bearing bearing_of(const Assumption& assumption, const Prediction& prediction) {
  constexpr std::array kOfWholeAnswer{"later_stages_unknown",  "bounded_by_failure", "failure_not_replayed",
                                      "operator_not_modelled", "state_grows",        "cluster_assumed"};
  constexpr std::array kOfTime{"default_time", "shared_cores", "gc_pressure", "large_heap", "fewer_executors"};
  if (std::ranges::count(kOfWholeAnswer, assumption.code) > 0) return Bearing::whole_answer;
  if (std::ranges::count(kOfTime, assumption.code) > 0) return Bearing::time_only;
  if (assumption.code == "setting_not_modelled") return Bearing::setting;
  if (!assumption.stage) return Bearing::every_stage;
  // A stage decides if it fails, spills or comes closest to a limit.
  bool decides =
      *assumption.stage < prediction.stages.size() && prediction.stages[*assumption.stage].verdict != Verdict::fits;
  for (const auto& limit : results::kLimits)
    decides |= (prediction.peaks.*limit.peak).stage == assumption.stage && (prediction.peaks.*limit.peak).margin();
  return decides ? Bearing::deciding_stage : Bearing::other_stage;
}

/// The assumptions of several stages with one code differ only in their figures, and are shown as one.
std::string_view kind_of(const Assumption& assumption) {
  return assumption.stage && assumption.code != "operator_not_modelled" ? assumption.code : assumption.message;
}

void add_caches(Document& document, const Prediction& prediction, Medium medium) {
  Table table{{left("Cache"), "Size", "In memory", "Evicted", "Task time to recompute"}};
  for (const auto& cache : prediction.caches) {
    if (cache.size == 0_B || (cache.resident_fraction >= 1 && cache.evicted == 0_B)) continue;
    table.rows.push_back({shorten(cache.name, 48), format_size(cache.size), format_share(cache.resident_fraction),
                          format_size(cache.evicted), format_seconds(cache.recomputed_seconds)});
  }
  const std::size_t more = table.rows.size() - std::min(table.rows.size(), rows_shown(medium));
  table.rows.resize(table.rows.size() - more);
  document.add("Caches that do not stay in memory", std::move(table));
  if (more > 0) document.add_small_print(fmt::format("And {} more; --json lists them all.", more));
}

}  // namespace

Table margins_table(std::string title, const results::Margins& margins) {
  Table table{{left("Limit"), std::move(title)}};
  for (const auto& [limit, share] : margins) table.rows.push_back({limit, format_share(share)});
  return table;
}

void add_margins(Document& document, const Prediction& prediction, Medium medium) {
  if (!has_figures(prediction)) return;
  Table table{{left(""), "Peak", "Limit", "Margin", "Stage", prose("")}};
  for (const auto& limit : results::kLimits) {
    const Peak& peak = prediction.peaks.*limit.peak;
    if (peak.bytes.value_or(0_B) == 0_B) continue;
    const bool staged = peak.stage && *peak.stage < prediction.stages.size();
    table.rows.push_back({std::string{limit.label}, format_size(peak.bytes),
                          peak.limit ? format_size(peak.limit) : "none", margin_cell(peak),
                          staged ? std::to_string(prediction.stages[*peak.stage].id) : "",
                          Cell{peak_note(peak, medium), Tone::muted}});
  }
  document.add(Heading{"Margins"});
  if (medium == Medium::page) document.add(container_figure(prediction.layout, prediction.peaks));
  document.add(std::move(table));
}

void add_stages(Document& document, const Prediction& prediction, Medium medium) {
  auto groups = worst_stage_groups(prediction);
  if (groups.empty()) return;
  const std::size_t total = groups.size();
  groups.resize(std::min(total, rows_shown(medium)));
  Table table{{left("Stage"), left("Verdict"), "Tasks", "Largest task", "Median task", "Disk spill", "Time"}};
  Bullets causes;
  for (const auto& group : groups) {
    const StagePrediction& stage = *group.worst;
    table.rows.push_back({group.label(), verdict_cell(stage.verdict), format_count(stage.tasks),
                          format_size(stage.task_bytes[4]), format_size(stage.task_bytes[2]),
                          format_size(group.disk_spill), format_seconds(group.seconds)});
    if (!stage.cause.empty()) causes.items.push_back(as_sentence(fmt::format("stage {}: {}", stage.id, stage.cause)));
  }
  const std::string all = counted(std::ssize(prediction.stages), "stage");
  document.add(total > groups.size() ? "The worst of " + all : "Stages, worst first", std::move(table));
  if (medium == Medium::page) document.add(std::move(causes));
}

void add_details(Document& document, const Prediction& prediction, Medium medium) {
  if (has_figures(prediction)) {
    const bool page = medium == Medium::page;
    add_margins(document, prediction, medium);
    if (page && prediction.timeline)
      document.add("The pool over time", pool_figure(prediction.layout, *prediction.timeline));
    add_caches(document, prediction, medium);
    add_stages(document, prediction, medium);
    if (page && !prediction.stages.empty())
      document.add("Stage graph and critical path", stage_graph_figure(prediction));
  }
  add_assumptions(document, prediction);
}

void add_assumptions(Document& document, const Prediction& prediction) {
  constexpr std::size_t kShown = 5;
  if (prediction.failure && prediction.failure->kind == FailureKind::cannot_start) return;
  Bullets bullets;
  if (prediction.coverage < 1 && has_figures(prediction))
    bullets.items = {"The model covers the operators of " + format_share(prediction.coverage) + " of the task time."};
  std::multimap<Bearing, const Assumption*> ranked;
  std::map<std::string_view, int> unlisted;
  for (const Assumption& assumption : prediction.assumptions) {
    ranked.emplace(bearing_of(assumption, prediction), &assumption);
    ++unlisted[kind_of(assumption)];
  }
  for (const auto& [bearing, assumption] : ranked) {
    const int count = std::exchange(unlisted[kind_of(*assumption)], 0);
    if (count == 0) continue;
    std::string stages = stage_phrase(prediction, assumption->stage);
    if (!stages.empty()) stages += count > 1 ? fmt::format(" and {} more: ", count - 1) : ": ";
    (bullets.items.size() < kShown ? bullets.items : bullets.folded)
        .push_back(as_sentence(stages + assumption->message));
  }
  document.add(bullets.folded.empty() ? "Assumptions" : "Assumptions that matter most", bullets);
}

void add_premises(Document& document, std::vector<Row> premises) {
  std::erase_if(premises, [](const Row& row) { return row[1].text.empty(); });
  for (Row& row : premises) row[0].tone = Tone::muted;
  document.add("What this answer rests on", facts_table(std::move(premises)));
}

std::vector<std::string> notes_on(const JobsByNote& notes) {
  return mapped(notes, [](const auto& note) { return fmt::format("{} ({})", note.first, some_of(note.second)); });
}

}  // namespace spillway::report
