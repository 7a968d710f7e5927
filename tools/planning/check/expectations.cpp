#include "tools/planning/check/expectations.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tools/results/check_result.h"
#include "tools/results/limits.h"

namespace spillway::planning {
namespace {

using results::only_if;
using results::Quantity;
using scenario::Unit;

/// By Unit.
constexpr std::array kUnitNames{"", "bytes", "seconds", "share"};

/// Collects the violations about one subject.
struct Judge {
  const scenario::Expectations& expect;
  std::vector<results::Violation>& violations;
  std::string subject;

  void bound(std::string_view rule, Unit unit, std::optional<double> actual) const {
    const auto limit = expect.bounds.find(rule);
    if (limit == expect.bounds.end()) return;
    if (actual && (rule.starts_with("max_") ? *actual <= limit->second : *actual >= limit->second)) return;
    const char* unit_name = kUnitNames.at(static_cast<std::size_t>(unit));
    violations.push_back({limit->first, subject, actual ? *actual : Quantity{}, limit->second, unit_name});
  }

  template <typename Enum>
  void one_of(const std::string& rule, const std::vector<Enum>& allowed, const std::optional<Enum>& actual) const {
    if (allowed.empty() || std::find(allowed.begin(), allowed.end(), actual) != allowed.end()) return;
    std::vector<std::string> names(allowed.size());
    std::ranges::transform(allowed, names.begin(), [](Enum value) { return name_of(value); });
    violations.push_back({rule, subject, actual ? Quantity{std::string{name_of(*actual)}} : Quantity{}, names});
  }
};

void judge_stages(const scenario::Expectations& expect, const Prediction& prediction,
                  std::vector<results::Violation>& violations) {
  const bool by_name = std::ranges::count(prediction.stages, expect.stage, &StagePrediction::name) > 0;
  const Judge judge{expect, violations, "stage " + expect.stage};
  bool found = false;
  for (const auto& stage : prediction.stages) {
    if ((by_name ? stage.name : std::to_string(stage.id)) != expect.stage) continue;
    found = true;
    const bool known = results::has_figures(prediction, stage);
    judge.one_of("verdict", expect.verdict, only_if(known, stage.verdict));
    for (const scenario::ExpectedFigure& figure : scenario::expected_figures()) {
      if (figure.of_stage != nullptr) judge.bound(figure.key, figure.unit, only_if(known, figure.of_stage(stage)));
    }
  }
  if (!found) violations.push_back({"stages", "", "no such stage", expect.stage});
}

}  // namespace

std::vector<results::Violation> unmet_expectations(const scenario::Expectations& expect, const Prediction& prediction) {
  std::vector<results::Violation> violations;
  const Judge judge{expect, violations, ""};
  const bool known = results::has_figures(prediction);
  const auto& failure = prediction.failure;

  judge.one_of("verdict", expect.verdict, std::optional{prediction.verdict});
  judge.one_of("failure", expect.failure, failure ? std::optional{failure->kind} : std::nullopt);
  for (const scenario::ExpectedFigure& figure : scenario::expected_figures()) {
    const bool has_it = known || (failure && figure.key == "max_failure_probability");
    if (figure.of_job != nullptr) judge.bound(figure.key, figure.unit, only_if(has_it, figure.of_job(prediction)));
  }
  for (const results::Limit& limit : results::kLimits) {
    const auto margin = (prediction.peaks.*limit.peak).margin();
    if (margin || !known) judge.bound(fmt::format("min_margin.{}", limit.key), Unit::fraction, only_if(known, margin));
  }
  for (const auto& cache : prediction.caches) {
    Judge{expect, violations, "cache " + cache.name}.bound("min_cache_residency", Unit::fraction,
                                                           only_if(known, cache.resident_fraction));
  }
  for (const auto& stage : expect.stages) judge_stages(stage, prediction, violations);
  return violations;
}

std::vector<results::Violation> violations_of(std::vector<const scenario::Expectations*> expected,
                                              const Prediction& prediction) {
  if (prediction.verdict == Verdict::inconclusive) return {{results::kInconclusiveRule, "", "no verdict", "one"}};
  std::erase(expected, nullptr);
  const bool speaks_of_safety = std::ranges::any_of(expected, [](const scenario::Expectations* expect) {
    return !expect->verdict.empty() || !expect->failure.empty() || expect->bounds.contains("max_failure_probability");
  });
  std::vector<results::Violation> violations;
  if (!speaks_of_safety) violations = unmet_expectations({.verdict = {Verdict::fits, Verdict::spills}}, prediction);
  // A job that fails again gets no further than its log did, so only then is nothing missing.
  if (results::is_part_of_a_run(prediction.assumptions) && prediction.verdict < Verdict::fails)
    violations.push_back({results::kInconclusiveRule, "", "a part of a run", "a run that reached its end"});
  for (const auto* expect : expected)
    std::ranges::move(unmet_expectations(*expect, prediction), std::back_inserter(violations));
  return violations;
}

std::string cause_in_brief(const Prediction& prediction) {
  if (prediction.verdict == Verdict::inconclusive) return prediction.reason;
  const auto named = [](const StagePrediction& stage) { return fmt::format("stage {} ({})", stage.id, stage.name); };
  if (const auto& failure = prediction.failure) {
    return fmt::format("{}{}: {}", name_of(failure->kind),
                       failure->stage ? " in " + named(prediction.stages.at(*failure->stage)) : "", failure->message);
  }
  const auto worst = std::ranges::max_element(prediction.stages, {}, [](const StagePrediction& stage) {
    return std::pair{stage.spill.disk.median, stage.spill.disk.high};
  });
  if (worst == prediction.stages.end() || worst->cause.empty()) return "";
  return fmt::format("{} spills: {}", named(*worst), worst->cause);
}

}  // namespace spillway::planning
