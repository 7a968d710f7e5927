#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>

#include "model/config/spelling.h"
#include "tools/eventlog/totals.h"
#include "tools/planning/fleet/history.h"

namespace spillway::planning {
namespace {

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
