#include <fmt/format.h>

#include "tests/support/catch.h"
#include "tools/report/document/sections.h"
#include "tools/report/figures/figures.h"
#include "tools/report/render/render.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

/// A chain of stages from three call sites, of which one spills 1 MiB each time.
Prediction loop_of(std::size_t stages) {
  Prediction prediction{.trials = 1, .verdict = Verdict::spills};
  prediction.layout.unified = 1_GiB;
  prediction.timeline.emplace();
  for (std::size_t i = 0; i < stages; ++i) {
    StagePrediction stage{static_cast<int>(i), fmt::format("step {}", i), fmt::format("job.py:{}", i % 3), {}, 200};
    stage.start_seconds = static_cast<double>(i);
    stage.seconds = 1;
    if (i % 3 == 1) stage.verdict = Verdict::spills;
    if (i % 3 == 1) stage.spill.disk = {1_MiB, 1_MiB, 1_MiB};
    if (i > 0) stage.parents = {i - 1};
    prediction.stages.push_back(stage);
    prediction.critical_path.push_back(i);
    prediction.assumptions.push_back({"width", i, fmt::format("rows are taken to be {} bytes wide", i)});
    for (int step = 0; step < 20; ++step) {
      const double seconds = static_cast<double>(i) + (step / 20.0);
      prediction.timeline->pool.push_back({seconds, 1_MiB * step, 1_MiB * stage.id / 4});
      prediction.timeline->marks.push_back({Timeline::MarkKind::spill, seconds, 0.01, 1_MiB, i});
    }
  }
  return prediction;
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

}  // namespace

TEST_CASE("a job's details are on the page, as text, and only a table of jobs brings the script", "[html]") {
  Table jobs{{left("Job"), "Cost"}, {{"<a>", "1"}, {"b", "2"}}};
  jobs.details = {Document{.blocks = {Code{{"--conf k='</script>'"}}}}, Document{}};
  Document document;
  add_premises(document, {{"Scale", "4 times the data"}, {"Deadline", ""}});
  CHECK_THAT(to_html(document), containing("4 times the data") && !containing("Deadline") && !containing("<script>"));
  document.add_jobs("Jobs", jobs, Medium::page);
  const std::string page = to_html(document);
  CHECK_THAT(page, containing("<summary>&lt;a&gt;</summary>") && containing("--conf k='&lt;/script&gt;'"));
  CHECK(occurrences(page, "<details>") == 1);
  CHECK(occurrences(page, "</script>") == 1);
  CHECK_THAT(to_text(document, {}), !containing("--conf"));
}

TEST_CASE("figures round without misleading", "[quantities]") {
  CHECK(format_seconds(0.25) == "250 ms");
  CHECK(format_seconds(59.96) == "1m 00s");
  CHECK(format_seconds(3599.6) == "1h 00m");
  CHECK(format_seconds(std::nullopt) == "-");
  CHECK(format_share(0.001) == "<1%");
  CHECK(format_share(0.999) == ">99%");
  CHECK(format_count(1234567) == "1,234,567");
  CHECK(format_number(999.7) == "1,000");
}

TEST_CASE("a table aligns by what the terminal shows, and leaves out an empty column", "[terminal]") {
  Document document;
  document.add(Heading{"Nothing under this one"});
  document.add(Heading{"Stages"});
  document.add(Table{{left("Name"), "Unused", "Tasks"}, {{"日本語", "", "1"}, {"é\n", "", "200"}}});
  CHECK(to_text(document, {}) ==
        "Stages\n"
        "  Name    Tasks\n"
        "  日本語      1\n"
        "  é         200\n");
  CHECK(wrap("it spills 1.50 GiB in 4m 05s.", 14) == std::vector<std::string>{"it spills", "1.50 GiB in", "4m 05s."});
  CHECK(shorten("日本語日本語", 8) == "日本...");
}

TEST_CASE("bytes that are not UTF-8 survive in every format", "[text]") {
  CHECK(displayable("caf\xe9") == "caf\uFFFD");
  CHECK(escape_markup("<\"\xff&>") == "&lt;&quot;\uFFFD&amp;&gt;");
  CHECK(Json{"caf\xe9"}.compact() == R"("caf\ufffd")");
}

TEST_CASE("a spreadsheet finds no formula in text, and keeps numbers", "[csv]") {
  CHECK(csv_line({"=1", " @a", "-1", -1, 0.5, std::optional<Bytes>{}, "a,\"b\"", "a;+b"}) ==
        "'=1,' @a,'-1,-1,0.5,,\"a,\"\"b\"\"\",\"a;'+b\"\n");
}

