#include "model/operators/consumers/spillable.h"

#include <algorithm>
#include <cmath>

#include "model/operators/constants.h"

namespace spillway {

std::int64_t Spillable::records_at_threshold(std::int64_t after) const {
  std::int64_t low = after / spark::kRecordsPerSizeCheck;
  std::int64_t high = (rules_.records / spark::kRecordsPerSizeCheck) + 1;
  while (high - low > 1) {
    const std::int64_t middle = low + ((high - low) / 2);
    (estimate(static_cast<double>(middle * spark::kRecordsPerSizeCheck)) < threshold().real() ? low : high) = middle;
  }
  return high * spark::kRecordsPerSizeCheck;
}

sim::Routine Spillable::insert() {
  const ConsumerConf& conf = task_.program->conf->consumers;
  const auto total = static_cast<double>(rules_.records);
  task_.hold(Use::rdd_objects, std::min(conf.spillable_initial_threshold, Bytes::checked(estimate(total))));
  for (std::int64_t run_start = 0;;) {
    estimate_error_ = std::exp(measured::kSamplingError * random_.normal());
    in_run_ = std::min(records_at_threshold(in_run_), conf.force_spill_rows + 1);
    if (in_run_ > rules_.records - run_start) {
      in_run_ = rules_.records - run_start;
      break;
    }
    co_await task_.reach(static_cast<double>(run_start + in_run_) / total);
    const Bytes size = Bytes::checked(estimate(static_cast<double>(in_run_)));
    const bool forced = in_run_ > conf.force_spill_rows || size > conf.force_spill_size;
    if (!forced && size >= threshold()) co_await acquire((size * 2) - threshold());
    if (forced || size >= threshold()) {
      co_await write_spill(file_records());
      run_start += in_run_;
      peak_ = std::max(peak_, size);
      add_spill_file(size, file_records());
      free();
    }
  }
  peak_ = std::max(peak_, Bytes::checked(estimate(static_cast<double>(in_run_))));
  co_await task_.reach(1);
}

std::int64_t Spillable::file_records() const {
  return rules_.merges_keys ? std::llround(rules_.objects.keys.distinct(static_cast<double>(in_run_))) : in_run_;
}

sim::Routine Spillable::read() {
  being_read_ = true;
  co_await read_spills();
  co_await task_.reach(1);
  free();
}

void Spillable::free() {
  release(used());
  in_run_ = 0;
}

std::optional<double> Spillable::spill_seconds(const MemoryConsumer& trigger, Bytes /*wanted*/) const {
  if (&trigger == this || !being_read_ || in_run_ == 0) return std::nullopt;
  return seconds_for(file_records()) * (1 - task_.progress());
}

// The task's metrics were set when the input ended, so this spill is never reported.
void Spillable::spill(Bytes /*wanted*/) {
  task_.hold(Use::spill_files, size_of(file_records(), disk_record_ * (1 - task_.progress())));
  free();
}

}  // namespace spillway
