#include "model/operators/key_curve.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace spillway {

KeyCurve::KeyCurve(KeySpread spread, double rows, double keys)
    : spread_{spread},
      rows_{std::max(rows, 1.0)},
      keys_{std::max(spread == KeySpread::scattered ? keys : std::min(keys, rows), 1.0)} {}

KeyCurve KeyCurve::growing(double rows, double keys, double growth) {
  KeyCurve curve{KeySpread::clustered, rows, keys};
  curve.growth_ = growth;
  return curve;
}

double KeyCurve::distinct(double rows) const {
  const double part = std::min(rows / rows_, 1.0);
  switch (spread_) {
    case KeySpread::scattered:
      return std::min(rows, -keys_ * std::expm1(-rows / keys_));
    case KeySpread::partitioned:
      // A key is missed when each of its rows lies outside the stretch.
      return keys_ * (1 - std::pow(1 - part, rows_ / keys_));
    case KeySpread::clustered:
      break;
  }
  return std::min(rows, keys_ * std::pow(part, growth_));
}

double KeyCurve::rows_for(double distinct) const {
  const double part = distinct / keys_;
  if (part >= 1) return std::numeric_limits<double>::infinity();
  switch (spread_) {
    case KeySpread::scattered:
      return std::max(distinct, -keys_ * std::log1p(-part));
    case KeySpread::partitioned:
      return -rows_ * std::expm1(std::log1p(-part) * keys_ / rows_);
    case KeySpread::clustered:
      break;
  }
  return std::max(distinct, rows_ * std::pow(part, 1 / growth_));
}

double keys_in_share(double share, double rows, double keys, double growth) {
  const double first_rows = keys < rows && growth < 1 ? std::pow(keys / rows, 1 / (1 - growth)) : 1;
  return share > 0 ? keys * share * std::pow(std::lerp(share, 1, first_rows), growth - 1) : 0;
}

double keys_behind(double rows, double distinct) {
  constexpr double kAsGoodAsUnique = 1e6;
  constexpr double kPrecision = 1e-9;
  if (distinct <= 0) return 1;
  // The rows for each key are the root x of 1 - e^-x = share x, which Newton's method approaches from above.
  const double share = distinct / rows;
  double x = std::min(1.0, 2 * (1 - share)) / share;
  double step = x;
  while (x > kPrecision && step > kPrecision * x) {
    step = (-std::expm1(-x) - (share * x)) / (std::exp(-x) - share);
    x -= step;
  }
  const double least = std::max(distinct, 1.0);
  return std::clamp(rows / std::max(x, kPrecision), least, std::max(rows, least) * kAsGoodAsUnique);
}

}  // namespace spillway
