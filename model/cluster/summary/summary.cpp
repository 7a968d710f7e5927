#include "model/cluster/summary/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "model/cluster/constants.h"
#include "model/cluster/summary/cost.h"
#include "model/config/bytes.h"

namespace spillway {
namespace {

using Trials = std::vector<const TrialResult*>;

template <typename Measure>
auto ranged(const Trials& trials, Measure measure) {
  std::vector<std::decay_t<std::invoke_result_t<Measure, const TrialResult&>>> values;
  values.reserve(trials.size());
  for (const TrialResult* trial : trials) values.push_back(std::invoke(measure, *trial));
  std::ranges::sort(values);
  const std::size_t tail = values.size() / 20;
  return Ranged<typename decltype(values)::value_type>{values[values.size() / 2], values[tail],
                                                       values[values.size() - 1 - tail]};
}

/// A failed trial stops early, so its figures are not mixed with those of finished ones.
Trials like_most(std::span<const TrialResult> trials) {
  const bool failed = 2 * std::ranges::count_if(trials, &TrialResult::job_failed) > std::ssize(trials);
  Trials alike;
  for (const TrialResult& trial : trials) {
    if (trial.job_failed == failed) alike.push_back(&trial);
  }
  return alike;
}

std::array<std::pair<FailureKind, const Gauge*>, std::tuple_size_v<Pressures>> limits_of(const Gauges& worst) {
  return {{{FailureKind::heap_oom, &worst.heap},
           {FailureKind::container_killed, &worst.container},
           {FailureKind::python_oom, &worst.python_worker},
           {FailureKind::execution_oom, &worst.execution},
           {FailureKind::disk_full, &worst.disk},
           {FailureKind::driver_oom, &worst.driver},
           {FailureKind::driver_oom, &worst.driver_container},
           {FailureKind::result_too_large, &worst.result},
           {FailureKind::broadcast_too_large, &worst.broadcast}}};
}

double pressure_of(FailureKind kind, const Gauge& gauge, const Layout& layout) {
  if (!gauge.limit) return 0;
  Bytes used = gauge.bytes() + gauge.error;
  Bytes room = *gauge.limit;
  if (kind == FailureKind::heap_oom) {
    used -= gauge.parts[Use::execution] + gauge.parts[Use::storage];
    room -= gauge.parts[Use::execution] + gauge.parts[Use::storage];
  } else if (kind == FailureKind::container_killed) {
    used -= gauge.parts[Use::heap] + gauge.parts[Use::off_heap];
    room -= layout.heap + layout.off_heap;
  }
  return used.real() / std::max(room, 1_MiB).real();
}

std::optional<Incident> near_miss(const Gauges& worst) {
  std::optional<Incident> nearest;
  for (const auto& [kind, gauge] : limits_of(worst)) {
    if (gauge->near() && (!nearest || gauge->load() > nearest->reading.load())) nearest = Incident{kind, *gauge};
  }
  return nearest;
}

/// Of the commonest kind among the trials that failed, or if none did among those that lost a task.
std::optional<Incident> commonest_incident(std::span<const TrialResult> trials) {
  const bool any_failed = std::ranges::any_of(trials, &TrialResult::job_failed);
  std::array<std::vector<const Incident*>, kFailureNames.size()> by_kind;
  for (const TrialResult& trial : trials) {
    if (trial.incident && trial.job_failed == any_failed) {
      by_kind.at(static_cast<std::size_t>(trial.incident->kind)).push_back(&*trial.incident);
    }
  }
  auto& commonest = *std::ranges::max_element(by_kind, {}, [](const auto& incidents) { return incidents.size(); });
  if (commonest.empty()) return std::nullopt;
  std::ranges::stable_sort(commonest, {}, [](const Incident* incident) { return incident->reading.load(); });
  return *commonest[commonest.size() / 2];
}

void judge(std::span<const TrialResult> trials, const TrialResult& typical, Prediction& prediction) {
  prediction.verdict = prediction.spill.memory.median > 0_B ? Verdict::spills : Verdict::fits;
  const auto failed = std::ranges::count_if(trials, &TrialResult::job_failed);
  std::optional<Incident> incident = commonest_incident(trials);
  std::string qualifier;
  if (!incident) {
    incident = near_miss(typical.worst);
    qualifier = ", which is within the model's error of the limit";
  } else if (failed == 0) {
    qualifier = "; the job finishes only because tasks are tried again";
  }
  const int workers = typical.worst.python_workers;
  if (incident && incident->kind == FailureKind::container_killed && workers > 0 && workers < prediction.layout.slots) {
    qualifier.insert(0, fmt::format(", with Python workers in only {} of {} slots", workers, prediction.layout.slots));
  }
  if (incident) {
    prediction.verdict = typical.job_failed ? Verdict::fails : Verdict::at_risk;
    prediction.failure = {incident->kind, incident->reading.stage,
                          static_cast<double>(failed) / static_cast<double>(trials.size()),
                          describe(*incident) + qualifier};
  }
  const auto stuck = std::ranges::find_if(trials, [](const TrialResult& trial) { return !trial.stuck.empty(); });
  if (stuck != trials.end() && prediction.verdict != Verdict::fails) {
    prediction.verdict = Verdict::inconclusive;
    prediction.failure.reset();
    prediction.reason = fmt::format("the replay cannot reach an end: {}", stuck->stuck);
  }
}

/// Whether a task gets its next page turns on less than trials vary. So the ranges of the stage and of the job reach at
/// least a page for each task that spills; for an operator with no rival in its task, only as far as two real runs do.
void widen_by_pages(const JobPlan& plan, Prediction& prediction) {
  const auto widen = [](Ranged<Bytes>& range, Bytes by) {
    range.low = std::min(range.low, range.median - std::min(by, range.median));
    range.high = std::max(range.high, checked_sum(range.median, by));
  };
  const auto holds = [](const Operator& op) { return traits_of(op).blocks; };
  for (const auto metric : {&SpillPrediction::memory, &SpillPrediction::disk}) {
    Bytes of_job;
    for (StageIndex index = 0; index < prediction.stages.size(); ++index) {
      StagePrediction& stage = prediction.stages[index];
      const double spilled = stage.spill.memory.median.real();
      if (spilled == 0) continue;
      const bool rivals = std::ranges::count_if(plan.workload->stages[index].operators, holds) > 1;
      const double pages = plan.layout_of(index).page.real() * static_cast<double>(stage.spilling_tasks);
      const Bytes of_stage =
          share_of((stage.spill.*metric).median, std::min(pages / spilled, rivals ? 1 : measured::kRerunError));
      widen(stage.spill.*metric, of_stage);
      of_job = checked_sum(of_job, of_stage);
    }
    widen(prediction.spill.*metric, of_job);
  }
}

void summarize_stage(const Layout& layout, StageIndex index, const Trials& trials, const TrialResult& typical,
                     StagePrediction& summary) {
  const auto spill_of = [&](const TrialResult* trial) { return trial->stages[index].memory_spilled; };
  const Ranged<Bytes> spilled = ranged(trials, [&](const TrialResult& trial) { return spill_of(&trial); });
  // Sizes and cause come from one trial, which for a stage that spills is one with its median spill.
  const bool as_typical = spilled.median == 0_B || spilled.median == spill_of(&typical);
  const StageOutcome& outcome =
      (as_typical ? &typical : *std::ranges::find(trials, spilled.median, spill_of))->stages[index];
  const auto seconds_of = [&](const TrialResult& trial) {
    return trial.stages[index].end_seconds - trial.stages[index].start_seconds;
  };
  summary.tasks = outcome.tasks;
  summary.start_seconds = typical.stages[index].start_seconds;
  summary.seconds = ranged(trials, seconds_of).median;
  summary.spill = {spilled, ranged(trials, [&](const TrialResult& trial) { return trial.stages[index].disk_spilled; })};
  summary.task_bytes = outcome.task_bytes;
  summary.task_share = layout.task_max;
  summary.shuffle_bytes = outcome.shuffle_written;
  summary.verdict = spilled.median > 0_B ? Verdict::spills : Verdict::fits;
  if (spilled.median > 0_B) {
    summary.spilling_tasks = outcome.spilling_tasks;
    summary.cause = describe_spill(outcome, layout);
  }
}

Cost cost_of(const JobPlan& plan, const Trials& trials, double seconds) {
  constexpr double kHour = 3600;
  Cost cost{.unit_hours = driver_units(plan.layout(), plan.cluster) * seconds / kHour};
  for (std::size_t profile = 0; profile < plan.profiles.size(); ++profile) {
    const Layout& layout = plan.profiles[profile].layout;
    const auto median_hours = [&](double HeldTime::* part) {
      return ranged(trials, [&](const TrialResult& trial) { return trial.held[profile].*part; }).median / kHour;
    };
    const double hours = median_hours(&HeldTime::executor_seconds);
    cost.core_hours += hours * layout.cores;
    cost.gib_hours += hours * layout.granted.real() / (1_GiB).real();
    cost.unit_hours += hours * executor_units(layout);
    if (layout.executors_per_node > 0)
      cost.node_hours = cost.node_hours.value_or(0) + median_hours(&HeldTime::node_seconds);
  }
  if (!cost.node_hours && plan.cluster.nodes) cost.node_hours = *plan.cluster.nodes * seconds / kHour;
  return billed(cost, plan.cluster, seconds);
}

}  // namespace

Prediction without_trials(const JobPlan& plan) {
  Prediction prediction{.verdict = Verdict::inconclusive, .layout = plan.layout()};
  for (StageIndex index = 0; index < plan.programs.size(); ++index) {
    const Stage& stage = plan.workload->stages[index];
    prediction.stages.push_back({.id = stage.id.value_or(static_cast<int>(index)),
                                 .name = stage.name,
                                 .call_site = stage.call_site,
                                 .tables = stage.tables,
                                 .verdict = Verdict::inconclusive,
                                 .parents = plan.graph.parents(index)});
  }
  return prediction;
}

std::size_t typical_trial(std::span<const TrialResult> trials) {
  Trials alike = like_most(trials);
  std::ranges::stable_sort(alike, {}, [](const TrialResult* trial) {
    return std::tuple{trial->memory_spilled, trial->worst.heap.bytes(), trial->seconds};
  });
  return static_cast<std::size_t>(alike[alike.size() / 2] - trials.data());
}

void summarize(const JobPlan& plan, std::span<const TrialResult> trials, Prediction& prediction) {
  const Trials alike = like_most(trials);
  const TrialResult& typical = trials[typical_trial(trials)];
  prediction.trials = static_cast<int>(trials.size());
  prediction.spill = {ranged(alike, &TrialResult::memory_spilled), ranged(alike, &TrialResult::disk_spilled)};
  prediction.seconds = ranged(alike, &TrialResult::seconds);
  prediction.peaks = peaks_of(typical.worst, plan.layout());
  prediction.failed_tasks = typical.failed_tasks;
  prediction.lost_executors = typical.lost_executors;
  prediction.cost = cost_of(plan, alike, prediction.seconds.median);
  for (const TrialResult& trial : trials) {
    prediction.steps += trial.steps;
    std::ranges::transform(limits_of(trial.worst), prediction.pressures, prediction.pressures.begin(),
                           [&](const auto& limit, double worst) {
                             return std::max(worst, pressure_of(limit.first, *limit.second, plan.layout()));
                           });
  }
  judge(trials, typical, prediction);

  std::vector<double> end_seconds;
  double unmodelled_seconds = 0;
  for (StageIndex stage = 0; stage < plan.programs.size(); ++stage) {
    summarize_stage(plan.layout_of(stage), stage, alike, typical, prediction.stages[stage]);
    end_seconds.push_back(typical.stages[stage].end_seconds);
    prediction.task_seconds += typical.stages[stage].task_seconds;
    if (std::ranges::any_of(plan.workload->stages[stage].operators, is_any_of<Unmodelled>))
      unmodelled_seconds += typical.stages[stage].task_seconds;
  }
  if (prediction.task_seconds > 0) {
    prediction.coverage = 1 - (unmodelled_seconds / prediction.task_seconds);
    prediction.gc_share = typical.gc_seconds / prediction.task_seconds;
  }
  widen_by_pages(plan, prediction);
  prediction.critical_path = plan.graph.critical_path(end_seconds);
  if (prediction.failure && prediction.failure->stage) {
    prediction.stages[*prediction.failure->stage].verdict = prediction.verdict;
    prediction.stages[*prediction.failure->stage].cause = prediction.failure->message;
  }
  for (DatasetIndex cache = 0; cache < typical.caches.size(); ++cache) {
    const auto median = [&](auto member) {
      return ranged(alike, [&](const TrialResult& trial) { return trial.caches[cache].*member; }).median;
    };
    prediction.caches.push_back({plan.workload->caches[cache].name, median(&CachePrediction::size),
                                 median(&CachePrediction::resident_fraction), median(&CachePrediction::evicted),
                                 median(&CachePrediction::recomputed_seconds)});
  }
}

}  // namespace spillway
