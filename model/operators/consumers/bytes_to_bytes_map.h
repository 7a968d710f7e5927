#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>

#include "model/operators/constants.h"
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
  sim::Routine reset() {
    free();
    const Bytes array = spark::kMapSlot * rules_.initial_slots;
    const Bytes granted = co_await acquire(array);
    if (granted < array) co_await fail_to_acquire(array);
    slots_ = rules_.initial_slots;
  }

  void free() {
    release(used());
    slots_ = records_ = page_room_ = page_count_ = 0;
  }

  /// Inserts records until it has `records` in all, or is refused the memory for more. `progress_at` gives the
  /// progress of the step at which it has a number of them.
  sim::Routine fill(std::int64_t records, const std::function<double(double)>& progress_at) {
    const Bytes least_page = Bytes::checked(std::ceil(rules_.record_bytes)) + spark::kMapPageHeader;
    if (records_ < records) co_await task_.reach(progress_at(static_cast<double>(records_)));
    while (records_ < records) {
      const std::int64_t half_full = size_of(slots_, rules_.records_per_key / 2).count();
      if (records_ >= half_full) co_return;  // a refusal to grow is final
      if (page_room_ == 0) {
        const Bytes granted = co_await acquire(std::max(task_.executor.layout.page, least_page));
        if (granted < least_page) co_return release(granted);
        if (++page_count_ == spark::kPageTableEntries) co_await fail_for_page_table(used() - granted, granted);
        peak_ = std::max(peak_, used());
        page_room_ = static_cast<std::int64_t>((granted - spark::kMapPageHeader).real() / rules_.record_bytes);
      }
      const std::int64_t batch = std::min({page_room_, half_full - records_, records - records_});
      records_ += batch;
      page_room_ -= batch;
      co_await task_.reach(progress_at(static_cast<double>(records_)));
      if (records_ < half_full || slots_ >= spark::kMostMapSlots) continue;

      const Bytes old_array = spark::kMapSlot * slots_;
      const Bytes granted = co_await acquire(old_array * 2);
      peak_ = std::max(peak_, used());
      release(granted == old_array * 2 ? old_array : granted);
      if (granted == old_array * 2) slots_ *= 2;
    }
  }

  /// Gives out the records over the current step, freeing each page once it is read. Another consumer can push the
  /// unread pages to disk, which no metric records.
  sim::Routine drain() {
    release(spark::kMapSlot * slots_);
    draining_ = true;
    const Bytes pages = used();
    const Bytes page = task_.executor.layout.page;
    for (Bytes read = page; used() > page; read += page) {
      co_await task_.reach(std::min(read.real() / pages.real(), 1.0));
      release(std::min(used(), page));
    }
    co_await task_.reach(1);
    draining_ = false;
    free();
  }

  [[nodiscard]] std::int64_t records() const { return records_; }
  [[nodiscard]] Bytes peak() const { return peak_; }

 private:
  [[nodiscard]] Bytes pages_to_push(Bytes wanted) const {
    const Bytes page = task_.executor.layout.page;
    return std::clamp(used() - page, 0_B, page * ((wanted + page - 1_B) / page));
  }

  [[nodiscard]] std::optional<double> spill_seconds(const MemoryConsumer& /*trigger*/, Bytes wanted) const override {
    if (!draining_ || pages_to_push(wanted) == 0_B) return std::nullopt;
    return pages_to_push(wanted).real() / rules_.record_bytes * record_seconds_;
  }

  void spill(Bytes wanted) override {
    const Bytes pushed = pages_to_push(wanted);
    release(pushed);
    task_.hold(Use::spill_files, share_of(pushed, disk_record_ / rules_.record_bytes));
  }

  Rules rules_;
  std::int64_t slots_ = 0;
  std::int64_t records_ = 0;
  std::int64_t page_room_ = 0;
  std::int64_t page_count_ = 0;
  Bytes peak_;
  bool draining_ = false;
};

}  // namespace spillway
