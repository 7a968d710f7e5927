#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/cluster/driver.h"
#include "model/config/effective_cluster.h"
#include "model/config/platform.h"
#include "model/workload/residuals.h"
#include "tools/inference/calibrate/calibrate.h"
#include "tools/planning/commands.h"
#include "tools/planning/diagnose/fixes.h"

namespace spillway::planning {
namespace {

using symptoms::Clue;
using symptoms::Symptom;

/// From here on, listing files takes a good part of a usual driver's heap.
constexpr double kManyFiles = 1e6;
constexpr std::size_t kSpillingStagesNamed = 3;
/// Shares of the time of a job that takes at least these seconds.
constexpr double kIdleWorthNaming = 0.1;
constexpr double kDriverWorthNaming = 0.25;
constexpr double kLeastSecondsToIdle = 30;

/// The findings on stages that spill, the one that spills most first.
using Spills = std::multimap<Bytes, results::Finding, std::greater<>>;

/// `skew` is the largest task's input over the median's.
void add_spill(Spills& spills, int stage, Bytes spilled, std::int64_t spilling, std::int64_t tasks, double skew) {
  if (spilled == 0_B) return;
  results::Finding finding{
      "spill_skewed", stage,
      fmt::format("it is skewed, and the largest reads {:.1f} times the median. If one key is the cause, more "
                  "partitions will not divide it; salt or filter that key.",
                  skew)};
  if (skew < 2) finding = {"spill_marginal", stage, "its tasks are alike, and close to their share of the pool."};
  if (2 * spilling > tasks)
    finding = {"spill_everywhere", stage, "its tasks are too large for their share of the pool."};
  finding.message.insert(
      0, fmt::format("Stage {} spills {} from memory in {} of {} tasks: ", stage, to_string(spilled), spilling, tasks));
  spills.emplace(spilled, std::move(finding));
}

/// Returns the share of task time that went to GC.
double add_logged_spills(Spills& spills, const eventlog::ObservedRun& run) {
  double collecting = 0;
  double running = 0;
  for (const auto& [id, stage] : run.stages) {
    Bytes spilled;
    std::int64_t spilling = 0;
    std::vector<double> rows;
    for (const eventlog::ObservedTask& task : stage.tasks) {
      if (!task.metrics) continue;
      collecting += static_cast<double>(task.metrics->gc_time);
      running += static_cast<double>(task.metrics->run_time + task.metrics->deserialize_time);
      if (task.outcome != eventlog::TaskOutcome::success) continue;
      spilled += task.metrics->memory_spilled;
      spilling += task.metrics->memory_spilled > 0_B ? 1 : 0;
      rows.push_back(static_cast<double>(task.metrics->input_records + task.metrics->shuffle_read_records));
    }
    std::ranges::sort(rows);
    if (!rows.empty())
      add_spill(spills, id, spilled, spilling, std::ssize(rows),
                rows.back() / std::max(rows[(rows.size() - 1) / 2], 1.0));
  }
  return running > 0 ? std::min(collecting / running, 1.0) : 0;
}

/// Answers in three steps: what the evidence shows, what a replay adds, and what to change.
struct Diagnosis {
  const input::Input& input;
  SimulationOptions options;
  const ReportProgress& progress;
  results::DiagnoseResult result{subject_of(input, options.scale)};
  Workload workload = input.workload;  ///< with its sizes raised to what a pasted message shows
  bool has_job = input.log || !workload.stages.empty();
  double files = 0;                ///< the most that one stage lists
  std::optional<Symptom> symptom;  ///< what the job died of, or lost tasks to
  bool is_pasted = false;

  [[nodiscard]] Bytes heap_for_files() const {
    return Bytes::checked(std::min(files * kFileMetadata, symptoms::kLargestFigure.real()));
  }

  void read_log(const eventlog::ObservedRun& run) {
    result.observed = eventlog::totals_of(run);
    result.evidence = symptoms::symptoms_of(run);
    symptom = symptoms::memory_trouble(run);
    if (symptom || result.evidence.empty() || run.outcome == eventlog::RunOutcome::succeeded) return;
    symptom = result.evidence.front();
    symptom->kinds.clear();  // something else explains the run's end as well
  }

  void read_message(const std::string& text) {
    const std::optional<Symptom> pasted = symptoms::symptom_of(text, result.cluster);
    if (!pasted) {
      throw InputError{"", "--symptom", "holds no error message or exit code that Spillway knows",
                       "paste the first error with its \"Caused by\" lines, or an exit code such as 137; give a "
                       "container's log, or - for standard input, as the input"};
    }
    result.evidence.insert(result.evidence.begin(), *pasted);
    is_pasted = pasted->clue >= Clue::limit || !symptom;
    if (is_pasted) symptom = pasted;
  }

