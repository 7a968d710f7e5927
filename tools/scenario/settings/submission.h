#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/shape.h"

namespace spillway::scenario {

/// An option of spark-submit that stands for a setting which bears on the model.
struct SubmitFlag {
  const char* name;
  const char* key;
  std::string_view variable;  ///< the environment variable that stands in for it
};

// SparkSubmitOptionParser and SparkSubmitArguments.
inline constexpr auto kSubmitFlags = std::to_array<SubmitFlag>({
    {"--master", "spark.master", "MASTER"},
    {"--deploy-mode", "spark.submit.deployMode", "DEPLOY_MODE"},
    {"--executor-memory", "spark.executor.memory", "SPARK_EXECUTOR_MEMORY"},
    {"--executor-cores", "spark.executor.cores", "SPARK_EXECUTOR_CORES"},
    {"--num-executors", "spark.executor.instances"},
    {"--total-executor-cores", "spark.cores.max"},
    {"--driver-memory", "spark.driver.memory", "SPARK_DRIVER_MEMORY"},
    {"--driver-cores", "spark.driver.cores"},
    {"--driver-java-options", "spark.driver.extraJavaOptions"},
});

/// What a command or a settings file asks for.
struct Submission {
  SettingsForm form = SettingsForm::unknown;
  /// Spark's keys, and YARN's own where the form can hold them. They may hold secrets.
  Settings settings;
  /// From assignments before the command, such as SPARK_EXECUTOR_MEMORY=4g.
  Settings environment;
  std::optional<Language> language;
  std::optional<Platform> platform;
  std::optional<SparkVersion> spark;
  std::optional<int> nodes;
  /// spark-shell, pyspark and their like, which run locally unless a master is named.
  bool is_shell = false;
  /// The path after --properties-file, as written. The caller reads it.
  std::optional<std::string> properties_file;
  /// Sentences about parts that Spark would not take as settings, or that are not read.
  std::vector<std::string> warnings;
  /// The keys and flags that may size the job and that no reader took. The two functions below make a warning of them.
  std::vector<std::string> unread;

  /// Takes from `lower` what this one does not say, with Spark's precedence: `settings` over those of `lower`, over
  /// `environment`.
  void lay_over(Submission lower);
};

/// The text of a local file that a command names. Throws InputError.
using ReadFile = std::function<std::string(const std::string& path)>;

/// Reads a pasted command or script: spark-submit or its flags alone, a Spark shell, gcloud dataproc or aws emr.
/// Nothing is executed, and no variable of this process is read. Throws InputError naming `source`; it quotes only
/// values that bear on the model.
Submission parse_submit_line(std::string_view text, const std::string& source = "--submit", const ReadFile& read = {});

/// The settings in the UTF-8 text of a spark-defaults.conf, which has the syntax of java.util.Properties.
/// The last of a repeated key wins. As in Spark, values are trimmed and keys that do not start with "spark." are
/// dropped, but for YARN's own. One that only lacks that prefix or has it in another case stays for setting_warnings to
/// name. Throws InputError, naming `source` and the line, for a value that Spark would refuse.
Settings parse_properties(std::string_view text, const std::string& source);

/// Reads a spark-defaults.conf, a SparkApplication manifest, EMR's JSON, or any JSON or YAML with a map of Spark's
/// keys. The content decides which. Throws InputError naming `source`, also if the file holds no setting.
Submission parse_settings_file(std::string_view text, const std::string& source);

}  // namespace spillway::scenario
