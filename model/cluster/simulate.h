#pragma once

#include <cstdint>
#include <functional>

#include "model/cluster/prediction.h"
#include "model/cluster/trial_result.h"
#include "model/config/shape.h"
#include "model/workload/growth.h"
#include "model/workload/workload.h"

namespace spillway {

/// Calls `body` once for each number below `count`, in any order and on any threads, and passes on what it throws.
using ForEach = std::function<void(int count, const std::function<void(int)>& body)>;

struct SimulationOptions {
  int trials = 0;  ///< 0: chosen by the size of the job
  std::uint64_t seed = 1;
  double scale = 1;
  TableScales table_scales;          ///< for these tables, in place of `scale`
  double max_work = 1e10;            ///< steps over all trials
  bool timeline = false;             ///< also keep the median trial in detail
  bool task_times = false;           ///< also keep the time of every task in each trial
  ForEach for_each;                  ///< runs the trials; empty: one after another
  std::function<void()> checkpoint;  ///< called often within each trial; cancels by throwing
};

/// Predicts a workload on a shape. Pure: the same arguments give the same result, however the trials are run.
/// Throws InputError for a setting that Spark would not parse, a cycle, or too much work.
Prediction simulate(const Workload& workload, const Shape& shape, const SimulationOptions& options = {});

struct SimulatedTrials {
  std::optional<Workload> replanned;  ///< what was run, if growth or a join's switch made that another workload
  std::vector<TrialResult> results;
};

/// The trials that `simulate` would sum up, whatever the workload's evidence says. The shape must be able to start.
SimulatedTrials simulate_trials(const Workload& workload, const Shape& shape, const SimulationOptions& options);

}  // namespace spillway
