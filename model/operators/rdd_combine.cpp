#include <algorithm>

#include "model/operators/constants.h"
#include "model/operators/consumers/spillable.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

Spillable::Objects objects_of(const RddCombine& combine, const Setup& setup) {
  const double records = std::max(setup.in().flow().rows, 1.0);
  const KeyCurve keys{KeySpread::partitioned, records, records / combine.rows_per_key.at(setup.quantiles().keys)};
  const double measured = std::max(records * combine.measured_over, 1.0);
  const double new_keys = keys.distinct(measured) / measured;
  const double bytes = setup.drawn(combine.object_bytes);
  double of_keys = combine.map == RddMap::reduced ? bytes : 0;
  if (combine.map == RddMap::groups) {
    of_keys = std::clamp(bytes - RddCombine::kLeastValueBytes, 0.0, RddCombine::kKeyBytes * new_keys);
  }
  const double growth = setup.task.executor.layout.compressed_pointers ? 1 : measured::kWidePointerGrowth;
  return {growth * (bytes - of_keys), growth * of_keys / new_keys, keys};
}

}  // namespace

Running start(const RddCombine& combine, const Setup& setup) {
  Task& task = setup.task;
  const Rows& in = setup.in();
  const bool sorted = combine.map == RddMap::sorted;
  const bool compressed = sorted ? setup.conf().shuffle_compress : setup.conf().spill_compress;
  const double compression =
      setup.spec().spill_compression.value_or(setup.spec().compression).at(setup.quantiles().compression);
  const Spillable::Rules rules{
      .name = sorted ? "RDD sort" : "RDD map",
      .records = in.count,
      .objects = objects_of(combine, setup),
      .file = {in.row_bytes, in.row_bytes * (compressed ? compression : 1), measured::kObjectSpillCost},
      .merges_keys = combine.map == RddMap::reduced};
  Spillable map{task, rules, setup.random()};
  co_await task.begin(Phase::consume);
  co_await map.insert();

  co_await task.begin(Phase::emit);
  // A key's values are merged into one buffer, however often they were spilled.
  const Bytes largest_group =
      size_of(combine.map == RddMap::groups ? in.largest_key : 0, setup.drawn(combine.object_bytes));
  task.hold(Use::rdd_objects, std::max(0_B, largest_group - map.used()));
  co_await map.read();
}

}  // namespace spillway
