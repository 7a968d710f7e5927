#include <fmt/format.h>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/library/flags.h"

namespace spillway::library {
namespace {

template <typename T>
T within(T number, T low, T high, std::string_view name, std::string_view text) {
  if (number >= low && number <= high) return number;
  throw InputError{
      "", std::string{name},
      fmt::format("{} is {} the limit of {}", quote(text), number < low ? "below" : "above", number < low ? low : high),
      fmt::format("write a number from {} to {}", low, high)};
}

}  // namespace

bool Arguments::has(std::string_view name) const { return !values(name).empty(); }

std::optional<std::string> Arguments::value(std::string_view name) const {
  const auto all = values(name);
  return all.empty() ? std::nullopt : std::optional{all.back()};
}

std::vector<std::string> Arguments::values(std::string_view name) const {
  asked_.emplace(name);
  const auto found = given.find(name);
  return found == given.end() ? std::vector<std::string>{} : found->second;
}

std::optional<std::int64_t> Arguments::integer(std::string_view name, std::int64_t low, std::int64_t high) const {
  const auto text = value(name);
  if (!text) return std::nullopt;
  return within(parse_integer(*text, name), low, high, name, *text);
}

std::optional<double> Arguments::number(std::string_view name, double low, double high) const {
  const auto text = value(name);
  if (!text) return std::nullopt;
  return within(parse_number(*text, name), low, high, name, *text);
}

void Arguments::refuse_unread() const {
  for (const auto& [name, values] : given) {
    if (asked_.contains(name)) continue;
    const std::vector<std::string> known{asked_.begin(), asked_.end()};
    const auto nearest = nearest_word(name, known);
    throw InputError{"", printable(name), "is no option of this call",
                     nearest ? fmt::format("did you mean {}?", *nearest) : "see the --help of the same command"};
  }
}

}  // namespace spillway::library
