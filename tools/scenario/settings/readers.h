#pragma once

#include <span>

#include "tools/scenario/settings/config_tree.h"
#include "tools/scenario/settings/shell_words.h"
#include "tools/scenario/settings/submission.h"

// One reader for each form. They throw InputError without a source.

namespace spillway::scenario {

using Words = std::span<const ShellWord>;

/// The name of the program that a word runs, in lower case and without its folder.
std::string program_name(const ShellWord& word);
bool is_spark_submit(const ShellWord& word);
/// By the name of one of Spark's shells, or by the ending of an application's file.
std::optional<Language> shell_language(const ShellWord& word);
std::optional<Language> file_language(std::string_view path);

/// Checks each value that bears on the model, and warns where a variable's default stands in for it.
Settings checked_settings(const std::map<std::string, ShellWord>& values, std::vector<std::string>& warnings);

/// `arguments` follow the command's name, and `before` precede it. Words after the file belong to the application,
/// except in a shell.
Submission read_spark_submit(Words arguments, Words before = {}, bool in_shell = false);

/// `arguments` start with the service: dataproc for gcloud, and emr, emr-serverless or emr-containers for aws.
Submission read_gcloud(Words arguments);
Submission read_aws(Words arguments, const ReadFile& read);

Submission read_manifest(const ConfigTree& application);

/// Takes whatever a document holds of manifests, Databricks clusters, EMR's classifications, steps and job runs, and
/// maps of Spark's keys. What it leaves that may size the job is listed as unread.
Submission read_config_tree(const ConfigTree& document);

/// Adds the entries of `map` whose keys are Spark's or YARN's, with or without Dataproc's prefix.
void take_settings(const ConfigTree& map, Settings& settings);

/// Adds a single value under `key`, once Spark would accept it. A null pointer adds nothing.
void take_setting(const std::string& key, const ConfigTree* value, Settings& settings);

/// `key` without Dataproc's name of the file that it goes to; empty for a file that is neither Spark's nor YARN's.
std::string_view without_file_prefix(std::string_view key);

/// Whether a key or a flag of this name may size a job.
bool may_size_job(std::string_view name);

/// The workers that `text` counts, if it is a number above the `masters` that it includes.
std::optional<int> worker_count(std::string_view text, int masters = 0);

/// The line of Spark in a platform's release, such as "emr-6.9.0", "2.2-debian12" or "15.4.x-scala2.12".
std::optional<SparkVersion> spark_of_release(Platform platform, std::string_view release);

inline void run_in_pods(Submission& job, bool client = false) {
  job.settings["spark.master"] = "k8s://host";
  job.settings["spark.submit.deployMode"] = client ? "client" : "cluster";
}

}  // namespace spillway::scenario
