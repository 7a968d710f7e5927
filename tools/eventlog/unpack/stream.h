#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/bytes.h"

// Bytes from files, pipes, codecs and archives.
namespace spillway::eventlog {

/// The size of the pieces in which files are read and unpacked: small enough to stay in the processor's cache.
inline constexpr std::size_t kChunkBytes = std::size_t{128} * 1024;

/// Bytes that are read once, in order. A view stays valid until the next `peek` or `take`.
/// A damaged stream gives all that it can, ends, and then tells of its `damage`.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// At least `count` of the coming bytes, or all that are left.
  std::string_view peek(std::size_t count);
  /// Passes bytes that `peek` has shown.
  void skip(std::size_t count);
  /// Some of the coming bytes; none at the end.
  std::string_view take();

  [[nodiscard]] Bytes position() const { return position_; }
  /// The whole length, exact or projected from the part read so far.
  [[nodiscard]] virtual std::optional<double> expected_size() const { return std::nullopt; }
  /// The descriptor of a regular file that holds exactly these bytes.
  [[nodiscard]] virtual std::optional<int> descriptor() const { return std::nullopt; }
  /// Such as "its zstd data stops in the middle of a block". Empty for a clean end.
  [[nodiscard]] const std::string& damage() const { return damage_; }

 protected:
  /// The next piece, or nothing at the end.
  virtual std::string_view produce() = 0;
  /// Ends the stream after the piece that is being produced.
  void mark_damaged(std::string damage) { damage_ = std::move(damage); }

 private:
  std::string_view next_piece();

  std::string_view window_;
  std::string joined_;
  std::string damage_;
  Bytes position_;
  bool ended_ = false;
};

/// `path` may be a pipe, or "-" for standard input. `checkpoint` is called before each read and ten times a second
/// while the stream waits for data.
std::unique_ptr<Stream> open_file(const std::filesystem::path& path, std::function<void()> checkpoint = {});

/// A nameless file that holds what must be read more than once. It vanishes with the last stream that reads it.
class TemporaryFile {
 public:
  TemporaryFile();
  void append(std::string_view bytes);
  [[nodiscard]] Bytes size() const { return size_; }
  std::unique_ptr<Stream> read();

 private:
  std::shared_ptr<std::FILE> file_;
  Bytes size_;
};

/// Throws the error for the limit on a log's unpacked size when `size` is above it.
void check_unpacked_size(double size, Bytes limit);

inline Bytes size_of(std::string_view bytes) { return Bytes{static_cast<std::int64_t>(bytes.size())}; }

enum class Packing { none, zstd, gzip, lz4, snappy, lzf, zip, tar, foreign };

inline constexpr std::string_view kEmptyZipMagic = "PK\5\6";

/// Goes by the first bytes, as files get renamed. `foreign` is a known compressor that Spark never uses, such as xz.
Packing packing_of(Stream& stream);

constexpr bool is_archive(Packing packing) { return packing == Packing::zip || packing == Packing::tar; }

/// The bytes that a stream with this codec holds. Reading them throws InputError once they pass `limit`, or as soon as
/// it is plain that they will. Throws InputError for a packing that is not one of the five codecs.
std::unique_ptr<Stream> decode(Packing codec, std::unique_ptr<Stream> input, Bytes limit);

struct Entry {
  std::string path;  ///< inside the container, with `/` between folders
  Bytes size;
};

/// The regular files of a folder or an archive.
class Container {
 public:
  virtual ~Container() = default;
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// The stream is good until the next call. Going forward through the entries is cheapest.
  virtual std::unique_ptr<Stream> open(std::size_t entry) = 0;

 protected:
  std::vector<Entry> entries_;
};

/// The files in `folder` and in up to `depth` levels of folders below it.
std::unique_ptr<Container> open_folder(const std::filesystem::path& folder, int depth);

/// A zip or tar. One that is not a regular file is first copied to a temporary one, of at most `limit`.
std::unique_ptr<Container> open_archive(std::unique_ptr<Stream> stream, Bytes limit);

}  // namespace spillway::eventlog
