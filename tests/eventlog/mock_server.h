#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

namespace spillway::eventlog::test {

struct Answer {
  std::string body;
  int status = 200;  ///< 0: stay silent until the client hangs up
  std::string location;
  bool drips = false;  ///< the body comes at ten bytes a second
  int busy = 0;        ///< so many requests first get a 503 or a 429, in turn
  int retry_after = 0;
};

/// An HTTP server on a free loopback port. A path that it has no answer for is a 404.
class MockServer {
 public:
  explicit MockServer(std::map<std::string, Answer> answers) : answers_{std::move(answers)} {
    setenv("no_proxy", "127.0.0.1", 1);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, any, size) != 0 || listen(listener_, 4) != 0 || getsockname(listener_, any, &size) != 0) {
      throw std::runtime_error{"cannot listen on loopback"};
    }
    host_ = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread{[this] {
      for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0; close(client)) serve(client);
    }};
  }

  ~MockServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  [[nodiscard]] std::string url(const std::string& path, const std::string& credentials = "") const {
    return "http://" + credentials + host_ + path;
  }

  /// Every request so far, with its headers.
  std::string requests() {
    const std::scoped_lock lock{mutex_};
    return requests_;
  }

 private:
  static bool receive(int client, std::string& request) {
    std::array<char, 1024> buffer{};
    const ssize_t count = recv(client, buffer.data(), buffer.size(), 0);
    if (count > 0) request.append(buffer.data(), static_cast<std::size_t>(count));
    return count > 0;
  }

  void serve(int client) {
    std::string request;
    while (!request.ends_with("\r\n\r\n")) {
      if (!receive(client, request)) return;
    }
    {
      const std::scoped_lock lock{mutex_};
      requests_ += request;
    }
    const auto found = answers_.find(request.substr(4, request.find(' ', 4) - 4));
    Answer answer = found == answers_.end() ? Answer{"not here", 404} : found->second;
    if (answer.busy > 0)
      answer = {.body = "busy", .status = found->second.busy-- % 2 == 0 ? 503 : 429, .retry_after = answer.retry_after};
    if (answer.status == 0) {
      receive(client, request);
      return;
    }
    const std::string reply = fmt::format(
        "HTTP/1.1 {} Answer\r\nConnection: close\r\nLocation: {}\r\nRetry-After: {}\r\nContent-Length: {}\r\n\r\n{}",
        answer.status, answer.location, answer.retry_after, answer.body.size(), answer.body);
    std::size_t sent = reply.size() - (answer.drips ? answer.body.size() : 0);
    send(client, reply.data(), sent, MSG_NOSIGNAL);
    for (; sent < reply.size() && send(client, &reply[sent], 1, MSG_NOSIGNAL) == 1; ++sent) {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
  }

  std::map<std::string, Answer> answers_;
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string host_;
  std::mutex mutex_;
  std::string requests_;
  std::thread thread_;
};

}  // namespace spillway::eventlog::test