  [[nodiscard]] Prediction replay_on(const Shape& shape) const {
    Prediction prediction{
        .seed = options.seed, .verdict = Verdict::inconclusive, .reason = "There is no log or scenario to replay."};
    // A job too large to replay can still be diagnosed from its message or its number of files.
    if (has_job) prediction = (symptom || files >= kManyFiles ? try_simulate : simulate)(workload, shape, options);
    if (prediction.verdict == Verdict::inconclusive) prediction.layout = compute_layout(shape);
    return prediction;
  }

  /// Raises the likeliest size until the replay fails as the pasted message says. That is not done for a container: a
  /// kill does not say how much of the heap was resident, and all of its unused part would go into the overhead.
  void replay() {
    result.prediction = replay_on(input.shape);
    if (!is_pasted || symptom->kinds.empty() || symptom->kinds.front() == FailureKind::container_killed ||
        symptom->outside_heap || symptom->process == symptoms::Process::application_master ||
        symptom->code == "array_size" || !results::has_figures(result.prediction))
      return;
    Symptom of_heap = *symptom;
    std::erase(of_heap.kinds, FailureKind::container_killed);
    if (inference::bound_by_symptom(of_heap, input.shape, options.scale, workload))
      result.prediction = replay_on(input.shape);
  }

  /// The failure that was seen, where the replay can add to it, else the one that the replay predicts.
  void name_cause() {
    if (symptom && symptom->clue == Clue::limit) return;
    const Prediction& prediction = result.prediction;
    const std::optional<Failure>& failure = prediction.failure;
    const bool observed = symptom && !symptom->kinds.empty();
    if (failure && (!observed || (symptom->code != symptoms::kVirtualMemoryKill &&
                                  std::ranges::count(symptom->kinds, failure->kind) > 0))) {
      const auto stage = failure->stage ? std::optional{prediction.stages[*failure->stage].id} : std::nullopt;
      result.cause = {failure->kind, stage, failure->message, observed, true, observed && symptom->outside_heap};
    } else if (observed) {
      result.cause = {symptom->kinds.front(), symptom->stage, std::string{symptom->meaning}, true, false,
                      symptom->outside_heap};
    } else if (files >= kManyFiles && heap_for_files() > prediction.layout.driver_usable_heap) {
      symptom = Symptom{"many_files", Clue::likely, {FailureKind::driver_oom}};
      result.cause = {FailureKind::driver_oom, std::nullopt, "The list of input files does not fit the driver's heap."};
    }
  }

  /// With changes, a failed log's trouble may be gone already.
  [[nodiscard]] bool has_changes() const { return input.log && !is_pasted && !is_as_logged(input, options); }

  [[nodiscard]] bool replay_shows_the_problem() const {
    const Prediction& prediction = result.prediction;
    if (prediction.verdict == Verdict::inconclusive) return false;
    if (!result.cause) return !symptom && prediction.verdict != Verdict::fits;
    // The replay's driver dies of its heap, or of a pandas frame; neither says what else filled its container.
    if (result.cause->outside_heap && is_pasted) return false;
    return prediction.failure && (result.cause->replayed || has_changes());
  }

  void fix_by_replay() {
    const MoveStart from{workload, input.shape};
    const std::vector<results::ShapeResult> fixes = search_fixes(from, result.prediction, options, progress);
    result.will_not_help = guesses_in_vain(from, result.prediction, fixes, options);
    if (fixes.empty()) return;
    result.alternatives.assign(fixes.begin() + 1, fixes.end());
    results::Fix& fix = result.fix.emplace(
        results::Fix{fixes.front(), "high", "It holds in every trial, and at the upper bound of every size."});
    const bool observed = result.cause && result.cause->observed;
    if (observed && symptom->clue != Clue::certain) {
      fix.confidence = "low";
      fix.basis =
          "The evidence has other causes too. If this is the one, the change holds up to the plausible upper "
          "bound of what the job needs.";
    } else if (std::ranges::count(workload.assumptions, "bounded_by_failure", &Assumption::code) > 0) {
      fix.confidence = "medium";
      fix.basis =
          "The failure shows only the least that the job needs. The change holds up to the upper bound among the "
          "assumptions, and the real need may lie beyond it.";
    } else if (observed) {
      fix.basis = "The model meets this failure from the job's sizes alone. " + fix.basis;
    }
    if (results::is_part_of_a_run(workload.assumptions))
      fix.basis += " Stages that the run never reached are not covered.";
  }

