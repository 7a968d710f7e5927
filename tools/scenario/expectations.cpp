#include "tools/scenario/expectations.h"

#include <array>
#include <cmath>

#include "tools/scenario/forms/form.h"

namespace spillway::scenario {
namespace {

using Figure = std::optional<double>;

constexpr auto kExpectedFigures = std::to_array<ExpectedFigure>({
    {"max_failure_probability", Unit::fraction,
     [](auto& job) -> Figure { return job.failure ? job.failure->probability : 0; }},
    {"max_memory_spill", Unit::bytes, [](auto& job) -> Figure { return job.spill.memory.median.real(); },
     [](auto& stage) { return stage.spill.memory.median.real(); }},
    {"max_disk_spill", Unit::bytes, [](auto& job) -> Figure { return job.spill.disk.median.real(); },
     [](auto& stage) { return stage.spill.disk.median.real(); }},
    {"max_task_bytes", Unit::bytes, nullptr, [](auto& stage) { return stage.task_bytes.back().real(); }},
    {"max_seconds", Unit::seconds, [](auto& job) -> Figure { return job.seconds.median; },
     [](auto& stage) { return stage.seconds; }},
    {"max_gc_share", Unit::fraction, [](auto& job) -> Figure { return job.gc_share; }},
    {"max_cost", Unit::number, [](auto& job) -> Figure { return job.cost.amount; }},
    {"max_core_hours", Unit::number, [](auto& job) -> Figure { return job.cost.core_hours; }},
    {"max_gib_hours", Unit::number, [](auto& job) -> Figure { return job.cost.gib_hours; }},
    {"min_coverage", Unit::fraction, [](auto& job) -> Figure { return job.coverage; }},
});

/// A list of allowed words, of which there must be one, or nothing could meet it.
template <typename Word>
void read_allowed(std::optional<Json> json, std::vector<Word>& allowed, std::span<const std::string_view> names) {
  if (!json) return;
  for (const Json word : json->one_or_many()) allowed.push_back(static_cast<Word>(word.choice(names)));
  if (allowed.empty()) json->fail("the list is empty, so nothing could meet it", "name one, or remove the key");
}

/// The keys that a job and a stage may both have.
Expectations read_bounds(JsonObject& object, bool of_stage) {
  Expectations expect;
  read_allowed(object.get("verdict"), expect.verdict, kVerdictNames);
  for (const ExpectedFigure& figure : kExpectedFigures) {
    const bool applies = of_stage ? figure.of_stage != nullptr : figure.of_job != nullptr;
    const auto json = applies ? object.get(figure.key) : std::nullopt;
    const Rule rule{figure.unit, 0, figure.unit == Unit::fraction ? 1 : HUGE_VAL};
    if (json) expect.bounds.emplace(figure.key, decoded<double>(*json, rule));
  }
  return expect;
}

/// The least share of each limit of Peaks that must stay free. One number sets them all.
void read_margins(Json json, Expectations& expect) {
  const std::initializer_list<std::string_view> limits{"heap", "container", "python", "driver",
                                                       "disk", "execution", "result"};
  for (const std::string_view limit : limits) {
    const auto margin = json.is(JsonKind::object) ? JsonObject{json, limits}.get(limit) : json;
    if (margin) expect.bounds["min_margin." + std::string{limit}] = margin->fraction(-1, 1);
  }
}

}  // namespace

std::span<const ExpectedFigure> expected_figures() { return kExpectedFigures; }

Expectations read_expectations(Json json) {
  JsonObject object{json};
  Expectations expect = read_bounds(object, /*of_stage=*/false);
  read_allowed(object.get("failure"), expect.failure, kFailureNames);
  if (const auto least = object.get("min_cache_residency")) expect.bounds["min_cache_residency"] = least->fraction();
  if (const auto margins = object.get("min_margin")) read_margins(*margins, expect);
  for (const Json stage : object.members("stages")) {
    JsonObject own{stage};
    expect.stages.emplace_back(read_bounds(own, /*of_stage=*/true)).stage = stage.key();
    own.finish();
  }
  object.finish();
  return expect;
}

}  // namespace spillway::scenario
