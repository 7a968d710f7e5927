#include <string>
#include <vector>

#include "model/config/input_error.h"
#include "tests/support/catch.h"
#include "tools/scenario/settings/submission.h"

namespace spillway::scenario {
namespace {

const Settings kFourByTwo{{"spark.executor.memory", "4g"}, {"spark.executor.cores", "2"}};

struct BadSettingsText {
  std::string text;
  std::string message;
};

/// The message and the fix, or nothing if the text is accepted.
template <class Parse>
std::string settings_refusal(Parse parse, const std::string& text) {
  try {
    parse(text, "source");
  } catch (const InputError& error) {
    return std::string{error.what()} + "; " + error.fix();
  }
  return "";
}

Submission submit_line_of(std::string_view text, const std::string& source) { return parse_submit_line(text, source); }

TEST_CASE("a properties file gives the same settings however it is saved", "[properties]") {
  for (const char* text : {
           "spark.executor.memory 4g\nspark.executor.cores 2\n",
           "\xEF\xBB\xBFspark.executor.memory=4g\r\nspark.executor.cores=2\r\n",
           "spark.executor.memory:4g\rspark.executor.cores : 2",
           "  spark.executor.memory \t = 4g  \n\n\n\tspark.executor.cores\t2\t\n",
           "# caf\xC3\xA9 \\\nspark.executor.memory 4g\n ! spark.executor.memory 8g\nspark.executor.cores 2",
           "spark.executor.\\\r\n    memory \\\n  4g\nspark.executor.cores 2\\",
           "spark.executor.memory 1.5g\nspark.executor.memory \\u0034g\nspark.executor.cores 2\nlog4j.level INFO",
       }) {
    CAPTURE(text);
    CHECK(parse_properties(text, "f") == kFourByTwo);
  }
}

TEST_CASE("properties follow Java's escapes", "[properties]") {
  const Settings expected{{"spark.a b", "x\ty\\"}, {"spark.c", "=1 # kept"}, {"spark.d", ""}};
  CHECK(parse_properties("spark.a\\ b x\\ty\\\\\nspark.c==1 # kept\nspark.d\n", "f") == expected);
}

TEST_CASE("misspelled property keys stay, so that they can be warned of", "[properties]") {
  CHECK(parse_properties("Spark.Executor.Memory 4g\nexecutor.cores 2\n", "f").size() == 2);
}

TEST_CASE("a bad property names its line and its cause, and no secret", "[properties]") {
  const std::vector<BadSettingsText> cases{
      {"\n# note\nspark.executor.memory 1.5g", "source, line 3: spark.executor.memory"},
      {"spark.executor.memory 1.5g", "1536m"},
      {"spark.executor.memory 4g # hunter2", "comment"},
      {"spark.executor.cores \"4\"", "drop the quotes"},
      {"spark.executor.memory 4g \\\nspark.password hunter2", "runs on"},
      {"spark.password C:\\users\\hunter2", "hexadecimal"},
      {"--conf spark.executor.memory=4g", "would ignore this line"},
      {"\"spark.executor.memory\": \"4g\",", "would ignore this line"},
      {"spark.executor.memory\u00A04g", "ordinary space"},
      {std::string{"\xFF\xFEs\0p\0", 6}, "UTF-16"},
  };
  for (const auto& [text, message] : cases) {
    CAPTURE(text);
    CHECK_THAT(settings_refusal(parse_properties, text), containing(message) && !containing("hunter2"));
  }
}

TEST_CASE("a submit line gives the same settings however it is pasted", "[submit]") {
  for (
      const char* text : {
          "spark-submit --executor-memory 4g --executor-cores 2 job.py",
          "--executor-memory=4g --conf=spark.executor.cores=2",
          "$ ./bin/spark-submit \\\n  --executor-memory 4g \\\n  --executor-cores 2 \\\n  job.py",
          "spark-submit \\\r\n --executor-memory '4g' \\  \r\n --conf \"spark.executor.cores=2\"\\\r\n job.py\r\n",
          "spark-submit \\\n> --executor-memory 4g\\\n--executor-cores 2 \\\n> job.py",
          "spark-submit \\ --executor-memory 4g\\ --executor-cores 2 \\ job.py",
          "spark-submit.cmd ^\r\n --executor-memory 4g `\r\n --executor-cores 2 job.py",
          "spark-submit \u2013executor-memory\u00A0\u201C4g\u201D \u2014conf \u2018spark.executor.cores=2\u2019 a.py",
          "spark-submit --name \"my \u201Cbig job\u201D\" --executor-memory 4g -c spark.executor.cores=2 a.jar",
          "[root@edge ~]# spark3-submit --name it\u2019s --executor-memory 4g -c spark.executor.cores=2 a.jar",
          "# spark-submit --executor-memory 4g --executor-cores 2 job.py",
          "#!/bin/sh\n# spark-submit --num-executors 9\nspark-submit --executor-memory 4g --executor-cores 2 a.py",
          "cd /jobs && TZ=UTC sudo -u etl $SPARK_HOME/bin/spark-submit --executor-memory 4g --executor-cores 2 | tee x",
          "spark-submit --jars $(ls *.jar | tr ' ' ,) --name {{ dag.id }} --executor-memory 4g --executor-cores 2 a.py",
          "spark-submit --executor-memory 4g --conf spark.executor.memory=$BIG --executor-cores 1 --executor-cores 2",
          "spark-sql -e 'select 1' --executor-memory 4g --executor-cores 2",
      }) {
    CAPTURE(text);
    const Submission line = parse_submit_line(text);
    CHECK(line.settings == kFourByTwo);
    CHECK(line.warnings.empty());
  }
}

TEST_CASE("flags beat --conf, then the properties file, then the environment", "[submit]") {
  Submission line = parse_submit_line(
      "SPARK_EXECUTOR_MEMORY=1g SPARK_EXECUTOR_CORES=1 SPARK_DRIVER_MEMORY=3g spark-submit --master yarn "
      "--num-executors 7 --conf spark.executor.instances=9 --conf spark.executor.cores=5 "
      "--properties-file 'my jobs/a.conf' job.py");
  CHECK(line.properties_file == "my jobs/a.conf");
  const Settings expected{{"spark.driver.memory", "3g"},
                          {"spark.executor.cores", "5"},
                          {"spark.executor.instances", "7"},
                          {"spark.executor.memory", "4g"},
                          {"spark.master", "yarn"}};
  line.lay_over({.settings = kFourByTwo});
  line.settings.merge(line.environment);
  CHECK(line.settings == expected);
}

TEST_CASE("the application file or the shell gives the language", "[submit]") {
  CHECK(parse_submit_line("spark-submit --py-files a.py s3://b/app.jar in.py").language == Language::jvm);
  CHECK(parse_submit_line("spark-submit $DIR/job.py").language == Language::python);
  CHECK(parse_submit_line("spark-submit model.R").language == Language::r);
  CHECK(parse_submit_line("pyspark --num-executors 3").language == Language::python);
  CHECK_FALSE(parse_submit_line("--name pyspark").language);
}

TEST_CASE("what Spark or Spillway would not read is warned of", "[submit]") {
  const Submission late = parse_submit_line("spark-submit job.py --executor-memory 4g");
  CHECK(late.settings.empty());
  CHECK_THAT(late.warnings.at(0), containing("--executor-memory comes after the application file"));

  const Submission hidden = parse_submit_line("spark-submit $OPTS --executor-memory 4g --executor-cores 2 job.py");
  CHECK(hidden.settings == kFourByTwo);
  CHECK_THAT(hidden.warnings.at(0), containing("Argument 1 is a variable"));

  CHECK_THAT(parse_submit_line("--driver-java-options \"$GC\"").warnings.at(0), containing("heap flags"));
  CHECK(parse_submit_line("--master spark://$HOST --conf spark.app.name=$USER").warnings.empty());
}

TEST_CASE("a bad submit line names its cause, and no secret", "[submit]") {
  const std::vector<BadSettingsText> cases{
      {" ", "empty"},
      {"aws --version; aws s3 ls hunter2", "no spark-submit command"},
      {"gcloud jobs submit hunter2", "no spark-submit command"},
      {"spark-submit --executor-memory 1.5g", "1536m"},
      {"spark-submit --executor-memory ${MEM:-hunter2}", "source: spark.executor.memory: the value is a variable"},
      {"spark-submit --properties-file $CONF", "variable"},
      {"spark-submit --executor-memory --conf spark.password=hunter2", "the value is missing"},
      {"spark-submit --executor-memroy=hunter2", "write --executor-memory"},
      {"spark-submit -hunter2", "argument 1 is not a flag"},
      {"spark-submit --conf spark.password:hunter2", "argument 2 is not KEY=VALUE"},
      {"spark-submit --conf 'spark.executor.memory=4g spark.password=hunter2'", "runs on"},
      {"spark-submit --conf spark.a=1 spark.executor.memory=4g", "put --conf before each"},
      {"spark-submit \\\n --conf 'spark.password=hunter2", "a quote on line 2 is not closed"},
      {"spark-submit --conf \u2018spark.password=hunter2", "a quote on line 1 is not closed"},
      {"spark-submit --master nomad://me:hunter2@host", "not a master"},
  };
  for (const auto& [text, message] : cases) {
    CAPTURE(text);
    CHECK_THAT(settings_refusal(submit_line_of, text), containing(message) && !containing("hunter2"));
  }
}

TEST_CASE("a text cut at any byte is read or refused as bad input", "[submit][properties]") {
  const std::string text =
      "spark-submit \u2013conf \"a=$(b `c`) \\\" ${d}\" \\\r\n --name 'e'\\ f {{ g }} ^\n# h\nspark.x\\u0041 \\\\";
  for (std::size_t length = 0; length <= text.size(); ++length) {
    CHECK_NOTHROW(settings_refusal(submit_line_of, text.substr(0, length)));
    CHECK_NOTHROW(settings_refusal(parse_properties, text.substr(0, length)));
  }
}

}  // namespace
}  // namespace spillway::scenario
