#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/config/input_error.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/scenario/settings/readers.h"

namespace spillway::scenario {
namespace {

/// Adds a single value under `key`. A null value adds nothing.
void take_value(const std::string& key, const ConfigTree& value, Settings& settings) {
  value.read = true;
  blaming(value.place, [&] {
    if (value && value.kind != ConfigTree::Kind::scalar && find_setting(key) != nullptr) refuse_variable(key);
    if (value) take_setting(key, value.text, settings);
  });
}

/// The entries of `map` whose keys are Spark's or YARN's, with or without Dataproc's prefix.
Settings settings_in(const ConfigTree& map) {
  Settings settings;
  for (const ConfigTree& entry : map.children) {
    const std::string key = without_file_prefix(entry.key);
    if (!to_lower(key).starts_with("spark.") && !key.starts_with("yarn.")) continue;
    take_value(key, entry, settings);
    map.read = true;
  }
  return settings;
}

/// A pod's field, and its key with {} for "driver" or "executor".
constexpr auto kPodFields = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cores", "spark.{}.cores"},
    {"coreRequest", "spark.kubernetes.{}.request.cores"},
    {"coreLimit", "spark.kubernetes.{}.limit.cores"},
    {"memory", "spark.{}.memory"},
    {"memoryOverhead", "spark.{}.memoryOverhead"},
    {"javaOptions", "spark.{}.extraJavaOptions"},
    {"instances", "spark.{}.instances"},
    {"replicas", "spark.{}.instances"},
});

/// The operator passes its own fields after sparkConf, so they win.
Settings manifest_settings(const ConfigTree& spec) {
  Settings settings = settings_in(spec["sparkConf"]);
  for (const ConfigTree& entry : spec["hadoopConf"].children) take_value("spark.hadoop." + entry.key, entry, settings);
  take_value("spark.kubernetes.memoryOverheadFactor", spec["memoryOverheadFactor"], settings);
  for (const std::string_view role : {"driver", "executor"}) {
    for (const auto& [name, key] : kPodFields)
      take_value(fmt::format(fmt::runtime(key), role), spec[role][name], settings);
  }
  if (const ConfigTree& allocation = spec["dynamicAllocation"]; to_lower(allocation["enabled"].text) == "true") {
    for (const std::string name : {"enabled", "initialExecutors", "minExecutors", "maxExecutors"})
      take_value("spark.dynamicAllocation." + name, allocation[name], settings);
  }
  // Spark writes its shuffle and spill files to the volumes of this name.
  for (const ConfigTree& volume : spec["volumes"].children) {
    if (volume["name"].text.starts_with("spark-local-dir-") && volume["emptyDir"]["medium"].text == "Memory")
      settings["spark.kubernetes.local.dirs.tmpfs"] = "true";
  }
  return settings;
}

/// The fields are those of Kubeflow's Spark Operator (sparkoperator.k8s.io/v1beta2), and a few of Stackable's. Apache's
/// operator keeps the settings in sparkConf.
Submission read_manifest(const ConfigTree& top) {
  const ConfigTree& spec = top["kind"].text == "ScheduledSparkApplication" ? top["spec"]["template"] : top["spec"];
  // Kubernetes drops a block that is indented wrongly, and the job then runs on Spark's defaults.
  for (const ConfigTree* parent : {&top, &spec["driver"], &spec["executor"], &spec["sparkConf"]}) {
    for (const std::string name : {"driver", "executor", "sparkConf", "dynamicAllocation"}) {
      if (!(*parent)[name]) continue;
      throw InputError{(*parent)[name].place, name, "the operator does not look for it here",
                       "indent it so that it lies directly under spec"};
    }
  }
  top["metadata"].skipped = top["status"].skipped = true;
  Submission job{.form = SettingsForm::manifest, .settings = manifest_settings(spec)};
  if (job.settings.empty()) return job;

  const auto dynamic = job.settings.find("spark.dynamicAllocation.enabled");
  const bool fixed = dynamic == job.settings.end() || to_lower(dynamic->second) != "true";
  if (fixed && top["apiVersion"].text.starts_with("sparkoperator.k8s.io"))
    job.settings.try_emplace("spark.executor.instances", "1");  // as Kubeflow's webhook does
  run_in_pods(job, to_lower(spec["mode"].text).ends_with("client") || spec["deploymentMode"].text == "ClientMode");
  job.language = file_language(spec["mainApplicationFile"].text);
  if (spec["sparkRFiles"]) job.language = Language::r;
  if (spec["pyFiles"]) job.language = Language::python;
  if (!spec["type"].text.empty()) job.language = parse_name<Language>(spec["type"].text, "spec.type");
  for (const std::string& version : {spec["sparkVersion"].text, spec["runtimeVersions"]["sparkVersion"].text,
                                     spec["sparkImage"]["productVersion"].text}) {
    if (!version.empty()) job.spark = parse_spark_version(version, "spec.sparkVersion");
  }
  return job;
}

