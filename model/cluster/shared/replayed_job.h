#pragma once

#include <vector>

#include "model/cluster/job_plan.h"
#include "model/cluster/shared/night.h"
#include "model/cluster/simulate.h"
#include "model/cluster/task_times.h"

namespace spillway {

/// What an application asks of a cluster manager.
struct ContainerDemand {
  std::vector<Resources> executors;  ///< by profile
  std::optional<Resources> driver;   ///< or YARN's application master
  bool by_memory_alone = false;
  bool takes_every_worker = false;  ///< as a standalone application does without spark.cores.max
};

ContainerDemand demand_of(const JobPlan& plan);

/// A job that has been through its trials, with all the nodes that it asks for. It can then play its part in any
/// number of nights. Throws as `simulate` does.
struct ReplayedJob {
  ReplayedJob(const Workload& job, const Shape& shape, const SimulationOptions& options);

  Workload workload;
  JobPlan plan;
  ContainerDemand demand;
  std::vector<TaskTimes> trials;  ///< none if the shape cannot start
  Prediction prediction;          ///< without assumptions
};

}  // namespace spillway