TEST_CASE("repeated stages are summed, worst first", "[stages]") {
  const Prediction prediction = loop_of(30);
  const auto groups = worst_stage_groups(prediction);
  REQUIRE(groups.size() == 3);
  CHECK(groups[0].label() == "1 step 1 (x10)");
  CHECK(groups[0].disk_spill == 10_MiB);
  CHECK(groups[0].seconds == 10);
}

TEST_CASE("of stages that spill alike, the verdict names the one that leads the table", "[stages]") {
  Prediction prediction{.verdict = Verdict::spills};
  for (const int id : {1, 2}) {
    prediction.stages.push_back({id, "sort", "", {}, 4, Verdict::spills});
    prediction.stages.back().spill.disk = {1_MiB, 1_MiB, 1_MiB * (3 - id)};
    prediction.stages.back().seconds = id;
  }
  CHECK(worst_stage_groups(prediction).front().label() == "2 sort");
  CHECK_THAT(verdict_lead(prediction).text, containing("the most in stage 2"));
}

TEST_CASE("a failure is told by Spark's stage id, and a stage after it has no figures", "[json]") {
  Prediction prediction{.verdict = Verdict::fails, .failure = Failure{FailureKind::heap_oom, 0, 1, "no room"}};
  prediction.stages = {{7, "join", "", {}, 4, Verdict::fails}, {9, "write"}};
  CHECK(verdict_lead(prediction).text ==
        "Out of heap in stage 7 (join); raise spark.executor.memory or lower spark.executor.cores.");
  CHECK(verdict_lead(prediction).detail == "No room.");
  CHECK_THAT(prediction_json(prediction).compact(),
             containing(R"("kind":"heap_oom","stage":7)") &&
                 containing(R"("name":"write","call_site":null,"tables":[],"tasks":null,"verdict":null)"));
}

TEST_CASE("the first screen says how far the replay agrees with the log, and where it does not", "[run]") {
  results::RunResult result{{}, loop_of(3)};
  result.observed = {eventlog::RunOutcome::succeeded, {.seconds = 100}};
  result.audit.rows = {{1, results::Measure::seconds, 1.1, 1, true}, {2, results::Measure::seconds, 40, 1, false}};
  const std::string screen = to_text(document_of(result, Medium::terminal), {});
  CHECK_THAT(screen, containing("agrees with the log in 1 of 2 stages") && containing("2 step 2  time") &&
                         !containing("1 step 1  time"));
}

TEST_CASE("1,500 stages make a short screen and a small page", "[html]") {
  const results::RunResult result{{"loop"}, loop_of(1500)};
  const std::string screen = to_text(document_of(result, Medium::terminal), {});
  CHECK(std::count(screen.begin(), screen.end(), '\n') < 40);
  const std::string page = to_html(document_of(result, Medium::page));
  CHECK(page.size() < 500'000);
  CHECK_THAT(page, containing("(x500)") && !containing("\"nan") && !containing("http:"));
}

TEST_CASE("a long job's graph groups its repeats and keeps what spills or decides the time", "[figures]") {
  Prediction prediction = loop_of(1500);
  const std::string loop = stage_graph_figure(prediction).svg;
  CHECK(occurrences(loop, "(x500)</text>") == 3);
  CHECK(occurrences(loop, "execution thick") == 2);

  prediction.critical_path.clear();
  const std::string spills = stage_graph_figure(prediction).svg;
  CHECK(occurrences(spills, "(x500)</text>") == 1);
  CHECK_THAT(spills, containing(">1 step 1 (x500)<"));
}

TEST_CASE("five assumptions show, with those of the verdict first", "[sections]") {
  Prediction prediction = loop_of(3);
  prediction.assumptions = {{"default_time", {}, "of time"}};
  for (const char* code : {"a", "b", "c", "d", "e"})
    prediction.assumptions.push_back({code, 0, "of a stage that fits"});
  prediction.assumptions.push_back({"f", 1, "of the stage that spills"});
  Document document;
  add_assumptions(document, prediction);
  const auto& bullets = std::get<Bullets>(document.blocks.back());
  CHECK(bullets.items.size() == 5);
  CHECK_THAT(bullets.items.front(), containing("the stage that spills"));
  CHECK(bullets.folded.back() == "Of time.");
}

TEST_CASE("a stage is named with its tables", "[phrases]") {
  Prediction prediction;
  prediction.stages.push_back({.id = 14, .name = "join"});
  prediction.stages[0].tables = {"s3://bucket/orders/", "sales.lines", "items"};
  CHECK(stage_phrase(prediction, 0) == "stage 14 (join of orders, sales.lines and 1 more)");
  CHECK(stage_label(prediction.stages[0]) == "14 join of orders +2");
}

}  // namespace spillway::report
