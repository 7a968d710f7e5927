#include "model/config/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/config/effective_cluster.h"
#include "model/config/input_error.h"
#include "model/config/jvm.h"
#include "model/config/platform.h"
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

// ResourceProfile and the Kubernetes feature steps.
constexpr double kOverheadFactor = 0.10;
constexpr double kNonJvmPodOverheadFactor = 0.40;
constexpr Bytes kMinOverhead = 384_MiB;
constexpr int kDefaultExecutors = 2;
constexpr Bytes kYarnMinAllocation = 1_GiB;
constexpr Bytes kYarnClientMasterHeap = 512_MiB;

/// Below this, or with fewer than two CPUs, HotSpot does not think itself a server and picks the Serial collector.
constexpr Bytes kServerClassMemory = 1792_MiB;

/// A size as cluster managers report it, such as "9011 MiB".
std::string in_mib(Bytes size) { return fmt::format("{} MiB", size / 1_MiB); }

Bytes share_in_mib(Bytes heap, double factor) {
  return Bytes::checked(std::floor(factor * static_cast<double>(heap / 1_MiB)) * (1_MiB).real());
}

/// How many of `each` fit on a node that already holds `taken`.
int count_on_node(const Node& node, const Booking& each, const Booking& taken = {}) {
  constexpr double kRoundingSlack = 1e-9;  // 0.3 / 0.1 falls just short of 3
  double count = kMaxExecutors;
  if (node.memory) count = std::min(count, (*node.memory - taken.memory).real() / std::max(each.memory, 1_B).real());
  if (node.cores && each.cores > 0) count = std::min(count, (*node.cores - taken.cores) / each.cores + kRoundingSlack);
  return static_cast<int>(std::max(count, 0.0));
}

/// Takes the steps that Spark and the cluster manager take to start an application. A `process` is "driver" or
/// "executor".
class LayoutBuilder {
 public:
  LayoutBuilder(const Shape& shape, const Settings& profile)
      : cluster_{effective_cluster(shape)}, settings_{effective_settings(shape, profile), cluster_.spark} {}

  Layout build() {
    size_heaps();
    count_slots();
    size_containers();
    if (own_workers_) place_on_workers();
    // The JVM that runs tasks starts last, so the layout describes that one.
    start_process("driver", out_.driver_heap, pods_ && out_.driver_container_enforced ? out_.driver_granted : 0_B);
    out_.driver_usable_heap = out_.usable_heap;
    if (!local_) start_process("executor", out_.heap, pods_ ? out_.granted : 0_B);
    size_pools();
    out_.page = settings_.size("spark.buffer.pageSize").value_or(default_page());
    book_processes();
    own_workers_ ? count_workers() : pack_executors();
    return out_;
  }

 private:
  /// Records why the shape cannot start, unless an earlier step has.
  template <typename... Figures>
  void refuse(fmt::format_string<Figures...> reason, Figures&&... figures) {
    if (!out_.cannot_start) out_.cannot_start = fmt::format(reason, std::forward<Figures>(figures)...);
  }

  [[nodiscard]] Bytes smallest_heap() const { return (out_.reserved * 3 + 1_B) / 2; }

  /// A heap size with no unit is MiB to the cluster manager, but bytes to the memory manager and to a client's -Xmx.
  Bytes heap_in_bytes(std::string_view key) {
    const auto text = settings_.text(key);
    const Bytes heap = text ? parse_spark_size(*text, key) : kDefaultHeap;
    if (!text || heap >= smallest_heap()) return heap;
    if (whole_text_as<double>(*text)) {
      refuse("{0} is {1}, which Spark reads as bytes, below its minimum of {2}; write {1}m.", key, *text,
             in_mib(smallest_heap()));
    }
    refuse("{} is {}, below Spark's minimum of {}.", key, *text, in_mib(smallest_heap()));
    return heap;
  }

