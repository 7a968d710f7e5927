#include <algorithm>
#include <cmath>

#include "model/config/effective_cluster.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"
#include "model/config/units.h"
#include "tools/planning/commands.h"
#include "tools/planning/sizing.h"

namespace spillway::planning {
namespace {

constexpr Bytes kHeapStep = 256_MiB;
constexpr Bytes kSmallestHeap = 512_MiB;
constexpr Bytes kWholeGibFrom = 8_GiB;
constexpr int kMostCoresInCut = 16;
constexpr double kMostStrandedShare = 0.2;

std::vector<std::pair<results::Overrides, Layout>> cuts_of_node(Shape shape) {
  const Node node = shape.cluster.node;
  const double whole_cores = std::floor(std::min(*node.cores, 1e6));
  std::vector<std::pair<results::Overrides, Layout>> cuts;
  for (int cores = 1; cores <= kMostCoresInCut && cores <= whole_cores; ++cores) {
    const int per_node = static_cast<int>(whole_cores) / cores;
    if (whole_cores - (per_node * cores) > kMostStrandedShare * whole_cores) continue;
    shape.overrides["spark.executor.cores"] = std::to_string(cores);
    const auto fits = [&](Bytes heap) {
      shape.overrides["spark.executor.memory"] = to_spark_size(heap);
      Shape one_node = shape;
      one_node.cluster.nodes.reset();  // the driver's place is not the question
      const Layout layout = compute_layout(one_node);
      return !layout.cannot_start && layout.executors_per_node >= per_node;
    };
    if (!fits(kSmallestHeap)) continue;
    const Bytes heap = largest_size(kSmallestHeap, *node.memory, kHeapStep, fits);
    shape.overrides["spark.executor.memory"] = to_spark_size(heap < kWholeGibFrom ? heap : 1_GiB * (heap / 1_GiB));
    cuts.emplace_back(shape.overrides, compute_layout(shape));
  }
  return cuts;
}

}  // namespace

results::LayoutResult lay_out(const input::Input& input) {
  const Shape& shape = input.shape;
  const Settings settings = effective_settings(shape);
  results::LayoutResult result{subject_of(input), compute_layout(shape)};
  result.dynamic_allocation = resolve_conf(shape).scheduling.dynamic.enabled;
  result.unmodelled = cluster_assumptions(shape);
  std::ranges::move(unmodelled_settings(settings), std::back_inserter(result.unmodelled));
  const bool sized = input.log || settings.contains("spark.executor.memory") ||
                     settings.contains("spark.executor.cores") || result.cluster.manager == Manager::local;
  if (!sized && shape.cluster.node.memory && shape.cluster.node.cores) result.cuts = cuts_of_node(shape);
  return result;
}

}  // namespace spillway::planning
