#include <fmt/format.h>

#include "model/config/spelling.h"
#include "tests/eventlog/logs.h"
#include "tests/support/catch.h"
#include "tools/eventlog/totals.h"

namespace spillway::eventlog::test {
namespace {

constexpr Millis kStart = 1'700'000'000'000;

ObservedRun run_of(const std::string& log) { return read_log_bytes(log, "log"); }

/// Job `id` runs during second `id`.
std::string job_lines(int id, std::string_view failure = "") {
  return fmt::format(R"({{"Event":"SparkListenerJobStart","Job ID":{0},"Submission Time":{0}001}}
{{"Event":"SparkListenerJobEnd","Job ID":{0},"Completion Time":{0}900,"Job Result":{{"Result":"{1}","Exception":{{"Message":"{2}"}}}}}}
)",
                     id, failure.empty() ? "JobSucceeded" : "JobFailed", failure);
}

}  // namespace

TEST_CASE("a log gives its application and executors") {
  const ObservedRun run = run_of(fixture());
  check_is_orders(run);
  CHECK(run.gaps.empty());
  CHECK(run.app_name == "café orders");
  CHECK(run.spark_version == "3.5.1");
  CHECK(run.java_command == "Orders");
  CHECK(run.settings->at("spark.executor.memory") == "2g");
  CHECK(run.profiles.at(0) ==
        Settings{{"spark.executor.cores", "2"}, {"spark.executor.memory", "2048m"}, {"spark.task.cpus", "1"}});
  REQUIRE(run.executors.size() == 2);
  CHECK(run.executors[0].on_heap_pool == 1099746508_B);
  CHECK(run.executors[0].peaks.heap == 900_MiB);
  CHECK(run.executors[1].removed == kStart + 3000);
  CHECK(run.executors[1].removed_reason == "Exit status: 137");
  REQUIRE(run.blocks.size() == 1);
  CHECK(run.blocks[0].memory == 4096_B);  // its removal does not lower it
  CHECK(run.unpersists.at(0).after == kStart + 5100);
}

TEST_CASE("a log gives its stages, tasks and failures") {
  const ObservedRun run = run_of(fixture());
  const ObservedStage& map = run.stages.at(0);
  CHECK(map.writes_shuffle);
  CHECK(map.job == 0);
  CHECK(map.execution == 0);
  CHECK(map.rdds.at(1).scope == "Scan parquet");
  CHECK(map.rdds.at(1).use_memory);
  CHECK(map.tasks.at(0).sql_metrics.size() == 1);
  CHECK(map.tasks.at(1).sql_metric(11) == 32000);
  CHECK(map.tasks.at(1).metrics->shuffle_write_records == 2000);

  const ObservedStage& reduce = run.stages.at(1);
  CHECK(reduce.parents == std::vector{0});
  CHECK(reduce.peaks.heap == 900_MiB);
  CHECK(reduce.tasks.at(1).outcome == TaskOutcome::executor_lost);
  CHECK_FALSE(reduce.tasks.at(1).metrics);
  CHECK(reduce.tasks.at(2).metrics->shuffle_read_bytes == 9000_B + 6000_B);
  CHECK(totals_of(run).stages.at(1).seconds == 3);

  REQUIRE(run.failures.size() == 2);
  CHECK(run.failures[0].text.ends_with("rows.\nCaused by: java.lang.OutOfMemoryError: Java heap space"));
  CHECK(run.failures[1].text == "Exit status: 137");
  const auto& tasks = run.stages.at(run.failures[1].stage).tasks;
  CHECK(run.failures[1].executor ==
        std::ranges::find(tasks, run.failures[1].outcome, &ObservedTask::outcome)->executor);
}

TEST_CASE("a query keeps every plan, and the text of the first and last") {
  std::string log = fixture();
  for (const char* text : {"second", "last"}) {
    log += R"({"Event":"org.apache.spark.sql.execution.ui.SparkListenerSQLAdaptiveExecutionUpdate","executionId":0,)"
           R"("sparkPlanInfo":{"nodeName":"Union","children":[{"nodeName":"A","children":[{}]},{"nodeName":"B"}]},)" +
           fmt::format("\"physicalPlanDescription\":\"{}\"}}\n", text);
  }
  const ObservedRun run = run_of(log);
  const std::vector<Plan>& plans = run.executions.at(0).plans;
  REQUIRE(plans.size() == 3);
  CHECK(plans[0].description == "first plan");
  CHECK(plans[1].description.empty());
  CHECK(plans[2].description == "last");
  CHECK(plans[0].nodes.at(2).read_schema == "struct<id:bigint>");
  CHECK(plans[2].nodes.at(0).children == std::vector<std::size_t>{1, 3});
  CHECK(plans[2].nodes.at(3).name == "B");
  CHECK(run.driver_metrics.at(10) == std::vector<std::int64_t>{120000});
  CHECK(run.executions.at(0).modified == Settings{{"spark.sql.shuffle.partitions", "2"}});
  CHECK(run.jobs.at(0).properties == Settings{{"spark.sql.shuffle.partitions", "2"}});
}

