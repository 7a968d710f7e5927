#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "model/cluster/prediction.h"
#include "model/memory/gauge.h"

namespace spillway {

struct StageOutcome {
  std::int64_t tasks = 0;
  std::int64_t spilling_tasks = 0;
  double start_seconds = 0;
  double end_seconds = 0;
  double task_seconds = 0;
  Bytes memory_spilled;
  Bytes disk_spilled;
  Bytes shuffle_written;
  Bytes peak_execution;  ///< the highest of its tasks
  double summed_peaks = 0;
  bool finished = false;
  double output_rows = 0;  ///< of the tasks that succeeded
  double output_bytes = 0;
  double sent_bytes = 0;  ///< to the driver, as they were serialised
  double largest_sent = 0;

  std::array<Bytes, 5> task_bytes{};
  std::string_view spiller;
  Bytes protected_at_spill;  ///< the most that a spilling task could not evict
};

/// The time for which executors and their nodes have been held, added up.
struct HeldTime {
  double executor_seconds = 0;
  double node_seconds = 0;
};

/// What one trial shows of a job's tasks, without what depends on where each ran. Memory follows an executor's shape
/// and hardly the number of executors, so these times hold on whatever part of a shared cluster the job gets.
struct TaskTimes {
  struct Task {
    float seconds = 0;                 ///< of all its attempts
    std::array<float, 3> node_load{};  ///< the shares of a node's cores, disk and network that it keeps busy
  };
  struct Stage {
    std::vector<Task> tasks;
    double warm_up_seconds = 0;  ///< more for the stage's first task in each slot: the mean over `warm_ups`
    int warm_ups = 0;
  };

  std::vector<Stage> stages;
  double late_executor_seconds = 0;
  bool failed = false;  ///< the job died, so tasks are missing
};

/// What one trial leaves behind.
struct TrialResult {
  std::optional<Incident> incident;  ///< the last limit that was passed
  bool job_failed = false;           ///< otherwise retries got past it
  std::string_view stuck;            ///< why the trial could not reach an end, if it could not
  double seconds = 0;
  double gc_seconds = 0;
  Bytes memory_spilled;
  Bytes disk_spilled;
  std::int64_t failed_tasks = 0;
  std::int64_t lost_executors = 0;
  double steps = 0;
  std::vector<HeldTime> held;  ///< by profile
  Gauges worst;
  std::vector<StageOutcome> stages;
  std::vector<CachePrediction> caches;
  TaskTimes times;  ///< of no stage, unless they were asked for
};

}  // namespace spillway
