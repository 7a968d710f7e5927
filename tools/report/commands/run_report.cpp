#include <algorithm>
#include <cmath>

#include "tools/report/document/sections.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

using results::AuditRow;
using results::has_figures;
using results::Measure;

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
                       results::is_part_of_a_run(prediction.assumptions) ? "Only as far as the log goes" : "Yes",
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

std::string amount(Measure measure, double value) {
  if (is_time(measure)) return format_seconds(value);
  return measure == Measure::tasks ? format_count(std::llround(value)) : format_size(Bytes::checked(value));
}

/// Misses of memory come first, and among them those in which the replay is too low.
auto importance(const AuditRow& row) {
  const bool of_memory = row.measure != Measure::tasks && !is_time(row.measure);
  return std::tuple{of_memory, row.replayed < row.observed, std::abs(row.observed - row.replayed)};
}

/// What a planner asks after the verdict.
Table overview_table(const Prediction& prediction, const results::Audit& audit) {
  Table table = facts_table({{{"Safe", Tone::strong}, safety(prediction)}});
  if (has_figures(prediction)) table.rows.push_back({{"How sure", Tone::strong}, certainty(audit)});
  if (prediction.verdict != Verdict::inconclusive)
    table.rows.push_back({{"Next", Tone::strong}, next_step(prediction)});
  return table;
}

/// One column of the summary, from top to bottom.
std::vector<Cell> predicted_cells(const Prediction& prediction) {
  const bool known = has_figures(prediction);
  return {verdict_cell(prediction.verdict),
          format_size(only_if(known, prediction.spill.disk.median)),
          format_size(only_if(known, prediction.spill.memory.median)),
          (known && prediction.verdict == Verdict::fails ? "fails at " : "") +
              format_seconds(only_if(known, prediction.seconds.median)),
          known ? format_count(prediction.failed_tasks) : kUnknown,
          known ? format_cost(prediction.cost) : kUnknown,
          fmt::format("{} x {}", executor_count(prediction.layout), prediction.layout.cores),
          format_size(prediction.layout.heap),
          format_size(prediction.layout.task_max)};
}

Table summary_table(const results::RunResult& result) {
  const Prediction& prediction = result.prediction;
  Table table;
  const auto add_column = [&](const Column& column, const std::vector<Cell>& cells) {
    table.columns.push_back(column);
    table.rows.resize(std::max(table.rows.size(), cells.size()));
    for (std::size_t row = 0; row < table.rows.size(); ++row)
      table.rows[row].push_back(row < cells.size() ? cells[row] : "");
  };
  add_column(left(""), {"Outcome", "Disk spill", "Memory spill", "Time", "Failed tasks", "Cost", "Executors x cores",
                        "Heap", "A task's share"});
  if (const auto& observed = result.observed) {
    const auto& [seconds, task_ends, failed, memory, disk] = observed->overall;
    const Cell outcome{std::string{to_string(observed->outcome)},
                       observed->outcome == eventlog::RunOutcome::failed ? Tone::bad : Tone::plain};
    add_column("Observed",
               {outcome, format_size(disk), format_size(memory), format_seconds(seconds), format_count(failed)});
    add_column("Replayed", predicted_cells(result.replayed()));
  }
  if (!result.observed || result.separate_replay)
    add_column(result.observed ? "Proposed" : "Predicted", predicted_cells(prediction));
  const auto range = [&](const auto& figure) {
    return Cell{has_figures(prediction) ? format_range(figure) : "", Tone::muted};
  };
  add_column("5% to 95% of " + counted(prediction.trials, "trial"),
             {"", range(prediction.spill.disk), range(prediction.spill.memory), range(prediction.seconds)});
  const bool no_task_fails = prediction.failed_tasks == 0 && result.replayed().failed_tasks == 0 &&
                             (!result.observed || result.observed->overall.failed_task_ends == 0);
  std::erase_if(table.rows, [&](const Row& row) {
    const std::string& label = row.front().text;
    const bool said_above = label == "Outcome" || label == "Executors x cores" || label == "Heap";
    return (no_task_fails && label == "Failed tasks") || (said_above && !result.observed);
  });
  return table;
}

