#include <fmt/format.h>

#include <algorithm>

#include "model/config/settings_catalog.h"
#include "tools/planning/fleet/history.h"
#include "tools/planning/verify/verify.h"
#include "tools/scenario/json/json.h"

namespace spillway::planning {
namespace {

using results::RolloutStatus;

/// A promise holds up to this factor beyond its range, which leaves out how much one run differs from the next.
constexpr double kPromiseSlack = 1.1;

/// What a plan says of one job, whose figures are those of its largest run.
struct Promise {
  results::Rollout rollout;  ///< before any run has followed
  results::Overrides conf;
  Node node;
  double rows = 0;
  double last_start = 0;  ///< of the runs that the plan was made from, to the minute
  double most_seconds = 0;
};

scenario::Json plan_member(scenario::Json object, std::string_view key) {
  return scenario::JsonObject{object}.require(key, "give the file that `spillway plan --json` printed");
}

std::optional<double> number_in(scenario::Json object, std::string_view key) {
  const auto value = object.get(key);
  return value ? std::optional{value->number(0, 1e300)} : std::nullopt;
}

/// `after` is the job's planned result, at `scale` times its data.
Promise read_promise(scenario::Json job, scenario::Json after, double scale) {
  const scenario::Json node = plan_member(after, "node");
  Promise promise{{.name = std::string{plan_member(job, "name").text()}, .reason = "it has no run since the plan"}};
  for (const scenario::Json change : plan_member(after, "conf").members()) {
    auto& value = promise.conf[std::string{change.key()}];
    if (!change.is(scenario::JsonKind::null)) value = change.text();
  }
  if (const auto memory = node.get("memory_bytes")) promise.node.memory = memory->bytes();
  promise.node.cores = number_in(node, "cores");
  promise.node.price_per_hour = number_in(node, "price_per_hour");
  promise.rollout.priced = promise.node.price_per_hour.has_value();
  for (const scenario::Json run : plan_member(job, "runs").elements()) {
    if (const auto start = run.get("start"))
      promise.last_start = parse_run_name(std::string{start->text()}).start.value_or(0);
    if (plan_member(run, "input").text() == plan_member(job, "input").text())
      promise.rows = number_in(run, "rows").value_or(0) * scale;
  }
  if (plan_member(after, "verdict").choice(kVerdictNames) >= static_cast<std::size_t>(Verdict::fails)) return promise;
  promise.most_seconds = promise.rollout.promised_seconds = number_in(after, "seconds").value_or(0);
  for (const scenario::Json end : plan_member(after, "seconds_range").elements())
    promise.most_seconds = std::max(promise.most_seconds, end.number());
  const scenario::Json cost = plan_member(after, "cost");
  promise.rollout.promised_cost = number_in(cost, "amount").value_or(number_in(cost, "unit_hours").value_or(0));
  return promise;
}

/// The first of the plan's settings that the run does not have; empty if it has all.
std::string setting_not_adopted(const Promise& promise, const Submitted& run) {
  for (const auto& [key, value] : promise.conf) {
    const auto logged = run.settings.find(key);
    const KnownSetting* known = find_setting(key);
    if (known == nullptr) continue;
    if (logged == run.settings.end() ? !value : value && same_value(*known, logged->second, *value)) continue;
    return fmt::format("{} is {}, and the plan has {}", key, logged == run.settings.end() ? "unset" : logged->second,
                       value.value_or("it unset"));
  }
  return "";
}

/// The real time, and the cost that goes with it, times what a replay says that the plan's data would change.
std::pair<double, double> on_data_of_plan(const Promise& promise, const PastRun& run, SimulationOptions options) {
  Shape shape = run.submitted.shape;
  if (promise.node != Node{}) shape.cluster.node = promise.node;
  const Prediction as_run = try_simulate(run.workload, shape, options);
  if (promise.rows > 0 && run.rows > 0) options.scale = promise.rows / run.rows;
  const Prediction as_planned = options.scale == 1 ? as_run : try_simulate(run.workload, shape, options);
  const double seconds = run.observed.overall.seconds;
  if (as_run.seconds.median <= 0 || as_planned.seconds.median <= 0) return {seconds * options.scale, 0};
  const double real_over_replay = seconds / as_run.seconds.median;
  return {as_planned.seconds.median * real_over_replay, results::cost_figure(as_planned.cost) * real_over_replay};
}

void judge_figures(const Promise& promise, std::vector<std::pair<double, double>> realised, results::Rollout& rollout) {
  std::ranges::sort(realised);
  std::tie(rollout.realised_seconds, rollout.realised_cost) = realised[realised.size() / 2];
  if (rollout.status != RolloutStatus::kept || rollout.promised_seconds == 0) return;
  const double allowed = kPromiseSlack * promise.most_seconds / rollout.promised_seconds;
  const double time = rollout.realised_seconds / rollout.promised_seconds;
  // Without new settings, a plan's cost may be that of the log's own hosts, which a replay does not have.
  const double cost =
      rollout.promised_cost > 0 && !promise.conf.empty() ? rollout.realised_cost / rollout.promised_cost : 0;
  if (std::max(time, cost) <= allowed) return;
  rollout.status = RolloutStatus::broken;
  rollout.reason = fmt::format("it {} {:.0f}% more than promised", time > allowed ? "takes" : "costs",
                               100 * ((time > allowed ? time : cost) - 1));
}

results::Rollout hold_against(const Promise& promise, std::span<const PastRun> runs, const SimulationOptions& options) {
  constexpr double kMinute = 60;
  results::Rollout rollout = promise.rollout;
  const auto note = [&](RolloutStatus status, const std::string& reason) {
    if (!rollout.breaks_promise() || status < rollout.status)
      std::tie(rollout.status, rollout.reason) = std::pair{status, reason};
  };
  std::vector<std::pair<double, double>> realised;
  for (const PastRun& run : runs) {
    // The latest run shows which settings the job has now. Without new settings only the time tells old runs from new.
    const bool is_new = run.start >= promise.last_start + kMinute || (!promise.conf.empty() && &run == &runs.back());
    if (!is_new) continue;
    if (const std::string missing = setting_not_adopted(promise, run.submitted); !missing.empty()) {
      note(RolloutStatus::not_adopted, missing);
      continue;
    }
    rollout.runs.push_back(run.input);
    if (run.ending == results::Ending::failed || run.observed.outcome == eventlog::RunOutcome::failed) {
      note(RolloutStatus::failed, run.input + (run.failures.empty() ? " failed" : " failed of " + run.failures[0]));
    } else if (run.ending == results::Ending::retried) {
      note(RolloutStatus::broken, run.input + " lost tasks for lack of memory");
    } else if (run.ending == results::Ending::succeeded) {
      note(RolloutStatus::kept, "");
      realised.push_back(on_data_of_plan(promise, run, options));
      if (promise.rows > 0) rollout.growth = run.rows / promise.rows;
    } else if (realised.empty()) {
      note(RolloutStatus::no_runs, "no run with the plan's settings has finished");
    }
  }
  if (!realised.empty()) judge_figures(promise, std::move(realised), rollout);
  return rollout;
}

}  // namespace

std::vector<results::Rollout> hold_against_plan(const std::string& path, std::span<const PastRun> runs,
                                                const SimulationOptions& options) {
  const auto document = scenario::JsonDocument::read(path);
  plan_member(document.root(), "total");
  const auto premises = document.root().get("premises");
  const double scale = premises ? number_in(*premises, "scale").value_or(1) : 1;
  std::vector<Promise> promises;
  for (const scenario::Json job : plan_member(document.root(), "jobs").elements()) {
    if (const auto after = job.get("after")) promises.push_back(read_promise(job, *after, scale));
  }
  std::vector<results::Rollout> rollouts(promises.size());
  for_each_index(options, promises.size(), [&](std::size_t index) {
    const auto [first, end] = std::ranges::equal_range(runs, promises[index].rollout.name, {}, &PastRun::job);
    rollouts[index] = hold_against(promises[index], {first, end}, options);
  });
  return rollouts;
}

}  // namespace spillway::planning
