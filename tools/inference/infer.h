#pragma once

#include <functional>
#include <span>
#include <string>

#include "model/config/shape.h"
#include "model/workload/workload.h"
#include "tools/eventlog/observed_run.h"
#include "tools/results/audit.h"

namespace spillway::inference {

struct Inferred {
  Workload workload;
  Shape shape;  ///< the one that the first run had
  results::Audit audit;
};

/// The workload behind one or more runs of a job. The first gives the stages; the others sharpen sizes and times.
/// A log that cannot support a verdict gives a workload whose evidence says why. `checkpoint` is called between
/// the steps, and cancels by throwing.
Inferred infer(std::span<const eventlog::ObservedRun> runs, const std::function<void()>& checkpoint = [] {});

/// What binding, attributing and solving each make of a run, as text.
std::string explain(const eventlog::ObservedRun& run);

}  // namespace spillway::inference
