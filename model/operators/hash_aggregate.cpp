#include <algorithm>
#include <cmath>

#include "model/operators/constants.h"
#include "model/operators/consumers/bytes_to_bytes_map.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

/// No count shows in what order keys come, or how unequal they are. Most trials take the order as random. In the others
/// a full map has absorbed as little as half, or as much as twice, the repeats that its key curve gives.
double repeats_in_a_run(double quantile) {
  const double tail = measured::kUnusualRepeatsShare;
  return std::exp2((quantile - std::clamp(quantile, tail, 1 - tail)) / tail);
}

/// The fast map tries two buckets for a key, so it turns one away as often as the square of its load.
double keys_that_find_a_bucket(double keys, double buckets) {
  const double offered = std::min(keys, buckets);
  return offered - std::floor(offered * offered * offered / (3 * buckets * buckets));
}

/// Mirrors HashAggregateExec: a first-level map in one page, and a main map that is sorted to disk when it is full.
/// Hashing then goes on, so a key that recurs is spilled again.
sim::Routine aggregate_by_hash(const HashAggregate& aggregate, const Setup& setup) {
  Task& task = setup.task;
  const ConsumerConf& conf = setup.conf();
  const double rows = setup.in().flow().rows;
  const double entry_bytes = aggregate.key_bytes + aggregate.buffer_bytes;
  KeyCurve keys = setup.work.key_curve(setup.op, setup.in());
  // The two rows have one more word of null bits than the shuffled row that shows how they compress.
  const SpillFormat file =
      aggregate.key_bytes <= spark::kOneNumberRow
          ? setup.spill_format(entry_bytes - 8, 8 + spark::kMapRecordHeader, measured::kGroupPrefix)
          : setup.spill_format(entry_bytes - 8, 8 + spark::kMapRecordHeader, measured::kRepeatedPrefix,
                               aggregate.key_bytes / entry_bytes);
  MemoryConsumer fast_map{task, "aggregation"};
  BytesToBytesMap map{task,
                      {"aggregation", spark::kInitialAggregateSlots, entry_bytes + spark::kMapRecordHeader, 1, file}};
  const AtExit report{[&] { task.metrics.peak_execution += map.peak(); }};

  co_await task.begin(Phase::open);
  double fast_keys = 0;
  if (aggregate.fast_map && conf.fast_map && (aggregate.partial || !conf.fast_map_partial_only)) {
    const Bytes page = co_await fast_map.acquire(task.executor.layout.page);
    if (page < task.executor.layout.page) fast_map.release(page);
    const double most = std::ldexp(1, conf.fast_map_capacity_bit);
    fast_keys = std::min({most, std::floor(fast_map.used().real() / (entry_bytes + 8)),
                          keys_that_find_a_bucket(keys.distinct(rows), 2 * most)});
  }
  co_await map.reset();

  co_await task.begin(Phase::consume);
  if (aggregate.leading_keys && task.groups_are_sorted) keys = {KeySpread::clustered, rows, keys.distinct(rows)};
  double run_start = 0;
  // The keys of the first rows stay in the fast map for good, so every later run counts as if it began with those rows.
  double rows_before_run = 0;
  const auto rows_for = [&](double main_keys) { return keys.rows_for(main_keys + fast_keys) - rows_before_run; };
  const std::function<double(double)> progress_at = [&](double main_keys) {
    return std::min((run_start + rows_for(main_keys)) / rows, 1.0);
  };
  for (;;) {
    const std::int64_t wanted = std::llround(keys.distinct(rows_before_run + (rows - run_start)) - fast_keys);
    co_await map.fill(wanted, progress_at);
    if (map.records() == wanted) break;
    if (map.records() == 0) co_await map.fail_to_acquire(map.used() + Bytes::checked(entry_bytes));
    const auto held = static_cast<double>(map.records());
    const double repeats = repeats_in_a_run(task.datasets.repeats_quantile) * std::max(rows_for(held) - held, 0.0);
    run_start += std::min(held + repeats, rows - run_start);
    co_await map.write_spill(map.records());
    map.add_spill_file(map.used(), map.records());
    rows_before_run = keys.rows_for(fast_keys);
    co_await map.reset();
  }
  co_await task.reach(1);
  task.groups_are_sorted = map.spill_files() > 0;
  // After one spill the rest goes to disk too, so the merge holds nothing in the pool.
  if (map.spill_files() > 0) {
    co_await map.write_spill(map.records());
    map.add_spill_file(map.used(), map.records());
    map.free();
  }

  co_await task.begin(Phase::emit);
  fast_map.release(fast_map.used());
  if (map.spill_files() == 0) co_await map.drain();
  co_await map.merge_spills();
  co_await task.reach(1);
  map.close_spills();
}

}  // namespace

Running start(const HashAggregate& aggregate, const Setup& setup) {
  return aggregate.key_bytes == 0 ? Running{} : aggregate_by_hash(aggregate, setup);
}

}  // namespace spillway
