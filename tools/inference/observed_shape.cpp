#include "tools/inference/observed_shape.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <set>

#include "model/config/input_error.h"
#include "model/config/layout.h"
#include "model/config/settings_catalog.h"
#include "model/config/spark_conf.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/eventlog/totals.h"

namespace spillway::inference {
namespace {

using eventlog::ObservedExecutor;
using eventlog::ObservedRun;

/// "1.8.0_312 (Private Build)" is 8, and "21.0.9 (Eclipse Adoptium)" 21.
std::optional<int> logged_java(std::string_view version) {
  if (version.starts_with("1.")) version.remove_prefix(2);
  const auto feature = whole_number(version.substr(0, version.find_first_not_of("0123456789")).substr(0, 2));
  return feature >= 8 ? std::optional{static_cast<int>(*feature)} : std::nullopt;
}

/// Goes by the master, else by the form that each manager gives its application ids.
/// Mesos and vendors' own managers are taken as standalone, which sets no container limit.
Manager logged_manager(const ObservedRun& run) {
  const std::string master = logged_setting(run, "spark.master");
  const std::string_view id = master.empty() ? std::string_view{run.app_id} : "";
  if (master.starts_with("yarn") || id.starts_with("application_")) return Manager::yarn;
  if (master.starts_with("k8s:") || id.starts_with("spark-")) return Manager::kubernetes;
  if (master == "local" || master.starts_with("local[") || id.starts_with("local-")) return Manager::local;
  return Manager::standalone;
}

Language logged_language(const ObservedRun& run) {
  const std::string resource = logged_setting(run, "spark.kubernetes.resource.type");
  if (resource == "python" || logged_setting(run, "spark.yarn.isPython") == "true") return Language::python;
  if (resource == "r") return Language::r;
  if (resource == "java") return Language::jvm;
  for (const std::string_view word : split(run.java_command, ' ')) {
    if (contains(word, "=")) continue;
    if (word == "pyspark-shell" || word.ends_with(".py")) return Language::python;
    if (word == "sparkr-shell" || word.ends_with(".R") || word.ends_with(".r")) return Language::r;
  }
  const auto runs_python = [](const auto& stage) {
    return std::ranges::count(stage.second.rdds, "PythonRDD", &eventlog::ObservedRdd::name) > 0;
  };
  return std::ranges::any_of(run.stages, runs_python) ? Language::python : Language::jvm;
}

/// The JVMs that ran tasks under the application's own settings, and not those of another resource profile.
std::vector<const ObservedExecutor*> own_executors(const ObservedRun& run, Manager manager) {
  std::vector<const ObservedExecutor*> executors;
  for (const ObservedExecutor& executor : run.executors) {
    if (executor.profile == 0 && (executor.id == "driver") == (manager == Manager::local))
      executors.push_back(&executor);
  }
  return executors;
}

/// The most frequent positive value among the executors; of several, the smallest.
template <typename Value>
std::optional<Value> most_common(const std::vector<const ObservedExecutor*>& executors, auto field) {
  std::map<Value, int> counts;
  for (const ObservedExecutor* executor : executors) {
    if (const std::optional<Value> value = executor->*field; value > Value{}) ++counts[*value];
  }
  if (counts.empty()) return std::nullopt;
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
}

int most_alive(const std::vector<const ObservedExecutor*>& executors) {
  std::vector<std::pair<eventlog::Millis, int>> changes;
  for (const ObservedExecutor* executor : executors) {
    changes.emplace_back(executor->added.value_or(0), 1);
    if (executor->removed) changes.emplace_back(*executor->removed, -1);
  }
  return eventlog::most_at_once(std::move(changes));
}

/// Dynamic allocation answers a backlog within seconds, unless it has reached its maximum or the cluster is full.
bool had_lasting_backlog(const ObservedRun& run) {
  constexpr eventlog::Millis kLongWait = 60'000;
  return std::ranges::any_of(run.stages | std::views::values, [](const eventlog::ObservedStage& stage) {
    return std::ranges::any_of(stage.tasks, [&](const eventlog::ObservedTask& task) {
      const bool first_try = task.attempt == 0 && task.stage_attempt == 0 && !task.speculative;
      return first_try && task.launch - stage.submitted.value_or(task.launch) > kLongWait;
    });
  });
}

void fill_cores_and_count(Shape& shape, const ObservedRun& run, const std::vector<const ObservedExecutor*>& executors) {
  const auto cores = most_common<int>(executors, &ObservedExecutor::cores);
  const Manager manager = shape.cluster.manager;
  if (manager == Manager::local || manager == Manager::standalone) {
    shape.cluster.default_cores = cores;
  } else if (cores > 1) {
    shape.conf.try_emplace("spark.executor.cores", std::to_string(*cores));
  }

  const int count = most_alive(executors);
  if (manager == Manager::local || count == 0) return;
  const DynamicAllocationConf dynamic = resolve_conf(shape).scheduling.dynamic;
  if (dynamic.enabled) {
    // The log does not show how large the cluster was, only that it held this many.
    const int held = std::max(count, dynamic.initial_executors);
    if (!dynamic.max_executors || (*dynamic.max_executors > held && had_lasting_backlog(run))) {
      shape.conf["spark.dynamicAllocation.maxExecutors"] = std::to_string(held);
    }
  } else if (manager == Manager::standalone) {
    // A standalone master ignores this setting and hands out what its workers have.
    shape.conf["spark.executor.instances"] = std::to_string(count);
  } else {
    shape.conf.try_emplace("spark.executor.instances", std::to_string(count));
  }
}

/// Sets `key` to the largest heap whose pool is within `pool`; the JVM rounds a few smaller ones up to it.
void solve_heap(Shape& shape, const std::string& key, Bytes pool) {
  constexpr Bytes kLeastHeap = 450_MiB;
  const Bytes heap = largest_size(kLeastHeap, 16384_GiB, 1_MiB, [&](Bytes size) {
    shape.conf[key] = to_spark_size(size);
    return compute_layout(shape).unified <= pool;
  });
  shape.conf[key] = to_spark_size(heap);
}

/// Names the collector whose pool is nearest to `pool`, unless the default is as near.
void solve_collector(Shape& shape, Bytes pool) {
  const auto error = [pool](const Shape& tried) { return std::abs((compute_layout(tried).unified - pool).count()); };
  for (const Collector collector : {Collector::g1, Collector::parallel, Collector::serial}) {
    Shape tried = shape;
    tried.cluster.collector = collector;
    if (error(tried) < error(shape)) shape = std::move(tried);
  }
}

/// The pool is a share of Runtime.maxMemory(), which each collector derives from -Xmx in its own way. So a logged pool
/// shows the collector, or else that the JVM was not started with the heap that the settings give.
void match_pool(Shape& shape, Bytes pool) {
  const Layout layout = compute_layout(shape);
  if (layout.unified == 0_B) return;
  const double usable =
      layout.reserved.real() + pool.real() * (layout.unified + layout.user).real() / layout.unified.real();
  // The Parallel collector holds back up to a ninth of the heap, and G1 rounds it up to whole regions.
  constexpr double kLeastUsable = 0.88;
  constexpr double kMostUsable = 1.01;
  const bool local = shape.cluster.manager == Manager::local;
  const std::string key = local ? "spark.driver.memory" : "spark.executor.memory";
  if (usable >= kLeastUsable * layout.heap.real() && usable <= kMostUsable * layout.heap.real()) {
    solve_collector(shape, pool);
  } else if (local || !shape.conf.contains(key)) {
    // Managers obey the setting, but a local JVM may have been running before code set it.
    solve_heap(shape, key, pool);
  }
}

/// A platform may size the driver with no setting to show for it. The driver's pool shows it all the same.
void match_driver_pool(Shape& shape, const ObservedRun& run) {
  const std::string key = "spark.driver.memory";
  const auto driver = std::ranges::find(run.executors, "driver", &ObservedExecutor::id);
  if (driver == run.executors.end() || !driver->on_heap_pool || shape.conf.contains(key)) return;
  Shape alone = shape;
  alone.conf["spark.master"] = "local";
  // Collectors differ by less than a quarter.
  if (*driver->on_heap_pool <= compute_layout(alone).unified * 5 / 4) return;
  solve_heap(alone, key, *driver->on_heap_pool);
  shape.conf[key] = alone.conf[key];
}

Shape shape_without(const ObservedRun& run, const std::vector<std::string>& left_out) {
  Shape shape;
  Cluster& cluster = shape.cluster;
  cluster.spark = logged_version(run).value_or(SparkVersion{});
  cluster.java = logged_java(run.java_version);
  cluster.manager = logged_manager(run);
  const bool in_cluster = logged_setting(run, "spark.submit.deployMode") == "cluster" ||
                          logged_setting(run, "spark.master") == "yarn-cluster";
  cluster.deploy_mode = in_cluster ? DeployMode::cluster : DeployMode::client;
  cluster.language = logged_language(run);
  if (run.settings) {
    shape.conf = model_settings(*run.settings);
  } else if (run.profiles.contains(0) && cluster.manager != Manager::local) {
    shape.conf = run.profiles.at(0);
  }
  for (const std::string& key : left_out) shape.conf.erase(key);
  // Only a local master says more than `cluster` does: its threads and its retries.
  if (cluster.manager != Manager::local) shape.conf.erase("spark.master");

  const auto executors = own_executors(run, cluster.manager);
  const auto pool = most_common<Bytes>(executors, &ObservedExecutor::on_heap_pool);
  try {
    fill_cores_and_count(shape, run, executors);
    // Spark 1 sized its pool by other rules.
    if (pool && cluster.spark.feature >= 2) match_pool(shape, *pool);
    if (cluster.spark.feature >= 2) match_driver_pool(shape, run);
  } catch (const InputError&) {
    return shape;  // the value may yet be overridden; if not, simulating reports it
  }
  return shape;
}

bool can_start(const Shape& shape) {
  return unless_refused([&] { return !compute_layout(shape).cannot_start; }).value_or(false);
}

}  // namespace

std::string logged_setting(const ObservedRun& run, const std::string& key) {
  return run.settings && run.settings->contains(key) ? to_lower(trim(run.settings->at(key))) : "";
}

std::optional<SparkVersion> logged_version(const ObservedRun& run) {
  return unless_refused([&] { return parse_spark_version(run.spark_version, ""); });
}

bool ran_on_one_host(const ObservedRun& run) {
  std::set<std::string_view> hosts;
  for (const ObservedExecutor& executor : run.executors) {
    if (executor.id != "driver") hosts.insert(executor.host);
  }
  return hosts.size() <= 1;
}

std::vector<std::string> settings_not_in_force(const ObservedRun& run) {
  const auto has_tasks = [](const auto& stage) { return !stage.second.tasks.empty(); };
  if (!run.settings || std::ranges::none_of(run.stages, has_tasks)) return {};
  const Settings settings = model_settings(*run.settings);
  std::vector<std::string> keys;
  for (const auto& [key, value] : settings) {
    try {
      if (key != "spark.master") check_setting(key, value);  // vendors have masters of their own
    } catch (const InputError&) {
      keys.push_back(key);
    }
  }
  if (can_start(shape_without(run, keys))) return keys;
  for (const std::string& key : settings | std::views::keys | std::views::reverse) {
    keys.push_back(key);
    if (can_start(shape_without(run, keys))) break;
    keys.pop_back();
  }
  return keys;
}

Shape observed_shape(const ObservedRun& run) { return shape_without(run, settings_not_in_force(run)); }

}  // namespace spillway::inference
