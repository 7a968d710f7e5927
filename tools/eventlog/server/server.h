#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/eventlog/read_log.h"

namespace spillway::eventlog {

/// What a URL from a browser's address bar, or of the REST API, names.
struct ServerAddress {
  std::string root;         ///< what comes before /api/v1
  std::string application;  ///< empty where the URL names none, as that of a live UI
  std::optional<std::string> attempt;
};

/// Throws InputError for a scheme other than http and https.
ServerAddress parse_server_url(std::string_view url);

/// The address of each finished application on a server, where `url` names none. Otherwise, or if there are none,
/// `url` alone. The query of the API's own list, such as ?minDate=2026-03-01, narrows it. Throws InputError.
std::vector<std::string> list_applications(const std::string& url, const ReadOptions& options);

/// Downloads the application's event log or, where the server has none to give, asks its REST API.
ObservedRun read_from_server(std::string_view url, const ReadOptions& options);

}  // namespace spillway::eventlog
