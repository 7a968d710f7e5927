#pragma once

#include <span>
#include <string>

#include "model/cluster/prediction.h"
#include "tools/report/document/document.h"
#include "tools/report/document/phrases.h"
#include "tools/results/comparison.h"
#include "tools/results/headroom.h"

// The drawings of a prediction. None grows with the number of tasks.
namespace spillway::report {

/// The container as its regions, and under it the peaks that are known.
Figure container_figure(const Layout& layout, const Peaks& peaks = {});

/// Execution and storage memory of one executor, with its spills, evictions and waits.
Figure pool_figure(const Layout& layout, const Timeline& timeline);

/// A box plot of each group's worst stage, against a task's share.
Figure task_size_figure(std::span<const StageGroup> groups);

Figure stage_graph_figure(const Prediction& prediction);

/// The longest axis of the grid across, and the others down; each cell has its verdict, spill and cost.
Figure heat_map_figure(const results::Comparison& comparison);

/// A bar for the time of each shape, with its spill and cost.
Figure shape_times_figure(const results::Comparison& comparison);

struct PlottedShape {
  std::string label;
  const Prediction* prediction = nullptr;
  bool on_frontier = false;  ///< joined to the others that are, in their order
};

/// Cost against time, for those that finish. Their costs must be in one unit.
Figure cost_time_figure(std::span<const PlottedShape> shapes);

/// Spill against the scale of the data, with the scales at which the verdict changes.
Figure growth_figure(const results::Headroom& headroom);

}  // namespace spillway::report
