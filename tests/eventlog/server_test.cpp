#include "tools/eventlog/server/server.h"

#include <sys/stat.h>

#include <algorithm>

#include "model/config/spelling.h"
#include "tests/eventlog/logs.h"
#include "tests/eventlog/mock_server.h"
#include "tests/support/catch.h"
#include "tools/eventlog/totals.h"

namespace spillway::eventlog::test {
namespace {

std::string api(const std::string& path) { return "/api/v1/applications/app-1" + path; }

std::string rest_task(int id, std::string_view status, std::string_view error = "") {
  return fmt::format(R"({{"taskId":{0},"index":{0},"executorId":"1","launchTime":"2023-11-14T22:13:21.000GMT",)"
                     R"("duration":500,"status":"{1}","errorMessage":"{2}","taskMetrics":{{"diskBytesSpilled":100}}}})",
                     id, status, error);
}

/// A live UI whose pages hold two tasks.
std::map<std::string, Answer> live_ui() {
  const std::string page = api("/stages/0/0/taskList?offset=");
  return {
      {"/api/v1/applications?limit=2", {R"([{"id":"app-1"}])"}},
      {api("/logs"), {zip({})}},
      {api(""),
       {R"({"id":"app-1","name":"orders","attempts":[{"startTime":"2023-11-14T22:13:20.000GMT",)"
        R"("endTime":"1969-12-31T23:59:59.999GMT","completed":false,"appSparkVersion":"3.5.1"}]})"}},
      {api("/environment"), {R"({"sparkProperties":[["spark.executor.memory","2g"]]})"}},
      {api("/allexecutors"),
       {R"([{"id":"1","totalCores":2,"maxMemory":1000,"peakMemoryMetrics":{"JVMHeapMemory":7}}])"}},
      {api("/jobs"), {R"([{"jobId":0,"stageIds":[0,1],"status":"RUNNING"}])"}},
      {api("/stages"),
       {R"([{"stageId":1,"name":"b","status":"PENDING"},{"stageId":0,"name":"a","status":"ACTIVE",)"
        R"("numTasks":4,"submissionTime":"2023-11-14T22:13:21.000GMT"}])"}},
      {page + "0&length=2000", {fmt::format("[{},{}]", rest_task(0, "SUCCESS"), rest_task(1, "RUNNING"))}},
      {page + "2&length=2000", {fmt::format("[{}]", rest_task(2, "FAILED", "ExecutorLostFailure (executor 1)"))}},
      {page + "3&length=2000", {"[]"}},
  };
}

/// The figures of each task that a log and the REST API both have, in a fixed order.
std::vector<std::string> task_figures(const ObservedRun& run) {
  std::vector<std::string> figures;
  for (const auto& [id, stage] : run.stages) {
    for (const ObservedTask& task : stage.tasks) {
      const TaskMetrics& metrics = task.metrics.value();
      figures.push_back(fmt::format("{} {} {} {} {} {} {} {} {} {} {}", id, stage.writes_shuffle, task.partition,
                                    task.launch, task.finish, metrics.run_time, metrics.peak_execution.count(),
                                    metrics.memory_spilled.count(), metrics.disk_spilled.count(),
                                    metrics.shuffle_read_bytes.count(), metrics.shuffle_write_records));
    }
  }
  std::ranges::sort(figures);
  return figures;
}

}  // namespace

TEST_CASE("a URL is taken as the browser or the API has it") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"http://h:18080/history/application_17_0001/2/stages/stage/?id=3", "http://h:18080 application_17_0001 2"},
      {"https://h/gateway/spark/history/any-id/jobs/", "https://h/gateway/spark any-id -"},
      {"http://h/api/v1/applications/app-1/1/logs", "http://h app-1 1"},
      {"http://h/history/api/v1/applications/app-1", "http://h/history app-1 -"},
      {"http://h/proxy/application_17_0001/SQL/", "http://h/proxy/application_17_0001 application_17_0001 -"},
      {"HTTP://h/spark-history/local-17", "http://h/spark-history local-17 -"},
      {"http://h:4040/jobs/job/?id=1", "http://h:4040  -"},
  };
  for (const auto& [url, expected] : cases) {
    const ServerAddress address = parse_server_url(url);
    CHECK(fmt::format("{} {} {}", address.root, address.application, address.attempt.value_or("-")) == expected);
  }
  CHECK_THROWS(parse_server_url("s3://bucket/log"));
  CHECK_FALSE(is_url("logs/a://b"));
  CHECK(display_name("http://me:se/c@ret@h/history/app-1?token=secret") == "http://h/history/app-1");
  CHECK(display_name("http://me:se?cret@h/") == "http://...");
}

TEST_CASE("a History Server's log is downloaded with the token, which no redirect carries elsewhere") {
  MockServer store{{{"/log.zip", {zip({{"app-1.zstd", fixture("orders.zstd")}})}}}};
  MockServer history{{{api("/1/logs"), {.status = 302, .location = store.url("/log.zip")}}}};
  setenv(kTokenVariable, "secret\n", 1);
  const ObservedRun run = read_log(history.url("/history/app-1/1/jobs/"));
  unsetenv(kTokenVariable);
  check_is_orders(run);
  CHECK(contains(history.requests(), "Authorization: Bearer secret\r\n"));
  CHECK_FALSE(contains(store.requests(), "secret"));
}

