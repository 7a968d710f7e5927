#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "model/config/units.h"
#include "tools/report/document/sections.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

using results::Capacity;
using results::ScheduledJob;

constexpr int kNameColumnsInSentence = 48;

/// The parts of the report.
struct CapacityReport {
  const Capacity& result;
  Medium medium;
  const results::NodeAnswer& best = result.best();
  bool has_deadlines = std::ranges::any_of(result.jobs, [](const auto& job) { return job.deadline.has_value(); });

  [[nodiscard]] std::string nodes_phrase(const results::NodeAnswer& answer) const {
    return fmt::format("{}{}{}{}", result.cluster.autoscaler ? "up to " : "", counted(answer.night.nodes, "node"),
                       answer.name.empty() ? "" : " of ", answer.name);
  }

  [[nodiscard]] std::string cost_of(const results::SizedNight& night) const {
    if (!night.cost) return format_number(night.node_hours) + " node-hours";
    return with_currency(format_number(night.cost), result.currency);
  }

  /// With seconds in a short night, and with the days that have passed since it began.
  [[nodiscard]] std::string clock(std::optional<double> time) const {
    constexpr double kShortNight = 2 * 3600;
    if (!time) return "never";
    const std::string text = format_time_of_day(*time, result.to - result.from < kShortNight);
    const double days = std::floor((*time - result.from) / results::kSecondsPerDay);
    return days > 0 ? fmt::format("{} +{:g}d", text, days) : text;
  }

  [[nodiscard]] std::vector<std::string> jobs_that(const auto& chosen) const {
    std::set<std::string> names;
    for (std::size_t row = 0; row < result.jobs.size(); ++row) {
      if (chosen(row)) names.insert(result.jobs[row].name);
    }
    return mapped(names, [](const std::string& name) { return shorten(name, kNameColumnsInSentence); });
  }

  /// What goes wrong on a cluster, leaving out the jobs that no cluster helps; empty if nothing does.
  [[nodiscard]] std::string breakage(const results::NodeAnswer& answer, const results::SizedNight& night) const {
    double latest = 0;
    const auto late = jobs_that([&](std::size_t row) {
      if (!night.jobs[row].is_late() || answer.jobs[row].never_on_time) return false;
      latest = std::max(latest, night.jobs[row].late_seconds);
      return true;
    });
    const auto lacks_room = [](auto& job) {
      return !job.finish && job.waited_for.value_or(Shortage::job) < Shortage::queue;
    };
    if (night.deadlocks() && std::ranges::any_of(night.jobs, lacks_room))
      return "drivers fill the cluster and no executor can start, which is a deadlock";
    if (night.deadlocks())
      return "a queue's maximum has no room for a driver and an executor, so its jobs never finish";
    if (late.empty()) return "";
    return fmt::format("{} {} late{}", some_of(late), late.size() == 1 ? "is" : "are",
                       latest > 0 ? " by up to " + format_seconds(latest) : "");
  }

  [[nodiscard]] Lead lead() const {
    const auto hopeless = jobs_that([&](std::size_t row) { return best.jobs[row].never_on_time; });
    const auto fixed = jobs_that([&](std::size_t row) { return !best.jobs[row].fix.empty(); });
    const auto unsure = jobs_that([&](std::size_t row) {
      return best.jobs[row].fix.empty() && !is_safe(best.jobs[row].verdict) && !best.jobs[row].never_on_time;
    });
    Lead lead{fixed.empty() && unsure.empty() ? Tone::good : Tone::notice, has_deadlines ? "ON TIME" : "FINISHES"};
    if (!best.enough || !hopeless.empty()) lead = {Tone::bad, best.night.deadlock > 0.5 ? "DEADLOCK" : "LATE"};
    if (best.enough) {
      lead.text = fmt::format("On {}, every {}job {}, and the night costs {}.", nodes_phrase(best),
                              hopeless.empty() ? "" : "other ",
                              has_deadlines ? "is on time" : "is done by " + clock(result.to), cost_of(best.night));
    } else {
      lead.text = fmt::format("On {}{}, {}.", nodes_phrase(best),
                              result.given_nodes ? "" : ", the most that can be had", breakage(best, best.night));
      if (result.given_nodes) lead.detail = "Leave out --nodes to find how many it takes.";
    }
    if (!hopeless.empty())
      lead.text = fmt::format("No number of nodes gets {} done on time. {}", some_of(hopeless), lead.text);
    if (!fixed.empty()) lead.text += fmt::format(" First fix {}, which would fail.", some_of(fixed));
    if (!unsure.empty()) lead.text += fmt::format(" It is not certain that {} will fit in memory.", some_of(unsure));
    if (const auto* fewer = best.one_fewer(); fewer != nullptr && !result.given_nodes && best.enough)
      lead.detail = fmt::format("With one node fewer, {}.", breakage(best, *fewer));
    return lead;
  }

