#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/config/setting_reader.h"
#include "model/config/shape.h"

namespace spillway {

/// The shape's cluster as its settings leave it. spark.master and spark.submit.deployMode decide the manager and the
/// mode where they are set, and spark.yarn.isPython and spark.kubernetes.resource.type the language.
/// `java` is always filled in, and so is what the platform decides.
/// Throws InputError for a master that Spark would not know.
Cluster effective_cluster(const Shape& shape);

/// Puts `cluster` in the shape's place. Where that changes the platform, manager, mode or language, the settings that
/// would say otherwise go, such as a log's spark.master. Call it before merging the `conf` that comes with `cluster`,
/// and build `cluster` from effective_cluster(shape).
void change_cluster(Shape& shape, Cluster cluster);

/// `changes` over the shape's own overrides, also over those that use an old name of the same key.
Shape with_overrides(Shape shape, const decltype(Shape::overrides)& changes);

/// A sentence for each override that the shape's manager ignores, such as executor memory in local mode, with the
/// setting that does count.
std::vector<std::string> ignored_overrides(const Shape& shape);

/// A sentence for each fact about the cluster that the shape leaves open and that the layout had to assume.
std::vector<std::string> cluster_assumptions(const Shape& shape);

// The steps that effective_settings, effective_cluster and compute_layout share.

/// What a worker or local[*] is taken to have when nothing says. One core would give a task the whole pool.
inline constexpr int kAssumedMachineCores = 8;

/// The settings that the shape states, without its platform's defaults.
Settings stated_settings(const Shape& shape, const Settings& in_code = {});

/// The cores of one executor, or the threads of local mode. `cluster` is the effective one.
int executor_cores(const SettingReader& settings, const Cluster& cluster);

/// The executors that a standalone application's settings ask for; absent if it takes every worker.
std::optional<int> standalone_executors(const SettingReader& settings, const Cluster& cluster);

}  // namespace spillway
