#include "tools/cli/output.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <iostream>
#include <mutex>
#include <random>
#include <set>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/report/document/text.h"

namespace spillway::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::atomic<bool> status_shown = false;
std::atomic<const char*> unfinished_file = nullptr;

std::string_view environment(const char* name) { return std::getenv(name) == nullptr ? "" : std::getenv(name); }

bool obeys_escapes(int descriptor) { return isatty(descriptor) == 1 && environment("TERM") != "dumb"; }

report::TerminalStyle style_of(int descriptor) {
  report::TerminalStyle style{.colour = obeys_escapes(descriptor) && environment("NO_COLOR").empty()};
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    style.columns = std::min<int>(style.columns, size.ws_col);
  return style;
}

void erase_status() {
  if (status_shown.exchange(false)) std::cerr << "\r\x1b[K";
}

void labelled_line(std::string_view label, report::Tone tone, std::string_view message) {
  erase_status();
  std::cerr << fmt::format("{} {}\n", paint(label, tone, style_of(STDERR_FILENO)), report::displayable(message));
}

extern "C" void remove_unfinished_file(int signal_number) {
  if (const char* path = unfinished_file.load()) unlink(path);
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

/// Writes `content` to a file that was just opened, and closes it. Returns 0, or the number of the error.
int fill(std::FILE* file, std::string_view content, bool sync) {
  if (file == nullptr) return errno;
  const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
                       std::fflush(file) == 0 && (!sync || fsync(fileno(file)) == 0);
  const int error = written ? 0 : errno;
  std::fclose(file);
  return error;
}

}  // namespace

report::TerminalStyle output_style() { return style_of(STDOUT_FILENO); }

void print(std::string_view text) {
  erase_status();
  if (std::cout << text << std::flush) return;
  throw InputError{"standard output", "", fmt::format("cannot be written: {}", std::strerror(errno)),
                   "check where the output goes, and that there is room for it"};
}

void warn(const std::string& message) {
  static std::set<std::string> said;
  if (said.insert(message).second) labelled_line("warning:", report::Tone::notice, message);
}

void print_error(std::string_view message, std::string_view fix) {
  labelled_line("error:", report::Tone::bad, message);
  if (!fix.empty()) labelled_line("  fix:", report::Tone::strong, fix);
}

void show_progress(std::string_view status) {
  static const bool kOnTerminal = obeys_escapes(STDERR_FILENO);
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  const auto now = std::chrono::steady_clock::now();
  static auto next_draw = now + (kOnTerminal ? 400ms : 30s);
  if (now < next_draw) return;
  next_draw = now + (kOnTerminal ? 100ms : 30s);
  if (!kOnTerminal) return labelled_line("progress:", report::Tone::muted, status);
  erase_status();
  status_shown = true;
  std::cerr << report::shorten(status, style_of(STDERR_FILENO).columns - 1);
}

OutputFile::OutputFile(std::string flag, std::string path) : flag_{std::move(flag)}, path_{std::move(path)} {
  if (path_ == "-") throw InputError{"", flag_, "\"-\" is not a file", "name a file, or /dev/stdout"};
  std::error_code error;
  const auto status = fs::status(path_, error);
  if (fs::is_directory(status) || path_.ends_with('/')) check(EISDIR);
  if (fs::exists(status) && access(path_.c_str(), W_OK) != 0) check(errno);
  is_stream_ = fs::is_other(status) || path_ == "/dev/stdout";
  target_ = is_stream_ ? fs::path{path_} : fs::weakly_canonical(fs::absolute(path_), error);
  if (is_stream_) return;
  check(error.value());
  if (access((target_.parent_path() / ".").c_str(), W_OK) != 0) check(errno);
}

void OutputFile::refuse_to_replace(const fs::path& input) const {
  std::error_code error;
  if (is_stream_ || !fs::exists(target_, error)) return;
  for (fs::path place = target_; place.has_relative_path(); place = place.parent_path()) {
    if (fs::equivalent(place, input, error))
      throw InputError{"", flag_, '"' + path_ + "\" is an input, and would be lost",
                       "write the output to another file"};
  }
}

void OutputFile::write(std::string_view content) const {
  if (is_stream_) {
    std::FILE* stream = path_ == "/dev/stdout" ? fdopen(dup(STDOUT_FILENO), "w") : std::fopen(path_.c_str(), "w");
    return check(fill(stream, content, /*sync=*/false));
  }
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal_number, remove_unfinished_file) == SIG_IGN) std::signal(signal_number, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then an error like a full disk
  const fs::path draft = target_.parent_path() / fmt::format(".spillway-{:08x}.tmp", std::random_device{}());
  unfinished_file = draft.c_str();
  int error = fill(std::fopen(draft.c_str(), "wx"), content, /*sync=*/true);
  std::error_code ignored;
  if (fs::exists(target_, ignored)) fs::permissions(draft, fs::status(target_, ignored).permissions(), ignored);
  if (error == 0 && std::rename(draft.c_str(), target_.c_str()) != 0) error = errno;
  fs::remove(draft, ignored);
  unfinished_file = nullptr;
  check(error);
}

void OutputFile::check(int error) const {
  if (error == 0) return;
  throw InputError{"", flag_, fmt::format("\"{}\" cannot be written: {}", printable(path_), std::strerror(error)),
                   "name a file in a folder that exists, has room and may be written to"};
}

}  // namespace spillway::cli
