#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/config/effective_cluster.h"
#include "tools/inference/calibrate/outcome.h"
#include "tools/planning/commands.h"
#include "tools/planning/diagnose/fixes_and_findings.h"

namespace spillway::planning {
namespace {

using symptoms::Clue;
using symptoms::Symptom;

/// From here on, listing files takes a good part of a usual driver's heap.
constexpr double kManyFiles = 1e6;

bool assumes(const Workload& workload, std::string_view code) {
  return std::ranges::count(workload.assumptions, code, &Assumption::code) > 0;
}

double most_files(const Workload& workload, double scale) {
  double most = 0;
  for (const FileRead* files : operators_of<FileRead>(workload))
    most = std::max(most, scaled(static_cast<double>(files->count), files->volume.scaling, scale));
  return most;
}

/// What to do about a failure that is only predicted, where no change of settings removes it.
std::string_view advice_for(FailureKind kind) {
  constexpr std::array<std::string_view, kFailureNames.size()> kAdvice{
      "Give each task less data or a larger share of the pool, or use a sort-merge join, which can spill.",
      "Look for one key, group or record that a task must hold whole: salt it, filter it or aggregate it in two steps.",
      "Raise spark.executor.memoryOverhead or run fewer tasks at once, and see what else runs on the node.",
      "Raise spark.executor.pyspark.memory if it is set; else make the function's batches or groups smaller.",
      "Raise spark.driver.memory, or write the result to storage instead of collecting it.",
      "Write the result to storage instead of collecting it.",
      "Remove the broadcast hint, or filter that side of the join.",
      "Give the nodes more local disk, or use more nodes. --node-disk lets a replay check a size.",
      "`spillway layout` shows the sizes that these nodes accept."};
  return kAdvice.at(static_cast<std::size_t>(kind));
}

/// Answers in three steps: what the evidence shows, what a replay adds, and what to change.
class Diagnosis {
 public:
  Diagnosis(const input::Input& input, SimulationOptions options, const ReportProgress& progress)
      : input_{input},
        options_{std::move(options)},
        progress_{progress},
        workload_{input.workload},
        files_{most_files(input.workload, options_.scale)},
        result_{.name = input.name.empty() ? "Diagnosis" : input.name,
                .cluster = effective_cluster(input.shape),
                .form = input.form} {}

  results::DiagnoseResult answer(const std::optional<std::string>& pasted) {
    std::ignore = resolve_conf(input_.shape);  // refuses a bad setting before a replay can pass it off as inconclusive
    read_evidence(pasted);
    replay();
    options_.timeline = false;
    name_cause();
    if (replay_shows_the_problem()) search();
    if (!result_.fix && symptom_ && !already_safe()) fix_from_message();
    add_advice();
    add_remarks();
    return std::move(result_);
  }

 private:
  void read_evidence(const std::optional<std::string>& pasted) {
    if (input_.log) {
      const std::vector<Symptom>& logged = result_.evidence = symptoms::symptoms_of(input_.log->run);
      result_.observed = eventlog::totals_of(input_.log->run);
      symptom_ = symptoms::memory_trouble(input_.log->run);
      if (!symptom_ && !logged.empty() && input_.log->run.outcome != eventlog::RunOutcome::succeeded) {
        symptom_ = logged.front();
        symptom_->kinds.clear();  // something else explains the run's end as well
      }
    }
    if (!pasted) return;
    std::optional<Symptom> symptom = symptoms::symptom_of(*pasted, result_.cluster);
    if (!symptom) {
      throw InputError{"", "--symptom", "holds no error message or exit code that Spillway knows",
                       "paste the first error with its \"Caused by\" lines, or an exit code such as 137; give a "
                       "container's log, or - for standard input, as the input"};
    }
    result_.evidence.insert(result_.evidence.begin(), *symptom);
    is_pasted_ = symptom->clue >= Clue::limit || !symptom_;
    if (is_pasted_) symptom_ = std::move(symptom);
  }

  [[nodiscard]] bool has_job() const { return input_.log || !workload_.stages.empty(); }

  /// Which of the symptom's kinds a failure of the replay can stand for.
  [[nodiscard]] bool explains_symptom(const std::optional<Failure>& failure) const {
    return symptom_ && failure && symptom_->code != symptoms::kVirtualMemoryKill &&
           std::ranges::count(symptom_->kinds, failure->kind) > 0;
  }

  /// A kill says how much lay outside the heap, but not how much of the heap was resident. Raising a size until a
  /// replay is killed would put all of the heap's unused part into the overhead.
  [[nodiscard]] bool may_raise_sizes() const {
    if (!is_pasted_ || !symptom_ || symptom_->kinds.empty() || symptom_->outside_heap) return false;
    return symptom_->kinds.front() != FailureKind::container_killed && symptom_->code != "array_size" &&
           symptom_->process != symptoms::Process::application_master;
  }

