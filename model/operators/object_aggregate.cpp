#include <algorithm>
#include <cmath>
#include <limits>

#include "model/operators/collected_group.h"
#include "model/operators/constants.h"
#include "model/operators/consumers/external_sorter.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

ExternalSorter::Rules sorter_rules(const ObjectAggregate& aggregate, const Setup& setup, double value_bytes) {
  return {.name = "object aggregation",
          .initial_array = 16_B * setup.conf().sort_initial_buffer,
          .radix = aggregate.key_bytes == spark::kOneNumberRow,
          .record_bytes = aggregate.key_bytes + value_bytes + 8,
          .file = setup.spill_format(value_bytes, aggregate.key_bytes + 16, measured::kRepeatedPrefix),
          .force_spill_rows = std::numeric_limits<std::int64_t>::max(),
          .reports_peak = false};
}

/// Mirrors ObjectHashAggregateExec. Its groups are heap objects that no pool tracks. At 128 keys it sorts the rest of
/// the input instead, but each group is still built whole, so one huge group ends the JVM and never spills.
/// SortAggregateExec has only that last phase.
sim::Routine aggregate_objects(ObjectAggregate aggregate, const Setup& setup) {
  Task& task = setup.task;
  const Rows& in = setup.in();
  const double rows = in.flow().rows;
  aggregate.retained = setup.drawn(aggregate.retained);
  const double collected = collected_bytes(aggregate, in.flow());
  const GroupFootprint footprint =
      footprint_of_group(aggregate, value_bytes_of(aggregate, in.row_bytes), setup.quantiles().keys);
  const std::int64_t fallback_keys = setup.conf().object_fallback_keys;
  const double hashed_rows = setup.work.key_curve(setup.op, in).rows_for(static_cast<double>(fallback_keys));
  const double hashed_share = aggregate.key_bytes == 0 || aggregate.sort_based ? 1 : std::min(hashed_rows / rows, 1.0);
  const bool falls_back = hashed_share < 1;
  ExternalSorter hashed_groups{task, sorter_rules(aggregate, setup, setup.out().row_bytes)};
  ExternalSorter later_rows{task, sorter_rules(aggregate, setup, in.row_bytes)};
  Bytes held;
  const auto hold = [&](Bytes in_all) { task.hold(Use::collected_values, in_all - std::exchange(held, in_all)); };

  if (!aggregate.sort_based) {
    co_await task.begin(Phase::consume);
    constexpr int kInstalments = 4;
    for (int i = 1; i <= kInstalments; ++i) {
      co_await task.reach(hashed_share * i / kInstalments);
      hold(Bytes::checked(collected * hashed_share * footprint.objects / kInstalments) * i);
    }
  }
  if (falls_back) {
    co_await hashed_groups.insert(fallback_keys, Stretch{hashed_share, hashed_share});
    hashed_groups.seal(/*reads_first_record=*/false);
    hold(0_B);
    co_await later_rows.insert(std::llround(rows * (1 - hashed_share)), Stretch{hashed_share, 1});
    later_rows.seal();
  }

  co_await task.begin(Phase::emit);
  co_await later_rows.start_reading();
  co_await task.reach(0.5);
  const double mean_share = 1 / std::max(setup.out().flow().rows, 1.0);
  const Bytes group = Bytes::checked(collected * std::max(mean_share, static_cast<double>(in.largest_key) / rows));
  hold((falls_back || aggregate.sort_based ? share_of(group, footprint.objects) : held) +
       share_of(group, footprint.row));
  task.touch(Use::large_arrays, share_of(group, footprint.needs_gap * setup.gaps_per_large_array()));
  if (group > spark::kLargestRow) {
    const Gauge reading{{{Use::collected_values, group}}, spark::kLargestRow};
    co_await task.fail(FailureKind::heap_oom, reading, "one group, which must fit in one array,");
  }
  co_await task.reach(1);
  hold(0_B);
  hashed_groups.free();
  later_rows.free();
}

}  // namespace

Running start(const ObjectAggregate& aggregate, const Setup& setup) {
  return setup.in().count == 0 ? Running{} : aggregate_objects(aggregate, setup);
}

}  // namespace spillway
