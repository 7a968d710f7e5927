#pragma once

#include "model/config/effective_cluster.h"
#include "model/memory/measured.h"
#include "tools/planning/recommend/goal.h"
#include "tools/planning/sizing.h"

namespace spillway::planning {

/// What a job needs outside its executors' heaps. These settings only ever have to be large enough, so they are
/// measured and not searched: the overhead, PySpark's memory, the driver's memory and the largest result.
struct Needs {
  Bytes jvm_native = measured::kJvmNative;
  Bytes native_per_slot;
  Bytes python_worker = 256_MiB;  ///< its address space
  results::Overrides driver;
};
inline constexpr int kMostRaisesOfNeeds = 8;
inline constexpr int kMostCoresOnNode = 16;

/// The settings for `slots` in each executor, with as much memory for each slot and as many slots in all.
results::Overrides regrouped(const MoveStart& from, int slots);

/// The shapes that a job may be given, and the moves between them. docs/planning.md lists both.
class ShapeSpace {
 public:
  /// Keeps references to `input` and `goal`. `today` is the prediction on the input's shape.
  ShapeSpace(const input::Input& input, const Goal& goal, double scale, const Prediction& today);

  /// The nearest relocation within the space, with its heap rounded up to fill its container or its part of a priced
  /// node, and with the executors that fill its last priced node. Absent when it cannot start.
  [[nodiscard]] std::optional<Relocation> fit(Relocation to, const Needs& needs) const;

  /// The settings that meet the needs on `shape`, with the goal's margin.
  [[nodiscard]] results::Overrides settings_for(const Needs& needs, const Shape& shape) const;
  /// Takes in a prediction on those settings, and says whether it has to be tried again with larger ones.
  bool raise(Needs& needs, const Prediction& prediction) const;

  /// Cures for a candidate that misses the goal, and else changes that may cost less.
  [[nodiscard]] std::vector<Move> moves(const Candidate& from, bool only_sizes) const;

  /// The share of its cost that a candidate must save to be worth its distance from today's shape.
  [[nodiscard]] double price_of_change(const Candidate& candidate) const;

  /// Whether the search may give the job more executors than it has.
  [[nodiscard]] bool may_grow() const { return varies_executors_ && !one_machine_; }

 private:
  [[nodiscard]] std::optional<Relocation> filled(Relocation to, const Needs& needs) const;

  const input::Input& input_;
  const Goal& goal_;
  double grown_scale_;
  bool safe_today_;
  MoveStart today_{input_.workload, input_.shape};
  Settings settings_ = effective_settings(input_.shape);
  bool local_ = effective_cluster(input_.shape).manager == Manager::local;
  bool varies_heap_ = !goal_.keeps({heap_key(input_.shape), "spark.executor.memory"});
  bool varies_cores_ = !goal_.keeps({"spark.cores.max", "spark.executor.cores", local_ ? "spark.master" : ""});
  bool varies_executors_ = !local_ && !goal_.keeps({"spark.cores.max", "spark.executor.instances", kMaxExecutorsKey});
  bool sizes_overhead_ =
      today_.layout.container_enforced && !goal_.keeps({kOverheadKey, "spark.executor.memoryOverheadFactor"});
  bool sizes_python_ = today_.layout.python_worker_limit && !goal_.keeps({kPysparkKey});
  /// What today's overhead has beyond Spark's default.
  Bytes extra_overhead_ =
      std::max(0_B, today_.layout.overhead -
                        compute_layout(with_overrides(input_.shape, {{kOverheadKey, std::nullopt}})).overhead);
  bool one_machine_ = false;
  std::int64_t widest_stage_ = 1;  ///< in tasks
  std::int64_t most_slots_ = 0;
};

}  // namespace spillway::planning
