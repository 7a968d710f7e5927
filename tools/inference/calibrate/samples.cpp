#include <fmt/format.h>

#include <algorithm>

#include "tools/inference/calibrate/calibrate.h"

// A sample can miss the peak, so samples only ever raise a size.
namespace spillway::inference {
namespace {

using eventlog::ExecutorPeaks;

/// As much as the heap could hold is taken as heap that garbage touched, and the rest as memory beside it.
void calibrate_jvm(Bytes sampled, const Gauge& container, const Layout& layout, Workload& workload) {
  const Bytes missing = sampled - (container.bytes() - container.parts[Use::python]);
  if (missing <= 0_B) return;
  const Bytes in_heap = std::min(missing, layout.heap - container.parts[Use::heap]);
  workload.evidence.residuals[Resource::resident_heap] = (container.parts[Use::heap] + in_heap).real();
  if (missing > in_heap) workload.evidence.residuals[Resource::executor_native] = (missing - in_heap).real();
  workload.assumptions.push_back(
      {"sampled_native_memory", std::nullopt,
       fmt::format(
           "An executor's JVM was seen with {} resident, so it is taken to hold {} more than modelled, on any shape.",
           to_string(sampled), to_string(missing))});
}

void calibrate_python(const Observations& observations, Bytes sampled, const Gauges& worst, Workload& workload) {
  const Bytes modelled = worst.python.bytes();
  if (worst.python_workers == 0 || sampled <= modelled) return;
  for (StageIndex index = 0; index < workload.stages.size(); ++index) {
    Stage& stage = workload.stages[index];
    const Bytes own = observations.stages[index].logged.stage->peaks.python_resident;
    const Bytes extra = ((own > 0_B ? own : sampled) - modelled) / worst.python_workers;
    if (extra > 0_B && std::ranges::any_of(stage.operators, is_any_of<Python>))
      stage.residuals[Resource::python_worker] = extra.real();
  }
  workload.assumptions.push_back(
      {"sampled_python_workers", std::nullopt,
       fmt::format("An executor's Python workers were seen with {} resident, so each is taken to hold up to {} beside "
                   "its batch.",
                   to_string(sampled), to_string((sampled - modelled) / worst.python_workers))});
}

}  // namespace

std::optional<Gauges> calibrate_resident_memory(const Observations& observations, Workload& workload) {
  const Bytes jvm = highest_sample(observations, &ExecutorPeaks::jvm_resident).bytes;
  const Bytes python = highest_sample(observations, &ExecutorPeaks::python_resident).bytes;
  if (jvm == 0_B && python == 0_B) return std::nullopt;
  const Gauges worst = replay_trials(workload, {observations.shape}, 1).front().worst;
  // The samples of several resource profiles cannot be told apart.
  if (workload.profiles.empty()) calibrate_jvm(jvm, worst.container, observations.layout, workload);
  calibrate_python(observations, python, worst, workload);
  return worst;
}

}  // namespace spillway::inference