  [[nodiscard]] std::vector<Row> premises() const {
    const SharedCluster& cluster = result.cluster;
    const Node& node = best.node;
    std::vector<std::string> of_node;
    if (node.cores) of_node.push_back(fmt::format("{:g} cores", *node.cores));
    if (node.memory) of_node.push_back(format_size(node.memory));
    if (node.price_per_hour)
      of_node.push_back(with_currency(fmt::format("{:g}", *node.price_per_hour), result.currency) + " an hour");
    std::string queues;
    for (const auto& [name, share, most] : cluster.queues) {
      if (cluster.queues.size() > 1 || most < 1)
        queues += fmt::format("{} has {}, up to {}; ", name, format_share(share), format_share(most));
    }
    queues += fmt::format("application masters may take {} of a queue", format_share(cluster.master_share));
    std::string deadlines = "met in 95% of " + counted(result.trials, "trial");
    if (result.allowed_slowdown)
      deadlines = fmt::format("none given, so {} beyond each job's time with ample nodes, {}",
                              format_share(result.allowed_slowdown), deadlines);
    std::string autoscaler;
    if (const auto& rules = cluster.autoscaler) {
      autoscaler =
          fmt::format("at least {}; a node starts in {} and leaves after {} idle", counted(rules->min_nodes, "node"),
                      format_seconds(rules->start_seconds), format_seconds(rules->idle_seconds));
    }
    return {{"Inputs", some_of(result.inputs)},
            {"Calendar", result.calendar},
            {"Policy", result.policy},
            {"Period", fmt::format("nodes are paid for from {} to {}", clock(result.from), clock(result.to))},
            {"Node", joined(of_node, ", ")},
            {"Autoscaler", autoscaler},
            {"Queues", cluster.manager == Manager::yarn ? queues : ""},
            {"Scale", result.scale == 1 ? "today's data" : fmt::format("{:g} times today's data", result.scale)},
            {"Deadlines", has_deadlines ? deadlines : "none"}};
  }

  [[nodiscard]] std::string problem_of(const ScheduledJob& row) const {
    const results::JobCondition& job = row.condition;
    std::string text = job.problem;
    if (const FailureWords* failure = words_for(job.problem)) {
      const std::string remedy = job.fix.empty() ? std::string{failure->remedy} : "set " + describe_changes(job.fix);
      text = fmt::format("{}{}; {}", job.verdict == Verdict::at_risk ? "possibly " : "", failure->what, remedy);
    }
    if (!text.empty()) text = as_sentence(text) + (job.fix.empty() ? " " : " It is counted as fixed. ");
    if (row.timing.finish && !row.timing.first_executor) text += "It takes no room in this answer. ";
    if (!job.never_on_time) return text;
    if (row.deadline && job.earliest_finish > row.deadline) {
      return text + "Start it earlier, or give it more executors: with ample nodes it may still take until " +
             clock(job.earliest_finish) + ", and it is due at " + clock(row.deadline) + ".";
    }
    if (!is_safe(job.verdict)) return text + "No change of settings was found that makes it finish.";
    return text + "It waits for a job that fails, or that takes every worker because it has no spark.cores.max.";
  }

  [[nodiscard]] Table problems_table() const {
    Table table{{left("Job"), left("Verdict"), prose("What happens, and what to change")}};
    std::set<std::pair<std::string_view, std::string>> listed;
    for (const ScheduledJob& job : result.jobs) {
      const std::string problem = problem_of(job);
      if (problem.empty() || !listed.emplace(job.name, problem).second) continue;
      table.rows.push_back({job.name, verdict_cell(job.condition.verdict), problem});
      table.details.push_back(job_details(job));
    }
    return table;
  }

  static std::string awaited(const ScheduledJob& job, Shortage shortage) {
    if (shortage == Shortage::job) return some_of(job.after);
    if (shortage == Shortage::queue) return job.queue.empty() ? "the queue" : "queue " + job.queue;
    return shortage == Shortage::new_node ? "new nodes" : std::string{name_of(shortage)};
  }

