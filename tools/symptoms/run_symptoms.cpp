#include <fmt/format.h>

#include <algorithm>

#include "model/config/input_error.h"
#include "model/config/platform.h"
#include "model/config/setting_reader.h"
#include "tools/symptoms/symptoms.h"

namespace spillway::symptoms {
namespace {

using eventlog::ObservedRun;
using eventlog::RunOutcome;
using eventlog::TaskOutcome;

void add_symptom(std::vector<Symptom>& found, Symptom symptom) {
  const auto same = std::ranges::find_if(found, [&](const Symptom& other) {
    const bool same_place = other.stage == symptom.stage || symptom.tasks == 0;
    return other.code == symptom.code && other.kinds == symptom.kinds && same_place;
  });
  if (same == found.end()) return found.push_back(std::move(symptom));
  same->tasks += symptom.tasks;
}

/// As much of a run's cluster as changes what a message means.
Cluster cluster_of(const ObservedRun& run) {
  if (!run.settings) return {};
  const auto mode = run.settings->find("spark.submit.deployMode");
  const auto platform = platform_that_wrote(*run.settings);
  return {
      .manager = platform ? manager_on(*platform, Manager::yarn) : Manager::yarn,
      .deploy_mode = mode != run.settings->end() && mode->second == "client" ? DeployMode::client : DeployMode::cluster,
      .platform = platform};
}

/// The log says whose message it is, whatever its words suggest.
std::optional<Symptom> executor_symptom(const ObservedRun& run, const std::string& text) {
  return symptom_of("Lost task: " + text, cluster_of(run));
}

bool names_a_cause(const Symptom& symptom) { return symptom.clue >= Clue::unrelated || symptom.code == "other_error"; }

Place place_of(const ObservedRun& run, const eventlog::ObservedFailure& failure) {
  if (!failure.executor) return {};
  const eventlog::ObservedExecutor& executor = run.executors.at(static_cast<std::size_t>(*failure.executor));
  return {executor.id, executor.host, failure.first};
}

void add_task_symptoms(const ObservedRun& run, std::vector<Symptom>& found) {
  for (const eventlog::ObservedFailure& failure : run.failures) {
    if (failure.outcome == TaskOutcome::resubmitted) continue;
    std::optional<Symptom> symptom = executor_symptom(run, failure.text);
    if (failure.outcome == TaskOutcome::killed && !(symptom && symptom->code == "max_result_size")) continue;
    const bool says_little = !symptom || symptom->code.starts_with("other_");
    if (says_little && failure.outcome == TaskOutcome::fetch_failed) symptom = symptom_of("FetchFailed");
    if (says_little && failure.outcome == TaskOutcome::executor_lost) symptom = symptom_of("ExecutorLostFailure");
    if (!symptom) continue;
    symptom->stage = failure.stage;
    symptom->tasks = failure.count;
    symptom->place = place_of(run, failure);
    add_symptom(found, std::move(*symptom));
  }
}

/// The stage that was submitted last, of those that `wanted` accepts.
const eventlog::ObservedStage* latest_stage(const ObservedRun& run, const auto& wanted) {
  const eventlog::ObservedStage* latest = nullptr;
  for (const auto& [id, stage] : run.stages) {
    if (stage.submitted && wanted(stage) && (latest == nullptr || stage.submitted >= latest->submitted))
      latest = &stage;
  }
  return latest;
}

/// Failures of stages, jobs and queries. One that no task or executor explains happened on the driver.
void add_driver_symptoms(const ObservedRun& run, std::vector<Symptom>& found) {
  const auto add = [&](std::string_view text, const eventlog::ObservedStage* stage) {
    std::optional<Symptom> symptom = symptom_of(text, cluster_of(run));
    if (!symptom || std::ranges::count(found, symptom->code, &Symptom::code) > 0) return;
    if (symptom->kinds.size() > 1 && symptom->kinds.back() == FailureKind::driver_oom)
      symptom->kinds = {FailureKind::driver_oom};
    if (!symptom->stage && stage != nullptr) symptom->stage = stage->id;
    found.push_back(std::move(*symptom));
  };
  for (const auto& [id, stage] : run.stages) {
    if (stage.failure) add(*stage.failure, &stage);
  }
  for (const auto& job : run.jobs) {
    if (!job.second.failure) continue;
    add(*job.second.failure, latest_stage(run, [&](const auto& stage) { return stage.job == job.first; }));
  }
  for (const auto& query : run.executions) {
    if (query.second.error.empty()) continue;
    add(query.second.error, latest_stage(run, [&](const auto& stage) { return stage.execution == query.first; }));
  }
  if (run.exit_code.value_or(0) == 0) return;
  auto symptom = symptom_of(fmt::format("The driver ended with exit code {}", *run.exit_code), cluster_of(run));
  if (symptom && symptom->code != "other_exit") add_symptom(found, std::move(*symptom));
}

/// Executors also go when they are idle, so only a reason that names memory counts.
void add_executor_symptoms(const ObservedRun& run, std::vector<Symptom>& found) {
  for (const eventlog::ObservedExecutor& executor : run.executors) {
    std::optional<Symptom> symptom = executor_symptom(run, executor.removed_reason);
    if (!symptom || symptom->clue != Clue::certain) continue;
    const auto* running = latest_stage(run, [&](const auto& stage) { return stage.submitted <= executor.removed; });
    if (running != nullptr) symptom->stage = running->id;
    symptom->place = {executor.id, executor.host, executor.removed};
    add_symptom(found, std::move(*symptom));
  }
}

/// Spark's default stands in for a value that it would have refused, and so cannot have been in force.
Bytes driver_heap(const Settings& settings) try {
  return SettingReader{settings, {}}.size("spark.driver.memory").value_or(1_GiB);
} catch (const InputError&) {
  return 1_GiB;
}

/// A driver that runs out of memory often writes nothing more. What it had just been sent is then the only sign.
std::optional<Symptom> driver_crash(const ObservedRun& run) {
  // Rows on the heap take many times their compressed size, so this much can fill it.
  constexpr std::int64_t kTellingPartOfHeap = 10;
  const auto* last = latest_stage(run, [](const auto& stage) { return !stage.tasks.empty(); });
  if (last == nullptr || last->writes_shuffle || !run.settings) return std::nullopt;
  Bytes sent;
  for (const eventlog::ObservedTask& task : last->tasks) {
    if (task.metrics) sent = std::min(kMaxBytes, sent + task.metrics->result_size);
  }
  const Bytes heap = driver_heap(*run.settings);
  if (sent < heap / kTellingPartOfHeap) return std::nullopt;
  return Symptom{"driver_vanished",
                 Clue::likely,
                 {FailureKind::driver_oom},
                 "The log stops as the driver takes in large results, as it does when the driver runs out of memory. "
                 "A log that was copied from a running job looks the same.",
                 fmt::format("{} of compressed results for a heap of {}", to_string(sent), to_string(heap)),
                 last->id};
}

}  // namespace

std::vector<Symptom> symptoms_of(const ObservedRun& run) {
  std::vector<Symptom> found;
  add_task_symptoms(run, found);
  add_executor_symptoms(run, found);
  add_driver_symptoms(run, found);
  if (run.outcome != RunOutcome::succeeded && std::ranges::none_of(found, names_a_cause)) {
    if (auto crash = driver_crash(run)) found.push_back(std::move(*crash));
  }
  // Among equal clues, one in a stage that never got through says more than one that retries got past.
  const auto weight = [&](const Symptom& symptom) {
    const auto stage = symptom.stage ? run.stages.find(*symptom.stage) : run.stages.end();
    const bool fatal = stage == run.stages.end() || stage->second.failure || !stage->second.completed;
    return std::tuple{symptom.clue, fatal || symptom.tasks == 0, symptom.tasks};
  };
  std::ranges::stable_sort(found, std::greater{}, weight);
  return found;
}

std::optional<Symptom> memory_trouble(const ObservedRun& run) {
  const std::vector<Symptom> found = symptoms_of(run);
  if (found.empty()) return std::nullopt;
  // An ambiguous loss is put down to memory only when the run died and nothing else explains that.
  const auto explains = [](const Symptom& each) { return names_a_cause(each) && each.kinds.empty(); };
  const bool unexplained = run.outcome == RunOutcome::failed && std::ranges::none_of(found, explains);
  return found.front().clue >= (unexplained ? Clue::possible : Clue::likely) ? std::optional{found.front()}
                                                                             : std::nullopt;
}

}  // namespace spillway::symptoms
