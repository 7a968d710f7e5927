#pragma once

#include "tools/results/check_result.h"
#include "tools/results/fleet_plan.h"
#include "tools/results/verification.h"

// Parts of an answer as JSON, on their way between the machines that share the work. A version reads only its own.
namespace spillway::planning {

// A part of a check is written as the JSON of a whole one.
std::string write_part(const results::FleetPlan& part);
std::string write_part(const results::Verification& part);

// Each joins one or more files, and throws InputError for one that is no such part or does not go with the first.
results::CheckResult read_check_parts(std::span<const std::string> paths);
results::FleetPlan read_plan_parts(std::span<const std::string> paths);
results::Verification read_verification_parts(std::span<const std::string> paths);

}  // namespace spillway::planning
