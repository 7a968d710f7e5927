#pragma once

#include <map>
#include <vector>

#include "tools/inference/attribute/fragment_finder.h"
#include "tools/inference/attribute/observations.h"

namespace spillway::inference {

/// How a stage finds what earlier stages wrote.
struct DatasetNames {
  std::map<eventlog::AccumulatorId, DatasetIndex> shuffles;    ///< by the first metric of their exchange
  std::map<eventlog::AccumulatorId, DatasetIndex> broadcasts;  ///< likewise
  std::map<int, DatasetIndex> caches;                          ///< by RDD, until it is unpersisted
  std::map<int, const eventlog::ObservedRdd*> shuffled_rdds;   ///< by the RDD that each first reads
};

inline eventlog::AccumulatorId name_of_exchange(const sparkplan::Node& exchange) {
  return exchange.metrics.empty() ? -1 : exchange.metrics.front().id;
}

/// Lists the operators of one stage, and the datasets that it adds.
class StageReader {
 public:
  StageReader(Observations& observations, DatasetNames& names, StageIndex index);

  /// Each returns the last operator that it added.
  std::size_t add_fragment(const Fragment& fragment);
  std::size_t add_rdds();
  /// Stores the rows of `last` in each persisted RDD that is not filled yet, such as a local checkpoint.
  std::size_t add_persisted(std::size_t last);
  /// `exchange` is the root of the stage's fragment, if that is an exchange.
  void add_output(std::size_t last, const sparkplan::Node* exchange);

 private:
  class FragmentWalk;

  [[nodiscard]] StageObservation& stage() const { return observations_->stages[index_]; }
  [[nodiscard]] ObservedOperator& at(std::size_t op) const { return stage().operators[op]; }

  /// A leaf. A source's `total` is made up from the tasks that succeeded.
  std::size_t add_read(ObservedOperator read, TaskCount rows, std::optional<double> total = {});
  /// It gives the rows of its largest input, unless `recount` follows.
  std::size_t add(ObservedOperator op);
  void recount(std::size_t op, double seen, TaskCount by_task = {}) const;
  std::size_t fill_cache(std::size_t input, const eventlog::ObservedRdd& rdd, bool columnar);
  /// Absent unless an earlier stage has filled it.
  [[nodiscard]] std::optional<DatasetIndex> filled_cache(const eventlog::ObservedRdd& rdd) const;
  [[nodiscard]] std::vector<DatasetIndex> parent_shuffles() const;
  /// The task's shuffle records, shared among the stage's shuffles by their rows.
  [[nodiscard]] TaskCount share_of_records(DatasetIndex shuffle) const;
  [[nodiscard]] std::optional<double> driver_metric(const sparkplan::Node& node, sparkplan::Metric metric) const;
  DatasetIndex add_broadcast(const sparkplan::Node& exchange, std::optional<Site> written_at);

  /// Each returns the last operator, which may be a sort that it added.
  std::size_t add_file_output(std::size_t last);
  std::size_t add_unplanned_sort(std::size_t last, const sparkplan::Write& write, bool expected);

  std::size_t add_rdd_source();
  std::size_t add_rdd_shuffles(const eventlog::ObservedRdd& shuffled);
  [[nodiscard]] const eventlog::ObservedRdd* rdd_that_reads_output() const;
  void describe_rdd_shuffle(std::size_t output, ObservedShuffle& shuffle) const;

  Observations* observations_;
  DatasetNames* names_;
  StageIndex index_;
  std::shared_ptr<const Tasks> all_tasks_;
  /// The RDDs that the stage's tasks meet, top down, without those beneath one that is already cached. A persisted
  /// one is listed for each of its readers.
  std::vector<const eventlog::ObservedRdd*> rdds_;
  std::map<int, const eventlog::ObservedRdd*> rdd_by_id_;
};

/// Whether it is the reading side of a shuffle.
bool is_shuffled(const eventlog::ObservedRdd& rdd);

/// What the stage's metrics show of the sizes of its rows.
std::vector<RowSizeObservation> observe_row_sizes(const Observations& observations, StageIndex index);

}  // namespace spillway::inference
