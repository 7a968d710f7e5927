#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/shape.h"

// What a managed Spark service changes. Each is one row of the table in platform.cpp.

namespace spillway {

/// The entry that model_settings leaves in place of a service's own keys, which name hosts and accounts.
inline constexpr std::string_view kPlatformKey = "spillway.platform";

/// What a platform with its own workers gives one process.
struct Worker {
  Bytes memory;           ///< the process is killed above this
  std::string_view type;  ///< the platform's name for it
  std::optional<Bytes> disk;
  std::string refusal;  ///< if it has no such worker: what it does offer, as a clause
};

/// A release of a platform, and the Spark that it has until the next row.
struct Release {
  std::pair<int, int> first;
  std::optional<SparkVersion> spark;  ///< absent where it is not known
};

struct PlatformRules {
  std::string_view name;  ///< in flags and files
  std::string_view title;
  std::vector<Release> releases;
  std::vector<std::string_view> own_keys;  ///< prefixes of the keys that only it sets
  Settings defaults;
  /// The defaults that follow from the node and from the executor's cores, where those are stated. May be null.
  Settings (*sized_defaults)(const Node& node, std::optional<int> cores) = nullptr;
  std::optional<SparkVersion> java_11_from;  ///< Java 8 comes with any earlier Spark
  SparkVersion java_17_from;
  std::optional<Collector> collector;
  bool kills_full_jvm = false;  ///< its JVMs send themselves SIGKILL when the heap runs out
  bool logs_no_end = false;     ///< it stops a cluster without ending the application
  /// Where it gives every application one name, the job's own. May be null.
  std::string (*job_name)(const std::string& application, const Settings& logged) = nullptr;

  // A platform on YARN.
  std::optional<Bytes> min_allocation;
  bool packs_by_memory = false;    ///< it keeps Hadoop's DefaultResourceCalculator
  std::optional<double> am_share;  ///< its yarn.scheduler.capacity.maximum-am-resource-percent, if not Hadoop's

  // A platform with its own workers, which runs no manager that Spark knows.
  /// The smallest worker that holds a container of `request` with that many cores. Null on YARN.
  Worker (*worker_for)(const Node& node, Bytes request, int cores) = nullptr;
  bool divides_node = false;  ///< a worker is a whole node, whose executors ask for no overhead and share the rest
  bool driver_is_a_worker = false;  ///< the job's count of workers includes the driver's
  std::string_view disk_key;        ///< the setting that sizes a worker's disk
  Bytes largest_disk;
};

/// In the order of Platform.
std::span<const PlatformRules> all_platforms();
inline const PlatformRules& rules_of(Platform platform) { return all_platforms()[static_cast<std::size_t>(platform)]; }
inline std::string_view title_of(Platform platform) { return rules_of(platform).title; }
inline bool has_own_workers(Platform platform) { return rules_of(platform).worker_for != nullptr; }

/// The platform whose containers an effective cluster has: none for local mode, or for EMR on Kubernetes.
std::optional<Platform> platform_in_force(const Cluster& cluster);
/// That platform's rules, or else rules that change nothing.
const PlatformRules& rules_in_force(const Cluster& cluster);

/// The service that wrote these settings, by the keys that only it sets.
std::optional<Platform> platform_that_wrote(const Settings& settings);

/// The Spark of a release such as "emr-6.9.0", "2.2-debian12" or "15.4.x-scala2.12".
std::optional<SparkVersion> spark_of_release(Platform platform, std::string_view release);

/// The manager of an application that moves from `manager` to the platform. Own workers count as standalone.
Manager manager_on(Platform platform, Manager manager);

/// The settings that the cluster's platform gives an application that states only `stated`.
Settings platform_defaults(const Cluster& cluster, const Settings& stated);

/// The executors that share a node which the platform divides.
int executors_on(const Node& node, int cores);

}  // namespace spillway
