#pragma once

#include "tools/inference/calibrate/calibrate.h"
#include "tools/results/audit.h"

namespace spillway::inference {

/// Holds the replay against what the log measured, and lists the residuals. It changes nothing.
results::Audit audit(const Observations& observations, const Calibrated& job);

/// Its rows for one stage.
std::vector<results::AuditRow> audit_stage(const Observations& observations, const Calibrated& job, StageIndex index);

/// Its row for the time of the whole job. Absent unless both the run and the replay finished.
std::optional<results::AuditRow> audit_job_time(const Observations& observations, const Calibrated& job);

}  // namespace spillway::inference