  [[nodiscard]] Document job_details(const ScheduledJob& job) const {
    const results::JobTiming& timing = job.timing;
    Bullets facts{{"Its times come from " + job.input + "."}};
    const std::string range = timing.finish ? format_range(clock(timing.finish->low), clock(timing.finish->high)) : "";
    if (!range.empty()) facts.items.push_back("In 90% of the trials it finishes from " + range + ".");
    for (std::size_t cause = 0; cause < timing.short_of.size(); ++cause) {
      if (timing.short_of.at(cause) < 1 || !timing.finish) continue;
      facts.items.push_back(fmt::format("It waits {} for {}.", format_seconds(timing.short_of.at(cause)),
                                        awaited(job, static_cast<Shortage>(cause))));
    }
    if (!job.condition.problem.empty()) facts.items.push_back(as_sentence("cause: " + job.condition.problem));
    Document details{.blocks = {facts, margins_table("Free", job.condition.margins)}};
    add_settings_to_paste(details, job.condition.fix, SettingsForm::unknown);
    return details;
  }

  /// Late jobs come first, as a terminal cuts the table short.
  [[nodiscard]] Table jobs_table() const {
    Table table{{left("Job"), "Start", "Wait", "Finish", "Deadline", "On time", prose("Waited for")}};
    std::vector<ScheduledJob> jobs = result.jobs;
    std::ranges::stable_partition(jobs, &results::JobTiming::is_late, &ScheduledJob::timing);
    for (const ScheduledJob& job : jobs) {
      const results::JobTiming& timing = job.timing;
      const Cell on_time{format_share(timing.on_time), timing.is_late() ? Tone::bad : Tone::good};
      table.rows.push_back(
          {job.name, clock(timing.start), job.wait_seconds() == 0 ? "0" : format_seconds(job.wait_seconds()),
           timing.finish ? clock(timing.finish->median) : "never", job.deadline ? clock(job.deadline) : "",
           job.deadline || timing.is_late() ? on_time : Cell{},
           timing.waited_for ? awaited(job, *timing.waited_for) : ""});
      if (medium == Medium::page) table.details.push_back(job_details(job));
    }
    return table;
  }

  [[nodiscard]] Table node_types_table() const {
    Table table{{left("Node type"), "Nodes", "Cost", "Late jobs", prose("What breaks")}};
    for (const results::NodeAnswer& answer : result.answers) {
      std::string breaks = breakage(answer, answer.night);
      if (breaks.empty() && answer.one_fewer() != nullptr)
        breaks = breakage(answer, *answer.one_fewer()).insert(0, "with one fewer, ");
      const auto only_here =
          jobs_that([&](std::size_t row) { return answer.jobs[row].never_on_time && !best.jobs[row].never_on_time; });
      if (!only_here.empty()) breaks = some_of(only_here) + " can never be on time";
      const auto late = std::ranges::count_if(answer.night.jobs, &results::JobTiming::is_late);
      table.rows.push_back({answer.name, format_count(answer.night.nodes), cost_of(answer.night),
                            Cell{late > 0 ? format_count(late) : "", Tone::bad}, breaks});
    }
    return table;
  }

  [[nodiscard]] Table sizes_table() const {
    Table table{{"Nodes", "Cost", prose("Outcome")}};
    for (const results::SizedNight& night : best.sizes) {
      const std::string breaks = breakage(best, night);
      const Cell nodes{format_count(night.nodes), night.nodes == best.night.nodes ? Tone::strong : Tone::plain};
      const Cell ends{"the last job ends at " + clock(night.last_finish), Tone::good};
      table.rows.push_back({nodes, cost_of(night), breaks.empty() ? ends : Cell{breaks, Tone::bad}});
    }
    return table;
  }
};

