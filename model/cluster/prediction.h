#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/bytes.h"
#include "model/config/layout.h"
#include "model/memory/gauge.h"
#include "model/workload/workload.h"

namespace spillway {

/// From best to worst.
enum class Verdict { fits, spills, at_risk, fails, inconclusive };

constexpr bool is_safe(Verdict verdict) { return verdict == Verdict::fits || verdict == Verdict::spills; }

/// The names in JSON, in the order of the enumerators.
inline constexpr std::array<std::string_view, 5> kVerdictNames{"fits", "spills", "at_risk", "fails", "inconclusive"};
inline constexpr std::array<std::string_view, 9> kFailureNames{"execution_oom",       "heap_oom",   "container_killed",
                                                               "python_oom",          "driver_oom", "result_too_large",
                                                               "broadcast_too_large", "disk_full",  "cannot_start"};
constexpr std::string_view name_of(Verdict verdict) { return kVerdictNames.at(static_cast<std::size_t>(verdict)); }
constexpr std::string_view name_of(FailureKind kind) { return kFailureNames.at(static_cast<std::size_t>(kind)); }

/// The median over trials, and the range from 5% to 95%.
template <typename T>
struct Ranged {
  T median{};
  T low{};
  T high{};
  friend bool operator==(const Ranged&, const Ranged&) = default;
};

/// What Spark's two spill metrics would report.
struct SpillPrediction {
  Ranged<Bytes> memory;
  Ranged<Bytes> disk;
  friend bool operator==(const SpillPrediction&, const SpillPrediction&) = default;
};

struct Failure {
  FailureKind kind = FailureKind::heap_oom;
  std::optional<StageIndex> stage;
  double probability = 0;  ///< the share of trials in which the job fails
  std::string message;     ///< what ran out, by how much, and the largest holders
};

struct Holder {
  std::string name;
  Bytes bytes;
};

/// The highest use of one limited resource, on the worst executor, in the median trial.
struct Peak {
  std::optional<Bytes> bytes;  ///< absent when the resource is not used or not known
  std::optional<Bytes> limit;  ///< absent when nothing limits it
  std::optional<StageIndex> stage;
  std::vector<Holder> holders;  ///< what made up the peak, largest first
  std::string break_even;       ///< such as "killed above 1.1 GiB per Python worker"; may be empty

  /// The share of the limit that is still free; negative when it is passed.
  [[nodiscard]] std::optional<double> margin() const {
    if (!bytes || !limit || *limit <= 0_B) return std::nullopt;
    return 1 - (bytes->real() / limit->real());
  }
};

struct Peaks {
  Peak heap;       ///< live heap
  Peak container;  ///< resident memory
  Peak python;     ///< all the workers of one executor
  Peak driver;     ///< the driver's live heap
  Peak disk;       ///< local disk of one executor
  Peak execution;  ///< what a task that cannot spill needs, against its share of the pool
  Peak result;     ///< one stage's results, against spark.driver.maxResultSize
};

/// For each limit, the share of its room that the worst trial took, with the model's error. The heap's room is what
/// lies beside the pool, and the container's what lies beside the heap and the off-heap pool.
using Pressures = std::array<double, 9>;

struct Cost {
  std::optional<double> amount;      ///< needs the node's price
  std::optional<double> node_hours;  ///< needs the node's size
  double core_hours = 0;
  double gib_hours = 0;   ///< of granted executor containers
  double unit_hours = 0;  ///< cores and memory in one figure, the driver's included; see model/cluster/summary/cost.h
};

struct StagePrediction {
  int id = 0;  ///< Spark's, else the stage's position
  std::string name;
  std::string call_site;
  std::vector<std::string> tables;
  std::int64_t tasks = 0;  ///< 0 when the job failed before it
  Verdict verdict = Verdict::fits;
  std::string cause;  ///< a clause that says why it spills or fails; empty when it fits
  double start_seconds = 0;
  double seconds = 0;
  SpillPrediction spill;
  /// Input of its tasks in memory: the smallest, the 25th percentile, the median, the 75th and the largest.
  std::array<Bytes, 5> task_bytes{};
  Bytes task_share;  ///< 1/N of the pool with every slot busy
  std::int64_t spilling_tasks = 0;
  Bytes shuffle_bytes;  ///< written, compressed
  std::vector<StageIndex> parents;
};

struct CachePrediction {
  std::string name;
  Bytes size;
  double resident_fraction = 0;  ///< the least that a reader found in memory, or what is there at the end
  Bytes evicted;
  double recomputed_seconds = 0;
};

/// One trial in detail, for plots and traces.
struct Timeline {
  struct PoolSample {
    double seconds = 0;
    Bytes execution;
    Bytes storage;
  };
  enum class MarkKind { spill, eviction, wait, failure };
  struct Mark {
    MarkKind kind = MarkKind::spill;
    double seconds = 0;
    double duration = 0;
    Bytes bytes;
    StageIndex stage = 0;
    int slot = 0;
  };
  struct TaskSpan {
    StageIndex stage = 0;
    std::int64_t index = 0;
    int executor = 0;
    int slot = 0;
    double start_seconds = 0;
    double end_seconds = 0;
    Bytes memory_spilled;
    bool failed = false;
  };
  int executor = 0;  ///< the worst one, which `pool` and `marks` describe
  std::vector<PoolSample> pool;
  std::vector<Mark> marks;
  std::vector<TaskSpan> tasks;  ///< of every executor
};

struct Prediction {
  std::uint64_t seed = 0;
  int trials = 0;
  double steps = 0;  ///< the work that they took together
  Verdict verdict = Verdict::fits;
  std::optional<Failure> failure;  ///< for at_risk and fails
  std::string reason;              ///< for inconclusive: why, and what to log or supply
  /// The stage for which a safe verdict was withheld. The figures then stand, as far as the model goes.
  std::optional<StageIndex> unexplained_stage;
  SpillPrediction spill;
  Ranged<double> seconds;
  double task_seconds = 0;  ///< of all tasks together
  double gc_share = 0;
  Cost cost;
  Peaks peaks;
  Pressures pressures{};
  Layout layout;
  std::vector<StagePrediction> stages;  ///< in the workload's order; every StageIndex above points here
  std::vector<StageIndex> critical_path;
  std::vector<CachePrediction> caches;
  double coverage = 1;  ///< the share of task time whose operators are modelled
  std::int64_t failed_tasks = 0;
  std::int64_t lost_executors = 0;
  std::vector<Assumption> assumptions;
  std::optional<Timeline> timeline;
};

}  // namespace spillway
