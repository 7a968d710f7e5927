#pragma once

#include "model/workload/operators/traits.h"

namespace spillway {

struct Sort {
  bool radix = true;       ///< one key, of a fixed-width type of at most 8 bytes
  bool for_write = false;  ///< it only brings the rows of each output file together; concurrent writers do without

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "sort",
            .word = "sort",
            .blocks = true,
            .keeps_order = false,
            .pages = Pages::sorted_rows,
            .codegen = Codegen::takes_rows,
            .speed = {{80, 0.1}, {radix ? 300.0 : 600.0, 0.1}}};
  }
  friend void describe(auto& form, Sort& sort) {
    form.field("radix", sort, &Sort::radix);
    form.field("for_write", sort, &Sort::for_write);
  }
  friend Running start(const Sort& sort, const Setup& setup);
  friend bool operator==(const Sort&, const Sort&) = default;
};

}  // namespace spillway
