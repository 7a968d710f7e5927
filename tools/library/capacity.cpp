// The flags that describe a shared cluster, and the public `capacity`.
#include "tools/planning/capacity/capacity.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/library/fleet_request.h"
#include "tools/library/renderer.h"
#include "tools/report/document/text.h"

namespace spillway {
namespace library {
namespace {

/// YARN writes a queue's capacity as 70 and the masters' share as 0.1, so both are taken, and so is "70%".
double share_of_cluster(std::string_view text, const std::string& flag) {
  std::string_view number = trim(text);
  const bool percent = number.ends_with('%');
  if (percent) number.remove_suffix(1);
  const double value = parse_number(number, flag);
  if (value > 0 && value <= 100) return percent || value > 1 ? value / 100 : value;
  throw InputError{"", flag, quote(text) + " is not above 0% and at most 100%", "write a share such as 30%"};
}

std::vector<Queue> queues_of(const Request& request) {
  const std::string flag = "--queue";
  const std::string form = "write NAME=SHARE or NAME=SHARE:MOST, such as etl=70%:90%";
  std::vector<Queue> queues;
  double total = 0;
  for (const std::string& given : request.values(flag)) {
    const std::size_t equals = given.rfind('=');
    if (equals == std::string::npos) throw InputError{"", flag, quote(given) + " has no share", form};
    std::string_view most = std::string_view{given}.substr(equals + 1);
    const double share = share_of_cluster(take_until(most, ":"), flag);
    const Queue queue{std::string{trim(given.substr(0, equals))}, share,
                      most.empty() ? 1 : share_of_cluster(most, flag)};
    if (queue.maximum < queue.capacity)
      throw InputError{"", flag, quote(given) + " may take less than its share", form};
    if (std::ranges::count(queues, queue.name, &Queue::name) > 0)
      throw InputError{"", flag, quote(queue.name) + " is given twice", "keep one"};
    total += queues.emplace_back(queue).capacity;
  }
  constexpr double kAllWithRounding = 1.001;
  if (total > kAllWithRounding)
    throw InputError{"", flag, fmt::format("the shares add up to {:g}%", total * 100), "keep them within 100%"};
  return queues;
}

std::optional<Autoscaler> autoscaler_of(const Request& request, std::optional<int> nodes) {
  const auto seconds = [&](const std::string& flag) {
    if (request.duration(flag).value_or(0) <= results::kSecondsPerDay) return request.duration(flag);
    throw InputError{"", flag, quote(*request.value(flag)) + " is more than a day", "write a time such as 5m"};
  };
  const auto least = request.integer("--min-nodes", 0, nodes.value_or(planning::kMostNodes));
  const auto start = seconds("--node-start-time");
  const auto idle = seconds("--node-idle-time");
  if (!least && !start && !idle) return std::nullopt;
  const Autoscaler usual;
  return Autoscaler{least.value_or(0), start.value_or(usual.start_seconds), idle.value_or(usual.idle_seconds)};
}

}  // namespace

results::Capacity FleetRequest::share_cluster(Inputs inputs, const planning::CheckOptions& check, bool nodes_of_jobs,
                                              const std::optional<std::string>& deadline) {
  planning::CapacityOptions night{
      .nodes = integer("--nodes", 1, planning::kMostNodes), .nodes_of_jobs = nodes_of_jobs, .queues = queues_of(*this)};
  night.autoscaler = autoscaler_of(*this, night.nodes);
  if (const auto text = value("--am-share")) night.master_share = share_of_cluster(*text, "--am-share");
  if (deadline && deadline->find(':') != std::string::npos) {
    night.deadline_time = planning::parse_time_of_day(*deadline, "--deadline");
  } else if (deadline) {
    night.deadline_seconds = parse_duration(*deadline, "--deadline");
  }
  night.calendar_file = value("--calendar").value_or("");
  if (has("--calendar")) night.calendar = planning::read_calendar(night.calendar_file, warnings);
  auto result = planning::capacity(survey(inputs), night, check, fleet);
  result.inputs = report::mapped(inputs, eventlog::display_name);
  return result;
}

}  // namespace library

Capacity v1::capacity(const std::vector<std::string>& inputs, const Options& options) {
  return library::with_public_errors([&] {
    // Here --deadline may be a time of day, which the goal of a single job cannot hold.
    const auto deadline = library::Request{options}.value("--deadline");
    Options rest = options;
    std::erase_if(rest.flags, [](const auto& flag) { return flag.first == "--deadline"; });
    library::FleetRequest request{rest};
    request.refuse_unread(
        {"--policy", "--calendar", "--queue", "--am-share", "--min-nodes", "--node-start-time", "--node-idle-time"});
    const auto result = request.share_cluster(inputs, request.check_options(), /*nodes_of_jobs=*/false, deadline);
    const results::NodeAnswer& best = result.best();
    const auto jobs = report::mapped(result.jobs, [](const results::ScheduledJob& job) {
      const auto finish = job.timing.finish ? std::optional{job.timing.finish->median - job.shift} : std::nullopt;
      return Capacity::Entry{job.name, finish, job.timing.on_time, job.condition.fix};
    });
    const Answer answer{report_of(shared(result)), request.warnings, request.files()};
    return Capacity{answer, best.name, best.night.nodes, best.night.cost, jobs, report::calendar_csv(result)};
  });
}

}  // namespace spillway
