#include "model/workload/row_width.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "model/config/input_error.h"
#include "model/config/spelling.h"

namespace spillway {
namespace {

constexpr int kMaxTypeDepth = 64;
constexpr double kMaxTypeLength = 2147483647;  // the longest array of the JVM
constexpr double kMaxLongDigits = 18;          // Decimal.MAX_LONG_DIGITS
constexpr double kMaxDecimalDigits = 38;
/// What is assumed of a type that does not state its mean length, or its mean number of elements.
constexpr double kDefaultStringBytes = 20;
constexpr double kDefaultElements = 4;

/// The types that fit their slot, by their width in an array.
constexpr auto kFixedTypes = std::to_array<std::pair<int, std::string_view>>({
    {1, " boolean byte tinyint void "},
    {2, " short smallint "},
    {4, " int integer float real date "},
    {8, " long bigint double timestamp timestamp_ltz timestamp_ntz "},
});

double padded_to_words(double bytes) { return 8 * std::ceil(bytes / 8); }
double null_bits_bytes(double values) { return 8 * std::ceil(values / 64); }

/// UnsafeArrayData: the count, the null bits, the slots, and what the elements hold beyond them.
double unsafe_array_bytes(const ColumnSize& element, double count) {
  return 8 + null_bits_bytes(count) + padded_to_words(count * element.element_bytes) + (count * element.variable_bytes);
}

/// Reads a type that is in lower case and has no blanks.
class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : rest_{text} {}

  std::optional<ColumnSize> whole() {
    ColumnSize size = type(0);
    size.assumed = assumed_;
    return valid_ && rest_.empty() ? std::optional{size} : std::nullopt;
  }

 private:
  ColumnSize type(int depth) {
    const std::string name{rest_.substr(0, rest_.find_first_of("<>(),"))};
    rest_.remove_prefix(name.size());
    valid_ = valid_ && depth < kMaxTypeDepth;
    if (!valid_) return {};
    for (const auto& [width, names] : kFixedTypes) {
      if (names.find(" " + name + " ") != std::string_view::npos) return {0, width};
    }
    if (name == "string" || name == "varchar" || name == "char" || name == "binary")
      return {padded_to_words(length(kDefaultStringBytes))};
    if (name == "variant") return {padded_to_words(4 + length(kDefaultStringBytes))};
    if (name == "decimal" || name == "dec" || name == "numeric") return decimal();
    // A bare `interval` is a CalendarInterval. With units, as in `interval day to second`, it is a number.
    if (name == "interval") return {16};
    if (name.starts_with("intervalyear") || name.starts_with("intervalmonth")) return {0, 4};
    if (name.starts_with("interval")) return {0, 8};
    if (name == "array" || name == "map") return collection(name == "map", depth);
    valid_ = name == "struct";
    return structure(depth);
  }

  ColumnSize decimal() {
    if (!take('(')) return {};
    const double digits = number();
    if (take(',')) number();
    expect(')');
    valid_ = valid_ && digits >= 1 && digits <= kMaxDecimalDigits;
    return {digits > kMaxLongDigits ? 16.0 : 0.0};
  }

  ColumnSize collection(bool is_map, int depth) {
    expect('<');
    const ColumnSize first = type(depth + 1);
    if (is_map) expect(',');
    const ColumnSize second = is_map ? type(depth + 1) : ColumnSize{};
    expect('>');
    const double count = length(kDefaultElements);
    return {unsafe_array_bytes(first, count) + (is_map ? 8 + unsafe_array_bytes(second, count) : 0)};
  }

  ColumnSize structure(int depth) {
    expect('<');
    if (take('>')) return {};
    std::size_t fields = 0;
    double variable = 0;
    do {
      if (take('`')) take_until(rest_, "`");
      const std::size_t colon = rest_.find_first_of(":<>,");  // after the field's name
      if (colon != std::string_view::npos && rest_[colon] == ':') rest_.remove_prefix(colon + 1);
      variable += type(depth + 1).variable_bytes;
      ++fields;
    } while (valid_ && take(','));
    expect('>');
    return {fixed_row_width(fields) + variable};
  }

  double length(double fallback) {
    assumed_ = assumed_ || !rest_.starts_with('(');
    if (!take('(')) return fallback;
    const double stated = number();
    expect(')');
    return stated;
  }

  double number() {
    double value = -1;
    const char* const end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    valid_ = valid_ && value >= 0 && value <= kMaxTypeLength;
    return value;
  }

  bool take(char mark) {
    const bool found = rest_.starts_with(mark);
    if (found) rest_.remove_prefix(1);
    return found;
  }
  void expect(char mark) { valid_ = take(mark) && valid_; }

  std::string_view rest_;
  bool valid_ = true;
  bool assumed_ = false;
};

}  // namespace

std::optional<ColumnSize> column_size(std::string_view type) {
  std::string text = to_lower(type);
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t'; });
  return TypeParser{text}.whole();
}

double fixed_row_width(std::size_t columns) {
  const auto count = static_cast<double>(columns);
  return null_bits_bytes(count) + (8 * count);
}

double row_width(std::span<const std::string> types) {
  double width = fixed_row_width(types.size());
  for (const std::string& type : types) {
    const std::optional<ColumnSize> size = column_size(type);
    if (!size) {
      throw InputError{"", "", fmt::format("\"{:.80}\" is not a Spark SQL type", type),
                       "write a type such as long, decimal(12,2), string(20) or array<int>(50)"};
    }
    width += size->variable_bytes;
  }
  return width;
}

}  // namespace spillway
