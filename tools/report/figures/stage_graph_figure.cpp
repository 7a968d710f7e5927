#include <fmt/format.h>

#include <algorithm>

#include "tools/report/document/phrases.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"
#include "tools/report/figures/stage_outline.h"
#include "tools/report/figures/svg.h"

namespace spillway::report {
namespace {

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
