#include "tools/sparkplan/column.h"

#include <algorithm>
#include <set>

#include "model/workload/row_width.h"
#include "tools/sparkplan/syntax.h"

namespace spillway::sparkplan {
namespace {

double most_values_from_sources(const Column& column) {
  using Origin = Column::Origin;
  if (column.origin == Origin::constant) return 1;
  const bool stacked = column.origin == Origin::stacked;
  double most = stacked ? 0 : 1;
  std::set<const Column*> met;
  for (const ColumnRef& source : column.sources) {
    const double values = source ? source->most_values : 1;
    if (met.insert(source.get()).second) most = stacked ? most + values : most * values;
  }
  // Spark folds constants, so a function that is left with nothing else, such as rand(7), gives new values.
  const bool varies_by_sources = std::ranges::any_of(
      column.sources, [](const ColumnRef& source) { return source && source->origin != Origin::constant; });
  return stacked || (column.is_by_row() && varies_by_sources) ? most : std::numeric_limits<double>::infinity();
}

}  // namespace

DataType DataType::of(Kind kind) {
  switch (kind) {
    case Kind::unknown:
      // Most columns are numbers or dates, and the rest short strings.
      return {.kind = kind, .variable_bytes = 4};
    case Kind::numeric:
      return {.kind = kind, .variable_bytes = 0.5};
    case Kind::string:
      return {.kind = kind, .variable_bytes = 24};
    case Kind::nested:
      return {.kind = kind, .variable_bytes = 48};
    default:
      return {.kind = kind, .size_known = true};
  }
}

DataType DataType::decimal(int precision, int scale) {
  constexpr int kDigitsOfLong = 18;
  constexpr int kMostDigits = 38;
  precision = std::clamp(precision, 1, kMostDigits);
  return {Kind::decimal, precision, std::clamp(scale, 0, precision), precision > kDigitsOfLong ? 16.0 : 0.0, true};
}

DataType DataType::named(std::string_view type) {
  const std::optional<ColumnSize> size = column_size(type);
  if (!size) return of(Kind::unknown);
  const auto number_after = [&](char mark, int otherwise) {
    const std::size_t at = type.find(mark);
    const auto number = at == std::string_view::npos ? std::nullopt : leading_number(type.substr(at + 1));
    return static_cast<int>(std::clamp<std::int64_t>(number.value_or(otherwise), 0, 38));
  };
  if (type.starts_with("decimal")) return decimal(number_after('(', 10), number_after(',', 0));
  if (type == "bigint") return of(Kind::bigint);
  if (type == "int" || type == "smallint" || type == "tinyint") return of(Kind::integer);
  if (size->variable_bytes == 0) return of(Kind::other_fixed);
  if (type.ends_with('>')) return {Kind::nested, 0, 0, size->variable_bytes, !size->assumed};
  return of(Kind::string);
}

std::optional<bool> DataType::fits_slot() const {
  if (kind == Kind::unknown || kind == Kind::numeric) return std::nullopt;
  return size_known && variable_bytes == 0 && kind != Kind::string;
}

double usual_row_bytes(const Row& row) {
  double bytes = std::max(fixed_row_width(row.size()), 8.0);
  for (const ColumnRef& column : row) bytes += column->type.variable_bytes;
  return bytes;
}

ColumnRef make_column(Column column, std::string_view definition) {
  // FNV-1a, which unlike std::hash is the same on every platform.
  std::uint64_t hash = 0xcbf29ce484222325U;
  const auto mix = [&](std::uint64_t value) { hash = (hash ^ value) * 0x100000001b3U; };
  for (const char letter : definition) mix(static_cast<unsigned char>(letter));
  mix(static_cast<std::uint64_t>(column.origin));
  for (const ColumnRef& source : column.sources) mix(source ? source->identity : 0);
  column.identity = hash;
  column.most_values = std::min(column.most_values, most_values_from_sources(column));
  return std::make_shared<const Column>(std::move(column));
}

}  // namespace spillway::sparkplan