  void size_heaps() {
    out_.reserved = settings_.size("spark.testing.reservedMemory").value_or(kReserved);
    out_.driver_heap = settings_.size("spark.driver.memory").value_or(kDefaultHeap);
    if (local_ || !cluster_mode_) out_.driver_heap = heap_in_bytes("spark.driver.memory");
    out_.heap = local_ ? out_.driver_heap : settings_.size("spark.executor.memory").value_or(kDefaultHeap);
    heap_in_bytes("spark.executor.memory");
    if (settings_.flag("spark.memory.offHeap.enabled") != true) return;
    out_.off_heap = settings_.size("spark.memory.offHeap.size").value_or(0_B);
    if (out_.off_heap >= 1_MiB) return;
    refuse("Off-heap memory is enabled, but spark.memory.offHeap.size is {}, under 1 MiB.", to_string(out_.off_heap));
  }

  void count_slots() {
    out_.cores = executor_cores(settings_, cluster_);
    const int task_cpus = settings_.integer("spark.task.cpus").value_or(1);
    out_.slots = std::max(1, out_.cores / task_cpus);
    if (out_.cores < task_cpus) refuse("spark.task.cpus is {}, but an executor has {} cores.", task_cpus, out_.cores);
  }

  [[nodiscard]] double overhead_factor(std::string_view process) const {
    auto factor = settings_.number(fmt::format("spark.{}.memoryOverheadFactor", process));
    if (!factor && yarn_) factor = settings_.number(fmt::format("spark.yarn.{}.memoryOverheadFactor", process));
    if (!factor && pods_) factor = settings_.number("spark.kubernetes.memoryOverheadFactor");
    // The larger factor is chosen while the driver's pod is built, so client mode never gets it.
    const bool non_jvm = pods_ && cluster_mode_ && cluster_.language != Language::jvm;
    return factor.value_or(non_jvm ? kNonJvmPodOverheadFactor : kOverheadFactor);
  }

  [[nodiscard]] Bytes overhead_of(std::string_view process, Bytes heap) const {
    if (const auto size = settings_.size(fmt::format("spark.{}.memoryOverhead", process))) return *size;
    return std::max(share_in_mib(heap, overhead_factor(process)),
                    settings_.size(fmt::format("spark.{}.minMemoryOverhead", process)).value_or(kMinOverhead));
  }

  /// What the manager grants for a request. YARN rounds up to its step, and refuses a request above its maximum.
  Bytes grant_for(std::string_view whom, Bytes request) {
    if (request > kMaxBytes) {
      throw InputError{fmt::format("the {}'s container is above the limit of 1 EiB", whom), "check the units"};
    }
    if (!yarn_) return request;
    const Bytes step = std::max(cluster_.min_allocation.value_or(kYarnMinAllocation), 1_MiB);
    const Bytes rounded = std::max(step, align_up(request, step));
    const Bytes most = cluster_.max_allocation.value_or(rounded);
    if (request <= most) return std::min(rounded, most);
    refuse("The {} asks for a container of {}, above YARN's maximum allocation of {}.", whom, in_mib(request),
           in_mib(most));
    return rounded;
  }

  void size_containers() {
    out_.container = out_.heap;
    out_.driver_container = out_.driver_heap;
    out_.driver_cores = settings_.integer("spark.driver.cores").value_or(1);
    out_.container_enforced = yarn_ || pods_ || own_workers_;
    out_.container_polled = yarn_;
    out_.files_in_container = pods_ && settings_.flag("spark.kubernetes.local.dirs.tmpfs") == true;
    out_.driver_container_enforced = out_.container_enforced && cluster_mode_;
    // BasePythonRunner divides by the setting, not by the cores that the executor really has.
    const Bytes python = settings_.size("spark.executor.pyspark.memory").value_or(0_B);
    const Bytes each = align_down(python / settings_.integer("spark.executor.cores").value_or(1), 1_MiB);
    if (each > 0_B) out_.python_worker_limit = each;
    if (out_.container_enforced) {
      out_.overhead = overhead_of("executor", out_.heap);
      const bool knows_language = !pods_ || cluster_mode_ || settings_.text("spark.kubernetes.resource.type");
      if (cluster_.language == Language::python && knows_language) out_.pyspark = python;
      out_.container += out_.overhead + out_.pyspark;
      // SPARK-28577 and SPARK-32661; before them the off-heap pool had to fit in the overhead.
      if (settings_.at_least(3, yarn_ ? 0 : 1)) out_.container += align_down(out_.off_heap, 1_MiB);
      out_.driver_container += overhead_of("driver", out_.driver_heap);
    }
    out_.granted = grant_for("executor", out_.container);
    out_.driver_granted = cluster_mode_ ? grant_for("driver", out_.driver_container) : out_.driver_container;
  }

