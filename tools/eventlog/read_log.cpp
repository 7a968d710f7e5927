#include "tools/eventlog/read_log.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <new>
#include <unordered_set>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/eventlog/find_logs.h"
#include "tools/eventlog/run_builder.h"
#include "tools/eventlog/server/server.h"
#include "tools/eventlog/unpack/stream.h"

namespace spillway::eventlog {
namespace {

constexpr int kMaxPacking = 2;
/// A tar does not compress, so a .tar.gz is one level of packing. Tars inside tars still come to an end.
constexpr int kMaxLayers = 3;
/// With this many more other lines than events, the input is not a log, and reading on could take hours.
constexpr std::int64_t kMaxSurplusLines = 100'000;
constexpr std::int64_t kLinesPerReport = 256;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr const char* kWhereLogsAre = "supply what Spark wrote under spark.eventLog.dir, as it is";

/// Where a stream lies within the input.
struct Place {
  std::string name;  ///< empty for the input itself
  int packing = 0;
  int layers = 0;
};

/// Appends the next line to `line`. False if it ran into the end of the stream.
bool take_line(Stream& stream, std::string& line, Bytes limit) {
  for (std::string_view piece; !(piece = stream.peek(1)).empty();) {
    const std::string_view part = piece.substr(0, piece.find('\n'));
    if (size_of(line) + size_of(part) > limit) {
      throw InputError{"the line is longer than the limit of " + to_string(limit),
                       "remove that line, or shorten the plans in the log with spark.sql.maxPlanStringLength"};
    }
    line += part;
    stream.skip(std::min(part.size() + 1, piece.size()));
    if (part.size() < piece.size()) return true;
  }
  return false;
}

class LogReader {
 public:
  explicit LogReader(const ReadOptions& options) : options_{options}, log_{options.limits} {}

  void read_stream(StreamPtr stream, Place place) {
    const Stream& stored = *stream;
    for (Packing packing = packing_of(*stream); packing != Packing::none; packing = packing_of(*stream)) {
      if (packing != Packing::tar) ++place.packing;
      if (place.packing > kMaxPacking || ++place.layers > kMaxLayers)
        throw InputError{"", place.name, "its packing is nested deeper than the limit of two levels",
                         "unpack it first"};
      if (is_archive(packing)) return read_entries(list_archive(stream, options_.limits.unpacked), place);
      stream = decode(packing, stream, options_.limits.unpacked);
    }
    if (const auto size = stored.expected_size; size && place.name.empty()) progress_.total = Bytes::checked(*size);
    read_lines(*stream, stored, place.name);
  }

  void read_entries(const std::vector<Entry>& entries, const Place& place) {
    const std::vector<LogFiles> logs = find_logs(entries);
    const LogFiles log = choose_log(logs, options_.attempt);
    if (logs.size() > 1) log_.note_gap("Of {} attempts of the application, only {} is read.", logs.size(), log.name);
    log_.run.compacted = log.compacted;
    log_.run.missing_parts = log.missing_parts;

    Bytes total;
    for (const Entry& part : log.parts) check_unpacked_size((total += part.size).real(), options_.limits.unpacked);
    progress_ = {.total = total};
    for (const Entry& part : log.parts) read_stream(part.open(), {part.path, place.packing, place.layers});
  }

  ObservedRun finish() {
    if (event_count_ == 0) {
      if (!damage_.empty()) throw InputError{"no event can be read: " + damage_, "copy the log again"};
      if (unpacked_ == 0_B) throw InputError{"the log is empty", kWhereLogsAre};
      throw InputError{R"(this is not a Spark event log: no line is a UTF-8 JSON object with an "Event")",
                       kWhereLogsAre};
    }
    if (options_.attempt && *options_.attempt != (log_.attempt.empty() ? "1" : log_.attempt)) {
      throw InputError{fmt::format("this is not the log of attempt {}", *options_.attempt),
                       "supply that attempt's log, or ask for no attempt"};
    }
    if (unreadable_ > 0)
      log_.note_gap("{} of the lines could not be read as events; the first is {}.", unreadable_, first_unreadable_);
    if (repeats_ > 0) log_.note_gap("The log repeats {} of its events, which count once.", repeats_);
    return conclude(std::move(log_), broke_off_);
  }

 private:
  /// False for a line that is not an event.
  bool read_line(std::string& line) {
    // A task's end repeats all that its start says.
    if (line.starts_with(R"({"Event":"SparkListenerTaskStart")") && line.ends_with("}}")) return true;
    const Json event = parse_json(parser_, line);
    const std::string_view type = event["Event"].text();
    if (!type.empty() && !is_repeat(trim(line), type)) read_event(log_, type, event);
    return !type.empty();
  }

  /// Finds the stretches that a log holds twice, as when it was appended to itself or its parts overlap. Spark may
  /// write some events twice alike, such as a block's update. So a stretch starts only at an event that happens once,
  /// and ends at the first line that is new.
  bool is_repeat(std::string_view line, std::string_view type) {
    const auto happen_once = {"ApplicationStart", "JobStart", "StageSubmitted",
                              "StageCompleted",   "TaskEnd",  "SQLExecutionStart"};
    const bool seen = !seen_.insert(XXH3_64bits(line.data(), line.size())).second;
    repeating_ =
        seen && (repeating_ || std::ranges::any_of(happen_once, [&](auto name) { return type.ends_with(name); }));
    if (repeating_) ++repeats_;
    return repeating_;
  }

