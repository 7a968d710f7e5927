#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/workload/workload.h"
#include "tools/scenario/json/json.h"
#include "tools/scenario/workload/directory.h"

// The steps that read a `workload`, and what they share.

namespace spillway::scenario {

/// A workload that is being read, with the places in the file that later steps return to.
struct Draft {
  /// An operator, and where the file states it.
  struct Place {
    StageIndex stage;
    OperatorIndex op;
    Json json;
  };

  Workload workload;
  std::vector<std::string> warnings;
  Directory stages{"stage"};
  Directory shuffles{"shuffle"};
  Directory broadcasts{"broadcast"};
  Directory caches{"cache"};
  std::vector<Json> stage_json;
  std::vector<std::optional<Json>> shuffle_json;  ///< absent for one that a stage writes without saying so
  std::vector<Place> aggregations;                ///< by stage, and within it by operator
  std::vector<Place> cache_reads;
  std::vector<Place> merges;  ///< the joins that stand for them
};

/// Enters the names, labels and ids of a list of stages.
void name_stages(Json stages, Draft& draft);

/// Reads the value of a `workload` key that has stages. The result is valid and canonical.
Workload read_workload(Json json, SparkVersion version, std::vector<std::string>& warnings);

/// Reads a stage's `write`.
void read_write(Json json, StageIndex stage, Draft& draft);

/// The dataset of the stage that `reference` names, which is given a default `write` if it has none.
DatasetIndex shuffle_of_stage(Json reference, Draft& draft);
DatasetIndex broadcast_of_stage(Json reference, Draft& draft);

/// The leaf for the `files`, `partitions` or `shuffle` that `source` is, with the sizes that stand beside it in `read`.
OperatorKind read_source(Json source, JsonObject& read, StageIndex stage, Draft& draft);

/// The `broadcast` of a join: a name, or a table whose producer is of no interest.
DatasetIndex read_joined_broadcast(Json json, StageIndex stage, Draft& draft);

/// Reads a stage's `read` and `operators`.
void read_operator_tree(JsonObject& object, StageIndex stage, Draft& draft);

/// Fills in what follows from the whole job, such as the share of a hot key that is given in bytes, and checks its
/// sizes.
void derive_from_flows(Draft& draft);

}  // namespace spillway::scenario
