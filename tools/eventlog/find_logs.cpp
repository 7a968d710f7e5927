#include "tools/eventlog/find_logs.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <span>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway::eventlog {
namespace {

constexpr std::size_t kHeadBytes = std::size_t{256} * 1024;
/// A look at a file's head unpacks one block of each layer, and no block is larger than 32 MiB.
constexpr Bytes kHeadLimit = 64_MiB;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }
std::string_view folder_name(std::string_view path) { return path.substr(0, path.size() - file_name(path).size()); }
/// Spark turns the dots of an application id into underscores, so the first dot starts the extensions.
std::string_view stem(std::string_view path) { return file_name(path).substr(0, file_name(path).find('.')); }

bool is_stray(std::string_view path) {
  return file_name(path).starts_with('.') || file_name(path).starts_with("appstatus_") || contains(path, "__MACOSX/");
}

/// What a file's first bytes say.
struct FileHead {
  bool log = false;
  bool archive = false;
  std::optional<std::int64_t> rollover;  ///< the number with which Databricks opens each part
};

FileHead read_head(StreamPtr stream) {
  for (int level = 0; packing_of(*stream) != Packing::none; ++level) {
    const Packing packing = packing_of(*stream);
    if (packing == Packing::foreign) return {};
    if (is_archive(packing) || level == 2) return {.archive = true};  // reading the latter names the limit
    stream = decode(packing, stream, kHeadLimit);
  }
  static const RE2 kRollover{R"("Rollover Number":(\d+))"};
  std::int64_t number = 0;
  const bool numbered = RE2::PartialMatch(stream->peek(kHeadBytes), kRollover, &number);
  return {.log = starts_like_log(*stream), .rollover = numbered ? std::optional{number} : std::nullopt};
}

/// A file of a rolling log or of Databricks.
struct Part {
  std::optional<std::int64_t> number;  ///< from 0
  Entry entry;
};

/// Parts go by their numbers, if all have one. Otherwise the names of Databricks tell: older parts are
/// eventlog-YYYY-MM-DD--HH-MM, and the newest is plain eventlog.
LogFiles rolled_log(const std::string& name, const std::vector<Part>& parts) {
  const bool numbered = std::ranges::all_of(parts, [](const Part& part) { return part.number.has_value(); });
  std::map<std::pair<std::int64_t, std::string_view>, Entry> ordered;
  for (const auto& [number, entry] : parts) {
    const std::pair key{numbered ? *number : std::int64_t{stem(entry.path) == "eventlog"},
                        numbered ? "" : stem(entry.path)};
    // A part that was unpacked beside its original counts once.
    if (!ordered.contains(key) || entry.path.ends_with(".compact")) ordered[key] = entry;
  }
  const auto is_older = [](const Part& part) { return stem(part.entry.path).starts_with("eventlog-2"); };
  LogFiles log{.name = name, .rolled = true, .missing_parts = std::ranges::all_of(parts, is_older)};
  std::int64_t next = 0;
  for (const auto& [key, entry] : ordered) {
    if (numbered && key.first > next) log.missing_parts = true;
    if (entry.path.ends_with(".compact")) log = {.name = name, .rolled = true, .compacted = true};
    log.parts.push_back(entry);
    next = std::min(key.first, INT64_MAX - 1) + 1;
  }
  return log;
}

/// The application and attempt of <application>_<attempt>, or else 0 for the attempt. A name that Spark did not give
/// has none: job_1 and job_2 are two jobs.
std::pair<std::string, std::int64_t> attempt_in_name(const std::string& path) {
  static const RE2 kName{R"((application_[^_]+_[^_]+|(?:local|app|spark)-[^_]+)(?:_(\d+))?)"};
  std::string application = path;
  std::string attempt;
  RE2::FullMatch(stem(path), kName, &application, &attempt);
  return {application, whole_number(attempt).value_or(0)};
}

}  // namespace

bool looks_like_utf16(std::string_view head) {
  static const RE2 kStart{R"(^(\xff\xfe|\xfe\xff|\{\x00|\x00\{))", RE2::Latin1};
  return RE2::PartialMatch(head, kStart);
}

bool starts_like_log(Stream& stream) {
  static const RE2 kOpensEvent{R"(^[ \t\xef\xbb\xbf]*\{.*"Event": ?")", RE2::Latin1};
  const std::string_view head = stream.peek(kHeadBytes).substr(0, kHeadBytes);
  constexpr std::string_view kEventInUtf16{"\"\0E\0v\0e\0n\0t\0\"", 13};
  if (looks_like_utf16(head)) return contains(head, kEventInUtf16);  // reading it names the cause
  const auto lines = split(head, '\n');
  if (lines.empty()) return false;
  if (RE2::PartialMatch(lines.front(), kOpensEvent)) return true;
  // The first line may be cut, and a download may add warnings. Source code and documents only quote events.
  std::size_t in_events = 0;
  std::size_t in_others = 0;
  for (const std::string_view line : std::span{lines}.subspan(1))
    (RE2::PartialMatch(line, kOpensEvent) ? in_events : in_others) += line.size();
  return in_events > in_others;
}

std::vector<LogFiles> find_logs(const std::vector<Entry>& entries) {
  static const RE2 kRolling{R"(events_(\d+)_(.*))"};
  static const RE2 kDatabricks{"eventlog(-2.*--.*)?"};
  std::map<std::string, std::vector<Part>> rolled;
  std::vector<LogFiles> logs;
  std::vector<LogFiles> archives;
  for (const Entry& entry : entries) {
    const std::string& path = entry.path;
    if (is_stray(path) || path.ends_with(".compact.inprogress")) continue;
    std::int64_t index = 0;
    if (std::string application; RE2::FullMatch(stem(path), kRolling, &index, &application)) {
      rolled[fmt::format("{}{}", folder_name(path), application)].push_back({index - 1, entry});
      continue;
    }
    const FileHead head = read_head(entry.open());
    if (head.log && (head.rollover || RE2::FullMatch(stem(path), kDatabricks))) {
      rolled[fmt::format("{}eventlog", folder_name(path))].push_back({head.rollover, entry});
    } else if (head.log || head.archive) {
      (head.log ? logs : archives).push_back({.name = path, .parts = {entry}});
    }
  }
  for (const auto& [name, parts] : rolled) logs.push_back(rolled_log(name, parts));
  return logs.empty() ? archives : logs;
}

LogFiles choose_log(const std::vector<LogFiles>& logs, const std::optional<std::string>& attempt) {
  if (logs.empty()) {
    throw InputError{"it holds no Spark event log",
                     "supply what Spark wrote under spark.eventLog.dir, with spark.eventLog.enabled=true"};
  }
  if (logs.size() == 1) return logs.front();

  const std::string names = logs[0].name + ", " + logs[1].name + (logs.size() > 2 ? ", ..." : "");
  std::map<std::int64_t, const LogFiles*> attempts;
  for (const LogFiles& log : logs) {
    const auto [application, number] = attempt_in_name(log.name);
    attempts.try_emplace(number, &log);
    if (application == attempt_in_name(logs.front().name).first) continue;
    throw InputError{fmt::format("it holds {} event logs: {}", logs.size(), names),
                     "name one of them, after unpacking if this is an archive; `spillway check` takes a whole folder"};
  }
  const std::int64_t wanted = attempt ? whole_number(*attempt).value_or(-1) : attempts.rbegin()->first;
  if (attempts.contains(wanted)) return *attempts.at(wanted);
  throw InputError{fmt::format("it has no attempt {}, only {}", *attempt, names),
                   "ask for the number that ends one of these names"};
}

}  // namespace spillway::eventlog
