#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/config/shape.h"
#include "model/workload/workload.h"
#include "tools/eventlog/observed_run.h"
#include "tools/eventlog/read_log.h"
#include "tools/input/changes.h"
#include "tools/results/audit.h"
#include "tools/scenario/scenario.h"

namespace spillway::input {

/// The run behind a workload that comes from event logs: the first, if there are several.
struct Logged {
  eventlog::ObservedRun run;  ///< holds the log's settings, secrets included: never print them
  Shape shape;                ///< the one that it had
  results::Audit audit;
};

/// One job and where it should run. Its shapes and stages hold only settings that bear on the model: none is a secret.
struct Input {
  std::string name;                          ///< the scenario's or the application's, else the file's
  std::string source;                        ///< the first path or address, as it may be shown
  Workload workload;                         ///< without stages, for a scenario that only describes a shape
  Shape shape;                               ///< with the changes
  Shape unchanged;                           ///< the input's own
  std::set<std::string> submitted_keys;      ///< the changes that the job is already submitted with
  std::vector<scenario::NamedShape> shapes;  ///< each with the changes
  std::optional<scenario::Expectations> expect;
  std::shared_ptr<const Logged> log;     ///< null for a scenario with stages of its own
  std::optional<std::string> error_log;  ///< what a container or the driver printed; it may hold secrets
  std::vector<std::string> warnings;
  std::vector<std::string> files;             ///< every file and folder that was read
  SettingsForm form = SettingsForm::unknown;  ///< in which settings came, and in which an answer gives them back
};

/// `sources` is one scenario, or one or more logs of the same job, or nothing, which gives Spark's defaults.
/// Each is a path, "-" for standard input, or a URL. `with_error_log` also takes text that holds a known error. Throws
/// InputError.
Input load_input(std::span<const std::string> sources, const Changes& changes = {},
                 const eventlog::ReadOptions& options = {}, bool with_error_log = false);

/// The same for the text of a scenario, which messages call `name`.
Input load_text(std::string_view text, const std::string& name, const Changes& changes = {});

/// The same job with further changes over those that it has.
Input with_changes(Input input, const Changes& changes);

/// Throws InputError for a scenario that has no workload, and for an error log, which only `diagnose` reads.
void require_workload(const Input& input);

/// A scenario file that predicts what the input does, with the changed settings as its `overrides`.
std::string as_scenario(const Input& input);
/// The same without any of its names, and with what its log measured in each stage.
std::string as_anonymous_scenario(const Input& input);

/// The bound plans, observations and estimates behind the workload of a log. Throws InputError without a log.
std::string explanation(const Input& input);

}  // namespace spillway::input