TEST_CASE("the fields of Spark 2 and Spark 4 are read") {
  std::string old = replaced(fixture(), R"("name":"spill size")", R"-("name":"spill size total (min, med, max)")-");
  old = replaced(old, "internal.metrics.resultSize", "internal.metrics.peakExecutionMemory");
  const ObservedRun two = run_of(replaced(replaced(old, "Partition ID", "x"), "Maximum Onheap", "y"));
  CHECK(two.executions.at(0).plans[0].nodes[0].metrics.at(0).name == "spill size");
  CHECK(two.stages.at(0).tasks[0].metrics->peak_execution == 1500_B);
  CHECK(two.stages.at(0).tasks[1].partition == 1);
  CHECK(two.executors[0].on_heap_pool == 1099746508_B);
}

TEST_CASE("a second attempt of a stage adds its tasks and keeps the first one's count") {
  const ObservedRun run = run_of(
      fixture() +
      R"({"Event":"SparkListenerStageSubmitted","Stage Info":{"Stage ID":0,"Stage Attempt ID":1,"Number of Tasks":1}}
{"Event":"SparkListenerTaskEnd","Stage ID":0,"Stage Attempt ID":1,"Task End Reason":{"Reason":"TaskKilled","Kill Reason":"another attempt succeeded"},"Task Info":{"Index":0,"Partition ID":1,"Speculative":true,"Executor ID":"1"}}
{"Event":"SparkListenerTaskEnd","Stage ID":0,"Task End Reason":{"Reason":"Resubmitted"},"Task Info":{"Task ID":7,"Executor ID":"2"}}
{"Event":"SparkListenerTaskEnd","Stage ID":0,"Task End Reason":{"Reason":"Resubmitted"},"Task Info":{"Task ID":8,"Executor ID":"2"}}
{"Event":"SparkListenerStageCompleted","Stage Info":{"Stage ID":0,"Stage Attempt ID":1,"Failure Reason":"gave up"}})");
  const ObservedStage& stage = run.stages.at(0);
  CHECK(stage.task_count == 2);
  CHECK(stage.submitted == kStart + 1000);
  CHECK(stage.failure == "gave up");
  CHECK(stage.tasks.at(2).partition == 1);
  CHECK(stage.tasks.at(2).speculative);
  CHECK(stage.tasks.at(2).outcome == TaskOutcome::killed);
  CHECK(run.failures.back().outcome == TaskOutcome::resubmitted);
  CHECK(run.failures.back().count == 2);
}

TEST_CASE("the outcome is that of the last work") {
  const std::string end = R"({"Event":"SparkListenerApplicationEnd","Timestamp":9000,"ExitCode":0})";
  const std::string query_error = R"({"Event":"org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd",)"
                                  R"("executionId":1,"time":8000,"errorMessage":"Not enough memory to build"})"
                                  "\n";
  const std::vector<std::pair<std::string, RunOutcome>> cases{
      {job_lines(1) + end, RunOutcome::succeeded},
      {job_lines(1), RunOutcome::incomplete},
      {job_lines(1) + job_lines(2, "Job aborted") + end, RunOutcome::failed},
      {job_lines(1, "Job aborted"), RunOutcome::failed},
      {job_lines(1, "Job aborted") + job_lines(2) + end, RunOutcome::succeeded},
      {job_lines(1, "Job 1 cancelled part of cancelled job group") + end, RunOutcome::succeeded},
      {job_lines(1, "Job 1 cancelled because SparkContext was shut down") + end, RunOutcome::incomplete},
      {job_lines(1) + replaced(end, ":0", ":52"), RunOutcome::failed},
      {job_lines(1) + query_error + end, RunOutcome::failed},
  };
  for (const auto& [log, outcome] : cases) {
    INFO(log);
    CHECK(run_of(log).outcome == outcome);
  }
}

