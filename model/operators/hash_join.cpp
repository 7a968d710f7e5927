#include <algorithm>

#include "model/operators/constants.h"
#include "model/operators/consumers/bytes_to_bytes_map.h"
#include "model/operators/consumers/hashed_relation.h"
#include "model/operators/task/operator_setup.h"

// Mirrors ShuffledHashJoinExec. Neither relation can spill, and each is held until the task ends.

namespace spillway {
namespace {

/// Builds an UnsafeHashedRelation.
sim::Routine build_paged(const HashKey& key, const Rows& build, Task& task) {
  BytesToBytesMap map{task,
                      {"hash join", 128, key.bytes + build.row_bytes + spark::kMapRecordHeader, key.rows_per_key}};
  const AtExit report{[&] { task.metrics.peak_execution += map.used(); }};
  const std::function<double(double)> progress_at = [&](double rows) { return rows / build.flow().rows; };
  co_await task.begin(Phase::open);
  co_await map.reset();

  co_await task.begin(Phase::consume);
  co_await map.fill(build.count, progress_at);
  if (map.records() < build.count) co_await map.fail_to_acquire(grown_relation_peak(build.flow(), key));
  map.note_unspillable(map.peak());
  co_await task.begin(Phase::end);
}

/// Builds a LongToUnsafeRowMap: one buffer of rows and one of slots, always on the heap. Each doubles, and the old
/// one is held meanwhile.
sim::Routine build_packed(const HashKey& key, const Rows& build, Task& task) {
  MemoryConsumer map{task, "hash join", {}, MemoryMode::on_heap};
  const AtExit report{[&] { task.metrics.peak_execution += map.used(); }};
  Bytes slots = 1_KiB;
  Bytes data = 1_MiB;
  Bytes peak;
  const auto replace = [&](Bytes old_size, Bytes new_size) -> sim::Routine {
    const Bytes needed = map.used() + new_size;
    const Bytes granted = co_await map.acquire(new_size);
    if (granted < new_size) co_await map.fail_to_acquire(std::max(grown_relation_peak(build.flow(), key), needed));
    peak = std::max(peak, needed);
    map.release(old_size);
  };
  co_await task.begin(Phase::open);
  co_await replace(0_B, slots + data);

  co_await task.begin(Phase::consume);
  for (;;) {
    const double data_rows = data.real() / (build.row_bytes + 8);
    const double slot_rows = slots.real() / 16 / 2 * key.rows_per_key;
    const double rows = std::min(data_rows, slot_rows);
    if (rows >= build.flow().rows) break;
    co_await task.reach(rows / build.flow().rows);
    Bytes& full = data_rows < slot_rows ? data : slots;
    if (full >= spark::kLargestPackedBuffer) co_await map.fail_to_acquire(grown_relation_peak(build.flow(), key));
    co_await replace(full, full * 2);
    full += full;
  }
  co_await task.reach(1);
  map.note_unspillable(peak);
  co_await task.begin(Phase::end);
}

}  // namespace

Running start(const HashJoin& join, const Setup& setup) {
  const Rows& build = setup.in(join.build == Side::left ? 0 : 1);
  return (join.key.packed ? build_packed : build_paged)(join.key, build, setup.task);
}

}  // namespace spillway
