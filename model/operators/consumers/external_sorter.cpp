#include "model/operators/consumers/external_sorter.h"

#include <algorithm>
#include <cmath>

#include "model/memory/byte_math.h"

namespace spillway {
namespace {

/// The largest array that TaskMemoryManager hands out.
constexpr Bytes kLargestArray{((std::int64_t{1} << 31) - 1) * 8};

}  // namespace

ExternalSorter::ExternalSorter(TaskContext& task, const Rules& rules)
    : MemoryConsumer{rules.name, task.executor().page_mode()}, task_{&task}, rules_{rules}, readers_{task} {
  rules_.force_spill_rows = std::max<std::int64_t>(rules_.force_spill_rows, 1);
  task.memory().add(*this);
}

std::int64_t ExternalSorter::capacity_of(Bytes array) const {
  const std::int64_t longs = array.count() / 8;
  const std::int64_t usable = rules_.radix ? longs / 2 : longs * 2 / 3;
  return std::max<std::int64_t>(rules_.longs_per_record == 2 ? usable / 2 : usable, 1);
}

sim::Routine ExternalSorter::open() {
  const Bytes granted = co_await task_->acquire(*this, rules_.initial_array);
  if (granted < rules_.initial_array) co_await task_->fail_to_acquire(*this, pages_ + rules_.initial_array);
  array_ = granted;
  capacity_ = capacity_of(array_);
}

inline std::int64_t ExternalSorter::fill(std::int64_t records) {
  const std::int64_t until_forced = used() >= rules_.force_spill_size ? 1 : rules_.force_spill_rows - records_;
  const std::int64_t room = std::min(std::min(capacity_ - records_, until_forced), std::int64_t{page_room_});
  const std::int64_t batch = std::min(records, room);
  records_ += batch;
  page_room_ -= batch;
  return batch;
}

/// How many pages, at least one, `records` fill before anything else happens, if the task is sure to get them all.
inline std::int64_t ExternalSorter::sure_pages(std::int64_t records, Bytes page, std::int64_t records_per_page) const {
  const std::int64_t in_this_run = std::min({records, capacity_ - records_, rules_.force_spill_rows - records_});
  std::int64_t pages = std::min({in_this_run / records_per_page, (rules_.force_spill_size - used()) / page - 1,
                                 TaskContext::kPageTableEntries - page_count_ - 1});
  while (pages > 1 && !task_->is_sure_of(mode(), page * pages)) pages /= 2;
  return std::max<std::int64_t>(pages, 1);
}

sim::Routine ExternalSorter::insert(std::int64_t records, Stretch stretch) {
  const Bytes record = Bytes::checked(std::ceil(rules_.record_bytes));
  const Bytes page = std::max(rules_.page, record);
  const auto records_per_page = static_cast<std::int64_t>(page.real() / rules_.record_bytes);
  const double progress_per_record = (stretch.to - stretch.from) / std::max(static_cast<double>(records), 1.0);

  for (std::int64_t done = 0; done < records;) {
    const bool needs_no_turn = !must_spill() && task_->is_sure_of(mode(), records_ == capacity_ ? array_ * 2 : page);
    if (needs_no_turn) {
      task_->meter().spend();
    } else {
      co_await task_->reach(stretch.from + (static_cast<double>(done) * progress_per_record));
    }
    if (must_spill() || (records_ == capacity_ && array_ * 2 > kLargestArray)) {
      co_await task_->write_spill(*spill_seconds(*this, 0_B));
      spill(0_B);
    }
    if (array_ == 0_B) {
      co_await open();
    } else if (records_ == capacity_) {
      // The old array is held while the new one is sought. A spill on the way makes the new one needless.
      const Bytes granted = co_await task_->acquire(*this, array_ * 2);
      const bool spilled = records_ == 0;
      task_->release(*this, spilled ? granted : array_);
      array_ = spilled ? 0_B : granted;
      capacity_ = spilled ? 0 : capacity_of(array_);
    } else if (page_room_ == 0) {
      const std::int64_t count = needs_no_turn ? sure_pages(records - done, page, records_per_page) : 1;
      task_->meter().spend(count - 1);
      const Bytes granted = co_await task_->acquire(*this, page * count);
      if (granted < record) co_await task_->fail_to_acquire(*this, array_ + record);
      // The array has an entry too.
      page_count_ += count;
      if (page_count_ == TaskContext::kPageTableEntries) co_await task_->fail_for_page_table(array_ + pages_, page);
      pages_ += granted;
      last_page_ = std::min(granted, page);
      page_room_ = granted == page * count ? records_per_page * count
                                           : static_cast<std::int64_t>(granted.real() / rules_.record_bytes);
    }
    done += fill(records - done);
  }
  co_await task_->reach(stretch.to);
}

void ExternalSorter::seal(bool reads_first_record) { state_ = reads_first_record ? State::sealed : State::unread; }

TaskContext::Wait ExternalSorter::merge() {
  if (files_ > 0) readers_.open(files_);
  return task_->read_spill(std::exchange(spill_seconds_, 0));
}

sim::Routine ExternalSorter::read() {
  state_ = State::being_read;
  after_spill();
  co_await merge();
  co_await task_->reach(1);
  co_await task_->read_spill(spill_seconds_);
  free();
}

void ExternalSorter::forget_records() {
  peak_ = std::max(peak_, array_ + pages_);
  array_ = pages_ = 0_B;
  records_ = capacity_ = page_room_ = page_count_ = 0;
}

void ExternalSorter::free() {
  task_->release(*this, used());
  if (files_ > 0) readers_.close();
  forget_records();
  files_ = 0;
  state_ = State::filling;
}

std::int64_t ExternalSorter::unread_records() const {
  if (state_ != State::being_read) return records_;
  return std::llround(static_cast<double>(records_) * (1 - task_->progress()));
}

std::optional<double> ExternalSorter::spill_seconds(const MemoryConsumer& trigger, Bytes /*wanted*/) const {
  if (records_ == 0 || (state_ == State::filling && &trigger != this)) return std::nullopt;
  return rules_.file.seconds(unread_records());
}

void ExternalSorter::spill(Bytes /*wanted*/) {
  const std::int64_t written = unread_records();
  // While it is read, the page of the current record stays, and the array is counted. While it is filled, it is not.
  const Bytes kept = state_ == State::filling || state_ == State::unread ? 0_B : last_page_;
  const Bytes reported = state_ == State::filling ? pages_ : pages_ - kept + array_;
  task_->release(*this, pages_ - kept + array_);
  task_->report_spill(*this, reported, size_of(written, rules_.file.disk_record));
  spill_seconds_ += rules_.file.seconds(written);
  ++files_;
  forget_records();
}

// The kept page goes with the next record that is read.
void ExternalSorter::after_spill() {
  if (state_ == State::being_read && records_ == 0) task_->release(*this, used());
}

}  // namespace spillway