  [[nodiscard]] Prediction replay_on(const Shape& shape) const {
    Prediction prediction{
        .seed = options_.seed, .verdict = Verdict::inconclusive, .reason = "There is no log or scenario to replay."};
    if (has_job()) {
      // A job too large to replay can still be diagnosed from its message or its number of files.
      prediction = symptom_ || files_ >= kManyFiles ? try_simulate(workload_, shape, options_)
                                                    : simulate(workload_, shape, options_);
    }
    if (prediction.verdict == Verdict::inconclusive) prediction.layout = compute_layout(shape);
    return prediction;
  }

  void replay() {
    result_.prediction = replay_on(input_.shape);
    if (!symptom_ || !may_raise_sizes() || !results::has_figures(result_.prediction)) return;
    Symptom symptom = *symptom_;
    std::erase(symptom.kinds, FailureKind::container_killed);
    if (inference::bound_by_symptom(symptom, input_.shape, options_.scale, workload_)) {
      result_.prediction = replay_on(input_.shape);
    }
  }

  /// The failure that was seen, where the replay can add to it, else the one that the replay predicts.
  void name_cause() {
    const Prediction& prediction = result_.prediction;
    const std::optional<Failure>& failure = prediction.failure;
    const bool observed = symptom_ && !symptom_->kinds.empty();
    const bool names_a_limit = symptom_ && symptom_->clue == Clue::limit;
    if (failure && (observed ? explains_symptom(failure) : !names_a_limit)) {
      const auto stage = failure->stage ? std::optional{prediction.stages[*failure->stage].id} : std::nullopt;
      result_.cause = {failure->kind, stage, failure->message, observed, true};
    } else if (observed) {
      result_.cause = {symptom_->kinds.front(), symptom_->stage, std::string{symptom_->meaning}, true, false};
    } else if (!names_a_limit && files_ >= kManyFiles &&
               heap_for_files(files_) > prediction.layout.driver_usable_heap) {
      symptom_ = Symptom{"many_files", Clue::likely, {FailureKind::driver_oom}};
      result_.cause = {FailureKind::driver_oom, std::nullopt,
                       "The list of input files does not fit the driver's heap."};
    }
    if (result_.cause && observed) result_.cause->outside_heap = symptom_->outside_heap;
  }

  /// With changes, a failed log's trouble may be gone already.
  [[nodiscard]] bool has_changes() const { return input_.log && !is_pasted_ && !is_as_logged(input_, options_); }
  [[nodiscard]] bool already_safe() const {
    return result_.cause && has_changes() && is_safe(result_.prediction.verdict);
  }

  [[nodiscard]] bool replay_shows_the_problem() const {
    const Prediction& prediction = result_.prediction;
    if (prediction.verdict == Verdict::inconclusive) return false;
    if (!result_.cause) return !symptom_ && prediction.verdict != Verdict::fits;
    // The replay's driver dies of its heap, or of a pandas frame; neither says what else filled its container.
    if (result_.cause->outside_heap && is_pasted_) return false;
    return prediction.failure && (result_.cause->replayed || has_changes());
  }

  void search() {
    std::vector<results::ShapeResult> fixes =
        search_fixes(workload_, input_.shape, result_.prediction, options_, progress_);
    result_.will_not_help = guesses_in_vain({workload_, input_.shape}, result_.prediction, fixes, options_);
    if (fixes.empty()) return;
    result_.alternatives.assign(fixes.begin() + 1, fixes.end());
    results::Fix fix{std::move(fixes.front()), "high",
                     "It holds in every trial, and at the upper bound of every size."};
    const bool observed = result_.cause && result_.cause->observed;
    if (observed && symptom_ && symptom_->clue != Clue::certain) {
      fix.confidence = "low";
      fix.basis =
          "The evidence has other causes too. If this is the one, the change holds up to the plausible upper "
          "bound of what the job needs.";
    } else if (assumes(workload_, "bounded_by_failure")) {
      fix.confidence = "medium";
      fix.basis =
          "The failure shows only the least that the job needs. The change holds up to the upper bound among the "
          "assumptions, and the real need may lie beyond it.";
    } else if (observed) {
      fix.basis = "The model meets this failure from the job's sizes alone. " + fix.basis;
    }
    if (assumes(workload_, "later_stages_unknown")) fix.basis += " Stages that the run never reached are not covered.";
    result_.fix = std::move(fix);
  }

  /// The change, and with it the smallest fix for any other failure that its replay meets.
  [[nodiscard]] std::optional<results::ShapeResult> replayed(const MessageFix& fix) const {
    const Shape shape = with_overrides(input_.shape, fix.conf);
    results::ShapeResult change{fix.name, fix.conf, replay_on(shape)};
    if (!change.prediction.failure) return change;
    auto further = search_fixes(workload_, shape, change.prediction, options_, progress_);
    if (further.empty()) return std::nullopt;
    results::ShapeResult& both = further.front();
    both.conf.merge(change.conf);
    both.name = both.name == fix.name ? fix.name : fmt::format("{} and {}", fix.name, both.name);
    return std::move(both);
  }

