#pragma once

#include <string_view>

#include "model/operators/consumers/spill_readers.h"
#include "model/operators/task/task_context.h"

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
    Bytes page;
    std::int64_t force_spill_rows = kIntMax;
    Bytes force_spill_size = kMaxBytes;
  };

  ExternalSorter(TaskContext& task, const Rules& rules);

  /// Takes the initial array, which makes the task active in the pool.
  sim::Routine open();
  /// Inserts that many records evenly over `stretch`.
  sim::Routine insert(std::int64_t records, Stretch stretch = {});
  /// Ends the input. From here on another consumer can force it out, all but the page of a record that is being read.
  void seal(bool reads_first_record = true);
  /// Gives out the sorted records over the current step, and frees everything with the last.
  sim::Routine read();
  /// Opens its files for a merge, and waits for the time that reading them takes.
  TaskContext::Wait merge();
  void free();

  [[nodiscard]] Bytes peak() const { return peak_; }
  [[nodiscard]] std::int64_t files() const { return files_; }
  [[nodiscard]] std::int64_t records_in_memory() const { return records_; }

  [[nodiscard]] std::optional<double> spill_seconds(const MemoryConsumer& trigger, Bytes wanted) const override;
  void spill(Bytes wanted) override;
  void after_spill() override;

 private:
  enum class State { filling, unread, sealed, being_read };

  [[nodiscard]] std::int64_t capacity_of(Bytes array) const;
  [[nodiscard]] std::int64_t unread_records() const;
  [[nodiscard]] bool must_spill() const {
    return records_ >= rules_.force_spill_rows || (records_ > 0 && used() >= rules_.force_spill_size);
  }
  /// Adds as many as fit before the next page, array or forced spill, and returns how many.
  std::int64_t fill(std::int64_t records);
  [[nodiscard]] std::int64_t sure_pages(std::int64_t records, Bytes page, std::int64_t records_per_page) const;
  void forget_records();

  TaskContext* task_;
  Rules rules_;
  SpillReaders readers_;
  State state_ = State::filling;
  Bytes array_;
  Bytes pages_;
  Bytes last_page_;
  Bytes peak_;  ///< of the runs that it has spilled or given out
  std::int64_t page_count_ = 0;
  std::int64_t records_ = 0;
  std::int64_t capacity_ = 0;   ///< of the array
  std::int64_t page_room_ = 0;  ///< records that its pages still take
  std::int64_t files_ = 0;
  double spill_seconds_ = 0;  ///< the cost of its files so far
};

}  // namespace spillway
