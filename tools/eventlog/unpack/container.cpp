#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>

#include "model/config/input_error.h"
#include "tools/eventlog/unpack/stream.h"

namespace spillway::eventlog {
namespace {

/// A log at the size limit, rolled at Spark's default of 128 MiB, has 2,048 parts.
constexpr std::size_t kMaxEntries = 20'000;

void check_entry_count(std::size_t count) {
  if (count <= kMaxEntries) return;
  throw InputError{fmt::format("it holds more than the limit of {} files", kMaxEntries),
                   "name the file or folder of one application's log"};
}

/// A zip or tar in a regular file. It reads forward only, and starts again to go back.
struct Archive {
  StreamPtr file;
  std::shared_ptr<archive> reader;
  std::size_t headers_passed = 0;
  std::string buffer = std::string(kChunkBytes, ' ');

  /// The header at this position; null past the last.
  archive_entry* seek(std::size_t position) {
    if (!reader || position < headers_passed) {
      reader.reset(archive_read_new(), archive_read_free);
      headers_passed = 0;
      archive_read_support_format_zip(reader.get());
      archive_read_support_format_tar(reader.get());
      lseek(*file->descriptor, 0, SEEK_SET);
      if (archive_read_open_fd(reader.get(), *file->descriptor, kChunkBytes) != ARCHIVE_OK)
        throw InputError{"the archive is corrupt", "download or pack it again"};
    }
    archive_entry* header = nullptr;
    for (; headers_passed <= position; ++headers_passed) {
      const int status = archive_read_next_header(reader.get(), &header);
      if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return nullptr;
    }
    return header;
  }

  StreamPtr open(std::size_t position, Bytes size) {
    if (seek(position) == nullptr) throw InputError{"the archive changed while it was read", "try again"};
    const auto source = [this](Stream& /*stream*/) -> std::string_view {
      const la_ssize_t count = archive_read_data(reader.get(), buffer.data(), kChunkBytes);
      if (count >= 0) return {buffer.data(), static_cast<std::size_t>(count)};
      const char* reason = archive_error_string(reader.get());
      throw Damaged{fmt::format("the archive cannot be read further ({})", reason != nullptr ? reason : "corrupt")};
    };
    return std::make_shared<Stream>(source, size > 0_B ? std::optional{size.real()} : std::nullopt);
  }
};

}  // namespace

std::vector<Entry> list_folder(const std::filesystem::path& folder, int depth) {
  std::vector<Entry> entries;
  std::error_code error;
  std::size_t seen = 0;
  for (std::filesystem::recursive_directory_iterator at{folder, error}, end; !error && at != end; at.increment(error)) {
    check_entry_count(++seen);
    if (at.depth() >= depth) at.disable_recursion_pending();
    std::error_code not_regular;
    const Bytes size{static_cast<std::int64_t>(at->file_size(not_regular))};
    if (not_regular) continue;
    entries.push_back({at->path().lexically_relative(folder).generic_string(), size,
                       [path = at->path()] { return open_file(path); }});
  }
  if (error) throw InputError{"the folder cannot be listed: " + error.message(), "check that you may read all of it"};
  std::ranges::sort(entries, {}, &Entry::path);
  return entries;
}

std::vector<Entry> list_archive(const StreamPtr& stream, Bytes limit) {
  const auto copy = [&](const Sink& sink) {
    while (!stream->peek(1).empty()) sink(stream->take());
  };
  const auto packed = std::make_shared<Archive>(Archive{stream->descriptor ? stream : spool(copy, limit)});
  // libarchive gives names in the thread's locale, and none at all where that cannot spell them.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::unique_ptr<std::remove_pointer_t<locale_t>, decltype(&uselocale)> restore{uselocale(utf8), uselocale};
  std::vector<Entry> entries;
  for (std::size_t position = 0; archive_entry* header = packed->seek(position); ++position) {
    check_entry_count(position + 1);
    if (archive_entry_filetype(header) != AE_IFREG) continue;
    if (archive_entry_is_encrypted(header) != 0)
      throw InputError{"the archive is protected by a password", "unpack it first"};
    const char* name = archive_entry_pathname(header);
    const Bytes size = std::clamp(Bytes{archive_entry_size(header)}, 0_B, kMaxBytes);
    entries.push_back({name != nullptr ? name : "", size, [=] { return packed->open(position, size); }});
  }
  return entries;
}

}  // namespace spillway::eventlog
