#include <algorithm>
#include <array>

#include "model/cluster/summary/summary.h"
#include "model/memory/measured.h"
#include "tools/inference/calibrate/calibrate.h"

namespace spillway::inference {
namespace {

/// An RDD that the job made has the call site of its own transformation. One that Spark made has that of an action.
bool takes_function(std::string_view call_site) {
  constexpr auto kStems =
      std::to_array<std::string_view>({"map", "flatMap", "filter ", "zipPartitions ", "keyBy ", "foreach", "groupBy "});
  return std::ranges::any_of(kStems, [&](std::string_view stem) { return call_site.starts_with(stem); });
}

bool runs_own_jvm_code(const ObservedStage& stage) {
  const std::vector<ObservedRdd>& rdds = stage.log->rdds;
  const bool in_plan = std::ranges::any_of(stage.operators, [](const ObservedOperator& op) {
    const auto* state = op.runs<sparkplan::Stateful>();
    return op.runs<sparkplan::UserFunction>() || (op.node != nullptr && op.node->calls_udf) ||
           (state != nullptr && state->keeps == sparkplan::Stateful::Keeps::objects);
  });
  if (in_plan) return true;
  // PySpark's own RDDs carry rows to and from its workers.
  const auto is_pyspark = [](const ObservedRdd& rdd) {
    return rdd.name == "PythonRDD" || rdd.name == "PairwiseRDD" || rdd.call_site.find("SerDeUtil") != std::string::npos;
  };
  return std::ranges::none_of(rdds, is_pyspark) &&
         (takes_function(stage.log->name) || std::ranges::any_of(rdds, takes_function, &ObservedRdd::call_site));
}

}  // namespace

void calibrate_user_objects(Calibrated& job) {
  const Observations& observed = job.observed;
  const auto& replay =
      *std::ranges::max_element(job.trials, {}, [](const auto& trial) { return trial.worst.heap.bytes(); });
  const Gauge& heap = replay.worst.heap;
  for (StageIndex index = 0; index < observed.stages.size(); ++index) {
    const ObservedStage& logged = observed.stages[index];
    if (!logged.complete() || !runs_own_jvm_code(logged)) continue;
    const double together = tasks_at_once(observed.layout, std::ssize(logged.tasks));
    const bool busy =
        logged.total(&TaskMetrics::gc_time) > assumed::kBusyCollector * logged.total(&TaskMetrics::run_time);
    double most = (busy ? assumed::kFreeHeapUsedIfBusy : assumed::kFreeHeapUsedIfIdle) *
                  (heap.limit.value_or(0_B) - heap.bytes()).real() / together;
    // A sample has garbage too, and counts only where samples were close enough together to have met the objects.
    constexpr double kThreeHeartbeats = 30000;
    const bool long_tasks = logged.total(&TaskMetrics::run_time) >= kThreeHeartbeats * number(logged.successes);
    if (const Bytes sampled = logged.log->peaks.heap; sampled > 0_B && (polls_metrics(*observed.run) || long_tasks)) {
      if (!busy) most = std::min(most, (sampled - measured::kExecutorHeap).real() / together);
    } else if (const double cpu = most_over(logged.tasks, &TaskMetrics::cpu_seconds); cpu > 0) {
      // A task holds what it read, as objects, and what its code had the time to make.
      most = std::min(most, (assumed::kObjectBytesPerByteRead * replay.stages[index].task_bytes.back().real()) +
                                (assumed::kObjectBytesPerCpuSecond * cpu));
    }
    if (most > 0) job.workload.stages[index].residuals[Resource::user_objects] = to_digits(most, 3);
  }
}

}  // namespace spillway::inference
