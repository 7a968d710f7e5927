#pragma once

#include <spillway/spillway.h>

#include "tools/planning/check/check.h"

namespace spillway::library {

/// For `check --calendar`: plays the night with the shapes that `check` gives the jobs, and adds a violation to the run
/// that stands for each job that is late. Returns warnings.
std::vector<std::string> hold_to_calendar(const std::vector<std::string>& inputs, const Options& options,
                                          const planning::CheckOptions& check, std::vector<results::CheckedRun>& runs);

}  // namespace spillway::library
