#include <algorithm>

#include "model/memory/byte_math.h"
#include "model/operators/constants.h"
#include "model/operators/consumers/spillable.h"
#include "model/operators/task/running_operator.h"

namespace spillway {
namespace {

Spillable::Objects objects_of(const RddCombine& combine, const Setup& setup) {
  const double records = std::max(setup.in().flow().rows, 1.0);
  const double distinct = records / combine.rows_per_key.at(setup.quantiles().keys);
  const bool reduces = combine.map == RddMap::reduced;
  const KeyCurve keys = reduces ? setup.work.merged_key_curve(setup.op, records, distinct)
                                : KeyCurve{KeySpread::partitioned, records, distinct};
  const double measured = std::max(records * combine.measured_over, 1.0);
  const double new_keys = keys.distinct(measured) / measured;
  const double bytes = combine.object_bytes.at(setup.quantiles().size);
  double of_keys = reduces ? bytes : 0;
  if (combine.map == RddMap::groups) {
    of_keys = std::clamp(bytes - RddCombine::kLeastValueBytes, 0.0, RddCombine::kKeyBytes * new_keys);
  }
  const double growth = setup.task.executor().layout().compressed_pointers ? 1 : measured::kWidePointerGrowth;
  return {growth * (bytes - of_keys), growth * of_keys / new_keys, keys};
}

class RunningRddCombine final : public RunningOperator {
 public:
  RunningRddCombine(const Spillable::Rules& rules, const Setup& setup, Bytes largest_group)
      : task_{&setup.task},
        map_{setup.task, rules,
             setup.work.draws().under(setup.op).under(static_cast<std::uint64_t>(setup.partition)).stream()},
        largest_group_{largest_group} {}

  sim::Routine consume() override { return map_.insert(); }
  sim::Routine emit() override {
    // A key's values are merged into one buffer, however often they were spilled.
    task_->hold(Use::rdd_objects, std::max(0_B, largest_group_ - map_.used()));
    return map_.read();
  }

  [[nodiscard]] Bytes reported_peak() const override { return map_.peak(); }

 private:
  TaskContext* task_;
  Spillable map_;
  Bytes largest_group_;
};

}  // namespace

Running start(const RddCombine& combine, const Setup& setup) {
  const Rows& in = setup.in();
  const bool sorted = combine.map == RddMap::sorted;
  const bool compressed = sorted ? setup.conf().shuffle_compress : setup.conf().spill_compress;
  const auto& known = setup.work.program().operators[setup.op]->spill_compression;
  const double compression =
      known ? known->at(setup.quantiles().compression) : setup.work.program().facts[setup.op].compression;
  const Spillable::Rules rules{
      .name = sorted ? "RDD sort" : "RDD map",
      .records = in.count,
      .objects = objects_of(combine, setup),
      .file = setup.task.spill_format(in.row_bytes, in.row_bytes * (compressed ? compression : 1)),
      .merges_keys = combine.map == RddMap::reduced};
  const bool groups = combine.map == RddMap::groups;
  const Bytes largest_group = groups ? size_of(in.largest_key, combine.object_bytes.at(setup.quantiles().size)) : 0_B;
  return std::make_unique<RunningRddCombine>(rules, setup, largest_group);
}

}  // namespace spillway
