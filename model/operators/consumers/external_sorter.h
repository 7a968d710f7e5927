#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <string_view>

#include "model/operators/constants.h"
#include "model/operators/consumers/memory_consumer.h"

namespace spillway {

/// Records in pages, and a pointer array that doubles. Mirrors UnsafeExternalSorter and, with one long a record,
/// ShuffleExternalSorter. While it is filled it spills only for its own requests. While it is read it spills for
/// others, once. Differs from Spark: records are counted, never stored or sorted.
class ExternalSorter final : public MemoryConsumer {
 public:
  struct Rules {
    std::string_view name;
    Bytes initial_array;
    int longs_per_record = 2;
    bool radix = false;       ///< needs half of the array as scratch space; TimSort needs a third
    double record_bytes = 0;  ///< in a page, with its length
    SpillFormat file;
    Bytes largest_page = kMaxBytes;
    std::int64_t force_spill_rows = kIntMax;
    Bytes force_spill_size = kMaxBytes;
    bool reports_peak = true;  ///< Spark adds it to the task's peak execution memory
  };

  ExternalSorter(Task& task, const Rules& rules)
      : MemoryConsumer{task, rules.name, rules.file},
        rules_{rules},
        record_{Bytes::checked(std::ceil(rules.record_bytes))},
        page_{std::max(std::min(task.executor.layout.page, rules.largest_page), record_)},
        records_per_page_{static_cast<std::int64_t>(page_.real() / rules.record_bytes)} {
    rules_.force_spill_rows = std::max<std::int64_t>(rules_.force_spill_rows, 1);
  }

  /// The life of an operator that takes all its input into a sorter, and then gives it out.
  static sim::Routine sort(Task& task, Rules rules, std::int64_t records) {
    ExternalSorter sorter{task, rules};
    co_await task.begin(Phase::open);
    co_await sorter.open();

    co_await task.begin(Phase::consume);
    co_await sorter.insert(records);
    sorter.seal();

    co_await task.begin(Phase::emit);
    co_await sorter.start_reading();
    co_await task.reach(1);
    co_await sorter.read_spills();  // what another consumer forced out meanwhile
    sorter.free();
  }

  /// Takes the initial array, which makes the task active in the pool.
  sim::Routine open() {
    const Bytes granted = co_await acquire(rules_.initial_array);
    if (granted < rules_.initial_array) co_await fail_to_acquire(pages_ + rules_.initial_array);
    array_ = granted;
    capacity_ = capacity_of(array_);
  }

  /// Inserts that many records evenly over `stretch`.
  sim::Routine insert(std::int64_t records, Stretch stretch = {}) {
    const double progress_per_record = (stretch.to - stretch.from) / std::max(static_cast<double>(records), 1.0);
    for (std::int64_t done = 0; done < records;) {
      co_await task_.reach(stretch.from + (static_cast<double>(done) * progress_per_record));
      const bool forced = records_ >= rules_.force_spill_rows || (records_ > 0 && used() >= rules_.force_spill_size);
      if (forced || (records_ == capacity_ && array_ * 2 > spark::kLargestArray)) {
        co_await write_spill(records_);
        spill(0_B);
      }
      if (array_ == 0_B) {
        co_await open();
      } else if (records_ == capacity_) {
        // The old array is held while the new one is sought. A spill on the way makes the new one needless.
        const Bytes granted = co_await acquire(array_ * 2);
        const bool spilled = records_ == 0;
        release(spilled ? granted : array_);
        array_ = spilled ? 0_B : granted;
        capacity_ = spilled ? 0 : capacity_of(array_);
      } else if (page_room_ == 0) {
        const Bytes granted = co_await acquire(page_);
        if (granted < record_) co_await fail_to_acquire(array_ + record_);
        // The array has an entry too.
        if (page_count_ + 1 == spark::kPageTableEntries) co_await fail_for_page_table(array_ + pages_, page_);
        add_pages(1, granted);
      }
      done += add_records(records - done);
      // An array that is small beside a page decides nothing for another task, so it may always come early.
      const Bytes room = std::max(sure_of(), page_ / 8);
      if (room >= std::min(page_, array_ * 3)) done += take_ahead(records - done, room);
    }
    co_await task_.reach(stretch.to);
  }

  /// Ends the input. From here on another consumer can force it out, all but the page of a record that is being read.
  void seal(bool reads_first_record = true) { state_ = reads_first_record ? State::sealed : State::unread; }

  /// From here on a spill writes only the records that the task's operator has not given out.
  sim::Routine start_reading() {
    state_ = State::being_read;
    after_spill();
    co_await merge_spills();
  }

  void free() {
    release(used());
    close_spills();
    forget_records();
    state_ = State::filling;
  }

  [[nodiscard]] std::int64_t records_in_memory() const { return records_; }

 private:
  enum class State { filling, unread, sealed, being_read };

