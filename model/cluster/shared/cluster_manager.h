#pragma once

#include <vector>

#include "model/cluster/shared/node_pool.h"

namespace spillway {

/// The containers of one size that an application waits for. The application owns it, and the manager fills it in.
struct ContainerRequest {
  Resources size;
  bool is_driver = false;
  std::size_t queue = 0;
  std::uint64_t arrival = 0;  ///< the application's place in the order of submission
  /// Called for each container. Its node may still be starting.
  std::function<void(std::size_t node)> granted;

  int count = 0;
  std::optional<Shortage> shortage;  ///< why the last pass left some waiting
  sim::Time short_since{0};
  ShortageSeconds short_of{};

  /// Books the time since the last change.
  void set_shortage(std::optional<Shortage> cause, sim::Time now);
};

/// Grants containers by the rules of Spark's standalone Master, YARN's CapacityScheduler or kube-scheduler. In all
/// three a request that does not fit blocks no other, and nothing is taken back.
class ClusterManager final : sim::Actor {
 public:
  ClusterManager(const SharedCluster& cluster, NodePool& nodes, sim::Kernel& kernel);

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

  void schedule_pass();
  /// One pass over all that waits.
  void wake(std::uint64_t token) override;
  [[nodiscard]] QueueState* least_served();
  [[nodiscard]] bool within_queue(const ContainerRequest& request) const;
  /// Grants one container, or says why not.
  std::optional<Shortage> grant(Waiting& waiting);

  const SharedCluster* cluster_;
  NodePool* nodes_;
  sim::Kernel* kernel_;
  std::vector<QueueState> queues_;
  std::vector<std::pair<Resources, Shortage>> refused_;  ///< the sizes that found no node in this pass
  std::uint64_t round_ = 1;
  bool pass_due_ = false;
};

}  // namespace spillway
