#pragma once

#include <optional>

#include "model/workload/keys.h"
#include "model/workload/operators/traits.h"

namespace spillway {

/// How the keys of an aggregation lie in its input.
enum class KeySpread {
  scattered,    ///< any task may meet any key, in random order
  partitioned,  ///< each key belongs to one task, where its rows come in random order
  clustered,    ///< the rows of a key come together
};
inline ValueNames value_names(KeySpread) { return {"scattered", "partitioned", "clustered"}; }

/// The groups of an aggregation.
struct Grouping {
  std::optional<Estimate> keys;  ///< over the whole stage; absent: those of the shuffle that is read, else one a row
  Scaling scaling = Scaling::fixed;
  std::optional<KeySpread> spread;  ///< absent: partitioned above a shuffle read, else scattered
  /// For scattered keys of which some are common and many rare: the keys met grow as the rows to this power, and reach
  /// `keys` with the stage's last row. Absent: all keys are equally likely.
  std::optional<double> growth;
  KeyGrowth key_growth;

  friend void describe(auto& form, Grouping& grouping) {
    form.field("groups", grouping, &Grouping::keys);
    grouping.keys ? form.always("scaling", grouping.scaling) : form.field("scaling", grouping, &Grouping::scaling);
    form.field("grows_with", grouping, &Grouping::key_growth);
    form.field("spread", grouping, &Grouping::spread);
    form.field("growth", grouping, &Grouping::growth, {scenario::Unit::fraction, 0, 1, true});
  }
  friend bool operator==(const Grouping&, const Grouping&) = default;
};

struct HashAggregate {
  Grouping grouping;
  bool partial = false;
  bool fast_map = true;   ///< its types allow the first-level map
  double key_bytes = 16;  ///< as a row; 0 when there is no grouping key
  double buffer_bytes = 16;
  /// Its keys are the first of those of the aggregation that feeds it, as for a count of distinct values. If that one
  /// spills, its rows come sorted, and so these keys come clustered.
  bool leading_keys = false;

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "aggregate",
            .word = "aggregate",
            .blocks = true,
            .required = partial ? RequiredDistribution::unspecified : RequiredDistribution::clustered,
            .rows = RowRule::groups,
            .pages = Pages::output,
            .codegen = Codegen::takes_rows,
            .speed = {{180, 0}, {80, 0}}};
  }
  friend void describe(auto& form, HashAggregate& aggregate) {
    form.always("partial", aggregate.partial);
    describe(form, aggregate.grouping);
    form.field("fast_map", aggregate, &HashAggregate::fast_map);
    form.field("key_bytes", aggregate, &HashAggregate::key_bytes, scenario::kSize);
    form.field("buffer_bytes", aggregate, &HashAggregate::buffer_bytes, scenario::kSize);
    form.field("leading_keys", aggregate, &HashAggregate::leading_keys);
  }
  friend Running start(const HashAggregate& aggregate, const Setup& setup);
  friend bool operator==(const HashAggregate&, const HashAggregate&) = default;
};

/// collect_list and other functions whose buffer is a heap object. Without a given `row_bytes`, an output row is
/// its key and its group's collected values.
struct ObjectAggregate {
  Grouping grouping;
  bool partial = false;
  double key_bytes = 16;
  /// The share of an input row's bytes that stays in its group: 1 for collect_list, near 0 for a sketch.
  Estimate retained = 1;
  /// The mean size of one collected value. Absent: an input row less its key.
  std::optional<double> value_bytes;
  bool set = false;         ///< it keeps each distinct value once
  bool sort_based = false;  ///< SortAggregate: its rows come in key order, so it holds one group at a time

  [[nodiscard]] OperatorTraits traits() const {
    return {.name = "collect_list",
            .word = "aggregate",
            .blocks = !sort_based,
            .eager = !sort_based,
            .required = partial ? RequiredDistribution::unspecified : RequiredDistribution::clustered,
            .rows = RowRule::groups,
            .pages = Pages::input,
            .speed = {{500, 1}, {500, 2}}};
  }
  UncertainSizes uncertain_sizes() { return {&retained}; }
  friend void describe(auto& form, ObjectAggregate& aggregate) {
    form.always("partial", aggregate.partial);
    describe(form, aggregate.grouping);
    form.field("key_bytes", aggregate, &ObjectAggregate::key_bytes, scenario::kSize);
    form.field("retained", aggregate, &ObjectAggregate::retained, scenario::kFactor);
    form.field("value_bytes", aggregate, &ObjectAggregate::value_bytes, scenario::kSize);
    form.field("set", aggregate, &ObjectAggregate::set);
    form.field("sort_based", aggregate, &ObjectAggregate::sort_based);
  }
  friend Running start(const ObjectAggregate& aggregate, const Setup& setup);
  friend bool operator==(const ObjectAggregate&, const ObjectAggregate&) = default;
};

}  // namespace spillway