  [[nodiscard]] std::optional<double> spill_seconds(const MemoryConsumer& trigger, Bytes /*wanted*/) const override {
    if (records_ == 0 || (state_ == State::filling && &trigger != this)) return std::nullopt;
    return seconds_for(unread_records());
  }

  void spill(Bytes /*wanted*/) override {
    const std::int64_t written = unread_records();
    // While it is read, the page of the current record stays, and the array is counted. While it is filled, it is not.
    const Bytes kept = state_ == State::filling || state_ == State::unread ? 0_B : last_page_;
    const Bytes reported = state_ == State::filling ? pages_ : pages_ - kept + array_;
    release(pages_ - kept + array_);
    add_spill_file(reported, written);
    forget_records();
  }

  /// The kept page goes with the next record that is read.
  void after_spill() override {
    if (state_ == State::being_read && records_ == 0) release(used());
  }

  [[nodiscard]] std::int64_t capacity_of(Bytes array) const {
    const std::int64_t longs = array.count() / 8;
    const std::int64_t usable = rules_.radix ? longs / 2 : longs * 2 / 3;
    return std::max<std::int64_t>(rules_.longs_per_record == 2 ? usable / 2 : usable, 1);
  }

  [[nodiscard]] std::int64_t unread_records() const {
    if (state_ != State::being_read) return records_;
    return std::llround(static_cast<double>(records_) * (1 - task_.rows_taken()));
  }

  /// Takes in one request the array and the pages for as many of `records` as `room` more bytes hold, short of any
  /// forced spill. Returns how many it has inserted.
  std::int64_t take_ahead(std::int64_t records, Bytes room) {
    room = std::min(room, rules_.force_spill_size - used() - 1_B);
    if (room <= 0_B || array_ == 0_B) return 0;
    const std::int64_t most = std::min({records_ + records, rules_.force_spill_rows,
                                        records_ + ((spark::kPageTableEntries - page_count_ - 1) * records_per_page_)});
    const auto pages_for = [&](std::int64_t total) {
      return (std::max<std::int64_t>(total - records_ - page_room_, 0) + records_per_page_ - 1) / records_per_page_;
    };
    // What it holds beyond `used` while the array doubles to that size.
    const auto while_doubling = [&](Bytes array) {
      return array == array_ ? 0_B : (page_ * pages_for(capacity_of(array / 2))) + array + (array / 2) - array_;
    };
    Bytes array = array_;
    while (capacity_of(array) < most && array * 2 <= std::min(spark::kLargestArray, room)) array += array;
    while (while_doubling(array) > room) array = array / 2;
    const std::int64_t pages = std::min(pages_for(std::min(most, capacity_of(array))), (room - array + array_) / page_);
    const Bytes kept = array - array_ + (page_ * pages);
    const Bytes peak = std::max(while_doubling(array), kept);
    // Tasks of an earlier stage may still hold more than their share.
    if (peak == 0_B || !try_acquire(peak)) return 0;
    task_.observe();
    task_.meter.spend(pages + std::countr_zero(static_cast<std::uint64_t>(array / array_)));
    release(peak - kept);
    array_ = array;
    capacity_ = capacity_of(array);
    add_pages(pages, page_);
    return add_records(most - records_);
  }

  void add_pages(std::int64_t count, Bytes size) {
    page_count_ += count;
    pages_ += size * count;
    if (count > 0) last_page_ = size;
    page_room_ +=
        size == page_ ? records_per_page_ * count : static_cast<std::int64_t>(size.real() / rules_.record_bytes);
  }

  /// Adds as many as fit before the next page, array or forced spill, and returns how many.
  std::int64_t add_records(std::int64_t records) {
    const std::int64_t until_forced = used() >= rules_.force_spill_size ? 1 : rules_.force_spill_rows - records_;
    const std::int64_t batch = std::min({records, capacity_ - records_, until_forced, page_room_});
    records_ += batch;
    page_room_ -= batch;
    return batch;
  }

  void forget_records() {
    const Bytes lower_peak = std::exchange(peak_, std::max(peak_, array_ + pages_));
    if (rules_.reports_peak) task_.metrics.peak_execution += peak_ - lower_peak;
    array_ = pages_ = 0_B;
    records_ = capacity_ = page_room_ = page_count_ = 0;
  }

  Rules rules_;
  Bytes record_;
  Bytes page_;
  std::int64_t records_per_page_;
  State state_ = State::filling;
  Bytes array_;
  Bytes pages_;
  Bytes last_page_;
  Bytes peak_;  ///< of the runs that it has spilled or given out
  std::int64_t page_count_ = 0;
  std::int64_t records_ = 0;
  std::int64_t capacity_ = 0;   ///< of the array
  std::int64_t page_room_ = 0;  ///< records that its pages still take
};

}  // namespace spillway
