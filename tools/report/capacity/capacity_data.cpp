// The outputs of `capacity` that programs read.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/config/units.h"
#include "tools/report/capacity/capacity_report.h"
#include "tools/report/data/csv.h"

namespace spillway::report {
namespace {

using results::Capacity;
using results::only_if;

/// The times of one row, as its calendar writes them.
struct WrittenTimes {
  WrittenTimes(const results::ScheduledJob& job, const results::JobTiming& timing) {
    const auto written = [&](std::optional<double> time) {
      return only_if(time.has_value(), time.value_or(0) - job.shift);
    };
    const Ranged<double> range = timing.finish.value_or(Ranged<double>{});
    start = written(timing.start);
    finish = written(only_if(timing.finish.has_value(), range.median));
    finish_low = written(only_if(timing.finish.has_value(), range.low));
    finish_high = written(only_if(timing.finish.has_value(), range.high));
    deadline = written(job.deadline);
  }
  std::optional<double> start, finish, finish_low, finish_high, deadline;
};

std::optional<std::string_view> shortage_name(std::optional<Shortage> shortage) {
  return shortage ? std::optional{kShortageNames.at(static_cast<std::size_t>(*shortage))} : std::nullopt;
}

Json scheduled_job_json(const Capacity& result, std::size_t row) {
  const results::ScheduledJob& job = result.jobs[row];
  const results::JobTiming& timing = result.best().night.jobs[row];
  const results::JobCondition& condition = result.best().jobs[row];
  const WrittenTimes times{job, timing};
  Json waits = Json::object();
  for (std::size_t cause = 0; cause < kShortageNames.size(); ++cause)
    waits.set(kShortageNames.at(cause), timing.short_of.at(cause));
  return Json::object(
      {{"name", job.row.job},
       {"input", job.input},
       {"queue", only_if(!job.row.queue.empty(), job.row.queue)},
       {"after", json_array(job.row.after)},
       {"start_seconds", times.start},
       {"wait_seconds", wait_seconds(job, timing)},
       {"finish_seconds", times.finish},
       {"finish_range_seconds", times.finish ? Json::array({times.finish_low, times.finish_high}) : Json{}},
       {"deadline_seconds", times.deadline},
       {"on_time", timing.on_time},
       {"never_on_time", condition.never_on_time},
       {"waited_for", shortage_name(timing.waited_for)},
       {"short_of_seconds", std::move(waits)},
       {"verdict", name_of(condition.verdict)},
       {"problem", only_if(!condition.problem.empty(), condition.problem)},
       {"fix", condition.fix.empty() ? Json{} : json_object(condition.fix)}});
}

Json sized_night_json(const Capacity& result, const results::SizedNight& night) {
  Json late = Json::array();
  for (std::size_t row = 0; row < night.jobs.size(); ++row) {
    if (night.jobs[row].is_late()) late.push(result.jobs[row].row.job);
  }
  return Json::object(
      {{"nodes", night.nodes},
       {"peak_nodes", night.peak_nodes},
       {"node_hours", night.node_hours},
       {"cost", night.cost},
       {"late_jobs", std::move(late)},
       {"late_seconds", std::ranges::max(night.jobs, {}, &results::JobTiming::late_seconds).late_seconds},
       {"deadlock", night.deadlock}});
}

Json node_answer_json(const Capacity& result, const results::NodeAnswer& answer) {
  const auto size_json = [&](const results::SizedNight& night) { return sized_night_json(result, night); };
  const Node& node = answer.node;
  return size_json(answer.night)
      .merge(Json::object({{"node_type", only_if(!answer.name.empty(), answer.name)},
                           {"node", Json::object({{"cores", node.cores},
                                                  {"memory_bytes", node.memory},
                                                  {"price_per_hour", node.price_per_hour}})},
                           {"enough", answer.enough},
                           {"one_fewer", answer.one_fewer() != nullptr ? size_json(*answer.one_fewer()) : Json{}},
                           {"sizes", json_array(answer.sizes, size_json)}}));
}

}  // namespace

std::string format_time_of_day(double seconds, bool exact) {
  const auto whole = static_cast<std::int64_t>(std::fmod(std::round(seconds), results::kSecondsPerDay));
  const std::string text = fmt::format("{:02}:{:02}", whole / 3600, whole / 60 % 60);
  return exact ? fmt::format("{}:{:02}", text, whole % 60) : text;
}

std::pair<double, double> span_of_night(const Capacity& result) {
  std::pair span{result.jobs.front().due, 0.0};
  for (std::size_t row = 0; row < result.jobs.size(); ++row) {
    const results::ScheduledJob& job = result.jobs[row];
    const auto& finish = result.best().night.jobs[row].finish;
    span = {std::min(span.first, job.due),
            std::max({span.second, job.due + 1, job.deadline.value_or(0), finish ? finish->median : 0})};
  }
  return span;
}

std::optional<double> wait_seconds(const results::ScheduledJob& job, const results::JobTiming& timing) {
  if (!timing.first_executor || !timing.start) return std::nullopt;
  return std::max(*timing.first_executor - (job.row.start ? job.due : *timing.start), 0.0);
}

Json capacity_json(const Capacity& result) {
  Json jobs = Json::array();
  for (std::size_t row = 0; row < result.jobs.size(); ++row) jobs.push(scheduled_job_json(result, row));
  const auto answer_json = [&](const results::NodeAnswer& answer) { return node_answer_json(result, answer); };
  Json json = json_answer();
  json.merge(answer_json(result.best()));
  return json.merge(Json::object({{"manager", to_string(result.cluster.manager)},
                                  {"calendar", result.calendar},
                                  {"currency", only_if(!result.currency.empty(), result.currency)},
                                  {"scale", result.scale},
                                  {"seed", result.seed},
                                  {"trials", result.trials},
                                  {"jobs", std::move(jobs)},
                                  {"node_types", json_array(result.answers, answer_json)},
                                  {"notes", json_array(result.notes)}}));
}

std::string capacity_csv(const Capacity& result) {
  std::vector<CsvRow> rows{{"name", "node_type", "nodes", "queue", "start_seconds", "wait_seconds", "finish_seconds",
                            "deadline_seconds", "on_time", "waited_for", "verdict", "problem"}};
  const results::NodeAnswer& best = result.best();
  for (std::size_t row = 0; row < result.jobs.size(); ++row) {
    const results::ScheduledJob& job = result.jobs[row];
    const results::JobTiming& timing = best.night.jobs[row];
    const WrittenTimes times{job, timing};
    rows.push_back({job.row.job, best.name, best.night.nodes, job.row.queue, times.start, wait_seconds(job, timing),
                    times.finish, times.deadline, timing.on_time, shortage_name(timing.waited_for),
                    name_of(best.jobs[row].verdict), best.jobs[row].problem});
  }
  return csv_text(rows);
}

std::string calendar_csv(const Capacity& result) {
  const auto clock = [](std::optional<double> time) { return time ? format_time_of_day(*time, true) : ""; };
  std::vector<CsvRow> rows{{"job", "start", "deadline", "after", "queue"}};
  for (const results::ScheduledJob& job : result.jobs) {
    rows.push_back({job.row.job, clock(job.row.start), clock(only_if(!result.allowed_slowdown, job.deadline)),
                    fmt::format("{}", fmt::join(job.row.after, "; ")), job.row.queue});
  }
  return csv_text(rows);
}

}  // namespace spillway::report
