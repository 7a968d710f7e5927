#include "tools/report/figures/stage_outline.h"

#include <algorithm>
#include <bitset>
#include <optional>

#include "tools/report/document/phrases.h"

namespace spillway::report {
namespace {

constexpr std::size_t kMostNodes = 20;
using NodeSet = std::bitset<kMostNodes>;

/// Each stage after its parents.
std::vector<StageIndex> in_running_order(const std::vector<StagePrediction>& stages) {
  std::vector<std::vector<StageIndex>> children(stages.size());
  std::vector<std::size_t> waiting(stages.size());
  std::vector<StageIndex> order;
  for (StageIndex stage = 0; stage < stages.size(); ++stage) {
    for (const StageIndex parent : stages[stage].parents) children.at(parent).push_back(stage);
    waiting[stage] = stages[stage].parents.size();
    if (waiting[stage] == 0) order.push_back(stage);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const StageIndex child : children[order[next]]) {
      if (--waiting[child] == 0) order.push_back(child);
    }
  }
  return order;
}

std::vector<StageGroup> groups_to_draw(const Prediction& prediction, const std::vector<bool>& critical) {
  std::vector<StageGroup> groups;
  if (prediction.stages.size() <= kMostNodes) {
    for (StageIndex index = 0; index < prediction.stages.size(); ++index) {
      groups.push_back(
          {.worst = &prediction.stages[index], .members = {index}, .seconds = prediction.stages[index].seconds});
    }
    return groups;
  }
  groups = worst_stage_groups(prediction);
  constexpr double kNotableShare = 0.02;
  std::erase_if(groups, [&](const StageGroup& group) {
    const bool decides_time = group.seconds >= kNotableShare * prediction.seconds.median &&
                              std::ranges::any_of(group.members, [&](StageIndex stage) { return critical[stage]; });
    return group.worst->verdict == Verdict::fits && !decides_time;
  });
  groups.resize(std::min(groups.size(), kMostNodes));
  return groups;
}

}  // namespace

std::vector<OutlineNode> stage_outline(const Prediction& prediction) {
  const std::size_t count = prediction.stages.size();
  std::vector<bool> critical(count);
  for (const StageIndex stage : prediction.critical_path) critical.at(stage) = true;
  const std::vector<StageGroup> groups = groups_to_draw(prediction, critical);
  std::vector<std::optional<std::size_t>> group_of(count);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const StageIndex stage : groups[group].members) group_of[stage] = group;
  }

  // A group stands where its first stage does, so a loop's way back is no link.
  std::vector<OutlineNode> nodes;
  std::vector<std::optional<std::size_t>> node_of(groups.size());
  std::vector<NodeSet> nearest(count);  // the drawn nodes that a stage is, or else waits for
  for (const StageIndex stage : in_running_order(prediction.stages)) {
    for (const StageIndex parent : prediction.stages[stage].parents) nearest[stage] |= nearest[parent];
    const std::optional<std::size_t> index = group_of[stage];
    if (!index) continue;
    const std::size_t position = node_of[*index].value_or(nodes.size());
    node_of[*index] = position;
    if (position == nodes.size()) {
      const StageGroup& group = groups[*index];
      OutlineNode& node = nodes.emplace_back(OutlineNode{group.worst, group.members.size(), group.seconds});
      for (std::size_t parent = 0; parent < position; ++parent) {
        if (nearest[stage][parent]) node.parents.push_back(parent);
      }
    }
    nodes[position].critical = nodes[position].critical || critical[stage];
    nearest[stage] = NodeSet{}.set(position);
  }
  return nodes;
}

}  // namespace spillway::report