  Worker worker_for(std::string_view whom, Bytes request, int cores) {
    Worker worker = rules_.worker_for(cluster_.node, request, cores);
    if (worker.refusal.empty()) return worker;
    refuse("The {} asks for {} and {} cores, but {}.", whom, in_mib(request), cores, worker.refusal);
    return worker;
  }

  /// An executor asks for no overhead: it may use what its node has left, a quarter of the heap by default.
  void take_share_of_node() {
    const Bytes pools = out_.heap + out_.off_heap;
    const Bytes spare = settings_.size("spark.executor.memoryOverhead").value_or(std::max(pools / 4, kMinOverhead));
    const Bytes request = cluster_.node.memory ? pools : pools + spare;
    out_.granted = out_.container = worker_for("executor", request, out_.cores).memory;
    out_.overhead = out_.container - pools;
    out_.pyspark = 0_B;
    out_.driver_granted = out_.driver_container = out_.driver_heap + (out_.driver_heap / 4);
    out_.driver_container_enforced = false;  // its node may be of another type
  }

  void place_on_workers() {
    constexpr int kDriverCores = 4;
    if (rules_.divides_node) return take_share_of_node();
    const Worker worker = worker_for("executor", out_.container, out_.cores);
    out_.granted = worker.memory;
    out_.worker_type = worker.type;
    out_.worker_disk = rules_.disk_key.empty() ? worker.disk : settings_.size(rules_.disk_key);
    out_.driver_cores = settings_.integer("spark.driver.cores").value_or(kDriverCores);
    out_.driver_granted = worker_for("driver", out_.driver_container, static_cast<int>(out_.driver_cores)).memory;
    out_.driver_container_enforced = true;
  }

  /// `pod` is the process's memory limit in a Kubernetes pod, and 0 elsewhere.
  void start_process(std::string_view process, Bytes heap, Bytes pod) {
    const auto usual = settings_.text(fmt::format("spark.{}.defaultJavaOptions", process)).value_or("");
    const auto extra = settings_.text(fmt::format("spark.{}.extraJavaOptions", process)).value_or("");
    JavaOptions options = parse_java_options(fmt::format("{} {}", usual, extra), *cluster_.java);
    if (options.names_max_heap)
      refuse("Spark refuses -Xmx among the {0}'s Java options; set spark.{0}.memory.", process);
    if (options.collectors.size() > 1) {
      refuse("The {}'s Java options turn on two collectors, {} and {}, which the JVM refuses.", process,
             to_string(options.collectors[0]), to_string(options.collectors[1]));
    }
    if (pod > 0_B) options.initial_heap = heap;  // as the entry point of Spark's image sets it
    if (options.initial_heap > heap) {
      refuse("The {}'s -Xms of {} is above its heap of {}, which the JVM refuses.", process,
             in_mib(*options.initial_heap), in_mib(heap));
    }
    const double cpus = settings_.number(fmt::format("spark.kubernetes.{}.limit.cores", process)).value_or(2);
    const bool small_pod = pod > 0_B && (pod < kServerClassMemory || cpus <= 1);
    const Collector on_host = cluster_.collector.value_or(*cluster_.java <= 8 ? Collector::parallel : Collector::g1);
    start_jvm(heap, options, *cluster_.java, small_pod ? Collector::serial : on_host, out_);
    out_.usable_heap = settings_.size("spark.testing.memory").value_or(out_.usable_heap);
    if (out_.usable_heap >= smallest_heap()) return;
    refuse("The {}'s heap of {} leaves {} usable, below Spark's minimum of {}.", process, in_mib(heap),
           in_mib(out_.usable_heap), in_mib(smallest_heap()));
  }

