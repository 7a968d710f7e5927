#include "model/config/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "model/config/containers.h"
#include "model/config/effective_cluster.h"
#include "model/config/jvm.h"
#include "model/config/spark_conf.h"
#include "model/config/units.h"

namespace spillway {
namespace {

// UnifiedMemoryManager and MemoryManager.
constexpr Bytes kDefaultHeap = 1_GiB;
constexpr Bytes kReserved = 300_MiB;
constexpr double kMemoryFraction = 0.6;
constexpr double kStorageFraction = 0.5;
constexpr std::int64_t kPagesPerCore = 16;

/// Below this, or with fewer than two CPUs, HotSpot does not think itself a server and picks the Serial collector.
constexpr Bytes kServerClassMemory = 1792_MiB;

struct ProcessKeys {
  std::string_view name;
  std::string_view memory;
  std::string_view default_options;
  std::string_view extra_options;
  std::string_view cpu_limit;
};

constexpr ProcessKeys kExecutorKeys{"executor", "spark.executor.memory", "spark.executor.defaultJavaOptions",
                                    "spark.executor.extraJavaOptions", "spark.kubernetes.executor.limit.cores"};
constexpr ProcessKeys kDriverKeys{"driver", "spark.driver.memory", "spark.driver.defaultJavaOptions",
                                  "spark.driver.extraJavaOptions", "spark.kubernetes.driver.limit.cores"};

Bytes smallest_heap(const Layout& layout) { return (layout.reserved * 3 + 1_B) / 2; }

bool is_bare_number(std::string_view text) { return text.find_first_not_of("0123456789") == std::string_view::npos; }

/// A heap size with no unit is MiB to the cluster manager, but bytes to the memory manager and to a client's -Xmx.
void check_heap_setting(const SettingReader& settings, std::string_view key, Layout& layout) {
  const auto text = settings.text(key);
  if (!text || parse_spark_size(*text, key) >= smallest_heap(layout)) return;
  const std::string minimum = in_mib(smallest_heap(layout));
  refuse_start(layout,
               is_bare_number(*text)
                   ? fmt::format("{0} is {1}, which Spark reads as bytes, below its minimum of {2}; write {1}m.", key,
                                 *text, minimum)
                   : fmt::format("{} is {}, below Spark's minimum of {}.", key, *text, minimum));
}

void size_heaps(const SettingReader& settings, const Cluster& cluster, Layout& layout) {
  const bool local = cluster.manager == Manager::local;
  layout.reserved = settings.size("spark.testing.reservedMemory").value_or(kReserved);
  layout.driver_heap = settings.size(kDriverKeys.memory).value_or(kDefaultHeap);
  if (const auto text = settings.text(kDriverKeys.memory);
      text && (local || cluster.deploy_mode == DeployMode::client)) {
    layout.driver_heap = parse_spark_size(*text, kDriverKeys.memory);
    check_heap_setting(settings, kDriverKeys.memory, layout);
  }
  const Bytes executor_heap = settings.size(kExecutorKeys.memory).value_or(kDefaultHeap);
  layout.heap = local ? layout.driver_heap : executor_heap;
  check_heap_setting(settings, kExecutorKeys.memory, layout);
}

/// `pod` is the memory limit of a process that runs in a Kubernetes pod, and 0 for any other.
Jvm start_process(const ProcessKeys& keys, Bytes heap, Bytes pod, const SettingReader& settings, const Cluster& cluster,
                  Layout& layout) {
  std::string text{settings.text(keys.default_options).value_or("")};
  text.append(" ").append(settings.text(keys.extra_options).value_or(""));
  JavaOptions options = parse_java_options(text, *cluster.java);
  if (options.names_max_heap) {
    refuse_start(layout,
                 fmt::format("Spark refuses -Xmx among the {}'s Java options; set {}.", keys.name, keys.memory));
  }
  if (options.collectors.size() > 1) {
    refuse_start(layout, fmt::format("The {}'s Java options turn on two collectors, {} and {}, which the JVM refuses.",
                                     keys.name, to_string(options.collectors[0]), to_string(options.collectors[1])));
  }
  if (pod > 0_B) options.initial_heap = heap;  // as the entry point of Spark's image sets it
  if (options.initial_heap > heap) {
    refuse_start(layout, fmt::format("The {}'s -Xms of {} is above its heap of {}, which the JVM refuses.", keys.name,
                                     in_mib(*options.initial_heap), in_mib(heap)));
  }

  const bool small_pod = pod > 0_B && (pod < kServerClassMemory || settings.number(keys.cpu_limit).value_or(2) <= 1);
  const Collector on_host = cluster.collector.value_or(*cluster.java <= 8 ? Collector::parallel : Collector::g1);
  Jvm jvm = start_jvm(heap, options, *cluster.java, small_pod ? Collector::serial : on_host);
  settings.read("spark.testing.memory", jvm.usable_heap);
  if (jvm.usable_heap < smallest_heap(layout)) {
    refuse_start(layout, fmt::format("The {}'s heap of {} leaves {} usable, below Spark's minimum of {}.", keys.name,
                                     in_mib(heap), in_mib(jvm.usable_heap), in_mib(smallest_heap(layout))));
  }
  return jvm;
}

/// Returns the JVM that runs tasks.
Jvm start_processes(const SettingReader& settings, const Cluster& cluster, Layout& layout) {
  const bool pods = cluster.manager == Manager::kubernetes;
  const Bytes executor_pod = pods ? layout.granted : 0_B;
  const Bytes driver_pod = pods && layout.driver_container_enforced ? layout.driver_granted : 0_B;
  const Jvm driver = start_process(kDriverKeys, layout.driver_heap, driver_pod, settings, cluster, layout);
  layout.driver_usable_heap = driver.usable_heap;
  if (cluster.manager == Manager::local) return driver;
  return start_process(kExecutorKeys, layout.heap, executor_pod, settings, cluster, layout);
}

void size_off_heap(const SettingReader& settings, Layout& layout) {
  const Bytes size = settings.size("spark.memory.offHeap.size").value_or(0_B);
  if (!settings.flag("spark.memory.offHeap.enabled").value_or(false)) return;
  layout.off_heap = size;
  if (size < 1_MiB) {
    refuse_start(layout, fmt::format("Off-heap memory is enabled, but spark.memory.offHeap.size is {}, under 1 MiB.",
                                     to_string(size)));
  }
}

void count_slots(const SettingReader& settings, const Cluster& cluster, Layout& layout) {
  layout.cores = executor_cores(settings, cluster);
  const int task_cpus = settings.integer("spark.task.cpus").value_or(1);
  layout.slots = std::max(1, layout.cores / task_cpus);
  if (layout.cores < task_cpus) {
    refuse_start(layout, fmt::format("spark.task.cpus is {}, but an executor has {} cores.", task_cpus, layout.cores));
  }
}

void size_pools(const SettingReader& settings, Layout& layout) {
  const double fraction = settings.number("spark.memory.fraction").value_or(kMemoryFraction);
  const double storage_fraction = settings.number("spark.memory.storageFraction").value_or(kStorageFraction);
  if (storage_fraction == 1 && settings.at_least(3, 0)) {
    refuse_start(layout, "spark.memory.storageFraction is 1, and Spark wants it below 1.");
  }
  const Bytes above_reserve = std::max(layout.usable_heap - layout.reserved, 0_B);
  layout.unified = Bytes::checked(above_reserve.real() * fraction);
  layout.storage_region = Bytes::checked(layout.unified.real() * storage_fraction);
  layout.user = above_reserve - layout.unified;
  layout.off_heap_storage_region = Bytes::checked(layout.off_heap.real() * storage_fraction);
  layout.task_max = (layout.off_heap > 0_B ? layout.off_heap : layout.unified) / layout.slots;
  layout.task_min = layout.task_max / 2;
}

Bytes default_page(const SettingReader& settings, const Jvm& jvm, const Layout& layout) {
  const bool off_heap = layout.off_heap > 0_B;
  const Bytes execution =
      off_heap ? layout.off_heap - layout.off_heap_storage_region : layout.unified - layout.storage_region;
  const Bytes share = std::clamp(execution / layout.cores / kPagesPerCore, 1_MiB, 64_MiB);
  const Bytes page{static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(share.count())))};
  // SPARK-37593 and SPARK-54059 shorten the page so that it fills whole regions together with its array header.
  const bool regions =
      jvm.collector == Collector::g1
          ? settings.at_least(3, 3)
          : (jvm.collector == Collector::z || jvm.collector == Collector::shenandoah) && settings.at_least(4, 1);
  return regions && !off_heap ? page - jvm.array_header : page;
}

