#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "model/workload/datasets.h"
#include "model/workload/operators/aggregates.h"
#include "model/workload/operators/cache_store.h"
#include "model/workload/operators/joins.h"
#include "model/workload/operators/partitions.h"
#include "model/workload/operators/project.h"
#include "model/workload/operators/rdd_combine.h"
#include "model/workload/operators/reads.h"
#include "model/workload/operators/sort.h"
#include "model/workload/operators/state_store.h"
#include "model/workload/operators/top_k.h"
#include "model/workload/operators/traits.h"
#include "model/workload/operators/user_code.h"
#include "model/workload/operators/window.h"

namespace spillway {

/// Every kind of operator. The reads come first.
using OperatorKind = std::variant<FileRead, PartitionRead, ShuffleRead, CacheRead, Sort, HashAggregate, ObjectAggregate,
                                  SortMergeJoin, HashJoin, BroadcastJoin, Window, RddCombine, Project, Union, Coalesce,
                                  CacheStore, Python, UserCode, Unmodelled, Zip, Cartesian, Limit, TopK, StateStore>;

struct Operator {
  OperatorKind kind;
  std::vector<OperatorIndex> inputs;  ///< all before this operator; left then right for a join
  /// Output rows of the whole stage at scale 1; tasks keep that proportion to their input. Absent: by its RowRule.
  /// Reads take theirs from their source.
  std::optional<double> rows;
  /// Width of an output row. Absent: by its RowRule.
  std::optional<Estimate> row_bytes;
  /// Size of a spill file over what is written to it. Absent: the compression of the nearest shuffle.
  std::optional<Estimate> spill_compression;
  friend bool operator==(const Operator&, const Operator&) = default;
};

OperatorTraits traits_of(const OperatorKind& kind);
inline OperatorTraits traits_of(const Operator& op) { return traits_of(op.kind); }

/// The input that Spark pulls from first.
inline OperatorIndex first_input(const Operator& op, const OperatorTraits& traits) {
  return traits.right_first ? op.inputs.back() : op.inputs.front();
}

/// The input that an operator takes in whole before it gives a row, if any.
std::optional<OperatorIndex> blocked_input(const Operator& op, const OperatorTraits& traits);

template <typename... Kinds>
bool is_any_of(const Operator& op) {
  return (std::holds_alternative<Kinds>(op.kind) || ...);
}

/// The operator itself, or its input if it is a sort.
OperatorIndex beneath_sort(const std::vector<Operator>& operators, OperatorIndex index);

}  // namespace spillway
