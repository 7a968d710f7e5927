#include "tools/planning/recommend/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/cluster/summary/cost.h"
#include "model/config/units.h"
#include "tools/inference/observed_shape.h"
#include "tools/planning/remedies.h"

namespace spillway::planning {
namespace {

constexpr int kMostCoresWithoutNode = 8;
/// Without a deadline, the most task slots as a multiple of today's.
constexpr std::int64_t kMostSlotGrowth = 2;
constexpr std::int64_t kMostSlotGrowthOfCure = 4;
/// The model cannot see all that a task holds, so it is not trusted with less. A log shows least of all, so there the
/// floor is an eighth of what the job had, up to 1 GiB.
constexpr Bytes kLeastHeapPerSlot = 256_MiB;
constexpr int kMostHeapCutOfLog = 8;
constexpr Bytes kLargestCompressedHeap = 31_GiB;

constexpr auto kMibLadder = std::to_array<double>(
    {512,  640,   768,   896,   1024,  1280,  1536,  1792,  2048,  2560,  3072,  3584,  4096,  5120,   6144,   7168,
     8192, 10240, 12288, 14336, 16384, 20480, 24576, 28672, 31744, 40960, 49152, 65536, 98304, 131072, 196608, 262144});

constexpr const char* kDynamicKey = "spark.dynamicAllocation.enabled";
/// The settings for the size and number of executors and for the driver's size.
constexpr auto kSizeKeys = std::to_array<std::string_view>(
    {"spark.executor.memory", "spark.executor.cores", "spark.executor.instances", "spark.cores.max", "spark.master",
     kMaxExecutorsKey, "spark.driver.memory", kOffHeapKey});

/// The rung nearest to `factor` times the size.
Bytes scaled_size(Bytes size, double factor) {
  if (size == 0_B || factor == 1) return size;
  const auto distance = [&](double rung) { return std::abs(std::log(rung * (1_MiB).real() / size.real() / factor)); };
  return Bytes::checked((1_MiB).real() * *std::ranges::min_element(kMibLadder, {}, distance));
}

results::Overrides memory_scaled(const MoveStart& from, double factor) {
  results::Overrides step{{std::string{heap_key(from.shape)}, to_spark_size(scaled_size(from.layout.heap, factor))}};
  if (from.layout.off_heap > 0_B) step[kOffHeapKey] = to_spark_size(scaled_size(from.layout.off_heap, factor));
  return step;
}

/// A change of settings by an amount, which is mostly a factor. It is empty where it cannot bear on the job.
using Change = std::function<results::Overrides(const MoveStart&, double)>;

Move each_of(const std::vector<double>& amounts, const Change& change) {
  return [amounts, change](const MoveStart& from) {
    Steps steps;
    for (const double amount : amounts) {
      if (results::Overrides step = change(from, amount); !step.empty()) steps.push_back(std::move(step));
    }
    return steps;
  };
}

Change setting(const char* key) {
  return [key](auto& /*from*/, double value) { return results::Overrides{{key, fmt::format("{}", value)}}; };
}

/// A count times a factor, and at least one away from it.
int away_from(int count, double factor) {
  const int scaled = static_cast<int>(std::lround(count * factor));
  return std::max(factor < 1 ? std::min(scaled, count - 1) : std::max(scaled, count + 1), 1);
}

results::Overrides slots_on_same_heap(const MoveStart& from, double factor) {
  return sizing_overrides(from.shape, with_slots_each(from.layout, away_from(from.layout.slots, factor)));
}

results::Overrides slots_with_memory(const MoveStart& from, double factor) {
  return regrouped(from, away_from(from.layout.slots, factor));
}

double partitions_of(const MoveStart& from) {
  const PartitioningConf& conf = from.conf.partitioning;
  return static_cast<double>(conf.initial_partitions.value_or(conf.shuffle_partitions));
}

results::Overrides partitions(const MoveStart& from, double count) {
  const std::string text = std::to_string(std::max(std::llround(count), 1LL));
  results::Overrides step{{"spark.sql.shuffle.partitions", text}};
  if (from.conf.partitioning.initial_partitions) step[kInitialPartitionsKey] = text;
  return step;
}

results::Overrides partitions_step(const MoveStart& from, double factor) {
  return partitions(from, partitions_of(from) * factor);
}

/// Whole waves leave no slot idle.
results::Overrides waves_step(const MoveStart& from, double waves) {
  return partitions(from, waves * from.layout.executors_granted * from.layout.slots);
}

results::Overrides split_step(const MoveStart& from, double factor) {
  const Bytes size = Bytes::checked(from.conf.partitioning.max_partition_bytes.real() * factor);
  return {{"spark.sql.files.maxPartitionBytes", to_spark_size(std::clamp(size, 16_MiB, 2_GiB))}};
}

/// Adaptive execution is turned on, and never off.
results::Overrides adaptive_step(const MoveStart& from, double advisory_factor) {
  const PartitioningConf& conf = from.conf.partitioning;
  results::Overrides step = with_skew_joins(conf);
  const Bytes advisory = std::max(Bytes::checked(conf.advisory_size.real() * advisory_factor), 1_MiB);
  if (advisory_factor != 1) step["spark.sql.adaptive.advisoryPartitionSizeInBytes"] = to_spark_size(advisory);
  return step;
}

/// Smaller tasks pay only once the heap has shrunk to match.
Change with_less_heap(const Change& change) {
  return [change](const MoveStart& from, double factor) {
    results::Overrides step = change(from, factor);
    step.merge(memory_scaled(from, std::min(factor, 1 / factor)));
    return step;
  };
}

/// `share` of the memory stays on the heap, and half goes to an off-heap pool unless that is all.
results::Overrides off_heap_step(const MoveStart& from, double share) {
  const Bytes total = from.layout.heap + from.layout.off_heap;
  return {{"spark.executor.memory", to_spark_size(scaled_size(total, share))},
          {"spark.memory.offHeap.enabled", share < 1 ? "true" : "false"},
          {kOffHeapKey, share < 1 ? to_spark_size(scaled_size(total, 0.5)) : "0"}};
}

/// Dynamic allocation, with at most this wait before an idle executor goes.
results::Overrides dynamic_step(const MoveStart& from, double idle_seconds) {
  const SchedulingConf& conf = from.conf.scheduling;
  results::Overrides step;
  if (!conf.dynamic.enabled)
    step = {{kDynamicKey, "true"}, {kMaxExecutorsKey, std::to_string(from.layout.executors_requested)}};
  if (!conf.dynamic.enabled && !conf.shuffle_service) step["spark.dynamicAllocation.shuffleTracking.enabled"] = "true";
  if (idle_seconds < conf.dynamic.idle_seconds)
    step["spark.dynamicAllocation.executorIdleTimeout"] = fmt::format("{}s", idle_seconds);
  return step;
}

/// Fewer executors at the least, and at the start.
Steps allocation_floors(const MoveStart& from) {
  const DynamicAllocationConf& conf = from.conf.scheduling.dynamic;
  results::Overrides floor;
  if (conf.min_executors > 1) floor["spark.dynamicAllocation.minExecutors"] = "1";
  Steps steps{floor};
  floor.insert({{"spark.dynamicAllocation.initialExecutors", "1"}, {"spark.executor.instances", "1"}});
  if (conf.initial_executors > 1) steps.push_back(floor);
  return conf.enabled ? steps : Steps{};
}

Steps static_allocation(const MoveStart& from) {
  const int most = from.layout.executors_requested;
  if (!from.conf.scheduling.dynamic.enabled || most >= kMaxExecutors) return {};
  return {{{kDynamicKey, "false"}, {"spark.executor.instances", std::to_string(most)}}};
}

/// Broadcasts that are off stay off: someone chose that, for a reason that no log shows.
results::Overrides broadcast_step(const MoveStart& from, double mib) {
  const Bytes today = from.conf.partitioning.broadcast_threshold;
  const Bytes size = Bytes::checked(mib * (1_MiB).real());
  for (const SortMergeJoin* join : operators_of<SortMergeJoin>(from.workload)) {
    if (today >= 0_B && join->switches && join->switches->estimate > today && join->switches->estimate <= size)
      return {{"spark.sql.autoBroadcastJoinThreshold", to_spark_size(size)}};
  }
  return {};
}

/// A logged peak includes garbage, but is only sampled, so the driver keeps twice as much, grown with the data.
Steps smaller_driver(const input::Input& input, const MoveStart& from, double scale) {
  if (!input.log || input.log->run.outcome != eventlog::RunOutcome::succeeded) return {};
  const auto& executors = input.log->run.executors;
  const auto driver = std::ranges::find(executors, "driver", &eventlog::ObservedExecutor::id);
  if (driver == executors.end() || driver->peaks.heap == 0_B) return {};
  const double need = std::min(driver->peaks.heap.real() * 2 * std::max(scale, 1.0), from.layout.driver_heap.real());
  const Bytes heap = round_size_up(std::max(Bytes::checked(need), 1_GiB));
  return heap < from.layout.driver_heap ? Steps{{{"spark.driver.memory", to_spark_size(heap)}}} : Steps{};
}

}  // namespace

results::Overrides regrouped(const MoveStart& from, int slots) {
  results::Overrides step = sizing_overrides(from.shape, with_slots_each(from.layout, slots));
  step.merge(memory_scaled(from, static_cast<double>(slots) / from.layout.slots));
  return step;
}

ShapeSpace::ShapeSpace(const input::Input& input, const Goal& goal, double scale, const Prediction& today)
    : input_{input}, goal_{goal}, grown_scale_{scale * (1 + goal.growth)}, safe_today_{is_safe(today.verdict)} {
  for (const StagePrediction& stage : today.stages) widest_stage_ = std::max(widest_stage_, stage.tasks);
  const Cluster cluster = effective_cluster(input.shape);
  const Layout& layout = today_.layout;
  const std::int64_t slots =
      std::int64_t{std::max(layout.cannot_start ? layout.executors_requested : layout.executors_granted, 1)} *
      layout.slots;
  most_slots_ = goal.deadline ? kIntMax : slots * (safe_today_ ? kMostSlotGrowth : kMostSlotGrowthOfCure);
  // Nothing says that the one machine of a log has room for more than the run used.
  one_machine_ = !goal.deadline && goal.node_types.empty() && !cluster.node.cores && input.log &&
                 cluster.manager == Manager::standalone && !layout.container_enforced &&
                 inference::ran_on_one_host(input.log->run);
  if (one_machine_) most_slots_ = slots;
}

std::optional<Relocation> ShapeSpace::fit(Relocation to, const Needs& needs) const try {
  const Layout wanted = compute_layout(to.applied_to(input_.shape));
  std::erase_if(to.conf, [&](const auto& change) {
    const auto& [key, value] = change;
    const auto old = settings_.find(key);
    const bool count = key == "spark.cores.max" || key == kMaxExecutorsKey;
    return count || goal_.keeps({key}) || (old == settings_.end() ? !value : value == old->second) ||
           (key == "spark.executor.instances" && !varies_executors_) ||
           ((key == "spark.executor.cores" || key == "spark.master") && !varies_cores_) ||
           (key == heap_key(input_.shape) && !varies_heap_);
  });
  const Shape shape = to.applied_to(input_.shape);
  const int slots_each = varies_cores_ ? wanted.slots : compute_layout(shape).slots;
  Sizing size{.cores = results::only_if(varies_cores_, wanted.cores)};
  if (varies_heap_) {
    const Bytes by_log = today_.layout.heap / today_.layout.slots / kMostHeapCutOfLog;
    const Bytes each = std::clamp(input_.workload.evidence.planned_with ? by_log : 0_B, kLeastHeapPerSlot, 1_GiB);
    size.heap = std::max({wanted.heap, 512_MiB, round_size_up(each * slots_each)});
  }
  if (varies_executors_ && wanted.executors_requested < kMaxExecutors) {
    // A job on several executors keeps two, so that it has one to fail over to.
    const int today = today_.layout.executors_requested;
    const std::int64_t least = std::min(today, 2);
    const std::int64_t most =
        std::min<std::int64_t>(most_slots_ / slots_each, one_machine_ && safe_today_ ? today : kIntMax);
    if (least > most) return std::nullopt;
    size.executors = static_cast<int>(std::clamp<std::int64_t>(wanted.executors_requested, least, most));
  } else if (!varies_executors_ && size.cores && settings_.contains("spark.cores.max")) {
    size.executors = today_.layout.executors_requested;
  }
  if (varies_cores_ && wanted.cores != today_.layout.cores) {
    const double most_cores =
        std::min<double>(shape.cluster.node.cores.value_or(local_ ? 0 : kMostCoresWithoutNode), kMostCoresOnNode);
    const std::int64_t slots = std::int64_t{today_.layout.executors_requested} * wanted.slots;
    if (wanted.cores > most_cores || (!varies_executors_ && slots > most_slots_)) return std::nullopt;
  }
  return filled(to.with(sizing_overrides(shape, size)), needs);
} catch (const InputError&) {
  return std::nullopt;  // past one of the limits on sizes
}

std::optional<Relocation> ShapeSpace::filled(Relocation to, const Needs& needs) const {
  const Shape shape = to.applied_to(input_.shape);
  const Cluster cluster = effective_cluster(shape);
  const auto layout_with = [&](std::optional<Bytes> heap) {
    const Shape sized = heap ? with_overrides(shape, {{"spark.executor.memory", to_spark_size(*heap)}}) : shape;
    return compute_layout(with_overrides(sized, settings_for(needs, sized)));
  };
  Layout layout = layout_with({});
  if (layout.cannot_start) return std::nullopt;
  const bool by_node = cluster.node.price_per_hour && nodes_held(layout, cluster, 1);

  // Without a container, nothing sets memory aside for the JVM beside its heap, so the heap must not fill the node.
  if (varies_heap_ && layout.container_enforced) {
    // A manager that counts only memory would put more executors on a node than it has cores for.
    const int by_cores = std::max(static_cast<int>(cluster.node.cores.value_or(kMaxExecutors)) / layout.cores, 1);
    const int on_node = std::min(layout.executors_per_node.value_or(0), by_cores);
    const auto costs_the_same = [&](const Layout& larger) {
      if (larger.cannot_start || larger.executors_granted < layout.executors_granted) return false;
      return by_node ? larger.executors_per_node >= on_node && larger.executors_displaced <= layout.executors_displaced
                     : larger.granted == layout.granted;
    };
    Bytes most = by_node && cluster.node.memory ? *cluster.node.memory / on_node
                                                : layout.heap + layout.granted - layout.container;
    if (layout.heap <= kLargestCompressedHeap) most = std::min(most, kLargestCompressedHeap);
    const Bytes step = most < 8_GiB ? 128_MiB : 1_GiB;
    layout = layout_with(
        largest_size(layout.heap, most, step, [&](Bytes heap) { return costs_the_same(layout_with(heap)); }));
    to.conf["spark.executor.memory"] = to_spark_size(layout.heap);
  }

  const bool dynamic = resolve_conf(shape).scheduling.dynamic.enabled;
  int executors = layout.executors_granted;
  if (by_node && !dynamic) executors = std::min(executors_on_same_nodes(layout, executors), kMaxExecutors - 1);
  if (const auto limit = goal_.node_limit(to.node); limit && nodes_held(layout, cluster, executors) > limit) {
    executors =
        ((*limit - nodes_beside_workers(cluster)) * layout.executors_per_node.value_or(1)) - layout.executors_displaced;
  }
  const int least = std::min(dynamic ? 1 : layout.executors_requested, today_.layout.executors_granted);
  if (executors < std::max(varies_executors_ ? std::min(least, 2) : least, 1)) return std::nullopt;
  if (!varies_executors_ || executors == layout.executors_requested) return to;
  return to.with(sizing_overrides(shape, {.executors = executors}));
}

std::vector<Move> ShapeSpace::moves(const Candidate& from, bool only_sizes) const {
  std::vector<Move> all;
  const auto add = [&](bool applies, std::initializer_list<Move> more) {
    if (applies) all.insert(all.end(), more);
  };
  const auto remedy = [](const char* name) -> Move { return std::bind_front(steps_of, name); };
  const Change executors = [this](const MoveStart& start, double factor) -> results::Overrides {
    // Dynamic allocation never asks for more than its tasks can use, whatever its limit.
    const bool bounded = start.conf.scheduling.dynamic.enabled && safe_today_;
    const int granted = start.layout.executors_granted;
    const int count =
        static_cast<int>(std::min<std::int64_t>(granted, bounded ? (widest_stage_ / start.layout.slots) + 1 : granted));
    if (factor > 1 && (count < granted || count * factor + 1 >= kMaxExecutors)) return {};
    return sizing_overrides(start.shape, {.executors = away_from(count, factor)});
  };
  if (from.standing.grade >= Standing::Grade::over_budget) {
    const auto heap = [](const MoveStart& start) {
      return steps_of(start.layout.cannot_start ? "less heap" : "more heap", start);
    };
    add(true, {remedy("more partitions"), remedy("splitting skewed partitions"), remedy("smaller file splits")});
    add(varies_heap_, {heap});
    add(varies_cores_, {remedy("fewer cores"), each_of({0.5, 0.25, 0.1}, slots_with_memory)});
    add(varies_executors_, {each_of({1.1, 1.25, 2}, executors)});
    // No log timed the shuffles and sorts that would replace a broadcast, so they are only a cure.
    add(from.standing.grade == Standing::Grade::unsafe, {remedy("no broadcast joins")});
    if (from.standing.grade > Standing::Grade::over_budget) return all;
  }

  const bool strained =
      from.standing.grade != Standing::Grade::meets || from.prediction.spill.memory.high > 0_B ||
      std::ranges::any_of(from.prediction.caches, [](const auto& cache) { return cache.resident_fraction < 1; });
  const bool elastic = varies_executors_ && !goal_.keeps({kDynamicKey}) && !today_.may_have<StateStore>();
  const bool shuffles = std::ranges::any_of(today_.workload.shuffles, [](const Shuffle& shuffle) {
    return shuffle.api == ShuffleApi::sql && !shuffle.partitions && shuffle.partitioning != Partitioning::single;
  });
  const bool adapts =
      shuffles && today_.conf.version >= SparkVersion{3, 0, 0} && !goal_.keeps({"spark.sql.adaptive.enabled"});
  // It comes first, because splitting a hot key changes what every other move can gain.
  add(adapts && !only_sizes, {each_of({1, 0.25}, adaptive_step), each_of({0.25}, with_less_heap(adaptive_step))});
  add(varies_heap_, {each_of({0.83, 0.7, 0.5, 0.35, 0.25, 0.12}, memory_scaled)});
  add(varies_heap_ && strained, {each_of({1.2, 1.5}, memory_scaled), each_of({2, 4, 8}, memory_scaled)});
  add(elastic && !only_sizes, {each_of({15, 30, HUGE_VAL}, dynamic_step)});
  add(varies_executors_, {each_of({0.96, 0.9, 0.75, 0.5, 0.25}, executors), each_of({1.1, 1.25, 2}, executors)});
  add(varies_cores_, {each_of({1.1, 2, 4}, slots_on_same_heap), each_of({1.1, 2, 4}, slots_with_memory),
                      each_of({0.9, 0.5, 0.25}, slots_with_memory)});
  add(varies_cores_ && strained, {each_of({0.9, 0.5}, slots_on_same_heap)});
  if (only_sizes) return all;

  const bool counts = shuffles && !goal_.keeps({"spark.sql.shuffle.partitions", kInitialPartitionsKey});
  add(counts, {each_of({2, 4, 8, 16}, with_less_heap(partitions_step)), each_of({0.5}, partitions_step),
               each_of({2, 1}, waves_step)});
  const auto times_today = [this](const MoveStart& start, double factor) {
    return partitions(start, factor * partitions_of(today_));
  };
  add(counts && strained, {each_of({2, 4}, partitions_step), each_of({8, 16, 32}, times_today)});
  add(today_.may_have<FileRead>(),
      {each_of({0.5, 0.25}, split_step), each_of({2, 4}, split_step), each_of({0.5}, with_less_heap(split_step))});
  add(elastic, {allocation_floors});
  add(elastic && today_.conf.scheduling.dynamic.enabled, {static_allocation});
  // Where the container leaves the off-heap pool out, it would seem to cost nothing.
  const bool moves_pool = varies_heap_ && !goal_.keeps({"spark.memory.offHeap.enabled", kOffHeapKey});
  const bool pays_for_pool = today_.layout.container_enforced && today_.conf.version >= SparkVersion{3, 1, 0};
  add(moves_pool && pays_for_pool && (strained || today_.layout.off_heap > 0_B), {each_of({0.5, 0.25}, off_heap_step)});
  add(moves_pool && from.prediction.layout.off_heap > 0_B, {each_of({1}, off_heap_step)});
  add(!local_, {[this](const MoveStart& start) { return smaller_driver(input_, start, grown_scale_); }});
  const Change pool = setting("spark.memory.fraction");
  const Change storage = setting("spark.memory.storageFraction");
  add(goal_.tune_fractions, {each_of({0.7, 0.8}, pool), each_of({0.6, 0.5, 0.4}, pool)});
  add(goal_.tune_fractions && !today_.workload.caches.empty(),
      {each_of({0.3, 0.1}, storage), each_of({0.7, 0.9}, storage)});
  // Last, each change to Spark SQL's settings is taken back, in case the others have made it needless.
  const Move undo = [this, &from](const MoveStart& /*start*/) {
    Steps steps;
    for (const auto& [key, value] : from.asked.conf) {
      if (key.starts_with("spark.sql."))
        steps.push_back({{key, settings_.contains(key) ? std::optional{settings_.at(key)} : std::nullopt}});
    }
    return steps;
  };
  add(true, {each_of({32, 128}, broadcast_step), undo});
  return all;
}

double ShapeSpace::price_of_change(const Candidate& candidate) const {
  constexpr double kOfAnyChange = 0.002;
  constexpr double kOfDoubling = 0.001;
  /// It changes how the data is cut, or a setting that few jobs touch.
  constexpr double kOfOtherSetting = 0.01;
  /// It changes the plan, or where pages live.
  constexpr double kOfOtherPlan = 0.03;
  if (candidate.to.conf.empty()) return 0;
  const auto doublings = [](double a, double b) { return a > 0 && b > 0 ? std::abs(std::log2(a / b)) : 0; };
  const Layout& layout = candidate.prediction.layout;
  const double reshaping = doublings(layout.cores, today_.layout.cores) +
                           (doublings(layout.executors_granted, today_.layout.executors_granted) / 2);
  double price = (goal_.change_weight * (kOfAnyChange + (kOfDoubling * reshaping))) +
                 (kOfDoubling * doublings(layout.heap.real(), today_.layout.heap.real()));
  for (const auto& [key, value] : candidate.asked.conf) {
    const bool other_plan = key == "spark.sql.autoBroadcastJoinThreshold" || key == "spark.memory.offHeap.enabled";
    if (std::ranges::count(kSizeKeys, key) == 0) price += other_plan ? kOfOtherPlan : kOfOtherSetting;
  }
  return price;
}

}  // namespace spillway::planning
