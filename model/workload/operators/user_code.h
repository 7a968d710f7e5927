#pragma once

#include <optional>

#include "model/workload/operators/traits.h"

namespace spillway {

/// Memory that the job's own code holds in each task, from start to end.
struct UserCode {
  Estimate heap_bytes = 0;
  Estimate native_bytes = 0;
  Estimate largest_record = 0;

  [[nodiscard]] static OperatorTraits traits() { return {.name = "user_code"}; }
  UncertainSizes uncertain_sizes() { return {&heap_bytes, &native_bytes, &largest_record}; }
  friend void describe(auto& form, UserCode& code) {
    form.field("heap_bytes", code, &UserCode::heap_bytes, scenario::kSize);
    form.field("native_bytes", code, &UserCode::native_bytes, scenario::kSize);
    form.field("largest_record", code, &UserCode::largest_record, scenario::kSize);
  }
  friend Running start(const UserCode& code, const Setup& setup);
  friend bool operator==(const UserCode&, const UserCode&) = default;
};

enum class PythonMode {
  batches,  ///< Arrow batches: a scalar pandas function, mapInPandas
  groups,   ///< a whole group at once: applyInPandas
  rows,     ///< pickled rows: a plain UDF, or an RDD function
};
inline ValueNames value_names(PythonMode) { return {"batches", "groups", "rows"}; }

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
  friend void describe(auto& form, Python& python) {
    form.field("sent_row_bytes", python, &Python::sent_row_bytes, scenario::kSize);
    form.field("mode", python, &Python::mode);
    form.field("worker_bytes", python, &Python::worker_bytes, scenario::kSize);
    form.field("extra_bytes", python, &Python::extra_bytes, scenario::kSize);
    form.field("strings", python, &Python::strings);
    form.field("queues_input", python, &Python::queues_input);
  }
  friend Running start(const Python& python, const Setup& setup);
  friend bool operator==(const Python&, const Python&) = default;
};

}  // namespace spillway
