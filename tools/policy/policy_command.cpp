#include "tools/policy/policy_command.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "model/config/settings_catalog.h"
#include "tools/policy/policy.h"
#include "tools/scenario/forms/shape_form.h"

namespace spillway::policy {
namespace {

constexpr const char* kCommandFlag = "--policy-command";
constexpr Bytes kLongestAnswer = 1_MiB;
constexpr int kPollMilliseconds = 5;

[[noreturn]] void cannot_start(int error_number) {
  throw InputError{kCommandFlag, "", fmt::format("cannot be started: {}", std::strerror(error_number)),
                   "check that /bin/sh exists and that the temporary folder has room"};
}

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) cannot_start(errno);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends_) close(end);
  }

  [[nodiscard]] int reader() const { return ends_[0]; }
  [[nodiscard]] int writer() const { return ends_[1]; }

 private:
  std::array<int, 2> ends_{};
};

/// A shell in a process group of its own, which ends with this object. Ctrl-C does not reach that group, so a watcher
/// in it waits on a pipe that closes when this program ends, however it does.
class Child {
 public:
  Child(std::string line, int input) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_.writer(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, lifeline_.reader(), 3);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    std::string shell = "/bin/sh";
    std::string option = "-c";
    std::string watched = R"({ read -r never <&3; kill -s KILL 0; } & exec /bin/sh -c "$0" 3<&-)";
    const std::array<char*, 5> words{shell.data(), option.data(), watched.data(), line.data(), nullptr};
    const int error = posix_spawn(&id_, shell.c_str(), &actions, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) cannot_start(error);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    kill(-id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  /// Waits a moment for output. False if none came.
  bool read_into(std::string& text) const {
    pollfd wanted{output_.reader(), POLLIN, 0};
    if (poll(&wanted, 1, kPollMilliseconds) <= 0) return false;
    std::array<char, 4096> buffer{};
    const ssize_t size = read(output_.reader(), buffer.data(), buffer.size());
    if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
    return size > 0;
  }

  /// As a shell gives it; absent while it runs. The child is not reaped, so its group's id stays ours.
  [[nodiscard]] std::optional<int> exit_code() const {
    siginfo_t info{};
    waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid == 0) return std::nullopt;
    return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
  }

 private:
  pid_t id_ = 0;
  Pipe output_;
  Pipe lifeline_;
};

std::string output_of(const PolicyCommand& command, const std::string& input) {
  // From a file, the command may read all of its input or none.
  const auto closer = [](std::FILE* open) { std::ignore = std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(closer)> file{std::tmpfile(), closer};
  if (!file || std::fwrite(input.data(), 1, input.size(), file.get()) != input.size() || std::fflush(file.get()) != 0 ||
      lseek(fileno(file.get()), 0, SEEK_SET) != 0) {
    cannot_start(errno);
  }
  Child child{command.line, fileno(file.get())};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>{command.timeout_seconds};
  std::string output;
  while (std::chrono::steady_clock::now() < deadline) {
    const std::optional<int> code = child.exit_code();
    if (code.value_or(0) != 0) {
      throw InputError{kCommandFlag, "", fmt::format("ended with exit code {}", code.value_or(0)),
                       "see what it wrote to standard error"};
    }
    if (!child.read_into(output) && code) return output;
    if (std::ssize(output) > kLongestAnswer.count()) {
      throw InputError{kCommandFlag, "", "printed more than the limit of 1 MiB", "print only the settings"};
    }
  }
  throw InputError{kCommandFlag, "", fmt::format("timed out after {:g} s", command.timeout_seconds),
                   "make it answer sooner, or raise --policy-timeout"};
}

}  // namespace

results::Overrides ask(const PolicyCommand& command, const Facts& facts, std::vector<std::string>& warnings) {
  const auto answer = scenario::JsonDocument::parse(output_of(command, facts_json(facts)),
                                                    fmt::format("the output of {}", kCommandFlag));
  scenario::Json settings = answer.root();
  if (const auto conf = settings.find("conf")) {
    scenario::JsonObject object{settings};
    for (const std::string_view key : {"spillway", "conf"}) object.get(key);
    object.finish();
    settings = *conf;
  }
  results::Overrides changes = scenario::read_setting_changes(settings, kAnyVersion, warnings);
  for (const auto& [key, value] : changes) refuse_misspelled_key(key, kCommandFlag);
  return changes;
}

}  // namespace spillway::policy
