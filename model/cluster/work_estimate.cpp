#include <algorithm>

#include "model/cluster/job_plan.h"
#include "model/operators/task/work_meter.h"

namespace spillway {
namespace {

/// To start an operator, and to play its phases.
constexpr double kStepsPerOperator = WorkMeter::kOperator + 4;
/// To write a run, and to take an array and a page again.
constexpr double kStepsPerForcedSpill = 3;

double estimated_partitions(const Shuffle& shuffle, const PartitioningConf& conf) {
  const std::int64_t by_settings = std::max(conf.shuffle_partitions, conf.initial_partitions.value_or(0));
  return static_cast<double>(shuffle.partitions.value_or(by_settings));
}

/// `tasks_of` has the estimates for the stages before this one.
double estimated_tasks(const JobPlan& plan, const Operator& read, const PartitioningConf& conf,
                       const std::vector<double>& tasks_of) {
  if (const auto* parts = std::get_if<PartitionRead>(&read.kind)) return static_cast<double>(parts->count);
  if (const auto* files = std::get_if<FileRead>(&read.kind)) {
    const double bytes = files->bytes.real() + (static_cast<double>(files->count) * conf.open_cost.real());
    return 1 + (scaled(bytes, files->volume.scaling, plan.scale) / std::max(conf.max_partition_bytes.real(), 1.0));
  }
  if (const auto* cache = std::get_if<CacheRead>(&read.kind)) {
    return tasks_of[plan.workload->caches[cache->cache].producer];
  }
  return estimated_partitions(plan.workload->shuffles[std::get<ShuffleRead>(read.kind).shuffle], conf);
}

/// For the pages that a stage's operators and its writer take, and the spills that settings force on them.
double paging_steps(const JobPlan& plan, const StageProgram& program) {
  const ConsumerConf& conf = program.conf->consumers;
  const std::vector<Flow>& flows = plan.flows[program.index];
  const double page = plan.layout_of(program.index).page.real();
  const auto pages = [&](const Flow& flow) { return std::min(flow.bytes() / page, flow.rows); };
  const auto sorting = [&](const Flow& flow) {
    const double run = conf.force_spill_size.real() <= page ? 1 : static_cast<double>(conf.force_spill_rows);
    return pages(flow) + (kStepsPerForcedSpill * flow.rows / std::max(run, 1.0));
  };

  double steps = program.operators.size() > flows.size() ? sorting(flows.back()) : 0;  // the hidden sort
  for (OperatorIndex op = 0; op < flows.size(); ++op) {
    const PlannedOperator& spec = program.operators[op];
    if (spec.traits.pages == Pages::none) continue;
    const Flow& held = flows[spec.traits.pages == Pages::input ? spec.leading_input : op];
    steps += spec.traits.pages == Pages::sorted_rows ? sorting(held) : pages(held);
  }
  if (program.shuffle) {
    const double partitions =
        estimated_partitions(plan.workload->shuffles[*program.shuffle], program.conf->partitioning);
    if (partitions > static_cast<double>(conf.bypass_merge_threshold)) steps += sorting(flows.back());
  }
  return steps;
}

}  // namespace

int default_trials(double work_of_one) {
  constexpr double kBudget = 9e6;
  constexpr double kHugeTrial = 3e8;
  return static_cast<int>(std::clamp(kBudget / (work_of_one + 1), work_of_one > kHugeTrial ? 3.0 : 9.0, 61.0)) | 1;
}

double estimated_work(const JobPlan& plan) {
  double steps = 0;
  for (const JobPlan::Profile& profile : plan.profiles) {
    const DynamicAllocationConf& dynamic = profile.scheduling.dynamic;
    const int granted = profile.layout.executors_granted;
    steps += static_cast<double>(WorkMeter::kExecutor *
                                 (dynamic.enabled ? std::min(dynamic.initial_executors, granted) : granted));
  }
  std::vector<double> tasks_of(plan.programs.size(), 1);
  for (const StageIndex stage : plan.graph.order()) {
    const StageProgram& program = plan.programs[stage];
    for (const Operator& op : program.stage->operators) {
      if (!op.inputs.empty()) continue;
      tasks_of[stage] = std::max(tasks_of[stage], estimated_tasks(plan, op, program.conf->partitioning, tasks_of));
    }
    const double own =
        paging_steps(plan, program) + (tasks_of[stage] * kStepsPerOperator * static_cast<double>(program.writer() + 1));
    // Each step looks through the executor's busy slots.
    const double busy = std::min<double>(plan.layout_of(stage).slots, tasks_of[stage]);
    steps += WorkMeter::kStage + (own * std::max(busy / WorkMeter::kScannedPerStep, 1.0));
  }
  return steps;
}

}  // namespace spillway
