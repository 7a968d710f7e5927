#include "model/config/bytes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "model/config/input_error.h"

namespace spillway {

Bytes Bytes::checked(double count) {
  if (!(std::abs(count) <= kMaxBytes.real())) {
    throw InputError{fmt::format("a size of {:.3g} bytes is above the limit of 1 EiB", count),
                     "check the units of the sizes, row counts and --scale"};
  }
  return Bytes{static_cast<std::int64_t>(count)};
}

Bytes largest_size(Bytes from, Bytes most, Bytes step, const std::function<bool(Bytes)>& fits) {
  const auto counts = std::views::iota((from / step) + 1, (std::max(from, most) / step) + 1);
  const auto too_large = std::ranges::partition_point(counts, [&](std::int64_t count) { return fits(step * count); });
  return too_large == counts.begin() ? from : step * too_large[-1];
}

std::string to_string(Bytes bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = bytes.real();
  std::size_t unit = 0;
  for (; std::abs(value) >= 1024; ++unit) value /= 1024;
  if (unit == 0 || std::abs(value) >= 99.95) return fmt::format("{:.0f} {}", value, kUnits.at(unit));
  return fmt::format("{:.{}f} {}", value, std::abs(value) >= 9.995 ? 1 : 2, kUnits.at(unit));
}

}  // namespace spillway
