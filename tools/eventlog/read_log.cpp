#include "tools/eventlog/read_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/eventlog/events.h"
#include "tools/eventlog/find_logs.h"
#include "tools/eventlog/server/server.h"
#include "tools/eventlog/text.h"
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

  void enter(Packing kind) {
    if (kind != Packing::tar) ++packing;
    if (packing > kMaxPacking || ++layers > kMaxLayers) {
      throw InputError{"", name, "its packing is nested deeper than the limit of two levels", "unpack it first"};
    }
  }
};

/// Splits a stream at line feeds. A line is followed by JsonParser::kPadding readable bytes, and most are not copied.
class LineReader {
 public:
  LineReader(Stream& stream, Bytes max_line) : stream_{stream}, max_line_{static_cast<std::size_t>(max_line.count())} {}

  std::optional<std::string_view> next() {
    gathered_.clear();
    for (std::string_view piece; !(piece = stream_.peek(1)).empty();) {
      const std::size_t end = std::min(piece.find('\n'), piece.size());
      if (gathered_.size() + end > max_line_) {
        throw InputError{"", "",
                         fmt::format("the line is longer than the limit of {}",
                                     to_string(Bytes{static_cast<std::int64_t>(max_line_)})),
                         "remove that line, or shorten the plans in the log with spark.sql.maxPlanStringLength"};
      }
      unterminated_ = end == piece.size();
      stream_.skip(unterminated_ ? end : end + 1);
      if (gathered_.empty() && piece.size() - end >= JsonParser::kPadding) return piece.substr(0, end);
      gather(piece.substr(0, end));
      if (!unterminated_) return padded();
    }
    return gathered_.empty() ? std::nullopt : std::optional{padded()};
  }

  /// Whether the last line ran into the end of the stream.
  [[nodiscard]] bool unterminated() const { return unterminated_; }

 private:
  void gather(std::string_view piece) {
    const std::size_t length = gathered_.size() + piece.size();
    // Left to itself, the vector could grow to twice the limit.
    if (gathered_.capacity() < length + JsonParser::kPadding)
      gathered_.reserve(std::min(2 * length, max_line_) + JsonParser::kPadding);
    gathered_.insert(gathered_.end(), piece.begin(), piece.end());
  }

  std::string_view padded() {
    gathered_.resize(gathered_.size() + JsonParser::kPadding);
    return {gathered_.data(), gathered_.size() - JsonParser::kPadding};
  }

  Stream& stream_;
  std::size_t max_line_;
  std::vector<char> gathered_;
  bool unterminated_ = false;
};

class LogReader {
 public:
  explicit LogReader(const ReadOptions& options) : options_{options}, builder_{options.limits} {}

  void read_stream(std::unique_ptr<Stream> stream, Place place) {
    const Stream& stored = *stream;
    for (Packing packing = packing_of(*stream); packing != Packing::none; packing = packing_of(*stream)) {
      place.enter(packing);
      if (is_archive(packing)) {
        read_container(*open_archive(std::move(stream), options_.limits.unpacked), place);
        return;
      }
      stream = decode(packing, std::move(stream), options_.limits.unpacked);
    }
    if (const auto size = stored.expected_size(); size && place.name.empty()) progress_.total = Bytes::checked(*size);
    read_lines(*stream, stored, place.name);
  }

  void read_container(Container& container, Place place) {
    const std::vector<LogFiles> logs = find_logs(container);
    const LogFiles log = choose_log(logs, options_.attempt);
    ObservedRun& run = builder_.run();
    if (logs.size() > 1) {
      run.gaps.push_back(fmt::format("Of {} attempts of the application, only {} is read.", logs.size(), log.name));
    }
    run.compacted = log.compacted;
    run.missing_parts = log.missing_parts;

    Bytes total;
    for (const std::size_t part : log.parts) {
      total += container.entries()[part].size;
      check_unpacked_size(total.real(), options_.limits.unpacked);
    }
    progress_ = {.total = total};
    for (const std::size_t part : log.parts) {
      place.name = container.entries()[part].path;
      read_stream(container.open(part), place);
    }
  }

  ObservedRun finish() {
    if (event_count_ == 0) refuse_without_events();
    if (options_.attempt && *options_.attempt != (events_.attempt().empty() ? "1" : events_.attempt())) {
      throw InputError{"", "", fmt::format("this is not the log of attempt {}", *options_.attempt),
                       "supply that attempt's log, or ask for no attempt"};
    }
    if (unreadable_ > 0) {
      builder_.run().gaps.push_back(
          fmt::format("{} of the lines could not be read as events; the first is {}.", unreadable_, first_unreadable_));
    }
    if (events_.repeats() > 0) {
      builder_.run().gaps.push_back(
          fmt::format("The log repeats {} of its events, which count once.", events_.repeats()));
    }
    return builder_.finish(broke_off_);
  }

 private:
  static std::string line_name(const std::string& file, std::int64_t number) {
    return file.empty() ? fmt::format("line {}", number) : fmt::format("line {} of {}", number, file);
  }

