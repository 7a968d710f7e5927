#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/bytes.h"

// Bytes from files, pipes, codecs and archives.
namespace spillway::eventlog {

/// The size of the pieces in which files are read and unpacked: small enough to stay in the processor's cache.
inline constexpr std::size_t kChunkBytes = std::size_t{128} * 1024;

/// Ends a stream. It says why, such as "its zstd data is cut short".
struct Damaged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Bytes that are read once, in order. A view stays valid until the next `peek` or `take`.
/// A damaged stream gives all that it can, ends, and then tells of its `damage`.
class Stream {
 public:
  /// Gives the next piece, or nothing at the end. It may throw Damaged.
  using Source = std::function<std::string_view(Stream& stream)>;
  explicit Stream(Source source, std::optional<double> size = {}) : expected_size{size}, source_{std::move(source)} {}

  /// At least `count` of the coming bytes, or all that are left.
  std::string_view peek(std::size_t count);
  /// Passes bytes that `peek` has shown, and returns them.
  std::string_view skip(std::size_t count);
  /// Some of the coming bytes; none at the end.
  std::string_view take() { return skip(peek(1).size()); }

  Bytes position;
  std::optional<double> expected_size;  ///< the whole length, exact or projected from the part read so far
  std::optional<int> descriptor;        ///< of a regular file that holds exactly these bytes
  std::string damage;                   ///< empty for a clean end

 private:
  Source source_;
  bool ended_ = false;
  std::string_view window_;
  std::string joined_;
};

using StreamPtr = std::shared_ptr<Stream>;

/// `path` may be a pipe, or "-" for standard input. `checkpoint` is called before each read and ten times a second
/// while the stream waits for data.
StreamPtr open_file(const std::filesystem::path& path, const std::function<void()>& checkpoint = [] {});

/// Takes the pieces of a file or an answer. It may throw to give up.
using Sink = std::function<void(std::string_view)>;

/// A nameless temporary file of what `fill` gives its sink, up to `limit`.
StreamPtr spool(const std::function<void(const Sink&)>& fill, Bytes limit);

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
StreamPtr decode(Packing codec, const StreamPtr& input, Bytes limit);

/// A regular file in a folder or an archive.
struct Entry {
  std::string path;  ///< from there, with `/` between folders
  Bytes size;
  /// Ends the life of the stream of any other entry. Going forward through an archive is cheapest.
  std::function<StreamPtr()> open;
};

/// The files in `folder` and in up to `depth` levels of folders below it.
std::vector<Entry> list_folder(const std::filesystem::path& folder, int depth);

/// A zip or tar. One that is not a regular file is first copied to a temporary one, of at most `limit`.
std::vector<Entry> list_archive(const StreamPtr& stream, Bytes limit);

}  // namespace spillway::eventlog
