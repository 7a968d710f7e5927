#include "model/operators/task/running_operator.h"

#include <algorithm>

#include "model/operators/constants.h"

namespace spillway {

double Setup::gaps_per_large_array() const {
  return task.executor().layout().collector == Collector::g1 ? measured::kGapsPerLargeArray.at(quantiles().compression)
                                                             : 0;
}

SpillFormat Setup::spill_format(double payload, double header, const RecordOrder& order) const {
  const double raw = payload + header;
  if (!conf().spill_compress) return task.spill_format(raw, raw);
  if (const auto& known = work.program().operators[op]->spill_compression) {
    return task.spill_format(raw, raw * known->at(quantiles().compression));
  }
  // The rows compress about as they do in a shuffle. Lengths repeat and cost nothing.
  const double quantile = quantiles().compression;
  const double ratio = work.program().facts[op].compression;
  const double saved = order.key_share * std::max(1 - ratio, 0.0) * measured::kSharedKeySaving.at(1 - quantile);
  const double row = payload * ratio * (1 - saved);
  return task.spill_format(raw, std::min(raw, std::max(row + order.prefix_bytes.at(quantile), row / 2)));
}

Running start_operator(const Setup& setup) {
  const auto start_kind = [&](const auto& kind) -> Running {
    if constexpr (requires { start(kind, setup); }) return start(kind, setup);
    return nullptr;
  };
  const StageProgram& program = setup.work.program();
  if (setup.op == program.writer()) return std::visit(start_kind, program.stage->write);
  return std::visit(start_kind, program.operators[setup.op]->kind);
}

}  // namespace spillway
