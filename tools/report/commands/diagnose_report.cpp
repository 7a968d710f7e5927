#include <fmt/chrono.h>

#include <algorithm>

#include "tools/report/document/sections.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

using symptoms::Clue;
using symptoms::Symptom;

std::string_view region_of(const results::Cause& cause) {
  return cause.outside_heap ? "the driver's container" : words_for(cause.kind).region;
}

std::optional<StageIndex> stage_of_cause(const results::DiagnoseResult& result) {
  const auto& stages = result.prediction.stages;
  const auto stage = std::ranges::find(stages, result.cause->stage, &StagePrediction::id);
  return only_if(stage != stages.end(), static_cast<StageIndex>(stage - stages.begin()));
}

Lead diagnosis_lead(const results::DiagnoseResult& result) {
  const bool has_fix = result.fix && !result.fix->change.conf.empty();
  const std::string fix = has_fix ? "set " + describe_changes(result.fix->change.conf) : "";
  if (result.cause && (result.cause->observed || !result.cause->replayed)) {
    const results::Cause& cause = *result.cause;
    const std::string badge{words_for(cause.kind).badge};
    if (!cause.observed || cause.kind == FailureKind::cannot_start)
      return {Tone::bad, badge, as_sentence(cause.message)};
    const Clue clue = result.evidence.front().clue;
    const std::string_view hedge = clue == Clue::likely ? "probably " : clue == Clue::possible ? "possibly " : "";
    std::string place = cause.stage ? fmt::format(" in stage {}", *cause.stage) : "";
    if (const auto stage = stage_of_cause(result)) place = " in " + stage_phrase(result.prediction, stage);
    return {Tone::bad, badge,
            fmt::format("What ran out{} was {}{}{}.", place, hedge, region_of(cause), has_fix ? "; " + fix : ""),
            cause.replayed ? fmt::format("In the replay, {}.", cause.message) : ""};
  }
  // A log's signs count the tasks that showed them, and a pasted message has none.
  const bool went_wrong =
      !result.evidence.empty() && (!result.observed || result.observed->outcome != eventlog::RunOutcome::succeeded ||
                                   result.evidence.front().tasks == 0);
  if (result.cause || !went_wrong) return verdict_lead(result.prediction, fix);
  const Symptom& sign = result.evidence.front();
  if (sign.clue == Clue::limit) return {Tone::bad, "LIMIT PASSED", std::string{sign.meaning}};
  return {Tone::warning, sign.clue == Clue::unrelated ? "OTHER CAUSE" : "CAUSE UNKNOWN", std::string{sign.meaning}};
}

/// ISO 8601, in UTC; empty where the log does not say.
std::string time_of(const Symptom& sign) {
  constexpr eventlog::Millis kYear10000 = 253'402'300'800'000;
  const eventlog::Millis time = sign.place.time.value_or(0);
  return time > 0 && time < kYear10000 ? fmt::format("{:%FT%TZ}", fmt::gmtime(time / 1000)) : "";
}

std::string describe_sign(const Symptom& sign) {
  std::string details = sign.evidence;
  if (sign.tasks > 0) details += " in " + counted(sign.tasks, "task");
  if (sign.stage) details += fmt::format(", stage {}", *sign.stage);
  if (!sign.place.executor.empty())
    details += fmt::format(", {}on executor {}", sign.tasks > 1 ? "first " : "", sign.place.executor);
  if (!sign.place.host.empty()) details += fmt::format(" ({})", sign.place.host);
  if (!time_of(sign).empty()) details += " at " + time_of(sign);
  if (sign.figures.wanted) details += fmt::format(", {} asked for", format_size(sign.figures.wanted));
  if (sign.figures.used) details += fmt::format(", {} used", format_size(sign.figures.used));
  if (sign.figures.limit) details += fmt::format(", a limit of {}", format_size(sign.figures.limit));
  return details;
}

