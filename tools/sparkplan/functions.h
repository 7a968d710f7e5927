#pragma once

#include <span>
#include <string_view>

#include "tools/sparkplan/column.h"
#include "tools/sparkplan/syntax.h"

namespace spillway::sparkplan {

/// What an aggregate or window function keeps of a group's rows.
enum class Retains {
  fields,  ///< a fixed number
  sketch,  ///< a summary of bounded size
  distinct_values,
  counted_values,  ///< each distinct value with its count
  all_values,
  unknown,
};

Retains retained_by(std::string_view function);

constexpr bool grows_with_rows(Retains kept) {
  return kept == Retains::distinct_values || kept == Retains::counted_values || kept == Retains::all_values;
}

/// Whether any of the expressions calls a function that is not Spark's own. A plan prints a UDF by the name that the
/// job gave it.
bool calls_user_function(std::span<const Term> expressions);

/// Whether any of the expressions calls an aggregate function whose buffer grows.
bool calls_collecting_function(std::span<const Term> expressions);

/// `sum` for `partial_sum`, `merge_sum` and Databricks' `finalmerge_sum`.
std::string_view without_step(std::string_view function);

// The columns that Spark's expressions give. A plan names the types of scanned columns only, so the others follow
// from Spark's rules for each function.

ColumnRef literal(std::string_view text);
ColumnRef cast(const ColumnRef& value, DataType type);
/// `sign` is a binary operator, such as `*` or `<=`.
ColumnRef arithmetic(std::string_view sign, const ColumnRef& left, const ColumnRef& right);
/// A conditional expression. `read` has every column that it looks at.
ColumnRef one_of(const Row& branches, Row read);
/// A scalar, aggregate or window function. `text` has its arguments as they were printed.
ColumnRef result_of(std::string_view function, const Row& arguments, std::span<const Term> text);
/// What an aggregate function keeps for each group.
Row buffer_of(std::string_view function, const Row& arguments);

}  // namespace spillway::sparkplan
