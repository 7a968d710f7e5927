#include "model/config/spark_conf.h"
#include "tools/eventlog/totals.h"
#include "tools/planning/check/expectations.h"
#include "tools/planning/commands.h"

namespace spillway::planning {

results::RunResult run(const input::Input& input, const SimulationOptions& options) {
  results::RunResult result{subject_of(input, options.scale), simulate(input.workload, input.shape, options)};
  for (const auto& [table, scale] : options.table_scales) result.table_scales[table] = scale.at(options.scale);
  result.dynamic_allocation = resolve_conf(input.shape).scheduling.dynamic.enabled;
  if (input.expect) result.violations = unmet_expectations(*input.expect, result.prediction);
  if (!input.log) return result;

  result.observed = eventlog::totals_of(input.log->run);
  result.audit = input.log->audit;
  if (!is_as_logged(input, options)) {
    SimulationOptions as_logged = options;
    as_logged.scale = 1;
    as_logged.table_scales.clear();
    as_logged.timeline = false;
    result.separate_replay = simulate(input.workload, input.log->shape, as_logged);
  }
  return result;
}

}  // namespace spillway::planning
