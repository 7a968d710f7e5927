#pragma once

#include <string>

#include "tools/report/data/json.h"
#include "tools/report/document/document.h"
#include "tools/results/verification.h"

namespace spillway::report {

// Predictions against real runs. The CSV has a row for each predicted run.
Document verify_document(const results::Verification& result, Medium medium);
Json verify_json(const results::Verification& result);
std::string verify_csv(const results::Verification& result);

// A plan against real runs. The CSV has a row for each job.
Document rollout_document(const results::Verification& result, Medium medium);
Json rollout_json(const results::Verification& result);
std::string rollout_csv(const results::Verification& result);

}  // namespace spillway::report
