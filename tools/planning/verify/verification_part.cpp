#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "model/config/input_error.h"
#include "tools/planning/verify/verify.h"

namespace spillway::results {

// NOLINTBEGIN(misc-use-internal-linkage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Compared, predicted, low, high, observed, last, stage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VerifiedRun, job, input, from, scale, repeat, verdict, has_figures,
                                   predicted_failure, predicted_cause, ending, last_ending, failures, failed_stage,
                                   memory, disk, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeftOutRun, job, input, kind, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rollout, name, status, reason, runs, priced, promised_seconds, promised_cost,
                                   realised_seconds, realised_cost, growth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verification, inputs, plan, starts, runs, left_out, rollouts)
// NOLINTEND(misc-use-internal-linkage)

}  // namespace spillway::results

namespace spillway::planning {

std::string write_verification_part(const results::Verification& part) {
  return nlohmann::json(part).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

results::Verification join_verification_parts(std::span<const std::string> paths) {
  results::Verification whole;
  for (const std::string& path : paths) {
    results::Verification part;
    try {
      nlohmann::json::parse(std::ifstream{path}).get_to(part);
    } catch (const nlohmann::json::exception&) {
      throw InputError{path, "", "is no part of a verification", "give what `spillway verify --partial` printed"};
    }
    if (whole.plan.empty()) whole.plan = part.plan;
    for (const std::string& input : part.inputs) {
      if (std::ranges::count(whole.inputs, input) == 0) whole.inputs.push_back(input);
    }
    std::ranges::move(part.starts, std::back_inserter(whole.starts));
    std::ranges::move(part.runs, std::back_inserter(whole.runs));
    std::ranges::move(part.left_out, std::back_inserter(whole.left_out));
    // Every part lists all the plan's jobs, and one has the job's runs.
    whole.rollouts.resize(std::max(whole.rollouts.size(), part.rollouts.size()));
    for (std::size_t job = 0; job < part.rollouts.size(); ++job) {
      const results::Rollout& rollout = part.rollouts[job];
      if (whole.rollouts[job].name.empty() || rollout.status != results::RolloutStatus::no_runs ||
          !rollout.runs.empty())
        whole.rollouts[job] = rollout;
    }
  }
  std::ranges::stable_sort(whole.runs, {}, &results::VerifiedRun::job);
  std::ranges::stable_sort(whole.left_out, {}, &results::LeftOutRun::job);
  return whole;
}

}  // namespace spillway::planning
