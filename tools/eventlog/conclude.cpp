// What can be said only once all is read: the outcome, and the gaps that missing events leave.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/config/platform.h"
#include "model/config/spelling.h"
#include "tools/eventlog/run_builder.h"
#include "tools/eventlog/totals.h"

namespace spillway::eventlog {
namespace {

/// Adaptive execution and users cancel jobs that have done nothing wrong.
bool was_cancelled(std::string_view reason) {
  return reason.starts_with("Job ") && contains(reason.substr(0, 24), " cancelled");
}

bool ends_in_failure(const ObservedRun& run) {
  std::optional<Millis> last_failure;
  std::optional<Millis> last_good_start;
  for (const auto& [id, job] : run.jobs) {
    if (!job.failure && job.completed) last_good_start = std::max(last_good_start, {job.submitted});
    if (job.failure && !was_cancelled(*job.failure))
      last_failure = std::max(last_failure, {job.completed.value_or(run.last_seen)});
  }
  for (const auto& [id, query] : run.executions) {
    if (!query.error.empty() && !contains(query.error, " cancelled")) last_failure = std::max(last_failure, query.end);
  }
  return last_failure > last_good_start;
}

const ObservedJob* interrupted_job(const ObservedRun& run) {
  for (const auto& [id, job] : run.jobs) {
    const bool stopped = job.failure && contains(*job.failure, "SparkContext was shut down");
    const bool left_running = !job.completed && id == run.jobs.rbegin()->first;
    // A query can end well and leave behind a job that it no longer needs.
    const auto query = run.executions.find(job.execution.value_or(-1));
    const bool unneeded = query != run.executions.end() && query->second.end && query->second.error.empty() &&
                          *query->second.end < job.completed.value_or(kMaxBytes.count());
    if ((stopped || left_running) && !unneeded) return &job;
  }
  return nullptr;
}

/// Where a platform logs no end, a log is whole if nothing in it is left running.
bool ended_unlogged(const ObservedRun& run) {
  const auto platform = run.settings ? platform_that_wrote(*run.settings) : std::nullopt;
  return run.start && platform && rules_of(*platform).logs_no_end && !run.missing_parts && !run.jobs.empty() &&
         std::ranges::all_of(run.jobs, [](const auto& job) { return job.second.completed.has_value(); }) &&
         std::ranges::all_of(run.executions, [](const auto& query) { return query.second.end.has_value(); });
}

void check_stages(RunBuilder& log) {
  ObservedRun& run = log.run;
  int unannounced = 0;
  int planless = 0;
  for (auto& [id, stage] : run.stages) {
    // A stage whose own events were lost gets what its tasks show.
    if (!stage.tasks.empty() && (!stage.submitted || stage.task_count == 0)) {
      ++unannounced;
      if (!stage.submitted) stage.submitted = std::ranges::min(stage.tasks, {}, &ObservedTask::launch).launch;
      std::set<int> partitions;
      for (const ObservedTask& task : stage.tasks) partitions.insert(task.partition);
      if (stage.task_count == 0) stage.task_count = static_cast<int>(partitions.size());
    }
    if (lacks_plan(run, stage)) ++planless;
    if (!stage.completed || stage.failure) continue;
    const auto successes = std::ranges::count(stage.tasks, TaskOutcome::success, &ObservedTask::outcome);
    run.missing_task_ends += std::max<std::int64_t>(0, stage.task_count - successes);
  }
  if (unannounced > 0) log.note_gap("The start of {} of the stages is missing.", unannounced);
  const char* why = run.from_rest ? "The server keeps only spark.ui.retainedTasks of them."
                                  : "Spark drops events when its listener queue is full.";
  if (run.missing_task_ends > 0)
    log.note_gap("Finished stages lack {} of their task ends. {}", run.missing_task_ends, why);
  if (planless > 0) log.note_gap("The query plan of {} of the stages is missing.", planless);
}

/// Gives an executor whose registration was lost as many cores as it was seen to use. Returns how many there are.
std::size_t infer_lost_executors(ObservedRun& run) {
  std::map<int, std::vector<std::pair<Millis, int>>> changes;
  for (const auto& [id, stage] : run.stages) {
    for (const ObservedTask& task : stage.tasks) {
      if (!task.metrics || run.executors[static_cast<std::size_t>(task.executor)].cores > 0) continue;
      // The driver stamps a task's finish after it has given the slot to the next one.
      changes[task.executor].emplace_back(task.launch, 1);
      changes[task.executor].emplace_back(std::min(task.finish, task.launch + task.metrics->run_time), -1);
    }
  }
  for (auto& [executor, of_executor] : changes)
    run.executors[static_cast<std::size_t>(executor)].cores = std::max(1, most_at_once(std::move(of_executor)));
  return changes.size();
}

}  // namespace

ObservedRun conclude(RunBuilder log, bool broke_off) {
  ObservedRun& run = log.run;
  std::ranges::sort(run.blocks, {}, [](const ObservedBlock& block) { return std::pair{block.rdd, block.partition}; });
  if (run.compacted && run.from_rest) log.note_gap("The server has forgotten the oldest jobs or stages.");
  if (run.compacted && !run.from_rest) log.note_gap("The log was compacted, which drops the jobs that had finished.");
  if (run.missing_parts) log.note_gap("Some of the files into which the log was rolled are missing or cut short.");
  if (run.spark_version.empty()) log.note_gap("The log does not give its Spark version.");
  if (!run.settings) log.note_gap("The log has no readable environment event, so its settings are unknown.");
  if (!run.start) log.note_gap("The start of the application is missing.");
  if (const std::size_t lost = infer_lost_executors(run)) {
    log.note_gap(
        "The start of {} of the executors is missing. Where no setting gives their cores, the tasks that ran at once "
        "do.",
        lost);
  }
  const std::int64_t begun = run.jobs.empty() ? 0 : std::int64_t{run.jobs.rbegin()->first} + 1;  // numbered from 0
  if (begun > std::ssize(run.jobs) && !run.compacted && !run.missing_parts)
    log.note_gap("{} of the first {} jobs left no event.", begun - std::ssize(run.jobs), begun);
  check_stages(log);

  if (!run.end && !broke_off && ended_unlogged(run)) run.end = run.last_seen;
  const ObservedJob* interrupted = interrupted_job(run);
  const std::string job = interrupted != nullptr ? fmt::format(", and job {} had not finished", interrupted->id) : "";
  if (!run.end)
    log.note_gap("The application has no end{}: it is still running, its driver died, or the log was cut.", job);
  if (run.end && interrupted != nullptr)
    log.note_gap("The application stopped before job {} had finished.", interrupted->id);
  run.outcome = run.end && interrupted == nullptr ? RunOutcome::succeeded : RunOutcome::incomplete;
  if (run.exit_code.value_or(0) != 0 || ends_in_failure(run)) run.outcome = RunOutcome::failed;
  totals_of(run);  // refuses sums that pass the limit for sizes
  return std::move(run);
}

}  // namespace spillway::eventlog