Submission read_job_run(const ConfigTree& driver) {
  const bool sql{driver["sparkSqlParameters"]};
  const auto words = split_shell_words(driver[sql ? "sparkSqlParameters" : "sparkSubmitParameters"].text);
  Submission job = read_spark_submit(words, {}, /*in_shell=*/sql);
  job.form = SettingsForm::job_run;
  job.language = file_language(driver["entryPoint"].text);
  job.platform = to_lower(driver.key).ends_with("jobdriver") ? Platform::emr : Platform::emr_serverless;
  if (job.platform == Platform::emr) run_in_pods(job);
  return job;
}

std::optional<Submission> read_step(const ConfigTree& step) {
  if (!step["args"]) return std::nullopt;
  std::vector<ShellWord> words;
  std::ranges::transform(step["args"].children, std::back_inserter(words),
                         [](auto& each) { return ShellWord{each.text}; });
  const bool named = !words.empty() && is_spark_submit(words.front());
  if (!named && to_lower(step["type"].text) != "spark") return std::nullopt;
  step["args"].skipped = true;
  Submission job = read_spark_submit(Words{words}.subspan(named ? 1 : 0));
  job.form = SettingsForm::emr_step;
  job.lay_over({.settings = {{"spark.master", "yarn"}}, .platform = Platform::emr});
  return job;
}

/// A cluster of the Clusters API. One that scales is taken at its largest.
std::optional<Submission> read_databricks_cluster(const ConfigTree& cluster) {
  const auto has = [&](const char* key) { return std::ranges::count(cluster.children, key, &ConfigTree::key) > 0; };
  const bool has_size = has("num_workers") || has("autoscale");
  if (!has("node_type_id") && !has("instance_pool_id") && !(has_size && has("spark_version"))) return std::nullopt;
  if (!has_size && !has("spark_conf")) return std::nullopt;
  Submission job{.form = SettingsForm::key_map, .settings = settings_in(cluster["spark_conf"])};
  job.platform = Platform::databricks;
  job.spark = spark_of_release(Platform::databricks, cluster["spark_version"].text);
  if (to_lower(cluster["runtime_engine"].text) == "photon") job.settings["spark.databricks.photon.enabled"] = "true";
  const ConfigTree& workers = cluster["autoscale"] ? cluster["autoscale"]["max_workers"] : cluster["num_workers"];
  job.nodes = worker_count(workers.text);
  workers.read = job.nodes.has_value();
  return job;
}

/// The job that `map` describes, if it is of any known form.
std::optional<Submission> read_job(const ConfigTree& map) {
  if (map["kind"].text.ends_with("SparkApplication") && map["spec"]) return read_manifest(map);
  if (map["entryPoint"] || map["sparkSqlParameters"]) return read_job_run(map);
  const auto step = read_step(map);
  return step ? step : read_databricks_cluster(map);
}

void take_for_cluster(const ConfigTree& map, Submission& cluster) {
  Settings own = settings_in(map);
  // Livy, Synapse and Airflow spell spark-submit's flags as executorMemory or executor_memory.
  for (const ConfigTree& entry : map.children) {
    const std::string key = entry.kind == ConfigTree::Kind::scalar ? setting_of_flag(entry.key) : "";
    if (!key.empty()) take_value(key, entry, own);
  }
  for (const auto& [key, value] : own) {
    if (cluster.settings.try_emplace(key, value).first->second != value && find_setting(key) != nullptr)
      cluster.warnings.push_back(printable(key) + " has several values here, and the last is used.");
    cluster.settings[key] = value;
    if (cluster.form == SettingsForm::unknown) cluster.form = SettingsForm::key_map;
  }
}

