#include <fmt/format.h>
#include <spillway/spillway.h>

#include <algorithm>
#include <atomic>

#include "tools/library/renderer.h"
#include "tools/library/request.h"
#include "tools/planning/compare.h"
#include "tools/planning/diagnose/diagnose.h"
#include "tools/planning/headroom.h"
#include "tools/planning/recommend/recommend.h"
#include "tools/planning/run.h"
#include "tools/report/commands/reports.h"
#include "tools/report/data/trace.h"
#include "tools/report/version.h"

namespace spillway {
namespace {

Figures public_figures(const Prediction& prediction) {
  Figures figures{.verdict = std::string{name_of(prediction.verdict)}, .safe = is_safe(prediction.verdict)};
  if (const auto& failure = prediction.failure) {
    figures.failure = {std::string{name_of(failure->kind)}, std::nullopt, failure->probability, failure->message};
    if (failure->stage && *failure->stage < prediction.stages.size()) {
      figures.failure->stage = prediction.stages[*failure->stage].id;
    }
  }
  if (results::has_figures(prediction)) {
    figures.memory_spill_bytes = prediction.spill.memory.median.count();
    figures.disk_spill_bytes = prediction.spill.disk.median.count();
    figures.seconds = prediction.seconds.median;
    figures.cost = prediction.cost.amount;
  }
  return figures;
}

ShapeFigures public_shape(const results::ShapeResult& shape) {
  return {public_figures(shape.prediction), shape.name, shape.conf};
}

ForEach counting_trials(const ForEach& for_each, const planning::ReportProgress& progress) {
  return [=](int count, const std::function<void(int)>& body) {
    std::atomic<int> started = 0;
    for_each(count, [&](int trial) {
      progress(fmt::format("Simulating: trial {} of {}", ++started, count));
      body(trial);
    });
  };
}

/// One question about a job: the job under the question's settings, and how to simulate it.
struct Question {
  Question(const input::Input& loaded, const Options& options) : request{options}, simulation{request.simulation()} {
    const input::Changes changes = request.changes();
    input = input::with_changes(loaded, changes);
    if (!input.workload.stages.empty()) require_tables(simulation.table_scales, tables_read(input.workload));
    warnings = changes.warnings(input.shape);
    std::erase_if(warnings, [&](const auto& warning) { return std::ranges::count(loaded.warnings, warning) > 0; });
    files.assign(changes.files().begin(), changes.files().end());
  }

  /// Call it when all the flags have been read.
  [[nodiscard]] planning::ReportProgress start(bool needs_workload = true) const {
    if (needs_workload) input::require_workload(input);
    request.arguments().refuse_unread();
    return request.progress();
  }

  template <typename Result, typename... Renderers>
  [[nodiscard]] Answer answer(const std::shared_ptr<Result>& result, Renderers... renderers) const {
    return {library::report_of(result, renderers...), warnings, files};
  }

