#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/workload/estimate.h"
#include "model/workload/value_rule.h"

namespace spillway {

// Each kind of operator is a struct with `traits()`. Where it has them, it also lists its `uncertain_sizes()` and, in
// `describe`, its keys. One with state of its own can `grow` it. One that holds memory declares a `start`, which
// model/operators/ defines, and which gives an empty routine for a task in which it holds none.

namespace sim {
class Routine;
}
struct Setup;
using Running = sim::Routine;

/// Sizes that may be known only by their bounds, and of which more takes more memory.
using UncertainSizes = std::vector<Estimate*>;

enum class Inputs { none, one, two, any };

/// What an operator needs of its inputs, from least to most. Spark's requiredChildDistribution and
/// requiredChildOrdering in one.
enum class RequiredDistribution {
  unspecified,
  clustered,  ///< the rows of a key are in one partition
  ordered,    ///< and each partition is sorted by key
};

/// How an operator's tasks follow from those of its inputs.
enum class TaskRule {
  zipped,        ///< task n reads task n of each
  concatenated,  ///< those of each input, one input after another
  coalesced,     ///< neighbours are merged
  product,       ///< one for each pair
};

/// What an operator gives where the workload does not say. flow.h applies it.
enum class RowRule {
  largest_input,  ///< as many rows as its largest input, as wide as all its inputs together
  all_inputs,     ///< the rows of every input, each as wide as it was
  product,        ///< a row for each pair, as wide as both
  groups,         ///< a row for each key
};

/// The rows that an operator keeps in pages.
enum class Pages { none, sorted_rows, input, output };

/// What an operator does with the rows that generated code gives it.
enum class Codegen { ends, passes_rows, takes_rows };

/// Nanoseconds on one warm core. docs/measurements.md says where they come from.
struct Rate {
  double per_row = 0;
  double per_byte = 0;
};
struct Speed {
  Rate consume;  ///< of the input that it blocks on
  Rate emit;     ///< of its output
};

/// What a kind of operator is. Each kind gives its own from `traits()`; the defaults are those of a filter.
struct OperatorTraits {
  std::string_view name;  ///< its `op` in a scenario
  std::string_view word;  ///< in a stage's name; empty if it says nothing of the stage's purpose
  Inputs inputs = Inputs::one;
  bool right_first = false;             ///< Spark pulls from its last input first
  bool blocks = false;                  ///< it takes in all of the input that it pulls first before it gives a row
  bool holds_input = false;             ///< and keeps those rows without spilling, so their width can end it
  bool ends_if_first_is_empty = false;  ///< and then never reads its other input
  bool eager = false;                   ///< it takes in its input as the task begins, before anything pulls from it
  RequiredDistribution required = RequiredDistribution::unspecified;
  bool keeps_order = true;  ///< its input's order is still there in its output
  TaskRule tasks = TaskRule::zipped;
  RowRule rows = RowRule::largest_input;
  std::optional<double> rows_per_task;  ///< the most that one task gives
  bool stops_reading = false;           ///< once it has given those
  Pages pages = Pages::none;
  Codegen codegen = Codegen::ends;
  Speed speed{{10, 0}, {10, 0}};
};

}  // namespace spillway
