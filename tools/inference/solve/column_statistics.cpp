#include "tools/inference/solve/column_statistics.h"

#include <algorithm>
#include <map>
#include <set>

#include "sim/random.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

using sparkplan::Column;
using sparkplan::ColumnRef;
using Origin = Column::Origin;

/// The same in any order, and for the null-safe form of the keys, `coalesce(x, 0), isnull(x)`.
std::uint64_t identity_of(std::span<const ColumnRef> columns) {
  std::uint64_t sum = 0;
  for (const ColumnRef& each : columns) {
    const Column* column = each.get();
    while (column->origin == Origin::picked && !column->sources.empty()) column = column->sources.front().get();
    if (column->most_values > 1) sum += sim::mix(column->identity);
  }
  return sum;
}

bool gives_only_matches(const sparkplan::Join& join) {
  return !join.left_keys.empty() && join.left_keys.size() == join.right_keys.size() &&
         (join.type == JoinType::inner || join.type == JoinType::left_semi);
}

/// Where the rows were written that an operator takes from another stage.
std::optional<Site> written_at(const Observations& run, const ObservedOperator& op) {
  const auto* plan = op.as<PlanOperator>();
  return plan != nullptr && plan->broadcast ? run.broadcasts[*plan->broadcast].written_at : run.stored_at(op);
}

/// Of a join's left and right side.
std::pair<double, double> rows_joined(const Observations& run, const StageObservation& stage,
                                      const ObservedOperator& op) {
  const double first = stage.input_of(op).rows.total;
  const auto broadcast = op.as<PlanOperator>()->broadcast;
  if (!broadcast) return {first, stage.operators[op.inputs.back()].rows.total};
  const double built = run.broadcasts[*broadcast].rows;
  return op.runs<sparkplan::Join>()->build == Side::left ? std::pair{built, first} : std::pair{first, built};
}

/// Of a column that takes its values from each source in turn.
ColumnValues stacked_values(ColumnValues values, const std::vector<ColumnValues>& sources) {
  values.origin = std::ranges::max_element(sources, {}, &ColumnValues::origin_rows)->origin;
  values.origin_rows = values.table_rows = values.distinct = 0;
  values.counted = std::ranges::all_of(sources, &ColumnValues::counted);
  std::set<Site> origins;
  for (const ColumnValues& each : sources) {
    values.distinct += each.distinct;
    if (!origins.insert(each.origin).second) continue;
    values.origin_rows += each.origin_rows;
    values.table_rows += each.table_rows;
  }
  return values;
}

/// Of a function of the sources, which repeats with them if they have one origin.
ColumnValues computed_values(ColumnValues values, const std::vector<ColumnValues>& sources) {
  const ColumnValues& first = sources.front();
  if (std::ranges::count(sources, first.origin, &ColumnValues::origin) == std::ssize(sources)) {
    values.origin = first.origin;
    values.origin_rows = first.origin_rows;
    values.table_rows = first.table_rows;
  }
  values.distinct = 1;
  for (const ColumnValues& each : sources) values.distinct *= each.distinct;
  return values;
}

}  // namespace

ColumnStatistics::ColumnStatistics(const Observations& run) : run_{run}, outputs_(run.stages.size()) {
  for (const StageObservation& stage : run.stages) {
    for (const ObservedOperator& op : stage.operators) count_keys(stage, op);
  }
  for (StageIndex stage = 0; stage < run.stages.size(); ++stage) {
    for (std::size_t place = 0; place < run.stages[stage].operators.size(); ++place) add_operator({stage, place});
  }
}

void ColumnStatistics::count_keys(const StageObservation& stage, const ObservedOperator& op) {
  const auto note = [&](const sparkplan::Row& keys, double count) {
    double& most = combinations_[identity_of(keys)];
    most = std::max({most, count, 1.0});
  };
  if (op.rows.total <= 0 || op.inputs.empty()) return;
  if (const auto* join = op.runs<sparkplan::Join>();
      join != nullptr && gives_only_matches(*join) && !join->has_condition) {
    // Rows that draw from n keys match one in n of the other side's. A semi join gives one row however many match, so
    // it counts them only if the right side has each key once.
    const auto [left, right] = rows_joined(run_, stage, op);
    if (join->type == JoinType::inner || right <= left) {
      for (const auto* keys : {&join->left_keys, &join->right_keys}) note(*keys, left * right / op.rows.total);
    }
  }
  const auto* aggregate = op.runs<sparkplan::Aggregate>();
  const bool feeds_shuffle =
      &op == &stage.input_of(stage.operators.back()) && std::holds_alternative<ShuffleWrite>(stage.writes);
  if (aggregate != nullptr && !(aggregate->gives_buffers && feeds_shuffle)) note(aggregate->keys, op.rows.total);
}

