#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/results/shape_result.h"
#include "tools/results/violation.h"

namespace spillway::results {

/// The key of the axis that varies the data.
inline constexpr std::string_view kScaleAxis = "scale";

/// One setting and the values to try, as in `--vary KEY=A,B,C`.
struct GridAxis {
  std::string key;
  std::vector<std::string> values;
};

/// How a figure stands to the first shape's.
enum class Difference { unknown, same, within_range, lower, higher };

struct ComparedShape {
  ShapeResult result;
  std::optional<Bytes> stranded_memory;  ///< of one node that is full of executors
  std::optional<double> stranded_cores;
  Difference disk_spill = Difference::unknown;
  Difference seconds = Difference::unknown;
  std::vector<Violation> violations;  ///< of a named shape's `expect`
  std::vector<std::string> point;     ///< its value on each axis of the grid
  double scale = 1;
};

struct Comparison {
  std::string name;
  Cluster cluster;
  double scale = 1;
  std::vector<GridAxis> grid;         ///< empty for named shapes
  std::vector<ComparedShape> shapes;  ///< in a grid the last axis changes fastest
};

}  // namespace spillway::results
