#include "tools/planning/search.h"

#include "model/cluster/summary/cost.h"
#include "model/config/effective_cluster.h"
#include "model/config/platform.h"

namespace spillway::planning {

Shape Relocation::applied_to(Shape shape) const {
  if (node == nullptr) return with_overrides(std::move(shape), conf);
  const Node was = std::exchange(shape.cluster.node, node->node);
  shape.cluster.nodes.reset();
  const Cluster cluster = effective_cluster(shape);
  if (was != node->node && node->node.cores && billing_of(cluster).sold == Sold::workers) {
    const Settings usual = platform_defaults(cluster, {});
    results::Overrides size{{"spark.executor.cores", std::to_string(static_cast<int>(*node->node.cores))}};
    for (const char* key : {"spark.executor.memory", "spark.driver.memory"}) size[key] = usual.at(key);
    Shape sized = with_overrides(shape, size);
    Shape before = shape;
    before.cluster.node = was;
    const Layout had = compute_layout(before);
    const Layout has = compute_layout(sized);
    const auto sizes = [](const Layout& layout) { return std::tuple{layout.cores, layout.heap, layout.driver_heap}; };
    if (sizes(had) != sizes(has) || sizes(compute_layout(shape)) != sizes(has)) shape = std::move(sized);
  }
  return with_overrides(std::move(shape), conf);
}

Relocation Relocation::with(results::Overrides changes) const {
  changes.insert(conf.begin(), conf.end());
  return {node, std::move(changes)};
}

const Candidate* Search::attempt(const Relocation& asked) {
  if (const auto found = known.find(asked); found != known.end()) return found->second;
  const std::optional<Relocation> fitted = fit ? fit(asked) : asked;
  if (!fitted) return known[asked] = nullptr;
  const Candidate*& candidate = known[*fitted];
  if (candidate == nullptr) {
    candidate = &tried.emplace_back(judge(*fitted));
    work += candidate->work;
  }
  return known[asked] = candidate;
}

const Candidate* Search::walk(const Candidate& from, const Steps& steps, int patience) {
  constexpr int kMostMendings = 3;
  const Candidate* best = nullptr;
  const Candidate* to_beat = &from;
  const Candidate* last = &from;
  int misses = 0;
  for (const results::Overrides& step : steps) {
    const Candidate* next = attempt(from.asked.with(step));
    if (next == nullptr || next == std::exchange(last, next)) continue;
    for (int mendings = 0; mend && mendings < kMostMendings; ++mendings) {
      const auto change = mend(*next, *to_beat);
      const Candidate* mended = change ? attempt(next->asked.with(*change)) : nullptr;
      if (mended == nullptr || !is_better(*mended, *next)) break;
      next = mended;
    }
    if (best == nullptr || !is_better(*best, *next)) best = next;
    misses = is_better(*next, *to_beat) ? 0 : misses + 1;
    if (misses == 0) to_beat = next;
    if (to_beat->standing.grade <= Standing::Grade::too_slow && misses >= patience) break;
  }
  return best;
}

int least_that(const std::function<bool(int)>& suffices, int guess, int high) {
  int low = 0;
  for (int step = 1, next = std::min(guess, high - 1); high - low > 1; step = std::min(2 * step, high)) {
    if (next <= low || next >= high) next = (low + high) / 2;
    const bool enough = suffices(next);
    (enough ? high : low) = next;
    next += enough ? -step : step;
  }
  return high;
}

}  // namespace spillway::planning
