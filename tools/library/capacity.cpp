#include "tools/library/capacity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/library/fleet_request.h"
#include "tools/library/renderer.h"
#include "tools/planning/capacity/capacity.h"
#include "tools/planning/capacity/size_night.h"
#include "tools/planning/fleet/plan.h"
#include "tools/report/capacity/capacity_report.h"

namespace spillway {
namespace library {
namespace {

/// The flags that describe the night and the shared cluster.
constexpr auto kNightFlags = std::to_array<std::string_view>(
    {"--calendar", "--deadline", "--queue", "--am-share", "--min-nodes", "--node-start-time", "--node-idle-time"});

/// YARN writes a queue's capacity as 70 and the masters' share as 0.1, so both are taken, and so is "70%".
double share_of_cluster(std::string_view text, const std::string& flag) {
  std::string_view number = trim(text);
  const bool percent = number.ends_with('%');
  if (percent) number.remove_suffix(1);
  const double value = parse_number(number, flag);
  if (value > 0 && value <= 100) return percent || value > 1 ? value / 100 : value;
  throw InputError{"", flag, quote(text) + " is not above 0% and at most 100%", "write a share such as 30%"};
}

std::vector<Queue> queues_of(const Arguments& arguments) {
  const std::string flag = "--queue";
  const std::string form = "write NAME=SHARE or NAME=SHARE:MOST, such as etl=70%:90%";
  std::vector<Queue> queues;
  double total = 0;
  for (const std::string& given : arguments.values(flag)) {
    const std::size_t equals = given.rfind('=');
    if (equals == std::string::npos) throw InputError{"", flag, quote(given) + " has no share", form};
    const std::size_t colon = std::min(given.find(':', equals), given.size());
    Queue queue{std::string{trim(std::string_view{given}.substr(0, equals))},
                share_of_cluster(given.substr(equals + 1, colon - equals - 1), flag),
                colon < given.size() ? share_of_cluster(given.substr(colon + 1), flag) : 1};
    if (queue.maximum < queue.capacity)
      throw InputError{"", flag, quote(given) + " may take less than its share", form};
    if (std::ranges::count(queues, queue.name, &Queue::name) > 0)
      throw InputError{"", flag, quote(queue.name) + " is given twice", "keep one"};
    total += queue.capacity;
    queues.push_back(std::move(queue));
  }
  constexpr double kAllWithRounding = 1.001;
  if (total > kAllWithRounding)
    throw InputError{"", flag, fmt::format("the shares add up to {:g}%", total * 100), "keep them within 100%"};
  return queues;
}

std::optional<Autoscaler> autoscaler_of(const Arguments& arguments, std::optional<int> nodes) {
  Autoscaler rules;
  const auto least = arguments.integer("--min-nodes", 0, nodes.value_or(planning::kMostNodes));
  rules.min_nodes = static_cast<int>(least.value_or(0));
  bool given = least.has_value();
  for (const auto& [flag, seconds] :
       {std::pair{"--node-start-time", &rules.start_seconds}, {"--node-idle-time", &rules.idle_seconds}}) {
    const auto text = arguments.value(flag);
    if (!text) continue;
    given = true;
    *seconds = parse_duration(*text, flag);
    if (*seconds > results::kSecondsPerDay)
      throw InputError{"", flag, quote(*text) + " is more than a day", "write a time such as 5m"};
  }
  return results::only_if(given, rules);
}

planning::CapacityOptions night_options(const Arguments& arguments) {
  planning::CapacityOptions night{.queues = queues_of(arguments)};
  if (const auto path = arguments.value("--calendar")) night.calendar = planning::read_calendar(*path);
  if (const auto text = arguments.value("--deadline")) {
    if (text->find(':') != std::string::npos) {
      night.deadline_time = planning::parse_time_of_day(*text, "--deadline");
    } else {
      night.deadline_seconds = parse_duration(*text, "--deadline");
    }
  }
  if (const auto nodes = arguments.integer("--nodes", 1, planning::kMostNodes)) night.nodes = static_cast<int>(*nodes);
  night.autoscaler = autoscaler_of(arguments, night.nodes);
  if (const auto text = arguments.value("--am-share")) night.master_share = share_of_cluster(*text, "--am-share");
  return night;
}

struct PlayedNight {
  results::Capacity result;
  std::vector<std::string> warnings;
  std::vector<std::string> files;
};

PlayedNight play_night(const std::vector<std::string>& inputs, Options options, const planning::CheckOptions& check,
                       bool nodes_of_jobs) {
  planning::CapacityOptions night = night_options(Request{options}.arguments());
  night.nodes_of_jobs = nodes_of_jobs;
  night.shape_of = [&](const input::Input& job) { return planning::shape_under_policy(job, check); };
  std::erase_if(options.flags, [](const auto& flag) { return std::ranges::count(kNightFlags, flag.first) > 0; });
  FleetRequest request{options};
  const results::FleetPlan fleet = planning::join_parts({request.survey(inputs, /*part=*/false)}, request.options());
  PlayedNight played{planning::capacity(fleet, night, request.options(), request.progress()), {}, request.files()};
  std::ranges::transform(inputs, std::back_inserter(played.result.inputs), eventlog::display_name);
  played.result.policy = check.policy.name;
  if (night.calendar) std::ranges::copy(night.calendar->warnings, std::back_inserter(played.warnings));
  return played;
}

}  // namespace

std::vector<std::string> hold_to_calendar(const std::vector<std::string>& inputs, const Options& options,
                                          const planning::CheckOptions& check, std::vector<results::CheckedRun>& runs) {
  PlayedNight played = play_night(inputs, options, check, /*nodes_of_jobs=*/true);
  planning::add_late_jobs(played.result, check.policy, runs);
  std::ranges::move(played.result.notes, std::back_inserter(played.warnings));
  return std::move(played.warnings);
}

}  // namespace library

Capacity v1::capacity(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&]() -> Capacity {
    const library::Request given{options};
    planning::CheckOptions check{.changes = given.changes(), .simulation = given.simulation()};
    if (const auto path = given.arguments().value("--policy")) {
      check.policy =
          policy::read_policy(scenario::JsonDocument::read(*path), std::filesystem::path{*path}.filename().string());
    }
    Options rest = options;
    std::erase_if(rest.flags, [](const auto& flag) { return flag.first == "--policy"; });
    library::PlayedNight played = library::play_night(inputs, rest, check, /*nodes_of_jobs=*/false);
    std::ranges::copy(check.policy.warnings, std::back_inserter(played.warnings));
    const auto result = std::make_shared<results::Capacity>(std::move(played.result));
    const results::NodeAnswer& best = result->best();
    Capacity answer{{library::report_of(result, report::capacity_document, report::capacity_json, report::capacity_csv),
                     std::move(played.warnings), std::move(played.files)},
                    best.name,
                    best.night.nodes,
                    best.night.cost,
                    {},
                    report::calendar_csv(*result)};
    for (std::size_t row = 0; row < result->jobs.size(); ++row) {
      const results::JobTiming& timing = best.night.jobs[row];
      Capacity::Entry& job =
          answer.jobs.emplace_back(Capacity::Entry{.name = result->jobs[row].row.job, .on_time = timing.on_time});
      if (timing.finish) job.finish_seconds = timing.finish->median - result->jobs[row].shift;
      job.fix = best.jobs[row].fix;
    }
    return answer;
  });
}

}  // namespace spillway
