#pragma once

#include <algorithm>
#include <utility>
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
  void set_shortage(std::optional<Shortage> cause, sim::Time now) {
    if (shortage) short_of.at(static_cast<std::size_t>(*shortage)) += sim::to_seconds(now - short_since);
    shortage = cause;
    short_since = now;
  }
};

/// The sum of kube-scheduler's default plugins NodeResourcesFit (LeastAllocated) and NodeResourcesBalancedAllocation.
/// Each gives whole points, up to 100, for the node as it would be with the pod.
inline double kubernetes_score(Resources free, Resources whole) {
  const double cores = static_cast<double>(free.millicores) / static_cast<double>(whole.millicores);
  const double memory = free.memory.real() / whole.memory.real();
  return std::floor((std::floor(100 * cores) + std::floor(100 * memory)) / 2) +
         std::floor(100 * (1 - (std::abs(cores - memory) / 2)));
}

/// Owns the nodes, and grants containers by the rules of Spark's standalone Master, YARN's CapacityScheduler or
/// kube-scheduler. In all three a request that does not fit blocks no other, and nothing is taken back.
class ClusterManager final : sim::Actor {
 public:
  /// It counts its nodes in `outcome`, and with `samples` records their use there.
  ClusterManager(const SharedCluster& cluster, bool counts_cores, sim::Kernel& kernel, NightOutcome& outcome,
                 bool samples)
      : cluster_{cluster},
        counts_cores_{counts_cores},
        whole_{Resources::of(cluster.node.cores.value_or(kAmpleCores), cluster.node.memory.value_or(kMaxBytes))},
        kernel_{kernel},
        outcome_{outcome},
        samples_{samples},
        queues_(cluster.queues.size()) {
    count_nodes(cluster.autoscaler ? std::min(cluster.autoscaler->min_nodes, cluster.nodes) : cluster.nodes);
    nodes_.assign(static_cast<std::size_t>(outcome.last_nodes), {whole_});
  }

  /// Sets how many containers a request waits for.
  void ask(ContainerRequest& request, int count) {
    std::vector<Waiting>& waiting = queues_[request.queue].waiting;
    int more = count - std::exchange(request.count, count);
    if (count == 0) request.set_shortage(std::nullopt, kernel_.now());
    if (more > 0) {
      // Standalone starts drivers first. It and YARN serve applications in their order of arrival.
      const auto rank = [&](const ContainerRequest& each) {
        return std::pair{cluster_.manager != Manager::yarn && !each.is_driver, each.arrival};
      };
      const auto is_later = [&](const Waiting& other) { return rank(*other.request) > rank(request); };
      const bool by_age = cluster_.manager == Manager::kubernetes;
      waiting.insert(by_age ? waiting.end() : std::ranges::find_if(waiting, is_later), {&request, more});
    }
    for (auto newest = waiting.rbegin(); more < 0; ++newest) {
      const int withdrawn = newest->request == &request ? std::min(newest->count, -more) : 0;
      newest->count -= withdrawn;
      more += withdrawn;
    }
    schedule_pass();
  }

  void release(const ContainerRequest& request, std::size_t node) {
    queues_[request.queue].used -= request.size;
    if (request.is_driver) queues_[request.queue].masters -= request.size;
    used_ -= request.size;
    nodes_[node].free += request.size;
    if (--nodes_[node].containers == 0 && cluster_.autoscaler) {
      nodes_[node].empty_since = kernel_.now();
      kernel_.schedule(sim::after(kernel_.now(), cluster_.autoscaler->idle_seconds), *this, node);
    }
    schedule_pass();
  }

 private:
  /// Stands for a node whose cores set no limit.
  static constexpr double kAmpleCores = 1e9;
  /// Any other token is a node that may have been empty for the autoscaler's idle time.
  static constexpr std::uint64_t kServeQueues = UINT64_MAX;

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

  void wake(std::uint64_t token) override {
    if (token == kServeQueues) {
      serve_queues();
    } else if (Machine& node = nodes_[token];
               node.up && node.containers == 0 && outcome_.last_nodes > cluster_.autoscaler->min_nodes &&
               sim::after(node.empty_since, cluster_.autoscaler->idle_seconds) <= kernel_.now()) {
      node.up = false;
      count_nodes(-1);
    }
    if (samples_)
      outcome_.samples.push_back({sim::to_seconds(kernel_.now()), outcome_.last_nodes, used_, !refused_.empty()});
  }

  void schedule_pass() {
    if (!std::exchange(pass_due_, true)) kernel_.schedule(kernel_.now(), *this, kServeQueues);
  }

