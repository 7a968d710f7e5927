#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <atomic>

#include "model/config/effective_cluster.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/planning/check/expectations.h"
#include "tools/planning/commands.h"

namespace spillway::planning {
namespace {

using results::GridAxis;
using scenario::NamedShape;

constexpr std::size_t kMostGridPoints = 2000;
constexpr const char* kVaryExample = "write KEY=A,B,C, such as spark.executor.memory=4g,8g,16g";

double parse_scale(const std::string& text) { return number_within(text, "--vary scale", 1e-9, 1e12); }

GridAxis parse_axis(std::string_view text) {
  const auto equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw InputError{"--vary", "", quote(text.substr(0, text.find_first_of(" :"))) + " is not followed by = and values",
                     kVaryExample};
  }
  GridAxis axis{std::string{trim(text.substr(0, equals))}, {}};
  const bool of_data = to_lower(axis.key) == results::kScaleAxis;
  if (of_data) axis.key = results::kScaleAxis;
  if (!of_data) require_known_setting("--vary", axis.key, kVaryExample, {results::kScaleAxis});
  // The comma of local[4,2] does not part two values.
  static const RE2 kValue{R"(((?:\[[^\]]*\]|[^,\s])(?:\s*(?:\[[^\]]*\]|[^,\s]))*))", RE2::Latin1};
  re2::StringPiece rest{text.substr(equals + 1)};
  for (std::string value; RE2::FindAndConsume(&rest, kValue, &value);) {
    if (of_data) {
      axis.values.push_back(fmt::format("{}", parse_scale(value)));
      continue;
    }
    blaming("--vary", [&] { check_setting(axis.key, value); });
    const Settings kept = model_settings({{axis.key, value}});
    if (kept.empty()) {
      throw InputError{"--vary", axis.key, "one value holds nothing that bears on the model", "leave that value out"};
    }
    axis.values.push_back(kept.begin()->second);
  }
  if (axis.values.empty()) throw InputError{"--vary", axis.key, "has no values", kVaryExample};
  return axis;
}

struct GridPoint : NamedShape {
  std::vector<std::string> values;
  double scale = 1;  ///< times that of the question
};

std::vector<GridPoint> grid_points(const input::Input& input, const std::vector<GridAxis>& grid) {
  std::vector<GridPoint> points;
  if (grid.empty()) {
    for (const NamedShape& named : input.shapes) points.push_back({named});
  }
  if (points.empty()) points.push_back({{grid.empty() ? "as-is" : "", input.shape}});
  for (const GridAxis& axis : grid) {
    std::vector<GridPoint> wider;
    for (const GridPoint& narrower : points) {
      for (const std::string& value : axis.values) {
        GridPoint& point = wider.emplace_back(narrower);
        point.name += fmt::format("{}{}={}", point.name.empty() ? "" : ", ", axis.key, value);
        point.values.push_back(value);
        if (axis.key == results::kScaleAxis) {
          point.scale = parse_scale(value);
        } else {
          point.shape = with_overrides(point.shape, {{axis.key, value}});
        }
      }
    }
    points = std::move(wider);
  }
  return points;
}

template <typename T>
std::string_view difference_from(const Ranged<T>& first, const Ranged<T>& other) {
  if (first == other) return "same";
  if (other.high < first.low) return "lower";
  return other.low > first.high ? "higher" : "within_range";
}

}  // namespace

std::vector<GridAxis> parse_grid(std::span<const std::string> assignments) {
  std::vector<GridAxis> grid;
  std::size_t points = 1;
  for (const std::string& text : assignments) {
    GridAxis axis = parse_axis(text);
    if (std::ranges::any_of(grid, [&](const GridAxis& old) { return current_key(old.key) == current_key(axis.key); })) {
      throw InputError{"--vary", axis.key, "is varied twice", "put all its values in one --vary"};
    }
    points *= axis.values.size();
    if (points > kMostGridPoints) {
      throw InputError{"--vary", "", "the grid is too much work: the limit is 2,000 shapes",
                       "give fewer values, or let `spillway recommend` search"};
    }
    grid.push_back(std::move(axis));
  }
  return grid;
}

std::vector<std::string> grid_warnings(const std::vector<GridAxis>& grid, const Shape& shape) {
  Settings varied;
  for (const GridAxis& axis : grid) varied[axis.key] = axis.values.front();
  varied.erase(std::string{results::kScaleAxis});
  std::vector<std::string> warnings = setting_warnings(varied, shape.cluster.spark);
  const Shape first = with_overrides(shape, {varied.begin(), varied.end()});
  const auto known = ignored_overrides(shape);
  for (std::string& sentence : ignored_overrides(first)) {
    if (std::ranges::count(known, sentence) == 0) warnings.push_back(std::move(sentence));
  }
  return warnings;
}

results::Comparison compare(const input::Input& input, const std::vector<GridAxis>& grid, SimulationOptions options,
                            const ReportProgress& progress) {
  const std::vector<GridPoint> shapes = grid_points(input, grid);
  const auto workload_of = [&](const NamedShape& named) -> const Workload& {
    return named.workload ? *named.workload : input.workload;
  };

  results::Comparison comparison{subject_of(input, options.scale), grid};
  comparison.shapes.resize(shapes.size());
  std::atomic<int> started = 0;
  const auto predict = [&](std::size_t index) {
    progress(fmt::format("Simulating shape {} of {}", ++started, shapes.size()));
    const GridPoint& point = shapes[index];
    SimulationOptions own = options;
    own.scale *= point.scale;
    results::ComparedShape& shape = comparison.shapes[index];
    shape = {{point.name, point.shape.overrides, try_simulate(workload_of(point), point.shape, own)},
             point.values,
             own.scale};
    shape.stranded = results::stranded_on(point.shape.cluster.node, shape.result.prediction.layout);
    if (point.expect) shape.violations = unmet_expectations(*point.expect, shape.result.prediction);
    return shape.result.prediction.trials;
  };
  // The first shape that runs decides the number of trials for all.
  std::size_t done = 0;
  int trials = 0;
  while (trials == 0 && done < shapes.size()) trials = predict(done++);
  // What stops every shape, such as a cycle, is the input's fault, and throws here.
  if (trials == 0) simulate(workload_of(shapes.front()), shapes.front().shape, options);
  options.trials = trials;
  const NamedShape& measure = shapes[done - 1];
  std::map<double, int> shapes_at;
  for (const GridPoint& point : shapes) ++shapes_at[point.scale * options.scale];
  double steps = 0;
  for (const auto& [scale, count] : shapes_at)
    steps += estimated_work(workload_of(measure), measure.shape, scale) * count;
  limit_work(steps * trials, options, "compare fewer shapes");
  for_each_index(options, shapes.size() - done, [&](std::size_t index) { predict(done + index); });

  const Prediction& first = comparison.shapes.front().result.prediction;
  for (auto& shape : std::span{comparison.shapes}.subspan(1)) {
    const Prediction& other = shape.result.prediction;
    if (!results::finishes(first) || !results::finishes(other)) continue;
    shape.disk_spill = difference_from(first.spill.disk, other.spill.disk);
    shape.seconds = difference_from(first.seconds, other.seconds);
  }
  return comparison;
}

}  // namespace spillway::planning
