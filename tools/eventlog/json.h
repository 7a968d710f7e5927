#pragma once

#include <simdjson.h>

#include <algorithm>
#include <climits>
#include <optional>
#include <string>
#include <vector>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

// simdjson is slow to compile, so only this folder includes this file.
namespace spillway::eventlog {

/// A value in the document that a parser read last. Spark's fields come and go between versions, so a value that is
/// absent or of another type reads as empty.
class Json {
 public:
  Json() = default;
  /// In an answer of the REST API, a key such as jvmGcTime is also found by the event log's "JVM GC Time".
  Json(simdjson::dom::element element, bool from_rest) : element_{element}, from_rest_{from_rest} {}

  /// Whether there is a value other than null.
  explicit operator bool() const { return element_ && !element_->is_null(); }

  Json operator[](std::string_view key) const {
    simdjson::dom::element value;
    if (!element_) return {};
    const auto found = from_rest_ ? element_->at_key_case_insensitive(bare_letters(key)) : element_->at_key(key);
    return found.get(value) == simdjson::SUCCESS ? Json{value, from_rest_} : Json{};
  }

  [[nodiscard]] std::string_view text() const { return as<std::string_view>().value_or(""); }
  [[nodiscard]] std::string string() const { return std::string{text()}; }
  [[nodiscard]] bool flag() const { return as<bool>().value_or(false); }
  /// Also takes a number in quotes, as SQL metrics have it. A fraction is cut.
  [[nodiscard]] std::optional<std::int64_t> integer() const {
    if (const auto whole = as<std::int64_t>()) return whole;
    if (const auto real = as<double>()) return static_cast<std::int64_t>(std::clamp(*real, -0x1p62, 0x1p62));
    return whole_number(text());
  }

  /// A negative number, by which Spark means "unset", reads as 0. There is room to add 1.
  [[nodiscard]] int small() const {
    return static_cast<int>(std::clamp<std::int64_t>(integer().value_or(0), 0, INT_MAX - 1));
  }
  /// A negative number reads as 0. Throws InputError above 2^60, so that a few of them can be added.
  [[nodiscard]] std::int64_t count() const {
    const std::int64_t value = integer().value_or(0);
    if (value <= kMaxBytes.count()) return std::max<std::int64_t>(value, 0);
    throw InputError{std::to_string(value) + " is above the limit for sizes and times, 1 EiB or 2^60",
                     "supply the log as Spark wrote it"};
  }
  [[nodiscard]] Bytes bytes() const { return Bytes{count()}; }

  [[nodiscard]] std::vector<Json> items() const {
    std::vector<Json> all;
    if (const auto array = as<simdjson::dom::array>()) {
      all.reserve(array->size());
      for (const simdjson::dom::element item : *array) all.emplace_back(item, from_rest_);
    }
    return all;
  }

  [[nodiscard]] std::vector<int> small_items() const {
    std::vector<int> all;
    std::ranges::transform(items(), std::back_inserter(all), &Json::small);
    return all;
  }

  [[nodiscard]] std::vector<std::pair<std::string_view, Json>> fields() const {
    std::vector<std::pair<std::string_view, Json>> all;
    if (const auto object = as<simdjson::dom::object>()) {
      for (const auto field : *object) all.emplace_back(field.key, Json{field.value, from_rest_});
    }
    return all;
  }

 private:
  template <typename Value>
  [[nodiscard]] std::optional<Value> as() const {
    Value value{};
    return element_ && element_->get(value) == simdjson::SUCCESS ? std::optional{value} : std::nullopt;
  }

  std::optional<simdjson::dom::element> element_;
  bool from_rest_ = false;
};

/// An absent value for text that is not JSON. Throws InputError where it is nested too deep.
/// It pads `text` for the parser, and turns bytes that are not UTF-8 into question marks.
inline Json parse_json(simdjson::dom::parser& parser, std::string& text, bool from_rest = false) {
  constexpr std::size_t kMaxDepth = 8192;  // a join adds up to 16 levels to a plan, which is later walked by recursion
  const std::size_t padded = text.size() + simdjson::SIMDJSON_PADDING;
  text.reserve(padded);
  if (padded > parser.capacity()) {
    // The buffers take 14 times the text's size in address space, so the old ones go first.
    parser = simdjson::dom::parser{};
    if (parser.allocate(padded, kMaxDepth + 1) != simdjson::SUCCESS) throw std::bad_alloc{};
  }
  simdjson::dom::element root;
  simdjson::error_code error = parser.parse(text).get(root);
  if (error == simdjson::UTF8_ERROR) {
    // Before 3.0, Spark wrote in the driver's charset and did not say which. No figure depends on such letters.
    std::ranges::replace_if(text, [](unsigned char byte) { return byte >= 0x80; }, '?');
    error = parser.parse(text).get(root);
  }
  if (error == simdjson::MEMALLOC) throw std::bad_alloc{};
  if (error != simdjson::DEPTH_ERROR) return error == simdjson::SUCCESS ? Json{root, from_rest} : Json{};
  throw InputError{"the JSON is nested deeper than the limit of " + std::to_string(kMaxDepth) + " levels",
                   "if it is a query plan, cut the query in two with a checkpoint or a table, and log that run"};
}

}  // namespace spillway::eventlog
