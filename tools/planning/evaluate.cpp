#include "tools/planning/evaluate.h"

#include <fmt/format.h>

#include "model/cluster/job_plan.h"
#include "model/config/effective_cluster.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "tools/scenario/json/json.h"

namespace spillway::planning {
namespace {

/// A size may be restated in another unit, or where Spark's default gave it.
bool changes_layout(std::string_view key, bool was_set, const Layout& before, const Layout& after, Manager manager) {
  const bool cores = before.cores != after.cores;
  const bool count = before.executors_requested != after.executors_requested;
  if (key == "spark.executor.memory") return before.heap != after.heap;
  if (key == "spark.driver.memory") return before.driver_heap != after.driver_heap;
  if (key == "spark.executor.memoryOverhead") return !was_set || before.overhead != after.overhead;
  if (key == "spark.executor.cores") return cores || (manager == Manager::standalone && count && !was_set);
  if (key == "spark.cores.max") return cores || count;
  if (key == "spark.master") return cores;
  if (key == "spark.dynamicAllocation.maxExecutors") return count;
  return key != "spark.executor.instances" || count || was_set;
}

/// The overrides of `proposed` that differ from the settings of `earlier`.
results::Overrides changes_from(const Shape& earlier, const Shape& proposed) {
  const Settings settings = effective_settings(earlier);
  const Manager manager = effective_cluster(proposed).manager;
  const Layout after = compute_layout(proposed);
  // The planner's flags may mend a shape that Spark would refuse.
  auto before = unless_refused([&] { return compute_layout(earlier); });
  if (before && effective_cluster(earlier).manager != manager) before.reset();
  results::Overrides changes;
  for (const auto& [key, value] : proposed.overrides) {
    const KnownSetting* known = find_setting(key);
    const bool redacted = known != nullptr && (known->type == ValueType::java_options ||
                                               (known->type == ValueType::master && manager != Manager::local));
    const bool was_set = settings.contains(key);
    if (redacted || (was_set ? value == settings.at(key) : !value)) continue;
    if (!value || !before || changes_layout(key, was_set, *before, after, manager)) changes[key] = value;
  }
  return changes;
}

}  // namespace

results::Subject subject_of(const input::Input& input, double scale) {
  return {input.name, effective_cluster(input.shape), input.shape.overrides, scale, input.form};
}

results::Overrides settings_to_paste(const input::Input& input, const Shape& proposed) {
  Shape as_submitted = input.shape;
  std::erase_if(as_submitted.overrides,
                [&](const auto& change) { return !input.submitted_keys.contains(change.first); });
  results::Overrides changes = changes_from(input.shape, proposed);
  changes.merge(changes_from(as_submitted, proposed));
  return changes;
}

std::vector<std::string> settings_set_in_code(const Workload& workload, const results::Overrides& changes) {
  std::vector<std::string> sentences;
  for (const auto& change : changes) {
    if (std::ranges::any_of(workload.stages, [&](const Stage& stage) { return stage.conf.contains(change.first); }))
      sentences.push_back("The job sets " + change.first + " in its code, which beats --conf: change it there.");
  }
  return sentences;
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
  return unless_refused([&] { return spillway::estimated_work(JobPlan{workload, shape, scale}); }).value_or(0);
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
