#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "model/workload/residuals.h"

namespace spillway::results {

enum class Measure {
  tasks,
  peak_execution,
  memory_spill,
  seconds,
  heap,
  resident,
  python_resident,
  state,
  job_seconds
};

/// The names in JSON, in the order of the enumerators.
inline constexpr auto kMeasureNames =
    std::to_array<std::string_view>({"tasks", "peak_execution_bytes", "memory_spill_bytes", "seconds", "heap_bytes",
                                     "resident_bytes", "python_resident_bytes", "state_bytes", "job_seconds"});

/// Such as "peak execution memory".
constexpr std::string_view in_words(Measure measure) {
  return std::to_array<std::string_view>({"task count", "peak execution memory", "memory spill", "time", "heap",
                                          "resident memory", "Python workers' memory", "state size",
                                          "the whole job's time"})
      .at(static_cast<std::size_t>(measure));
}

constexpr bool is_time(Measure measure) { return measure == Measure::seconds || measure == Measure::job_seconds; }

/// One thing that a log measured in one stage, beside what the replay of the log's own shape gives.
struct AuditRow {
  int stage = 0;  ///< Spark's id
  Measure measure = Measure::tasks;
  double observed = 0;
  double replayed = 0;
  bool agrees = true;
};

struct AuditResidual {
  std::optional<int> stage;  ///< Spark's id; absent for one of the whole job
  Resource resource = Resource::pool;
  Estimate value;
};

struct Audit {
  std::vector<AuditRow> rows;  ///< that of the whole job's time stands under the last stage
  std::vector<AuditResidual> residuals;

  [[nodiscard]] bool passed() const { return !rows.empty() && std::ranges::all_of(rows, &AuditRow::agrees); }
};

}  // namespace spillway::results
