#pragma once

#include "model/cluster/prediction.h"
#include "tools/report/document/document.h"
#include "tools/results/audit.h"

// The sections that explain one prediction. Each brings its heading and, on a page, its figures, and adds nothing
// when it has nothing to say.
namespace spillway::report {

void add_tiles(Document& document, const Prediction& prediction);
void add_margins(Document& document, const Prediction& prediction, Medium medium);
void add_pool(Document& document, const Prediction& prediction, Medium medium);
void add_caches(Document& document, const Prediction& prediction, Medium medium);
void add_stages(Document& document, const Prediction& prediction, Medium medium);
void add_critical_path(Document& document, const Prediction& prediction, Medium medium);
/// The five that bear most on the verdict, with the rest folded.
void add_assumptions(Document& document, const Prediction& prediction);

/// From the margins to the assumptions.
void add_details(Document& document, const Prediction& prediction, Medium medium);

/// What a planner asks after the verdict: whether it is safe, how sure that is, and what to do next.
/// `audit` has no rows for a job that comes from no log.
Table overview_table(const Prediction& prediction, const results::Audit& audit);

/// The largest misses of the replay of a log's own shape, if it has any. `replay` names the stages.
void add_audit(Document& document, const results::Audit& audit, const Prediction& replay, Medium medium);

}  // namespace spillway::report
