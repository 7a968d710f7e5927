#pragma once

#include <algorithm>
#include <optional>

#include "model/cluster/constants.h"
#include "model/cluster/job_plan.h"
#include "model/cluster/trial_result.h"
#include "model/memory/measured.h"
#include "model/operators/consumers/hashed_relation.h"

namespace spillway {

/// An estimate of the heap that a listed file takes, with its block locations.
inline constexpr double kFileMetadata = 1024;

/// The driver's memory: what it keeps for each stage, the results that come in, and the broadcasts that it builds.
class Driver {
 public:
  Driver(const JobPlan& plan, double heap_factor, Gauges& worst)
      : plan_{plan}, heap_factor_{heap_factor}, worst_{worst} {}

  void stage_planned(const StageProgram& program, std::int64_t tasks, std::int64_t shuffle_partitions) {
    if (shuffle_partitions > 0) {
      // A map's status has a byte for each reducer, or above the threshold only a bit.
      const bool bitmap = shuffle_partitions > program.conf->partitioning.highly_compressed_above;
      const double status = measured::kMapStatusHeader + (static_cast<double>(shuffle_partitions) / (bitmap ? 8 : 1));
      metadata_ += static_cast<double>(tasks) * status * (bitmap ? measured::kPackedBitmap : 1);
    }
    double transient = static_cast<double>(tasks) * measured::kTaskMetadata;
    for (const Operator& op : program.stage->operators) {
      if (const auto* files = std::get_if<FileRead>(&op.kind))
        transient += scaled(static_cast<double>(files->count), files->volume.scaling, plan_.scale) * kFileMetadata;
    }
    read_heap(program, Use::metadata, transient, "tracking its tasks and files");
  }

  /// `outcome` includes the task's `output`, and gets what the task sends.
  void task_finished(const StageProgram& program, const Flow& output, StageOutcome& outcome) {
    const auto* rows = std::get_if<CollectWrite>(&program.stage->write);
    const auto* table = std::get_if<BroadcastWrite>(&program.stage->write);
    if (rows == nullptr && table == nullptr) return;

    const bool arrow = program.conf->driver.arrow_to_pandas;
    const double sent = rows != nullptr ? rows->sent_bytes(output.rows, output.row_bytes, arrow)
                                        : output.bytes() * plan_.workload->broadcasts[table->broadcast].compression;
    outcome.sent_bytes += sent;
    outcome.largest_sent = std::max(outcome.largest_sent, sent);
    const Bytes so_far = Bytes::checked(outcome.sent_bytes);
    Gauge gauge{{{Use::results, so_far}}, {}, share_of(so_far, measured::kResultError), program.index};
    if (program.conf->driver.max_result_size > 0_B) gauge.limit = program.conf->driver.max_result_size;
    if (gauge.over()) {  // report what the whole stage would have sent
      const double whole = plan_.flows[program.index].back().bytes() * outcome.sent_bytes / outcome.output_bytes;
      gauge.parts = {{Use::results, Bytes::checked(std::max(whole, outcome.sent_bytes))}};
    }
    record(FailureKind::result_too_large, gauge, worst_.result);
    const bool passes = rows != nullptr && rows->to_pandas && arrow;
    const double on_heap = passes ? passing_through(outcome) : outcome.sent_bytes * share_kept(program, outcome);
    read_heap(program, Use::results, on_heap, "receiving results");
  }

