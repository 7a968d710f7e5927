#pragma once

#include <functional>
#include <string_view>

#include "model/operators/consumers/memory_consumer.h"

namespace spillway {

/// Records in pages, and a slot array that doubles at half load. Mirrors BytesToBytesMap. It never spills while it is
/// built: an insert fails, and its owner decides. It uses a short page, so it can fill the task's share to the byte.
class BytesToBytesMap final : public MemoryConsumer {
 public:
  struct Rules {
    std::string_view name;
    std::int64_t initial_slots = 0;
    double record_bytes = 0;  ///< key, value and 16
    double records_per_key = 1;
    SpillFormat file;
  };

  BytesToBytesMap(Task& task, const Rules& rules) : MemoryConsumer{task, rules.name, rules.file}, rules_{rules} {}

  /// Frees everything, and takes the initial array.
  sim::Routine reset();
  void free();

  /// Inserts records until it has `records` in all, or is refused the memory for more. `progress_at` gives the
  /// progress of the step at which it has a number of them.
  sim::Routine fill(std::int64_t records, const std::function<double(double)>& progress_at);

  /// Gives out the records over the current step, freeing each page once it is read. Another consumer can push the
  /// unread pages to disk, which no metric records.
  sim::Routine drain();

  [[nodiscard]] std::int64_t records() const { return records_; }
  [[nodiscard]] Bytes peak() const { return peak_; }

 private:
  [[nodiscard]] Bytes pages_to_push(Bytes wanted) const;
  [[nodiscard]] std::optional<double> spill_seconds(const MemoryConsumer& trigger, Bytes wanted) const override;
  void spill(Bytes wanted) override;

  Rules rules_;
  std::int64_t slots_ = 0;
  std::int64_t records_ = 0;
  std::int64_t page_room_ = 0;
  std::int64_t page_count_ = 0;
  Bytes peak_;
  bool draining_ = false;
};

}  // namespace spillway
