#pragma once

#include <string_view>

#include "model/operators/consumers/memory_consumer.h"

namespace spillway {

/// A stretch of a step's progress.
struct Stretch {
  double from = 0;
  double to = 1;
  [[nodiscard]] double at(double share) const { return from + ((to - from) * share); }
};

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

  ExternalSorter(Task& task, const Rules& rules);

  /// The life of an operator that takes all its input into a sorter, and then gives it out.
  static sim::Routine sort(Task& task, Rules rules, std::int64_t records);

  /// Takes the initial array, which makes the task active in the pool.
  sim::Routine open();
  /// Inserts that many records evenly over `stretch`.
  sim::Routine insert(std::int64_t records, Stretch stretch = {});
  /// Ends the input. From here on another consumer can force it out, all but the page of a record that is being read.
  void seal(bool reads_first_record = true) { state_ = reads_first_record ? State::sealed : State::unread; }
  void free();

  [[nodiscard]] std::int64_t records_in_memory() const { return records_; }

 private:
  enum class State { filling, unread, sealed, being_read };

  [[nodiscard]] std::optional<double> spill_seconds(const MemoryConsumer& trigger, Bytes wanted) const override;
  void spill(Bytes wanted) override;
  void after_spill() override;
  [[nodiscard]] std::int64_t capacity_of(Bytes array) const;
  [[nodiscard]] std::int64_t unread_records() const;
  std::int64_t take_ahead(std::int64_t records, Bytes room);
  void add_pages(std::int64_t count, Bytes size);
  /// Adds as many as fit before the next page, array or forced spill, and returns how many.
  std::int64_t add_records(std::int64_t records);
  void forget_records();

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
