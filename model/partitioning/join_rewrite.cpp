#include <algorithm>
#include <set>
#include <utility>

#include "model/partitioning/join_choice.h"
#include "model/workload/stage_graph.h"
#include "model/workload/workload.h"

namespace spillway {
namespace {

using StageSwitches = JoinSwitches::mapped_type;

/// What its readers need of each operator, once the switches are made.
std::vector<RequiredDistribution> required_distributions(const std::vector<Operator>& operators,
                                                         const StageSwitches& switches) {
  using enum RequiredDistribution;
  std::vector<RequiredDistribution> found(operators.size(), unspecified);
  for (OperatorIndex index = operators.size(); index-- > 0;) {
    const Operator& op = operators[index];
    if (!switches.contains(index)) {
      const OperatorTraits traits = traits_of(op);
      const RequiredDistribution passed_down = traits.keeps_order ? found[index] : std::min(found[index], clustered);
      for (const OperatorIndex input : op.inputs)
        found[input] = traits.required != unspecified ? traits.required : passed_down;
    } else if (const auto* join = std::get_if<SortMergeJoin>(&op.kind)) {
      found[op.inputs[join->switches->side == Side::left ? 1 : 0]] = found[index];
    }
  }
  return found;
}

/// How a partial aggregation meets its keys depends on whether the rows come through a shuffle on the join's key.
void spread_keys_above(std::vector<Operator>& operators, OperatorIndex join, KeySpread spread) {
  for (OperatorIndex below = join, index = join + 1; index < operators.size(); ++index) {
    if (std::ranges::count(operators[index].inputs, below) == 0) continue;
    below = index;
    if (Grouping* grouping = grouping_of(operators[index].kind)) grouping->spread = spread;
  }
}

/// The stage at which the rows of this one's first read begin.
StageIndex first_stage_behind(const Workload& workload, StageIndex stage) {
  for (;;) {
    const auto* read = std::get_if<ShuffleRead>(&workload.stages[stage].operators.front().kind);
    if (read == nullptr || !workload.shuffles[read->shuffle].producer) return stage;
    stage = *workload.shuffles[read->shuffle].producer;
  }
}

/// What a stage reads, over all its leaves.
struct StageInput {
  double rows = 0;
  double bytes = 0;
};

/// The time of a task that does the work of both. It reads what `producer` read, so the reader's rates are restated.
TaskTime fused_time(TaskTime producer, StageInput produced_from, const TaskTime& reader, StageInput read) {
  producer.fixed_seconds = std::max(producer.fixed_seconds, reader.fixed_seconds);
  producer.warm_up_seconds = std::max(producer.warm_up_seconds, reader.warm_up_seconds);
  producer.mean_seconds += reader.mean_seconds;
  if (produced_from.bytes > 0) {
    producer.seconds_per_million_rows += reader.seconds_per_million_rows * read.rows / produced_from.rows;
    producer.seconds_per_gib += reader.seconds_per_gib * read.bytes / produced_from.bytes;
  }
  return producer;
}

/// Switches the joins of one stage after another, parents first. It only appends operators, stages and datasets, so
/// that no index changes, and afterwards drops what is no longer reached.
class JoinRewriter {
 public:
  JoinRewriter(Workload workload, const JoinSwitches& switches, const Flows& flows, double scale)
      : plan_{std::move(workload)}, readers_(plan_.shuffles.size()), inputs_(plan_.stages.size()) {
    constexpr int kHighestId = 2'000'000'000;
    for (const Broadcast& broadcast : plan_.broadcasts) {
      const Flow flow = broadcast_flow(broadcast, flows, scale);
      volumes_.push_back(broadcast.producer ? Volume{flow.rows / scale, flow.row_bytes} : broadcast.volume);
    }
    for (stage_ = 0; stage_ < plan_.stages.size(); ++stage_) {
      // Positions will move, so each stage keeps the number that it had.
      stage().id = stage().id.value_or(static_cast<int>(stage_));
      next_id_ = std::max(next_id_, std::min(*stage().id, kHighestId) + 1);
      for (OperatorIndex index = 0; index < stage().operators.size(); ++index) {
        if (const auto* read = std::get_if<ShuffleRead>(&at(index).kind)) ++readers_[read->shuffle];
        const auto* join = std::get_if<BroadcastJoin>(&at(index).kind);
        if (join != nullptr && !(switches.contains(stage_) && switches.at(stage_).contains(index)))
          still_joined_.insert(join->broadcast);
        if (!at(index).inputs.empty()) continue;
        inputs_[stage_].rows += flows[stage_][index].rows;
        inputs_[stage_].bytes += flows[stage_][index].bytes();
      }
    }
  }

