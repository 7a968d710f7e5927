#include <fmt/format.h>

#include "model/config/effective_cluster.h"
#include "model/config/layout.h"
#include "model/config/platform.h"
#include "model/config/spark_conf.h"

namespace spillway {
namespace {

/// A standalone master never reads spark.executor.instances, which a log's shape holds only as the count that it saw.
std::optional<std::string> standalone_count(const Shape& shape, const SettingReader& settings, const Layout& layout) {
  if (!settings.text("spark.executor.instances") || settings.flag("spark.dynamicAllocation.enabled") == true) {
    return std::nullopt;
  }
  const bool asked = shape.overrides.contains("spark.executor.instances");
  const bool has_cap = application_setting(shape, "spark.cores.max").has_value();
  const int wanted = settings.integer("spark.executor.instances").value_or(0);
  const bool obeyed = wanted == layout.executors_requested;
  if (obeyed && (shape.overrides.contains("spark.cores.max") || (!asked && (has_cap || shape.cluster.default_cores)))) {
    return std::nullopt;
  }
  return fmt::format(
      "A standalone master ignores --num-executors and spark.executor.instances: it hands out cores up to "
      "spark.cores.max, or every worker. {} To get {}, set --total-executor-cores {}.",
      obeyed ? "The count is taken as what the workers hold."
             : fmt::format("That gives {}.", layout.executors_requested),
      wanted, std::int64_t{wanted} * layout.cores);
}

void add_platform_assumptions(const Shape& shape, const Cluster& cluster, const Layout& layout,
                              std::vector<std::string>& sentences) {
  const PlatformRules& rules = rules_in_force(cluster);
  const auto say = [&](std::string_view sentence, const auto&... figures) {
    sentences.push_back(fmt::format(fmt::runtime(sentence), rules.title, figures...));
  };
  const Settings stated = stated_settings(shape);
  const bool has_heap = stated.contains("spark.executor.memory");
  if (rules.divides_node && !cluster.node.memory) {
    say(has_heap ? "{} is taken to allow an executor a quarter more than its heap, as it does when it sizes the heap "
                   "itself. --node-memory gives the real limit."
                 : "{} sizes the heap by the node: give its memory as --node-memory.");
  }
  if (!layout.worker_type.empty() && !cluster.node.memory) {
    say("{}'s worker is taken to be a {}, the smallest that holds this executor. --node-memory names another.",
        layout.worker_type);
  }
  if (platform_that_wrote(shape.conf) == cluster.platform) return;
  if (rules.worker_for == nullptr && (!has_heap || !stated.contains("spark.executor.cores"))) {
    say("{} sets executor memory and cores by the machine type. Spark's defaults stand in for them: give "
        "--executor-memory and --executor-cores.");
  }
  if (rules.defaults.contains("spark.dynamicAllocation.enabled") &&
      !stated.contains("spark.dynamicAllocation.enabled") && stated.contains("spark.executor.instances") &&
      !stated.contains("spark.dynamicAllocation.maxExecutors") && !cluster.nodes) {
    say("{} turns dynamic allocation on, so the job may get more than the {} executors that it is taken to have.",
        layout.executors_requested);
  }
}

}  // namespace

std::vector<std::string> cluster_assumptions(const Shape& shape) {
  const Cluster cluster = effective_cluster(shape);
  const SettingReader settings{effective_settings(shape), cluster.spark};
  const Layout layout = compute_layout(shape);
  std::vector<std::string> sentences;
  if (assumes_machine_cores(settings, cluster)) {
    sentences.push_back(fmt::format(
        "{} takes every core of its machine, which is assumed to have {}. Give the real number as --node-cores.",
        cluster.manager == Manager::local ? "local[*]" : "An executor", kAssumedMachineCores));
  }
  if (platform_in_force(cluster)) {
    add_platform_assumptions(shape, cluster, layout, sentences);
  } else if (cluster.manager == Manager::standalone) {
    if (auto sentence = standalone_count(shape, settings, layout)) sentences.push_back(std::move(*sentence));
  }
  const auto per_node = layout.executors_per_node;
  if (cluster.manager == Manager::yarn && per_node && cluster.node.memory &&
      *cluster.node.memory / layout.granted > *per_node && !settings.text(kResourceCalculatorKey)) {
    sentences.push_back(fmt::format(
        "YARN is taken to count cores. Its DefaultResourceCalculator counts only memory, and would put {} executors on "
        "a node; {} says which you have.",
        *cluster.node.memory / layout.granted, kResourceCalculatorKey));
  }
  return sentences;
}

}  // namespace spillway
