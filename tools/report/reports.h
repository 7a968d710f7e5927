#pragma once

#include "tools/report/data/data.h"
#include "tools/report/document/document.h"
#include "tools/results/answers.h"
#include "tools/results/capacity.h"
#include "tools/results/check_result.h"
#include "tools/results/fleet_plan.h"
#include "tools/results/verification.h"

namespace spillway::report {

struct ImportResult {
  std::string name;
  std::string output;       ///< the file that was written
  results::Overrides conf;  ///< the settings that were folded in
  Workload workload;
};

// Each command's result as a document, as JSON and as CSV.
Document document_of(const results::LayoutResult& result, Medium medium);
Json json_of(const results::LayoutResult& result);
std::string csv_of(const results::LayoutResult& result);
Document document_of(const results::RunResult& result, Medium medium);
Json json_of(const results::RunResult& result);
std::string csv_of(const results::RunResult& result);
Document document_of(const ImportResult& result, Medium medium);
Json json_of(const ImportResult& result);
std::string csv_of(const ImportResult& result);
Document document_of(const results::Comparison& result, Medium medium);
Json json_of(const results::Comparison& result);
std::string csv_of(const results::Comparison& result);
Document document_of(const results::Recommendation& result, Medium medium);
Json json_of(const results::Recommendation& result);
std::string csv_of(const results::Recommendation& result);
Document document_of(const results::Headroom& result, Medium medium);
Json json_of(const results::Headroom& result);
std::string csv_of(const results::Headroom& result);
Document document_of(const results::FleetHeadroom& result, Medium medium);
Json json_of(const results::FleetHeadroom& result);
std::string csv_of(const results::FleetHeadroom& result);
Document document_of(const results::DiagnoseResult& result, Medium medium);
Json json_of(const results::DiagnoseResult& result);
std::string csv_of(const results::DiagnoseResult& result);
Document document_of(const results::CheckResult& result, Medium medium);
Json json_of(const results::CheckResult& result);
std::string csv_of(const results::CheckResult& result);
Document document_of(const results::FleetPlan& result, Medium medium);
Json json_of(const results::FleetPlan& result);
std::string csv_of(const results::FleetPlan& result);
Document document_of(const results::Capacity& result, Medium medium);
Json json_of(const results::Capacity& result);
std::string csv_of(const results::Capacity& result);
Document document_of(const results::Verification& result, Medium medium);
Json json_of(const results::Verification& result);
std::string csv_of(const results::Verification& result);

/// One test case for each job and for each unreadable input.
std::string check_junit(const results::CheckResult& result);
/// What a plan keeps of one prediction: a result with its node, and without the stages of a long job.
std::string placement_json(const results::Offer& offer);
/// The calendar that was used, as a file to edit.
std::string calendar_csv(const results::Capacity& result);

}  // namespace spillway::report
