#include "tools/eventlog/server/server.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <thread>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/eventlog/run_builder.h"
#include "tools/eventlog/unpack/stream.h"

namespace spillway::eventlog {
namespace {

constexpr long kOk = 200;
constexpr long kUnauthorized = 401;
constexpr long kForbidden = 403;
constexpr long kNotFound = 404;
constexpr long kTooManyRequests = 429;
constexpr long kUnavailable = 503;

constexpr long kMaxRedirects = 5;
/// A busy server is asked again this often. The pause doubles each time, unless the server asks for a longer one.
constexpr int kMaxRetries = 5;
constexpr std::chrono::milliseconds kFirstPause{250};
constexpr std::chrono::milliseconds kCheckpointInterval{50};
/// What a server must send within each timeout, so that one which drips cannot hold a request for ever.
constexpr Bytes kLeastProgress = 64_KiB;

CURL* start_curl() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  return started == CURLE_OK ? curl_easy_init() : nullptr;
}

std::string bearer_token() {
  const char* variable = std::getenv(kTokenVariable);
  std::string token;
  if (variable == nullptr || RE2::FullMatch(variable, R"(\s*(?:Bearer )?([^\x00- ]*)\s*)", &token)) return token;
  throw InputError{kTokenVariable, "", "the token has a blank or a line end inside it", "set it to the token alone"};
}

constexpr const char* kUrlExample = "give a URL such as http://host:18080/history/application_1700000000000_0001";

bool is_application_id(std::string_view word) {
  return RE2::FullMatch(word, R"((application_|app-|local-|spark-application-)\d.*|spark-.{32})");
}

/// GET requests over one connection. No message holds the URL or the token.
class Server {
 public:
  Server(std::string root, const ReadOptions& options) : api_{std::move(root) + "/api/v1/"}, options_{options} {
    CURL* curl = curl_.get();
    if (curl == nullptr) throw InputError{"libcurl cannot start", "download the log, and give the file"};
    if (const std::string token = bearer_token(); !token.empty()) {
      // libcurl leaves this header out once a redirect changes the host, the port or the scheme.
      headers_.reset(curl_slist_append(nullptr, fmt::format("Authorization: Bearer {}", token).c_str()));
      curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
    }
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, static_cast<long>(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, kMaxRedirects);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "spillway");
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch_silence);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, this);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, this);
  }

  /// Absent for what the server does not have. The answer is good until the next request.
  Json get(const std::string& path) {
    std::string body;
    const long status = request(path, [&](std::string_view piece) {
      body += piece;
      if (size_of(body) <= options_.limits.line) return;
      throw InputError{"an answer is longer than the limit of " + to_string(options_.limits.line),
                       "give the event log as a file"};
    });
    if (status == kNotFound) return {};
    if (status == kUnauthorized || status == kForbidden) {
      const char* fix = headers_ ? "check that the token in {} is still good" : "put a bearer token in {}";
      throw InputError{fmt::format("the server refused access (HTTP {})", status),
                       fmt::format(fmt::runtime(fix), kTokenVariable)};
    }
    if (status != kOk)
      throw InputError{fmt::format("the server answered HTTP {}", status), "try again, or give the log as a file"};
    const Json answer = parse_json(parser_, body, /*from_rest=*/true);
    if (!answer) {
      throw InputError{"the answer is not JSON, so this is a login page or not Spark's server",
                       fmt::format("{}, with a token in {} if it needs one", kUrlExample, kTokenVariable)};
    }
    return answer;
  }

  /// Nothing where the server will not give the log, as a live UI never does.
  StreamPtr download_log(const std::string& application) {
    long status = 0;
    const auto download = [&](const Sink& sink) { status = request(application + "/logs", sink); };
    const StreamPtr log = spool(download, options_.limits.unpacked);
    // Spark has sent its status before it looks for the log, so "none" comes as a zip without entries.
    const bool empty = log->peek(kEmptyZipMagic.size()).starts_with(kEmptyZipMagic);
    return status == kOk && !empty && packing_of(*log) != Packing::none ? log : nullptr;
  }

 private:
  /// Returns the status, and gives `sink` the body unless that is an error. The pauses for a busy server add up to at
  /// most the timeout.
  long request(const std::string& path, const Sink& sink) {
    sink_ = sink;
    curl_easy_setopt(curl_.get(), CURLOPT_URL, (api_ + path).c_str());
    std::chrono::milliseconds patience = options_.timeout;
    for (int retry = 0;; ++retry) {
      restart_timeout();
      const CURLcode result = curl_easy_perform(curl_.get());
      if (error_) std::rethrow_exception(error_);
      if (result != CURLE_OK && result != CURLE_HTTP_RETURNED_ERROR) {
        // The detailed message of CURLOPT_ERRORBUFFER may quote the URL, with its password.
        throw InputError{fmt::format("the request failed: {}", curl_easy_strerror(result)),
                         "check the address and that the server is up, or give the log as a file"};
      }
      long status = 0;
      curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
      if (status != kTooManyRequests && status != kUnavailable) return status;
      curl_off_t asked = 0;
      curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &asked);
      const std::chrono::seconds retry_after{std::min<curl_off_t>(asked, options_.timeout.count() + 1)};
      auto pause = std::max<std::chrono::milliseconds>(kFirstPause * (1 << retry), retry_after);
      if (retry == kMaxRetries || pause > patience) {
        throw InputError{fmt::format("the server is busy (HTTP {}), and was asked {}", status,
                                     retry == 0 ? "once" : fmt::format("{} times", retry + 1)),
                         "try later or with a longer --timeout, or give the log as a file"};
      }
      for (patience -= pause; pause.count() > 0; pause -= kCheckpointInterval) {
        options_.checkpoint();
        std::this_thread::sleep_for(kCheckpointInterval);
      }
    }
  }

  /// Takes a piece of an answer, or none while the server is silent. False to give up. libcurl's own limit is on an
  /// average speed, and fires several seconds late.
  bool deliver(std::string_view piece) try {
    since_progress_ += size_of(piece);
    if (since_progress_ >= kLeastProgress) restart_timeout();
    if (std::chrono::steady_clock::now() >= deadline_) {
      const std::string sent = since_progress_ == 0_B ? "nothing" : "only " + to_string(since_progress_);
      throw InputError{fmt::format("timed out: the server sent {} in {} s", sent, options_.timeout.count()),
                       "allow more time, as a History Server is slow to open a large log; or give the log as a file"};
    }
    sink_(piece);
    options_.checkpoint();
    if (options_.progress) options_.progress({.read = received_ += size_of(piece)});
    return true;
  } catch (...) {
    error_ = std::current_exception();  // it may not cross libcurl's C frames
    return false;
  }

  void restart_timeout() {
    since_progress_ = 0_B;
    deadline_ = std::chrono::steady_clock::now() + options_.timeout;
  }

  static std::size_t receive_body(char* data, std::size_t /*always one*/, std::size_t size, void* server) {
    return static_cast<Server*>(server)->deliver({data, size}) ? size : 0;
  }

  static int watch_silence(void* server, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<Server*>(server)->deliver({}) ? 0 : 1;
  }

  std::string api_;
  const ReadOptions& options_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{start_curl(), curl_easy_cleanup};
  simdjson::dom::parser parser_;
  Sink sink_;
  std::exception_ptr error_;
  Bytes received_;
  Bytes since_progress_;
  std::chrono::steady_clock::time_point deadline_;
};

