#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "tools/inference/constants.h"
#include "tools/inference/solve/size_fit.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

using sparkplan::Column;

/// The column of a table that gives it its values, if one does.
const Column* scanned_column(const Column* column) {
  while (column != nullptr && column->origin != Column::Origin::aggregated &&
         column->origin != Column::Origin::counted && !column->sources.empty() &&
         (column->sources.size() == 1 || column->origin == Column::Origin::stacked)) {
    column = column->sources.front().get();
  }
  return column != nullptr && !column->table.empty() ? column : nullptr;
}

/// Follows keys back to their tables, through the joins that make the columns of two tables one key.
class KeyTables {
 public:
  explicit KeyTables(const Observations& run);

  /// The smallest table that has one of these columns, and about as many rows as there are keys. Empty if none has.
  [[nodiscard]] std::string table_behind(const sparkplan::Row& columns, double keys) const;

 private:
  std::multimap<std::uint64_t, const Column*> joined_with_;
  std::map<std::string, Estimate> rows_;  ///< from the fewest that a scan's filter kept to the most that one read
};

double rows_of_sources(const Observations& run) {
  double rows = 0;
  for (const StageObservation& stage : run.stages) {
    for (const ObservedOperator& op : stage.operators) rows += op.as<SourceInput>() != nullptr ? op.rows.total : 0;
  }
  return rows;
}

/// The powers of the data's growth at which an operator's rows grew from one run to the others.
class OtherSizes {
 public:
  explicit OtherSizes(std::span<const Observations> runs) : first_{runs.front()} {
    for (const Observations& other : runs.subspan(1)) {
      const double growth = std::log(rows_of_sources(other) / rows_of_sources(first_));
      if (std::isfinite(growth) && std::abs(growth) > std::log(assumed::kOtherSize)) {
        others_.push_back({&other, growth, matching_stages(first_, other)});
      }
    }
  }

  [[nodiscard]] std::optional<Estimate> power_at(Site site) const {
    std::optional<Estimate> powers;
    for (const auto& [run, growth, stages] : others_) {
      if (!stages[site.stage]) continue;
      const double power =
          std::log(run->at({*stages[site.stage], site.op}).rows.total / first_.at(site).rows.total) / growth;
      if (!std::isfinite(power)) continue;
      const double kept = to_digits(std::clamp(power, 0.0, 2.0), 2);
      powers = {std::min(powers.value_or(kept).low, kept), std::max(powers.value_or(kept).high, kept)};
    }
    return powers;
  }

 private:
  struct Other {
    const Observations* run;
    double growth;  ///< the logarithm
    std::vector<std::optional<StageIndex>> stages;
  };
  const Observations& first_;
  std::vector<Other> others_;
};

/// `final_site` is the aggregation that counted all the groups, of the rows that reached the one at `first_site`.
void solve_group_growth(const Observations& run, Site first_site, Site final_site, const KeyTables& tables,
                        const OtherSizes& others, Estimates& estimates) {
  const ObservedOperator& first = run.at(first_site);
  const double groups = run.at(final_site).rows.total;
  const double rows = std::max(run.stages[first_site.stage].input_of(first).rows.total, first.rows.total);
  const Grouping& met = estimates.at(first_site).grouping;
  // Keys that every task draws alike may be more than were met.
  const double possible = first_site == final_site && met.keys ? std::max(met.keys->middle(), groups) : groups;
  KeyGrowth growth{tables.table_behind(first.runs<sparkplan::Aggregate>()->keys, groups)};
  bool grows = !growth.table.empty() || possible * assumed::kNearUniqueRowsPerKey >= rows;
  const std::optional<Estimate> power = others.power_at(final_site);
  if (power) {
    growth = {"", *power};
    grows = power->high > assumed::kHardlyGrows;
  } else if (grows && growth.table.empty() && met.growth.value_or(1) < assumed::kGrowthOfUniqueKeys) {
    // New keys come ever more rarely, as the words of a text do. They may be a fixed set.
    growth.power = {0, 1};
  }
  const Scaling scaling = grows ? Scaling::with_rows : Scaling::fixed;
  if (!grows) growth = {};
  // One log cannot tell a fixed set of keys from a growing one, unless they hardly repeat or are very few.
  growth.assumed =
      !power && growth == KeyGrowth{} && !is_about_all(groups, rows) && groups * assumed::kRowsOfFixedKey > rows;
  for (const Site site : {first_site, final_site}) {
    estimates.at(site).grouping.scaling = scaling;
    estimates.at(site).grouping.key_growth = growth;
  }
  const auto* write = std::get_if<ShuffleWrite>(&run.stages[first_site.stage].writes);
  if (write == nullptr || partial_aggregate_of(run, write->shuffle) != first_site) return;
  estimates.shuffles[write->shuffle].keys.scaling = scaling;
  estimates.shuffles[write->shuffle].keys.growth = {growth.table, growth.power};
}

