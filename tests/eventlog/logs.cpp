#include "tests/eventlog/logs.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <cstdlib>
#include <fstream>
#include <iterator>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tests/support/catch.h"
#include "tools/eventlog/totals.h"

namespace spillway::eventlog::test {
namespace {

std::string packed(const Files& files, int format, int filter) {
  // In a UTF-8 locale libarchive marks the names as UTF-8, as Java and macOS do.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  std::string out(std::size_t{1} << 20U, '\0');
  std::size_t used = 0;
  archive* writer = archive_write_new();
  archive_write_set_format(writer, format);
  archive_write_add_filter(writer, filter);
  archive_write_open_memory(writer, out.data(), out.size(), &used);
  for (const auto& [name, content] : files) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, name.ends_with('/') ? AE_IFDIR : AE_IFREG);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  std::setlocale(LC_CTYPE, "C");
  return out.substr(0, used);
}

std::string message_of(const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& error) {
    return error.what() + ("; " + error.fix());
  }
  return "";
}

}  // namespace

std::string fixture(const std::string& name) {
  std::ifstream file{"tests/eventlog/fixtures/" + name, std::ios::binary};
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>{file}, {}};
}

std::string gzip(std::string_view content) {
  return packed({{"log", std::string{content}}}, ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP);
}
std::string zip(const Files& files) { return packed(files, ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE); }
std::string tar(const Files& files) { return packed(files, ARCHIVE_FORMAT_TAR_USTAR, ARCHIVE_FILTER_NONE); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  REQUIRE(contains(text, from));
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string without_lines(std::string_view log, std::string_view part) {
  REQUIRE(contains(log, part));
  std::string kept;
  for (const std::string_view line : split(log, '\n')) {
    if (!contains(line, part)) kept.append(line).append("\n");
  }
  return kept;
}

void check_is_orders(const ObservedRun& run) {
  const Totals totals = totals_of(run).overall;
  CHECK(run.outcome == RunOutcome::succeeded);
  CHECK(totals.task_ends == 6);
  CHECK(totals.failed_task_ends == 2);
  CHECK(totals.memory_spilled == 16_MiB + 32_MiB + 64_MiB);  // the first is a failed task's
  CHECK(totals.disk_spilled == 4_MiB + 8_MiB + 16_MiB);
  CHECK(totals.seconds == 6);
}

std::string all_gaps(const ObservedRun& run) {
  std::string all;
  for (const std::string& gap : run.gaps) all += gap;
  return all;
}

std::string error_of_bytes(std::string_view content, const ReadOptions& options) {
  return message_of([&] { read_log_bytes(content, "log", options); });
}

std::string error_of_source(const std::string& source, const ReadOptions& options) {
  return message_of([&] { read_log(source, options); });
}

ScratchFolder::ScratchFolder(const Files& files) {
  std::string name = (std::filesystem::temp_directory_path() / "event logs XXXXXX").string();
  REQUIRE(mkdtemp(name.data()) != nullptr);
  path = name;
  for (const auto& [file, content] : files) {
    std::filesystem::create_directories((path / file).parent_path());
    if (!file.ends_with('/')) std::ofstream{path / file, std::ios::binary} << content;
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace spillway::eventlog::test