TEST_CASE("a live UI is read page by page") {
  const MockServer ui{live_ui()};
  const ObservedRun run = read_log(ui.url("/jobs/"));
  CHECK(run.from_rest);
  CHECK_FALSE(run.compacted);
  CHECK(run.outcome == RunOutcome::incomplete);
  CHECK(run.start == 1'700'000'000'000);
  CHECK(run.settings == Settings{{"spark.executor.memory", "2g"}});
  CHECK(run.executors.at(0).peaks.heap == 7_B);
  CHECK(run.stages.at(0).job == 0);
  CHECK_FALSE(run.stages.at(1).submitted);
  CHECK(run.failures.at(0).outcome == TaskOutcome::executor_lost);
  CHECK(totals_of(run).overall.task_ends == 2);
  CHECK(totals_of(run).overall.disk_spilled == 200_B);
}

TEST_CASE("a server's trouble is explained without its secrets") {
  const std::vector<std::pair<Answer, std::string>> cases{
      {{"", 401}, "check that the token in SPILLWAY_TOKEN"},
      {{"", 404}, "no such application"},
      {{"broken", 500}, "HTTP 500"},
      {{.busy = 2, .retry_after = 3600}, "busy (HTTP 503), and was asked once"},
      {{"<html>Sign in</html>"}, "not JSON"},
      {{.status = 302, .location = api("")}, "redirects"},
      {{.status = 0}, "timed out: the server sent nothing"},
      {{.body = std::string(300, ' '), .drips = true}, "timed out"},
  };
  setenv(kTokenVariable, "secret", 1);
  for (const auto& [answer, expected] : cases) {
    const MockServer server{{{api("/logs"), answer}, {api(""), answer}}};
    const std::string error =
        error_of_source(server.url("/history/app-1?key=secret", "me:secret@"),
                        {.timeout = std::chrono::seconds{answer.status == 0 || answer.drips ? 1 : 60}});
    INFO(error);
    CHECK(contains(error, expected));
    CHECK_FALSE(contains(error, "secret"));
  }
  unsetenv(kTokenVariable);
}

TEST_CASE("a busy server is asked again, and its log is not traded for the poorer REST API") {
  auto answers = live_ui();
  answers[api("/logs")] = {.body = fixture("orders.zstd"), .busy = 2};
  check_is_orders(read_log(MockServer{answers}.url("/history/app-1")));

  // Pauses of 0.25 s and 0.5 s fit in a second, and the next does not.
  answers[api("/logs")].busy = 3;
  CHECK_THAT(error_of_source(MockServer{answers}.url("/history/app-1"), {.timeout = std::chrono::seconds{1}}),
             containing("busy (HTTP 429), and was asked 3 times"));
}

TEST_CASE("the wait for a busy server or a silent pipe can be cancelled") {
  const MockServer server{{{api("/logs"), {.busy = 1, .retry_after = 20}}}};
  const ScratchFolder folder{Files{}};
  REQUIRE(mkfifo((folder.path / "pipe").c_str(), 0600) == 0);
  for (const std::string& source : {server.url("/history/app-1"), (folder.path / "pipe").string()}) {
    const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds{150};
    const auto cancel = [&] {
      if (std::chrono::steady_clock::now() > until) throw std::domain_error{"cancelled"};
    };
    CHECK_THROWS_AS(read_log(source, {.checkpoint = cancel}), std::domain_error);
  }
}

TEST_CASE("a server's address stands for each of its finished applications") {
  const MockServer server{{{"/api/v1/applications?status=completed", {R"([{"id": "app-2"}, {"id": "app-1"}])"}},
                           {"/api/v1/applications?status=completed&minDate=2026-03-01", {R"([{"id": "app-2"}])"}}}};
  const std::string second = server.url("/history/app-2");
  CHECK(list_applications(server.url("/"), {}) == std::vector{second, server.url("/history/app-1")});
  CHECK(list_applications(server.url("/api/v1/applications?minDate=2026-03-01"), {}) == std::vector{second});
  CHECK(list_applications(second, {}) == std::vector{second});
}

// real_spark.py runs this one.
TEST_CASE("real Spark's server agrees with its log", "[.real-spark]") {
  const char* url = std::getenv("SPILLWAY_TEST_URL");
  const char* path = std::getenv("SPILLWAY_TEST_LOG");
  REQUIRE((url != nullptr && path != nullptr));
  const ObservedRun served = read_log(url);
  const ObservedRun logged = read_log(path);
  CHECK(served.from_rest == !logged.end);
  CHECK(totals_of(logged).overall.task_ends == 2 + 30);  // the script's map and reduce tasks
  CHECK(totals_of(logged).overall.disk_spilled > 0_B);
  CHECK(task_figures(served) == task_figures(logged));
  CHECK(served.outcome == logged.outcome);
  CHECK(served.spark_version == logged.spark_version);
  CHECK(served.settings == logged.settings);
  CHECK(served.profiles == logged.profiles);
  CHECK(served.executors.at(0).cores == logged.executors.at(0).cores);
  CHECK(served.executors.at(0).on_heap_pool == logged.executors.at(0).on_heap_pool);
  CHECK_FALSE(served.compacted);
}

}  // namespace spillway::eventlog::test
