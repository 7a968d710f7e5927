#include <fmt/format.h>

#include <algorithm>

#include "tools/report/commands/reports.h"
#include "tools/report/data/prediction_json.h"
#include "tools/report/document/fleet_tables.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/sections.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"

namespace spillway::report {
namespace {

using results::Headroom;
using Threshold = std::optional<results::ScaledPrediction>;

std::string scale_phrase(const Headroom& headroom, const results::ScaledPrediction& from) {
  return fmt::format("{} {:g} times the data", from.scale <= headroom.steps.front().scale ? "even at" : "from",
                     from.scale);
}

Lead headroom_lead(const Headroom& headroom) {
  Lead lead = verdict_lead(headroom.today.prediction);
  if (headroom.steps.empty()) return lead;
  std::string text = headroom.spills ? "It spills " + scale_phrase(headroom, *headroom.spills) : "It does not spill";
  if (!headroom.spills && headroom.inconclusive) text = "It fits";
  if (headroom.at_risk && headroom.at_risk->prediction.verdict == Verdict::at_risk) {
    text += ", is at risk " + scale_phrase(headroom, *headroom.at_risk);
  }
  if (headroom.fails) {
    text += ", and fails " + scale_phrase(headroom, *headroom.fails);
  } else if (headroom.inconclusive) {
    text += ", and is inconclusive " + scale_phrase(headroom, *headroom.inconclusive);
  } else if (!headroom.at_risk && headroom.safe_up_to) {
    text += fmt::format(", and is safe up to {:g} times the data, where the search ends", *headroom.safe_up_to);
  } else {
    text += fmt::format(", and does not fail up to {:g} times the data", headroom.steps.back().scale);
  }
  return {lead.tone, lead.badge + " TODAY", text + "."};
}

const StagePrediction* first_to_spill(const Prediction& prediction) {
  const auto stage = std::ranges::max_element(prediction.stages, {},
                                              [](const StagePrediction& each) { return each.spill.memory.median; });
  return stage == prediction.stages.end() ? nullptr : &*stage;
}

std::string spill_cause(const Prediction& prediction) {
  const StagePrediction* stage = first_to_spill(prediction);
  if (stage == nullptr) return "";
  const auto index = static_cast<StageIndex>(stage - prediction.stages.data());
  return fmt::format("In {}{}{}.", stage_phrase(prediction, index), stage->cause.empty() ? "" : ": ", stage->cause);
}

Table thresholds_table(const Headroom& headroom) {
  Table table{{{"", Align::left}, {"Scale"}, {"What gives way", Align::prose}}};
  const auto add = [&](const Threshold& from, Verdict verdict) {
    if (!from || (verdict == Verdict::at_risk && from->prediction.verdict != verdict)) return;
    table.rows.push_back(
        {verdict_cell(verdict), fmt::format("{:g}", from->scale),
         verdict == Verdict::spills ? spill_cause(from->prediction) : verdict_with_cause(from->prediction)});
  };
  add(headroom.spills, Verdict::spills);
  add(headroom.at_risk, Verdict::at_risk);
  add(headroom.fails, Verdict::fails);
  add(headroom.inconclusive, Verdict::inconclusive);
  return table;
}

Table steps_table(const Headroom& headroom) {
  Table table{
      {{"Scale"}, {"Verdict", Align::left}, {"Disk spill"}, {"Time"}, {"Cost"}, {"Closest limit", Align::left}}};
  for (const auto& [scale, prediction] : headroom.steps) {
    table.rows.push_back({{fmt::format("{:g}", scale), scale == headroom.today.scale ? Tone::strong : Tone::plain},
                          verdict_cell(prediction.verdict),
                          finished_spill(prediction),
                          finished_time(prediction),
                          finished_cost(prediction),
                          closest_limit_cell(prediction)});
  }
  return table;
}

Json first_spill_json(const Threshold& from) {
  const StagePrediction* stage = from ? first_to_spill(from->prediction) : nullptr;
  if (stage == nullptr) return {};
  return Json::object({{"stage", stage->id}, {"stage_name", stage->name}, {"cause", stage->cause}});
}

Json step_json(const results::ScaledPrediction& step) {
  const Prediction& prediction = step.prediction;
  const bool known = results::has_figures(prediction);
  return Json::object({{"scale", step.scale},
                       {"verdict", name_of(prediction.verdict)},
                       {"memory_spill_bytes", results::only_if(known, prediction.spill.memory.median)},
                       {"disk_spill_bytes", results::only_if(known, prediction.spill.disk.median)},
                       {"seconds", results::only_if(known, prediction.seconds.median)}});
}

}  // namespace

Document headroom_document(const Headroom& headroom, Medium medium) {
  const Prediction& today = headroom.today.prediction;
  Document document{headroom.name, describe_cluster(headroom.cluster) + ", " + describe_executors(today.layout)};
  if (headroom.today.scale != 1)
    document.subtitle += fmt::format(", starting at {:g} times the data", headroom.today.scale);
  document.add(headroom_lead(headroom));
  if (headroom.steps.empty()) return document;
  document.add(thresholds_table(headroom));
  if (!headroom.reason.empty()) document.add(Paragraph{as_sentence(headroom.reason), Tone::muted});
  document.add(Heading{"As the data grows"});
  if (medium == Medium::page) document.add(growth_figure(headroom));
  document.add(steps_table(headroom));
  add_assumptions(document, today);
  return document;
}

Json headroom_json(const Headroom& headroom) {
  const auto& steps = headroom.steps;
  const std::string& reason = headroom.inconclusive ? headroom.inconclusive->prediction.reason : headroom.reason;
  const Prediction& today = headroom.today.prediction;
  return json_answer().merge(Json::object({
      {"name", headroom.name},
      {"conf", json_object(headroom.conf)},
      {"scale", headroom.today.scale},
      {"seed", today.seed},
      {"trials", today.trials},
      {"verdict", name_of(today.verdict)},
      {"spills_at_scale", scale_of(headroom.spills)},
      {"at_risk_at_scale", scale_of(headroom.at_risk)},
      {"fails_at_scale", scale_of(headroom.fails)},
      {"inconclusive_at_scale", scale_of(headroom.inconclusive)},
      {"safe_up_to_scale", headroom.safe_up_to},
      {"first_spill", first_spill_json(headroom.spills)},
      {"risk", headroom.at_risk ? failure_json(headroom.at_risk->prediction) : Json{}},
      {"failure", headroom.fails ? failure_json(headroom.fails->prediction) : Json{}},
      {"searched_range", steps.empty() ? Json{} : Json::array({steps.front().scale, steps.back().scale})},
      {"reason", results::only_if(!reason.empty(), reason)},
      {"steps", json_array(steps, step_json)},
      {"assumptions", assumptions_json(today)},
  }));
}

std::string headroom_csv(const Headroom& headroom) {
  CsvRow header{"point", "scale"};
  std::ranges::move(summary_header(), std::back_inserter(header));
  std::vector<CsvRow> rows{header};
  const auto add = [&](const char* point, const results::ScaledPrediction& step) {
    std::ranges::move(summary_row(step.prediction), std::back_inserter(rows.emplace_back(CsvRow{point, step.scale})));
  };
  add("today", headroom.today);
  if (headroom.spills) add("spills_at", *headroom.spills);
  if (headroom.at_risk) add("at_risk_at", *headroom.at_risk);
  if (headroom.fails) add("fails_at", *headroom.fails);
  if (headroom.inconclusive) add("inconclusive_at", *headroom.inconclusive);
  for (const auto& step : headroom.steps) add("step", step);
  return csv_text(rows);
}

Document fleet_headroom_document(const results::FleetHeadroom& fleet, Medium medium) {
  const Headroom& first = fleet.jobs.front().headroom;
  Document document{"Headroom of " + counted(std::ssize(fleet.jobs), "job")};
  const Lead lead = headroom_lead(first);
  document.add(first.at_risk ? Lead{Tone::warning, "FIRST TO GIVE WAY", first.name + ": " + lead.text}
                             : Lead{Tone::good, "NONE GIVES WAY", "No job is at risk as far as it could be followed."});
  Table table{
      {{"Job", Align::left}, {"Today", Align::left}, {"Spills at"}, {"At risk at"}, {"Fails at"}, {"Safe up to"}}};
  for (const auto& [input, job] : fleet.jobs) {
    table.rows.push_back({job.name, verdict_cell(job.today.prediction.verdict), format_number(scale_of(job.spills)),
                          format_number(scale_of(job.at_risk)), format_number(scale_of(job.fails)),
                          format_number(job.safe_up_to)});
    table.details.push_back({.blocks = {headroom_lead(job), thresholds_table(job), Paragraph{input, Tone::muted}}});
  }
  add_fleet_table(document, medium, "Times the data of each job's largest run", std::move(table));
  add_fleet_list(document, medium, "Unreadable", {fleet.unreadable});
  return document;
}

Json fleet_headroom_json(const results::FleetHeadroom& fleet) {
  const auto job_json = [](const auto& job) { return headroom_json(job.headroom).set("input", job.input); };
  return json_answer().set("jobs", json_array(fleet.jobs, job_json)).set("unreadable", json_array(fleet.unreadable));
}

std::string fleet_headroom_csv(const results::FleetHeadroom& fleet) {
  std::vector<CsvRow> rows{{"name", "input", "verdict", "spills_at_scale", "at_risk_at_scale", "fails_at_scale",
                            "inconclusive_at_scale", "safe_up_to_scale"}};
  for (const auto& [input, job] : fleet.jobs) {
    rows.push_back({job.name, input, name_of(job.today.prediction.verdict), scale_of(job.spills), scale_of(job.at_risk),
                    scale_of(job.fails), scale_of(job.inconclusive), job.safe_up_to});
  }
  return csv_text(rows);
}

}  // namespace spillway::report
