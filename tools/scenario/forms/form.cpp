#include "tools/scenario/forms/form.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/config/spelling.h"

namespace spillway::scenario {
namespace {

void check_range(Json json, double value, const Rule& rule) {
  const auto bound = [&](double limit) {
    return rule.unit == Unit::bytes ? to_string(Bytes::checked(limit)) : fmt::format("{:.10g}", limit);
  };
  if (value > rule.high)
    json.fail(fmt::format("{} is above the limit of {}", json.shown(), bound(rule.high)), "check its unit");
  if (value > rule.low || (value == rule.low && !rule.above_low)) return;
  const std::string wanted = fmt::format("{} {}", rule.above_low ? "above" : "at least", bound(rule.low));
  const char* const unit = rule.unit == Unit::bytes ? R"(, with a unit as in "8g"; a bare number is bytes)" : "";
  json.fail(fmt::format("{} is not {}", json.shown(), wanted), "write a value that is " + wanted + unit);
}

}  // namespace

void decode(Json json, int& value, const Rule& rule) {
  value = static_cast<int>(json.integer(std::llround(rule.low), std::llround(std::min(rule.high, kMaxInt))));
}

void decode(Json json, std::int64_t& value, const Rule& rule) {
  value = json.integer(std::llround(rule.low), std::llround(rule.high));
}

void decode(Json json, double& value, const Rule& rule) {
  value = rule.unit == Unit::fraction                     ? json.fraction(rule.low, rule.high)
          : rule.unit == Unit::number || json.as_number() ? json.number()
          : rule.unit == Unit::bytes                      ? json.bytes().real()
                                                          : json.blame([&] { return parse_duration(json.text(), ""); });
  check_range(json, value, rule);
}

void decode(Json json, Bytes& value, const Rule& rule) {
  value = json.bytes();
  check_range(json, value.real(), {Unit::bytes, rule.low, rule.high, rule.above_low});
}

void decode(Json json, Estimate& value, const Rule& rule) {
  if (json.is(JsonKind::array) && json.size() != 2)
    json.fail(json.shown() + " is not a range", "write one value, or [low, high]");
  const auto bounds = decoded<std::vector<double>>(json, rule);
  if (bounds.front() > bounds.back()) json.fail("its low bound is above its high bound", "write [low, high]");
  value = {bounds.front(), bounds.back()};
}

void decode(Json json, Settings& value, const Rule& /*rule*/) {
  for (const Json member : json.members()) value[std::string{member.key()}] = member.text();
}

/// A size such as "8g" where that is exact, else a count of bytes.
JsonValue encode(Bytes value, const Rule& /*rule*/) {
  return value > 0_B && value.count() % 1024 == 0 ? JsonValue{to_spark_size(value)} : JsonValue{value};
}

JsonValue encode(double value, const Rule& rule) {
  const bool whole_bytes =
      rule.unit == Unit::bytes && std::abs(value) <= kMaxBytes.real() && value == std::floor(value);
  return whole_bytes ? encode(Bytes::checked(value), rule) : JsonValue{value};
}

JsonValue encode(Estimate value, const Rule& rule) {
  return value.known() ? encode(value.low, rule) : encode(std::vector{value.low, value.high}, rule);
}

std::optional<Json> at_most_one(JsonObject& object, std::span<const std::string_view> keys) {
  std::optional<Json> found;
  for (const std::string_view key : keys) {
    const std::optional<Json> value = object.get(key);
    if (value && found) {
      value->fail(fmt::format("it cannot stand beside {}", quote(found->key())),
                  fmt::format("keep one of {}; in a shape, null removes a key", fmt::join(keys, ", ")));
    }
    if (value) found = value;
  }
  return found;
}

}  // namespace spillway::scenario
