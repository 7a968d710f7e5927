#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>

#include "model/config/bytes.h"

namespace spillway {

enum class Manager { yarn, kubernetes, standalone, local };
enum class DeployMode { cluster, client };
enum class Language { jvm, python, r };
enum class Platform { emr, emr_serverless, dataproc, databricks, glue };
enum class Collector { g1, parallel, serial, z, shenandoah };

struct SparkVersion {
  int feature = 3;  ///< the 3 of 3.5.1
  int update = 5;   ///< the 5
  int patch = 99;   ///< 99 when it is not given: the latest of that line
  friend auto operator<=>(const SparkVersion&, const SparkVersion&) = default;
};

/// What one machine may hand out. An absent value sets no limit.
struct Node {
  std::optional<Bytes> memory;
  std::optional<double> cores;
  std::optional<Bytes> disk;
  std::optional<double> price_per_hour;
  std::optional<double> cpus;  ///< the cores that it really has, where it hands out more
  /// Bytes a second, for all its tasks together.
  std::optional<Bytes> disk_speed;
  std::optional<Bytes> network_speed;
  std::optional<double> cpu_speed;  ///< of a core, where 1 is that on which the job was timed
  friend bool operator==(const Node&, const Node&) = default;
};

struct Cluster {
  SparkVersion spark;
  std::optional<int> java;  ///< absent: 17, or 8 for Spark 2
  Manager manager = Manager::yarn;
  DeployMode deploy_mode = DeployMode::cluster;
  Language language = Language::jvm;
  std::optional<int> nodes;
  Node node;
  std::optional<Bytes> min_allocation;  ///< YARN; absent: 1 GiB
  std::optional<Bytes> max_allocation;
  /// The collector that the JVM picks on these hosts when no option names one. A log shows it by its pool size.
  std::optional<Collector> collector;
  /// The cores that an executor takes when no setting says: all of a standalone worker's, or those of local[*].
  std::optional<int> default_cores;
  std::optional<Platform> platform;  ///< absent: the one that wrote the settings, if any
  friend bool operator==(const Cluster&, const Cluster&) = default;
};

/// Spark settings by their full keys, with values as Spark would be given them.
using Settings = std::map<std::string, std::string, std::less<>>;

/// Where and how a workload runs.
struct Shape {
  Cluster cluster;
  /// The application's settings. A stage's own `conf`, which the job set in code, lies over them.
  Settings conf;
  /// The planner's changes, which beat both. An absent value returns the key to its default.
  std::map<std::string, std::optional<std::string>, std::less<>> overrides;
  friend bool operator==(const Shape&, const Shape&) = default;
};

/// How a job's settings are kept, which is how an answer gives them back.
enum class SettingsForm {
  unknown,
  submit_line,
  properties,       ///< spark-defaults.conf
  manifest,         ///< a SparkApplication
  classifications,  ///< EMR's
  job_run,          ///< the sparkSubmitParameters of EMR Serverless or EMR on EKS
  emr_step,         ///< the Args of an EMR step
  gcloud,
  gcloud_cluster,  ///< whose keys take the prefix spark:
  key_map,         ///< any other JSON or YAML map of Spark's keys
};

}  // namespace spillway
