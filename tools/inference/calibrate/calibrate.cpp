#include "tools/inference/calibrate/calibrate.h"

#include <fmt/format.h>

#include "model/cluster/summary/beyond_the_log.h"
#include "tools/inference/audit.h"
#include "tools/inference/calibrate/outcome.h"
#include "tools/inference/constants.h"
#include "tools/inference/solve/size_fit.h"

namespace spillway::inference {
namespace {

using eventlog::TaskMetrics;
using results::AuditRow;
using results::Measure;

/// Whether the replay lacks a noticeable part of a task's share. One that needs more than the run did errs on the safe
/// side, and so does one with fewer, larger tasks. What Python workers hold beyond their batch belongs to their
/// function.
bool is_large_miss(const AuditRow& row, const LoggedStage& logged, const Layout& layout) {
  const double least = assumed::kNoticeableShare * layout.task_max.real();
  if (row.agrees || row.measure == Measure::seconds || row.measure == Measure::heap ||
      row.measure == Measure::python_resident) {
    return false;
  }
  if (row.measure != Measure::tasks) return row.observed - row.replayed > least;
  return row.replayed > row.observed &&
         logged.total(&TaskMetrics::peak_execution) / row.observed > least + layout.page.real();
}

std::string miss_in_words(const AuditRow& row) {
  const auto amount = [&](double value) {
    return row.measure == Measure::tasks ? fmt::format("{:.0f}", value) : to_string(Bytes::checked(value));
  };
  return fmt::format("its {} was {} in the log and is {} in the replay", in_words(row.measure), amount(row.observed),
                     amount(row.replayed));
}

/// A task that spilled ends with anything up to its peak in memory.
double pool_needed(double spill, double peaks, double spilling_tasks, double tasks) {
  return spill + (peaks * (1 - (spilling_tasks / std::max(tasks, 1.0) / 2)));
}

void calibrate_pool(const LoggedStage& logged, const StageOutcome& replayed, Stage& stage) {
  const double bytes =
      pool_needed(logged.total(&TaskMetrics::memory_spilled), logged.total(&TaskMetrics::peak_execution),
                  logged.spilling_tasks(), number(std::ssize(logged.tasks))) -
      pool_needed(replayed.memory_spilled.real(), replayed.summed_peaks, number(replayed.spilling_tasks),
                  number(replayed.tasks));
  if (bytes > 0) stage.residuals[Resource::pool] = to_digits(bytes);
}

void calibrate_stage(const Observations& observations, StageIndex index, Calibrated& job) {
  const LoggedStage& logged = observations.stages[index].logged;
  const StageOutcome& replayed = job.trials[job.trials.size() / 2].stages[index];
  Stage& stage = job.workload.stages[index];
  const Layout layout = stage.profile.empty()
                            ? observations.layout
                            : compute_layout(observations.shape, job.workload.profiles.at(stage.profile));
  std::vector<AuditRow> misses = audit_stage(observations, job, index);
  std::erase_if(misses, [&](const AuditRow& row) { return !is_large_miss(row, logged, layout); });
  if (misses.empty() && std::ranges::none_of(stage.operators, is_any_of<Unmodelled>)) return;
  stage.unexplained = Unexplained{misses.empty() ? "" : miss_in_words(misses.front())};
  // What a stage died of is bounded from its death. One that was only cut short shows nothing.
  if (logged.complete() || observations.run->outcome == eventlog::RunOutcome::failed)
    stage.unexplained->finished_with = memory_per_task(layout, replayed.task_bytes.back());
  const auto in_pool = [](const AuditRow& row) {
    return row.measure == Measure::peak_execution || row.measure == Measure::memory_spill;
  };
  if (std::ranges::any_of(misses, in_pool)) calibrate_pool(logged, replayed, stage);
}

}  // namespace

Calibrated calibrate(const Observations& observations, Workload workload) {
  constexpr int kTrials = 5;
  Calibrated job{std::move(workload)};
  if (job.workload.stages.empty() || observations.layout.cannot_start) return job;
  job.unsampled = calibrate_resident_memory(observations, job.workload);
  bound_by_outcome(*observations.run, observations.shape, job.workload);
  job.trials = replay_trials(job.workload, {observations.shape}, kTrials);
  const auto heap_of = [](const TrialResult& trial) { return trial.worst.heap.bytes(); };
  calibrate_user_objects(observations, *std::ranges::max_element(job.trials, {}, heap_of), job.workload);
  for (StageIndex index = 0; index < job.workload.stages.size(); ++index) calibrate_stage(observations, index, job);
  calibrate_spill_files(observations, job.trials, job.workload);
  if (const auto time = audit_job_time(observations, job); time && !time->agrees)
    job.workload.evidence.residuals[Resource::job_time] = to_digits(time->observed / time->replayed, 3);
  return job;
}

}  // namespace spillway::inference