std::string replay_outcome(const Prediction& prediction) {
  if (const auto& failure = prediction.failure) {
    if (failure->probability == 0) return "is at risk: " + failure->message;
    return fmt::format("fails in {} of trials: {}", format_share(failure->probability), failure->message);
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
  document.add(fmt::format("{}: {}", title, fix.change.name), Code{lines_to_paste(fix.change.conf, result.form)});
  const std::string outcome =
      fix.from_message ? "" : fmt::format("With it the replay {}. ", replay_outcome(fix.change.prediction));
  document.add(Paragraph{fmt::format("{}Confidence is {}. {}", outcome, fix.confidence, fix.basis)});
}

std::string describe_tried(const results::ShapeResult& change) {
  return fmt::format("With {} alone ({}) it {}.", change.name, describe_changes(change.conf),
                     replay_outcome(change.prediction));
}

std::string describe_untried(const results::ShapeResult& change) {
  return as_sentence(change.name + ": " + describe_changes(change.conf));
}

Json cause_json(const results::DiagnoseResult& result) {
  if (!result.cause) return {};
  const results::Cause& cause = *result.cause;
  const auto stage = stage_of_cause(result);
  const auto& replayed = result.prediction.failure;
  return Json::object({{"kind", name_of(cause.kind)},
                       {"stage", cause.stage},
                       {"stage_name", stage ? Json{result.prediction.stages[*stage].name} : Json{}},
                       {"probability", cause.replayed && replayed ? Json{replayed->probability} : Json{}},
                       {"message", cause.message},
                       {"region", region_of(cause)},
                       {"observed", cause.observed}});
}

Json sign_json(const Symptom& sign) {
  return Json::object({{"code", sign.code},
                       {"clue", to_string(sign.clue)},
                       {"stage", sign.stage},
                       {"tasks", sign.tasks},
                       {"executor", text_or_null(sign.place.executor)},
                       {"host", text_or_null(sign.place.host)},
                       {"time", text_or_null(time_of(sign))},
                       {"text", sign.evidence},
                       {"used_bytes", sign.figures.used},
                       {"limit_bytes", sign.figures.limit},
                       {"wanted_bytes", sign.figures.wanted},
                       {"message", sign.meaning}});
}

Json finding_json(const results::Finding& finding) {
  return Json::object({{"code", finding.code}, {"stage", finding.stage}, {"message", finding.message}});
}

}  // namespace

Document document_of(const results::DiagnoseResult& result, Medium medium) {
  const Prediction& prediction = result.prediction;
  Document document{result.name, describe_cluster(result.cluster) + ", " + describe_executors(prediction.layout)};
  const Lead lead = diagnosis_lead(result);
  document.add(lead);
  constexpr std::size_t kSignsShown = 6;
  Bullets signs;
  for (const Symptom& sign : result.evidence) {
    (signs.items.size() < kSignsShown ? signs.items : signs.folded)
        .push_back(describe_sign(sign) + (sign.meaning == lead.text ? "" : fmt::format(": {}", sign.meaning)));
  }
  document.add("Evidence", signs);
  add_fix(document, result);
  const bool from_message = result.fix && result.fix->from_message;
  document.add(from_message ? "What may also work" : "What also works",
               Bullets{mapped(result.alternatives, from_message ? describe_untried : describe_tried)});
  document.add("What will not help", Bullets{mapped(result.will_not_help, describe_tried)});
  document.add("Findings", Bullets{mapped(result.findings, [](const auto& finding) { return finding.message; })});
  if (medium == Medium::page) {
    add_details(document, prediction, medium);
  } else {
    add_assumptions(document, prediction);
  }
  return document;
}

Json json_of(const results::DiagnoseResult& result) {
  Json fix;
  if (result.fix)
    fix = shape_json(result.fix->change).set("confidence", result.fix->confidence).set("basis", result.fix->basis);
  return json_answer(
      {{"name", result.name},
       {"failure", cause_json(result)},
       {"evidence", json_array(result.evidence, sign_json)},
       {"fix", fix},
       {"paste", result.fix ? Json{joined(lines_to_paste(result.fix->change.conf, result.form), "\n")} : Json{}},
       {"alternatives", json_array(result.alternatives, shape_json)},
       {"will_not_help", json_array(result.will_not_help, shape_json)},
       {"findings", json_array(result.findings, finding_json)},
       {"observed", result.observed ? observed_json(*result.observed) : Json{}},
       {"replay", prediction_json(result.prediction)}});
}

std::string csv_of(const results::DiagnoseResult& result) {
  std::vector<Json> rows;
  const auto add_change = [&](std::string_view role, const results::ShapeResult& change) {
    rows.push_back(shape_json(change).set("role", role).set("conf", describe_changes(change.conf)));
  };
  add_change("as_it_is", {std::string{result.cause ? name_of(result.cause->kind) : ""}, {}, result.prediction});
  if (result.fix) add_change("fix", result.fix->change);
  for (const results::ShapeResult& change : result.alternatives) add_change("alternative", change);
  for (const results::ShapeResult& change : result.will_not_help) add_change("will_not_help", change);
  return csv_text(with_summary({"role", "name", "conf"}), rows);
}

}  // namespace spillway::report