  void read_lines(Stream& text, const Stream& stored, const std::string& file) {
    if (&text == &stored) check_unpacked_size(text.expected_size().value_or(0), options_.limits.unpacked);
    if (text.peek(kByteOrderMark.size()).starts_with(kByteOrderMark)) text.skip(kByteOrderMark.size());
    if (looks_like_utf16(text.peek(4))) {
      throw InputError{"", file, "the log is in UTF-16, and Spark writes UTF-8",
                       "copy it again without PowerShell's > or an editor, or convert it: iconv -f UTF-16 -t UTF-8"};
    }
    const std::int64_t events_before = event_count_;
    LineReader lines{text, options_.limits.line};
    bool cut = false;
    std::int64_t number = 1;
    try {
      for (; const auto line = lines.next(); ++number) {
        if (events_.read(*line)) {
          ++event_count_;
        } else if (line->find_first_not_of(" \t\r") == std::string_view::npos) {
          ++blank_;
        } else if (lines.unterminated()) {
          cut = true;
        } else if (unreadable_++ == 0) {
          first_unreadable_ = line_name(file, number);
        }
        if (number % kLinesPerReport == 0) take_stock(text, stored);
      }
    } catch (const InputError& error) {
      throw InputError{"", line_name(file, number), error.problem(), error.fix()};
    }
    take_stock(text, stored);
    unpacked_ += text.position();
    progress_.read += stored.position();

    if (!text.damage().empty()) damage_ = text.damage();
    // The log goes on after a part that broke off, so its middle is lost.
    if (broke_off_ && event_count_ > events_before) builder_.run().missing_parts = true;
    if (cut || !text.damage().empty()) {
      broke_off_ = true;
      builder_.run().gaps.push_back(fmt::format("The log breaks off at {}: {}.",
                                                line_name(file, number - (cut ? 1 : 0)),
                                                text.damage().empty() ? "the line is cut short" : text.damage()));
    }
  }

  void take_stock(const Stream& text, const Stream& stored) const {
    check_unpacked_size((unpacked_ + text.position()).real(), options_.limits.unpacked);
    if (unreadable_ + blank_ > event_count_ + kMaxSurplusLines) {
      throw InputError{"", "",
                       fmt::format("this is not a Spark event log: its other lines outnumber its events by more than "
                                   "the limit of {}",
                                   kMaxSurplusLines),
                       kWhereLogsAre};
    }
    options_.checkpoint();
    if (options_.progress) options_.progress({progress_.read + stored.position(), progress_.total});
  }

  [[noreturn]] void refuse_without_events() const {
    if (!damage_.empty()) throw InputError{"", "", "no event can be read: " + damage_, "copy the log again"};
    if (unpacked_ == 0_B) throw InputError{"", "", "the log is empty", kWhereLogsAre};
    throw InputError{"", "", "this is not a Spark event log: no line is a UTF-8 JSON object with an \"Event\"",
                     kWhereLogsAre};
  }

  const ReadOptions& options_;
  RunBuilder builder_;
  EventReader events_{builder_};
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

template <typename Read>
auto blaming(const std::string& name, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw error.in(name);
  } catch (const std::bad_alloc&) {
    throw InputError{name, "", "the log needs more memory than this process may take",
                     "raise the memory limit, or supply the log of a shorter run of the job"};
  }
}

bool is_folder(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error);
}

bool holds_log(Stream& stream) { return packing_of(stream) != Packing::none || starts_like_log(stream); }

}  // namespace

ObservedRun read_packed_log(std::unique_ptr<Stream> stream, const ReadOptions& options) {
  LogReader reader{options};
  reader.read_stream(std::move(stream), {});
  return reader.finish();
}

ObservedRun read_log(const std::string& source, const ReadOptions& options) {
  return blaming(display_name(source), [&] {
    if (is_url(source)) return read_from_server(source, options);
    if (source == "-" || !is_folder(source)) return read_packed_log(open_file(source, options.checkpoint), options);
    LogReader reader{options};
    reader.read_container(*open_folder(source, is_one_log(source) ? 0 : kFolderDepth), {});
    return reader.finish();
  });
}

std::variant<ObservedRun, std::string> read_log_or_text(const std::string& source, Bytes max_text,
                                                        const ReadOptions& options) {
  if (is_url(source) || (source != "-" && is_folder(source))) return read_log(source, options);
  return blaming(display_name(source), [&]() -> std::variant<ObservedRun, std::string> {
    auto stream = open_file(source, options.checkpoint);
    if (holds_log(*stream)) return read_packed_log(std::move(stream), options);
    const auto most = static_cast<std::size_t>(max_text.count()) + 1;
    std::string text;
    while (text.size() < most && !stream->peek(1).empty()) text += stream->take().substr(0, most - text.size());
    if (!stream->damage().empty()) throw InputError{"", "", stream->damage(), "copy the file again"};
    return text;
  });
}

bool is_one_log(const std::filesystem::path& path) {
  try {
    std::error_code error;
    if (std::filesystem::is_regular_file(path, error)) return holds_log(*open_file(path));
    if (!is_folder(path)) return false;
    const std::vector<LogFiles> logs = find_logs(*open_folder(path, 0));
    return logs.size() == 1 && logs.front().rolled;
  } catch (const InputError&) {
    return false;  // whoever goes on to read it meets the error again, and reports it
  }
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
