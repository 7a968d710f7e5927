#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/config/layout.h"
#include "model/config/spark_conf.h"
#include "model/workload/workload.h"
#include "tools/inference/attribute/logged_stage.h"
#include "tools/sparkplan/bound_plan.h"

namespace spillway::inference {

/// An operator of a stage.
struct Site {
  StageIndex stage = 0;
  std::size_t op = 0;
  friend auto operator<=>(const Site&, const Site&) = default;
};

/// The rows that leave an operator.
struct RowCount {
  double total = 0;   ///< of the whole stage, had every task succeeded
  double seen = 0;    ///< in those that did
  TaskCount by_task;  ///< empty where no metric counts them
};

/// What an RDD's map or sorter took, by Spark's own estimates.
struct RddObjects {
  Estimate bytes;        ///< of heap for each record
  double measured_over;  ///< the share of a task's records that one in-memory run held
  Estimate rows_per_key = 1;
};

// What an operator does.

/// Reads rows that no stage of the log wrote, or reads them in tasks that do not follow the shape.
struct SourceInput {
  std::string table;
  std::optional<std::pair<std::int64_t, Bytes>> files;  ///< their count and size
  std::optional<Site> origin;                           ///< where the rows were written, if a stage wrote them
};
struct ShuffleInput {
  DatasetIndex shuffle = 0;
  bool by_map = false;
  bool skewed = false;
};
struct CacheInput {
  DatasetIndex cache = 0;
};
struct CacheFill {
  DatasetIndex cache = 0;
};
/// Runs its plan node.
struct PlanOperator {
  std::optional<DatasetIndex> broadcast;  ///< that it joins
  bool inputs_share_tasks = true;         ///< false for a true union and a cartesian product
};
struct RddCogroup {};
struct RddCombining {
  RddObjects objects;
  bool sorts = false;
  bool reduces = false;  ///< keeps one value for each key
};
struct PythonRdd {};
/// The last operator of every stage. Its node is the exchange that it writes, if any.
struct StageOutput {};

struct ObservedOperator {
  std::variant<SourceInput, ShuffleInput, CacheInput, CacheFill, PlanOperator, RddCogroup, RddCombining, PythonRdd,
               StageOutput>
      role;
  const sparkplan::Node* node = nullptr;    ///< null for an RDD
  const sparkplan::Row* columns = nullptr;  ///< of its output; null for an RDD
  std::vector<std::size_t> inputs;
  /// One task for each of its partitions: under a union or a cartesian product, only some of the stage's.
  std::shared_ptr<const Tasks> tasks;
  RowCount rows;
  std::optional<double> record_bytes;              ///< of an RDD, where its size is first seen
  std::map<sparkplan::Metric, TaskCount> derived;  ///< from its tasks' totals, for an operator that the plan lacks

  template <typename Role>
  [[nodiscard]] const Role* as() const {
    return std::get_if<Role>(&role);
  }
  /// Its node's kind, if it runs a node of that kind.
  template <typename Kind>
  [[nodiscard]] const Kind* runs() const {
    return as<PlanOperator>() != nullptr ? node->as<Kind>() : nullptr;
  }
  [[nodiscard]] TaskCount count(sparkplan::Metric metric) const {
    if (const auto found = derived.find(metric); found != derived.end()) return found->second;
    return counted_by(node != nullptr ? node->metric(metric) : std::nullopt);
  }
  [[nodiscard]] double total(sparkplan::Metric metric) const { return sum_over(*tasks, count(metric)); }
};

struct ObservedFiles {
  FileFormat format = FileFormat::parquet;
  std::optional<sparkplan::Row> columns;  ///< without those that name the partition
  std::optional<std::int64_t> each_task;  ///< how many one task writes
  std::optional<std::size_t> sort;        ///< the operator that only brings the rows of each file together
  bool fans_out = false;                  ///< its rows come in any order, so no file is closed before the end
};

struct StageObservation {
  LoggedStage logged;
  Settings set_in_code;
  std::shared_ptr<const SparkConf> conf;
  std::int64_t total_cores = 1;             ///< that were registered when it began
  std::vector<StageIndex> parents;          ///< that Spark lists
  std::vector<ObservedOperator> operators;  ///< inputs before their reader
  std::variant<std::monostate, ShuffleWrite, BroadcastWrite> writes;
  std::optional<ObservedFiles> files;  ///< that it writes

