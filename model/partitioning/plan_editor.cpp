#include "model/partitioning/plan_editor.h"

#include <algorithm>
#include <utility>

namespace spillway {
namespace {

constexpr int kHighestId = 2000000000;

/// The time of a task that does the work of both. It reads what `producer` read, so the reader's rates are restated.
TaskTime fused_time(TaskTime producer, const Flow& produced_from, const TaskTime& reader, const Flow& read) {
  producer.fixed_seconds = std::max(producer.fixed_seconds, reader.fixed_seconds);
  producer.warm_up_seconds = std::max(producer.warm_up_seconds, reader.warm_up_seconds);
  producer.mean_seconds += reader.mean_seconds;
  if (produced_from.bytes() > 0) {
    producer.seconds_per_million_rows += reader.seconds_per_million_rows * read.rows / produced_from.rows;
    producer.seconds_per_gib += reader.seconds_per_gib * read.bytes() / produced_from.bytes();
  }
  return producer;
}

/// Keeps the items that are marked, and returns where each of those went.
template <typename Item>
std::vector<std::size_t> keep_marked(std::vector<Item>& items, const std::vector<bool>& marked) {
  std::vector<std::size_t> places(items.size());
  std::vector<Item> kept;
  for (std::size_t i = 0; i < items.size(); ++i) {
    places[i] = kept.size();
    if (marked[i]) kept.push_back(std::move(items[i]));
  }
  items = std::move(kept);
  return places;
}

}  // namespace

PlanEditor::PlanEditor(Workload workload, const std::vector<std::vector<Flow>>& flows)
    : workload_{std::move(workload)},
      readers_(workload_.shuffles.size()),
      was_joined_(workload_.broadcasts.size()),
      fused_into_(workload_.stages.size()) {
  for (StageIndex stage = 0; stage < workload_.stages.size(); ++stage) {
    // Positions will move, so each stage keeps the number that it had.
    std::optional<int>& id = workload_.stages[stage].id;
    id = id.value_or(static_cast<int>(stage));
    next_id_ = std::max(next_id_, std::min(*id, kHighestId) + 1);
    double rows = 0;
    double bytes = 0;
    for (OperatorIndex index = 0; index < flows[stage].size(); ++index) {
      const Operator& op = at(stage, index);
      if (const auto* read = std::get_if<ShuffleRead>(&op.kind)) ++readers_[read->shuffle];
      if (const auto* join = std::get_if<BroadcastJoin>(&op.kind)) was_joined_[join->broadcast] = true;
      if (!op.inputs.empty()) continue;
      rows += flows[stage][index].rows;
      bytes += flows[stage][index].bytes();
    }
    read_by_stage_.push_back({rows, rows > 0 ? bytes / rows : 0});
  }
}

OperatorIndex PlanEditor::add(StageIndex stage, Operator op) {
  workload_.stages[stage].operators.push_back(std::move(op));
  return workload_.stages[stage].operators.size() - 1;
}

OperatorIndex PlanEditor::copy_tree(const std::vector<Operator>& operators, StageIndex from, OperatorIndex root,
                                    StageIndex to) {
  // Each reader before its inputs, and those from right to left: the reverse of the order that is wanted.
  std::vector<OperatorIndex> reversed;
  for (std::vector<OperatorIndex> open{root}; !open.empty();) {
    reversed.push_back(open.back());
    open.pop_back();
    const std::vector<OperatorIndex>& inputs = operators[reversed.back()].inputs;
    open.insert(open.end(), inputs.begin(), inputs.end());
  }
  std::vector<OperatorIndex> places(operators.size());
  for (auto index = reversed.rbegin(); index != reversed.rend(); ++index) {
    Operator op = operators[*index];
    for (OperatorIndex& input : op.inputs) input = places[input];
    places[*index] = add(to, std::move(op));
    const auto* store = std::get_if<CacheStore>(&operators[*index].kind);
    if (store == nullptr) continue;
    if (Cache& cache = workload_.caches[store->cache]; cache.producer == from && cache.stored_by == *index) {
      cache.producer = to;
      cache.stored_by = places[*index];
    }
  }
  return places[root];
}

StageIndex PlanEditor::split_off(StageIndex stage, OperatorIndex root, const std::string& purpose, const Write& write) {
  Stage& source = workload_.stages[stage];
  Stage part{.name = source.name + " (" + purpose + ")",
             .call_site = source.call_site,
             .write = write,
             .after = source.after,
             .driver_seconds = std::exchange(source.driver_seconds, 0),
             .conf = source.conf,
             .profile = source.profile};
  part.id = next_id_++;
  part.tables = source.tables;
  part.residuals = source.residuals;
  const StageIndex index = workload_.stages.size();
  workload_.stages.push_back(std::move(part));
  fused_into_.emplace_back();
  copy_tree(workload_.stages[stage].operators, stage, root, index);
  return index;
}

bool PlanEditor::fuse(StageIndex stage, OperatorIndex read) {
  const DatasetIndex shuffle = std::get<ShuffleRead>(at(stage, read).kind).shuffle;
  const std::optional<StageIndex> from = workload_.shuffles[shuffle].producer;
  if (!from || !has_one_reader(shuffle)) return false;
  const Stage& producer = workload_.stages[*from];
  Stage& reader = workload_.stages[stage];
  const auto stores = [](const Operator& op) { return std::holds_alternative<CacheStore>(op.kind); };
  if (producer.profile != reader.profile || std::ranges::any_of(producer.operators, stores)) return false;

  const OperatorIndex root = copy_tree(producer.operators, *from, producer.operators.size() - 1, stage);
  at(stage, read) = {.kind = Project{}, .inputs = {root}, .row_bytes = at(stage, read).row_bytes};
  reader.after.insert(reader.after.end(), producer.after.begin(), producer.after.end());
  reader.driver_seconds += producer.driver_seconds;
  if (!reader.unexplained) reader.unexplained = producer.unexplained;
  for (const auto& [resource, value] : producer.residuals) {
    if (value.high > residual_of(reader.residuals, resource).high) reader.residuals[resource] = value;
  }
  reader.conf.insert(producer.conf.begin(), producer.conf.end());
  if (producer.time && reader.time) {
    reader.time = fused_time(*producer.time, read_by_stage_[*from], *reader.time, read_by_stage_[stage]);
  } else {
    reader.time.reset();
  }
  read_by_stage_[stage] = read_by_stage_[*from];
  fused_into_[*from] = stage;
  return true;
}

void PlanEditor::tidy(StageIndex stage, OperatorIndex root) {
  copy_tree(std::exchange(workload_.stages[stage].operators, {}), stage, root, stage);
}

/// Waiting for the stage that took a fused one in could close a cycle, so its waiters wait for what it waited for.
void PlanEditor::skip_fused_stages(std::vector<StageIndex>& after) const {
  for (const StageIndex awaited : std::exchange(after, {})) {
    if (fused_into_[awaited]) {
      after.insert(after.end(), workload_.stages[awaited].after.begin(), workload_.stages[awaited].after.end());
    } else {
      after.push_back(awaited);
    }
  }
  std::ranges::sort(after);
  after.erase(std::unique(after.begin(), after.end()), after.end());
}

void PlanEditor::drop_fused_stages(const std::vector<StageIndex>& order) {
  std::vector<Stage>& stages = workload_.stages;
  for (const StageIndex stage : order) skip_fused_stages(stages[stage].after);
  for (StageIndex added = order.size(); added < stages.size(); ++added) skip_fused_stages(stages[added].after);

  std::vector<bool> kept(stages.size());
  for (StageIndex stage = 0; stage < stages.size(); ++stage) kept[stage] = !fused_into_[stage];
  std::vector<StageIndex> places = keep_marked(stages, kept);
  for (auto stage = order.rbegin(); stage != order.rend(); ++stage) {
    if (fused_into_[*stage]) places[*stage] = places[*fused_into_[*stage]];
  }

  const auto renumber = [&](std::optional<StageIndex>& stage) {
    if (stage) stage = places[*stage];
  };
  for (Stage& stage : stages) {
    for (StageIndex& awaited : stage.after) awaited = places[awaited];
  }
  for (Shuffle& shuffle : workload_.shuffles) renumber(shuffle.producer);
  for (Broadcast& broadcast : workload_.broadcasts) renumber(broadcast.producer);
  for (Assumption& assumption : workload_.assumptions) renumber(assumption.stage);
  for (Cache& cache : workload_.caches) {
    cache.producer = places[cache.producer];
    renumber(cache.unpersist_after);
  }
}

void PlanEditor::drop_unread_datasets() {
  std::vector<DatasetIndex*> shuffle_uses;
  std::vector<DatasetIndex*> broadcast_uses;
  for (Stage& stage : workload_.stages) {
    for (Operator& op : stage.operators) {
      if (auto* read = std::get_if<ShuffleRead>(&op.kind)) shuffle_uses.push_back(&read->shuffle);
      if (auto* join = std::get_if<BroadcastJoin>(&op.kind)) broadcast_uses.push_back(&join->broadcast);
    }
    if (auto* write = std::get_if<ShuffleWrite>(&stage.write)) shuffle_uses.push_back(&write->shuffle);
    if (auto* write = std::get_if<BroadcastWrite>(&stage.write)) broadcast_uses.push_back(&write->broadcast);
  }
  const auto keep_used = [](auto& datasets, std::vector<bool> kept, const std::vector<DatasetIndex*>& uses) {
    kept.resize(datasets.size());
    for (const DatasetIndex* use : uses) kept[*use] = true;
    const std::vector<DatasetIndex> places = keep_marked(datasets, kept);
    for (DatasetIndex* use : uses) *use = places[*use];
  };
  keep_used(workload_.shuffles, {}, shuffle_uses);
  // A broadcast that no join ever read is the job's own variable.
  was_joined_.flip();
  keep_used(workload_.broadcasts, was_joined_, broadcast_uses);
}

Workload PlanEditor::finish(const std::vector<StageIndex>& order) && {
  drop_fused_stages(order);
  drop_unread_datasets();
  return std::move(workload_);
}

}  // namespace spillway
