
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "model/config/settings_catalog.h"
#include "tools/policy/policy.h"
#include "tools/scenario/forms/shape_form.h"

namespace spillway::policy {
namespace {

constexpr const char* kCommandFlag = "--policy-command";
constexpr Bytes kLongestAnswer = 1_MiB;
constexpr std::chrono::milliseconds kPollInterval{2};

[[noreturn]] void cannot_start(int error_number) {
  throw InputError{kCommandFlag, "", fmt::format("cannot be started: {}", std::strerror(error_number)),
                   "check that /bin/sh exists"};
}

/// A file descriptor, which no other child inherits.
struct Descriptor {
  explicit Descriptor(int opened) : number{opened} {
    if (number < 0) cannot_start(errno);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number); }

  int number;
};

/// A shell in a process group of its own, which ends with this object. Ctrl-C does not reach that group, so a watcher
/// in it waits on a pipe that closes when this program ends, however it does.
class Child {
 public:
  Child(std::string line, int input, int output) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_start(errno);
    const Descriptor watched_end{ends[0]};
    lifeline_.emplace(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, watched_end.number, 3);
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

  /// As a shell gives it; absent while it runs. The child is not reaped, so its group's id stays ours.
  [[nodiscard]] std::optional<int> exit_code() const {
    siginfo_t info{};
    waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid == 0) return std::nullopt;
    return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
  }

 private:
  pid_t id_ = 0;
  std::optional<Descriptor> lifeline_;
};

std::string output_of(const PolicyCommand& command, const std::string& input) {
  // With files in place of pipes, the command may read all of its input or none, and never waits to write.
  const Descriptor in{memfd_create("facts", MFD_CLOEXEC)};
  const Descriptor out{memfd_create("settings", MFD_CLOEXEC)};
  if (pwrite(in.number, input.data(), input.size(), 0) != std::ssize(input)) cannot_start(errno);
  const Child child{command.line, in.number, out.number};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>{command.timeout_seconds};
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(kPollInterval)) {
    const std::optional<int> code = child.exit_code();
    const off_t size = lseek(out.number, 0, SEEK_END);
    if (size > kLongestAnswer.count()) {
      throw InputError{kCommandFlag, "", "printed more than the limit of 1 MiB", "print only the settings"};
    }
    if (!code) continue;
    if (*code != 0)
      throw InputError{kCommandFlag, "", fmt::format("ended with exit code {}", *code),
                       "see what it wrote to standard error"};
    std::string output(static_cast<std::size_t>(size), '\0');
    if (pread(out.number, output.data(), output.size(), 0) != size) cannot_start(errno);
    return output;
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
