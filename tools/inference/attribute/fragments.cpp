#include <set>
#include <unordered_map>

#include "tools/inference/attribute/stage_reader.h"

namespace spillway::inference {
namespace {

using sparkplan::Node;
using sparkplan::NodeIndex;
using MetricIds = decltype(LoggedStage::sql_metrics);

std::int64_t reported_metrics(const Node& node, const MetricIds& updated) {
  return std::ranges::count_if(node.metrics, [&](const auto& metric) { return updated.contains(metric.id); });
}

bool scans_rdd(const Fragment& fragment) {
  const Node* node = &fragment.plan->nodes[fragment.root];
  while (!node->inputs.empty() && !node->as<sparkplan::ShuffleReader>()) node = &fragment.plan->nodes[node->inputs[0]];
  return node->as<sparkplan::Scan>() && node->as<sparkplan::Scan>()->source == sparkplan::Scan::Of::rdd;
}

/// A stage that only fills a cache reports nothing of the scan above it, nor of what reads that.
NodeIndex narrowed_to_cache(const std::vector<Node>& nodes, NodeIndex root, const MetricIds& updated) {
  // Each node waits with the nearest cache scan above it.
  for (std::vector<std::pair<NodeIndex, NodeIndex>> waiting{{root, root}}; !waiting.empty();) {
    const auto [index, scan] = waiting.back();
    waiting.pop_back();
    const Node& node = nodes[index];
    if (reported_metrics(node, updated) > 0) return scan;
    for (const NodeIndex input : node.inputs) {
      if (node.as<sparkplan::ShuffleReader>() || nodes[input].as<sparkplan::BroadcastExchange>()) continue;
      waiting.emplace_back(input, node.as<sparkplan::CacheScan>() ? index : scan);
    }
  }
  return root;
}

struct FragmentFinder {
  /// A query's id, and a position among its plans.
  using Version = std::pair<std::int64_t, std::size_t>;
  struct Bound {
    const sparkplan::BoundPlan* plan = nullptr;
    std::vector<NodeIndex> roots;
    std::set<NodeIndex> taken;
  };

  Observations& observed;
  std::unordered_map<eventlog::AccumulatorId, std::set<Version>> versions_with;  ///< each metric that tasks updated
  std::map<Version, Bound> bound;

  // A cached or nested query's stages may run under another execution than the one whose plan shows them.
  Bound* plan_of(const LoggedStage& stage, const MetricIds& updated) {
    std::map<Version, int> votes;
    const auto* own = find_in(observed.run->executions, stage.log->execution.value_or(-1));
    if (own != nullptr && !own->plans.empty()) votes[{*stage.log->execution, own->plans.size() - 1}];
    for (const eventlog::AccumulatorId metric : updated) {
      for (const Version& version : versions_with.at(metric)) ++votes[version];
    }
    if (votes.empty()) return nullptr;
    const auto rank = [&](const auto& vote) {
      return std::tuple{vote.second, vote.first.first == stage.log->execution, vote.first};
    };
    const auto [query, place] = std::ranges::max_element(votes, {}, rank)->first;
    Bound& entry = bound[{query, place}];
    if (entry.plan != nullptr) return &entry;
    const std::vector<eventlog::Plan>& plans = observed.run->executions.at(query).plans;
    std::vector<std::string_view> descriptions{plans.back().description};
    if (place + 1 < plans.size()) descriptions.emplace_back(plans.front().description);
    observed.plans.push_back(std::make_shared<sparkplan::BoundPlan>(
        sparkplan::bind_plan(plans[place], descriptions, [&](auto id) { return versions_with.contains(id); })));
    entry = {observed.plans.back().get(), sparkplan::fragment_roots(*observed.plans.back())};
    return &entry;
  }

  std::optional<Fragment> best_fragment(const LoggedStage& stage, const MetricIds& updated) {
    Bound* entry = plan_of(stage, updated);
    if (entry == nullptr || entry->plan->nodes.empty()) return std::nullopt;
    const std::vector<Node>& nodes = entry->plan->nodes;
    std::set<std::string_view> scopes;
    for (const ObservedRdd& rdd : stage.log->rdds) {
      if (updated.empty() && !rdd.scope.empty() && rdd.scope != "Exchange") scopes.insert(rdd.scope);
    }
    std::map<NodeIndex, std::int64_t> votes;
    for (NodeIndex index = 0; index < nodes.size(); ++index) {
      const Node& node = nodes[index];
      const auto count =
          reported_metrics(node, updated) + scopes.contains(node.name) + scopes.contains(node.codegen_stage);
      if (count > 0) votes[entry->roots[index]] += count;
    }
    // A stage that only feeds a shuffle to a sink has no node in its scopes, and no metric if all its tasks failed.
    const bool failed_write = stage.successes == 0 && !stage.log->writes_shuffle && nodes.back().as<sparkplan::Write>();
    if (votes.empty() && failed_write) votes[nodes.size() - 1] = 1;
    if (votes.empty()) return std::nullopt;
    // The readers of one exchange report the same metrics, so they may tie.
    const auto rank = [&](const std::pair<const NodeIndex, std::int64_t>& vote) {
      const bool shuffles = nodes[vote.first].as<sparkplan::Exchange>() != nullptr;
      return std::tuple{vote.second, shuffles == stage.log->writes_shuffle, !entry->taken.contains(vote.first), vote};
    };
    const NodeIndex root = std::ranges::max_element(votes, {}, rank)->first;
    entry->taken.insert(root);
    const bool fills_cache = stage.last_rdd != nullptr && is_persisted(*stage.last_rdd);
    return Fragment{entry->plan, fills_cache ? narrowed_to_cache(nodes, root, updated) : root};
  }

  std::optional<Fragment> find(const LoggedStage& stage) {
    std::optional<Fragment> first = best_fragment(stage, stage.sql_metrics);
    if (!first) return first;
    MetricIds others = stage.sql_metrics;
    std::erase_if(others, [&](eventlog::AccumulatorId metric) { return versions_with.at(metric).empty(); });
    for (const Node& node : first->plan->nodes) {
      for (const eventlog::PlanMetric& metric : node.metrics) others.erase(metric.id);
    }
    std::optional<Fragment> second = others.empty() ? std::nullopt : best_fragment(stage, others);
    if (!second || scans_rdd(*first) == scans_rdd(*second)) return first;
    if (scans_rdd(*second)) std::swap(first, second);
    first->feeder = std::make_shared<const Fragment>(*second);
    return first;
  }
};

}  // namespace

std::vector<std::optional<Fragment>> find_fragments(Observations& observed) {
  FragmentFinder finder{observed};
  for (const LoggedStage& stage : observed.stages) {
    for (const eventlog::AccumulatorId metric : stage.sql_metrics) finder.versions_with[metric];
  }
  for (const auto& [id, execution] : observed.run->executions) {
    for (std::size_t place = 0; place < execution.plans.size(); ++place) {
      for (const eventlog::PlanNode& node : execution.plans[place].nodes) {
        for (const eventlog::PlanMetric& metric : node.metrics) {
          if (finder.versions_with.contains(metric.id)) finder.versions_with[metric.id].emplace(id, place);
        }
      }
    }
  }
  std::vector<std::optional<Fragment>> fragments(observed.stages.size());
  std::ranges::transform(observed.stages, fragments.begin(), std::bind_front(&FragmentFinder::find, &finder));
  return fragments;
}

}  // namespace spillway::inference
