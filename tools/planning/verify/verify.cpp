#include "tools/planning/verify/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <ranges>

#include "tools/planning/check/expectations.h"
#include "tools/planning/fleet/history.h"

namespace spillway::planning {
namespace {

using results::Compared;
using results::Ending;
using results::LeftOutKind;
using results::VerifiedRun;

/// A run whose input is this close to that of its predecessor, with the same settings, repeats it.
constexpr double kSameInput = 0.05;

/// The earlier run's job on the later one's settings and input.
Prediction predict_from(const PastRun& earlier, const Submitted& later, const SimulationOptions& options) {
  results::Overrides in_code;
  for (const Settings* each : {&earlier.submitted.in_code, &later.in_code}) {
    for (const auto& [key, value] : *each) {
      const auto now = later.settings.find(key);
      in_code[key] = now != later.settings.end() ? std::optional{now->second} : std::nullopt;
    }
  }
  // An override beats the value of every stage, so a job that changes a setting between stages keeps its own.
  if (earlier.submitted.in_code == later.in_code) in_code.clear();
  return try_simulate(earlier.workload, with_overrides(later.shape, in_code),
                      with_input_of(later, earlier.submitted, options));
}

/// One figure of the job, and the stage in which it is most off. Stages are matched by what they do and read, since
/// their ids differ from run to run.
Compared compare_figure(const Prediction& prediction, const Ranged<double>& range, const PastRun& run,
                        const PastRun& base, double (*predicted)(const StagePrediction&),
                        double (*observed)(const eventlog::Totals&)) {
  struct Matched {
    double difference = 0;
    std::string label;
  };
  std::map<std::pair<std::string, std::set<std::string>>, Matched> stages;
  const auto matched = [&](const auto& stage) -> Matched& {
    const std::set<std::string> tables{stage.tables.begin(), stage.tables.end()};
    return stages.try_emplace({stage.name, tables}, Matched{0, stage.name}).first->second;
  };
  for (const StagePrediction& stage : prediction.stages) matched(stage).difference += predicted(stage);
  for (const Stage& stage : run.workload.stages) {
    const auto totals = run.observed.stages.find(stage.id.value_or(-1));
    if (totals == run.observed.stages.end()) continue;
    matched(stage).difference -= observed(totals->second);
    matched(stage).label = fmt::format("{} {}", totals->first, stage.name);
  }
  Matched worst;
  for (const auto& [key, stage] : stages) {
    if (std::abs(stage.difference) > std::abs(worst.difference)) worst = stage;
  }
  return {range.median, range.low, range.high, observed(run.observed.overall), observed(base.observed.overall),
          worst.label};
}

void compare_figures(const Prediction& prediction, const PastRun& run, const PastRun& base, VerifiedRun& verified) {
  const auto real = [](const Ranged<Bytes>& size) {
    return Ranged<double>{size.median.real(), size.low.real(), size.high.real()};
  };
  verified.memory = compare_figure(
      prediction, real(prediction.spill.memory), run, base,
      [](auto& stage) { return stage.spill.memory.median.real(); },
      [](auto& totals) { return totals.memory_spilled.real(); });
  verified.disk = compare_figure(
      prediction, real(prediction.spill.disk), run, base, [](auto& stage) { return stage.spill.disk.median.real(); },
      [](auto& totals) { return totals.disk_spilled.real(); });
  verified.seconds = compare_figure(
      prediction, prediction.seconds, run, base, [](auto& stage) { return stage.seconds; },
      [](auto& totals) { return totals.seconds; });
}

/// `base` gives the figures. If the `last` run is another, it ran out of memory since. Where `base` does not foresee
/// that failure, `last` may overrule a safe verdict.
VerifiedRun verify_run(const PastRun& run, const PastRun& base, const PastRun& last, const SimulationOptions& options) {
  Prediction prediction = predict_from(base, run.submitted, options);
  const SimulationOptions grown = with_input_of(run.submitted, last.submitted, {});
  const auto is_same = [](const TableScale& scale) { return std::abs(scale.times - 1) <= kSameInput; };
  VerifiedRun verified{.job = run.job,
                       .input = run.input,
                       .from = base.input,
                       .scale = with_input_of(run.submitted, base.submitted, {}).scale,
                       .repeat = run.submitted.settings == last.submitted.settings && is_same({grown.scale}) &&
                                 std::ranges::all_of(grown.table_scales | std::views::values, is_same),
                       .has_figures = results::has_figures(prediction),
                       .ending = run.ending,
                       .last_ending = last.ending,
                       .failures = run.failures};
  compare_figures(prediction, run, base, verified);
  if (&last != &base && is_safe(prediction.verdict) && is_safe(predict_from(base, last.submitted, options).verdict)) {
    if (Prediction since = predict_from(last, run.submitted, options); !is_safe(since.verdict))
      prediction = std::move(since);
  }
  verified.verdict = prediction.verdict;
  verified.margins = results::margins_of(prediction);
  if (prediction.failure) verified.predicted_failure = name_of(prediction.failure->kind);
  if (!is_safe(prediction.verdict)) verified.predicted_cause = cause_in_brief(prediction);
  if (prediction.failure) verified.predicted_cause.resize(verified.predicted_cause.find(':'));  // its kind and stage
  for (const Stage& stage : run.workload.stages) {
    if (stage.id && stage.id == run.failed_stage) verified.failed_stage = fmt::format("{} {}", *stage.id, stage.name);
  }
  return verified;
}

/// How the later run's query differs; empty if it does not.
std::string change_of_query(const Submitted& earlier, const Submitted& later) {
  for (const std::string& part : later.query) {
    if (!earlier.query.contains(part)) return "now has " + part;
  }
  for (const std::string& part : earlier.query) {
    if (later.whole && !later.query.contains(part)) return "no longer has " + part;
  }
  return "";
}

/// Verifies the last of one job's `runs`.
std::variant<VerifiedRun, results::LeftOutRun> verify_last(std::span<const PastRun> runs,
                                                           const SimulationOptions& options) {
  const PastRun& run = runs.back();
  const auto left_out = [&](LeftOutKind kind, std::string reason) {
    return results::LeftOutRun{run.job, run.input, kind, std::move(reason)};
  };
  // A failure that no replay explains is the very one that may have been called safe.
  if (const auto& why = run.workload.evidence.inconclusive; why && run.ending != Ending::failed)
    return left_out(LeftOutKind::unusable, *why);
  if (run.ending == Ending::stopped)
    return left_out(LeftOutKind::stopped, "it is unfinished, or failed with no sign that memory ran out");
  const PastRun* last = nullptr;
  std::string change;
  for (const PastRun& earlier : runs.first(runs.size() - 1) | std::views::reverse) {
    if (earlier.identity == run.identity) return left_out(LeftOutKind::unusable, "it is a copy of " + earlier.input);
    if (earlier.ending == Ending::stopped || (earlier.submitted.whole && earlier.workload.evidence.inconclusive))
      continue;
    if (!earlier.submitted.whole) {
      if (last == nullptr && std::ranges::includes(run.submitted.query, earlier.submitted.query)) last = &earlier;
    } else if (std::string difference = change_of_query(earlier.submitted, run.submitted); difference.empty()) {
      return verify_run(run, earlier, last != nullptr ? *last : earlier, options);
    } else if (change.empty()) {
      change = std::move(difference);
    }
  }
  if (!change.empty()) return left_out(LeftOutKind::changed, "the job changed: its query plan " + change);
  return left_out(LeftOutKind::first, "no earlier run of the job finished");
}

/// Widens each range of time by the misses of the job's earlier predictions.
void allow_for_spread(std::span<VerifiedRun> runs) {
  /// About the median miss on the recorded runs. It counts twice, until a job's own misses outnumber it.
  constexpr double kUsualMiss = 0.25;
  std::map<std::string_view, std::vector<double>> misses_of;
  for (VerifiedRun& run : runs) {
    Compared& time = run.seconds;
    std::vector<double>& misses = misses_of.try_emplace(run.job, 2, kUsualMiss).first->second;
    widen_by_spread(time.predicted, spread_of(misses), time.low, time.high);
    if (run.ending == Ending::succeeded && run.verdict < Verdict::fails && time.observed * time.predicted > 0)
      misses.push_back(std::abs(std::log(time.observed / time.predicted)));
  }
}

/// By job and start.
std::vector<PastRun> read_past_runs(std::span<const std::string> sources, const LoadJob& load,
                                    const SimulationOptions& options, const ReportProgress& progress,
                                    std::vector<results::LeftOutRun>& unreadable) {
  std::vector<PastRun> runs(sources.size());
  const auto errors = for_each_input("Reading", {sources.begin(), sources.end()}, options, progress,
                                     [&](std::size_t index) { runs[index] = past_run(load(sources[index])); });
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (errors[index])
      unreadable.push_back({"", eventlog::display_name(sources[index]), LeftOutKind::unreadable, *errors[index]});
  }
  std::erase_if(runs, [](const PastRun& run) { return run.identity.empty(); });
  std::ranges::sort(runs, {}, [](const PastRun& run) { return std::tie(run.job, run.start, run.input); });
  return runs;
}

}  // namespace

