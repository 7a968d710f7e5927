#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "model/workload/estimate.h"

namespace spillway::inference {

/// A constant plus a weighted sum of unknowns.
struct LinearForm {
  double constant = 0;
  std::map<std::size_t, double> weights;  ///< by unknown

  void add(const LinearForm& other, double weight = 1);
};

struct Normal {
  double mean = 0;
  double deviation = 0;
};

/// Least squares over unknowns that cannot be negative. Each begins at what is usual for its kind, and
/// observations of sums move and narrow them together. An observation may be a value or only a pair of bounds.
class LeastSquares {
 public:
  LeastSquares();

  /// `spread` is its standard deviation over its size. One that is added after `solve` stays as it began.
  std::size_t add_unknown(double usual, double spread);

  /// `noise` is the standard deviation of the observation over the size of the unknowns in it.
  void observe(LinearForm sum, Estimate value, double noise);

  void solve();

  [[nodiscard]] Normal value_of(const LinearForm& sum) const;
  /// Whether an observation bears on any unknown in it.
  [[nodiscard]] bool is_observed(const LinearForm& sum) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Bounds that hold about four in five such values, with the mean as their middle. None lies under `least`.
Estimate bounds_of(Normal value, double least = 0);

}  // namespace spillway::inference
