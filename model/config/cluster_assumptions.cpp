// What the user is told of the cluster: the facts that had to be assumed, and the overrides that change nothing.

#include <fmt/format.h>

#include "model/config/effective_cluster.h"
#include "model/config/layout.h"
#include "model/config/platform.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"
#include "model/config/units.h"

namespace spillway {
namespace {

/// Why the manager ignores a key; empty if it does not.
std::string_view why_ignored(std::string_view key, Manager manager, bool master_named) {
  const bool local = manager == Manager::local;
  const bool overhead = key == "spark.executor.memoryOverhead" || key == "spark.executor.memoryOverheadFactor";
  if (local && (overhead || key == "spark.executor.memory" || key == "spark.executor.instances"))
    return "there is one JVM, sized by spark.driver.memory";
  if (local && key == "spark.executor.extraJavaOptions") return "spark.driver.extraJavaOptions starts the one JVM";
  if (local && key == "spark.executor.cores" && master_named) return "the N of --master local[N] sets the threads";
  if (manager == Manager::standalone) return overhead ? "a worker books the heap only and kills no container" : "";
  return !local && key == "spark.cores.max" ? "spark.executor.instances sets the count" : "";
}

/// A standalone master never reads spark.executor.instances, which a log's shape holds only as the count that it saw.
std::optional<std::string> standalone_count(const Shape& shape, const SettingReader& settings, const Layout& layout) {
  if (!settings.text("spark.executor.instances") || settings.flag("spark.dynamicAllocation.enabled") == true) {
    return std::nullopt;
  }
  const bool asked = shape.overrides.contains("spark.executor.instances");
  const bool has_cap = settings.text("spark.cores.max").has_value();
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

std::vector<std::string> ignored_overrides(const Shape& shape) {
  const Cluster cluster = effective_cluster(shape);
  if (cluster.manager == Manager::standalone && platform_in_force(cluster)) return {};
  const bool master_named = stated_settings(shape).contains("spark.master");
  std::vector<std::string> sentences;
  for (const auto& [key, value] : shape.overrides) {
    const std::string_view why = why_ignored(current_key(key), cluster.manager, master_named);
    if (!value || why.empty()) continue;
    sentences.push_back(fmt::format("{} has no effect with the {} manager: {}.", key, to_string(cluster.manager), why));
  }
  return sentences;
}

std::vector<std::string> cluster_assumptions(const Shape& shape) {
  const Cluster cluster = effective_cluster(shape);
  const SettingReader settings{effective_settings(shape), cluster.spark};
  const Layout layout = compute_layout(shape);
  std::vector<std::string> sentences;
  const auto master = cluster.manager == Manager::local ? settings.text("spark.master") : std::nullopt;
  const auto cores = master ? parse_master(*master).threads : settings.integer("spark.executor.cores");
  const bool takes_machine = cluster.manager == Manager::standalone || cluster.manager == Manager::local;
  if (takes_machine && !cores && !cluster.default_cores && !cluster.node.cores) {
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
