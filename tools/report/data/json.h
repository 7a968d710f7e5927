#pragma once

#include "tools/json/json_value.h"
#include "tools/report/version.h"

namespace spillway::report {

using Json = JsonValue;

/// The members that open every answer. The first is the number of the format.
inline Json json_answer() { return Json::object({{"spillway", 1}, {"version", version()}}); }

}  // namespace spillway::report