  /// Each change comes with the smallest fix for any other failure that its replay meets.
  void fix_by_message() {
    std::int64_t tasks = 0;
    for (const StagePrediction& stage : result.prediction.stages) tasks = std::max(tasks, stage.tasks);
    const auto kind = result.cause ? std::optional{result.cause->kind} : std::nullopt;
    const bool sure = symptom->clue == Clue::certain || symptom->clue == Clue::limit;
    for (const MessageFix& fix : fixes_from_message(*symptom, kind, input.shape, tasks, heap_for_files())) {
      const Shape shape = with_overrides(input.shape, fix.conf);
      results::ShapeResult change{fix.name, fix.conf, replay_on(shape)};
      if (change.prediction.failure) {
        auto further = search_fixes({workload, shape}, change.prediction, options, progress);
        if (further.empty()) continue;
        change = std::move(further.front());
        change.conf.insert(fix.conf.begin(), fix.conf.end());
        if (change.name != fix.name) change.name.insert(0, fix.name + " and ");
      }
      if (result.fix) {
        result.alternatives.push_back(std::move(change));
      } else {
        result.fix = {std::move(change), sure ? "medium" : "low",
                      fix.basis + (sure ? "" : " The evidence has other causes too."), true};
      }
    }
  }

  void note(const char* code, std::string_view message, std::optional<int> stage = {}) {
    if (!message.empty()) result.findings.push_back({code, stage, std::string{message}});
  }

  void add_advice() {
    const std::optional<results::Cause>& cause = result.cause;
    if (files >= kManyFiles &&
        (!cause || cause->kind == FailureKind::driver_oom || cause->kind == FailureKind::result_too_large)) {
      note("many_files",
           fmt::format("The job lists {:.3g} million files in one stage, which take about {} of the driver's "
                       "heap. Compact them, or read fewer folders at a time.",
                       files / 1e6, to_string(heap_for_files())));
    }
    if (symptom) {
      note("stack", symptom->activity, symptom->stage);
      add_figure_findings(*symptom, result.prediction.layout, result.findings);
    }
    if (result.fix && !result.fix->from_message && !is_pasted) return;
    if (symptom && (!cause || cause->observed)) {
      note("advice", symptom->advice, symptom->stage);
    } else if (cause && !result.fix) {
      const std::string whole =
          " Look for one key, group or record that a task must hold whole: salt it, filter it or aggregate it in two "
          "steps.";
      const bool of_task = cause->kind == FailureKind::heap_oom || cause->kind == FailureKind::execution_oom;
      note("advice", "No change of settings is backed by a replay." + (of_task ? whole : ""), cause->stage);
    }
  }

  /// A log's own figures are used where the question is about its own shape and data.
  void add_spill_and_gc() {
    const bool as_logged = is_as_logged(input, options);
    Spills spills;
    const double gc_share = as_logged ? add_logged_spills(spills, input.log->run) : result.prediction.gc_share;
    for (const StagePrediction& stage : as_logged ? std::span<const StagePrediction>{} : result.prediction.stages) {
      add_spill(spills, stage.id, stage.spill.memory.median, std::min(stage.spilling_tasks, stage.tasks), stage.tasks,
                stage.task_bytes[4].real() / std::max(stage.task_bytes[2].real(), 1.0));
    }
    while (spills.size() > kSpillingStagesNamed) spills.erase(std::prev(spills.end()));
    for (const auto& [spilled, finding] : spills) result.findings.push_back(finding);
    if (gc_share > 0.1) {
      note("gc_pressure",
           fmt::format("Garbage collection {} {:.0f}% of task time. Above 10% it usually means a heap that "
                       "is nearly full: try more heap, fewer cores or less cached data.",
                       as_logged ? "took" : "is estimated at", 100 * gc_share));
    }
    const bool succeeded = !input.log || input.log->run.outcome == eventlog::RunOutcome::succeeded;
    if (spills.empty() && succeeded && result.prediction.verdict == Verdict::fits) add_unused_memory();
  }

  /// Names the smallest heap on which the job still fits at the upper bounds.
  void add_unused_memory() {
    const Workload upper = at_upper_bounds(workload);
    const auto evicts = [](const CachePrediction& cache) { return cache.evicted > 0_B || cache.resident_fraction < 1; };
    std::optional<Bytes> enough;
    for (const results::Overrides& change : steps_of("less heap", {workload, input.shape})) {
      const Prediction after = try_simulate(upper, with_overrides(input.shape, change), with_trials(3, options));
      if (after.verdict != Verdict::fits || std::ranges::any_of(after.caches, evicts)) break;
      enough = after.layout.heap;
    }
    if (!enough) return;
    note("unused_memory",
         fmt::format("Memory goes unused: the replay still fits on a heap of {} in place of {}.{} `spillway recommend` "
                     "weighs cores and cost too.",
                     to_string(*enough), to_string(result.prediction.layout.heap),
                     input.log ? " Come down in steps if the job's own code holds memory." : ""));
  }

