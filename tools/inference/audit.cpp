#include "tools/inference/audit.h"

#include <algorithm>

#include "model/memory/measured.h"
#include "model/operators/state_store.h"
#include "tools/inference/constants.h"

namespace spillway::inference {
namespace {

using eventlog::ExecutorPeaks;
using eventlog::TaskMetrics;
using results::AuditRow;
using results::Measure;

/// Gathers the rows of one stage.
class StageAudit {
 public:
  StageAudit(const Observations& observations, const Calibrated& job, StageIndex index)
      : observations_{observations}, job_{job}, index_{index}, logged_{observations.stages[index].logged} {}

  std::vector<AuditRow> run() && {
    const auto tasks = replayed([](const StageOutcome& each) { return number(each.tasks); });
    const auto finished = replayed([](const StageOutcome& each) { return each.finished ? 1.0 : 0.0; });
    // Without tasks the replay, like the run, ended before this stage.
    if (tasks.low > 0) compare(Measure::tasks, number(std::ssize(logged_.tasks)), tasks, assumed::kTaskTolerance, 1);
    if (logged_.complete() && finished.low > 0) {
      compare_pool();
      // Stages that run side by side share their time in any proportion, so only a miss that the job feels counts.
      compare(Measure::seconds, eventlog::seconds_between(logged_.start, logged_.end),
              replayed([](const StageOutcome& each) { return each.end_seconds - each.start_seconds; }),
              assumed::kStageTimeTolerance, 0.05 * job_.trials.front().seconds);
      compare_heap();
    }
    if (logged_.complete()) compare_state();
    if (job_.unsampled) compare_resident(*job_.unsampled);
    return std::move(rows_);
  }

 private:
  template <typename Figure>
  [[nodiscard]] Ranged<double> replayed(Figure figure) const {
    return over_trials(job_.trials, [&](const TrialResult& trial) { return figure(trial.stages[index_]); });
  }

  void add(Measure measure, double observed, double in_replay, bool agrees) {
    rows_.push_back({logged_.stage->id, measure, observed, in_replay, agrees});
  }

  void compare(Measure measure, double observed, Ranged<double> range, double factor, double slack) {
    add(measure, observed, range.median,
        observed <= (range.high * factor) + slack && observed >= (range.low / factor) - slack);
  }

  void compare_pool() {
    const Layout& layout = observations_.layout;
    const auto peak = replayed([](const StageOutcome& each) { return each.peak_execution.real(); });
    const auto spill = replayed([](const StageOutcome& each) { return each.memory_spilled.real(); });
    // A task that wants more than its share gets the whole pool whenever it happens to be alone.
    Ranged<double> if_alone = peak;
    const double pool = layout.task_max.real() * layout.slots;
    if (spill.high > 0) if_alone.high = std::max(peak.high, std::min(pool, peak.high + spill.high));
    compare(Measure::peak_execution, logged_.largest(counted_by(&TaskMetrics::peak_execution)), if_alone,
            assumed::kMemoryTolerance, (layout.page + 1_MiB).real());
    // A task at the edge of its share spills all that it holds or nothing, so half of them may go either way.
    const double at_the_edge = std::min(peak.high, layout.task_max.real()) * logged_.spilling_tasks() / 2;
    compare(Measure::memory_spill, logged_.total(&TaskMetrics::memory_spilled), spill, assumed::kMemoryTolerance,
            std::max(at_the_edge, layout.page.real()));
  }

  /// A sampled heap includes garbage, so only a replay above it disagrees, and only if samples were frequent.
  void compare_heap() {
    const Gauge& heap = job_.trials.front().worst.heap;
    const double sampled = logged_.stage->peaks.heap.real();
    if (sampled == 0 || heap.stage != index_) return;
    const double live = (heap.bytes() - heap.parts[Use::collector]).real();
    add(Measure::heap, sampled, live,
        !polls_metrics(*observations_.run) || live <= assumed::kMemoryTolerance * sampled);
  }

