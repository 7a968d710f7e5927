#pragma once

#include "tools/eventlog/read_log.h"
#include "tools/planning/recommend/goal.h"
#include "tools/results/answers.h"
#include "tools/results/fleet_plan.h"

// A plan is made in steps. Each step works on every job apart, so the jobs may be shared out among machines. One job
// that cannot be read stops no other, and each thread holds at most two logs.
namespace spillway::planning {

/// What every command about many jobs is given.
struct PlanOptions {
  Goal goal;                               ///< for every job; its node types are those to move to
  std::optional<scenario::NodeType> from;  ///< today's node, where a log names none
  std::vector<scenario::NodeType> price_list;
  int shapes = 0;  ///< the most standard executor sizes; 0: a size for each job
  SimulationOptions simulation;
  ReportProgress progress = kNoProgress;
  /// Reads one source, with the changes of the command line. Any thread may call it.
  std::function<input::Input(const std::string& source)> load;
  /// The JSON that is kept of a prediction.
  std::function<std::string(const results::Offer& offer)> describe;
};

struct FoundJobs {
  std::vector<std::string> sources;  ///< sorted, each once
  std::vector<std::string> skipped;
  std::vector<std::string> empty_folders;  ///< inputs that hold no job
};

/// The logs and scenarios among files, servers and folders of any depth. A file in a folder is skipped only when
/// it is plainly something else: one that may be a damaged job is returned, so that reading it reports it.
FoundJobs find_jobs(std::span<const std::string> inputs, const eventlog::ReadOptions& reading);

/// A run on today's node. Throws InputError.
input::Input load_run(const std::string& source, const PlanOptions& options);

/// Null for a name that is none of them, in any letter case.
const scenario::NodeType* find_node_type(const std::vector<scenario::NodeType>& types, std::string_view name);

/// Works on each readable job. One on which the work throws becomes unreadable.
void for_each_job(results::FleetPlan& plan, std::string_view doing, const PlanOptions& options,
                  const std::function<void(results::PlannedJob&)>& work);

/// Reads each source once, for its name, time and size. prepare_step has to follow.
results::FleetPlan survey_fleet(std::span<const std::string> sources, const PlanOptions& options);

/// Decides what the next step needs of the whole fleet, such as each job's share of the nodes.
void prepare_step(results::FleetPlan& plan, const PlanOptions& options);

/// Does `plan.next` to each job. prepare_step has to follow.
void take_step(results::FleetPlan& plan, const PlanOptions& options);

/// Takes the steps that are left of a prepared plan.
void finish_plan(results::FleetPlan& plan, const PlanOptions& options);

/// Throws InputError unless a prepared plan has a job that could be read.
void require_jobs(const results::FleetPlan& plan);

/// A policy file that gives each job its planned node and settings. It waives, with the reason, what `check` would
/// still find. `today` is what the command line says of the cluster.
std::string write_plan_policy(const results::FleetPlan& plan, const PlanOptions& options, const Cluster& today);

}  // namespace spillway::planning
