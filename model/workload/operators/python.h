#pragma once

#include <optional>

#include "model/workload/operators/traits.h"

namespace spillway {

enum class PythonMode {
  batches,  ///< Arrow batches: a scalar pandas function, mapInPandas
  groups,   ///< a whole group at once: applyInPandas
  rows,     ///< pickled rows: a plain UDF, or an RDD function
};

struct Python {
  PythonMode mode = PythonMode::batches;
  std::optional<Estimate> worker_bytes;  ///< resident size of a worker; absent: derived from what it is sent
  /// What the function holds beside its data, such as a model; added to a derived size.
  Estimate extra_bytes = 0;
  bool queues_input = false;             ///< its input rows wait in the pool for their results, as with a scalar UDF
  std::optional<double> sent_row_bytes;  ///< where the function is sent only some of the columns
  bool strings = false;  ///< it is sent strings, which pandas before version 3 turns into Python objects

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "python", .word = "python", .speed = {.emit = {mode == PythonMode::rows ? 3000.0 : 500.0, 10}}};
  }
  UncertainSizes uncertain_sizes() { return {worker_bytes ? &*worker_bytes : &extra_bytes}; }
  friend Running start(const Python& python, const Setup& setup);
  friend bool operator==(const Python&, const Python&) = default;
};

}  // namespace spillway
