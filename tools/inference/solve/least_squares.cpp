#include "tools/inference/solve/least_squares.h"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cmath>

#include "tools/inference/constants.h"

namespace spillway::inference {

/// Unknowns that equations tie together. With each in units of its `scale`, and each equation G in units of its noise,
/// the matrix [I G'; G -I] gives the least squares, and stays sparse where the normal equations of a wide row would
/// not.
struct LeastSquares::System {
  std::vector<std::size_t> unknowns;
  std::vector<LinearForm::Weights> equations;
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factors;
};

std::size_t LeastSquares::add_unknown(double usual, double spread) {
  unknowns_.push_back({usual, spread});
  return unknowns_.size() - 1;
}

void LeastSquares::observe(const LinearForm& sum, Estimate value, double noise) {
  if (sum.weights.empty()) return;
  readings_[sum.weights].emplace_back(Estimate{value.low - sum.constant, value.high - sum.constant}, noise);
}

// Moves the unknowns from their means to where the equations put them.
void LeastSquares::fit(System& system) {
  const auto size = std::ssize(system.unknowns) + std::ssize(system.equations);
  std::vector<Eigen::Triplet<double, Eigen::Index>> entries;
  Eigen::VectorXd misses = Eigen::VectorXd::Zero(size);
  Eigen::Index row = 0;
  for (const std::size_t index : system.unknowns) {
    // An error goes with size. An unknown that came to nothing hardly moves again.
    Unknown& unknown = unknowns_[index];
    unknown.scale = unknown.spread * std::max(unknown.mean, unknown.usual / 1000);
    entries.emplace_back(row, row, 1);
    unknown.place = row++;
  }
  for (const LinearForm::Weights& weights : system.equations) {
    double magnitude = 0;
    for (const auto& [index, weight] : weights)
      magnitude += weight * std::max(unknowns_[index].mean, unknowns_[index].usual / 10);
    // The readings of one sum count as one, and bounds as an even spread between them.
    double precision = 0;
    double weighted = 0;
    for (const auto& [value, noise] : readings_.at(weights)) {
      const double variance = (std::pow(value.high - value.low, 2) / 12) + std::pow(noise * magnitude, 2);
      precision += 1 / variance;
      weighted += (value.low + value.high) / 2 / variance;
    }
    for (const auto& [index, weight] : weights)
      entries.emplace_back(row, unknowns_[index].place, weight * unknowns_[index].scale * std::sqrt(precision));
    entries.emplace_back(row, row, -1);
    misses(row++) = ((weighted / precision) - mean({0, weights})) * std::sqrt(precision);
  }
  Eigen::SparseMatrix<double> matrix(size, size);
  matrix.setFromTriplets(entries.begin(), entries.end());
  const Eigen::VectorXd steps = system.factors.compute(matrix).solve(misses);
  for (const std::size_t index : system.unknowns) {
    Unknown& unknown = unknowns_[index];
    unknown.mean = std::max(unknown.mean + (unknown.scale * steps(unknown.place)), 0.0);
  }
}

void LeastSquares::solve() {
  boost::disjoint_sets_with_storage<> tied{unknowns_.size()};
  for (const auto& [weights, readings] : readings_) {
    for (const auto& [index, weight] : weights) tied.union_set(index, weights.begin()->first);
  }
  for (const auto& [weights, readings] : readings_) {
    std::shared_ptr<System>& system = systems_[tied.find_set(weights.begin()->first)];
    if (!system) system = std::make_shared<System>();
    system->equations.push_back(weights);
  }
  for (std::size_t index = 0; index < unknowns_.size(); ++index) {
    if (!systems_.contains(tied.find_set(index))) continue;
    unknowns_[index].system = tied.find_set(index);
    systems_[tied.find_set(index)]->unknowns.push_back(index);
  }
  // The second pass starts from the sizes that the first has found.
  for (int pass = 0; pass < 2; ++pass) {
    for (const auto& [root, system] : systems_) fit(*system);
  }
}

double LeastSquares::mean(const LinearForm& sum) const {
  double value = sum.constant;
  for (const auto& [index, weight] : sum.weights) value += weight * unknowns_[index].mean;
  return value;
}

Normal LeastSquares::value_of(const LinearForm& sum) {
  if (variances_.contains(sum.weights)) return {mean(sum), std::sqrt(std::max(variances_[sum.weights], 0.0))};
  double& variance = variances_[sum.weights];
  std::map<std::size_t, Eigen::VectorXd> parts;
  for (const auto& [index, weight] : sum.weights) {
    const Unknown& unknown = unknowns_[index];
    if (unknown.system) {
      const auto zeros = Eigen::VectorXd::Zero(systems_[*unknown.system]->factors.rows());
      parts.try_emplace(*unknown.system, zeros).first->second(unknown.place) = weight * unknown.scale;
    } else {
      variance += std::pow(weight * unknown.scale, 2);
    }
  }
  for (const auto& [root, part] : parts) variance += part.dot(systems_[root]->factors.solve(part));
  return value_of(sum);
}

bool LeastSquares::is_observed(const LinearForm& sum) const {
  return std::ranges::any_of(sum.weights, [&](const auto& term) { return unknowns_[term.first].system.has_value(); });
}

Estimate Normal::bounds(double least) const {
  const double middle = std::max(mean, least);
  if (middle <= 0) return 0;
  const double low = std::max(middle / (1 + (assumed::kDeviationsInBounds * deviation / middle)), least);
  return {low, middle * middle / low};
}

}  // namespace spillway::inference
