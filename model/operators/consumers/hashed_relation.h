#pragma once

#include <algorithm>
#include <cmath>

#include "model/memory/measured.h"
#include "model/workload/datasets.h"
#include "model/workload/flow.h"

// The sizes of Spark's two hash tables for joins, LongToUnsafeRowMap and UnsafeHashedRelation.

namespace spillway {

inline double next_power_of_two(double value) { return std::exp2(std::ceil(std::log2(std::max(value, 1.0)))); }
inline double slot_array(double slots) { return 16 * next_power_of_two(std::max(slots, 64.0)); }

/// The heap that a broadcast's value takes: a relation that is sized for its rows at once, or an array of rows.
inline Bytes broadcast_value_size(const Flow& rows, const Broadcast& broadcast, Bytes page) {
  if (!broadcast.hashed) return Bytes::checked(rows.rows * (rows.row_bytes + measured::kRowCopyOverhead));
  const HashKey& key = broadcast.key;
  const double keys = rows.rows / key.rows_per_key;
  if (key.packed) {
    const double index = key.index_bytes ? keys * *key.index_bytes : slot_array(2 * keys);
    return Bytes::checked((rows.rows * (rows.row_bytes + 8)) + index);
  }
  const double pages = std::ceil(rows.rows * (key.bytes + rows.row_bytes + 16) / page.real());
  return Bytes::checked((pages * page.real()) + slot_array((1.5 * keys) + 1));
}

/// The most that a relation holds while it grows from empty, as in a shuffled hash join.
inline Bytes grown_relation_peak(const Flow& rows, const HashKey& key) {
  const double slots = slot_array((2 * rows.rows / key.rows_per_key) + 1);
  if (!key.packed) return Bytes::checked((rows.rows * (key.bytes + rows.row_bytes + 16)) + slots);
  return Bytes::checked((1.5 * next_power_of_two(rows.rows * (rows.row_bytes + 8))) + slots);
}

}  // namespace spillway
