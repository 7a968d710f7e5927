#include "tools/input/input.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <variant>

#include "model/config/input_error.h"
#include "model/config/platform.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/partitioning/stage_tasks.h"
#include "model/workload/workload.h"
#include "tools/eventlog/totals.h"
#include "tools/inference/infer.h"
#include "tools/inference/observed_shape.h"
#include "tools/symptoms/symptoms.h"

namespace spillway::input {
namespace {

using eventlog::ObservedRun;
using eventlog::RunOutcome;

constexpr Bytes kMaxScenarioFile = 256_MiB;
/// The bytes that show what kind of text a file holds.
constexpr std::size_t kHead = 4096;

void drop_secrets(Shape& shape) {
  shape.conf = model_settings(shape.conf);
  for (const auto& [key, value] : std::exchange(shape.overrides, {})) {
    const Settings kept = model_settings({{key, value.value_or("")}});
    if (value && kept.contains(key)) {
      shape.overrides[key] = kept.at(key);
    } else if (value ? shape.conf.contains(key) : find_setting(key) != nullptr) {
      shape.overrides[key] = std::nullopt;
    }
  }
}

void drop_secrets(Workload& workload) {
  for (auto& stage : workload.stages) stage.conf = model_settings(stage.conf);
  for (auto& [name, settings] : workload.profiles) settings = model_settings(settings);
}

/// What `other` shows that `first` does not, as a phrase.
std::optional<std::string> why_better_first(const ObservedRun& first, const ObservedRun& other) {
  constexpr double kNotablyMore = 1.2;
  if (inference::why_inconclusive(first)) return "supports a verdict";
  if (symptoms::memory_trouble(other) && !symptoms::memory_trouble(first)) return "ran out of memory";
  if (first.outcome != RunOutcome::succeeded && other.outcome == RunOutcome::succeeded) return "ran to its end";
  const double rows = rows_read(first);
  if (rows == 0 || rows_read(other) <= kNotablyMore * rows) return std::nullopt;
  return fmt::format("read {:.1f} times as many rows", rows_read(other) / rows);
}

/// Says what a prediction from these runs of one job leaves out.
void warn_about_logs(const std::vector<ObservedRun>& runs, Input& input) {
  const auto warn = [&](std::string_view sentence, const auto&... words) {
    input.warnings.push_back(fmt::format(fmt::runtime(sentence), words...));
  };
  const ObservedRun& first = runs.front();
  if (first.outcome != RunOutcome::succeeded && !symptoms::memory_trouble(first) && !inference::why_inconclusive(first))
    warn("the run {}, so the answer covers only the stages that it began",
         first.outcome == RunOutcome::failed ? "failed" : "is unfinished");
  for (const std::string& key : inference::settings_not_in_force(first))
    warn("the log's {} is left out: Spark would refuse its value, so the run did not use it", key);
  for (std::size_t index = 1; index < runs.size(); ++index) {
    const ObservedRun& other = runs[index];
    if (other.app_name != first.app_name)
      warn("the logs are taken as runs of one job, but one is named {} and another {}", quote(first.app_name),
           quote(other.app_name));
    if (const auto reason = inference::why_inconclusive(other)) {
      warn("log {} is left out. {}", index + 1, *reason);
    } else if (const auto better = why_better_first(first, other)) {
      warn("log {} {}, but only the first gives stages and sizes: name it first to plan for it", index + 1, *better);
    }
  }
}

void take_logs(std::vector<ObservedRun> runs, const eventlog::ReadOptions& options, Input& input) {
  auto inferred = inference::infer(runs, options.checkpoint);
  warn_about_logs(runs, input);
  ObservedRun& run = runs.front();
  const auto platform = run.settings ? platform_that_wrote(*run.settings) : std::nullopt;
  const auto job_name = platform ? rules_of(*platform).job_name : nullptr;
  input.name = job_name != nullptr ? job_name(run.app_name, *run.settings) : run.app_name;
  input.workload = canonical(std::move(inferred.workload));
  input.unchanged = inferred.shape;
  input.log = std::make_shared<Logged>(Logged{std::move(run), std::move(inferred.shape), std::move(inferred.audit)});
}

double mean_seconds_of(const Stage& stage) { return stage.time ? stage.time->mean_seconds : 0; }

/// All 0 where no stage needs them, or the shape is not one that Spark would take, which the flags may yet mend.
std::vector<double> mean_bytes_if_needed(const Workload& workload, const Shape& shape) try {
  const bool needed = std::ranges::any_of(workload.stages, mean_seconds_of);
  return needed ? mean_task_bytes(workload, shape) : std::vector<double>(workload.stages.size());
} catch (const InputError&) {
  return std::vector<double>(workload.stages.size());
}

/// A stage's plain `task_seconds` is the time of its mean task under the scenario's own shape and data. This restates
/// each as a time for each GiB, which holds under any shape. A named shape's own figure goes with that shape.
void restate_mean_times(scenario::Scenario& file) {
  if (!file.workload) return;
  const auto restate = [](Stage& stage, double mean_bytes) {
    if (mean_seconds_of(stage) == 0 || mean_bytes <= 0) return;
    stage.time->seconds_per_gib += std::exchange(stage.time->mean_seconds, 0) * (1_GiB).real() / mean_bytes;
  };
  std::vector<Stage>& stages = file.workload->stages;
  const std::vector<double> own = mean_bytes_if_needed(*file.workload, file.shape);
  for (scenario::NamedShape& named : file.shapes) {
    if (!named.workload) continue;
    const std::vector<double> changed = mean_bytes_if_needed(*named.workload, named.shape);
    for (StageIndex index = 0; index < changed.size(); ++index) {
      Stage& stage = named.workload->stages[index];
      const bool inherited = index < own.size() && mean_seconds_of(stages[index]) == mean_seconds_of(stage);
      restate(stage, inherited ? own[index] : changed[index]);
    }
  }
  for (StageIndex index = 0; index < own.size(); ++index) restate(stages[index], own[index]);
}

/// The logs that it names are found from `folder`.
void take_scenario(std::string_view text, const std::string& name, const std::filesystem::path& folder,
                   const eventlog::ReadOptions& options, Input& input) {
  scenario::Scenario file = scenario::parse_scenario(text, name, [&](const std::vector<std::string>& paths) {
    std::vector<ObservedRun> runs;
    runs.reserve(paths.size());
    for (const std::string& path : paths)
      runs.push_back(eventlog::read_log(input.files.emplace_back(folder / path), options));
    take_logs(std::move(runs), options, input);
    return std::pair{std::move(input.workload), input.log->shape};
  });
  restate_mean_times(file);
  input.name = file.name.value_or(input.name);
  input.workload = std::move(file.workload).value_or(Workload{});
  input.unchanged = std::move(file.shape);
  input.shapes = std::move(file.shapes);
  input.expect = std::move(file.expect);
  std::ranges::move(file.warnings, std::back_inserter(input.warnings));
}

bool opens_like_json(std::string_view text, const std::string& source) {
  const std::size_t start = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return to_lower(std::filesystem::path{source}.extension().string()).starts_with(".json") ||
         (start != std::string_view::npos && (text[start] == '{' || text[start] == '/'));
}

/// Text that does not even open like a JSON object would only draw advice about commas.
void refuse_other_text(std::string_view text, const std::string& source) {
  const std::string_view head = text.substr(0, kHead);
  if (contains(head, R"("Event")") && contains(head, R"("SparkListener)")) {
    throw InputError{"this looks like an event log, but not with one event on each line",
                     "supply the file as Spark wrote it, without reformatting"};
  }
  if (opens_like_json(text, source)) return;
  throw InputError{
      trim(text).empty() ? "the file is empty" : "this is neither a Spark event log nor a scenario in UTF-8",
      R"(supply what Spark wrote under spark.eventLog.dir, or a file that starts with {"spillway": 1})"};
}

/// Takes the text if it is no scenario and holds an error that Spillway knows.
bool take_error_log(std::string_view text, const std::string& source, Input& input) {
  constexpr std::size_t kLongestEnd = std::size_t{4} << 20U;
  const std::string_view head = trim(text.substr(0, kHead));
  const bool json_lines = head.starts_with(R"({"ts")");  // Spark 4's structured logging
  if ((!json_lines && opens_like_json(text, source)) || contains(head, R"("SparkListener)")) return false;
  const std::string_view end = text.substr(text.size() - std::min(text.size(), kLongestEnd));
  if (!symptoms::symptom_of(end)) return false;
  if (end.size() < text.size())
    input.warnings.push_back("only the last 4 MiB of " + eventlog::display_name(source) + " are read");
  input.error_log = input.error_log.value_or("") + '\n' + std::string{end};
  return true;
}

void read_sources(std::span<const std::string> sources, const eventlog::ReadOptions& options, bool with_error_log,
                  Input& input) {
  std::vector<ObservedRun> runs;
  std::optional<std::pair<std::string, std::string>> other;  // a source that is no log, and its text
  for (const auto& source : sources) {
    if (source != "-" && !eventlog::is_url(source)) input.files.emplace_back(source);
    auto content = eventlog::read_log_or_text(source, kMaxScenarioFile, options);
    auto* text = std::get_if<std::string>(&content);
    if (text != nullptr && with_error_log && take_error_log(*text, source, input)) continue;
    if (other || (text != nullptr && !runs.empty())) {
      throw InputError{eventlog::display_name(other ? other->first : source), "",
                       "is not an event log, and only logs can be given together",
                       "give one scenario, or several logs of the same job"};
    }
    if (text != nullptr) other.emplace(source, std::move(*text));
    if (text == nullptr) runs.push_back(std::get<ObservedRun>(std::move(content)));
  }
  if (other) {
    const auto& [source, text] = *other;
    refuse_other_text(text, source);
    take_scenario(text, eventlog::display_name(source), std::filesystem::path{source}.parent_path(), options, input);
  }
  if (!runs.empty()) take_logs(std::move(runs), options, input);
}

Input completed(Input input, const Changes& changes) {
  if (input.name.empty()) input.name = std::filesystem::path{input.source}.stem().string();
  drop_secrets(input.workload);
  drop_secrets(input.unchanged);
  input.shape = input.unchanged;
  for (auto& named : input.shapes) {
    if (named.workload) drop_secrets(*named.workload);
    drop_secrets(named.shape);
  }
  input = with_changes(std::move(input), changes);
  std::ranges::move(changes.warnings(input.shape), std::back_inserter(input.warnings));
  return input;
}

}  // namespace

Input load_input(std::span<const std::string> sources, const Changes& changes, const eventlog::ReadOptions& options,
                 bool with_error_log) {
  Input input{.source = sources.empty() ? "" : eventlog::display_name(sources.front()), .files = changes.files()};
  blaming(input.source, [&] { read_sources(sources, options, with_error_log, input); });
  return completed(std::move(input), changes);
}

Input load_text(std::string_view text, const std::string& name, const Changes& changes) {
  Input input{.source = name, .files = changes.files()};
  blaming(name, [&] { take_scenario(text, name, {}, {}, input); });
  return completed(std::move(input), changes);
}

Input with_changes(Input input, const Changes& changes) {
  if (changes.form() != SettingsForm::unknown) input.form = changes.form();
  input.shape = changes.applied_to(std::move(input.shape));
  changes.note_submitted(input.submitted_keys);
  for (auto& named : input.shapes) named.shape = changes.applied_to(std::move(named.shape));
  return input;
}

std::string explanation(const Input& input) {
  if (!input.log)
    throw InputError{input.source, "--explain", "needs an event log", "supply one, or leave out --explain"};
  std::string text;
  const std::string steps = inference::explain(input.log->run);
  for (const std::string_view line : split(steps, '\n')) text += printable(line) + '\n';
  return text;
}

void require_workload(const Input& input) {
  if (input.error_log) {
    throw InputError{input.source, "",
                     "an input is neither a Spark event log nor a scenario, but holds an error message",
                     "give it to `spillway diagnose`"};
  }
  if (input.log || input.workload.evidence.inconclusive || !input.workload.stages.empty()) return;
  throw InputError{input.source, "workload", "is missing, so there is no job to simulate",
                   "add \"workload\" with \"stages\" or an \"event_log\"; `spillway layout` needs neither"};
}

}  // namespace spillway::input
