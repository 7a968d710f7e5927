#pragma once

#include <optional>

#include "model/workload/operators/traits.h"

namespace spillway {

/// Buffers one key's rows at a time, from a sorted input. The keys are those of the shuffle beneath it.
struct Window {
  bool partitioned = true;           ///< without PARTITION BY, all its rows are one group
  Estimate collected_bytes = 0;      ///< what collect_list or collect_set over it keeps of each row, as array elements
  bool set = false;                  ///< collect_set
  std::optional<double> frame_rows;  ///< the most that it collects; absent: a whole partition
  // A frame with two bounds slides, and keeps a copy of each of its rows on the heap.
  double sliding_rows = 0;     ///< in its ROWS frames together
  Estimate sliding_share = 0;  ///< of a partition, in its RANGE frames together

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "window", .word = "window", .required = RequiredDistribution::ordered, .speed = {.emit = {400, 1}}};
  }
  UncertainSizes uncertain_sizes() { return {&collected_bytes, &sliding_share}; }
  friend void describe(auto& form, Window& window) {
    form.field("partitioned", window, &Window::partitioned);
    form.field("collected_bytes", window, &Window::collected_bytes, scenario::kSize);
    form.field("set", window, &Window::set);
    form.field("frame_rows", window, &Window::frame_rows);
    form.field("sliding_rows", window, &Window::sliding_rows);
    form.field("sliding_share", window, &Window::sliding_share, scenario::kFactor);
  }
  friend Running start(const Window& window, const Setup& setup);
  friend bool operator==(const Window&, const Window&) = default;
};

}  // namespace spillway
