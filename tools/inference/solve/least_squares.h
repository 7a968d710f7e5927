#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "model/workload/estimate.h"

namespace spillway::inference {

/// A constant plus a weighted sum of unknowns.
struct LinearForm {
  using Weights = std::map<std::size_t, double>;
  double constant = 0;
  Weights weights;

  void add(const LinearForm& other, double weight = 1) {
    constant += weight * other.constant;
    for (const auto& [unknown, own] : other.weights) weights[unknown] += weight * own;
  }
};

struct Normal {
  double mean = 0;
  double deviation = 0;

  /// Bounds that hold about four in five such values, with the mean as their middle. None lies under `least`.
  [[nodiscard]] Estimate bounds(double least = 0) const;
};

/// Least squares over unknowns that cannot be negative. Each begins at what is usual for its kind, and
/// observations of sums move and narrow them together. An observation may be a value or only a pair of bounds.
class LeastSquares {
 public:
  /// `spread` is its standard deviation over its size. One that is added after `solve` stays as it began.
  std::size_t add_unknown(double usual, double spread);
  /// `noise` is the standard deviation of the observation over the size of the unknowns in it.
  void observe(const LinearForm& sum, Estimate value, double noise);
  void solve();

  [[nodiscard]] double mean(const LinearForm& sum) const;
  [[nodiscard]] Normal value_of(const LinearForm& sum);
  /// Whether an observation bears on any unknown in it.
  [[nodiscard]] bool is_observed(const LinearForm& sum) const;

 private:
  struct System;
  struct Unknown {
    double usual = 0;
    double spread = 0;
    double mean = usual;
    double scale = usual * spread;  ///< its deviation before any observation
    std::optional<std::size_t> system;
    std::ptrdiff_t place = 0;  ///< in that system
  };
  void fit(System& system);

  std::vector<Unknown> unknowns_;
  std::map<LinearForm::Weights, std::vector<std::pair<Estimate, double>>> readings_;  ///< each with its noise
  std::map<std::size_t, std::shared_ptr<System>> systems_;
  std::map<LinearForm::Weights, double> variances_;  ///< that have been asked for
};

}  // namespace spillway::inference
