#include "tools/planning/evaluate.h"

#include <fmt/format.h>

#include "model/cluster/work_estimate.h"
#include "model/config/known_settings.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "tools/scenario/json/json.h"

namespace spillway::planning {

Shape with_overrides(Shape shape, const results::Overrides& changes) {
  for (const auto& change : changes) {
    std::erase_if(shape.overrides,
                  [&](const auto& old) { return current_key(old.first) == current_key(change.first); });
    shape.overrides.insert(change);
  }
  return shape;
}

SimulationOptions with_trials(int trials, SimulationOptions options) {
  options.trials = trials;
  return options;
}

bool is_as_logged(const input::Input& input, const SimulationOptions& options) {
  return input.log && input.shape == input.log->shape && options.scale == 1 && options.table_scales.empty();
}

std::string with_fix(const InputError& error) { return error.what() + (error.fix().empty() ? "" : "; " + error.fix()); }

Prediction try_simulate(const Workload& workload, const Shape& shape, const SimulationOptions& options) {
  try {
    return simulate(workload, shape, options);
  } catch (const InputError& error) {
    return {.seed = options.seed, .verdict = Verdict::inconclusive, .reason = with_fix(error)};
  }
}

double estimated_work(const Workload& workload, const Shape& shape, double scale) {
  try {
    return spillway::estimated_work(JobPlan{workload, shape, scale});
  } catch (const InputError&) {
    return 0;
  }
}

double work_of(const Prediction& prediction) {
  constexpr double kAroundTrials = 1e4;
  return kAroundTrials + prediction.steps;
}

double work_of_one_trial(const Prediction& prediction) {
  return std::max(prediction.steps / std::max(prediction.trials, 1), 1.0);
}

void limit_work(double steps, const SimulationOptions& options, std::string_view less) {
  if (steps <= options.max_work) return;
  throw InputError{"", "",
                   fmt::format("about {:.2g} steps are too much work; the limit is {:.2g}", steps, options.max_work),
                   fmt::format("{}, use fewer --trials, or raise --max-work", less)};
}

void require_known_setting(const std::string& flag, const std::string& key, const std::string& example,
                           std::vector<std::string_view> keys) {
  if (find_setting(key) != nullptr) return;
  for (const KnownSetting& setting : known_settings()) keys.push_back(setting.key);
  throw InputError{flag, printable(key), "is no setting that the model reads",
                   scenario::suggestion(key, keys, example)};
}

}  // namespace spillway::planning
