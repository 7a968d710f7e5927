#pragma once

#include "model/workload/workload.h"
#include "tools/scenario/forms/form.h"

// Values with more than one spelling.

namespace spillway::scenario {

/// A hot key given by `bytes` or `rows` is read with no share: that follows once the shuffle's size is known.
void describe(Form& form, HotKey& key);

/// One of Spark's names, or its flags.
void decode(Json json, StorageLevel& level, const Rule& rule);
JsonValue encode(const StorageLevel& level, const Rule& rule);

/// The time of a mean task, or the terms.
void decode(Json json, TaskTime& time, const Rule& rule);
JsonValue encode(const TaskTime& time, const Rule& rule);

}  // namespace spillway::scenario
