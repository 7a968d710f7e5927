#include <algorithm>

#include "tools/inference/calibrate/calibrate.h"
#include "tools/inference/observed_shape.h"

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

void calibrate_python(const Observations& observed, Bytes sampled, const Gauges& worst, Workload& workload) {
  const Bytes modelled = worst.python.bytes();
  if (worst.python_workers == 0 || sampled <= modelled) return;
  for (StageIndex index = 0; index < workload.stages.size(); ++index) {
    Stage& stage = workload.stages[index];
    const Bytes own = observed.stages[index].log->peaks.python_resident;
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

std::pair<Bytes, StageIndex> highest_sample(const Observations& observed, Bytes ExecutorPeaks::* metric) {
  std::pair highest{0_B, observed.stages.size() - 1};
  for (StageIndex stage = 0; stage < observed.stages.size(); ++stage) {
    if (const Bytes seen = observed.stages[stage].log->peaks.*metric; seen > highest.first) highest = {seen, stage};
  }
  for (const eventlog::ObservedExecutor& executor : observed.run->executors) {
    if (executor.id != "driver") highest.first = std::max(highest.first, executor.peaks.*metric);
  }
  return highest;
}

bool polls_metrics(const ObservedRun& run) {
  const std::string interval = logged_setting(run, "spark.executor.metrics.pollingInterval");
  return !interval.empty() && !interval.starts_with("0");
}

void calibrate_resident_memory(Calibrated& job) {
  const Bytes jvm = highest_sample(job.observed, &ExecutorPeaks::jvm_resident).first;
  const Bytes python = highest_sample(job.observed, &ExecutorPeaks::python_resident).first;
  if (jvm == 0_B && python == 0_B) return;
  const Gauges& worst = job.unsampled.emplace(Conditions{job.observed.shape}.replay(job.workload).front().worst);
  // The samples of several resource profiles cannot be told apart.
  if (job.workload.profiles.empty()) calibrate_jvm(jvm, worst.container, job.observed.layout, job.workload);
  calibrate_python(job.observed, python, worst, job.workload);
}

}  // namespace spillway::inference
