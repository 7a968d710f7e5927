#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/cluster/constants.h"
#include "model/cluster/summary/summary.h"

// What a prediction cannot claim, given what the replay of its log left unexplained.

namespace spillway {
namespace {

/// How `given` falls short of what the stage had in the log, as a clause; empty if it does not.
std::string shortfall(const MemoryPerTask& given, const MemoryPerTask& logged, const Layout& layout,
                      double data_scale) {
  const auto less = [](std::string_view what, Bytes now, Bytes then) {
    return fmt::format("a task has {} {} where the log's had {}", to_string(now), what, to_string(then));
  };
  if (given.pool < logged.pool) return less("of the pool", given.pool, logged.pool);
  if (given.heap < logged.heap) return less("of heap beside the pool", given.heap, logged.heap);
  if (layout.container_enforced && given.overhead < logged.overhead)
    return less("of overhead", given.overhead, logged.overhead);
  if (data_scale > 1) return "there is more data than in the log";
  if (given.input.real() <= measured::kSameTask * logged.input.real()) return {};
  return fmt::format("its largest task reads {} where the log's read {}", to_string(given.input),
                     to_string(logged.input));
}

void withhold_if_unexplained(const JobPlan& plan, double data_scale, const TrialResult& typical,
                             Prediction& prediction) {
  if (!is_safe(prediction.verdict)) return;
  for (StageIndex index = 0; index < prediction.stages.size(); ++index) {
    const Stage& stage = plan.workload->stages[index];
    const auto found = std::ranges::find_if(stage.operators, is_any_of<Unmodelled>);
    const auto* unknown = found != stage.operators.end() ? &std::get<Unmodelled>(found->kind) : nullptr;
    if (unknown == nullptr && !stage.unexplained) continue;
    StagePrediction& predicted = prediction.stages[index];
    const Layout& layout = plan.layout_of(index);
    const MemoryPerTask given = memory_per_task(layout, predicted.task_bytes.back());
    const Unexplained unexplained = stage.unexplained.value_or(Unexplained{});
    const bool matters = !unexplained.miss.empty() ||
                         given.input.real() > measured::kNoticeableInput * (given.pool + given.heap).real() ||
                         typical.stages[index].task_seconds > measured::kNoticeableTime * prediction.task_seconds;
    const std::string less = unexplained.finished_with
                                 ? shortfall(given, *unexplained.finished_with, layout, data_scale)
                                 : "no run shows it to finish";
    if (!matters || less.empty()) continue;

    predicted.verdict = Verdict::inconclusive;
    predicted.cause = !unexplained.miss.empty() ? unexplained.miss
                                                : fmt::format("the memory of {} is not modelled",
                                                              unknown != nullptr ? unknown->name : "an operator");
    if (prediction.unexplained_stage) continue;
    prediction.unexplained_stage = index;
    prediction.verdict = Verdict::inconclusive;
    prediction.reason = fmt::format(
        "Stage {} ({}) is not explained: {}, and {}. Supply the log of a run with this shape and data, or describe the "
        "stage's memory in a scenario with operators that are modelled.",
        predicted.id, predicted.name, predicted.cause, less);
  }
}

void allow_for_user_objects(const JobPlan& plan, Prediction& prediction) {
  const Peak& heap = prediction.peaks.heap;
  if (!is_safe(prediction.verdict) || !heap.bytes || !heap.limit) return;
  for (StageIndex index = 0; index < prediction.stages.size(); ++index) {
    StagePrediction& stage = prediction.stages[index];
    const double most = residual_of(plan.workload->stages[index].residuals, Resource::user_objects).high;
    const double together = tasks_at_once(plan.layout_of(index), stage.tasks);
    const Bytes free = Bytes::checked(std::max((*heap.limit - *heap.bytes).real(), 0.0) / together);
    if (most <= free.real()) continue;
    prediction.verdict = stage.verdict = Verdict::at_risk;
    stage.cause = fmt::format("the heap leaves each task {} for the job's own objects, and its code may hold up to {}",
                              to_string(free), to_string(Bytes::checked(most)));
    prediction.failure = {FailureKind::heap_oom, index, 0, stage.cause};
    return;
  }
}

}  // namespace

MemoryPerTask memory_per_task(const Layout& layout, Bytes largest_task) {
  return {layout.task_max, (layout.usable_heap - layout.unified) / layout.slots,
          std::max(layout.granted - layout.heap - layout.off_heap, 0_B) / layout.slots, largest_task};
}

double tasks_at_once(const Layout& layout, std::int64_t tasks) {
  const double each = std::ceil(static_cast<double>(tasks) / std::max(layout.executors_granted, 1));
  return std::clamp<double>(each, 1, std::max(layout.slots, 1));
}

void allow_for_unknowns(const JobPlan& plan, double data_scale, const TrialResult& typical, Prediction& prediction) {
  withhold_if_unexplained(plan, data_scale, typical, prediction);
  allow_for_user_objects(plan, prediction);
  for (const StageIndex index : prediction.critical_path) {
    const TaskTime time = plan.workload->stages[index].time.value_or(TaskTime{});
    prediction.seconds.high +=
        prediction.stages[index].seconds * (slowdown_if_not_queued(time, plan.cluster, plan.layout_of(index)) - 1);
  }
  const Estimate missed = residual_of(plan.workload->evidence.residuals, Resource::job_time);
  prediction.seconds.low *= std::min(missed.low, 1.0);
  prediction.seconds.high *= std::max(missed.high, 1.0);
}

}  // namespace spillway