/// BasePythonRunner divides by the setting, not by the cores that the executor really has.
std::optional<Bytes> python_worker_limit(const SettingReader& settings) {
  const Bytes total = settings.size("spark.executor.pyspark.memory").value_or(0_B);
  const std::int64_t mib = total / 1_MiB / settings.integer("spark.executor.cores").value_or(1);
  return mib > 0 ? std::optional{1_MiB * mib} : std::nullopt;
}

}  // namespace

Layout compute_layout(const Shape& shape, const Settings& profile) {
  const Cluster cluster = effective_cluster(shape);
  const SettingReader settings{effective_settings(shape, profile), cluster.spark};
  Layout layout;
  size_heaps(settings, cluster, layout);
  size_off_heap(settings, layout);
  count_slots(settings, cluster, layout);
  size_containers(settings, cluster, layout);

  const Jvm jvm = start_processes(settings, cluster, layout);
  layout.collector = jvm.collector;
  layout.usable_heap = jvm.usable_heap;
  layout.initial_heap = jvm.initial_heap;
  layout.pre_touch = jvm.pre_touch;
  layout.compressed_pointers = jvm.compressed_pointers;
  size_pools(settings, layout);
  layout.page = settings.size("spark.buffer.pageSize").value_or(default_page(settings, jvm, layout));
  layout.python_worker_limit = python_worker_limit(settings);

  pack_executors(settings, cluster, layout);
  return layout;
}

}  // namespace spillway