  void size_pools() {
    const double fraction = settings_.number("spark.memory.fraction").value_or(kMemoryFraction);
    const double storage = settings_.number("spark.memory.storageFraction").value_or(kStorageFraction);
    if (storage == 1 && settings_.at_least(3, 0))
      refuse("spark.memory.storageFraction is 1, and Spark wants it below 1.");
    const Bytes above_reserve = std::max(out_.usable_heap - out_.reserved, 0_B);
    out_.unified = Bytes::checked(above_reserve.real() * fraction);
    out_.storage_region = Bytes::checked(out_.unified.real() * storage);
    out_.user = above_reserve - out_.unified;
    out_.off_heap_storage_region = Bytes::checked(out_.off_heap.real() * storage);
    out_.task_max = (out_.off_heap > 0_B ? out_.off_heap : out_.unified) / out_.slots;
    out_.task_min = out_.task_max / 2;
  }

  [[nodiscard]] Bytes default_page() const {
    const bool off_heap = out_.off_heap > 0_B;
    const Bytes execution =
        off_heap ? out_.off_heap - out_.off_heap_storage_region : out_.unified - out_.storage_region;
    const Bytes share = std::clamp(execution / out_.cores / kPagesPerCore, 1_MiB, 64_MiB);
    const Bytes page{static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(share.count())))};
    // SPARK-37593 and SPARK-54059 shorten the page so that it fills whole regions together with its array header.
    const bool regions = out_.collector != Collector::parallel && out_.collector != Collector::serial;
    const bool shortened = out_.collector == Collector::g1 ? settings_.at_least(3, 3) : settings_.at_least(4, 1);
    // From Java 15 class pointers stay compressed even when references are not.
    const Bytes array_header = out_.compressed_pointers || *cluster_.java >= 15 ? 16_B : 24_B;
    return regions && shortened && !off_heap ? page - array_header : page;
  }

  /// A pod may ask for other cores than the process uses.
  [[nodiscard]] Booking booking_of(std::string_view process, Bytes granted, double cores) const {
    const auto asked = pods_ ? settings_.number(fmt::format("spark.kubernetes.{}.request.cores", process)) : cores;
    return {process, granted, asked.value_or(cores)};
  }

  void book_processes() {
    out_.executor_booking = booking_of("executor", out_.granted, out_.cores);
    if (cluster_mode_ && !local_) {
      out_.driver_booking =
          booking_of("driver", out_.driver_granted, settings_.number("spark.driver.cores").value_or(1));
    } else if (yarn_) {
      const Bytes heap = settings_.size("spark.yarn.am.memory").value_or(kYarnClientMasterHeap);
      const Bytes usual = std::max(share_in_mib(heap, kOverheadFactor), kMinOverhead);
      const Bytes request = heap + settings_.size("spark.yarn.am.memoryOverhead").value_or(usual);
      const Bytes granted = grant_for("application master", request);
      out_.driver_booking = {"application master", granted, settings_.number("spark.yarn.am.cores").value_or(1)};
    }
    // Hadoop's default counts only memory. Many clusters are set to count cores too, so an unknown one is taken to.
    const auto calculator = settings_.text(kResourceCalculatorKey);
    const bool by_memory = calculator ? calculator->ends_with("DefaultResourceCalculator") : rules_.packs_by_memory;
    out_.packs_by_memory = yarn_ && cluster_.node.memory && by_memory;
  }

  void require_room(const Booking& booking) {
    const Node& node = cluster_.node;
    if (booking.name.empty() || count_on_node(node, booking) > 0) return;
    if (node.memory && booking.memory > *node.memory)
      refuse("The {} needs {}, but a node offers {}.", booking.name, in_mib(booking.memory), in_mib(*node.memory));
    refuse("The {} needs {:g} cores, but a node offers {:g}.", booking.name, booking.cores, node.cores.value_or(0));
  }

  int requested_executors() {
    const bool standalone = cluster_.manager == Manager::standalone;
    const bool capped = standalone && settings_.text("spark.cores.max");
    std::optional<int> count = standalone ? standalone_executors(settings_, cluster_)
                                          : settings_.integer("spark.executor.instances").value_or(kDefaultExecutors);
    const SettingGroup group{settings_};
    if (const DynamicAllocationConf dynamic{group}; dynamic.enabled) {
      const int most = std::min(dynamic.max_executors.value_or(kMaxExecutors), kMaxExecutors);
      if (dynamic.min_executors > most)
        refuse("spark.dynamicAllocation.minExecutors is {}, above the most allowed, {}.", dynamic.min_executors, most);
      return capped ? std::min(most, *count) : most;
    }
    // Without spark.cores.max the application takes every worker. The count stands in where they are unknown.
    if (standalone && !capped && !own_workers_ && cluster_.nodes && node_known_) count.reset();
    const std::int64_t wanted = count ? *count : std::int64_t{nodes_.value_or(1)} * out_.executors_per_node.value_or(1);
    if (wanted <= kMaxExecutors) return static_cast<int>(wanted);
    throw InputError{fmt::format("{} executors are above the limit of 100,000", wanted),
                     "lower spark.executor.instances or spark.cores.max"};
  }

  /// The driver has a worker to itself.
  void count_workers() {
    if (nodes_ && rules_.driver_is_a_worker) --*nodes_;
    const int per_worker = rules_.divides_node ? executors_on(cluster_.node, out_.cores) : 1;
    if (node_known_) out_.executors_per_node = per_worker;
    out_.executors_requested = requested_executors();
    const std::int64_t room = std::int64_t{nodes_.value_or(kMaxExecutors)} * per_worker;
    out_.executors_granted = static_cast<int>(std::min<std::int64_t>(out_.executors_requested, room));
    if (out_.executors_granted == 0) refuse("No worker is left for an executor.");
  }

  void pack_executors() {
    // In local mode the driver is the executor, and its threads may outnumber the machine's cores.
    Booking executor = local_ ? Booking{"driver", out_.heap} : out_.executor_booking;
    if (out_.packs_by_memory) executor.cores = 0;
    const Booking& driver = out_.driver_booking;
    // Without spark.executor.cores, a standalone worker starts one executor.
    const bool one_each = local_ || (!yarn_ && !pods_ && !settings_.text("spark.executor.cores"));
    const int on_node = std::min(one_each ? 1 : kMaxExecutors, count_on_node(cluster_.node, executor));
    if (node_known_) out_.executors_per_node = on_node;
    require_room(executor);
    require_room(driver);
    if (local_) return;

    out_.executors_requested = requested_executors();
    if (out_.executors_requested == 0) refuse("The settings ask for no executor of {} cores.", out_.cores);
    out_.executors_granted = on_node == 0 ? 0 : out_.executors_requested;
    out_.executors_displaced = on_node - std::min(on_node, count_on_node(cluster_.node, executor, driver));
    if (!node_known_ || !nodes_) return;
    const std::int64_t room = (std::int64_t{*nodes_} * on_node) - out_.executors_displaced;
    out_.executors_granted = static_cast<int>(std::clamp<std::int64_t>(room, 0, out_.executors_requested));
    if (out_.executors_granted > 0) return;
    refuse("No executor of {} and {:g} cores fits beside the {}.", in_mib(executor.memory), executor.cores,
           driver.name);
  }

  Cluster cluster_;
  SettingReader settings_;
  const PlatformRules& rules_ = rules_in_force(cluster_);
  bool own_workers_ = rules_.worker_for != nullptr;
  bool yarn_ = cluster_.manager == Manager::yarn;
  bool pods_ = cluster_.manager == Manager::kubernetes;
  bool local_ = cluster_.manager == Manager::local;
  bool cluster_mode_ = cluster_.deploy_mode == DeployMode::cluster;
  bool node_known_ = cluster_.node.memory || cluster_.node.cores;
  std::optional<int> nodes_ = cluster_.nodes;  ///< those that executors may use
  Layout out_;
};

}  // namespace

Layout compute_layout(const Shape& shape, const Settings& profile) { return LayoutBuilder{shape, profile}.build(); }

}  // namespace spillway
