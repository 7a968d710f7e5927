#include <algorithm>

#include "tools/report/document/sections.h"
#include "tools/report/figures/figures.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

using results::ComparedShape;
using results::Comparison;

constexpr int kShapeNameColumns = 32;
constexpr std::size_t kCausesShown = 6;

/// Where the data varies, it is the cheapest on the most data that any shape is safe with.
const ComparedShape* cheapest_safe(const Comparison& comparison) {
  const bool all_priced = std::ranges::all_of(comparison.shapes, [](const ComparedShape& shape) {
    return shape.result.prediction.cost.amount || !results::finishes(shape.result.prediction);
  });
  const auto cheapest = std::ranges::min_element(comparison.shapes, {}, [&](const ComparedShape& shape) {
    const Cost& cost = shape.result.prediction.cost;
    return std::tuple{!is_safe(shape.result.prediction.verdict), -shape.scale,
                      all_priced ? results::cost_figure(cost) : cost.unit_hours};
  });
  return is_safe(cheapest->result.prediction.verdict) ? &*cheapest : nullptr;
}

Lead comparison_lead(const Comparison& comparison, const ComparedShape* cheapest) {
  if (cheapest == nullptr)
    return {Tone::bad, "NONE SAFE", "No shape here is safe. `spillway recommend` looks for one."};
  const auto safe = std::ranges::count_if(
      comparison.shapes, [](const ComparedShape& shape) { return is_safe(shape.result.prediction.verdict); });
  const bool data_varies = std::ranges::count(comparison.grid, results::kScaleAxis, &results::GridAxis::key) > 0;
  const Prediction& prediction = cheapest->result.prediction;
  return {Tone::good, fmt::format("{} OF {} SAFE", safe, comparison.shapes.size()),
          fmt::format("The cheapest {}is {}: it {}, takes {} and costs {}.", data_varies ? "on the most data " : "",
                      cheapest->result.name, fits_or_spills(prediction), finished_time(prediction),
                      finished_cost(prediction))};
}

Cell marked(std::string figure, std::optional<std::string_view> difference) {
  return difference == "within_range" ? Cell{"~" + figure, Tone::muted} : Cell{std::move(figure)};
}

std::string stranded_text(const results::Stranded& left) {
  std::string memory = left.memory ? format_size(left.memory) : "";
  if (!left.cores) return memory;
  return fmt::format("{}{}{:g} core{}", memory, memory.empty() ? "" : ", ", *left.cores, *left.cores == 1 ? "" : "s");
}

Table comparison_table(const Comparison& comparison, const ComparedShape* cheapest) {
  Table table{mapped(comparison.grid, [](const auto& axis) { return left(short_key(axis.key)); })};
  if (comparison.grid.empty()) table.columns = {left("Shape")};
  table.columns.insert(table.columns.end(), {left("Verdict"), "Disk spill", "Time", "Cost", left("Closest limit"),
                                             "Executors", "Per node", "Stranded"});
  for (const auto& shape : comparison.shapes) {
    const Prediction& prediction = shape.result.prediction;
    const Tone tone = &shape == cheapest ? Tone::strong : Tone::plain;
    auto& row = table.rows.emplace_back();
    if (comparison.grid.empty()) row.emplace_back(shorten(shape.result.name, kShapeNameColumns), tone);
    for (const std::string& value : shape.point) row.emplace_back(value, tone);
    const auto per_node = prediction.layout.executors_per_node;
    row.insert(row.end(), {verdict_cell(prediction.verdict), marked(finished_spill(prediction), shape.disk_spill),
                           marked(finished_time(prediction), shape.seconds), Cell{finished_cost(prediction), tone},
                           closest_limit_cell(prediction),
                           comparison.grid.empty() ? brief_shape(prediction.layout) : executor_count(prediction.layout),
                           per_node ? format_count(*per_node) : "", stranded_text(shape.stranded)});
  }
  return table;
}

void add_causes(Document& document, const Comparison& comparison) {
  Bullets causes;
  Bullets unmet;
  for (const ComparedShape& shape : comparison.shapes) {
    const auto& [name, conf, prediction] = shape.result;
    for (const auto& violation : shape.violations) unmet.items.push_back(name + ": " + describe_violation(violation));
    if (comparison.grid.empty() ? prediction.verdict == Verdict::fits : is_safe(prediction.verdict)) continue;
    (causes.items.size() < kCausesShown ? causes.items : causes.folded)
        .push_back(name + ": " + verdict_with_cause(prediction));
  }
  document.add("Causes", causes);
  document.add("Expectations that are not met", unmet);
}

Json compared_json(const ComparedShape& shape) {
  return shape_json(shape.result)
      .set("scale", shape.scale)
      .set("stranded_memory_bytes", shape.stranded.memory)
      .set("stranded_cores", shape.stranded.cores)
      .set("against_first", Json::object({{"disk_spill", shape.disk_spill}, {"seconds", shape.seconds}}))
      .set("violations", json_array(shape.violations, violation_json));
}

}  // namespace

Document document_of(const Comparison& result, Medium medium) {
  const int trials =
      std::ranges::max(mapped(result.shapes, [](const auto& shape) { return shape.result.prediction.trials; }));
  Document document{result.name, fmt::format("{}, {}, {} each{}", describe_cluster(result.cluster),
                                             counted(std::ssize(result.shapes), "shape"), counted(trials, "trial"),
                                             describe_scale(result.scale))};
  const ComparedShape* cheapest = cheapest_safe(result);
  document.add(comparison_lead(result, cheapest));
  if (medium == Medium::page) document.add("Side by side", heat_map_figure(result));
  document.add(comparison_table(result, cheapest));
  const auto overlaps = [](const ComparedShape& shape) {
    return shape.disk_spill == "within_range" || shape.seconds == "within_range";
  };
  if (std::ranges::any_of(result.shapes, overlaps))
    document.add_small_print("~ Its range overlaps that of the first shape, so one run may not show the difference.");
  add_causes(document, result);
  add_assumptions(document, (cheapest != nullptr ? *cheapest : result.shapes.front()).result.prediction);
  return document;
}

Json json_of(const Comparison& result) {
  return json_answer(
      {{"name", result.name}, {"scale", result.scale}, {"shapes", json_array(result.shapes, compared_json)}});
}

std::string csv_of(const Comparison& result) {
  CsvColumns first{"name"};
  for (const auto& axis : result.grid) first.push_back(fmt::format("point/{} as {}", first.size() - 1, axis.key));
  const auto row = [](const auto& shape) -> Json { return compared_json(shape).set("point", json_array(shape.point)); };
  return csv_text(with_summary(first, {"stranded_memory_bytes", "stranded_cores",
                                       "against_first/disk_spill as disk_spill_against_first",
                                       "against_first/seconds as seconds_against_first"}),
                  mapped(result.shapes, row));
}

}  // namespace spillway::report
