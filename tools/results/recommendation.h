#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/config/settings_form.h"
#include "tools/results/shape_result.h"

namespace spillway::results {

/// A shape, and the nodes that it runs on.
struct Offer {
  ShapeResult result;  ///< named after the node type, if there is one
  Node node;
  std::optional<int> nodes;  ///< that its executors and the driver take
  Overrides changes;         ///< what to paste: the part of `result.conf` that the job is not yet submitted with
};

/// A shape's figures over those of the input's own shape.
struct Distance {
  bool from_log = false;
  double slots = 1;
  double memory_per_slot = 1;  ///< heap and off-heap pool
  double partitions = 1;
};

struct Recommendation {
  std::string name;
  Cluster cluster;
  double scale = 1;
  Offer today;
  std::optional<Offer> best;
  std::string reason;            ///< why there is no best
  std::optional<Offer> closest;  ///< where there is no best: the shape that came nearest
  std::vector<Offer> frontier;   ///< the best, then shapes that are each faster and dearer than the last
  std::optional<Offer> slower;   ///< cheaper than the best, but slower than is allowed
  /// A share of today's cost; absent when today fails or is costed another way.
  std::optional<Ranged<double>> saving;
  std::optional<Ranged<double>> slowdown;  ///< the best's time over today's, less 1; absent when today fails
  std::optional<Distance> distance;        ///< of the best
  int shapes_tried = 0;
  std::vector<std::string> notes;
  std::string currency;  ///< of the node types
  SettingsForm form = SettingsForm::unknown;
};

/// What cheapest means: the amount where there is a price, else unit-hours.
inline double cost_figure(const Cost& cost) { return cost.amount.value_or(cost.unit_hours); }

}  // namespace spillway::results
