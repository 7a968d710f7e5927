#include <algorithm>

#include "tools/report/document/sections.h"
#include "tools/report/figures/figures.h"
#include "tools/report/reports.h"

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

Table thresholds_table(const Headroom& headroom) {
  Table table{{left(""), "Scale", prose("What gives way, and what to change")}};
  const auto add = [&](const Threshold& from, Verdict verdict) {
    if (!from || from->prediction.verdict != verdict) return;
    const Lead lead = verdict_lead(from->prediction);
    table.rows.push_back({verdict_cell(verdict), fmt::format("{:g}", from->scale), lead.text + " " + lead.detail});
  };
  add(headroom.spills, Verdict::spills);
  add(headroom.at_risk, Verdict::at_risk);
  add(headroom.fails, Verdict::fails);
  add(headroom.inconclusive, Verdict::inconclusive);
  return table;
}

Table steps_table(const Headroom& headroom) {
  Table table{{"Scale", left("Verdict"), "Disk spill", "Time", "Cost", left("Closest limit")}};
  for (const auto& [scale, prediction] : headroom.steps) {
    table.rows.push_back({Cell{fmt::format("{:g}", scale), scale == headroom.today.scale ? Tone::strong : Tone::plain},
                          verdict_cell(prediction.verdict), finished_spill(prediction), finished_time(prediction),
                          finished_cost(prediction), closest_limit_cell(prediction)});
  }
  return table;
}

Json first_spill_json(const Threshold& from) {
  if (!from || from->prediction.stages.empty()) return {};
  const auto spill_of = [](const StagePrediction& each) { return each.spill.memory.median; };
  const StagePrediction& stage = *std::ranges::max_element(from->prediction.stages, {}, spill_of);
  return Json::object({{"stage", stage.id}, {"stage_name", stage.name}, {"cause", stage.cause}});
}

Json step_json(const results::ScaledPrediction& step) {
  const Prediction& prediction = step.prediction;
  const bool known = results::has_figures(prediction);
  return Json::object({{"scale", step.scale},
                       {"verdict", name_of(prediction.verdict)},
                       {"memory_spill_bytes", only_if(known, prediction.spill.memory.median)},
                       {"disk_spill_bytes", only_if(known, prediction.spill.disk.median)},
                       {"seconds", only_if(known, prediction.seconds.median)}});
}

Json job_json(const results::FleetHeadroom::Job& job) { return json_of(job.headroom).set("input", job.input); }

}  // namespace

Document document_of(const Headroom& headroom, Medium medium) {
  const Prediction& today = headroom.today.prediction;
  Document document{headroom.name, describe_cluster(headroom.cluster) + ", " + describe_executors(today.layout)};
  if (headroom.today.scale != 1)
    document.subtitle += fmt::format(", starting at {:g} times the data", headroom.today.scale);
  document.add(headroom_lead(headroom));
  if (headroom.steps.empty()) return document;
  document.add(thresholds_table(headroom));
  if (!headroom.reason.empty()) document.add_small_print(as_sentence(headroom.reason));
  document.add(Heading{"As the data grows"});
  if (medium == Medium::page) document.add(growth_figure(headroom));
  document.add(steps_table(headroom));
  add_assumptions(document, today);
  return document;
}

Json json_of(const Headroom& headroom) {
  const auto& steps = headroom.steps;
  const std::string& reason = headroom.inconclusive ? headroom.inconclusive->prediction.reason : headroom.reason;
  const Prediction& today = headroom.today.prediction;
  return json_answer({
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
      {"reason", text_or_null(reason)},
      {"steps", json_array(steps, step_json)},
      {"assumptions", assumptions_json(today)},
  });
}

std::string csv_of(const Headroom& headroom) {
  std::vector<Json> rows;
  const auto add = [&](const char* point, const Threshold& at) {
    if (at) rows.push_back(prediction_json(at->prediction).set("point", point).set("scale", at->scale));
  };
  add("today", headroom.today);
  add("spills_at", headroom.spills);
  add("at_risk_at", headroom.at_risk);
  add("fails_at", headroom.fails);
  add("inconclusive_at", headroom.inconclusive);
  for (const auto& step : headroom.steps) add("step", step);
  return csv_text(with_summary({"point", "scale"}), rows);
}

Document document_of(const results::FleetHeadroom& fleet, Medium medium) {
  const Headroom& first = fleet.jobs.front().headroom;
  Document document{"Headroom of " + counted(std::ssize(fleet.jobs), "job")};
  const Lead lead = headroom_lead(first);
  document.add(first.at_risk ? Lead{Tone::warning, "FIRST TO GIVE WAY", first.name + ": " + lead.text}
                             : Lead{Tone::good, "NONE GIVES WAY", "No job is at risk as far as it could be followed."});
  Table table{{left("Job"), left("Today"), "Spills at", "At risk at", "Fails at", "Safe up to"}};
  for (const auto& [input, job] : fleet.jobs) {
    table.rows.push_back({job.name, verdict_cell(job.today.prediction.verdict), format_number(scale_of(job.spills)),
                          format_number(scale_of(job.at_risk)), format_number(scale_of(job.fails)),
                          format_number(job.safe_up_to)});
    table.details.push_back({.blocks = {headroom_lead(job), Paragraph{input, Tone::muted}, thresholds_table(job)}});
  }
  document.add_jobs("Times the data of each job's largest run", std::move(table), medium);
  document.add_jobs("Inputs that could not be read", fleet.unreadable, medium);
  return document;
}

Json json_of(const results::FleetHeadroom& fleet) {
  return json_answer({{"jobs", json_array(fleet.jobs, job_json)}, {"unreadable", json_array(fleet.unreadable)}});
}

std::string csv_of(const results::FleetHeadroom& fleet) {
  return csv_text({"name", "input", "verdict", "spills_at_scale", "at_risk_at_scale", "fails_at_scale",
                   "inconclusive_at_scale", "safe_up_to_scale"},
                  mapped(fleet.jobs, job_json));
}

}  // namespace spillway::report
