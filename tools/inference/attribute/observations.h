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
#include "tools/inference/constants.h"
#include "tools/sparkplan/bound_plan.h"

namespace spillway::inference {

using sparkplan::Column;
using sparkplan::ColumnRef;
using sparkplan::Metric;
using sparkplan::Row;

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

// What an operator does, where no operator of the model says that.

/// Reads rows that no stage of the log wrote, or reads them in tasks that do not follow the shape.
struct SourceInput {
  std::string table;
  std::optional<std::pair<std::int64_t, Bytes>> files;  ///< their count and size
  std::optional<Site> origin;                           ///< where the rows were written, if a stage wrote them
};
/// Runs its plan node.
struct PlanOperator {
  std::optional<DatasetIndex> broadcast;  ///< that it joins
  bool inputs_share_tasks = true;         ///< false for a true union and a cartesian product
};
struct RddCogroup {};
struct PythonRdd {};
/// The last operator of every stage. Its node is the exchange that it writes, if any.
struct StageOutput {};

struct ObservedOperator {
  std::variant<SourceInput, ShuffleRead, CacheRead, CacheStore, PlanOperator, RddCogroup, RddCombine, PythonRdd,
               StageOutput>
      role;
  const sparkplan::Node* node = nullptr;  ///< null for an RDD
  const Row* columns = nullptr;           ///< of its output; null for an RDD
  std::vector<std::size_t> inputs;
  /// One task for each of its partitions: under a union or a cartesian product, only some of the stage's.
  std::shared_ptr<const Tasks> tasks;
  RowCount rows;
  std::optional<double> record_bytes;   ///< of an RDD, where its size is first seen
  std::map<Metric, TaskCount> derived;  ///< from its tasks' totals, for an operator that the plan lacks

  template <typename Role>
  [[nodiscard]] const Role* as() const {
    return std::get_if<Role>(&role);
  }
  /// Its node's kind, if it gives its input to a node of that kind.
  template <typename Kind>
  [[nodiscard]] const Kind* runs() const {
    return node != nullptr && !inputs.empty() ? node->as<Kind>() : nullptr;
  }
  [[nodiscard]] const sparkplan::Scan* scan() const { return node != nullptr ? node->as<sparkplan::Scan>() : nullptr; }
  [[nodiscard]] bool filters_or_projects() const { return runs<sparkplan::Filter>() || runs<sparkplan::Project>(); }
  [[nodiscard]] TaskCount count(Metric metric) const {
    if (derived.contains(metric)) return derived.at(metric);
    return counted_by(node != nullptr ? node->metric(metric) : std::nullopt);
  }
  [[nodiscard]] double total(Metric metric) const { return sum_over(*tasks, count(metric)); }
  /// Such as "Sort" or "read shuffle".
  [[nodiscard]] std::string name() const;
};

struct ObservedFiles {
  FileWrite write;                        ///< as far as the plan shows it
  std::optional<std::int64_t> each_task;  ///< how many one task writes
  std::optional<std::size_t> sort;        ///< the operator that only brings the rows of each file together
  bool fans_out = false;                  ///< its rows come in any order, so no file is closed before the end
};

struct ObservedStage : LoggedStage {
  Settings set_in_code;
  std::shared_ptr<const SparkConf> conf;
  std::int64_t total_cores = 1;             ///< that were registered when it began
  std::vector<StageIndex> parents;          ///< that Spark lists
  std::vector<ObservedOperator> operators;  ///< inputs before their reader
  // What it writes: at most one of these.
  std::optional<DatasetIndex> shuffle;
  std::optional<DatasetIndex> broadcast;
  std::optional<ObservedFiles> files;

  [[nodiscard]] const ObservedOperator& input_of(const ObservedOperator& op) const { return operators[op.inputs[0]]; }
  /// The first operator beneath `op` that does more than filter or project.
  [[nodiscard]] const ObservedOperator& holder_beneath(const ObservedOperator& op) const {
    return input_of(op).filters_or_projects() ? holder_beneath(input_of(op)) : input_of(op);
  }
  template <typename Kind>
  [[nodiscard]] bool runs() const {
    return std::ranges::any_of(operators, &ObservedOperator::runs<Kind>);
  }
};

struct ObservedShuffle {
  Site written_at;
  const sparkplan::Exchange* exchange = nullptr;  ///< null for an RDD
  const ObservedRdd* reader = nullptr;            ///< the first RDD that reads it, which names the operation
  Shuffle known;                                  ///< what needs no solving
  double rows = 0;
  std::optional<double> written_row_bytes;  ///< in its files
};

struct ObservedBroadcast {
  const sparkplan::Node* node = nullptr;
  std::optional<Site> written_at;  ///< absent: built on the driver from local rows, or by a job that the log lacks
  StageIndex first_user = 0;
  double rows = 0;
  std::optional<double> table_bytes;
};

struct ObservedCache {
  Site filled_at;
  const ObservedRdd* rdd = nullptr;
  bool columnar = true;
  std::optional<double> stored_bytes;  ///< of all its blocks
  std::optional<StageIndex> unpersist_after;
};

/// What a metric shows of the mean size of an operator's rows.
struct RowSize {
  Site site;
  Estimate bytes;
  std::string_view metric;
};

/// Which stage of a run did what, and what its metrics measure. It refers to the run, which must outlive it.
struct Observations {
  const ObservedRun* run = nullptr;
  Shape shape;
  Layout layout;
  std::vector<std::shared_ptr<const sparkplan::BoundPlan>> plans;
  std::vector<ObservedStage> stages;  ///< in the order of their submission
  std::vector<Site> sites;            ///< every operator of every stage, in order
  std::vector<ObservedShuffle> shuffles;
  std::vector<ObservedBroadcast> broadcasts;
  std::vector<ObservedCache> caches;
  std::vector<RowSize> row_sizes;

  [[nodiscard]] const ObservedOperator& at(Site site) const { return stages[site.stage].operators[site.op]; }
  [[nodiscard]] Site input_of(Site site) const { return {site.stage, at(site).inputs.front()}; }
  /// Where a stage wrote the rows that an operator reads, if one did.
  [[nodiscard]] std::optional<Site> origin_of(const ObservedOperator& op) const {
    if (const auto* read = op.as<ShuffleRead>()) return shuffles[read->shuffle].written_at;
    if (const auto* read = op.as<CacheRead>()) return caches[read->cache].filled_at;
    return op.as<SourceInput>() ? op.as<SourceInput>()->origin : std::nullopt;
  }
};

/// `shape` is the one that the run had.
Observations attribute(const ObservedRun& run, const Shape& shape);

}  // namespace spillway::inference
