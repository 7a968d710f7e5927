#pragma once

#include <cstdint>

#include "model/workload/operators/traits.h"

namespace spillway {

// Operators that only decide which partitions a task reads.

/// The tasks of each input, one input after another.
struct Union {
  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "union", .inputs = Inputs::any, .tasks = TaskRule::concatenated, .rows = RowRule::all_inputs};
  }
  friend bool operator==(const Union&, const Union&) = default;
};

/// coalesce(n): fewer tasks, without a shuffle.
struct Coalesce {
  std::int64_t partitions = 1;

  [[nodiscard]] static OperatorTraits traits() { return {.name = "coalesce", .tasks = TaskRule::coalesced}; }
  friend void describe(auto& form, Coalesce& coalesce) {
    form.required("partitions", coalesce.partitions, scenario::kPositiveInt);
  }
  friend bool operator==(const Coalesce&, const Coalesce&) = default;
};

enum class ZipMode {
  concatenate,  ///< gives the rows of all its inputs: a union of inputs that are partitioned alike
  pair,         ///< gives as many rows as its largest input, as wide as all together: zipPartitions
  cogroup,      ///< as `pair`, from inputs that are sorted by key
};
inline ValueNames value_names(ZipMode) { return {"concatenate", "pair", "cogroup"}; }

/// Task n reads partition n of every input.
struct Zip {
  ZipMode mode = ZipMode::pair;

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "zip",
            .word = mode == ZipMode::cogroup ? "cogroup" : "",
            .inputs = Inputs::any,
            .required = mode == ZipMode::cogroup ? RequiredDistribution::ordered : RequiredDistribution::clustered,
            .rows = mode == ZipMode::concatenate ? RowRule::all_inputs : RowRule::largest_input};
  }
  friend void describe(auto& form, Zip& zip) { form.field("mode", zip, &Zip::mode); }
  friend bool operator==(const Zip&, const Zip&) = default;
};

}  // namespace spillway