void take_classification(const std::string& name, const ConfigTree& properties, Submission& cluster) {
  cluster.form = SettingsForm::classifications;
  cluster.platform = cluster.platform.value_or(Platform::emr);
  if (name == "spark-defaults" || name == "yarn-site" || name == "capacity-scheduler") {
    take_for_cluster(properties, cluster);
  } else if (name == "spark" && to_lower(properties["maximizeResourceAllocation"].text) == "true") {
    cluster.warnings.emplace_back(
        "maximizeResourceAllocation sizes executors by the instance type, which is not known: give "
        "--executor-memory and --executor-cores as the cluster's spark-defaults.conf has them.");
  } else if (std::ranges::any_of(properties.children, [](auto& each) { return each.key.starts_with("spark."); })) {
    properties.skipped = true;
    cluster.warnings.push_back(fmt::format(
        "Spark's keys under the classification {} have no effect: move them to spark-defaults.", quote(name)));
  }
}

/// Walks a document for its two layers: what is set for a cluster, and what each job submits.
// NOLINTNEXTLINE(misc-no-recursion): the parsers limit a tree's depth
void gather_layers(const ConfigTree& node, Submission& cluster, std::vector<Submission>& jobs) {
  if (node["releaseLabel"]) cluster.spark = spark_of_release(Platform::emr, node["releaseLabel"].text);
  if (node["runtimeConfiguration"]) cluster.platform = Platform::emr_serverless;
  if (node["classification"]) return take_classification(node["classification"].text, node["properties"], cluster);
  if (auto job = read_job(node)) {
    node.read = true;
    node.skipped = !jobs.empty();
    return jobs.push_back(std::move(*job));
  }
  take_for_cluster(node, cluster);
  for (const ConfigTree& child : node.children) {
    // kubectl keeps an earlier copy of a manifest in the metadata.
    child.skipped = child.key == "metadata" || child.key == "status";
    if (!child.skipped) gather_layers(child, cluster, jobs);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as above
void list_unread(const ConfigTree& node, const std::string& path, std::vector<std::string>& unread) {
  static const RE2 kQuotesSettings{R"(spark\.(executor|driver)\.|--executor-)"};
  for (const ConfigTree& child : node.children) {
    if (child.skipped || !child) continue;
    const std::string own = path + (path.empty() || child.key.empty() ? "" : ".") + child.key;
    if (!child.read && (may_size_job(child.key) || RE2::PartialMatch(child.text, kQuotesSettings))) {
      unread.push_back(own);
    } else {
      list_unread(child, own, unread);
    }
  }
}

}  // namespace

std::optional<int> worker_count(std::string_view text, int masters) {
  const double count = whole_text_as<double>(text).value_or(0);
  const bool valid = count > masters && count <= 100'000 && count == std::floor(count);
  return valid ? std::optional{static_cast<int>(count) - masters} : std::nullopt;
}

bool may_size_job(std::string_view name) {
  static const RE2 kWords{
      "memory|core|cpu|heap|instance|replica|executors|worker|nodetype|machinetype|capacity|disksize|"
      "sizelimit|javaoptions|sparkconf|podtemplate"};
  return find_setting(name) != nullptr || name == "--conf" || RE2::PartialMatch(bare_letters(name), kWords);
}

std::string without_file_prefix(std::string_view key) {
  const std::string_view file = key.find(':') == std::string_view::npos ? "spark" : take_until(key, ":");
  return std::string{file == "spark" || file == "yarn" || file == "capacity-scheduler" ? trim(key) : ""};
}

Submission read_config_tree(const ConfigTree& document) {
  Submission cluster;
  std::vector<Submission> jobs;
  gather_layers(document, cluster, jobs);
  Submission all = jobs.empty() ? Submission{} : jobs.front();
  if (jobs.size() > 1)
    all.warnings.push_back(fmt::format("There are {} jobs here, and only the first is read.", jobs.size()));
  all.lay_over(std::move(cluster));
  list_unread(document, "", all.unread);
  return all;
}

}  // namespace spillway::scenario
