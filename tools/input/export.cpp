#include <set>

#include "model/config/effective_cluster.h"
#include "model/config/input_error.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"
#include "model/config/spelling.h"
#include "tools/eventlog/text.h"
#include "tools/inference/infer.h"
#include "tools/input/input.h"

namespace spillway::input {
namespace {

/// The keys for which the workload has values of its own, which `conf` would not beat.
std::set<std::string_view> keys_of_workload(const Workload& workload) {
  std::set<std::string_view> keys;
  const auto add = [&](const Settings& settings) {
    for (const auto& [key, value] : settings) keys.insert(current_key(key));
  };
  for (const auto& stage : workload.stages) add(stage.conf);
  for (const auto& [name, settings] : workload.profiles) add(settings);
  if (workload.evidence.planned_with) add(*workload.evidence.planned_with);
  return keys;
}

/// The same shape with its changes in `conf`. A change stays an override too where that makes a difference.
Shape folded(Shape shape, const Workload& workload) {
  if (shape.overrides.empty() || !ignored_overrides(shape).empty()) return shape;
  const auto contested = keys_of_workload(workload);
  shape.conf = effective_settings(shape);
  std::erase_if(shape.overrides, [&](const auto& change) { return !contested.contains(current_key(change.first)); });
  return shape;
}

}  // namespace

std::string as_scenario(const Input& input) {
  return scenario::write_scenario(input.workload, folded(input.shape, input.workload), input.name);
}

std::string explanation(const Input& input) {
  if (!input.log)
    throw InputError{input.source, "--explain", "needs an event log", "supply one, or leave out --explain"};
  std::string text;
  const std::string steps = inference::explain(input.log->run);
  for (const std::string_view line : eventlog::split(steps, '\n')) text += printable(line) + '\n';
  return text;
}

}  // namespace spillway::input
