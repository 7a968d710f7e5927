#include "tools/eventlog/find_logs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "model/config/input_error.h"
#include "tools/eventlog/text.h"
#include "tools/eventlog/unpack/stream.h"

namespace spillway::eventlog {
namespace {

constexpr std::size_t kHeadBytes = std::size_t{256} * 1024;
/// A look at a file's head unpacks one block of each layer, and no block is larger than 32 MiB.
constexpr Bytes kHeadLimit = 64_MiB;
constexpr std::string_view kDigits = "0123456789";

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }
std::string_view folder_name(std::string_view path) { return path.substr(0, path.size() - file_name(path).size()); }
/// Spark turns the dots of an application id into underscores, so the first dot starts the extensions.
std::string_view stem(std::string_view path) { return file_name(path).substr(0, file_name(path).find('.')); }

bool is_stray(std::string_view path) {
  return file_name(path).starts_with('.') || file_name(path).starts_with("appstatus_") || contains(path, "__MACOSX/");
}

struct RollingName {
  std::int64_t index = 0;
  std::string_view application;
};

/// Reads events_<index>_<application>.
std::optional<RollingName> rolling_name(std::string_view path) {
  constexpr std::string_view kPrefix = "events_";
  std::string_view name = stem(path);
  if (!name.starts_with(kPrefix)) return std::nullopt;
  name.remove_prefix(kPrefix.size());
  const std::size_t end = name.find('_');
  const auto index = whole_number(name.substr(0, end));
  if (!index || end == std::string_view::npos) return std::nullopt;
  return RollingName{*index, name.substr(end + 1)};
}

/// Parts by index. A part that was unpacked beside its original counts once.
using RollingParts = std::map<std::int64_t, std::size_t>;

LogFiles rolling_log(const std::string& name, const RollingParts& parts, const std::vector<Entry>& entries) {
  LogFiles log{.name = name, .rolled = true};
  std::int64_t previous = 0;
  for (const auto& [index, entry] : parts) {
    if (entries[entry].path.ends_with(".compact")) {
      log = {.name = name, .rolled = true, .compacted = true};
    } else if (index > previous && index - 1 != previous) {
      log.missing_parts = true;
    }
    log.parts.push_back(entry);
    previous = index;
  }
  return log;
}

/// What a file's first bytes say.
struct FileHead {
  bool log = false;
  bool archive = false;
  std::optional<std::int64_t> rollover;  ///< the number with which Databricks opens each part
};

FileHead read_head(std::unique_ptr<Stream> stream) {
  Packing packing = packing_of(*stream);
  for (int level = 0; packing != Packing::none && !is_archive(packing); ++level) {
    if (packing == Packing::foreign) return {};
    if (level == 2) return {.archive = true};  // reading it names the limit
    stream = decode(packing, std::move(stream), kHeadLimit);
    packing = packing_of(*stream);
  }
  if (is_archive(packing)) return {.archive = true};

  FileHead head{.log = starts_like_log(*stream)};
  constexpr std::string_view kKey = "\"Rollover Number\":";
  std::string_view text = stream->peek(kHeadBytes);
  if (const std::size_t at = text.find(kKey); at != std::string_view::npos) {
    text.remove_prefix(at + kKey.size());
    head.rollover = whole_number(text.substr(0, text.find_first_not_of(kDigits)));
  }
  return head;
}

struct DatabricksPart {
  std::size_t entry = 0;
  std::string_view name;
  std::optional<std::int64_t> rollover;
};

/// Older parts are eventlog-YYYY-MM-DD--HH-MM, and the newest is plain eventlog.
bool has_databricks_name(std::string_view path) {
  return stem(path) == "eventlog" || (stem(path).starts_with("eventlog-2") && contains(stem(path), "--"));
}

LogFiles databricks_log(std::string_view folder, const std::vector<DatabricksPart>& parts) {
  const bool numbered = std::ranges::all_of(parts, [](const auto& part) { return part.rollover.has_value(); });
  std::map<std::pair<std::int64_t, std::string_view>, std::size_t> ordered;
  for (const DatabricksPart& part : parts) {
    if (numbered) {
      ordered.try_emplace({*part.rollover, ""}, part.entry);
    } else {
      ordered.try_emplace({part.name == "eventlog" ? 1 : 0, part.name}, part.entry);
    }
  }
  LogFiles log{.name = fmt::format("{}eventlog", folder), .rolled = true};
  for (const auto& [key, entry] : ordered) log.parts.push_back(entry);
  const bool lacks_newest =
      std::ranges::all_of(parts, [](const auto& part) { return part.name.starts_with("eventlog-2"); });
  log.missing_parts = lacks_newest || (numbered && ordered.rbegin()->first.first >= std::ssize(ordered));
  return log;
}

struct AttemptName {
  std::string_view application;
  std::int64_t attempt = 0;  ///< 0 where the name has none
};

/// Reads <application>_<attempt>. A YARN id holds two underscores of its own, and a name that Spark did not give has
/// no attempt: job_1 and job_2 are two jobs.
AttemptName attempt_name(std::string_view path) {
  const std::string_view name = stem(path);
  const auto fields = split(name, '_');
  const bool yarn = name.starts_with("application_");
  const bool other = name.starts_with("local-") || name.starts_with("app-") || name.starts_with("spark-");
  if ((yarn && fields.size() == 4) || (other && fields.size() == 2)) {
    if (const auto attempt = whole_number(fields.back())) return {name.substr(0, name.rfind('_')), *attempt};
  }
  return {yarn || other ? name : path};
}

std::string some_names(const std::vector<LogFiles>& logs) {
  constexpr std::size_t kShown = 3;
  std::string names = logs.front().name;
  for (std::size_t i = 1; i < std::min(logs.size(), kShown); ++i) names += ", " + logs[i].name;
  return logs.size() > kShown ? names + ", ..." : names;
}

}  // namespace

