#pragma once

#include <span>
#include <string>

#include "tools/report/data/json.h"
#include "tools/report/document/document.h"
#include "tools/results/fleet_plan.h"
#include "tools/results/recommendation.h"

namespace spillway::report {

Document plan_document(const results::FleetPlan& plan, Medium medium);
Json plan_json(const results::FleetPlan& plan);
/// One row for each job.
std::string plan_csv(const results::FleetPlan& plan);

/// What a plan keeps of one prediction: a result with its node, and without the stages of a long job.
std::string placement_json(const results::Offer& offer);

/// One job's bars in spending_figure.
struct SpendingBars {
  std::string name;
  double before = 0;
  double after = 0;
};
Figure spending_figure(std::span<const SpendingBars> jobs, const std::string& caption);

/// "$1.50" or "1.50 CHF".
std::string with_currency(const std::string& amount, const std::string& currency);

/// "2026-03-01 02:00 UTC"
std::string format_moment(double seconds_since_epoch);

}  // namespace spillway::report