Json scheduled_job_json(const ScheduledJob& job) {
  const results::JobTiming& timing = job.timing;
  // Times are given as the calendar writes them.
  const auto written = [&](std::optional<double> time) { return time ? Json{*time - job.shift} : Json{}; };
  const auto& finish = timing.finish;
  return Json::object(
      {{"name", job.name},
       {"input", job.input},
       {"queue", text_or_null(job.queue)},
       {"after", json_array(job.after)},
       {"start_seconds", written(timing.start)},
       {"wait_seconds", job.wait_seconds()},
       {"finish_seconds", finish ? written(finish->median) : Json{}},
       {"finish_range_seconds", finish ? Json::array({written(finish->low), written(finish->high)}) : Json{}},
       {"deadline_seconds", written(job.deadline)},
       {"on_time", timing.on_time},
       {"never_on_time", job.condition.never_on_time},
       {"waited_for", timing.waited_for ? Json{name_of(*timing.waited_for)} : Json{}},
       {"verdict", name_of(job.condition.verdict)},
       {"problem", text_or_null(job.condition.problem)},
       {"fix", only_if(!job.condition.fix.empty(), json_object(job.condition.fix))}});
}

Json sized_night_json(const Capacity& result, const results::SizedNight& night) {
  Json late = Json::array();
  for (std::size_t row = 0; row < night.jobs.size(); ++row) {
    if (night.jobs[row].is_late()) late.push(result.jobs[row].name);
  }
  return Json::object({{"nodes", night.nodes},
                       {"peak_nodes", night.peak_nodes},
                       {"node_hours", night.node_hours},
                       {"cost", night.cost},
                       {"late_jobs", std::move(late)},
                       {"late_seconds", night.late_seconds},
                       {"deadlock", night.deadlock}});
}

Json node_answer_json(const Capacity& result, const results::NodeAnswer& answer) {
  const auto size_json = [&](const results::SizedNight& night) { return sized_night_json(result, night); };
  Json json = size_json(answer.night).set("node_type", text_or_null(answer.name));
  json.set("enough", answer.enough).set("one_fewer", answer.one_fewer() ? size_json(*answer.one_fewer()) : Json{});
  return json.set("sizes", json_array(answer.sizes, size_json));
}

}  // namespace

Document document_of(const Capacity& result, Medium medium) {
  constexpr std::array kManagers{"YARN", "Kubernetes", "standalone", "local"};
  const CapacityReport report{result, medium};
  const char* manager = kManagers.at(static_cast<std::size_t>(result.cluster.manager));
  Document document{"Capacity", fmt::format("{} on one {} cluster", counted(std::ssize(result.jobs), "job"), manager)};
  document.add(report.lead());
  add_premises(document, report.premises());
  document.add_jobs("Jobs that more nodes do not help", report.problems_table(), medium);
  if (result.answers.size() > 1) document.add_jobs("Node types", report.node_types_table(), medium);
  if (medium == Medium::page) document.add("The night on " + report.nodes_phrase(result.best()), night_figure(result));
  if (medium == Medium::page) document.add(cluster_use_figure(result));
  document.add_jobs("Jobs", report.jobs_table(), medium);
  document.add("More and fewer nodes", report.sizes_table());
  document.add_jobs("Notes", result.notes, medium);
  return document;
}

Json json_of(const Capacity& result) {
  const auto answer_json = [&](const results::NodeAnswer& answer) { return node_answer_json(result, answer); };
  return json_answer({})
      .merge(answer_json(result.best()))
      .merge(Json::object({{"manager", to_string(result.cluster.manager)},
                           {"calendar", result.calendar},
                           {"currency", text_or_null(result.currency)},
                           {"scale", result.scale},
                           {"seed", result.seed},
                           {"trials", result.trials},
                           {"jobs", json_array(result.jobs, scheduled_job_json)},
                           {"node_types", json_array(result.answers, answer_json)},
                           {"notes", json_array(result.notes)}}));
}

std::string csv_of(const Capacity& result) {
  const auto row = [&](const ScheduledJob& job) -> Json {
    return scheduled_job_json(job).set("node_type", result.best().name).set("nodes", result.best().night.nodes);
  };
  return csv_text({"name", "node_type", "nodes", "queue", "start_seconds", "wait_seconds", "finish_seconds",
                   "deadline_seconds", "on_time", "waited_for", "verdict", "problem"},
                  mapped(result.jobs, row));
}

std::string calendar_csv(const Capacity& result) {
  const auto clock = [](std::optional<double> time) { return time ? format_time_of_day(*time, true) : ""; };
  std::string text = csv_line({"job", "start", "deadline", "after", "queue"});
  for (const ScheduledJob& job : result.jobs) {
    text += csv_line({job.name, clock(job.start), clock(only_if(!result.allowed_slowdown, job.deadline)),
                      joined(job.after, "; "), job.queue});
  }
  return text;
}

}  // namespace spillway::report
