#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "tools/report/document/phrases.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"
#include "tools/report/figures/svg.h"

namespace spillway::report {
namespace {

constexpr double kRegionsHeight = 52;
constexpr double kPeakRowHeight = 30;

struct Region {
  std::string name;
  Bytes size;
  Tone tone;
};

/// The heap comes first, so that the peaks below line up with it.
std::vector<Region> regions_of(const Layout& layout) {
  std::vector<Region> regions{{"Reserved", layout.heap - layout.unified - layout.user, Tone::reserved},
                              {"User memory", layout.user, Tone::user},
                              {"Pool: storage", layout.storage_region, Tone::storage},
                              {"Pool: execution", layout.unified - layout.storage_region, Tone::execution},
                              {"Off-heap pool", layout.off_heap, Tone::execution},
                              {"PySpark", layout.pyspark, Tone::notice},
                              {"Overhead", layout.overhead, Tone::native},
                              {"Rounding", layout.granted - layout.container, Tone::muted}};
  std::erase_if(regions, [](const Region& region) { return region.size <= 0_B; });
  return regions;
}

void draw_regions(Svg& svg, const std::vector<Region>& regions, const Axis& axis, double top) {
  Bytes start;
  for (const auto& [name, size, tone] : regions) {
    const double left = axis(start.real());
    start += size;
    const Box box{left + 1, top, axis(start.real()) - left - 2, kRegionsHeight};
    svg.rect(box, tone, Fill::framed, name + " " + format_size(size));
    if (characters_in(box.width) < std::max(display_width(name), 8)) continue;
    svg.text({box.x + (box.width / 2), top + 17}, name, Tone::strong, Anchor::middle);
    svg.text({box.x + (box.width / 2), top + 35}, format_size(size), Tone::muted, Anchor::middle);
  }
}

void draw_peak(Svg& svg, std::string_view label, const Peak& peak, const Axis& axis, double top) {
  const double middle = top + (kPeakRowHeight / 2);
  const double left = axis(0);
  svg.text({0, middle}, label);
  if (peak.limit) svg.rect({left, middle - 7, axis(peak.limit->real()) - left, 14}, Tone::reserved, Fill::tint);
  std::string tip = format_size(peak.bytes);
  for (const auto& holder : peak.holders) tip += fmt::format("; {} {}", holder.name, format_size(holder.bytes));
  const Tone tone = peak.margin().value_or(1) < 0 ? Tone::bad : Tone::execution;
  svg.rect({left, middle - 7, axis(peak.bytes->real()) - left, 14}, tone, Fill::solid, tip);
  if (peak.limit) {
    const double x = axis(peak.limit->real());
    svg.line({x, middle - 11}, {x, middle + 11}, Tone::plain, Stroke::thick);
  }
  svg.text({kFigureWidth, middle}, format_size(peak.bytes), Tone::plain, Anchor::end);
}

constexpr double kSliceWidth = 2;
constexpr double kLaneHeight = 18;

struct Lane {
  Timeline::MarkKind kind;
  std::string_view title;
  std::string_view noun;
  Tone tone;
};

constexpr std::array<Lane, 4> kLanes{{{Timeline::MarkKind::spill, "Spills", "spill", Tone::notice},
                                      {Timeline::MarkKind::eviction, "Evictions", "eviction", Tone::storage},
                                      {Timeline::MarkKind::wait, "Waits", "wait", Tone::user},
                                      {Timeline::MarkKind::failure, "Failures", "failure", Tone::bad}}};

double last_moment(const Timeline& timeline) {
  double last = timeline.pool.empty() ? 0 : timeline.pool.back().seconds;
  for (const auto& task : timeline.tasks) last = std::max(last, task.end_seconds);
  return last;
}

/// For each slice of the plot, the sample with the most memory in use, so that no peak is lost.
std::vector<Timeline::PoolSample> fullest_by_slice(const Timeline& timeline, const Axis& time, Box plot) {
  std::vector<Timeline::PoolSample> slices(static_cast<std::size_t>(plot.width / kSliceWidth));
  Timeline::PoolSample current;
  auto next = timeline.pool.begin();
  double right = plot.x;
  for (auto& slice : slices) {
    right += kSliceWidth;
    slice = current;
    for (; next != timeline.pool.end() && time(next->seconds) <= right; ++next) {
      current = *next;
      if (current.execution + current.storage > slice.execution + slice.storage) slice = current;
    }
  }
  return slices;
}

/// The outline of steps of these heights, from left to right, without the points that change nothing.
std::vector<Point> steps(const std::vector<double>& levels, Box plot) {
  std::vector<Point> points;
  double x = plot.x;
  for (const double y : levels) {
    if (!points.empty() && points.back().y != y) points.push_back({x, points.back().y});
    if (points.empty() || points.back().y != y) points.push_back({x, y});
    x += kSliceWidth;
  }
  points.push_back({x, points.back().y});
  return points;
}

void draw_use(Svg& svg, const std::vector<Timeline::PoolSample>& slices, const Axis& size, Box plot) {
  std::vector<double> storage_levels;
  std::vector<double> total_levels;
  for (const auto& slice : slices) {
    storage_levels.push_back(size(slice.storage.real()));
    total_levels.push_back(size((slice.storage + slice.execution).real()));
  }
  auto storage = steps(storage_levels, plot);
  auto execution = steps(total_levels, plot);
  execution.insert(execution.end(), storage.rbegin(), storage.rend());
  storage.insert(storage.end(), {{plot.right(), plot.bottom()}, {plot.x, plot.bottom()}});
  svg.polygon(execution, Tone::execution);
  svg.polygon(storage, Tone::storage);
}

void draw_lane(Svg& svg, const Lane& lane, const Timeline& timeline, const Axis& time, Box box) {
  struct Sum {
    std::int64_t count = 0;
    Bytes bytes;
    double width = kSliceWidth;
  };
  std::map<int, Sum> slices;
  std::int64_t count = 0;
  for (const auto& mark : timeline.marks) {
    if (mark.kind != lane.kind) continue;
    Sum& sum = slices[static_cast<int>(time(mark.seconds) / kSliceWidth)];
    ++sum.count;
    ++count;
    sum.bytes += mark.bytes;
    if (lane.kind != Timeline::MarkKind::wait) continue;
    sum.width = std::max(sum.width, time(mark.seconds + mark.duration) - time(mark.seconds));
  }
  const double middle = box.y + (box.height / 2);
  svg.text({box.x - 8, middle}, lane.title, Tone::muted, Anchor::end);
  svg.line({box.x, middle}, {box.right(), middle}, Tone::muted, Stroke::faint);
  svg.text({box.right() + 8, middle}, count == 0 ? "none" : format_count(count), count == 0 ? Tone::muted : lane.tone);
  for (const auto& [slice, sum] : slices) {
    svg.rect({slice * kSliceWidth, middle - 6, sum.width, 12}, lane.tone, Fill::solid,
             fmt::format("{}, {}", counted(sum.count, lane.noun), format_size(sum.bytes)));
  }
}

constexpr double kBoxRowHeight = 26;
constexpr double kWidestLabel = 260;
constexpr double kWidestSpan = 1 << 16;  // between the ends of the axis, so that empty tasks do not squeeze the rest

Axis task_size_axis(std::span<const StageGroup> groups, Box plot) {
  Bytes low = kMaxBytes;
  Bytes high = 1_KiB;
  for (const auto& group : groups) {
    low = std::min({low, group.worst->task_bytes.front(), group.worst->task_share});
    high = std::max({high, group.worst->task_bytes.back(), group.worst->task_share});
  }
  const double left = std::clamp(low.real() / 2, high.real() / kWidestSpan, high.real() / 8);
  return Axis::logarithmic(Unit::bytes, std::max(left, 1.0), high.real() * 2, plot.x, plot.right());
}

void draw_box(Svg& svg, const StagePrediction& stage, const Axis& axis, double y) {
  const auto& [smallest, lower, median, upper, largest] = stage.task_bytes;
  const auto x = [&](Bytes bytes) { return axis(bytes.real()); };
  const Tone tone = tone_of(stage.verdict);
  const std::string tip = fmt::format("{}: smallest {}, median {}, largest {}", counted(stage.tasks, "task"),
                                      format_size(smallest), format_size(median), format_size(largest));
  svg.rect({axis(0), y - 7, x(median) - axis(0), 14}, tone, Fill::tint, tip);
  svg.line({x(smallest), y}, {x(largest), y}, tone);
  svg.rect({x(lower) - 3, y - 7, x(upper) - x(lower) + 6, 14}, tone, Fill::framed, tip);
  svg.line({x(median), y - 7}, {x(median), y + 7}, tone, Stroke::thick);
  svg.circle({x(largest), y}, 3.5, tone, Fill::solid, tip);
}

}  // namespace

Figure container_figure(const Layout& layout, const Peaks& peaks) {
  std::vector<std::pair<std::string_view, const Peak*>> rows{
      {"Heap peak", &peaks.heap}, {"Resident peak", &peaks.container}, {"Python peak", &peaks.python}};
  std::erase_if(rows, [](const auto& row) { return row.second->bytes.value_or(0_B) == 0_B; });
  const auto regions = regions_of(layout);
  Figure figure;
  Bytes whole;
  for (const auto& region : regions) {
    whole += region.size;
    figure.legend.push_back({region.tone, region.name + " " + format_size(region.size)});
  }
  Bytes widest = whole;
  for (const auto& row : rows) widest = std::max(widest, *row.second->bytes);

  const Box plot{100, 26, kFigureWidth - 170,
                 kRegionsHeight + 10 + (kPeakRowHeight * static_cast<double>(rows.size()))};
  const Axis axis = Axis::linear(Unit::bytes, 0, widest.real(), plot.x, plot.right());
  Svg svg{"container", "An executor's container, divided into its regions", plot.bottom() + 24};
  axis.draw_below(svg, {plot.x, plot.y + kRegionsHeight + 4, plot.width, plot.height - kRegionsHeight - 4});
  const double heap_end = axis(layout.heap.real());
  const std::vector<Point> bracket{{plot.x + 1, 23}, {plot.x + 1, 18}, {heap_end - 1, 18}, {heap_end - 1, 23}};
  svg.polyline(bracket, Tone::muted, Stroke::thin);
  svg.text({(plot.x + heap_end) / 2, 7}, "Heap " + format_size(layout.heap), Tone::muted, Anchor::middle);
  svg.text({0, plot.y + (kRegionsHeight / 2)}, "Container");
  svg.text({kFigureWidth, plot.y + (kRegionsHeight / 2)}, format_size(whole), Tone::plain, Anchor::end);
  draw_regions(svg, regions, axis, plot.y);
  double top = plot.y + kRegionsHeight + 10;
  for (const auto& [label, peak] : rows) draw_peak(svg, label, *peak, axis, std::exchange(top, top + kPeakRowHeight));

  figure.svg = svg.markup();
  figure.caption =
      "Storage and execution borrow from each other, but execution evicts nothing from the storage region.";
  if (!rows.empty()) figure.caption += " An upright stroke marks the limit of each peak.";
  return figure;
}

Figure pool_figure(const Layout& layout, const Timeline& timeline) {
  const Box plot{70, 12, 820, 200};
  const Box frame{plot.x, plot.y, plot.width, plot.height + 8 + (kLaneHeight * kLanes.size())};
  const Axis time = Axis::linear(Unit::seconds, 0, last_moment(timeline), plot.x, plot.right());
  const auto slices = fullest_by_slice(timeline, time, plot);
  const bool off_heap = layout.off_heap > 0_B;  // the samples are of the pool that holds pages
  const Bytes pool = off_heap ? layout.off_heap : layout.unified;
  Bytes highest = pool;
  for (const auto& slice : slices) highest = std::max(highest, slice.execution + slice.storage);
  const Axis size = Axis::linear(Unit::bytes, 0, highest.real(), plot.bottom(), plot.y);

  Svg svg{"pool", "Execution and storage memory over time", frame.bottom() + 24};
  time.draw_below(svg, frame);
  size.draw_left(svg, plot);
  draw_use(svg, slices, size, plot);
  const auto level = [&](Bytes bytes, std::string_view label, Stroke stroke) {
    svg.line({plot.x, size(bytes.real())}, {plot.right(), size(bytes.real())}, Tone::plain, stroke);
    svg.text({plot.right() + 8, size(bytes.real())}, label);
  };
  level(pool, off_heap ? "Off-heap" : "Pool", Stroke::thin);
  level(off_heap ? layout.off_heap_storage_region : layout.storage_region, "Protected", Stroke::dashed);
  Box box{plot.x, plot.bottom() + 8, plot.width, kLaneHeight};
  for (const auto& lane : kLanes) {
    draw_lane(svg, lane, timeline, time, box);
    box.y += kLaneHeight;
  }
  return {svg.markup(),
          {{Tone::execution, "Execution"}, {Tone::storage, "Storage"}},
          fmt::format("Executor {}, the worst of the median trial. Execution never evicts what is cached below the "
                      "protected line.",
                      timeline.executor)};
}

Figure task_size_figure(std::span<const StageGroup> groups) {
  double left = 100;
  for (const auto& group : groups) {
    while (left < kWidestLabel && characters_in(left) <= display_width(group.label())) left += 20;
  }
  const Box plot{left, 22, kFigureWidth - left - 30, kBoxRowHeight * static_cast<double>(groups.size())};
  const Axis axis = task_size_axis(groups, plot);
  Svg svg{"task-sizes", "The input of each stage's tasks against a task's share", plot.bottom() + 24};
  axis.draw_below(svg, plot);

  std::vector<Point> share;
  double top = plot.y;
  for (const auto& group : groups) {
    const double x = axis(group.worst->task_share.real());
    share.insert(share.end(), {{x, top}, {x, top + kBoxRowHeight}});
    svg.text({0, top + (kBoxRowHeight / 2)}, shorten(group.label(), characters_in(plot.x)));
    draw_box(svg, *group.worst, axis, top + (kBoxRowHeight / 2));
    top += kBoxRowHeight;
  }
  if (!groups.empty()) {
    svg.polyline(share, Tone::plain, Stroke::dashed);
    svg.text({std::min(share.front().x, kFigureWidth - 80), 8},
             "A task's share: " + format_size(groups.front().worst->task_share), Tone::plain, Anchor::middle);
  }
  return {svg.markup(),
          {},
          "The input of each task, in memory. The bar ends at the median, the box holds the middle half, and the dot "
          "is the largest. "
          "A task that only streams its rows may pass its share without spilling; a cache can leave it less."};
}

}  // namespace spillway::report
