#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/report/commands/reports.h"
#include "tools/report/data/prediction_json.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/sections.h"
#include "tools/report/document/text.h"

namespace spillway::report {
namespace {

using results::has_figures;
using results::only_if;

/// One column of the summary, from top to bottom.
using Cells = std::vector<Cell>;

Cells summary_labels() {
  return {"Outcome", "Disk spill",        "Memory spill", "Time",          "Failed tasks",
          "Cost",    "Executors x cores", "Heap",         "A task's share"};
}

Cells predicted_cells(const Prediction& prediction) {
  const bool known = has_figures(prediction);
  const std::string unknown{kUnknown};
  return {verdict_cell(prediction.verdict),
          format_size(only_if(known, prediction.spill.disk.median)),
          format_size(only_if(known, prediction.spill.memory.median)),
          (known && prediction.verdict == Verdict::fails ? "fails at " : "") +
              format_seconds(only_if(known, prediction.seconds.median)),
          known ? format_count(prediction.failed_tasks) : unknown,
          known ? format_cost(prediction.cost) : unknown,
          fmt::format("{} x {}", executor_count(prediction.layout), prediction.layout.cores),
          format_size(prediction.layout.heap),
          format_size(prediction.layout.task_max)};
}

Cells observed_cells(const results::Observed& observed) {
  const auto& totals = observed.totals;
  return {{observed.outcome, observed.outcome == "failed" ? Tone::bad : Tone::plain},
          format_size(totals.disk_spill),
          format_size(totals.memory_spill),
          format_seconds(totals.seconds),
          format_count(totals.failed_task_ends)};
}

Cells range_cells(const Prediction& prediction) {
  if (!has_figures(prediction)) return {};
  return {{},
          {format_range(prediction.spill.disk), Tone::muted},
          {format_range(prediction.spill.memory), Tone::muted},
          {format_range(prediction.seconds), Tone::muted}};
}

Table summary_table(const results::RunResult& result) {
  Table table;
  table.rows.resize(summary_labels().size());
  const auto add_column = [&](const Column& column, Cells cells) {
    table.columns.push_back(column);
    cells.resize(table.rows.size());
    for (std::size_t row = 0; row < cells.size(); ++row) table.rows[row].push_back(std::move(cells[row]));
  };
  add_column({"", Align::left}, summary_labels());
  if (result.observed) add_column({"Observed"}, observed_cells(*result.observed));
  if (result.observed) add_column({"Replayed"}, predicted_cells(result.replayed()));
  if (!result.observed || result.separate_replay) {
    add_column({result.observed ? "Proposed" : "Predicted"}, predicted_cells(result.prediction));
  }
  add_column({fmt::format("5% to 95% of {}", counted(result.prediction.trials, "trial"))},
             range_cells(result.prediction));
  const bool no_task_fails = result.prediction.failed_tasks == 0 && result.replayed().failed_tasks == 0 &&
                             (!result.observed || result.observed->totals.failed_task_ends == 0);
  std::erase_if(table.rows, [&](const Cells& row) {
    const std::string& label = row.front().text;
    const bool said_above = label == "Outcome" || label == "Executors x cores" || label == "Heap";
    return (no_task_fails && label == "Failed tasks") || (said_above && !result.observed);
  });
  return table;
}

void add_gaps(Document& document, const results::Observed& observed, const Prediction& prediction) {
  Bullets gaps{observed.gaps};
  std::erase_if(gaps.items, [&](const std::string& gap) {
    return std::ranges::count(prediction.assumptions, gap, &Assumption::message) > 0;
  });
  document.add(Heading{"What the log lacks"});
  document.add(std::move(gaps));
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

void add_violations(Document& document, const std::vector<results::Violation>& violations) {
  Bullets bullets;
  for (const auto& violation : violations) bullets.items.push_back(describe_violation(violation));
  document.add(Heading{"Expectations that are not met"});
  document.add(std::move(bullets));
}

}  // namespace

Document run_document(const results::RunResult& result, Medium medium) {
  const Prediction& prediction = result.prediction;
  Document document{result.name, describe_cluster(result.cluster) + ", " +
                                     describe_executors(prediction.layout, result.dynamic_allocation)};
  if (result.scale != 1) document.subtitle += fmt::format(", {:g} times the data", result.scale);
  for (const auto& [table, scale] : result.table_scales)
    document.subtitle += fmt::format(", {:g} times {}", scale, table);
  document.add(verdict_lead(prediction));
  document.add(overview_table(prediction, result.audit));
  add_tiles(document, prediction);
  if (result.observed || (medium == Medium::terminal && has_figures(prediction))) document.add(summary_table(result));
  if (medium == Medium::page && !result.conf.empty()) {
    document.add(Paragraph{"Changed: " + describe_changes(result.conf), Tone::muted});
  }
  if (result.observed) add_audit(document, result.audit, result.replayed(), medium);
  add_violations(document, result.violations);
  add_details(document, prediction, medium);
  if (result.observed) add_gaps(document, *result.observed, prediction);
  return document;
}

Json run_json(const results::RunResult& result) {
  Json json = json_answer();
  json.merge(Json::object({{"name", result.name}, {"conf", json_object(result.conf)}, {"scale", result.scale}}));
  json.set("table_scales", json_object(result.table_scales));
  json.merge(prediction_json(result.prediction));
  json.set("violations", json_array(result.violations, violation_json));
  json.set("replayed", std::nullopt);
  json.set("audit", std::nullopt);
  if (result.observed) {
    json.set("observed", observed_json(*result.observed));
    json.set("audit", audit_json(result.audit));
    json.set("replayed", replay_json(result.replayed()));
  }
  return json;
}

std::string run_csv(const results::RunResult& result) {
  const Prediction& prediction = result.prediction;
  std::vector<CsvRow> rows{{"stage", "name", "verdict", "tasks", "seconds", "memory_spill_bytes", "disk_spill_bytes",
                            "largest_task_bytes", "median_task_bytes", "task_share_bytes", "observed_seconds",
                            "observed_memory_spill_bytes", "observed_disk_spill_bytes", "call_site", "cause"}};
  for (const auto& stage : prediction.stages) {
    const bool known = has_figures(prediction, stage);
    const bool seen = result.observed && result.observed->stages.contains(stage.id);
    const auto observed = seen ? result.observed->stages.at(stage.id) : results::ObservedTotals{};
    rows.push_back({stage.id, stage.name, stage_verdict_name(prediction, stage), only_if(known, stage.tasks),
                    only_if(known, stage.seconds), only_if(known, stage.spill.memory.median),
                    only_if(known, stage.spill.disk.median), only_if(known, stage.task_bytes[4]),
                    only_if(known, stage.task_bytes[2]), only_if(known, stage.task_share),
                    only_if(seen, observed.seconds), only_if(seen, observed.memory_spill),
                    only_if(seen, observed.disk_spill), stage.call_site, only_if(known, stage.cause)});
  }
  return csv_text(rows);
}

}  // namespace spillway::report
