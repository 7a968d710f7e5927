#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/workload/sizes.h"
#include "sim/random.h"

namespace spillway {

/// sim::normal_quantile to within 0.001, from a table, for loops over every partition.
double quick_normal_quantile(double quantile);

/// One size from each of `count` equally likely slices, `offset` of the way through it, in rising order. Normal and
/// lognormal sizes have median 1, and Pareto sizes start at 1. A list of that length is returned as it is.
std::vector<double> stratified_sizes(const Sizes& sizes, std::size_t count, double offset = 0.5);

/// The same with a drawn offset, in a drawn order. A list of that length is returned as it is.
std::vector<double> draw_sizes(const Sizes& sizes, std::size_t count, const sim::Draws& draws);

/// Whole numbers in proportion to `weights` that add up to `total`. Weights that are all zero count as equal.
std::vector<std::int64_t> apportion(std::int64_t total, std::span<const double> weights);
inline std::vector<std::int64_t> equal_parts(std::int64_t total, std::size_t count) {
  return apportion(total, std::vector<double>(count, 1));
}

}  // namespace spillway
