#include <algorithm>
#include <cmath>

#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

/// The powers of the data's growth at which an operator's rows grew from the first run to those of another size.
std::optional<Estimate> power_at(const Solving& job, Site site, const std::map<const Observations*, double>& data) {
  std::optional<Estimate> powers;
  for (const auto& [other, stage] : job.in_other_runs[site.stage]) {
    const double growth = std::log(data.at(other) / data.at(&job.run));
    const double power = std::log(other->at({stage, site.op}).rows.total / job.run.at(site).rows.total) / growth;
    if (!std::isfinite(growth) || std::abs(growth) <= std::log(assumed::kOtherSize) || !std::isfinite(power)) continue;
    const double kept = to_digits(std::clamp(power, 0.0, 2.0), 2);
    powers = {std::min(powers.value_or(kept).low, kept), std::max(powers.value_or(kept).high, kept)};
  }
  return powers;
}

/// The aggregation at `last` counted all the groups, of the rows that reached its partial step if it has one.
void solve_group_growth(Solving& job, Site last, const std::optional<Estimate>& power) {
  const Site first = merged_aggregate_of(job.run, last).value_or(last);
  const double groups = job.run.at(last).rows.total;
  const double rows = std::max(job.run.at(job.run.input_of(first)).rows.total, job.run.at(first).rows.total);
  const Grouping& met = job.at(first).grouping;
  // Keys that every task draws alike may be more than were met.
  const double possible = first == last ? std::max(met.keys->middle(), groups) : groups;
  KeyGrowth growth{job.counts.table_behind(job.run.at(first).runs<sparkplan::Aggregate>()->keys, groups)};
  bool grows = !growth.table.empty() || possible * assumed::kNearUniqueRowsPerKey >= rows;
  if (power) {
    growth = {"", *power};
    grows = power->high > assumed::kHardlyGrows;
  } else if (grows && growth.table.empty() && met.growth.value_or(1) < assumed::kGrowthOfUniqueKeys) {
    // New keys come ever more rarely, as the words of a text do. They may be a fixed set.
    growth.power = {0, 1};
  }
  if (!grows) growth = {};
  // One log cannot tell a fixed set of keys from a growing one, unless they hardly repeat or are very few.
  growth.assumed =
      !power && growth == KeyGrowth{} && !is_about_all(groups, rows) && groups * assumed::kRowsOfFixedKey > rows;
  const Scaling scaling = grows ? Scaling::with_rows : Scaling::fixed;
  job.at(first).grouping.scaling = job.at(last).grouping.scaling = scaling;
  job.at(first).grouping.key_growth = job.at(last).grouping.key_growth = growth;
  if (const auto written = job.run.stages[first.stage].shuffle; partial_aggregate_of(job.run, written) == first) {
    job.shuffles[*written].keys.scaling = scaling;
    job.shuffles[*written].keys.growth = {growth.table, growth.power};
  }
}

}  // namespace

void solve_growth(Solving& job) {
  std::map<const Observations*, double> data;  // the rows of all its sources
  for (const Observations& run : job.runs) {
    for (const Site site : run.sites) data[&run] += run.at(site).as<SourceInput>() ? run.at(site).rows.total : 0;
  }
  for (const Site site : job.run.sites) {
    const std::optional<Estimate> power = power_at(job, site, data);
    if (job.at(site).grouping.keys) solve_group_growth(job, site, power);
    if (power && power->high <= assumed::kHardlyGrows) job.at(site).scaling = Scaling::fixed;
  }
}

}  // namespace spillway::inference
