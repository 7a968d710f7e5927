#include <algorithm>
#include <cmath>

#include "model/memory/byte_math.h"
#include "model/operators/constants.h"
#include "model/operators/consumers/external_sorter.h"
#include "model/operators/consumers/spillable.h"
#include "model/operators/task/running_operator.h"

namespace spillway {
namespace {

/// What all three writers do: leave the task's output on local disk, and tell the readers how much there is.
class ShuffleWriter : public RunningOperator {
 protected:
  ShuffleWriter(const ShuffleWrite& write, const Setup& setup)
      : task_{&setup.task},
        shuffle_{&setup.task.workload().shuffles[write.shuffle]},
        in_{setup.in()},
        disk_record_{in_.row_bytes * (setup.conf().shuffle_compress ? shuffle_->compression : 1)},
        rows_per_key_{shuffle_->rows_per_key.at(setup.quantiles().keys)} {}

  void commit() {
    if (task_->groups_are_sorted() && task_->conf().consumers.shuffle_compress && shuffle_->compression_after_spill)
      disk_record_ = in_.row_bytes * *shuffle_->compression_after_spill;
    task_->metrics().shuffle_rows = std::llround(in_.flow().rows / rows_per_key_);
    task_->metrics().shuffle_written = size_of(task_->metrics().shuffle_rows, disk_record_);
    task_->executor().add(Use::shuffle_files, task_->metrics().shuffle_written);
    task_->observe();
  }

  TaskContext* task_;
  const Shuffle* shuffle_;
  Rows in_;
  double disk_record_;
  double rows_per_key_;
};

/// Mirrors BypassMergeSortShuffleWriter: an open file for each partition, and nothing from the pool.
class BypassWriter final : public ShuffleWriter {
 public:
  BypassWriter(const ShuffleWrite& write, const Setup& setup, std::int64_t partitions)
      : ShuffleWriter{write, setup}, open_files_{std::min(partitions, in_.count)} {}

  sim::Routine consume() override {
    task_->hold(Use::io_buffers,
                (task_->conf().consumers.shuffle_file_buffer + measured::kSerializerAndCodec) * open_files_);
    co_await task_->reach(1);
    commit();
  }

 private:
  std::int64_t open_files_;
};

/// Mirrors UnsafeShuffleWriter.
class SerializedWriter final : public ShuffleWriter {
 public:
  SerializedWriter(const ShuffleWrite& write, const Setup& setup)
      : ShuffleWriter{write, setup},
        serialized_{in_.row_bytes + (shuffle_->api == ShuffleApi::sql ? 4 : 0)},
        sorter_{setup.task,
                {.name = "shuffle write",
                 .initial_array = 8_B * setup.conf().sort_initial_buffer,
                 .longs_per_record = 1,
                 .radix = setup.conf().shuffle_radix_sort,
                 .record_bytes = serialized_ + 4,
                 .file = setup.task.spill_format(serialized_, disk_record_),
                 .page = std::min(setup.task.page_size(), 128_MiB),
                 .force_spill_rows = setup.conf().force_spill_rows,
                 .force_spill_size = setup.conf().force_spill_size}} {}

  sim::Routine open() override { return sorter_.open(); }

  sim::Routine consume() override {
    co_await sorter_.insert(in_.count);
    // From 3.5.1 the last batch counts as disk spill, and never as memory spill, if it is not the only one.
    if (sorter_.files() > 0 && task_->conf().version >= SparkVersion{3, 5, 1}) {
      task_->report_spill(sorter_, 0_B, size_of(sorter_.records_in_memory(), disk_record_));
    }
    sorter_.free();
    commit();
  }

  [[nodiscard]] Bytes reported_peak() const override { return sorter_.peak(); }

 private:
  double serialized_;
  ExternalSorter sorter_;
};

/// Mirrors SortShuffleWriter, which keeps records as objects and may combine them.
class ObjectWriter final : public ShuffleWriter {
 public:
  ObjectWriter(const ShuffleWrite& write, const Setup& setup)
      : ShuffleWriter{write, setup},
        buffer_{setup.task, rules(setup),
                setup.work.draws().under(setup.op).under(static_cast<std::uint64_t>(setup.partition)).stream()} {}

  sim::Routine consume() override {
    co_await buffer_.insert();
    buffer_.free();
    commit();
  }

  [[nodiscard]] Bytes reported_peak() const override { return buffer_.peak(); }

 private:
  [[nodiscard]] Spillable::Rules rules(const Setup& setup) const {
    const bool combines = shuffle_->api == ShuffleApi::rdd_combining;
    const double records = in_.flow().rows;

    const KeyCurve keys{KeySpread::scattered, records, keys_behind(records, records / rows_per_key_)};
    double object = shuffle_->object_bytes.at(setup.quantiles().size);
    if (object == 0) object = in_.row_bytes + measured::kPairOverhead;
    // No single value is this large. Such a combiner, as a tree or a list, grows with each record that it takes in.
    constexpr double kLargestValue = 1 << 16;
    const bool one_value = combines && object * rows_per_key_ <= kLargestValue;
    return {.name = "RDD shuffle write",
            .records = in_.count,
            .objects =
                one_value ? Spillable::Objects{0, object * rows_per_key_, keys} : Spillable::Objects{object, 0, keys},
            .file = setup.task.spill_format(in_.row_bytes, disk_record_),
            .merges_keys = combines};
  }

  Spillable buffer_;
};

}  // namespace

// Mirrors SortShuffleManager.registerShuffle.
Running start(const ShuffleWrite& write, const Setup& setup) {
  constexpr std::int64_t kMostSerializedPartitions = 1 << 24;
  const ShuffleApi api = setup.task.workload().shuffles[write.shuffle].api;
  const std::int64_t partitions = setup.task.host().datasets->shuffle_partitions[write.shuffle];
  if (api != ShuffleApi::rdd_combining) {
    if (partitions <= setup.conf().bypass_merge_threshold)
      return std::make_unique<BypassWriter>(write, setup, partitions);
    if ((api == ShuffleApi::sql || setup.conf().kryo) && partitions <= kMostSerializedPartitions) {
      return std::make_unique<SerializedWriter>(write, setup);
    }
  }
  return std::make_unique<ObjectWriter>(write, setup);
}

}  // namespace spillway
