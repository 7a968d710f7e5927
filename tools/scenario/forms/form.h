#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/units.h"
#include "model/workload/estimate.h"
#include "model/workload/value_rule.h"
#include "tools/json/json_value.h"
#include "tools/scenario/json/json.h"

// One list of a struct's fields serves to read it and to write it.

namespace spillway::scenario {

/// An object that is being read, or one that is being written.
class Form {
 public:
  explicit Form(JsonObject& in) : in_{&in} {}
  explicit Form(JsonValue& out) : out_{&out} {}

  /// Null while writing.
  [[nodiscard]] JsonObject* in() const { return in_; }
  /// Null while reading.
  [[nodiscard]] JsonValue* out() const { return out_; }

  /// A member that is written unless it has the struct's default. Reading leaves it as it is when the key is absent,
  /// and returns it to the default when the key is null.
  template <typename Struct, typename Member>
  void field(std::string_view key, Struct& object, Member Struct::* member, const Rule& rule = {}) {
    static const Struct defaults{};
    if (in_ != nullptr && in_->json().find(key) && !in_->get(key)) object.*member = defaults.*member;
    if (in_ != nullptr || !(object.*member == defaults.*member)) always(key, object.*member, rule);
  }

  /// A member that is always written, as its default is not the struct's but follows from the file.
  template <typename Member>
  void always(std::string_view key, Member& value, const Rule& rule = {}) {
    if (out_ != nullptr) out_->set(key, encode(value, rule));
    if (const auto json = in_ != nullptr ? in_->get(key) : std::nullopt) decode(*json, value, rule);
  }

  /// A member that is always written and must be there.
  template <typename Member>
  void required(std::string_view key, Member& value, const Rule& rule = {}) {
    if (in_ != nullptr) in_->require(key, "add it");
    always(key, value, rule);
  }

 private:
  JsonObject* in_ = nullptr;
  JsonValue* out_ = nullptr;
};

inline void decode(Json json, bool& value, const Rule& /*rule*/) {
  value = json.blame([&] { return parse_bool(json.text(), ""); });
}
void decode(Json json, int& value, const Rule& rule);
void decode(Json json, std::int64_t& value, const Rule& rule);
void decode(Json json, double& value, const Rule& rule);
void decode(Json json, Bytes& value, const Rule& rule);
void decode(Json json, Estimate& value, const Rule& rule);
inline void decode(Json json, std::string& value, const Rule& /*rule*/) { value = json.text(); }
void decode(Json json, Settings& value, const Rule& rule);  ///< as they stand; read_settings also checks them

JsonValue encode(std::integral auto value, const Rule& /*rule*/) { return value; }
JsonValue encode(double value, const Rule& rule);
JsonValue encode(Bytes value, const Rule& rule);
JsonValue encode(Estimate value, const Rule& rule);
inline JsonValue encode(const std::string& value, const Rule& /*rule*/) { return value; }
inline JsonValue encode(const Settings& value, const Rule& /*rule*/) { return json_object(value); }

template <typename T>
concept Described = requires(Form& form, T& value) { describe(form, value); };

template <NamedValue T>
void decode(Json json, T& value, const Rule& /*rule*/) {
  value = json.blame([&] { return parse_name<T>(json.text(), ""); });
}
JsonValue encode(NamedValue auto value, const Rule& /*rule*/) { return to_string(value); }

/// Reads or writes the fields of `value` in an object that has others too.
template <typename Object, Described T>
void describe_in(Object& object, T& value) {
  Form form{object};
  describe(form, value);
}

template <Described T>
void decode(Json json, T& value, const Rule& /*rule*/) {
  JsonObject object{json};
  describe_in(object, value);
  object.finish();
}
template <Described T>
JsonValue encode(T value, const Rule& /*rule*/) {
  JsonValue object = JsonValue::object();
  describe_in(object, value);
  return object;
}

template <typename T>
void decode(Json json, std::optional<T>& value, const Rule& rule) {
  decode(json, value.emplace(), rule);
}
template <typename T>
JsonValue encode(const std::optional<T>& value, const Rule& rule) {
  return value ? encode(*value, rule) : JsonValue{};
}

template <typename T>
void decode(Json json, std::vector<T>& values, const Rule& rule) {
  values.clear();
  for (const Json element : json.one_or_many()) decode(element, values.emplace_back(), rule);
}
template <typename T>
JsonValue encode(const std::vector<T>& values, const Rule& rule) {
  return json_array(values, [&](const T& value) { return encode(value, rule); });
}

template <typename T>
T decoded(Json json, const Rule& rule = {}) {
  T value{};
  decode(json, value, rule);
  return value;
}

/// Fails when `object` has more than one of `keys`, and gives the one that it has.
std::optional<Json> at_most_one(JsonObject& object, std::span<const std::string_view> keys);

}  // namespace spillway::scenario
