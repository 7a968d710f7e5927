#include <algorithm>
#include <cmath>

#include "tools/inference/lower/lowering.h"

namespace spillway::inference {
namespace {

using sparkplan::Join;
using TypeKind = sparkplan::DataType::Kind;

/// Spark packs integer keys of at most 8 bytes in all into one long.
HashKey key_of(const Join& join, const Lowering& at) {
  std::size_t bytes = 0;
  for (std::size_t key = 0; key < std::min(join.left_keys.size(), join.right_keys.size()); ++key) {
    const auto either = [&](TypeKind kind) {
      return join.left_keys[key]->type.kind == kind || join.right_keys[key]->type.kind == kind;
    };
    bytes += either(TypeKind::bigint) ? 8 : either(TypeKind::integer) ? 4 : 16;
  }
  return {bytes <= 8, std::max(at.solved().key_bytes, 16.0)};
}

/// A split is refused where it would cost a shuffle: when something above relies on the join's partitions.
bool is_splittable(const Join& join, const Lowering& at) {
  if (join.skewed) return true;
  const std::vector<ObservedOperator>& operators = at.stage().operators;
  std::size_t below = at.site.op;
  for (std::size_t place = below + 1; place < operators.size(); ++place) {
    const ObservedOperator& op = operators[place];
    if (std::ranges::count(op.inputs, below) == 0) continue;
    below = place;
    const auto* other = op.runs<Join>();
    const auto* aggregate = op.runs<sparkplan::Aggregate>();
    const bool ends_stage = place + 2 == operators.size() && operators.back().node != nullptr;
    if (op.runs<sparkplan::Window>() || (other != nullptr && !other->broadcasts()) ||
        (aggregate != nullptr && !(ends_stage && aggregate->gives_buffers))) {
      return false;
    }
  }
  return true;
}

/// The side that a larger threshold would broadcast. The planner's own estimate is not logged, so the real size stands
/// for it.
std::optional<BroadcastChoice> broadcast_choice(const Join& join, const Lowering& at) {
  const PartitioningConf& conf = at.conf().partitioning;
  const auto size = [&](std::size_t side) { return at.inputs[side].rows * at.inputs[side].width.middle(); };
  const Bytes estimate = Bytes::checked(std::min(size(0), size(1)));
  const Bytes threshold = std::max(conf.broadcast_threshold, conf.runtime_broadcast_threshold());
  if (estimate.real() <= 1.1 * threshold.real()) return std::nullopt;  // something else kept it a merge join
  return BroadcastChoice{size(0) < size(1) ? Side::left : Side::right, estimate, key_of(join, at)};
}

HashKey relation_key(const Join& join, const Lowering& at) {
  HashKey key = key_of(join, at);
  // A join that keeps the built rows which found no match needs a relation that can mark them.
  const JoinType keeps_built_rows = join.build == Side::left ? JoinType::left_outer : JoinType::right_outer;
  key.packed = key.packed && join.type != JoinType::full_outer && join.type != keeps_built_rows;
  const std::size_t side = join.build == Side::left ? 0 : 1;
  const TaskCount& built = at.stage().operators[at.op().inputs[side]].rows.by_task;
  if (key.packed || !built || !at.inputs[side].width.known()) return key;
  // What the records leave of the relation's logged size is its slots, of which each key takes at least 32 bytes.
  const double rows = most_over(*at.op().tasks, built);
  const double slots = most_over(*at.op().tasks, at.op().count(Metric::build_side_bytes)) -
                       (rows * (at.inputs[side].width.low + key.bytes + 16));
  while (slots >= 32 && 32 * rows / key.rows_per_key > std::exp2(std::floor(std::log2(slots)))) key.rows_per_key *= 2;
  return key;
}

/// Whether adaptive execution made it from a shuffle that was written for a merge join.
bool is_broadcast_at_runtime(const Observations& observed, const ObservedBroadcast& table) {
  if (!table.written_at || table.written_at->op != 1) return false;
  const auto* read = observed.at({table.written_at->stage, 0}).as<ShuffleRead>();
  return read != nullptr && read->by_map;
}

/// What the planner takes a side to weigh that only scans files: their size, times the share of a row that it reads,
/// by the default sizes of the types. Filters count for nothing. The log lacks the other columns, so a row is assumed.
std::optional<double> planned_bytes(const Observations& observed, const ObservedBroadcast& table) {
  if (!table.written_at) return std::nullopt;
  const ObservedStage& stage = observed.stages[table.written_at->stage];
  const ObservedOperator& read = stage.holder_beneath(stage.operators.back());
  const auto* scan = read.as<SourceInput>();
  const Row* columns = stage.operators.back().columns;
  if (scan == nullptr || !scan->files || columns == nullptr) return std::nullopt;
  double row = 8;
  for (const ColumnRef& column : *columns) {
    row += column->type.kind == TypeKind::string ? 20 : column->type.kind == TypeKind::integer ? 4 : 8;
  }
  // A scan that reads most of its files has most of the columns. Where its bytes are not counted, those of the rows
  // that it sends to the driver stand in.
  const double files = scan->files->second.real();
  const double sent = assumed::kFileOverStream * stage.result_bytes() * read.rows.total / std::max(table.rows, 1.0);
  const double bytes = std::max(read.columns->size() == columns->size() ? stage.total(&TaskMetrics::input_bytes) : 0,
                                table.rows > assumed::kRowsOfLongStream ? sent : 0);
  return std::min(std::max(files * row / assumed::kUsualRow, bytes), files);
}

/// Whether the planner shuffled the stage's rows by all the keys of a side whose partitions a merge join would keep.
bool has_keys_of_shuffle(const Join& join, const Lowering& at) {
  const auto* exchange = at.stage().shuffle ? at.observed.shuffles[*at.stage().shuffle].exchange : nullptr;
  if (exchange == nullptr || exchange->partitioning != Partitioning::hash || exchange->origin != ShuffleOrigin::planner)
    return false;
  const auto among_its_keys = [&](const ColumnRef& key) { return std::ranges::count(exchange->keys, key) > 0; };
  const auto keeps = [&](const Row& keys, Side side) {
    return (join.type == JoinType::inner || side != join.build) && std::ranges::all_of(keys, among_its_keys);
  };
  return !at.stage().runs<sparkplan::Union>() &&
         (keeps(join.left_keys, Side::left) || keeps(join.right_keys, Side::right));
}

BroadcastJoin broadcast_join(const Join& join, DatasetIndex dataset, const Lowering& at) {
  BroadcastJoin lowered{dataset, join.type};
  // A join without keys, and NOT IN, are broadcast under any threshold.
  if (join.strategy != Join::Strategy::broadcast_hash || join.null_aware) return lowered;
  const ObservedBroadcast& table = at.observed.broadcasts[dataset];
  const Bytes size =
      Bytes::checked(table.rows * lower_broadcast(at.observed, at.estimates, dataset).volume.row_bytes.middle());
  const auto* streamed = at.observed_input().as<ShuffleRead>();
  const PartitioningConf& conf = at.conf().partitioning;
  // A broadcast join asks for no shuffle, so one that the planner put beneath it was for a merge join.
  const auto* exchange = streamed != nullptr ? at.observed.shuffles[streamed->shuffle].exchange : nullptr;
  lowered.adaptive =
      is_broadcast_at_runtime(at.observed, table) ||
      (conf.adaptive && exchange != nullptr && (streamed->by_map || exchange->origin == ShuffleOrigin::planner));
  lowered.same_keys = !lowered.adaptive && has_keys_of_shuffle(join, at);
  const auto planned = lowered.adaptive ? std::nullopt : planned_bytes(at.observed, table);
  if (planned && *planned <= assumed::kErrorOfPlanned * conf.broadcast_threshold.real()) {
    lowered.estimate = Bytes::checked(std::min(*planned, assumed::kUnderThreshold * conf.broadcast_threshold.real()));
  } else if (size <= (lowered.adaptive ? conf.runtime_broadcast_threshold() : conf.broadcast_threshold)) {
    lowered.estimate = size;
  }
  return lowered;
}

}  // namespace

Stream lower_operator(const Join& join, const Lowering& at) {
  const PlanOperator& role = *at.op().as<PlanOperator>();
  if (role.broadcast) return at.add(broadcast_join(join, *role.broadcast, at));
  if (at.inputs.size() != 2 || join.broadcasts()) return at.add(Unmodelled{at.op().node->name});
  if (join.strategy == Join::Strategy::cartesian) {
    // Where its tasks are not the pairs of its inputs' partitions, each task's own pair is all that is known.
    return at.tree.add(role.inputs_share_tasks ? OperatorKind{Zip{}} : OperatorKind{Cartesian{}}, at.inputs);
  }
  if (join.strategy == Join::Strategy::merge) {
    return at.tree.add(
        SortMergeJoin{join.type, is_splittable(join, at), broadcast_choice(join, at), join.has_condition}, at.inputs);
  }
  return at.tree.add(HashJoin{join.type, join.build, is_splittable(join, at), relation_key(join, at)}, at.inputs);
}

}  // namespace spillway::inference
