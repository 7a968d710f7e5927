#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "model/config/bytes.h"
#include "tools/eventlog/observed_run.h"

namespace spillway::eventlog {

/// The environment variable that holds a History Server's bearer token.
inline constexpr const char* kTokenVariable = "SPILLWAY_TOKEN";

struct ReadProgress {
  Bytes read;                  ///< as stored or sent, before unpacking
  std::optional<Bytes> total;  ///< absent for a pipe or a download
};

struct ReadLimits {
  Bytes unpacked = 256_GiB;
  Bytes line = 256_MiB;
  std::size_t stages = 1'000'000;
  std::size_t executors = 100'000;
};

struct ReadOptions {
  std::function<void(const ReadProgress&)> progress;  ///< called often, so it decides itself when to draw
  std::optional<std::string> attempt;                 ///< the application attempt; absent: the last
  std::chrono::seconds timeout{30};                   ///< how long a server may take for the next 64 KiB
  ReadLimits limits;
  std::function<void()> checkpoint = [] {};  ///< called often, also while waiting; cancels by throwing
};

/// Reads one application. `source` is a file, a folder that holds one log, "-" for standard input, or the URL of an
/// application on a History Server or live UI. Damage goes into `gaps`; throws InputError when nothing can be used or a
/// limit is passed.
ObservedRun read_log(const std::string& source, const ReadOptions& options = {});

/// The same, but with a `max_text`, what does not start like a log is handed back as text, cut to one byte more than
/// that. The source is opened once, so this works on pipes.
std::variant<ObservedRun, std::string> read_log_or_text(const std::string& source, std::optional<Bytes> max_text,
                                                        const ReadOptions& options = {});

class Stream;

/// Unpacks a stream and reads its events. The errors name no source.
ObservedRun read_packed_log(const std::shared_ptr<Stream>& stream, const ReadOptions& options);

/// Whether `path` is one log: a regular file that starts like one, a rolling directory, or a folder of Databricks
/// parts. False for a scenario file and for a folder of many logs.
bool is_one_log(const std::filesystem::path& path);

bool is_url(std::string_view source);

/// `source` as it may be shown: a URL loses its credentials and query, and "-" becomes "standard input".
std::string display_name(const std::string& source);

}  // namespace spillway::eventlog
