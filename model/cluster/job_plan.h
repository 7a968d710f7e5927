#pragma once

#include <map>
#include <vector>

#include "model/cluster/stage_demand.h"
#include "model/config/layout.h"
#include "model/operators/task/stage_program.h"
#include "model/workload/stage_graph.h"

namespace spillway {

/// What all the trials of one simulation share. It refers to the workload, which must outlive it.
struct JobPlan {
  /// The executors of one resource profile.
  struct Profile {
    Layout layout;
    SchedulingConf scheduling;
  };

  JobPlan(const Workload& job, const Shape& shape, double data_scale);
  JobPlan(const JobPlan&) = delete;
  JobPlan& operator=(const JobPlan&) = delete;

  [[nodiscard]] const Layout& layout() const { return profiles.front().layout; }
  [[nodiscard]] const Layout& layout_of(StageIndex stage) const { return profiles[profile_of[stage]].layout; }
  [[nodiscard]] const SparkConf& conf() const { return confs.at(Settings{}); }

  const Workload* workload;
  Cluster cluster;
  std::optional<int> nodes;  ///< those of `cluster`, or the one machine of a log
  double scale;
  StageGraph graph;
  std::vector<std::vector<Flow>> flows;  ///< at `scale`
  std::map<Settings, SparkConf> confs;   ///< by what the job set in code
  std::vector<Profile> profiles;         ///< the default one first

  // By stage.
  std::vector<StageProgram> programs;
  std::vector<StageDemand> demands;
  std::vector<std::size_t> profile_of;
};

/// The steps of one trial, roughly, before any is taken.
double estimated_work(const JobPlan& plan);

/// A small job gets many trials, as a few tasks decide its result. The many tasks of a large one average out.
int default_trials(double work_of_one);

}  // namespace spillway
