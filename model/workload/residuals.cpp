#include "model/workload/residuals.h"

#include <fmt/format.h>

#include "model/config/bytes.h"

namespace spillway {

using ResidualUnit = ResourceTraits::Unit;

Estimate residual_of(const Residuals& residuals, Resource resource) {
  if (const auto found = residuals.find(resource); found != residuals.end()) return found->second;
  const ResidualUnit unit = traits_of(resource).unit;
  return {unit == ResidualUnit::factor ? 1.0 : 0.0, unit == ResidualUnit::bytes ? 0.0 : 1.0};
}

void add_residual(Residuals& residuals, Resource resource, Estimate more) {
  const auto [low, high] = residual_of(residuals, resource);
  const ResidualUnit unit = traits_of(resource).unit;
  Estimate sum{low + more.low, high + more.high};
  if (unit == ResidualUnit::factor) sum = {low * more.low, high * more.high};
  if (unit == ResidualUnit::quantiles) sum = {std::lerp(low, high, more.low), std::lerp(low, high, more.high)};
  residuals[resource] = sum;
}

std::string residual_in_words(Resource resource, Estimate value) {
  const auto range = [&](auto text) {
    return text(value.low) == text(value.high) ? text(value.low) : text(value.low) + " to " + text(value.high);
  };
  switch (traits_of(resource).unit) {
    case ResidualUnit::factor:
      return range([](double factor) { return fmt::format("{:.3g}", factor); }) + " times the model's";
    case ResidualUnit::quantiles:
      return range([](double part) { return fmt::format("{:.0f}%", 100 * part); }) + " of the way up their ranges";
    case ResidualUnit::bytes:
      break;
  }
  const std::string bytes = range([](double each) { return to_string(Bytes::checked(std::abs(each))); });
  const bool is_whole = resource == Resource::user_objects || resource == Resource::resident_heap ||
                        resource == Resource::container_limit;
  return is_whole ? bytes : fmt::format("{} {} than the model's", bytes, value.high < 0 ? "less" : "more");
}

}  // namespace spillway