  void read_lines(Stream& text, const Stream& stored, const std::string& file) {
    if (&text == &stored) check_unpacked_size(text.expected_size.value_or(0), options_.limits.unpacked);
    if (text.peek(kByteOrderMark.size()).starts_with(kByteOrderMark)) text.skip(kByteOrderMark.size());
    if (looks_like_utf16(text.peek(4))) {
      throw InputError{"", file, "the log is in UTF-16, and Spark writes UTF-8",
                       "copy it again without PowerShell's > or an editor, or convert it: iconv -f UTF-16 -t UTF-8"};
    }
    const std::int64_t events_before = event_count_;
    bool cut = false;
    std::int64_t number = 1;
    const auto where = [&] { return fmt::format("line {}{}{}", number, file.empty() ? "" : " of ", file); };
    try {
      for (std::string line; !text.peek(1).empty(); ++number, line.clear()) {
        const bool whole = take_line(text, line, options_.limits.line);
        if (read_line(line)) {
          ++event_count_;
        } else if (trim(line).empty()) {
          ++blank_;
        } else if (!whole) {
          cut = true;
        } else if (unreadable_++ == 0) {
          first_unreadable_ = where();
        }
        if (number % kLinesPerReport == 0) take_stock(text, stored);
      }
    } catch (const InputError& error) {
      throw InputError{"", where(), error.problem(), error.fix()};
    }
    take_stock(text, stored);
    unpacked_ += text.position;
    progress_.read += stored.position;

    if (!text.damage.empty()) damage_ = text.damage;
    // The log goes on after a part that broke off, so its middle is lost.
    if (broke_off_ && event_count_ > events_before) log_.run.missing_parts = true;
    if (cut || !text.damage.empty()) {
      broke_off_ = true;
      if (cut) --number;
      log_.note_gap("The log breaks off at {}: {}.", where(),
                    text.damage.empty() ? "the line is cut short" : text.damage);
    }
  }

  void take_stock(const Stream& text, const Stream& stored) const {
    check_unpacked_size((unpacked_ + text.position).real(), options_.limits.unpacked);
    if (unreadable_ + blank_ > event_count_ + kMaxSurplusLines) {
      throw InputError{
          "this is not a Spark event log: its other lines outnumber its events by more than the limit of 100,000",
          kWhereLogsAre};
    }
    options_.checkpoint();
    if (options_.progress) options_.progress({progress_.read + stored.position, progress_.total});
  }

  const ReadOptions& options_;
  RunBuilder log_;
  simdjson::dom::parser parser_;
  std::unordered_set<std::uint64_t> seen_;  ///< a hash of each line
  bool repeating_ = false;
  std::int64_t repeats_ = 0;
  ReadProgress progress_;
  Bytes unpacked_;
  std::int64_t event_count_ = 0;
  std::int64_t blank_ = 0;
  std::int64_t unreadable_ = 0;
  std::string first_unreadable_;
  std::string damage_;
  bool broke_off_ = false;
};

/// Databricks delivers its parts in <cluster>/eventlog/<cluster and address>/<context>/.
constexpr int kFolderDepth = 4;

bool holds_log(Stream& stream) { return packing_of(stream) != Packing::none || starts_like_log(stream); }

}  // namespace

ObservedRun read_packed_log(const StreamPtr& stream, const ReadOptions& options) {
  LogReader reader{options};
  reader.read_stream(stream, {});
  return reader.finish();
}

std::variant<ObservedRun, std::string> read_log_or_text(const std::string& source, std::optional<Bytes> max_text,
                                                        const ReadOptions& options) try {
  if (is_url(source)) return read_from_server(source, options);
  if (std::error_code error; source != "-" && std::filesystem::is_directory(source, error)) {
    LogReader reader{options};
    reader.read_entries(list_folder(source, is_one_log(source) ? 0 : kFolderDepth), {});
    return reader.finish();
  }
  auto stream = open_file(source, options.checkpoint);
  if (!max_text || holds_log(*stream)) return read_packed_log(stream, options);
  const auto most = static_cast<std::size_t>(max_text->count()) + 1;
  std::string text;
  while (text.size() < most && !stream->peek(1).empty()) text += stream->take().substr(0, most - text.size());
  if (!stream->damage.empty()) throw InputError{stream->damage, "copy the file again"};
  return text;
} catch (const InputError& refusal) {
  throw refusal.in(display_name(source));
} catch (const std::bad_alloc&) {
  throw InputError{display_name(source), "", "the log needs more memory than this process may take",
                   "raise the memory limit, or supply the log of a shorter run of the job"};
}

ObservedRun read_log(const std::string& source, const ReadOptions& options) {
  return std::get<ObservedRun>(read_log_or_text(source, std::nullopt, options));
}

bool is_one_log(const std::filesystem::path& path) try {
  if (std::error_code error; std::filesystem::is_regular_file(path, error)) return holds_log(*open_file(path));
  const std::vector<LogFiles> logs = find_logs(list_folder(path, 0));
  return logs.size() == 1 && logs.front().rolled;
} catch (const InputError&) {
  return false;  // whoever goes on to read it meets the error again, and reports it
}

bool is_url(std::string_view source) {
  const std::size_t scheme = source.find("://");
  return scheme != std::string_view::npos && scheme > 0 && source.find('/') > scheme;
}

std::string display_name(const std::string& source) {
  if (source == "-") return "standard input";
  return is_url(source) ? without_credentials(source) : source;
}

}  // namespace spillway::eventlog
