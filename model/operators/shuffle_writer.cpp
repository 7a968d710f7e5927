#include <algorithm>
#include <cmath>

#include "model/operators/constants.h"
#include "model/operators/consumers/external_sorter.h"
#include "model/operators/consumers/spillable.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

double disk_record_of(const Shuffle& shuffle, const Setup& setup) {
  return setup.in().row_bytes * (setup.conf().shuffle_compress ? shuffle.compression : 1);
}

/// What all three writers end with: they leave the task's output on local disk, and tell the readers how much there is.
void commit(const Shuffle& shuffle, const Setup& setup) {
  TaskMetrics& metrics = setup.task.metrics;
  const bool sorted = setup.task.groups_are_sorted && setup.conf().shuffle_compress && shuffle.compression_after_spill;
  const double record =
      sorted ? setup.in().row_bytes * *shuffle.compression_after_spill : disk_record_of(shuffle, setup);
  metrics.shuffle_rows = std::llround(setup.in().flow().rows / shuffle.rows_per_key.at(setup.quantiles().keys));
  metrics.shuffle_written = size_of(metrics.shuffle_rows, record);
  setup.task.executor.add(Use::shuffle_files, metrics.shuffle_written);
  setup.task.observe();
}

/// Mirrors BypassMergeSortShuffleWriter: an open file for each partition, and nothing from the pool.
sim::Routine write_unsorted(const Shuffle& shuffle, std::int64_t partitions, const Setup& setup) {
  co_await setup.task.begin(Phase::consume);
  const Bytes each_file = setup.conf().shuffle_file_buffer + measured::kSerializerAndCodec;
  setup.task.hold(Use::io_buffers, each_file * std::min(partitions, setup.in().count));
  co_await setup.task.reach(1);
  commit(shuffle, setup);
}

/// Mirrors UnsafeShuffleWriter.
sim::Routine write_serialized(const Shuffle& shuffle, const Setup& setup) {
  Task& task = setup.task;
  const double serialized = setup.in().row_bytes + (shuffle.api == ShuffleApi::sql ? 4 : 0);
  ExternalSorter sorter{task,
                        {.name = "shuffle write",
                         .initial_array = 8_B * setup.conf().sort_initial_buffer,
                         .longs_per_record = 1,
                         .radix = setup.conf().shuffle_radix_sort,
                         .record_bytes = serialized + 4,
                         .file = {serialized, disk_record_of(shuffle, setup)},
                         .largest_page = 128_MiB,
                         .force_spill_rows = setup.conf().force_spill_rows,
                         .force_spill_size = setup.conf().force_spill_size}};
  co_await task.begin(Phase::open);
  co_await sorter.open();

  co_await task.begin(Phase::consume);
  co_await sorter.insert(setup.in().count);
  // From 3.5.1 the last batch counts as disk spill, and never as memory spill, if it is not the only one.
  if (sorter.spill_files() > 0 && setup.spark_conf().version >= SparkVersion{3, 5, 1})
    sorter.add_spill_file(0_B, sorter.records_in_memory());
  sorter.free();
  commit(shuffle, setup);
}

/// Mirrors SortShuffleWriter, which keeps records as objects and may combine them.
sim::Routine write_objects(const Shuffle& shuffle, const Setup& setup) {
  const Flow in = setup.in().flow();
  const bool combines = shuffle.api == ShuffleApi::rdd_combining;
  const double rows_per_key = shuffle.rows_per_key.at(setup.quantiles().keys);
  const KeyCurve keys{KeySpread::scattered, in.rows, keys_behind(in.rows, in.rows / rows_per_key)};
  double object = setup.drawn(shuffle.object_bytes);
  if (object == 0) object = in.row_bytes + measured::kPairOverhead;
  const bool one_value = combines && object * rows_per_key <= measured::kLargestCombinedValue;
  Spillable buffer{setup.task,
                   {.name = "RDD shuffle write",
                    .records = setup.in().count,
                    .objects = {one_value ? 0 : object, one_value ? object * rows_per_key : 0, keys},
                    .file = {in.row_bytes, disk_record_of(shuffle, setup), measured::kObjectSpillCost},
                    .merges_keys = combines},
                   setup.random()};
  co_await setup.task.begin(Phase::consume);
  co_await buffer.insert();
  buffer.free();
  commit(shuffle, setup);
}

}  // namespace

// Mirrors SortShuffleManager.registerShuffle.
Running start(const ShuffleWrite& write, const Setup& setup) {
  const Shuffle& shuffle = setup.task.datasets.workload.shuffles[write.shuffle];
  const std::int64_t partitions = setup.task.datasets.shuffles[write.shuffle].partitions;
  if (shuffle.api != ShuffleApi::rdd_combining) {
    if (partitions <= setup.conf().bypass_merge_threshold) return write_unsorted(shuffle, partitions, setup);
    if ((shuffle.api == ShuffleApi::sql || setup.conf().kryo) && partitions <= spark::kMostSerializedPartitions)
      return write_serialized(shuffle, setup);
  }
  return write_objects(shuffle, setup);
}

}  // namespace spillway
