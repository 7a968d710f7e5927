#include "model/workload/flow.h"

#include <algorithm>

#include "model/workload/operator.h"
#include "model/workload/stage_graph.h"

namespace spillway {
namespace {

auto* grouping_in(auto& kind) {
  if (auto* hash = std::get_if<HashAggregate>(&kind)) return &hash->grouping;
  auto* object = std::get_if<ObjectAggregate>(&kind);
  return object != nullptr ? &object->grouping : nullptr;
}

double aggregate_row_bytes(const Operator& aggregate, const Flow& in, double groups) {
  constexpr double kNullBits = 8;  // the key and the buffer have one word each, and the output row one in all
  if (const auto* hash = std::get_if<HashAggregate>(&aggregate.kind)) {
    return std::max(hash->key_bytes, kNullBits) + hash->buffer_bytes - kNullBits;
  }
  constexpr double kArrayHeader = 24;
  const auto& object = std::get<ObjectAggregate>(aggregate.kind);
  return object.key_bytes + kArrayHeader + (groups > 0 ? collected_bytes(object, in) / groups : 0);
}

Flow volume_flow(const Volume& volume, double scale) {
  return {scaled(volume.rows, volume.scaling, scale), volume.row_bytes.middle()};
}

Flow source_flow(const Operator& read, const Workload& workload, const Flows& flows, double scale) {
  if (const auto* files = std::get_if<FileRead>(&read.kind)) return volume_flow(files->volume, scale);
  if (const auto* parts = std::get_if<PartitionRead>(&read.kind)) return volume_flow(parts->volume, scale);
  if (const auto* fetch = std::get_if<ShuffleRead>(&read.kind))
    return shuffle_flow(workload.shuffles[fetch->shuffle], flows, scale);
  const Cache& cache = workload.caches[std::get<CacheRead>(read.kind).cache];
  return flows[cache.producer][cache.stored_by];
}

/// The rows that the workload states or its keys give, for an input of `in` rows that has `in_at_one` at scale 1.
std::optional<double> given_rows(const Workload& workload, const Stage& stage, const Operator& op, double in,
                                 double in_at_one, double scale) {
  const Grouping* grouping = grouping_of(op);
  if (grouping != nullptr && key_bytes_of(op) == 0) return op.rows.value_or(1);
  if (grouping != nullptr && !op.rows) {
    const auto keys = key_count(workload, stage, op);
    return keys ? std::min(in, scaled(keys->count.middle(), keys->scaling, scale)) : in;
  }
  if (!op.rows) return std::nullopt;
  if (grouping != nullptr && grouping->keys) return std::min(in, scaled(*op.rows, grouping->scaling, scale));
  return in_at_one > 0 ? *op.rows * (in / in_at_one) : *op.rows;
}

}  // namespace

Flow output_of(const Operator& op, const OperatorTraits& traits, Flow in, const OutputTerms& terms) {
  Flow out{terms.rows.value_or(in.rows), in.row_bytes + terms.broadcast_row_bytes};
  if (traits.rows_per_task) out.rows = std::min(in.rows, *traits.rows_per_task * terms.tasks);
  if (traits.rows == RowRule::groups) out.row_bytes = aggregate_row_bytes(op, in, out.rows);
  if (op.row_bytes) out.row_bytes = op.row_bytes->at(terms.quantile);
  return out;
}

const Grouping* grouping_of(const Operator& op) { return grouping_in(op.kind); }
Grouping* grouping_of(OperatorKind& kind) { return grouping_in(kind); }

double key_bytes_of(const Operator& aggregate) {
  if (const auto* hash = std::get_if<HashAggregate>(&aggregate.kind)) return hash->key_bytes;
  return std::get<ObjectAggregate>(aggregate.kind).key_bytes;
}

double value_bytes_of(const ObjectAggregate& aggregate, double input_row_bytes) {
  return aggregate.value_bytes.value_or(std::max(input_row_bytes - aggregate.key_bytes, 8.0));
}

double collected_bytes(const ObjectAggregate& aggregate, const Flow& in) {
  // A partial aggregation picks one value from each row. A final one is given arrays of them, or the bare values.
  const double per_row =
      aggregate.partial ? value_bytes_of(aggregate, in.row_bytes) : std::max(in.row_bytes - aggregate.key_bytes, 8.0);
  return in.rows * per_row * aggregate.retained.middle();
}

Flows nominal_flows(const Workload& workload, double scale) {
  const Flows unscaled = scale == 1 ? Flows{} : nominal_flows(workload);
  Flows flows(workload.stages.size());
  const StageGraph graph{workload};
  for (const StageIndex index : graph.order()) {
    const Stage& stage = workload.stages[index];
    for (const Operator& op : stage.operators) {
      if (op.inputs.empty()) {
        const Flow source = source_flow(op, workload, flows, scale);
        flows[index].push_back({source.rows, op.row_bytes ? op.row_bytes->middle() : source.row_bytes});
        continue;
      }
      const OperatorTraits traits = traits_of(op);
      const Flow in = nominal_input(op, flows[index]);
      const double in_at_one = scale == 1 ? in.rows : nominal_input(op, unscaled[index]).rows;
      OutputTerms terms{.rows = given_rows(workload, stage, op, in.rows, in_at_one, scale)};
      if (op.rows && traits.rows_per_task > 0) terms.tasks = std::max(*op.rows / *traits.rows_per_task, 1.0);
      if (const auto* join = std::get_if<BroadcastJoin>(&op.kind))
        terms.broadcast_row_bytes = broadcast_flow(workload.broadcasts[join->broadcast], flows, scale).row_bytes;
      flows[index].push_back(output_of(op, traits, in, terms));
    }
  }
  return flows;
}

OperatorIndex leading_input(const Operator& op, const std::vector<Flow>& flows) {
  return std::ranges::max(op.inputs, {}, [&](OperatorIndex input) { return flows[input].rows; });
}

Flow nominal_input(const Operator& op, const std::vector<Flow>& flows) {
  return combined_inputs(op, traits_of(op).rows, leading_input(op, flows),
                         [&](OperatorIndex input) { return flows[input]; });
}

Flow shuffle_flow(const Shuffle& shuffle, const Flows& flows, double scale) {
  if (!shuffle.producer) return volume_flow(shuffle.volume, scale);
  const Flow out = flows[*shuffle.producer].back();
  return {out.rows / shuffle.rows_per_key.middle(), out.row_bytes};
}

Flow broadcast_flow(const Broadcast& broadcast, const Flows& flows, double scale) {
  return broadcast.producer ? flows[*broadcast.producer].back() : volume_flow(broadcast.volume, scale);
}

const ShuffleRead* shuffle_beneath(const Stage& stage, const Operator& op) {
  const Operator* at = &op;
  while (!at->inputs.empty()) at = &stage.operators[at->inputs.front()];
  return std::get_if<ShuffleRead>(&at->kind);
}

std::optional<KeyCount> key_count(const Workload& workload, const Stage& stage, const Operator& aggregate) {
  const Grouping& grouping = *grouping_of(aggregate);
  if (grouping.keys) return KeyCount{*grouping.keys, grouping.scaling};
  const Keys* keys = nullptr;
  if (const ShuffleRead* read = shuffle_beneath(stage, aggregate)) {
    keys = &workload.shuffles[read->shuffle].keys;
  } else if (const auto* write = std::get_if<ShuffleWrite>(&stage.write)) {
    keys = &workload.shuffles[write->shuffle].keys;
  }
  if (keys == nullptr || !keys->distinct) return std::nullopt;
  return KeyCount{*keys->distinct, keys->scaling};
}

OperatorTraits traits_of(const OperatorKind& kind) {
  return std::visit([](const auto& fields) { return fields.traits(); }, kind);
}

std::optional<OperatorIndex> blocked_input(const Operator& op, const OperatorTraits& traits) {
  return traits.blocks ? std::optional{first_input(op, traits)} : std::nullopt;
}

OperatorIndex beneath_sort(const std::vector<Operator>& operators, OperatorIndex index) {
  return is_any_of<Sort>(operators[index]) ? operators[index].inputs.front() : index;
}

}  // namespace spillway
