#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tools/report/commands/reports.h"
#include "tools/report/data/prediction_json.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/sections.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"
#include "tools/results/recommendation.h"

namespace spillway::report {
namespace {

using results::ComparedShape;
using results::Comparison;
using results::Difference;

constexpr int kShapeNameColumns = 32;
constexpr std::size_t kCausesShown = 6;

std::optional<std::string_view> difference_name(Difference difference) {
  constexpr std::array<std::string_view, 5> kNames{"", "same", "within_range", "lower", "higher"};
  return results::only_if(difference != Difference::unknown, kNames.at(static_cast<std::size_t>(difference)));
}

/// Whether the costs can be held against each other: all have a price, or none.
bool costs_share_a_unit(const Comparison& comparison) {
  std::array<bool, 2> seen{};
  for (const auto& shape : comparison.shapes) {
    if (results::finishes(shape.result.prediction)) seen.at(shape.result.prediction.cost.amount ? 1 : 0) = true;
  }
  return !(seen[0] && seen[1]);
}

/// Where the data varies, it is the cheapest on the most data that any shape is safe with.
const ComparedShape* cheapest_safe(const Comparison& comparison) {
  const bool by_amount = costs_share_a_unit(comparison);
  const auto cost = [&](const ComparedShape& shape) {
    const Cost& figures = shape.result.prediction.cost;
    return std::pair{-shape.scale, by_amount ? results::cost_figure(figures) : figures.unit_hours};
  };
  const ComparedShape* cheapest = nullptr;
  for (const auto& shape : comparison.shapes) {
    if (is_safe(shape.result.prediction.verdict) && (cheapest == nullptr || cost(shape) < cost(*cheapest))) {
      cheapest = &shape;
    }
  }
  return cheapest;
}

Lead comparison_lead(const Comparison& comparison) {
  const ComparedShape* cheapest = cheapest_safe(comparison);
  if (cheapest == nullptr)
    return {Tone::bad, "NONE SAFE", "No shape here is safe. `spillway recommend` looks for one."};
  const auto safe = std::ranges::count_if(
      comparison.shapes, [](const ComparedShape& shape) { return is_safe(shape.result.prediction.verdict); });
  const Prediction& prediction = cheapest->result.prediction;
  return {Tone::good, fmt::format("{} OF {} SAFE", safe, comparison.shapes.size()),
          fmt::format("The cheapest {}is {}: it {}, takes {} and costs {}.",
                      std::ranges::count(comparison.grid, results::kScaleAxis, &results::GridAxis::key) > 0
                          ? "on the most data "
                          : "",
                      cheapest->result.name,
                      prediction.verdict == Verdict::fits ? "fits" : "spills " + finished_spill(prediction),
                      finished_time(prediction), finished_cost(prediction))};
}

/// The last part of a key, or more where two keys share it: "memory", "driver.memory".
std::string axis_title(const std::string& key, const std::vector<results::GridAxis>& grid) {
  for (auto dot = key.rfind('.'); dot != std::string::npos && dot > 0; dot = key.rfind('.', dot - 1)) {
    const std::string_view end = std::string_view{key}.substr(dot);
    const auto shares_it = [&](const results::GridAxis& axis) { return axis.key.ends_with(end); };
    if (end != ".enabled" && end != ".size" && std::ranges::count_if(grid, shares_it) == 1) return key.substr(dot + 1);
  }
  return key;
}

Cell marked(std::string figure, Difference difference) {
  return difference == Difference::within_range ? Cell{"~" + figure, Tone::muted} : Cell{std::move(figure)};
}

std::string stranded_text(const ComparedShape& shape) {
  std::string memory = shape.stranded_memory ? format_size(shape.stranded_memory) : "";
  if (!shape.stranded_cores) return memory;
  return fmt::format("{}{}{:g} core{}", memory, memory.empty() ? "" : ", ", *shape.stranded_cores,
                     *shape.stranded_cores == 1 ? "" : "s");
}

Table comparison_table(const Comparison& comparison) {
  Table table;
  if (comparison.grid.empty()) table.columns.push_back({"Shape", Align::left});
  for (const auto& axis : comparison.grid)
    table.columns.push_back({axis_title(axis.key, comparison.grid), Align::left});
  table.columns.insert(table.columns.end(), {{"Verdict", Align::left},
                                             {"Disk spill"},
                                             {"Time"},
                                             {"Cost"},
                                             {"Closest limit", Align::left},
                                             {"Executors"},
                                             {"Per node"},
                                             {"Stranded"}});
  const ComparedShape* cheapest = cheapest_safe(comparison);
  for (const auto& shape : comparison.shapes) {
    const Prediction& prediction = shape.result.prediction;
    const Tone tone = &shape == cheapest ? Tone::strong : Tone::plain;
    auto& row = table.rows.emplace_back();
    if (comparison.grid.empty()) row.emplace_back(shorten(shape.result.name, kShapeNameColumns), tone);
    for (const std::string& value : shape.point) row.emplace_back(value, tone);
    const auto per_node = prediction.layout.executors_per_node;
    row.insert(row.end(), {verdict_cell(prediction.verdict),
                           marked(finished_spill(prediction), shape.disk_spill),
                           marked(finished_time(prediction), shape.seconds),
                           {finished_cost(prediction), tone},
                           closest_limit_cell(prediction),
                           comparison.grid.empty() ? brief_shape(prediction.layout) : executor_count(prediction.layout),
                           per_node ? format_count(*per_node) : "",
                           stranded_text(shape)});
  }
  return table;
}

void add_causes(Document& document, const Comparison& comparison) {
  Bullets causes;
  Bullets unmet;
  std::size_t troubled = 0;
  for (const auto& [result, memory, cores, spill, seconds, violations, point, scale] : comparison.shapes) {
    for (const auto& violation : violations) unmet.items.push_back(result.name + ": " + describe_violation(violation));
    const Verdict verdict = result.prediction.verdict;
    const bool worth_a_line = comparison.grid.empty() ? verdict != Verdict::fits : !is_safe(verdict);
    if (worth_a_line && ++troubled <= kCausesShown) {
      causes.items.push_back(result.name + ": " + verdict_with_cause(result.prediction));
    }
  }
  if (troubled > kCausesShown)
    causes.items.push_back(fmt::format("And {} more; --json has all.", troubled - kCausesShown));
  document.add(Heading{"Causes"});
  document.add(std::move(causes));
  document.add(Heading{"Expectations that are not met"});
  document.add(std::move(unmet));
}

}  // namespace

Document compare_document(const Comparison& comparison, Medium medium) {
  const int trials = std::ranges::max(comparison.shapes, {}, [](const ComparedShape& shape) {
                       return shape.result.prediction.trials;
                     }).result.prediction.trials;
  Document document{comparison.name,
                    fmt::format("{}, {}, {} each", describe_cluster(comparison.cluster),
                                counted(std::ssize(comparison.shapes), "shape"), counted(trials, "trial"))};
  if (comparison.scale != 1) document.subtitle += fmt::format(", {:g} times the data", comparison.scale);
  document.add(comparison_lead(comparison));
  if (medium == Medium::page) {
    document.add(comparison.grid.empty() ? shape_times_figure(comparison) : heat_map_figure(comparison));
    document.add(Heading{"Side by side"});
  }
  document.add(comparison_table(comparison));
  if (std::ranges::any_of(comparison.shapes, [](const ComparedShape& shape) {
        return shape.disk_spill == Difference::within_range || shape.seconds == Difference::within_range;
      })) {
    document.add(Paragraph{"~ Its range overlaps that of the first shape, so one run may not show the difference.",
                           Tone::muted});
  }
  add_causes(document, comparison);
  const ComparedShape* cheapest = cheapest_safe(comparison);
  add_assumptions(document, (cheapest != nullptr ? *cheapest : comparison.shapes.front()).result.prediction);
  return document;
}

Json compare_json(const Comparison& comparison) {
  const auto compared_json = [](const ComparedShape& shape) {
    return shape_json(shape.result)
        .set("scale", shape.scale)
        .set("stranded_memory_bytes", shape.stranded_memory)
        .set("stranded_cores", shape.stranded_cores)
        .set("against_first", Json::object({{"disk_spill", difference_name(shape.disk_spill)},
                                            {"seconds", difference_name(shape.seconds)}}))
        .set("violations", json_array(shape.violations, violation_json));
  };
  return json_answer().merge(Json::object({{"name", comparison.name},
                                           {"scale", comparison.scale},
                                           {"shapes", json_array(comparison.shapes, compared_json)}}));
}

std::string compare_csv(const Comparison& comparison) {
  CsvRow header{"name"};
  for (const auto& axis : comparison.grid) header.emplace_back(axis.key);
  std::ranges::move(summary_header(), std::back_inserter(header));
  header.insert(header.end(),
                {"stranded_memory_bytes", "stranded_cores", "disk_spill_against_first", "seconds_against_first"});
  std::vector<CsvRow> rows{header};
  for (const auto& shape : comparison.shapes) {
    CsvRow& row = rows.emplace_back(CsvRow{shape.result.name});
    row.insert(row.end(), shape.point.begin(), shape.point.end());
    std::ranges::move(summary_row(shape.result.prediction), std::back_inserter(row));
    row.insert(row.end(), {shape.stranded_memory, shape.stranded_cores, difference_name(shape.disk_spill),
                           difference_name(shape.seconds)});
  }
  return csv_text(rows);
}

}  // namespace spillway::report
