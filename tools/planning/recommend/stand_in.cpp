#include <cmath>

#include "model/cluster/summary/cost.h"
#include "model/config/effective_cluster.h"
#include "tools/planning/recommend/goal.h"
#include "tools/planning/recommend/shape_search.h"
#include "tools/planning/sizing.h"

namespace spillway::planning {
namespace {

/// A joined task takes at most this share of the job's time, which bounds what its stage can be off by.
constexpr double kLongestJoinedTask = 0.003;
/// A part of the cluster is cut to about these steps, keeps this many executors, and may be off by this share.
constexpr double kWorkOfPart = 4e5;
constexpr double kLeastExecutorsOfPart = 16;
constexpr double kErrorOfPart = 0.05;

std::int64_t part_of(std::int64_t count, double share) {
  return std::max(std::llround(static_cast<double>(count) * share), 1LL);
}

void join_short_tasks(Workload& job, const Prediction& today) {
  if (today.stages.size() != job.stages.size()) return;  // a join was switched, so today's stages are not these
  const double slots = static_cast<double>(today.layout.executors_granted) * today.layout.slots;
  for (StageIndex index = 0; index < job.stages.size(); ++index) {
    Stage& stage = job.stages[index];
    auto* read = stage.operators.size() == 1 ? std::get_if<PartitionRead>(&stage.operators.front().kind) : nullptr;
    if (read == nullptr || !stage.time || !std::holds_alternative<std::monostate>(stage.write) ||
        !stage.residuals.empty())
      continue;
    TaskTime& time = *stage.time;
    const double seconds = today.stages[index].seconds * std::min(slots / static_cast<double>(read->count), 1.0);
    const std::int64_t count = part_of(read->count, std::min(seconds / today.seconds.median / kLongestJoinedTask, 1.0));
    const double joined = static_cast<double>(read->count) / static_cast<double>(count);
    read->count = count;
    time.fixed_seconds *= joined;
    time.mean_seconds *= joined;
    time.spread /= std::sqrt(joined);
  }
}

}  // namespace

StandIn::StandIn(Workload job, const Shape& shape, const Prediction& today, const SimulationOptions& options)
    : job_{std::move(job)} {
  if (!results::finishes(today) || today.seconds.median <= 0) return;
  join_short_tasks(job_, today);
  const double share =
      std::max(kWorkOfPart / work_of_one_trial(today), kLeastExecutorsOfPart / today.layout.executors_granted);
  if (share > 0.5) return;
  share_ = share;
  const Prediction part = predict(shape, with_trials(1, options));
  const auto differ = [](double a, double b) { return std::abs(a - b) > kErrorOfPart; };
  // The driver has less to do in a part. What it needs shows when a shape is confirmed.
  for (const auto limit : {&Peaks::heap, &Peaks::container, &Peaks::execution}) {
    if (differ(spare_share(part, limit), spare_share(today, limit))) share_ = 1;
  }
  if (part.verdict != today.verdict || differ(part.seconds.median / today.seconds.median, 1)) share_ = 1;
}

Prediction StandIn::predict(const Shape& shape, SimulationOptions options) const {
  if (!is_part()) return try_simulate(job_, shape, options);
  const Layout whole = compute_layout(shape);
  const int executors = static_cast<int>(part_of(whole.executors_granted, share_));
  const double share = static_cast<double>(executors) / std::max(whole.executors_granted, 1);

  Workload job = job_;
  for (Stage& stage : job.stages) {
    for (Operator& op : stage.operators) {
      if (auto* read = std::get_if<PartitionRead>(&op.kind)) read->count = part_of(read->count, share);
    }
  }
  for (Shuffle& shuffle : job.shuffles) {
    if (shuffle.partitions) shuffle.partitions = part_of(*shuffle.partitions, share);
  }
  results::Overrides conf = sizing_overrides(shape, {.executors = executors});
  const PartitioningConf counts = resolve_conf(shape).partitioning;
  for (const auto& [key, count] : {std::pair{"spark.sql.shuffle.partitions", std::optional{counts.shuffle_partitions}},
                                   {kInitialPartitionsKey, counts.initial_partitions},
                                   {"spark.default.parallelism", counts.default_parallelism}}) {
    if (count) conf[key] = std::to_string(part_of(*count, share));
  }
  options.scale *= share;
  Prediction prediction = try_simulate(job, with_overrides(shape, conf), options);
  if (!results::has_figures(prediction)) return prediction;

  const Cluster cluster = effective_cluster(shape);
  const double dearer = hourly_cost(whole, cluster) / hourly_cost(prediction.layout, cluster);
  prediction.cost.unit_hours *= dearer;
  if (prediction.cost.amount) *prediction.cost.amount *= dearer;
  prediction.task_seconds /= share;
  prediction.spill.disk.high = Bytes::checked(prediction.spill.disk.high.real() / share);
  prediction.layout = whole;
  return prediction;
}

}  // namespace spillway::planning
