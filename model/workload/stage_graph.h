#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/config/input_error.h"
#include "model/workload/workload.h"

namespace spillway {

/// The error for a path that ends where it begins, and on which each waits for the next.
using RefuseCycle = std::function<InputError(const std::vector<std::size_t>&)>;
/// Every index of `parents`, after all those that it lists.
std::vector<std::size_t> parents_first(const std::vector<std::vector<std::size_t>>& parents, const RefuseCycle& refuse);

/// Which stage waits for which: by the shuffles, broadcasts and caches that it reads, and by `after`.
class StageGraph {
 public:
  /// Throws InputError for a cycle, with the names along it.
  explicit StageGraph(const Workload& workload);

  /// Each without repeats, in rising order.
  [[nodiscard]] const std::vector<StageIndex>& parents(StageIndex stage) const { return parents_[stage]; }
  [[nodiscard]] const std::vector<StageIndex>& children(StageIndex stage) const { return children_[stage]; }

  /// Every stage, after all its parents.
  [[nodiscard]] const std::vector<StageIndex>& order() const { return order_; }

  /// From first to last: the stage that ended last, the parent of it that ended last, and so on.
  [[nodiscard]] std::vector<StageIndex> critical_path(std::span<const double> end_seconds) const;

 private:
  std::vector<std::vector<StageIndex>> parents_;
  std::vector<std::vector<StageIndex>> children_;
  std::vector<StageIndex> order_;
};

}  // namespace spillway
