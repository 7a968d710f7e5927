#pragma once

#include <map>
#include <vector>

#include "tools/inference/attribute/observations.h"

namespace spillway::inference {

/// The part of a query's plan that one stage runs.
struct Fragment {
  const sparkplan::BoundPlan* plan = nullptr;
  sparkplan::NodeIndex root = 0;
  /// The part of another plan that makes the RDD which this one scans, as under foreachBatch.
  std::shared_ptr<const Fragment> feeder;
};

/// Ties each stage to its part of a plan: by the SQL metrics that its tasks report or, when no task succeeded, by the
/// scopes of its RDDs. It binds only the versions of plans that stages ran, and keeps them in `plans`.
std::vector<std::optional<Fragment>> find_fragments(Observations& observed);

/// Lists the operators of one stage after another, and the datasets that they add. Each `add` function returns the
/// last operator that it added.
struct StageReader {
  void read(StageIndex next, const std::optional<Fragment>& fragment);

  [[nodiscard]] ObservedStage& stage() const { return observed.stages[index]; }
  [[nodiscard]] ObservedOperator& at(std::size_t op) const { return stage().operators[op]; }
  /// Absent unless an earlier stage has filled it.
  [[nodiscard]] std::optional<DatasetIndex> filled_cache(const ObservedRdd& rdd) const;
  [[nodiscard]] const ObservedOperator& fill_of(DatasetIndex cache) const {
    return observed.at(observed.caches[cache].filled_at);
  }
  [[nodiscard]] std::vector<DatasetIndex> parent_shuffles() const;
  /// The task's shuffle records, shared among the stage's shuffles by their rows.
  [[nodiscard]] TaskCount share_of_records(DatasetIndex shuffle) const;
  [[nodiscard]] std::optional<double> driver_metric(const sparkplan::Node& node, Metric metric) const;
  void recount(std::size_t op, double seen, TaskCount by_task = {}) const;
  DatasetIndex new_broadcast(const sparkplan::Node& exchange, std::optional<Site> written_at);
  void describe_rdd_shuffle(ObservedShuffle& shuffle) const;

  /// A leaf. A source's `total` is made up from the tasks that succeeded.
  std::size_t add_read(ObservedOperator leaf, TaskCount rows, std::optional<double> total = {});
  /// It gives the rows of its largest input, unless `recount` follows.
  std::size_t add(ObservedOperator op);
  std::size_t add_cache(std::size_t input, const ObservedRdd& rdd, bool columnar);
  std::size_t add_fragment(const Fragment& fragment);
  std::size_t add_rdds();
  /// Stores the rows of `last` in each persisted RDD that is not filled yet, such as a local checkpoint.
  std::size_t add_persisted(std::size_t last);
  std::size_t add_file_output(std::size_t last);
  /// `exchange` is the root of the stage's fragment, if that is an exchange.
  void add_output(std::size_t last, const sparkplan::Node* exchange);

  Observations& observed;
  // How a stage finds what earlier stages wrote.
  /// A shuffle or a broadcast, by the kind of its exchange and its first metric.
  std::map<std::pair<std::size_t, eventlog::AccumulatorId>, DatasetIndex> exchanges;
  std::map<int, DatasetIndex> caches;               ///< by RDD, until it is unpersisted
  std::map<int, const ObservedRdd*> shuffled_rdds;  ///< by the RDD that each first reads

  StageIndex index = 0;
  std::shared_ptr<const Tasks> all_tasks;
  /// The RDDs that the stage's tasks meet, top down, without those beneath one that is already cached. A persisted
  /// one is listed for each of its readers.
  std::vector<const ObservedRdd*> rdds;
  std::map<int, const ObservedRdd*> rdd_by_id;
};

/// Whether it is the reading side of a shuffle.
inline bool is_shuffled(const ObservedRdd& rdd) {
  return rdd.name.starts_with("Shuffled") || rdd.name == "CoGroupedRDD" || rdd.name == "SubtractedRDD";
}

// The objects in an RDD's map or sorter, which has `share` of what its stage reports. A task's peak and its spill are
// Spark's estimates of them. Absent for a stage that reports neither.
std::optional<Estimate> map_side_object_bytes(const LoggedStage& stage, double records, double share);
std::optional<RddCombine> reduce_side_objects(const LoggedStage& stage, RddMap map, double maps, double share);

/// What the metrics of the operator at `site` show of the rows that it takes or gives.
void observe_row_sizes(Observations& observed, Site site);

}  // namespace spillway::inference
