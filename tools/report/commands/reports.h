#pragma once

#include <string>

#include "tools/report/data/json.h"
#include "tools/report/document/document.h"
#include "tools/results/check_result.h"
#include "tools/results/comparison.h"
#include "tools/results/diagnose_result.h"
#include "tools/results/headroom.h"
#include "tools/results/import_result.h"
#include "tools/results/layout_result.h"
#include "tools/results/recommendation.h"
#include "tools/results/run_result.h"

// Each command's result as a document, as JSON and as CSV.
namespace spillway::report {

Document layout_document(const results::LayoutResult& result, Medium medium);
Json layout_json(const results::LayoutResult& result);
/// One row for the layout, or one for each way to cut the node.
std::string layout_csv(const results::LayoutResult& result);

Document run_document(const results::RunResult& result, Medium medium);
Json run_json(const results::RunResult& result);
/// One row for each stage.
std::string run_csv(const results::RunResult& result);

Document import_document(const results::ImportResult& result, Medium medium);
Json import_json(const results::ImportResult& result);
/// One row for each stage.
std::string import_csv(const results::ImportResult& result);

Document compare_document(const results::Comparison& comparison, Medium medium);
Json compare_json(const results::Comparison& comparison);
std::string compare_csv(const results::Comparison& comparison);

Document recommend_document(const results::Recommendation& recommendation, Medium medium);
/// A result with its name, settings and node.
Json offer_json(const results::Offer& offer);
Json recommend_json(const results::Recommendation& recommendation);
std::string recommend_csv(const results::Recommendation& recommendation);

Document headroom_document(const results::Headroom& headroom, Medium medium);
Json headroom_json(const results::Headroom& headroom);
std::string headroom_csv(const results::Headroom& headroom);

Document fleet_headroom_document(const results::FleetHeadroom& fleet, Medium medium);
Json fleet_headroom_json(const results::FleetHeadroom& fleet);
/// One row for each job.
std::string fleet_headroom_csv(const results::FleetHeadroom& fleet);

Document diagnose_document(const results::DiagnoseResult& result, Medium medium);
Json diagnose_json(const results::DiagnoseResult& result);
/// One row for each replay: the job as it is, the fix, the alternatives and what will not help.
std::string diagnose_csv(const results::DiagnoseResult& result);

/// On a terminal each table is cut short, which also keeps Markdown within the size of a comment.
Document check_document(const results::CheckResult& result, Medium medium);
/// planning::merge_checks reads it back.
Json check_json(const results::CheckResult& result);
/// One row for each input.
std::string check_csv(const results::CheckResult& result);
/// One test case for each job and for each unreadable input.
std::string check_junit(const results::CheckResult& result);

/// The violations of an outcome, and then its cause, as sentences.
std::string describe_outcome(const results::Outcome& outcome);

}  // namespace spillway::report
