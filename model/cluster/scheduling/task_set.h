#pragma once

#include <memory>
#include <vector>

#include "model/cluster/scheduling/pending_tasks.h"
#include "model/cluster/stage_demand.h"
#include "model/operators/task/stage_work.h"
#include "sim/time.h"

namespace spillway {

/// The tasks of one stage in one trial, and how far each has come.
struct TaskSet {
  static constexpr std::int32_t kUnfinished = -1;

  StageIndex stage = 0;
  std::unique_ptr<StageWork> work;  ///< set when a trial first submits the stage
  const StageDemand* demand = nullptr;
  PendingTasks pending;
  std::vector<std::int32_t> finished_on;  ///< by task: the executor
  std::vector<std::uint8_t> failures;     ///< by task
  std::int64_t unfinished = 0;
  sim::Time last_local_launch{0};
};

}  // namespace spillway
