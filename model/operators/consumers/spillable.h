#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "model/operators/constants.h"
#include "model/operators/consumers/memory_consumer.h"
#include "model/operators/key_curve.h"

namespace spillway {

/// An RDD's map or buffer of Java objects, charged by estimate. Mirrors Spillable, the base of ExternalAppendOnlyMap
/// and of the RDD ExternalSorter. It asks for twice its size whenever it outgrows what it has, and spills when it
/// gets too little.
class Spillable final : public MemoryConsumer {
 public:
  /// The heap that a run of records takes: so much for each record, and so much more for each key among them.
  struct Objects {
    double per_record = 0;
    double per_key = 0;
    KeyCurve keys;
  };
  struct Rules {
    std::string_view name;
    std::int64_t records = 0;
    Objects objects;
    SpillFormat file;
    bool merges_keys = false;  ///< its files hold one record for each key
  };

  Spillable(Task& task, const Rules& rules, sim::Random random)
      : MemoryConsumer{task, rules.name, rules.file, MemoryMode::on_heap}, rules_{rules}, random_{random} {}
  /// Spark reports its peak by its own estimate.
  ~Spillable() override { task_.metrics.peak_execution += peak_; }

  sim::Routine insert() {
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

  /// Gives out the merged records over the current step.
  sim::Routine read() {
    being_read_ = true;
    co_await read_spills();
    co_await task_.reach(1);
    free();
  }

  void free() {
    release(used());
    in_run_ = 0;
  }

 private:
  [[nodiscard]] std::optional<double> spill_seconds(const MemoryConsumer& trigger, Bytes /*wanted*/) const override {
    if (&trigger == this || !being_read_ || in_run_ == 0) return std::nullopt;
    return seconds_for(file_records()) * (1 - task_.rows_taken());
  }

  /// The task's metrics were set when the input ended, so this spill is never reported.
  void spill(Bytes /*wanted*/) override {
    task_.hold(Use::spill_files, size_of(file_records(), disk_record_ * (1 - task_.rows_taken())));
    free();
  }

  [[nodiscard]] double estimate(double records) const {
    const Objects& objects = rules_.objects;
    return ((objects.per_record * records) + (objects.per_key * objects.keys.distinct(records))) * estimate_error_;
  }

  [[nodiscard]] std::int64_t records_at_threshold(std::int64_t after) const {
    std::int64_t low = after / spark::kRecordsPerSizeCheck;
    std::int64_t high = (rules_.records / spark::kRecordsPerSizeCheck) + 1;
    while (high - low > 1) {
      const std::int64_t middle = low + ((high - low) / 2);
      (estimate(static_cast<double>(middle * spark::kRecordsPerSizeCheck)) < threshold().real() ? low : high) = middle;
    }
    return high * spark::kRecordsPerSizeCheck;
  }

  [[nodiscard]] std::int64_t file_records() const {
    return rules_.merges_keys ? std::llround(rules_.objects.keys.distinct(static_cast<double>(in_run_))) : in_run_;
  }

  [[nodiscard]] Bytes threshold() const { return task_.program->conf->consumers.spillable_initial_threshold + used(); }

  Rules rules_;
  sim::Random random_;
  Bytes peak_;
  double estimate_error_ = 1;
  std::int64_t in_run_ = 0;
  bool being_read_ = false;
};

}  // namespace spillway
