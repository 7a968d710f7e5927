#pragma once

#include <span>

#include "model/config/platform.h"
#include "tools/scenario/settings/submission.h"

// The two syntaxes of settings, and one reader for each form. They throw InputError, which quotes only values that bear
// on the model.

namespace spillway::scenario {

/// A value in JSON, YAML or the AWS CLI's shorthand.
struct ConfigTree {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string key;   ///< where it is a member of a map
  std::string text;  ///< trimmed
  std::vector<ConfigTree> children;
  std::string place;             ///< its file and line, if it has them
  mutable bool read = false;     ///< a reader has looked at it, though perhaps not at all that it holds
  mutable bool skipped = false;  ///< nothing in it is left to read

  /// A member whatever its letter case, in which Amazon's services differ, or else a null value. Marks it as read.
  const ConfigTree& operator[](std::string_view name) const;
  explicit operator bool() const { return kind != Kind::null; }
};

/// A list of the documents in YAML text, of which JSON is a case. Aliases and merge keys are resolved.
ConfigTree parse_yaml(std::string_view text, const std::string& source);

/// The AWS CLI's Key=value,List=[a,b],Map={c=d}.
ConfigTree parse_shorthand(std::string_view text);

struct ShellWord {
  std::string text;           ///< without its quotes and escapes
  bool defaulted = false;     ///< holds the default of a ${VARIABLE:-default}
  bool ends_command = false;  ///< one of ; & | >
  bool starts_line = false;
  bool assigns = false;  ///< sets a variable

  /// The parts of NAME=VALUE. Without an =, each is the whole word.
  [[nodiscard]] std::string name() const { return text.substr(0, text.find('=')); }
  [[nodiscard]] ShellWord value() const { return {text.substr(text.find('=') + 1), defaulted}; }
  /// Whether it holds a $(command), a {{ template }} or a $VARIABLE of unknown value.
  [[nodiscard]] bool unexpanded() const;
};

using Words = std::span<const ShellWord>;
using WordsByKey = std::map<std::string, ShellWord>;

/// Splits a pasted command or script as a POSIX shell would, and runs nothing. It expands the variables and arrays to
/// which the text itself assigns a value, and forgives what pasting does to quotes, dashes and blanks.
std::vector<ShellWord> split_shell_words(std::string_view text);

/// Adds a setting, once Spark would accept its value.
void take_setting(const std::string& key, std::string_view value, Settings& settings);
[[noreturn]] void refuse_variable(const std::string& key);

/// Checks each value that bears on the model, and warns where a variable's default stands in for it.
Settings checked_settings(const WordsByKey& values, std::vector<std::string>& warnings);

/// `arguments` follow the command's name, and `before` precede it. Words after the file belong to the application,
/// except in a shell.
Submission read_spark_submit(Words arguments, Words before = {}, bool in_shell = false);

/// A command of gcloud or aws. `arguments` start with the service: dataproc, emr, emr-serverless or emr-containers.
Submission read_cloud_command(Words arguments, const ReadFile& read);

/// Takes whatever a document holds of manifests, Databricks clusters, EMR's classifications, steps and job runs, and
/// maps of Spark's keys. What it leaves that may size the job is listed as unread.
Submission read_config_tree(const ConfigTree& document);

/// Also a vendor's spark3-submit, and the word with a folder or a prompt sign before it.
bool is_spark_submit(const ShellWord& word);

/// By the ending of an application's file.
std::optional<Language> file_language(std::string_view path);

/// The setting that a flag of spark-submit sizes a job by, whatever the flag's case and separators; else empty.
std::string setting_of_flag(std::string_view name);

/// `key` without Dataproc's name of the file that it goes to; empty for a file that is neither Spark's nor YARN's.
std::string without_file_prefix(std::string_view key);

/// Whether a key or a flag of this name may size a job.
bool may_size_job(std::string_view name);

/// The workers that `text` counts, if it is a number above the `masters` that it includes.
std::optional<int> worker_count(std::string_view text, int masters = 0);

inline void run_in_pods(Submission& job, bool client = false) {
  job.settings["spark.master"] = "k8s://host";
  job.settings["spark.submit.deployMode"] = client ? "client" : "cluster";
}

}  // namespace spillway::scenario
