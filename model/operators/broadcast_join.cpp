#include "model/memory/byte_math.h"
#include "model/operators/constants.h"
#include "model/operators/consumers/hashed_relation.h"
#include "model/operators/task/running_operator.h"

namespace spillway {
namespace {

/// Mirrors TorrentBroadcast: an executor stores a broadcast twice, as compressed pieces and as the value. Both can be
/// evicted once no task reads them, and a value that the store refuses still takes heap while tasks use it.
class RunningBroadcastJoin final : public RunningOperator {
 public:
  RunningBroadcastJoin(const BroadcastJoin& join, const Setup& setup) : task_{&setup.task} {
    const Broadcast& broadcast = task_->workload().broadcasts[join.broadcast];
    const Flow& rows = task_->host().datasets->broadcasts[join.broadcast];
    const Bytes size = broadcast_value_size(rows, broadcast, task_->page_size());
    const double sent =
        setup.conf().broadcast_compress
            ? (rows.row_bytes * broadcast.compression) + measured::kCompressedEntry.at(setup.quantiles().compression)
            : rows.row_bytes + (broadcast.key.packed ? 8 : broadcast.key.bytes);
    const Bytes packed = Bytes::checked(rows.rows * sent) + 1_B;
    pieces_ = {{BlockId::Kind::broadcast_pieces, join.broadcast}, packed, packed};
    value_ = {{BlockId::Kind::broadcast_value, join.broadcast}, size, packed};
  }

  sim::Routine open() override {
    BlockStore& store = task_->executor().store();
    if (!store.holds(pieces_.id) && !store.put_in_memory(pieces_)) store.put_on_disk(pieces_);
    if (!store.in_memory(value_.id)) store_value(store);
    locked_ = store.lock(value_.id);
    pinned_ = !locked_;
    if (pinned_) task_->executor().pin_broadcast(value_.id.dataset, value_.size);
    task_->observe();
    return {};
  }

  void close() override {
    if (locked_) task_->executor().store().unlock(value_.id);
    if (pinned_) task_->executor().unpin_broadcast(value_.id.dataset, value_.size);
  }

  [[nodiscard]] Bytes reported_peak() const override { return value_.size; }

 private:
  // The value is unrolled as one element, so half as much again is reserved on the way in.
  void store_value(BlockStore& store) {
    const ConsumerConf& conf = task_->conf().consumers;
    const Bytes reserved =
        value_.size < conf.unroll_threshold ? conf.unroll_threshold : share_of(value_.size, conf.unroll_growth_factor);
    if (!store.pool(value_.mode).acquire_storage(reserved) || !store.put_in_memory(value_, reserved)) {
      store.put_on_disk(value_);
    }
  }

  TaskContext* task_;
  Block pieces_;
  Block value_;
  bool locked_ = false;
  bool pinned_ = false;
};

}  // namespace

Running start(const BroadcastJoin& join, const Setup& setup) {
  return std::make_unique<RunningBroadcastJoin>(join, setup);
}

}  // namespace spillway
