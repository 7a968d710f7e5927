#pragma once

#include "tools/planning/recommend/goal.h"

namespace spillway::planning {

/// What a job needs outside its executors' heaps. These settings only ever have to be large enough, so they are
/// measured and not searched: the overhead, PySpark's memory, the driver's memory and the largest result.
class Needs {
 public:
  /// Starts from what is known before any simulation. A log does not show native or Python memory in full, so what its
  /// settings gave each slot is taken as needed.
  Needs(const Workload& workload, const Shape& today, const Goal& goal);

  /// The settings that meet these needs on `shape`, with the goal's margin.
  [[nodiscard]] results::Overrides settings_for(const Shape& shape) const;

  /// Takes in a prediction on those settings, and says whether it has to be tried again with larger ones.
  bool learn(const Prediction& prediction);
  static constexpr int kMostRaises = 8;

 private:
  bool learn_executor(const Prediction& prediction);
  bool learn_driver(const Prediction& prediction);
  [[nodiscard]] bool short_of(const Prediction& prediction, Peak Peaks::* resource, FailureKind kind) const;
  [[nodiscard]] Bytes with_margin(Bytes need) const;
  void size_overhead(const Shape& shape, results::Overrides& conf) const;

  double margin_;
  bool sizes_overhead_;
  bool sizes_driver_;
  bool sizes_result_;
  bool overhead_was_set_ = false;
  Bytes jvm_native_;
  Bytes native_per_slot_;
  Bytes least_overhead_per_slot_;
  std::optional<Bytes> python_worker_;  ///< address space; absent where it has no cap, or the cap is kept
  Bytes least_python_worker_;
  results::Overrides driver_;
};

}  // namespace spillway::planning
