#pragma once

#include "tools/json/json_value.h"
#include "tools/results/answers.h"
#include "tools/results/limits.h"

// The parts of the JSON and CSV results that commands share. docs/results.md describes each field.
namespace spillway::report {

using Json = JsonValue;
using results::only_if;

/// Spillway's own version, such as "0.1.0".
std::string_view version();

/// An answer: the number of its format, the version, and then `members`.
Json json_answer(std::initializer_list<std::pair<std::string_view, Json>> members);
Json text_or_null(const std::string& text);

/// A whole result, from "spillway" to "assumptions". Its "observed" is null.
Json prediction_json(const Prediction& prediction);
/// A result with its "name" and "conf".
Json shape_json(const results::ShapeResult& shape);
/// The same with its node and the flags to paste.
Json offer_json(const results::Offer& offer);
Json stage_json(const Prediction& prediction, const StagePrediction& stage);
/// null when there is no failure.
Json failure_json(const Prediction& prediction);
Json assumptions_json(const Prediction& prediction);
Json layout_json(const Layout& layout);
Json totals_json(const eventlog::Totals& totals);
Json observed_json(const eventlog::RunTotals& observed);
Json violation_json(const results::Violation& violation);

Json range_json(bool known, const auto& range) { return known ? Json::array({range.low, range.high}) : Json{}; }

/// The amounts of a Cost or a Spending.
Json cost_json(bool known, const auto& cost) {
  return Json::object({{"amount", only_if(known, cost.amount)},
                       {"node_hours", only_if(known, cost.node_hours)},
                       {"core_hours", only_if(known, cost.core_hours)},
                       {"gib_hours", only_if(known, cost.gib_hours)},
                       {"unit_hours", only_if(known, cost.unit_hours)}});
}

/// One line of RFC 4180. Text that a spreadsheet would take for a formula gets an apostrophe in front.
std::string csv_line(const std::vector<Json>& values);

/// Each column is a path in a row's JSON. That of "before/cost" has the title before_cost, and that of
/// "cost/amount as cost" the title cost.
using CsvColumns = std::vector<std::string>;
std::string csv_text(const CsvColumns& columns, const std::vector<Json>& rows);
/// The columns that sum up a prediction_json, between two lists of others.
CsvColumns with_summary(CsvColumns before, const CsvColumns& after = {});

/// The prediction's timeline in Chrome's trace event format, which Perfetto opens: a process for each executor, with a
/// thread for each slot. Without a timeline the trace has no events.
std::string chrome_trace(const Prediction& prediction);

}  // namespace spillway::report
