#pragma once

#include <vector>

#include "model/cluster/shared/night.h"
#include "sim/kernel.h"

namespace spillway {

/// The containers of one size that an application waits for. The application owns it, and the manager fills it in.
struct ContainerRequest {
  Resources size;
  bool is_driver = false;
  std::size_t queue = 0;
  std::uint64_t arrival = 0;  ///< the application's place in the order of submission
  /// Called for each container, with the time at which its node has started.
  std::function<void(std::size_t node, sim::Time ready)> granted;

  int count = 0;
  std::optional<Shortage> shortage;  ///< why the last pass left some waiting
  sim::Time short_since{0};
  ShortageSeconds short_of{};

  /// Books the time since the last change.
  void set_shortage(std::optional<Shortage> cause, sim::Time now);
};

/// The sum of kube-scheduler's default plugins NodeResourcesFit (LeastAllocated) and NodeResourcesBalancedAllocation.
/// Each gives whole points, up to 100, for the node as it would be with the pod.
double kubernetes_score(Resources free, Resources whole);

/// Owns the nodes, and grants containers by the rules of Spark's standalone Master, YARN's CapacityScheduler or
/// kube-scheduler. In all three a request that does not fit blocks no other, and nothing is taken back.
class ClusterManager final : sim::Actor {
 public:
  /// It counts its nodes in `outcome`, and with `samples` records their use there.
  ClusterManager(const SharedCluster& cluster, bool counts_cores, sim::Kernel& kernel, NightOutcome& outcome,
                 bool samples);

  /// Sets how many containers a request waits for.
  void ask(ContainerRequest& request, int count);
  void release(const ContainerRequest& request, std::size_t node);

 private:
  /// Some of a request's containers. Kubernetes serves pods by their own age, so there a request may have several.
  struct Waiting {
    ContainerRequest* request;
    int count;
  };
  struct QueueState {
    std::vector<Waiting> waiting;  ///< in the order of service
    std::size_t next = 0;          ///< in this pass
    Resources used;
    Resources masters;
  };
  struct Machine {
    Resources free;
    sim::Time ready{0};
    bool up = true;
    int containers = 0;
    sim::Time empty_since{0};
    std::uint64_t round = 0;  ///< the last in which it got a container
    int dealt = 0;            ///< in that round
  };

  void wake(std::uint64_t token) override;
  /// One pass over all that waits.
  void serve_queues();
  [[nodiscard]] bool within_queue(const ContainerRequest& request) const;
  /// Grants one container, or says why not.
  std::optional<Shortage> grant(ContainerRequest& request);
  /// The best node with room for the container. If there is none, an autoscaler orders one.
  std::optional<std::size_t> find_node(Resources container);
  /// Higher is better.
  [[nodiscard]] double score(const Machine& node, Resources container) const;
  [[nodiscard]] bool holds(Resources room, Resources container) const;
  /// The part of the whole cluster that `used` is, by the resource of which it takes most.
  [[nodiscard]] double share_of(Resources used) const;
  void count_nodes(int more);

  const SharedCluster& cluster_;
  bool counts_cores_;
  Resources whole_;  ///< of one node
  sim::Kernel& kernel_;
  NightOutcome& outcome_;
  bool samples_;
  std::vector<Machine> nodes_;
  std::vector<QueueState> queues_;
  Resources used_;
  std::vector<std::pair<Resources, Shortage>> refused_;  ///< the sizes that found no node in the last pass
  /// Counts the requests that were served. Standalone gives each worker one executor of a round before any gets two.
  std::uint64_t round_ = 1;
  bool pass_due_ = false;
};

}  // namespace spillway
