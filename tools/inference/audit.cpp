
#include <algorithm>

#include "model/memory/measured.h"
#include "tools/inference/calibrate/calibrate.h"

namespace spillway::inference {
namespace {

using eventlog::ExecutorPeaks;
using results::AuditRow;
using results::Measure;

/// The median and the extremes of some figure of the trials.
Ranged<double> over_trials(const Calibrated& job, const std::function<double(const TrialResult&)>& figure) {
  std::vector<double> values(job.trials.size());
  std::ranges::transform(job.trials, values.begin(), figure);
  std::ranges::sort(values);
  return {values[values.size() / 2], values.front(), values.back()};
}

/// Gathers the rows of one stage.
struct StageAudit {
  const Calibrated& job;
  StageIndex index;
  const ObservedStage& logged = job.observed.stages[index];
  std::vector<AuditRow> rows;

  std::vector<AuditRow> run() && {
    const auto tasks = replayed([](const StageOutcome& each) { return number(each.tasks); });
    const auto finished = replayed([](const StageOutcome& each) { return each.finished ? 1.0 : 0.0; });
    // Without tasks the replay, like the run, ended before this stage.
    if (tasks.low > 0) compare(Measure::tasks, number(std::ssize(logged.tasks)), tasks, assumed::kTaskTolerance, 1);
    if (logged.complete() && finished.low > 0) {
      compare_pool();
      // Stages that run side by side share their time in any proportion, so only a miss that the job feels counts.
      compare(Measure::seconds, eventlog::seconds_between(logged.start, logged.end),
              replayed([](const StageOutcome& each) { return each.end_seconds - each.start_seconds; }),
              assumed::kStageTimeTolerance, 0.05 * job.trials.front().seconds);
      compare_heap();
    }
    if (logged.complete()) compare_state();
    if (job.unsampled) compare_resident(*job.unsampled);
    return std::move(rows);
  }

  [[nodiscard]] Ranged<double> replayed(double (*figure)(const StageOutcome&)) const {
    return over_trials(job, [&](const TrialResult& trial) { return figure(trial.stages[index]); });
  }

  void add(Measure measure, double in_log, double in_replay, bool agrees) {
    rows.push_back({logged.log->id, measure, in_log, in_replay, agrees});
  }

  void compare(Measure measure, double in_log, Ranged<double> range, double factor, double slack) {
    add(measure, in_log, range.median,
        in_log <= (range.high * factor) + slack && in_log >= (range.low / factor) - slack);
  }

  void compare_pool() {
    const Layout& layout = job.observed.layout;
    const auto peak = replayed([](const StageOutcome& each) { return each.peak_execution.real(); });
    const auto spill = replayed([](const StageOutcome& each) { return each.memory_spilled.real(); });
    // A task that wants more than its share gets the whole pool whenever it happens to be alone.
    Ranged<double> if_alone = peak;
    const double pool = layout.task_max.real() * layout.slots;
    if (spill.high > 0) if_alone.high = std::max(peak.high, std::min(pool, peak.high + spill.high));
    compare(Measure::peak_execution, most_over(logged.tasks, &TaskMetrics::peak_execution), if_alone,
            assumed::kMemoryTolerance, (layout.page + 1_MiB).real());
    // A task at the edge of its share spills all that it holds or nothing, so half of them may go either way.
    const double spilling = tasks_with(logged.tasks, &TaskMetrics::memory_spilled);
    const double at_the_edge = std::min(peak.high, layout.task_max.real()) * spilling / 2;
    compare(Measure::memory_spill, logged.total(&TaskMetrics::memory_spilled), spill, assumed::kMemoryTolerance,
            std::max(at_the_edge, layout.page.real()));
  }

  /// A sampled heap includes garbage, so only a replay above it disagrees, and only if samples were frequent.
  void compare_heap() {
    const Gauge& heap = job.trials.front().worst.heap;
    const double sampled = logged.log->peaks.heap.real();
    if (sampled == 0 || heap.stage != index) return;
    const double live = (heap.bytes() - heap.parts[Use::collector]).real();
    add(Measure::heap, sampled, live, !polls_metrics(*job.observed.run) || live <= assumed::kMemoryTolerance * sampled);
  }

