#pragma once

#include "model/config/settings_form.h"
#include "tools/report/document/document.h"
#include "tools/results/shape_result.h"

// Settings as they are pasted into Spark. No form can say that a key is unset, so all leave such keys out.
namespace spillway::report {

/// One spark-submit flag with its value for each setting, quoted for a shell: "--executor-memory 8g", "--conf K=V".
std::vector<std::string> submit_flags(const results::Overrides& conf);

/// The settings in a form, to merge into what came in. An unknown form gives spark-submit's flags.
std::vector<std::string> lines_to_paste(const results::Overrides& conf, SettingsForm form);

/// The form under a heading, or if it is unknown those of spark-submit and spark-defaults.conf. A sentence names the
/// keys to remove.
void add_settings_to_paste(Document& document, const results::Overrides& conf, SettingsForm form);

}  // namespace spillway::report
