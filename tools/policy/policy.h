#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "model/config/settings_catalog.h"
#include "model/workload/workload.h"
#include "tools/results/check_result.h"
#include "tools/scenario/expectations.h"
#include "tools/scenario/json/json.h"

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

/// A number, with sizes in bytes, or a text. monostate: not known for this job.
using Fact = std::variant<std::monostate, double, std::string>;

/// What a rule or a policy command may know of a job. docs/policies.md describes each.
struct Facts {
  std::map<std::string, Fact, std::less<>> values;
  Settings conf;  ///< only those that bear on the model, so none is a secret
};

/// The facts that no setting changes. `own` is the prediction on the job's own settings.
Facts job_facts(const std::string& name, const Workload& workload, double scale, const Prediction& own);

/// Adds those that follow from the settings.
Facts with_shape(Facts facts, const Shape& shape);

/// As a policy command reads them.
std::string facts_json(const Facts& facts);

/// A condition or a formula over the facts of a job, in muParser's syntax with sizes and quoted texts added.
class Formula {
 public:
  /// Throws InputError for bad syntax or an unknown name.
  explicit Formula(scenario::Json json);

  /// Throws InputError if it needs a fact that is not known, or gives no finite number.
  [[nodiscard]] double evaluate(const Facts& facts) const;

  scenario::Json written;  ///< its place, for messages

 private:
  [[nodiscard]] double run(const Facts& facts, bool dry) const;

  std::string expression_;  ///< with _0, _1, ... in place of the quoted texts
  std::vector<std::string> texts_;
};

/// Whether `name` is `pattern`, in which * stands for any text and ? for any one character.
bool matches(const std::string& name, const std::string& pattern);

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
