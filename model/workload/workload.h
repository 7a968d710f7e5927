#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/config/shape.h"
#include "model/workload/datasets.h"
#include "model/workload/operator.h"
#include "model/workload/residuals.h"

namespace spillway {

struct ShuffleWrite {
  DatasetIndex shuffle = 0;
  friend bool operator==(const ShuffleWrite&, const ShuffleWrite&) = default;
};
struct BroadcastWrite {
  DatasetIndex broadcast = 0;
  friend bool operator==(const BroadcastWrite&, const BroadcastWrite&) = default;
};
/// Rows sent to the driver.
struct CollectWrite {
  double compression = kDefaultCompression;  ///< serialised results over the rows' size in memory
  bool to_pandas = false;

  /// What a task sends. Arrow compresses nothing, and saves only a row's null bits and part of its slots.
  [[nodiscard]] double sent_bytes(double rows, double row_bytes, bool arrow_enabled) const {
    const double as_arrow = to_pandas && arrow_enabled ? std::max(row_bytes - 16, row_bytes / 2) : 0;
    return rows * std::max(row_bytes * compression, as_arrow);
  }
  friend void describe(auto& form, CollectWrite& write) {
    form.field("compression", write, &CollectWrite::compression, scenario::kCompression);
    form.field("to_pandas", write, &CollectWrite::to_pandas);
  }
  friend bool operator==(const CollectWrite&, const CollectWrite&) = default;
};
struct FileWrite {
  FileFormat format = FileFormat::parquet;
  std::int64_t partitions = 1;               ///< the folders and buckets that one task writes to
  bool sorted = false;                       ///< its rows arrive in their order, with no Sort that is `for_write`
  int number_columns = 0;                    ///< of a fixed width
  int text_columns = 1;                      ///< strings and all others
  double compression = kDefaultCompression;  ///< bytes written over the rows' size in memory
  std::optional<Estimate> fanout;  ///< files that a task keeps open, for a writer that takes its rows in any order

  friend void describe(auto& form, FileWrite& write) {
    form.field("format", write, &FileWrite::format);
    form.field("partitions", write, &FileWrite::partitions, scenario::kPositiveInt);
    form.field("sorted", write, &FileWrite::sorted);
    form.field("fanout", write, &FileWrite::fanout, scenario::kPositiveInt);
    form.field("number_columns", write, &FileWrite::number_columns, scenario::between(0, 1e6));
    form.field("text_columns", write, &FileWrite::text_columns, scenario::between(0, 1e6));
    form.field("compression", write, &FileWrite::compression, scenario::kCompression);
  }
  friend bool operator==(const FileWrite&, const FileWrite&) = default;
};
/// With monostate the rows go nowhere, as under count() or foreach().
using Write = std::variant<std::monostate, ShuffleWrite, BroadcastWrite, CollectWrite, FileWrite>;

/// How long a task holds its slot, apart from spilling and waiting for memory: the sum of the terms.
struct TaskTime {
  double fixed_seconds = 0;
  double mean_seconds = 0;              ///< for a task of the stage's mean size; others in proportion to their bytes
  double seconds_per_million_rows = 0;  ///< of rows read
  double seconds_per_gib = 0;           ///< of rows read, in memory
  double warm_up_seconds = 0;           ///< more for the stage's first task in each slot
  double spread = 0;                    ///< sigma of the lognormal factor, with mean 1, by which tasks differ
  /// Per GiB of spill file before compression, written and read back. Absent: the measured default.
  std::optional<double> spill_seconds_per_gib;

  double core_share = 1;  ///< of that time, the part on a core; the rest waits
  double gc_share = 0;    ///< the part in garbage collection, with `heap_per_slot`
  std::optional<Bytes> heap_per_slot;
  /// The cores that the tasks had together, where they ran on one machine and their waiting was for those cores.
  std::optional<double> machine_cores;
  /// Bytes a second for each core of a node, where a log showed them.
  std::optional<Bytes> disk_speed;
  std::optional<Bytes> network_speed;
  friend bool operator==(const TaskTime&, const TaskTime&) = default;
};

/// What each task of a stage has, and what the largest reads.
struct MemoryPerTask {
  Bytes pool;
  Bytes heap;      ///< beside the pool
  Bytes overhead;  ///< in the container, beside the heap
  Bytes input;

