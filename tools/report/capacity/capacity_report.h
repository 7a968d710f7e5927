#pragma once

#include <string>

#include "tools/report/data/json.h"
#include "tools/report/document/document.h"
#include "tools/results/capacity.h"

namespace spillway::report {

Document capacity_document(const results::Capacity& result, Medium medium);
Json capacity_json(const results::Capacity& result);
/// One row for each run of a job.
std::string capacity_csv(const results::Capacity& result);
/// The calendar that was used, as a file to edit.
std::string calendar_csv(const results::Capacity& result);

/// "06:00", or with `exact` "06:00:30". Days are dropped.
std::string format_time_of_day(double seconds, bool exact);
/// From the first start to the last deadline or finish.
std::pair<double, double> span_of_night(const results::Capacity& result);
/// The time for which a job had no executor: after its own start while it waited for other jobs, and once submitted.
std::optional<double> wait_seconds(const results::ScheduledJob& job, const results::JobTiming& timing);

Figure night_figure(const results::Capacity& result);
Figure cluster_use_figure(const results::Capacity& result);
Figure cost_lateness_figure(const results::Capacity& result);

}  // namespace spillway::report
