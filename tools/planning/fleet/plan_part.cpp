#include "tools/planning/fleet/plan_part.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "model/config/input_error.h"

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional{in.get<T>()};
  }
};

template <>
struct nlohmann::adl_serializer<spillway::Bytes> {
  static void to_json(json& out, spillway::Bytes size) { out = size.count(); }
  static void from_json(const json& in, spillway::Bytes& size) { size = spillway::Bytes::checked(in.get<double>()); }
};

namespace spillway {
// NOLINTNEXTLINE(misc-use-internal-linkage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ranged<double>, median, low, high)
}  // namespace spillway

namespace spillway::results {

// NOLINTBEGIN(misc-use-internal-linkage)
NLOHMANN_JSON_SERIALIZE_ENUM(PlanStep, {{PlanStep::done, "done"},
                                        {PlanStep::size_alone, "size_alone"},
                                        {PlanStep::size_again, "size_again"},
                                        {PlanStep::price_sizes, "price_sizes"},
                                        {PlanStep::adopt_sizes, "adopt_sizes"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Spending, amount, node_hours, core_hours, gib_hours, unit_hours)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunFigures, verdict, seconds, spending, nodes, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FleetRun, input, start, has_time_of_day, seconds, rows, left_out, before, after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExecutorSize, cores, heap, overhead)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Placement, node_type, conf, size, executors, local, figures, margins, cause, result)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlannedJob, name, input, status, reason, to_log, runs, before, after, breaks_as_is,
                                   runs_per_month, growth_per_month, months_left, broken_rules, warnings, notes,
                                   savings, node_limits, to_size, grade, alone, size_costs, standard_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FleetPlan, next, jobs, sizes, skipped, rounds)
// NOLINTEND(misc-use-internal-linkage)

}  // namespace spillway::results

namespace spillway::planning {

std::string write_plan_part(const results::FleetPlan& plan) {
  return nlohmann::json(plan).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

results::FleetPlan read_plan_part(const std::string& path) {
  const auto damaged = [&] {
    return InputError{path, "", "cannot be read as a part of a plan", "give what `spillway plan --partial` printed"};
  };
  results::FleetPlan plan;
  try {
    nlohmann::json::parse(std::ifstream{path}).get_to(plan);
  } catch (const nlohmann::json::exception&) {
    throw damaged();
  }
  for (results::PlannedJob& job : plan.jobs) {
    for (results::FleetRun& run : job.runs) run.source = run.input;
    const bool priced = job.size_costs.empty() || job.size_costs.size() == plan.sizes.size();
    const bool sized = !job.alone || job.after.size.cores > 0;
    if (!priced || !sized || job.standard_size >= plan.sizes.size()) throw damaged();
  }
  if (std::ranges::any_of(plan.sizes, [](const auto& size) { return size.cores < 1; })) throw damaged();
  return plan;
}

}  // namespace spillway::planning
