#include <fmt/format.h>

#include <optional>

#include "model/config/spelling.h"
#include "tools/eventlog/totals.h"
#include "tools/inference/observed_shape.h"
#include "tools/input/input.h"
#include "tools/symptoms/symptoms.h"

namespace spillway::input {
namespace {

using eventlog::ObservedRun;
using eventlog::RunOutcome;

/// What `other` shows that `first` does not, as a phrase.
std::optional<std::string> why_better_first(const ObservedRun& first, const ObservedRun& other) {
  constexpr double kNotablyMore = 1.2;
  if (inference::why_inconclusive(first)) return "supports a verdict";
  if (symptoms::memory_trouble(other) && !symptoms::memory_trouble(first)) return "ran out of memory";
  if (first.outcome != RunOutcome::succeeded && other.outcome == RunOutcome::succeeded) return "ran to its end";
  const double rows = rows_read(first);
  if (rows == 0 || rows_read(other) <= kNotablyMore * rows) return std::nullopt;
  return fmt::format("read {:.1f} times as many rows", rows_read(other) / rows);
}

}  // namespace

std::vector<std::string> log_warnings(std::span<const ObservedRun> runs) {
  const ObservedRun& first = runs.front();
  std::vector<std::string> warnings;
  if (first.outcome != RunOutcome::succeeded && !symptoms::memory_trouble(first) &&
      !inference::why_inconclusive(first)) {
    warnings.push_back(fmt::format("the run {}, so the answer covers only the stages that it began",
                                   first.outcome == RunOutcome::failed ? "failed" : "is unfinished"));
  }
  for (const std::string& key : inference::settings_not_in_force(first)) {
    warnings.push_back(
        fmt::format("the log's {} is left out: Spark would refuse its value, so the run did not use it", key));
  }
  for (std::size_t index = 1; index < runs.size(); ++index) {
    const ObservedRun& other = runs[index];
    if (other.app_name != first.app_name) {
      warnings.push_back(fmt::format("the logs are taken as runs of one job, but one is named {} and another {}",
                                     quote(first.app_name), quote(other.app_name)));
    }
    if (const auto reason = inference::why_inconclusive(other)) {
      warnings.push_back(fmt::format("log {} is left out. {}", index + 1, *reason));
    } else if (const auto better = why_better_first(first, other)) {
      warnings.push_back(fmt::format(
          "log {} {}, but only the first gives stages and sizes: name it first to plan for it", index + 1, *better));
    }
  }
  return warnings;
}

}  // namespace spillway::input
