#pragma once

#include <span>

#include "tools/sparkplan/functions.h"

namespace spillway::sparkplan {

/// Whether any of them calls a function that is not Spark's own. A plan prints a UDF by the name that the job gave it.
bool calls_user_function(std::span<const Term> expressions);

/// Whether any of them calls an aggregate function whose buffer grows.
bool calls_collecting_function(std::span<const Term> expressions);

/// `sum` for `partial_sum`, `merge_sum` and Databricks' `finalmerge_sum`.
std::string_view without_step(std::string_view function);

}  // namespace spillway::sparkplan
