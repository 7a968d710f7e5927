#pragma once

#include <string>
#include <vector>

#include "model/workload/workload.h"
#include "tools/inference/lower/operator_tree.h"
#include "tools/inference/solve/estimates.h"

namespace spillway::inference {

/// One observed operator, as it is being turned into operators of the workload.
struct Lowering {
  const Observations& observations;
  const Estimates& estimates;
  Site site;
  std::vector<Stream> inputs;
  OperatorTree& tree;
  std::vector<Assumption>& assumptions;  ///< of its stage

  [[nodiscard]] const StageObservation& stage() const { return observations.stages[site.stage]; }
  [[nodiscard]] const SparkConf& conf() const { return *stage().conf; }
  [[nodiscard]] const ObservedOperator& op() const { return observations.at(site); }
  [[nodiscard]] const ObservedOperator& observed_input(std::size_t nth = 0) const {
    return stage().input_of(op(), nth);
  }
  [[nodiscard]] const OperatorEstimates& solved() const { return estimates.at(site); }

  /// Puts an operator over its one input, or over a zip of several.
  [[nodiscard]] Stream add(OperatorKind kind) const;
  /// The same for one whose own rule gives its count of rows, which the log shows too.
  [[nodiscard]] Stream add_counting(OperatorKind kind) const;
  /// Notes it once for the stage.
  void assume(std::string_view code, std::string message) const;
};

// One function for each kind that is more than a line. Each returns the stream out of the last operator that it added.
// The caller then gives that stream the rows and the width that the log shows.

Stream lower_operator(const SourceInput& source, const Lowering& at);
Stream lower_operator(const sparkplan::Project& project, const Lowering& at);
Stream lower_operator(const RddCombining& combining, const Lowering& at);
Stream lower_operator(const PythonRdd& python, const Lowering& at);
Stream lower_operator(const sparkplan::Sort& sort, const Lowering& at);
Stream lower_operator(const sparkplan::Aggregate& aggregate, const Lowering& at);
Stream lower_operator(const sparkplan::Join& join, const Lowering& at);
Stream lower_operator(const sparkplan::Python& python, const Lowering& at);
Stream lower_operator(const sparkplan::Limit& top, const Lowering& at);
Stream lower_operator(const sparkplan::Window& node, const Lowering& at);
Stream lower_operator(const sparkplan::Stateful& node, const Lowering& at);

/// The width of rows whose text no metric measures, and that take `compressed` bytes each in a file or a shuffle.
/// Absent where `solved` stands.
std::optional<Estimate> width_behind(double compressed, const OperatorEstimates& solved);

/// Where the rows of a stage go. `at` is its output, whose width this may raise.
Write lower_write(const Lowering& at, Stream& output);

Shuffle lower_shuffle(const Observations& observations, const Estimates& estimates, DatasetIndex index);
Broadcast lower_broadcast(const Observations& observations, const Estimates& estimates, DatasetIndex index);
/// `stored_by` is its CacheStore.
Cache lower_cache(const Observations& observations, const Estimates& estimates, DatasetIndex index,
                  OperatorIndex stored_by);

/// Sets what each stage waits for and the driver's time before it, and the time before the first executor and after
/// the last stage. A log shows no cause, so a stage is taken to wait for the one that ended last before it began.
void order_stages(const Observations& observations, Workload& workload);

/// Spark names a stage by its call site, which a whole query shares. This tells stages apart by what they do.
std::string stage_name(const Stage& stage);

/// For each stage, the tables whose rows reach it, the largest first.
std::vector<std::vector<std::string>> tables_by_stage(const Observations& observations);

}  // namespace spillway::inference
