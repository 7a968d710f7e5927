#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "tools/report/document/phrases.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"
#include "tools/report/figures/svg.h"
#include "tools/results/recommendation.h"

namespace spillway::report {
namespace {

constexpr double kHeatCellHeight = 46;
constexpr double kHeatCellGap = 3;
constexpr double kHeatLabelWidth = 150;
constexpr double kHeatHeaderHeight = 44;
constexpr double kNarrowestCellWithText = 64;
constexpr int kShadesOfSpill = 4;

void draw_heat_cell(Svg& svg, Box box, const results::ShapeResult& shape, Bytes most_spill) {
  const Prediction& prediction = shape.prediction;
  const Cell verdict = verdict_cell(prediction.verdict);
  const bool spills = prediction.verdict == Verdict::spills;
  // Tints laid over each other deepen.
  const double share = spills ? prediction.spill.disk.median.real() / std::max(most_spill, 1_B).real() : 0;
  for (int shade = 1; shade < kShadesOfSpill && shade < share * kShadesOfSpill; ++shade) {
    svg.rect(box, verdict.tone, Fill::tint);
  }
  svg.rect(box, verdict.tone, Fill::framed,
           fmt::format("{}: {}; disk spill {}, time {}, cost {}", shape.name, verdict.text, finished_spill(prediction),
                       finished_time(prediction), finished_cost(prediction)));
  if (box.width < kNarrowestCellWithText) return;
  const double middle = box.x + (box.width / 2);
  const std::string below = results::finishes(prediction) ? finished_cost(prediction)
                            : prediction.failure          ? std::string{name_of(prediction.failure->kind)}
                                                          : "";
  svg.text({middle, box.y + 13}, spills ? finished_spill(prediction) : verdict.text, Tone::strong, Anchor::middle);
  svg.text({middle, box.y + 30}, shorten(below, characters_in(box.width) + 2), Tone::plain, Anchor::middle);
}

constexpr int kPointLabelColumns = 30;
constexpr double kPointLabelHeight = 14;

/// Writes each label beside its point, where it covers no earlier label; one that finds no place stays a tooltip.
class PointLabels {
 public:
  void add(Svg& svg, Point at, const std::string& label) {
    const std::string text = shorten(label, kPointLabelColumns);
    const double width = kFigureWidth * display_width(text) / characters_in(kFigureWidth);
    const bool leftward = at.x + 10 + width > kFigureWidth;
    for (const double rise : {-12.0, 14.0, -26.0}) {
      const Box box{leftward ? at.x - 8 - width : at.x + 8, at.y + rise, width, kPointLabelHeight};
      const auto overlaps = [&](const Box& other) {
        return box.x < other.right() && other.x < box.right() && box.y < other.bottom() && other.y < box.bottom();
      };
      if (std::ranges::any_of(taken_, overlaps)) continue;
      taken_.push_back(box);
      svg.text({leftward ? box.right() : box.x, box.y}, text, Tone::plain, leftward ? Anchor::end : Anchor::start);
      return;
    }
  }