KeyTables::KeyTables(const Observations& run) {
  for (const StageObservation& stage : run.stages) {
    for (const ObservedOperator& op : stage.operators) {
      const bool filters = op.runs<sparkplan::Filter>() != nullptr;
      const auto* source = (filters ? stage.input_of(op) : op).as<SourceInput>();
      if (source != nullptr && !source->table.empty()) {
        Estimate& rows = rows_.try_emplace(source->table, op.rows.total).first->second;
        rows = {std::min(rows.low, op.rows.total), std::max(rows.high, op.rows.total)};
      }
      const auto* join = op.runs<sparkplan::Join>();
      for (std::size_t key = 0; join != nullptr && key < std::min(join->left_keys.size(), join->right_keys.size());
           ++key) {
        const Column* left = scanned_column(join->left_keys[key].get());
        const Column* right = scanned_column(join->right_keys[key].get());
        if (left == nullptr || right == nullptr) continue;
        const auto [from, to] = joined_with_.equal_range(left->identity);
        if (std::none_of(from, to, [&](const auto& known) { return known.second->identity == right->identity; })) {
          joined_with_.insert({{left->identity, right}, {right->identity, left}});
        }
      }
    }
  }
}

std::string KeyTables::table_behind(const sparkplan::Row& columns, double keys) const {
  std::vector<const Column*> waiting;
  for (const sparkplan::ColumnRef& column : columns) waiting.push_back(scanned_column(column.get()));
  std::set<std::uint64_t> seen;
  const std::pair<const std::string, Estimate>* smallest = nullptr;
  while (!waiting.empty()) {
    const Column* column = waiting.back();
    waiting.pop_back();
    if (column == nullptr || !seen.insert(column->identity).second) continue;
    for (auto [other, end] = joined_with_.equal_range(column->identity); other != end; ++other)
      waiting.push_back(other->second);
    const auto table = rows_.find(column->table);
    if (table == rows_.end()) continue;
    const Estimate& rows = table->second;
    const bool alike =
        rows.low <= assumed::kNearUniqueRowsPerKey * keys && keys <= assumed::kNearUniqueRowsPerKey * rows.high;
    if (alike && (smallest == nullptr || rows.high < smallest->second.high)) smallest = &*table;
  }
  return smallest != nullptr ? smallest->first : "";
}

}  // namespace

void solve_growth(std::span<const Observations> runs, Estimates& estimates) {
  const Observations& run = runs.front();
  const KeyTables tables{run};
  const OtherSizes others{runs};
  for (StageIndex stage = 0; stage < run.stages.size(); ++stage) {
    for (std::size_t place = 0; place < run.stages[stage].operators.size(); ++place) {
      const Site site{stage, place};
      if (estimates.at(site).grouping.keys) {
        solve_group_growth(run, merged_aggregate_of(run, site).value_or(site), site, tables, others, estimates);
      } else if (const auto power = run.at(site).as<SourceInput>() != nullptr ? others.power_at(site) : std::nullopt) {
        if (power->high <= assumed::kHardlyGrows) estimates.at(site).scaling = Scaling::fixed;
      }
    }
  }
  for (DatasetIndex index = 0; index < run.shuffles.size(); ++index) {
    Keys& keys = estimates.shuffles[index].keys;
    const sparkplan::Exchange* exchange = run.shuffles[index].exchange;
    if (!keys.distinct || exchange == nullptr || partial_aggregate_of(run, index)) continue;
    keys.growth.table = tables.table_behind(exchange->keys, keys.distinct->middle());
    if (!keys.growth.table.empty()) keys.scaling = Scaling::with_rows;
  }
}

}  // namespace spillway::inference
