#include <algorithm>
#include <cmath>
#include <utility>

#include "model/operators/constants.h"
#include "model/operators/task/operator_setup.h"

// What readers, writers and the job's own code hold. No pool tracks it.

namespace spillway {
namespace {

const ColumnarConf& conf_of(FileFormat format, const Setup& setup) {
  return format == FileFormat::orc ? setup.spark_conf().files.orc : setup.spark_conf().files.parquet;
}

/// Mirrors WritableColumnVector. It starts with 4 bytes for each row of a batch. A value that does not fit makes it
/// grow to twice what it then needs, while its old array is still live.
double column_vector(double rows, double batch_rows, double row_bytes, double gaps) {
  double old = 0;
  double capacity = 4 * batch_rows / std::max(row_bytes, 1.0);  // in rows
  while (capacity < std::min(rows, batch_rows)) old = std::exchange(capacity, 2 * (std::floor(capacity) + 1));
  return (old + (capacity * (1 + gaps))) * row_bytes;
}

/// Of one value, in a row.
double text_bytes(const FileWrite& write, const Flow& rows) {
  return std::max(rows.row_bytes - (8.0 * (write.number_columns + 1)), 0.0) / std::max(write.text_columns, 1);
}

/// Each column has a page being filled, and a dictionary that it tries until the first page is full.
double parquet_columns(const FileWrite& write, const Flow& rows) {
  const auto column = [&](double value_bytes) {
    return std::min(std::min(rows.rows, spark::kParquetPageRows) * ((2.2 * value_bytes) + 30),
                    measured::kMostForParquetColumn);
  };
  // A number that takes under two bytes in the file has too few values to fill a dictionary.
  const double numbers = std::min<double>(write.number_columns, rows.row_bytes * write.compression / 2);
  return (numbers * column(8)) + (write.text_columns * column(text_bytes(write, rows)));
}

/// Each column has buffers for its streams, from the first full batch on, and a text column has a dictionary.
double orc_columns(const FileWrite& write, const Flow& rows) {
  const double text =
      std::min(measured::kOrcTextStreams + (rows.rows * text_bytes(write, rows)), measured::kMostForOrcText);
  return std::min(rows.rows / spark::kOrcBatchRows, 1.0) *
         ((write.number_columns * measured::kOrcNumberStreams) + (write.text_columns * text));
}

/// Memory that is held from the first row to the last, and grows from `first` to `last`.
struct FlowBuffer {
  double first = 0;
  double last = 0;
  double direct = 0;  ///< outside the heap
  Use use = Use::io_buffers;
};

sim::Routine hold_while_rows_flow(FlowBuffer buffer, Phase phase, Task& task) {
  const Bytes first = Bytes::checked(buffer.first);
  const Bytes last = Bytes::checked(buffer.last);
  co_await task.begin(phase);
  task.hold(Use::direct_buffers, Bytes::checked(buffer.direct));
  task.hold(buffer.use, first);
  // Early, so that tasks which are a little out of step still meet at their peaks.
  if (last > first) co_await task.reach(0.5);
  task.hold(buffer.use, last - first);
  co_await task.reach(1);
  task.drop(buffer.use, last);
  task.drop(Use::direct_buffers, Bytes::checked(buffer.direct));
}

Running flow_buffer(const Setup& setup, const FlowBuffer& buffer) {
  if (buffer.last + buffer.direct < measured::kNegligibleHeap) return {};
  const bool writes = setup.op == setup.work.program.writer();
  return hold_while_rows_flow(buffer, writes ? Phase::consume : Phase::emit, setup.task);
}

}  // namespace

// A reader holds one row group as it is on disk, and a batch of decoded rows.
Running start(const FileRead& read, const Setup& setup) {
  if (read.format == FileFormat::text) return {};
  const Flow out = setup.out().flow();
  const double on_disk = read.bytes.real() * out.rows / std::max(read.volume.rows, 1.0);
  const double file = read.bytes.real() / static_cast<double>(std::max<std::int64_t>(read.count, 1));
  const double row_group = std::min({measured::kUsualRowGroup, file, on_disk, out.bytes()});
  const double held = row_group + column_vector(out.rows, static_cast<double>(conf_of(read.format, setup).batch_rows),
                                                setup.drawn(read.decoded_row_bytes.value_or(out.row_bytes)),
                                                setup.gaps_per_large_array());
  return flow_buffer(setup, {held, held});
}

Running start(const FileWrite& write, const Setup& setup) {
  if (write.format == FileFormat::text || setup.in().count == 0) return {};
  const ExecutorMemory& executor = setup.task.executor;
  const ColumnarConf& conf = conf_of(write.format, setup);
  const std::int64_t files = write.fanout ? std::llround(setup.drawn(*write.fanout)) : write.partitions;
  const std::int64_t open = std::min(write.fanout ? files : setup.work.program.open_writers, setup.in().count);
  const auto writers = static_cast<double>(open);
  Flow each = setup.in().flow();
  if (open > 1) each.rows /= static_cast<double>(std::min(files, setup.in().count));
  // Once the limit on open writers is met, the other rows go to a sort. How soon depends on the order of the rows.
  const bool falls_back = !write.fanout && open > 1 && open == setup.spark_conf().files.concurrent_writers;
  const double share = falls_back ? std::max(setup.quantiles().keys, 1 / writers) : 1;
  each.rows *= share;

  // The format's own memory manager shrinks the row groups of a JVM's writers until they fit its share of the heap.
  // A table format's fanout writers go round it.
  const double pool = write.fanout ? kMaxBytes.real() : conf.heap_share * executor.layout.usable_heap.real();
  const double row_group =
      std::min({conf.row_group.real(), pool / (writers * executor.layout.slots), each.bytes() * write.compression});
  if (write.format == FileFormat::orc) {
    return flow_buffer(setup, {writers * measured::kOrcWriter,
                               writers * (measured::kOrcWriter + orc_columns(write, each) + row_group)});
  }
  // The codec has a page's worth of buffer on the heap, and two in direct memory.
  const double codec = executor.array_footprint(spark::kParquetPage).real();
  const double direct = 2 * std::min(spark::kParquetPage.real(), each.bytes());
  return flow_buffer(setup,
                     {writers * codec, writers * (codec + parquet_columns(write, each) + row_group), writers * direct});
}

// Blocks of other executors arrive in Netty's direct buffers.
Running start(const ShuffleRead& /*read*/, const Setup& setup) {
  const double remote_share = 1 - (1.0 / setup.task.host.executors);
  const double fetched = setup.out().bytes() * setup.spec().compression * remote_share;
  // A reader asks for more only as it uses what it has, in fifths of the limit, so about half of it is in hand.
  return flow_buffer(setup, {.direct = std::min(fetched, setup.conf().max_size_in_flight.real() / 2)});
}

// The result is built, serialised in chunks of 1 MiB, and serialised again with its metrics.
Running start(const CollectWrite& write, const Setup& setup) {
  const double chunked = setup.task.executor.array_footprint(1_MiB).real() / (1_MiB).real();
  const double sent =
      write.sent_bytes(setup.in().flow().rows, setup.in().row_bytes, setup.spark_conf().driver.arrow_to_pandas);
  const double held = sent * (1 + (2 * chunked));
  return flow_buffer(setup, {held, held, 0, Use::results});
}

Running start(const UserCode& code, const Setup& setup) {
  setup.task.hold(Use::user_state, Bytes::checked(setup.drawn(code.heap_bytes)));
  setup.task.hold(Use::user_native, Bytes::checked(setup.drawn(code.native_bytes)));
  setup.task.hold(Use::large_record, Bytes::checked(setup.drawn(code.largest_record)));
  return {};
}

}  // namespace spillway
