#pragma once

#include <string>
#include <vector>

#include "model/workload/operator.h"
#include "model/workload/workload.h"
#include "tools/inference/solve/estimates.h"

namespace spillway::inference {

/// Rows on their way up a stage's tree. They come out of `op`, and may have been filtered or reshaped since.
struct Stream {
  OperatorIndex op = 0;
  double rows = 0;  ///< of the whole stage
  Estimate width;
  double op_rows = 0;  ///< what the model takes `op` to give
  Estimate op_width;
};

/// Builds the operators of a stage. Filters and projections hold nothing, so they become the `rows` and `row_bytes` of
/// the operator before them.
class OperatorTree {
 public:
  explicit OperatorTree(std::vector<Operator>& operators) : operators_{&operators} {}

  Stream read(OperatorKind kind, double rows, const Estimate& width);
  Stream add(OperatorKind kind, std::vector<Stream> inputs);
  /// Makes the tree give the stream's rows and width, by its last operator or by a projection.
  Stream settled(Stream stream);

  [[nodiscard]] Operator& operator[](const Stream& stream) { return (*operators_)[stream.op]; }

 private:
  std::vector<Operator>* operators_;
};

/// The workload of a run: a stage for each of its stages, in the same order.
Workload lower(const Observations& observed, const Estimates& estimates);

/// One observed operator, as it is being turned into operators of the workload.
struct Lowering {
  const Observations& observed;
  const Estimates& estimates;
  Site site;
  std::vector<Stream> inputs;
  OperatorTree& tree;
  std::vector<Assumption>& assumptions;  ///< of its stage

  [[nodiscard]] const ObservedStage& stage() const { return observed.stages[site.stage]; }
  [[nodiscard]] const SparkConf& conf() const { return *stage().conf; }
  [[nodiscard]] const ObservedOperator& op() const { return observed.at(site); }
  [[nodiscard]] const ObservedOperator& observed_input() const { return stage().input_of(op()); }
  [[nodiscard]] const OperatorEstimates& solved() const { return estimates.at(site); }

  /// Puts an operator over its one input, or over a zip of several.
  [[nodiscard]] Stream add(OperatorKind kind) const;
  /// The same for one whose own rule gives its count of rows, which the log shows too.
  [[nodiscard]] Stream add_counting(OperatorKind kind) const;
  /// Gives the rows of all its inputs, each as wide as it was.
  [[nodiscard]] Stream add_stacking(OperatorKind kind) const;
  /// Notes it once for the stage.
  void assume(std::string_view code, std::string message) const;
};

// One function for each kind that is more than a line. Each returns the stream out of the last operator that it added.
// The caller then gives that stream the rows and the width that the log shows.

Stream lower_operator(const SourceInput& source, const Lowering& at);
Stream lower_operator(const sparkplan::Project& project, const Lowering& at);
Stream lower_operator(const PythonRdd& python, const Lowering& at);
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

Broadcast lower_broadcast(const Observations& observed, const Estimates& estimates, DatasetIndex index);
/// `stored_by` is its CacheStore.
Cache lower_cache(const Observations& observed, const Estimates& estimates, DatasetIndex index,
                  OperatorIndex stored_by);

/// Sets what each stage waits for and the driver's time before it, and the time before the first executor and after
/// the last stage. A log shows no cause, so a stage is taken to wait for the one that ended last before it began.
void order_stages(const Observations& observed, Workload& workload);

/// Spark names a stage by its call site, which a whole query shares. This names each by what it does, and lists the
/// tables whose rows reach it, the largest first.
void name_stages(const Observations& observed, Workload& workload);

}  // namespace spillway::inference