  void collect(const StageProgram& program, const CollectWrite& write, const StageOutcome& outcome) {
    const double kept = share_kept(program, outcome);
    const double serialized = kept * outcome.sent_bytes;
    const double rows = kept * (outcome.output_bytes + (outcome.output_rows * measured::kRowCopyOverhead));
    if (!write.to_pandas)
      return read_heap(program, Use::results, serialized + (rows * measured::kCollectedRowCopies), "collecting rows");
    // Arrow batches pass through the heap to the Python process, which keeps them and a frame made from them.
    double on_heap = passing_through(outcome);
    double in_python = 2 * kept * outcome.output_bytes;
    if (!program.conf->driver.arrow_to_pandas) {
      on_heap = serialized + rows;
      in_python =
          kept * ((outcome.output_rows * measured::kPythonRow) + (outcome.output_bytes * measured::kPythonRowCopies));
      read_heap(program, Use::results, on_heap, "collecting rows for toPandas without Arrow");
    }
    const Layout& layout = plan_.layout();
    const Bytes heap = std::min(layout.driver_heap, measured::kDriverHeap + Bytes::checked(on_heap));
    const Usage parts{{Use::heap, heap},
                      {Use::jvm_native, measured::jvm_native(heap)},
                      {Use::python, measured::kPandasWorker + Bytes::checked(in_python)}};
    Gauge container{parts, {}, share_of(parts.total() - heap, measured::kUntrackedError), program.index};
    if (layout.driver_container_enforced) container.limit = layout.driver_granted;
    record(FailureKind::driver_oom, container, worst_.driver_container, "making a pandas frame");
  }

  void build_broadcast(const StageProgram& program, const Broadcast& broadcast, const Flow& rows, double sent_bytes) {
    const Bytes table = broadcast_value_size(rows, broadcast, plan_.layout().page);
    const Bytes error = share_of(table, measured::kBroadcastError);
    const Gauge size{{{Use::broadcast, table}}, program.conf->driver.max_broadcast_size, error, program.index};
    if (rows.rows >= (broadcast.key.packed ? spark::kMostBroadcastRows : spark::kMostBroadcastRowsWithUnpackedKey))
      breach = Incident{FailureKind::broadcast_too_large, size, "has too many rows"};
    // A table that the heap cannot hold is never measured against the limit, but no heap would help it either.
    record(FailureKind::broadcast_too_large, size, worst_.broadcast);
    // The collected results, the table, and its compressed pieces. A packed table doubles its buffer as it grows.
    const Bytes built = broadcast.hashed && broadcast.key.packed ? grown_relation_peak(rows, broadcast.key) : table;
    read_heap(program, Use::broadcast, built.real() + (2 * sent_bytes), "building a broadcast");
  }

  std::optional<Incident> breach;  ///< the first limit that was passed, which ends the job

 private:
  /// The heap that results take if each goes on to Python as it arrives: as fetched, and as Arrow batches.
  static double passing_through(const StageOutcome& outcome) {
    return 2 * std::min(outcome.sent_bytes, spark::kResultsInHand * outcome.largest_sent);
  }

  /// Where each task picks its best rows, the driver merges the results as it fetches them, and keeps as many.
  static double share_kept(const StageProgram& program, const StageOutcome& outcome) {
    const OperatorTraits& root = program.operators.back().traits;
    const bool merges = root.blocks && root.rows_per_task && outcome.output_rows > 0;
    return merges ? std::min(spark::kResultsInHand * *root.rows_per_task / outcome.output_rows, 1.0) : 1;
  }

  void record(FailureKind kind, const Gauge& reading, Gauge& worst, std::string_view what = {}) {
    if (breach) return;
    worst.keep_worst(reading);
    if (reading.over()) breach = Incident{kind, reading, what};
  }

  void read_heap(const StageProgram& program, Use use, double transient, std::string_view what) {
    if (breach) return;
    const Bytes usable = plan_.layout().driver_usable_heap;
    const Usage parts{{Use::spark, measured::kDriverHeap},
                      {Use::collector, share_of(usable, measured::kCollectorReserve)},
                      {Use::metadata, Bytes::checked(metadata_ * heap_factor_)},
                      {use, Bytes::checked(transient * heap_factor_)}};
    const Bytes error = share_of(parts.total() - parts[Use::collector], measured::kUntrackedError);
    record(FailureKind::driver_oom, {parts, usable, error, program.index}, worst_.driver, what);
  }

  const JobPlan& plan_;
  double heap_factor_;
  Gauges& worst_;
  double metadata_ = 0;
};

}  // namespace spillway
