#pragma once

#include <optional>
#include <vector>

#include "model/config/spark_conf.h"
#include "model/workload/flow.h"
#include "model/workload/workload.h"

namespace spillway {

/// The parts of an operator's life. It opens before its first row, a blocking one then consumes all its input, and
/// it emits while its reader consumes. The end of the task comes after all steps.
enum class Phase { open, consume, emit, end };

struct Role {
  OperatorIndex op = 0;
  Phase phase = Phase::open;
};

/// Roles that are played at the same time, as rows pass from the first to the last.
using Step = std::vector<Role>;

/// An operator, with what follows for it from the workload as a whole.
struct PlannedOperator : Operator {
  OperatorTraits traits = traits_of(kind);
  std::optional<double> rows_per_input_row;
  OperatorIndex leading_input = 0;  ///< the one with the most rows, which the output follows
  std::optional<KeyCount> keys;
  bool read_by_key = false;  ///< its reader takes its rows key by key
  KeySpread spread = KeySpread::partitioned;
  bool merges = false;                       ///< it is an aggregation that reads a shuffle of partial groups
  double compression = kDefaultCompression;  ///< of the nearest shuffle
};

/// What every task of a stage does, in every trial.
struct StageProgram {
  /// `flows` are the stage's nominal flows at scale 1.
  StageProgram(const Workload& workload, StageIndex stage_index, const SparkConf& stage_conf,
               const std::vector<Flow>& flows);

  /// The stage's write is one more operator, after the last.
  [[nodiscard]] OperatorIndex writer() const { return operators.size(); }
  /// Null if the operator is of another kind.
  template <typename Kind>
  [[nodiscard]] const Kind* as(OperatorIndex op) const {
    return std::get_if<Kind>(&operators[op].kind);
  }

  StageIndex index;
  const Stage* stage;
  const SparkConf* conf;
  std::vector<PlannedOperator> operators;  ///< the stage's, and the sort that a round-robin write hides
  std::vector<Step> steps;
  std::optional<DatasetIndex> shuffle;  ///< that it writes
  std::vector<StageIndex> shuffle_parents;
  std::vector<DatasetIndex> caches_filled;
  std::vector<DatasetIndex> unpersists;
  std::int64_t open_writers = 1;  ///< files that a task has open at once
  bool stops_early = false;       ///< a task may leave part of its input unread
};

}  // namespace spillway
