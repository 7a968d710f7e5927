#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/workload/operators/traits.h"

namespace spillway {

struct StateStoreConf;

// The heap that a row takes in one version of the default store, beyond the bytes of its key and value: their two
// UnsafeRows and arrays, and a node of a ConcurrentHashMap with its part of the table.
inline constexpr double kStateRowObjects = 112;
inline constexpr double kStateMapEntry = 39;
inline constexpr double kStateRowOverhead = kStateRowObjects + kStateMapEntry;

/// One batch of a stateful streaming operator. Its state has a partition for each task, and outlives the stage.
struct StateStore {
  std::string name;         ///< stages that give the same name are batches of one operator
  double rows = 0;          ///< in all partitions, after this batch
  double written_rows = 0;  ///< new or changed in this batch
  double added_rows = 0;    ///< by which each further batch is expected to grow it
  Estimate row_bytes = 48;  ///< a key and its value, as rows
  Scaling scaling = Scaling::with_rows;
  double skew = 1;    ///< the largest partition over the mean
  int instances = 1;  ///< stores in each partition; a join has four

  [[nodiscard]] static OperatorTraits traits() {
    return {
        .name = "state", .word = "state", .required = RequiredDistribution::clustered, .speed = {.emit = {1000, 3}}};
  }
  UncertainSizes uncertain_sizes() { return {&row_bytes}; }
  /// As its input has grown. A batch without input keeps what the one before had, which `by_name` remembers.
  void grow(std::optional<double> input_factor, std::map<std::string, double>& by_name) {
    if (scaling == Scaling::fixed) return;
    double& factor = by_name.try_emplace(name, 1).first->second;
    factor = input_factor.value_or(factor);
    for (double* count : {&rows, &written_rows, &added_rows}) *count *= factor;
  }
  friend void describe(auto& form, StateStore& store) {
    form.field("name", store, &StateStore::name);
    form.required("state_rows", store.rows);
    form.field("state_row_bytes", store, &StateStore::row_bytes, scenario::kWidth);
    form.field("written_rows", store, &StateStore::written_rows);
    form.field("added_rows", store, &StateStore::added_rows);
    form.field("scaling", store, &StateStore::scaling);
    form.field("skew", store, &StateStore::skew, scenario::between(1, scenario::kMaxInt));
    form.field("instances", store, &StateStore::instances, scenario::between(1, 1000));
  }
  friend Running start(const StateStore& store, const Setup& setup);
  friend bool operator==(const StateStore&, const StateStore&) = default;
};

/// What a state store takes for a partition of mean size, on the heap or with RocksDB outside it.
struct StateFootprint {
  double kept = 0;     ///< between batches
  double working = 0;  ///< more while its task runs
};

/// `quantile` places the width of its rows.
StateFootprint footprint_of_state(const StateStore& store, const StateStoreConf& conf, double partitions, double scale,
                                  double quantile);

/// What it takes on the executor with the most state, of `executors` with `slots` each. No partition ever moves.
double state_on_executor(const StateStore& store, const StateFootprint& each, double partitions, double executors,
                         int slots);

}  // namespace spillway
