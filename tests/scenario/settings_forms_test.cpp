#include "model/config/input_error.h"
#include "tests/config/refusal.h"
#include "tests/support/catch.h"
#include "tools/scenario/settings/submission.h"

namespace spillway::scenario {
namespace {

bool has_12g_and_4_cores(const Submission& submission) {
  const Settings wanted{{"spark.executor.cores", "4"}, {"spark.executor.memory", "12g"}};
  return std::ranges::includes(submission.settings, wanted);
}

std::string file_refusal(const std::string& text) {
  return refusal([&] { parse_settings_file(text, "f"); });
}

TEST_CASE("a script's variables give their values", "[forms]") {
  for (const char* text : {
           "HEAP=12g\nN='4'\nspark-submit --executor-memory $HEAP --executor-cores \"${N}\" a.jar",
           "export G=12; readonly N=4\r\nspark-submit --conf spark.executor.memory=${G}g --executor-cores $N a.jar",
           "O=\"--executor-memory 12g\"\nO=\"$O --executor-cores 4\"\nE=\nspark-submit $E $O a.jar",
           "A=(\n --executor-memory 12g # heap\n --name 'a b')\nA+=(--executor-cores 4)\nspark-submit \"${A[@]}\" "
           "a.jar",
           "S=/opt/bin/spark-submit\necho running spark-submit\n$S --executor-memory 12g --executor-cores 4 a.jar\nls "
           "-c x",
           "J=$(ls a b)\nH=1g\nH=12g\nspark-submit --jars $J --executor-memory $H --executor-cores 4 a.jar",
       }) {
    CAPTURE(text);
    const Submission line = parse_submit_line(text);
    CHECK(has_12g_and_4_cores(line));
    CHECK(line.warnings.empty());
  }
  const Submission by_default = parse_submit_line("H=${1:-12g}\nspark-submit --executor-memory $H --executor-cores 4");
  CHECK(has_12g_and_4_cores(by_default));
  CHECK_THAT(by_default.warnings.at(0), containing("default"));
}

TEST_CASE("a variable that depends on a condition or a command is refused", "[forms]") {
  for (const std::string start :
       {"H=1g\nif [ $1 = big ]; then\n H=9g\nfi\n", "H=1g\n[ -n \"$B\" ] && H=9g\n", "H=$(cat size)\n"}) {
    CHECK_THAT(refusal([&] { parse_submit_line(start + "spark-submit --executor-memory $H a.jar"); }),
               containing("variable"));
  }
  std::string doubling = "A=12345678\n";
  for (int line = 0; line < 60; ++line) doubling += "A=$A$A\n";
  CHECK_THAT(refusal([&] { parse_submit_line(doubling); }), containing("limit of 1 MiB"));
}

TEST_CASE("gcloud's properties are read with any delimiter and prefix", "[forms]") {
  for (const char* text : {
           "gcloud dataproc jobs submit pyspark a.py --properties=spark.executor.memory=12g,spark.executor.cores=4 -- "
           "--x",
           "gcloud beta dataproc jobs submit spark --properties "
           "'^#^spark.jars=a,b#spark.executor.memory=12g#spark.executor.cores=4'",
           "gcloud dataproc clusters create c --properties "
           "spark:spark.executor.memory=12g,core:a=b,spark:spark.executor.cores=4",
       }) {
    CAPTURE(text);
    const Submission line = parse_submit_line(text);
    CHECK(has_12g_and_4_cores(line));
    CHECK(line.platform == Platform::dataproc);
  }
  CHECK_THAT(refusal([] { parse_submit_line("gcloud dataproc jobs submit spark --properties=a=b,hunter2"); }),
             containing("entry 2 is not KEY=VALUE") && !containing("hunter2"));
}

TEST_CASE("the AWS CLI's commands are read in shorthand, JSON and files", "[forms]") {
  const auto read = [](const std::string& /*path*/) {
    return R"([{"Classification": "spark-defaults", "Properties": {"spark.executor.memory": "1g", "spark.executor.cores": "4"}}])";
  };
  const Submission step = parse_submit_line(
      "aws --region r emr create-cluster --release-label emr-6.9.0 --instance-count 5 --configurations file://c.json "
      "--steps Type=Spark,Name=\"My job\",Args=[--deploy-mode,cluster,--conf,spark.executor.memory=12g,s3://b/a.py]",
      "", read);
  CHECK(has_12g_and_4_cores(step));
  CHECK(step.platform == Platform::emr);
  CHECK(step.language == Language::python);
  CHECK(step.spark == SparkVersion{3, 3});
  CHECK(step.nodes == 4);

  const std::string parameters =
      R"({"entryPoint": "a.jar", "sparkSubmitParameters": "--executor-memory 12g --conf spark.executor.cores=4"}})";
  const Submission serverless =
      parse_submit_line("aws emr-serverless start-job-run --job-driver '{\"sparkSubmit\": " + parameters + "'");
  CHECK(has_12g_and_4_cores(serverless));
  CHECK(serverless.platform == Platform::emr_serverless);

  const Submission on_eks = parse_settings_file(R"({"jobDriver": {"sparkSubmitJobDriver": )" + parameters + "}", "f");
  CHECK(has_12g_and_4_cores(on_eks));
  CHECK(on_eks.settings.at("spark.master") == "k8s://host");
  CHECK(on_eks.platform == Platform::emr);
}

TEST_CASE("a manifest's own fields beat its sparkConf", "[forms]") {
  const Submission manifest = parse_settings_file(
      "\xEF\xBB\xBF"
      R"(# nightly
apiVersion: v1
kind: ConfigMap
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
spec:
  template:
    type: Python
    sparkVersion: "3.4.1"
    memoryOverheadFactor: "0.2"
    sparkConf: {spark.executor.memory: 1g}
    driver: &pod {cores: 4, memory: 2g}
    executor:
      <<: *pod
      memory: 12g
      coreRequest: 3500m
    dynamicAllocation: {enabled: true, maxExecutors: 9}
)",
      "f");
  CHECK(has_12g_and_4_cores(manifest));
  CHECK(manifest.settings.at("spark.kubernetes.executor.request.cores") == "3500m");
  CHECK(manifest.settings.at("spark.kubernetes.memoryOverheadFactor") == "0.2");
  CHECK(manifest.settings.at("spark.dynamicAllocation.maxExecutors") == "9");
  CHECK(manifest.settings.at("spark.submit.deployMode") == "cluster");
  CHECK(manifest.warnings.empty());
  CHECK(manifest.language == Language::python);
  CHECK(manifest.spark == SparkVersion{3, 4, 1});
}

TEST_CASE("each operator's manifest gives its count, language and version", "[forms]") {
  const auto manifest = [](const std::string& api, const std::string& spec) {
    return parse_settings_file("apiVersion: " + api + "\nkind: SparkApplication\nspec: " + spec, "f");
  };
  const std::string kubeflow = "sparkoperator.k8s.io/v1beta2";
  const std::string count = "spark.executor.instances";
  CHECK(manifest(kubeflow, "{executor: {cores: 4}}").settings.at(count) == "1");
  CHECK_FALSE(manifest(kubeflow, "{dynamicAllocation: {enabled: true}}").settings.contains(count));
  CHECK(manifest("spark.apache.org/v1", "{sparkRFiles: a.R, sparkConf: {spark.a: b}}").language == Language::r);
  const Submission stackable =
      manifest("spark.stackable.tech/v1alpha1",
               "{sparkImage: {productVersion: 4.0.1}, executor: {replicas: 7, config: {memory: {limit: hunter2}}}}");
  CHECK(stackable.settings.at(count) == "7");
  CHECK(stackable.spark == SparkVersion{4, 0, 1});
  CHECK_THAT(stackable.warnings.at(0), containing("spec.executor.config.memory") && !containing("hunter2"));
  for (const std::string spec : {"{}\nexecutor: {cores: 4}", "{driver: {executor: {cores: 4}}}"}) {
    CHECK_THAT(refusal([&] { manifest(kubeflow, spec); }), containing("executor: the operator does not look"));
  }
}

TEST_CASE("a cluster's file gives its platform and workers", "[forms]") {
  const Submission databricks = parse_settings_file(
      R"({"spark_version": "11.3.x-scala2.12", "node_type_id": "\ud83d\ude00", "autoscale": {"max_workers": 9.0}})",
      "f");
  CHECK(databricks.platform == Platform::databricks);
  CHECK(databricks.nodes == 9);
  CHECK(databricks.spark == SparkVersion{3, 3});
  CHECK(parse_settings_file(R"({"runtimeConfiguration": [{"classification": "spark-defaults",
                                "properties": {"spark.executor.memory": "8g"}}]})",
                            "f")
            .platform == Platform::emr_serverless);
  CHECK(has_12g_and_4_cores(parse_settings_file(R"({"executorMemory": "12g", "executor_cores": 4})", "f")));
}

