#pragma once

#include <algorithm>
#include <optional>

#include "model/config/bytes.h"
#include "model/workload/datasets.h"
#include "model/workload/operators/traits.h"

namespace spillway {

enum class JoinType { inner, left_outer, right_outer, full_outer, left_semi, left_anti, cross };
inline ValueNames value_names(JoinType) {
  return {"inner", "left_outer", "right_outer", "full_outer", "left_semi", "left_anti", "cross"};
}
enum class Side { left, right };
inline ValueNames value_names(Side) { return {"left", "right"}; }

/// The planner's estimates run far beyond any real size, so they stop at the limit and raise no error.
inline Bytes scaled_estimate(Bytes estimate, double by) {
  return by == 1 ? estimate : Bytes::checked(std::min(estimate.real() * by, kMaxBytes.real()));
}

/// What Spark's planner compares with the broadcast threshold, and what it would then build.
struct BroadcastChoice {
  Side side = Side::right;
  Bytes estimate;  ///< of that side, at scale 1
  HashKey key;

  friend void describe(auto& form, BroadcastChoice& choice) {
    form.field("side", choice, &BroadcastChoice::side);
    form.required("estimate", choice.estimate);
    form.field("key", choice, &BroadcastChoice::key);
  }
  friend bool operator==(const BroadcastChoice&, const BroadcastChoice&) = default;
};

/// Merges two sorted inputs. Its sorts are operators of their own.
struct SortMergeJoin {
  JoinType type = JoinType::inner;
  bool splittable = true;                   ///< false when splitting a skewed partition would force another shuffle
  std::optional<BroadcastChoice> switches;  ///< absent: it stays a merge join under any threshold
  bool condition = false;                   ///< beyond equal keys, so that a semi or anti join must keep every match

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "sort_merge_join",
            .word = "join",
            .inputs = Inputs::two,
            .right_first = type == JoinType::right_outer,
            .ends_if_first_is_empty = type != JoinType::full_outer,
            .required = RequiredDistribution::ordered,
            .speed = {.emit = {100, 0}}};
  }
  friend void describe(auto& form, SortMergeJoin& join) {
    form.field("type", join, &SortMergeJoin::type);
    form.field("splittable", join, &SortMergeJoin::splittable);
    form.field("condition", join, &SortMergeJoin::condition);
    form.field("may_broadcast", join, &SortMergeJoin::switches);
  }
  friend Running start(const SortMergeJoin& join, const Setup& setup);
  friend bool operator==(const SortMergeJoin&, const SortMergeJoin&) = default;
};

struct HashJoin {
  JoinType type = JoinType::inner;
  Side build = Side::right;
  bool splittable = true;
  HashKey key;

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "hash_join",
            .word = "join",
            .inputs = Inputs::two,
            .right_first = build == Side::right,
            .blocks = true,
            .holds_input = true,
            .required = RequiredDistribution::clustered,
            .speed = {{300, 0.5}, {200, 0}}};
  }
  friend void describe(auto& form, HashJoin& join) {
    form.field("type", join, &HashJoin::type);
    form.field("build", join, &HashJoin::build);
    form.field("splittable", join, &HashJoin::splittable);
    form.field("key", join, &HashJoin::key);
  }
  friend Running start(const HashJoin& join, const Setup& setup);
  friend bool operator==(const HashJoin&, const HashJoin&) = default;
};

/// Has one input, the streamed side.
struct BroadcastJoin {
  DatasetIndex broadcast = 0;
  JoinType type = JoinType::inner;
  /// What the planner compared with the threshold, at scale 1. Absent: a hint keeps it a broadcast join.
  std::optional<Bytes> estimate;
  bool adaptive = false;   ///< it was planned as a merge join, for which its input was shuffled
  bool same_keys = false;  ///< its stage's shuffle is by its keys, so that a merge join would make that needless

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "broadcast_join", .word = "join", .codegen = Codegen::passes_rows, .speed = {.emit = {150, 0}}};
  }
  friend void describe(auto& form, BroadcastJoin& join) {
    form.field("type", join, &BroadcastJoin::type);
    form.field("estimate", join, &BroadcastJoin::estimate);
    form.field("adaptive", join, &BroadcastJoin::adaptive);
    form.field("same_keys", join, &BroadcastJoin::same_keys);
  }
  friend Running start(const BroadcastJoin& join, const Setup& setup);
  friend bool operator==(const BroadcastJoin&, const BroadcastJoin&) = default;
};

/// Every row of one input with every row of the other. There is a task for each pair of their tasks.
struct Cartesian {
  bool buffered = true;  ///< each task keeps its right partition, as in SQL; RDD.cartesian computes it again

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "cartesian",
            .word = "cross join",
            .inputs = Inputs::two,
            .right_first = true,
            .tasks = TaskRule::product,
            .rows = RowRule::product,
            .speed = {.emit = {30, 0}}};
  }
  friend void describe(auto& form, Cartesian& product) { form.field("buffered", product, &Cartesian::buffered); }
  friend Running start(const Cartesian& product, const Setup& setup);
  friend bool operator==(const Cartesian&, const Cartesian&) = default;
};

}  // namespace spillway
