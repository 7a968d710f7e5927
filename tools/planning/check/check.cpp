#include "tools/planning/check/check.h"

#include <algorithm>
#include <list>

#include "model/config/effective_cluster.h"
#include "model/config/settings_catalog.h"
#include "tools/inference/numbers.h"
#include "tools/planning/check/expectations.h"
#include "tools/planning/fleet/history.h"

namespace spillway::planning {
namespace {

using results::Outcome;
using results::Violation;

/// Times and costs keep six digits, so that a baseline holds them exactly.
std::optional<double> six_digits(std::optional<double> value) {
  return value ? std::optional{inference::to_digits(*value, 6)} : std::nullopt;
}

Outcome unjudged(const Prediction& prediction) {
  Outcome outcome{.figures = {prediction.verdict}, .cause = cause_in_brief(prediction)};
  if (prediction.failure) outcome.failure = prediction.failure->kind;
  if (!results::has_figures(prediction)) return outcome;
  outcome.figures = {prediction.verdict,
                     prediction.spill.memory.median,
                     prediction.spill.disk.median,
                     six_digits(prediction.seconds.median),
                     six_digits(prediction.cost.gib_hours),
                     six_digits(prediction.cost.amount),
                     six_digits(prediction.cost.unit_hours)};
  return outcome;
}

/// The policy could not say what a job's settings are.
struct PolicyFault : InputError {
  using InputError::InputError;
};

struct JobCheck {
  const input::Input& job;
  const CheckOptions& options;
  const SimulationOptions& simulation;
  policy::JobName name{job.name, identify_run(job).job};
  std::list<std::pair<Shape, Prediction>> predicted;
  policy::Facts facts;
  std::optional<Cluster> checked_on;
  std::vector<std::string> warnings;

  results::CheckedRun run() {
    results::CheckedRun run{.input = job.source, .job = job_of_run(job.name)};
    run.part_of_a_run = results::is_part_of_a_run(job.workload.assumptions);
    if (options.against) run.before = under(*options.against, std::nullopt);
    if (options.against) policy::apply_waivers(*options.against, name, run.before);
    warnings = job.warnings;
    run.outcome = under(options.policy, options.command);
    if (!options.against) run.before = unjudged(predict(own_shape()));
    hold_to_baseline(run);
    policy::apply_waivers(options.policy, name, run.outcome);
    run.warnings.insert(warnings.begin(), warnings.end());
    return run;
  }

  /// The job's own settings on today's nodes. Where nothing describes those, the policy's stand in, so that costs can
  /// be compared.
  [[nodiscard]] Shape own_shape() const {
    Shape shape = policy::with_clusters(options.policy, {}, job.unchanged);
    const Cluster flagged = options.changes.applied_to(shape).cluster;
    const Cluster& known = flagged.node == Node{} && checked_on ? *checked_on : flagged;
    shape.cluster.node = known.node;
    shape.cluster.nodes = known.nodes;
    return shape;
  }

  const Prediction& predict(const Shape& shape) {
    const auto found = std::ranges::find(predicted, shape, &std::pair<Shape, Prediction>::first);
    if (found != predicted.end()) return found->second;
    return predicted.emplace_back(shape, simulate(job.workload, shape, simulation)).second;
  }

  [[nodiscard]] Shape with_policy(Shape shape, const policy::Decision& decision) const {
    shape = policy::with_clusters(options.policy, decision, std::move(shape));
    Settings set;
    for (const auto& [key, value] : decision.conf) {
      if (value) set.emplace(key, *value);
      if (!value) shape = with_overrides(std::move(shape), {{key, std::nullopt}});
    }
    return options.changes.applied_to(input::Changes{set}.applied_to(std::move(shape)));
  }

