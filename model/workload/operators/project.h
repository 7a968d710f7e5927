#pragma once

#include <string>

#include "model/workload/operators/traits.h"

namespace spillway {

/// Passes rows on and holds nothing: filter, project, expand, generate, sort aggregation.
struct Project {
  [[nodiscard]] static OperatorTraits traits() { return {.name = "project", .codegen = Codegen::passes_rows}; }
  friend bool operator==(const Project&, const Project&) = default;
};

/// Gives the first rows of each task, and stops reading.
struct Limit {
  double rows = 1;  ///< for each task, under any --scale

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "limit", .rows_per_task = rows, .stops_reading = true};
  }
  friend void describe(auto& form, Limit& limit) { form.required("count", limit.rows); }
  friend bool operator==(const Limit&, const Limit&) = default;
};

/// An operator of a real plan whose memory is not modelled. It passes rows on.
struct Unmodelled {
  std::string name;
  double pool_bytes = 0;  ///< that a run showed it to need, over all its tasks at scale 1

  [[nodiscard]] OperatorTraits traits() const { return {.name = "unmodelled", .blocks = pool_bytes > 0}; }
  friend void describe(auto& form, Unmodelled& unmodelled) {
    form.required("name", unmodelled.name);
    form.field("pool_bytes", unmodelled, &Unmodelled::pool_bytes, scenario::kSize);
  }
  friend Running start(const Unmodelled& unknown, const Setup& setup);
  friend bool operator==(const Unmodelled&, const Unmodelled&) = default;
};

}  // namespace spillway
