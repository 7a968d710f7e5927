#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/shape.h"
#include "model/workload/workload.h"
#include "tools/scenario/expectations.h"
#include "tools/scenario/json/json.h"

namespace spillway::scenario {

/// An entry of `shapes`, merged over its scenario.
struct NamedShape {
  std::string name;
  Shape shape;                         ///< its own `conf` is in `overrides`, so it beats what a stage sets in code
  std::optional<Workload> workload;    ///< only when it changes stages; else the scenario's applies
  std::optional<Expectations> expect;  ///< its own; the scenario's is about the scenario's own shape
};

/// A scenario file. It has a workload, or event logs, or neither.
struct Scenario {
  std::optional<std::string> name;
  Shape shape;
  std::optional<Workload> workload;  ///< valid and canonical
  /// Runs of one job, resolved against the file's folder. The caller infers their workload and calls `lay_over_log`.
  std::vector<std::filesystem::path> event_logs;
  std::vector<NamedShape> shapes;  ///< in the file's order
  std::optional<Expectations> expect;
  std::vector<std::string> warnings;
  std::optional<JsonDocument> document;  ///< kept for `lay_over_log`
};

/// `source` names the text in messages, and event logs are found from `base_dir`. Throws InputError with the file,
/// line, key, value and fix.
Scenario parse_scenario(std::string_view text, const std::string& source, const std::filesystem::path& base_dir = {});

/// Completes a scenario that names event logs with what was inferred from them. Its `cluster` lies over the log's,
/// its `conf` becomes overrides, and its named shapes are merged again, with their changes to stages.
Scenario lay_over_log(const Scenario& scenario, Workload inferred, const Shape& logged);

/// The same job in the one order that scenario files give:
/// - a stage's operators in post-order, left before right;
/// - datasets as the stages produce them, and one without a producer where it is first read, or not at all;
/// - no volume or map count on a dataset whose producer decides them.
/// Random draws are named by position, so a log predicts what its imported scenario does only in this order.
Workload canonical(Workload workload);

/// A scenario file that reads back as exactly `canonical(workload)` and `shape`.
std::string write_scenario(const Workload& workload, const Shape& shape,
                           const std::optional<std::string>& name = std::nullopt);

}  // namespace spillway::scenario
