#include <algorithm>

#include "tools/report/figures/chart.h"
#include "tools/report/figures/figures.h"

namespace spillway::report {
namespace {

constexpr double kNightMargin = 190;
constexpr double kNightWidth = kFigureWidth - kNightMargin - 30;

Axis clock_of(const results::Capacity& result) { return {Unit::clock, result.from, result.to}; }

/// The mean of a step function of the samples, in each of many equal parts of the night.
std::vector<double> means_over_night(const results::Capacity& result, const auto& measure) {
  constexpr std::size_t kParts = 370;
  const double width = (result.to - result.from) / kParts;
  std::vector<double> means(kParts);
  for (std::size_t index = 0; index < result.samples.size(); ++index) {
    const double next = index + 1 < result.samples.size() ? result.samples[index + 1].seconds : result.to;
    const double begin = std::max(result.samples[index].seconds - result.from, 0.0) / width;
    const double end = (next - result.from) / width;
    for (auto part = static_cast<std::size_t>(begin); part < kParts && static_cast<double>(part) < end; ++part) {
      const auto edge = static_cast<double>(part);
      means[part] += measure(result.samples[index]) * (std::min(end, edge + 1) - std::max(begin, edge));
    }
  }
  return means;
}

/// Three areas, each over the last: all that the nodes have, that less what is idle, and what is in use.
void draw_cluster_use(Chart& chart, double top, const results::Capacity& result, Unit unit, double of_node) {
  const auto all = [&](const ClusterSample& sample) { return sample.nodes * of_node; };
  const auto used = [&](const ClusterSample& sample) {
    return unit == Unit::bytes ? sample.used.memory.real() : static_cast<double>(sample.used.millicores) / 1000;
  };
  const auto not_idle = [&](const ClusterSample& sample) { return sample.stranded ? all(sample) : used(sample); };
  const std::vector<double> whole = means_over_night(result, all);
  const std::vector<double> held = means_over_night(result, used);
  chart.open_plot({kNightMargin, top, kNightWidth, 130}, clock_of(result),
                  {unit, 0, std::max(std::ranges::max(whole), std::ranges::max(held))});
  chart.text({0, top + 65}, unit == Unit::bytes ? "Memory" : "Cores");
  chart.area(whole, Tone::reserved, Fill::tint);
  chart.area(means_over_night(result, not_idle), Tone::notice);
  chart.area(held, Tone::execution);
}

}  // namespace

Figure night_figure(const results::Capacity& result) {
  constexpr double kTallestRow = 24;
  constexpr double kTallestPlot = 900;
  std::vector<results::ScheduledJob> jobs = result.jobs;
  std::ranges::stable_sort(jobs, {}, [&](const auto& job) { return job.timing.start.value_or(result.to); });
  Chart chart{"night", "When each job waits and runs, against its deadline"};
  const Box first_row{kNightMargin, 4, kNightWidth,
                      std::min(kTallestRow, kTallestPlot / static_cast<double>(jobs.size()))};
  chart.open_rows(first_row, clock_of(result), mapped(jobs, [](const auto& job) { return job.name; }));
  for (std::size_t row = 0; row < jobs.size(); ++row) {
    const results::ScheduledJob& job = jobs[row];
    const results::JobTiming& timing = job.timing;
    const auto bar = [&](double from, double to, Tone tone) {
      chart.bar(row, from, to, tone, Fill::solid,
                fmt::format("{}: {} to {}", job.name, format_time_of_day(from, true), format_time_of_day(to, true)));
    };
    const double running = timing.first_executor.value_or(timing.finish ? timing.finish->median : result.to);
    if (timing.start && running > *timing.start) bar(*timing.start, running, Tone::notice);
    if (timing.finish) bar(running, timing.finish->median, timing.is_late() ? Tone::bad : Tone::execution);
    if (timing.finish) chart.whisker(row, timing.finish->median, timing.finish->high, Tone::muted);
    if (job.deadline) chart.stroke(row, *job.deadline);
  }
  return {chart.markup(),
          {{Tone::notice, "waits"}, {Tone::execution, "runs"}, {Tone::bad, "runs late"}, {Tone::plain, "deadline"}},
          "Bars show the median trial. A whisker reaches the finish that 95% of the trials meet."};
}

Figure cluster_use_figure(const results::Capacity& result) {
  const Node& node = result.best().node;
  Chart chart{"cluster-use", "The cores and memory that are in use, stranded and idle"};
  if (node.cores) draw_cluster_use(chart, 10, result, Unit::number, *node.cores);
  if (node.memory) draw_cluster_use(chart, node.cores ? 180 : 10, result, Unit::bytes, node.memory->real());
  return {chart.markup(),
          {{Tone::execution, "held by containers"}, {Tone::notice, "stranded"}, {Tone::reserved, "idle"}},
          "Stranded cores and memory are free while a container waits, because no node has room for all of it."};
}

}  // namespace spillway::report
