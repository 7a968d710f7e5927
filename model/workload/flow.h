#pragma once

#include <optional>
#include <vector>

#include "model/workload/workload.h"

// The one rule for what an operator gives. It serves a whole stage, a mean task and each single task alike.

namespace spillway {

/// What comes out of one operator.
struct Flow {
  double rows = 0;
  double row_bytes = 0;
  [[nodiscard]] double bytes() const { return rows * row_bytes; }
};

/// What an operator would give if it dropped no row. `flow_of` gives the Flow out of each input, and `leading` is the
/// input that has the most rows over the whole stage.
template <typename FlowOf>
Flow combined_inputs(const Operator& op, RowRule rule, OperatorIndex leading, const FlowOf& flow_of) {
  const Flow led = flow_of(leading);
  if (op.inputs.size() == 1) return led;
  Flow all;
  double product = 1;
  double bytes = 0;
  for (const OperatorIndex input : op.inputs) {
    const Flow flow = flow_of(input);
    all = {all.rows + flow.rows, all.row_bytes + flow.row_bytes};
    product *= flow.rows;
    bytes += flow.bytes();
  }
  if (rule == RowRule::all_inputs) return {all.rows, all.rows > 0 ? bytes / all.rows : led.row_bytes};
  return {rule == RowRule::product ? product : led.rows, all.row_bytes};
}

/// What the output depends on, beside the operator and its inputs.
struct OutputTerms {
  std::optional<double> rows;      ///< where the workload's `rows`, or an aggregation's keys, decide them
  double tasks = 1;                ///< that share the input
  double broadcast_row_bytes = 0;  ///< of the table that it joins
  double quantile = 0.5;           ///< of its width, between the bounds
};

/// What an operator gives for its combined inputs `in`.
Flow output_of(const Operator& op, const OperatorTraits& traits, Flow in, const OutputTerms& terms);

/// Null unless the operator is an aggregation.
const Grouping* grouping_of(const Operator& op);
Grouping* grouping_of(OperatorKind& kind);
double key_bytes_of(const Operator& aggregate);
double value_bytes_of(const ObjectAggregate& aggregate, double input_row_bytes);
/// What the groups of an object aggregation keep of `in`, in row format.
double collected_bytes(const ObjectAggregate& aggregate, const Flow& in);

/// By stage and operator.
using Flows = std::vector<std::vector<Flow>>;

/// The flow out of every operator, with each estimate at its middle. It ignores the shape, so a partial aggregation or
/// a limit counts as if it ran in one task unless its rows are given. Throws InputError for a cycle.
Flows nominal_flows(const Workload& workload, double scale = 1);

/// Of an operator with inputs, from its stage's `flows`: the input with the most rows, and all its inputs combined.
OperatorIndex leading_input(const Operator& op, const std::vector<Flow>& flows);
Flow nominal_input(const Operator& op, const std::vector<Flow>& flows);

/// What a shuffle holds, from `flows` or from its own volume.
Flow shuffle_flow(const Shuffle& shuffle, const Flows& flows, double scale = 1);
Flow broadcast_flow(const Broadcast& broadcast, const Flows& flows, double scale = 1);

/// The shuffle that is read at the foot of an operator's first inputs; null when that is another kind of read.
const ShuffleRead* shuffle_beneath(const Stage& stage, const Operator& op);

struct KeyCount {
  Estimate count;
  Scaling scaling = Scaling::fixed;
};
/// An aggregation's own key count, else that of the shuffle beneath it, else that of the one its stage writes.
std::optional<KeyCount> key_count(const Workload& workload, const Stage& stage, const Operator& aggregate);

}  // namespace spillway