  library::Request request;
  SimulationOptions simulation;
  input::Input input;
  std::vector<std::string> warnings;
  std::vector<std::string> files;
};

Result result_of(const Job& job, const Options& options) {
  const Run run = job.run(options);
  Result result{static_cast<const Figures&>(run), job.warnings(), run.report.json()};
  result.warnings.insert(result.warnings.end(), run.warnings.begin(), run.warnings.end());
  return result;
}

}  // namespace

inline namespace v1 {

struct Job::Loaded {
  input::Input input;
};

Job Job::load(const std::vector<std::string>& sources, const LoadOptions& options) {
  return library::with_public_errors([&] {
    const library::Request request{options};
    const input::Changes changes = request.changes();
    const eventlog::ReadOptions reading = request.reading();
    request.arguments().refuse_unread();
    return Job{std::make_shared<Loaded>(Loaded{input::load_input(sources, changes, reading, /*with_error_log=*/true)})};
  });
}

Job Job::parse(std::string_view scenario, const LoadOptions& options) {
  return library::with_public_errors([&] {
    const library::Request request{options};
    const input::Changes changes = request.changes();
    request.arguments().refuse_unread();
    return Job{std::make_shared<Loaded>(Loaded{input::load_text(scenario, "scenario", changes)})};
  });
}

const std::string& Job::name() const { return loaded_->input.name; }

const std::vector<std::string>& Job::warnings() const { return loaded_->input.warnings; }

std::vector<std::string> Job::files() const { return {loaded_->input.files.begin(), loaded_->input.files.end()}; }

Run Job::run(const Options& options) const {
  return library::with_public_errors([&] {
    Question question{loaded_->input, options};
    question.simulation.for_each = counting_trials(question.simulation.for_each, question.start());
    const auto result = std::make_shared<results::RunResult>(planning::run(question.input, question.simulation));
    return Run{question.answer(result, report::run_document, report::run_json, report::run_csv),
               public_figures(result->prediction), [result] { return report::chrome_trace(result->prediction); }};
  });
}

Comparison Job::compare(const Options& options) const {
  return library::with_public_errors([&] {
    Question question{loaded_->input, options};
    const auto grid = planning::parse_grid(question.request.arguments().values("--vary"));
    std::ranges::move(planning::grid_warnings(grid, question.input.shape), std::back_inserter(question.warnings));
    if (grid.empty() && question.input.shapes.empty()) {
      question.warnings.emplace_back("there is only one shape: add --vary KEY=A,B,C, or \"shapes\" to the scenario");
    }
    const auto result = std::make_shared<results::Comparison>(
        planning::compare(question.input, grid, question.simulation, question.start()));
    Comparison comparison{question.answer(result, report::compare_document, report::compare_json, report::compare_csv)};
    for (const auto& shape : result->shapes) comparison.shapes.push_back(public_shape(shape.result));
    return comparison;
  });
}

Recommendation Job::recommend(const Options& options) const {
  return library::with_public_errors([&] {
    Question question{loaded_->input, options};
    const planning::Goal goal = library::goal_of(question.request.arguments());
    if (const auto path = question.request.arguments().value("--node-types")) question.files.push_back(*path);
    const auto result = std::make_shared<results::Recommendation>(
        planning::recommend(question.input, goal, question.simulation, question.start()));
    result->form = question.input.form;
    const auto median = [](const auto& share) { return share ? std::optional{share->median} : std::nullopt; };
    return Recommendation{
        question.answer(result, report::recommend_document, report::recommend_json, report::recommend_csv),
        result->best ? std::optional{public_shape(result->best->result)} : std::nullopt, median(result->saving),
        median(result->slowdown)};
  });
}

Headroom Job::headroom(const Options& options) const {
  return library::with_public_errors([&] {
    const Question question{loaded_->input, options};
    const auto max_scale =
        question.request.arguments().number("--max-scale", question.simulation.scale, library::kMostScale);
    const auto result = std::make_shared<results::Headroom>(
        planning::find_headroom(question.input, max_scale, question.simulation, question.start()));
    const auto scale_of = [](const auto& edge) { return edge ? std::optional{edge->scale} : std::nullopt; };
    return Headroom{question.answer(result, report::headroom_document, report::headroom_json, report::headroom_csv),
                    scale_of(result->spills), scale_of(result->at_risk), scale_of(result->fails)};
  });
}

Diagnosis Job::diagnose(const Options& options) const {
  return library::with_public_errors([&] {
    const Question question{loaded_->input, options};
    const auto symptom = question.request.arguments().value("--symptom");
    const bool has_message = symptom || question.input.error_log;
    const auto result = std::make_shared<results::DiagnoseResult>(
        planning::diagnose(question.input, symptom, question.simulation, question.start(!has_message)));
    Diagnosis diagnosis{
        question.answer(result, report::diagnose_document, report::diagnose_json, report::diagnose_csv)};
    if (result->cause) diagnosis.cause = name_of(result->cause->kind);
    if (result->fix) diagnosis.fix = public_shape(result->fix->change);
    return diagnosis;
  });
}

Result predict(const std::string& source, const Options& options) {
  return result_of(Job::load({source}, {.monitor = options.monitor}), options);
}

Result predict_text(std::string_view scenario, const Options& options) {
  return result_of(Job::parse(scenario), options);
}

std::string_view version() { return report::version(); }

}  // namespace v1
}  // namespace spillway
