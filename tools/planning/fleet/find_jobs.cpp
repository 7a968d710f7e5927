#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "model/config/spelling.h"
#include "tools/eventlog/server/server.h"
#include "tools/planning/fleet/plan.h"
#include "tools/scenario/json/json.h"

namespace spillway::planning {
namespace {

namespace fs = std::filesystem;

constexpr auto kOtherExtensions = std::to_array<std::string_view>(
    {".md",  ".rst",  ".txt", ".csv",  ".tsv",        ".html", ".xml", ".pdf", ".png", ".jpg",   ".svg",   ".yaml",
     ".yml", ".toml", ".ini", ".conf", ".properties", ".py",   ".sh",  ".sql", ".crc", ".scala", ".ipynb", ".bak"});
constexpr auto kOtherNames = std::to_array<std::string_view>(
    {"readme", "license", "notice", "makefile", "dockerfile", "jenkinsfile", "codeowners", "thumbs.db", "_success"});
/// A file with one of these keys, even misspelt, is meant as a scenario. Policies and baselines have none.
constexpr auto kJobKeys = std::to_array<std::string_view>({"workload", "event_log", "shapes", "stages"});

bool is_hidden(const std::string& name) { return name.starts_with('.') || name.ends_with('~') || name == "__MACOSX"; }

bool is_other_json(const fs::path& path) {
  try {
    const auto document = scenario::JsonDocument::read(path);
    const scenario::Json root = document.root();
    if (!root.is(scenario::JsonKind::object) || (root.find("spillway") && root.find("version")))
      return true;  // a result
    return std::ranges::none_of(root.members(), [](scenario::Json member) {
      return std::ranges::count(kJobKeys, member.key()) > 0 || nearest_word(member.key(), kJobKeys);
    });
  } catch (const InputError&) {
    return false;
  }
}

bool is_stray_file(const fs::path& path) {
  std::error_code error;
  if (fs::is_other(path, error) || fs::equivalent(path, "/dev/stdout", error)) return true;
  const std::string extension = to_lower(path.extension().string());
  const bool json = extension == ".json" || extension == ".jsonc";
  const bool other = std::ranges::count(kOtherExtensions, extension) > 0 ||
                     std::ranges::count(kOtherNames, to_lower(path.filename().string())) > 0;
  return (json || other) && !eventlog::is_one_log(path) && (other || is_other_json(path));
}

bool is_folder_of_jobs(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error) && !path.filename().string().starts_with("eventlog_v2_") &&
         !eventlog::is_one_log(path);
}

void search_folder(const fs::path& root, FoundJobs& found) {
  std::set<fs::path> seen;  // links may lead in a circle
  for (std::vector<fs::path> waiting{root}; !waiting.empty();) {
    const fs::path folder = std::move(waiting.back());
    waiting.pop_back();
    std::error_code error;
    if (!seen.insert(fs::canonical(folder, error)).second && !error) continue;
    std::set<fs::path> paths;
    for (fs::directory_iterator at{folder, error}, end; !error && at != end; at.increment(error)) paths.insert(*at);
    if (error) found.sources.push_back(folder.string());
    for (const fs::path& path : paths) {
      if (is_hidden(path.filename())) continue;
      if (is_folder_of_jobs(path)) {
        waiting.push_back(path);
      } else {
        (is_stray_file(path) ? found.skipped : found.sources).push_back(path.string());
      }
    }
  }
}

}  // namespace

FoundJobs find_jobs(std::span<const std::string> inputs, const eventlog::ReadOptions& reading) {
  FoundJobs found;
  for (const std::string& input : inputs) {
    const std::size_t before = found.sources.size();
    if (eventlog::is_url(input)) {
      // Reading it reports any error, and stops no other input.
      const auto listed = unless_refused([&] { return eventlog::list_applications(input, reading); });
      std::ranges::move(listed.value_or(std::vector{input}), std::back_inserter(found.sources));
    } else if (input != "-" && is_folder_of_jobs(input)) {
      search_folder(input, found);
    } else {
      found.sources.push_back(input);
    }
    if (found.sources.size() == before) found.empty_folders.push_back(input);
  }
  for (std::vector<std::string>* paths : {&found.sources, &found.skipped}) {
    std::ranges::sort(*paths);
    paths->erase(std::unique(paths->begin(), paths->end()), paths->end());
  }
  return found;
}

}  // namespace spillway::planning
