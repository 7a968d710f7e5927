#pragma once

#include "model/workload/datasets.h"
#include "model/workload/flow.h"

// The sizes of Spark's two hash tables for joins, LongToUnsafeRowMap and UnsafeHashedRelation.

namespace spillway {

/// The heap that a broadcast's value takes: a relation that is sized for its rows at once, or an array of rows.
Bytes broadcast_value_size(const Flow& rows, const Broadcast& broadcast, Bytes page);

/// The most that a relation holds while it grows from empty, as in a shuffled hash join.
Bytes grown_relation_peak(const Flow& rows, const HashKey& key);

}  // namespace spillway
