#pragma once

#include <map>

#include "tools/report/document/phrases.h"
#include "tools/results/limits.h"

// The sections that reports share. Each brings its heading and, on a page, its figures, and adds nothing when it has
// nothing to say.
namespace spillway::report {

void add_margins(Document& document, const Prediction& prediction, Medium medium);
/// For one job among many.
Table margins_table(std::string title, const results::Margins& margins);
void add_stages(Document& document, const Prediction& prediction, Medium medium);
/// The five that bear most on the verdict, with the rest folded.
void add_assumptions(Document& document, const Prediction& prediction);
/// All that explains one prediction, from the margins to the assumptions.
void add_details(Document& document, const Prediction& prediction, Medium medium);

/// What an answer about many jobs rests on, such as {"Inputs", "logs/"}. One without a value is left out.
void add_premises(Document& document, std::vector<Row> premises);
/// Each note once, with some of the jobs that it is about.
using JobsByNote = std::map<std::string, std::vector<std::string>>;
std::vector<std::string> notes_on(const JobsByNote& notes);

}  // namespace spillway::report
