#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <map>

#include "model/config/spelling.h"
#include "model/workload/stage_graph.h"
#include "tools/planning/capacity/capacity.h"
#include "tools/planning/fleet/history.h"
#include "tools/scenario/nodes/csv_rows.h"

namespace spillway::planning {
namespace {

using results::kSecondsPerDay;
using results::ScheduledJob;

/// A calendar may also give one run's own name, other letter case, or the apostrophe that guards a spreadsheet's cell.
std::optional<std::string> matching_name(std::string_view written, std::span<const std::string_view> names) {
  if (std::ranges::count(names, written) > 0) return std::string{written};
  if (written.starts_with('\'')) written.remove_prefix(1);
  for (const std::string& form : {to_lower(written), to_lower(parse_run_name(std::string{written}).job)}) {
    const auto found = std::ranges::find(names, form, [](std::string_view name) { return to_lower(trim(name)); });
    if (found != names.end()) return std::string{*found};
  }
  return std::nullopt;
}

/// Names may hold spaces and commas, so a list is split no further than it takes to know every piece.
std::vector<std::string> names_in_list(std::string_view list, std::span<const std::string_view> names,
                                       const std::string& where) {
  std::vector<std::string> found;
  const auto first_unknown = [&](std::string_view separators) {
    found.clear();
    for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
      end = std::min(list.find_first_of(separators, start), list.size());
      const std::string_view piece = trim(list.substr(start, end - start));
      if (piece.empty()) continue;
      if (!matching_name(piece, names)) return piece;
      found.push_back(*matching_name(piece, names));
    }
    return std::string_view{};
  };
  for (const char* separators : {"", ";", ";,|", ";,| "}) {
    if (first_unknown(separators).empty()) return found;
  }
  const std::string_view unknown = first_unknown(";,|");
  throw InputError{where, "after", quote(unknown) + " is no job of the calendar",
                   scenario::suggestion(unknown, names, "give it a row, and put ; between several names")};
}

/// Two jobs with equally many rows pair them in order. Else a row waits for those that start no later, or for all.
void link_parents(std::vector<ScheduledJob>& jobs) {
  std::map<std::string_view, std::vector<std::size_t>> rows_of;
  for (std::size_t index = 0; index < jobs.size(); ++index) rows_of[jobs[index].name].push_back(index);
  std::vector<std::string_view> names(rows_of.size());
  std::ranges::transform(rows_of, names.begin(), [](const auto& entry) { return entry.first; });
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    ScheduledJob& row = jobs[index];
    if (!row.after.empty()) row.after = names_in_list(row.after.front(), names, row.where);
    const std::vector<std::size_t>& own = rows_of[row.name];
    for (const std::string& name : row.after) {
      std::vector<std::size_t> rows = rows_of[name];
      const auto starts_later = [&](std::size_t other) { return row.start && jobs[other].start > row.start; };
      if (rows.size() == own.size()) {
        rows = {rows[static_cast<std::size_t>(std::ranges::find(own, index) - own.begin())]};
      } else if (!std::ranges::all_of(rows, starts_later)) {
        std::erase_if(rows, starts_later);
      }
      std::ranges::copy(rows, std::back_inserter(row.parents));
    }
  }
}

/// A calendar repeats every day, so the night begins after the longest pause between starts. A job at 23:00 then still
/// competes with one at 01:00.
double start_of_night(const std::vector<ScheduledJob>& jobs) {
  std::vector<double> starts;
  for (const ScheduledJob& job : jobs) {
    if (job.parents.empty()) starts.push_back(job.start.value_or(0));
  }
  std::ranges::sort(starts);
  std::pair longest{starts.front() + kSecondsPerDay - starts.back(), starts.front()};
  for (std::size_t next = 1; next < starts.size(); ++next) {
    if (starts[next] - starts[next - 1] > longest.first) longest = {starts[next] - starts[next - 1], starts[next]};
  }
  return longest.second;
}

constexpr std::size_t kMostCalendarRows = 10'000;
constexpr Bytes kLargestCalendar = 4_MiB;
constexpr auto kCalendarTitles = std::to_array<std::string_view>({"job", "start", "deadline", "after", "queue"});

/// The position of each column that is read, by its title.
std::map<std::string, std::size_t> calendar_columns(const scenario::CsvRow& titles,
                                                    std::vector<std::string>& warnings) {
  std::map<std::string, std::size_t> columns;
  for (std::size_t position = 0; position < titles.fields.size(); ++position) {
    const std::string title = to_lower(trim(titles.fields[position]));
    const std::string written = quote(titles.fields[position]);
    if (std::ranges::count(kCalendarTitles, title) > 0) {
      if (!columns.emplace(title, position).second)
        throw InputError{titles.where, title, "two columns have this title", "keep one"};
    } else if (const auto meant = nearest_word(title, kCalendarTitles)) {
      throw InputError{titles.where, "", written + " is no column of a calendar",
                       "did you mean " + quote(*meant) + "?"};
    } else if (!title.empty()) {
      warnings.push_back(fmt::format("{}: the column {} is not read. A calendar has {}.", titles.where, written,
                                     fmt::join(kCalendarTitles, ", ")));
    }
  }
  return columns;
}

}  // namespace

double next_time_of_day(double time_of_day, double from) {
  return time_of_day + (kSecondsPerDay * std::max(std::ceil((from - time_of_day) / kSecondsPerDay), 0.0));
}

