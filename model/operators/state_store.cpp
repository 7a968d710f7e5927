#include <algorithm>
#include <cmath>

#include "model/operators/constants.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

struct Partition {
  double rows = 0;
  double written_rows = 0;
  double added_rows = 0;
  double row_bytes = 0;
};

// Mirrors HDFSBackedStateStoreProvider. Each version is a map of its own, and shares the rows that did not change.
StateFootprint on_heap(const Partition& state, const StateStoreConf& conf) {
  const double row = state.row_bytes + kStateRowObjects;
  const double older_version = (std::max(state.rows - state.added_rows, 0.0) * kStateMapEntry) +
                               (std::max(state.written_rows - state.added_rows, 0.0) * row);
  const double newest = state.rows * (row + kStateMapEntry);
  if (conf.versions_in_memory <= 0) return {0, newest + older_version};
  return {newest + ((conf.versions_in_memory - 1) * older_version), older_version};
}

// A commit flushes the memtables, unless it writes a changelog instead.
StateFootprint in_rocksdb(const Partition& state, int instances, const StateStoreConf& conf) {
  const double bytes = state.rows * state.row_bytes;
  const double entry = state.row_bytes + measured::kMemtableEntry;
  const double memtable = conf.write_buffer.real() * instances;
  const double unflushed = conf.changelog ? std::min(std::max(state.rows, state.written_rows) * entry, memtable) : 0;
  const double files = std::min(bytes, conf.block_cache.real() * instances) +
                       (state.rows * measured::kFilterBytesPerRow) + (bytes * measured::kIndexShare);
  return {(measured::kOpenDatabase * instances) + files + unflushed,
          std::min(state.written_rows * entry, (memtable * conf.write_buffers) - unflushed)};
}

}  // namespace

StateFootprint footprint_of_state(const StateStore& store, const StateStoreConf& conf, double partitions, double scale,
                                  double quantile) {
  const double share = scaled(1 / partitions, store.scaling, scale);
  const Partition state{store.rows * share, store.written_rows * share, store.added_rows * share,
                        store.row_bytes.at(quantile)};
  return conf.rocksdb ? in_rocksdb(state, store.instances, conf) : on_heap(state, conf);
}

double state_on_executor(const StateStore& store, const StateFootprint& each, double partitions, double executors,
                         int slots) {
  const double here = std::min(std::ceil(partitions / executors) + store.skew - 1, partitions);
  // The allocator keeps what RocksDB frees, and the heap must have room for it again in the next batch.
  return (each.kept * here) + (each.working * std::min<double>(here, slots));
}

// Differs from Spark: every executor is taken to be the one with the most state.
Running start(const StateStore& store, const Setup& setup) {
  const StateStoreConf& conf = setup.spark_conf().state;
  ExecutorMemory& executor = setup.task.executor;
  const auto partitions = static_cast<double>(setup.work.task_count());
  const StateFootprint each =
      footprint_of_state(store, conf, partitions, setup.task.datasets.scale, setup.quantiles().size);
  const double size = state_on_executor(store, each, partitions, setup.task.host.executors, executor.layout.slots);
  const Use use = conf.rocksdb ? Use::rocksdb : Use::stream_state;
  const Bytes limit = conf.rocksdb ? conf.rocksdb_limit.value_or(kMaxBytes) : kMaxBytes;  // of all stores together
  const Bytes others = executor.held(use) - executor.held(use, store.name);
  executor.resize(use, store.name, std::min(Bytes::checked(size), limit - others));
  setup.task.observe();
  return {};
}

}  // namespace spillway
