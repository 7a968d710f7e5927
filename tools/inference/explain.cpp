#include <fmt/ranges.h>

#include <array>

#include "tools/inference/infer.h"
#include "tools/inference/observed_shape.h"
#include "tools/inference/solve/estimates.h"

namespace spillway::inference {

std::string ObservedOperator::name() const {
  constexpr auto kRoles = std::to_array<std::string_view>(
      {"read", "read shuffle", "read cache", "fill cache", "", "cogroup", "combine", "Python", "output"});
  if (as<SourceInput>() && !as<SourceInput>()->table.empty()) return "read " + as<SourceInput>()->table;
  return as<PlanOperator>() ? node->name : std::string{kRoles.at(role.index())};
}

std::string explain(const ObservedRun& run) {
  constexpr auto kSources = std::to_array<std::string_view>({"by its types", "measured", "solved", "assumed"});
  if (const auto why = why_inconclusive(run)) return *why + "\n";
  const Observations observed = attribute(run, observed_shape(run));
  const Estimates estimates = solve({&observed, 1});
  const auto range = [](const Estimate& value) {
    return value.known() ? fmt::format("{:.6g}", value.low) : fmt::format("{:.4g} to {:.4g}", value.low, value.high);
  };
  std::string plans;
  std::string seen;
  std::string solved;
  for (const auto& plan : observed.plans) plans += to_string(*plan) + "\n";
  auto size = observed.row_sizes.begin();
  for (const Site site : observed.sites) {
    const ObservedStage& stage = observed.stages[site.stage];
    const ObservedOperator& op = observed.at(site);
    const OperatorEstimates& own = estimates.at(site);
    if (site.op == 0) seen += fmt::format("stage {}, {} tasks\n", stage.log->id, stage.tasks.size());
    seen += fmt::format("  {} {}({}): {:.0f} rows\n", site.op, op.name(), fmt::join(op.inputs, ", "), op.rows.total);
    for (; op.as<StageOutput>() && size != observed.row_sizes.end() && size->site.stage == site.stage; ++size)
      seen += fmt::format("  by {}, a row of {} has {} bytes\n", size->metric, size->site.op, range(size->bytes));

    if (site.op == 0) solved += fmt::format("stage {}\n", stage.log->id);
    solved += fmt::format("  {} {}: {} bytes a row, {}", site.op, op.name(), range(own.row_bytes),
                          kSources.at(static_cast<std::size_t>(own.source)));
    if (own.grouping.keys) solved += fmt::format("; {} keys", range(*own.grouping.keys));
    if (own.spill_compression)
      solved += fmt::format("; spill files at {} of their size", range(*own.spill_compression));
    solved += '\n';
  }
  return fmt::format("Bound plans\n{}Observations\n{}\nEstimates\n{}", plans, seen, solved);
}

}  // namespace spillway::inference
