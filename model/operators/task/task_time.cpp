#include <algorithm>
#include <cmath>

#include "model/operators/constants.h"
#include "model/operators/task/datasets.h"
#include "model/partitioning/size_distribution.h"

namespace spillway {

double StageWork::default_seconds(Role role, std::span<const Rows> rows) const {
  const auto seconds = [](Rate rate, const Rows& of) {
    return ((rate.per_row * of.flow().rows) + (rate.per_byte * of.bytes())) * 1e-9;
  };
  if (role.phase == Phase::open) return 0;
  if (role.op == program.writer()) return seconds(measured::kWriteRates.at(program.stage->write.index()), rows.back());
  const Operator& op = *program.operators[role.op];
  const OperatorTraits& traits = program.facts[role.op].traits;
  if (role.phase == Phase::consume) return seconds(traits.speed.consume, rows[*blocked_input(op, traits)]);
  return seconds(traits.speed.emit, rows[role.op]) * (op.inputs.empty() ? 1 : emit_weight_);
}

double StageWork::launch_seconds(bool warm_up) const {
  const auto& time = program.stage->time;
  const double fixed = time ? time->fixed_seconds + (warm_up ? time->warm_up_seconds : 0) : 0;
  return std::max(fixed, measured::kDefaultFixedSeconds) * launch_share_;
}

/// For the shuffle blocks that a task fetches, one from each map task with a row for it, and those that it writes to a
/// SQL shuffle. A shuffle that names no map tasks has none to fetch.
double StageWork::block_seconds(std::size_t task) const {
  std::int64_t blocks = 0;
  for (std::size_t read = 0; read < tasks.reads.size(); ++read) {
    const auto* fetch = program.as<ShuffleRead>(tasks.reads[read]);
    if (fetch == nullptr || fetch->by_map) continue;
    const std::int64_t maps = std::ssize(datasets_.shuffles[fetch->shuffle].rows);
    blocks += std::min(std::max(maps, datasets_.workload.shuffles[fetch->shuffle].maps), tasks.of(task)[read].rows);
  }
  double written = 0;
  if (program.shuffle && datasets_.workload.shuffles[*program.shuffle].api == ShuffleApi::sql) {
    written = std::min(static_cast<double>(datasets_.shuffle_partitions[*program.shuffle]),
                       total_rows_.back() / static_cast<double>(task_count()));
  }
  return (static_cast<double>(blocks) * measured::kSecondsToFetchBlock) + (written * measured::kSecondsToWriteBlock);
}

double StageWork::task_seconds(std::size_t task, double by_default, bool warm_up, sim::Random random) const {
  const auto& time = program.stage->time;
  double seconds = measured::kDefaultFixedSeconds + by_default;
  if (time) {
    const double bytes = bytes_read(task);
    const double relative_size = mean_bytes_read > 0 ? bytes / mean_bytes_read : 1;
    seconds = time->fixed_seconds + (time->mean_seconds * relative_size) +
              (time->seconds_per_million_rows * read_[task].rows / 1e6) +
              (time->seconds_per_gib * bytes / (1_GiB).real()) + (warm_up ? time->warm_up_seconds : 0);
  }
  seconds += block_seconds(task);
  const double spread = time ? time->spread : measured::kDefaultSpread;
  const double sigma = spread > 0 ? std::sqrt((spread * spread) + (drift_ * drift_)) : measured::kLeastSpread;
  return seconds * std::exp((sigma * quick_normal_quantile(random.uniform())) - (sigma * sigma / 2));
}

}  // namespace spillway
