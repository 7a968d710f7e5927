#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/workload/estimate.h"

// A residual is what a real run showed of one resource beyond the replay of that run, or what it ruled out by
// finishing. Calibration finds them, and `apply_residuals` is where the model takes them in.

namespace spillway {

enum class Resource {
  // Of a stage.
  bounded_sizes,
  pool,
  held_rows,
  untracked_heap,
  task_heap,
  user_objects,
  task_native,
  python_worker,
  spill_files,
  // Of the whole job.
  driver_heap,
  executor_native,
  resident_heap,
  container_limit,
  job_time,
};

struct ResourceTraits {
  enum class Unit { bytes, factor, quantiles };
  std::string_view name;  ///< in scenarios and in JSON
  Unit unit;
  std::string_view words;
};

inline constexpr auto kResources = [] {
  using enum ResourceTraits::Unit;
  return std::to_array<ResourceTraits>({
      {"bounded_sizes", quantiles, "the sizes that the log only bounds"},
      {"pool_bytes", bytes, "the pool memory that the stage's tasks need together"},
      {"held_rows_factor", factor, "the size of the rows that are held whole"},
      {"untracked_heap_factor", factor, "the heap that no pool tracks"},
      {"task_heap_bytes", bytes, "what each task holds on the heap"},
      {"user_object_bytes", bytes, "the most that the job's own code may hold in a task"},
      {"task_native_bytes", bytes, "what each task holds outside the heap"},
      {"python_worker_bytes", bytes, "what each Python worker holds"},
      {"spill_files_factor", factor, "the size of spill files"},
      {"driver_heap_factor", factor, "what the driver holds"},
      {"executor_native_bytes", bytes, "an executor's memory outside the heap"},
      {"resident_heap_bytes", bytes, "the heap that an executor has touched"},
      {"container_limit_bytes", bytes, "how far a container may pass its limit on YARN"},
      {"job_time_factor", factor, "the job's time"},
  });
}();

constexpr const ResourceTraits& traits_of(Resource resource) {
  return kResources.at(static_cast<std::size_t>(resource));
}
constexpr bool is_of_stage(Resource resource) { return resource < Resource::driver_heap; }

using Residuals = std::map<Resource, Estimate>;

/// For a resource that has none, the value that changes nothing.
Estimate residual_of(const Residuals& residuals, Resource resource);

/// Bytes add up, factors multiply, and quantiles keep a part of the part that was left.
void add_residual(Residuals& residuals, Resource resource, Estimate more);

/// Such as "1.2 to 1.5 times the model's".
std::string residual_in_words(Resource resource, Estimate value);

struct Workload;

/// The workload with its stages' residuals worked into their operators, if any is of a kind that operators hold. The
/// others stay, for the ledgers of executors and driver and for the verdict.
std::optional<Workload> apply_residuals(const Workload& workload);

/// The workload with every size that is only bounded at the end that needs most memory.
Workload at_upper_bounds(Workload workload);

/// The residuals in which a resource's is kept.
Residuals& residuals_for(Workload& workload, std::size_t stage, Resource resource);

}  // namespace spillway
