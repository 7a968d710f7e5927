#include "tools/sparkplan/functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <variant>

#include "model/config/spelling.h"

namespace spillway::sparkplan {
namespace {

using Kind = DataType::Kind;
using Origin = Column::Origin;

/// A number as text takes one word or two.
DataType printed_number() { return {.kind = Kind::string, .variable_bytes = 10, .size_near = true}; }

enum class Gives {
  same_type,    ///< as its first argument, with other values
  same_values,  ///< some of its first argument's, or others of their size
  substring,
  concatenation,
  digest,
  padding,
  stated_decimal,
  sum,
  average,
};

struct Function {
  std::variant<Kind, Gives> gives;  ///< its type, or how that follows from its arguments
  bool aggregates = false;
  int buffer_fields = 1;
  std::optional<Origin> origin;  ///< where it does not follow from the above
  double most_values = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool is(Gives rule) const { return gives == decltype(gives){rule}; }
};

const std::map<std::string, Function, std::less<>>& known_functions() {
  static const auto kFunctions = [] {
    std::map<std::string, Function, std::less<>> table;
    const auto add = [&](Function function, std::string_view names) {
      for (const std::string_view name : split(names, ' ')) table.emplace(name, function);
    };
    add({Kind::integer}, "length size datediff instr locate row_number rank dense_rank ntile spark_partition_id");
    const std::map<std::string_view, double> parts_of_date{
        {"year", kYearsOfTable}, {"quarter", 4},     {"month", 12}, {"day dayofmonth", 31}, {"dayofweek", 7},
        {"dayofyear", 366},      {"weekofyear", 53}, {"hour", 24},  {"minute second", 60}};
    for (const auto& [names, values] : parts_of_date) add({.gives = Kind::integer, .most_values = values}, names);
    // Nearly always, these give the same answer.
    add({.gives = Kind::other_fixed, .most_values = 1}, "isnull isnotnull");
    add({Kind::bigint},
        "unix_timestamp to_unix_timestamp shiftleft monotonically_increasing_id precisetimestampconversion");
    add({Kind::other_fixed},
        "power sqrt exp ln log log10 sin cos contains startswith endswith make_timestamp timestamp_seconds "
        "timestamp_millis timestamp_micros gettimestamp "
        "from_utc_timestamp to_utc_timestamp percent_rank cume_dist array_contains");
    add({.gives = Kind::other_fixed, .most_values = 365 * kYearsOfTable},
        "date_add date_sub add_months to_date last_day next_day make_date date_trunc trunc");
    add({Kind::string},
        "hex base64 repeat regexp_extract format_string date_format from_unixtime to_json get_json_object uuid");
    add({Kind::nested}, "array map split from_json sequence");
    add({.gives = Kind::nested, .origin = Origin::packed}, "struct named_struct");
    add({Gives::same_type}, "pmod abs round bround floor ceil shiftright greatest least");
    add({Gives::same_values},
        "coalesce upper lower trim ltrim rtrim initcap reverse replace regexp_replace translate empty2null "
        "knownfloatingpointnormalized normalizenanandzero knownnotnull promote_precision lag lead nth_value");
    add({Gives::concatenation}, "concat concat_ws");
    add({.gives = Kind::integer, .origin = Origin::hashed}, "hash");
    add({.gives = Kind::bigint, .origin = Origin::hashed}, "xxhash64 crc32");
    add({.gives = Kind::other_fixed, .origin = Origin::hashed}, "rand randn");
    add({.gives = Kind::bigint, .origin = Origin::picked}, "unscaledvalue");
    add({.gives = Gives::digest, .origin = Origin::hashed}, "md5 sha1 sha2");
    add({Gives::substring}, "substr substring");
    add({Gives::padding}, "lpad rpad");
    add({.gives = Gives::stated_decimal, .origin = Origin::picked}, "makedecimal checkoverflow");
    add({Kind::bigint, true, 1, Origin::counted}, "count count_if");
    add({Kind::bigint, true, 52}, "approx_count_distinct");  // the words of a HyperLogLog sketch at 5% error
    add({Gives::sum, true}, "sum");
    add({Gives::average, true, 2}, "avg");
    add({Gives::same_values, true}, "min max");
    add({Gives::same_values, true, 2}, "first last any_value max_by min_by");
    add({Kind::other_fixed, true, 3}, "stddev stddev_samp stddev_pop variance var_samp var_pop");
    add({Kind::other_fixed, true, 4}, "covar_samp covar_pop skewness");
    add({Kind::other_fixed, true, 5}, "kurtosis");
    add({Kind::other_fixed, true, 6}, "corr");
    add({Kind::nested, true, 1, Origin::collected}, "collect_list collect_set");
    add({Kind::string, true, 1, Origin::collected}, "listagg string_agg");
    add({Kind::other_fixed, true}, "percentile percentile_cont percentile_disc median");
    add({Gives::same_values, true}, "mode");
    return table;
  }();
  return kFunctions;
}

const Function* find_function(std::string_view name) {
  const auto found = known_functions().find(to_lower(name));
  return found != known_functions().end() ? &found->second : nullptr;
}

DataType string_of(double length) {
  return {.kind = Kind::string, .variable_bytes = 8 * std::ceil(std::clamp(length, 0.0, 1e9) / 8), .size_known = true};
}

/// What an integer is cast to when it meets a decimal.
DataType as_decimal(const DataType& type) {
  return type.kind == Kind::decimal ? type : DataType::decimal(type.kind == Kind::bigint ? 20 : 10, 0);
}

DataType decimal_result(std::string_view sign, const DataType& left, const DataType& right) {
  const int whole = std::max(left.precision - left.scale, right.precision - right.scale);
  const int scale = std::max(left.scale, right.scale);
  if (sign == "*") return DataType::decimal(left.precision + right.precision + 1, left.scale + right.scale);
  if (sign != "/") return DataType::decimal(whole + scale + 1, scale);
  const int quotient_scale = std::max(6, left.scale + right.precision + 1);
  return DataType::decimal(left.precision - left.scale + right.scale + quotient_scale, quotient_scale);
}

/// A sum has ten more digits than its values, and a mean four.
DataType total_of(const DataType& value, Gives total) {
  const int more_digits = total == Gives::sum ? 10 : 4;
  if (value.kind == Kind::decimal) return DataType::decimal(value.precision + more_digits, value.scale);
  if (!value.fits_slot()) return DataType::of(Kind::numeric);
  return DataType::of(total == Gives::sum && value.kind != Kind::other_fixed ? Kind::bigint : Kind::other_fixed);
}

std::optional<std::int64_t> number_at(std::span<const Term> arguments, std::size_t at) {
  return at < arguments.size() ? leading_number(arguments[at].text) : std::nullopt;
}

/// `MakeDecimal(x, 17, 2)` or `CheckOverflow(x, DecimalType(17,2))`.
DataType stated_decimal(std::span<const Term> arguments) {
  const auto stated = bracket(arguments.subspan(std::min<std::size_t>(1, arguments.size())), Piece::Kind::round);
  const auto digits = stated.empty() && !arguments.empty() ? arguments.subspan(1) : stated;
  const auto digit = [&](std::size_t at) { return static_cast<int>(number_at(digits, at).value_or(0) % 100); };
  return DataType::decimal(digit(0), digit(1));
}

/// Each part is padded to a word, and the whole only once.
DataType concatenated(const Row& parts) {
  DataType whole{.kind = Kind::string, .variable_bytes = 4, .size_near = true};
  for (const ColumnRef& part : parts) {
    whole.size_near = whole.size_near && (part->type.size_known || part->type.size_near);
    const bool is_text = part->origin == Origin::constant && part->type.kind == Kind::string;
    whole.variable_bytes += is_text ? part->type.precision : std::max(part->type.variable_bytes - 4, 2.0);
  }
  return whole;
}

/// In hexadecimal digits.
DataType digest_of(std::string_view function, std::span<const Term> text) {
  if (function != "sha2") return string_of(function == "md5" ? 32 : 40);
  const std::int64_t bits = number_at(text, 1).value_or(0);
  return string_of(static_cast<double>(bits > 0 ? bits : 256) / 4);
}

DataType result_type(std::string_view function, Gives gives, const Row& arguments, std::span<const Term> text) {
  const DataType first = arguments.empty() ? DataType::of(Kind::unknown) : arguments.front()->type;
  switch (gives) {
    case Gives::same_type:
      return first.kind == Kind::unknown ? DataType::of(Kind::numeric) : first;
    case Gives::same_values:
      return first;
    case Gives::substring: {
      DataType part = string_of(static_cast<double>(number_at(text, 2).value_or(24)));
      part.size_known = part.variable_bytes <= 8;
      part.variable_bytes = std::min(part.variable_bytes, DataType::of(Kind::string).variable_bytes);
      return part;
    }
    case Gives::concatenation:
      return concatenated(arguments);
    case Gives::digest:
      return digest_of(function, text);
    case Gives::padding:
      return number_at(text, 1) ? string_of(static_cast<double>(*number_at(text, 1))) : DataType::of(Kind::string);
    case Gives::stated_decimal:
      return stated_decimal(text);
    case Gives::sum:
    case Gives::average:
      break;
  }
  return total_of(first, gives);
}

}  // namespace

ColumnRef literal(std::string_view text) {
  DataType type = string_of(static_cast<double>(text.size()));
  if (text == "null") {
    type = {.size_known = true};
  } else if (!text.empty() && text.find_first_not_of("0123456789-") == std::string_view::npos) {
    type = DataType::of(Kind::integer);
  } else if (text == "true" || text == "false" || leading_number(text)) {
    type = DataType::of(Kind::other_fixed);
  }
  if (type.kind == Kind::string) {
    type.precision = static_cast<int>(std::min<std::size_t>(text.size(), 1000000));
  } else {
    // As a decimal, which it becomes beside one, a number has the digits that it shows.
    const std::size_t point = std::min(text.find('.'), text.size());
    type.precision = static_cast<int>(std::min<std::size_t>(text.size() - (point < text.size() ? 1 : 0), 38));
    type.scale = std::max(type.precision - static_cast<int>(std::min<std::size_t>(point, 38)), 0);
  }
  const auto whole = static_cast<double>(type.kind == Kind::integer ? leading_number(text).value_or(0) : 0);
  return make_column({.type = type, .origin = Origin::constant, .literal = whole}, text);
}

ColumnRef cast(const ColumnRef& value, DataType type) {
  const bool same_size = !type.size_known && (value->type.kind == type.kind || value->type.kind == Kind::unknown);
  if (type.kind == Kind::string && value->type.fits_slot() == true) type = printed_number();
  return make_column({.type = type, .origin = same_size ? Origin::picked : Origin::computed, .sources = {value}},
                     fmt::format("cast {}", static_cast<int>(type.kind)));
}

ColumnRef arithmetic(std::string_view sign, const ColumnRef& left, const ColumnRef& right) {
  const auto decimal_of = [](const Column& operand) {
    return operand.origin == Origin::constant ? DataType::decimal(operand.type.precision, operand.type.scale)
                                              : as_decimal(operand.type);
  };
  const auto either = [&](Kind kind) { return left->type.kind == kind || right->type.kind == kind; };
  const bool compares = sign.find_first_of("<=>AO") != std::string_view::npos;
  DataType type = DataType::of(Kind::integer);
  if (!compares && either(Kind::decimal)) {
    type = decimal_result(sign, decimal_of(*left), decimal_of(*right));
  } else if (!compares && (either(Kind::unknown) || either(Kind::numeric))) {
    type = DataType::of(Kind::numeric);
  } else if (compares || sign == "/" || either(Kind::other_fixed)) {
    type = DataType::of(Kind::other_fixed);
  } else if (either(Kind::bigint)) {
    type = DataType::of(Kind::bigint);
  }
  Column result{.type = type, .origin = Origin::computed, .sources = {left, right}};
  if (compares) result.most_values = 2;
  if (sign == "%" && right->literal > 0) result.most_values = right->literal;
  return make_column(std::move(result), sign);
}

ColumnRef one_of(const Row& branches, Row read) {
  // A literal does not show whether it is a decimal, so a column's type counts for more.
  const auto telling = [](const ColumnRef& branch) {
    return std::pair{branch->type.kind != Kind::unknown, branch->origin != Origin::constant};
  };
  DataType type = DataType::of(Kind::unknown);
  if (!branches.empty()) {
    const DataType& best = (*std::ranges::max_element(branches, {}, telling))->type;
    if (best.kind != Kind::unknown) type = best;
  }
  if (type.kind == Kind::string) type.size_known = type.size_near = false;
  read.insert(read.end(), branches.begin(), branches.end());
  Column result{.type = type, .origin = Origin::computed, .sources = std::move(read)};
  // `if (c) a else b` shows only its last branch.
  if (branches.size() > 1) {
    result.most_values = 0;
    for (const ColumnRef& branch : branches) result.most_values += branch->most_values;
  }
  return make_column(std::move(result), "choice");
}

ColumnRef result_of(std::string_view function, const Row& arguments, std::span<const Term> text) {
  const Function* known = find_function(function);
  Column result{.type = DataType::of(Kind::unknown), .origin = Origin::computed, .sources = arguments};
  if (known != nullptr) {
    const Gives* rule = std::get_if<Gives>(&known->gives);
    result.type = rule ? result_type(function, *rule, arguments, text) : DataType::of(std::get<Kind>(known->gives));
  }
  // What is made of a group's values, as by sort_array, may be as large as they are.
  const bool of_group =
      !result.type.size_known && std::ranges::count(arguments, Origin::collected, &Column::origin) > 0;
  if (of_group) result.origin = Origin::collected;
  if (known == nullptr || of_group) return make_column(std::move(result), function);
  if (function == "hex" && !arguments.empty() && arguments.front()->type.fits_slot() == true) {
    result.type = printed_number();
  }
  result.most_values = known->most_values;
  if (function == "pmod" && arguments.size() == 2 && arguments[1]->literal > 0)
    result.most_values = arguments[1]->literal;
  if (known->aggregates) result.origin = Origin::aggregated;
  if (known->is(Gives::same_values)) result.origin = Origin::picked;
  result.origin = known->origin.value_or(result.origin);
  if (result.origin == Origin::packed) {
    result.sources.clear();  // a plan prints the name of each field before its value
    for (std::size_t place = 1; place < arguments.size(); place += 2) result.sources.push_back(arguments[place]);
  }
  if (result.origin == Origin::picked) result.sources.resize(std::min<std::size_t>(result.sources.size(), 1));
  return make_column(std::move(result), function);
}

Row buffer_of(std::string_view function, const Row& arguments) {
  const Function* known = find_function(function);
  const auto field = [&](const DataType& type, Origin origin, int place) {
    return make_column({.type = type, .origin = origin, .sources = arguments}, fmt::format("{} {}", function, place));
  };
  if (known == nullptr || !known->aggregates || retained_by(function) != Retains::fields) {
    return {field(DataType::of(known == nullptr ? Kind::unknown : Kind::nested), Origin::collected, 0)};
  }
  // A mean keeps a sum and a count. A sum of decimals also keeps whether it is empty.
  Row buffer{result_of(known->is(Gives::average) ? "sum" : function, arguments, {})};
  const bool flagged = known->is(Gives::sum) && buffer.front()->type.kind == Kind::decimal;
  for (int place = 1; place < known->buffer_fields + (flagged ? 1 : 0); ++place) {
    // `first` and `last` also keep whether they have met a value, and `max_by` what it orders by.
    const bool is_flag = flagged || (known->is(Gives::same_values) && !function.ends_with("_by"));
    const Origin origin = is_flag ? Origin::constant : known->is(Gives::average) ? Origin::counted : Origin::computed;
    buffer.push_back(field(DataType::of(Kind::other_fixed), origin, place));
  }
  return buffer;
}

}  // namespace spillway::sparkplan
