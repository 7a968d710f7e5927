#include "tools/eventlog/unpack/stream.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "model/config/input_error.h"

namespace spillway::eventlog {
namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

[[noreturn]] void refuse_temporary_file() {
  throw InputError{"", "", "a temporary file cannot be written: " + last_system_error(),
                   "set TMPDIR to a folder with room for the log"};
}

/// Owns its descriptor.
class FileStream final : public Stream {
 public:
  FileStream(int descriptor, std::function<void()> checkpoint)
      : descriptor_{descriptor}, checkpoint_{std::move(checkpoint)} {
    struct stat status{};
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && lseek(descriptor, 0, SEEK_CUR) == 0) {
      size_ = static_cast<double>(status.st_size);
    }
  }
  ~FileStream() override { close(descriptor_); }

  [[nodiscard]] std::optional<double> expected_size() const override { return size_; }
  [[nodiscard]] std::optional<int> descriptor() const override {
    return size_ ? std::optional{descriptor_} : std::nullopt;
  }

 private:
  std::string_view produce() override {
    constexpr int kPatienceMillis = 100;
    for (pollfd readable{descriptor_, POLLIN, 0};;) {
      if (checkpoint_) checkpoint_();
      if (poll(&readable, 1, kPatienceMillis) <= 0) continue;
      const ssize_t count = read(descriptor_, buffer_.data(), buffer_.size());
      if (count >= 0) return {buffer_.data(), static_cast<std::size_t>(count)};
      if (errno == EINTR || errno == EAGAIN) continue;
      mark_damaged("reading it failed: " + last_system_error());
      return {};
    }
  }

  int descriptor_;
  std::function<void()> checkpoint_;
  std::vector<char> buffer_ = std::vector<char>(kChunkBytes);
  std::optional<double> size_;
};

}  // namespace

std::string_view Stream::next_piece() {
  if (ended_) return {};
  const std::string_view piece = produce();
  ended_ = piece.empty() || !damage_.empty();
  return piece;
}

std::string_view Stream::peek(std::size_t count) {
  if (window_.empty()) window_ = next_piece();
  if (window_.size() >= count || ended_) return window_;
  std::string joined{window_};
  while (joined.size() < count && !ended_) joined += next_piece();
  joined_ = std::move(joined);
  window_ = joined_;
  return window_;
}

void Stream::skip(std::size_t count) {
  window_.remove_prefix(count);
  position_ += Bytes{static_cast<std::int64_t>(count)};
}

std::string_view Stream::take() {
  const std::string_view piece = peek(1);
  skip(piece.size());
  return piece;
}

std::unique_ptr<Stream> open_file(const std::filesystem::path& path, std::function<void()> checkpoint) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor >= 0) return std::make_unique<FileStream>(descriptor, std::move(checkpoint));
  throw InputError{path.string(), "", "cannot be opened: " + last_system_error(),
                   "check the path, and that you may read it"};
}

TemporaryFile::TemporaryFile() {
  // std::tmpfile would ignore TMPDIR.
  std::error_code error;
  std::string name = (std::filesystem::temp_directory_path(error) / "spillway-XXXXXX").string();
  const int descriptor = error ? -1 : mkstemp(name.data());
  if (descriptor < 0) refuse_temporary_file();
  unlink(name.c_str());
  std::FILE* file = fdopen(descriptor, "w+b");
  if (file == nullptr) refuse_temporary_file();
  file_.reset(file, [](std::FILE* written) { std::fclose(written); });
}

void TemporaryFile::append(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) refuse_temporary_file();
  size_ += size_of(bytes);
}

std::unique_ptr<Stream> TemporaryFile::read() {
  const int descriptor = std::fflush(file_.get()) == 0 ? dup(fileno(file_.get())) : -1;
  if (descriptor < 0 || lseek(descriptor, 0, SEEK_SET) != 0) refuse_temporary_file();
  return std::make_unique<FileStream>(descriptor, nullptr);
}

void check_unpacked_size(double size, Bytes limit) {
  if (size <= limit.real()) return;
  throw InputError{"", "", fmt::format("the log unpacks to more than the limit of {}", to_string(limit)),
                   "supply the log of a shorter run of the job"};
}

}  // namespace spillway::eventlog
