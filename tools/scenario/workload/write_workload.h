#pragma once

#include "model/workload/workload.h"
#include "tools/json/json_value.h"

namespace spillway::scenario {

/// The value of a `workload` key. It states all that the reader would otherwise derive, so it reads back exactly.
JsonValue write_workload(const Workload& workload);

}  // namespace spillway::scenario
