#pragma once

#include <map>

#include "model/config/shape.h"
#include "tools/report/document/document.h"
#include "tools/report/document/phrases.h"
#include "tools/results/limits.h"
#include "tools/results/shape_result.h"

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

// Settings as they are pasted into Spark. No form can say that a key is unset, so all leave such keys out.

/// One spark-submit flag with its value for each setting, quoted for a shell: "--executor-memory 8g", "--conf K=V".
std::vector<std::string> submit_flags(const results::Overrides& conf);

/// The settings in a form, to merge into what came in. An unknown form gives spark-submit's flags.
std::vector<std::string> lines_to_paste(const results::Overrides& conf, SettingsForm form);

/// The form under a heading, or if it is unknown those of spark-submit and spark-defaults.conf. A sentence names the
/// keys to remove.
void add_settings_to_paste(Document& document, const results::Overrides& conf, SettingsForm form);

}  // namespace spillway::report
