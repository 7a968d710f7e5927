#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/planning/one_stage.h"
#include "tests/support/catch.h"
#include "tools/planning/commands.h"

namespace spillway::testing {
namespace {

namespace fs = std::filesystem;

input::Input recording(const fs::path& log) { return input::load_input(std::array{log.string()}); }

/// What the recorder wrote beside the log.
std::string summary_of(fs::path log) {
  std::ostringstream summary;
  summary << std::ifstream{log.replace_extension(".json")}.rdbuf();
  return summary.str();
}

bool really_failed(const fs::path& log) { return summary_of(log).find(R"("error": null)") == std::string::npos; }

double scale_of(const fs::path& log) {
  constexpr std::string_view kKey = R"("scale": )";
  const std::string summary = summary_of(log);
  return std::stod(summary.substr(summary.find(kKey) + kKey.size()));
}

std::string searched_setting(const fs::path& job) {
  const std::string summary = summary_of(job / "threshold");
  const std::size_t start = summary.find("spark.");
  return summary.substr(start, summary.find('"', start) - start);
}

std::vector<fs::path> logs_under(std::initializer_list<const char*> folders) {
  std::vector<fs::path> logs;
  for (const char* folder : folders) {
    for (const auto& entry : fs::recursive_directory_iterator{fs::path{"tests/truth"} / folder}) {
      if (entry.path().extension() == ".zstd") logs.push_back(entry.path());
    }
  }
  return logs;
}

TEST_CASE("diagnose names the cause of every failed recording, and finds a fix", "[recorded-failures]") {
  const std::map<std::string, std::string_view> built_to_meet{
      {"hash-join", "execution_oom"},   {"hot-list", "heap_oom"},       {"collect", "result_too_large"},
      {"driver-collect", "driver_oom"}, {"python-group", "python_oom"}, {"user-state", "heap_oom"},
      {"hot-join-key", "heap_oom"},     {"wide-broadcast", "heap_oom"}, {"skewed-build", "execution_oom"}};
  int failed = 0;
  for (const fs::path& log : logs_under({"runs", "thresholds", "edges"})) {
    if (!really_failed(log)) continue;
    INFO(log);
    ++failed;
    const auto result = planning::diagnose(recording(log), std::nullopt, {.trials = 5});
    CHECK_FALSE(is_safe(result.prediction.verdict));
    CHECK(result.fix);
    // Spark reports a column vector that cannot grow as a limit of its own.
    if (log.parent_path().filename() == "wide-scan") continue;
    const results::Cause cause = result.cause.value();
    const auto expected = built_to_meet.find(log.parent_path().filename().string());
    if (expected != built_to_meet.end()) CHECK(name_of(cause.kind) == expected->second);
    CHECK(cause.observed);
    CHECK(cause.replayed);
    CHECK(result.prediction.verdict == Verdict::fails);
  }
  CHECK(failed >= 12);
}

TEST_CASE("each holder gets its own cure, even where no task of its stage finished", "[recorded-failures]") {
  const std::map<std::string, std::string> cures{{"top-k", "spark.sql.execution.topKSortFallbackThreshold"},
                                                 {"orc-writers", "spark.sql.maxConcurrentOutputFileWriters"},
                                                 {"parquet-writers", "spark.sql.maxConcurrentOutputFileWriters"},
                                                 {"wide-scan", "spark.sql.parquet.columnarReaderBatchSize"},
                                                 {"stream-join", "spark.sql.streaming.stateStore.providerClass"},
                                                 {"to-pandas", "spark.sql.execution.arrow.pyspark.enabled"}};
  for (const auto& [job, key] : cures) {
    INFO(job);
    const input::Input failed = recording(fs::path{"tests/truth/thresholds"} / job / "first-failure.zstd");
    CHECK(planning::diagnose(failed, std::nullopt, {.trials = 5}).fix.value().change.conf.contains(key));
  }
}

TEST_CASE("the run just above a real threshold is safe on its own shape, and not just below it",
          "[recorded-failures]") {
  for (const fs::directory_entry& job : fs::directory_iterator{"tests/truth/thresholds"}) {
    INFO(job.path());
    const input::Input passed = recording(job.path() / "last-pass.zstd");
    CHECK(is_safe(simulate(passed.workload, passed.shape).verdict));
    const Shape failed = recording(job.path() / "first-failure.zstd").shape;
    CHECK_FALSE(is_safe(simulate(passed.workload, failed, {.trials = 15}).verdict));
  }
}

TEST_CASE("a healthy log foresees the real thresholds that follow from its data", "[recorded-failures]") {
  for (const std::string job : {"driver-collect", "python-group", "hot-join-key"}) {
    INFO(job);
    const fs::path folder = fs::path{"tests/truth/thresholds"} / job;
    const input::Input failed = recording(folder / "first-failure.zstd");
    const Prediction foreseen = simulate(recording(folder / "roomy.zstd").workload, failed.shape);
    CHECK(failure_name(foreseen) == failure_name(simulate(failed.workload, failed.shape)));
  }
}

TEST_CASE("no run below a real threshold is called safe, and none 15% above it a failure", "[recorded-failures]") {
  for (const fs::directory_entry& job : fs::directory_iterator{"tests/truth/thresholds"}) {
    INFO(job.path());
    const Workload workload = recording(job.path() / "roomy.zstd").workload;
    const Shape failed = recording(job.path() / "first-failure.zstd").shape;
    CHECK_FALSE(is_safe(simulate(workload, failed, {.trials = 15}).verdict));

    const std::string setting = searched_setting(job.path());
    // Parquet's writers are a known miss, on the cautious side; docs/accuracy.md has the figures.
    const double allowed = job.path().filename() == "parquet-writers" ? 1.55 : 1.15;
    const auto mib = static_cast<int>(allowed * std::stod(failed.conf.at(setting)));
    const Shape above = with_overrides(failed, {{setting, std::to_string(mib) + "m"}});
    CHECK(simulate(workload, above, {.trials = 15}).verdict != Verdict::fails);
  }
}

TEST_CASE("keys that the fast map turns away cost a page of the main map", "[recorded-failures]") {
  // Each task's three aggregations of 50,000 keys logged a page each, though two of them have fast maps for 65,536.
  const Workload workload = recording("tests/truth/thresholds/stream-aggregate/roomy.zstd").workload;
  for (const Stage& stage : workload.stages) CHECK_FALSE(stage.unexplained);
}

TEST_CASE("no container that was really killed is called safe", "[recorded-failures]") {
  const std::string overhead = "spark.executor.memoryOverhead";
  for (const fs::directory_entry& job : fs::directory_iterator{"tests/truth/containers"}) {
    INFO(job.path());
    const input::Input on_yarn = recording(job.path() / "on-yarn.json");
    const auto predict = [&](const char* log) {
      const Shape shape =
          with_overrides(on_yarn.shape, {{overhead, recording(job.path() / log).shape.conf.at(overhead)}});
      return simulate(on_yarn.workload, shape, {.trials = 15});
    };
    CHECK(failure_name(predict("first-failure.zstd")) == "container_killed");
    const Shape killed = recording(job.path() / "first-failure.zstd").shape;
    const auto mib = static_cast<int>(std::stod(killed.conf.at(overhead)) +
                                      (0.15 * compute_layout(on_yarn.shape).heap.real() / (1 << 20)));
    const Shape above = with_overrides(on_yarn.shape, {{overhead, std::to_string(mib) + "m"}});
    CHECK(simulate(on_yarn.workload, above, {.trials = 15}).verdict != Verdict::fails);
    CHECK(is_safe(predict("roomy.zstd").verdict));
  }
}

TEST_CASE("a healthy log foresees the executor that was lost to a block read back from disk", "[recorded-failures]") {
  const Workload workload = recording("tests/truth/runs/cache-then-sort/roomy.zstd").workload;
  const Prediction lost = simulate(workload, recording("tests/truth/runs/cache-then-sort/768m-2c.zstd").shape);
  CHECK(lost.verdict == Verdict::at_risk);
  CHECK(lost.failure.value().kind == FailureKind::heap_oom);
  CHECK(lost.stages.at(lost.failure.value().stage.value()).id == 7);
}

TEST_CASE("the cause of a spill counts the cache, and agrees with its stage's figures", "[recorded-failures]") {
  const input::Input tight = recording("tests/truth/runs/cache-then-sort/tight.zstd");
  const Prediction prediction = simulate(tight.workload, tight.shape);
  const StagePrediction& sort = *std::ranges::find(prediction.stages, 6, &StagePrediction::id);
  CHECK_THAT(sort.cause, containing("of stored blocks leave a task"));
  CHECK(sort.cause.ends_with(to_string(sort.task_bytes.back())));
}

TEST_CASE("a log with polled heap samples says how much user state it could hide", "[recorded-failures]") {
  // The log's highest JVMHeapMemory; two tasks really held 300 MiB each.
  const auto notes = recording("tests/truth/thresholds/user-state/roomy.zstd").workload.assumptions;
  const auto note = std::ranges::find(notes, "sampled_heap", &Assumption::code);
  REQUIRE(note != notes.end());
  CHECK_THAT(note->message, containing("742 MiB") || containing("743 MiB"));
}

TEST_CASE("large groups do not make their key look wide", "[recorded-failures]") {
  // The key is a string of at most 4 bytes, which makes a row of 24; the shuffled rows average 450 KiB.
  const Workload workload = recording("tests/truth/edges/hot-structs/roomy.zstd").workload;
  CHECK(std::get<ObjectAggregate>(workload.stages.front().operators.back().kind).key_bytes < 2 * 24);
}

TEST_CASE("near a threshold no failure is called safe, and no finished run a failure", "[recorded-failures]") {
  int failed = 0;
  for (const fs::path& log : logs_under({"edges"})) {
    INFO(log);
    const Workload workload = recording(log.parent_path() / "roomy.zstd").workload;
    const Verdict verdict = simulate(workload, recording(log).shape, {.scale = scale_of(log)}).verdict;
    failed += really_failed(log) ? 1 : 0;
    CHECK((really_failed(log) ? !is_safe(verdict) : verdict != Verdict::fails));
  }
  CHECK(failed >= 9);
}

TEST_CASE("each recorded fix finished on real Spark, as the failed log predicts", "[recorded-failures]") {
  const std::vector<fs::path> fixes = logs_under({"fixes"});
  CHECK(fixes.size() >= 7);
  for (const fs::path& log : fixes) {
    INFO(log);
    const fs::path name = log.lexically_relative("tests/truth/fixes");
    const fs::path failed = fs::path{"tests/truth"} / (log.stem() == "first-failure" ? "thresholds" : "runs") / name;
    CHECK_FALSE(really_failed(log));
    CHECK(is_safe(simulate(recording(failed).workload, recording(log).shape).verdict));
  }
}

}  // namespace
}  // namespace spillway::testing
