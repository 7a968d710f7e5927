#pragma once

#include "model/workload/workload.h"
#include "tools/scenario/forms/form.h"

// The keys of each of the model's structs. Names, links between things and volumes are not here: they depend on the
// rest of the file, so the readers and the writer have them.

namespace spillway::scenario {

void describe(Form& form, Stage& stage);
void describe(Form& form, Workload& workload);

/// How a volume grows. Its size is written here too, but read_volume reads it, in all its spellings.
void describe(Form& form, Volume& volume);

/// The fields of an operator with inputs, apart from its output.
void describe_kind(Form& form, OperatorKind& kind);
/// What comes out of any operator.
void describe(Form& form, Operator& op);

/// What a stage's datasets are called unless the file names them: its own name, if that is short enough to repeat.
std::string usual_dataset_name(const Stage& stage);

/// Reads `row_bytes`, or `columns` in its place.
std::optional<Estimate> read_row_width(JsonObject& object);

// Values with more than one spelling.

/// A hot key given by `bytes` or `rows` is read with no share: that follows once the shuffle's size is known.
void describe(Form& form, HotKey& key);

/// One of Spark's names, or its flags.
void decode(Json json, StorageLevel& level, const Rule& rule);
JsonValue encode(const StorageLevel& level, const Rule& rule);

/// The time of a mean task, or the terms.
void decode(Json json, TaskTime& time, const Rule& rule);
void describe(Form& form, TaskTime& time);

void decode(Json json, Sizes& sizes, const Rule& rule);
JsonValue encode(const Sizes& sizes, const Rule& rule);

/// The same, with a `count` of the partitions that the sizes were seen under.
void decode(Json json, KnownSizes& known, const Rule& rule);
JsonValue encode(const KnownSizes& known, const Rule& rule);

/// The sum over `count` partitions, for the kinds that state real sizes: a list, and quantiles with a count.
std::optional<double> total_of(const Sizes& sizes, std::int64_t count);

/// A list of sizes gives the `count` that `json` leaves out, and must match one that it states. False with neither.
bool settle_count(Json json, const Sizes& sizes, std::int64_t& count);

}  // namespace spillway::scenario
