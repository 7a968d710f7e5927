#include "tools/symptoms/symptoms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

#include "tests/support/catch.h"
#include "tools/symptoms/signatures.h"

namespace spillway::symptoms {
namespace {

using eventlog::RunOutcome;
using eventlog::TaskOutcome;

eventlog::ObservedRun run_with_failures(RunOutcome outcome, std::vector<eventlog::ObservedFailure> failures) {
  eventlog::ObservedRun run;
  run.outcome = outcome;
  run.failures = std::move(failures);
  return run;
}

TEST_CASE("a message or exit code names its kind of failure", "[symptoms]") {
  using enum FailureKind;
  struct Case {
    std::string_view text;
    Clue clue;
    std::vector<FailureKind> kinds;
  };
  const std::vector<Case> cases{
      {"java.lang.OutOfMemoryError: Java heap space", Clue::certain, {heap_oom, driver_oom}},
      {"java.io.IOException: Could not allocate memory to grow BytesToBytesMap.", Clue::certain, {heap_oom}},
      {"Lost task 1.3 in stage 2.0: java.lang.OutOfMemoryError: GC overhead limit exceeded", Clue::certain, {heap_oom}},
      {"Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space", Clue::certain, {driver_oom}},
      {"ExecutorLostFailure Reason: Command exited with code 52", Clue::certain, {heap_oom}},
      {"ExecutorLostFailure: exited with exit code 52(JVM OOM)", Clue::certain, {heap_oom}},
      {"Container from a bad node: c_1 on host: h. Exit status: 143.", Clue::possible, {heap_oom, container_killed}},
      {" 137\r\n", Clue::likely, {container_killed}},
      {"Container killed on request. Exit code is 137", Clue::likely, {container_killed}},
      {"exited with exit code 137(SIGKILL, possible container OOM)", Clue::likely, {container_killed}},
      {"exit code: 137\n termination reason: OOMKilled", Clue::certain, {container_killed}},
      {"-104", Clue::certain, {container_killed}},
      {"Container killed by YARN for exceeding physical\n  memory limits. 9.1 GB of 9 GB",
       Clue::certain,
       {container_killed}},
      {"CONTAINER KILLED BY YARN FOR EXCEEDING MEMORY LIMITS", Clue::certain, {container_killed}},
      {"is running 5B beyond the 'PHYSICAL' memory limit. Exit code is 143", Clue::certain, {container_killed}},
      {"AM Container for appattempt_1 exited with exitCode: -104", Clue::certain, {driver_oom}},
      {"SparkOutOfMemoryError: Unable to acquire 65536 bytes of memory, got 0", Clue::certain, {execution_oom}},
      {"Can't acquire 268435456 bytes memory to build hash relation, got 1 bytes", Clue::certain, {execution_oom}},
      {"There is not enough memory to build hash map.", Clue::certain, {execution_oom}},
      {"PythonException: numpy._core._exceptions._ArrayMemoryError: Unable to allocate", Clue::certain, {python_oom}},
      {"Python worker exited unexpectedly (crashed)", Clue::possible, {python_oom, container_killed}},
      {"OutOfMemoryError: Not enough memory to build and broadcast the table", Clue::certain, {driver_oom}},
      {"results of 4 tasks (2 GiB) is bigger than spark.driver.maxResultSize", Clue::certain, {result_too_large}},
      {"Cannot broadcast the table that is larger than 8.0 GiB: 9 GiB", Clue::certain, {broadcast_too_large}},
      {"FetchFailedException: java.io.IOException: No space left on device", Clue::certain, {disk_full}},
      {"Required executor memory is above the max threshold (8192 MB) of this cluster", Clue::certain, {cannot_start}},
      {"Executor heartbeat timed out after 130000 ms", Clue::possible, {heap_oom}},
      {"56", Clue::possible, {heap_oom}},
      {"50", Clue::unrelated, {}},
      {"53", Clue::unrelated, {}},
      {"Container c_1 on host: h was preempted.", Clue::unrelated, {}},
      {"Container marked as failed: c_1. Exit status: -100.", Clue::unknown, {}},
      {"java.lang.OutOfMemoryError: Metaspace", Clue::limit, {}},
      {"java.lang.OutOfMemoryError: Direct buffer memory", Clue::limit, {}},
      {"java.lang.ArithmeticException: / by zero", Clue::unrelated, {}},
      {"Remote RPC client disassociated. Likely due to containers exceeding thresholds", Clue::unknown, {}},
      {"MetadataFetchFailedException: Missing an output location for shuffle 0", Clue::aftermath, {}},
      {"Max number of executor failures (6) reached", Clue::aftermath, {}},
  };
  for (const Case& each : cases) {
    INFO(each.text);
    const Symptom symptom = symptom_of(each.text).value();
    CHECK(symptom.clue == each.clue);
    CHECK(symptom.kinds == each.kinds);
  }
  CHECK(symptom_of("Container killed by YARN for exceeding virtual memory limits").value().code == kVirtualMemoryKill);
  CHECK(symptom_of("Lost task 1.3 in stage 12.0: Java heap space").value().stage == 12);
  CHECK(symptom_of("Finished task 1 in stage 3.0\nException in task 1.0 in stage 7.0: OOM").value().stage == 7);
  for (const std::string_view text : {"", "it was slow", "0", "read 137 rows"}) CHECK_FALSE(symptom_of(text));
}

TEST_CASE("each phrase and exit code of the table finds its own row, which cites a source", "[symptoms]") {
  for (const Signature& signature : signatures()) {
    INFO(signature.code);
    CHECK_FALSE(signature.source.empty());
    CHECK_FALSE(signature.advice.empty());
    CHECK(signature.kinds.empty() == (signature.clue < Clue::possible));
    for (const std::string_view phrase : signature.phrases) CHECK(symptom_of(phrase).value().code == signature.code);
    for (const int code : signature.exit_codes) CHECK(symptom_of(std::to_string(code)).value().code == signature.code);
  }
}

TEST_CASE("the manual's table lists every signature under its clue and kind", "[symptoms]") {
  std::vector<std::pair<std::string, std::vector<std::string>>> rows;
  for (const Signature& signature : signatures()) {
    const std::string kind = signature.kinds.empty() ? "" : fmt::format("`{}` ", name_of(signature.kinds.front()));
    const std::string start = fmt::format("| {}| `{}` |", kind, to_string(signature.clue));
    auto row = std::ranges::find_if(rows, [&](const auto& each) { return each.first == start; });
    if (row == rows.end()) row = rows.insert(row, {start, {}});
    const std::string exits = fmt::format(" ({})", fmt::join(signature.exit_codes, ", "));
    row->second.push_back(fmt::format("`{}`{}", signature.code, signature.exit_codes.empty() ? "" : exits));
  }
  std::string table = "|---|---|---|\n";
  for (const auto& [start, codes] : rows) table += fmt::format("{} {} |\n", start, fmt::join(codes, ", "));
  std::ostringstream manual;
  manual << std::ifstream{"docs/failures.md"}.rdbuf();
  INFO(table);
  CHECK(manual.str().find(table + "\n") != std::string::npos);
}

TEST_CASE("frames and options are not statements", "[symptoms]") {
  using enum FailureKind;
  const auto kinds = [](std::string_view text) { return symptom_of(text).value().kinds; };
  const std::string heap = "java.lang.OutOfMemoryError: Java heap space";
  for (const std::string gap : {"\n\t", " ", "\\n\\t", "\r\n    "}) {
    const std::string in_a_map = heap + gap + "at scala.collection.Seq.map(Seq.scala:4)";
    CHECK(kinds(in_a_map + gap + "at org.apache.spark.executor.Executor$TaskRunner.run(Executor.scala:5)") ==
          std::vector{heap_oom});
    CHECK(kinds(heap + gap + "at org.apache.spark.sql.Dataset.collect(Dataset.scala:3)") == std::vector{driver_oom});
  }
  CHECK(kinds(heap + "\n at java.base/java.util.Arrays.copyOf(Arrays.java:3)") == std::vector{heap_oom, driver_oom});
  CHECK(kinds("Lost task 1.0: " + heap +
              "\nDriver stacktrace:\n at org.apache.spark.scheduler.DAGScheduler.a(D.scala:1)") ==
        std::vector{heap_oom});
  CHECK(symptom_of("exit code 1. java -XX:OnOutOfMemoryError='kill %p' -XX:+ExitOnOutOfMemoryError").value().code ==
        "other_exit");
  CHECK(kinds("exit code 137\n# -XX:OnOutOfMemoryError=\"kill -9 %p\"\n#   Executing /bin/sh -c \"kill -9 7\"...")
            .front() == heap_oom);
  CHECK(symptom_of("KeyError: 3\n at org.apache.spark.memory.SparkOutOfMemoryError.f(A.java:1)").value().clue ==
        Clue::unrelated);
  CHECK_THAT(
      std::string{symptom_of(heap + "\n at a.state.HDFSBackedStateStoreProvider.load(A.scala:1)").value().activity},
      containing("state store"));
}

TEST_CASE("a stated reason outranks its wrapper and the exit code", "[symptoms]") {
  const auto code = [](std::string_view text) { return symptom_of(text).value().code; };
  CHECK(code("SparkOutOfMemoryError: error while calling spill() on a.B@1 : No space left on device") == "disk_full");
  CHECK(code("exit code 137(SIGKILL, possible container OOM). Evicted. Usage of EmptyDir volume \"a\" exceeds") ==
        "pod_disk_evicted");
  CHECK(code("exit code 137(SIGKILL, possible container OOM). brief reason: Evicted") == "evicted");
  CHECK(code("Container was preempted. Exit code is 143") == "taken_away");
  CHECK(code("Cannot reserve additional contiguous bytes in the vectorized reader\nCaused by: OutOfMemoryError: Java "
             "heap space") == "column_batch");
  CHECK(code("FetchFailedException: Adjusted frame length exceeds 2147483647: 3000000000") == "block_size");
  CHECK_THAT(
      std::string{
          symptom_of("Java heap space\n at org.apache.iceberg.io.FanoutWriter.writer(F.java:6)").value().activity},
      containing("distribution-mode"));
  CHECK(code("ExecutorLostFailure: Command exited with code 134") == "sigabrt");
  CHECK(symptom_of("com.vendor.BrandNewException: too much").value().clue == Clue::unknown);
}

TEST_CASE("a message gives its figures and its container", "[symptoms]") {
  const std::string kill =
      "Container [pid=1,containerID=container_e03_1700000000000_0001_02_00000{}] is running beyond physical "
      "memory limits. Current usage: 2.5 GB of 2 GB physical memory used; 3 GB of 9 GB virtual memory used.";
  const Symptom first = symptom_of(fmt::format(fmt::runtime(kill), 1)).value();
  CHECK(first.figures.used == 2560_MiB);
  CHECK(first.figures.limit == 2_GiB);
  CHECK(first.process == Process::driver);
  CHECK(first.outside_heap);
  CHECK(symptom_of(fmt::format(fmt::runtime(kill), 1), {.deploy_mode = DeployMode::client}).value().process ==
        Process::application_master);
  CHECK(symptom_of(fmt::format(fmt::runtime(kill), 2)).value().kinds == std::vector{FailureKind::container_killed});

  const Figures results = symptom_of(
                              "Total size of serialized results of 88 tasks (1025.0 MiB) is bigger than "
                              "spark.driver.maxResultSize (1024.0 MiB)")
                              .value()
                              .figures;
  CHECK(results.tasks == 88);
  CHECK(results.used == 1025_MiB);
  CHECK(symptom_of("Unable to acquire 65536 bytes of memory, got 0").value().figures.wanted == 64_KiB);
}

TEST_CASE("on EMR a JVM that runs out of heap ends with 137", "[symptoms]") {
  CHECK(symptom_of("137", {.platform = Platform::emr}).value().kinds.front() == FailureKind::heap_oom);
}

TEST_CASE("evidence quotes nothing of a message but what identified it", "[symptoms]") {
  CHECK(symptom_of("java.sql.SQLException: jdbc:mysql://db?password=hunter2").value().evidence == "SQLException");
  CHECK(symptom_of("Java heap space at s3a://key:hunter2@bucket").value().evidence == "\"Java heap space\"");
}

TEST_CASE("fetch failures are the aftermath of the loss that explains them", "[symptoms]") {
  const auto run =
      run_with_failures(RunOutcome::failed, {{3, TaskOutcome::fetch_failed, "Failed to connect", 40},
                                             {2, TaskOutcome::executor_lost, "Command exited with code 52"}});
  const std::vector<Symptom> found = symptoms_of(run);
  REQUIRE(found.size() == 2);
  CHECK(found[0].kinds == std::vector{FailureKind::heap_oom});
  CHECK(found[0].stage == 2);
  CHECK(found[1].clue == Clue::aftermath);
}

TEST_CASE("a lost executor is named with its host and time", "[symptoms]") {
  auto run = run_with_failures(
      RunOutcome::failed,
      {{.stage = 2, .outcome = TaskOutcome::executor_lost, .text = "137", .first = 90, .executor = 1}});
  run.executors = {{.id = "1", .host = "a"}, {.id = "7", .host = "b"}};
  const Place place = symptoms_of(run).at(0).place;
  CHECK(std::tuple{place.executor, place.host, place.time} == std::tuple{"7", "b", 90});
}

TEST_CASE("an ambiguous loss is put down to memory only when nothing else explains a failed run", "[symptoms]") {
  const eventlog::ObservedFailure sigterm{1, TaskOutcome::executor_lost, "Exit status: 143."};
  const eventlog::ObservedFailure bug{2, TaskOutcome::exception, "java.lang.NullPointerException: "};
  CHECK(memory_trouble(run_with_failures(RunOutcome::failed, {sigterm})));
  CHECK_FALSE(memory_trouble(run_with_failures(RunOutcome::succeeded, {sigterm})));
  CHECK_FALSE(memory_trouble(run_with_failures(RunOutcome::failed, {sigterm, bug})));
}

TEST_CASE("a log that stops as large results arrive points at the driver", "[symptoms]") {
  auto run = run_with_failures(RunOutcome::incomplete, {});
  run.settings = Settings{{"spark.master", "yarn"}, {"spark.driver.memory", "1g"}};
  run.stages[4] = {.id = 4, .submitted = 1, .tasks = {{.metrics = eventlog::TaskMetrics{.result_size = 1_MiB}}}};
  CHECK_FALSE(memory_trouble(run));

  run.stages[4].tasks.front().metrics.emplace().result_size = 600_MiB;
  const Symptom crash = memory_trouble(run).value();
  CHECK(crash.kinds == std::vector{FailureKind::driver_oom});
  CHECK(crash.stage == 4);
}

}  // namespace
}  // namespace spillway::symptoms
