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
#include <memory>
#include <thread>

#include "model/config/settings_catalog.h"
#include "tools/policy/policy.h"
#include "tools/scenario/forms/shape_form.h"

namespace spillway::policy {
namespace {

constexpr const char* kCommandFlag = "--policy-command";
constexpr Bytes kLongestAnswer = 1_MiB;
constexpr std::chrono::milliseconds kPollInterval{2};

[[noreturn]] void fail(const std::string& problem, const char* fix) {
  throw InputError{kCommandFlag, "", problem, fix};
}

[[noreturn]] void cannot_start(int error_number) {
  fail(fmt::format("cannot be started: {}", std::strerror(error_number)), "check that /bin/sh exists");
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

/// Starts a shell in a process group of its own. Ctrl-C does not reach that group, so a watcher in it waits on
/// `lifeline`, a pipe that closes when this program ends, however it does.
pid_t start_shell(std::string line, int input, int output, int lifeline) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, lifeline, 3);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::array<std::string, 3> shell{"/bin/sh", "-c",
                                   R"({ read -r never <&3; kill -s KILL 0; } & exec /bin/sh -c "$0" 3<&-)"};
  const std::array<char*, 5> words{shell[0].data(), shell[1].data(), shell[2].data(), line.data(), nullptr};
  pid_t id = 0;
  const int error = posix_spawn(&id, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) cannot_start(error);
  return id;
}

void end_group(const pid_t* shell) {
  kill(-*shell, SIGKILL);
  waitpid(*shell, nullptr, 0);
}

std::string output_of(const PolicyCommand& command, const std::string& input) {
  // With files in place of pipes, the command may read all of its input or none, and never waits to write.
  const Descriptor in{memfd_create("facts", MFD_CLOEXEC)};
  const Descriptor out{memfd_create("settings", MFD_CLOEXEC)};
  if (pwrite(in.number, input.data(), input.size(), 0) != std::ssize(input)) cannot_start(errno);
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_start(errno);
  const std::array lifeline{Descriptor{ends[0]}, Descriptor{ends[1]}};
  const pid_t shell = start_shell(command.line, in.number, out.number, lifeline[0].number);
  const std::unique_ptr<const pid_t, decltype(&end_group)> running{&shell, end_group};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>{command.timeout_seconds};
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(kPollInterval)) {
    // The shell is not reaped yet, so its group's id stays ours.
    siginfo_t ended{};
    waitid(P_PID, static_cast<id_t>(shell), &ended, WEXITED | WNOHANG | WNOWAIT);
    const off_t size = lseek(out.number, 0, SEEK_END);
    if (size > kLongestAnswer.count()) fail("printed more than the limit of 1 MiB", "print only the settings");
    if (ended.si_pid == 0) continue;
    const int code = ended.si_status + (ended.si_code == CLD_EXITED ? 0 : 128);
    if (code != 0) fail(fmt::format("ended with exit code {}", code), "see what it wrote to standard error");
    std::string output(static_cast<std::size_t>(size), '\0');
    if (pread(out.number, output.data(), output.size(), 0) != size) cannot_start(errno);
    return output;
  }
  fail(fmt::format("timed out after {:g} s", command.timeout_seconds),
       "make it answer sooner, or raise --policy-timeout");
}

}  // namespace

results::Overrides ask(const PolicyCommand& command, const Facts& facts, std::vector<std::string>& warnings) {
  const auto answer = scenario::JsonDocument::parse(output_of(command, facts_json(facts)),
                                                    fmt::format("the output of {}", kCommandFlag));
  const scenario::Json root = answer.root();
  const auto settings =
      root.find("conf") ? *scenario::JsonObject{root, {"spillway", "conf"}}.json().find("conf") : root;
  results::Overrides changes = scenario::read_setting_changes(settings, kAnyVersion, warnings);
  for (const auto& [key, value] : changes) refuse_misspelled_key(key, kCommandFlag);
  return changes;
}

}  // namespace spillway::policy
