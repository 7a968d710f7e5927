#pragma once

#include "tools/planning/fleet/plan.h"
#include "tools/policy/policy.h"
#include "tools/results/check_result.h"

namespace spillway::planning {

struct CheckOptions {
  policy::Policy policy;
  std::optional<policy::PolicyCommand> command;  ///< its settings lie over those of `policy`
  std::optional<policy::Policy> against;
  std::optional<policy::Baseline> baseline;
  input::Changes changes;  ///< beat the settings of both policies
};

/// The shape on which a job is judged. Throws InputError where the policy cannot say what its settings are.
Shape shape_under_policy(const input::Input& job, const CheckOptions& options, const SimulationOptions& simulation);

/// The name without dates and ids, as `plan` has it. Unlike there the runs of a shell share one, so a baseline holds
/// them.
std::string job_of_run(const std::string& name);

/// Judges each source, in parallel, with one job in memory for each thread. One that cannot be read stops no other.
std::vector<results::CheckedRun> check_fleet(const std::vector<std::string>& sources, const CheckOptions& options,
                                             const PlanOptions& fleet);

}  // namespace spillway::planning
