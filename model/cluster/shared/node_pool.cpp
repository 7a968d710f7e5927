#include "model/cluster/shared/node_pool.h"

#include <algorithm>

namespace spillway {
namespace {

/// Stand for a node whose cores or memory set no limit.
constexpr double kAmpleCores = 1e9;
constexpr Bytes kAmpleMemory = kMaxBytes;

}  // namespace

double kubernetes_score(Resources free, Resources whole) {
  const double cores = static_cast<double>(free.millicores) / static_cast<double>(whole.millicores);
  const double memory = free.memory.real() / whole.memory.real();
  return std::floor((std::floor(100 * cores) + std::floor(100 * memory)) / 2) +
         std::floor(100 * (1 - (std::abs(cores - memory) / 2)));
}

NodePool::NodePool(const SharedCluster& cluster, bool counts_cores, sim::Kernel& kernel, NightOutcome& outcome,
                   bool samples)
    : cluster_{&cluster},
      counts_cores_{counts_cores},
      whole_{Resources::of(cluster.node.cores.value_or(kAmpleCores), cluster.node.memory.value_or(kAmpleMemory))},
      kernel_{&kernel},
      outcome_{&outcome},
      samples_{samples} {
  const int first = cluster.autoscaler ? std::min(cluster.autoscaler->min_nodes, cluster.nodes) : cluster.nodes;
  for (int node = 0; node < first; ++node) add_node(kernel.now());
}

double NodePool::score(const Machine& node, Resources container, std::uint64_t round) const {
  if (cluster_->manager == Manager::kubernetes) {
    Resources left = node.free;
    return kubernetes_score(left -= container, whole_);
  }
  // YARN serves nodes as their heartbeats come, so the one that has waited longest is next.
  const int dealt = node.round == round ? node.dealt : 0;
  if (cluster_->manager == Manager::yarn) return -static_cast<double>(node.round) - (dealt / (dealt + 1.0));
  return static_cast<double>(node.free.millicores - (dealt * whole_.millicores));
}

std::optional<std::size_t> NodePool::place(Resources container, std::uint64_t round) {
  std::optional<std::size_t> best;
  std::pair<sim::Time, double> best_rank;
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const Machine& node = nodes_[index];
    if (!holds(node.free, container) || !node.up) continue;
    const std::pair rank{std::max(node.ready, kernel_->now()), -score(node, container, round)};
    if (best && rank >= best_rank) continue;
    best = index;
    best_rank = rank;
  }
  if (!best && cluster_->autoscaler && outcome_->last_nodes < cluster_->nodes && holds(whole_, container)) {
    best = add_node(sim::after(kernel_->now(), cluster_->autoscaler->start_seconds));
  }
  if (!best) return std::nullopt;
  Machine& node = nodes_[*best];
  node.free -= container;
  ++node.containers;
  node.dealt = std::exchange(node.round, round) == round ? node.dealt + 1 : 1;
  used_ += container;
  return best;
}

void NodePool::release(std::size_t node, Resources container) {
  nodes_[node].free += container;
  used_ -= container;
  if (--nodes_[node].containers > 0 || !cluster_->autoscaler) return;
  nodes_[node].empty_since = kernel_->now();
  kernel_->schedule(sim::after(kernel_->now(), cluster_->autoscaler->idle_seconds), *this, node);
}

Shortage NodePool::shortage(Resources container) const {
  const auto has_the_cores = [&](const Machine& node) { return node.up && holds(node.free, {container.millicores}); };
  return std::ranges::any_of(nodes_, has_the_cores) ? Shortage::memory : Shortage::cores;
}

double NodePool::share_of(Resources used) const {
  const double cores =
      counts_cores_ ? static_cast<double>(used.millicores) / static_cast<double>(whole_.millicores) : 0;
  return std::max(cores, used.memory.real() / whole_.memory.real()) / cluster_->nodes;
}

std::size_t NodePool::add_node(sim::Time ready) {
  count_nodes(1);
  if (removed_.empty()) {
    removed_.push_back(nodes_.size());
    nodes_.emplace_back();
  }
  const std::size_t node = removed_.back();
  removed_.pop_back();
  nodes_[node] = {.free = whole_, .ready = ready};
  return node;
}

void NodePool::count_nodes(int more) {
  outcome_->last_nodes += more;
  outcome_->peak_nodes = std::max(outcome_->peak_nodes, outcome_->last_nodes);
  outcome_->added_node_seconds -= more * sim::to_seconds(kernel_->now());
}

void NodePool::wake(std::uint64_t node) {
  const Autoscaler rules = cluster_->autoscaler.value_or(Autoscaler{});
  Machine& machine = nodes_[node];
  if (!machine.up || machine.containers > 0 || outcome_->last_nodes <= rules.min_nodes ||
      sim::after(machine.empty_since, rules.idle_seconds) > kernel_->now()) {
    return;
  }
  machine.up = false;
  removed_.push_back(node);
  count_nodes(-1);
  take_sample(stranded_);
}

void NodePool::take_sample(bool stranded) {
  stranded_ = stranded;
  if (samples_) outcome_->samples.push_back({sim::to_seconds(kernel_->now()), outcome_->last_nodes, used_, stranded});
}

}  // namespace spillway
