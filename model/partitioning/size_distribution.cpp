#include "model/partitioning/size_distribution.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace spillway {
namespace {

using QuantilePoints = std::vector<std::pair<double, double>>;

/// Pairs of a quantile and a size, between which the distribution is even. None for one that a formula gives.
QuantilePoints points_of(const Sizes& sizes) {
  if (const auto* uniform = std::get_if<UniformSizes>(&sizes)) return {{0, uniform->low}, {1, uniform->high}};
  if (const auto* quantiles = std::get_if<QuantileSizes>(&sizes)) return quantiles->points;
  std::vector<HistogramSizes::Bin> bins;
  if (const auto* histogram = std::get_if<HistogramSizes>(&sizes)) bins = histogram->bins;
  if (const auto* list = std::get_if<ListedSizes>(&sizes)) {
    for (const double size : list->sizes) bins.push_back({size, size, 1});
  }
  std::erase_if(bins, [](const auto& bin) { return bin.count <= 0; });
  std::ranges::sort(bins, {}, [](const auto& bin) { return std::pair{bin.low, bin.high}; });
  QuantilePoints points;
  double total = 0;
  for (const auto& bin : bins) {
    points.emplace_back(total, bin.low);
    points.emplace_back(total += bin.count, bin.high);
  }
  for (auto& point : points) point.first /= total;
  return points;
}

/// Between the last quartile and the maximum the Spark UI shows nothing, and the maximum is often an outlier. With
/// `tail` the sizes there follow the exponential tail through the two points before it.
double size_between(const QuantilePoints& points, double quantile, bool tail) {
  const auto above = std::ranges::upper_bound(points, quantile, {}, &QuantilePoints::value_type::first);
  if (above == points.begin()) return points.front().second;
  if (above == points.end()) return points.back().second;
  const auto [from, size] = above[-1];
  const double on_line = size + ((above->second - size) * (quantile - from) / (above->first - from));
  if (!tail || points.size() < 4 || above + 1 != points.end() || above[-2].first >= from) return on_line;
  const double slope = (size - above[-2].second) / std::log((1 - above[-2].first) / (1 - from));
  return std::min(on_line, size + (slope * std::log((1 - from) / (1 - quantile))));
}

double size_by_formula(const Sizes& sizes, double quantile) {
  if (const auto* normal = std::get_if<NormalSizes>(&sizes)) return 1 + (normal->cv * quick_normal_quantile(quantile));
  if (const auto* lognormal = std::get_if<LognormalSizes>(&sizes))
    return std::exp(lognormal->sigma * quick_normal_quantile(quantile));
  const auto* pareto = std::get_if<ParetoSizes>(&sizes);
  return pareto != nullptr ? std::pow(1 - quantile, -1 / pareto->alpha) : 1;
}

bool is_list_of(const Sizes& sizes, std::size_t count) {
  const auto* list = std::get_if<ListedSizes>(&sizes);
  return list != nullptr && list->sizes.size() == count;
}

}  // namespace

double quick_normal_quantile(double quantile) {
  constexpr std::size_t kCells = 1024;
  constexpr double kSteepCells = 8;
  static const auto kTable = [] {
    std::array<double, kCells> table{};
    for (std::size_t i = 1; i < kCells; ++i) table[i] = sim::normal_quantile(static_cast<double>(i) / kCells);
    return table;
  }();
  const double place = quantile * kCells;
  if (place < kSteepCells || place > kCells - kSteepCells) return sim::normal_quantile(quantile);
  const auto cell = static_cast<std::size_t>(place);
  return kTable[cell] + ((place - static_cast<double>(cell)) * (kTable[cell + 1] - kTable[cell]));
}

std::vector<double> stratified_sizes(const Sizes& sizes, std::size_t count, double offset) {
  constexpr double kLargest = 1e100;  // keeps the sum of a stage's sizes finite under any tail
  if (std::holds_alternative<EqualSizes>(sizes)) return std::vector<double>(count, 1);
  if (is_list_of(sizes, count)) return std::get<ListedSizes>(sizes).sizes;
  const QuantilePoints points = points_of(sizes);
  const bool from_ui = std::holds_alternative<QuantileSizes>(sizes) && !points.empty();
  std::vector<double> result(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double quantile = (static_cast<double>(i) + offset) / static_cast<double>(count);
    result[i] = points.empty() ? std::clamp(size_by_formula(sizes, quantile), 0.0, kLargest)
                               : size_between(points, quantile, from_ui);
  }
  if (from_ui && count > 0) result.back() = points.back().second;
  return result;
}

std::vector<double> draw_sizes(const Sizes& sizes, std::size_t count, const sim::Draws& draws) {
  std::vector<double> result = stratified_sizes(sizes, count, draws.quantile());
  if (is_list_of(sizes, count) || std::holds_alternative<EqualSizes>(sizes)) return result;
  // std::shuffle differs between standard libraries.
  sim::Random random = draws.stream();
  for (std::size_t left = count; left > 1; --left) std::swap(result[left - 1], result[random.below(left)]);
  return result;
}

std::vector<std::int64_t> apportion(std::int64_t total, std::span<const double> weights) {
  std::vector<std::int64_t> parts(weights.size());
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  const bool equal = !(sum > 0);
  const double whole = equal ? static_cast<double>(weights.size()) : sum;
  // Rounding the running total, and not each part, keeps errors from adding up.
  double running = 0;
  std::int64_t given = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    running += equal ? 1 : weights[i];
    const double exact = running / whole * static_cast<double>(total);
    const std::int64_t due = running >= whole ? total : std::min<std::int64_t>(total, std::llrint(exact));
    parts[i] = due - given;
    given = due;
  }
  return parts;
}

}  // namespace spillway