  [[nodiscard]] const ObservedOperator& input_of(const ObservedOperator& op, std::size_t nth = 0) const {
    return operators[op.inputs[nth]];
  }
};

struct ObservedShuffle {
  Site written_at;
  const sparkplan::Exchange* exchange = nullptr;  ///< null for an RDD
  const eventlog::ObservedRdd* reader = nullptr;  ///< the first RDD that reads it, which names the operation
  double rows = 0;
  std::optional<double> written_row_bytes;  ///< in its files
  std::optional<RddObjects> objects;        ///< that an RDD's writer held
  bool combines = false;                    ///< on the map side
  double rows_per_key = 1;

  [[nodiscard]] bool is_of_query() const {
    return exchange != nullptr || (reader != nullptr && reader->name == "ShuffledRowRDD");
  }
};

Partitioning partitioning_of(const ObservedShuffle& shuffle);

struct ObservedBroadcast {
  const sparkplan::Node* node = nullptr;
  std::optional<Site> written_at;  ///< absent: built on the driver from local rows, or by a job that the log lacks
  StageIndex first_user = 0;
  double rows = 0;
  std::optional<double> table_bytes;
};

struct ObservedCache {
  Site filled_at;
  const eventlog::ObservedRdd* rdd = nullptr;
  bool columnar = true;
  std::optional<double> stored_bytes;  ///< of all its blocks
  std::optional<StageIndex> unpersist_after;
};

/// What a metric shows of the mean size of some rows.
struct RowSizeObservation {
  sparkplan::Row columns;
  std::optional<Site> site;  ///< whose output they are, if any's
  Estimate bytes;
  double rows = 0;
  std::string_view metric;
};

/// Which stage of a run did what, and what its metrics measure. It refers to the run, which must outlive it.
struct Observations {
  const eventlog::ObservedRun* run = nullptr;
  Shape shape;
  Layout layout;
  std::vector<std::shared_ptr<const sparkplan::BoundPlan>> plans;
  std::vector<StageObservation> stages;  ///< in the order of their submission
  std::vector<ObservedShuffle> shuffles;
  std::vector<ObservedBroadcast> broadcasts;
  std::vector<ObservedCache> caches;
  std::vector<RowSizeObservation> row_sizes;

  [[nodiscard]] const ObservedOperator& at(Site site) const { return stages[site.stage].operators[site.op]; }
  /// Where the rows of the shuffle or cache that an operator reads were written. Absent for any other operator.
  [[nodiscard]] std::optional<Site> stored_at(const ObservedOperator& op) const {
    if (const auto* shuffle = op.as<ShuffleInput>()) return shuffles[shuffle->shuffle].written_at;
    if (const auto* cache = op.as<CacheInput>()) return caches[cache->cache].filled_at;
    return std::nullopt;
  }
};

/// `shape` is the one that the run had.
Observations attribute(const eventlog::ObservedRun& run, const Shape& shape);

/// The highest sample of executors' memory, and the stage in which it was taken, or else the last.
struct Sample {
  Bytes bytes;
  StageIndex stage = 0;
};
Sample highest_sample(const Observations& observations, Bytes eventlog::ExecutorPeaks::* metric);

/// What the tasks of a stage sent to the driver beyond their metrics.
double result_bytes(const LoggedStage& stage);

std::string to_string(const Observations& observations);
/// Such as "Sort" or "read shuffle".
std::string name_of(const ObservedOperator& op);

}  // namespace spillway::inference
