#include <algorithm>
#include <set>

#include "model/cluster/summary/summary.h"
#include "model/memory/measured.h"
#include "model/workload/residuals.h"
#include "tools/inference/calibrate/calibrate.h"

namespace spillway::inference {
namespace {

constexpr int kSurvivalTrials = 9;
constexpr int kDeathTrials = 3;

constexpr std::array<std::string_view, kFailureNames.size()> kFailureNouns{
    "an execution OOM",      "a heap OOM",  "a container kill", "a Python OOM", "a driver OOM", "too large a result",
    "too large a broadcast", "a full disk", "a refused shape"};

constexpr std::array kSurvivable{
    FailureKind::heap_oom,   FailureKind::container_killed, FailureKind::python_oom,         FailureKind::execution_oom,
    FailureKind::driver_oom, FailureKind::result_too_large, FailureKind::broadcast_too_large};

/// The reading that decides a kind of failure.
const Gauge& gauge_for(FailureKind kind, const Gauges& worst) {
  const Gauge& driver = worst.driver_container.load() > worst.driver.load() ? worst.driver_container : worst.driver;
  const std::array<const Gauge*, kFailureNames.size()> gauges{&worst.execution,     &worst.heap, &worst.container,
                                                              &worst.python_worker, &driver,     &worst.result,
                                                              &worst.broadcast,     &worst.disk, &worst.heap};
  return *gauges.at(static_cast<std::size_t>(kind));
}

bool in_bytes(Resource resource) { return traits_of(resource).unit == ResourceTraits::Unit::bytes; }

Workload with_residual(Workload workload, StageIndex index, Resource resource, Estimate value) {
  add_residual(residuals_for(workload, index, resource), resource, value);
  // A stream or a loop runs the same stage again and again.
  const Stage& stage = workload.stages[index];
  for (Stage& other : resource == Resource::untracked_heap && value.high < 1 ? workload.stages : std::span<Stage>{}) {
    if (&other != &stage && other.name == stage.name && other.call_site == stage.call_site)
      add_residual(other.residuals, resource, value);
  }
  return workload;
}

/// Adds the residual, and an assumption that gives what `happened` as its reason.
void keep_residual(Workload& workload, const Death& failure, std::string_view happened, Resource resource,
                   Estimate value, std::string code) {
  workload = with_residual(std::move(workload), *failure.stage, resource, value);
  workload.assumptions.push_back({std::move(code), failure.stage,
                                  fmt::format("The run {} {}, so the replay takes {} as {}.", happened,
                                              kFailureNouns.at(static_cast<std::size_t>(failure.kind)),
                                              traits_of(resource).words, residual_in_words(resource, value))});
}

/// One trial at the upper bounds settles the matter if it stays twice the model's error from every limit. A container's
/// reading hardly varies between trials, and is always close to its limit under the default overhead.
bool margins_are_wide(const TrialResult& trial, Bytes pool) {
  return !trial.incident && std::ranges::none_of(kSurvivable, [&](FailureKind kind) {
    Gauge gauge = gauge_for(kind, trial.worst);
    if (kind == FailureKind::execution_oom) gauge.error = gauge.bytes();  // a table doubles
    if (kind != FailureKind::container_killed) gauge.error = gauge.error * 2;
    // In another order of tasks the pool may be full at that moment.
    if (kind == FailureKind::heap_oom) gauge.error += pool - gauge.parts[Use::execution] - gauge.parts[Use::storage];
    return gauge.near();
  });
}

/// What the run refutes: a failure at the upper bounds, or a near miss in the middle.
std::optional<Incident> refuted_incident(const Survived& survived, const Conditions& real, const Workload& workload) {
  const auto refuted = [&](FailureKind kind, const Gauge& gauge) {
    return gauge.stage && survived(kind, *gauge.stage);
  };
  for (const TrialResult& trial : real.replay(at_upper_bounds(workload), kSurvivalTrials)) {
    if (trial.incident && refuted(trial.incident->kind, trial.incident->reading)) return trial.incident;
  }
  for (const TrialResult& trial : real.replay(workload, kSurvivalTrials)) {
    for (const FailureKind kind : kSurvivable) {
      const Gauge& gauge = gauge_for(kind, trial.worst);
      if (gauge.near() && refuted(kind, gauge)) return Incident{kind, gauge};
    }
  }
  return std::nullopt;
}

/// The part of a reading that the model only estimates. What a log has sampled is no estimate.
Resource overestimated_in(const Incident& incident, const Workload& workload) {
  const bool sampled = workload.evidence.residuals.contains(Resource::resident_heap);
  if (incident.kind == FailureKind::container_killed)
    return sampled ? Resource::container_limit : Resource::executor_native;
  if (incident.kind == FailureKind::python_oom) return Resource::python_worker;
  if (incident.kind == FailureKind::heap_oom && incident.what.empty()) return Resource::untracked_heap;
  const bool on_driver_heap = incident.kind == FailureKind::driver_oom && incident.reading.parts[Use::python] == 0_B;
  return on_driver_heap ? Resource::driver_heap : Resource::held_rows;
}

/// Ranges are cut from above first. Returns false if no residual keeps the replay within the limit.
bool bound_from_above(const Incident& incident, const Conditions& real, Workload& workload) {
  constexpr double kDeepestCut = 0.999;
  const StageIndex stage = *incident.reading.stage;
  const auto within_limit = [&](Resource resource, Estimate value) {
    const auto same = [&](FailureKind kind, StageIndex at) { return kind == incident.kind && at == stage; };
    return !refuted_incident(same, real, with_residual(workload, stage, resource, value));
  };
  // A heap that the run only just fitted says nothing of a smaller one, and a large residual is the sign of a misread
  // job.
  const auto keep = [&](Resource resource, Estimate value, bool large) {
    keep_residual(workload, {incident.kind, stage}, "got through where the model came close to", resource, value,
                  "bounded_by_survival");
    if ((!large && incident.kind != FailureKind::heap_oom) || workload.stages[stage].unexplained) return;
    const Bytes largest = real.replay(workload).front().stages[stage].task_bytes.back();
    workload.stages[stage].unexplained = {fmt::format("it finished where the model came close to {}",
                                                      kFailureNouns.at(static_cast<std::size_t>(incident.kind))),
                                          memory_per_task(compute_layout(real.shape), largest)};
  };
  const auto passes_up_to = [&](double quantile) { return within_limit(Resource::bounded_sizes, {0, quantile}); };
  if (passes_up_to(0)) {
    keep(Resource::bounded_sizes, {0, edge_between(1, 0, 7, passes_up_to)}, false);
    return true;
  }
  const Resource resource = overestimated_in(incident, workload);
  const auto less_by = [&](double share) {
    const double bytes = share * incident.reading.bytes().real();
    return !in_bytes(resource) ? 1 - share : resource == Resource::container_limit ? bytes : -bytes;
  };
  const auto passes_less = [&](double share) { return within_limit(resource, less_by(share)); };
  workload = with_residual(std::move(workload), stage, Resource::bounded_sizes, 0);
  if (!passes_less(kDeepestCut)) return false;
  const double share = edge_between(0, kDeepestCut, 10, passes_less);
  keep(resource, less_by(share), share > assumed::kLargeResidual);
  return true;
}

/// What may have been larger than modelled, the likeliest first.
std::vector<Resource> underestimated_in(FailureKind kind, StageIndex index, const Stage& stage, const Gauge& reading) {
  const bool runs_python = std::ranges::any_of(stage.operators, is_any_of<Python>);
  if (kind == FailureKind::container_killed)
    return runs_python ? std::vector{Resource::python_worker, Resource::task_native}
                       : std::vector{Resource::task_native};
  if (kind == FailureKind::python_oom) return {Resource::python_worker};
  if (kind == FailureKind::driver_oom) return {Resource::driver_heap};
  if (kind != FailureKind::heap_oom) return {Resource::held_rows};
  // The data that the model follows, unless that takes little of the heap. Then it is code that the model cannot see.
  Bytes data;
  for (const Use use : {Use::collected_values, Use::row_buffers, Use::rdd_objects, Use::large_arrays, Use::stream_state,
                        Use::io_buffers}) {
    data += reading.parts[use];
  }
  if (reading.stage != index || !reading.limit || data <= *reading.limit / 4) return {Resource::task_heap};
  return {Resource::untracked_heap, Resource::task_heap};
}

/// The reading at which the workload dies so, if it does in every trial.
std::optional<Gauge> reading_at(const Death& death, const Conditions& real, const Workload& workload) {
  std::optional<Gauge> reading;
  for (const TrialResult& trial : real.replay(workload, kDeathTrials)) {
    if (!trial.incident || trial.incident->kind != death.kind || (death.fatal && !trial.job_failed)) return {};
    // The driver's residual has no stage of its own.
    if (trial.incident->reading.stage != death.stage && death.kind != FailureKind::driver_oom) return {};
    reading = trial.incident->reading;
  }
  return reading;
}

/// The range of a residual with which the workload dies. Absent if none does.
std::optional<Estimate> deadly_range(const Death& death, const Conditions& real, const Workload& workload,
                                     Resource resource) {
  constexpr double kMostTimes = 1 << 20;
  const auto reading_with = [&](double value) {
    return reading_at(death, real, with_residual(workload, *death.stage, resource, value));
  };
  const double smallest = in_bytes(resource) ? (1_MiB).real() : 1;
  double enough = smallest;
  while (!reading_with(enough)) {
    if (enough >= kMostTimes * smallest) return std::nullopt;
    enough *= 2;
  }
  const double least = edge_between(enough / 2, enough, 5, [&](double at) { return reading_with(at).has_value(); });
  if (!death.fatal) return times(assumed::kAboutTheLimit, least);
  if (!in_bytes(resource)) return Estimate{least, least * assumed::kExcessAtDeath};
  // The excess applies to all that no pool tracks, of which the added bytes may be a small part.
  const int sharers = death.kind == FailureKind::python_oom ? 1 : compute_layout(real.shape).slots;
  const double untracked = reading_with(least).value_or(Gauge{}).error.real() / measured::kUntrackedError / sharers;
  return Estimate{least, least + ((assumed::kExcessAtDeath - 1) * std::max(least, untracked))};
}

}  // namespace

void bound_by_survival(const Survived& survived, const Conditions& real, Workload& workload) {
  const TrialResult first = real.replay(at_upper_bounds(workload)).front();
  if (margins_are_wide(first, compute_layout(real.shape).unified)) return;
  // A replay ends at its first failure, so they are met one by one.
  std::set<std::pair<FailureKind, StageIndex>> bounded;
  const Survived not_yet_bounded = [&](FailureKind kind, StageIndex stage) {
    return survived(kind, stage) && !bounded.contains({kind, stage});
  };
  while (const std::optional<Incident> incident = refuted_incident(not_yet_bounded, real, workload)) {
    Workload tried = workload;
    if (!bound_from_above(*incident, real, tried)) return;
    workload = std::move(tried);
    bounded.emplace(incident->kind, *incident->reading.stage);
  }
}

bool bound_by_death(Death death, const Conditions& real, Workload& workload) {
  if (death.kind == FailureKind::cannot_start) return compute_layout(real.shape).cannot_start.has_value();
  const Gauge reading = gauge_for(death.kind, real.replay(workload).front().worst);
  if (!death.stage) death.stage = reading.stage;
  if (!death.stage) return false;
  const StageIndex stage = *death.stage;
  const auto keep = [&](Resource resource, Estimate value) {
    keep_residual(workload, death, death.fatal ? "died of" : "lost tasks to", resource, value, "bounded_by_failure");
  };
  const auto dies_at = [&](double quantile) {
    return reading_at(death, real, with_residual(workload, stage, Resource::bounded_sizes, quantile)).has_value();
  };
  if (dies_at(0)) return true;
  if (dies_at(1)) {
    if (death.fatal) keep(Resource::bounded_sizes, {edge_between(0, 1, 7, dies_at), 1});
    return true;
  }
  const Workload upper_half = with_residual(workload, stage, Resource::bounded_sizes, {0.5, 1});
  for (const Resource resource : underestimated_in(death.kind, stage, workload.stages[stage], reading)) {
    const std::optional<Estimate> range = deadly_range(death, real, upper_half, resource);
    if (!range) continue;
    workload = upper_half;
    keep(resource, *range);
    return true;
  }
  return false;
}

}  // namespace spillway::inference
