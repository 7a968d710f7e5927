#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "model/config/bytes.h"
#include "model/workload/estimate.h"

namespace spillway::inference {

/// A metric that was never set is negative, and counts as 0.
double number(auto count) { return std::max(static_cast<double>(count), 0.0); }
inline double number(Bytes bytes) { return number(bytes.count()); }

/// Keeps an imported scenario readable.
inline double to_digits(double value, int digits = 4) {
  return std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
}
inline Estimate to_digits(Estimate value, int digits = 4) {
  return {to_digits(value.low, digits), to_digits(value.high, digits)};
}

inline Estimate times(Estimate value, double factor) { return {value.low * factor, value.high * factor}; }
inline Estimate plus(Estimate value, double more) { return {value.low + more, value.high + more}; }

inline std::optional<Estimate> overlap(Estimate one, Estimate other) {
  const Estimate both{std::max(one.low, other.low), std::min(one.high, other.high)};
  return both.low <= both.high ? std::optional{both} : std::nullopt;
}

inline double sum_of(std::span<const double> values) { return std::accumulate(values.begin(), values.end(), 0.0); }
inline double squares_about(double mean, std::span<const double> values) {
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares;
}

inline double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Where between `no` and `yes` a test begins to hold, on the side of `yes`. Neither end is tried.
double edge_between(double no, double yes, int halvings, const auto& holds) {
  for (int step = 0; step < halvings; ++step) {
    const double middle = (no + yes) / 2;
    (holds(middle) ? yes : no) = middle;
  }
  return yes;
}

/// Null if the map lacks the key.
const auto* find_in(const auto& map, const auto& key) {
  const auto found = map.find(key);
  return found != map.end() ? &found->second : nullptr;
}

}  // namespace spillway::inference
