#pragma once

#include <memory>
#include <vector>

#include "model/operators/task/stage_work.h"
#include "model/operators/task/work_meter.h"

namespace spillway {

struct CacheState {
  const StageWork* producer = nullptr;
  double size_quantile = 0.5;
  /// By block: the executors that were given it. Their stores say whether they still have it.
  std::vector<std::vector<ExecutorMemory*>> holders;
  Bytes size;                    ///< 0 until it has been measured
  double resident_fraction = 0;  ///< the least that was measured
  Bytes evicted;
  double recomputed_seconds = 0;
};

/// What the stages of one trial have written, by its index in the workload. Mirrors MapOutputTracker and
/// BlockManagerMaster.
struct Datasets {
  /// `flows` are the workload's at `data_scale`.
  Datasets(const Workload& job, const std::vector<std::vector<Flow>>& flows, double data_scale, WorkMeter& steps);

  /// Cuts a stage whose parents have ended into tasks, and sizes the shuffle and the caches that it writes.
  std::unique_ptr<StageWork> plan(const StageProgram& program, std::int64_t cores, sim::Draws partitioning,
                                  sim::Draws draws);

  /// One block of a cache whose producer has been planned.
  [[nodiscard]] Block block_of(DatasetIndex cache, std::int32_t block, const SparkConf& conf) const;
  /// A live executor that has the block; null when it is lost.
  [[nodiscard]] const ExecutorMemory* holder_of(DatasetIndex cache, std::int32_t block) const;
  /// Notes a cache's size, and how much of it is in memory now.
  void measure(DatasetIndex cache);
  void unpersist(DatasetIndex cache);

  const Workload& workload;
  double scale;
  WorkMeter& meter;
  double repeats_quantile = 0.5;    ///< of how closely the rows of a key follow each other
  bool takes_other_growth = false;  ///< for keys whose growth is assumed
  std::vector<Produced> shuffles;
  std::vector<std::int64_t> shuffle_partitions;
  std::vector<Flow> broadcasts;
  std::vector<Produced> cached_rows;
  std::vector<CacheState> caches;
};

}  // namespace spillway
