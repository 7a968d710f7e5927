#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tools/report/commands/reports.h"
#include "tools/report/data/prediction_json.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/sections.h"
#include "tools/report/document/settings_text.h"
#include "tools/report/document/text.h"

namespace spillway::report {
namespace {

struct FailureWords {
  std::string_view badge;
  std::string_view region;
};

FailureWords words_for(FailureKind kind) {
  constexpr std::array<FailureWords, kFailureNames.size()> kWords{
      {{"EXECUTION OOM", "a task's share of the pool"},
       {"HEAP OOM", "the executor's heap"},
       {"CONTAINER KILLED", "the executor's container"},
       {"PYTHON OOM", "a Python worker's memory"},
       {"DRIVER OOM", "the driver's memory"},
       {"RESULT TOO LARGE", "the driver's limit on results"},
       {"BROADCAST TOO LARGE", "the limit on a broadcast"},
       {"DISK FULL", "a node's local disk"},
       {"CANNOT START", "what the cluster accepts"}}};
  return kWords.at(static_cast<std::size_t>(kind));
}

std::string_view region_of(const results::Cause& cause) {
  return cause.outside_heap ? "the driver's container" : words_for(cause.kind).region;
}

Lead diagnosis_lead(const results::DiagnoseResult& result) {
  const bool has_fix = result.fix && !result.fix->change.conf.empty();
  const std::string fix = has_fix ? "set " + describe_changes(result.fix->change.conf) : "";
  if (result.cause && (result.cause->observed || !result.cause->replayed)) {
    const results::Cause& cause = *result.cause;
    const std::string badge{words_for(cause.kind).badge};
    if (!cause.observed || cause.kind == FailureKind::cannot_start)
      return {Tone::bad, badge, as_sentence(cause.message)};
    const std::string& clue = result.signs.front().clue;
    const std::string_view hedge = clue == "likely" ? "probably " : clue == "possible" ? "possibly " : "";
    const auto& stages = result.prediction.stages;
    const auto stage =
        std::ranges::find_if(stages, [&](const StagePrediction& each) { return each.id == cause.stage; });
    std::string place = cause.stage ? fmt::format(" in stage {}", *cause.stage) : "";
    if (stage != stages.end())
      place = " in " + stage_phrase(result.prediction, static_cast<StageIndex>(stage - stages.begin()));
    return {Tone::bad, badge,
            fmt::format("What ran out{} was {}{}{}.", place, hedge, region_of(cause), has_fix ? "; " + fix : ""),
            cause.replayed ? fmt::format("In the replay, {}.", cause.message) : ""};
  }
  // A log's signs count the tasks that showed them, and a pasted message has none.
  const bool went_wrong = !result.signs.empty() && (!result.observed || result.observed->outcome != "succeeded" ||
                                                    result.signs.front().tasks == 0);
  if (result.cause || !went_wrong) return verdict_lead(result.prediction, fix);
  const results::Sign& sign = result.signs.front();
  if (sign.clue == "limit") return {Tone::bad, "LIMIT PASSED", sign.meaning};
  return {Tone::warning, sign.clue == "unrelated" ? "OTHER CAUSE" : "CAUSE UNKNOWN", sign.meaning};
}

std::string sign_details(const results::Sign& sign) {
  std::string details;
  if (!sign.executor.empty())
    details += fmt::format(", {}on executor {}", sign.tasks > 1 ? "first " : "", sign.executor);
  if (!sign.host.empty()) details += fmt::format(" ({})", sign.host);
  if (!sign.time.empty()) details += " at " + sign.time;
  if (sign.wanted) details += fmt::format(", {} asked for", format_size(sign.wanted));
  if (sign.used) details += fmt::format(", {} used", format_size(sign.used));
  if (sign.limit) details += fmt::format(", a limit of {}", format_size(sign.limit));
  return details;
}

void add_signs(Document& document, const std::vector<results::Sign>& signs, const Lead& lead) {
  constexpr std::size_t kShown = 6;
  Bullets bullets;
  for (std::size_t index = 0; index < std::min(signs.size(), kShown); ++index) {
    const results::Sign& sign = signs[index];
    bullets.items.push_back(fmt::format("{}{}{}{}{}", sign.evidence,
                                        sign.tasks > 0 ? " in " + counted(sign.tasks, "task") : "",
                                        sign.stage ? fmt::format(", stage {}", *sign.stage) : "", sign_details(sign),
                                        sign.meaning == lead.text ? "" : ": " + sign.meaning));
  }
  if (signs.size() > kShown)
    bullets.items.push_back(fmt::format("and {} more, which --json lists", signs.size() - kShown));
  document.add(Heading{"Evidence"});
  document.add(std::move(bullets));
}

std::string replay_outcome(const Prediction& prediction) {
  if (prediction.failure) {
    if (prediction.failure->probability == 0) return "is at risk: " + prediction.failure->message;
    return fmt::format("fails in {} of trials: {}", format_share(prediction.failure->probability),
                       prediction.failure->message);
  }
  const Bytes spill = prediction.spill.disk.median;
  return fmt::format("{} and takes {}", spill > 0_B ? "spills " + format_size(spill) + " to disk" : "fits",
                     format_seconds(prediction.seconds.median));
}

void add_fix(Document& document, const results::DiagnoseResult& result) {
  if (!result.fix) return;
  const results::Fix& fix = *result.fix;
  const std::string_view title = fix.from_message ? "What to change"
                                 : result.cause   ? "Smallest fix"
                                                  : "Smallest fix for the spill";
  document.add(Heading{fmt::format("{}: {}", title, fix.change.name)});
  document.add(Code{lines_to_paste(fix.change.conf, result.form)});
  const std::string outcome =
      fix.from_message ? "" : fmt::format("With it the replay {}. ", replay_outcome(fix.change.prediction));
  document.add(Paragraph{fmt::format("{}Confidence is {}. {}", outcome, fix.confidence, fix.basis)});
}

void add_tried(Document& document, std::string heading, const std::vector<results::ShapeResult>& changes,
               bool replayed) {
  Bullets bullets;
  for (const results::ShapeResult& change : changes) {
    bullets.items.push_back(replayed ? fmt::format("With {} alone ({}) it {}.", change.name,
                                                   describe_changes(change.conf), replay_outcome(change.prediction))
                                     : as_sentence(fmt::format("{}: {}", change.name, describe_changes(change.conf))));
  }
  document.add(Heading{std::move(heading)});
  document.add(std::move(bullets));
}

Json cause_json(const results::DiagnoseResult& result) {
  if (!result.cause) return {};
  const results::Cause& cause = *result.cause;
  const auto& stages = result.prediction.stages;
  const auto stage = std::ranges::find_if(stages, [&](const StagePrediction& each) { return each.id == cause.stage; });
  const auto& replayed = result.prediction.failure;
  return Json::object({{"kind", name_of(cause.kind)},
                       {"stage", cause.stage},
                       {"stage_name", stage == stages.end() ? Json{} : Json{stage->name}},
                       {"probability", cause.replayed && replayed ? Json{replayed->probability} : Json{}},
                       {"message", cause.message},
                       {"region", region_of(cause)},
                       {"observed", cause.observed}});
}

Json sign_json(const results::Sign& sign) {
  return Json::object({{"code", sign.code},
                       {"clue", sign.clue},
                       {"stage", sign.stage},
                       {"tasks", sign.tasks},
                       {"executor", results::only_if(!sign.executor.empty(), sign.executor)},
                       {"host", results::only_if(!sign.host.empty(), sign.host)},
                       {"time", results::only_if(!sign.time.empty(), sign.time)},
                       {"text", sign.evidence},
                       {"used_bytes", sign.used},
                       {"limit_bytes", sign.limit},
                       {"wanted_bytes", sign.wanted},
                       {"message", sign.meaning}});
}

Json finding_json(const results::Finding& finding) {
  return Json::object({{"code", finding.code}, {"stage", finding.stage}, {"message", finding.message}});
}

}  // namespace

Document diagnose_document(const results::DiagnoseResult& result, Medium medium) {
  const Prediction& prediction = result.prediction;
  Document document{result.name, describe_cluster(result.cluster) + ", " + describe_executors(prediction.layout)};
  const Lead lead = diagnosis_lead(result);
  document.add(lead);
  add_signs(document, result.signs, lead);
  add_fix(document, result);
  const bool from_message = result.fix && result.fix->from_message;
  add_tried(document, from_message ? "What may also work" : "What also works", result.alternatives, !from_message);
  add_tried(document, "What will not help", result.will_not_help, true);
  Bullets findings;
  for (const results::Finding& finding : result.findings) findings.items.push_back(finding.message);
  document.add(Heading{"Findings"});
  document.add(std::move(findings));
  if (medium == Medium::page) {
    add_details(document, prediction, medium);
  } else {
    add_assumptions(document, prediction);
  }
  return document;
}

Json diagnose_json(const results::DiagnoseResult& result) {
  Json fix;
  if (result.fix) {
    fix = shape_json(result.fix->change);
    fix.set("confidence", result.fix->confidence).set("basis", result.fix->basis);
  }
  Json json = json_answer();
  json.merge(Json::object({{"name", result.name},
                           {"failure", cause_json(result)},
                           {"evidence", json_array(result.signs, sign_json)},
                           {"fix", fix},
                           {"paste", result.fix ? Json{text_to_paste(result.fix->change.conf, result.form)} : Json{}},
                           {"alternatives", json_array(result.alternatives, shape_json)},
                           {"will_not_help", json_array(result.will_not_help, shape_json)},
                           {"findings", json_array(result.findings, finding_json)},
                           {"observed", result.observed ? observed_json(*result.observed) : Json{}},
                           {"replay", prediction_json(result.prediction)}}));
  return json;
}

std::string diagnose_csv(const results::DiagnoseResult& result) {
  std::vector<CsvRow> rows;
  const auto add_row = [&](CsvRow row, const CsvRow& summary) {
    row.insert(row.end(), summary.begin(), summary.end());
    rows.push_back(std::move(row));
  };
  const auto add_change = [&](std::string_view role, const results::ShapeResult& change) {
    add_row({role, change.name, describe_changes(change.conf)}, summary_row(change.prediction));
  };
  add_row({"role", "name", "conf"}, summary_header());
  add_row({"as_it_is", result.cause ? name_of(result.cause->kind) : "", ""}, summary_row(result.prediction));
  if (result.fix) add_change("fix", result.fix->change);
  for (const results::ShapeResult& change : result.alternatives) add_change("alternative", change);
  for (const results::ShapeResult& change : result.will_not_help) add_change("will_not_help", change);
  return csv_text(rows);
}

}  // namespace spillway::report
