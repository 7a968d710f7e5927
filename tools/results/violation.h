#pragma once

#include <string>
#include <variant>
#include <vector>

namespace spillway::results {

/// A figure, a word, or the words that are allowed. monostate: not known.
using Quantity = std::variant<std::monostate, double, std::string, std::vector<std::string>>;

/// An expectation that a prediction does not meet.
struct Violation {
  std::string rule;     ///< its key, such as "max_disk_spill" or "min_margin.heap"
  std::string subject;  ///< the stage or cache that it is about; empty for the job
  Quantity actual;
  Quantity limit;
  std::string unit;  ///< "bytes", "seconds" or "share"; empty for a plain number or a word
};

}  // namespace spillway::results