  /// Spark's figure for all versions counts shared rows once or several times by chance, so that of the newest is taken
  /// where there is one. The replay holds older versions too, and disagrees only if it is lower.
  void compare_state() {
    const StageObservation& stage = observations_.stages[index_];
    const auto partitions = static_cast<double>(logged_.tasks.size());
    double observed = 0;
    for (const ObservedOperator& op : stage.operators) {
      const double newest = op.total(sparkplan::Metric::newest_state_memory);
      observed += newest > 0 ? newest : op.total(sparkplan::Metric::state_memory);
    }
    double held = 0;
    for (const Operator& op : job_.workload.stages[index_].operators) {
      const auto* store = std::get_if<StateStore>(&op.kind);
      if (store == nullptr) continue;
      const StateFootprint each = footprint_of_state(*store, stage.conf->state, partitions, 1, 1);
      held += (each.kept + (stage.conf->state.rocksdb ? each.working : 0)) * partitions;
    }
    // Under a shared limit, every RocksDB instance may report the whole of it.
    const bool shared = stage.conf->state.rocksdb && stage.conf->state.rocksdb_limit;
    if (observed > 0 && held > 0) {
      add(Measure::state, observed, held,
          shared || observed <= (assumed::kMemoryTolerance * held) + (partitions * (1_MiB).real()));
    }
  }

  void compare_resident(const Gauges& worst) {
    const auto compare_sample = [&](Measure measure, Bytes ExecutorPeaks::* metric, Bytes in_replay, Bytes untouched) {
      const Sample sample = highest_sample(observations_, metric);
      if (sample.bytes == 0_B || sample.stage != index_) return;
      add(measure, sample.bytes.real(), in_replay.real(),
          sample.bytes.real() <= (1 + measured::kUntrackedError) * (in_replay + untouched).real());
    };
    // The samples of several resource profiles cannot be told apart.
    if (job_.workload.profiles.empty()) {
      compare_sample(Measure::resident, &ExecutorPeaks::jvm_resident,
                     worst.container.bytes() - worst.container.parts[Use::python],
                     observations_.layout.heap - worst.container.parts[Use::heap]);
    }
    if (worst.python_workers > 0)
      compare_sample(Measure::python_resident, &ExecutorPeaks::python_resident, worst.python.bytes(), 0_B);
  }

  const Observations& observations_;
  const Calibrated& job_;
  StageIndex index_;
  const LoggedStage& logged_;
  std::vector<AuditRow> rows_;
};

}  // namespace

std::vector<AuditRow> audit_stage(const Observations& observations, const Calibrated& job, StageIndex index) {
  return StageAudit{observations, job, index}.run();
}

std::optional<AuditRow> audit_job_time(const Observations& observations, const Calibrated& job) {
  const eventlog::ObservedRun& run = *observations.run;
  const auto seconds = over_trials(job.trials, [](const TrialResult& trial) { return trial.seconds; });
  if (run.outcome != eventlog::RunOutcome::succeeded || seconds.median <= 0 ||
      std::ranges::any_of(job.trials, &TrialResult::job_failed)) {
    return std::nullopt;
  }
  const double observed = eventlog::seconds_between(run.start.value_or(observations.stages.front().logged.start),
                                                    run.end.value_or(run.last_seen));
  return AuditRow{
      observations.stages.back().logged.stage->id, Measure::job_seconds, observed, seconds.median,
      observed <= seconds.high * assumed::kJobTimeTolerance && observed >= seconds.low / assumed::kJobTimeTolerance};
}

results::Audit audit(const Observations& observations, const Calibrated& job) {
  results::Audit audit;
  if (job.trials.empty()) return audit;
  for (StageIndex index = 0; index < job.workload.stages.size(); ++index) {
    std::ranges::move(audit_stage(observations, job, index), std::back_inserter(audit.rows));
    const Stage& stage = job.workload.stages[index];
    for (const auto& [resource, value] : stage.residuals) audit.residuals.push_back({stage.id, resource, value});
  }
  if (const auto time = audit_job_time(observations, job)) audit.rows.push_back(*time);
  for (const auto& [resource, value] : job.workload.evidence.residuals)
    audit.residuals.push_back({std::nullopt, resource, value});
  return audit;
}

}  // namespace spillway::inference
