#include <algorithm>
#include <set>

#include "tools/json/json_value.h"
#include "tools/policy/policy.h"

namespace spillway::policy {
namespace {

using results::Figures;

constexpr double kMostGrowth = 1000;

/// Gives `job` the worst of each figure that it has and that `figures` has.
void keep_worst(Baseline& baseline, const std::string& job, const Figures& figures) {
  Figures& entry = baseline.try_emplace(job, figures).first->second;
  entry.verdict = std::max(entry.verdict, figures.verdict);
  results::for_each_figure(
      [&](auto /*key*/, auto member) { entry.*member = std::max(entry.*member, figures.*member); });
}

void read_figure(scenario::Json json, std::optional<Bytes>& size) { size = json.bytes(); }
void read_figure(scenario::Json json, std::optional<double>& amount) { amount = json.number(0); }

}  // namespace

double read_growth(scenario::Json json) {
  // A bare 10 is more likely 10% than 1000%.
  return json.fraction(0, json.as_number() ? 1 : kMostGrowth);
}

Baseline read_baseline(const scenario::JsonDocument& document) {
  scenario::JsonObject root{document.root()};
  scenario::read_format_version(root);
  const scenario::Json jobs = root.require("jobs", "name a file that --update-baseline wrote");
  root.finish();
  Baseline baseline;
  for (const scenario::Json job : jobs.members()) {
    scenario::JsonObject entry{job};
    const auto verdict = entry.require("verdict", R"(add one, as in "verdict": "fits")").choice(kVerdictNames);
    Figures& figures = baseline[std::string{job.key()}] = {static_cast<Verdict>(verdict)};
    results::for_each_figure([&](auto key, auto member) {
      if (const auto json = entry.get(key)) read_figure(*json, figures.*member);
    });
    entry.finish();
  }
  return baseline;
}

std::string write_baseline(const Baseline& baseline) {
  JsonValue jobs = JsonValue::object();
  for (const auto& job : baseline) {
    JsonValue entry = JsonValue::object({{"verdict", name_of(job.second.verdict)}});
    results::for_each_figure([&](auto key, auto member) {
      if (job.second.*member) entry.set(key, job.second.*member);
    });
    jobs.set(job.first, std::move(entry));
  }
  return JsonValue::object({{"spillway", 1}, {"jobs", jobs}}).readable();
}

Baseline with_job_names(Baseline baseline, JobOf job_of) {
  Baseline jobs;
  for (const auto& [name, figures] : baseline) keep_worst(jobs, job_of(name), figures);
  baseline.merge(jobs);
  return baseline;
}

void update_baseline(Baseline& baseline, std::span<const results::CheckedRun> runs, JobOf job_of) {
  Baseline fresh;
  std::set<std::string_view> undecided;
  for (const auto& run : runs) {
    if (!run.error.empty() || run.part_of_a_run) continue;
    if (std::ranges::count(run.outcome.violations, results::kPolicyRule, &results::Violation::rule) > 0)
      undecided.insert(run.job);
    if (run.outcome.figures.verdict != Verdict::inconclusive) keep_worst(fresh, run.job, run.outcome.figures);
  }
  std::erase_if(fresh, [&](const auto& entry) { return undecided.contains(entry.first); });
  std::erase_if(baseline,
                [&](const auto& old) { return fresh.contains(old.first) || fresh.contains(job_of(old.first)); });
  baseline.merge(fresh);
}

std::vector<results::Violation> regressions(const Figures& accepted, const Figures& now, const Tolerance& tolerance) {
  std::vector<results::Violation> found;
  if (now.verdict > accepted.verdict) {
    const std::vector<std::string> allowed{kVerdictNames.begin(),
                                           kVerdictNames.begin() + static_cast<int>(accepted.verdict) + 1};
    found.push_back({"baseline.verdict", "", std::string{name_of(now.verdict)}, allowed});
  }
  if (!accepted.comparable() || !now.comparable()) return found;

  for (const auto& [rule, member] :
       {std::pair{"baseline.memory_spill", &Figures::memory_spill}, {"baseline.disk_spill", &Figures::disk_spill}}) {
    const double most = (accepted.*member).value_or(kMaxBytes).real() * (1 + tolerance.spill);
    if ((now.*member).value_or(0_B).real() > most) found.push_back({rule, "", (now.*member)->real(), most, "bytes"});
  }
  if (const double most = accepted.seconds.value_or(HUGE_VAL) * (1 + tolerance.seconds); now.seconds > most)
    found.push_back({"baseline.seconds", "", *now.seconds, most, "seconds"});
  // Money where both have a price, else unit-hours. A baseline of release 0.2 has only GiB-hours in their place.
  for (const auto& [unit, member] :
       {std::pair{"", &Figures::cost}, {"unit-hours", &Figures::unit_hours}, {"GiB-hours", &Figures::gib_hours}}) {
    if (!(accepted.*member) || !(now.*member)) continue;
    const double most = *(accepted.*member) * (1 + tolerance.cost);
    if (now.*member > most) found.push_back({"baseline.cost", unit, *(now.*member), most});
    break;
  }
  return found;
}

}  // namespace spillway::policy