std::string past_miss(std::span<const std::string> sources, const LoadJob& load, const SimulationOptions& options) {
  /// Real spill beyond this many times the top of its range is no mere page more or less.
  constexpr double kFarMoreSpill = 1.5;
  if (sources.size() < 2) return "";
  std::vector<results::LeftOutRun> unreadable;
  const std::vector<PastRun> runs = read_past_runs(sources, load, options, kNoProgress, unreadable);
  for (std::span<const PastRun> so_far = runs; !so_far.empty(); so_far = so_far.first(so_far.size() - 1)) {
    if (so_far.back().failures.empty() && so_far.back().observed.overall.memory_spilled == 0_B) continue;
    const auto answer = verify_last(so_far, options);
    const auto* run = std::get_if<VerifiedRun>(&answer);
    if (run == nullptr || !is_safe(run->verdict)) continue;
    const bool clean = run->ending == Ending::succeeded;
    if (clean && run->memory.observed <= kFarMoreSpill * run->memory.high) continue;
    return fmt::format("the run {} {}, so the job keeps its settings; `spillway verify` shows the miss", run->input,
                       clean ? "spilled far more than predicted" : "was predicted to be safe and ran out of memory");
  }
  return "";
}

results::Verification verify(std::span<const std::string> sources, const std::optional<std::string>& plan,
                             const LoadJob& load, const SimulationOptions& options, const ReportProgress& progress) {
  if (plan) hold_against_plan(*plan, {}, options);  // refuses a bad plan before any log is read
  results::Verification result{.plan = plan.value_or("")};
  const std::vector<PastRun> runs = read_past_runs(sources, load, options, progress, result.left_out);
  for (const PastRun& run : runs) result.starts.push_back(run.start);
  if (plan) result.rollouts = hold_against_plan(*plan, runs, options);
  if (plan) return result;

  std::vector<std::variant<VerifiedRun, results::LeftOutRun>> answers(runs.size());
  std::atomic<int> started = 0;
  for_each_index(options, runs.size(), [&](std::size_t index) {
    progress(fmt::format("Predicting {} of {}: {}", ++started, runs.size(), runs[index].input));
    const auto first = std::ranges::lower_bound(runs, runs[index].job, {}, &PastRun::job);
    answers[index] = verify_last({&*first, &runs[index] + 1}, options);
  });
  for (auto& answer : answers) {
    if (auto* run = std::get_if<VerifiedRun>(&answer)) result.runs.push_back(std::move(*run));
    if (auto* run = std::get_if<results::LeftOutRun>(&answer)) result.left_out.push_back(std::move(*run));
  }
  allow_for_spread(result.runs);
  return result;
}

}  // namespace spillway::planning