  void fix_from_message() {
    // Where the search has tried these changes on the failure itself, arithmetic adds nothing.
    if (!symptom_ || replay_shows_the_problem()) return;
    JobCounts counts{.files = files_};
    for (const StagePrediction& stage : result_.prediction.stages) counts.tasks = std::max(counts.tasks, stage.tasks);
    const auto kind = result_.cause ? std::optional{result_.cause->kind} : std::nullopt;
    for (const MessageFix& fix : fixes_from_message(*symptom_, kind, input_.shape, counts)) {
      std::optional<results::ShapeResult> change = replayed(fix);
      if (!change) continue;
      if (result_.fix) {
        result_.alternatives.push_back(std::move(*change));
        continue;
      }
      const bool sure_of_cause = symptom_->clue == Clue::certain || symptom_->clue == Clue::limit;
      result_.fix = {std::move(*change), sure_of_cause ? "medium" : "low",
                     fix.basis + (sure_of_cause ? "" : " The evidence has other causes too."), true};
    }
  }

  void note(std::string code, std::string message, std::optional<int> stage = {}) {
    result_.findings.push_back({std::move(code), stage, std::move(message)});
  }

  void add_advice() {
    if (already_safe()) return note("already_safe", "With the changes that you gave, the job replays as safe.");
    const std::optional<results::Cause>& cause = result_.cause;
    if (files_ >= kManyFiles &&
        (!cause || cause->kind == FailureKind::driver_oom || cause->kind == FailureKind::result_too_large)) {
      note("many_files",
           fmt::format("The job lists {:.3g} million files in one stage, which take about {} of the driver's "
                       "heap. Compact them, or read fewer folders at a time.",
                       files_ / 1e6, to_string(heap_for_files(files_))));
    }
    if (symptom_) {
      if (!symptom_->activity.empty()) note("stack", std::string{symptom_->activity}, symptom_->stage);
      add_figure_findings(*symptom_, input_.shape, result_.findings);
    }
    if (result_.fix && !result_.fix->from_message && !is_pasted_) return;
    if (symptom_ && symptom_->outside_heap) {
      note("advice", "Outside its heap the driver holds Python's memory, such as a pandas frame, and native buffers.");
    } else if (symptom_ && !symptom_->advice.empty() && (!cause || cause->observed)) {
      note("advice", std::string{symptom_->advice}, symptom_->stage);
    } else if (cause && !result_.fix) {
      note("advice", fmt::format("No change of settings is backed by a replay. {}", advice_for(cause->kind)),
           cause->stage);
    }
  }

  void add_remarks_on_fix(const results::ShapeResult& change) {
    for (std::string& sentence : settings_set_in_code(workload_, change.conf)) note("set_in_code", std::move(sentence));
    const std::string_view worker = change.prediction.layout.worker_type;
    if (worker != result_.prediction.layout.worker_type) {
      note("worker_type", fmt::format("Glue sizes executors by the worker type: choose {}.", worker));
    }
  }

  void add_remarks() {
    const Prediction& prediction = result_.prediction;
    if (result_.fix) add_remarks_on_fix(result_.fix->change);
    if (!has_job()) {
      for (std::string& sentence : cluster_assumptions(input_.shape)) note("cluster_assumed", std::move(sentence));
      return note("no_log",
                  "An event log would show the stage and table, whether a few skewed tasks or all are too "
                  "large, and which smallest change survives a replay. Set spark.eventLog.enabled=true, and "
                  "give `spillway diagnose` the log of a failed run or of a healthy one.");
    }
    if (prediction.verdict == Verdict::inconclusive && (!result_.evidence.empty() || result_.cause)) {
      note("no_replay", "There is no replay. " + prediction.reason);
    } else if (prediction.failure && !(result_.cause && result_.cause->replayed)) {
      note("also_predicted", fmt::format("The replay has another failure: {}.", prediction.failure->message));
    }
    // A job that died gets no advice on spill or unused memory.
    if (!result_.cause && !symptom_) add_waste_findings(input_, prediction, options_, result_.findings);
    add_logging_finding(input_, result_.findings);
  }

  const input::Input& input_;
  SimulationOptions options_;
  const ReportProgress& progress_;
  Workload workload_;
  double files_;
  results::DiagnoseResult result_;
  std::optional<Symptom> symptom_;  ///< what the job died of, or lost tasks to
  bool is_pasted_ = false;
};

}  // namespace

results::DiagnoseResult diagnose(const input::Input& input, const std::optional<std::string>& symptom,
                                 SimulationOptions options, const ReportProgress& progress) {
  const auto pasted = symptom && input.error_log ? *symptom + '\n' + *input.error_log
                      : symptom                  ? symptom
                                                 : input.error_log;
  return Diagnosis{input, std::move(options), progress}.answer(pasted);
}

}  // namespace spillway::planning
