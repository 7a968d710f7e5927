#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "model/config/bytes.h"

namespace spillway {

/// JSON to be written, whose objects keep their order. It keeps nlohmann_json, which is slow to compile, in one file.
class JsonValue {
 public:
  JsonValue();  ///< null
  JsonValue(std::nullopt_t /*unknown*/) : JsonValue{} {}
  JsonValue(bool value);
  JsonValue(double value);  ///< null unless it is finite
  JsonValue(std::int64_t value);
  JsonValue(std::uint64_t value);
  JsonValue(int value) : JsonValue{std::int64_t{value}} {}
  JsonValue(Bytes value) : JsonValue{value.count()} {}
  JsonValue(std::string_view text);
  JsonValue(const std::string& text) : JsonValue{std::string_view{text}} {}
  JsonValue(const char* text) : JsonValue{std::string_view{text}} {}
  template <typename T>
  JsonValue(const std::optional<T>& value) : JsonValue{value ? JsonValue{*value} : JsonValue{}} {}

  JsonValue(const JsonValue& other);
  JsonValue(JsonValue&& other) noexcept;
  JsonValue& operator=(JsonValue other) noexcept;
  ~JsonValue();

  static JsonValue object(std::initializer_list<std::pair<std::string_view, JsonValue>> members = {});
  /// Reads back what `compact` gave.
  static JsonValue parse(std::string_view text);
  static JsonValue array(std::initializer_list<JsonValue> items = {});

  /// Adds a member to an object, or replaces it.
  JsonValue& set(std::string_view key, JsonValue value);
  /// The same, unless `value` is an empty object or array.
  JsonValue& set_unless_empty(std::string_view key, JsonValue value);
  /// Sets each member of `other`.
  JsonValue& merge(JsonValue other);
  JsonValue& push(JsonValue item);
  [[nodiscard]] bool empty() const;

  /// By a path such as "spill/disk_bytes"; null where there is none.
  [[nodiscard]] JsonValue at(std::string_view path) const;
  [[nodiscard]] bool is_text() const;
  /// Text without quotes, a fraction to ten digits, and null as nothing.
  [[nodiscard]] std::string plain() const;

  /// Indented, with a final line break. Invalid UTF-8 becomes U+FFFD, and all that is not ASCII is escaped.
  [[nodiscard]] std::string pretty() const;
  [[nodiscard]] std::string compact() const;
  /// For files that people edit: what fits on a line stays on one, and lists of numbers wrap.
  [[nodiscard]] std::string readable() const;

 private:
  struct Value;
  explicit JsonValue(Value&& value);
  std::unique_ptr<Value> value_;
};

/// An array of `convert(item)` for each item.
template <typename Range, typename Convert>
JsonValue json_array(const Range& items, const Convert& convert) {
  JsonValue array = JsonValue::array();
  for (const auto& item : items) array.push(convert(item));
  return array;
}

template <typename Range>
JsonValue json_array(const Range& items) {
  return json_array(items, [](const auto& item) { return JsonValue{item}; });
}

/// An object with the entries of a map, such as Settings or Shape::overrides.
template <typename Map>
JsonValue json_object(const Map& entries) {
  JsonValue object = JsonValue::object();
  for (const auto& [key, value] : entries) object.set(key, value);
  return object;
}

}  // namespace spillway
