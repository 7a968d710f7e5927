#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include "model/cluster/prediction.h"
#include "model/config/shape.h"

namespace spillway::results {

/// Changed settings. An absent value returns the key to its default.
using Overrides = decltype(Shape::overrides);

/// One shape among several, and its prediction.
struct ShapeResult {
  std::string name;
  Overrides conf;
  Prediction prediction;
};

/// False when no trial reached an end or the shape cannot start: spill, time, cost and peaks are then unknown.
inline bool has_figures(const Prediction& prediction) {
  const bool cannot_start = prediction.failure && prediction.failure->kind == FailureKind::cannot_start;
  return (prediction.verdict != Verdict::inconclusive || prediction.unexplained_stage) && !cannot_start;
}

/// Whether most trials reach the job's end, so that spill, time and cost are those of the whole job.
inline bool finishes(const Prediction& prediction) { return prediction.verdict < Verdict::fails; }

/// False too for a stage that a failing job never reaches.
inline bool has_figures(const Prediction& prediction, const StagePrediction& stage) {
  const bool never_reached = prediction.verdict == Verdict::fails && stage.tasks == 0 && stage.verdict == Verdict::fits;
  return has_figures(prediction) && !never_reached;
}

/// Whether the workload comes from a log that ends before its job does.
inline bool is_part_of_a_run(std::span<const Assumption> assumptions) {
  return std::ranges::count(assumptions, "later_stages_unknown", &Assumption::code) > 0;
}

/// What cheapest means: the amount where there is a price, else unit-hours.
inline double cost_figure(const Cost& cost) { return cost.amount.value_or(cost.unit_hours); }

/// What is left of a node that is full of executors.
struct Stranded {
  std::optional<Bytes> memory;
  std::optional<double> cores;
};

inline Stranded stranded_on(const Node& node, const Layout& layout) {
  const int count = layout.executors_per_node.value_or(0);
  Stranded left;
  if (count > 0 && node.memory) left.memory = *node.memory - layout.granted * count;
  if (count > 0 && node.cores) left.cores = std::max(0.0, *node.cores - (static_cast<double>(layout.cores) * count));
  return left;
}

/// `value`, if it is `known`.
template <typename T>
std::optional<T> only_if(bool known, const T& value) {
  return known ? std::optional<T>{value} : std::nullopt;
}

template <typename T>
std::optional<T> only_if(bool known, const std::optional<T>& value) {
  return known ? value : std::nullopt;
}

}  // namespace spillway::results
