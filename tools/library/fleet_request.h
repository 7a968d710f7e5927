#pragma once

#include <mutex>
#include <span>

#include "tools/library/request.h"
#include "tools/planning/check/check.h"
#include "tools/planning/fleet/plan.h"
#include "tools/results/capacity.h"
#include "tools/results/verification.h"

namespace spillway::library {

using Inputs = std::span<const std::string>;

/// One call about many jobs: its options as the planners take them, and what it has read. With the flag --partial it
/// is one machine's share of the work, which may hold no job.
class FleetRequest : public Request {
 public:
  explicit FleetRequest(const Options& options);

  planning::PlanOptions fleet;
  std::vector<std::string> warnings;
  [[nodiscard]] std::vector<std::string> files() const { return {files_.begin(), files_.end()}; }

  /// The runs among `inputs`.
  planning::FoundJobs find(Inputs inputs);
  /// Once they are read, refuses a --scale for a table that none of them has.
  void require_scaled_tables() const;
  /// The command line, with the policies of --policy and --against.
  planning::CheckOptions check_options();

  /// Reads each run once, which is the first step of a plan. Without --partial, it also prepares the next.
  results::FleetPlan survey(Inputs inputs);
  /// Takes the steps that are left of a prepared plan. Throws InputError if no job could be read.
  Plan finish(results::FleetPlan plan);

  results::Verification verify(Inputs inputs);
  /// Throws InputError if no log could be read.
  Verification finish(results::Verification found);

  /// Simulates the jobs on one cluster, with the shapes that `check` gives them. With `nodes_of_jobs`, the number of
  /// nodes may come from those shapes, and is not searched for.
  results::Capacity share_cluster(Inputs inputs, const planning::CheckOptions& check, bool nodes_of_jobs,
                                  const std::optional<std::string>& deadline = {});

 private:
  void read_node_types();

  input::Changes changes_ = changes();
  Cluster flagged_ = changes_.applied_to({}).cluster;  ///< what the flags say of the cluster
  eventlog::ReadOptions reading_ = reading();
  std::mutex mutex_;
  std::set<std::string> files_;
  std::set<std::string> tables_;  ///< that any run reads
};

}  // namespace spillway::library
