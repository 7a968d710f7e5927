#include "tools/library/verify.h"

#include <algorithm>

#include "tools/library/fleet_request.h"
#include "tools/library/renderer.h"
#include "tools/planning/verify/verify.h"
#include "tools/report/verify/verify_report.h"

namespace spillway {
namespace library {

results::Verification verify_inputs(const std::vector<std::string>& inputs, Options options, bool part,
                                    std::vector<std::string>& files) {
  const Request given{options};
  if (!given.changes().applied_to({}).overrides.empty() || given.arguments().has("--scale") || options.scale != 1) {
    throw InputError{"", "", "`verify` takes each run's settings and size of data from its log",
                     "leave out the settings and --scale, or ask `spillway run` what they would change"};
  }
  const auto plan = given.arguments().value("--plan");
  std::erase_if(options.flags, [](const auto& flag) { return flag.first == "--plan"; });
  FleetRequest request{options};
  results::Verification found = planning::verify(request.find(inputs, part).sources, plan, request.options().load,
                                                 request.options().simulation, request.progress());
  std::ranges::transform(inputs, std::back_inserter(found.inputs), eventlog::display_name);
  files = request.files();
  if (plan) files.push_back(*plan);
  return found;
}

Verification answer_of(results::Verification found, std::vector<std::string> files) {
  if (found.starts.empty()) {
    throw InputError{
        "", "", "no event log could be read" + (found.left_out.empty() ? "" : ": " + found.left_out[0].reason), ""};
  }
  const auto result = std::make_shared<results::Verification>(std::move(found));
  const results::Score score = score_of(result->runs);
  return {
      {result->plan.empty() ? report_of(result, report::verify_document, report::verify_json, report::verify_csv)
                            : report_of(result, report::rollout_document, report::rollout_json, report::rollout_csv),
       {},
       std::move(files)},
      score.runs,
      score.memory_error,
      score.disk_error,
      score.time_error,
      score.wrong_safe,
      static_cast<int>(std::ranges::count_if(result->rollouts, &results::Rollout::breaks_promise))};
}

}  // namespace library

Verification v1::verify(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&] {
    std::vector<std::string> files;
    results::Verification found = library::verify_inputs(inputs, options, /*part=*/false, files);
    return library::answer_of(std::move(found), std::move(files));
  });
}

}  // namespace spillway
