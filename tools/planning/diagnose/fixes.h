#pragma once

#include "tools/planning/remedies.h"
#include "tools/results/answers.h"

// What to change: found by replays where they meet the failure, and else worked out from the message.
namespace spillway::planning {

/// For each remedy that removes the failure of `before`, the prediction at `from`, or else its spill: its least change
/// that replays as safe also at the upper bounds. The first is the one that takes least memory in total.
std::vector<results::ShapeResult> search_fixes(const MoveStart& from, const Prediction& before,
                                               const SimulationOptions& options, const ReportProgress& progress);
/// The changes that people reach for, are none of the `fixes`, and leave the problem as it is.
std::vector<results::ShapeResult> guesses_in_vain(const MoveStart& from, const Prediction& before,
                                                  const std::vector<results::ShapeResult>& fixes,
                                                  const SimulationOptions& options);

struct MessageFix {
  std::string name;
  results::Overrides conf;
  std::string basis;  ///< how its size follows from the message
};

/// What to change when no replay meets the failure, the likeliest first. The changes act on `kind` and on the limit
/// that the symptom names. A workload adds the `tasks` of its largest stage and the heap that its list of files takes.
std::vector<MessageFix> fixes_from_message(const symptoms::Symptom& symptom, Problem kind, const Shape& shape,
                                           std::int64_t tasks, Bytes heap_for_files);

/// What the message's figures show beside the shape's, such as a limit that these settings would not give.
void add_figure_findings(const symptoms::Symptom& symptom, const Layout& layout,
                         std::vector<results::Finding>& findings);

}  // namespace spillway::planning
