#pragma once

#include <string>

#include "model/workload/operators/traits.h"

namespace spillway {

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

}  // namespace spillway