  /// Inner joins go first, so that a subtree is final by the time it moves to another stage.
  void rewrite(StageIndex index, const StageSwitches& switches) {
    stage_ = index;
    const std::vector<RequiredDistribution> required = required_distributions(stage().operators, switches);
    for (const auto& [join, change] : switches) {
      const bool is_last_shuffle = change == JoinSwitch::to_merge && join == switches.rbegin()->first;
      if (is_any_of<BroadcastJoin>(at(join))) to_merge(join, required[join], is_last_shuffle);
      if (change == JoinSwitch::to_merge_and_other) {
        Side& side = std::get<SortMergeJoin>(at(join).kind).switches->side;
        side = side == Side::left ? Side::right : Side::left;
      }
      if (change != JoinSwitch::to_merge) to_broadcast(join, change != JoinSwitch::to_broadcast, required[join]);
    }
    for (OperatorIndex op = 0; op < required.size(); ++op) {
      const auto* read = std::get_if<ShuffleRead>(&at(op).kind);
      if (read != nullptr && needless_.contains(read->shuffle)) fuse(op);
    }
    stage().operators = subtree(stage().operators, required.size() - 1);
  }

  /// Takes out the stages whose work went to their readers. `order` has the original stages, parents first.
  Workload finish(std::vector<StageIndex> order) && {
    while (order.size() < plan_.stages.size()) order.push_back(order.size());
    for (const StageIndex index : order) skip_dropped_stages(plan_.stages[index].after);
    std::vector<StageIndex> places;
    for (Stage& each : std::exchange(plan_.stages, {})) {
      const bool dropped = dropped_for_.contains(places.size());
      places.push_back(plan_.stages.size());
      if (!dropped) plan_.stages.push_back(std::move(each));
    }
    for (auto index = order.rbegin(); index != order.rend(); ++index) {
      if (dropped_for_.contains(*index)) places[*index] = places[dropped_for_[*index]];
    }
    for (Stage& each : plan_.stages) {
      for (StageIndex& awaited : each.after) awaited = places[awaited];
    }
    for (Assumption& assumption : plan_.assumptions) {
      if (assumption.stage) assumption.stage = places[*assumption.stage];
    }
    for (Cache& cache : plan_.caches) {
      if (cache.unpersist_after) cache.unpersist_after = places[*cache.unpersist_after];
    }
    return canonical(std::move(plan_));
  }

 private:
  Stage& stage() { return plan_.stages[stage_]; }
  Operator& at(OperatorIndex index) { return stage().operators[index]; }
  OperatorIndex add(Operator op) {
    stage().operators.push_back(std::move(op));
    return stage().operators.size() - 1;
  }

  /// Waiting for the reader of a dropped stage could close a cycle, so its waiters wait for what it waited for.
  void skip_dropped_stages(std::vector<StageIndex>& after) const {
    std::set<StageIndex> awaited;
    for (const StageIndex each : after) {
      if (dropped_for_.contains(each)) {
        awaited.insert(plan_.stages[each].after.begin(), plan_.stages[each].after.end());
      } else {
        awaited.insert(each);
      }
    }
    after.assign(awaited.begin(), awaited.end());
  }

  /// Makes the subtree under `root` a stage of its own.
  StageIndex split_off(OperatorIndex root, const std::string& purpose, const Write& write) {
    Stage& source = stage();
    plan_.stages.push_back({.name = source.name + " (" + purpose + ")",
                            .id = next_id_++,
                            .call_site = source.call_site,
                            .tables = source.tables,
                            .operators = subtree(source.operators, root),
                            .write = write,
                            .after = source.after,
                            .driver_seconds = std::exchange(source.driver_seconds, 0),
                            .conf = source.conf,
                            .profile = source.profile,
                            .residuals = source.residuals});
    return plan_.stages.size() - 1;
  }

