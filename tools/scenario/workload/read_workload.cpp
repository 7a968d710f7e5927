#include <fmt/format.h>

#include "model/config/spelling.h"
#include "model/workload/workload.h"
#include "tools/scenario/forms/shape_form.h"
#include "tools/scenario/forms/tables.h"
#include "tools/scenario/workload/draft.h"

namespace spillway::scenario {
namespace {

constexpr std::size_t kMaxScenarioStages = 1'000'000;

void read_stage(StageIndex index, SparkVersion version, Draft& draft) {
  JsonObject object{draft.stage_json[index]};
  Stage& stage = draft.workload.stages[index];
  for (const std::string_view read_earlier : {"name", "label", "id", "write"}) object.get(read_earlier);
  describe_in(object, stage);
  if (!stage.profile.empty()) static_cast<void>(draft.profiles.find(*object.get("profile")));
  if (const std::optional<Json> conf = object.get("conf")) stage.conf = read_settings(*conf, version, draft.warnings);
  if (const std::optional<Json> after = object.get("after")) {
    for (const Json earlier : after->one_or_many()) stage.after.push_back(draft.stages.find(earlier));
  }
  read_operator_tree(object, index, draft);
}

Assumption read_assumption(Json json, const Draft& draft) {
  JsonObject object{json, {"code", "stage", "message"}};
  const std::optional<Json> stage = object.get("stage");
  return {std::string{object.require("code", "add it").text()},
          stage ? std::optional{draft.stages.find(*stage)} : std::nullopt,
          std::string{object.require("message", "add it").text()}};
}

}  // namespace

std::string Directory::add(std::size_t index, JsonObject& object, const std::string& usual_name) {
  const std::optional<Json> stated = object.get("name");
  std::string name = stated ? std::string{stated->text()} : usual_name;
  add_name(index, name);
  if (const std::optional<Json> label = object.get("label");
      label && !labels_.emplace(label->text(), std::vector{index}).second) {
    label->fail(fmt::format("another {} has the label {}", noun_, label->shown()), "give each its own");
  }
  return name;
}

std::size_t Directory::find(Json reference) const {
  const auto number = reference.is(JsonKind::number) ? numbers_.find(reference.text()) : numbers_.end();
  const std::vector<std::size_t>& found =
      number != numbers_.end() ? number->second : all_named(reference.text(), reference);
  if (found.size() == 1) return found.front();
  reference.fail(fmt::format("{} names {} {}s", reference.shown(), found.size(), noun_),
                 R"(rename the one that is meant, or give it a "label" and write that here)");
}

const std::vector<std::size_t>* Directory::lookup(std::string_view word) const {
  for (const Entries* const entries : {&labels_, &names_, &numbers_}) {
    if (const auto found = entries->find(word); found != entries->end()) return &found->second;
  }
  return nullptr;
}

const std::vector<std::size_t>& Directory::all_named(std::string_view word, Json place) const {
  if (const auto* found = lookup(word)) return *found;
  std::vector<std::string_view> known;
  for (const Entries* const entries : {&labels_, &names_}) {
    for (const auto& entry : *entries) known.push_back(entry.first);
  }
  place.fail(fmt::format("no {} is named {}", noun_, quote(word)),
             suggestion(word, known, fmt::format("use the name of a {} that the workload has", noun_)));
}

void name_stages(Json stages, const std::map<StageIndex, Json>& changed, Draft& draft) {
  if (stages.size() > kMaxScenarioStages) {
    stages.fail(fmt::format("{} stages are more than the limit of 1 million", stages.size()),
                "model a part of the job");
  }
  draft.workload.stages.reserve(stages.size());
  for (const Json json : stages.elements()) {
    const StageIndex index = draft.stage_json.size();
    Stage& stage = draft.workload.stages.emplace_back();
    JsonObject object{draft.stage_json.emplace_back(changed.contains(index) ? changed.at(index) : json)};
    Form{object}.always("id", stage.id, between(-kMaxInt, kMaxInt));
    const int number = stage.id.value_or(static_cast<int>(index));
    stage.name = draft.stages.add(index, object, fmt::format("stage {}", number));
    draft.stages.add_number(index, number);
  }
}

Workload read_workload(Json json, SparkVersion version, std::vector<std::string>& warnings,
                       const std::map<StageIndex, Json>& changed) {
  Draft draft;
  JsonObject object{json};
  describe_in(object, draft.workload);
  for (const std::string_view key : {"profiles", "assumptions", "stages", "event_log"}) object.get(key);
  object.finish();

  const Json stages = object.require("stages", R"(add "stages", or name an "event_log")");
  if (stages.is(JsonKind::array) && stages.size() == 0 && !draft.workload.evidence.inconclusive) {
    stages.fail("the list of stages is empty", R"(add a stage, or remove "workload" to ask only for a layout)");
  }
  for (const Json profile : object.members("profiles")) {
    draft.profiles.add_name(0, std::string{profile.key()});
    draft.workload.profiles.emplace(profile.key(), read_settings(profile, version, draft.warnings));
  }
  name_stages(stages, changed, draft);
  for (StageIndex stage = 0; stage < draft.stage_json.size(); ++stage) {
    if (const auto write = draft.stage_json[stage].get("write")) read_write(*write, stage, draft);
  }
  for (StageIndex stage = 0; stage < draft.stage_json.size(); ++stage) read_stage(stage, version, draft);
  for (const auto& [stage, op, name] : draft.cache_reads)
    draft.workload.stages[stage].operators[op].kind = CacheRead{draft.caches.find(name)};
  if (const auto factor = json.get("evidence") ? json.get("evidence")->get("untracked_heap_factor") : std::nullopt) {
    const auto value = decoded<Estimate>(*factor, kFactor);
    for (Stage& stage : draft.workload.stages) add_residual(stage.residuals, Resource::untracked_heap, value);
  }
  for (const Json entry : object.elements("assumptions"))
    draft.workload.assumptions.push_back(read_assumption(entry, draft));
  blaming(stages.where(), [&] { derive_from_flows(draft); });
  warnings.insert(warnings.end(), draft.warnings.begin(), draft.warnings.end());
  return canonical(std::move(draft.workload));
}

}  // namespace spillway::scenario
