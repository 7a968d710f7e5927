#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/config/shape.h"
#include "tools/eventlog/observed_run.h"

namespace spillway::inference {

/// The shape that the run had. Its `conf` holds only settings that bear on the model, so it may be shown.
/// Nodes and allocation limits stay unknown: a log's Hadoop properties need not describe its cluster.
Shape observed_shape(const eventlog::ObservedRun& run);

/// The logged settings that observed_shape leaves out: tasks ran, yet Spark would refuse the value or would not start
/// with it. Spark reads many settings only when it needs them, and code can set one too late to take effect.
std::vector<std::string> settings_not_in_force(const eventlog::ObservedRun& run);

/// Why this log cannot support a verdict, and what to supply instead.
std::optional<std::string> why_inconclusive(const eventlog::ObservedRun& run);

/// In lower case and without surrounding blanks; empty if the log does not have it.
std::string logged_setting(const eventlog::ObservedRun& run, const std::string& key);
std::optional<SparkVersion> logged_version(const eventlog::ObservedRun& run);

/// Whether all tasks ran on one machine. The driver may be on another, or name the same one differently.
bool ran_on_one_host(const eventlog::ObservedRun& run);

}  // namespace spillway::inference
