#include "model/operators/constants.h"
#include "model/operators/consumers/hashed_relation.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

/// Mirrors TorrentBroadcast: an executor stores a broadcast twice, as compressed pieces and as the value. Both can be
/// evicted once no task reads them, and a value that the store refuses still takes heap while tasks use it.
sim::Routine use_broadcast(DatasetIndex index, const Setup& setup) {
  Task& task = setup.task;
  const ConsumerConf& conf = setup.conf();
  const Broadcast& broadcast = task.datasets.workload.broadcasts[index];
  const Flow& rows = task.datasets.broadcasts[index];
  const double sent = conf.broadcast_compress ? (rows.row_bytes * broadcast.compression) +
                                                    measured::kCompressedEntry.at(setup.quantiles().compression)
                                              : rows.row_bytes + (broadcast.key.packed ? 8 : broadcast.key.bytes);
  const Bytes packed = Bytes::checked(rows.rows * sent) + 1_B;
  const Block pieces{{BlockId::Kind::broadcast_pieces, index}, packed, packed};
  const Block value{{BlockId::Kind::broadcast_value, index},
                    broadcast_value_size(rows, broadcast, task.executor.layout.page),
                    packed};
  task.metrics.peak_execution += value.size;

  co_await task.begin(Phase::open);
  BlockStore& store = task.executor.store;
  if (!store.holds(pieces.id) && !store.put_in_memory(pieces)) store.put_on_disk(pieces);
  if (!store.in_memory(value.id)) {
    // The value is unrolled as one element, so half as much again is reserved on the way in.
    const Bytes reserved =
        value.size < conf.unroll_threshold ? conf.unroll_threshold : share_of(value.size, conf.unroll_growth_factor);
    if (!store.pool(value.mode).acquire_storage(reserved) || !store.put_in_memory(value, reserved))
      store.put_on_disk(value);
  }
  const bool stored = store.lock(value.id);
  // Tasks that use a value which the store refused share one copy.
  int& users = task.executor.broadcast_users[index];
  if (!stored && users++ == 0) task.executor.add(Use::broadcast, value.size);
  const AtExit let_go{[&] {
    if (stored) store.unlock(value.id);
    if (!stored && --users == 0) task.executor.add(Use::broadcast, 0_B - value.size);
  }};
  task.observe();
  co_await task.begin(Phase::end);
}

}  // namespace

Running start(const BroadcastJoin& join, const Setup& setup) { return use_broadcast(join.broadcast, setup); }

}  // namespace spillway
