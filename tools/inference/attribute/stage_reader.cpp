#include "tools/inference/attribute/stage_reader.h"

#include <cmath>
#include <ranges>
#include <set>

namespace spillway::inference {

void StageReader::read(StageIndex next, const std::optional<Fragment>& fragment) {
  index = next;
  all_tasks = std::make_shared<const Tasks>(stage().tasks);
  rdds.clear();
  rdd_by_id.clear();
  for (const ObservedRdd& rdd : stage().log->rdds) rdd_by_id[rdd.id] = &rdd;
  std::set<int> seen;
  for (std::vector waiting(stage().last_rdd != nullptr ? 1 : 0, stage().last_rdd); !waiting.empty();) {
    const ObservedRdd* rdd = waiting.back();
    waiting.pop_back();
    const bool first_time = seen.insert(rdd->id).second;
    if (first_time || is_persisted(*rdd)) rdds.push_back(rdd);
    if (!first_time || filled_cache(*rdd)) continue;
    for (const int parent : std::views::reverse(rdd->parents)) {
      if (rdd_by_id.contains(parent)) waiting.push_back(rdd_by_id[parent]);
    }
  }

  if (!fragment) return add_output(add_rdds(), nullptr);
  const sparkplan::Node& root = fragment->plan->nodes[fragment->root];
  const bool ends_stage =
      root.as<sparkplan::Exchange>() || root.as<sparkplan::BroadcastExchange>() || root.as<sparkplan::Subquery>();
  if (!ends_stage || root.inputs.empty()) return add_output(add_persisted(add_fragment(*fragment)), nullptr);
  add_output(add_fragment({fragment->plan, root.inputs.front(), fragment->feeder}), &root);
}

std::size_t StageReader::add_read(ObservedOperator leaf, TaskCount rows, std::optional<double> total) {
  if (!leaf.tasks) leaf.tasks = all_tasks;
  const double tasks = number(leaf.tasks->size());
  const double seen = sum_over(*leaf.tasks, rows);
  leaf.rows = {total.value_or(std::round(seen * (tasks / std::max(successes_in(*leaf.tasks), 1.0)))), seen,
               std::move(rows)};
  if (!total && stage().successes == 0) {
    // A task that died still tells how many input records it had reached.
    for (const ObservedTask& task : stage().log->tasks) {
      if (task.metrics) leaf.rows.total = std::max(leaf.rows.total, number(task.metrics->input_records) * tasks);
    }
  }
  return add(std::move(leaf));
}

std::size_t StageReader::add(ObservedOperator op) {
  if (!op.inputs.empty()) {
    const auto& largest = at(std::ranges::max(op.inputs, {}, [&](std::size_t input) { return at(input).rows.total; }));
    op.rows = largest.rows;
    if (!op.tasks) op.tasks = largest.tasks;
  }
  observed.sites.push_back({index, stage().operators.size()});
  stage().operators.push_back(std::move(op));
  return observed.sites.back().op;
}

void StageReader::recount(std::size_t op, double seen, TaskCount by_task) const {
  if (stage().successes == 0) return;
  RowCount& rows = at(op).rows;
  // What a limit left unread counts in proportion. What a join left unread had no match.
  const bool in_proportion = rows.seen > 0 && (!stage().complete() || at(op).inputs.size() == 1);
  const double total = in_proportion ? rows.total * (seen / rows.seen) : seen * stage().completion();
  rows = {std::round(total), seen, std::move(by_task)};
}

std::optional<DatasetIndex> StageReader::filled_cache(const ObservedRdd& rdd) const {
  const DatasetIndex* cache = is_persisted(rdd) ? find_in(caches, rdd.id) : nullptr;
  return cache != nullptr && observed.caches[*cache].filled_at.stage != index ? std::optional{*cache} : std::nullopt;
}

std::size_t StageReader::add_cache(std::size_t input, const ObservedRdd& rdd, bool columnar) {
  // A stage that computes a few partitions, or that meets the RDD a second time, does not fill the cache.
  if (stage().partial || !caches.try_emplace(rdd.id, observed.caches.size()).second) return input;
  const std::size_t op = add({CacheStore{observed.caches.size()}, nullptr, at(input).columns, {input}});
  observed.caches.push_back({{index, op}, &rdd, columnar});
  return op;
}

std::vector<DatasetIndex> StageReader::parent_shuffles() const {
  // Spark lists the parents of a cached RDD too, though a stage that finds the cache does not read their shuffles.
  bool reads_cache = false;
  std::set<int> computed_from;
  for (const ObservedRdd* rdd : rdds) {
    reads_cache = reads_cache || filled_cache(*rdd);
    if (!filled_cache(*rdd)) computed_from.insert(rdd->parents.begin(), rdd->parents.end());
  }
  std::vector<DatasetIndex> shuffles;
  for (const StageIndex parent : stage().parents) {
    const ObservedStage& producer = observed.stages[parent];
    const bool is_read = !reads_cache || producer.last_rdd == nullptr || computed_from.contains(producer.last_rdd->id);
    if (producer.shuffle && is_read) shuffles.push_back(*producer.shuffle);
  }
  return shuffles;
}

TaskCount StageReader::share_of_records(DatasetIndex shuffle) const {
  double all = 0;
  for (const DatasetIndex parent : parent_shuffles()) all += observed.shuffles[parent].rows;
  const double share = all > 0 ? observed.shuffles[shuffle].rows / all : 1;
  return [share](const ObservedTask& task) { return share * number(task.metrics->shuffle_read_records); };
}

std::optional<double> StageReader::driver_metric(const sparkplan::Node& node, Metric metric) const {
  const auto* updates = find_in(observed.run->driver_metrics, node.metric(metric).value_or(-1));
  return updates != nullptr && !updates->empty() ? std::optional{number(updates->back())} : std::nullopt;
}

DatasetIndex StageReader::new_broadcast(const sparkplan::Node& exchange, std::optional<Site> written_at) {
  const DatasetIndex dataset = observed.broadcasts.size();
  if (!exchange.metrics.empty()) exchanges[{exchange.kind.index(), exchange.metrics.front().id}] = dataset;
  const double rows =
      written_at ? observed.at(*written_at).rows.total : driver_metric(exchange, Metric::output_rows).value_or(0);
  observed.broadcasts.push_back({&exchange, written_at, index, rows, driver_metric(exchange, Metric::data_size)});
  return dataset;
}

void StageReader::add_output(std::size_t last, const sparkplan::Node* exchange) {
  if (!stage().log->writes_shuffle) last = add_file_output(last);
  const Site site{index, add({StageOutput{}, exchange, at(last).columns, {last}, all_tasks})};
  if (!stage().log->writes_shuffle) {
    if (at(site.op).runs<sparkplan::BroadcastExchange>()) stage().broadcast = new_broadcast(*exchange, site);
    return;
  }
  stage().shuffle = observed.shuffles.size();
  ObservedShuffle shuffle{site, at(site.op).runs<sparkplan::Exchange>()};
  shuffle.known = {.name = fmt::format("shuffle of stage {}", stage().log->id), .producer = index};
  if (stage().last_rdd != nullptr) shuffle.reader = shuffled_rdds[stage().last_rdd->id];
  const double records = stage().total(&TaskMetrics::shuffle_write_records);
  if (records > 0)
    shuffle.written_row_bytes = std::max(stage().total(&TaskMetrics::shuffle_write_bytes), 1.0) / records;
  if (shuffle.exchange != nullptr) {
    if (!exchange->metrics.empty())
      exchanges[{exchange->kind.index(), exchange->metrics.front().id}] = *stage().shuffle;
    shuffle.known.partitioning = shuffle.exchange->partitioning;
    shuffle.known.origin = shuffle.exchange->origin.value_or(ShuffleOrigin::planner);
    recount(site.op, records, &TaskMetrics::shuffle_write_records);
  } else {
    describe_rdd_shuffle(shuffle);
  }
  shuffle.rows = std::round(at(site.op).rows.total / shuffle.known.rows_per_key.low);
  observed.shuffles.push_back(shuffle);
}

}  // namespace spillway::inference