/// Names from the server or the user go into the path of the next request.
std::string path_segment(std::string_view name) {
  if (RE2::FullMatch(name, R"([^./?#\s][^/?#\s]*)")) return std::string{name};
  throw InputError{"the application or attempt has no usable id", kUrlExample};
}

std::string only_application(Server& server) {
  const std::vector<Json> listed = server.get("applications?limit=2").items();
  if (listed.empty()) throw InputError{"the server lists no Spark application", kUrlExample};
  if (listed.size() > 1) throw InputError{"the server has several applications, and the URL names none", kUrlExample};
  return listed.front()["id"].string();
}

}  // namespace

ServerAddress parse_server_url(std::string_view url) {
  std::string scheme;
  std::string path;
  if (!RE2::PartialMatch(url, "(?i)^(https?://)([^?#]*)", &scheme, &path)) {
    throw InputError{"only http and https URLs can be read",
                     "copy the log to a file, or pipe it in and give - as the input"};
  }
  const auto words = split(path, '/');
  if (words.empty()) throw InputError{"the URL has no host", kUrlExample};
  ServerAddress address{.root = to_lower(scheme) + std::string{words.front()}};
  const auto word = [&](std::size_t at) { return at < words.size() ? words[at] : std::string_view{}; };
  const auto name_application = [&](std::size_t at) {
    address.application = word(at);
    if (whole_number(word(at + 1))) address.attempt = word(at + 1);
  };
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (words[at] == "history" && word(at + 1) != "history" && word(at + 1) != "api") {
      name_application(at + 1);
    } else if (words[at] == "api" && word(at + 1) == "v1") {
      name_application(at + 3);
    } else if (is_application_id(words[at]) && words[at - 1] != "proxy") {
      name_application(at);
    } else if (!RE2::FullMatch(words[at], "jobs|stages|storage|environment|executors|SQL|api")) {
      // A gateway's prefix, or YARN's /proxy/<application>.
      address.root += fmt::format("/{}", words[at]);
      if (words[at - 1] == "proxy" && is_application_id(words[at])) address.application = words[at];
      continue;
    }
    break;
  }
  return address;
}

std::vector<std::string> list_applications(const std::string& url, const ReadOptions& options) {
  const ServerAddress address = parse_server_url(url);
  if (!address.application.empty()) return {url};
  std::string filter;
  if (RE2::PartialMatch(url, R"(/api/v1/applications\?(.*))", &filter)) filter.insert(0, "&");
  Server server{address.root, options};
  std::vector<std::string> urls;
  for (const Json application : server.get("applications?status=completed" + filter).items()) {
    urls.push_back(fmt::format("{}/history/{}", address.root, path_segment(application["id"].text())));
  }
  return urls.empty() && filter.empty() ? std::vector{url} : urls;
}

ObservedRun read_from_server(std::string_view url, const ReadOptions& options) {
  const ServerAddress address = parse_server_url(url);
  Server server{address.root, options};
  const std::string application =
      "applications/" + path_segment(address.application.empty() ? only_application(server) : address.application);
  const std::optional<std::string> attempt = options.attempt ? options.attempt : address.attempt;
  if (const auto log = server.download_log(attempt ? application + "/" + path_segment(*attempt) : application))
    return read_packed_log(log, options);

  const Json info = server.get(application);
  // The server lists the newest attempt first.
  for (const Json listed : info["attempts"].items()) {
    const std::string_view id = listed["attemptId"].text();
    if (attempt && *attempt != (id.empty() ? "1" : id)) continue;
    const std::string base = id.empty() ? application : application + "/" + path_segment(id);
    return read_rest(info, listed, [&](const std::string& path) { return server.get(base + path); }, options.limits);
  }
  throw InputError{info ? "the application has no such attempt" : "the server has no such application (HTTP 404)",
                   "copy the URL from the application's page on that server"};
}

}  // namespace spillway::eventlog
