#include "tools/inference/solve/compression/row_order.h"

#include <algorithm>

namespace spillway::inference {
namespace {

using sparkplan::ColumnRef;
using sparkplan::Row;

/// The place of the key that, with those before it, decides all of `others`. It is past the last if none does.
std::size_t deciding_key(const ColumnStatistics& statistics, Site site, const Row& keys, const Row& others) {
  std::size_t last = others.empty() ? keys.size() : 0;
  for (const ColumnRef& other : others) {
    const ColumnValues decided = statistics.of(site, *other);
    const auto key = std::ranges::find_if(keys, [&](const ColumnRef& each) {
      const ColumnValues values = statistics.of(site, *each);
      const bool identifies_row = values.counted && is_about_all(values.distinct, values.origin_rows);
      return values.variable == decided.variable || (identifies_row && values.origin == decided.origin);
    });
    last = std::max(last, static_cast<std::size_t>(key - keys.begin()));
  }
  return last;
}

/// Takes into account that the records are one of `parts` partitions that the exchange made.
void add_partitioning(const ColumnStatistics& statistics, Site site, const sparkplan::Exchange& exchange, double parts,
                      RowOrder& order) {
  const std::size_t from = deciding_key(statistics, site, order.keys, exchange.keys);
  const bool by_range = exchange.partitioning == Partitioning::range && from < order.keys.size();
  if (by_range) order.records *= parts;
  for (std::size_t key = by_range ? 0 : from; key < order.keys.size(); ++key) order.repeats_among[key] *= parts;
}

}  // namespace

Row order_at(const Observations& run, Site site) {
  const ObservedOperator* op = &run.at(site);
  for (; !op->inputs.empty(); op = &run.stages[site.stage].input_of(*op)) {
    if (const auto* sort = op->runs<sparkplan::Sort>()) return sort->keys;
    if (op->runs<sparkplan::Union>() != nullptr) return {};
  }
  return {};
}

RowOrder order_in_tasks(const Observations& run, const ColumnStatistics& statistics, Site site, Row keys, double rows) {
  const double tasks = std::max(static_cast<double>(run.at(site).tasks->size()), 1.0);
  std::vector<double> among(keys.size(), rows / tasks);
  RowOrder order{std::move(keys), std::max(rows / tasks, 1.0), std::move(among)};
  const ObservedOperator* leaf = &run.at(site);
  while (!leaf->inputs.empty()) leaf = &run.stages[site.stage].input_of(*leaf);
  const auto* read = leaf->as<ShuffleInput>();
  if (read != nullptr && !read->by_map && run.shuffles[read->shuffle].exchange != nullptr) {
    add_partitioning(statistics, site, *run.shuffles[read->shuffle].exchange, tasks, order);
  }
  return order;
}

RowOrder order_in_blocks(const Observations& run, const ColumnStatistics& statistics, const ObservedShuffle& shuffle) {
  const Site site = shuffle.written_at;
  const double partitions = std::max(number(shuffle.exchange->partitions.value_or(1)), 1.0);
  RowOrder order = order_in_tasks(run, statistics, site, order_at(run, site), shuffle.rows / partitions);
  add_partitioning(statistics, site, *shuffle.exchange, partitions, order);
  return order;
}

}  // namespace spillway::inference
