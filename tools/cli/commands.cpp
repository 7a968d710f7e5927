// The table of commands, and those that only put one question to one job. The others have a file of their own name.
#include "model/config/input_error.h"
#include "tools/cli/invocation.h"
#include "tools/library/renderer.h"
#include "tools/planning/layout.h"
#include "tools/report/commands/reports.h"

namespace spillway::cli {
namespace {

template <auto question>
ExitCode ask_job(Invocation& invocation) {
  invocation.answer((invocation.load_job().*question)(invocation.question()));
  return ExitCode::answered;
}

ExitCode answer_layout(Invocation& invocation) {
  const auto input = invocation.load_input();
  if (input.log) {
    for (const auto& gap : input.log->run.gaps) invocation.console().warn(gap);
  }
  invocation.answer({library::report_of(std::make_shared<results::LayoutResult>(planning::lay_out(input)),
                                        report::layout_document, report::layout_json, report::layout_csv)});
  return ExitCode::answered;
}

Command layout_command() {
  return {.name = "layout",
          .question = "What do these settings give: container, pool, a task's share, executors per node?",
          .inputs = "[INPUT]",
          .examples = {"spillway layout --executor-memory 33g --executor-cores 5 --node-memory 112g --node-cores 15",
                       "spillway layout --node-memory 112g --node-cores 15",
                       "spillway layout --properties-file spark-defaults.conf"},
          .simulates = false,
          .run = answer_layout};
}

ExitCode answer_run(Invocation& invocation) {
  const bool traced = invocation.arguments().has("--trace");
  Options options = invocation.question();
  options.timeline = traced || invocation.arguments().has("--html");
  const Run run = invocation.load_job().run(options);
  if (traced) invocation.write("--trace", run.trace());
  invocation.answer(run);
  return ExitCode::answered;
}

Command run_command() {
  return {.name = "run",
          .question = "Will it spill or fail on this shape, in which stage, and why?",
          .inputs = "INPUT [MORE LOGS OF THE SAME JOB]",
          .examples = {"spillway run app.zstd --executor-memory 8g --executor-cores 4",
                       "spillway run app.zstd --scale 3 --conf spark.sql.shuffle.partitions=2000",
                       "spillway run job.json --html report.html"},
          .options = {{"--trace", OptionKind::output_file, "FILE", "write the median trial for Perfetto"}},
          .run = answer_run};
}

Command compare_command() {
  return {
      .name = "compare",
      .question = "How do the scenario's shapes, or a grid of settings, do side by side?",
      .inputs = "INPUT [MORE LOGS OF THE SAME JOB]",
      .examples = {"spillway compare app.zstd --vary spark.executor.memory=4g,8g,16g --vary spark.executor.cores=2,4",
                   "spillway compare scenarios/skewed_join.json --html shapes.html"},
      .options = {{"--vary", OptionKind::repeated, "KEY=A,B,C",
                   "try these values of a setting, or of scale; several make a grid"}},
      .run = ask_job<&Job::compare>};
}

ExitCode answer_diagnose(Invocation& invocation) {
  if (invocation.arguments().inputs.empty() && !invocation.arguments().has("--symptom")) {
    throw InputError{"", "", "`spillway diagnose` needs an input or --symptom",
                     "name a log or a scenario, or paste the error as --symptom and the command as --submit"};
  }
  Options options = invocation.question();
  options.timeline = invocation.arguments().has("--html");
  invocation.answer(invocation.load_job().diagnose(options));
  return ExitCode::answered;
}

Command diagnose_command() {
  return {.name = "diagnose",
          .question = "What killed or slowed this run, and what is the smallest change that fixes it?",
          .inputs = "[INPUT]",
          .examples = {"spillway diagnose failed-app.zstd",
                       "spillway diagnose --submit \"spark-submit --executor-memory 8g job.py\" --symptom 137",
                       "spillway diagnose app.zstd --scale 2 --symptom \"OutOfMemoryError: Java heap space\""},
          .options = {{"--symptom", OptionKind::value, "TEXT", "an error message or exit code that the job gave"}},
          .run = answer_diagnose};
}

}  // namespace

Command recommend_command() {
  using enum OptionKind;
  return {.name = "recommend",
          .question = "What is the cheapest safe shape, as settings to paste?",
          .inputs = "INPUT [MORE LOGS OF THE SAME JOB]",
          .examples = {"spillway recommend app.zstd --node-memory 112g --node-cores 15 --node-price 1.02",
                       "spillway recommend app.zstd --deadline 30m --growth 50% --node-types scenarios/node_types.csv",
                       "spillway recommend job.json --max-spill 0 --keep spark.executor.cores"},
          .options = {{"--deadline", value, "DURATION", "the longest that the job may take, such as 30m"},
                      {"--max-slowdown", value, "PERCENT", "how much slower than today it may be (default: 10%)"},
                      {"--max-spill", value, "SIZE", "the most that it may spill to disk"},
                      {"--growth", value, "PERCENT", "all must also hold with this much more data, such as 50%"},
                      {"--margin", value, "PERCENT", "how much of every limit stays free (default: 20%)"},
                      {"--keep", repeated, "KEY", "leave this setting as it is"},
                      {"--node-types", input_file, "FILE", "choose among these nodes: a CSV or JSON list with prices"},
                      {"--tune-fractions", flag, "", "also try spark.memory.fraction and storageFraction"}},
          .run = ask_job<&Job::recommend>};
}

const std::vector<Command>& commands() {
  static const std::vector<Command> kCommands{
      layout_command(),     //
      run_command(),        //
      import_command(),     //
      compare_command(),    //
      recommend_command(),  //
      headroom_command(),   //
      diagnose_command(),   //
      check_command(),      //
      plan_command(),       //
      capacity_command(),   //
      verify_command(),     //
  };
  return kCommands;
}

}  // namespace spillway::cli
