#include "tools/planning/verify/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "tools/planning/check/expectations.h"
#include "tools/planning/fleet/history.h"

namespace spillway::planning {
namespace {

using results::Compared;
using results::Ending;
using results::LeftOutRun;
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

/// Fills in the run's figures, each with the stage in which it is most off. Stages are matched by what they do and
/// read, since their ids differ from run to run.
void compare_figures(const Prediction& prediction, const PastRun& run, const PastRun& base, VerifiedRun& verified) {
  struct Matched {
    std::string label;
    double memory = 0;  ///< this and the next two: predicted less observed
    double disk = 0;
    double seconds = 0;
  };
  std::map<std::pair<std::string, std::set<std::string>>, Matched> stages;
  stages[{}] = {};  // the answer where no stage is off
  const auto add = [&](const auto& stage, const std::string& label, Bytes memory, Bytes disk, double seconds) {
    Matched& sum = stages[{stage.name, {stage.tables.begin(), stage.tables.end()}}];
    sum = {label, sum.memory + memory.real(), sum.disk + disk.real(), sum.seconds + seconds};
  };
  for (const StagePrediction& stage : prediction.stages)
    add(stage, stage.name, stage.spill.memory.median, stage.spill.disk.median, stage.seconds);
  for (const Stage& stage : run.workload.stages) {
    if (!run.observed.stages.contains(stage.id.value_or(-1))) continue;
    const eventlog::Totals& real = run.observed.stages.at(*stage.id);
    add(stage, fmt::format("{} {}", *stage.id, stage.name), 0_B - real.memory_spilled, 0_B - real.disk_spilled,
        -real.seconds);
  }
  const auto worst = [&](double Matched::* figure) {
    return std::ranges::max_element(stages, {}, [&](auto& each) { return std::abs(each.second.*figure); })
        ->second.label;
  };
  const auto spill = [](const Ranged<Bytes>& size, Bytes real, Bytes last, const std::string& stage) {
    return Compared{size.median.real(), size.low.real(), size.high.real(), real.real(), last.real(), stage};
  };
  const eventlog::Totals& now = run.observed.overall;
  const eventlog::Totals& then = base.observed.overall;
  const Ranged<double>& time = prediction.seconds;
  verified.memory = spill(prediction.spill.memory, now.memory_spilled, then.memory_spilled, worst(&Matched::memory));
  verified.disk = spill(prediction.spill.disk, now.disk_spilled, then.disk_spilled, worst(&Matched::disk));
  verified.seconds = {time.median, time.low, time.high, now.seconds, then.seconds, worst(&Matched::seconds)};
}

/// `base` gives the figures. If the `last` run is another, it ran out of memory since. Where `base` does not foresee
/// that failure, `last` may overrule a safe verdict.
VerifiedRun verify_run(const PastRun& run, const PastRun& base, const PastRun& last, const SimulationOptions& options) {
  Prediction prediction = predict_from(base, run.submitted, options);
  const SimulationOptions grown = with_input_of(run.submitted, last.submitted, {});
  const auto is_same = [](double times) { return std::abs(times - 1) <= kSameInput; };
  bool repeat = run.submitted.settings == last.submitted.settings && is_same(grown.scale);
  for (const auto& [table, growth] : grown.table_scales) repeat = repeat && is_same(growth.times);
  const double scale = with_input_of(run.submitted, base.submitted, {}).scale;
  VerifiedRun verified{run.job,    run.input,   base.input,   scale,           repeat,
                       run.ending, last.ending, run.failures, run.failed_stage};
  verified.has_figures = results::has_figures(prediction);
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
std::variant<VerifiedRun, LeftOutRun> verify_last(std::span<const PastRun> runs, const SimulationOptions& options) {
  const PastRun& run = runs.back();
  const auto left_out = [&](const char* kind, const std::string& why) {
    return LeftOutRun{run.job, run.input, kind, why};
  };
  // A failure that no replay explains is the very one that may have been called safe.
  if (const auto& why = run.workload.evidence.inconclusive; why && run.ending != Ending::failed)
    return left_out("unusable", *why);
  if (run.ending == Ending::stopped)
    return left_out("stopped", "it is unfinished, or failed with no sign that memory ran out");
  const PastRun* last = nullptr;
  std::string change;
  for (auto before = runs.rbegin() + 1; before != runs.rend(); ++before) {
    const PastRun& earlier = *before;
    if (earlier.identity == run.identity) return left_out("unusable", "it is a copy of " + earlier.input);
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
  if (!change.empty()) return left_out("changed", "the job changed: its query plan " + change);
  return left_out("first", "no earlier run of the job finished");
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
std::vector<PastRun> read_past_runs(const std::vector<std::string>& sources, const PlanOptions& options,
                                    const ReportProgress& progress, std::vector<LeftOutRun>& unreadable) {
  std::vector<PastRun> runs(sources.size());
  const auto errors = for_each_input("Reading", sources, options.simulation, progress,
                                     [&](std::size_t index) { runs[index] = past_run(options.load(sources[index])); });
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (errors[index]) unreadable.push_back({"", eventlog::display_name(sources[index]), "unreadable", *errors[index]});
  }
  std::erase_if(runs, [](const PastRun& run) { return run.identity.empty(); });
  std::ranges::sort(runs, {}, [](const PastRun& run) { return std::tie(run.job, run.start, run.input); });
  return runs;
}

}  // namespace

std::string past_miss(std::span<const results::FleetRun> runs, const PlanOptions& options) {
  /// Real spill beyond this many times the top of its range is no mere page more or less.
  constexpr double kFarMoreSpill = 1.5;
  std::vector<std::string> logs;
  for (const results::FleetRun& run : runs) {
    if (run.seconds) logs.push_back(run.source);
  }
  if (logs.size() < 2) return "";
  std::vector<LeftOutRun> unreadable;
  const std::vector<PastRun> past = read_past_runs(logs, options, kNoProgress, unreadable);
  for (std::span<const PastRun> so_far = past; !so_far.empty(); so_far = so_far.first(so_far.size() - 1)) {
    if (so_far.back().failures.empty() && so_far.back().observed.overall.memory_spilled == 0_B) continue;
    const auto answer = verify_last(so_far, options.simulation);
    const auto* run = std::get_if<VerifiedRun>(&answer);
    if (run == nullptr || !is_safe(run->verdict)) continue;
    const bool clean = run->ending == Ending::succeeded;
    if (clean && run->memory.observed <= kFarMoreSpill * run->memory.high) continue;
    return fmt::format("the run {} {}, so the job keeps its settings; `spillway verify` shows the miss", run->input,
                       clean ? "spilled far more than predicted" : "was predicted to be safe and ran out of memory");
  }
  return "";
}

results::Verification verify(const std::vector<std::string>& sources, const std::optional<std::string>& plan,
                             const PlanOptions& options) {
  if (plan) hold_against_plan(*plan, {}, options.simulation);  // refuses a bad plan before any log is read
  results::Verification result{.plan = plan.value_or("")};
  const std::vector<PastRun> runs = read_past_runs(sources, options, options.progress, result.left_out);
  for (const PastRun& run : runs) result.starts.push_back(run.start);
  if (plan) result.rollouts = hold_against_plan(*plan, runs, options.simulation);

  std::vector<std::variant<VerifiedRun, LeftOutRun>> answers(plan ? 0 : runs.size());
  std::atomic<int> started = 0;
  for_each_index(options.simulation, answers.size(), [&](std::size_t index) {
    options.progress(fmt::format("Predicting {} of {}: {}", ++started, runs.size(), runs[index].input));
    const auto first = std::ranges::lower_bound(runs, runs[index].job, {}, &PastRun::job);
    answers[index] = verify_last({&*first, &runs[index] + 1}, options.simulation);
  });
  for (auto& answer : answers) {
    if (auto* run = std::get_if<VerifiedRun>(&answer)) result.runs.push_back(std::move(*run));
    if (auto* run = std::get_if<LeftOutRun>(&answer)) result.left_out.push_back(std::move(*run));
  }
  allow_for_spread(result.runs);
  result.sort_by_job();
  return result;
}

}  // namespace spillway::planning
