#include "tools/planning/fleet/history.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <tuple>

#include "model/config/spelling.h"
#include "model/workload/flow.h"
#include "tools/eventlog/totals.h"
#include "tools/inference/numbers.h"

namespace spillway::planning {
namespace {

using results::FleetRun;
using results::PlannedJob;

constexpr double kSecondsPerHour = 3600;
constexpr std::size_t kFewestRuns = 3;

double rows_of(const input::Input& run) {
  if (run.log) return eventlog::rows_read(run.log->run);
  double rows = 0;
  for (const auto& stage : nominal_flows(run.workload)) {
    if (!stage.empty()) rows += std::ranges::max(stage, {}, &Flow::rows).rows;
  }
  return rows;
}

/// Longer names are not searched: removing their ids one by one would take quadratic time.
constexpr std::size_t kLongestSearchedName = 2000;
constexpr const char* kSeparators = " -_:./=#@,";

/// Group 1 is the longest `body`, in any letter case, that does not touch a character of the class `word`.
RE2 name_pattern(std::string_view word, std::string_view body) {
  RE2::Options options{RE2::Latin1};
  options.set_longest_match(true);
  return {fmt::format("(?i)(?:^|[^{0}])({1})(?:$|[^{0}])", word, body), options};
}

/// Takes each match out, with the brackets around it and the separators before it.
void remove_all(std::string& name, const RE2& pattern) {
  for (re2::StringPiece match; RE2::PartialMatch(name, pattern, &match);) {
    std::string before = name.substr(0, static_cast<std::size_t>(match.data() - name.data()));
    std::string after = name.substr(before.size() + match.size());
    if ((before.ends_with('(') && after.starts_with(')')) || (before.ends_with('[') && after.starts_with(']'))) {
      before.pop_back();
      after.erase(0, 1);
    }
    before.erase(before.find_last_not_of(kSeparators) + 1);
    name = before.empty() ? after.erase(0, after.find_first_not_of(kSeparators)) : before + after;
  }
}

}  // namespace

PlannedJob survey_run(const input::Input& input, const std::string& source) {
  const RunName name = identify_run(input);
  FleetRun run{source, input.source, name.start, name.has_time_of_day, std::nullopt, rows_of(input)};
  if (input.log && input.log->run.start > 0) run.seconds = eventlog::totals_of(input.log->run).overall.seconds;
  if (results::is_part_of_a_run(input.workload.assumptions))
    run.left_out = "The log ends before the job does. Supply the log of a run that finished.";
  run.left_out = input.workload.evidence.inconclusive.value_or(run.left_out);
  return {.name = name.job, .input = input.source, .runs = {std::move(run)}};
}

void group_runs(std::vector<PlannedJob>& jobs) {
  const auto [first, last] = results::period_of(jobs).value_or(std::pair{0.0, 0.0});
  for (PlannedJob& job : std::exchange(jobs, {})) {
    if (jobs.empty() || job.runs.empty() || jobs.back().name != job.name) {
      jobs.push_back(std::move(job));
    } else {
      std::ranges::move(job.runs, std::back_inserter(jobs.back().runs));
    }
  }
  for (PlannedJob& job : jobs) {
    if (job.runs.empty()) continue;
    std::ranges::sort(job.runs, {}, [](const FleetRun& run) { return std::tie(run.start, run.input); });
    const auto size = [](const FleetRun& run) { return std::tuple{run.left_out.empty(), run.rows, run.start}; };
    job.input = std::ranges::max(job.runs, {}, size).input;
    job.runs_per_month = runs_per_month(job.runs, last - first);
    job.growth_per_month = growth_per_month(job.runs);
  }
}

const FleetRun& largest_run(const PlannedJob& job) {
  const auto found = std::ranges::find(job.runs, job.input, &FleetRun::input);
  return job.runs.at(static_cast<std::size_t>(found - job.runs.begin()));
}

std::optional<double> runs_per_month(std::span<const FleetRun> runs, double period) {
  constexpr double kMostOfADay = 20 * kSecondsPerHour;
  std::vector<double> starts;
  for (const auto& run : runs) {
    if (run.start && (starts.empty() || *run.start > starts.back())) starts.push_back(*run.start);
  }
  if (starts.size() < kFewestRuns || period < kMostOfADay) return std::nullopt;
  // The last run stands for one more interval, so that 30 daily runs take 30 days and not 29.
  const auto count = static_cast<double>(starts.size());
  return results::kSecondsPerMonth * count / std::max(period, (starts.back() - starts.front()) * count / (count - 1));
}

std::optional<double> growth_per_month(std::span<const FleetRun> runs) {
  constexpr double kAboutTwoDays = 44 * kSecondsPerHour;
  std::vector<std::pair<double, double>> sizes;
  for (const auto& run : runs) {
    if (!run.start || !run.left_out.empty() || run.rows <= 0) continue;
    if (sizes.empty() || *run.start > sizes.back().first) sizes.emplace_back(*run.start, std::log(run.rows));
  }
  if (sizes.size() < kFewestRuns || sizes.back().first - sizes.front().first < kAboutTwoDays) return std::nullopt;
  const std::size_t apart = sizes.size() / 2;
  std::vector<double> slopes;
  for (std::size_t at = apart; at < sizes.size(); ++at) {
    slopes.push_back((sizes[at].second - sizes[at - apart].second) / (sizes[at].first - sizes[at - apart].first));
  }
  return std::expm1(inference::median_of(slopes) * results::kSecondsPerMonth);
}

double spread_of(std::vector<double> misses) {
  constexpr double kSigmaOverMedianDeviation = 1.4826;
  std::ranges::sort(misses);
  return misses.size() < 2 ? 0 : kSigmaOverMedianDeviation * misses[(misses.size() - 1) / 2];
}

double run_to_run_spread(std::span<const FleetRun> runs) {
  std::vector<double> misses;
  const FleetRun* last = nullptr;
  for (const FleetRun& run : runs) {
    if (!(run.seconds > 0) || !run.left_out.empty()) continue;
    if (const FleetRun* before = std::exchange(last, &run)) {
      const double slower = std::log(run.seconds.value_or(1) / before->seconds.value_or(1));
      const double larger = std::log(std::max(run.rows, 1.0) / std::max(before->rows, 1.0));
      misses.push_back(std::abs(slower - std::clamp(slower, std::min(larger, 0.0), std::max(larger, 0.0))));
    }
  }
  return spread_of(std::move(misses));
}

void widen_by_spread(double median, double spread, double& low, double& high) {
  constexpr double kDeviationsTo95 = 1.645;
  low = std::min(low, median / std::exp(kDeviationsTo95 * spread));
  high = std::max(high, median * std::exp(kDeviationsTo95 * spread));
}

RunName parse_run_name(const std::string& name) {
  static const RE2 kUuid = name_pattern("0-9a-z", "[0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}");
  static const RE2 kDate = name_pattern(
      "0-9", R"((20\d\d)[-_/.]?(0[1-9]|1[0-2])[-_/.]?(0[1-9]|[12]\d|3[01]))"
             R"((?:[-T_ :]?([01]\d|2[0-3])(?:[-_:.]?([0-5]\d)([-_:.]?[0-5]\d(\.\d+)?)?)?(Z|\+\d\d:?\d\d)?)?)");
  static const RE2 kOtherDate = name_pattern(
      "0-9", R"([0-3]?\d[-_/.][0-3]?\d[-_/.]20\d\d|20\d\d[-_/.](0[1-9]|1[0-2])|[0-2]\d:[0-5]\d(:[0-5]\d)?)");
  // A short number is more often part of the job's name, as in q72, than the run's.
  static const RE2 kId =
      name_pattern("0-9a-z", R"((application|app|local)[-_]\d{10,}([-_]\d+)*|)"
                             R"((run|attempt|try|build|session)([-_ ]?id)?[-_ =#:]*\d+|#\d+|\d{5,}|)"
                             R"([0-9a-f]{7,}\d[0-9a-f]*|[0-9a-f]{0,6}\d[0-9a-f]{7,}|[0-9a-f]{3,}\d[0-9a-f]{4,})");
  RunName parsed{name};
  // Databricks' number is that of the job.
  if (name.size() > kLongestSearchedName || name.starts_with("Databricks job-")) return parsed;
  remove_all(parsed.job, kUuid);
  std::string hour;
  std::string minute;
  if (int year = 0, month = 0, day = 0;
      RE2::PartialMatch(parsed.job, kDate, nullptr, &year, &month, &day, &hour, &minute)) {
    const std::chrono::sys_seconds date{std::chrono::sys_days{std::chrono::year{year} / month / day}};
    parsed.start = static_cast<double>(date.time_since_epoch().count()) + (3600 * std::stod("0" + hour)) +
                   (60 * std::stod("0" + minute));
    parsed.has_time_of_day = !hour.empty();
  }
  for (const RE2* pattern : {&kDate, &kOtherDate, &kId}) remove_all(parsed.job, *pattern);
  parsed.job = trim(parsed.job).empty() ? name : trim(parsed.job);
  return parsed;
}

RunName identify_run(const input::Input& run) {
  static const RE2 kShell{
      "(Spark shell|PySparkShell|pyspark-shell|SparkR|Databricks Shell|Zeppelin|livy|SparkSQL)(::|$)"};
  RunName name = parse_run_name(run.name);
  if (!run.log) return name;
  if (re2::StringPiece job{name.job}; RE2::Consume(&job, kShell))
    name.job = fmt::format("{} ({})", run.log->run.app_id, run.name);
  if (run.log->run.start > 0) return {name.job, eventlog::seconds_between(0, *run.log->run.start), true};
  return name;
}

}  // namespace spillway::planning