  policy::Decision decide(const policy::Policy& policy, const std::optional<policy::PolicyCommand>& command,
                          const Shape& shape) {
    const auto facts_under = [&](const policy::Decision& so_far) {
      if (facts.values.empty()) {
        const double scale = simulation.scale;
        const auto grown = with_growth(job.workload, scale, simulation.table_scales);
        facts = policy::job_facts(job.name, grown ? *grown : job.workload, scale, predict(own_shape()));
      }
      return policy::with_shape(facts, with_policy(shape, so_far));
    };
    try {
      policy::Decision decision = policy::decide(policy, name, facts_under);
      if (command) policy::lay_over(decision.conf, policy::ask(*command, facts_under(decision), warnings));
      return decision;
    } catch (const InputError& error) {
      throw PolicyFault{with_fix(error), ""};
    }
  }

  Outcome under(const policy::Policy& policy, const std::optional<policy::PolicyCommand>& command) {
    try {
      policy::Decision decision = decide(policy, command, job.shape);
      const Shape shape = with_policy(job.shape, decision);
      if (&policy == &options.policy) checked_on = shape.cluster;
      const Prediction& prediction = predict(shape);
      decision.expect.push_back(job.expect ? &*job.expect : nullptr);
      Outcome outcome = unjudged(prediction);
      outcome.violations = violations_of(decision.expect, prediction);
      // Read back from the shape, which holds no secret.
      for (const auto& [key, value] : shape.overrides) {
        if (decision.conf.contains(current_key(key))) outcome.conf.emplace(key, value);
      }
      if (!decision.conf.empty()) std::ranges::move(ignored_overrides(shape), std::back_inserter(warnings));
      for (const auto& named : job.shapes) {
        if (named.expect) judge_shape(named, decide(policy, command, named.shape), outcome);
      }
      return outcome;
    } catch (const PolicyFault& fault) {
      return {.cause = fault.what(), .violations = {{results::kPolicyRule, "", "no settings", "some"}}};
    }
  }

  void judge_shape(const scenario::NamedShape& named, const policy::Decision& decision, Outcome& outcome) const {
    const Workload& workload = named.workload ? *named.workload : job.workload;
    const Prediction prediction = simulate(workload, with_policy(named.shape, decision), simulation);
    for (Violation& violation : violations_of({&*named.expect}, prediction)) {
      violation.subject += (violation.subject.empty() ? "shape " : " in shape ") + named.name;
      outcome.violations.push_back(std::move(violation));
    }
  }

  void hold_to_baseline(results::CheckedRun& run) const {
    if (!options.baseline) return;
    auto accepted = options.baseline->find(job.name);
    if (accepted == options.baseline->end()) accepted = options.baseline->find(run.job);
    run.missing_from_baseline = accepted == options.baseline->end();
    // A job without a verdict has broken a rule already, and one waiver should be enough for it.
    if (run.missing_from_baseline || run.outcome.figures.verdict == Verdict::inconclusive) return;
    std::ranges::move(policy::regressions(accepted->second, run.outcome.figures, options.policy.tolerance),
                      std::back_inserter(run.outcome.violations));
  }
};

}  // namespace

std::string job_of_run(const std::string& name) { return parse_run_name(name).job; }

Shape shape_under_policy(const input::Input& job, const CheckOptions& options, const SimulationOptions& simulation) {
  JobCheck check{job, options, simulation};
  return check.with_policy(job.shape, check.decide(options.policy, options.command, job.shape));
}

std::vector<results::CheckedRun> check_fleet(const std::vector<std::string>& sources, const CheckOptions& options,
                                             const PlanOptions& fleet) {
  std::vector<results::CheckedRun> runs(sources.size());
  const auto errors = for_each_input("Checking", sources, fleet.simulation, fleet.progress, [&](std::size_t index) {
    input::Input job = load_run(sources[index], fleet);
    JobCheck check{job, options, fleet.simulation};
    job.log.reset();
    runs[index] = check.run();
  });
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (errors[index]) runs[index] = {eventlog::display_name(sources[index]), *errors[index]};
  }
  return runs;
}

}  // namespace spillway::planning