  /// Spark's figure for all versions counts shared rows once or several times by chance, so that of the newest is taken
  /// where there is one. The replay holds older versions too, and disagrees only if it is lower.
  void compare_state() {
    const auto partitions = number(logged.tasks.size());
    double in_log = 0;
    for (const ObservedOperator& op : logged.operators) {
      const double newest = op.total(Metric::newest_state_memory);
      in_log += newest > 0 ? newest : op.total(Metric::state_memory);
    }
    double held = 0;
    for (const Operator& op : job.workload.stages[index].operators) {
      const auto* store = std::get_if<StateStore>(&op.kind);
      if (store == nullptr) continue;
      const StateFootprint each = footprint_of_state(*store, logged.conf->state, partitions, 1, 1);
      held += (each.kept + (logged.conf->state.rocksdb ? each.working : 0)) * partitions;
    }
    // Under a shared limit, every RocksDB instance may report the whole of it.
    const bool shared = logged.conf->state.rocksdb && logged.conf->state.rocksdb_limit;
    if (in_log > 0 && held > 0) {
      add(Measure::state, in_log, held,
          shared || in_log <= (assumed::kMemoryTolerance * held) + (partitions * (1_MiB).real()));
    }
  }

  void compare_resident(const Gauges& worst) {
    const auto compare_sample = [&](Measure measure, Bytes ExecutorPeaks::* metric, Bytes in_replay, Bytes untouched) {
      const auto [sample, stage] = highest_sample(job.observed, metric);
      if (sample == 0_B || stage != index) return;
      add(measure, sample.real(), in_replay.real(),
          sample.real() <= (1 + measured::kUntrackedError) * (in_replay + untouched).real());
    };
    // The samples of several resource profiles cannot be told apart.
    if (job.workload.profiles.empty()) {
      compare_sample(Measure::resident, &ExecutorPeaks::jvm_resident,
                     worst.container.bytes() - worst.container.parts[Use::python],
                     job.observed.layout.heap - worst.container.parts[Use::heap]);
    }
    if (worst.python_workers > 0)
      compare_sample(Measure::python_resident, &ExecutorPeaks::python_resident, worst.python.bytes(), 0_B);
  }
};

}  // namespace

std::vector<AuditRow> audit_stage(const Calibrated& job, StageIndex index) { return StageAudit{job, index}.run(); }

std::optional<AuditRow> audit_job_time(const Calibrated& job) {
  const ObservedRun& run = *job.observed.run;
  const auto seconds = over_trials(job, [](const TrialResult& trial) { return trial.seconds; });
  if (run.outcome != eventlog::RunOutcome::succeeded || seconds.median <= 0 ||
      std::ranges::any_of(job.trials, &TrialResult::job_failed)) {
    return std::nullopt;
  }
  const auto& stages = job.observed.stages;
  const double took =
      eventlog::seconds_between(run.start.value_or(stages.front().start), run.end.value_or(run.last_seen));
  const bool agrees =
      took <= seconds.high * assumed::kJobTimeTolerance && took >= seconds.low / assumed::kJobTimeTolerance;
  return AuditRow{stages.back().log->id, Measure::job_seconds, took, seconds.median, agrees};
}

results::Audit audit(const Calibrated& job) {
  results::Audit audit;
  if (job.trials.empty()) return audit;
  for (StageIndex index = 0; index < job.workload.stages.size(); ++index) {
    std::ranges::move(audit_stage(job, index), std::back_inserter(audit.rows));
    const Stage& stage = job.workload.stages[index];
    for (const auto& [resource, value] : stage.residuals) audit.residuals.push_back({stage.id, resource, value});
  }
  if (const auto time = audit_job_time(job)) audit.rows.push_back(*time);
  for (const auto& [resource, value] : job.workload.evidence.residuals)
    audit.residuals.push_back({std::nullopt, resource, value});
  return audit;
}

}  // namespace spillway::inference
