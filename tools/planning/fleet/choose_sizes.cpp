#include <algorithm>
#include <map>

#include "tools/planning/fleet/plan_steps.h"
#include "tools/planning/sizing.h"

namespace spillway::planning {
namespace {

using results::ExecutorSize;
using results::PlannedJob;

constexpr std::size_t kLeastOwnSizes = 12;

/// The jobs that none of the sizes is safe for, and the cost of the others.
std::pair<int, double> shortfall_of(std::span<const PlannedJob> jobs, const std::vector<std::size_t>& chosen) {
  std::pair<int, double> shortfall;
  for (const PlannedJob& job : jobs) {
    if (job.size_costs.empty()) continue;
    std::optional<double> least;
    for (const std::size_t size : chosen) {
      if (job.size_costs[size] && (!least || job.size_costs[size] < least)) least = job.size_costs[size];
    }
    shortfall.first += least ? 0 : 1;
    shortfall.second += least.value_or(0) * job.weight();
  }
  return shortfall;
}

/// Puts the best size at `place`, and says whether that is another one.
bool improve_choice(const results::FleetPlan& plan, std::vector<std::size_t>& chosen, std::size_t place) {
  const std::size_t before = chosen[place];
  std::pair best{shortfall_of(plan.jobs, chosen), before};
  for (chosen[place] = 0; chosen[place] < plan.sizes.size(); ++chosen[place]) {
    if (const auto shortfall = shortfall_of(plan.jobs, chosen); shortfall < best.first)
      best = {shortfall, chosen[place]};
  }
  chosen[place] = best.second;
  return chosen[place] != before;
}

}  // namespace

std::vector<ExecutorSize> candidate_sizes(std::span<const PlannedJob> jobs, int wanted) {
  std::map<ExecutorSize, double> costs;
  std::vector<Bytes> heaps_per_core;
  std::vector<Bytes> overheads_per_core;
  ExecutorSize largest{.cores = 1};
  for (const PlannedJob& job : jobs) {
    if (!job.cost_alone) continue;
    const ExecutorSize& own = job.after.size;
    costs[own] += *job.cost_alone * job.weight();
    heaps_per_core.push_back(own.heap / own.cores);
    overheads_per_core.push_back(extra_overhead_per_core(own));
    largest = {1, std::max(largest.heap, own.heap), std::max(largest.overhead, own.overhead)};
  }
  if (costs.empty()) return {};
  std::vector<ExecutorSize> sizes;
  std::ranges::transform(costs, std::back_inserter(sizes), [](const auto& entry) { return entry.first; });
  std::ranges::stable_sort(sizes, std::greater{}, [&](const ExecutorSize& size) { return costs.at(size); });
  sizes.resize(std::min(sizes.size(), std::max(kLeastOwnSizes, 2 * static_cast<std::size_t>(wanted))));

  const auto add = [&](int cores, Bytes heap, Bytes overhead) {
    heap = round_size_up(std::max(heap, 512_MiB));
    overhead = largest.overhead > 0_B ? round_size_up(std::max(overhead, default_overhead(heap))) : 0_B;
    if (std::ranges::count(sizes, ExecutorSize{cores, heap, overhead}) == 0) sizes.push_back({cores, heap, overhead});
  };
  std::ranges::sort(heaps_per_core);
  std::ranges::sort(overheads_per_core);
  const std::size_t last = heaps_per_core.size() - 1;
  for (const int cores : {1, 2, 4, 7}) {
    for (const std::size_t rank : {last / 2, last * 9 / 10, last})
      add(cores, heaps_per_core[rank] * cores, overheads_per_core[rank] * cores);
    // A broadcast takes the same heap however few the cores are.
    add(cores, std::max(largest.heap, heaps_per_core[last] * cores), overheads_per_core[last] * cores);
  }
  return sizes;
}

void choose_sizes(results::FleetPlan& plan, int wanted) {
  std::vector<std::size_t> chosen(std::min(static_cast<std::size_t>(wanted), plan.sizes.size()));
  for (bool improved = true; std::exchange(improved, false);) {
    for (std::size_t place = 0; place < chosen.size(); ++place) improved |= improve_choice(plan, chosen, place);
  }
  std::ranges::sort(chosen, {}, [&](std::size_t size) { return plan.sizes[size]; });
  for (std::size_t place = chosen.size(); place-- > 0;) {
    std::vector<std::size_t> fewer = chosen;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(place));
    if (shortfall_of(plan.jobs, fewer) == shortfall_of(plan.jobs, chosen)) chosen = fewer;
  }
  const auto keep_chosen = [&](auto& list) {
    const auto all = std::exchange(list, {});
    for (std::size_t place = 0; place < chosen.size() && !all.empty(); ++place) list.push_back(all[chosen[place]]);
  };
  keep_chosen(plan.sizes);
  for (PlannedJob& job : plan.jobs) keep_chosen(job.size_costs);
}

}  // namespace spillway::planning