bool starts_like_log(Stream& stream) {
  const auto opens_event = [](std::string_view line) {
    const std::size_t start = line.find_first_not_of(" \t\xef\xbb\xbf");
    return start != std::string_view::npos && line[start] == '{' &&
           (contains(line, R"("Event":")") || contains(line, R"("Event": ")"));
  };
  const std::string_view head = stream.peek(kHeadBytes).substr(0, kHeadBytes);
  constexpr std::string_view kEventInUtf16{"\"\0E\0v\0e\0n\0t\0\"", 13};
  if (looks_like_utf16(head)) return contains(head, kEventInUtf16);  // reading it names the cause
  const auto lines = split(head, '\n');
  if (lines.empty()) return false;
  if (opens_event(lines.front())) return true;
  // The first line may be cut, and a download may add warnings. Source code and documents only quote events.
  std::size_t in_events = 0;
  std::size_t in_others = 0;
  for (const std::string_view line : lines | std::views::drop(1))
    (opens_event(line) ? in_events : in_others) += line.size();
  return in_events > in_others;
}

std::vector<LogFiles> find_logs(Container& container) {
  const std::vector<Entry>& entries = container.entries();
  std::map<std::string, RollingParts> rolling;
  std::map<std::string_view, std::vector<DatabricksPart>> databricks;
  std::vector<LogFiles> logs;
  std::vector<LogFiles> archives;
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    const std::string& path = entries[entry].path;
    if (is_stray(path) || path.ends_with(".compact.inprogress")) continue;
    if (const auto part = rolling_name(path)) {
      RollingParts& parts = rolling[fmt::format("{}{}", folder_name(path), part->application)];
      if (!parts.contains(part->index) || path.ends_with(".compact")) parts[part->index] = entry;
      continue;
    }
    const FileHead head = read_head(container.open(entry));
    if (head.log && (head.rollover || has_databricks_name(path))) {
      databricks[folder_name(path)].push_back({entry, stem(path), head.rollover});
    } else if (head.log || head.archive) {
      (head.log ? logs : archives).push_back({.name = path, .parts = {entry}});
    }
  }
  for (const auto& [name, parts] : rolling) logs.push_back(rolling_log(name, parts, entries));
  for (const auto& [folder, parts] : databricks) logs.push_back(databricks_log(folder, parts));
  return logs.empty() ? archives : logs;
}

LogFiles choose_log(const std::vector<LogFiles>& logs, const std::optional<std::string>& attempt) {
  if (logs.empty()) {
    throw InputError{"", "", "it holds no Spark event log",
                     "supply what Spark wrote under spark.eventLog.dir, with spark.eventLog.enabled=true"};
  }
  if (logs.size() == 1) return logs.front();

  const std::string_view application = attempt_name(logs.front().name).application;
  std::map<std::int64_t, const LogFiles*> attempts;
  for (const LogFiles& log : logs) {
    const AttemptName name = attempt_name(log.name);
    if (name.application != application) {
      throw InputError{
          "", "", fmt::format("it holds {} event logs: {}", logs.size(), some_names(logs)),
          "name one of them, after unpacking if this is an archive; `spillway check` takes a whole folder"};
    }
    attempts.try_emplace(name.attempt, &log);
  }
  if (!attempt) return *attempts.rbegin()->second;
  const auto chosen = attempts.find(whole_number(*attempt).value_or(-1));
  if (chosen == attempts.end()) {
    throw InputError{"", "", fmt::format("it has no attempt {}, only {}", *attempt, some_names(logs)),
                     "ask for the number that ends one of these names"};
  }
  return *chosen->second;
}

}  // namespace spillway::eventlog
