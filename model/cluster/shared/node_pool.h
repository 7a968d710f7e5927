#pragma once

#include <optional>
#include <vector>

#include "model/cluster/shared/night.h"
#include "sim/kernel.h"

namespace spillway {

/// The sum of kube-scheduler's default plugins NodeResourcesFit (LeastAllocated) and NodeResourcesBalancedAllocation.
/// Each gives whole points, up to 100, for the node as it would be with the pod.
double kubernetes_score(Resources free, Resources whole);

/// The nodes of a shared cluster, what each has free, and the autoscaler that adds and removes them.
class NodePool final : sim::Actor {
 public:
  NodePool(const SharedCluster& cluster, bool counts_cores, sim::Kernel& kernel, NightOutcome& outcome, bool samples);

  /// The node that the manager would give a container, which may still be starting. `round` counts the calls of
  /// `place` that belong together: standalone gives each worker one executor of a round before any gets a second.
  std::optional<std::size_t> place(Resources container, std::uint64_t round);
  void release(std::size_t node, Resources container);

  /// Why `place` has found no node.
  [[nodiscard]] Shortage shortage(Resources container) const;
  [[nodiscard]] bool holds(Resources room, Resources container) const {
    return container.memory <= room.memory && (!counts_cores_ || container.millicores <= room.millicores);
  }
  /// The part of the whole cluster that `used` is, by the resource of which it takes most.
  [[nodiscard]] double share_of(Resources used) const;
  [[nodiscard]] sim::Time ready_at(std::size_t node) const { return nodes_[node].ready; }

  void take_sample(bool stranded);

 private:
  struct Machine {
    Resources free;
    int containers = 0;
    bool up = true;
    sim::Time ready{0};
    sim::Time empty_since{0};
    std::uint64_t round = 0;  ///< the last in which it got a container
    int dealt = 0;            ///< in that round
  };

  /// Higher is better.
  [[nodiscard]] double score(const Machine& node, Resources container, std::uint64_t round) const;
  std::size_t add_node(sim::Time ready);
  void count_nodes(int more);
  /// The autoscaler looks whether a node is still empty.
  void wake(std::uint64_t node) override;

  const SharedCluster* cluster_;
  bool counts_cores_;
  Resources whole_;  ///< of one node
  sim::Kernel* kernel_;
  NightOutcome* outcome_;
  bool samples_;
  std::vector<Machine> nodes_;
  std::vector<std::size_t> removed_;
  Resources used_;
  bool stranded_ = false;
};

}  // namespace spillway
