#pragma once

#include <span>

#include "tools/planning/fleet/plan.h"
#include "tools/planning/recommend/goal.h"
#include "tools/results/answers.h"
#include "tools/results/fleet_plan.h"

// The questions that can be asked about one job.
namespace spillway::planning {

/// The layout of the input's shape. Where only a node is given, also the sensible ways to cut it.
results::LayoutResult lay_out(const input::Input& input);

/// Predicts the input on its shape and, for a log, replays the run on the shape that it had.
results::RunResult run(const input::Input& input, const SimulationOptions& options);

/// Reads each KEY=A,B,C. Throws InputError for a key that the model does not read, a value that Spark would refuse,
/// or too large a grid.
std::vector<results::GridAxis> parse_grid(std::span<const std::string> assignments);
/// A sentence for each key of the grid that has no effect on `shape`.
std::vector<std::string> grid_warnings(const std::vector<results::GridAxis>& grid, const Shape& shape);
/// Every point of `grid` over the input's shape; with no grid its named shapes, or else its one shape.
/// All share a seed and a number of trials.
results::Comparison compare(const input::Input& input, const std::vector<results::GridAxis>& grid,
                            SimulationOptions options, const ReportProgress& progress);

/// The cheapest shape that meets the goal. Throws InputError for a kept key that Spark does not have.
results::Recommendation recommend(const input::Input& input, const Goal& goal, const SimulationOptions& options,
                                  const ReportProgress& progress);
/// What the figures for `to` take for granted about its nodes. `asked` is the goal as the planner gave it.
std::vector<std::string> notes_on_nodes(const Shape& today, const Node& todays_node, const Relocation& to,
                                        const Goal& asked);

/// Walks the scale down from `options.scale` until the job fits and up until it fails, and finds the smallest at which
/// each verdict holds. Without `max_scale` it goes to 100 times the start, or as far as its budget of work lasts.
results::Headroom find_headroom(const input::Input& input, std::optional<double> max_scale,
                                const SimulationOptions& options, const ReportProgress& progress);
/// The same for the largest run of each job of a surveyed fleet. A job that cannot be read stops no other.
results::FleetHeadroom find_headroom(results::FleetPlan fleet, std::optional<double> max_scale,
                                     const PlanOptions& options);

/// What killed or slowed a job, and the smallest change that a replay shows to fix it. `symptom` is an error message
/// or exit code that the job gave on the input's shape. With one, the input needs no workload.
/// Throws InputError if nothing in it is known.
results::DiagnoseResult diagnose(const input::Input& input, const std::optional<std::string>& symptom,
                                 SimulationOptions options, const ReportProgress& progress = kNoProgress);

}  // namespace spillway::planning
