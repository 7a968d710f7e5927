#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/workload/flow.h"
#include "model/workload/workload.h"
#include "tools/json/json_value.h"
#include "tools/scenario/json/json.h"

// The steps that read and write a `workload`, and what they share.

namespace spillway::scenario {

/// Finds the stage or dataset that a file means: by label, then by name, then by number. Names may repeat, as they do
/// in real jobs; only a reference to a repeated one is an error.
class Directory {
 public:
  /// `noun` is what it holds, for messages.
  explicit Directory(std::string noun) : noun_{std::move(noun)} {}

  /// Enters the `name` and `label` of `object`, and returns the name.
  std::string add(std::size_t index, JsonObject& object, const std::string& usual_name);
  void add_name(std::size_t index, const std::string& name) { names_[name].push_back(index); }
  void add_number(std::size_t index, std::int64_t number) { numbers_[std::to_string(number)].push_back(index); }

  [[nodiscard]] bool knows(Json reference) const { return lookup(reference.text()) != nullptr; }
  /// The one that `reference` names.
  [[nodiscard]] std::size_t find(Json reference) const;
  /// All that the key of `member` names, of which there is at least one.
  [[nodiscard]] const std::vector<std::size_t>& find_by_key(Json member) const {
    return all_named(member.key(), member);
  }

 private:
  using Entries = std::map<std::string, std::vector<std::size_t>, std::less<>>;

  [[nodiscard]] const std::vector<std::size_t>* lookup(std::string_view word) const;
  [[nodiscard]] const std::vector<std::size_t>& all_named(std::string_view word, Json place) const;

  std::string noun_;
  Entries labels_;
  Entries names_;
  Entries numbers_;
};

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
  Directory profiles{"profile"};
  std::vector<Json> stage_json;
  std::map<DatasetIndex, std::optional<Json>> shuffle_json;  ///< absent for one that a stage writes without saying so
  std::vector<Place> aggregations;                           ///< by stage, and within it by operator
  std::vector<Place> cache_reads;
  std::vector<Place> merges;  ///< the joins that stand for them
};

/// Enters the names, labels and ids of a list of stages, where those of `changed` stand in place of the list's.
void name_stages(Json stages, const std::map<StageIndex, Json>& changed, Draft& draft);

/// Reads the value of a `workload` key that has stages. The result is valid and canonical.
Workload read_workload(Json json, SparkVersion version, std::vector<std::string>& warnings,
                       const std::map<StageIndex, Json>& changed = {});

/// That value. It states all that the reader would otherwise derive, so it reads back exactly.
JsonValue write_workload(const Workload& workload);

/// Reads a stage's `write`.
void read_write(Json json, StageIndex stage, Draft& draft);

/// The dataset of the stage that `reference` names, which is given a default `write` if it has none.
DatasetIndex shuffle_of_stage(Json reference, Draft& draft);
DatasetIndex broadcast_of_stage(Json reference, Draft& draft);

/// The leaf for the `files`, `partitions` or `shuffle` that `source` is, with the sizes that stand beside it in `read`.
OperatorKind read_source(Json source, JsonObject& read, StageIndex stage, Draft& draft);

/// The size `stored` over `in_memory`, or the default when either is 0. Fails if a compression is `stated` as well.
double compression_of(Json stored, double in_memory, bool stated);

/// Fails at `json` when the rows pass the limit on any data.
void check_size(Json json, const Flow& flow);

/// The `broadcast` of a join: a name, or a table whose producer is of no interest.
DatasetIndex read_joined_broadcast(Json json, StageIndex stage, Draft& draft);

/// Reads a stage's `read` and `operators`.
void read_operator_tree(JsonObject& object, StageIndex stage, Draft& draft);

/// Fills in what follows from the whole job, such as the share of a hot key that is given in bytes, and checks its
/// sizes.
void derive_from_flows(Draft& draft);

}  // namespace spillway::scenario
