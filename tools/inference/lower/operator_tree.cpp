#include <algorithm>

#include "model/workload/flow.h"
#include "tools/inference/lower/lowering.h"

namespace spillway::inference {

Stream OperatorTree::read(OperatorKind kind, double rows, const Estimate& width) {
  operators_->push_back({std::move(kind)});
  return {operators_->size() - 1, rows, width, rows, width};
}

Stream OperatorTree::add(OperatorKind kind, std::vector<Stream> inputs) {
  Operator op{std::move(kind)};
  for (Stream& input : inputs) {
    input = settled(input);
    op.inputs.push_back(input.op);
  }
  Stream out = std::ranges::max(inputs, {}, &Stream::rows);
  const RowRule rule = traits_of(op).rows;
  const Flow given = combined_inputs(op, rule, out.op, [&](OperatorIndex input) {
    const Stream& stream = *std::ranges::find(inputs, input, &Stream::op);
    return Flow{stream.rows, stream.width.middle()};
  });
  out.op = operators_->size();
  out.rows = out.op_rows = given.rows;
  // The model adds up the widths of several inputs, so such an operator is always told its own.
  if (inputs.size() > 1 || is_any_of<BroadcastJoin>(op) || rule == RowRule::groups) out.op_width = 0;
  operators_->push_back(std::move(op));
  return out;
}

Stream OperatorTree::settled(Stream stream) {
  const bool other_rows = stream.rows != stream.op_rows;
  const bool other_width = stream.width != stream.op_width;
  if (!other_rows && !other_width) return stream;
  const Operator& last = (*this)[stream];
  const OperatorTraits traits = traits_of(last);
  // The output of these is also what they read, store or count.
  const bool counts_own_rows = traits.rows == RowRule::groups || traits.rows_per_task;
  if (last.inputs.empty() || is_any_of<CacheStore>(last) || (counts_own_rows && other_rows)) {
    operators_->push_back({Project{}, {stream.op}});
    stream.op = operators_->size() - 1;
  }
  if (other_rows) (*this)[stream].rows = stream.rows;
  if (other_width) (*this)[stream].row_bytes = stream.width;
  return {stream.op, stream.rows, stream.width, stream.rows, stream.width};
}

}  // namespace spillway::inference
