#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/cluster/prediction.h"

namespace spillway::results {

/// One member of Peaks.
struct Limit {
  std::string_view key;     ///< in JSON and in expectations
  std::string_view label;   ///< in a table
  std::string_view phrase;  ///< in a sentence
  Peak Peaks::* peak;
};

inline constexpr std::array<Limit, 7> kLimits{{
    {"heap", "Executor heap", "the executor's heap", &Peaks::heap},
    {"container", "Container", "the container", &Peaks::container},
    {"python", "Python workers", "the Python workers' memory", &Peaks::python},
    {"driver", "Driver heap", "the driver's heap", &Peaks::driver},
    {"disk", "Local disk", "local disk", &Peaks::disk},
    {"execution", "Unspillable task", "the share of a task that cannot spill", &Peaks::execution},
    {"result", "Result size", "spark.driver.maxResultSize", &Peaks::result},
}};

/// The free share of each limit, by its label.
using Margins = std::map<std::string, double>;

inline Margins margins_of(const Prediction& prediction) {
  Margins margins;
  for (const Limit& limit : kLimits) {
    if (const auto margin = (prediction.peaks.*limit.peak).margin()) margins.emplace(limit.label, *margin);
  }
  return margins;
}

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
