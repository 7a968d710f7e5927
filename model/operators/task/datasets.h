#pragma once

#include <algorithm>
#include <memory>
#include <utility>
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
  Datasets(const Workload& job, const std::vector<std::vector<Flow>>& flows, double data_scale, WorkMeter& steps)
      : workload{job},
        scale{data_scale},
        meter{steps},
        shuffles(job.shuffles.size()),
        cached_rows(job.caches.size()),
        caches(job.caches.size()) {
    for (const Broadcast& each : job.broadcasts) broadcasts.push_back(broadcast_flow(each, flows, scale));
    for (DatasetIndex index = 0; index < shuffles.size(); ++index) {
      if (const auto producer = job.shuffles[index].producer)
        shuffles[index].row_bytes = flows[*producer].back().row_bytes;
    }
  }

  /// Cuts a stage whose parents have ended into tasks, and sizes the shuffle and the caches that it writes.
  std::unique_ptr<StageWork> plan(const StageProgram& program, std::int64_t cores, sim::Draws partitioning,
                                  sim::Draws draws) {
    StageTasks tasks =
        plan_tasks(program.index, {workload, *program.conf, shuffles, cached_rows, cores, scale, partitioning});
    const std::size_t count = tasks.count();
    meter.spend(WorkMeter::kStage + std::ssize(tasks.slices));
    auto work = std::make_unique<StageWork>(program, std::move(tasks), *this, draws);
    if (const auto shuffle = program.shuffle) {
      shuffles[*shuffle].rows.resize(count);
      shuffles[*shuffle].partitions =
          partition_count(workload.shuffles[*shuffle], program.conf->partitioning, static_cast<std::int64_t>(count));
    }
    std::vector<Rows> rows;
    for (std::size_t task = 0; task < count && !program.caches_filled.empty(); ++task) {
      work->rows_of(task, rows);
      meter.spend(std::ssize(rows) + (WorkMeter::kOperator * std::ssize(program.caches_filled)));
      for (const DatasetIndex cache : program.caches_filled) {
        const Rows& stored = rows[workload.caches[cache].stored_by];
        cached_rows[cache].rows.push_back(stored.count);
        cached_rows[cache].row_bytes = std::max(cached_rows[cache].row_bytes, stored.row_bytes);
        caches[cache].producer = work.get();
        caches[cache].holders.emplace_back();
      }
    }
    // What a reader finds as it starts is what survived.
    for (const OperatorIndex read : work->tasks.reads) {
      if (const auto* cached = program.as<CacheRead>(read)) measure(cached->cache);
    }
    return work;
  }

  /// One block of a cache whose producer has been planned.
  [[nodiscard]] Block block_of(DatasetIndex cache, std::int32_t block, const SparkConf& conf) const {
    const Cache& spec = workload.caches[cache];
    const Produced& produced = cached_rows[cache];
    const double row_bytes = spec.stored_row_bytes.value_or(produced.row_bytes).at(caches[cache].size_quantile);
    Bytes size = size_of(produced.rows[static_cast<std::size_t>(block)], row_bytes) + 1_B;
    const Bytes serialized = conf.consumers.rdd_compress ? share_of(size, kDefaultCompression) + 1_B : size;
    // A size that was given is that of the block as it is stored.
    if (spec.level.serialized && !spec.stored_row_bytes) size = serialized;
    const MemoryMode mode = spec.level.off_heap ? MemoryMode::off_heap : MemoryMode::on_heap;
    return {{BlockId::Kind::cache, cache, block}, size, spec.level.disk ? serialized : 0_B, mode};
  }

  /// A live executor that has the block; null when it is lost.
  [[nodiscard]] const ExecutorMemory* holder_of(DatasetIndex cache, std::int32_t block) const {
    for (const ExecutorMemory* holder : caches[cache].holders[static_cast<std::size_t>(block)]) {
      if (holder->alive && holder->store.holds({BlockId::Kind::cache, cache, block})) return holder;
    }
    return nullptr;
  }

  /// Notes a cache's size, and how much of it is in memory now.
  void measure(DatasetIndex cache) {
    CacheState& state = caches[cache];
    meter.spend(std::ssize(state.holders));
    Bytes size;
    Bytes resident;
    for (std::size_t partition = 0; partition < state.holders.size(); ++partition) {
      const Block block = block_of(cache, static_cast<std::int32_t>(partition), *state.producer->program.conf);
      const auto in_memory = [&](const ExecutorMemory* at) { return at->alive && at->store.in_memory(block.id); };
      size = checked_sum(size, block.size);
      if (std::ranges::any_of(state.holders[partition], in_memory)) resident += block.size;
    }
    // One reader that finds the cache gone matters more than a later one that finds it rebuilt.
    const double fraction = size > 0_B ? resident.real() / size.real() : 0;
    state.resident_fraction = state.size > 0_B ? std::min(fraction, state.resident_fraction) : fraction;
    state.size = size;
  }

  void unpersist(DatasetIndex cache) {
    if (caches[cache].size == 0_B) measure(cache);
    for (std::int32_t block = 0; auto& holders : caches[cache].holders) {
      for (ExecutorMemory* holder : std::exchange(holders, {}))
        holder->store.remove({BlockId::Kind::cache, cache, block});
      ++block;
    }
  }

  const Workload& workload;
  double scale;
  WorkMeter& meter;
  double repeats_quantile = 0.5;    ///< of how closely the rows of a key follow each other
  bool takes_other_growth = false;  ///< for keys whose growth is assumed
  std::vector<Produced> shuffles;
  std::vector<Flow> broadcasts;
  std::vector<Produced> cached_rows;
  std::vector<CacheState> caches;
};

}  // namespace spillway
