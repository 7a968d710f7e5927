#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "tests/cli/program.h"
#include "tests/support/catch.h"

namespace spillway::testing {
namespace {

/// Jobs of 8 tasks of 10 minutes, on two executors that each take a whole node.
struct NightFolder : Scratch {
  NightFolder() {
    for (const char* name : {"a", "b", "c d"}) add(name, "'task_seconds': 600");
  }
  void add(const std::string& name, const std::string& stage) const {
    std::string text = fmt::format(
        "{{'spillway': 1, 'name': '{}', 'cluster': {{'manager': 'standalone', 'deploy_mode': 'client'}},"
        " 'conf': {{'spark.executor.cores': 4, 'spark.cores.max': 8, 'spark.executor.memory': '2g'}},"
        " 'workload': {{'stages': [{{'read': {{'partitions': 8, 'rows': 8000, 'row_bytes': 100}}, {}}}]}}}}",
        name, stage);
    std::ranges::replace(text, '\'', '"');
    std::ignore = write(name + ".json", text);
  }
  [[nodiscard]] Words ask(const std::string& calendar, const std::string& command = "capacity") const {
    return {command,        path(), "--calendar",    write("calendar.csv", calendar),
            "--node-cores", "4",    "--node-memory", "16g",
            "--node-price", "2",    "--trials",      "3"};
  }
};

Approx minutes(double count) { return Approx(count * 60).margin(20); }

}  // namespace

TEST_CASE("every job of every recorded night finishes within 10% of the night's length", "[capacity]") {
  int nights = 0;
  for (const auto& folder : std::filesystem::directory_iterator{"tests/truth/nights"}) {
    if (!std::filesystem::exists(folder.path() / "real.json")) continue;
    ++nights;
    const Value real = Value::parse(file_text(folder.path() / "real.json"));
    const auto jobs =
        spillway_json({"capacity", "tests/truth/nights/alone", "--calendar", folder.path() / "calendar.csv", "--nodes",
                       real["nodes"].dump(), "--node-cores", real["cores"].dump(), "--node-memory",
                       real["memory"].text(), "--trials", "3"})["jobs"]
            .items();
    const auto really = [&](const Value& job) { return real["finish_seconds"][job["name"].text()].number(); };
    const double length = really(std::ranges::max(jobs, {}, really));
    for (const Value& job : jobs) {
      CAPTURE(folder.path(), job["name"].text());
      CHECK(job["finish_seconds"].number() == Approx(really(job)).margin(0.1 * length));
    }
  }
  CHECK(nights == 7);
}

TEST_CASE("capacity finds the fewest nodes, their cost, and what one fewer breaks", "[capacity]") {
  const NightFolder night;
  // On three nodes a runs for 10 minutes. b has one node meanwhile, and does its other four tasks by 20.
  const Words words = night.ask("job,start,deadline\na,23:50,00:15\nb,23:50,00:05\n");
  const Value found = spillway_json(words);
  CHECK(found["nodes"].number() == 4);
  CHECK(found["cost"].number() == Approx(4 * 2 * 25.0 / 60));
  CHECK(found["one_fewer/late_jobs"].dump() == R"(["b"])");
  const Value two = spillway_json(words + Words{"--nodes", "2"})["jobs/1"];
  CHECK(two["wait_seconds"].number() == minutes(10));
  CHECK(two["finish_seconds"].number() == minutes((24 * 60) + 10));
  CHECK(two["on_time"].number() == 0);
  CHECK(two["waited_for"].text() == "cores");
  CHECK(spillway_json(words + Words{"--nodes", "2", "--growth", "100%", "--scale", "2"})["scale"].number() == 4);
}

TEST_CASE("a job that can never be on time is named and gets no nodes, and one that would fail is fixed",
          "[capacity]") {
  const NightFolder night;
  night.add("b", "'task_seconds': 600, 'operators': [{'op': 'user_code', 'heap_bytes': '1g'}]");
  const Words words = night.ask("job,start,deadline\na,01:00,01:05\nb,03:00,09:00\n");
  CHECK_THAT(run_spillway(words).out, containing("Out of heap; set spark.") && !containing("heap_oom"));
  const Value found = spillway_json(words);
  CHECK(found["nodes"].number() == 1);
  CHECK(found["jobs/0/never_on_time"].dump() == "true");
  CHECK(found["jobs/1/verdict"].text() == "fails");
  CHECK_FALSE(found["jobs/1/fix"].is_null());
  CHECK(found["jobs/1/on_time"].number() == 1);
}

TEST_CASE("jobs on either side of midnight compete, and keep their times as written", "[capacity]") {
  const NightFolder night;
  const Value jobs =
      spillway_json(night.ask("job,start,after\na,23:55,\nb,00:00,\nc d,00:30,a\n") + Words{"--nodes", "2"})["jobs"];
  CHECK(jobs["1/start_seconds"].number() == 0);
  CHECK(jobs["1/finish_seconds"].number() == minutes(15));
  CHECK(jobs["2/start_seconds"].number() == minutes((24 * 60) + 30));
}

TEST_CASE("a calendar reads the same however it was saved, and as it is written out", "[capacity]") {
  const NightFolder night;
  const std::string clean = "job,start,deadline,after\na,01:00,,\nb,13:00,,\nc d,,18:00,a;b\n";
  const std::string expected =
      spillway_json(night.ask(clean) + Words{"--calendar-out", night.path("out.csv")})["jobs"].dump();
  for (const std::string& calendar : {file_text(night.path("out.csv")),
                                      std::string{"\xEF\xBB\xBFsep=;\r\n Job ;START;Deadline;After\r\nA;1:00 "
                                                  "AM\r\n\r\n\"b\"; 1:00:00 pm ;;\r\nc d;;18:00;a, b\r\n;;;\r\n"}}) {
    CHECK(spillway_json(night.ask(calendar))["jobs"].dump() == expected);
  }
}

TEST_CASE("a bad calendar is refused with its line and cause", "[capacity]") {
  const NightFolder night;
  for (const auto& [calendar, message] : std::vector<std::pair<std::string, std::string>>{
           {"job,after\na,b\nb,a\n",
            R"(calendar.csv:3: after: a cycle, in which each job waits for the next: "a" -> "b" -> "a")"},
           {"job\nzzz\n", R"(calendar.csv:2: job: "zzz" is none of the jobs)"},
           {"job,after\na,b\n", R"("b" is no job of the calendar)"},
           {"job,start\na,25:00\n", R"(calendar.csv:2: start: "25:00" is no time of day)"},
           {"job,dealine\na,06:00\n", R"(did you mean "deadline"?)"},
           {"name\na\n", R"(no column has the title "job")"}}) {
    const Finished refused = run_spillway(night.ask(calendar));
    CHECK(refused.exit_code == 2);
    CHECK_THAT(refused.err, containing(message));
  }
}

TEST_CASE("without a calendar, capacity takes the busiest day of the logs", "[capacity]") {
  const NightFolder night;
  for (const char* name : {"x 2026-03-01T01:00", "x 2026-03-02T02:00", "y 2026-03-02T02:00", "y 2026-03-03T03:00"})
    night.add(name, "'task_seconds': 600");
  const Value found =
      spillway_json({"capacity", night.path(), "--node-cores", "4", "--calendar-out", night.path("out.csv")});
  CHECK_THAT(file_text(night.path("out.csv")), containing("x,02:00:00,,,") && containing("y,02:00:00,,,"));
  CHECK(found["jobs"].items().size() == 5);
  CHECK(found["nodes"].number() == 3 * 2);  // a, b and c start together, and none may be slower than alone
}

TEST_CASE("check fails a policy that makes the night late", "[capacity]") {
  const NightFolder night;
  const Scratch policies;
  const Words words = night.ask("job,start,deadline\na,01:00,01:15\nb,01:00,01:15\n", "check") + Words{"--nodes", "4"};
  CHECK(run_spillway(words).exit_code == 0);
  const Finished late = run_spillway(
      words + Words{"--policy", policies.write("few.json", R"({"spillway": 1, "conf": {"spark.cores.max": 4}})")});
  CHECK(late.exit_code == 1);
  CHECK_THAT(late.out, containing("min_on_time"));
}

}  // namespace spillway::testing
