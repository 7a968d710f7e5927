#include "tests/cli/program.h"
#include "tests/support/catch.h"

namespace spillway::testing {
namespace {

constexpr double kMib = 1 << 20;

double heap_mib(const Words& flags) {
  return spillway_json(Words{"layout"} + flags)["layout/heap_bytes"].number() / kMib;
}

}  // namespace

TEST_CASE("a bad flag or file exits with 2, and names the place, the value and a fix", "[flags]") {
  const Scratch scratch;
  const std::string job = "tests/cli/odd_names.json";
  const std::string log = "tests/truth/runs/sort/roomy.zstd";
  const std::vector<std::pair<Words, Words>> cases{
      {{}, {"--help"}},
      {{"rnu", job}, {"rnu", "did you mean run"}},
      {{"run"}, {"needs an input"}},
      {{"run", job, "--executor-memroy", "4g"}, {"--executor-memroy", "did you mean --executor-memory"}},
      {{"run", job, "--executor-memory", "1.5g"}, {"--executor-memory", "spark.executor.memory", "1.5g", "1536m"}},
      {{"run", job, "--conf", "spark.memory.fraction=60"}, {"--conf", "spark.memory.fraction", "60"}},
      {{"run", job, "--conf", "spark.memory.fraction"}, {"--conf", "KEY=VALUE"}},
      {{"run", job, "--executor-cores", "0"}, {"--executor-cores", "0"}},
      {{"run", job, "--executor-cores", "2", "--unset", "spark.executor.cores"}, {"--unset", "another flag"}},
      {{"run", job, "--trials", "10001"}, {"--trials", "10001", "limit"}},
      {{"run", job, "--scale", "-1"}, {"--scale", "-1"}},
      {{"run", job, "--scale", "nan"}, {"--scale", "nan"}},
      {{"run", job, "--max-work", "1"}, {"work", "--max-work"}},
      {{"run", job, "--seed"}, {"--seed", "no value"}},
      {{"run", job, "--html", "--json"}, {"--html", "no value"}},
      {{"run", job, "--json", "--csv"}, {"--json", "--csv"}},
      {{"layout", "--node-memory", "112"}, {"--node-memory", "112g"}},
      {{"layout", "--language", "cobol"}, {"--language", "cobol"}},
      {{"layout", "--properties-file", scratch.path("absent.conf")}, {"absent.conf", "cannot be read"}},
      {{"layout", "--properties-file", scratch.path()}, {"cannot be read"}},
      {{"run", scratch.path("absent.json")}, {"absent.json"}},
      {{"run", scratch.write("blank.json", "")}, {"blank.json", "empty"}},
      {{"run", scratch.write("typo.json", R"({"spillway": 1, "confs": {}})")}, {"typo.json", "confs"}},
      {{"run", scratch.write("shape.json", R"({"spillway": 1})")}, {"shape.json", "workload"}},
      {{"run", log, job}, {"odd_names.json", "only logs"}},
  };
  for (const auto& [arguments, expected] : cases) {
    CAPTURE(arguments);
    const Finished finished = run_spillway(arguments);
    CHECK(finished.exit_code == 2);
    CHECK(finished.out.empty());
    for (const auto& part : expected + Words{"error: ", "fix: "}) CHECK_THAT(finished.err, containing(part));
  }
}

TEST_CASE("settings have Spark's precedence, wherever they stand", "[flags]") {
  const Scratch scratch;
  const Words input{scratch.write("job.json", R"({"spillway": 1, "conf": {"spark.executor.memory": "600m"}})")};
  const Words file{"--properties-file", scratch.write("defaults.conf", "spark.executor.memory 700m\n")};
  const Words line{"--submit", "spark-submit \\\n --executor-memory 800m app.jar"};
  const Words conf{"--conf", "spark.executor.memory=1m", "--conf", "spark.executor.memory=900m"};
  const Words flag{"--executor-memory=1000m"};

  CHECK(heap_mib(input) == 600);
  CHECK(heap_mib(file + input) == 700);
  CHECK(heap_mib(line + file + input) == 800);
  CHECK(heap_mib(line + file + conf + input) == 900);  // and --conf leaves the input that follows it alone
  CHECK(heap_mib(flag + conf + line + file + input) == 1000);
  CHECK(heap_mib(file + input + Words{"--unset", "spark.executor.memory"}) == 1024);
}

TEST_CASE("a flag that would not do what it seems to gets a warning, and still an answer", "[flags]") {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"--conf", "spark.executor.memoryOverheadd=1g"}, "spark.executor.memoryOverhead"},
      {{"--master", "local[2]", "--executor-memory", "4g"}, "no effect"},
      {{"--num-executors", "3", "--conf", "spark.dynamicAllocation.enabled=true"}, "dynamic allocation"},
      {{"--nodes", "3"}, "--node-memory"},
  };
  for (const auto& [flags, expected] : cases) {
    const Finished finished = run_spillway(Words{"layout", "--json"} + flags);
    CHECK(finished.exit_code == 0);
    CHECK(Value::parse(finished.out).has("layout"));
    CHECK_THAT(finished.err, containing("warning: ") && containing(expected));
  }
}

