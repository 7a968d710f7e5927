#pragma once

#include <map>
#include <vector>

#include "model/config/effective_cluster.h"
#include "model/config/input_error.h"
#include "tools/input/input.h"
#include "tools/planning/parallel.h"
#include "tools/results/answers.h"

// What every search for settings needs. Work is counted in steps and never timed, so all machines give one answer.
namespace spillway::planning {

results::Subject subject_of(const input::Input& input, double scale = 1);

SimulationOptions with_trials(int trials, SimulationOptions options);

/// The overrides of `proposed` that the job is not yet submitted with: those that differ from today's shape, and those
/// of today's that the planner only supposed, with --conf or in a scenario. Java options and a master's address are
/// never among them, as a shape holds them only redacted.
results::Overrides settings_to_paste(const input::Input& input, const Shape& proposed);
/// A sentence for each of the changes that the job's own code would overrule.
std::vector<std::string> settings_set_in_code(const Workload& workload, const results::Overrides& changes);

/// Whether the question is about a log's own shape and data.
bool is_as_logged(const input::Input& input, const SimulationOptions& options);

std::string with_fix(const InputError& error);

/// Like simulate, but an InputError such as too much work becomes an inconclusive verdict with that reason, so that
/// one candidate cannot sink a search.
Prediction try_simulate(const Workload& workload, const Shape& shape, const SimulationOptions& options);

/// The predictions by scale, from `start` up to `largest` or the first that is unsafe, and whether the budget of steps
/// ended before they lay as close as `headroom` wants them.
using GrowthScan = std::pair<std::map<double, Prediction>, bool>;
GrowthScan scan_growth(const Workload& workload, const Shape& shape, const SimulationOptions& options,
                       const Prediction& start, double largest, double budget);

/// The steps of one trial, roughly, before any is taken; 0 where simulate would throw.
double estimated_work(const Workload& workload, const Shape& shape, double scale);
/// What a prediction took: its trials, and resolving the settings and summing up around them.
double work_of(const Prediction& prediction);
double work_of_one_trial(const Prediction& prediction);
/// Throws InputError where `steps` pass the limit of `options`. `less` is one way to need fewer.
void limit_work(double steps, const SimulationOptions& options, std::string_view less);

/// Throws InputError, blamed on `flag`, for a key that the model does not read. The flag also takes `keys`.
void require_known_setting(const std::string& flag, const std::string& key, const std::string& example,
                           std::vector<std::string_view> keys = {});

}  // namespace spillway::planning
