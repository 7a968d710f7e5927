#pragma once

#include <cmath>
#include <string_view>
#include <vector>

namespace spillway {

/// A quantity that is known, or only bounded. Each trial draws its own value between the bounds.
struct Estimate {
  double low = 0;
  double high = 0;

  constexpr Estimate() = default;
  constexpr Estimate(double known) : low{known}, high{known} {}
  constexpr Estimate(double lowest, double highest) : low{lowest}, high{highest} {}

  [[nodiscard]] constexpr bool known() const { return low == high; }

  /// The value at `quantile` in [0, 1]. Bounds often lie a factor apart, so the scale is logarithmic where it can be.
  [[nodiscard]] double at(double quantile) const {
    if (known()) return low;
    return low > 0 ? low * std::pow(high / low, quantile) : low + ((high - low) * quantile);
  }
  [[nodiscard]] double middle() const { return at(0.5); }

  /// Bound by bound. A factor is not negative.
  Estimate& operator+=(Estimate more) { return *this = {low + more.low, high + more.high}; }
  friend Estimate operator*(Estimate size, Estimate factor) { return {size.low * factor.low, size.high * factor.high}; }
  friend bool operator==(const Estimate&, const Estimate&) = default;
};

/// What a scenario file calls the values of an enumeration, in their order.
using ValueNames = std::vector<std::string_view>;

/// Whether a count grows with --scale.
enum class Scaling { with_rows, fixed };
inline ValueNames value_names(Scaling) { return {"with_rows", "fixed"}; }

constexpr double scaled(double count, Scaling scaling, double scale) {
  return scaling == Scaling::with_rows ? count * scale : count;
}

}  // namespace spillway
