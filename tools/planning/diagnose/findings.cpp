#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "model/config/spelling.h"
#include "model/workload/apply_residuals.h"
#include "tools/planning/diagnose/fixes_and_findings.h"

namespace spillway::planning {
namespace {

/// The findings on stages that spill, the one that spills most first.
using Spills = std::multimap<Bytes, results::Finding, std::greater<>>;

/// `skew` is the largest task's input over the median's.
void add_spill(Spills& spills, int stage, Bytes spilled, std::int64_t spilling, std::int64_t tasks, double skew) {
  if (spilled == 0_B) return;
  results::Finding finding{
      "spill_skewed", stage,
      fmt::format("it is skewed, and the largest reads {:.1f} times the median. If one key is the cause, more "
                  "partitions will not divide it; salt or filter that key.",
                  skew)};
  if (skew < 2) finding = {"spill_marginal", stage, "its tasks are alike, and close to their share of the pool."};
  if (2 * spilling > tasks)
    finding = {"spill_everywhere", stage, "its tasks are too large for their share of the pool."};
  finding.message.insert(
      0, fmt::format("Stage {} spills {} from memory in {} of {} tasks: ", stage, to_string(spilled), spilling, tasks));
  spills.emplace(spilled, std::move(finding));
}

/// Returns the share of task time that went to GC.
double add_logged_spills(Spills& spills, const eventlog::ObservedRun& run) {
  double collecting = 0;
  double running = 0;
  for (const auto& [id, stage] : run.stages) {
    Bytes spilled;
    std::int64_t spilling = 0;
    std::vector<double> rows;
    for (const eventlog::ObservedTask& task : stage.tasks) {
      if (!task.metrics) continue;
      collecting += static_cast<double>(task.metrics->gc_time);
      running += static_cast<double>(task.metrics->run_time + task.metrics->deserialize_time);
      if (task.outcome != eventlog::TaskOutcome::success) continue;
      spilled += task.metrics->memory_spilled;
      spilling += task.metrics->memory_spilled > 0_B ? 1 : 0;
      rows.push_back(static_cast<double>(task.metrics->input_records + task.metrics->shuffle_read_records));
    }
    std::ranges::sort(rows);
    if (!rows.empty())
      add_spill(spills, id, spilled, spilling, std::ssize(rows),
                rows.back() / std::max(rows[(rows.size() - 1) / 2], 1.0));
  }
  return running > 0 ? std::min(collecting / running, 1.0) : 0;
}

/// Names the smallest heap on which a job that fits still does so at the upper bounds.
void add_unused_memory(const input::Input& input, const Prediction& prediction, const SimulationOptions& options,
                       Findings& findings) {
  if (prediction.verdict != Verdict::fits || (input.log && input.log->run.outcome != eventlog::RunOutcome::succeeded))
    return;
  const Workload upper = at_upper_bounds(input.workload);
  std::optional<Bytes> enough;
  for (const results::Overrides& change : steps_of("less heap", {input.workload, input.shape})) {
    const Prediction after = try_simulate(upper, with_overrides(input.shape, change), with_trials(3, options));
    const auto evicts = [](const CachePrediction& cache) { return cache.evicted > 0_B || cache.resident_fraction < 1; };
    if (after.verdict != Verdict::fits || std::ranges::any_of(after.caches, evicts)) break;
    enough = after.layout.heap;
  }
  if (!enough) return;
  findings.push_back(
      {"unused_memory", std::nullopt,
       fmt::format("Memory goes unused: the replay still fits on a heap of {} in place of {}.{} `spillway recommend` "
                   "weighs cores and cost too.",
                   to_string(*enough), to_string(prediction.layout.heap),
                   input.log ? " Come down in steps if the job's own code holds memory." : "")});
}

/// Executors that run no task, and time in which only the driver works, where either is a large part of the job.
void add_idle_findings(const Prediction& prediction, Findings& findings) {
  constexpr double kIdleWorthNaming = 0.1;
  constexpr double kDriverWorthNaming = 0.25;
  constexpr double kLeastSeconds = 30;
  const double seconds = prediction.seconds.median;
  if (!results::finishes(prediction) || seconds < kLeastSeconds) return;
  std::multimap<double, double> ends_by_start;
  for (const StagePrediction& stage : prediction.stages)
    ends_by_start.emplace(stage.start_seconds, stage.start_seconds + stage.seconds);
  double on_driver = seconds;
  double covered = 0;
  for (const auto& [start, end] : ends_by_start) {
    on_driver -= std::max(end - std::max(start, covered), 0.0);
    covered = std::max(covered, end);
  }
  const double held = prediction.cost.core_hours * 3600 * prediction.layout.slots / prediction.layout.cores;
  if (const double idle = 1 - (prediction.task_seconds / held);
      idle > kIdleWorthNaming && prediction.layout.executors_granted > 1) {
    findings.push_back({"idle_executors", std::nullopt,
                        fmt::format("The executors are idle for {:.0f}% of the time that they are held. `spillway "
                                    "recommend` tries fewer of them, and dynamic allocation.",
                                    100 * idle)});
  }
  if (on_driver > kDriverWorthNaming * seconds) {
    findings.push_back({"driver_time", std::nullopt,
                        fmt::format("No stage runs for {:.0f}% of the job's time, while the driver works or waits. "
                                    "More executors do not shorten that.",
                                    100 * on_driver / seconds)});
  }
}

}  // namespace

void add_waste_findings(const input::Input& input, const Prediction& prediction, const SimulationOptions& options,
                        Findings& findings) {
  constexpr int kStagesNamed = 3;
  constexpr double kHighGcShare = 0.1;
  const bool as_logged = is_as_logged(input, options);
  Spills spills;
  const double share = as_logged ? add_logged_spills(spills, input.log->run) : prediction.gc_share;
  for (const StagePrediction& stage : as_logged ? std::span<const StagePrediction>{} : prediction.stages) {
    add_spill(spills, stage.id, stage.spill.memory.median, std::min(stage.spilling_tasks, stage.tasks), stage.tasks,
              stage.task_bytes[4].real() / std::max(stage.task_bytes[2].real(), 1.0));
  }
  std::ranges::transform(spills.begin(), std::ranges::next(spills.begin(), kStagesNamed, spills.end()),
                         std::back_inserter(findings), &Spills::value_type::second);
  if (share > kHighGcShare) {
    findings.push_back(
        {"gc_pressure", std::nullopt,
         fmt::format("Garbage collection {} {:.0f}% of task time. Above 10% it usually means a heap that "
                     "is nearly full: try more heap, fewer cores or less cached data.",
                     as_logged ? "took" : "is estimated at", 100 * share)});
  }
  if (spills.empty()) add_unused_memory(input, prediction, options, findings);
  add_idle_findings(prediction, findings);
}

void add_logging_finding(const input::Input& input, Findings& findings) {
  if (!input.log || !input.log->run.settings) return;
  const Settings& settings = *input.log->run.settings;
  std::vector<std::string> missing;
  const auto want = [&](std::string_view key, std::string_view value, std::string_view purpose) {
    const auto found = settings.find(key);
    const std::string present = found == settings.end() ? "0" : to_lower(trim(found->second));
    if (present == "0" || present == "false") missing.push_back(fmt::format("{}={} ({})", key, value, purpose));
  };
  if (input.log->shape.cluster.spark >= SparkVersion{3, 0, 0}) {
    want("spark.executor.processTreeMetrics.enabled", "true", "Python workers and native memory");
    want("spark.eventLog.logStageExecutorMetrics", "true", "peaks by stage");
    want("spark.executor.metrics.pollingInterval", "1s", "peaks between heartbeats");
  }
  if (!input.workload.caches.empty()) want("spark.eventLog.logBlockUpdates.enabled", "true", "sizes of cached blocks");
  if (missing.empty()) return;
  findings.push_back({"logging", std::nullopt,
                      fmt::format("The next log will give a sharper answer with {}.", fmt::join(missing, ", "))});
}

}  // namespace spillway::planning
