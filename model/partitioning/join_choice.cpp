#include "model/partitioning/join_choice.h"

#include <fmt/format.h>

#include "model/config/spark_conf.h"
#include "model/partitioning/adaptive_rules.h"

namespace spillway {
namespace {

/// What the planner compares with the threshold, if `op` is a join that can switch.
std::optional<Bytes> planner_estimate(const Operator& op) {
  if (const auto* join = std::get_if<SortMergeJoin>(&op.kind); join != nullptr && join->switches) {
    const Side streamed = join->switches->side == Side::left ? Side::right : Side::left;
    if (may_split(join->type, streamed)) return join->switches->estimate;
  }
  // A merge join needs keys to compare, which a cross join lacks.
  const auto* join = std::get_if<BroadcastJoin>(&op.kind);
  return join != nullptr && join->type != JoinType::cross ? join->estimate : std::nullopt;
}

struct JoinDecision {
  JoinSwitch change = JoinSwitch::to_merge;
  std::string reason;
};

/// One join, to be held against the thresholds.
struct JoinCase {
  const Workload& workload;
  const Flows& flows;
  double scale;
  StageIndex stage;
  const Operator& op;
  Bytes estimate;
  Bytes threshold;
  Bytes runtime_threshold;  ///< negative when adaptive execution broadcasts nothing

  [[nodiscard]] std::optional<JoinDecision> decide(const SortMergeJoin& join) const {
    if (estimate <= threshold) {
      return JoinDecision{JoinSwitch::to_broadcast,
                          fmt::format("a merge join becomes a broadcast join: one side is estimated at {}, within "
                                      "spark.sql.autoBroadcastJoinThreshold of {}",
                                      to_string(estimate), to_string(threshold))};
    }
    const std::vector<Operator>& operators = workload.stages[stage].operators;
    const OperatorIndex side = beneath_sort(operators, op.inputs[join.switches->side == Side::left ? 0 : 1]);
    const auto* read = std::get_if<ShuffleRead>(&operators[side].kind);
    if (read == nullptr || runtime_threshold < 0_B) return std::nullopt;
    const Bytes size = Bytes::checked(shuffle_flow(workload.shuffles[read->shuffle], flows, scale).bytes());
    if (size > runtime_threshold) return std::nullopt;
    return JoinDecision{JoinSwitch::to_broadcast_at_runtime,
                        fmt::format("adaptive execution makes a merge join a broadcast join: one side holds {}, "
                                    "within its threshold of {}",
                                    to_string(size), to_string(runtime_threshold))};
  }

  [[nodiscard]] std::optional<JoinDecision> decide(const BroadcastJoin& join) const {
    const bool small_at_runtime =
        broadcast_flow(workload.broadcasts[join.broadcast], flows, scale).bytes() <= runtime_threshold.real();
    if (join.adaptive ? small_at_runtime : estimate <= threshold) return std::nullopt;
    if (join.adaptive) {
      return JoinDecision{JoinSwitch::to_merge,
                          "adaptive execution no longer makes a merge join a broadcast join; its keys are taken to "
                          "have no skew"};
    }
    const std::string cause =
        threshold < 0_B
            ? "spark.sql.autoBroadcastJoinThreshold is off"
            : fmt::format("its small side is estimated at {}, above spark.sql.autoBroadcastJoinThreshold of {}",
                          to_string(estimate), to_string(threshold));
    if (small_at_runtime) {
      return JoinDecision{
          JoinSwitch::to_merge_and_back,
          "both sides of a broadcast join are shuffled before adaptive execution broadcasts one: " + cause};
    }
    if (join.type == JoinType::inner && flows[stage][op.inputs.front()].bytes() <= runtime_threshold.real()) {
      return JoinDecision{
          JoinSwitch::to_merge_and_other,
          "both sides of a broadcast join are shuffled, and adaptive execution broadcasts the other: " + cause};
    }
    return JoinDecision{JoinSwitch::to_merge,
                        "a broadcast join becomes a merge join, whose keys are taken to have no skew: " + cause};
  }
};

}  // namespace

std::optional<Workload> choose_joins(const Workload& workload, const Shape& shape, double scale) {
  // Flows and settings are worked out only once a join needs them.
  Flows flows;
  std::map<Settings, PartitioningConf> confs;
  JoinSwitches switches;
  std::optional<Workload> noted;
  for (StageIndex stage = 0; stage < workload.stages.size(); ++stage) {
    const Settings& settings = workload.stages[stage].conf;
    for (OperatorIndex index = 0; index < workload.stages[stage].operators.size(); ++index) {
      const Operator& op = workload.stages[stage].operators[index];
      const std::optional<Bytes> estimate = planner_estimate(op);
      if (!estimate) continue;
      if (flows.empty()) flows = nominal_flows(workload, scale);
      if (!confs.contains(settings)) confs.emplace(settings, resolve_conf(shape, settings).partitioning);
      const PartitioningConf& conf = confs.at(settings);
      const Bytes at_runtime = conf.adaptive ? conf.runtime_broadcast_threshold() : Bytes{-1};
      const JoinCase join{
          workload, flows, scale, stage, op, scaled_estimate(*estimate, scale), conf.broadcast_threshold, at_runtime};
      const auto* merge = std::get_if<SortMergeJoin>(&op.kind);
      const auto decision = merge != nullptr ? join.decide(*merge) : join.decide(std::get<BroadcastJoin>(op.kind));
      if (!decision) continue;
      switches[stage][index] = decision->change;
      if (!noted) noted = workload;
      noted->assumptions.push_back({"join_switched", stage, decision->reason});
    }
  }
  if (!noted) return std::nullopt;
  return rewrite_joins(std::move(*noted), switches, flows, scale);
}

}  // namespace spillway
