#include "tools/json/json_value.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "model/config/spelling.h"

namespace spillway {
namespace {

using Tree = nlohmann::ordered_json;

constexpr auto kReplaceInvalid = Tree::error_handler_t::replace;
constexpr std::size_t kLineWidth = 120;

/// Whole numbers lose their ".0", and 30000000000 becomes 30e9.
std::string number_text(double number) {
  std::string text = fmt::format("{}", number);
  if (!text.ends_with("000000")) return text;
  const std::size_t zeros = (text.size() - text.find_last_not_of('0') - 1) / 3 * 3;
  return fmt::format("{}e{}", text.substr(0, text.size() - zeros), zeros);
}

std::string scalar_text(const Tree& value) {
  if (value.is_number_float() && std::isfinite(value.get<double>())) return number_text(value.get<double>());
  // JSON leaves some characters as they are that a terminal would obey.
  const std::string text = value.dump(-1, ' ', false, kReplaceInvalid);
  return printable(text) == text ? text : value.dump(-1, ' ', true, kReplaceInvalid);
}

std::string key_text(const Tree& parent, const Tree::const_iterator& member) {
  return parent.is_object() ? scalar_text(member.key()) + ": " : "";
}

/// Gives up on the members that would start past the end of a line.
// NOLINTNEXTLINE(misc-no-recursion): what is written nests no deeper than what may be read
std::string on_one_line(const Tree& value) {
  if (!value.is_structured()) return scalar_text(value);
  std::string line = value.is_object() ? "{" : "[";
  for (auto member = value.begin(); member != value.end() && line.size() < kLineWidth; ++member) {
    line += (member == value.begin() ? "" : ", ") + key_text(value, member) + on_one_line(*member);
  }
  return line + (value.is_object() ? '}' : ']');
}

// NOLINTNEXTLINE(misc-no-recursion): as above
void write_on_lines(const Tree& value, const std::string& margin, std::string& out) {
  const bool wraps = value.is_array() && std::ranges::none_of(value, &Tree::is_structured);
  const auto fits = [&](const std::string& text) { return out.size() - out.rfind('\n') + text.size() <= kLineWidth; };
  out += value.is_object() ? '{' : '[';
  for (auto member = value.begin(); member != value.end(); ++member) {
    const std::string line = on_one_line(*member);
    const bool first = member == value.begin();
    out += first ? "" : ",";
    out += wraps && !first && fits(" " + line) ? " " : margin + "  " + key_text(value, member);
    if (fits(line) || !member->is_structured() || member->empty()) {
      out += line;
    } else {
      write_on_lines(*member, margin + "  ", out);
    }
  }
  out += margin + (value.is_object() ? '}' : ']');
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): nlohmann_json's null constructor only appears to throw
struct JsonValue::Value {
  Tree json;
};

JsonValue::JsonValue(Value&& value) : value_{std::make_unique<Value>(std::move(value))} {}
JsonValue::JsonValue() : JsonValue(Value{}) {}
JsonValue::JsonValue(bool value) : JsonValue(Value{value}) {}
JsonValue::JsonValue(double value) : JsonValue(Value{value}) {}
JsonValue::JsonValue(std::int64_t value) : JsonValue(Value{value}) {}
JsonValue::JsonValue(std::uint64_t value) : JsonValue(Value{value}) {}
JsonValue::JsonValue(std::string_view text) : JsonValue(Value{std::string{text}}) {}
JsonValue::JsonValue(const JsonValue& other) : JsonValue(Value{other.value_->json}) {}
JsonValue::JsonValue(JsonValue&& other) noexcept = default;
JsonValue::~JsonValue() = default;

JsonValue& JsonValue::operator=(JsonValue other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

JsonValue JsonValue::object(std::initializer_list<std::pair<std::string_view, JsonValue>> members) {
  JsonValue result(Value{Tree::object()});
  // A member's key is const, so growing the object would copy every value in it.
  result.value_->json.get_ref<Tree::object_t&>().reserve(members.size());
  for (const auto& [key, value] : members) result.set(key, value);
  return result;
}

JsonValue JsonValue::parse(std::string_view text) { return JsonValue(Value{Tree::parse(text)}); }

JsonValue JsonValue::array(std::initializer_list<JsonValue> items) {
  JsonValue result(Value{Tree::array()});
  for (const auto& item : items) result.push(item);
  return result;
}

JsonValue& JsonValue::set(std::string_view key, JsonValue value) {
  value_->json[std::string{key}] = std::move(value.value_->json);
  return *this;
}

JsonValue& JsonValue::set_unless_empty(std::string_view key, JsonValue value) {
  return value.empty() ? *this : set(key, std::move(value));
}

JsonValue& JsonValue::merge(JsonValue other) {
  for (auto& [key, value] : other.value_->json.get_ref<Tree::object_t&>()) value_->json[key] = std::move(value);
  return *this;
}

JsonValue& JsonValue::push(JsonValue item) {
  value_->json.push_back(std::move(item.value_->json));
  return *this;
}

bool JsonValue::empty() const { return value_->json.is_structured() && value_->json.empty(); }

JsonValue JsonValue::at(std::string_view path) const {
  const Tree::json_pointer pointer{"/" + std::string{path}};
  return value_->json.contains(pointer) ? JsonValue(Value{value_->json.at(pointer)}) : JsonValue{};
}

bool JsonValue::is_text() const { return value_->json.is_string(); }

std::string JsonValue::plain() const {
  if (is_text()) return value_->json.get<std::string>();
  if (compact() == "null") return "";
  return value_->json.is_number_float() ? fmt::format("{:.10g}", value_->json.get<double>()) : compact();
}

std::string JsonValue::pretty() const { return value_->json.dump(2, ' ', true, kReplaceInvalid) + '\n'; }

std::string JsonValue::compact() const { return value_->json.dump(-1, ' ', true, kReplaceInvalid); }

std::string JsonValue::readable() const {
  std::string out;
  write_on_lines(value_->json, "\n", out);
  return out + '\n';
}

}  // namespace spillway
