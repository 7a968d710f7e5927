#include <algorithm>
#include <cmath>
#include <vector>

#include "model/partitioning/size_distribution.h"
#include "tools/inference/constants.h"
#include "tools/inference/numbers.h"
#include "tools/inference/solve/fits.h"

namespace spillway::inference {

Sizes fit_sizes(std::span<const double> sizes) {
  std::vector<double> rising{sizes.begin(), sizes.end()};
  std::ranges::sort(rising);
  if (rising.empty() || rising.back() - rising.front() <= std::min(rising.front(), 1.0) + (1e-4 * rising.back()))
    return EqualSizes{};
  if (rising.size() <= assumed::kListedUpTo) return list_of(sizes);

  const double mean = sum_of(rising) / number(rising.size());
  const double cv = std::sqrt(squares_about(mean, rising) / number(rising.size())) / mean;
  for (const Sizes& candidate :
       {Sizes{NormalSizes{to_digits(cv, 3)}}, Sizes{LognormalSizes{to_digits(std::sqrt(std::log1p(cv * cv)), 3)}},
        Sizes{UniformSizes{to_digits(rising.front() / mean), to_digits(rising.back() / mean)}}}) {
    const std::vector<double> expected = stratified_sizes(candidate, rising.size());
    const auto agrees = [mean, unit = sum_of(rising) / sum_of(expected)](double formula, double real) {
      return std::abs((formula * unit) - real) <= assumed::kFitTolerance * std::max(mean, real);
    };
    if (std::ranges::equal(expected, rising, agrees)) return candidate;
  }
  return list_of(sizes);
}

Sizes list_of(std::span<const double> sizes) {
  ListedSizes list;
  for (const double size : sizes) list.sizes.push_back(size < 100 ? to_digits(size, 3) : std::round(size));
  return list;
}

}  // namespace spillway::inference