  friend void describe(auto& form, MemoryPerTask& memory) {
    form.required("pool", memory.pool);
    form.required("heap", memory.heap);
    form.required("overhead", memory.overhead);
    form.required("input", memory.input);
  }
  friend bool operator==(const MemoryPerTask&, const MemoryPerTask&) = default;
};

/// Marks a stage that needed more than the model gives it, or that runs an operator which is not modelled. Only a
/// real run can then show it to be safe.
struct Unexplained {
  std::string miss;  ///< what the log measured and the replay missed, as a clause; may be empty
  std::optional<MemoryPerTask> finished_with;  ///< absent: no run shows it to finish

  friend void describe(auto& form, Unexplained& unexplained) {
    form.field("miss", unexplained, &Unexplained::miss);
    form.field("ran_with", unexplained, &Unexplained::finished_with);
  }
  friend bool operator==(const Unexplained&, const Unexplained&) = default;
};

struct Stage {
  std::string name;
  std::optional<int> id;  ///< Spark's, for a stage from a log
  std::string call_site;
  std::vector<std::string> tables;  ///< the names of the tables or paths that it reads
  std::vector<Operator> operators;  ///< a tree, with inputs before their reader and the root last
  Write write;
  std::vector<StageIndex> after;  ///< stages that must end first, beyond those whose data it reads
  double driver_seconds = 0;      ///< between the end of the last of them and its submission
  std::optional<TaskTime> time;   ///< absent: a default by operators and size
  Settings conf;                  ///< what the job set in code for this stage
  std::string profile;            ///< a key of Workload::profiles; empty for the default
  Residuals residuals;
  std::optional<Unexplained> unexplained;
  friend bool operator==(const Stage&, const Stage&) = default;
};

/// Something that a prediction rests on and that the input does not establish.
struct Assumption {
  std::string code;
  std::optional<StageIndex> stage;
  std::string message;
  friend bool operator==(const Assumption&, const Assumption&) = default;
};

/// What a real run showed beyond its stages. The log outranks the model.
struct Evidence {
  Residuals residuals;  ///< those of the whole job
  /// Storage memory that Spark's own broadcasts hold: the Hadoop settings of each scan, and earlier stages' code.
  Estimate spark_storage_bytes = 0;
  /// The settings under which the plans were made, where the workload comes from a log: those that change a plan.
  std::optional<Settings> planned_with;
  /// Set when the input cannot support a verdict: why, and what to log or supply.
  std::optional<std::string> inconclusive;
  friend bool operator==(const Evidence&, const Evidence&) = default;
};

/// A job, as plain data. It knows nothing of executors.
struct Workload {
  std::vector<Stage> stages;
  std::vector<Shuffle> shuffles;
  std::vector<Broadcast> broadcasts;
  std::vector<Cache> caches;
  std::map<std::string, Settings> profiles;  ///< resource profiles, as executor settings over the application's
  double executor_start_seconds = 0;         ///< from asking for an executor, also at start-up, to its first task
  double closing_seconds = 0;                ///< on the driver after the last stage
  Evidence evidence;
  std::vector<Assumption> assumptions;
  friend bool operator==(const Workload&, const Workload&) = default;
};

/// The operators under `root`, in post-order, left before right.
std::vector<Operator> subtree(const std::vector<Operator>& operators, OperatorIndex root);

/// The same job in the one order that scenario files give:
/// - a stage's operators in post-order;
/// - datasets as the stages produce them, and one without a producer where it is first read, or not at all;
/// - each dataset's `producer` is the stage that writes it;
/// - no volume or map count on a dataset whose producer decides them.
/// Random draws are named by position, so a log predicts what its imported scenario does only in this order.
Workload canonical(Workload workload);

}  // namespace spillway
