#include <fmt/format.h>
#include <spillway/spillway.h>

#include <algorithm>
#include <atomic>

#include "tools/library/renderer.h"
#include "tools/library/request.h"
#include "tools/planning/commands.h"
#include "tools/report/document/text.h"
#include "tools/report/render/render.h"

namespace spillway {
namespace {

Figures public_figures(const Prediction& prediction) {
  Figures figures{.verdict = std::string{name_of(prediction.verdict)}, .safe = is_safe(prediction.verdict)};
  if (const auto& failure = prediction.failure) {
    const bool staged = failure->stage && *failure->stage < prediction.stages.size();
    const auto stage = staged ? std::optional{prediction.stages[*failure->stage].id} : std::nullopt;
    figures.failure = {std::string{name_of(failure->kind)}, stage, failure->probability, failure->message};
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

/// One question about a job: the job under the question's settings, and how to simulate it.
struct Question : library::Request {
  Question(const input::Input& loaded, const Options& options) : Request{options}, how{simulation()} {
    const input::Changes changed = changes();
    job = input::with_changes(loaded, changed);
    if (!job.workload.stages.empty()) require_tables(how.table_scales, tables_read(job.workload));
    warnings = changed.warnings(job.shape);
    std::erase_if(warnings, [&](const auto& warning) { return std::ranges::count(loaded.warnings, warning) > 0; });
    files = changed.files();
  }

  /// Call it when all the flags have been read.
  [[nodiscard]] planning::ReportProgress start(bool needs_workload = true) const {
    if (needs_workload) input::require_workload(job);
    refuse_unread();
    return progress();
  }

  [[nodiscard]] Answer answer(const auto& result) const { return {report_of(result), warnings, files}; }

  SimulationOptions how;
  input::Input job;
  std::vector<std::string> warnings;
  std::vector<std::string> files;
};

/// What `work` makes of a Question.
auto ask(const input::Input& job, const Options& options, const auto& work) {
  return library::with_public_errors([&] { return work(Question{job, options}); });
}

Result result_of(const Job& job, const Options& options) {
  const Run run = job.run(options);
  Result result{static_cast<const Figures&>(run), job.warnings(), run.report.json()};
  result.warnings.insert(result.warnings.end(), run.warnings.begin(), run.warnings.end());
  return result;
}

}  // namespace

inline namespace v1 {

std::string Report::text(int columns, bool colour) const {
  return report::to_text(renderer_->document(report::Medium::terminal), {.colour = colour, .columns = columns});
}
std::string Report::json() const { return renderer_->json().pretty(); }
std::string Report::csv() const { return renderer_->csv(); }
std::string Report::html() const { return report::to_html(renderer_->document(report::Medium::page)); }

struct Job::Loaded {
  input::Input input;
};

Job Job::load(const std::vector<std::string>& sources, const LoadOptions& options) {
  return library::with_public_errors([&] {
    const library::Request request{{.conf = options.conf, .flags = options.flags, .monitor = options.monitor}};
    const input::Changes changes = request.changes();
    const eventlog::ReadOptions reading = request.reading();
    request.refuse_unread();
    return Job{shared(Loaded{input::load_input(sources, changes, reading, /*with_error_log=*/true)})};
  });
}

Job Job::parse(std::string_view scenario, const LoadOptions& options) {
  return library::with_public_errors([&] {
    const library::Request request{{.conf = options.conf, .flags = options.flags}};
    const input::Changes changes = request.changes();
    request.refuse_unread();
    return Job{shared(Loaded{input::load_text(scenario, "scenario", changes)})};
  });
}

const std::string& Job::name() const { return loaded_->input.name; }
const std::vector<std::string>& Job::warnings() const { return loaded_->input.warnings; }
std::vector<std::string> Job::files() const { return loaded_->input.files; }

Run Job::run(const Options& options) const {
  return ask(loaded_->input, options, [](Question question) {
    question.how.for_each = [for_each = question.how.for_each, progress = question.start()](int count, auto& trial) {
      std::atomic<int> started = 0;
      for_each(count, [&](int index) {
        progress(fmt::format("Simulating: trial {} of {}", ++started, count));
        trial(index);
      });
    };
    const auto result = shared(planning::run(question.job, question.how));
    return Run{question.answer(result), public_figures(result->prediction),
               [result] { return report::chrome_trace(result->prediction); }};
  });
}

Comparison Job::compare(const Options& options) const {
  return ask(loaded_->input, options, [](Question question) {
    const auto grid = planning::parse_grid(question.values("--vary"));
    std::ranges::move(planning::grid_warnings(grid, question.job.shape), std::back_inserter(question.warnings));
    if (grid.empty() && question.job.shapes.empty())
      question.warnings.emplace_back("there is only one shape: add --vary KEY=A,B,C, or \"shapes\" to the scenario");
    const auto result = shared(planning::compare(question.job, grid, question.how, question.start()));
    const auto shape_of = [](const results::ComparedShape& shape) { return public_shape(shape.result); };
    return Comparison{question.answer(result), report::mapped(result->shapes, shape_of)};
  });
}

Recommendation Job::recommend(const Options& options) const {
  return ask(loaded_->input, options, [](Question question) {
    const planning::Goal goal = question.goal();
    if (const auto path = question.value("--node-types")) question.files.push_back(*path);
    const auto result = shared(planning::recommend(question.job, goal, question.how, question.start()));
    const auto best = result->best ? std::optional{public_shape(result->best->result)} : std::nullopt;
    const auto median = [](const auto& share) { return share ? std::optional{share->median} : std::nullopt; };
    return Recommendation{question.answer(result), best, median(result->saving), median(result->slowdown)};
  });
}

Headroom Job::headroom(const Options& options) const {
  return ask(loaded_->input, options, [](const Question& question) {
    const auto max_scale = question.max_scale();
    const auto found = shared(planning::find_headroom(question.job, max_scale, question.how, question.start()));
    return Headroom{question.answer(found), scale_of(found->spills), scale_of(found->at_risk), scale_of(found->fails)};
  });
}

Diagnosis Job::diagnose(const Options& options) const {
  return ask(loaded_->input, options, [](const Question& question) {
    const auto symptom = question.value("--symptom");
    const bool has_message = symptom || question.job.error_log;
    const auto result = shared(planning::diagnose(question.job, symptom, question.how, question.start(!has_message)));
    Diagnosis diagnosis{question.answer(result)};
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
