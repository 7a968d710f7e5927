#include "tools/eventlog/run_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/config/input_error.h"
#include "tools/eventlog/text.h"

namespace spillway::eventlog {
namespace {

constexpr std::array<std::pair<std::string_view, Bytes ExecutorPeaks::*>, 6> kPeakNames{{
    {"JVMHeapMemory", &ExecutorPeaks::heap},
    {"DirectPoolMemory", &ExecutorPeaks::direct},
    {"OnHeapExecutionMemory", &ExecutorPeaks::execution},
    {"OnHeapStorageMemory", &ExecutorPeaks::storage},
    {"ProcessTreeJVMRSSMemory", &ExecutorPeaks::jvm_resident},
    {"ProcessTreePythonRSSMemory", &ExecutorPeaks::python_resident},
}};

void check_population(std::size_t count, std::size_t limit, std::string_view things) {
  if (count <= limit) return;
  throw InputError{"", "", fmt::format("the log has more than the limit of {} {}", limit, things),
                   "supply the log of a shorter run of the job"};
}

}  // namespace

ObservedStage& RunBuilder::stage(int id) {
  ObservedStage& found = run_.stages[id];
  check_population(run_.stages.size(), limits_.stages, "stages");
  found.id = id;
  return found;
}

int RunBuilder::executor_position(std::string_view id) {
  if (id == "<driver>") id = "driver";  // its name before Spark 1.4
  if (const auto known = executors_.find(id); known != executors_.end()) return known->second;
  const int position = static_cast<int>(run_.executors.size());
  executors_.emplace(id, position);
  run_.executors.push_back({.id = std::string{id}});
  check_population(executors_.size() - executors_.count("driver"), limits_.executors, "executors");
  return position;
}

ObservedExecutor& RunBuilder::executor(std::string_view id) {
  const auto position = static_cast<std::size_t>(executor_position(id));
  return run_.executors[position];
}

ObservedJob& RunBuilder::job(int id) {
  ObservedJob& found = run_.jobs[id];
  found.id = id;
  return found;
}

SqlExecution& RunBuilder::execution(std::int64_t id) {
  SqlExecution& found = run_.executions[id];
  found.id = id;
  return found;
}

std::optional<Millis> RunBuilder::time(std::optional<Millis> stamp) {
  if (!stamp || *stamp <= 0 || *stamp > kMaxBytes.count()) return std::nullopt;
  run_.last_seen = std::max(run_.last_seen, *stamp);
  return stamp;
}

void RunBuilder::add_property(std::string_view key, std::string_view value) {
  if (!run_.settings) run_.settings.emplace();
  run_.settings->insert_or_assign(std::string{key}, value);
}

void RunBuilder::add_failure(ObservedFailure failure) {
  failure.text = abridge(failure.text, kReasonBytes);
  const auto [at, fresh] = failures_.try_emplace({failure.stage, failure.outcome, failure.text}, run_.failures.size());
  if (fresh) {
    run_.failures.push_back(std::move(failure));
  } else {
    ++run_.failures[at->second].count;
  }
}

void RunBuilder::add_block(std::string_view block_id, Bytes memory, Bytes disk) {
  if (!block_id.starts_with("rdd_") || memory + disk == 0_B) return;
  const auto fields = split(block_id, '_');
  if (fields.size() != 3) return;
  const auto rdd = static_cast<int>(whole_number(fields[1]).value_or(-1));
  const auto partition = static_cast<int>(whole_number(fields[2]).value_or(-1));
  if (rdd < 0 || partition < 0) return;
  ObservedBlock& block = blocks_[{rdd, partition}];
  block = {rdd, partition, std::max(block.memory, memory), std::max(block.disk, disk)};
}

void raise_peaks(ExecutorPeaks& peaks, Json metrics) {
  // Every sample has a heap, and most tasks end without one.
  if (metrics["JVMHeapMemory"].integer() == 0) return;
  for (const auto& [name, peak] : kPeakNames) peaks.*peak = std::max(peaks.*peak, metrics[name].bytes());
}

void raise_peaks(ExecutorPeaks& peaks, const ExecutorPeaks& samples) {
  for (const auto& [name, peak] : kPeakNames) peaks.*peak = std::max(peaks.*peak, samples.*peak);
}

void add_executor_request(Settings& profile, std::string_view resource, Json amount) {
  if (resource == "cores") {
    profile["spark.executor.cores"] = std::to_string(amount.small());
  } else if (resource == "memory" || resource == "memoryOverhead" || resource == "pyspark.memory") {
    profile[fmt::format("spark.executor.{}", resource)] = fmt::format("{}m", amount.count());
  } else if (resource == "offHeap" && amount.count() > 0) {
    profile["spark.memory.offHeap.size"] = fmt::format("{}m", amount.count());
  }
}

void add_task_request(Settings& profile, Json cpus) {
  if (cpus.small() > 0) profile["spark.task.cpus"] = std::to_string(cpus.small());
}

void add_stack_trace(ObservedFailure& failure, std::string_view trace) {
  constexpr int kFrames = 12;
  int frames = 0;
  for (const std::string_view line : split(trace, '\n')) {
    if (line.starts_with("Caused by")) {
      failure.text += fmt::format("\n{}", line);
      failure.top_frames.clear();
      frames = 0;
    } else if (line.starts_with("\tat ") && frames++ < kFrames) {
      failure.top_frames += fmt::format("{}\n", first_bytes(line.substr(1), kReasonBytes));
    }
  }
}

}  // namespace spillway::eventlog
