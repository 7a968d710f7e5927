#include "model/cluster/shared/cluster_manager.h"

#include <algorithm>

namespace spillway {

void ContainerRequest::set_shortage(std::optional<Shortage> cause, sim::Time now) {
  if (shortage) short_of.at(static_cast<std::size_t>(*shortage)) += sim::to_seconds(now - short_since);
  shortage = cause;
  short_since = now;
}

ClusterManager::ClusterManager(const SharedCluster& cluster, NodePool& nodes, sim::Kernel& kernel)
    : cluster_{&cluster}, nodes_{&nodes}, kernel_{&kernel}, queues_(cluster.queues.size()) {}

void ClusterManager::ask(ContainerRequest& request, int count) {
  std::vector<Waiting>& waiting = queues_[request.queue].waiting;
  int more = count - std::exchange(request.count, count);
  if (count == 0) request.set_shortage(std::nullopt, kernel_->now());
  if (more > 0) {
    // Standalone starts drivers first. It and YARN serve applications in their order of arrival.
    const auto rank = [&](const ContainerRequest& each) {
      return std::pair{cluster_->manager != Manager::yarn && !each.is_driver, each.arrival};
    };
    const auto is_later = [&](const Waiting& other) { return rank(*other.request) > rank(request); };
    const bool by_age = cluster_->manager == Manager::kubernetes;
    waiting.insert(by_age ? waiting.end() : std::ranges::find_if(waiting, is_later), {&request, more});
  }
  for (auto newest = waiting.rbegin(); more < 0; ++newest) {
    const int withdrawn = newest->request == &request ? std::min(newest->count, -more) : 0;
    newest->count -= withdrawn;
    more += withdrawn;
  }
  schedule_pass();
}

void ClusterManager::release(const ContainerRequest& request, std::size_t node) {
  queues_[request.queue].used -= request.size;
  if (request.is_driver) queues_[request.queue].masters -= request.size;
  nodes_->release(node, request.size);
  schedule_pass();
}

void ClusterManager::schedule_pass() {
  if (!std::exchange(pass_due_, true)) kernel_->schedule(kernel_->now(), *this);
}

ClusterManager::QueueState* ClusterManager::least_served() {
  QueueState* least = nullptr;
  double least_share = 0;
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    QueueState& queue = queues_[index];
    if (queue.next == queue.waiting.size()) continue;
    const double share = nodes_->share_of(queue.used) / cluster_->queues[index].capacity;
    if (least != nullptr && share >= least_share) continue;
    least = &queue;
    least_share = share;
  }
  return least;
}

bool ClusterManager::within_queue(const ContainerRequest& request) const {
  if (cluster_->manager != Manager::yarn) return true;
  const Queue& limits = cluster_->queues[request.queue];
  const QueueState& queue = queues_[request.queue];
  const auto within = [&](Resources taken, double share) {
    constexpr double kRoundingOfShares = 1e-12;
    return nodes_->share_of(taken += request.size) <= share + kRoundingOfShares;
  };
  // A queue's first application always starts.
  if (request.is_driver && queue.masters.memory > 0_B &&
      !within(queue.masters, limits.capacity * cluster_->master_share)) {
    return false;
  }
  return limits.maximum >= 1 || within(queue.used, limits.maximum);
}

std::optional<Shortage> ClusterManager::grant(Waiting& waiting) {
  ContainerRequest& request = *waiting.request;
  if (!within_queue(request)) return Shortage::queue;
  for (const auto& [size, shortage] : refused_) {
    if (size.millicores == request.size.millicores && size.memory == request.size.memory) return shortage;
  }
  const std::optional<std::size_t> node = nodes_->place(request.size, round_);
  if (!node) return refused_.emplace_back(request.size, nodes_->shortage(request.size)).second;
  queues_[request.queue].used += request.size;
  if (request.is_driver) queues_[request.queue].masters += request.size;
  --waiting.count;
  --request.count;
  request.granted(*node);
  return std::nullopt;
}

void ClusterManager::wake(std::uint64_t /*token*/) {
  pass_due_ = false;
  refused_.clear();
  while (QueueState* queue = least_served()) {
    Waiting& waiting = queue->waiting[queue->next];
    const std::optional<Shortage> shortage = waiting.count > 0 ? grant(waiting) : std::nullopt;
    if (!shortage && waiting.count > 0) continue;
    if (shortage || waiting.request->count == 0) waiting.request->set_shortage(shortage, kernel_->now());
    ++queue->next;
    ++round_;
  }
  for (QueueState& queue : queues_) {
    std::erase_if(queue.waiting, [](const Waiting& waiting) { return waiting.count == 0; });
    queue.next = 0;
  }
  nodes_->take_sample(!refused_.empty());
}

}  // namespace spillway
