#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "tools/report/capacity/capacity_report.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/svg.h"

namespace spillway::report {
namespace {

using results::Capacity;

constexpr double kNightLabelWidth = 190;
constexpr double kNightPlotWidth = kFigureWidth - kNightLabelWidth - 30;

/// Draws the times of day under `plot`.
Axis draw_clock(Svg& svg, Box plot, const Capacity& result) {
  constexpr double kMostTicks = 9;
  constexpr auto kSteps = std::to_array<double>({1, 5, 15, 30, 60, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200});
  const auto [from, to] = span_of_night(result);
  const Axis clock = Axis::linear(Unit::seconds, from, to, plot.x, plot.right());
  const double least = (to - from) / kMostTicks;
  const double step = least > kSteps.back() ? results::kSecondsPerDay * std::ceil(least / results::kSecondsPerDay)
                                            : *std::ranges::lower_bound(kSteps, least);
  for (auto tick = std::llround(std::ceil(from / step)); static_cast<double>(tick) * step <= to; ++tick) {
    const double time = static_cast<double>(tick) * step;
    svg.line({clock(time), plot.y}, {clock(time), plot.bottom() + 4}, Tone::muted, Stroke::faint);
    svg.text({clock(time), plot.bottom() + 14}, format_time_of_day(time, step < 60), Tone::muted, Anchor::middle);
  }
  return clock;
}

/// The mean of a step function of the samples, in each of `count` equal parts of the night.
template <typename Measure>
std::vector<double> means_over_night(const Capacity& result, std::size_t count, const Measure& measure) {
  const auto [from, to] = span_of_night(result);
  const double width = (to - from) / static_cast<double>(count);
  std::vector<double> means(count);
  for (std::size_t index = 0; index < result.samples.size(); ++index) {
    const double begin = (result.samples[index].seconds - from) / width;
    const double end = ((index + 1 < result.samples.size() ? result.samples[index + 1].seconds : to) - from) / width;
    for (auto part = static_cast<std::size_t>(std::max(begin, 0.0)); part < count && static_cast<double>(part) < end;
         ++part) {
      const auto left = static_cast<double>(part);
      means[part] += measure(result.samples[index]) * (std::min(end, left + 1) - std::max(begin, left));
    }
  }
  return means;
}

/// Three areas, each over the last: all that the nodes have, that less what is idle, and what is in use.
void draw_cluster_use(Svg& svg, Box plot, const Capacity& result, Unit unit, double of_node) {
  constexpr std::size_t kParts = 370;
  const auto all = [&](const ClusterSample& sample) { return sample.nodes * of_node; };
  const auto used = [&](const ClusterSample& sample) {
    return unit == Unit::bytes ? sample.used.memory.real() : static_cast<double>(sample.used.millicores) / 1000;
  };
  const auto not_idle = [&](const ClusterSample& sample) { return sample.stranded ? all(sample) : used(sample); };
  const std::array layers{std::pair{means_over_night(result, kParts, all), Tone::reserved},
                          std::pair{means_over_night(result, kParts, not_idle), Tone::notice},
                          std::pair{means_over_night(result, kParts, used), Tone::execution}};
  const double top = std::max(std::ranges::max(layers.front().first), std::ranges::max(layers.back().first));
  const Axis amount = Axis::linear(unit, 0, top, plot.bottom(), plot.y);
  for (const auto& [means, tone] : layers) {
    std::vector<Point> outline{{plot.right(), plot.bottom()}, {plot.x, plot.bottom()}};
    for (std::size_t part = 0; part < kParts; ++part) {
      for (const std::size_t edge : {part, part + 1})
        outline.push_back({plot.x + (plot.width * static_cast<double>(edge) / kParts), amount(means[part])});
    }
    svg.polygon(outline, tone, tone == Tone::reserved ? Fill::tint : Fill::solid);
  }
  amount.draw_left(svg, plot);
  svg.text({0, plot.y + (plot.height / 2)}, unit == Unit::bytes ? "Memory" : "Cores", Tone::strong);
  draw_clock(svg, plot, result);
}

}  // namespace

Figure night_figure(const Capacity& result) {
  constexpr double kTallestRow = 24;
  constexpr double kLowestLabelledRow = 13;
  constexpr double kTallestPlot = 900;
  const auto count = static_cast<double>(result.jobs.size());
  const double height = std::min(kTallestRow, kTallestPlot / count);
  const Box plot{kNightLabelWidth, 4, kNightPlotWidth, height * count};
  Svg svg{"night", "When each job waits and runs, against its deadline", plot.bottom() + 24};
  const Axis clock = draw_clock(svg, plot, result);
  const std::vector<results::JobTiming>& timings = result.best().night.jobs;
  std::vector<std::size_t> order(timings.size());
  std::iota(order.begin(), order.end(), 0);
  const double end_of_night = span_of_night(result).second;
  std::ranges::sort(order, {},
                    [&](std::size_t row) { return std::pair{timings[row].start.value_or(end_of_night), row}; });

  double top = plot.y;
  for (const std::size_t row : order) {
    const results::ScheduledJob& job = result.jobs[row];
    const results::JobTiming& timing = timings[row];
    const double middle = top + (height / 2);
    const auto bar = [&](double from, double to, Tone tone) {
      svg.rect({clock(from), top + (height / 5), std::max(clock(to) - clock(from), 1.0), height * 3 / 5}, tone,
               Fill::solid,
               fmt::format("{}: {} to {}", job.row.job, format_time_of_day(from, true), format_time_of_day(to, true)));
    };
    if (height >= kLowestLabelledRow)
      svg.text({0, middle}, shorten(job.row.job, characters_in(kNightLabelWidth - 10)), Tone::strong);
    const double running = timing.first_executor.value_or(timing.finish ? timing.finish->median : end_of_night);
    if (timing.start && running > *timing.start) bar(*timing.start, running, Tone::notice);
    if (timing.finish) {
      bar(running, timing.finish->median, timing.is_late() ? Tone::bad : Tone::execution);
      svg.line({clock(timing.finish->median), middle}, {clock(timing.finish->high), middle}, Tone::muted);
    }
    if (job.deadline)
      svg.line({clock(*job.deadline), top}, {clock(*job.deadline), top + height}, Tone::plain, Stroke::thick);
    top += height;
  }
  return {svg.markup(),
          {{Tone::notice, "waits for an executor"},
           {Tone::execution, "runs"},
           {Tone::bad, "runs late"},
           {Tone::plain, "deadline"}},
          "Bars show the median trial. A whisker reaches the finish that 95% of the trials meet."};
}

Figure cluster_use_figure(const Capacity& result) {
  constexpr double kPanelHeight = 130;
  constexpr double kPanelPitch = kPanelHeight + 40;
  const Node& node = result.best().node;
  Svg svg{"cluster-use", "The cores and memory that are in use, stranded and idle",
          kPanelPitch * (node.cores && node.memory ? 2 : 1)};
  Box plot{kNightLabelWidth, 10, kNightPlotWidth, kPanelHeight};
  if (node.cores) {
    draw_cluster_use(svg, plot, result, Unit::number, *node.cores);
    plot.y += kPanelPitch;
  }
  if (node.memory) draw_cluster_use(svg, plot, result, Unit::bytes, node.memory->real());
  return {svg.markup(),
          {{Tone::execution, "held by containers"}, {Tone::notice, "stranded"}, {Tone::reserved, "idle"}},
          "Stranded cores and memory are free while a container waits, because no node has room for all of it."};
}

Figure cost_lateness_figure(const Capacity& result) {
  constexpr double kRoom = 1.1;
  const results::NodeAnswer& best = result.best();
  const auto lateness = [](const results::SizedNight& night) {
    return std::ranges::max(night.jobs, {}, &results::JobTiming::late_seconds).late_seconds;
  };
  const auto cost = [](const results::SizedNight& night) { return night.cost.value_or(night.node_hours); };
  std::vector<results::SizedNight> sizes = best.sizes;
  std::erase_if(sizes, [](const results::SizedNight& night) { return night.deadlock > 1 - results::kWantedOnTime; });
  double latest = 0;
  double dearest = 0;
  for (const results::SizedNight& night : sizes) {
    latest = std::max(latest, lateness(night));
    dearest = std::max(dearest, cost(night));
  }
  const Box plot{80, 30, kFigureWidth - 110, 220};
  const Axis across = Axis::linear(Unit::number, 0, dearest * kRoom, plot.x, plot.right());
  const Axis up = Axis::linear(Unit::seconds, 0, latest * kRoom, plot.bottom(), plot.y);
  Svg svg{"cost-lateness", "The cost of each number of nodes against the lateness of the latest job",
          plot.bottom() + 42};
  across.draw_below(svg, plot, best.night.cost ? "Cost of the night" : "Node-hours");
  up.draw_left(svg, plot, "The latest job is late by");
  std::vector<Point> curve;
  curve.reserve(sizes.size());
  for (const results::SizedNight& night : sizes) curve.push_back({across(cost(night)), up(lateness(night))});
  svg.polyline(curve, Tone::muted, Stroke::thin);
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const results::SizedNight& night = sizes[index];
    svg.circle(curve[index], night.nodes == best.night.nodes ? 7 : 4,
               std::ranges::any_of(night.jobs, &results::JobTiming::is_late) ? Tone::bad : Tone::good, Fill::solid,
               counted(night.nodes, "node"));
    svg.text({curve[index].x, curve[index].y - 16}, format_count(night.nodes), Tone::plain, Anchor::middle);
  }
  return {svg.markup(),
          {{Tone::good, "all on time"}, {Tone::bad, "some late"}},
          "Each point is a number of nodes. Lateness is the top of the range over the trials."};
}

}  // namespace spillway::report