void ColumnStatistics::add_operator(Site site) {
  const ObservedOperator& op = run_.at(site);
  ByIdentity& output = outputs_[site.stage].emplace_back();
  if (const auto from = written_at(run_, op); from && *from < site) output = outputs_[from->stage][from->op];
  if (op.columns == nullptr) return;
  if (const auto* join = op.runs<sparkplan::Join>()) equate_join_keys(site, *join);
  const auto* aggregate = op.runs<sparkplan::Aggregate>();
  for (const ColumnRef& column : aggregate != nullptr ? aggregate->buffer : sparkplan::Row{}) {
    output[column->identity] = first_seen(site, *column);
  }
  const double rows = std::max(op.rows.total, 1.0);
  ByIdentity parts;
  for (const ColumnRef& column : *op.columns) {
    ColumnValues values = evaluate(site, *column, parts);
    if (rows < values.origin_rows) {
      values.origin = site;
      values.origin_rows = rows;
    }
    if (!values.counted) values.distinct = std::min(values.distinct, rows);
    output[column->identity] = values;
  }
}

/// After a join its two keys are one. Where it is the whole key of the smaller side, it decides that side's row.
void ColumnStatistics::equate_join_keys(Site site, const sparkplan::Join& join) {
  for (std::size_t key = 0; key < std::min(join.left_keys.size(), join.right_keys.size()); ++key) {
    const ColumnValues left = of(site, *join.left_keys[key]);
    const ColumnValues right = of(site, *join.right_keys[key]);
    ColumnValues both = left.origin_rows <= right.origin_rows ? left : right;
    if (const auto keys = combinations({&join.left_keys[key], 1})) {
      both.distinct = std::min(*keys, both.origin_rows);
      both.counted = true;
    }
    const double rows = std::min(left.table_rows, right.table_rows);
    for (const ColumnRef& column : {join.left_keys[key], join.right_keys[key]}) {
      double& referred_to = rows_referred_to_[identity_of({&column, 1})];
      referred_to = std::max(referred_to, join.left_keys.size() > 1 ? one_of_several_keys(rows) : rows);
      if (gives_only_matches(join)) outputs_[site.stage][site.op][column->identity] = both;
    }
  }
}

const ColumnValues* ColumnStatistics::find(Site site, std::uint64_t identity) const {
  for (std::size_t place = site.op + 1; place-- > 0;) {
    const ByIdentity& output = outputs_[site.stage][place];
    if (const auto found = output.find(identity); found != output.end()) return &found->second;
  }
  return nullptr;
}

ColumnValues ColumnStatistics::first_seen(Site site, const Column& column) const {
  const double rows = std::max(run_.at(site).rows.total, 1.0);
  return {column.identity, column.identity, site, rows, rows, rows};
}

ColumnValues ColumnStatistics::of(Site site, const Column& column) const {
  ByIdentity parts;
  return evaluate(site, column, parts);
}

// Recursion is bounded by the depth of the plan and of its expressions.
ColumnValues ColumnStatistics::evaluate(Site site, const Column& column, ByIdentity& parts) const {
  if (const ColumnValues* known = find(site, column.identity)) return *known;
  if (const auto known = parts.find(column.identity); known != parts.end()) return known->second;
  ColumnValues values = first_seen(site, column);
  std::vector<ColumnValues> sources;
  double most_of_sources = 0;
  const bool stacked = column.origin == Origin::stacked;
  for (const ColumnRef& source : stacked || column.is_by_row() ? column.sources : sparkplan::Row{}) {
    if (!source || (source->origin == Origin::constant && !stacked)) continue;
    const ColumnValues each = evaluate(site, *source, parts);
    most_of_sources = std::max(most_of_sources, source->most_values);
    if (std::ranges::count(sources, each.variable, &ColumnValues::variable) == 0) sources.push_back(each);
  }
  if (!sources.empty()) values = stacked ? stacked_values(values, sources) : computed_values(values, sources);
  if (column.most_values < most_of_sources || column.origin == Origin::constant) {
    values.distinct = column.most_values;
    values.counted = true;
  } else if (sources.size() == 1) {
    values = sources.front();
    if (column.origin == Origin::hashed) values.order = column.identity;
  }
  return parts[column.identity] = values;
}

std::optional<double> ColumnStatistics::combinations(std::span<const ColumnRef> keys) const {
  const auto found = combinations_.find(identity_of(keys));
  return found != combinations_.end() ? std::optional{found->second} : std::nullopt;
}

std::optional<Estimate> ColumnStatistics::distinct(Site site, const sparkplan::Row& keys) const {
  std::map<Site, double> by_origin;
  std::set<std::uint64_t> met;
  bool counted = true;
  for (const ColumnRef& key : keys) {
    const ColumnValues values = of(site, *key);
    if (!met.insert(values.variable).second) continue;
    double& product = by_origin.try_emplace(values.origin, 1).first->second;
    product = std::min(product * values.distinct, values.origin_rows);
    counted = counted && values.counted;
  }
  double most = 1;
  for (const auto& [origin, values] : by_origin) most *= values;
  if (const auto known = combinations(keys)) {
    most = std::min(most, *known);
    counted = true;
  }
  if (keys.empty() || is_about_all(most, run_.at(site).rows.total)) return std::nullopt;
  return counted ? Estimate{most} : Estimate{std::max(most / 3, 1.0), most};
}

std::optional<double> ColumnStatistics::rows_referred_to(const ColumnRef& key) const {
  const auto found = rows_referred_to_.find(identity_of({&key, 1}));
  return found != rows_referred_to_.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace spillway::inference
