#pragma once

#include "model/workload/operators/traits.h"

namespace spillway {

/// ORDER BY with LIMIT: keeps the first rows of each task on the heap. The task that merges them has one too.
struct TopK {
  double rows = 1;  ///< under any --scale

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "top_k",
            .word = "top-k",
            .blocks = true,
            .holds_input = true,
            .keeps_order = false,
            .rows_per_task = rows,
            .speed = {{100, 0.3}, {300, 0}}};
  }
  friend void describe(auto& form, TopK& top) { form.required("count", top.rows); }
  friend Running start(const TopK& top, const Setup& setup);
  friend bool operator==(const TopK&, const TopK&) = default;
};

}  // namespace spillway
