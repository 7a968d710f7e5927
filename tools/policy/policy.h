#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/known_settings.h"
#include "tools/policy/baseline.h"
#include "tools/policy/formula.h"
#include "tools/results/shape_result.h"
#include "tools/scenario/expectations.h"

namespace spillway::policy {

/// A policy meets jobs of many versions, so no key is too new for it.
inline constexpr SparkVersion kAnyVersion{99, 0, 0};

struct ComputedSetting {
  const KnownSetting* setting;
  Formula formula;
};

/// A policy may mean a job by either of its names.
struct JobName {
  std::string own;
  std::string recurring;  ///< without dates and ids
};

struct Rule {
  std::optional<std::string> job;  ///< its whole name, of either kind
  std::optional<Formula> condition;
  std::optional<scenario::Json> cluster;  ///< in Policy::document
  results::Overrides conf;
  std::vector<ComputedSetting> set;  ///< in the file's order
  std::optional<scenario::Expectations> expect;
};

struct Waiver {
  std::string job;   ///< a pattern
  std::string rule;  ///< also covers the rules that it names a family of, as "baseline" does
  std::string reason;
};

/// A policy file. The empty policy changes nothing.
struct Policy {
  std::string name;         ///< its own, else the file's
  std::vector<Rule> rules;  ///< the first holds the file's own `conf` and `expect`
  std::vector<Waiver> waivers;
  Tolerance tolerance;
  std::vector<std::string> warnings;
  std::optional<scenario::Json> today;  ///< the cluster that jobs run on without the policy
  std::optional<scenario::JsonDocument> document;
};

/// Throws InputError with the file, line, key, value and fix. `name` is for a policy without one.
Policy read_policy(const scenario::JsonDocument& document, const std::string& name);

/// What a policy asks of one job.
struct Decision {
  results::Overrides conf;
  std::vector<const scenario::Expectations*> expect;  ///< point into the policy
  std::vector<scenario::Json> clusters;               ///< each lies over those before it
};

Shape on_todays_cluster(const Policy& policy, Shape shape);
/// A cluster with a node is another kind of machine, so nothing of the former node stays, nor its count.
Shape on_decided_cluster(const Decision& decision, Shape shape);

/// The facts of a job once a decision is applied to it.
using FactsUnder = std::function<Facts(const Decision& so_far)>;

/// Applies the rules in order, each to the settings that those before it left. Throws InputError for a formula that
/// gives no value that Spark would take.
Decision decide(const Policy& policy, const JobName& job, const FactsUnder& facts_under);

/// Lays `changes` over `conf`, under the current names of their keys.
void lay_over(results::Overrides& conf, const results::Overrides& changes);

/// Null if no waiver covers the rule for this job.
const Waiver* find_waiver(const Policy& policy, const JobName& job, std::string_view rule);

/// A team's own tuner. Only the command line can name one: reading a file never runs a program.
struct PolicyCommand {
  std::string line;  ///< for /bin/sh
  double timeout_seconds = 30;
};

/// Runs the command with the facts on its standard input, and reads the settings that it prints. Throws InputError if
/// it fails, prints anything else, or outlasts its time, which ends it and all that it started. Thread-safe.
results::Overrides ask(const PolicyCommand& command, const Facts& facts, std::vector<std::string>& warnings);

}  // namespace spillway::policy