/// The largest misses of the replay of a log's own shape, and the residuals.
void add_audit(Document& document, const results::Audit& audit, const Prediction& replay, std::size_t most_rows) {
  std::vector<AuditRow> misses = audit.rows;
  std::erase_if(misses, [](const AuditRow& row) { return row.agrees; });
  std::ranges::stable_sort(misses, std::greater{}, importance);
  Table table{{left("Stage"), left("Measure"), "Observed", "Replayed"}};
  for (const AuditRow& row : first_of(misses, most_rows)) {
    const auto stage = std::ranges::find(replay.stages, row.stage, &StagePrediction::id);
    table.rows.push_back({stage != replay.stages.end() ? stage_label(*stage) : std::to_string(row.stage),
                          std::string{in_words(row.measure)}, amount(row.measure, row.observed),
                          amount(row.measure, row.replayed)});
  }
  const auto [all, missed] = audited_stages(audit);
  document.add(fmt::format("Audit: the replay differs from the log in {} of {}", missed, counted(all, "stage")), table);
  table = {{left("Stage"), left("Resource"), prose("Taken as")}};
  for (const auto& [stage, resource, value] : first_of(audit.residuals, most_rows)) {
    table.rows.push_back({stage ? std::to_string(*stage) : "all", std::string{traits_of(resource).words},
                          residual_in_words(resource, value)});
  }
  document.add("Residuals: what the prediction takes from the log, beyond the model", table);
}

Json audit_json(const results::Audit& audit) {
  const auto row_json = [](const results::AuditRow& row) {
    const auto value = [&](double number) {
      return is_time(row.measure) ? Json{number} : Json{static_cast<std::int64_t>(std::llround(number))};
    };
    return Json::object({{"id", row.stage},
                         {"measure", results::kMeasureNames.at(static_cast<std::size_t>(row.measure))},
                         {"observed", value(row.observed)},
                         {"replayed", value(row.replayed)},
                         {"agrees", row.agrees}});
  };
  const auto residual_json = [](const results::AuditResidual& each) {
    return Json::object({{"id", each.stage},
                         {"resource", traits_of(each.resource).name},
                         {"low", each.value.low},
                         {"high", each.value.high}});
  };
  return Json::object({{"passed", audit.passed()},
                       {"stages", json_array(audit.rows, row_json)},
                       {"residuals", json_array(audit.residuals, residual_json)}});
}

}  // namespace

Document document_of(const results::RunResult& result, Medium medium) {
  const Prediction& prediction = result.prediction;
  Document document{result.name, describe_cluster(result.cluster) + ", " +
                                     describe_executors(prediction.layout, result.dynamic_allocation)};
  document.subtitle += describe_scale(result.scale);
  for (const auto& [table, scale] : result.table_scales)
    document.subtitle += fmt::format(", {:g} times {}", scale, table);
  document.add(verdict_lead(prediction));
  document.add(overview_table(prediction, result.audit));
  if (result.observed || has_figures(prediction)) document.add(summary_table(result));
  if (medium == Medium::page && !result.conf.empty())
    document.add_small_print("Changed: " + describe_changes(result.conf));
  if (result.observed) add_audit(document, result.audit, result.replayed(), medium == Medium::page ? 20 : 4);
  document.add("Expectations that are not met", Bullets{mapped(result.violations, describe_violation)});
  add_details(document, prediction, medium);
  Bullets gaps{result.observed ? result.observed->gaps : std::vector<std::string>{}};
  for (const Assumption& listed : prediction.assumptions) std::erase(gaps.items, listed.message);
  document.add("What the log lacks", gaps);
  return document;
}

Json json_of(const results::RunResult& result) {
  return json_answer({{"name", result.name}, {"conf", json_object(result.conf)}, {"scale", result.scale}})
      .set("table_scales", json_object(result.table_scales))
      .merge(prediction_json(result.prediction))
      .set("violations", json_array(result.violations, violation_json))
      .set("observed", result.observed ? observed_json(*result.observed) : Json{})
      .set("replayed", result.observed ? prediction_json(result.replayed()) : Json{})
      .set("audit", result.observed ? audit_json(result.audit) : Json{});
}

std::string csv_of(const results::RunResult& result) {
  const auto row = [&](const StagePrediction& stage) -> Json {
    const bool seen = result.observed && result.observed->stages.contains(stage.id);
    return stage_json(result.prediction, stage)
        .set("observed", seen ? totals_json(result.observed->stages.at(stage.id)) : Json{});
  };
  return csv_text({"id as stage", "name", "verdict", "tasks", "seconds", "spill/memory_bytes as memory_spill_bytes",
                   "spill/disk_bytes as disk_spill_bytes", "task_bytes/max as largest_task_bytes",
                   "task_bytes/median as median_task_bytes", "task_share_bytes", "observed/seconds",
                   "observed/spill/memory_bytes as observed_memory_spill_bytes",
                   "observed/spill/disk_bytes as observed_disk_spill_bytes", "call_site", "cause"},
                  mapped(result.prediction.stages, row));
}

}  // namespace spillway::report
