#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tools/report/render/render.h"

// Results go to standard output and to files; progress, warnings and errors to standard error.
namespace spillway::cli {

report::TerminalStyle output_style();
/// Throws InputError when standard output does not take it all.
void print(std::string_view text);
/// Says each thing once.
void warn(const std::string& message);
void print_error(std::string_view message, std::string_view fix);
/// Replaces the status line, once the wait is noticeable. Off a terminal it prints a line now and then. Thread-safe.
void show_progress(std::string_view status);

/// A file that is replaced whole or not at all: it is written beside its target and renamed. A signal that ends the
/// program meanwhile removes the unfinished file. A device or pipe is written directly.
class OutputFile {
 public:
  /// Throws InputError, naming `flag`, if the path cannot be written. Leaves nothing behind.
  OutputFile(std::string flag, std::string path);

  /// Throws InputError if writing would replace `input`, or a file inside it.
  void refuse_to_replace(const std::filesystem::path& input) const;
  void write(std::string_view content) const;
  /// Absolute, with links followed.
  [[nodiscard]] const std::filesystem::path& target() const { return target_; }

 private:
  /// Throws InputError, unless the number of the error is 0.
  void check(int error) const;

  std::string flag_;
  std::string path_;
  std::filesystem::path target_;
  bool is_stream_ = false;
};

}  // namespace spillway::cli
