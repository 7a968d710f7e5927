#include "tools/inference/calibrate/calibrate.h"

#include <cmath>

#include "model/cluster/summary/summary.h"

namespace spillway::inference {
namespace {

using results::AuditRow;
using results::Measure;

/// Whether the replay lacks a noticeable part of a task's share. One that needs more than the run did errs on the safe
/// side, and so does one with fewer, larger tasks. What Python workers hold beyond their batch belongs to their
/// function.
bool is_large_miss(const AuditRow& row, const ObservedStage& logged, const Layout& layout) {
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

void calibrate_pool(const ObservedStage& logged, const StageOutcome& replayed, Stage& stage) {
  const double bytes =
      pool_needed(logged.total(&TaskMetrics::memory_spilled), logged.total(&TaskMetrics::peak_execution),
                  tasks_with(logged.tasks, &TaskMetrics::memory_spilled), number(std::ssize(logged.tasks))) -
      pool_needed(replayed.memory_spilled.real(), replayed.summed_peaks, number(replayed.spilling_tasks),
                  number(replayed.tasks));
  if (bytes > 0) stage.residuals[Resource::pool] = to_digits(bytes);
}

void calibrate_stage(Calibrated& job, StageIndex index) {
  const Observations& observed = job.observed;
  const ObservedStage& logged = observed.stages[index];
  const StageOutcome& replayed = job.trials[job.trials.size() / 2].stages[index];
  Stage& stage = job.workload.stages[index];
  const Layout layout =
      stage.profile.empty() ? observed.layout : compute_layout(observed.shape, job.workload.profiles.at(stage.profile));
  std::vector<AuditRow> misses = audit_stage(job, index);
  std::erase_if(misses, [&](const AuditRow& row) { return !is_large_miss(row, logged, layout); });
  if (misses.empty() && std::ranges::none_of(stage.operators, is_any_of<Unmodelled>)) return;
  stage.unexplained = Unexplained{misses.empty() ? "" : miss_in_words(misses.front())};
  // What a stage died of is bounded from its death. One that was only cut short shows nothing.
  if (logged.complete() || observed.run->outcome == eventlog::RunOutcome::failed)
    stage.unexplained->finished_with = memory_per_task(layout, replayed.task_bytes.back());
  const auto in_pool = [](const AuditRow& row) {
    return row.measure == Measure::peak_execution || row.measure == Measure::memory_spill;
  };
  if (std::ranges::any_of(misses, in_pool)) calibrate_pool(logged, replayed, stage);
}

/// Disk over memory spill, in the run against in the replay, is a measurement of the factor by which the stage's files
/// are off. It is weighed against the range that they were given.
void calibrate_spill_files(Calibrated& job, StageIndex index) {
  const LoggedStage& logged = job.observed.stages[index];
  Stage& stage = job.workload.stages[index];
  const double memory = logged.total(&TaskMetrics::memory_spilled);
  const double disk = logged.total(&TaskMetrics::disk_spilled);
  if (!logged.complete() || memory <= 0 || disk <= 0) return;
  double replayed_memory = 0;
  double replayed_disk = 0;
  for (const TrialResult& trial : job.trials) {
    replayed_memory += trial.stages[index].memory_spilled.real() / number(job.trials.size());
    replayed_disk += trial.stages[index].disk_spilled.real() / number(job.trials.size());
  }
  if (replayed_memory <= 0 || replayed_disk <= 0) {
    if (stage.residuals.contains(Resource::pool))
      stage.residuals[Resource::spill_files] = to_digits(std::min(disk / memory, 1.0) / kDefaultCompression, 3);
    return;
  }
  // Memory spill counts whole pages and arrays, so little of it says little of its rows. Where the replay spills
  // another amount it may spill other operators, and one that another forces out writes only some of its rows.
  const bool several = std::ranges::count_if(stage.operators, [](const auto& op) { return traits_of(op).blocks; }) > 1;
  const double noise = (job.observed.layout.page.real() / memory) + (several ? assumed::kSeveralSpillersError : 0) +
                       (std::abs(std::log(replayed_memory / memory)) * assumed::kErrorPerSpillMiss);
  const double weight = 1 / (1 + std::pow(noise / assumed::kSpillFileError, 2));
  const double factor = std::pow(disk / memory / (replayed_disk / replayed_memory), weight);
  const double spread = 1 + assumed::kLeastSpillFileError + (noise * std::sqrt(weight));
  stage.residuals[Resource::spill_files] = to_digits({factor / spread, factor * spread}, 3);
}

}  // namespace

Calibrated calibrate(const Observations& observed, Workload workload) {
  constexpr int kTrials = 5;
  Calibrated job{observed, std::move(workload)};
  if (job.workload.stages.empty() || observed.layout.cannot_start) return job;
  calibrate_resident_memory(job);
  bound_by_outcome(job);
  job.trials = Conditions{observed.shape}.replay(job.workload, kTrials);
  calibrate_user_objects(job);
  for (StageIndex index = 0; index < job.workload.stages.size(); ++index) {
    calibrate_stage(job, index);
    calibrate_spill_files(job, index);
  }
  if (const auto time = audit_job_time(job); time && !time->agrees)
    job.workload.evidence.residuals[Resource::job_time] = to_digits(time->observed / time->replayed, 3);
  return job;
}

}  // namespace spillway::inference
