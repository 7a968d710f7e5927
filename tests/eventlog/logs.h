#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/support/memory_log.h"

namespace spillway::eventlog::test {

using Files = std::vector<std::pair<std::string, std::string>>;

/// The content of a file in fixtures/. `orders` is a made-up log of two stages, in which two tasks fail once.
std::string fixture(const std::string& name = "orders");

std::string gzip(std::string_view content);
std::string zip(const Files& files);
std::string tar(const Files& files);

std::string replaced(std::string text, std::string_view from, std::string_view to);
std::string without_lines(std::string_view log, std::string_view part);

/// Checks the totals of `orders`.
void check_is_orders(const ObservedRun& run);
std::string all_gaps(const ObservedRun& run);

/// The message and fix of the InputError that reading gives; empty if there is none.
std::string error_of_bytes(std::string_view content, const ReadOptions& options = {});
std::string error_of_source(const std::string& source, const ReadOptions& options = {});

/// A temporary folder, with a blank in its name.
struct ScratchFolder {
  explicit ScratchFolder(const Files& files);
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();
  std::filesystem::path path;
};

}  // namespace spillway::eventlog::test
