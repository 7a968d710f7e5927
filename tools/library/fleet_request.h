#pragma once

#include <mutex>
#include <set>
#include <span>
#include <string>

#include "tools/library/request.h"
#include "tools/planning/check/find_jobs.h"
#include "tools/planning/fleet/plan_options.h"
#include "tools/results/fleet_plan.h"

namespace spillway::library {

/// One call of `plan`: its options as the planner takes them, and the files that it has read.
class FleetRequest {
 public:
  /// Throws InputError for a bad or unknown flag.
  explicit FleetRequest(const Options& options);
  FleetRequest(const FleetRequest&) = delete;
  FleetRequest& operator=(const FleetRequest&) = delete;

  [[nodiscard]] const planning::PlanOptions& options() const { return options_; }
  [[nodiscard]] planning::ReportProgress progress() const { return request_.progress(); }

  [[nodiscard]] std::vector<std::string> files() const { return {files_.begin(), files_.end()}; }

  /// The runs among `inputs`. A folder without any is an error, unless this is a `part`.
  planning::FoundJobs find(std::span<const std::string> inputs, bool part);
  /// Finds them, and reads each once.
  results::FleetPlan survey(std::span<const std::string> inputs, bool part);

  /// Takes the steps that are left after planning::join_parts. Throws InputError if no job could be read.
  Plan finish(results::FleetPlan plan);

 private:
  void read_nodes();

  Request request_;
  input::Changes changes_;
  eventlog::ReadOptions reading_;
  planning::PlanOptions options_;
  std::mutex mutex_;
  std::set<std::string> files_;
  std::set<std::string> tables_;  ///< that any run reads
};

}  // namespace spillway::library
