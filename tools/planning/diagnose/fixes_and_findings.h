#pragma once

#include "tools/planning/diagnose/remedies.h"
#include "tools/results/answers.h"
#include "tools/symptoms/symptoms.h"

// The parts that a diagnosis is made of.
namespace spillway::planning {

/// For each remedy that removes the failure of `before`, the prediction on `shape`, or else its spill: its least change
/// that replays as safe also at the upper bounds. The first is the one that takes least memory in total.
std::vector<results::ShapeResult> search_fixes(const Workload& workload, const Shape& shape, const Prediction& before,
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

/// What a workload adds to a message. Both are 0 without one.
struct JobCounts {
  std::int64_t tasks = 0;  ///< of its largest stage
  double files = 0;        ///< the most that one stage lists
};

/// What to change when an error message and the settings are all that is known. The changes act on `kind`, or without
/// one on the limit that the symptom names; the likeliest first. None lowers the heap of a job that started, and each
/// can start.
std::vector<MessageFix> fixes_from_message(const symptoms::Symptom& symptom, std::optional<FailureKind> kind,
                                           const Shape& shape, const JobCounts& counts);
/// The driver's heap that so many files take.
Bytes heap_for_files(double files);

using Findings = std::vector<results::Finding>;

/// What the message's figures show beside the shape's, such as a limit that these settings would not give.
void add_figure_findings(const symptoms::Symptom& symptom, const Shape& shape, Findings& findings);
/// Where a job spills and whether a few tasks or all do, time lost to GC, and memory and executors that go unused. A
/// log's own figures are used where `prediction` is of its own shape and data.
void add_waste_findings(const input::Input& input, const Prediction& prediction, const SimulationOptions& options,
                        Findings& findings);
/// The settings that would make the next log say more, if this one lacks any.
void add_logging_finding(const input::Input& input, Findings& findings);

}  // namespace spillway::planning
