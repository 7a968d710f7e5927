#include "tools/eventlog/unpack/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "model/config/input_error.h"

namespace spillway::eventlog {
namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

/// The stream owns the descriptor.
StreamPtr file_stream(int descriptor, const std::function<void()>& checkpoint) {
  auto source = [=, buffer = std::string(kChunkBytes, ' ')](Stream& /*stream*/) mutable -> std::string_view {
    constexpr int kPatienceMillis = 100;
    for (pollfd readable{descriptor, POLLIN, 0};;) {
      checkpoint();
      if (poll(&readable, 1, kPatienceMillis) <= 0) continue;
      const ssize_t count = read(descriptor, buffer.data(), buffer.size());
      if (count >= 0) return {buffer.data(), static_cast<std::size_t>(count)};
      if (errno != EINTR && errno != EAGAIN) throw Damaged{"reading it failed: " + last_system_error()};
    }
  };
  StreamPtr stream{new Stream{std::move(source)}, [=](Stream* ended) {
                     close(descriptor);
                     delete ended;
                   }};
  if (struct stat file{};
      fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) && lseek(descriptor, 0, SEEK_CUR) == 0) {
    stream->expected_size = static_cast<double>(file.st_size);
    stream->descriptor = descriptor;
  }
  return stream;
}

}  // namespace

std::string_view Stream::peek(std::size_t count) {
  std::string joined;
  while (window_.size() < count && !ended_) {
    if (joined.empty()) joined = window_;  // the next piece may overwrite it
    std::string_view piece;
    try {
      piece = source_(*this);
    } catch (const Damaged& why) {
      damage = why.what();
    }
    ended_ = piece.empty();
    window_ = joined.empty() ? piece : joined.append(piece);
  }
  if (!joined.empty()) window_ = joined_ = std::move(joined);
  return window_;
}

std::string_view Stream::skip(std::size_t count) {
  position += Bytes{static_cast<std::int64_t>(count)};
  return std::exchange(window_, window_.substr(count)).substr(0, count);
}

StreamPtr open_file(const std::filesystem::path& path, const std::function<void()>& checkpoint) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor >= 0) return file_stream(descriptor, checkpoint);
  throw InputError{path, "", "cannot be opened: " + last_system_error(), "check the path, and that you may read it"};
}

StreamPtr spool(const std::function<void(const Sink&)>& fill, Bytes limit) {
  const auto checked = [](auto result) {
    if (result >= 0) return result;
    throw InputError{"a temporary file cannot be written: " + last_system_error(),
                     "set TMPDIR to a folder with room for the log"};
  };
  // std::tmpfile would ignore TMPDIR.
  std::error_code error;
  std::string name = (std::filesystem::temp_directory_path(error) / "spillway-XXXXXX").string();
  const int descriptor = checked(error ? -1 : mkstemp(name.data()));
  unlink(name.c_str());
  StreamPtr stream = file_stream(descriptor, [] {});
  fill([&](std::string_view piece) {
    check_unpacked_size(stream->expected_size.value() += size_of(piece).real(), limit);
    while (!piece.empty())
      piece.remove_prefix(static_cast<std::size_t>(checked(write(descriptor, piece.data(), piece.size()))));
  });
  checked(lseek(descriptor, 0, SEEK_SET));
  return stream;
}

void check_unpacked_size(double size, Bytes limit) {
  if (size <= limit.real()) return;
  throw InputError{"the log unpacks to more than the limit of " + to_string(limit),
                   "supply the log of a shorter run of the job"};
}

}  // namespace spillway::eventlog
