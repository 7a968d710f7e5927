#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "bench/jobs.h"
#include "bench/measure.h"

namespace spillway::bench {
namespace {

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) * 1e-6);
}

/// The number of shapes that the second line of `recommend`'s report gives, or 0.
double shapes_tried(const char* report) {
  std::ifstream words{report};
  std::string before;
  for (std::string word; words >> word; before = word) {
    if (word == "shapes") return std::strtod(before.c_str(), nullptr);
  }
  return 0;
}

/// Counts a child's CPU time over all its threads, its peak resident size, and the shapes that it says it tried.
void run_child(benchmark::State& state, std::vector<std::string> words) {
  constexpr const char* kOutput = LOG_FOLDER "/output.txt";
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, kOutput, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  while (state.KeepRunning()) {
    pid_t child = 0;
    int status = 0;
    rusage usage{};
    if (posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ) != 0 ||
        wait4(child, &status, 0, &usage) != child || status != 0) {
      state.SkipWithError("the program failed");
      break;
    }
    state.counters["child"] = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    state.counters["mib"] = static_cast<double>(usage.ru_maxrss) / 1024;
    if (words[1] == "recommend") state.counters["shapes"] = shapes_tried(kOutput);
  }
  posix_spawn_file_actions_destroy(&actions);
}

void add_program(const std::string& name, const std::vector<std::string>& words) {
  add(name, [words](benchmark::State& state) { run_child(state, words); });
}

std::string saved(const std::string& name, const std::string& scenario) {
  std::string path = LOG_FOLDER "/" + name + ".json";
  std::ofstream{path} << scenario;
  return path;
}

void add_search(const std::string& command, const std::string& job, const std::string& path) {
  add_program(command + "_" + job, {SPILLWAY_PROGRAM, command, path, "--threads", "1"});
}

/// 500 jobs with a million tasks, which start in bursts on the hour and are due two hours later.
void add_capacity() {
  constexpr int kJobs = 500;
  std::filesystem::create_directories(LOG_FOLDER "/day");
  const std::string path = LOG_FOLDER "/day.csv";
  std::ofstream calendar{path};
  calendar << "job,start,deadline\n";
  for (int job = 0; job < kJobs; ++job) {
    saved("day/" + std::to_string(job), daily_job(job));
    calendar << "job " << job << ',' << job % 24 << ":00," << (job + 2) % 24 << ":00\n";
  }
  const std::string day = LOG_FOLDER "/day";
  add_program("capacity", {SPILLWAY_PROGRAM, "capacity", day, "--calendar", path, "--node-cores", "15", "--node-memory",
                           "112g", "--threads", "2"});
}

}  // namespace

void add_program_benchmarks() {
  const std::string log = LOG_FOLDER "/120.log";
  const std::string tenth = LOG_FOLDER "/12.log";
  add_program("yardstick",
              {PYTHON_PROGRAM, "-c", "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)", log});
  add_program("run_once", {SPILLWAY_PROGRAM, "run", log, "--trials", "1"});
  add_program("run_tenth", {SPILLWAY_PROGRAM, "run", tenth, "--trials", "1"});
  add_program("run", {SPILLWAY_PROGRAM, "run", log, "--threads", "1"});
  // With one trial, since a larger job gets fewer by default, which would hide the cost of reading it.
  const std::string queries = LOG_FOLDER "/queries_";
  add_program("run_queries", {SPILLWAY_PROGRAM, "run", queries + "1000.log", "--trials", "1"});
  add_program("run_queries_tenth", {SPILLWAY_PROGRAM, "run", queries + "100.log", "--trials", "1"});
  const char* own_log = std::getenv("SPILLWAY_BENCH_LOG");  // NOLINT(concurrency-mt-unsafe): no thread has started
  add_search("run", "query", own_log != nullptr ? own_log : log);
  add_search("headroom", "sort", saved("sort", spilling_sorts(1, 2000, 30)));
  const std::string wide = saved("wide", spilling_sorts(1, 150000, 2000));
  const std::string stream = saved("stream", micro_batches(2500));
  for (const char* command : {"recommend", "headroom"}) {
    add_search(command, "query", own_log != nullptr ? own_log : log);
    add_search(command, "wide", wide);
    add_search(command, "stream", stream);
  }
  add_capacity();
  const std::string fleet = LOG_FOLDER "/fleet";
  const std::string node_types = SCENARIO_FOLDER "/node_types.csv";
  add_program("plan", {SPILLWAY_PROGRAM, "plan", fleet, "--node-types", node_types, "--from-node", "memory-16",
                       "--threads", "2", "--json"});
  add_program("verify", {SPILLWAY_PROGRAM, "verify", fleet, "--threads", "2", "--json"});
}

}  // namespace spillway::bench
