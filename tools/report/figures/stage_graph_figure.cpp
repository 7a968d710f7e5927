#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/cluster/prediction.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"
#include "tools/report/figures/svg.h"

namespace spillway::report {
namespace {

/// A box of the stage graph: one stage, or stages that repeat one another.
struct OutlineNode {
  const StagePrediction* stage = nullptr;  ///< of several, the worst
  std::size_t count = 1;
  double seconds = 0;  ///< of them all
  bool critical = false;
  std::vector<std::size_t> parents;  ///< earlier nodes that it waits for, perhaps through stages that are left out
};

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

/// A graph small enough to read, with each node after its parents. A long job keeps only the groups of stages that
/// spill, fail or take most of the critical path.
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

constexpr std::size_t kNodesInRow = 4;
constexpr double kNodeWidth = 224;
constexpr double kNodeHeight = 42;
constexpr double kRowPitch = 66;

/// From top to bottom, each node in the first row below its parents that has room.
std::vector<Box> place_nodes(const std::vector<OutlineNode>& nodes) {
  std::vector<std::size_t> row_of;
  std::vector<std::vector<std::size_t>> rows;
  for (const OutlineNode& node : nodes) {
    std::size_t row = 0;
    for (const std::size_t parent : node.parents) row = std::max(row, row_of[parent] + 1);
    while (row < rows.size() && rows[row].size() == kNodesInRow) ++row;
    if (row == rows.size()) rows.emplace_back();
    rows[row].push_back(row_of.size());
    row_of.push_back(row);
  }
  constexpr double kPitch = kFigureWidth / kNodesInRow;
  std::vector<Box> boxes(nodes.size());
  double y = 2;
  for (const std::vector<std::size_t>& row : rows) {
    double x = ((kFigureWidth - (kPitch * static_cast<double>(row.size()))) / 2) + ((kPitch - kNodeWidth) / 2);
    for (const std::size_t node : row) {
      boxes[node] = {x, y, kNodeWidth, kNodeHeight};
      x += kPitch;
    }
    y += kRowPitch;
  }
  return boxes;
}

void draw_node(Svg& svg, const OutlineNode& node, bool reached, Box box) {
  const Tone tone = reached ? tone_of(node.stage->verdict) : Tone::reserved;
  std::string time = reached ? format_seconds(node.seconds) : "not reached";
  if (node.count > 1)
    time = fmt::format("{} like it, {} in all", format_count(static_cast<std::int64_t>(node.count)), time);
  const std::string label = stage_label(*node.stage);
  svg.rect(box, tone, Fill::blank);
  svg.rect(box, tone, Fill::framed, fmt::format("{}: {}", label, time));
  const double centre = box.x + (box.width / 2);
  svg.text({centre, box.y + 13}, shorten(label, characters_in(box.width)), Tone::plain, Anchor::middle);
  svg.text({centre, box.y + 30}, time, Tone::muted, Anchor::middle);
}

}  // namespace

Figure stage_graph_figure(const Prediction& prediction) {
  const std::vector<OutlineNode> nodes = stage_outline(prediction);
  const std::vector<Box> boxes = place_nodes(nodes);
  double height = 0;
  for (const Box& box : boxes) height = std::max(height, box.bottom() + 2);

  Svg svg{"stage-graph", "Which stage waits for which", height};
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    // Of a critical node's critical parents, the last to run is the one that it waited for.
    const auto& parents = nodes[index].parents;
    const auto waited_for =
        std::find_if(parents.rbegin(), parents.rend(), [&](std::size_t each) { return nodes[each].critical; });
    for (const std::size_t parent : parents) {
      const bool critical = nodes[index].critical && waited_for != parents.rend() && *waited_for == parent;
      // A link that passes rows leaves from a corner, and so is not hidden behind the boxes between.
      const bool passes_rows = boxes[index].y - boxes[parent].y > 1.5 * kRowPitch && boxes[index].x == boxes[parent].x;
      const double offset = passes_rows ? -6 : kNodeWidth / 2;
      const Point from{boxes[parent].x + offset, boxes[parent].bottom()};
      const Point to{boxes[index].x + offset, boxes[index].y};
      svg.polyline(passes_rows ? std::vector<Point>{{from.x + 12, from.y - 6}, from, to, {to.x + 12, to.y + 6}}
                               : std::vector{from, to},
                   critical ? Tone::execution : Tone::reserved, critical ? Stroke::thick : Stroke::thin);
    }
  }
  std::size_t drawn = 0;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    draw_node(svg, nodes[index], results::has_figures(prediction, *nodes[index].stage), boxes[index]);
    drawn += nodes[index].count;
  }
  Figure figure{svg.markup(), {}, "Each stage waits for those that it is linked to above it."};
  for (const Verdict verdict : {Verdict::fits, Verdict::spills, Verdict::at_risk, Verdict::fails}) {
    figure.legend.push_back({tone_of(verdict), verdict_cell(verdict).text});
  }
  figure.legend.push_back({Tone::execution, "critical path"});
  if (drawn > nodes.size()) figure.caption += " Stages that repeat share a box.";
  if (drawn < prediction.stages.size()) {
    figure.caption +=
        fmt::format(" Of {} stages, the {} that spill, fail or take most of the critical path are drawn.",
                    format_count(std::ssize(prediction.stages)), format_count(static_cast<std::int64_t>(drawn)));
  }
  return figure;
}

}  // namespace spillway::report
