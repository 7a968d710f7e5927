#include <algorithm>
#include <cmath>

#include "model/memory/byte_math.h"
#include "model/operators/constants.h"
#include "model/operators/consumers/bytes_to_bytes_map.h"
#include "model/operators/consumers/spill_readers.h"
#include "model/operators/task/running_operator.h"

namespace spillway {
namespace {

constexpr std::int64_t kInitialAggregateSlots = 16384;
constexpr double kMapRecordHeader = 16;
/// No count shows in what order keys come, or how unequal they are. Most trials take the order as random. In the others
/// a full map has absorbed as little as half, or as much as twice, the repeats that its key curve gives.
double repeats_in_a_run(double quantile) {
  constexpr double kTail = 0.15;
  return std::exp2((quantile - std::clamp(quantile, kTail, 1 - kTail)) / kTail);
}

RecordOrder order_of(const HashAggregate& aggregate) {
  constexpr double kOneNumber = 16;
  if (aggregate.key_bytes <= kOneNumber) return {measured::kGroupPrefix};
  return {measured::kRepeatedPrefix, aggregate.key_bytes / (aggregate.key_bytes + aggregate.buffer_bytes)};
}

/// The fast map tries two buckets for a key, so it turns one away as often as the square of its load.
double keys_that_find_a_bucket(double keys, double buckets) {
  const double offered = std::min(keys, buckets);
  return offered - std::floor(offered * offered * offered / (3 * buckets * buckets));
}

/// Mirrors HashAggregateExec: a first-level map in one page, and a main map that is sorted to disk when it is full.
/// Hashing then goes on, so a key that recurs is spilled again.
class RunningHashAggregate final : public RunningOperator {
 public:
  RunningHashAggregate(const HashAggregate& aggregate, const Setup& setup)
      : task_{&setup.task},
        rows_{setup.in().flow().rows},
        keys_{setup.work.key_curve(setup.op, setup.in())},
        repeats_{repeats_in_a_run(setup.task.host().datasets->repeats_quantile)},
        leading_keys_{aggregate.leading_keys},
        entry_bytes_{aggregate.key_bytes + aggregate.buffer_bytes},
        // The two rows have one more word of null bits than the shuffled row that shows how they compress.
        file_{setup.spill_format(entry_bytes_ - 8, 8 + kMapRecordHeader, order_of(aggregate))},
        has_fast_map_{aggregate.fast_map && setup.conf().fast_map &&
                      (aggregate.partial || !setup.conf().fast_map_partial_only)},
        fast_map_{"aggregation", setup.task.executor().page_mode()},
        map_{setup.task, {"aggregation", kInitialAggregateSlots, entry_bytes_ + kMapRecordHeader, 1, file_}},
        readers_{setup.task} {
    task_->memory().add(fast_map_);
  }

  sim::Routine open() override {
    if (has_fast_map_) {
      const Bytes page = co_await task_->acquire(fast_map_, task_->page_size());
      if (page < task_->page_size()) task_->release(fast_map_, page);
      const double most = std::ldexp(1, task_->conf().consumers.fast_map_capacity_bit);
      fast_keys_ = std::min({most, std::floor(fast_map_.used().real() / (entry_bytes_ + 8)),
                             keys_that_find_a_bucket(keys_.distinct(rows_), 2 * most)});
    }
    co_await map_.reset();
  }

  sim::Routine consume() override {
    if (leading_keys_ && task_->groups_are_sorted()) keys_ = {KeySpread::clustered, rows_, keys_.distinct(rows_)};
    for (double run_start = 0;;) {
      const std::int64_t wanted = main_keys_in(rows_ - run_start);
      while (map_.records() < wanted) {
        co_await task_->reach(std::min((run_start + rows_for(map_.records())) / rows_, 1.0));
        co_await map_.make_room();
        if (map_.room() == 0) break;
        map_.add(std::min(map_.room(), wanted - map_.records()));
        co_await task_->reach(std::min((run_start + rows_for(map_.records())) / rows_, 1.0));
        co_await map_.grow_if_full();
      }
      if (map_.records() == wanted) break;
      if (map_.records() == 0) co_await task_->fail_to_acquire(map_, map_.used() + Bytes::checked(entry_bytes_));
      const auto keys = static_cast<double>(map_.records());
      run_start += std::min(keys + (repeats_ * std::max(rows_for(map_.records()) - keys, 0.0)), rows_ - run_start);
      co_await spill();
      co_await map_.reset();
    }
    co_await task_->reach(1);
    task_->note_groups_sorted(files_ > 0);
    // After one spill the rest goes to disk too, so the merge holds nothing in the pool.
    if (files_ > 0) {
      co_await spill();
      map_.free();
    }
  }

  sim::Routine emit() override {
    task_->release(fast_map_, fast_map_.used());
    if (files_ == 0) {
      co_await map_.drain();
      co_return;
    }
    readers_.open(files_);
    co_await task_->read_spill(spill_seconds_);
    co_await task_->reach(1);
    readers_.close();
  }

  [[nodiscard]] Bytes reported_peak() const override { return map_.peak(); }

 private:
  /// The keys of the first rows stay in the fast map for good, so every run counts as if it began with those rows.
  [[nodiscard]] double rows_before_run() const { return files_ == 0 ? 0 : keys_.rows_for(fast_keys_); }

  [[nodiscard]] std::int64_t main_keys_in(double rows) const {
    return std::llround(keys_.distinct(rows_before_run() + rows) - fast_keys_);
  }

  [[nodiscard]] double rows_for(std::int64_t main_keys) const {
    return keys_.rows_for(static_cast<double>(main_keys) + fast_keys_) - rows_before_run();
  }

  sim::Routine spill() {
    co_await task_->write_spill(file_.seconds(map_.records()));
    task_->report_spill(map_, map_.used(), size_of(map_.records(), file_.disk_record));
    spill_seconds_ += file_.seconds(map_.records());
    ++files_;
  }

  TaskContext* task_;
  double rows_;
  KeyCurve keys_;
  double repeats_;
  bool leading_keys_;
  double entry_bytes_;
  SpillFormat file_;
  bool has_fast_map_;
  MemoryConsumer fast_map_;
  double fast_keys_ = 0;
  BytesToBytesMap map_;
  SpillReaders readers_;
  std::int64_t files_ = 0;
  double spill_seconds_ = 0;  ///< the cost of its files so far
};

}  // namespace

Running start(const HashAggregate& aggregate, const Setup& setup) {
  if (aggregate.key_bytes == 0) return nullptr;
  return std::make_unique<RunningHashAggregate>(aggregate, setup);
}

}  // namespace spillway