  /// Puts the producer of a shuffle in the place of `read`, unless anything else needs that producer.
  bool fuse(OperatorIndex read) {
    const DatasetIndex shuffle = std::get<ShuffleRead>(at(read).kind).shuffle;
    const std::optional<StageIndex> from = plan_.shuffles[shuffle].producer;
    if (!from || readers_[shuffle] != 1) return false;
    const Stage& producer = plan_.stages[*from];
    Stage& reader = stage();
    if (producer.profile != reader.profile || std::ranges::any_of(producer.operators, is_any_of<CacheStore>))
      return false;

    const OperatorIndex first = reader.operators.size();
    for (const Operator& op : producer.operators) {
      for (OperatorIndex& input : at(add(op)).inputs) input += first;
    }
    at(read) = {.kind = Project{}, .inputs = {reader.operators.size() - 1}, .row_bytes = at(read).row_bytes};
    reader.after.insert(reader.after.end(), producer.after.begin(), producer.after.end());
    reader.driver_seconds += producer.driver_seconds;
    if (!reader.unexplained) reader.unexplained = producer.unexplained;
    for (const auto& [resource, value] : producer.residuals) {
      if (value.high > residual_of(reader.residuals, resource).high) reader.residuals[resource] = value;
    }
    reader.conf.insert(producer.conf.begin(), producer.conf.end());
    if (!producer.time) reader.time.reset();
    if (reader.time) reader.time = fused_time(*producer.time, inputs_[*from], *reader.time, inputs_[stage_]);
    inputs_[stage_] = inputs_[*from];
    dropped_for_[*from] = stage_;
    return true;
  }

  /// Returns the broadcast of the subtree under `root`.
  DatasetIndex broadcast_side(OperatorIndex root, const HashKey& key, bool at_runtime) {
    const BroadcastWrite write{plan_.broadcasts.size()};
    Broadcast& broadcast = plan_.broadcasts.emplace_back(Broadcast{.name = stage().name, .key = key});
    if (auto* read = std::get_if<ShuffleRead>(&at(root).kind)) {
      const Shuffle& shuffle = plan_.shuffles[read->shuffle];
      read->by_map = true;
      broadcast.name = shuffle.name;
      broadcast.compression = shuffle.compression;
      if (!at_runtime && !at(root).row_bytes && readers_[read->shuffle] == 1) {
        broadcast.producer = shuffle.producer;
        broadcast.volume = shuffle.volume;
        if (shuffle.producer) plan_.stages[*shuffle.producer].write = write;
        return write.broadcast;
      }
    }
    broadcast.producer = split_off(root, "broadcast of " + broadcast.name, write);
    return write.broadcast;
  }

  void to_broadcast(OperatorIndex index, bool at_runtime, RequiredDistribution required) {
    const auto join = std::get<SortMergeJoin>(at(index).kind);
    const std::size_t built = join.switches->side == Side::left ? 0 : 1;
    const DatasetIndex broadcast =
        broadcast_side(beneath_sort(stage().operators, at(index).inputs[built]), join.switches->key, at_runtime);

    // Where a later operator relies on the shuffle or the sort, Spark needs one above the join; this stands for it.
    OperatorIndex streamed = at(index).inputs[1 - built];
    if (required != RequiredDistribution::ordered) streamed = beneath_sort(stage().operators, streamed);
    if (required == RequiredDistribution::unspecified && is_any_of<ShuffleRead>(at(streamed))) {
      spread_keys_above(stage().operators, index, KeySpread::scattered);
      if (at_runtime || !fuse(streamed)) std::get<ShuffleRead>(at(streamed).kind).by_map = true;
    }
    at(index).kind = BroadcastJoin{.broadcast = broadcast, .type = join.type, .adaptive = at_runtime};
    at(index).inputs = {streamed};
  }

  /// The shuffle that takes the place of a broadcast, for all the joins that switch.
  DatasetIndex shuffle_for(DatasetIndex index) {
    const Broadcast& broadcast = plan_.broadcasts[index];
    const bool takes_producer = broadcast.producer && !still_joined_.contains(index);
    if (broadcast.producer) {
      // Adaptive execution makes a broadcast from the shuffle that was written for the merge join.
      const auto* read = std::get_if<ShuffleRead>(&plan_.stages[*broadcast.producer].operators.back().kind);
      if (read != nullptr && read->by_map) {
        if (takes_producer) dropped_for_[*broadcast.producer] = stage_;
        return read->shuffle;
      }
      if (!takes_producer) stage().after.push_back(*broadcast.producer);
    }
    const auto [entry, is_new] = shuffle_for_.try_emplace(index, plan_.shuffles.size());
    if (!is_new) return entry->second;

    Shuffle& shuffle = plan_.shuffles.emplace_back(
        Shuffle{.name = broadcast.name, .volume = volumes_[index], .compression = broadcast.compression});
    if (broadcast.key.rows_per_key > 1)
      shuffle.keys = {.distinct = shuffle.volume.rows / broadcast.key.rows_per_key, .scaling = shuffle.volume.scaling};
    if (takes_producer) {
      shuffle.producer = broadcast.producer;
      plan_.stages[*broadcast.producer].write = ShuffleWrite{entry->second};
    }
    return entry->second;
  }