TEST_CASE("a script's job lies over the cluster that it creates", "[forms]") {
  const Submission line = parse_submit_line(
      "gcloud dataproc clusters create c --num-workers 5 --properties spark:spark.executor.cores=4\n"
      "gcloud dataproc jobs submit spark --properties spark.executor.memory=12g\ngcloud dataproc clusters delete c");
  CHECK(has_12g_and_4_cores(line));
  CHECK(line.nodes == 5);
  CHECK(line.warnings.empty());
}

TEST_CASE("what may size a job and is not read is named", "[forms]") {
  const std::string submit = "gcloud dataproc jobs submit spark ";
  const std::string twice = submit + "\n" + submit;
  for (const auto& [text, named] : std::vector<std::pair<std::string, std::string>>{
           {twice, "2 commands submit"},
           {submit + "\nspark-submit a.jar", "2 commands submit"},
           {submit + "-- --executor-memory 4g", "--executor-memory"},
           {"gcloud dataproc clusters create c --worker-machine-type n2 --num-workers $N",
            "--num-workers, --worker-machine-type"},
           {"aws emr create-cluster --instance-groups InstanceCount=9", "--instance-groups"}}) {
    CHECK_THAT(parse_submit_line(text).warnings.at(0), containing(named));
  }
  for (const auto& [text, named] : std::vector<std::pair<std::string, std::string>>{
           {"{kind: SparkApplication, spec: {driver: {cores: 1}, exector: {memory: 8g}}}", "spec.exector.memory"},
           {"{dev: {spark.executor.cores: 1}, prod: {spark.executor.cores: 4}}", "several values"},
           {"{spark.executor.cores: 1, command: 'run --executor-memory 8g'}", "Not read: command"}}) {
    CHECK_THAT(parse_settings_file(text, "f").warnings.at(0), containing(named));
  }
}

TEST_CASE("a settings file that gives nothing, or cannot be read, is an error", "[forms]") {
  for (const char* text :
       {"", "# nothing\n", "a=b\n", "{}", "kind: Pod\nspec:\n  a: b\n", R"([{"Classification": "hive-site"}])"}) {
    CHECK_THAT(file_refusal(text), containing("holds no setting"));
  }
  const std::string manifest = "kind: SparkApplication\nspec:\n  executor:\n    memory: ";
  CHECK_THAT(file_refusal(manifest + "16Gi"),
             containing("f: line 4: spark.executor.memory") && containing("write 16g"));
  CHECK_THAT(file_refusal(manifest + "{{ .Values.heap }}"), containing("template"));
  CHECK_THAT(file_refusal("{\"password\": \"hunter2\\q\""),
             containing("not valid JSON or YAML") && !containing("hunter2"));
  CHECK_THAT(file_refusal("a:\n  &x [*x]"), containing("limit"));
}

}  // namespace
}  // namespace spillway::scenario
