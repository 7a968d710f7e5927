#pragma once

#include <functional>
#include <string_view>

#include "model/cluster/simulate.h"

namespace spillway::planning {

/// Runs on at most `threads` threads; 0 means one for each core. Calls may nest, as trials do within shapes, and
/// then share those threads. Of several exceptions it passes on that of the lowest number, as a plain loop would.
ForEach parallel_for_each(int threads);

/// `options.for_each`, or a plain loop where there is none.
void for_each_index(const SimulationOptions& options, std::size_t count, const std::function<void(std::size_t)>& body);

/// Tells the user how far a long search has come, as in "Trying shape 12 of 40". Any thread may call it, and often.
using ReportProgress = std::function<void(std::string_view status)>;
inline const ReportProgress kNoProgress = [](std::string_view /*status*/) {};

/// For each input, what stopped the work on it, with the fix.
using InputErrors = std::vector<std::optional<std::string>>;

/// Works on the inputs in parallel, and reports "DOING 3 of 40: NAME". An error in one stops no other.
InputErrors for_each_input(std::string_view doing, const std::vector<std::string>& names,
                           const SimulationOptions& options, const ReportProgress& progress,
                           const std::function<void(std::size_t)>& work);

}  // namespace spillway::planning
