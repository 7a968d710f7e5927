#include "tools/inference/solve/key_counts.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/random.h"

namespace spillway::inference {
namespace {

using Origin = Column::Origin;

/// The same in any order, and for the null-safe form of the keys, `coalesce(x, 0), isnull(x)`.
std::uint64_t identity_of(std::span<const ColumnRef> columns) {
  std::uint64_t sum = 0;
  for (const ColumnRef& each : columns) {
    const ColumnRef column = values_behind(each);
    if (column->most_values > 1) sum += sim::mix(column->identity);
  }
  return sum;
}

/// The column of a source that gives it its values, if one does, and otherwise another that no source has.
const Column* scanned_column(const Column* column) {
  while (column->origin != Origin::aggregated && column->origin != Origin::counted &&
         (column->sources.size() == 1 || column->origin == Origin::stacked) && column->sources.front()) {
    column = column->sources.front().get();
  }
  return column;
}

void raise_to(double& most, double count) { most = std::max(most, count); }

}  // namespace

ColumnRef values_behind(ColumnRef column) {
  while (column->origin == Origin::picked && !column->sources.empty()) column = column->sources.front();
  return column;
}

KeyCounts::KeyCounts(const Observations& run) {
  for (const Site site : run.sites) {
    const ObservedStage& stage = run.stages[site.stage];
    const ObservedOperator& op = run.at(site);
    const double rows = op.rows.total;
    if (rows <= 0 || op.columns == nullptr) continue;
    if ((op.runs<sparkplan::Filter>() ? stage.input_of(op) : op).as<SourceInput>()) {
      for (const ColumnRef& column : *op.columns) {
        Estimate& scanned = scanned_rows_.try_emplace(column->identity, rows).first->second;
        scanned = {std::min(scanned.low, rows), std::max(scanned.high, rows)};
      }
    } else if (const auto* join = op.runs<sparkplan::Join>()) {
      const auto broadcast = op.as<PlanOperator>()->broadcast;
      double left = stage.input_of(op).rows.total;
      double right = broadcast ? run.broadcasts[*broadcast].rows : stage.operators[op.inputs.back()].rows.total;
      if (broadcast && join->build == Side::left) std::swap(left, right);
      add_join(*join, left, right, rows);
    } else if (const auto* aggregate = op.runs<sparkplan::Aggregate>()) {
      const bool partial = aggregate->gives_buffers && stage.shuffle && &op == &stage.input_of(stage.operators.back());
      if (!partial) raise_to(counted_[identity_of(aggregate->keys)], rows);
      raise_to(grouped_rows_[identity_of(aggregate->keys)], stage.input_of(op).rows.total);
    }
  }
}

void KeyCounts::add_join(const sparkplan::Join& join, double left_rows, double right_rows, double joined_rows) {
  if (join.left_keys.size() != join.right_keys.size()) return;
  // Rows that draw from n keys match one in n of the other side's. A semi join gives one row however many match, so
  // it counts them only if the right side has each key once.
  const bool counts = join.type == JoinType::inner || (join.type == JoinType::left_semi && right_rows <= left_rows);
  if (counts && !join.has_condition && !join.left_keys.empty()) {
    for (const auto* keys : {&join.left_keys, &join.right_keys})
      raise_to(counted_[identity_of(*keys)], std::max(left_rows * right_rows / joined_rows, 1.0));
  }
  for (std::size_t key = 0; key < join.left_keys.size(); ++key) {
    const Column* left = scanned_column(join.left_keys[key].get());
    const Column* right = scanned_column(join.right_keys[key].get());
    joined_with_[left->identity][right->identity] = right;
    joined_with_[right->identity][left->identity] = left;
    const auto scanned = [&](const Column* column, double otherwise) {
      return scanned_rows_.contains(column->identity) ? scanned_rows_[column->identity].high : otherwise;
    };
    double rows = std::min(scanned(left, left_rows), scanned(right, right_rows));
    if (join.left_keys.size() > 1) rows = std::pow(rows, assumed::kValuesOfJoinKey);
    for (const ColumnRef& column : {join.left_keys[key], join.right_keys[key]})
      raise_to(rows_referred_to_[identity_of({&column, 1})], rows);
  }
}

std::optional<double> KeyCounts::counted(std::span<const ColumnRef> keys, double rows) const {
  const double* count = find_in(counted_, identity_of(keys));
  const double* grouped = find_in(grouped_rows_, identity_of(keys));
  if (count == nullptr) return std::nullopt;
  // Keys that hardly repeated in what a filter or a join left are more among the rows before it.
  return grouped != nullptr && is_about_all(*count, *grouped) && rows > *grouped ? rows : *count;
}

std::optional<double> KeyCounts::rows_referred_to(const ColumnRef& key) const {
  const double* rows = find_in(rows_referred_to_, identity_of({&key, 1}));
  return rows != nullptr ? std::optional{*rows} : std::nullopt;
}

std::string KeyCounts::table_behind(const Row& columns, double keys) const {
  std::vector<const Column*> waiting;
  for (const ColumnRef& column : columns) waiting.push_back(scanned_column(column.get()));
  std::set<std::uint64_t> seen;
  std::map<double, std::string> by_rows;
  while (!waiting.empty()) {
    const Column& column = *waiting.back();
    waiting.pop_back();
    if (!seen.insert(column.identity).second) continue;
    if (const auto* joined = find_in(joined_with_, column.identity)) {
      for (const auto& [identity, other] : *joined) waiting.push_back(other);
    }
    const Estimate* rows = find_in(scanned_rows_, column.identity);
    if (rows && !column.table.empty() && rows->low <= assumed::kNearUniqueRowsPerKey * keys &&
        keys <= assumed::kNearUniqueRowsPerKey * rows->high) {
      by_rows.emplace(rows->high, column.table);
    }
  }
  return by_rows.empty() ? "" : by_rows.begin()->second;
}

}  // namespace spillway::inference
