#include "tools/cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "model/config/input_error.h"
#include "tools/report/document/text.h"
#include "tools/report/render/render.h"

namespace spillway::cli {
namespace {

constexpr std::chrono::milliseconds kNoticeableWait{400};
constexpr std::chrono::milliseconds kRedrawInterval{100};
constexpr std::chrono::milliseconds kIntervalOffTerminal{30'000};
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool obeys_escapes(int descriptor) { return isatty(descriptor) == 1 && environment("TERM") != "dumb"; }

report::TerminalStyle style_of(int descriptor) {
  report::TerminalStyle style;
  style.colour = obeys_escapes(descriptor) && environment("NO_COLOR").empty();
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    style.columns = std::min<int>(style.columns, size.ws_col);
  }
  return style;
}

/// There is nowhere left to report a failure of this.
void to_standard_error(std::string_view text) { std::ignore = std::fwrite(text.data(), 1, text.size(), stderr); }

void labelled_line(std::string_view label, report::Tone tone, std::string_view message) {
  to_standard_error(
      fmt::format("{} {}\n", report::paint(label, tone, style_of(STDERR_FILENO)), report::displayable(message)));
}

}  // namespace

Console::Console()
    : on_terminal_{obeys_escapes(STDERR_FILENO)},
      next_draw_{std::chrono::steady_clock::now() + (on_terminal_ ? kNoticeableWait : kIntervalOffTerminal)} {}

void Console::print(std::string_view text) {
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  throw InputError{"standard output", "", fmt::format("cannot be written: {}", std::strerror(errno)),
                   "check where the output goes, and that there is room for it"};
}

void Console::print(const report::Document& document) { print(report::to_text(document, style_of(STDOUT_FILENO))); }

void Console::print(const Report& report) {
  const report::TerminalStyle style = style_of(STDOUT_FILENO);
  print(report.text(style.columns, style.colour));
}

void Console::warn(std::string_view message) {
  clear_progress();
  labelled_line("warning:", report::Tone::notice, message);
}

void Console::fail(std::string_view message, std::string_view fix) {
  clear_progress();
  labelled_line("error:", report::Tone::bad, message);
  if (!fix.empty()) labelled_line("  fix:", report::Tone::strong, fix);
}

void Console::progress(std::string_view status) {
  const std::lock_guard lock{mutex_};
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + (on_terminal_ ? kRedrawInterval : kIntervalOffTerminal);
  if (!on_terminal_) {
    labelled_line("progress:", report::Tone::muted, status);
    return;
  }
  drawn_ = true;
  to_standard_error(fmt::format("{}{}", kEraseLine, report::shorten(status, style_of(STDERR_FILENO).columns - 1)));
}

void Console::clear_progress() {
  const std::lock_guard lock{mutex_};
  if (std::exchange(drawn_, false)) to_standard_error(kEraseLine);
}

}  // namespace spillway::cli