  /// Executors that run no task, and time in which only the driver works, where either is a large part of the job.
  void add_idle_time() {
    const Prediction& prediction = result.prediction;
    const double seconds = prediction.seconds.median;
    if (!results::finishes(prediction) || seconds < kLeastSecondsToIdle) return;
    const double held = prediction.cost.core_hours * 3600 * prediction.layout.slots / prediction.layout.cores;
    if (const double idle = 1 - (prediction.task_seconds / held);
        idle > kIdleWorthNaming && prediction.layout.executors_granted > 1) {
      note("idle_executors", fmt::format("The executors are idle for {:.0f}% of the time that they are held. `spillway "
                                         "recommend` tries fewer of them, and dynamic allocation.",
                                         100 * idle));
    }
    std::multimap<double, double> ends_by_start;
    for (const StagePrediction& stage : prediction.stages)
      ends_by_start.emplace(stage.start_seconds, stage.start_seconds + stage.seconds);
    double on_driver = seconds;
    for (double covered = 0; const auto& [start, end] : ends_by_start) {
      on_driver -= std::max(end - std::max(start, covered), 0.0);
      covered = std::max(covered, end);
    }
    if (on_driver <= kDriverWorthNaming * seconds) return;
    note("driver_time", fmt::format("No stage runs for {:.0f}% of the job's time, while the driver works or waits. "
                                    "More executors do not shorten that.",
                                    100 * on_driver / seconds));
  }

  void add_remarks() {
    const Prediction& prediction = result.prediction;
    if (result.fix) {
      for (const std::string& sentence : settings_set_in_code(workload, result.fix->change.conf))
        note("set_in_code", sentence);
      if (const auto worker = result.fix->change.prediction.layout.worker_type; worker != prediction.layout.worker_type)
        note("worker_type", fmt::format("{} sizes executors by the worker type: choose {}.",
                                        rules_in_force(result.cluster).title, worker));
    }
    if (!has_job) {
      for (const std::string& sentence : cluster_assumptions(input.shape)) note("cluster_assumed", sentence);
      return note("no_log",
                  "An event log would show the stage and table, whether a few skewed tasks or all are too "
                  "large, and which smallest change survives a replay. Set spark.eventLog.enabled=true, and "
                  "give `spillway diagnose` the log of a failed run or of a healthy one.");
    }
    if (prediction.verdict == Verdict::inconclusive && (!result.evidence.empty() || result.cause)) {
      note("no_replay", "There is no replay. " + prediction.reason);
    } else if (prediction.failure && !(result.cause && result.cause->replayed)) {
      note("also_predicted", fmt::format("The replay has another failure: {}.", prediction.failure->message));
    }
    // A job that died gets no advice on spill or unused memory.
    if (!result.cause && !symptom) {
      add_spill_and_gc();
      add_idle_time();
    }
  }
};

}  // namespace

results::DiagnoseResult diagnose(const input::Input& input, const std::optional<std::string>& symptom,
                                 SimulationOptions options, const ReportProgress& progress) {
  std::ignore = resolve_conf(input.shape);  // refuses a bad setting before a replay can pass it off as inconclusive
  Diagnosis work{input, std::move(options), progress};
  if (input.name.empty()) work.result.name = "Diagnosis";
  for (const FileRead* files : operators_of<FileRead>(input.workload))
    work.files =
        std::max(work.files, scaled(static_cast<double>(files->count), files->volume.scaling, work.options.scale));
  if (input.log) work.read_log(input.log->run);
  if (symptom || input.error_log) work.read_message(symptom.value_or("") + '\n' + input.error_log.value_or(""));
  work.replay();
  work.options.timeline = false;
  work.name_cause();
  if (work.result.cause && work.has_changes() && is_safe(work.result.prediction.verdict)) {
    work.note("already_safe", "With the changes that you gave, the job replays as safe.");
  } else {
    if (work.replay_shows_the_problem()) {
      work.fix_by_replay();
    } else if (work.symptom) {
      work.fix_by_message();
    }
    work.add_advice();
  }
  work.add_remarks();
  return std::move(work.result);
}

}  // namespace spillway::planning