TEST_CASE("no secret reaches any output", "[flags]") {
  const Scratch scratch;
  const Words settings{scratch.write("job.json", R"({"spillway": 1, "conf": {"spark.ssl.keyPassword": "hunter2"},
        "workload": {"stages": [{"name": "scan", "conf": {"spark.sql.catalog.a.token": "hunter2"},
                                 "read": {"partitions": {"count": 2}, "bytes": "1m"}}]}})"),
                       "--conf",
                       "spark.hadoop.fs.s3a.secret.key=hunter2",
                       "--conf",
                       "spark.executor.extraJavaOptions=-Dpassword=hunter2 -XX:+UseParallelGC",
                       "--submit",
                       "spark-submit --master k8s://https://me:hunter2@cluster.invalid app.jar hunter2",
                       "--properties-file",
                       scratch.write("defaults.conf", "spark.authenticate.secret hunter2\n")};
  const std::vector<Words> commands{{"run", "--json", "--html", "/dev/stdout"}, {"layout", "--json"}, {"import"}};
  for (const auto& command : commands) {
    const Finished finished = run_spillway(command + settings);
    CHECK_THAT(finished.out, containing("UseParallelGC"));
    CHECK_THAT(finished.out + finished.err, !containing("hunter2"));
  }
  CHECK_THAT(run_spillway({"layout", "--conf", "spark.authenticate.secret hunter2=="}).err,
             containing("KEY=VALUE") && !containing("hunter2"));
}

TEST_CASE("every command has help with an example", "[flags]") {
  CHECK_THAT(run_spillway({"--version"}).out, containing("spillway " + spillway_json({"layout"})["version"].text()));
  const std::string overview = run_spillway({"--help"}).out;
  for (const std::string command : {"layout", "run", "import"}) {
    CHECK_THAT(overview, containing("  spillway " + command + " "));
    const Finished finished = run_spillway({command, "--help"});
    CHECK(finished.exit_code == 0);
    CHECK_THAT(finished.out, containing("Examples\n  spillway " + command) && containing("--executor-memory"));
  }
}

TEST_CASE("layout cuts a node when nothing sizes the executor", "[layout]") {
  const Words node{"layout", "--node-memory", "112g", "--node-cores", "15"};
  // Three executors may take 37 GiB each, after YARN rounds up: 33g and its 10% make 36.3, and 34g make 37.4.
  int five_core_cuts = 0;
  for (const auto& cut : spillway_json(node)["cuts"].items()) {
    CHECK(cut["layout/granted_bytes"].number() * cut["layout/executors_per_node"].number() <= 112 * 1024 * kMib);
    if (cut["layout/cores"].number() != 5) continue;
    ++five_core_cuts;
    CHECK(cut["conf/spark.executor.memory"].text() == "33g");
    CHECK(cut["stranded_memory_bytes"].number() == 1024 * kMib);
  }
  CHECK(five_core_cuts == 1);

  const Value too_large = spillway_json(node + Words{"--executor-memory", "110g"});
  CHECK(too_large["cuts"].is_null());
  CHECK(too_large["verdict"].text() == "fails");
  CHECK(too_large["failure/kind"].text() == "cannot_start");
}

}  // namespace spillway::testing