  /// A read of the streamed side from a shuffle on the join's keys. Adaptive execution may have left one.
  OperatorIndex shuffled(OperatorIndex streamed, const Broadcast& table, bool adaptive) {
    if (auto* read = std::get_if<ShuffleRead>(&at(streamed).kind); read != nullptr && (read->by_map || adaptive)) {
      read->by_map = false;
      return streamed;
    }
    const DatasetIndex shuffle = plan_.shuffles.size();
    const StageIndex producer = split_off(streamed, "shuffle to join " + table.name, ShuffleWrite{shuffle});
    Stage& added = plan_.stages[producer];
    // Both sides of the join are submitted together.
    if (table.producer) {
      const Stage& other = plan_.stages[first_stage_behind(plan_, *table.producer)];
      added.after.insert(added.after.end(), other.after.begin(), other.after.end());
      added.driver_seconds = std::max(added.driver_seconds, other.driver_seconds);
    }
    // The stage's fitted time goes with its reads.
    added.time = std::exchange(stage().time, std::nullopt);
    plan_.shuffles.push_back({.name = added.name, .producer = producer});
    return add({.kind = ShuffleRead{shuffle}});
  }

  void to_merge(OperatorIndex index, RequiredDistribution required, bool is_last_shuffle) {
    constexpr double kOneKey = 16;
    const auto join = std::get<BroadcastJoin>(at(index).kind);
    const Broadcast& broadcast = plan_.broadcasts[join.broadcast];
    const auto sorted = [&](OperatorIndex input, std::optional<Estimate> compression) {
      const bool radix = broadcast.key.packed && broadcast.key.bytes <= kOneKey;
      return add({.kind = Sort{radix}, .inputs = {input}, .spill_compression = compression});
    };
    const OperatorIndex streamed = shuffled(at(index).inputs[0], broadcast, join.adaptive);
    if (const auto* write = std::get_if<ShuffleWrite>(&stage().write); write && join.same_keys && is_last_shuffle) {
      needless_.insert(write->shuffle);
      plan_.shuffles[std::get<ShuffleRead>(at(streamed).kind).shuffle].keys = plan_.shuffles[write->shuffle].keys;
      spread_keys_above(stage().operators, index, KeySpread::partitioned);
      required = RequiredDistribution::clustered;
    }
    std::vector<OperatorIndex> inputs{
        sorted(streamed, at(index).spill_compression),
        sorted(add({.kind = ShuffleRead{shuffle_for(join.broadcast)}}), broadcast.spill_compression)};
    const Side side = join.type == JoinType::right_outer ? Side::left : Side::right;
    if (side == Side::left) std::swap(inputs[0], inputs[1]);
    at(index).inputs = std::move(inputs);
    at(index).kind = SortMergeJoin{join.type, required == RequiredDistribution::unspecified,
                                   BroadcastChoice{side, *join.estimate, broadcast.key}};
  }

  Workload plan_;
  StageIndex stage_ = 0;                              ///< the one that is being rewritten
  std::vector<int> readers_;                          ///< of each original shuffle
  std::vector<StageInput> inputs_;                    ///< of each original stage
  std::vector<Volume> volumes_;                       ///< of each original broadcast
  std::set<DatasetIndex> still_joined_;               ///< the broadcasts of joins that do not switch
  std::set<DatasetIndex> needless_;                   ///< the shuffles by keys on which a merge join now partitions
  std::map<DatasetIndex, DatasetIndex> shuffle_for_;  ///< by the broadcast that each replaces
  std::map<StageIndex, StageIndex> dropped_for_;      ///< stages that go, with their readers
  int next_id_ = 0;
};

}  // namespace

Workload rewrite_joins(Workload workload, const JoinSwitches& switches, const Flows& flows, double scale) {
  const StageGraph graph{workload};
  // Either kind of join has its own rule for the rows that it gives, and a switch must not change them.
  const Flows unscaled = scale == 1 ? flows : nominal_flows(workload);
  for (const auto& [stage, joins] : switches) {
    for (const auto& [join, change] : joins) workload.stages[stage].operators[join].rows = unscaled[stage][join].rows;
  }
  JoinRewriter rewriter{std::move(workload), switches, flows, scale};
  for (const StageIndex stage : graph.order())
    rewriter.rewrite(stage, switches.contains(stage) ? switches.at(stage) : StageSwitches{});
  return std::move(rewriter).finish(graph.order());
}

}  // namespace spillway