void take_busiest_day(std::span<const results::PlannedJob> jobs, results::Capacity& result) {
  const auto day_of = [](double moment) { return std::floor(moment / kSecondsPerDay) * kSecondsPerDay; };
  std::map<double, double, std::greater<>> seconds_of_day;
  for (const results::PlannedJob& job : jobs) {
    for (const results::FleetRun& run : job.runs) {
      if (run.start) seconds_of_day[day_of(*run.start)] += run.seconds.value_or(1);
    }
  }
  const auto busiest = std::ranges::max_element(seconds_of_day, {}, [](const auto& day) { return day.second; });
  result.calendar = seconds_of_day.empty() ? "every job once, at midnight"
                                           : fmt::format("{:%F} (UTC), the busiest day of the inputs",
                                                         fmt::gmtime(static_cast<std::time_t>(busiest->first)));
  for (const results::PlannedJob& job : jobs) {
    if (!job.runs.empty() && !job.runs.back().start) result.jobs.push_back({job.name, 0});
    for (const results::FleetRun& run : job.runs) {
      if (run.start && day_of(*run.start) == busiest->first)
        result.jobs.push_back({job.name, std::floor(*run.start - busiest->first)});
    }
  }
  std::ranges::sort(result.jobs, {}, [](const ScheduledJob& job) { return std::tie(job.start, job.name); });
}

void schedule(std::vector<ScheduledJob>& jobs, std::span<const std::string_view> names) {
  for (ScheduledJob& job : jobs) {
    const auto name = matching_name(job.name, names);
    if (!name) {
      const char* fix = "add its log or scenario; --calendar-out without --calendar lists the names";
      throw InputError{job.where, "job", quote(job.name) + " is none of the jobs in the inputs",
                       scenario::suggestion(job.name, names, fix)};
    }
    job.name = *name;
  }
  link_parents(jobs);
  std::vector<std::vector<std::size_t>> parents(jobs.size());
  std::ranges::transform(jobs, parents.begin(), &ScheduledJob::parents);
  const auto order = parents_first(parents, [&](const std::vector<std::size_t>& cycle) {
    std::string path;
    for (const std::size_t row : cycle) path += (path.empty() ? "" : " -> ") + quote(jobs[row].name);
    return InputError{jobs[cycle.end()[-2]].where, "after", "a cycle, in which each job waits for the next: " + path,
                      "remove one of those names"};
  });
  const double night = start_of_night(jobs);
  for (const std::size_t index : order) {
    ScheduledJob& job = jobs[index];
    if (job.parents.empty()) {
      job.due = next_time_of_day(job.start.value_or(0), night);
      job.shift = job.due - job.start.value_or(0);
    } else {
      const double latest = jobs[std::ranges::max(job.parents, {}, [&](auto parent) { return jobs[parent].due; })].due;
      job.shift = jobs[std::ranges::min(job.parents, {}, [&](auto parent) { return jobs[parent].shift; })].shift;
      // Its own start is the one that lies nearest to theirs.
      job.due = job.start ? next_time_of_day(*job.start, std::max(latest - (kSecondsPerDay / 2), job.shift)) : latest;
    }
    if (job.deadline) job.deadline = next_time_of_day(*job.deadline, job.due);
  }
}

double parse_time_of_day(std::string_view text, const std::string& key) {
  const std::string lower = to_lower(trim(text));
  for (const char* format : {"%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"}) {
    std::tm time{};
    const char* rest = strptime(lower.c_str(), format, &time);
    if (rest != nullptr && *rest == '\0') return (time.tm_hour * 3600) + (time.tm_min * 60) + time.tm_sec;
  }
  if (lower == "24:00" || lower == "24:00:00") return results::kSecondsPerDay;
  throw InputError{"", key, quote(text) + " is no time of day", "write HH:MM or HH:MM:SS, such as 06:00"};
}

std::vector<results::ScheduledJob> read_calendar(const std::string& path, std::vector<std::string>& warnings) {
  const std::string text = scenario::read_text_file(path, kLargestCalendar);
  const auto table = scenario::read_csv_table(scenario::utf8_text(text, path), path, [](const auto& titles) {
    return std::ranges::any_of(titles, [](const std::string& title) { return to_lower(trim(title)) == "job"; });
  });
  if (table.empty())
    throw InputError{path, "", "no column has the title \"job\"", "start with the row job,start,deadline,after,queue"};
  const auto columns = calendar_columns(table.front(), warnings);
  if (table.size() == 1) throw InputError{path, "", "the calendar has no job", "add a row for each run"};
  if (table.size() - 1 > kMostCalendarRows)
    throw InputError{path, "", "has more than the limit of 10,000 rows", "keep one day's runs"};
  std::vector<results::ScheduledJob> jobs;
  for (const scenario::CsvRow& row : std::span{table}.subspan(1)) {
    const auto field = [&](const char* title) {
      return std::string{columns.contains(title) ? trim(row.fields[columns.at(title)]) : ""};
    };
    const auto time = [&](const char* title) -> std::optional<double> {
      if (field(title).empty()) return std::nullopt;
      return blaming(row.where, [&] { return parse_time_of_day(field(title), title); });
    };
    if (field("job").empty()) throw InputError{row.where, "job", "the row names no job", "name one, or remove the row"};
    // Where the names in `after` part depends on which jobs there are, so `schedule` splits them.
    jobs.push_back({field("job"), time("start"), time("deadline"), {field("after")}, field("queue"), row.where});
  }
  return jobs;
}

}  // namespace spillway::planning
