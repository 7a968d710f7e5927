#pragma once

#include <span>

#include "model/workload/datasets.h"

namespace spillway::inference {

/// The keys that would give a shuffle's partitions these rows: a hot key in each that stands out, and for the rest as
/// many keys as their unevenness suggests. A log shows no key, so all of it is bounds.
/// `independent` is how many of the sizes were seen rather than shared out from a coalesced task.
Keys fit_keys(std::span<const double> partition_rows, std::size_t independent, Partitioning partitioning);

}  // namespace spillway::inference
