#include <algorithm>
#include <array>

#include "model/cluster/summary/beyond_the_log.h"
#include "model/memory/measured.h"
#include "tools/inference/calibrate/calibrate.h"
#include "tools/inference/constants.h"
#include "tools/inference/solve/size_fit.h"

namespace spillway::inference {
namespace {

using eventlog::TaskMetrics;

/// An RDD that the job made has the call site of its own transformation. One that Spark made has that of an action.
bool takes_function(std::string_view call_site) {
  constexpr auto kStems =
      std::to_array<std::string_view>({"map", "flatMap", "filter ", "zipPartitions ", "keyBy ", "foreach", "groupBy "});
  return std::ranges::any_of(kStems, [&](std::string_view stem) { return call_site.starts_with(stem); });
}

bool runs_own_jvm_code(const StageObservation& stage) {
  const std::vector<eventlog::ObservedRdd>& rdds = stage.logged.stage->rdds;
  const bool in_plan = std::ranges::any_of(stage.operators, [](const ObservedOperator& op) {
    const auto* state = op.runs<sparkplan::Stateful>();
    return op.runs<sparkplan::UserFunction>() != nullptr || (op.node != nullptr && op.node->calls_udf) ||
           (state != nullptr && state->keeps == sparkplan::Stateful::Keeps::objects);
  });
  if (in_plan) return true;
  // PySpark's own RDDs carry rows to and from its workers.
  const auto is_pyspark = [](const eventlog::ObservedRdd& rdd) {
    return rdd.name == "PythonRDD" || rdd.name == "PairwiseRDD" || rdd.call_site.find("SerDeUtil") != std::string::npos;
  };
  return std::ranges::none_of(rdds, is_pyspark) &&
         (takes_function(stage.logged.stage->name) ||
          std::ranges::any_of(rdds, takes_function, &eventlog::ObservedRdd::call_site));
}

/// The heap in use, garbage and all, where samples were close enough together to have met the tasks' objects.
std::optional<Bytes> sampled_heap(const Observations& observations, const LoggedStage& logged) {
  constexpr double kThreeHeartbeats = 30000;
  const double mean_millis = logged.total(&TaskMetrics::run_time) / static_cast<double>(logged.successes);
  const Bytes heap = logged.stage->peaks.heap;
  return heap > 0_B && (polls_metrics(*observations.run) || mean_millis >= kThreeHeartbeats) ? std::optional{heap}
                                                                                             : std::nullopt;
}

}  // namespace

void calibrate_user_objects(const Observations& observations, const TrialResult& replay, Workload& workload) {
  const Gauge& heap = replay.worst.heap;
  for (StageIndex index = 0; index < workload.stages.size(); ++index) {
    const LoggedStage& logged = observations.stages[index].logged;
    if (!logged.complete() || logged.successes == 0 || !runs_own_jvm_code(observations.stages[index])) continue;
    const double together = tasks_at_once(observations.layout, std::ssize(logged.tasks));
    const bool busy =
        logged.total(&TaskMetrics::gc_time) > assumed::kBusyCollector * logged.total(&TaskMetrics::run_time);
    double most = (busy ? assumed::kFreeHeapUsedIfBusy : assumed::kFreeHeapUsedIfIdle) *
                  (heap.limit.value_or(0_B) - heap.bytes()).real() / together;
    if (const auto sampled = sampled_heap(observations, logged)) {
      if (!busy) most = std::min(most, (*sampled - measured::kExecutorHeap).real() / together);
    } else if (const double cpu = logged.largest([](const auto& task) { return task.metrics->cpu_seconds; }); cpu > 0) {
      // A task holds what it read, as objects, and what its code had the time to make.
      most = std::min(most, (assumed::kObjectBytesPerByteRead * replay.stages[index].task_bytes.back().real()) +
                                (assumed::kObjectBytesPerCpuSecond * cpu));
    }
    if (most > 0) workload.stages[index].residuals[Resource::user_objects] = to_digits(most, 3);
  }
}

}  // namespace spillway::inference
