#include <algorithm>
#include <cmath>

#include "model/operators/constants.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {

/// A task's dealings with one cached block. Mirrors MemoryStore.putIterator and BlockManager.getOrElseUpdate.
class BlockAccess {
 public:
  BlockAccess(DatasetIndex cache, const Setup& setup)
      : task_{setup.task},
        store_{task_.executor.store},
        conf_{setup.conf()},
        cache_{task_.datasets.workload.caches[cache]},
        block_{task_.datasets.block_of(cache, setup.partition, setup.spark_conf())},
        rows_{std::max(setup.out().flow().rows, 1.0)} {}
  ~BlockAccess() {
    store_.pool(block_.mode).release_storage(reserved_);
    if (locked_) store_.unlock(block_.id);
  }

  sim::Routine load_from_disk() {
    if (!store_.holds(block_.id) || store_.in_memory(block_.id)) co_return;
    co_await task_.sleep(block_.disk_size.real() / (1_GiB).real() * measured::kSpillSecondsPerGib);
    co_await bring_back();
  }

  /// Gives out its rows over the current step, in which the block cannot be evicted.
  Task::Wait read() {
    locked_ = store_.lock(block_.id);
    return task_.reach(1);
  }

  sim::Routine write() {
    if (cache_.level.memory) co_await unroll(true);
    co_await task_.reach(1);
    if (!store_.in_memory(block_.id) && cache_.level.disk) {
      store_.pool(block_.mode).release_storage(std::exchange(reserved_, 0_B));
      // The chunks of a block that goes to disk instead leave the pool, but the task refers to them until it ends.
      task_.hold(Use::io_buffers, written_);
      hold_streamed(block_.size);
      store_.put_on_disk(block_);
      task_.observe();
      hold_streamed(0_B);
      co_await bring_back();
    }
    auto& holders = task_.datasets.caches[block_.id.dataset].holders[static_cast<std::size_t>(block_.id.partition)];
    if (std::ranges::find(holders, &task_.executor) == holders.end()) holders.push_back(&task_.executor);
  }

 private:
  /// The block is a list of rows, or of batches of columns.
  [[nodiscard]] double element_bytes() const {
    const double row = block_.size.real() / rows_;
    const auto batch_rows = static_cast<double>(conf_.cache_batch_rows);
    return cache_.columnar ? std::max(row, std::min(batch_rows * row, spark::kLargestCachedBatch)) : row;
  }

  /// Java's object streams refer to every element that has passed, until Spark resets them. Kryo's do not.
  void hold_streamed(Bytes passed) {
    const double kept =
        conf_.stream_reset > 0 ? element_bytes() * static_cast<double>(conf_.stream_reset) : passed.real();
    const Bytes held = conf_.kryo ? 0_B : Bytes::checked(std::min(passed.real(), kept));
    task_.hold(Use::io_buffers, held - std::exchange(streamed_, held));
  }

  /// Reserves room ahead of the rows, and stores the block if all of it is granted. With `paced` the rows come over
  /// the current step, and otherwise at once. What was reserved in vain is kept.
  sim::Routine unroll(bool paced) {
    const double element = element_bytes();
    const double period = element * static_cast<double>(conf_.unroll_check_period);

    for (Bytes wanted = std::clamp(conf_.unroll_threshold, 0_B, kMaxBytes);;) {
      task_.meter.spend();
      if (!store_.pool(block_.mode).acquire_storage(wanted - reserved_, block_.id.cache())) co_return;
      reserved_ = wanted;
      task_.observe();
      // The size is checked after elements 1, 17, 33 and so on.
      double size = element + (period * std::max(std::ceil((reserved_.real() - element) / period), 0.0));
      if (block_.size.real() < element) size = block_.size >= reserved_ ? block_.size.real() : size;
      if (!(size <= block_.size.real())) break;
      if (paced) co_await task_.reach(size / block_.size.real());
      hold_chunks(Bytes::checked(size));
      wanted =
          std::max(Bytes::checked(size * conf_.unroll_growth_factor), reserved_ + Bytes::checked(period) / 16 + 1_B);
    }
    if (paced) co_await task_.reach(1);
    Block stored = block_;
    stored.padding = padding_of_chunks(block_.size);
    const bool kept = store_.put_in_memory(stored, reserved_);
    if (kept) reserved_ = 0_B;
    if (cache_.level.serialized) hold_streamed(block_.size);
    hold_chunks(kept ? 0_B : block_.size);
    task_.observe();
  }

  /// A serialized block is written in chunks of the unroll threshold, 1 MiB. With its header such an array is just too
  /// large for a G1 region of 1 MiB, and for half of one of 2 MiB, so on a heap of up to 4 GiB it takes twice its size.
  [[nodiscard]] Bytes padding_of_chunks(Bytes written) const {
    const Bytes chunk = std::clamp(conf_.unroll_threshold, 1_KiB, 2_GiB);
    if (!in_heap_arrays() || written < chunk) return 0_B;
    return (task_.executor.array_footprint(chunk) - chunk) * (written / chunk);
  }

  /// The pool reserves for the chunks that are written so far, but not for their padding.
  void hold_chunks(Bytes written) {
    if (!in_heap_arrays()) return;
    task_.hold(Use::large_arrays, padding_of_chunks(written) - padding_of_chunks(written_));
    written_ = written;
    hold_streamed(written);
  }

  [[nodiscard]] bool in_heap_arrays() const { return cache_.level.serialized && block_.mode == MemoryMode::on_heap; }

  /// A block that is read from disk is offered to memory again.
  sim::Routine bring_back() {
    if (!cache_.level.memory || store_.in_memory(block_.id) || !store_.holds(block_.id)) co_return;
    if (!cache_.level.serialized) {
      co_await unroll(false);
    } else if (store_.put_in_memory(block_) && in_heap_arrays()) {
      // It comes back as one array. G1 does not move chunks, so the gaps that evicted ones have left among the others
      // are of no use to it. A gap is a chunk and as much padding.
      task_.touch(Use::large_arrays, (store_.most_padding() - store_.padding()) * 2);
    }
    task_.observe();
  }

  Task& task_;
  BlockStore& store_;
  const ConsumerConf& conf_;
  const Cache& cache_;
  Block block_;
  double rows_;
  Bytes reserved_;
  Bytes written_;  ///< in chunks that are no stored block
  Bytes streamed_;
  bool locked_ = false;
};

Running start(const CacheStore& store, const Setup& setup) {
  BlockAccess block{store.cache, setup};
  co_await setup.task.begin(Phase::consume);
  co_await block.write();
  co_await setup.task.begin(Phase::emit);
  co_await block.read();
}

Running start(const CacheRead& read, const Setup& setup) {
  BlockAccess block{read.cache, setup};
  co_await setup.task.begin(Phase::emit);
  co_await block.load_from_disk();
  co_await block.read();
}

}  // namespace spillway
