#include <algorithm>
#include <cmath>

#include "model/config/effective_cluster.h"
#include "model/config/layout.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"
#include "model/config/units.h"
#include "model/workload/flow.h"
#include "tools/json/json_value.h"
#include "tools/policy/policy.h"
#include "tools/results/shape_result.h"

namespace spillway::policy {

Facts job_facts(const std::string& name, const Workload& workload, double scale, const Prediction& own) {
  const auto flows = nominal_flows(workload, scale);
  double largest = 0;
  double compressed = 0;
  double total = 0;
  for (const Shuffle& shuffle : workload.shuffles) {
    const double bytes = shuffle_flow(shuffle, flows, scale).bytes();
    largest = std::max(largest, bytes);
    compressed = std::max(compressed, bytes * shuffle.compression);
    total += bytes;
  }
  double broadcast = 0;
  for (const Broadcast& each : workload.broadcasts)
    broadcast = std::max(broadcast, broadcast_flow(each, flows, scale).bytes());
  double cached = 0;
  for (const Cache& cache : workload.caches) {
    const Flow& stored = flows.at(cache.producer).at(cache.stored_by);
    cached += stored.rows * cache.stored_row_bytes.value_or(stored.row_bytes).middle();
  }
  const auto heaviest =
      std::ranges::max_element(own.stages, {}, [](const StagePrediction& stage) { return stage.task_bytes.back(); });
  const auto sizes = heaviest == own.stages.end() ? StagePrediction{}.task_bytes : heaviest->task_bytes;
  const Bytes median = sizes.at(sizes.size() / 2);
  const auto if_known = [&](double value) { return results::has_figures(own) ? Fact{value} : Fact{}; };
  return {{{"name", name},
           {"stages", static_cast<double>(workload.stages.size())},
           {"largest_shuffle", std::round(largest)},
           {"largest_shuffle_compressed", std::round(compressed)},
           {"total_shuffle", std::round(total)},
           {"largest_broadcast", std::round(broadcast)},
           {"cache_size", std::round(cached)},
           {"verdict", std::string{name_of(own.verdict)}},
           {"largest_task", if_known(sizes.back().real())},
           {"skew", if_known(std::max(1.0, sizes.back().real() / std::max(median, 1_B).real()))},
           {"disk_spill", if_known(own.spill.disk.median.real())},
           {"seconds", if_known(own.seconds.median)}}};
}

Facts with_shape(Facts facts, const Shape& shape) {
  const Cluster cluster = effective_cluster(shape);
  const Layout layout = compute_layout(shape);
  const SparkConf conf = resolve_conf(shape);
  facts.conf = model_settings(effective_settings(shape));
  facts.values.insert({{"language", to_string(cluster.language)},
                       {"manager", to_string(cluster.manager)},
                       {"spark_version", ((10.0 * cluster.spark.feature) + cluster.spark.update) / 10},
                       {"executor_memory", layout.heap.real()},
                       {"executor_cores", static_cast<double>(layout.cores)},
                       {"executors", static_cast<double>(layout.executors_requested)},
                       {"memory_overhead", layout.overhead.real()},
                       {"driver_memory", layout.driver_heap.real()},
                       {"shuffle_partitions", static_cast<double>(conf.partitioning.shuffle_partitions)},
                       {"node_memory", cluster.node.memory ? Fact{cluster.node.memory->real()} : Fact{}},
                       {"node_cores", cluster.node.cores ? Fact{*cluster.node.cores} : Fact{}}});
  return facts;
}

std::string facts_json(const Facts& facts) {
  JsonValue root = JsonValue::object({{"spillway", 1}});
  for (const auto& [name, fact] : facts.values) {
    const auto* number = std::get_if<double>(&fact);
    const auto* text = std::get_if<std::string>(&fact);
    root.set(name, number != nullptr ? JsonValue{*number} : text != nullptr ? JsonValue{*text} : JsonValue{});
    if (number != nullptr && *number == std::floor(*number) && *number <= kMaxBytes.real())
      root.set(name, static_cast<std::int64_t>(*number));
  }
  return root.set("conf", json_object(facts.conf)).readable();
}

}  // namespace spillway::policy
