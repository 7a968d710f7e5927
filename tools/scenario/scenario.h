#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/shape.h"
#include "model/workload/workload.h"
#include "tools/scenario/expectations.h"

namespace spillway::scenario {

/// An entry of `shapes`, merged over its scenario.
struct NamedShape {
  std::string name;
  Shape shape;                         ///< its own `conf` is in `overrides`, so it beats what a stage sets in code
  std::optional<Workload> workload;    ///< only when it changes stages; else the scenario's applies
  std::optional<Expectations> expect;  ///< its own; the scenario's is about the scenario's own shape
};

/// A scenario file. It may have no workload.
struct Scenario {
  std::optional<std::string> name;
  Shape shape;
  std::optional<Workload> workload;  ///< valid and canonical
  std::vector<NamedShape> shapes;    ///< in the file's order
  std::optional<Expectations> expect;
  std::vector<std::string> warnings;
};

/// Gives the workload and the shape of the runs of one job, from the paths of their logs as a scenario has them.
using ReadLogs = std::function<std::pair<Workload, Shape>(const std::vector<std::string>& paths)>;

/// `source` names the text in messages. Over event logs, the scenario's `cluster` lies over theirs and its `conf`
/// becomes overrides. Throws InputError with the file, line, key, value and fix.
Scenario parse_scenario(std::string_view text, const std::string& source, const ReadLogs& read_logs = {});

/// A scenario file that reads back as exactly `canonical(workload)` and `shape`.
std::string write_scenario(const Workload& workload, const Shape& shape,
                           const std::optional<std::string>& name = std::nullopt);

}  // namespace spillway::scenario
