#pragma once

#include "tools/report/document/phrases.h"
#include "tools/results/answers.h"
#include "tools/results/capacity.h"

// The drawings of the reports. None grows with the number of tasks.
namespace spillway::report {

/// The container as its regions, and under it the peaks that are known.
Figure container_figure(const Layout& layout, const Peaks& peaks = {});
/// Execution and storage memory of one executor over time.
Figure pool_figure(const Layout& layout, const Timeline& timeline);
/// When each stage runs, and which it waits for. Of a long job, only what spills, fails or decides the time.
Figure stage_graph_figure(const Prediction& prediction);

/// Named shapes or the last axis of the grid across, and other axes down; each cell has its verdict, spill and cost.
Figure heat_map_figure(const results::Comparison& comparison);
/// Spill against the scale of the data, with the scales at which the verdict changes.
Figure growth_figure(const results::Headroom& headroom);

Figure night_figure(const results::Capacity& result);
Figure cluster_use_figure(const results::Capacity& result);

}  // namespace spillway::report
