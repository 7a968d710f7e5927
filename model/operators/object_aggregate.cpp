#include <algorithm>
#include <cmath>
#include <limits>

#include "model/memory/byte_math.h"
#include "model/operators/collected_group.h"
#include "model/operators/constants.h"
#include "model/operators/consumers/external_sorter.h"
#include "model/operators/task/running_operator.h"

namespace spillway {
namespace {

/// The longest array of a JVM, and so the largest row.
constexpr Bytes kLargestRow = 2_GiB - 16_B;

/// Mirrors ObjectHashAggregateExec. Its groups are heap objects that no pool tracks. At 128 keys it sorts the rest of
/// the input instead, but each group is still built whole, so one huge group ends the JVM and never spills.
/// SortAggregateExec has only that last phase.
class RunningObjectAggregate final : public RunningOperator {
 public:
  RunningObjectAggregate(const ObjectAggregate& aggregate, const Setup& setup)
      : task_{&setup.task},
        in_{setup.in()},
        sort_based_{aggregate.sort_based},
        footprint_{footprint_of_group(aggregate, value_bytes_of(aggregate, in_.row_bytes), setup.quantiles().keys)},
        buffers_{setup.task, sorter_rules(aggregate, setup, setup.out().row_bytes)},
        rest_{setup.task, sorter_rules(aggregate, setup, in_.row_bytes)} {
    ObjectAggregate drawn = aggregate;
    drawn.retained = aggregate.retained.at(setup.quantiles().size);
    const double rows = std::max(in_.flow().rows, 1.0);
    const double groups = std::max(setup.out().flow().rows, 1.0);
    collected_ = collected_bytes(drawn, in_.flow());
    largest_group_ = collected_ * std::max(1 / groups, static_cast<double>(in_.largest_key) / rows);
    gaps_ = footprint_.needs_gap * setup.gaps_per_large_array();

    fallback_keys_ = setup.conf().object_fallback_keys;
    const double hashed_rows = setup.work.key_curve(setup.op, in_).rows_for(static_cast<double>(fallback_keys_));
    hashed_share_ = aggregate.key_bytes == 0 || sort_based_ ? 1 : std::min(hashed_rows / rows, 1.0);
  }

  sim::Routine consume() override {
    constexpr int kInstalments = 4;
    const Bytes instalment = Bytes::checked(collected_ * hashed_share_ * footprint_.objects / kInstalments);
    for (int i = 1; i <= kInstalments; ++i) {
      co_await task_->reach(hashed_share_ * i / kInstalments);
      hold(held_ + instalment);
    }
    if (!falls_back()) co_return;
    co_await buffers_.insert(fallback_keys_, Stretch{hashed_share_, hashed_share_});
    buffers_.seal(/*reads_first_record=*/false);
    hold(0_B);
    co_await rest_.insert(std::llround(in_.flow().rows * (1 - hashed_share_)), Stretch{hashed_share_, 1});
    rest_.seal();
  }

  sim::Routine emit() override {
    if (falls_back()) co_await rest_.merge();
    co_await task_->reach(0.5);
    const Bytes group = Bytes::checked(largest_group_);
    const Bytes objects = falls_back() || sort_based_ ? share_of(group, footprint_.objects) : held_;
    hold(objects + share_of(group, footprint_.row));
    task_->hold(Use::large_arrays, share_of(group, gaps_));
    task_->drop(Use::large_arrays, share_of(group, gaps_));
    if (group > kLargestRow) {
      TaskFailure failure{TaskFailure::Kind::heap_oom, "one group, which must fit in one array,"};
      failure.reading.parts[Use::collected_values] = group;
      failure.reading.limit = kLargestRow;
      co_await task_->fail(failure);
    }
    co_await task_->reach(1);
    hold(0_B);
    buffers_.free();
    rest_.free();
  }

 private:
  static ExternalSorter::Rules sorter_rules(const ObjectAggregate& aggregate, const Setup& setup, double value_bytes) {
    constexpr double kOneFixedWidthKey = 16;
    return {.name = "object aggregation",
            .initial_array = 16_B * setup.conf().sort_initial_buffer,
            .radix = aggregate.key_bytes == kOneFixedWidthKey,
            .record_bytes = aggregate.key_bytes + value_bytes + 8,
            .file = setup.spill_format(value_bytes, aggregate.key_bytes + 16, {measured::kRepeatedPrefix}),
            .page = setup.task.page_size(),
            .force_spill_rows = std::numeric_limits<std::int64_t>::max()};
  }

  [[nodiscard]] bool falls_back() const { return hashed_share_ < 1; }

  void hold(Bytes in_all) { task_->hold(Use::collected_values, in_all - std::exchange(held_, in_all)); }

  TaskContext* task_;
  Rows in_;
  bool sort_based_;
  GroupFootprint footprint_;
  ExternalSorter buffers_;  ///< the groups that were hashed
  ExternalSorter rest_;     ///< every later row, unaggregated
  double collected_ = 0;
  double gaps_ = 0;
  double largest_group_ = 0;
  std::int64_t fallback_keys_ = 0;
  double hashed_share_ = 1;  ///< of the input, before it falls back
  Bytes held_;
};

}  // namespace

Running start(const ObjectAggregate& aggregate, const Setup& setup) {
  if (setup.in().count == 0) return nullptr;
  return std::make_unique<RunningObjectAggregate>(aggregate, setup);
}

}  // namespace spillway
