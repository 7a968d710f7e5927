#include <algorithm>
#include <cmath>
#include <map>

#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

using Keeps = sparkplan::Stateful::Keeps;

/// The batches of one stateful operator so far.
struct History {
  StateStore last;
  std::vector<double> rows;  ///< after each batch that had input

  /// Over the later half of the batches, since state that a watermark clears rises and falls.
  [[nodiscard]] double trend() const {
    const std::size_t from = (rows.size() - 1) / 2;
    return rows.size() == 1 ? rows.front() : (rows.back() - rows[from]) / number(rows.size() - 1 - from);
  }
};

/// A key and its value as rows, where they follow from the operator's input.
std::optional<Estimate> width_by_columns(const Solving& job, Site site) {
  constexpr double kSmallestRow = 16;
  const ObservedOperator& op = job.run.at(site);
  const Keeps keeps = op.runs<sparkplan::Stateful>()->keeps;
  const double key = job.at(site).key_bytes + kSmallestRow;
  const Site left{site.stage, op.inputs.front()};
  if (keeps == Keeps::keys) return key;
  if (keeps == Keeps::rows) return plus(job.at(left).row_bytes, 8);
  if (keeps != Keeps::both_sides) return std::nullopt;
  const Site right{site.stage, op.inputs.back()};
  const double share =
      (job.run.at(left).rows.total + 1) / (job.run.at(left).rows.total + job.run.at(right).rows.total + 2);
  const Estimate one = times(job.at(left).row_bytes, share);
  const Estimate other = times(job.at(right).row_bytes, 1 - share);
  // Each row lies under its key and an index, with a flag. Each key, of which there may be as many, has a count.
  return Estimate{one.low + other.low + key, one.high + other.high + (2 * key) + kStateRowOverhead};
}

/// Spark samples its maps. `memoryUsedBytes` may count a row once for each version that shares it, so it is an upper
/// bound, and the size of the newest version alone a lower one.
std::optional<Estimate> width_by_heap(const ObservedOperator& op, const ObservedStage& stage, double rows) {
  const StateStoreConf& conf = stage.conf->state;
  const double used = op.total(Metric::state_memory);
  if (conf.rocksdb || used <= 0 || rows < assumed::kEnoughRows) return std::nullopt;
  const auto width = [&](double bytes) {
    return std::max((bytes * stage.completion() / rows) - kStateRowOverhead, 16.0);
  };
  const double newest = std::min(op.total(Metric::newest_state_memory), used);
  const double least = newest > 0 ? newest : used / std::max(conf.versions_in_memory, 1);
  return Estimate{width(least / assumed::kStateSamplingError), width(used * assumed::kStateSamplingError)};
}

Estimate state_width(const Solving& job, Site site, double rows) {
  const auto by_heap = width_by_heap(job.run.at(site), job.run.stages[site.stage], rows);
  const auto by_columns = width_by_columns(job, site);
  // The job's own state may be anything from a counter to many rows.
  const Estimate anything{32, 32 + (10 * job.at(job.run.input_of(site)).row_bytes.high)};
  if (!by_columns || !by_heap) return by_columns.value_or(by_heap.value_or(anything));
  return overlap(*by_columns, *by_heap).value_or(by_columns->low > by_heap->high ? by_columns->low : *by_heap);
}

void add_batch(const Solving& job, Site site, History& history) {
  const ObservedOperator& op = job.run.at(site);
  const LoggedStage& stage = job.run.stages[site.stage];
  const auto total = [&](Metric metric) { return std::round(op.total(metric) * stage.completion()); };
  StateStore& store = history.last;
  if (stage.successes == 0) {
    // A batch that died or was stopped counted nothing. It is taken to do as the one before, or to keep all its input.
    if (history.rows.empty()) {
      store.added_rows = store.written_rows = op.rows.total;
      store.row_bytes = to_digits(state_width(job, site, store.rows));
    }
    store.rows += store.added_rows;
    return;
  }
  store.written_rows = total(Metric::state_rows_written);
  store.added_rows = 0;
  store.rows = std::max(total(Metric::state_rows), store.written_rows - total(Metric::state_rows_removed));
  if (store.written_rows > 0 || history.rows.empty()) {
    history.rows.push_back(store.rows);
    store.added_rows = std::round(std::clamp(history.trend(), 0.0, store.written_rows));
    store.row_bytes = to_digits(state_width(job, site, store.rows));
  }
  const double largest = most_over(*op.tasks, op.count(Metric::state_rows));
  store.skew = to_digits(std::max(largest * number(op.tasks->size()) / std::max(store.rows, 1.0), 1.0), 3);
}

}  // namespace

void solve_state(Solving& job) {
  std::map<std::string_view, History> histories;
  for (const Site site : job.run.sites) {
    const auto* node = job.run.at(site).runs<sparkplan::Stateful>();
    if (node == nullptr) continue;
    History& history = histories[node->store];
    if (history.last.name.empty()) history.last.name = fmt::format("state {}", histories.size());
    history.last.instances = node->keeps == Keeps::both_sides ? 4 : 1;
    add_batch(job, site, history);
    job.at(site).state = history.last;
  }
}

}  // namespace spillway::inference
