#include "tools/report/figures/figures.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "tools/report/figures/chart.h"

namespace spillway::report {
namespace {

constexpr std::size_t kPoolSlices = 400;

/// For each slice of the time, the sample with the most memory in use, so that no peak is lost.
std::vector<Timeline::PoolSample> fullest_by_slice(const Timeline& timeline, double slice_seconds) {
  std::vector<Timeline::PoolSample> slices;
  Timeline::PoolSample current;
  for (auto next = timeline.pool.begin(); slices.size() < kPoolSlices;) {
    Timeline::PoolSample& slice = slices.emplace_back(current);
    for (; next != timeline.pool.end() && next->seconds <= slice_seconds * static_cast<double>(slices.size()); ++next) {
      current = *next;
      if (current.execution + current.storage > slice.execution + slice.storage) slice = current;
    }
  }
  return slices;
}

/// In the order in which they start.
std::vector<StageGroup> groups_to_draw(const Prediction& prediction, const std::vector<bool>& critical) {
  constexpr std::size_t kMostRows = 20;
  constexpr double kNotableShare = 0.02;
  std::vector<StageGroup> groups = worst_stage_groups(prediction);
  std::erase_if(groups, [&](const StageGroup& group) {
    const bool decides_time = group.seconds >= kNotableShare * prediction.seconds.median &&
                              std::ranges::any_of(group.members, [&](StageIndex stage) { return critical[stage]; });
    return prediction.stages.size() > kMostRows && group.worst->verdict == Verdict::fits && !decides_time;
  });
  groups.resize(std::min(groups.size(), kMostRows));
  std::ranges::sort(groups, {}, [&](const StageGroup& group) {
    return std::pair{prediction.stages[group.members.front()].start_seconds, group.members.front()};
  });
  return groups;
}

std::vector<LegendEntry> verdict_legend() {
  return mapped(std::array{Verdict::fits, Verdict::spills, Verdict::at_risk, Verdict::fails},
                [](Verdict verdict) { return LegendEntry{tone_of(verdict), verdict_cell(verdict).text}; });
}

double spill_if_finished(const Prediction& prediction) {
  return results::finishes(prediction) ? prediction.spill.disk.median.real() : 0;
}

}  // namespace

Figure container_figure(const Layout& layout, const Peaks& peaks) {
  // The heap comes first, so that the peaks below line up with it.
  const auto regions = std::to_array<std::tuple<std::string, Bytes, Tone>>(
      {{"Reserved", layout.heap - layout.unified - layout.user, Tone::reserved},
       {"User memory", layout.user, Tone::user},
       {"Pool: storage", layout.storage_region, Tone::storage},
       {"Pool: execution", layout.unified - layout.storage_region, Tone::execution},
       {"Off-heap pool", layout.off_heap, Tone::execution},
       {"PySpark", layout.pyspark, Tone::notice},
       {"Overhead", layout.overhead, Tone::native},
       {"Rounding", layout.granted - layout.container, Tone::muted}});
  std::vector<std::pair<std::string, Peak>> rows{
      {"Heap peak", peaks.heap}, {"Resident peak", peaks.container}, {"Python peak", peaks.python}};
  std::erase_if(rows, [](const auto& row) { return row.second.bytes.value_or(0_B) == 0_B; });
  rows.insert(rows.begin(), {"Container", {layout.granted}});
  const double widest = std::ranges::max(mapped(rows, [](const auto& row) { return row.second.bytes->real(); }));
  Chart chart{"container", "An executor's container, divided into its regions"};
  chart.open_rows({100, 0, kFigureWidth - 170, 42}, {Unit::bytes, 0, widest},
                  mapped(rows, [](const auto& row) { return row.first; }));

  std::vector<LegendEntry> legend;
  double end = 0;
  for (const auto& [name, size, tone] : regions) {
    if (size <= 0_B) continue;
    const double start = std::exchange(end, end + size.real());
    legend.push_back({tone, name + " " + format_size(size)});
    chart.bar(0, start, end, tone, Fill::framed, legend.back().label);
    if (characters_in(chart.in_row(0, end).x - chart.in_row(0, start).x) > display_width(name))
      chart.text(chart.in_row(0, (start + end) / 2), name, Tone::strong, Anchor::middle);
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Peak& peak = rows[row].second;
    chart.note(row, widest, format_size(peak.bytes), Tone::plain);
    if (row == 0) continue;
    if (peak.limit) chart.bar(row, 0, peak.limit->real(), Tone::reserved, Fill::tint);
    chart.bar(row, 0, peak.bytes->real(), peak.margin().value_or(1) < 0 ? Tone::bad : Tone::execution, Fill::solid,
              joined(mapped(peak.holders, describe_holder), "; "));
    if (peak.limit) chart.stroke(row, peak.limit->real());
  }
  std::string caption =
      "Storage and execution borrow from each other, but execution evicts nothing from the storage region.";
  if (rows.size() > 1) caption += " An upright stroke marks the limit of each peak.";
  return {chart.markup(), legend, caption};
}

Figure pool_figure(const Layout& layout, const Timeline& timeline) {
  double last = std::max(timeline.pool.empty() ? 0 : timeline.pool.back().seconds, 1e-3);
  for (const auto& task : timeline.tasks) last = std::max(last, task.end_seconds);
  const auto slices = fullest_by_slice(timeline, last / kPoolSlices);
  const auto in_use = mapped(slices, [](const auto& slice) { return (slice.execution + slice.storage).real(); });
  const bool off_heap = layout.off_heap > 0_B;  // the samples are of the pool that holds pages
  const Bytes pool = off_heap ? layout.off_heap : layout.unified;
  Chart chart{"pool", "Execution and storage memory over time"};
  chart.open_plot({80, 12, 800, 200}, {Unit::seconds, 0, last},
                  {Unit::bytes, 0, std::max(pool.real(), std::ranges::max(in_use))});
  chart.area(in_use, Tone::execution);
  chart.area(mapped(slices, [](const auto& slice) { return slice.storage.real(); }), Tone::storage);
  const auto level = [&](Bytes bytes, std::string_view label, Stroke stroke) {
    chart.curve({{0, bytes.real()}, {last, bytes.real()}}, Tone::plain, stroke);
    chart.text({888, chart.at({0, bytes.real()}).y}, label);
  };
  level(pool, off_heap ? "Off-heap" : "Pool", Stroke::thin);
  level(off_heap ? layout.off_heap_storage_region : layout.storage_region, "Protected", Stroke::dashed);
  return {chart.markup(),
          {{Tone::execution, "Execution"}, {Tone::storage, "Storage"}},
          fmt::format("Executor {}, the worst of the median trial. Execution never evicts what is cached below the "
                      "protected line.",
                      timeline.executor)};
}

Figure stage_graph_figure(const Prediction& prediction) {
  const auto& stages = prediction.stages;
  std::vector<bool> critical(stages.size());
  for (const StageIndex stage : prediction.critical_path) critical.at(stage) = true;
  const auto end_of = [&](StageIndex stage) { return stages[stage].start_seconds + stages[stage].seconds; };
  const std::vector<StageGroup> groups = groups_to_draw(prediction, critical);
  double last = prediction.seconds.median;
  for (const StageGroup& group : groups) last = std::max(last, end_of(group.members.back()));
  Chart chart{"stage-graph", "When each stage runs, and which it waits for"};
  chart.open_rows({260, 0, kFigureWidth - 340, 26}, {Unit::seconds, 0, last},
                  mapped(groups, std::mem_fn(&StageGroup::label)));
  std::map<StageIndex, std::size_t> row_of;
  for (std::size_t row = 0; row < groups.size(); ++row) {
    const StageGroup& group = groups[row];
    const StageIndex first = group.members.front();
    const Point start = chart.in_row(row, stages[first].start_seconds);
    for (const StageIndex parent : stages[first].parents) {
      if (!row_of.contains(parent)) continue;
      const Point end = chart.in_row(row_of[parent], end_of(parent));
      const bool decides = critical[parent] && critical[first];
      chart.line({end, {end.x, start.y}, start}, decides ? Tone::execution : Tone::reserved,
                 decides ? Stroke::thick : Stroke::thin);
    }
    for (const StageIndex member : group.members) row_of[member] = row;
    chart.bar(row, stages[first].start_seconds, end_of(group.members.back()), tone_of(group.worst->verdict),
              Fill::framed, group.label());
    chart.note(row, last, format_seconds(group.seconds));
  }
  Figure figure{chart.markup(), verdict_legend(),
                "A line leads to each stage from those that it waits for. Repeats share a bar."};
  figure.legend.push_back({Tone::execution, "critical path"});
  if (row_of.size() < stages.size())
    figure.caption += fmt::format(" Of {} stages, {} are drawn.", stages.size(), row_of.size());
  return figure;
}

Figure heat_map_figure(const results::Comparison& comparison) {
  constexpr double kHeight = 46;
  constexpr double kNarrowestWithText = 67;
  constexpr int kShadesOfSpill = 4;
  const auto names = mapped(comparison.shapes, [](const auto& shape) { return shape.result.name; });
  const std::vector<results::GridAxis> grid =
      comparison.grid.empty() ? std::vector<results::GridAxis>{{"Shape", names}} : comparison.grid;
  const auto& [key, values] = grid.back();
  const double margin = grid.size() > 1 ? 150 : 0;
  const double width = (kFigureWidth - margin) / static_cast<double>(values.size());
  const auto spills = mapped(comparison.shapes, [](auto& shape) { return spill_if_finished(shape.result.prediction); });
  const double shade = std::max(std::ranges::max(spills), 1.0) / kShadesOfSpill;
  Chart chart{"heat-map", "The verdict, disk spill and cost of each shape"};
  chart.text({(margin + kFigureWidth) / 2, 8}, key, Tone::muted, Anchor::middle);
  for (std::size_t index = 0; index < spills.size(); ++index) {
    const results::ShapeResult& shape = comparison.shapes[index].result;
    const Prediction& prediction = shape.prediction;
    const int row = static_cast<int>(index / values.size());
    const int column = static_cast<int>(index % values.size());
    const Box cell{margin + (width * column), kHeight * (row + 1), width - 3, kHeight - 3};
    const auto centred = [&](double y, std::string_view text, Tone tone) {
      chart.text({cell.x + (cell.width / 2), y}, shorten(text, characters_in(width) + 2), tone, Anchor::middle);
    };
    const std::string others = joined(first_of(comparison.shapes[index].point, grid.size() - 1), ", ");
    if (column == 0)
      chart.text({margin - 12, cell.y + 21}, shorten(others, characters_in(margin)), Tone::strong, Anchor::end);
    if (row == 0 && characters_in(width) > 3) centred(30, values[index], Tone::strong);

    const Cell verdict = verdict_cell(prediction.verdict);
    const bool spilling = prediction.verdict == Verdict::spills;
    // Tints laid over each other deepen.
    for (int tint = 1; spilling && tint * shade < spills[index]; ++tint) chart.rect(cell, verdict.tone, Fill::tint);
    chart.rect(cell, verdict.tone, Fill::framed,
               fmt::format("{}: {}, time {}, cost {}", shape.name, fits_or_spills(prediction),
                           finished_time(prediction), finished_cost(prediction)));
    if (width < kNarrowestWithText) continue;
    centred(cell.y + 13, spilling ? finished_spill(prediction) : verdict.text, Tone::strong);
    centred(cell.y + 30,
            results::finishes(prediction) ? finished_cost(prediction) : closest_limit_cell(prediction).text,
            Tone::plain);
  }
  const auto down = mapped(first_of(grid, grid.size() - 1), [](auto& axis) { return axis.key; });
  const std::string rows = down.empty() ? "" : " Rows: " + joined(down, ", ") + ".";
  return {chart.markup(), verdict_legend(),
          "Each cell gives the disk spill, darker for more, and under it the cost." + rows};
}

Figure growth_figure(const results::Headroom& headroom) {
  constexpr double kSpare = 1.12;
  const auto& steps = headroom.steps;
  const double most = std::ranges::max(mapped(steps, [](auto& step) { return spill_if_finished(step.prediction); }));
  Chart chart{"growth", "Disk spill against the scale of the data"};
  chart.open_plot(
      {80, 64, kFigureWidth - 110, 240},
      {Unit::number, steps.front().scale / kSpare, steps.back().scale * kSpare, "Times the data", /*logarithmic=*/true},
      {Unit::bytes, 0, std::max(most * kSpare, (1_MiB).real()), "Disk spill"});
  std::vector<Point> finished;
  for (const auto& [scale, prediction] : steps) {
    const Point value{scale, spill_if_finished(prediction)};
    if (results::finishes(prediction)) finished.push_back(value);
    chart.circle(chart.at(value), scale == headroom.today.scale ? 7 : 4, tone_of(prediction.verdict),
                 fmt::format("{:g} times: {}", scale, fits_or_spills(prediction)));
  }
  chart.curve(finished, Tone::muted);
  double top = 8;
  const auto mark = [&](const std::optional<results::ScaledPrediction>& from, Verdict verdict) {
    if (!from || (verdict == Verdict::at_risk && from->prediction.verdict != verdict)) return;
    const Point foot = chart.at({from->scale, 0});
    const bool leftward = foot.x > kFigureWidth / 2;
    chart.line({{foot.x, top - 6}, foot}, tone_of(verdict), Stroke::dashed);
    chart.text({foot.x + (leftward ? -6 : 6), top},
               fmt::format("{} from {:g}", verdict_cell(verdict).text, from->scale), tone_of(verdict),
               leftward ? Anchor::end : Anchor::start);
    top += 15;
  };
  mark(headroom.spills, Verdict::spills);
  mark(headroom.at_risk, Verdict::at_risk);
  mark(headroom.fails, Verdict::fails);
  return {chart.markup(), verdict_legend(), "Each dot is one scale. The large one is today's data."};
}

}  // namespace spillway::report
