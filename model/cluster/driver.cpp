#include "model/cluster/driver.h"

#include <algorithm>

#include "model/memory/byte_math.h"
#include "model/memory/measured.h"
#include "model/operators/consumers/hashed_relation.h"

namespace spillway {
namespace {

/// An estimate: a task with its status while its stage runs.
constexpr double kTaskMetadata = 2048;
constexpr double kMapStatusHeader = 200;

/// Spark refuses to broadcast more rows than this.
constexpr double kMostBroadcastRows = 512e6;
constexpr double kMostBroadcastRowsWithUnpackedKey = 357913941;

std::optional<Incident> incident_if_over(FailureKind kind, const Gauge& reading, Gauge& worst,
                                         std::string_view what = {}) {
  worst.keep_worst(reading);
  return reading.over() ? std::optional{Incident{kind, reading, what}} : std::nullopt;
}

/// The driver has this many threads that fetch results.
constexpr double kResultsInHand = 4;

/// It merges the results of a top-k as it fetches them, and keeps the first rows only.
double share_kept(const Stage& stage, double rows) {
  const auto* top = std::get_if<TopK>(&stage.operators.back().kind);
  return top != nullptr && rows > 0 ? std::min(kResultsInHand * top->rows / rows, 1.0) : 1;
}

}  // namespace

double Driver::Results::passing_through() const { return 2 * std::min(serialized, kResultsInHand * largest); }

Driver::Driver(const JobPlan& plan, double heap_factor, Gauges& worst)
    : plan_{&plan}, heap_factor_{heap_factor}, worst_{&worst} {}

Flow Driver::received(StageIndex stage) const {
  const auto found = results_.find(stage);
  if (found == results_.end() || found->second.rows == 0) return {};
  return {found->second.rows, found->second.bytes / found->second.rows};
}

std::optional<Incident> Driver::read_heap(StageIndex stage, Use use, double transient, std::string_view what) {
  const Layout& layout = plan_->layout();
  Gauge gauge{.limit = layout.driver_usable_heap, .stage = stage};
  gauge.parts[Use::spark] = measured::kDriverHeap;
  gauge.parts[Use::collector] = share_of(layout.driver_usable_heap, measured::kCollectorReserve);
  gauge.parts[Use::metadata] = Bytes::checked(metadata_ * heap_factor_);
  gauge.parts[use] += Bytes::checked(transient * heap_factor_);
  gauge.error = share_of(gauge.bytes() - gauge.parts[Use::collector], measured::kUntrackedError);
  return incident_if_over(FailureKind::driver_oom, gauge, worst_->driver, what);
}

std::optional<Incident> Driver::stage_planned(StageIndex stage, std::int64_t tasks, std::int64_t shuffle_partitions) {
  const StageProgram& program = plan_->programs[stage];
  if (shuffle_partitions > 0) {
    // A map's status has a byte for each reducer, or above the threshold only a bit.
    const bool bitmap = shuffle_partitions > program.conf->partitioning.highly_compressed_above;
    const double status = kMapStatusHeader + (static_cast<double>(shuffle_partitions) / (bitmap ? 8 : 1));
    metadata_ += static_cast<double>(tasks) * status * (bitmap ? 0.1 : 1);  // and a bitmap with few holes packs well
  }
  double transient = static_cast<double>(tasks) * kTaskMetadata;
  for (const Operator& op : program.stage->operators) {
    if (const auto* files = std::get_if<FileRead>(&op.kind)) {
      transient += scaled(static_cast<double>(files->count), files->volume.scaling, plan_->scale) * kFileMetadata;
    }
  }
  return read_heap(stage, Use::metadata, transient, "tracking its tasks and files");
}

std::optional<Incident> Driver::task_finished(StageIndex stage, const Rows& output) {
  const StageProgram& program = plan_->programs[stage];
  const auto* collect = std::get_if<CollectWrite>(&program.stage->write);
  const auto* broadcast = std::get_if<BroadcastWrite>(&program.stage->write);
  if (collect == nullptr && broadcast == nullptr) return std::nullopt;

  Results& results = results_[stage];
  results.rows += output.flow().rows;
  results.bytes += output.bytes();
  const bool arrow = program.conf->driver.arrow_to_pandas;
  const double sent = collect != nullptr
                          ? collect->sent_bytes(output.flow().rows, output.row_bytes, arrow)
                          : output.bytes() * plan_->workload->broadcasts[broadcast->broadcast].compression;
  results.serialized += sent;
  results.largest = std::max(results.largest, sent);
  constexpr double kResultError = 0.03;
  Gauge gauge{.error = Bytes::checked(results.serialized * kResultError), .stage = stage};
  gauge.parts[Use::results] = Bytes::checked(results.serialized);
  if (program.conf->driver.max_result_size > 0_B) gauge.limit = program.conf->driver.max_result_size;
  if (gauge.over()) {  // report what the whole stage would have sent
    const double whole = plan_->flows[stage].back().bytes() * results.serialized / results.bytes;
    gauge.parts[Use::results] = Bytes::checked(std::max(whole, results.serialized));
  }
  if (auto incident = incident_if_over(FailureKind::result_too_large, gauge, worst_->result)) return incident;
  const double on_heap = collect != nullptr && collect->to_pandas && arrow
                             ? results.passing_through()
                             : results.serialized * share_kept(*program.stage, results.rows);
  return read_heap(stage, Use::results, on_heap, "receiving results");
}

std::optional<Incident> Driver::stage_finished(StageIndex stage) {
  const Write& write = plan_->programs[stage].stage->write;
  if (const auto* rows = std::get_if<CollectWrite>(&write)) return collect(stage, *rows);
  if (const auto* table = std::get_if<BroadcastWrite>(&write)) {
    return build_broadcast(stage, plan_->workload->broadcasts[table->broadcast]);
  }
  return std::nullopt;
}

std::optional<Incident> Driver::collect(StageIndex stage, const CollectWrite& write) {
  const StageProgram& program = plan_->programs[stage];
  const Results& results = results_[stage];
  const double kept = share_kept(*program.stage, results.rows);
  const double serialized = kept * results.serialized;
  const double rows = kept * (results.bytes + (results.rows * measured::kRowCopyOverhead));
  if (!write.to_pandas) {
    return read_heap(stage, Use::results, serialized + (rows * measured::kCollectedRowCopies), "collecting rows");
  }
  // Arrow batches pass through the heap to the Python process, which keeps them and a frame made from them.
  double on_heap = results.passing_through();
  double in_python = 2 * kept * results.bytes;
  if (!program.conf->driver.arrow_to_pandas) {
    on_heap = serialized + rows;
    in_python = kept * ((results.rows * measured::kPythonRow) + (results.bytes * measured::kPythonRowCopies));
    if (auto incident = read_heap(stage, Use::results, on_heap, "collecting rows for toPandas without Arrow"))
      return incident;
  }
  const Layout& layout = plan_->layout();
  Gauge container{.stage = stage};
  const Bytes heap = std::min(layout.driver_heap, measured::kDriverHeap + Bytes::checked(on_heap));
  container.parts[Use::heap] = heap;
  container.parts[Use::jvm_native] = measured::kJvmNative + share_of(heap, measured::kJvmNativePerHeapByte);
  container.parts[Use::python] = measured::kPandasWorker + Bytes::checked(in_python);
  container.error = share_of(container.bytes() - heap, measured::kUntrackedError);
  if (layout.driver_container_enforced) container.limit = layout.driver_granted;
  return incident_if_over(FailureKind::driver_oom, container, worst_->driver_container, "making a pandas frame");
}

std::optional<Incident> Driver::build_broadcast(StageIndex stage, const Broadcast& broadcast) {
  const Flow rows = received(stage);
  const Bytes table = broadcast_value_size(rows, broadcast, plan_->layout().page);
  Gauge size{.limit = plan_->programs[stage].conf->driver.max_broadcast_size, .stage = stage};
  size.parts[Use::broadcast] = table;
  size.error = share_of(table, measured::kUntrackedError / 3);
  if (rows.rows >= (broadcast.key.packed ? kMostBroadcastRows : kMostBroadcastRowsWithUnpackedKey)) {
    return Incident{FailureKind::broadcast_too_large, size, "has too many rows"};
  }
  // A table that the heap cannot hold is never measured against the limit, but no heap would help it either.
  if (auto incident = incident_if_over(FailureKind::broadcast_too_large, size, worst_->broadcast)) return incident;
  // The collected results, the table, and its compressed pieces. A packed table doubles its buffer as it grows.
  const double built =
      broadcast.hashed && broadcast.key.packed ? grown_relation_peak(rows, broadcast.key).real() : table.real();
  return read_heap(stage, Use::broadcast, built + (2 * results_[stage].serialized), "building a broadcast");
}

}  // namespace spillway