TEST_CASE("a log gives the same result however it was saved") {
  const std::string log = fixture();
  for (const std::string& saved :
       {"\xef\xbb\xbf" + log, replaced(log, "\n", "\r\n"), replaced(log, "\n", " \n\n  "),
        log.substr(0, log.size() - 1), replaced(log, R"("Event":)", R"("Event": )"), replaced(log, "é", "\xe9"),
        replaced(log, "Spilled\":16777216", "Spilled\":\"16777216\""),
        log + R"({"Event":"com.vendor.Event","x":[1]})"}) {
    const ObservedRun run = run_of(saved);
    check_is_orders(run);
    CHECK(all_gaps(run).empty());
  }
}

TEST_CASE("what a log lacks is named, and the rest is used") {
  const std::string log = fixture();
  const std::vector<std::tuple<std::string, std::string, int>> cases{
      {without_lines(log, "LogStart"), "Spark version", 6},
      {without_lines(log, "ApplicationStart"), "start of the application", 6},
      {without_lines(log, "ApplicationEnd"), "no end", 6},
      {replaced(log, R"("JVM Information")", "oops"), "the first is line 3.The log has no readable environment", 6},
      {without_lines(log, "Stage Name"), "start of 2 of the stages", 6},
      {without_lines(log, R"("Task ID":5)"), "lack 1 of their task ends", 5},
      {log.substr(0, log.find(R"("Task ID":5)")), "breaks off at line 23", 5},
      {log.substr(10), "the first is line 1", 6},
      {log.substr(0, log.find(R"("Task ID":5)")), "job 0 had not finished", 5},
      {without_lines(log, "SQLExecutionStart"), "query plan of 2 of the stages", 6},
      {without_lines(log, "ExecutorAdded"), "start of 2 of the executors", 6},
      {log + job_lines(3), "2 of the first 4 jobs", 6},
  };
  for (const auto& [damaged, gap, task_ends] : cases) {
    const ObservedRun run = run_of(damaged);
    INFO(all_gaps(run));
    CHECK(contains(all_gaps(run), gap));
    CHECK(totals_of(run).overall.task_ends == task_ends);
    CHECK(run.stages.at(0).task_count == 2);
  }
}

TEST_CASE("an executor whose start is lost has as many cores as it ran tasks at once") {
  // The first executor ran the last two tasks together. Of the second, only one task has metrics.
  const ObservedRun run = run_of(without_lines(fixture(), "ExecutorAdded"));
  CHECK(run.executors.at(0).cores == 2);
  CHECK(run.executors.at(1).cores == 1);
}

TEST_CASE("what is not one log, or passes a limit, is refused by name") {
  const std::string log = fixture();
  const auto nested = [](std::size_t depth) {
    return R"({"Event":"x","a":)" + std::string(depth - 1, '[') + "0" + std::string(depth - 1, ']') + "}\n";
  };
  CHECK(error_of_bytes(nested(8192)).empty());
  const std::vector<std::tuple<std::string, ReadLimits, std::string>> cases{
      {"", {}, "log: the log is empty"},
      {"INFO SparkContext: Running Spark\n", {}, "not a Spark event log"},
      {log + std::string(101'000, '\n'), {}, "outnumber its events"},
      {log + replaced(log, "_0001", "_0002"), {}, "second application"},
      {log + nested(8193), {}, "line 30: the JSON is nested deeper than the limit of 8192"},
      {replaced(log, "Spilled\":16777216", "Spilled\":1e30"), {}, "1 EiB"},
      {replaced(log, "Spilled\":16777216", "Spilled\":1152921504606846976"), {}, "adds up to more than the limit"},
      {log, {.line = 100_B}, "line 2: the line is longer than the limit"},
      {log, {.unpacked = 4_KiB}, "unpacks to more than the limit"},
      {gzip(log), {.unpacked = 4_KiB}, "unpacks to more than the limit"},
      {zip({{"a", log}}), {.unpacked = 4_KiB}, "unpacks to more than the limit"},
      {log, {.stages = 1}, "limit of 1 stages"},
      {log, {.executors = 1}, "limit of 1 executors"},
  };
  for (const auto& [content, limits, expected] : cases) {
    const std::string error = error_of_bytes(content, {.limits = limits});
    INFO(error << " should say " << expected);
    CHECK(contains(error, expected));
  }
}

}  // namespace spillway::eventlog::test
