#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/cluster/prediction.h"
#include "model/config/shape.h"
#include "model/config/units.h"
#include "tools/eventlog/observed_run.h"

namespace spillway::symptoms {

/// How much a message says about memory, from the least to the most.
enum class Clue {
  aftermath,  ///< follows from some earlier failure
  unknown,    ///< a process ended and nothing says why, or the error is not known
  unrelated,  ///< names a cause that is not memory
  limit,      ///< names a limit on a size that the simulation does not have
  possible,   ///< memory is one of its usual causes
  likely,
  certain,
};
inline ValueNames value_names(Clue) {
  return {"aftermath", "unknown", "unrelated", "limit", "possible", "likely", "certain"};
}

enum class Process {
  unknown,
  executor,
  driver,
  application_master,  ///< YARN's first container in client mode, where it does not hold the driver
};

/// No real message states more, and sums of such sizes stay far from overflow.
inline constexpr Bytes kLargestFigure = 16384_GiB;

/// What a message states in numbers. A size is above 0 and below kLargestFigure.
struct Figures {
  std::optional<Bytes> used;
  std::optional<Bytes> limit;
  std::optional<Bytes> wanted;  ///< the request that was refused
  std::optional<std::int64_t> tasks;
};

/// The first executor on which a log shows a symptom. Empty where it does not say.
struct Place {
  std::string executor;  ///< Spark's id
  std::string host;
  std::optional<eventlog::Millis> time;
};

struct Symptom {
  std::string_view code;  ///< a stable name, such as "yarn_virtual_memory"
  Clue clue = Clue::unrelated;
  /// What it may stand for, the likeliest first. Empty below Clue::possible.
  std::vector<FailureKind> kinds;
  std::string_view meaning;  ///< what it proves
  /// Only the known phrase that matched, an exit code or an exception's class: the rest of a message may hold secrets.
  std::string evidence;
  std::optional<int> stage;  ///< Spark's id
  int tasks = 0;             ///< that ended this way
  std::string_view advice;
  Process process = Process::unknown;
  bool outside_heap = false;  ///< of a driver_oom: the driver's container or Python process ran out
  std::string_view activity;  ///< what the stack shows the process doing, and what to do about that
  Figures figures;
  Place place;
};

/// The limit on address space that YARN can enforce, which the simulation does not model.
inline constexpr std::string_view kVirtualMemoryKill = "yarn_virtual_memory";

/// Classifies an error message, or a bare exit code, of a job on the effective `cluster`. Absent when it holds neither.
std::optional<Symptom> symptom_of(std::string_view text, const Cluster& cluster = {});

/// What went wrong in a run, the most telling first. Empty for a clean one.
std::vector<Symptom> symptoms_of(const eventlog::ObservedRun& run);

/// The symptom that shows the run to have died of memory or lost tasks to it, if any does.
std::optional<Symptom> memory_trouble(const eventlog::ObservedRun& run);

}  // namespace spillway::symptoms
