#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "tools/results/check_result.h"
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

/// The members that a baseline's entry shares with a result of `check`.
results::Figures read_figures(scenario::JsonObject& object);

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

}  // namespace spillway::policy
