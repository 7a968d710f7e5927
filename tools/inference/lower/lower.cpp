#include <algorithm>
#include <cmath>

#include "model/config/settings_catalog.h"
#include "model/memory/measured.h"
#include "model/partitioning/stage_tasks.h"
#include "tools/inference/lower/lowering.h"

namespace spillway::inference {

Stream Lowering::add(OperatorKind kind) const {
  if (inputs.size() == 1) return tree.add(std::move(kind), inputs);
  const bool sorted = std::ranges::all_of(inputs, [&](const Stream& input) { return is_any_of<Sort>(tree[input]); });
  return tree.add(std::move(kind), {tree.add(Zip{sorted ? ZipMode::cogroup : ZipMode::pair}, inputs)});
}

Stream Lowering::add_counting(OperatorKind kind) const {
  Stream out = add(std::move(kind));
  if (stage().successes > 0) tree[out].rows = op().rows.total;
  out.op_rows = op().rows.total;
  return out;
}

Stream Lowering::add_stacking(OperatorKind kind) const {
  Stream out = tree.add(std::move(kind), inputs);
  out.op_width = solved().row_bytes;
  return out;
}

void Lowering::assume(std::string_view code, std::string message) const {
  if (std::ranges::count(assumptions, code, &Assumption::code) > 0) return;
  assumptions.push_back({std::string{code}, site.stage, std::move(message)});
}

template <typename Kind, typename... Kinds>
concept OneOf = (std::same_as<Kind, Kinds> || ...);

/// These hold nothing. Exchanges and subqueries end a stage, and a scan with an input only reshapes it.
template <OneOf<sparkplan::Filter, sparkplan::UserFunction, sparkplan::Coalesce, sparkplan::Scan, sparkplan::CacheScan,
                sparkplan::Write, sparkplan::Exchange, sparkplan::ShuffleReader, sparkplan::BroadcastExchange,
                sparkplan::Subquery, StageOutput>
              Kind>
static Stream lower_operator(const Kind& /*kind*/, const Lowering& at) {
  return at.inputs.size() == 1 ? at.inputs.front() : at.add(Project{});
}

static Stream lower_operator(const sparkplan::Unknown& /*node*/, const Lowering& at) {
  return at.add(Unmodelled{at.op().node->name});
}

static Stream lower_operator(const sparkplan::Union& /*node*/, const Lowering& at) {
  if (at.inputs.size() == 1) return at.inputs.front();
  return at.op().as<PlanOperator>()->inputs_share_tasks ? at.add_stacking(Zip{ZipMode::concatenate})
                                                        : at.add_stacking(Union{});
}

static Stream lower_operator(const RddCogroup& /*role*/, const Lowering& at) {
  return at.add_stacking(Zip{ZipMode::concatenate});
}

static Stream lower_operator(const RddCombine& combine, const Lowering& at) {
  at.assume("rdd_objects",
            "RDD object sizes come from Spark's own estimates, and how often keys repeat is not logged.");
  return at.add(combine);
}

static Stream lower_operator(const sparkplan::Sort& sort, const Lowering& at) {
  return at.add(Sort{sort.by_radix(), at.stage().files && at.stage().files->sort == at.site.op});
}

static Stream lower_operator(const ShuffleRead& read, const Lowering& at) {
  const ShuffleEstimates& shuffle = at.estimates.shuffles[read.shuffle];
  if (shuffle.sized_by == at.site.stage && (!shuffle.keys.hot.empty() || shuffle.keys.zipf > 0)) {
    at.assume("keys_bounded",
              "A log shows partitions and not keys, so trials cover a range of sizes for the largest keys.");
  }
  return at.tree.read(read, at.op().rows.total, at.solved().row_bytes);
}

static Stream lower_operator(const CacheRead& read, const Lowering& at) {
  return at.tree.read(read, at.op().rows.total, at.solved().row_bytes);
}

static Stream lower_operator(const CacheStore& fill, const Lowering& at) {
  if (!at.observed.caches[fill.cache].stored_bytes) {
    at.assume("cache_size", "The log does not show the size of a cache; spark.eventLog.logBlockUpdates.enabled would.");
  }
  return at.add(fill);
}

static Stream lower_operator(const PlanOperator& /*role*/, const Lowering& at) {
  const sparkplan::Node& node = *at.op().node;
  Stream out = std::visit([&](const auto& kind) { return lower_operator(kind, at); }, node.kind);
  if (node.unknown.empty()) return out;
  out.rows = at.op().rows.total;
  out.width = at.solved().row_bytes;
  return at.tree.add(Unmodelled{node.unknown}, {out});
}

namespace {

/// A count that Spark chose, and that no logged setting explains, is its vendor's default for that setting.
void keep_default_partition_count(const ObservedStage& stage, const Estimates& estimates, Settings& conf) {
  if (!stage.shuffle || stage.operators.back().node == nullptr || estimates.shuffles[*stage.shuffle].partitions) return;
  const std::int64_t count = estimates.shuffles[*stage.shuffle].logged_partitions.value_or(1);
  const PartitioningConf& logged = stage.conf->partitioning;
  if (count == 1 || count == initial_partition_count(logged)) return;
  const bool by_initial = logged.adaptive && logged.coalesce && logged.initial_partitions;
  conf[by_initial ? "spark.sql.adaptive.coalescePartitions.initialPartitionNum" : "spark.sql.shuffle.partitions"] =
      std::to_string(count);
}

void lower_stage(const Observations& observed, const Estimates& estimates, StageIndex index, Workload& workload) {
  const ObservedStage& logged = observed.stages[index];
  Stage& stage = workload.stages.emplace_back(Stage{
      .id = logged.log->id, .call_site = logged.log->name, .time = estimates.times[index], .conf = logged.set_in_code});
  keep_default_partition_count(logged, estimates, stage.conf);
  if (const Settings* profile = find_in(observed.run->profiles, logged.log->profile);
      profile && logged.log->profile != 0) {
    stage.profile = fmt::format("profile {}", logged.log->profile);
    workload.profiles[stage.profile] = *profile;
  }

  OperatorTree tree{stage.operators};
  std::vector<Assumption> assumptions;
  std::vector<Stream> streams;
  for (const ObservedOperator& op : logged.operators) {
    Lowering at{observed, estimates, {index, streams.size()}, {}, tree, assumptions};
    for (const std::size_t input : op.inputs) at.inputs.push_back(streams[input]);
    Stream out = std::visit([&](const auto& role) { return lower_operator(role, at); }, op.role);
    if (at.solved().spill_compression && !op.as<StageOutput>())
      tree[out].spill_compression = at.solved().spill_compression;
    out.rows = op.rows.total;
    out.width = at.solved().row_bytes;
    if (const auto* fill = op.as<CacheStore>())
      workload.caches.push_back(lower_cache(observed, estimates, fill->cache, out.op));
    if (op.as<StageOutput>()) stage.write = lower_write(at, out);
    streams.push_back(out);
  }
  tree.settled(streams.back());
  std::ranges::move(assumptions, std::back_inserter(workload.assumptions));
}

Estimate spark_storage_bytes(const Observations& observed) {
  const std::int64_t scans = std::ranges::count_if(observed.sites, [&](Site site) {
    return observed.at(site).scan() && observed.at(site).scan()->source == sparkplan::Scan::Of::files;
  });
  const auto earlier_stages = std::clamp<std::int64_t>(std::ssize(observed.stages) - 1, 0, measured::kStagesKept);
  const Bytes all = (measured::kScanSettings * std::min<std::int64_t>(scans, measured::kScansKept)) +
                    (measured::kStageCode * earlier_stages);
  return {std::round(measured::kLeastKept * all.real()), std::round(measured::kMostKept * all.real())};
}

}  // namespace

Workload lower(const Observations& observed, const Estimates& estimates) {
  Workload workload;
  for (const std::string& gap : observed.run->gaps) workload.assumptions.push_back({"log_gap", std::nullopt, gap});
  Settings planned_with = plan_settings(observed.shape.conf);
  for (StageIndex index = 0; index < observed.stages.size(); ++index) {
    lower_stage(observed, estimates, index, workload);
    planned_with.merge(plan_settings(workload.stages.back().conf));
  }
  workload.shuffles.assign(estimates.shuffles.begin(), estimates.shuffles.end());
  for (DatasetIndex index = 0; index < observed.broadcasts.size(); ++index) {
    workload.broadcasts.push_back(lower_broadcast(observed, estimates, index));
  }
  workload.evidence.planned_with = std::move(planned_with);
  workload.evidence.spark_storage_bytes = spark_storage_bytes(observed);
  name_stages(observed, workload);
  order_stages(observed, workload);
  return workload;
}

}  // namespace spillway::inference
