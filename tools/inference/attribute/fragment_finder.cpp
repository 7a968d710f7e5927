#include "tools/inference/attribute/fragment_finder.h"

#include <array>
#include <ranges>

#include "tools/sparkplan/fragments.h"

namespace spillway::inference {
namespace {

using sparkplan::Node;
using sparkplan::NodeIndex;

int reported_metrics(const Node& node, const LoggedStage& stage) {
  return static_cast<int>(std::ranges::count_if(
      node.metrics, [&](const eventlog::PlanMetric& metric) { return stage.sql_totals.contains(metric.id); }));
}

bool scans_rdd(const Fragment& fragment) {
  const Node* node = &fragment.plan->nodes[fragment.root];
  for (; !node->inputs.empty() && node->as<sparkplan::ShuffleReader>() == nullptr;
       node = &fragment.plan->nodes[node->inputs.front()]) {
  }
  return node->as<sparkplan::Scan>() != nullptr && node->as<sparkplan::Scan>()->source == sparkplan::Scan::Of::rdd;
}

/// A stage that only fills a cache reports nothing of the scan above it, nor of what reads that.
NodeIndex narrowed_to_cache(const sparkplan::BoundPlan& plan, NodeIndex root, const LoggedStage& stage) {
  if (stage.last_rdd == nullptr || !is_persisted(*stage.last_rdd)) return root;
  // Each node waits with the nearest cache scan above it.
  for (std::vector<std::pair<NodeIndex, NodeIndex>> waiting{{root, root}}; !waiting.empty();) {
    const auto [index, scan] = waiting.back();
    waiting.pop_back();
    const Node& node = plan.nodes[index];
    if (reported_metrics(node, stage) > 0) return scan;
    if (node.as<sparkplan::ShuffleReader>() != nullptr) continue;
    for (const NodeIndex input : node.inputs) {
      if (plan.nodes[input].as<sparkplan::BroadcastExchange>() != nullptr) continue;
      waiting.emplace_back(input, node.as<sparkplan::CacheScan>() != nullptr ? index : scan);
    }
  }
  return root;
}

}  // namespace

FragmentFinder::FragmentFinder(const eventlog::ObservedRun& run, const std::vector<LoggedStage>& stages) : run_{&run} {
  for (const LoggedStage& stage : stages) {
    for (const auto& [metric, total] : stage.sql_totals) versions_with_[metric];
  }
  for (const auto& [id, execution] : run.executions) {
    for (std::size_t place = 0; place < execution.plans.size(); ++place) {
      for (const eventlog::PlanNode& node : execution.plans[place].nodes) {
        for (const eventlog::PlanMetric& metric : node.metrics) {
          const auto updated = versions_with_.find(metric.id);
          if (updated == versions_with_.end()) continue;
          std::vector<Version>& versions = updated->second;
          if (versions.empty() || versions.back() != Version{id, place}) versions.emplace_back(id, place);
        }
      }
    }
  }
}

// A cached or nested query's stages may run under another execution than the one whose plan shows them.
std::optional<FragmentFinder::Version> FragmentFinder::version_of(const LoggedStage& stage) const {
  std::map<Version, int> votes;
  const auto own = run_->executions.find(stage.stage->execution.value_or(-1));
  if (own != run_->executions.end() && !own->second.plans.empty()) votes[{own->first, own->second.plans.size() - 1}];
  for (const auto& [metric, total] : stage.sql_totals) {
    for (const Version& version : versions_with_.at(metric)) ++votes[version];
  }
  if (votes.empty()) return std::nullopt;
  return std::ranges::max_element(votes, {},
                                  [&](const auto& entry) {
                                    return std::tuple{entry.second, entry.first.first == stage.stage->execution,
                                                      entry.first};
                                  })
      ->first;
}

FragmentFinder::Bound& FragmentFinder::bound(Version version) {
  Bound& entry = bound_[version];
  if (entry.plan) return entry;
  const std::vector<eventlog::Plan>& plans = run_->executions.at(version.first).plans;
  std::vector<std::string_view> descriptions{plans.back().description};
  if (version.second + 1 < plans.size()) descriptions.emplace_back(plans.front().description);
  entry.plan = std::make_shared<sparkplan::BoundPlan>(sparkplan::bind_plan(
      plans[version.second], descriptions, [&](eventlog::AccumulatorId id) { return versions_with_.contains(id); }));
  entry.roots = sparkplan::fragment_roots(*entry.plan);
  return entry;
}

std::optional<Fragment> FragmentFinder::find(const LoggedStage& stage) {
  std::optional<Fragment> first = best_fragment(stage);
  if (!first) return first;
  std::set<eventlog::AccumulatorId> others;
  for (const auto& [metric, total] : stage.sql_totals) {
    if (!versions_with_.at(metric).empty()) others.insert(metric);
  }
  for (const Node& node : first->plan->nodes) {
    for (const eventlog::PlanMetric& metric : node.metrics) others.erase(metric.id);
  }
  if (others.empty()) return first;
  LoggedStage rest = stage;
  std::erase_if(rest.sql_totals, [&](const auto& entry) { return !others.contains(entry.first); });
  std::optional<Fragment> second = best_fragment(rest);
  if (!second || scans_rdd(*first) == scans_rdd(*second)) return first;
  if (scans_rdd(*second)) std::swap(first, second);
  first->feeder = std::make_shared<const Fragment>(*second);
  return first;
}

std::optional<Fragment> FragmentFinder::best_fragment(const LoggedStage& stage) {
  const std::optional<Version> version = version_of(stage);
  if (!version) return std::nullopt;
  Bound& entry = bound(*version);
  const std::vector<Node>& nodes = entry.plan->nodes;
  std::set<std::string_view> scopes;
  for (const eventlog::ObservedRdd& rdd : stage.stage->rdds) {
    if (stage.sql_totals.empty() && !rdd.scope.empty() && rdd.scope != "Exchange") scopes.insert(rdd.scope);
  }
  std::map<NodeIndex, int> votes;
  for (NodeIndex index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    const int count = reported_metrics(node, stage) + (scopes.contains(node.name) ? 1 : 0) +
                      (scopes.contains(node.codegen_stage) ? 1 : 0);
    if (count > 0) votes[entry.roots[index]] += count;
  }
  // A stage that only feeds a shuffle to a sink has no node in its scopes, and no metric if all its tasks failed.
  const bool failed_write = stage.successes == 0 && !stage.stage->writes_shuffle && !nodes.empty() &&
                            nodes.back().as<sparkplan::Write>() != nullptr;
  if (votes.empty() && failed_write) votes[nodes.size() - 1] = 1;
  if (votes.empty()) return std::nullopt;
  // The readers of one exchange report the same metrics, so they may tie.
  const NodeIndex root = std::ranges::max_element(votes, {}, [&](const auto& each) {
                           const bool shuffles = nodes[each.first].template as<sparkplan::Exchange>() != nullptr;
                           return std::tuple{each.second, shuffles == stage.stage->writes_shuffle,
                                             !entry.taken.contains(each.first), each.first};
                         })->first;
  entry.taken.insert(root);
  return Fragment{entry.plan.get(), narrowed_to_cache(*entry.plan, root, stage)};
}

std::vector<std::shared_ptr<const sparkplan::BoundPlan>> FragmentFinder::plans() const {
  std::vector<std::shared_ptr<const sparkplan::BoundPlan>> all;
  all.reserve(bound_.size());
  for (const auto& [version, entry] : bound_) all.push_back(entry.plan);
  return all;
}

}  // namespace spillway::inference
