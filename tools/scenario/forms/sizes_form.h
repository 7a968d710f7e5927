#pragma once

#include <cstdint>
#include <optional>

#include "model/workload/datasets.h"
#include "tools/scenario/forms/form.h"

namespace spillway::scenario {

void decode(Json json, Sizes& sizes, const Rule& rule);
JsonValue encode(const Sizes& sizes, const Rule& rule);

/// The same, with a `count` of the partitions that the sizes were seen under.
void decode(Json json, KnownSizes& known, const Rule& rule);
JsonValue encode(const KnownSizes& known, const Rule& rule);

/// The sum over `count` partitions, for the kinds that state real sizes: a list, and quantiles with a count.
std::optional<double> total_of(const Sizes& sizes, std::int64_t count);

/// Fails at `json` when `sizes` is a list of another length than `count`.
void check_listed_count(Json json, const Sizes& sizes, std::int64_t count);

}  // namespace spillway::scenario
