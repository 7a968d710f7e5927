#include <algorithm>
#include <cmath>

#include "tools/inference/lower/lowering.h"

namespace spillway::inference {

Broadcast lower_broadcast(const Observations& observed, const Estimates& estimates, DatasetIndex index) {
  const ObservedBroadcast& table = observed.broadcasts[index];
  const auto& exchange = std::get<sparkplan::BroadcastExchange>(table.node->kind);
  const int stage = observed.stages[table.first_user].log->id;
  Broadcast broadcast{.name = fmt::format("broadcast {} of stage {}", index, stage),
                      .volume = {table.rows, usual_row_bytes(table.node->output)},
                      .key = {exchange.packed},
                      .hashed = exchange.hashed};
  if (!exchange.packed) broadcast.key.bytes = usual_row_bytes(exchange.keys);
  if (!table.written_at) return broadcast;

  const OperatorEstimates& solved = estimates.at(*table.written_at);
  broadcast.name = fmt::format("broadcast of stage {}", stage);
  broadcast.producer = table.written_at->stage;
  broadcast.volume.row_bytes = solved.row_bytes;
  broadcast.spill_compression = solved.spill_compression;
  if (!exchange.packed) broadcast.key.bytes = solved.key_bytes;
  if (table.rows <= 0) return broadcast;
  const double width = solved.row_bytes.middle();
  const double sent = observed.stages[*broadcast.producer].result_bytes();
  broadcast.compression = to_digits(std::clamp(sent / (table.rows * width), 0.01, 1.0));
  // A packed table is a buffer of a power of two, and the index.
  const double buffer = std::max(std::exp2(std::ceil(std::log2(table.rows * (width + 8)))), (1_MiB).real());
  if (exchange.hashed && exchange.packed && table.table_bytes > buffer) {
    broadcast.key.index_bytes = to_digits(std::min((*table.table_bytes - buffer) / table.rows, 64.0));
  }
  return broadcast;
}

Cache lower_cache(const Observations& observed, const Estimates& estimates, DatasetIndex index,
                  OperatorIndex stored_by) {
  const ObservedCache& cache = observed.caches[index];
  const ObservedRdd& rdd = *cache.rdd;
  const double rows = observed.at(cache.filled_at).rows.total;
  const double row = estimates.at(cache.filled_at).row_bytes.middle();
  Estimate stored = to_digits(times(cache.columnar ? assumed::kCachedBatch : assumed::kCachedObjects, row));
  if (cache.stored_bytes && rows > 0) stored = to_digits(*cache.stored_bytes / rows, 6);
  return {.name = fmt::format("rdd {} of stage {}", rdd.id, observed.stages[cache.filled_at.stage].log->id),
          .producer = cache.filled_at.stage,
          .stored_by = stored_by,
          .level = {rdd.use_memory, rdd.use_disk, rdd.use_memory && !rdd.deserialized, rdd.use_off_heap,
                    std::clamp(rdd.replication, 1, 3)},
          .columnar = cache.columnar,
          .stored_row_bytes = stored,
          .unpersist_after = cache.unpersist_after};
}

}  // namespace spillway::inference
