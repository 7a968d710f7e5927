#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/known_settings.h"
#include "tools/policy/formula.h"
#include "tools/results/check_result.h"
#include "tools/scenario/expectations.h"

namespace spillway::policy {

/// The accepted figures of each job, by its name.
using Baseline = std::map<std::string, results::Figures, std::less<>>;

/// The share by which a figure may grow beyond its baseline.
struct Tolerance {
  double spill = 0.1;
  double seconds = 0.1;
  double cost = 0.1;

  static Tolerance all(double share) { return {share, share, share}; }
};

/// One tolerance: a fraction up to 1, or any percentage.
double read_growth(scenario::Json json);

/// Throws InputError with the file, line, key, value and fix.
Baseline read_baseline(const scenario::JsonDocument& document);

/// The jobs are in the order of their names.
std::string write_baseline(const Baseline& baseline);

/// The name of a job, from that of one of its runs.
using JobOf = std::string (*)(const std::string& run);

/// Release 0.2 kept an entry for each run's name. Their job gets the worst of them, unless it has an entry itself.
Baseline with_job_names(Baseline baseline, JobOf job_of);

/// Each job of `runs` gets the worst of each figure over its whole runs that have a verdict. Other jobs keep
/// their entries, and so does one to which the policy could not be applied.
void update_baseline(Baseline& baseline, std::span<const results::CheckedRun> runs, JobOf job_of);

/// How `now` is worse than `accepted`.
std::vector<results::Violation> regressions(const results::Figures& accepted, const results::Figures& now,
                                            const Tolerance& tolerance);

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

/// The shape on the policy's cluster of today, and then on those of the decision. One of those with a node is another
/// kind of machine, so nothing of the former node stays, nor its count.
Shape with_clusters(const Policy& policy, const Decision& decision, Shape shape);

/// The facts of a job once a decision is applied to it.
using FactsUnder = std::function<Facts(const Decision& so_far)>;

/// Applies the rules in order, each to the settings that those before it left. Throws InputError for a formula that
/// gives no value that Spark would take.
Decision decide(const Policy& policy, const JobName& job, const FactsUnder& facts_under);

/// Lays `changes` over `conf`, under the current names of their keys.
void lay_over(results::Overrides& conf, const results::Overrides& changes);

/// Moves the violations that a waiver covers for this job to `outcome.waived`.
void apply_waivers(const Policy& policy, const JobName& job, results::Outcome& outcome);

/// A team's own tuner. Only the command line can name one: reading a file never runs a program.
struct PolicyCommand {
  std::string line;  ///< for /bin/sh
  double timeout_seconds = 30;
};

/// Runs the command with the facts on its standard input, and reads the settings that it prints. Throws InputError if
/// it fails, prints anything else, or outlasts its time, which ends it and all that it started. Thread-safe.
results::Overrides ask(const PolicyCommand& command, const Facts& facts, std::vector<std::string>& warnings);

}  // namespace spillway::policy