 private:
  std::vector<Box> taken_;
};

}  // namespace

Figure heat_map_figure(const results::Comparison& comparison) {
  const auto& grid = comparison.grid;
  const auto across = std::ranges::max_element(grid, {}, [](const auto& axis) { return axis.values.size(); });
  const std::size_t columns = across->values.size();
  std::size_t stride = 1;  // between neighbours in a row
  for (auto axis = across + 1; axis != grid.end(); ++axis) stride *= axis->values.size();
  const std::size_t rows = comparison.shapes.size() / columns;

  std::vector<std::string> down;
  for (const auto& axis : grid) {
    if (&axis != &*across) down.push_back(axis.key);
  }
  Bytes most_spill;
  for (const auto& shape : comparison.shapes) {
    const Prediction& prediction = shape.result.prediction;
    if (prediction.verdict == Verdict::spills) most_spill = std::max(most_spill, prediction.spill.disk.median);
  }

  const double left = down.empty() ? 0 : kHeatLabelWidth;
  const double width = (kFigureWidth - left) / static_cast<double>(columns);
  const auto x_of = [&](std::size_t column) { return left + (width * static_cast<double>(column)); };
  const auto y_of = [&](std::size_t row) { return kHeatHeaderHeight + (kHeatCellHeight * static_cast<double>(row)); };
  Svg svg{"heat-map", "The verdict, disk spill and cost of each point of the grid", y_of(rows)};
  svg.text({(left + kFigureWidth) / 2, 8}, across->key, Tone::muted, Anchor::middle);
  for (std::size_t column = 0; column < columns && characters_in(width) > 3; ++column) {
    svg.text({x_of(column) + (width / 2), 30}, shorten(across->values[column], characters_in(width)), Tone::strong,
             Anchor::middle);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t first = (row / stride * stride * columns) + (row % stride);
    std::vector<std::string> values = comparison.shapes[first].point;
    values.erase(values.begin() + (across - grid.begin()));
    svg.text({left - 12, y_of(row) + 21}, shorten(fmt::format("{}", fmt::join(values, ", ")), characters_in(left - 12)),
             Tone::strong, Anchor::end);
    for (std::size_t column = 0; column < columns; ++column) {
      draw_heat_cell(svg, {x_of(column), y_of(row), width - kHeatCellGap, kHeatCellHeight - kHeatCellGap},
                     comparison.shapes[first + (column * stride)].result, most_spill);
    }
  }
  std::vector<LegendEntry> legend;
  for (const Verdict verdict : {Verdict::fits, Verdict::spills, Verdict::at_risk, Verdict::fails}) {
    legend.push_back({tone_of(verdict), verdict_cell(verdict).text});
  }
  return {svg.markup(), legend,
          fmt::format("{}Each cell gives the disk spill, darker for more, and under it the cost.",
                      down.empty() ? "" : fmt::format("Rows: {}. ", fmt::join(down, ", ")))};
}

Figure shape_times_figure(const results::Comparison& comparison) {
  constexpr double kRowHeight = 30;
  constexpr double kNameWidth = 170;
  constexpr double kNoteWidth = 260;
  double longest = 0;
  for (const auto& shape : comparison.shapes) {
    if (results::finishes(shape.result.prediction)) longest = std::max(longest, shape.result.prediction.seconds.high);
  }
  const Box plot{kNameWidth, 4, kFigureWidth - kNameWidth - kNoteWidth,
                 kRowHeight * static_cast<double>(comparison.shapes.size())};
  const Axis time = Axis::linear(Unit::seconds, 0, longest, plot.x, plot.right());
  Svg svg{"shape-times", "The time of each shape", plot.bottom() + 24};
  time.draw_below(svg, plot);

  double y = plot.y + (kRowHeight / 2);
  for (const auto& shape : comparison.shapes) {
    const Prediction& prediction = shape.result.prediction;
    const Cell verdict = verdict_cell(prediction.verdict);
    std::string note = prediction.verdict == Verdict::spills ? "spills " + finished_spill(prediction) : verdict.text;
    double end = plot.x;
    if (results::finishes(prediction)) {
      end = time(prediction.seconds.high);
      note += ", costs " + finished_cost(prediction);
      svg.rect({plot.x, y - 9, time(prediction.seconds.median) - plot.x, 18}, verdict.tone, Fill::framed,
               finished_time(prediction));
      svg.line({time(prediction.seconds.low), y}, {end, y}, verdict.tone, Stroke::thick);
    } else if (prediction.failure) {
      note += fmt::format(": {}", name_of(prediction.failure->kind));
    }
    svg.text({0, y}, shorten(shape.result.name, characters_in(kNameWidth)), Tone::strong);
    svg.text({end + 10, y}, note, verdict.tone);
    y += kRowHeight;
  }
  return {svg.markup(), {}, "A bar is the median time, and its line spans 5% to 95% of the trials."};
}

Figure cost_time_figure(std::span<const PlottedShape> shapes) {
  constexpr double kRoom = 1.12;
  double longest = 0;
  double dearest = 0;
  bool priced = false;
  for (const auto& shape : shapes) {
    longest = std::max(longest, shape.prediction->seconds.high);
    dearest = std::max(dearest, results::cost_figure(shape.prediction->cost));
    priced = priced || shape.prediction->cost.amount.has_value();
  }
  const Box plot{64, 30, kFigureWidth - 94, 280};
  const Axis time = Axis::linear(Unit::seconds, 0, longest * kRoom, plot.x, plot.right());
  const Axis cost = Axis::linear(Unit::number, 0, dearest * kRoom, plot.bottom(), plot.y);
  const auto place = [&](const PlottedShape& shape) {
    return Point{time(shape.prediction->seconds.median), cost(results::cost_figure(shape.prediction->cost))};
  };
  Svg svg{"cost-time", "The cost of each shape against its time", plot.bottom() + 42};
  time.draw_below(svg, plot, "Time");
  cost.draw_left(svg, plot, priced ? "Cost" : "Cost in unit-hours");

  std::vector<Point> frontier;
  for (const auto& shape : shapes) {
    if (shape.on_frontier) frontier.push_back(place(shape));
  }
  if (frontier.size() > 1) svg.polyline(frontier, Tone::execution);
  PointLabels labels;
  std::vector<LegendEntry> legend;
  for (const auto& shape : shapes) {
    const Prediction& prediction = *shape.prediction;
    const Cell verdict = verdict_cell(prediction.verdict);
    const Point at = place(shape);
    svg.line({time(prediction.seconds.low), at.y}, {time(prediction.seconds.high), at.y}, verdict.tone);
    svg.circle(at, 5, verdict.tone, Fill::solid,
               fmt::format("{}: {}, {}", shape.label, finished_time(prediction), finished_cost(prediction)));
    labels.add(svg, at, shape.label);
    if (std::ranges::count(legend, verdict.tone, &LegendEntry::tone) == 0)
      legend.push_back({verdict.tone, verdict.text});
  }
  if (frontier.size() > 1) legend.push_back({Tone::execution, "frontier"});
  return {svg.markup(), legend, "Lower is cheaper, and left is faster. A whisker spans 5% to 95% of the trials."};
}

Figure growth_figure(const results::Headroom& headroom) {
  constexpr double kRoom = 1.15;
  const auto& steps = headroom.steps;
  Bytes most = 1_MiB;
  for (const auto& [scale, prediction] : steps) {
    if (results::finishes(prediction)) most = std::max(most, prediction.spill.disk.median);
  }
  const Box plot{74, 64, kFigureWidth - 104, 220};
  const Axis across =
      Axis::logarithmic(Unit::number, steps.front().scale / kRoom, steps.back().scale * kRoom, plot.x, plot.right());
  const Axis up = Axis::linear(Unit::bytes, 0, most.real() * kRoom, plot.bottom(), plot.y);
  Svg svg{"growth", "Disk spill against the scale of the data", plot.bottom() + 42};
  across.draw_below(svg, plot, "Times the data");
  up.draw_left(svg, plot, "Disk spill");

  double label_y = 8;
  const auto mark = [&](const std::optional<results::ScaledPrediction>& from, Verdict verdict) {
    if (!from) return;
    const double x = across(from->scale);
    const bool leftward = x > kFigureWidth / 2;
    svg.line({x, label_y - 6}, {x, plot.bottom()}, tone_of(verdict), Stroke::dashed);
    svg.text({x + (leftward ? -6 : 6), label_y}, fmt::format("{} from {:g}", verdict_cell(verdict).text, from->scale),
             tone_of(verdict), leftward ? Anchor::end : Anchor::start);
    label_y += 15;
  };
  mark(headroom.spills, Verdict::spills);
  if (headroom.at_risk && headroom.at_risk->prediction.verdict != Verdict::fails)
    mark(headroom.at_risk, Verdict::at_risk);
  mark(headroom.fails, Verdict::fails);

  const auto place = [&](double scale, const Prediction& prediction) {
    return Point{across(scale), up(results::finishes(prediction) ? prediction.spill.disk.median.real() : 0)};
  };
  std::vector<Point> line;
  for (const auto& [scale, prediction] : steps) {
    if (results::finishes(prediction)) line.push_back(place(scale, prediction));
  }
  if (line.size() > 1) svg.polyline(line, Tone::muted);
  for (const auto& [scale, prediction] : steps) {
    svg.circle(place(scale, prediction), scale == headroom.today.scale ? 7 : 4, tone_of(prediction.verdict),
               Fill::solid,
               fmt::format("{:g} times: {}, disk spill {}", scale, verdict_cell(prediction.verdict).text,
                           finished_spill(prediction)));
  }
  return {svg.markup(), {}, "Each dot is one scale, in the colour of its verdict. The large one is today's data."};
}

}  // namespace spillway::report
