#pragma once

#include <optional>
#include <span>

#include "tools/results/fleet_plan.h"

// What the times of a job's runs say. The runs are in the order of their starts.
namespace spillway::planning {

/// Its runs over the `period` that the whole fleet's runs cover, in seconds. Needs three starts, and most of a day.
std::optional<double> runs_per_month(std::span<const results::FleetRun> runs, double period);

/// The compound growth of its rows, as a share. Needs three whole runs over two days. It is the median over pairs of
/// runs that lie half the history apart, so one large run is not taken for a trend.
std::optional<double> growth_per_month(std::span<const results::FleetRun> runs);

}  // namespace spillway::planning
