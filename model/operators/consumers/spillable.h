#pragma once

#include <string_view>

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

  sim::Routine insert();
  /// Gives out the merged records over the current step.
  sim::Routine read();
  void free();

 private:
  [[nodiscard]] std::optional<double> spill_seconds(const MemoryConsumer& trigger, Bytes wanted) const override;
  void spill(Bytes wanted) override;
  [[nodiscard]] double estimate(double records) const {
    const Objects& objects = rules_.objects;
    return ((objects.per_record * records) + (objects.per_key * objects.keys.distinct(records))) * estimate_error_;
  }
  [[nodiscard]] std::int64_t records_at_threshold(std::int64_t after) const;
  [[nodiscard]] std::int64_t file_records() const;
  [[nodiscard]] Bytes threshold() const { return task_.program->conf->consumers.spillable_initial_threshold + used(); }

  Rules rules_;
  sim::Random random_;
  Bytes peak_;
  double estimate_error_ = 1;
  std::int64_t in_run_ = 0;
  bool being_read_ = false;
};

}  // namespace spillway