  /// One pass over all that waits.
  void serve_queues() {
    pass_due_ = false;
    refused_.clear();
    const auto share_taken = [&](const QueueState& queue) {
      const double capacity = cluster_.queues[static_cast<std::size_t>(&queue - queues_.data())].capacity;
      return queue.next == queue.waiting.size() ? HUGE_VAL : share_of(queue.used) / capacity;
    };
    for (;;) {
      QueueState& queue = *std::ranges::min_element(queues_, {}, share_taken);
      if (queue.next == queue.waiting.size()) break;
      auto& [request, count] = queue.waiting[queue.next];
      const std::optional<Shortage> shortage = count > 0 ? grant(*request) : std::nullopt;
      if (!shortage && count > 0) {
        --count;
        if (count > 0) continue;
      }
      if (shortage || request->count == 0) request->set_shortage(shortage, kernel_.now());
      ++queue.next;
      ++round_;
    }
    for (QueueState& queue : queues_) {
      std::erase_if(queue.waiting, [](const Waiting& waiting) { return waiting.count == 0; });
      queue.next = 0;
    }
  }

  [[nodiscard]] bool within_queue(const ContainerRequest& request) const {
    constexpr double kRoundingOfShares = 1e-12;
    if (cluster_.manager != Manager::yarn) return true;
    const Queue& limits = cluster_.queues[request.queue];
    const QueueState& queue = queues_[request.queue];
    const auto within = [&](Resources taken, double share) {
      return share_of(taken += request.size) <= share + kRoundingOfShares;
    };
    // A queue's first application always starts.
    const bool is_further_master = request.is_driver && queue.masters.memory > 0_B;
    if (is_further_master && !within(queue.masters, limits.capacity * cluster_.master_share)) return false;
    return limits.maximum >= 1 || within(queue.used, limits.maximum);
  }

  /// Grants one container, or says why not.
  std::optional<Shortage> grant(ContainerRequest& request) {
    const Resources size = request.size;
    if (!within_queue(request)) return Shortage::queue;
    for (const auto& [refused, shortage] : refused_) {
      if (refused.millicores == size.millicores && refused.memory == size.memory) return shortage;
    }
    const std::optional<std::size_t> found = find_node(size);
    if (!found) {
      const auto has_the_cores = [&](const Machine& node) { return node.up && holds(node.free, {size.millicores}); };
      return refused_
          .emplace_back(size, std::ranges::any_of(nodes_, has_the_cores) ? Shortage::memory : Shortage::cores)
          .second;
    }
    Machine& node = nodes_[*found];
    node.free -= size;
    ++node.containers;
    node.dealt = std::exchange(node.round, round_) == round_ ? node.dealt + 1 : 1;
    used_ += size;
    queues_[request.queue].used += size;
    if (request.is_driver) queues_[request.queue].masters += size;
    --request.count;
    request.granted(*found, node.ready);
    return std::nullopt;
  }

  /// The best node with room for the container. If there is none, an autoscaler orders one.
  std::optional<std::size_t> find_node(Resources container) {
    std::optional<std::size_t> best;
    std::pair<sim::Time, double> best_rank;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      const Machine& node = nodes_[index];
      if (!holds(node.free, container) || !node.up) continue;
      const std::pair rank{std::max(node.ready, kernel_.now()), -score(node, container)};
      if (best && rank >= best_rank) continue;
      best = index;
      best_rank = rank;
    }
    if (best || !cluster_.autoscaler || outcome_.last_nodes == cluster_.nodes || !holds(whole_, container)) return best;
    const auto added = static_cast<std::size_t>(std::ranges::find(nodes_, false, &Machine::up) - nodes_.begin());
    if (added == nodes_.size()) nodes_.emplace_back();
    nodes_[added] = {whole_, sim::after(kernel_.now(), cluster_.autoscaler->start_seconds)};
    count_nodes(1);
    return added;
  }

  /// Higher is better.
  [[nodiscard]] double score(const Machine& node, Resources container) const {
    if (Resources left = node.free; cluster_.manager == Manager::kubernetes)
      return kubernetes_score(left -= container, whole_);
    // YARN serves nodes as their heartbeats come, so the one that has waited longest is next.
    const int dealt = node.round == round_ ? node.dealt : 0;
    if (cluster_.manager == Manager::yarn) return -static_cast<double>(node.round) - (dealt / (dealt + 1.0));
    return static_cast<double>(node.free.millicores - (dealt * whole_.millicores));
  }

  [[nodiscard]] bool holds(Resources room, Resources container) const {
    return container.memory <= room.memory && (!counts_cores_ || container.millicores <= room.millicores);
  }

  /// The part of the whole cluster that `used` is, by the resource of which it takes most.
  [[nodiscard]] double share_of(Resources used) const {
    const double cores = static_cast<double>(used.millicores) / static_cast<double>(whole_.millicores);
    return std::max(counts_cores_ ? cores : 0, used.memory.real() / whole_.memory.real()) / cluster_.nodes;
  }

  void count_nodes(int more) {
    outcome_.last_nodes += more;
    outcome_.peak_nodes = std::max(outcome_.peak_nodes, outcome_.last_nodes);
    outcome_.added_node_seconds -= more * sim::to_seconds(kernel_.now());
  }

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
