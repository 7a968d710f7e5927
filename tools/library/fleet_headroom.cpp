#include "tools/library/fleet_request.h"
#include "tools/library/renderer.h"
#include "tools/planning/fleet/plan.h"
#include "tools/planning/headroom.h"
#include "tools/report/commands/reports.h"

namespace spillway {

FleetHeadroom v1::headroom(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&] {
    Options shared = options;
    std::erase_if(shared.flags, [](const auto& flag) { return flag.first == "--max-scale"; });
    library::FleetRequest request{shared};
    const planning::PlanOptions& fleet = request.options();
    const auto max_scale =
        library::Request{options}.arguments().number("--max-scale", fleet.simulation.scale, library::kMostScale);
    const auto result = std::make_shared<results::FleetHeadroom>(planning::find_headroom(
        planning::join_parts({request.survey(inputs, /*part=*/false)}, fleet), max_scale, fleet, request.progress()));
    if (result->jobs.empty()) {
      throw InputError{"", "",
                       "no job could be read" + (result->unreadable.empty() ? "" : ": " + result->unreadable[0]), ""};
    }
    FleetHeadroom answer{{library::report_of(result, report::fleet_headroom_document, report::fleet_headroom_json,
                                             report::fleet_headroom_csv),
                          {},
                          request.files()}};
    for (const auto& [input, job] : result->jobs)
      answer.jobs.push_back({job.name, scale_of(job.spills), scale_of(job.at_risk), scale_of(job.fails)});
    return answer;
  });
}

}  // namespace spillway
